"""Reputations from scores, and scores from reputations (Ramos and Boratto, eq. 1 and 2).

    c_u = 1 − λ · mean over u's items of |R_ui − s_i| / D
    s_i = Σ c_u w R_ui / Σ c_u w     (`weighted`)          s_i = Σ c_u w R_ui / Σ w     (`li`)

R is a rating, s a score, c a reputation, w a rating's weight and D the scale's span. Passes sum
c · (R − s) and not c · R: that sum stays near zero, so it gathers next to no rounding error.

Every method's passes use the item rows that are defined here.
"""

import numpy as np

from distrep.arrays import Floats, in_pieces, pooled
from distrep.blocks.kernels.block import Block, count_of, item_at, rating_at, weight_at
from distrep.blocks.kernels.intrinsics import AHEAD, add_pair, as_float, load_word, prefetch
from distrep.blocks.kernels.jit import kernel

# An item's row holds two figures that a pass reads and two sums that it adds to. They lie side by
# side so that each rating touches one cache line.
SCORE, PREVIOUS, RESIDUAL, WEIGHT = range(4)
FEEDBACK = PREVIOUS
_ROW_BYTES = 32


def item_rows(scores: Floats, previous: Floats) -> Floats:
    """A row for each item, with both sums at zero. A method may put any figure in `previous`."""
    spare = pooled(4 * len(scores) + 4, np.float64)
    skip = -spare.ctypes.data % _ROW_BYTES // 8
    rows = spare[skip : skip + 4 * len(scores)].reshape(-1, 4)
    _fill(rows, scores, previous)
    return rows


def sums_of(rows: Floats) -> Floats:
    """Σ c w (R − s) and Σ c w, as two vectors."""
    sums = pooled(2 * len(rows), np.float64).reshape(2, -1)
    _copy_sums(rows, sums)
    return sums


def span(scale: tuple[float, float]) -> float:
    """D, which for 1 to 5 stars is the paper's division by the top rating."""
    return scale[1] - min(scale[0], 0) or 1.0


def weighted_scores(scores: Floats, sums: Floats, stretch: Floats | float = 1.0) -> Floats:
    """The weighted means or, with a `stretch`, that many times the way to them."""
    return in_pieces(lambda s, error, c, k: s + error / c * k, scores, *sums, stretch)


@kernel
def iterate(
    block: Block, rows: Floats, penalty: float, is_first: bool, reputations: Floats
) -> float:
    """Add each user's ratings at the reputation that the scores give, with `penalty` = λ / D.

    Returns the largest move from the reputation that the previous scores gave. The first pass has
    none, so it measures from 1, and uses their place to sum each item's `FEEDBACK`.
    """
    # One user's items and errors are kept, so that adding them unpacks nothing a second time.
    items, errors = np.empty(block.ratings, np.uint64), np.empty(block.ratings)
    start, moved = 0, 0.0
    for user in range(block.users):
        count, error, previous_error = count_of(block, user), 0.0, 0.0
        for place in range(count):
            fetch_ahead(block, start + place, rows)
            item, rating = item_at(block, start + place), rating_at(block, start + place)
            items[place], errors[place] = item, rating - _figure(rows, item, SCORE)
            error += abs(errors[place])
            previous_error += abs(rating - _figure(rows, item, PREVIOUS))
        share = penalty / count
        reputation = reputations[user] = 1 - share * error
        moved = max(moved, share * (error if is_first else abs(error - previous_error)))
        for place in range(count):
            weight = reputation * weight_at(block, start + place)
            add_to_item(rows, items[place], weight, errors[place])
        # A loop of its own, since a branch in the one above would slow every pass by a fifth.
        for place in range(count if is_first else 0):
            weight = share * weight_at(block, start + place)
            rows[items[place], FEEDBACK] += weight * abs(errors[place])
        start += count
    return moved


@kernel
def add_ratings(block: Block, rows: Floats, reputations: Floats) -> None:
    """Add each user's ratings at a given reputation."""
    start = 0
    for user in range(block.users):
        stop = start + count_of(block, user)
        for row in range(start, stop):
            fetch_ahead(block, row, rows)
            item, weight = item_at(block, row), reputations[user] * weight_at(block, row)
            add_to_item(rows, item, weight, rating_at(block, row) - _figure(rows, item, SCORE))
        start = stop


@kernel
def add_moments(block: Block, rows: Floats, origin: float) -> None:
    """Use all four places of an item's row for sums: Σ w (R − origin)², Σ w², Σ w R and Σ w."""
    for row in range(block.ratings):
        fetch_ahead(block, row, rows)
        item, rating, weight = item_at(block, row), rating_at(block, row), weight_at(block, row)
        first = rows.ctypes.data + item * np.uint64(_ROW_BYTES)
        add_pair(first, weight * (rating - origin) ** 2, weight * weight)
        add_to_item(rows, item, weight, rating)


@kernel
def fetch_ahead(block: Block, row: int, rows: Floats) -> None:
    """Start loading the item row that a later rating needs."""
    coming = item_at(block, row + AHEAD)
    prefetch(rows.ctypes.data + coming * np.uint64(_ROW_BYTES))


@kernel
def add_to_item(rows: Floats, item: np.uint64, weight: float, error: float) -> None:
    """Add `weight` · `error` to an item's `RESIDUAL`, and `weight` to its `WEIGHT`."""
    first = rows.ctypes.data + item * np.uint64(_ROW_BYTES)
    add_pair(first + np.uint64(8 * RESIDUAL), weight * error, weight)


@kernel
def _figure(rows: Floats, item: np.uint64, place: int) -> float:
    """As `rows[item, place]`, but with the width of a row known to the compiler."""
    address = rows.ctypes.data + item * np.uint64(_ROW_BYTES) + np.uint64(8 * place)
    return as_float(load_word(address))


@kernel
def _fill(rows: Floats, scores: Floats, previous: Floats) -> None:
    for item in range(len(rows)):
        rows[item, SCORE], rows[item, PREVIOUS] = scores[item], previous[item]
        rows[item, RESIDUAL] = rows[item, WEIGHT] = 0.0


@kernel
def _copy_sums(rows: Floats, sums: Floats) -> None:
    for item in range(len(rows)):
        sums[0, item], sums[1, item] = rows[item, RESIDUAL], rows[item, WEIGHT]
