"""Reputations in sorted order, and what follows from their ranks.

A sort key is one integer: a reputation to 12 decimals, and then the class in the lowest bits.
Sorting keys puts tied reputations together. Users who share a key are kept as one, with a count.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from distrep.arrays import Codes, Floats, Ints, pooled
from distrep.blocks.kernels.jit import inlined, kernel

CLASS_BITS = 9  # Room for 256 named classes and the pools.
_CLASS_MASK = (1 << CLASS_BITS) - 1
_STEPS = 1e12  # Reputations that agree to twelve decimals are ties.


def sort_keys(reputations: Floats, classes: Codes | int) -> Ints:
    keys = np.rint(reputations * _STEPS).astype(np.int64)
    keys <<= CLASS_BITS
    keys |= classes
    return keys


class KeyCounts(NamedTuple):
    """Distinct sort keys in rising order, each with its number of users."""

    keys: Ints
    counts: Ints

    @classmethod
    def of(cls, keys: Ints) -> "KeyCounts":
        """From one key for each user. Overwrites `keys`."""
        keys.sort()
        counts = pooled(len(keys), np.int64)
        distinct = _collapse(keys, counts)
        return cls(keys[:distinct], counts[:distinct])

    @classmethod
    def merged(cls, keys: Ints, counts: Ints) -> "KeyCounts":
        """From keys that may repeat, with their counts. Overwrites `keys`."""
        # Sorting keys alone is several times faster than sorting pairs, and most counts are 1.
        several = np.flatnonzero(counts > 1)
        shared, merged = keys[several], cls.of(keys)
        np.add.at(merged.counts, np.searchsorted(merged.keys, shared), counts[several] - 1)
        return merged

    @property
    def classes(self) -> Codes:
        return (self.keys & _CLASS_MASK).astype(np.int32)

    @property
    def reputations(self) -> Floats:
        return (self.keys >> CLASS_BITS) / _STEPS

    def at(self, rows: Ints) -> "KeyCounts":
        return KeyCounts(self.keys.take(rows), self.counts.take(rows))

    def class_sizes(self, cuts: Ints, class_count: int) -> Ints:
        """Users by class, in each range of places from one cut to the next."""
        sizes = np.zeros((len(cuts) - 1, class_count), np.int64)
        _count_classes(self.keys, self.counts, cuts, sizes)
        return sizes


@dataclass(frozen=True)
class RankSums:
    """What the Mann-Whitney tests of all pairs of classes need. Floats, as cubes overflow int64."""

    wins: Floats
    """U of class a against b: the pairs in which a's member is higher, and half of the ties."""
    ties: Floats
    """Σ t_a² t_b over tied reputations, where t_a users of class a have the reputation."""

    @classmethod
    def of(cls, counted: KeyCounts, below: Ints) -> Self:
        """For one range of reputations, given each class's users in the lower ranges."""
        wins, ties = np.zeros((2, len(below), len(below)))
        _rank_sums(counted.keys, counted.counts, below.astype(np.float64), wins, ties)
        return cls(wins, ties)

    def __add__(self, other: "RankSums") -> "RankSums":
        return RankSums(self.wins + other.wins, self.ties + other.ties)


@kernel
def _collapse(keys: Ints, counts: Ints) -> int:
    distinct = 0
    for row in range(len(keys)):
        if distinct and keys[row] == keys[distinct - 1]:
            counts[distinct - 1] += 1
        else:
            keys[distinct], counts[distinct] = keys[row], 1
            distinct += 1
    return distinct


@kernel
def _count_classes(keys: Ints, counts: Ints, cuts: Ints, sizes: Ints) -> None:
    for part in range(len(sizes)):
        for row in range(cuts[part], cuts[part + 1]):
            sizes[part, keys[row] & _CLASS_MASK] += counts[row]


@inlined
def tie_end(keys: Ints, start: int) -> int:
    """The first place after `start` with a higher reputation."""
    stop = start + 1
    while stop < len(keys) and keys[stop] >> CLASS_BITS == keys[start] >> CLASS_BITS:
        stop += 1
    return stop


@kernel
def _rank_sums(keys: Ints, counts: Ints, below: Floats, wins: Floats, ties: Floats) -> None:
    start = 0
    while start < len(keys):
        stop = tie_end(keys, start)
        for row in range(start, stop):
            a, size = keys[row] & _CLASS_MASK, float(counts[row])
            for b in range(len(below)):
                wins[a, b] += size * below[b]
            for tied in range(start, stop):
                wins[a, keys[tied] & _CLASS_MASK] += size * counts[tied] / 2
                ties[a, keys[tied] & _CLASS_MASK] += size * size * counts[tied]
        for row in range(start, stop):
            below[keys[row] & _CLASS_MASK] += counts[row]
        start = stop
