"""Synthetic indices: one number for how far the classes of an attribute differ."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats

DBSCAN_EPS = 0.05
"""The paper gives none. Rates within five points of each other are taken to be alike."""


def maxmin(values: Floats) -> float:
    """The highest value less the lowest."""
    return float(np.ptp(values))


def pairwise(values: Floats) -> float:
    """The mean of |a − b| over all pairs of values; 0 for a single one."""
    pairs = len(values) * (len(values) - 1)
    return float(np.abs(values[:, None] - values).sum() / pairs) if pairs else 0.0


def kmeans(values: Floats) -> float:
    """The distance between the means of the two clusters with the least squared error.

    On a line the best clusters lie either side of one cut, so every cut is tried and no seed is
    needed. The least error within clusters is the most between them: n₁ n₂ (mean₂ − mean₁)².
    """
    ordered = np.sort(values) - values.min()
    below = np.arange(1, len(ordered))
    above = len(ordered) - below
    sum_below = np.cumsum(ordered)[:-1]
    distance = (ordered.sum() - sum_below) / above - sum_below / below
    return float(distance[np.argmax(below * above * distance**2)])


def dbscan(values: Floats) -> float:
    """`pairwise` over the means of DBSCAN's clusters, with min_samples 1.

    On a line, those clusters end wherever neighbouring values are more than eps apart.
    """
    ordered = np.sort(values)
    ends = np.flatnonzero(np.diff(ordered).round(12) > DBSCAN_EPS) + 1
    return pairwise(np.array([cluster.mean() for cluster in np.split(ordered, ends)]))


GAPS: dict[str, Callable[[Floats], float]] = {
    gap.__name__: gap for gap in (maxmin, pairwise, kmeans, dbscan)
}
"""Each needs two values or more."""


def error_criteria(counts: NDArray) -> dict[str, NDArray]:
    """For each criterion, counts shaped [given, class, outcome], from [class, label, prediction].

    separation I(A;R|Y), sufficiency I(A;Y|R), accuracy I(A;[R=Y])
    """
    right = counts[:, 0, 0] + counts[:, 1, 1]
    wrong = counts[:, 0, 1] + counts[:, 1, 0]
    return {
        "separation": counts.transpose(1, 0, 2),
        "sufficiency": counts.transpose(2, 0, 1),
        "accuracy": np.stack([wrong, right], axis=1)[None],
    }


def mutual_information(table: NDArray) -> tuple[float, float] | None:
    """I(A;X|G) in bits, and over H(A|G) (Steinberg et al. 2020), from counts shaped [G, A, X].

    I(A;X|G) = H(A|G) − H(A|G,X). It is `None` when no value of G is shared by two classes: the
    formula then gives 0 although nothing was compared.
    """
    unexplained = _class_entropy(table.sum(axis=2, keepdims=True))
    if unexplained == 0:
        return None
    bits = unexplained - _class_entropy(table)
    bits = bits if bits > 1e-14 else 0.0  # Less is the rounding error of the two entropies.
    return bits, bits / unexplained


def _class_entropy(table: NDArray) -> float:
    """The entropy of the middle axis, given the other two."""
    present = table > 0
    strata = np.broadcast_to(table.sum(axis=1, keepdims=True), table.shape)
    return float(np.sum(table[present] / table.sum() * np.log2(strata[present] / table[present])))
