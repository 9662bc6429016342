"""Splits a prepared log's users at random, without reading the input again.

A split gives every user a position between 0 and 1, from a hash of their id and the seed. So it is
the same however the log is laid out. Users are fitted from position 0 up, and judge from 1 down.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Self

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints, frozen, scrambled
from distrep.blocks.accounts import id_hashes, with_accounts
from distrep.blocks.build import Bucket
from distrep.blocks.files import COUNTS, ITEM, BlockFile, Columns
from distrep.blocks.log import Log
from distrep.blocks.profiles import Attribute, Members
from distrep.blocks.stored import Stored, StoredColumn, discard
from distrep.classes import UNKNOWN
from distrep.commands.evaluate.measures import agreements
from distrep.io.arrow import from_numpy
from distrep.io.meanings.ids import IdType
from distrep.io.schema import RATING
from distrep.models import reputation

GROUPS = 20
"""Judges fall into this many groups, for the jackknife."""

_BITS = 14
"""Users draw one of 16,384 lots, which is fine enough for the least `--fit-share` of 0.001."""
Hashes = NDArray[np.uint64]


def hash_users(log: Log) -> list[Stored]:
    """By bucket."""
    tasks = [partial(_hash, bucket.users, log.input.user_type) for bucket in log.buckets]
    return log.runner.run("hash users", tasks)


def _hash(users: StoredColumn, id_type: IdType) -> Stored:
    return Stored.save(users.scratch, "hashes", id_hashes(users.load(), id_type).view(np.uint64))


def _draws(hashes: Hashes, key: int) -> Ints:
    """A number of `_BITS` bits for each user."""
    return (scrambled(hashes + np.uint64(key)) >> np.uint64(64 - _BITS)).astype(np.int64)


@dataclass(frozen=True)
class UserSplit:
    key: int
    position_of_draw: Floats

    @classmethod
    def draw(cls, log: Log, hashes: list[Stored], seed: int, number: int) -> Self:
        """A position is the share of users with a lower draw, so no part is empty by chance."""
        key = int(np.random.SeedSequence([seed, number]).generate_state(1, np.uint64)[0])
        tasks = [partial(_count_draws, stored, key) for stored in hashes]
        counts = log.runner.reduce("split", tasks, add)
        return cls(key, (np.cumsum(counts) - counts) / counts.sum())

    def positions(self, hashes: Stored) -> Floats:
        return self.position_of_draw[_draws(hashes.load(), self.key)]


def _count_draws(hashes: Stored, key: int) -> Ints:
    return np.bincount(_draws(hashes.load(), key), minlength=1 << _BITS)


def plain_sums(log: Log, hashes: list[Stored], split: UserSplit, share: float) -> Floats:
    """Each item's sum and number of ratings, without weights, among the first users of a split."""
    visit = partial(_add_first, log.items.count, split, share)
    return log.unweighted().sweep("count", visit, add, hashes)


def _add_first(
    items: int, split: UserSplit, share: float, files: list[BlockFile], hashes: list[Stored]
) -> Floats:
    zeros = frozen(np.zeros(items))
    rows = reputation.item_rows(zeros, zeros)
    for file, stored in zip(files, hashes, strict=True):
        chosen = frozen((split.positions(stored) < share).astype(np.float64))
        for block, users in file:
            reputation.add_ratings(block, rows, chosen[users])
    return reputation.sums_of(rows)


@contextmanager
def first_users(
    log: Log, hashes: list[Stored], split: UserSplit, share: float, rated: NDArray[np.bool_]
) -> Iterator[Log]:
    """The log of a split's first users, with the items that they `rated` numbered afresh.

    It is for screening and fitting only. Its ids of users are still those of the whole log.
    """
    codes = log.share(np.cumsum(rated, dtype=np.int32) - 1)
    left_out = log.runner.run("choose", [partial(_left_out, split, share, one) for one in hashes])
    # Moving the others to `(unknown)` pools the classes that they leave too small.
    pooled = {name: one.with_unknown(log.runner, left_out) for name, one in log.attributes.items()}
    tasks = [
        partial(_sample, bucket, left_out[k], codes, {n: a.members[k] for n, a in pooled.items()})
        for k, bucket in enumerate(log.buckets)
    ]
    buckets, members = zip(*filter(None, log.runner.run("sample", tasks)), strict=True)
    ids = StoredColumn.save(log.scratch, "items", log.items.as_read().filter(from_numpy(rated)))
    items = replace(log.items, parts=[ids], count=int(rated.sum()))
    sample = with_accounts(log, buckets, items)
    gone = log.record.users - sample.record.users
    attributes = {n: _narrowed(a, [own[n] for own in members], gone) for n, a in pooled.items()}
    sample = replace(sample, attributes=attributes)
    yield sample
    spent = sample.scratch_names | replace(log, attributes=pooled).scratch_names
    spent -= log.scratch_names
    discard(log.scratch, [*spent, codes.name, *(stored.name for stored in left_out)])


def _left_out(split: UserSplit, share: float, hashes: Stored) -> Stored:
    return Stored.save(hashes.scratch, "left out", split.positions(hashes) >= share)


def _sample(
    bucket: Bucket, left_out: Stored, stored_codes: Stored, members: dict[str, Members]
) -> tuple[Bucket, dict[str, Members]] | None:
    scratch, chosen, codes = left_out.scratch, ~left_out.load(), stored_codes.load()
    if not chosen.any():
        return None
    blocks = ({**block, ITEM: codes[block[ITEM]]} for block, _ in _blocks_of(bucket.blocks, chosen))
    counts = Stored.save(scratch, "counts", bucket.counts.load()[chosen])
    return replace(bucket, blocks=BlockFile.write(scratch, blocks), counts=counts), {
        name: replace(one, cells=Stored.save(scratch, "cells", one.cells.load()[chosen]))
        for name, one in members.items()
    }


def _narrowed(attribute: Attribute, members: list[Members], gone: int) -> Attribute:
    """The users who are gone were moved to `(unknown)` first."""
    classes = attribute.classes
    pairs = zip(classes.names, classes.sizes, strict=True)
    sizes = tuple(size - gone * (name == UNKNOWN) for name, size in pairs)
    return replace(attribute, classes=replace(classes, sizes=sizes), members=members)


def _blocks_of(
    file: BlockFile, chosen: NDArray[np.bool_], *columns: str
) -> Iterator[tuple[Columns, Ints]]:
    """The chosen users' part of each block that has any, with those users' places in the file."""
    first = 0
    for block in file.arrays(*columns):
        users = chosen[first : first + len(block[COUNTS])]
        if users.any():
            rows = np.repeat(users, block[COUNTS])
            part = {name: own[users if name == COUNTS else rows] for name, own in block.items()}
            yield part, first + np.flatnonzero(users)
        first += len(users)


def judge(
    log: Log, hashes: list[Stored], split: UserSplit, share: float, rankings: Sequence[Stored]
) -> Floats:
    """By group, the sum of the last users' agreements with each ranking, and then their number."""
    return log.sweep("judge", partial(_judge, split, share, rankings), add, hashes)


def _judge(
    split: UserSplit,
    share: float,
    rankings: Sequence[Stored],
    files: list[BlockFile],
    hashes: list[Stored],
) -> Floats:
    """The judges' ratings are few enough to hold, so only one ranking is in memory at a time."""
    blocks = []
    for file, stored in zip(files, hashes, strict=True):
        groups, chosen = _draws(stored.load(), 0) % GROUPS, split.positions(stored) >= 1 - share
        parts = _blocks_of(file, chosen, COUNTS, ITEM, RATING.name)
        blocks += [(block, groups[users]) for block, users in parts]
    sums = np.zeros((len(rankings) + 1, GROUPS))
    for place, ranking in enumerate(rankings):
        scores = ranking.load()
        for block, groups in blocks:
            found = agreements(block[COUNTS], block[RATING.name], scores[block[ITEM]])
            judged = ~np.isnan(found)
            sums[place] += np.bincount(groups[judged], found[judged], GROUPS)
            if not place:
                sums[-1] += np.bincount(groups[judged], minlength=GROUPS)
    return sums
