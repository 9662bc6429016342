"""What one item's ratings say for and against the cohorts that the scan set aside among them.

Each cohort is tested again: without the ratings that a moderator has cleared, and without those
that came long after it. Those that pass are merged into incidents.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from distrep.arrays import Bytes, Floats, Ints
from distrep.io.arrow import Mask
from distrep.screening import marks
from distrep.screening.evidence import FEWEST, spare_ratings
from distrep.screening.marks import AXES, DAY, HISTORY, LEVELS, PLACES
from distrep.screening.scan import ITEM, SIZE, Usual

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


class Support(NamedTuple):
    """One incident. Means are shares of the scale, from 0 at its low end to 1."""

    cohorts: list[int]
    item: int
    item_ratings: int
    is_burst: bool
    is_down: bool
    size: int
    expected: float
    proven: float
    """The weight that its evidence would remove, were there no limits."""
    mean: float
    window_mean: float
    """With the ratings on the other side in its windows: the truth, if its raters are honest."""
    rest_mean: float
    """The item's without the first-timers in its windows: the truth, if those are the fakes."""
    days: int
    """Those that the middle half of its ratings took. `PLACES` if they have no dates."""
    dominance: float
    """Its first-timers' share of all the item's ratings on those days."""
    confirmed: int
    first_timers: int
    singles: int
    """These three count its ratings. A single is its rater's only one."""
    baseline: int
    """The item's ratings outside its windows that are in no incident and were not cleared."""
    later: int
    """Those of the baseline that came after nine tenths of the incident."""
    earlier_mean: float
    """Of the rest of the baseline, and of one imaginary rating at the log's mean."""
    later_mean: float
    agreeing: int
    agreed: int
    """The later ratings that are nearer to its mean than to the earlier one, and the earlier."""


class _Ratings(NamedTuple):
    places: np.ndarray
    """By axis."""
    levels: Bytes
    cleared: Mask
    confirmed: Mask
    first_timers: Mask

    @classmethod
    def of(cls, own: Ints) -> Self:
        places, levels = np.empty((len(AXES), len(own)), np.uint16), np.empty(len(own), np.uint8)
        marks.unpack(own, places, levels, flags := np.empty((3, len(own)), bool))
        return cls(places, levels, *flags)

    def window(self, cohort: Ints) -> Mask:
        places = self.places[cohort[marks.AXIS]]
        return (places >= int(cohort[marks.FIRST_PLACE])) & (
            places <= int(cohort[marks.LAST_PLACE])
        )

    def on_side(self, cohort: Ints) -> Mask:
        lowest, highest = cohort[[marks.LOWEST_LEVEL, marks.HIGHEST_LEVEL]].tolist()
        return (self.levels >= lowest) & (self.levels <= highest)

    def days_at(self, chosen: Mask, *shares: float) -> list[int]:
        """The days by which these shares of the chosen ratings had come. Undated ones may have
        come at any time."""
        days = np.sort(self.places[DAY][chosen & (self.places[DAY] > 0)])
        if not len(days):
            return [0 if share < 0.5 else PLACES for share in shares]
        return [int(days[int(share * (len(days) - 1))]) for share in shares]

    def total(self, chosen: Mask) -> float:
        return int(self.levels[chosen].sum()) / (LEVELS - 1)

    def mean(self, chosen: Mask) -> float:
        return self.total(chosen) / _count(chosen) if chosen.any() else np.nan


class _Part(NamedTuple):
    """A cohort that has passed again."""

    is_down: bool
    first_day: int
    last_day: int
    place: int
    """Among its item's cohorts."""
    expected: float
    proven: float


def supports_of(
    own: Ints, cohorts: Ints, expected: Floats, numbers: Ints, usual: Usual
) -> Iterator[Support]:
    """`own` holds the item's marks. A cohort whose number is −1 is already known to be none."""
    ratings, parts = _Ratings.of(own), []
    owners = np.full(len(own), -1, np.int32)
    for place, cohort in enumerate(cohorts):
        owners[(owners < 0) & ratings.window(cohort) & ratings.on_side(cohort)] = place
    is_down = cohorts[:, marks.LOWEST_LEVEL] == 0
    for place, cohort in enumerate(cohorts):
        present = (owners < 0) | (owners >= place)
        rivals = np.r_[(is_down != is_down[place]) & (numbers >= 0), False][owners]
        if numbers[place] < 0 or not (spare := _spare(ratings, cohort, present, rivals, usual)):
            continue
        members = (owners == place) & ~ratings.cleared
        usual_size = min(expected[place] / cohort[SIZE], 1) * _count(members)
        distance = abs(ratings.mean(members) - ratings.levels.mean() / (LEVELS - 1))
        proven = _faded_in(_count(members) - usual_size, spare, distance, len(own))
        first, last = ratings.days_at(members, 0, 1)
        parts.append(_Part(bool(is_down[place]), first, last, place, usual_size, proven))

    free = ~np.isin(owners, [part.place for part in parts]) & ~ratings.cleared
    for event in _events(parts):
        places = sorted(part.place for part in event)
        members = np.isin(owners, places) & ~ratings.cleared
        windows = np.zeros(len(own), bool)
        for cohort in cohorts[places]:
            windows |= ratings.window(cohort)
        early, late, end = ratings.days_at(members, 0.25, 0.75, 0.9)
        baseline, mean = free & ~windows, ratings.mean(members)
        during = (ratings.places[DAY] >= early) & (ratings.places[DAY] <= late)
        rest = baseline | ratings.cleared | ~ratings.first_timers
        later = baseline & (ratings.places[DAY] > end)
        earlier = baseline & ~later
        before = (ratings.total(earlier) + _mean_of(usual)) / (_count(earlier) + 1)
        middle = (before + mean) / 2 * (LEVELS - 1)
        agrees = ratings.levels < middle if event[0].is_down else ratings.levels > middle
        yield Support(
            cohorts=numbers[places].tolist(),
            item=int(cohorts[0, ITEM]),
            item_ratings=len(own),
            is_burst=bool(cohorts[places[0], marks.AXIS] == DAY),
            is_down=event[0].is_down,
            size=_count(members),
            expected=sum(part.expected for part in event),
            proven=sum(part.proven for part in event),
            mean=mean,
            window_mean=ratings.mean(members | free & windows),
            rest_mean=ratings.mean(rest) if rest.any() else mean,
            days=late - early,
            dominance=_count(during & members & ratings.first_timers) / _count(during),
            confirmed=_count(members & ratings.confirmed),
            first_timers=_count(members & ratings.first_timers),
            singles=_count(members & (ratings.places[HISTORY] == 1)),
            baseline=_count(baseline),
            later=_count(later),
            earlier_mean=before,
            later_mean=ratings.mean(later),
            agreeing=_count(later & agrees),
            agreed=_count(earlier & agrees),
        )


def _faded_in(excess: float, spare: int, distance: float, ratings: int) -> float:
    """Taking a rating's weight away moves the mean by its distance over the item's ratings."""
    steps = spare * _STEP * ratings / max(distance, _STEP)
    return min(excess, steps + excess * slope(ratings, *_SMALL_ITEM))


def slope(value: float, none: float, full: float) -> float:
    """The force of a rule: 0 up to `none`, and rising evenly to 1 at `full`."""
    return min(max((value - none) / (full - none), 0.0), 1.0)


def _spare(ratings: _Ratings, cohort: Ints, present: Mask, rivals: Mask, usual: Usual) -> int:
    """The fewer that the cohort has to spare in two tests. Clearing makes neither easier to pass.

    `present` holds the ratings that the scan had not yet set aside when it found the cohort.
    `rivals` are those of cohorts that push the other way: beside a bomb, honest raters stand out.
    """
    window = ratings.window(cohort)
    members = present & window & ratings.on_side(cohort)
    if _count(members & ~ratings.cleared) < FEWEST:
        return 0
    (middle,), (last,) = ratings.days_at(members, 0.5), ratings.days_at(present, 1)
    present = present & (window | ~rivals)
    horizon = middle + _HINDSIGHT_DAYS
    spare = _test(ratings, cohort, present & ~ratings.cleared, last, usual)
    if horizon >= last and not ratings.cleared.any():
        return spare
    by_then = present & ~(members & ratings.cleared) & (window | (ratings.places[DAY] <= horizon))
    return min(spare, _test(ratings, cohort, by_then, min(last, horizon), usual))


def _test(ratings: _Ratings, cohort: Ints, counted: Mask, last_day: int, usual: Usual) -> int:
    """The test of `evidence` on some of the item's ratings, as if its life ended on `last_day`."""
    axis, first, last, lowest, highest = cohort[: marks.CLASS].tolist()
    window, on_side = ratings.window(cohort), counted & ratings.on_side(cohort)
    k, n, traffic = _count(window & on_side), _count(window & counted), usual.traffic[axis]
    placed = _count(counted if axis == HISTORY else counted & (ratings.places[axis] > 0))
    start, stop = (0 if axis == HISTORY else 1), PLACES
    if axis == DAY:
        start, stop = ratings.days_at(counted, 0)[0], last_day + 1
    share = (traffic[last + 1] - traffic[first] - n) / (traffic[stop] - traffic[start] - placed)
    if axis == DAY:
        share = max(share, (last + 1 - first) / (stop - start))
    usual_share = _shares(usual)[(usual.levels >= lowest) & (usual.levels <= highest)].sum()
    counts = k, n, placed, _count(on_side) - k, _count(counted) - n
    return spare_ratings(counts, usual_share, share, usual.bar)


def _events(parts: list[_Part]) -> list[list[_Part]]:
    """Parts in one direction that overlap in time, or nearly do."""
    events: list[list[_Part]] = []
    is_down, end = None, 0
    for part in sorted(parts):
        if part.is_down != is_down or part.first_day > end + _MERGE_DAYS:
            events.append([])
            is_down, end = part.is_down, 0
        events[-1].append(part)
        end = max(end, part.last_day)
    return events


def _shares(usual: Usual) -> Floats:
    """Of the log's ratings, at each of its levels."""
    return np.diff(usual.shares, prepend=0)


def _mean_of(usual: Usual) -> float:
    return float(_shares(usual) @ usual.levels) / (LEVELS - 1)


def _count(chosen: Mask) -> int:
    return int(np.count_nonzero(chosen))
