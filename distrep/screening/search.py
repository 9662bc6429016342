"""Finds a log's incidents: regroups its ratings by item, scans each item, and weighs what it finds.

Under `--screen-within`, each class is searched as a log of its own, after one shared shuffle.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import log as natural_log
from operator import add
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints, frozen, pooled, starts_of
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log
from distrep.blocks.regroup import regroup
from distrep.blocks.shuffle import Delivery, Parcel, send
from distrep.blocks.stored import Stored, discard
from distrep.errors import InputError
from distrep.io.arrow import Mask
from distrep.runtime.resources import memory_to_ask_for
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder
from distrep.screening import marks, scan
from distrep.screening.cohorts import ByItem, Marker, Matcher
from distrep.screening.evidence import evidence_of, rate_of
from distrep.screening.limits import Verdict, Verdicts, judge
from distrep.screening.marks import AXIS, BY_LEVEL, CLASS, HISTORIES, HISTORY, LEVELS, PLACES
from distrep.screening.scan import AT_LAUNCH, ITEM, SIZE, Usual
from distrep.screening.support import Support, supports_of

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
    parcels: list[Parcel]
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
    spans = log.task_sizes.spans(marker.classes << group_bits)
    senders = [partial(_send, marker, *bits, spans, file) for file in log.files]
    sent = log.runner.reduce("group by item", senders, _Sent.merge)
    by_item = regroup(log.runner, log.scratch, sent.parcels, most_rows)
    sizes = by_item.sizes.reshape(marker.classes, -1)
    runner = _with_room_for(log.runner, int(sizes.max()))

    tables, numbers, verdicts = [], [], list[Verdict]()
    for class_ in np.flatnonzero(sizes.any(axis=1)).tolist():
        groups = range(class_ << group_bits, class_ + 1 << group_bits)
        shares = [
            _Share(log.scratch, by_item[run], class_, run.start - groups.start, *bits)
            for run in by_item.shares(runner.slots, most_rows, among=groups)
            if by_item.sizes[run].any()
        ]
        table, owners, own = _search_class(log, runner, shares, sent.counts_of(class_))
        tables.append(table)
        numbers.append(np.where(owners < 0, -1, owners + len(verdicts)))
        verdicts += own
    by_item.discard()
    if not verdicts:
        return Verdicts.of([]), None

    # Incidents are numbered in the order of their items.
    order = np.argsort([verdict.item for verdict in verdicts], kind="stable")
    table = np.concatenate(tables)
    rows = np.argsort(table[:, ITEM], kind="stable")
    renumbered = np.r_[np.argsort(order), -1][np.r_[np.concatenate(numbers)[rows], -1]]
    cohorts = ByItem.share(log, table[rows, ITEM], table[rows])
    return Verdicts.of([verdicts[i] for i in order]), Matcher(
        marker, cohorts, log.share(renumbered)
    )


def _send(
    marker: Marker, group_bits: int, item_bits: int, spans: tuple[int, ...], file: BlockFile
) -> _Sent:
    counts = np.zeros((marker.classes, *_COUNTED), np.int64)
    groups, entries, start = pooled(file.ratings, np.int32), pooled(file.ratings, np.int64), 0
    for marked in marker.read(file):
        rows = slice(start, start := start + marked.block.ratings)
        marks.address(marked.items, marked.marks, group_bits, item_bits, counts)
        groups[rows], entries[rows] = marked.items, marked.marks
    parcel = send(file.scratch, "marks", [entries], groups, marker.classes << group_bits, spans)
    cells = np.flatnonzero(counts)
    return _Sent([parcel], cells, counts.ravel()[cells])


def _with_room_for(runner: Runner, ratings: int) -> Runner:
    runner = runner.with_room_for(needed := ratings * _BYTES_PER_RATING)
    if needed > runner.task_memory:
        raise InputError(
            f"The screen must hold all ratings of an item at once, which takes room for "
            f"{ratings:,} here. Give --memory {memory_to_ask_for(needed)}, or --screen off."
        )
    return runner


def _search_class(
    log: Log, runner: Runner, shares: list[_Share], counts: Ints
) -> tuple[Ints, Ints, list[Verdict]]:
    """The class's cohorts, the place of each one's incident or −1, and those incidents."""
    usual = _usual(log, counts)
    found, kept = _scan_all(runner, shares, usual)
    table, ratings = np.concatenate([one.cohorts for one in found]), int(counts[BY_LEVEL].sum())
    if _is_flooded(table[np.concatenate(kept)], ratings, log.items.count):
        discard(log.scratch, [one.marks.name for one in found if one.marks])
        levels = runner.reduce("count levels", [share.levels_by_item for share in shares], add)
        usual = usual._replace(shares=levels[usual.levels].cumsum() / levels.sum())
        found, kept = _scan_all(runner, shares, usual)
        table = np.concatenate([one.cohorts for one in found])

    firsts = starts_of(np.array([len(one.cohorts) for one in found])).tolist()
    tasks = [
        partial(_weigh, usual, *a) for a in zip(found, kept, firsts, strict=False) if a[1].any()
    ]
    supports = [one for some in runner.run("weigh incidents", tasks) for one in some]
    discard(log.scratch, [usual.traffic.name, *(one.marks.name for one in found if one.marks)])
    owners = np.full(len(table), -1)
    for number, support in enumerate(supports):
        owners[support.cohorts] = number
    return table, owners, judge(supports, counts)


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


def _scan_all(
    runner: Runner, shares: list[_Share], usual: _SharedUsual
) -> tuple[list[_Found], list[Mask]]:
    """What each task set aside, and which of those cohorts are more than an ordinary launch."""
    found = runner.run("screen", [partial(share.scan, usual) for share in shares])
    launches, kept = np.sum([one.launches for one in found], axis=0), []
    for table in (one.cohorts for one in found):
        kept.append((table[:, AXIS] != HISTORY) | (2 * table[:, AT_LAUNCH] <= table[:, SIZE]))
        for row in np.flatnonzero(~kept[-1]):
            kept[-1][row] = _stands_out_among_launches(table[row], launches, usual.bar)
    return found, kept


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


def _weigh(shared: _SharedUsual, found: _Found, kept: Mask, first: int) -> list[Support]:
    """`first` is the number of the task's first cohort among all of its class."""
    assert found.marks
    usual = shared.load()
    by_item = np.split(found.marks.load(), found.lengths.cumsum()[:-1])
    runs = np.split(np.arange(len(kept)), np.flatnonzero(np.diff(found.cohorts[:, ITEM])) + 1)
    return [
        support
        for own, rows in zip(by_item, runs, strict=True)
        for support in supports_of(
            own,
            found.cohorts[rows],
            found.expected[rows],
            np.where(kept[rows], first + rows, -1),
            usual,
        )
    ]
