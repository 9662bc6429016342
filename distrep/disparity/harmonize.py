"""Maps every user's reputation so that an attribute's classes have alike reputations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.kernels.ids import places_among
from distrep.blocks.log import Log
from distrep.blocks.profiles import Members
from distrep.blocks.regroup import regroup
from distrep.blocks.shuffle import Delivery, Parcel, addressed, send
from distrep.blocks.stored import Stored, discard
from distrep.disparity.checks import require_two_classes
from distrep.disparity.compare import ClassStatistics, Population, SortedRange
from distrep.disparity.moments import LinearMap, match_moments
from distrep.disparity.quantiles import Segment, add_quantiles, shares_of
from distrep.disparity.ranks import sort_keys
from distrep.disparity.results import Harmonization

LOWEST = 1e-6  # Above 0, so that every item keeps some weight and has a score.


@dataclass(frozen=True)
class Harmonized:
    reputations: list[Stored]
    before: ClassStatistics
    """How the classes compared before."""
    record: Harmonization


_Mapped = list[tuple[Stored, int]]
"""Each bucket's new reputations, and how many of them were clipped."""


_Finish = Callable[[Floats], tuple[Stored, int]]
"""Clips and stores one bucket's new reputations."""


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
    record = Harmonization(attribute=attribute, by=by, clipped=0, std_set_by=None)
    included, before = classes.compared, None
    if unproven is not None:
        before, kept = population.compare(reputations), population.count(unproven)
        record = record.model_copy(update={"unproven": int(kept.sum())})
        included = [i for i in included if classes.sizes[i] - kept[i] >= classes.minimum]
        if len(included) < 2:
            return Harmonized(list(reputations), before, record)
        population = population.narrowed(included, unproven)

    def finishers(kept_share: float) -> list[_Finish]:
        return [
            partial(_save, stored, unproven[bucket] if unproven else None, kept_share)
            for bucket, stored in enumerate(reputations)
        ]

    narrowest = None
    with population.sorted(reputations) as ordered:
        statistics = population.compare_sorted(reputations, ordered)
        if by == "moments":
            places = list(range(len(included)))
            linear = match_moments(statistics.moments, places)
            if linear.narrowest is not None:
                narrowest = classes.names[included[linear.narrowest]]
            # Every class falls to the lowest mean. Left where they were, the unproven would gain.
            fall = linear.target / statistics.moments.together(places).mean[0]
            mapped = _by_moments(population, reputations, linear, finishers(fall))
        else:
            mapped = _by_quantile(population, reputations, ordered, len(included), finishers(1))
    if unproven is not None:
        discard(log.scratch, [members.cells.name for members in population.members])
    stored, clipped = zip(*mapped, strict=True)
    record = record.model_copy(update={"clipped": sum(clipped), "std_set_by": narrowest})
    return Harmonized(list(stored), before or statistics, record)


def _by_moments(
    population: Population, reputations: Sequence[Stored], linear: LinearMap, finish: list[_Finish]
) -> _Mapped:
    buckets = zip(reputations, population.members, finish, strict=True)
    tasks = [partial(_apply_map, *bucket, linear) for bucket in buckets]
    return population.runner.run("harmonize", tasks)


def _by_quantile(
    population: Population,
    reputations: Sequence[Stored],
    ordered: list[SortedRange],
    class_count: int,
    finish: list[_Finish],
) -> _Mapped:
    """c'_u = Σ_h w_h Q_h(F_l(c_u)): u's quantile in its class l, taken of every class h.

    w_h is h's share of the harmonized users. The task for a range of reputations fetches only the
    segments that its users' quantiles fall in, and sends the new values back to their buckets.
    """
    runner, sizes, count = population.runner, population.task_sizes, len(reputations)
    parcels = runner.run("split classes", [partial(_split, part) for part in ordered])
    segments = [
        [(part.segment(member_of), parcel) for part, parcel in zip(ordered, parcels, strict=True)]
        for member_of in range(class_count)
    ]
    tasks = [partial(_map, part, segments, count, sizes.spans(count)) for part in ordered]
    sent = runner.run("match quantiles", tasks)
    answers = regroup(runner, population.scratch, sent, sizes.bucket_rows)
    buckets = enumerate(zip(reputations, population.members, finish, strict=True))
    mapped = runner.run("harmonize", [partial(_look_up, *one, answers[k]) for k, one in buckets])
    answers.discard()
    discard(population.scratch, [parcel.name for parcel in parcels])
    return mapped


def _apply_map(
    reputations: Stored, members: Members, finish: _Finish, linear: LinearMap
) -> tuple[Stored, int]:
    return finish(linear.apply(reputations.load(), members.load()))


def _split(part: SortedRange) -> Parcel:
    counted = part.load()
    columns = [counted.reputations, counted.counts]
    return send(part.scratch, "segments", columns, counted.classes, len(part.sizes))


def _map(
    ordered: SortedRange,
    segments: list[list[tuple[Segment, Parcel]]],
    buckets: int,
    spans: tuple[int, ...],
) -> Parcel:
    """`segments` are by class and range."""
    counted = ordered.load()
    sizes = ordered.sizes[: len(segments)]
    shares = shares_of(counted, ordered.below[: len(segments)], sizes)
    order = np.argsort(shares)
    shares, sums = shares.take(order), np.zeros(len(shares))
    for member_of, weight in enumerate(sizes / sizes.sum()):
        for segment, parcel in segments[member_of]:
            reach = segment.reach(shares)
            if reach.start < reach.stop:
                fetched = Delivery(ordered.scratch, addressed([parcel], member_of))
                values, counts = fetched.floats(0), fetched.integers(1)
                add_quantiles(values, counts, segment, shares[reach], weight, sums[reach])
    mapped = np.empty_like(sums)
    mapped[order] = sums
    asked = Delivery(ordered.scratch, ordered.parcels)
    keys = asked.integers(0)
    columns = [keys, mapped.take(np.searchsorted(counted.keys, keys))]
    return send(
        ordered.scratch, "answers", columns, asked.senders().astype(np.int32), buckets, spans
    )


def _look_up(
    reputations: Stored, members: Members, finish: _Finish, answers: Sequence[Parcel]
) -> tuple[Stored, int]:
    answered = Delivery(reputations.scratch, answers)
    places = places_among(answered.integers(0), sort_keys(reputations.load(), members.load()))
    return finish(answered.floats(1).take(places))


def _save(
    before: Stored, unproven: Stored | None, kept_share: float, reputations: Floats
) -> tuple[Stored, int]:
    outside = (reputations < LOWEST) | (reputations > 1 + 1e-12)
    np.clip(reputations, LOWEST, 1, out=reputations)
    if unproven:
        kept = unproven.load()
        reputations[kept], outside[kept] = kept_share * before.load()[kept], False
    return Stored.save(before.scratch, "harmonized", reputations), int(outside.sum())
