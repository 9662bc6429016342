"""Finds a log's incidents: regroups its ratings by item, scans each item, and weighs what it finds.

Under `--screen-within`, each class is searched as a log of its own, after one shared shuffle.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from math import log as natural_log
from operator import add
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints, frozen, pooled, starts_of
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log
from distrep.blocks.regroup import regroup
from distrep.blocks.shuffle import Delivery, Parcel, Parcels, send
from distrep.blocks.sizing import TaskSizes
from distrep.blocks.stored import Stored, discard
from distrep.errors import InputError
from distrep.io.formats.source import packed
from distrep.runtime.resources import memory_to_ask_for
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder
from distrep.screening import marks, scan
from distrep.screening.cohorts import ByItem, Marker, Matcher
from distrep.screening.evidence import evidence_of, rate_of
from distrep.screening.limits import NO_VERDICTS, Verdicts, add_log_facts, judge
from distrep.screening.marks import (
    AXIS,
    BY_LEVEL,
    CLASS,
    HISTORIES,
    HISTORY,
    INCIDENT,
    LEVELS,
    PLACES,
)
from distrep.screening.scan import AT_LAUNCH, ITEM, SIZE, Usual
from distrep.screening.support import Suspected, Weighed, joined, weigh

_BYTES_PER_RATING = 32
"""A mark as it arrives, sorted, and twice more while its item's are put by or weighed."""
_FLOOD_SHARE = 0.2
"""Honest logs have incidents on a few items in a hundred at most."""
_COUNTED = (BY_LEVEL + 1, PLACES)
"""The shape of a class's counts: see `marks.address`."""


class _Sent(NamedTuple):
    parcels: list[Parcel]
    cells: Ints
    """Where the classes' counts, laid end to end, are not zero."""
    counts: Ints

    def merge(self, other: "_Sent") -> "_Sent":
        cells, places = np.unique(np.r_[self.cells, other.cells], return_inverse=True)
        counts = np.bincount(places, np.r_[self.counts, other.counts]).astype(np.int64)
        return _Sent(self.parcels + other.parcels, cells, counts)

    def counts_of(self, class_: int) -> Ints:
        counts = np.zeros(_COUNTED, np.int64)
        first = class_ * counts.size
        own = slice(*np.searchsorted(self.cells, [first, first + counts.size]))
        counts.flat[self.cells[own] - first] = self.counts[own]
        return counts


class _Found(NamedTuple):
    """The cohorts in one task's groups, with their items' marks."""

    cohorts: Ints
    expected: Floats
    marks: Stored | None
    lengths: Ints
    """Of each item's run in `marks`."""
    launches: Ints


class _SharedUsual(NamedTuple):
    """`Usual` with its megabyte of traffic in scratch, so that the graph stays small."""

    traffic: Stored
    levels: Ints
    shares: Floats
    bar: float

    def load(self) -> Usual:
        return Usual(self.traffic.load(), frozen(self.levels), frozen(self.shares), self.bar)


@dataclass(frozen=True)
class _Share:
    """The groups that one task receives, all of one class."""

    scratch: Folder
    parcels: Parcels
    class_: int
    first_group: int
    """Counted within the class."""
    group_bits: int
    item_bits: int

    def scan(self, shared: _SharedUsual) -> _Found:
        usual = shared.load()
        launches, tables, expected, kept = np.zeros((HISTORIES, LEVELS), np.int64), [], [], []
        for group, entries in self._groups():
            table, sizes, own = scan.scan_group(entries, self.item_bits, usual, launches)
            table[:, ITEM], table[:, CLASS] = table[:, ITEM] << self.group_bits | group, self.class_
            tables.append(table)
            expected.append(sizes)
            kept += own
        stored = Stored.save(self.scratch, "marks", np.concatenate(kept)) if kept else None
        lengths = np.array([len(own) for own in kept], np.int64)
        return _Found(np.concatenate(tables), np.concatenate(expected), stored, lengths, launches)

    def levels_by_item(self) -> Floats:
        """The ratings at each level, where those of each item weigh 1 together."""
        levels = np.zeros(LEVELS)
        for _, entries in self._groups():
            items = entries & (1 << self.item_bits) - 1
            weights = (1 / np.maximum(np.bincount(items), 1))[items]
            levels += np.bincount(entries >> self.item_bits & marks.LEVEL_MASK, weights, LEVELS)
        return levels

    def _groups(self) -> Iterator[tuple[int, Ints]]:
        delivery = Delivery(self.scratch, self.parcels)
        for group in np.flatnonzero(delivery.counts.sum(axis=1)).tolist():
            yield self.first_group + group, delivery.integers(0, group)


def search(log: Log, marker: Marker) -> tuple[Verdicts, Matcher | None]:
    """There is no matcher if there is no incident."""
    code_bits = (log.items.count - 1).bit_length()
    least_bits = code_bits + marks.MARK_BITS - 63
    group_bits = min(max((log.task_sizes.user_groups - 1).bit_length(), least_bits), code_bits)
    bits = group_bits, code_bits - group_bits
    most_rows = log.task_sizes.bucket_rows
    senders = [partial(_send, marker, *bits, log.task_sizes, file) for file in log.files]
    sent = log.runner.reduce("group by item", senders, _Sent.merge)
    by_item = regroup(log.runner, log.scratch, sent.parcels, most_rows)
    sizes = by_item.sizes.reshape(marker.classes, -1)
    runner = _with_room_for(log.runner, int(sizes.max()))

    weighed, classes = [], []
    for class_ in np.flatnonzero(sizes.any(axis=1)).tolist():
        groups = range(class_ << group_bits, class_ + 1 << group_bits)
        shares = [
            _Share(log.scratch, by_item[run], class_, run.start - groups.start, *bits)
            for run in by_item.shares(runner.slots, most_rows, among=groups)
            if by_item.sizes[run].any()
        ]
        weighed.append(_search_class(log, runner, shares, sent.counts_of(class_)))
        classes += [class_] * len(weighed[-1].supports)
    by_item.discard()
    table, found = joined(weighed)
    if not len(found):
        return NO_VERDICTS, None

    # Incidents are numbered in the order of their items.
    order = np.argsort(found["item"], kind="stable")
    table = table[np.argsort(table[:, ITEM], kind="stable")]
    table[:, INCIDENT] = np.r_[np.argsort(order), -1][table[:, INCIDENT]]
    verdicts = judge(found[order], (found["item"] * marker.classes + classes)[order])
    return verdicts, Matcher(marker, ByItem.share(log, table[:, ITEM], table))


def _send(
    marker: Marker, group_bits: int, item_bits: int, sizes: TaskSizes, file: BlockFile
) -> _Sent:
    counts, parcels = np.zeros((marker.classes, *_COUNTED), np.int64), []
    group_count, blocks = marker.classes << group_bits, marker.read(file)
    for run in packed([ratings for _, ratings in file.sizes], int, sizes.parcel_rows):
        groups, entries = pooled(sum(run), np.int32), pooled(sum(run), np.int64)
        for stop, ratings, one in zip(accumulate(run), run, blocks, strict=False):
            into = groups[stop - ratings : stop], entries[stop - ratings : stop]
            marks.address(one.items, one.marks, group_bits, item_bits, counts, *into)
        spans = sizes.spans(group_count)
        parcels.append(send(file.scratch, "marks", [entries], groups, group_count, spans))
    cells = np.flatnonzero(counts)
    return _Sent(parcels, cells, counts.ravel()[cells])


def _with_room_for(runner: Runner, ratings: int) -> Runner:
    runner = runner.with_room_for(needed := ratings * _BYTES_PER_RATING)
    if needed > runner.task_memory:
        raise InputError(
            f"The screen must hold all ratings of an item at once, which takes room for "
            f"{ratings:,} here. Give --memory {memory_to_ask_for(needed)}, or --screen off."
        )
    return runner


def _search_class(log: Log, runner: Runner, shares: list[_Share], counts: Ints) -> Weighed:
    usual = _usual(log, counts)
    found = _scan_all(runner, shares, usual)
    table, ratings = np.concatenate([one.cohorts for one in found]), int(counts[BY_LEVEL].sum())
    if _is_flooded(table[table[:, INCIDENT] >= 0], ratings, log.items.count):
        discard(log.scratch, [one.marks.name for one in found if one.marks])
        levels = runner.reduce("count levels", [share.levels_by_item for share in shares], add)
        usual = usual._replace(shares=levels[usual.levels].cumsum() / levels.sum())
        found = _scan_all(runner, shares, usual)

    tasks = [partial(_weigh, usual, one.marks, one) for one in found if one.marks]
    weighed = joined(runner.run("weigh incidents", tasks))
    discard(log.scratch, [usual.traffic.name, *(one.marks.name for one in found if one.marks)])
    add_log_facts(weighed.supports, counts)
    return weighed


def _usual(log: Log, counts: Ints) -> _SharedUsual:
    traffic, levels = counts[:BY_LEVEL], counts[BY_LEVEL, : 2 * LEVELS].reshape(2, -1).sum(axis=0)
    # On the axis of history, place 0 holds all established raters, and few places are in use.
    padded = traffic + 1
    padded[HISTORY, HISTORIES:] = 0
    for axis in (marks.DAY, marks.FIRST_SEEN):
        used = np.flatnonzero(traffic[axis, 1:]) + 1
        padded[axis, : used.min(initial=PLACES)] = padded[axis, used.max(initial=0) + 1 :] = 0
    before = np.stack([starts_of(row) for row in padded])
    occurring = np.flatnonzero(levels)
    shares, bar = levels[occurring].cumsum() / levels.sum(), scan.BAR + natural_log(log.size)
    return _SharedUsual(log.share(before), occurring, shares, bar)


def _scan_all(runner: Runner, shares: list[_Share], usual: _SharedUsual) -> list[_Found]:
    """What each task set aside. Crowds that are only an ordinary launch are in no incident."""
    found = runner.run("screen", [partial(share.scan, usual) for share in shares])
    launches = np.sum([one.launches for one in found], axis=0)
    # Arrays that come from a worker may be read-only.
    found = [one._replace(cohorts=one.cohorts.copy()) for one in found]
    for table in (one.cohorts for one in found):
        at_launch = (table[:, AXIS] == HISTORY) & (2 * table[:, AT_LAUNCH] > table[:, SIZE])
        for row in np.flatnonzero(at_launch):
            if not _stands_out_among_launches(table[row], launches, usual.bar):
                table[row, INCIDENT] = -1
    return found


def _stands_out_among_launches(cohort: Ints, launches: Ints, bar: float) -> bool:
    """Whether a crowd at an item's launch is also unlike those at the log's other launches."""
    _, first, last, lowest, highest = cohort[:CLASS].tolist()
    k, n, on_side, others = cohort[SIZE:AT_LAUNCH].tolist()
    # This item's own ratings are among the launches, and are taken out as far as they are known.
    alike = max(int(launches[first : last + 1].sum()) - n, 0) + 1
    rest = max(int(launches.sum()) - n, alike) + HISTORIES
    side = max(int(launches[:, lowest : highest + 1].sum()) - k, 0) + 1
    rate = rate_of(n, n + others, alike / rest)
    return evidence_of(k, n, on_side, others, min(side / rest, 1.0), rate) > bar


def _is_flooded(cohorts: Ints, ratings: int, items: int) -> bool:
    """A large enough attack sets the log's usual levels, and honest raters then stand out."""
    attacked = len(set(cohorts[:, ITEM].tolist()))
    return cohorts[:, SIZE].sum() > _FLOOD_SHARE * ratings or attacked > _FLOOD_SHARE * items


def _weigh(usual: _SharedUsual, own: Stored, found: _Found) -> Weighed:
    return weigh(Suspected(own.load(), found.lengths, found.cohorts, found.expected), usual.load())
