"""Compares the reputations of an attribute's classes, from one distributed sort of all users."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from math import ceil
from operator import add

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.log import Log, add_each
from distrep.blocks.profiles import Members
from distrep.blocks.shuffle import Delivery, Parcel, addressed, send_grouped
from distrep.blocks.stored import Stored, discard
from distrep.disparity.moments import Moments, class_totals
from distrep.disparity.quantiles import PERCENTILES, Place, add_quantiles, percentile_shares
from distrep.disparity.standings import RankSums, Standings, standings_of
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

_SAMPLES_PER_RANGE = 200
_FAST_RANGE_USERS = 1_500_000


@dataclass(frozen=True)
class Sorted:
    """All users' standings, in ranges of reputation. Tied users are always in one range."""

    scratch: Folder
    parcels: list[Parcel]
    """By bucket, grouped by range."""
    below: Ints
    """By range and class, the users in lower ranges. The last row holds the classes' sizes."""

    @property
    def ranges(self) -> range:
        return range(len(self.below) - 1)

    def place(self, part: int, member_of: int) -> Place:
        before, after = self.below[part : part + 2, member_of].tolist()
        return Place(before, after - before, int(self.below[-1, member_of]))

    def only(self, part: int) -> "Sorted":
        """What the task for one range needs."""
        return Sorted(self.scratch, addressed(self.parcels, part), self.below)

    def load(self) -> Standings:
        delivery = Delivery(self.scratch, self.parcels)
        return Standings.merged(delivery.integers(0), delivery.integers(1))


@dataclass(frozen=True)
class Comparison:
    moments: Moments
    ranks: RankSums
    percentiles: Floats
    """By class."""
    ratings: Floats
    weights: Floats
    """By class, Σ n_u and Σ n_u c_u."""


@dataclass(frozen=True)
class Population:
    """The users of a log, bucket by bucket, in the classes of one attribute."""

    runner: Runner
    scratch: Folder
    members: Sequence[Members]
    counts: Sequence[Stored]
    """Each user's number of ratings."""
    class_count: int
    most_users: int
    """How many a task may hold."""

    @classmethod
    def of(cls, log: Log, attribute: str) -> "Population":
        members, classes = log.attributes[attribute].members, log.attributes[attribute].classes
        counts, most_users = [bucket.counts for bucket in log.buckets], log.task_sizes.bucket_rows
        return cls(log.runner, log.scratch, members, counts, len(classes.names), most_users)

    def compare(self, reputations: Sequence[Stored]) -> Comparison:
        with self.sorted(reputations) as ordered:
            return self.compare_sorted(reputations, ordered)

    def compare_sorted(self, reputations: Sequence[Stored], ordered: Sorted) -> Comparison:
        buckets = zip(reputations, self.members, self.counts, strict=True)
        totals = [partial(_total, *bucket, self.class_count) for bucket in buckets]
        moments, (ratings, weights) = self.runner.reduce("describe classes", totals, add_each)
        sweeps = [partial(_sweep, ordered.only(part), part) for part in ordered.ranges]
        ranks, percentiles = self.runner.reduce("compare classes", sweeps, add_each)
        return Comparison(moments, ranks, percentiles, ratings, weights)

    @contextmanager
    def sorted(self, reputations: Sequence[Stored]) -> Iterator[Sorted]:
        bounds = self._bounds(reputations)
        buckets = zip(reputations, self.members, strict=True)
        tasks = [partial(_sort, *bucket, bounds, self.class_count) for bucket in buckets]
        parcels, sizes = zip(*self.runner.run("sort reputations", tasks), strict=True)
        below = np.cumsum([np.zeros(self.class_count, np.int64), *reduce(add, sizes)], axis=0)
        yield Sorted(self.scratch, list(parcels), below)
        discard(self.scratch, [parcel.name for parcel in parcels])

    def _bounds(self, reputations: Sequence[Stored]) -> Ints:
        """Where ranges meet. Users lie in hash order, so every so-many-th is a fair sample."""
        users, slots = sum(part.shape[0] for part in reputations), self.runner.slots
        ranges = slots * ceil(users / slots / min(self.most_users, _FAST_RANGE_USERS))
        step = max(users // (ranges * _SAMPLES_PER_RANGE), 1)
        tasks = [partial(_sample, part, step) for part in reputations]
        sample = np.sort(np.concatenate(self.runner.run("sample reputations", tasks)))
        return standings_of(sample[len(sample) * np.arange(1, ranges) // ranges], 0)


def _sample(reputations: Stored, step: int) -> Floats:
    return reputations.load()[::step].copy()


def _total(
    stored: Stored, members: Members, counts: Stored, class_count: int
) -> tuple[Moments, Floats]:
    reputations, classes = stored.load(), members.load()
    totals = class_totals(reputations, counts.load(), classes, class_count)
    return Moments.of(reputations, classes, class_count), totals


def _sort(
    reputations: Stored, members: Members, bounds: Ints, class_count: int
) -> tuple[Parcel, Ints]:
    standings = Standings.of(standings_of(reputations.load(), members.load()))
    cuts = np.r_[0, np.searchsorted(standings.keys, bounds), len(standings.keys)]
    parcel = send_grouped(reputations.scratch, "standings", standings, np.diff(cuts))
    return parcel, standings.class_sizes(cuts, class_count)


def _sweep(ordered: Sorted, part: int) -> tuple[RankSums, Floats]:
    standings = ordered.load()
    percentiles = np.zeros((ordered.below.shape[1], len(PERCENTILES)))
    classes = standings.classes
    for member_of, sums in enumerate(percentiles):
        place = ordered.place(part, member_of)
        shares = percentile_shares(max(place.size, 1))
        if len(shares[place.reach(shares)]):
            piece = standings.at(np.flatnonzero(classes == member_of))
            add_quantiles(piece.reputations, piece.counts, place, shares, 1.0, sums)
    return RankSums.of(standings, ordered.below[part]), percentiles
