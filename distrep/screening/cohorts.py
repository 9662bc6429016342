"""Finds a log's cohorts: regroups its ratings by item, and scans each item."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from math import log as natural_log
from operator import add
from typing import NamedTuple

import numpy as np

from distrep.arrays import Codes, Floats, Ints, frozen, pooled, starts_of
from distrep.blocks.files import ITEM as ITEM_COLUMN
from distrep.blocks.files import BlockFile
from distrep.blocks.kernels.block import Block, Packed
from distrep.blocks.log import Log, add_each
from distrep.blocks.shuffle import Delivery, Parcel, addressed, send
from distrep.blocks.sizing import even_runs
from distrep.blocks.stored import Stored, discard
from distrep.errors import InputError
from distrep.io.arrow import Mask
from distrep.io.schema import TIME
from distrep.runtime.resources import memory_to_ask_for
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder
from distrep.screening import marks, scan
from distrep.screening.marks import AXIS, HISTORIES, HISTORY, LEVELS, MARK_BITS, PLACES
from distrep.screening.scan import AT_LAUNCH, ITEM, SIZE, Usual

_SCAN_BYTES_PER_RATING = 24
_FLOOD_SHARE = 0.2
_CAP_BITS, _LEAST_CAP = 11, 2.0**-14


class ByItem(NamedTuple):
    """A table whose rows are sorted by item, where tasks can read it."""

    starts: Stored
    """By item code, the item's first row."""
    rows: Stored

    @classmethod
    def share(cls, log: Log, items: Ints, rows: Ints) -> "ByItem":
        starts = starts_of(np.bincount(items, minlength=log.items.count)).astype(np.int32)
        return cls(log.share(starts), log.share(rows))

    def load(self) -> tuple[Codes, Ints]:
        return self.starts.load(), self.rows.load()


class Marked(NamedTuple):
    """One block, valid only during the loop that gives it."""

    block: Block
    users: slice
    time: Packed
    items: Codes
    marks: Ints


@dataclass(frozen=True)
class Marker:
    scale: tuple[float, float]
    ticks_per_day: int
    """0 if the log's ratings cannot be placed on a calendar."""
    cleared: ByItem | None

    def read(self, file: BlockFile) -> Iterator[Marked]:
        cleared = self.cleared.load() if self.cleared else None
        for (block, users), time in zip(file, file.packed(TIME.name), strict=True):
            items, found = pooled(block.ratings, np.int32), pooled(block.ratings, np.int64)
            marks.mark_ratings(block, time, self.ticks_per_day, self.scale, items, found)
            if cleared:
                marks.clear(block, time, items, found, *cleared)
            yield Marked(block, users, time, items, found)


@dataclass(frozen=True)
class Cohorts:
    """Sorted by item code, and within an item in the order in which they were found."""

    table: Ints
    """With the columns of `marks` and `scan`."""
    caps: Floats
    """The weight of each of a cohort's ratings."""

    def __len__(self) -> int:
        return len(self.table)

    @property
    def items(self) -> Ints:
        return self.table[:, ITEM]

    @property
    def sizes(self) -> Ints:
        return self.table[:, SIZE]


@dataclass(frozen=True)
class Matcher:
    """Tells a task which ratings are in which cohort."""

    marker: Marker
    cohorts: ByItem
    numbers: Stored | None = None
    """By row of `cohorts`, where some rows are no incident and only hide their ratings."""

    @property
    def stored(self) -> list[Stored]:
        return [*self.cohorts, *([self.numbers] if self.numbers else [])]

    def read(self, file: BlockFile) -> Iterator[Marked]:
        """In place of its mark, each rating has the number of its cohort, or −1."""
        starts, table = self.cohorts.load()
        numbers = self.numbers.load() if self.numbers else None
        for marked in self.marker.read(file):
            marks.match(marked.items, marked.marks, starts, table)
            if numbers is not None:
                marked.marks[:] = numbers[marked.marks]
            yield marked


def find_cohorts(log: Log, marker: Marker) -> tuple[Cohorts, Matcher | None]:
    """There is no matcher if there is no incident."""
    runner, code_bits = log.runner, (log.items.count - 1).bit_length()
    group_bits = max((log.task_sizes.user_groups - 1).bit_length(), code_bits + MARK_BITS - 63)
    group_bits = min(group_bits, code_bits)
    bits = group_bits, code_bits - group_bits

    sent = runner.run("group by item", [partial(_send, marker, *bits, file) for file in log.files])
    parcels = [parcel for parcel, _ in sent]
    usual = _usual(*reduce(add_each, (counts for _, counts in sent)))
    sizes = np.sum([parcel.counts for parcel in parcels], axis=0)
    runner = runner.with_room_for(needed := int(sizes.max()) * _SCAN_BYTES_PER_RATING)
    if needed > runner.task_memory:
        raise InputError(
            f"The screen must hold all ratings of an item at once, which takes room for "
            f"{sizes.max():,} here. Give --memory {memory_to_ask_for(needed)}, or --screen off."
        )
    shares = even_runs(sizes, runner.slots, log.task_sizes.bucket_rows)
    scans = [partial(_scan, log.scratch, addressed(parcels, s), s.start, *bits) for s in shares]
    table, expected, kept = _scan_all(runner, scans, usual)
    if _is_flooded(log, table[kept]):
        levels = _levels_by_item(log, marker)[usual.levels]
        usual = usual._replace(shares=levels.cumsum() / levels.sum())
        table, expected, kept = _scan_all(runner, scans, usual)
    discard(log.scratch, [parcel.name for parcel in parcels])

    cohorts = Cohorts(table[kept], _caps(expected[kept], table[kept, SIZE]))
    if not len(cohorts):
        return cohorts, None
    numbers = None if kept.all() else log.share(np.r_[np.where(kept, kept.cumsum() - 1, -1), -1])
    return cohorts, Matcher(marker, ByItem.share(log, table[:, ITEM], table), numbers)


def _scan_all(
    runner: Runner, scans: Sequence[Callable[[Usual], tuple[Ints, Floats, Ints]]], usual: Usual
) -> tuple[Ints, Floats, Mask]:
    """All cohorts that the scan set aside, their expected sizes, and which are incidents."""
    found = runner.run("screen", [partial(one, usual) for one in scans])
    tables, expected, launches = zip(*found, strict=True)
    table, everyone = np.concatenate(tables), np.sum(launches, axis=0)
    kept = np.ones(len(table), bool)
    for row in np.flatnonzero(
        (table[:, AXIS] == HISTORY) & (2 * table[:, AT_LAUNCH] > table[:, SIZE])
    ):
        kept[row] = scan.stands_out_among_launches(table[row], everyone, usual.bar)
    order = np.argsort(table[:, ITEM], kind="stable")
    return table[order], np.concatenate(expected)[order], kept[order]


def _is_flooded(log: Log, incidents: Ints) -> bool:
    """A large enough attack sets the log's usual levels, and honest raters then stand out."""
    ratings, items = incidents[:, SIZE].sum(), len(set(incidents[:, ITEM].tolist()))
    return ratings > _FLOOD_SHARE * log.record.used or items > _FLOOD_SHARE * log.items.count


def _levels_by_item(log: Log, marker: Marker) -> Floats:
    """The log's ratings at each level, where those of each item weigh 1 together."""
    counts = log.sweep("count items", partial(_count_items, log.items.count), add)
    weights = log.share(1 / np.maximum(counts, 1))
    levels = log.sweep("count levels", partial(_count_levels, marker, weights), add)
    discard(log.scratch, [weights.name])
    return levels


def _count_items(items: int, files: list[BlockFile]) -> Ints:
    counts = np.zeros(items, np.int64)
    for block in (block for file in files for block in file.arrays(ITEM_COLUMN)):
        np.add.at(counts, block[ITEM_COLUMN], 1)
    return counts


def _count_levels(marker: Marker, stored: Stored, files: list[BlockFile]) -> Floats:
    weights, levels = stored.load(), np.zeros(LEVELS)
    for marked in (marked for file in files for marked in marker.read(file)):
        levels += np.bincount(marked.marks & marks.LEVEL_MASK, weights[marked.items], LEVELS)
    return levels


def _send(
    marker: Marker, group_bits: int, item_bits: int, file: BlockFile
) -> tuple[Parcel, tuple[Ints, Ints]]:
    traffic, levels = np.zeros((len(marks.AXES), PLACES), np.int64), np.zeros(LEVELS, np.int64)
    groups, entries, start = pooled(file.ratings, np.int32), pooled(file.ratings, np.int64), 0
    for marked in marker.read(file):
        rows = slice(start, start := start + marked.block.ratings)
        marks.address(marked.items, marked.marks, group_bits, item_bits, traffic, levels)
        groups[rows], entries[rows] = marked.items, marked.marks
    return send(file.scratch, "marks", [entries], groups, 1 << group_bits), (traffic, levels)


def _usual(traffic: Ints, levels: Ints) -> Usual:
    # On the axis of history, place 0 holds all established raters, and few places are in use.
    padded = traffic + 1
    padded[HISTORY, HISTORIES:] = 0
    for axis in (marks.DAY, marks.FIRST_SEEN):
        used = np.flatnonzero(traffic[axis, 1:]) + 1
        padded[axis, : used.min(initial=PLACES)] = padded[axis, used.max(initial=0) + 1 :] = 0
    before = np.stack([starts_of(row) for row in padded])
    occurring = np.flatnonzero(levels)
    shares = np.cumsum(levels[occurring]) / levels.sum()
    return Usual(before, occurring, shares, scan.BAR + natural_log(levels.sum()))


def _scan(
    scratch: Folder,
    parcels: list[Parcel],
    first_group: int,
    group_bits: int,
    item_bits: int,
    usual: Usual,
) -> tuple[Ints, Floats, Ints]:
    usual = Usual(frozen(usual.traffic), frozen(usual.levels), frozen(usual.shares), usual.bar)
    delivery, launches = Delivery(scratch, parcels), np.zeros((HISTORIES, LEVELS), np.int64)
    tables, expected = [], []
    for group in range(len(delivery.counts)):
        table, sizes = scan.scan_group(delivery.integers(0, group), item_bits, usual, launches)
        table[:, ITEM] = table[:, ITEM] << group_bits | first_group + group
        tables.append(table)
        expected.append(sizes)
    return np.concatenate(tables), np.concatenate(expected), launches


def _caps(expected: Floats, sizes: Ints) -> Floats:
    """Rounded to a few bits, so that a column of weights packs into two bytes a rating."""
    fraction, exponent = np.frexp(np.clip(expected / sizes, _LEAST_CAP, 1))
    return np.ldexp(np.rint(fraction * 2**_CAP_BITS), exponent - _CAP_BITS)
