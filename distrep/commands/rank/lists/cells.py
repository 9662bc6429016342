"""A class's own score for an item, and what may be published of it.

A cell is the ratings that one class gave one item. With c a rater's reputation, w a rating's weight
and m the prior:

    own        = score + (Σ c w R / Σ c w over the cell) − (the same over all the item's ratings)
    rank_score = (n · own + m · everyone's rank_score) / (n + m),      n = Σ w over the cell

Under the method `weighted`, `own` is simply the cell's weighted mean.
"""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Codes, Floats, Ints
from distrep.blocks.kernels.jit import kernel

# The sums of a cell: its raters, Σ w, Σ c w and Σ c w R.
RATERS, COUNTED, SAY, TOTAL = range(4)
SUMS = 4
# An item's ledger holds those four for its unpublished cells together, and then these.
ALL_SAY, ALL_TOTAL, SMALLEST = range(SUMS, SUMS + 3)
# An estimate outside these bounds comes from too few cells to be trusted.
LEAST_PRIOR, MOST_PRIOR = 1, 100
_CLASS_SPAN = 512
"""`SMALLEST` is the least raters × `_CLASS_SPAN` + class, over the item's published cells.
An attribute has fewer classes than this."""


def new_ledger(items: int) -> Floats:
    ledger = np.zeros((items, SMALLEST + 1))
    ledger[:, SMALLEST] = np.inf
    return ledger


def merge_ledgers(first: Floats, second: Floats) -> Floats:
    merged = first + second
    np.minimum(first[:, SMALLEST], second[:, SMALLEST], out=merged[:, SMALLEST])
    return merged


class Ratings(NamedTuple):
    """Of one class. `reputation` is repeated for each rating."""

    item: Ints
    rating: Floats
    weight: Floats
    reputation: Floats


@kernel
def add_ratings(ratings: Ratings, sums: Floats, rated: Codes, count: int, least: float) -> int:
    """Add the ratings that weigh more than `least` to the sums by item.

    `rated[:count]` lists the items seen so far. Returns the new count.
    """
    for row in range(len(ratings.item)):
        item, weight = np.uint32(ratings.item[row]), ratings.weight[row]
        if weight > least:
            rated[count] = item
            count += sums[item, RATERS] == 0
            say = weight * ratings.reputation[row]
            sums[item, RATERS] += 1
            sums[item, COUNTED] += weight
            sums[item, SAY] += say
            sums[item, TOTAL] += say * ratings.rating[row]
    return count


@kernel
def collect_cells(
    sums: Floats, rated: Codes, member_of: int, minimum: float, ledger: Floats, cells: Floats
) -> int:
    """Enter one class's sums in the ledger, and reset them.

    Cells of at least `minimum` raters go to the front of `cells`, and their items to the front of
    `rated`. Returns how many there are.
    """
    kept = 0
    for place in range(len(rated)):
        item = np.uint32(rated[place])
        ledger[item, ALL_SAY] += sums[item, SAY]
        ledger[item, ALL_TOTAL] += sums[item, TOTAL]
        if sums[item, RATERS] >= minimum:
            key = sums[item, RATERS] * _CLASS_SPAN + member_of
            ledger[item, SMALLEST] = min(ledger[item, SMALLEST], key)
            for column in range(SUMS):
                cells[kept, column] = sums[item, column]
            rated[kept] = item
            kept += 1
        else:
            for column in range(SUMS):
                ledger[item, column] += sums[item, column]
        for column in range(SUMS):
            sums[item, column] = 0
    return kept


def with_remainders(cells: Floats, ledger: Floats, member_of: int, minimum: int) -> Floats:
    """An item's smallest published cell takes in the unpublished ratings, if they are too few.

    Otherwise the item's score, less its published cells, would give those few ratings away.
    `ledger` has a row for each cell.
    """
    takes = (ledger[:, RATERS] < minimum) & (ledger[:, SMALLEST] % _CLASS_SPAN == member_of)
    return cells + ledger[:, :SUMS] * takes[:, None]


def pulled_scores(
    cells: Floats, ledger: Floats, scores: Floats, rank_scores: Floats, prior: float
) -> Floats:
    """All arguments have a row for each cell."""
    own = scores + _deviations(cells, ledger)
    return rank_scores + (own - rank_scores) * (cells[:, COUNTED] / (cells[:, COUNTED] + prior))


def _deviations(cells: Floats, ledger: Floats) -> Floats:
    return cells[:, TOTAL] / cells[:, SAY] - ledger[:, ALL_TOTAL] / ledger[:, ALL_SAY]


def scatter(cells: Floats, ledger: Floats, item_ratings: Floats) -> Floats:
    """One class's terms of `estimate_prior`, for cells of n raters among an item's N.

    They are Σ n d², Σ (1 − n / N) and Σ n (1 − n / N), where d is a cell's deviation from its item,
    less the class's mean deviation. Fitting that mean uses up one of the k cells.
    """
    n, deviations = cells[:, RATERS], _deviations(cells, ledger)
    deviations -= np.average(deviations, weights=n)
    free = (1 - n / item_ratings) * (1 - 1 / len(n))
    return np.array([(n * deviations**2).sum(), free.sum(), (n * free).sum()])


def estimate_prior(scatter: Floats, noise: float) -> float:
    """m = σ² / τ², for ratings of an item with variance σ² and classes' tastes with variance τ².

    The first term of `scatter` is expected to be σ² times the second plus τ² times the third.
    """
    squares, freedom, ratings = scatter
    excess = squares - noise * freedom
    prior = noise * ratings / excess if excess > 0 and freedom > 0 else MOST_PRIOR
    # A whole number, so that no layout of the log changes it.
    return float(np.clip(np.floor(prior + 0.500001), LEAST_PRIOR, MOST_PRIOR))
