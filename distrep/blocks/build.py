"""Turns a bucket of routed rows into blocks: the rows that count, user by user."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Ints, starts_of
from distrep.blocks.files import COUNTS, ITEM, BlockFile, Columns
from distrep.blocks.items import Items
from distrep.blocks.kernels import ids
from distrep.blocks.kernels.latest import Latest, RatingRows
from distrep.blocks.placeholders import Repeater, find_repeaters
from distrep.blocks.profiles import Cells, Vocabulary, join_values
from distrep.blocks.repeats import HASHES_PER_ROW, Rules
from distrep.blocks.shuffle import Delivery, Parcel, Parcels
from distrep.blocks.sizing import even_runs
from distrep.blocks.stored import Stored, StoredColumn
from distrep.errors import InputError
from distrep.io.meanings.ids import IdType
from distrep.io.schema import COLUMNS, DETAILS, OTHER_TIME, PLAIN, RATING, ROWS, TIME, WEIGHT
from distrep.runtime.storage import Folder


@dataclass(frozen=True)
class BuildPlan:
    """What every bucket is built with."""

    scratch: Folder
    most_rows: int
    user_type: IdType
    routed: Sequence[str]
    """The columns that a parcel of ratings holds after the user ids."""
    item_columns: Sequence[str]
    kept: Sequence[str]
    """The columns that go into the blocks, beside the first item column."""
    rules: Rules
    categories: Mapping[str, Vocabulary]
    ambiguity: str
    least_superseded: float
    """The fewest superseded ratings for which a user is examined as a possible shared id."""
    vocabularies: Sequence[Vocabulary]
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
    repeaters: Sequence[Repeater] = ()
    rows: Stored | None = None
    """Under `--repeats all`, each user's rows in the log."""


def build_bucket(
    plan: BuildPlan, ratings: Parcels, item_codes: list[Parcels], profiles: Sequence[Parcel]
) -> tuple[Bucket | None, Counter[str]]:
    """`item_codes` are by item column. Also returns the rows left out, apart from repeats.

    There is no bucket if no row is left.
    """
    scratch = plan.scratch
    rounds = [_Rounds(plan, parcels) for parcels in (ratings, *item_codes)]
    profile_rounds = _Rounds(plan, profiles)
    sizes = ratings.counts.sum(axis=0)
    users, counts, rows, joins, repeaters = [], [], [], [], []
    rules, skipped = plan.rules, Counter[str]()

    def blocks() -> Iterator[Columns]:
        for group in np.flatnonzero(sizes).tolist():
            passes = _passes(plan, sizes[group]) if DETAILS.name in plan.routed else 1
            read = partial(rules.rows, partial(_read, plan, group, rounds), passes)
            latest = rules.fold(read(TIME.name, skipped), TIME.name)
            if rules.repeats and OTHER_TIME.name in plan.routed:
                other = rules.fold(read(OTHER_TIME.name, Counter()), OTHER_TIME.name)
                _require_same(latest, other, plan.ambiguity)
            if latest is None:
                continue
            if sizes[group] - len(latest.item) >= plan.least_superseded:
                again = partial(read, TIME.name, Counter())
                repeaters.extend(find_repeaters(latest, again, plan.least_superseded))
            users.append(latest.users)
            counts.append(latest.counts)
            joins.append(join_values(latest.users, group, profile_rounds, plan.vocabularies))
            columns = {name: latest.column(name) for name in plan.kept if name in latest.source}
            if ROWS.name in columns:
                rows.append(np.add.reduceat(columns[ROWS.name], starts_of(latest.counts)[:-1]))
            elif plan.categories:
                columns[WEIGHT.name] = latest.weights()
            yield {COUNTS: latest.counts, ITEM: latest.item, **columns}

    block_file = BlockFile.write(scratch, blocks())
    if not users:
        return None, skipped
    if WEIGHT.name in plan.kept and WEIGHT.name not in block_file.columns:
        block_file = block_file.with_copy(WEIGHT.name, of=ROWS.name)  # Each row weighs 1.
    all_users = ids.to_arrow(ids.concatenate(users))
    values = np.concatenate([values for values, _ in joins], axis=1)
    bucket = Bucket(
        block_file,
        StoredColumn.save(scratch, "users", all_users),
        Stored.save(scratch, "counts", np.concatenate(counts, dtype=np.int32, casting="same_kind")),
        {name: Cells.save(scratch, values[places]) for name, places in plan.attributes.items()},
        integer_like=plan.user_type.integer_like(all_users),
        has_profiles=any(matched for _, matched in joins),
        repeaters=repeaters,
        rows=Stored.save(scratch, "rows", np.concatenate(rows).astype(int)) if rows else None,
    )
    return bucket, skipped


def count_distinct(plan: BuildPlan, ratings: Parcels, item_codes: list[Parcels]) -> int:
    """The rows that `build_bucket` chose among, without exact copies."""
    rounds = [_Rounds(plan, parcels) for parcels in (ratings, *item_codes)]
    sizes, count = ratings.counts.sum(axis=0), 0
    for group in np.flatnonzero(sizes).tolist():
        read, passes = partial(_read, plan, group, rounds), _passes(plan, sizes[group])
        kept = plan.rules.rows(read, passes, TIME.name, Counter(), distinct=True)
        count += sum(len(rows.item) for rows in kept)
    return count


def _passes(plan: BuildPlan, rows: int) -> int:
    """More than one only for a group with a user whose rows would fill several tasks."""
    return ceil(rows / (HASHES_PER_ROW * plan.most_rows))


def join_numbered(
    plan: BuildPlan, users: Items, groups: range, group_count: int, profiles: Sequence[Parcel]
) -> tuple[Ints, Codes, bool]:
    """For a log grouped by item: the codes of the users in `groups`, and their joined values."""
    all_users, rounds = ids.from_arrow(users.as_read()), _Rounds(plan, profiles)
    group_of = ids.groups_of(all_users, group_count)
    codes = [np.flatnonzero(group_of == group) for group in groups]
    joins = [
        join_values(all_users.take(own), place, rounds, plan.vocabularies)
        for place, own in enumerate(codes)
    ]
    values = np.concatenate([values for values, _ in joins], axis=1)
    return np.concatenate(codes), values, any(matched for _, matched in joins)


class _Rounds:
    """A bucket's parcels, as many at a time as fit in memory.

    Only a bucket of one oversized group takes more than one round. Any other is fetched once and
    kept for all its groups.
    """

    def __init__(self, plan: BuildPlan, parcels: Sequence[Parcel]) -> None:
        self._scratch, self._parcels = plan.scratch, parcels
        sizes = np.array([parcel.counts.sum() for parcel in parcels])
        fits = sizes.sum() <= plan.most_rows
        self._rounds = [slice(None)] if fits else even_runs(sizes, 1, plan.most_rows // 2 + 1)
        self._only = Delivery(self._scratch, parcels) if fits and parcels else None

    def __iter__(self) -> Iterator[Delivery]:
        for batches in self._rounds if self._parcels else []:
            yield self._only or Delivery(self._scratch, self._parcels[batches])


def _read(plan: BuildPlan, group: int, rounds: Sequence[_Rounds]) -> Iterator[RatingRows]:
    """`rounds` are those of the ratings, and then of each item column."""
    for ratings, *coded in zip(*rounds, strict=True):
        columns: dict[str, NDArray[Any]] = {
            name: (ratings.floats if COLUMNS[name].is_float else ratings.integers)(place, group)
            for place, name in enumerate(plan.routed, 1)
        }
        for name, vocabulary in plan.categories.items():
            codes = vocabulary.translate(columns[name], ratings.senders(group))
            columns[name] = codes.astype(np.int64)
        item, *others = (delivery.integers(0, group) for delivery in coded)
        columns.update(zip(plan.item_columns[1:], others, strict=True))
        if ROWS.name in plan.kept and plan.rules.halvings_per_tick:
            columns.setdefault(WEIGHT.name, np.ones(len(item)))
        if PLAIN.name in plan.kept:
            columns[PLAIN.name] = columns[RATING.name].copy()
        yield RatingRows(ratings.ids(group), item, columns, np.ones(len(item)))


def _require_same(latest: Latest | None, other: Latest | None, message: str) -> None:
    """An open order of day and month is harmless if the same ratings count either way."""
    if latest and other:
        judged = next(name for name in latest.source if COLUMNS[name].ties != "first")
        if np.array_equal(latest.column(judged), other.column(judged)):
            return
    if latest or other:
        raise InputError(message)
