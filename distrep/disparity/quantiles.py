"""Quantiles of a class whose sorted reputations lie in several segments.

Q(p) joins the class's n sorted values with straight lines, the k-th standing at p = (k − ½) / n.
It is a weighted sum of two neighbouring values, so each segment can add its part on its own.
"""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.kernels.jit import kernel
from distrep.disparity.ranks import CLASS_BITS, KeyCounts, tie_end

PERCENTILES = (5, 25, 50, 75, 95)  # What a box and its whiskers show.


class Segment(NamedTuple):
    """The members of one class that lie in one range of reputations."""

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


def percentile_shares(size: int) -> Floats:
    """The p at which Q gives each of `PERCENTILES`, as NumPy defines them."""
    return (np.array(PERCENTILES) / 100 * (size - 1) + 0.5) / size


@kernel
def add_quantiles(
    values: Floats, counts: Ints, segment: Segment, shares: Floats, weight: float, sums: Floats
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


def shares_of(counted: KeyCounts, below: Ints, sizes: Ints) -> Floats:
    """F = (mid-rank − ½) / n within the own class, for one range of reputations.

    `below` and `sizes` cover the harmonized classes, which come first. Anyone else is placed among
    all their members taken together.
    """
    shares = np.empty(len(counted.keys))
    _mid_rank_shares(counted.keys, counted.counts, below.copy(), sizes, shares)
    return shares


@kernel
def _mid_rank_shares(keys: Ints, counts: Ints, below: Ints, sizes: Ints, shares: Floats) -> None:
    start, all_below, total = 0, below.sum(), sizes.sum()
    while start < len(keys):
        stop, tied = tie_end(keys, start), 0
        for row in range(start, stop):
            member_of = keys[row] & ((1 << CLASS_BITS) - 1)
            if member_of < len(sizes):
                shares[row] = (below[member_of] + counts[row] / 2) / sizes[member_of]
                below[member_of] += counts[row]
                tied += counts[row]
            else:
                shares[row] = (all_below + tied / 2) / total
        all_below += tied
        start = stop
