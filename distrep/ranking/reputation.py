"""Reputations from scores, and scores from reputations (Ramos and Boratto, eq. 1 and 2).

    c_u = 1 − λ · mean over u's items of |R_ui − s_i| / D
    s_i = Σ c_u w R_ui / Σ c_u w     (`weighted`)          s_i = Σ c_u w R_ui / Σ w     (`li`)

R is a rating, s a score, c a reputation, w a rating's weight and D the scale's span. Passes sum
c · (R − s) and not c · R: that sum stays near zero, so it gathers next to no rounding error.
"""

import numpy as np

from distrep.arrays import Floats, pooled
from distrep.blocks.kernels.block import Block, count_of, item_at, rating_at, weight_at
from distrep.blocks.kernels.intrinsics import AHEAD, add_pair, prefetch
from distrep.blocks.kernels.jit import kernel

# All that a pass needs of an item lies in one row of a ledger, and so in one cache line.
SCORE, PREVIOUS, RESIDUAL, WEIGHT = range(4)
_ROW_BYTES = 32


def new_ledger(scores: Floats, previous: Floats) -> Floats:
    spare = pooled(4 * len(scores) + 4, np.float64)
    skip = -spare.ctypes.data % _ROW_BYTES // 8
    ledger = spare[skip : skip + 4 * len(scores)].reshape(-1, 4)
    _open(ledger, scores, previous)
    return ledger


def sums_of(ledger: Floats) -> Floats:
    """Σ c (R − s) and Σ c, as two rows."""
    sums = pooled(2 * len(ledger), np.float64).reshape(2, -1)
    _close(ledger, sums)
    return sums


def span(scale: tuple[float, float]) -> float:
    """D, which for 1 to 5 stars is the paper's division by the top rating."""
    return scale[1] - min(scale[0], 0) or 1.0


def weighted_scores(scores: Floats, sums: Floats) -> Floats:
    updated = sums[0] / sums[1]
    updated += scores
    return updated


def li_scores(scores: Floats, sums: Floats, raters: Floats, lowest: float) -> Floats:
    """A scale that goes below zero is shifted to start at zero, and the scores are shifted back."""
    origin = min(lowest, 0)
    return origin + (sums[0] + (scores - origin) * sums[1]) / raters


@kernel
def iterate(
    block: Block, ledger: Floats, penalty: float, reputations: Floats
) -> tuple[float, float]:
    """Add each user's ratings at the reputation that the scores give, with `penalty` = λ / D.

    Returns the largest move from the reputation that the previous scores gave, and from 1.
    """
    start, moved, lowest = 0, 0.0, 1.0
    for user in range(block.users):
        stop = start + count_of(block, user)
        error = previous_error = 0.0
        for row in range(start, stop):
            fetch_ahead(block, row, ledger)
            item, rating = item_at(block, row), rating_at(block, row)
            error += abs(rating - ledger[item, SCORE])
            previous_error += abs(rating - ledger[item, PREVIOUS])
        share = penalty / (stop - start)
        reputation = reputations[user] = 1 - share * error
        moved, lowest = max(moved, share * abs(error - previous_error)), min(lowest, reputation)
        for row in range(start, stop):
            _add(block, row, ledger, reputation)
        start = stop
    return moved, 1 - lowest


@kernel
def add_ratings(block: Block, ledger: Floats, reputations: Floats) -> float:
    """Add each user's ratings at a given reputation. Returns Σ w (R − s)²."""
    start, squares = 0, 0.0
    for user in range(block.users):
        stop = start + count_of(block, user)
        for row in range(start, stop):
            fetch_ahead(block, row, ledger)
            squares += _add(block, row, ledger, reputations[user])
        start = stop
    return squares


@kernel
def fetch_ahead(block: Block, row: int, ledger: Floats) -> None:
    coming = item_at(block, row + AHEAD)
    prefetch(ledger.ctypes.data + coming * np.uint64(_ROW_BYTES))


@kernel
def _add(block: Block, row: int, ledger: Floats, reputation: float) -> float:
    item = item_at(block, row)
    error = rating_at(block, row) - ledger[item, SCORE]
    weight = weight_at(block, row)
    credit(ledger, item, reputation * weight, error)
    return weight * error * error


@kernel
def credit(ledger: Floats, item: np.uint64, weight: float, error: float) -> None:
    """Add to an item's `RESIDUAL` and `WEIGHT`."""
    row = ledger.ctypes.data + item * np.uint64(_ROW_BYTES)
    add_pair(row + np.uint64(8 * RESIDUAL), weight * error, weight)


@kernel
def _open(ledger: Floats, scores: Floats, previous: Floats) -> None:
    for item in range(len(ledger)):
        ledger[item, SCORE], ledger[item, PREVIOUS] = scores[item], previous[item]
        ledger[item, RESIDUAL] = ledger[item, WEIGHT] = 0.0


@kernel
def _close(ledger: Floats, sums: Floats) -> None:
    for item in range(len(ledger)):
        sums[0, item], sums[1, item] = ledger[item, RESIDUAL], ledger[item, WEIGHT]
