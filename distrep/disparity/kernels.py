"""Sums each class's ratings, for the ranking audit and for what classes see differently."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints
from distrep.blocks.kernels.block import Block, count_of, item_at, rating_at, weight_at
from distrep.blocks.kernels.intrinsics import AHEAD, add_pair, prefetch
from distrep.blocks.kernels.jit import inlined, kernel

Marks = NDArray[np.uint16]
"""All that a pass needs to know of an item, in two bytes so that it stays in the cache.

Bit 0 says that its score before harmonization is good, and bit 1 that its score after is. The rest
is its row among the examined items, from 1. All other items share row 0, which saves a branch.
"""

NEGLIGIBLE = 1e-9
"""A rating of no more weight than this does not count towards a minimum of raters."""
_TIE = 1e-12  # Rounding errors must not decide whether a value reaches a threshold.


class RatingScale(NamedTuple):
    liked_from: float
    middle: float
    span: float
    """Sums are of (rating − middle) / span, so that their squares keep their precision."""


class RatingSums(NamedTuple):
    """By class. A tuple, so that Dask sees its size."""

    audit: Floats
    """Then by [liked, good after, good before]: the ratings, and their weight."""
    say: Floats
    """Σ w c, before and after harmonization."""
    cells: Floats
    """Then by the item's row: the fields of `opinions.CellSums`, and one that is spare."""

    @classmethod
    def zeros(cls, classes: int, examined: int) -> "RatingSums":
        shapes = (classes, 2, 2, 2, 2), (classes, 2), (classes, examined + 1, 6)
        return cls(*map(np.zeros, shapes))


def mark_items(before: Floats, after: Floats, liked_from: float, examined: Ints) -> Marks:
    marks = (before >= liked_from - _TIE).astype(np.uint16)
    marks |= (after >= liked_from - _TIE).astype(np.uint16) << 1
    marks[examined] |= np.arange(1, len(examined) + 1, dtype=np.uint16) << 2
    return marks


@kernel
def add_ratings(
    block: Block,
    marks: Marks,
    scale: RatingScale,
    classes: Codes,
    reputations: Floats,
    sums: RatingSums,
) -> None:
    """`reputations` is by user: before harmonization, and after."""
    start, per_unit = 0, 1 / scale.span
    for user in range(block.users):
        stop, member_of, weights = start + count_of(block, user), classes[user], 0.0
        audit = sums.audit.ctypes.data + np.uint64(member_of * sums.audit.strides[0])
        cells = sums.cells.ctypes.data + np.uint64(member_of * sums.cells.strides[0])
        for row in range(start, stop):
            mark, rating = _mark_at(block, row, marks), rating_at(block, row)
            weight, x = weight_at(block, row), (rating - scale.middle) * per_unit
            liked = rating >= scale.liked_from - _TIE
            add_pair(audit + np.uint64(16 * (4 * liked + (mark & 3))), 1.0, weight)
            cell = cells + np.uint64(48 * (mark >> 2))
            add_pair(cell, 1.0 if weight > NEGLIGIBLE else 0.0, weight)
            add_pair(cell + np.uint64(16), weight * x, weight * x * x)
            add_pair(cell + np.uint64(32), weight * weight, 0.0)
            weights += weight
        sums.say[member_of, 0] += weights * reputations[user, 0]
        sums.say[member_of, 1] += weights * reputations[user, 1]
        start = stop


@kernel
def add_raters(
    block: Block, marks: Marks, scale: RatingScale, classes: Codes, fitted: Floats, sums: Floats
) -> None:
    """Add to the fields of `opinions.RaterSums`, by class.

    `fitted` is by class and the item's row: the expected x, and the factor of its residual.
    """
    start, per_unit = 0, 1 / scale.span
    for user in range(block.users):
        stop, member_of = start + count_of(block, user), np.uint32(classes[user])
        influence = exposure = 0.0
        for row in range(start, stop):
            item = np.uint32(_mark_at(block, row, marks) >> 2)
            x = (rating_at(block, row) - scale.middle) * per_unit
            factor = weight_at(block, row) * fitted[member_of, item, 1]
            influence += factor * (x - fitted[member_of, item, 0])
            exposure += factor
        sums[0, member_of] += exposure > NEGLIGIBLE
        sums[1, member_of] += influence * influence
        sums[2, member_of] += exposure
        sums[3, member_of] += exposure * exposure
        start = stop


@inlined
def _mark_at(block: Block, row: int, marks: Marks) -> int:
    prefetch(marks.ctypes.data + np.uint64(2) * item_at(block, row + AHEAD))
    return int(np.int64(marks[item_at(block, row)]))
