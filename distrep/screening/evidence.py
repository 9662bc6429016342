"""The test for an incident among one item's ratings, after Kulldorff's scan statistic (1997).

A window is a run of places on one axis (see `marks`). Its cohort is the window's ratings at or
below some level, or at or above it. The cohort is an incident if the window is too full and too
one-sided beside the item's other ratings:

    n, k    the window's ratings, and those in the cohort
    N, q    the item's ratings, and the window's share of the rest of the log's. For a burst, both
            are taken over the item's life, and q is at least the window's share of its days
    m, p    the item's other ratings, and their share on the cohort's side. Both include eight
            imaginary ratings that follow the log's own levels

    rate    = the binomial log-likelihood ratio of n in N, against q
    shift   = the log-likelihood ratio of k / n against p, as two samples
    evidence = shift + min(rate, 1.5 shift)

It takes n ≥ 1.5 N q + 4, k ≥ 5, rate ≥ 5, evidence over a bar that rises with the size of the log,
and a gap h = 2 asin √(k/n) − 2 asin √p with h² > 9 (1/n + 1/m + 0.03). The last term allows for
honest drift, without which any large item has incidents. A window that holds most of the item's
ratings must also be far from the log's own levels.
"""

import numpy as np

from distrep.blocks.kernels.jit import kernel

FEWEST = 5
"""Fewer ratings that agree are no sign of coordination."""
_LEAST_RATE = 5.0
"""About three standard errors. Without it, a change of opinion at the usual pace would pass."""
IMAGINARY = 8.0
"""Enough to give a new item a baseline, and few enough for a dozen real ratings to outweigh."""
DRIFT = 0.03
"""The variance of h between honest periods, which does not shrink as an item grows."""
_GAP_FROM_BEFORE = 0.3
"""A burst that is no further than this from the earlier ratings only carries them on."""
_MAJORITY_GAP = 1.2
"""As from a third of the log's ratings on one side to nine tenths, which few honest items reach."""
_FEW_OTHERS, _NEARLY_ALL = 10, 0.8
"""With next to nothing to compare with, only near unanimity is suspect."""


@kernel
def is_change(k: int, n: int, earlier_on_side: int, earlier: int) -> bool:
    """A burst differs from what came before it. Nothing comes before a launch."""
    gap = _angle(k / n) - _angle((earlier_on_side + 0.5) / (earlier + 1))
    return earlier > 0 and gap > _GAP_FROM_BEFORE + 1 / np.sqrt(earlier)


@kernel
def evidence_of(
    k: int, n: int, on_side: int, others: int, usual_share: float, rate: float
) -> float:
    """0 unless the cohort passes every other test."""
    j, m = on_side + IMAGINARY * usual_share, others + IMAGINARY
    gap = _angle(k / n) - _angle(j / m)
    if rate < _LEAST_RATE or gap <= 0 or gap * gap <= 9 * (1 / n + 1 / m + DRIFT):
        return 0.0
    if others < _FEW_OTHERS and k < _NEARLY_ALL * n:  # A new item may simply divide opinion.
        return 0.0
    # Without this, a few ratings placed before a release make its honest raters the incident.
    if n > others and _angle(k / n) - _angle(usual_share) <= _MAJORITY_GAP:
        return 0.0
    return _evidence(k, n, j, m, rate)


@kernel
def spare_ratings(
    counts: tuple[int, int, int, int, int], usual_share: float, share: float, bar: float
) -> int:
    """How many of a cohort's ratings would have to go for it to fail the test. 0 if it fails.

    `counts` holds k, n, N, and the item's other ratings: those on the cohort's side, and all.
    """
    k, n, ratings, on_side, others = counts
    gone = 0
    while k - gone >= FEWEST:
        rate = rate_of(n - gone, ratings - gone, share)
        if evidence_of(k - gone, n - gone, on_side, others, usual_share, rate) <= bar:
            break
        gone += 1
    return gone


@kernel
def most_evidence(on_side: int, off_side: int, usual_share: float) -> float:
    """That of a window with all of an item's ratings on one side, and no others."""
    return _evidence(on_side, on_side, IMAGINARY * usual_share, off_side + IMAGINARY, np.inf)


@kernel
def _evidence(k: int, n: int, j: float, m: float, rate: float) -> float:
    pooled = (k + j) / (n + m)
    shift = _divergence(float(k), float(n), pooled) + _divergence(j, m, pooled)
    return shift + min(rate, 1.5 * shift)


@kernel
def rate_of(n: int, ratings: int, share: float) -> float:
    return _divergence(float(n), float(ratings), share) if n > ratings * share else 0.0


@kernel
def _divergence(part: float, whole: float, share: float) -> float:
    """The log-likelihood ratio of `part` in `whole`, against a chance of `share`."""
    rest = whole - part
    return (part * np.log(part / (whole * share)) if part > 0 else 0.0) + (
        rest * np.log(rest / (whole * (1 - share))) if rest > 0 else 0.0
    )


@kernel
def _angle(share: float) -> float:
    return 2 * np.arcsin(np.sqrt(share))
