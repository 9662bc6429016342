"""Compares the reputations of an attribute's classes, from one distributed sort of all users."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from math import ceil
from operator import add

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.log import Log, add_each
from distrep.blocks.profiles import Members
from distrep.blocks.shuffle import Delivery, Parcel, addressed, send_grouped
from distrep.blocks.stored import Stored, discard
from distrep.disparity.disclosure import histogram
from distrep.disparity.moments import Moments
from distrep.disparity.quantiles import PERCENTILES, Segment, add_quantiles, percentile_shares
from distrep.disparity.ranks import KeyCounts, RankSums, sort_keys
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

_SAMPLES_PER_RANGE = 200
_FAST_RANGE_USERS = 1_500_000


@dataclass(frozen=True)
class SortedRanges:
    """All users' sort keys, in ranges of reputation. Tied users are always in one range."""

    scratch: Folder
    parcels: list[Parcel]
    """By bucket, grouped by range."""
    below: Ints
    """By range and class, the users in lower ranges. The last row holds the classes' sizes."""

    @property
    def ranges(self) -> range:
        return range(len(self.below) - 1)

    def segment(self, part: int, member_of: int) -> Segment:
        before, after = self.below[part : part + 2, member_of].tolist()
        return Segment(before, after - before, int(self.below[-1, member_of]))

    def only(self, part: int) -> "SortedRanges":
        """What the task for one range needs."""
        return SortedRanges(self.scratch, addressed(self.parcels, part), self.below)

    def load(self) -> KeyCounts:
        delivery = Delivery(self.scratch, self.parcels)
        return KeyCounts.merged(delivery.integers(0), delivery.integers(1))


@dataclass(frozen=True)
class ClassStatistics:
    moments: Moments
    ranks: RankSums
    percentiles: Floats
    """By class."""
    histogram: Floats
    """Of all users' reputations."""


@dataclass(frozen=True)
class Population:
    """The users of a log, bucket by bucket, in the classes of one attribute."""

    runner: Runner
    scratch: Folder
    members: Sequence[Members]
    class_count: int
    most_users: int
    """How many a task may hold."""

    @classmethod
    def of(cls, log: Log, attribute: str) -> "Population":
        members, classes = log.attributes[attribute].members, log.attributes[attribute].classes
        return cls(log.runner, log.scratch, members, len(classes.names), log.task_sizes.bucket_rows)

    def count(self, marked: Sequence[Stored]) -> Ints:
        """By class, the users who are marked."""
        buckets = zip(self.members, marked, strict=True)
        tasks = [partial(_count, *bucket, self.class_count) for bucket in buckets]
        return self.runner.reduce("count accounts", tasks, add)

    def total(self, *factors: Sequence[Stored]) -> Floats:
        """By class, the sum over its users of the product of these columns."""
        buckets = zip(self.members, *factors, strict=True)
        tasks = [partial(_total, self.class_count, *bucket) for bucket in buckets]
        return self.runner.reduce("sum classes", tasks, add)

    def narrowed(self, classes: list[int], left_out: Sequence[Stored]) -> "Population":
        """Keep these classes, numbered from 0. One more holds all other users and `left_out`."""
        renumbered = np.full(self.class_count + 1, len(classes), np.int32)
        renumbered[classes] = np.arange(len(classes))
        buckets = zip(self.members, left_out, strict=True)
        tasks = [partial(_move, *bucket, self.class_count) for bucket in buckets]
        members = [Members(cells, renumbered) for cells in self.runner.run("set aside", tasks)]
        return replace(self, members=members, class_count=len(classes) + 1)

    def compare(self, reputations: Sequence[Stored]) -> ClassStatistics:
        with self.sorted(reputations) as ordered:
            return self.compare_sorted(reputations, ordered)

    def compare_sorted(
        self, reputations: Sequence[Stored], ordered: SortedRanges
    ) -> ClassStatistics:
        buckets = zip(reputations, self.members, strict=True)
        tasks = [partial(_moments, *bucket, self.class_count) for bucket in buckets]
        moments = self.runner.reduce("describe classes", tasks, add)
        sweeps = [partial(_rank_sums, ordered.only(part), part) for part in ordered.ranges]
        return ClassStatistics(moments, *self.runner.reduce("compare classes", sweeps, add_each))

    @contextmanager
    def sorted(self, reputations: Sequence[Stored]) -> Iterator[SortedRanges]:
        bounds = self._bounds(reputations)
        buckets = zip(reputations, self.members, strict=True)
        tasks = [partial(_sort, *bucket, bounds, self.class_count) for bucket in buckets]
        parcels, sizes = zip(*self.runner.run("sort reputations", tasks), strict=True)
        below = np.cumsum([np.zeros(self.class_count, np.int64), *reduce(add, sizes)], axis=0)
        yield SortedRanges(self.scratch, list(parcels), below)
        discard(self.scratch, [parcel.name for parcel in parcels])

    def _bounds(self, reputations: Sequence[Stored]) -> Ints:
        """The keys at which ranges meet. Users lie in hash order, so a stride samples fairly."""
        users, slots = sum(part.shape[0] for part in reputations), self.runner.slots
        ranges = slots * ceil(users / slots / min(self.most_users, _FAST_RANGE_USERS))
        step = max(users // (ranges * _SAMPLES_PER_RANGE), 1)
        tasks = [partial(_sample, part, step) for part in reputations]
        sample = np.sort(np.concatenate(self.runner.run("sample reputations", tasks)))
        return sort_keys(sample[len(sample) * np.arange(1, ranges) // ranges], 0)


def _total(class_count: int, members: Members, *factors: Stored) -> Floats:
    products = np.prod([factor.load() for factor in factors], axis=0)
    return np.bincount(members.load(), products, class_count).astype(np.float64)


def _count(members: Members, marked: Stored, class_count: int) -> Ints:
    return np.bincount(members.load()[marked.load()], minlength=class_count)


def _move(members: Members, marked: Stored, target: int) -> Stored:
    classes = np.where(marked.load(), target, members.load()).astype(np.uint16)
    return Stored.save(marked.scratch, "cells", classes)


def _sample(reputations: Stored, step: int) -> Floats:
    return reputations.load()[::step].copy()


def _moments(reputations: Stored, members: Members, class_count: int) -> Moments:
    return Moments.of(reputations.load(), members.load(), class_count)


def _sort(
    reputations: Stored, members: Members, bounds: Ints, class_count: int
) -> tuple[Parcel, Ints]:
    counted = KeyCounts.of(sort_keys(reputations.load(), members.load()))
    cuts = np.r_[0, np.searchsorted(counted.keys, bounds), len(counted.keys)]
    parcel = send_grouped(reputations.scratch, "keys", counted, np.diff(cuts))
    return parcel, counted.class_sizes(cuts, class_count)


def _rank_sums(ordered: SortedRanges, part: int) -> tuple[RankSums, Floats, Floats]:
    counted = ordered.load()
    percentiles = np.zeros((ordered.below.shape[1], len(PERCENTILES)))
    classes = counted.classes
    for member_of, sums in enumerate(percentiles):
        segment = ordered.segment(part, member_of)
        shares = percentile_shares(max(segment.size, 1))
        if len(shares[segment.reach(shares)]):
            own = counted.at(np.flatnonzero(classes == member_of))
            add_quantiles(own.reputations, own.counts, segment, shares, 1.0, sums)
    ranks = RankSums.of(counted, ordered.below[part])
    return ranks, percentiles, histogram(counted.reputations, counted.counts)
