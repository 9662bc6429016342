"""Maps every user's reputation so that the classes of an attribute cannot be told apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.kernels.ids import places_among
from distrep.blocks.log import Log
from distrep.blocks.profiles import Members
from distrep.blocks.shuffle import Delivery, Parcel, addressed, send, send_grouped
from distrep.blocks.stored import Stored, discard
from distrep.disparity.compare import Comparison, Population, Sorted
from distrep.disparity.moments import Stretch, clip, match_moments
from distrep.disparity.quantiles import add_quantiles, shares_of
from distrep.disparity.results import Harmonization
from distrep.disparity.standings import standings_of
from distrep.errors import InputError


@dataclass(frozen=True)
class Harmonized:
    reputations: list[Stored]
    before: Comparison
    """How the classes compared before."""
    record: Harmonization


_Mapped = list[tuple[Stored, int]]
"""Each bucket's new reputations, and how many of them were clipped."""


def harmonize(log: Log, attribute: str, reputations: Sequence[Stored], by: str) -> Harmonized:
    classes, population = log.attributes[attribute].classes, Population.of(log, attribute)
    if len(classes.compared) < 2:
        raise InputError(
            f"Harmonizing {attribute!r} needs two classes of at least {classes.minimum} "
            "raters, and there are fewer. Lower --min-class-size, or join classes with --bins."
        )
    narrowest = None
    with population.sorted(reputations) as ordered:
        before = population.compare_sorted(reputations, ordered)
        if by == "moments":
            stretch = match_moments(before.moments, classes.compared)
            narrowest = None if stretch.narrowest is None else classes.names[stretch.narrowest]
            mapped = _by_moments(population, reputations, stretch)
        else:
            mapped = _by_quantile(population, reputations, ordered, len(classes.compared))
    stored, clipped = zip(*mapped, strict=True)
    record = Harmonization(attribute=attribute, by=by, clipped=sum(clipped), std_set_by=narrowest)
    return Harmonized(list(stored), before, record)


def _by_moments(population: Population, reputations: Sequence[Stored], stretch: Stretch) -> _Mapped:
    buckets = zip(reputations, population.members, strict=True)
    tasks = [partial(_stretch, *bucket, stretch) for bucket in buckets]
    return population.runner.run("harmonize", tasks)


def _by_quantile(
    population: Population, reputations: Sequence[Stored], ordered: Sorted, class_count: int
) -> _Mapped:
    """c'_u = Σ_h w_h Q_h(F_l(c_u)): u's place in its class l, read off every class h.

    w_h is h's share of the harmonized users. Each range of reputations works out its own users'
    values from the pieces of each class that their places reach, and answers their buckets.
    """
    runner = population.runner
    parts = [ordered.only(part) for part in ordered.ranges]
    pieces = runner.run("split classes", [partial(_split, part) for part in parts])
    tasks = [partial(_map, part, index, pieces, class_count) for index, part in enumerate(parts)]
    answers = runner.run("match quantiles", tasks)
    buckets = enumerate(zip(reputations, population.members, strict=True))
    lookups = [partial(_look_up, *bucket, addressed(answers, index)) for index, bucket in buckets]
    mapped = runner.run("harmonize", lookups)
    discard(population.scratch, [parcel.name for parcel in (*pieces, *answers)])
    return mapped


def _stretch(reputations: Stored, members: Members, stretch: Stretch) -> tuple[Stored, int]:
    return _save(reputations, stretch.apply(reputations.load(), members.load()))


def _split(part: Sorted) -> Parcel:
    standings = part.load()
    columns = [standings.reputations, standings.counts]
    return send(part.scratch, "pieces", columns, standings.classes, part.below.shape[1])


def _map(ordered: Sorted, part: int, pieces: list[Parcel], class_count: int) -> Parcel:
    standings = ordered.load()
    sizes = ordered.below[-1, :class_count]
    shares = shares_of(standings, ordered.below[part, :class_count], sizes)
    order = np.argsort(shares)
    shares, sums = shares.take(order), np.zeros(len(shares))
    for member_of, weight in enumerate(sizes / sizes.sum()):
        for source, parcel in enumerate(pieces):
            place = ordered.place(source, member_of)
            reach = place.reach(shares)
            if reach.start < reach.stop:
                piece = Delivery(ordered.scratch, addressed([parcel], member_of))
                values, counts = piece.floats(0), piece.integers(1)
                add_quantiles(values, counts, place, shares[reach], weight, sums[reach])
    mapped = np.empty_like(sums)
    mapped[order] = sums
    asked = Delivery(ordered.scratch, ordered.parcels)
    keys = asked.integers(0)
    columns = [keys, mapped.take(np.searchsorted(standings.keys, keys))]
    return send_grouped(ordered.scratch, "answers", columns, asked.counts[0])


def _look_up(reputations: Stored, members: Members, answers: list[Parcel]) -> tuple[Stored, int]:
    answered = Delivery(reputations.scratch, answers)
    places = places_among(answered.integers(0), standings_of(reputations.load(), members.load()))
    return _save(reputations, answered.floats(1).take(places))


def _save(before: Stored, reputations: Floats) -> tuple[Stored, int]:
    clipped = clip(reputations)
    return Stored.save(before.scratch, "harmonized", reputations), clipped
