"""What each item's ratings say for and against the cohorts that the scan set aside among them.

Each cohort is tested again: without the ratings that a moderator has cleared, and without those
that came long after it. Those that pass are merged into incidents.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints, frozen, starts_of
from distrep.blocks.kernels.jit import kernel
from distrep.screening.evidence import FEWEST, spare_ratings
from distrep.screening.marks import (
    AXIS,
    CLASS,
    CLEARED,
    CONFIRMED,
    DAY,
    FIRST_TIMER,
    HISTORY,
    INCIDENT,
    LEVEL_MASK,
    LEVELS,
    LOWEST_LEVEL,
    PLACES,
    is_in,
    is_in_window,
    level_of,
    place_of,
)
from distrep.screening.scan import COLUMNS, ITEM, SIZE, Usual, scan_items

_HINDSIGHT_DAYS = 120
"""Ratings that have stood for four months are not made an incident by what comes later. Any
sooner, and a bomb in an item's second month would be judged against its launch alone."""
_MERGE_DAYS = 14
"""A campaign that pauses for up to two weeks is one event."""
_STEP = 0.015
"""A cap fades in: each spare rating lets it move the mean by this share of the scale. So two
ratings move it by under a twentieth."""
_SMALL_ITEM = 100, 50
"""Ratings. On a small item any two ratings move the mean that far, so its caps need no fading."""

SUPPORT = np.dtype(
    [
        ("item", int),
        ("item_ratings", int),
        ("is_burst", bool),
        ("is_down", bool),
        ("size", int),
        ("confirmed", int),
        ("first_timers", int),
        ("singles", int),  # Its ratings that are their raters' only ones.
        ("expected", float),
        ("proven", float),  # The weight that its evidence would remove, were there no limits.
        ("days", int),  # Those that the middle half of its ratings took. `PLACES` with no dates.
        ("dominance", float),  # Its first-timers' share of the item's ratings on those days.
        ("baseline", int),  # The ratings outside its windows that are in no incident, nor cleared.
        ("earlier", int),  # Those of the baseline that came before the last tenth of the incident.
        ("later", int),  # The rest of it, and the later established raters in like-minded crowds.
        ("mean", float),  # Means are shares of the scale, from 0 at its low end to 1.
        ("later_mean", float),
        ("earlier_mean", float),  # This includes one imaginary rating at the log's mean.
        ("agreeing", int),  # The later ratings that are nearer to its mean than to the earlier one.
        ("agreed", int),  # The same among the earlier ratings.
        ("rarity", float),  # How unusual first-timers are in its log, from 0 to 1.
        ("log_days", int),
    ]
)
Supports = NDArray[Any]
"""A `SUPPORT` for each incident."""


class Suspected(NamedTuple):
    """Some items' marks and cohorts, item by item."""

    marks: Ints
    lengths: Ints
    cohorts: Ints
    """`INCIDENT` is −1 for a cohort that is known to be in none."""
    expected: Floats


class Weighed(NamedTuple):
    cohorts: Ints
    """All those of the items that have an incident. `INCIDENT` is a row of `supports`, or −1."""
    supports: Supports


def joined(parts: list[Weighed]) -> Weighed:
    tables, first = [np.zeros((0, COLUMNS), np.int64)], 0
    for cohorts, supports in parts:
        tables.append(table := cohorts.copy())
        table[table[:, INCIDENT] >= 0, INCIDENT] += first
        first += len(supports)
    supports = np.concatenate([np.zeros(0, SUPPORT), *(part.supports for part in parts)])
    return Weighed(np.concatenate(tables), supports)


def weigh(found: Suspected, usual: Usual) -> Weighed:
    """The incidents among these cohorts.

    A crowd that proves to be none may have been a burst's whole baseline. So an item that has no
    incident, not even a cleared one, is scanned again for bursts alone.
    """
    weighed, passed_items = _incidents(found, usual)
    items = found.cohorts[_firsts(found.cohorts)[:-1], ITEM]
    crowded = found.cohorts[found.cohorts[:, AXIS] != DAY, ITEM]
    again = np.isin(items, crowded) & ~np.isin(items, passed_items)
    marks, lengths = found.marks[again.repeat(found.lengths)], found.lengths[again]
    bursts, expected = scan_items(marks, lengths.cumsum(), usual, axes=DAY + 1)
    has_burst = np.isin(np.arange(len(lengths)), bursts[:, ITEM])
    bursts[:, ITEM], bursts[:, CLASS] = items[again][bursts[:, ITEM]], found.cohorts[0, CLASS]
    marks, lengths = marks[has_burst.repeat(lengths)], lengths[has_burst]
    return joined([weighed, _incidents(Suspected(marks, lengths, bursts, expected), usual)[0]])


def slope(value: Any, none: float, full: float) -> Any:
    """The force of a rule: 0 up to `none`, and rising evenly to 1 at `full`."""
    return np.clip((value - none) / (full - none), 0, 1)


def _firsts(cohorts: Ints) -> Ints:
    """Each item's first row, and then the number of rows."""
    return np.flatnonzero(np.diff(cohorts[:, ITEM], prepend=-1, append=-1))


def _incidents(found: Suspected, usual: Usual) -> tuple[Weighed, Ints]:
    """Also returns the items that would have an incident if nothing were cleared."""
    cohorts, marks, starts = found.cohorts.copy(), frozen(found.marks), starts_of(found.lengths)
    firsts, retested = _firsts(cohorts), np.zeros((5, len(cohorts)))
    _retest(marks, starts, cohorts, firsts, usual, retested)
    spare, size, distance, first_day, last_day = uncleared = retested
    if (marks & CLEARED).any():
        # Clearing must create no incident, so each cohort has to pass without it too.
        uncleared = np.zeros_like(retested)
        _retest(frozen(marks & ~CLEARED), starts, cohorts, firsts, usual, uncleared)
    passes_uncleared = uncleared[0] > 0

    # Cohorts in one direction that overlap in time, or nearly do, are one incident. Each item and
    # direction gets a stretch of days to itself, so that one running maximum serves all.
    passed, is_down = np.flatnonzero(spare * passes_uncleared), cohorts[:, LOWEST_LEVEL] == 0
    origins = (2 * cohorts[:, ITEM] + is_down) * 2 * PLACES
    passed = passed[np.argsort((origins + first_day)[passed])]
    reached = np.maximum.accumulate(np.r_[-np.inf, (origins + last_day)[passed]])[:-1]
    numbers = np.cumsum((origins + first_day)[passed] > reached + _MERGE_DAYS) - 1
    cohorts[:, INCIDENT] = -1
    cohorts[passed, INCIDENT] = numbers

    # Taking a rating's weight away moves the mean by its distance over the item's ratings.
    ratings = found.lengths.repeat(np.diff(firsts))
    expected = np.minimum(found.expected / cohorts[:, SIZE], 1) * size
    faded = spare * _STEP * ratings / np.maximum(distance, _STEP)
    proven = np.minimum(size - expected, faded + (size - expected) * slope(ratings, *_SMALL_ITEM))

    supports = np.zeros(numbers.max(initial=-1) + 1, SUPPORT)
    supports["expected"] = np.bincount(numbers, expected[passed])
    supports["proven"] = np.bincount(numbers, proven[passed])
    log_level = float(np.diff(usual.shares, prepend=0) @ usual.levels)
    _describe_all(marks, starts, cohorts, firsts, log_level, supports)
    weighed = Weighed(cohorts[np.isin(cohorts[:, ITEM], supports["item"])], supports)
    return weighed, cohorts[passes_uncleared, ITEM]


@kernel
def _retest(
    marks: Ints, starts: Ints, all_cohorts: Ints, firsts: Ints, usual: Usual, found: Floats
) -> None:
    """By cohort: the ratings that it has to spare, its size, the distance of its mean from its
    item's, and its first and last day. Cleared ratings are left out of it."""
    for item in range(len(firsts) - 1):
        own = marks[starts[item] : starts[item + 1]]
        cohorts = all_cohorts[firsts[item] : firsts[item + 1]]
        owners = _owners(own, cohorts)
        for place in range(len(cohorts)):
            members = own[(owners == place) & (own & CLEARED == 0)]
            if cohorts[place, INCIDENT] >= 0 and len(members) >= FEWEST:
                row = firsts[item] + place
                found[0, row] = _spare(own, owners, cohorts, place, usual)
                found[1, row], found[2, row] = len(members), abs(_mean(members) - _mean(own))
                found[3, row], found[4, row] = _day_at(members, 0.0), _day_at(members, 1.0)


@kernel
def _spare(own: Ints, owners: Codes, cohorts: Ints, place: int, usual: Usual) -> int:
    """The fewer that a cohort has to spare in two tests. Clearing makes neither easier to pass.

    Both leave out what the scan had set aside before it. Outside its window they also leave out
    cohorts that push the other way, since honest raters stand out beside a bomb.
    """
    cohort, last = cohorts[place], 0
    horizon = _day_at(own[owners == place], 0.5) + _HINDSIGHT_DAYS
    now, by_then = np.zeros(len(own), np.bool_), np.zeros(len(own), np.bool_)
    for row, mark in enumerate(own):
        owner, day, is_inside = owners[row], place_of(mark, DAY), is_in_window(mark, cohort)
        if owner < place:
            continue
        last = max(last, day)
        is_rival = (
            owner < len(cohorts)
            and cohorts[owner, INCIDENT] >= 0
            and (cohorts[owner, LOWEST_LEVEL] == 0) != (cohort[LOWEST_LEVEL] == 0)
        )
        if is_inside or not is_rival:
            now[row] = not mark & CLEARED
            by_then[row] = (now[row] or owner != place) and (is_inside or day <= horizon)
    spare = _test(own[now], cohort, last, usual)
    return min(spare, _test(own[by_then], cohort, min(last, horizon), usual))


@kernel
def _test(marks: Ints, cohort: Ints, last_day: int, usual: Usual) -> int:
    """The test of `evidence` on some of an item's ratings, as if its life ended on `last_day`."""
    axis, first, last, lowest, highest = cohort[:5]
    k = n = placed = on_side = 0
    first_day = PLACES
    for mark in marks:
        k, n = k + is_in(mark, cohort), n + is_in_window(mark, cohort)
        placed += axis == HISTORY or place_of(mark, axis) > 0
        on_side += lowest <= level_of(mark) <= highest
        first_day = min(first_day, place_of(mark, DAY) or PLACES)
    start, stop = (first_day, last_day + 1) if axis == DAY else (int(axis != HISTORY), PLACES)
    traffic = usual.traffic[axis]
    share = (traffic[last + 1] - traffic[first] - n) / (traffic[stop] - traffic[start] - placed)
    if axis == DAY:
        share = max(share, (last + 1 - first) / (stop - start))
    below = 0.0
    for index, level in enumerate(usual.levels):
        if level < (lowest or highest + 1):
            below = usual.shares[index]
    counts = k, n, placed, on_side - k, len(marks) - n
    return spare_ratings(counts, 1 - below if lowest else below, share, usual.bar)


@kernel
def _describe_all(
    marks: Ints, starts: Ints, all_cohorts: Ints, firsts: Ints, log_level: float, supports: Supports
) -> None:
    for item in range(len(firsts) - 1):
        own = marks[starts[item] : starts[item + 1]]
        cohorts = all_cohorts[firsts[item] : firsts[item + 1]]
        owners = _owners(own, cohorts)
        for cohort in cohorts:
            # An incident is described once, and takes the kind of its strongest cohort.
            number = cohort[INCIDENT]
            if number >= 0 and not supports[number]["size"]:
                one = supports[number]
                one["item"], one["item_ratings"] = cohort[ITEM], len(own)
                one["is_burst"], one["is_down"] = cohort[AXIS] == DAY, cohort[LOWEST_LEVEL] == 0
                _describe(own, owners, cohorts, number, log_level, one)


@kernel
def _describe(
    own: Ints, owners: Codes, cohorts: Ints, number: int, log_level: float, one: Any
) -> None:
    """Count the item's ratings into `one`."""
    incidents = np.append(cohorts[:, INCIDENT], -1)[owners]
    members = own[(incidents == number) & (own & CLEARED == 0)]
    # After a real decline, some of the later raters may pass for a crowd by chance. So a burst is
    # timed without the crowds that were merged into it.
    in_crowd = np.append(cohorts[:, AXIS] != DAY, False)[owners]
    timed = own[(incidents == number) & (own & CLEARED == 0) & ~(in_crowd & one["is_burst"])]
    early, late, end = _day_at(members, 0.25), _day_at(members, 0.75), _day_at(timed, 0.9)
    one["size"], one["mean"], one["days"] = len(members), _mean(members), late - early
    for mark in members:
        one["confirmed"] += mark & CONFIRMED != 0
        one["first_timers"] += mark & FIRST_TIMER != 0
        one["singles"] += place_of(mark, HISTORY) == 1
        one["dominance"] += mark & FIRST_TIMER != 0 and early <= place_of(mark, DAY) <= late

    earlier, later, during = np.zeros(LEVELS, np.int64), np.zeros(LEVELS, np.int64), 0
    for row, mark in enumerate(own):
        day, is_inside = place_of(mark, DAY), False
        during += early <= day <= late
        if mark & CLEARED:
            continue
        is_later = day > end
        for cohort in cohorts:
            if cohort[INCIDENT] == number and is_in_window(mark, cohort):
                is_inside = True
                is_later &= one["is_burst"] and cohort[AXIS] != DAY
        if incidents[row] < 0:
            one["baseline"] += not is_inside
            earlier[level_of(mark)] += not is_inside and day <= end
            later[level_of(mark)] += is_later
        elif is_later and in_crowd[row] and not mark & FIRST_TIMER:
            later[level_of(mark)] += (cohorts[owners[row], LOWEST_LEVEL] == 0) == one["is_down"]
    one["dominance"] /= during
    one["earlier"], one["later"] = earlier.sum(), later.sum()

    levels, top = np.arange(LEVELS), LEVELS - 1
    one["earlier_mean"] = ((earlier * levels).sum() + log_level) / (earlier.sum() + 1) / top
    one["later_mean"] = (later * levels).sum() / later.sum() / top
    middle = (one["earlier_mean"] + one["mean"]) / 2 * top
    for level in range(LEVELS):
        if level < middle if one["is_down"] else level > middle:
            one["agreeing"] += later[level]
            one["agreed"] += earlier[level]


@kernel
def _owners(marks: Ints, cohorts: Ints) -> Codes:
    """For each rating, the first cohort that it fits, or one past the last."""
    owners = np.zeros(len(marks), np.int32)
    for row, mark in enumerate(marks):
        while owners[row] < len(cohorts) and not is_in(mark, cohorts[owners[row]]):
            owners[row] += 1
    return owners


@kernel
def _day_at(marks: Ints, share: float) -> int:
    """The day by which this share of the ratings had come. Undated ones may have any day."""
    days = np.array([place_of(mark, DAY) for mark in marks])
    days = np.sort(days[days > 0])
    if not len(days):
        return 0 if share < 0.5 else PLACES
    return days[int(share * (len(days) - 1))]


@kernel
def _mean(marks: Ints) -> float:
    return (marks & LEVEL_MASK).sum() / (LEVELS - 1) / len(marks)
