"""Reputations in sorted order, and what follows from their ranks.

A sort key is one integer: a reputation to 12 decimals, and then the class in the lowest bits.
Sorting keys puts tied reputations together. Users who share a key are kept as one, with a count.
"""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Codes, Floats, Ints, pooled
from distrep.blocks.kernels.jit import inlined, kernel

_CLASS_BITS = 9  # Room for 256 named classes and the pools.
_CLASS_MASK = (1 << _CLASS_BITS) - 1
_STEPS = 1e12  # Reputations that agree to twelve decimals are ties.
PERCENTILES = (5, 25, 50, 75, 95)  # What a box and its whiskers show.
BINS = 10_000  # Reputations are shown to four decimals.


def sort_keys(reputations: Floats, classes: Codes | int) -> Ints:
    keys = np.rint(reputations * _STEPS).astype(np.int64)
    keys <<= _CLASS_BITS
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
        return (self.keys >> _CLASS_BITS) / _STEPS


class RankSums(NamedTuple):
    """Those of separate ranges of reputation add up. Floats, as cubes overflow int64."""

    wins: Floats
    """U of class a against b: the pairs in which a's member is higher, and half of the ties."""
    ties: Floats
    """Σ t_a² t_b over tied reputations, where t_a users of class a have the reputation."""
    percentiles: Floats
    """By class, as NumPy defines them."""
    histogram: Floats
    """All users, by `bin_of` their reputation."""

    @classmethod
    def of(cls, counted: KeyCounts, below: Ints, sizes: Ints) -> "RankSums":
        """For one range, given each class's users in the lower ranges and in all."""
        wins, ties = np.zeros((2, len(sizes), len(sizes)))
        places = np.outer(sizes - 1, PERCENTILES) / 100
        sums = cls(wins, ties, np.zeros_like(places), np.zeros(BINS + 1))
        _add_ranks(counted, below.astype(np.float64), places, sums)
        return sums


@kernel
def bin_of(reputation: float) -> int:
    # The small excess keeps rounding errors from deciding a value that lies between two bins.
    return min(max(int(reputation * BINS + (0.5 + 1e-6)), 0), BINS)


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
def class_sizes(counted: KeyCounts, cuts: Ints, class_count: int) -> Ints:
    """Users by class, in each range of places from one cut to the next."""
    sizes = np.zeros((len(cuts) - 1, class_count), np.int64)
    for part in range(len(sizes)):
        for row in range(cuts[part], cuts[part + 1]):
            sizes[part, counted.keys[row] & _CLASS_MASK] += counted.counts[row]
    return sizes


@inlined
def _tie_end(keys: Ints, start: int) -> int:
    """The first place after `start` with a higher reputation."""
    stop = start + 1
    while stop < len(keys) and keys[stop] >> _CLASS_BITS == keys[start] >> _CLASS_BITS:
        stop += 1
    return stop


@kernel
def _add_ranks(counted: KeyCounts, below: Floats, places: Floats, sums: RankSums) -> None:
    """`places` are those of each class's percentiles among its sorted members."""
    (keys, counts), (wins, ties, percentiles, histogram), start = counted, sums, 0
    while start < len(keys):
        stop, reputation = _tie_end(keys, start), (keys[start] >> _CLASS_BITS) / _STEPS
        for row in range(start, stop):
            a, size = keys[row] & _CLASS_MASK, float(counts[row])
            for b in range(len(below)):
                wins[a, b] += size * below[b]
            for tied in range(start, stop):
                wins[a, keys[tied] & _CLASS_MASK] += size * counts[tied] / 2
                ties[a, keys[tied] & _CLASS_MASK] += size * size * counts[tied]
            histogram[bin_of(reputation)] += size
            # A percentile at place x is the mean reputation from x to x + 1.
            for which in range(len(PERCENTILES)):
                place = places[a, which] - below[a]
                if abs(2 * place + 1 - size) < size + 1:  # These users are in that stretch.
                    percentiles[a, which] += reputation * (min(size, place + 1) - max(0, place))
        for row in range(start, stop):
            below[keys[row] & _CLASS_MASK] += counts[row]
        start = stop


@kernel
def mid_rank_shares(counted: KeyCounts, below: Ints, sizes: Ints) -> Floats:
    """F = (mid-rank − ½) / n within the own class, for one range of reputations.

    `below` and `sizes` cover the harmonized classes, which come first. Anyone else is placed among
    all their members taken together.
    """
    (keys, counts), shares, below = counted, np.empty(len(counted.keys)), below.copy()
    start, all_below, total = 0, below.sum(), sizes.sum()
    while start < len(keys):
        stop, tied = _tie_end(keys, start), 0
        for row in range(start, stop):
            member_of = keys[row] & _CLASS_MASK
            if member_of < len(sizes):
                shares[row] = (below[member_of] + counts[row] / 2) / sizes[member_of]
                below[member_of] += counts[row]
                tied += counts[row]
            else:
                shares[row] = (all_below + tied / 2) / total
        all_below += tied
        start = stop
    return shares
