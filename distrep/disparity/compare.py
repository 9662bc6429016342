"""Compares the reputations of an attribute's classes, from one distributed sort of all users."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from operator import add

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.log import Log, add_each
from distrep.blocks.profiles import Members
from distrep.blocks.regroup import regroup
from distrep.blocks.shuffle import Delivery, Parcel, send_grouped, signed
from distrep.blocks.sizing import TaskSizes
from distrep.blocks.stored import Stored
from distrep.disparity.disclosure import histogram
from distrep.disparity.moments import Moments
from distrep.disparity.quantiles import PERCENTILES, Segment, add_quantiles, percentile_shares
from distrep.disparity.ranks import KeyCounts, RankSums, sort_keys
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

_SAMPLES_PER_RANGE = 200
"""Makes the ranges even to within about a tenth."""
_FAST_RANGE_USERS = 1_500_000
"""Larger ranges sort more slowly, since they leave the processor's cache."""


@dataclass(frozen=True)
class SortedRange:
    """The sort keys of the users in one range of reputation. Tied users are always in one."""

    scratch: Folder
    parcels: Sequence[Parcel]
    """Signed by bucket."""
    below: Ints
    """By class, the users in lower ranges."""
    up_to: Ints
    """The same with this range."""
    sizes: Ints
    """The same with all."""

    def segment(self, member_of: int) -> Segment:
        before = int(self.below[member_of])
        return Segment(before, int(self.up_to[member_of]) - before, int(self.sizes[member_of]))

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
    task_sizes: TaskSizes

    @classmethod
    def of(cls, log: Log, attribute: str) -> "Population":
        members, classes = log.attributes[attribute].members, log.attributes[attribute].classes
        return cls(log.runner, log.scratch, members, len(classes.names), log.task_sizes)

    def count(self, marked: Sequence[Stored]) -> Ints:
        """By class, the users who are marked."""
        return self.total(marked).astype(np.int64)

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
        self, reputations: Sequence[Stored], ordered: list[SortedRange]
    ) -> ClassStatistics:
        buckets = zip(reputations, self.members, strict=True)
        tasks = [partial(_moments, *bucket, self.class_count) for bucket in buckets]
        moments = self.runner.reduce("describe classes", tasks, add)
        sweeps = [partial(_rank_sums, part) for part in ordered]
        return ClassStatistics(moments, *self.runner.reduce("compare classes", sweeps, add_each))

    @contextmanager
    def sorted(self, reputations: Sequence[Stored]) -> Iterator[list[SortedRange]]:
        bounds = self._bounds(reputations)
        buckets = zip(reputations, self.members, strict=True)
        spans = self.task_sizes.spans(len(bounds) + 1)
        tasks = [partial(_sort, *bucket, bounds, spans, self.class_count) for bucket in buckets]
        parcels, sizes = self.runner.reduce("sort reputations", tasks, add_each)
        below = np.cumsum([np.zeros(self.class_count, np.int64), *sizes], axis=0)
        keys = regroup(self.runner, self.scratch, signed(parcels), self.task_sizes.bucket_rows)
        yield [
            SortedRange(self.scratch, keys[part], below[part], below[part + 1], below[-1])
            for part in range(len(sizes))
        ]
        keys.discard()

    def _bounds(self, reputations: Sequence[Stored]) -> Ints:
        """The keys at which ranges meet. Users lie in hash order, so a stride samples fairly."""
        users, slots = sum(part.shape[0] for part in reputations), self.runner.slots
        ranges = slots * ceil(users / slots / min(self.task_sizes.bucket_rows, _FAST_RANGE_USERS))
        step = max(users // (ranges * _SAMPLES_PER_RANGE), 1)
        tasks = [partial(_sample, part, step) for part in reputations]
        sample = np.sort(np.concatenate(self.runner.run("sample reputations", tasks)))
        return sort_keys(sample[len(sample) * np.arange(1, ranges) // ranges], 0)


def _total(class_count: int, members: Members, *factors: Stored) -> Floats:
    products = np.prod([factor.load() for factor in factors], axis=0)
    return np.bincount(members.load(), products, class_count).astype(np.float64)


def _move(members: Members, marked: Stored, target: int) -> Stored:
    classes = np.where(marked.load(), target, members.load()).astype(np.uint16)
    return Stored.save(marked.scratch, "cells", classes)


def _sample(reputations: Stored, step: int) -> Floats:
    return reputations.load()[::step].copy()


def _moments(reputations: Stored, members: Members, class_count: int) -> Moments:
    return Moments.of(reputations.load(), members.load(), class_count)


def _sort(
    reputations: Stored, members: Members, bounds: Ints, spans: tuple[int, ...], class_count: int
) -> tuple[list[Parcel], Ints]:
    counted = KeyCounts.of(sort_keys(reputations.load(), members.load()))
    cuts = np.r_[0, np.searchsorted(counted.keys, bounds), len(counted.keys)]
    parcel = send_grouped(reputations.scratch, "keys", counted, np.diff(cuts), spans)
    return [parcel], counted.class_sizes(cuts, class_count)


def _rank_sums(part: SortedRange) -> tuple[RankSums, Floats, Floats]:
    counted = part.load()
    percentiles = np.zeros((len(part.sizes), len(PERCENTILES)))
    classes = counted.classes
    for member_of, sums in enumerate(percentiles):
        segment = part.segment(member_of)
        shares = percentile_shares(max(segment.size, 1))
        if len(shares[segment.reach(shares)]):
            own = counted.at(np.flatnonzero(classes == member_of))
            add_quantiles(own.reputations, own.counts, segment, shares, 1.0, sums)
    ranks = RankSums.of(counted, part.below)
    return ranks, percentiles, histogram(counted.reputations, counted.counts)
