"""Turns a bucket of routed rows into blocks: one rating per user and item, user by user."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from distrep.arrays import Codes, Ints
from distrep.blocks.files import BlockColumns, BlockFile
from distrep.blocks.kernels import ids
from distrep.blocks.kernels.latest import Latest, Rows, keep_latest
from distrep.blocks.profiles import Cells, join_values
from distrep.blocks.route import RATING, TIME
from distrep.blocks.shuffle import Delivery, Parcel
from distrep.blocks.sizing import deal
from distrep.blocks.stored import Stored, StoredColumn
from distrep.io.ids import IdType
from distrep.runtime.storage import Folder


@dataclass(frozen=True)
class Recipe:
    """What every bucket is built with."""

    scratch: Folder
    most_rows: int
    user_type: IdType
    vocabularies: Sequence[tuple[Codes, Ints]]
    attributes: Mapping[str, list[int]]
    """Each attribute's columns, as places in `vocabularies`."""


@dataclass(frozen=True)
class Bucket:
    """Some users, with all their ratings. Every per-user array follows the order of the blocks."""

    blocks: BlockFile
    users: StoredColumn
    counts: Stored
    cells: dict[str, Cells]
    integer_like: bool
    has_profiles: bool


def build_bucket(
    recipe: Recipe, ratings: list[Parcel], item_codes: list[Parcel], profiles: list[Parcel]
) -> Bucket:
    scratch = recipe.scratch
    rating_rounds, code_rounds = _Rounds(recipe, ratings), _Rounds(recipe, item_codes)
    profile_rounds = _Rounds(recipe, profiles)
    users, counts, joins = [], [], []

    def blocks() -> Iterator[BlockColumns]:
        for group in np.flatnonzero(np.sum([parcel.counts for parcel in ratings], axis=0)).tolist():
            latest = _fold(group, rating_rounds, code_rounds)
            users.append(latest.users)
            counts.append(latest.counts)
            joins.append(join_values(latest.users, group, profile_rounds, recipe.vocabularies))
            yield latest.counts, latest.item, latest.rating

    block_file = BlockFile.write(scratch, blocks())
    all_users = ids.to_arrow(ids.concatenate(users))
    values = np.concatenate([values for values, _ in joins], axis=1)
    return Bucket(
        block_file,
        StoredColumn.save(scratch, "users", all_users),
        Stored.save(scratch, "counts", np.concatenate(counts, dtype=np.int32, casting="same_kind")),
        {name: Cells.save(scratch, values[places]) for name, places in recipe.attributes.items()},
        integer_like=recipe.user_type.integer_like(all_users),
        has_profiles=any(matched for _, matched in joins),
    )


class _Rounds:
    """A bucket's parcels, as many at a time as fit in memory.

    Only a bucket of one oversized group takes more than one round. Any other is fetched once and
    kept for all its groups.
    """

    def __init__(self, recipe: Recipe, parcels: list[Parcel]) -> None:
        self._scratch, self._parcels = recipe.scratch, parcels
        sizes = np.array([parcel.counts.sum() for parcel in parcels])
        fits = sizes.sum() <= recipe.most_rows
        self._rounds = [slice(None)] if fits else deal(sizes, 1, recipe.most_rows // 2 + 1)
        self._only = Delivery(self._scratch, parcels) if fits and parcels else None

    def __iter__(self) -> Iterator[tuple[slice, Delivery]]:
        for batches in self._rounds if self._parcels else []:
            yield batches, self._only or Delivery(self._scratch, self._parcels[batches])


def _fold(group: int, rating_rounds: _Rounds, code_rounds: _Rounds) -> Latest:
    """Between rounds only the rows that count are kept, so a user costs at most a row per item."""
    latest = None
    for (_, ratings), (_, codes) in zip(rating_rounds, code_rounds, strict=True):
        item, time = codes.integers(0, group), ratings.integers(TIME, group)
        rows = Rows(
            ratings.ids(group), item, time, ratings.floats(RATING, group), np.ones(len(item))
        )
        latest = keep_latest(latest.rows().followed_by(rows) if latest else rows)
    return cast(Latest, latest)
