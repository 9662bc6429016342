"""Quantiles of a class whose sorted reputations lie in several pieces.

Q(p) joins the class's n sorted values with straight lines, the k-th standing at p = (k − ½) / n.
It is a weighted sum of two neighbouring values, so each piece can add its part on its own.
"""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.kernels.jit import kernel
from distrep.disparity.standings import CLASS_BITS, Standings, tie_end

PERCENTILES = (5, 25, 50, 75, 95)


class Place(NamedTuple):
    """Where a piece lies in its class."""

    before: int
    """Members in lower pieces."""
    held: int
    size: int
    """Members in the whole class."""

    def reach(self, shares: Floats) -> slice:
        """Which of the rising `shares` can have a quantile that depends on this piece."""
        if not self.held:
            return slice(0, 0)
        ends = np.array([self.before - 1, self.before + self.held + 1]) / self.size
        return slice(*np.searchsorted(shares, ends).tolist())


def percentile_shares(size: int) -> Floats:
    """Where Q gives the usual percentiles, which lie inside the lowest and highest member."""
    return (np.array(PERCENTILES) / 100 * (size - 1) + 0.5) / size


@kernel
def add_quantiles(
    values: Floats, counts: Ints, place: Place, shares: Floats, weight: float, sums: Floats
) -> None:
    """Add `weight` times this piece's part of Q at each of the rising `shares`."""
    run, run_end, end = 0, place.before + counts[0], place.before + place.held
    for row in range(len(shares)):
        position = min(max(shares[row] * place.size - 0.5, 0.0), place.size - 1.0)
        lower = int(position)
        if place.before - 1 <= lower < end:
            while run_end <= lower:
                run += 1
                run_end += counts[run]
            low = values[run] if lower >= place.before else 0.0
            high = values[run + (run_end == lower + 1)] if lower + 1 < end else 0.0
            sums[row] += weight * (low + (position - lower) * (high - low))


def shares_of(standings: Standings, below: Ints, sizes: Ints) -> Floats:
    """F = (mid-rank − ½) / n within the own class, for one range of reputations.

    `below` and `sizes` cover the harmonized classes, which come first. Anyone else is placed among
    all their members taken together.
    """
    shares = np.empty(len(standings.keys))
    _place(standings.keys, standings.counts, below.copy(), sizes, below.sum(), sizes.sum(), shares)
    return shares


@kernel
def _place(
    keys: Ints, counts: Ints, below: Ints, sizes: Ints, all_below: int, total: int, shares: Floats
) -> None:
    start = 0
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
