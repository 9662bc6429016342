"""Compares the reputations of an attribute's classes, from one distributed sort of all users."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import ceil
from operator import add
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.log import Log, add_each
from distrep.blocks.profiles import Members
from distrep.blocks.regroup import regroup
from distrep.blocks.shuffle import Delivery, Parcel, send_grouped, signed
from distrep.blocks.stored import Stored
from distrep.disparity.moments import Moments
from distrep.disparity.ranks import KeyCounts, RankSums, class_sizes, sort_keys
from distrep.runtime.storage import Folder

_SAMPLES_PER_RANGE = 200
"""Makes the ranges even to within about a tenth."""
_FAST_RANGE_USERS = 1_500_000
"""Larger ranges sort more slowly, since they leave the processor's cache."""


class SortedRange(NamedTuple):
    """The sort keys of the users in one range of reputation. Tied users are always in one."""

    scratch: Folder
    parcels: Sequence[Parcel]
    """Signed by bucket."""
    below: Ints
    """By class, the users in lower ranges."""
    held: Ints
    """The same in this range."""
    sizes: Ints
    """The same in all."""

    def load(self) -> KeyCounts:
        delivery = Delivery(self.scratch, self.parcels)
        return KeyCounts.merged(delivery.integers(0), delivery.integers(1))

    def rank_sums(self) -> RankSums:
        return RankSums.of(self.load(), self.below, self.sizes)


class ClassStatistics(NamedTuple):
    moments: Moments
    ranks: RankSums


class Population(NamedTuple):
    """The users of a log, bucket by bucket, in the classes of one attribute."""

    log: Log
    members: Sequence[Members]
    class_count: int

    @classmethod
    def of(cls, log: Log, name: str) -> "Population":
        return cls(log, log.attributes[name].members, len(log.attributes[name].classes.names))

    def total(self, *factors: Sequence[Stored]) -> Floats:
        """By class, the sum over its users of the product of these columns."""
        buckets = zip(self.members, *factors, strict=True)
        tasks = [partial(_total, self.class_count, *bucket) for bucket in buckets]
        return self.log.runner.reduce("sum classes", tasks, add)

    def narrowed(self, classes: list[int], left_out: Sequence[Stored]) -> "Population":
        """Keep these classes, numbered from 0. One more holds all other users and `left_out`."""
        renumbered = np.full(self.class_count + 1, len(classes), np.int32)
        renumbered[classes] = np.arange(len(classes))
        buckets = zip(self.members, left_out, strict=True)
        tasks = [partial(_move, *bucket, self.class_count) for bucket in buckets]
        members = [Members(cells, renumbered) for cells in self.log.runner.run("set aside", tasks)]
        return Population(self.log, members, len(classes) + 1)

    def compare(self, reputations: Sequence[Stored]) -> ClassStatistics:
        with self.sorted(reputations) as (statistics, _):
            return statistics

    @contextmanager
    def sorted(
        self, reputations: Sequence[Stored]
    ) -> Iterator[tuple[ClassStatistics, list[SortedRange]]]:
        log, bounds = self.log, self._bounds(reputations)
        sort = partial(_sort, bounds, log.task_sizes.spans(len(bounds) + 1), self.class_count)
        tasks = [partial(sort, *bucket) for bucket in zip(reputations, self.members, strict=True)]
        parcels, held, moments = log.runner.reduce("sort reputations", tasks, add_each)
        keys = regroup(log.runner, log.scratch, signed(parcels), log.task_sizes.bucket_rows)
        below, sizes = held.cumsum(axis=0) - held, held.sum(axis=0)
        ranges = [
            SortedRange(log.scratch, keys[part], below[part], held[part], sizes)
            for part in range(len(held))
        ]
        sums = log.runner.reduce("compare classes", [one.rank_sums for one in ranges], add_each)
        yield ClassStatistics(moments, RankSums(*sums)), ranges
        keys.discard()

    def _bounds(self, reputations: Sequence[Stored]) -> Ints:
        """The keys at which ranges meet. Users lie in hash order, so a stride samples fairly."""
        users, slots = sum(part.shape[0] for part in reputations), self.log.runner.slots
        most = min(self.log.task_sizes.bucket_rows, _FAST_RANGE_USERS)
        ranges = slots * ceil(users / slots / most)
        step = max(users // (ranges * _SAMPLES_PER_RANGE), 1)
        tasks = [partial(_sample, part, step) for part in reputations]
        sample = np.sort(np.concatenate(self.log.runner.run("sample reputations", tasks)))
        return sort_keys(sample[len(sample) * np.arange(1, ranges) // ranges], 0)


def _total(class_count: int, members: Members, *factors: Stored) -> Floats:
    products = np.prod([factor.load() for factor in factors], axis=0)
    return np.bincount(members.load(), products, class_count).astype(np.float64)


def _move(members: Members, marked: Stored, target: int) -> Stored:
    classes = np.where(marked.load(), target, members.load()).astype(np.uint16)
    return Stored.save(marked.scratch, "cells", classes)


def _sample(reputations: Stored, step: int) -> Floats:
    return reputations.load()[::step].copy()


def _sort(
    bounds: Ints, spans: tuple[int, ...], class_count: int, stored: Stored, members: Members
) -> tuple[list[Parcel], Ints, Moments]:
    reputations, classes = stored.load(), members.load()
    counted = KeyCounts.of(sort_keys(reputations, classes))
    cuts = np.r_[0, np.searchsorted(counted.keys, bounds), len(counted.keys)]
    parcel = send_grouped(stored.scratch, "keys", counted, np.diff(cuts), spans)
    held = class_sizes(counted, cuts, class_count)
    return [parcel], held, Moments.of(reputations, classes, class_count)
