"""Counts ratings by whether the rater liked the item and whether its score says it is good."""

import numpy as np

from distrep.arrays import Bytes, Codes, Floats, Ints
from distrep.blocks.kernels.block import Block, count_of, item_at, rating_at
from distrep.blocks.kernels.jit import kernel

_TIE = 1e-12
TOTALS = 6
"""All ratings, liked, good before, good after, liked and good before, liked and good after."""


def good_items(before: Floats, after: Floats, liked_from: float) -> Bytes:
    """Bit 0 is set if the score before harmonization is good, and bit 1 if the score after is."""
    bar = liked_from - _TIE
    return np.packbits([before >= bar, after >= bar], axis=0, bitorder="little")[0]


@kernel
def count_tastes(
    block: Block, good: Bytes, liked_from: float, classes: Codes, totals: Ints
) -> None:
    """Add to `totals[attribute, class]`. `classes` is by user and attribute."""
    start = 0
    for user in range(block.users):
        stop = start + count_of(block, user)
        liked = before = after = liked_before = liked_after = 0
        for row in range(start, stop):
            likes = rating_at(block, row) >= liked_from - _TIE
            verdicts = good[item_at(block, row)]
            liked += likes
            before += verdicts & 1
            after += verdicts >> 1
            liked_before += likes & verdicts
            liked_after += likes & verdicts >> 1
        own = (stop - start, liked, before, after, liked_before, liked_after)
        for attribute in range(classes.shape[1]):
            for total in range(TOTALS):
                totals[attribute, classes[user, attribute], total] += own[total]
        start = stop


def tables_of(totals: Ints) -> tuple[Ints, Ints]:
    """Counts by [class, liked, good], before and after harmonization."""
    ratings, liked, before, after, liked_before, liked_after = totals.T

    def table(good: Ints, both: Ints) -> Ints:
        cells = [ratings - liked - good + both, good - both, liked - both, both]
        return np.stack(cells, axis=1).reshape(-1, 2, 2)

    return table(before, liked_before), table(after, liked_after)
