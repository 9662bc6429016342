"""Kendall's τ-b, by Knight's method. SciPy's takes longer to import than a ranking has to spare."""

from collections.abc import Iterable
from math import sqrt

import numpy as np

from distrep.arrays import DECIMALS, Floats, Ints
from distrep.blocks.kernels.jit import inlined, kernel


def kendall_taus(reference: Floats, others: Iterable[Floats]) -> list[float | None]:
    """τ-b of each of `others` with `reference`; `None` where either side is constant."""
    levels = _levels(reference)
    return [_tau(*_levels(other), *levels) for other in others]


def _tau(x: Ints, x_ties: int, y: Ints, y_ties: int) -> float | None:
    """(concordant − discordant) / √(pairs untied in x · pairs untied in y)."""
    both = np.sort(x << 32 | y)
    pairs = len(both) * (len(both) - 1) // 2
    if pairs in (x_ties, y_ties):
        return None
    discordant = _inversions(both & 0xFFFFFFFF, np.zeros(y.max() + 2, np.int64))
    untied = pairs - x_ties - y_ties + _tied_pairs(both[1:] != both[:-1])
    tau = (untied - 2 * discordant) / sqrt((pairs - x_ties) * (pairs - y_ties))
    return min(max(tau, -1.0), 1.0)


def _levels(values: Floats) -> tuple[Ints, int]:
    """How many distinct values lie below each, and the number of tied pairs."""
    rounded = values.round(DECIMALS)
    order = np.argsort(rounded)
    rising = rounded.take(order)
    steps = rising[1:] != rising[:-1]
    levels = np.zeros(len(values), np.int64)
    levels[order[1:]] = np.cumsum(steps)
    return levels, _tied_pairs(steps)


def _tied_pairs(steps: np.ndarray) -> int:
    sizes = np.diff(np.flatnonzero(np.r_[True, steps, True]))
    return int((sizes * (sizes - 1)).sum()) // 2


@inlined
def add_to_tree(tree: Ints, level: int, change: int) -> None:
    """`tree` is a Fenwick tree of counts by level, with two more places than the highest level."""
    node = level + 1
    while node < len(tree):
        tree[node] += change
        node += node & -node


@inlined
def count_below(tree: Ints, level: int) -> int:
    total, node = 0, level
    while node:
        total += tree[node]
        node &= node - 1
    return total


@kernel
def _inversions(levels: Ints, tree: Ints) -> int:
    """Pairs in which the earlier level is higher."""
    inversions = 0
    for row in range(len(levels)):
        inversions += row - count_below(tree, levels[row] + 1)
        add_to_tree(tree, levels[row], 1)
    return inversions
