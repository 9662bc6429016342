"""Maps every user's reputation so that an attribute's classes have alike reputations."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from distrep.arrays import Codes, Floats, Ints
from distrep.blocks.kernels.ids import places_among
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.log import Log
from distrep.blocks.profiles import Members
from distrep.blocks.regroup import regroup
from distrep.blocks.shuffle import Delivery, Parcel, addressed, send
from distrep.blocks.stored import Stored, discard
from distrep.disparity.checks import require_two_classes
from distrep.disparity.compare import ClassStatistics, Population, SortedRange
from distrep.disparity.moments import Moments
from distrep.disparity.ranks import mid_rank_shares, sort_keys
from distrep.disparity.results import Harmonization
from distrep.runtime.storage import Folder

LOWEST = 1e-6  # Above 0, so that every item keeps some weight and has a score.
_TIE = 1e-12  # A smaller deviation or excess is a rounding error.

_Map = Callable[[Floats, Codes], Floats]
"""From one bucket's reputations and classes to its new reputations."""


class Harmonized(NamedTuple):
    reputations: list[Stored]
    before: ClassStatistics
    """How the classes compared before."""
    record: Harmonization


def harmonize(
    log: Log,
    attribute: str,
    reputations: Sequence[Stored],
    by: str,
    unproven: Sequence[Stored] | None = None,
) -> Harmonized:
    """Users marked `unproven` gain nothing on the others, and have no part in their reputations."""
    classes, population = log.attributes[attribute].classes, Population.of(log, attribute)
    require_two_classes(attribute, classes)
    record = partial(Harmonization, attribute=attribute, by=by, clipped=0, std_set_by=None)
    included, before, fall, spent = classes.compared, None, 1.0, []
    if unproven is not None:
        before, kept = population.compare(reputations), population.total(unproven)
        record = partial(record, unproven=int(kept.sum()))
        included = [i for i in included if classes.sizes[i] - kept[i] >= classes.minimum]
        if len(included) < 2:
            return Harmonized(list(reputations), before, record())
        population = population.narrowed(included, unproven)
        spent += [members.cells.name for members in population.members]

    with population.sorted(reputations) as (statistics, ranges):
        if by == "moments":
            linear, narrowest, fall = _match_moments(statistics.moments, len(included))
            maps = [linear] * len(reputations)
            if narrowest is not None:
                record = partial(record, std_set_by=classes.names[included[narrowest]])
        else:
            answers = _match_quantiles(log, ranges, len(included), len(reputations))
            maps = [partial(_look_up, log.scratch, parcels) for parcels in answers]
            spent += {parcel.name for parcels in answers for parcel in parcels}
    kept_out: Sequence[Stored | None] = unproven if unproven else [None for _ in maps]
    buckets = zip(maps, reputations, population.members, kept_out, strict=True)
    mapped = log.runner.run("harmonize", [partial(_apply, *bucket, fall) for bucket in buckets])
    discard(log.scratch, spent)
    stored, clipped = zip(*mapped, strict=True)
    return Harmonized(list(stored), before or statistics, record(clipped=sum(clipped)))


def _apply(
    mapping: _Map, stored: Stored, members: Members, unproven: Stored | None, fall: float
) -> tuple[Stored, int]:
    """One bucket's new reputations, and how many of them were clipped."""
    before = stored.load()
    reputations = mapping(before, members.load())
    outside = (reputations < LOWEST) | (reputations > 1 + _TIE)
    np.clip(reputations, LOWEST, 1, out=reputations)
    if unproven:
        kept = unproven.load()
        reputations[kept], outside[kept] = fall * before[kept], False
    return Stored.save(stored.scratch, "harmonized", reputations), int(outside.sum())


def _match_moments(moments: Moments, count: int) -> tuple[_Map, int | None, float]:
    """c' = μ + (c − μ_l) · σ / σ_l, with μ = min μ_l and σ = min σ_l (Ramos and Boratto, eq. 3).

    The first `count` classes are harmonized. Everyone else is mapped as if those together were
    their class. Also returns the class that sets σ, if any has a spread, and the factor by which
    their joint mean falls. The unproven must fall by that too, or they would gain.
    """
    spread = [index for index in range(count) if moments.std[index] > _TIE]
    narrowest = min(spread, key=lambda index: moments.std[index].round(12), default=None)
    mean, std = moments.mean[:count].min(), 0.0 if narrowest is None else moments.std[narrowest]
    everyone = moments.together(count)
    centres = np.full(len(moments.mean), everyone.mean[0])
    factors = np.full(len(centres), std / everyone.std[0] if spread else 1.0)
    centres[:count], factors[:count] = moments.mean[:count], 0
    factors[spread] = std / moments.std[spread]
    return partial(_linear, mean, centres, factors), narrowest, mean / everyone.mean[0]


def _linear(
    mean: float, centres: Floats, factors: Floats, values: Floats, classes: Codes
) -> Floats:
    return (values - centres.take(classes)) * factors.take(classes) + mean


def _match_quantiles(
    log: Log, ranges: list[SortedRange], count: int, buckets: int
) -> list[Sequence[Parcel]]:
    """c'_u = Σ_h w_h Q_h(F_l(c_u)): u's quantile in its class l, taken of every class h.

    w_h is h's share of the harmonized users. The task for a range of reputations fetches only the
    segments that its users' quantiles fall in, and sends the new values back to their buckets.
    """
    parcels = log.runner.run("split classes", [partial(_split, part) for part in ranges])
    segments = [
        [
            (_Segment(*(int(one[own]) for one in (part.below, part.held, part.sizes))), parcel)
            for part, parcel in zip(ranges, parcels, strict=True)
        ]
        for own in range(count)
    ]
    tasks = [partial(_map, one, segments, buckets, log.task_sizes.spans(buckets)) for one in ranges]
    sent = log.runner.run("match quantiles", tasks)
    discard(log.scratch, [parcel.name for parcel in parcels])
    answers = regroup(log.runner, log.scratch, sent, log.task_sizes.bucket_rows)
    return [answers[bucket] for bucket in range(buckets)]


class _Segment(NamedTuple):
    """The members of one class that lie in one range of reputations.

    Q(p) joins the class's n sorted values with straight lines, the k-th standing at (k − ½) / n.
    It is a weighted sum of two neighbouring values, so each segment can add its part on its own.
    """

    before: int
    """Members in lower segments."""
    held: int
    """Members in this one."""
    size: int
    """Members in the whole class."""

    def reach(self, shares: Floats) -> slice:
        """Which of the rising `shares` can have a quantile that depends on this segment."""
        if not self.held:
            return slice(0, 0)
        ends = np.array([self.before - 1, self.before + self.held + 1]) / self.size
        return slice(*np.searchsorted(shares, ends).tolist())


def _split(part: SortedRange) -> Parcel:
    counted = part.load()
    columns = [counted.reputations, counted.counts]
    return send(part.scratch, "segments", columns, counted.classes, len(part.sizes))


def _map(
    ordered: SortedRange,
    segments: list[list[tuple[_Segment, Parcel]]],
    buckets: int,
    spans: tuple[int, ...],
) -> Parcel:
    """`segments` are by class and range."""
    counted = ordered.load()
    sizes = ordered.sizes[: len(segments)]
    shares = mid_rank_shares(counted, ordered.below[: len(segments)], sizes)
    order = np.argsort(shares)
    shares, sums = shares.take(order), np.zeros(len(shares))
    for member_of, weight in enumerate(sizes / sizes.sum()):
        for segment, parcel in segments[member_of]:
            reach = segment.reach(shares)
            if reach.start < reach.stop:
                fetched = Delivery(ordered.scratch, addressed([parcel], member_of))
                values, counts = fetched.floats(0), fetched.integers(1)
                _add_quantiles(values, counts, segment, shares[reach], weight, sums[reach])
    mapped = np.empty_like(sums)
    mapped[order] = sums
    asked = Delivery(ordered.scratch, ordered.parcels)
    keys = asked.integers(0)
    columns = [keys, mapped.take(np.searchsorted(counted.keys, keys))]
    return send(
        ordered.scratch, "answers", columns, asked.senders().astype(np.int32), buckets, spans
    )


def _look_up(scratch: Folder, answers: Sequence[Parcel], values: Floats, classes: Codes) -> Floats:
    answered = Delivery(scratch, answers)
    return answered.floats(1).take(places_among(answered.integers(0), sort_keys(values, classes)))


@kernel
def _add_quantiles(
    values: Floats, counts: Ints, segment: _Segment, shares: Floats, weight: float, sums: Floats
) -> None:
    """Add `weight` times this segment's part of Q at each of the rising `shares`."""
    run, run_end, end = 0, segment.before + counts[0], segment.before + segment.held
    for row in range(len(shares)):
        position = min(max(shares[row] * segment.size - 0.5, 0.0), segment.size - 1.0)
        lower = int(position)
        if segment.before - 1 <= lower < end:
            while run_end <= lower:
                run += 1
                run_end += counts[run]
            low = values[run] if lower >= segment.before else 0.0
            high = values[run + (run_end == lower + 1)] if lower + 1 < end else 0.0
            sums[row] += weight * (low + (position - lower) * (high - low))
