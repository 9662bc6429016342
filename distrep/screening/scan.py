"""The scan of one item's ratings: tries every window on every axis, and sets the best aside.

`evidence` has the test that a cohort must pass.
"""

from typing import NamedTuple

import numpy as np
from numba import carray

from distrep.arrays import Floats, Ints
from distrep.blocks.kernels.intrinsics import as_pointer, lowest_bit
from distrep.blocks.kernels.jit import inlined, kernel
from distrep.screening.evidence import (
    FEWEST,
    IMAGINARY,
    evidence_of,
    is_change,
    most_evidence,
    rate_of,
)
from distrep.screening.marks import (
    AXES,
    AXIS,
    DAY,
    FIRST_PLACE,
    FIRST_SEEN,
    HIGHEST_LEVEL,
    HISTORIES,
    HISTORY,
    INCIDENT,
    LAST_PLACE,
    LEVELS,
    LOWEST_LEVEL,
    PLACES,
    is_in,
    level_of,
    place_of,
)

LAUNCH_DAYS = 28
"""Four weeks hold the rush of ratings after a release."""
BAR = 7.0
"""The evidence needed, less the logarithm of the log's number of ratings."""

_WIDTHS = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45)
"""Half-octaves, so that some window fits any event of up to 45 days closely."""
_FIRST_SEEN_WIDTH = 8
"""Accounts that were opened further apart are no batch."""
_EXCESS, _SURPLUS = 1.5, 4.0
"""A window needs 1.5 times its expected size and 4 more. This rules most out with no logarithm."""
_THIN = 64
"""An item with more ratings than this is seldom ruled out by its levels alone."""

# After a cohort's seven columns (see `marks`): its item, k and n, and the item's other ratings:
# those on the cohort's side, and all. Then how many of the cohort fell in the item's launch.
ITEM, SIZE, WINDOW, OTHERS_ON_SIDE, OTHERS, AT_LAUNCH, COLUMNS = range(7, 14)


class Usual(NamedTuple):
    """What the whole log is like."""

    traffic: Ints
    """By axis, the ratings before each place, and one more for each place so that none is empty."""
    levels: Ints
    """The levels that occur, rising."""
    shares: Floats
    """The share of ratings at each of `levels` or below."""
    bar: float


class _Work(NamedTuple):
    """Arrays that are reused from item to item. The first two are zeroed after each use."""

    counts: np.ndarray
    """By place and level."""
    occupied: Ints
    """A bit for each place."""
    column: Ints
    """Each level's place among `Usual.levels`."""
    places: Ints
    before: Ints
    """Row r holds the item's ratings before `places[r]`, at each level or below."""
    totals: Ints
    """All the item's ratings, at each level or below."""


class _Met(NamedTuple):
    """An item's cohorts so far, and their expected sizes. The last row takes the next one."""

    cohorts: Ints
    expected: Floats


class Scanned(NamedTuple):
    cohorts: Ints
    """By item, and within an item in the order in which they were set aside."""
    expected: Floats
    """Each cohort's expected size."""
    marks: list[Ints]
    """Those of each item that has a cohort."""


def scan_group(entries: Ints, item_bits: int, usual: Usual, launches: Ints) -> Scanned:
    """The cohorts of a group's items.

    An entry holds a mark above an item's number within the group. Ratings of items in their
    launch are added to `launches`, by history and level.
    """
    marks = np.empty_like(entries)
    ends = _sort_by_item(entries, item_bits, marks)
    cohorts, expected = scan_items(marks, ends, usual, launches)
    items = np.unique(cohorts[:, ITEM]).tolist()
    own = [marks[ends[item - 1] if item else 0 : ends[item]].copy() for item in items]
    return Scanned(cohorts, expected, own)


def scan_items(
    marks: Ints, ends: Ints, usual: Usual, launches: Ints | None = None, axes: int = len(AXES)
) -> tuple[Ints, Floats]:
    """Cohorts on the first few axes, and their expected sizes. Each item's marks are reordered."""
    levels = len(usual.levels)
    launches = np.zeros((HISTORIES, LEVELS), np.int64) if launches is None else launches
    work = _Work(
        np.zeros((PLACES, levels), np.int32),
        np.zeros(PLACES // 64, np.int64),
        np.searchsorted(usual.levels, np.arange(LEVELS)),
        np.empty(PLACES, np.int64),
        np.empty((PLACES + 1, levels), np.int64),
        np.empty(levels, np.int64),
    )
    found = np.empty((len(marks) // FEWEST + 1, COLUMNS), np.int64)
    expected = np.empty(len(found))
    count = _scan_items(marks, ends, axes, usual, work, launches, found, expected)
    found[:count, INCIDENT] = 0
    return found[:count].copy(), expected[:count].copy()


@kernel
def _sort_by_item(entries: Ints, item_bits: int, marks: Ints) -> Ints:
    """Returns where each item's marks end."""
    mask = (1 << item_bits) - 1
    cursors = np.zeros(mask + 1, np.int64)
    for entry in entries:
        cursors[np.uint64(entry & mask)] += 1
    start = 0
    for index in range(len(cursors)):
        start, cursors[index] = start + cursors[index], start
    for entry in entries:
        item = np.uint64(entry & mask)
        marks[np.uint64(cursors[item])] = entry >> item_bits
        cursors[item] += 1
    return cursors


@kernel
def _scan_items(
    marks: Ints,
    ends: Ints,
    axes: int,
    usual: Usual,
    work: _Work,
    launches: Ints,
    found: Ints,
    expected: Floats,
) -> int:
    marks, found, expected = _borrowed(marks), _borrowed(found), _borrowed(expected)
    usual = Usual(
        _borrowed(usual.traffic), _borrowed(usual.levels), _borrowed(usual.shares), usual.bar
    )
    work = _Work(
        _borrowed(work.counts),
        _borrowed(work.occupied),
        _borrowed(work.column),
        _borrowed(work.places),
        _borrowed(work.before),
        _borrowed(work.totals),
    )
    known = np.full((len(usual.levels), _THIN, _THIN), -1, np.int8)
    start = count = 0
    for item in range(len(ends)):
        own, start = marks[start : ends[item]], ends[item]
        launch_end, first = _count_launch(own, launches), count
        if len(own) < _THIN and not _could_pass(own, usual, work, _borrowed(known)):
            continue
        while len(own) >= FEWEST:
            most, met = usual.bar, _Met(found[first : count + 1], expected[first : count + 1])
            for axis in range(axes):
                rows = _tabulate(own, axis, work)
                most = _scan_axis(axis, rows, usual, work, most, met)
            if most == usual.bar:
                break
            found[count, ITEM] = item
            own = own[: _set_aside(own, found[count], launch_end)]
            count += 1
    return count


@kernel
def _borrowed(array: np.ndarray) -> np.ndarray:
    """A view for which Numba counts no references, which took a third of the scan's time."""
    return carray(as_pointer(array.ctypes.data), array.shape, array.dtype)


@kernel
def _could_pass(marks: Ints, usual: Usual, work: _Work, known: np.ndarray) -> bool:
    """Most items of a long tail could not reach the bar, wherever their ratings lay.

    `known` keeps each answer, by level, ratings, and ratings up to the level. −1 is none yet.
    """
    at_level, ratings, below, passes = work.totals, len(marks), 0, 0
    at_level[:] = 0
    for mark in marks:
        at_level[work.column[level_of(mark)]] += 1
    for level in range(len(at_level) - 1):
        below, share = below + at_level[level], usual.shares[level]
        if known[level, ratings, below] < 0:
            most = 0.0
            for k, usual_share in ((below, share), (ratings - below, 1 - share)):
                most = max(most, most_evidence(k, ratings - k, usual_share) if k >= FEWEST else 0)
            known[level, ratings, below] = most > usual.bar - 1e-6
        passes |= known[level, ratings, below]
    return passes != 0


@kernel
def _count_launch(marks: Ints, launches: Ints) -> int:
    """Returns the day after the item's launch."""
    first = PLACES
    for row in range(len(marks)):
        day = place_of(marks[row], DAY)
        first = min(first, day if day else PLACES)
    for mark in marks:
        if 0 < place_of(mark, DAY) < first + LAUNCH_DAYS:
            launches[place_of(mark, HISTORY), level_of(mark)] += 1
    return first + LAUNCH_DAYS


@kernel
def _set_aside(marks: Ints, cohort: Ints, launch_end: int) -> int:
    """Move the marks outside the cohort to the front, and return their number."""
    kept = cohort[AT_LAUNCH] = 0
    for row, mark in enumerate(marks):
        if is_in(mark, cohort):
            cohort[AT_LAUNCH] += 0 < place_of(mark, DAY) < launch_end
        else:
            marks[row], marks[kept] = marks[kept], mark
            kept += 1
    return kept


@kernel
def _tabulate(marks: Ints, axis: int, work: _Work) -> int:
    """Fill `places`, `before` and `totals`, and return the number of places that hold a rating.

    Ratings with no place come before all others. If none has one, nothing is filled.
    """
    counts, occupied, column, places, before, totals = work
    lowest, highest = PLACES, 0
    for row in range(len(marks)):  # Apart from the counting, this loop is vectorized.
        place = place_of(marks[row], axis)
        lowest, highest = min(lowest, place if place else PLACES), max(highest, place)
    if not highest:
        return 0
    for row in range(len(marks)):
        place = place_of(marks[row], axis)
        counts[np.uint64(place), np.uint64(column[np.uint64(level_of(marks[row]))])] += 1
        occupied[np.uint64(place >> 6)] |= 1 << (place & 63)
    occupied[0] &= ~1
    running = 0
    for level in range(len(totals)):
        running += counts[0, level]
        before[0, level], counts[0, level] = running, 0
    rows = 0
    for word in range(lowest >> 6, (highest >> 6) + 1):
        bits, occupied[word] = occupied[word], 0
        while bits:
            place = places[rows] = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            running = 0
            for level in range(len(totals)):
                running += counts[np.uint64(place), level]
                before[rows + 1, level] = before[rows, level] + running
                counts[np.uint64(place), level] = 0
            rows += 1
    for level in range(len(totals)):
        totals[level] = before[rows, level]
    return rows


@inlined
def _scan_axis(axis: int, rows: int, usual: Usual, work: _Work, most: float, met: _Met) -> float:
    """Write the cohort with the most evidence to `met`, if it has more than `most`."""
    places, before, traffic, top = (
        work.places,
        work.before,
        usual.traffic[axis],
        len(work.totals) - 1,
    )
    if not rows or before[rows, top] - before[0, top] < FEWEST:
        return most
    # A burst is set against the item's life, and a crowd against the whole log.
    ratings = before[rows, top] - (0 if axis == HISTORY else before[0, top])
    whole = traffic[PLACES] - (0 if axis == HISTORY else traffic[1]) - ratings
    if axis == DAY:
        whole = traffic[places[rows - 1] + 1] - traffic[places[0]] - ratings
    per_other, lowest = _EXCESS * ratings / whole, np.inf

    for last in range(rows):
        # The largest surplus of any window that ends here is a difference of running sums.
        own, place = before[last, top], places[last]
        lowest = min(lowest, own - per_other * (traffic[np.uint64(place)] - own))
        own = before[last + 1, top]
        if own - per_other * (traffic[np.uint64(place + 1)] - own) - lowest < _SURPLUS - 1e-3:
            continue
        first = last + 1
        for width in _WIDTHS:
            if axis == FIRST_SEEN and width > _FIRST_SEEN_WIDTH:
                break
            widened = False
            while first and places[first - 1] > place - width:
                first, widened = first - 1, True
            n = own - before[first, top]
            others = traffic[place + 1] - traffic[places[first]] - n
            if widened and n >= FEWEST and (n - _SURPLUS) * whole >= _EXCESS * ratings * others:
                share = others / whole
                if axis == DAY:  # A lull in the rest of the log makes no burst.
                    days = places[rows - 1] + 1 - places[0]
                    share = max(share, (place + 1 - places[first]) / days)
                window = first, last, rows, ratings, share
                most = _scan_levels(axis, window, usual, work, most, met)
    return most


@inlined
def _scan_levels(
    axis: int,
    window: tuple[int, int, int, int, float],
    usual: Usual,
    work: _Work,
    most: float,
    met: _Met,
) -> float:
    """Try each cohort of one window, given by its rows of `places`, N and q."""
    first, last, _, ratings, share = window
    before, totals, top = work.before, work.totals, len(work.totals) - 1
    n = before[last + 1, top] - before[first, top]
    others, rate, lower = totals[top] - n, -1.0, 0
    for level in range(top):
        below = before[last + 1, level] - before[first, level]
        # Pearson's statistic is quick, and is never less than the shift.
        pooled = (totals[level] + IMAGINARY * usual.shares[level]) / (totals[top] + IMAGINARY)
        spread = pooled * (1 - pooled) * n * (others + IMAGINARY) / (totals[top] + IMAGINARY)
        excess = below - n * pooled
        if 2.5 * excess * excess < most * spread:
            lower = below
            continue
        is_down = excess > 0
        # A cohort ends at a level that it holds.
        above = before[last + 1, level + 1] - before[first, level + 1]
        is_tight, lower = below > lower if is_down else above > below, below
        k = below if is_down else n - below
        if k < FEWEST or not is_tight:
            continue
        if rate < 0:
            rate = _window_rate(axis, window, usual, work)
        on_side = (totals[level] if is_down else totals[top] - totals[level]) - k
        usual_share = usual.shares[level] if is_down else 1 - usual.shares[level]
        start, stop = work.places[first], work.places[last]
        balanced = n + _taken_from_other_side(met, axis, start, stop, is_down)
        evidence = evidence_of(k, balanced, on_side, others, usual_share, rate)
        earlier = before[first, level] if is_down else before[first, top] - before[first, level]
        if evidence <= most or (axis == DAY and not is_change(k, n, earlier, before[first, top])):
            continue
        most, best = evidence, met.cohorts[-1]
        best[AXIS], best[FIRST_PLACE], best[LAST_PLACE] = axis, start, stop
        best[LOWEST_LEVEL] = 0 if is_down else usual.levels[level + 1]
        best[HIGHEST_LEVEL] = usual.levels[level] if is_down else LEVELS - 1
        best[SIZE], best[WINDOW], best[OTHERS_ON_SIDE], best[OTHERS] = k, n, on_side, others
        # The window's other side shows its honest traffic, where that is more than usual.
        p = (on_side + IMAGINARY * usual_share) / (others + IMAGINARY)
        met.expected[-1] = p * max(max(ratings - n, 1) * share / (1 - share), (n - k) / (1 - p))
    return most


@kernel
def _taken_from_other_side(met: _Met, axis: int, start: int, stop: int, is_down: bool) -> int:
    """Setting a cohort aside leaves its window one-sided, so its expected size is put back."""
    taken = 0.0
    for index in range(len(met.cohorts) - 1):
        cohort = met.cohorts[index]
        overlaps = cohort[FIRST_PLACE] <= stop and start <= cohort[LAST_PLACE]
        if cohort[AXIS] == axis and overlaps and (cohort[LOWEST_LEVEL] == 0) != is_down:
            taken += met.expected[index]
    return int(taken + 0.5)


@kernel
def _window_rate(
    axis: int, window: tuple[int, int, int, int, float], usual: Usual, work: _Work
) -> float:
    """A window in an item's launch must also be too full beside the rest of the launch."""
    first, last, rows, ratings, share = window
    places, before, top = work.places, work.before, len(work.totals) - 1
    n = before[last + 1, top] - before[first, top]
    rate = rate_of(n, ratings, share)
    if axis != DAY or places[first] >= places[0] + LAUNCH_DAYS:
        return rate
    end, traffic = last + 1, usual.traffic[DAY]
    while end < rows and places[end] < places[0] + LAUNCH_DAYS:
        end += 1
    early = before[end, top] - before[0, top]
    stop = min(max(places[0] + LAUNCH_DAYS, places[last] + 1), PLACES)
    others = traffic[places[last] + 1] - traffic[places[first]] - n
    return min(rate, rate_of(n, early, others / (traffic[stop] - traffic[places[0]] - early)))
