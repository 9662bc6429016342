"""Disparate reputation between pairs of classes (Ramos and Boratto), and how sure it is."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from distrep.arrays import Floats, Ints
from distrep.disparity.moments import Moments
from distrep.disparity.ranks import RankSums
from distrep.fairness.rates import t_quantile

ALPHA = 0.05  # The customary level of significance.
_ROUNDING = 1e-12  # Reputations are at most 1, so a smaller gap is the rounding error of none.


class Gaps(NamedTuple):
    """By pair."""

    dr: Floats
    margin: Floats
    """Half the width of Welch's 95% interval; NaN if a class has one member."""
    p: Floats
    p_adjusted: Floats
    effect: Floats


def gaps(moments: Moments, ranks: RankSums, a: Ints, b: Ints) -> Gaps:
    """DR = mean c in a − mean c in b, and the effect U / (n_a n_b), for each pair (a, b)."""
    p = _mann_whitney(moments.count, ranks, a, b)
    effect = ranks.wins[a, b] / (moments.count[a] * moments.count[b])
    dr = moments.mean[a] - moments.mean[b]
    return Gaps(np.where(abs(dr) < _ROUNDING, 0, dr), _margin(moments, a, b), p, holm(p), effect)


def holm(p: Floats) -> Floats:
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _mann_whitney(sizes: Floats, ranks: RankSums, a: Ints, b: Ints) -> Floats:
    """Two-sided p by the normal approximation, corrected for ties and for continuity."""
    pairs, n, ties = sizes[a] * sizes[b], sizes[a] + sizes[b], ranks.ties
    cubes = ties[a, a] + 3 * (ties[a, b] + ties[b, a]) + ties[b, b]  # Σ (t_a + t_b)³
    variance = pairs / 12 * (n + 1 - (cubes - n) / (n * (n - 1)))
    excess = np.maximum(np.abs(ranks.wins[a, b] - pairs / 2) - 0.5, 0)
    return 2 * ndtr(-excess / np.sqrt(np.maximum(variance, np.finfo(float).tiny)))


def _margin(moments: Moments, a: Ints, b: Ints) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = moments.squares / (moments.count - 1) / moments.count
        squared = variance**2 / (moments.count - 1)
        total = variance[a] + variance[b]
        return np.where(
            total == 0, 0, t_quantile(total**2 / (squared[a] + squared[b])) * total**0.5
        )
