"""The passes over the votes that the fit repeats: one sums by item, and one by rater.

    P(left wins) = σ(x_left − x_right + side)

A tie is half a win. With y = x + side · z for the levels z of `fit`, the argument of σ is
y_left − y_right + side · c, where c = 1 − (z_left − z_right).
"""

from collections.abc import Iterator
from math import exp, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, frozen, pooled
from distrep.blocks.files import BlockFile
from distrep.blocks.kernels.block import Block, count_of, item_at, rating_at, weight_at
from distrep.blocks.kernels.intrinsics import AHEAD, add_pair, prefetch
from distrep.blocks.kernels.jit import inlined, kernel
from distrep.io.schema import OTHER_ITEM
from distrep.models.loop import REPUTATION, Part

# An item's row of eight floats fills one cache line. Both passes start it with y and z.
_ROW_BYTES = np.uint64(64)
_SCORE, _LEVEL = range(2)
# The slope and curvature that it has gathered: from all raters, or from the current one.
_SLOPE, _CURVATURE = range(2, 4)
# By item: what each of its votes adds to the pull towards its opponents, and its place in `links`.
_PULL, _SLOT = range(4, 6)
OVER_RATERS = 4
"""By rater: the first of Σ h, Σ g², Σ h² and Σ h³, for raters' weighted slopes and curvatures."""
# A wider gap than this decides a vote just as surely, and its odds would overflow.
_WIDEST_GAP = 100.0
# Far below the square of one vote's information.
_NEGLIGIBLE = 1e-12
# A product of chances above this can take one more, however wide the gap, and not underflow.
_LEAST_PRODUCT = 1e-200


class ItemSums(NamedTuple):
    """Of the weighted log-likelihood, with the pulls between opponents."""

    by_item: Floats
    """Each item's slope and curvature."""
    links: Floats
    """The curvature of the votes between each group on the left and each on the right."""
    totals: Floats
    """The slope and curvature of `side`, the information in all votes, and that in the ties."""


class RaterSums(NamedTuple):
    """By rater, and unweighted. g and h are the slope and curvature that they give one item."""

    kinds: Floats
    """Three rows: the log-likelihood, up to a constant, if they see none, half or all of a gap."""
    information: Floats
    """Σ h."""
    shared: Floats
    """Σ g², less what it would be if no two of their votes had an item in common."""
    squares: Floats
    """Σ h², less the same."""
    support: Floats
    """The slope of the log-likelihood as they begin to see the gaps. It is 0 for random votes."""


def blocks_of(file: BlockFile) -> Iterator[tuple[Block, Block, slice]]:
    """Each block with its left items, the same with its right items, and its users' places."""
    for (block, users), right in zip(file, file.packed(OTHER_ITEM.name), strict=True):
        yield block, block._replace(item=right), users


def item_rows(count: int) -> Floats:
    rows = pooled(8 * count, np.float64).reshape(count, 8)
    rows[:] = 0
    return rows


@inlined
def items_at(block: Block, right: Block, row: int, rows: NDArray) -> tuple[np.uint64, np.uint64]:
    """A vote's two items. The rows of a later vote's are fetched meanwhile."""
    prefetch(rows.ctypes.data + item_at(block, row + AHEAD) * _ROW_BYTES)
    prefetch(rows.ctypes.data + item_at(right, row + AHEAD) * _ROW_BYTES)
    return item_at(block, row), item_at(right, row)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where there is next to nothing to divide by, as for votes that all weigh 0."""
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > _NEGLIGIBLE)


def weights_of(part: Part) -> Floats:
    given = part.load(REPUTATION)
    return frozen(np.ones(part.file.users)) if given is None else given


def sum_by_item(
    side: float, tilt: float, is_linear: bool, parts: list[Part], scores: Floats, fixed: Floats
) -> ItemSums:
    """`fixed` holds z, the pull and the slot. `is_linear` fits each gap to 1 by least squares."""
    rows, slots = item_rows(len(scores)), int(fixed[:, -1].max()) + 1
    rows[:, _SCORE], rows[:, [_LEVEL, _PULL, _SLOT]] = scores, fixed
    links, totals = np.zeros((slots, slots)), np.zeros(4)
    for part in parts:
        weights = weights_of(part)
        for block, right, users in blocks_of(part.file):
            totals += _add_votes(block, right, weights[users], side, tilt, is_linear, rows, links)
    return ItemSums(rows[:, _SLOPE : _CURVATURE + 1].copy(), links, totals)


@kernel
def _add_votes(
    block: Block,
    right: Block,
    weights: Floats,
    side: float,
    tilt: float,
    is_linear: bool,
    rows: Floats,
    links: Floats,
) -> tuple[float, ...]:
    side_slope = side_curvature = total = tied = 0.0
    stop, sums = 0, rows.ctypes.data + np.uint64(8 * _SLOPE)
    for user in range(block.users):
        start, stop = stop, stop + count_of(block, user)
        for row in range(start, stop):
            first, second = items_at(block, right, row, rows)
            gap = rows[first, _SCORE] - rows[second, _SCORE]
            lean = 1 - rows[first, _LEVEL] + rows[second, _LEVEL]
            won, votes = rating_at(block, row), weight_at(block, row)
            if is_linear:
                slope, information = votes * (1 - gap), votes
            else:
                chance, weight = 1 / (1 + exp(-gap - side * lean)), votes * weights[user]
                slope, information = weight * (won - chance), weight * chance * (1 - chance)
            side_slope += slope * lean
            side_curvature += information * lean * lean
            total += information
            tied += information * 4 * won * (1 - won)
            pull = votes * max(rows[first, _PULL], rows[second, _PULL])
            slope, curvature = slope - pull * (gap + tilt * (lean - 1)), information + pull
            add_pair(sums + first * _ROW_BYTES, slope, curvature)
            add_pair(sums + second * _ROW_BYTES, -slope, curvature)
            links[np.uint32(rows[first, _SLOT]), np.uint32(rows[second, _SLOT])] += curvature
    return side_slope, side_curvature, total, tied


def rater_rows(scores: Floats, fixed: Floats) -> Floats:
    """For `sum_by_rater`. The side bias has the row after the last item's."""
    rows = item_rows(len(scores) + 1)
    rows[:-1, _SCORE], rows[:-1, _LEVEL] = scores, fixed[:, 0]
    return rows


def sum_by_rater(side: float, part: Part, rows: Floats) -> RaterSums:
    weights, raters = weights_of(part), np.zeros((part.file.users, 7))
    for block, right, users in blocks_of(part.file):
        _add_raters(block, right, weights[users], side, rows, raters[users])
    return RaterSums(raters.T[:3], *raters.T[3:])


@kernel
def _add_raters(
    block: Block, right: Block, weights: Floats, side: float, rows: Floats, raters: Floats
) -> None:
    stop, odds, side_row = 0, exp(side), np.uint64(len(rows) - 1)
    for user in range(block.users):
        start, stop = stop, stop + count_of(block, user)
        cast = lead = gaps = careless = careful = shared = information = squares = 0.0
        half_product = full_product = 1.0
        for row in range(start, stop):
            first, second = items_at(block, right, row, rows)
            lean = 1 - rows[first, _LEVEL] + rows[second, _LEVEL]
            gap = min(rows[first, _SCORE] - rows[second, _SCORE] + side * (lean - 1), _WIDEST_GAP)
            won, votes, root = rating_at(block, row), weight_at(block, row), exp(gap / 2)
            miss = 1 / (1 + odds * root * root)
            cast, lead, gaps = cast + votes, lead + votes * won * gap, gaps + votes * gap
            # One logarithm of a product is far cheaper than one for each vote.
            if votes == 1 and half_product * _LEAST_PRODUCT < 1 and full_product > _LEAST_PRODUCT:
                half_product, full_product = half_product * (1 + odds * root), full_product * miss
            else:
                careless -= votes * log(1 + odds * root)
                careful += votes * log(miss)
            error, curvature = won - 1 + miss, votes * miss * (1 - miss)
            shared -= 2 * votes * error * error
            squares -= 2 * curvature * miss * (1 - miss)
            information += 2 * curvature
            _hold(rows, first, votes * error, curvature)
            _hold(rows, second, -votes * error, curvature)
            _hold(rows, side_row, votes * error * lean, curvature * lean * lean)
        for row in range(start, stop):
            for item in (item_at(block, row), item_at(right, row)):
                shared += rows[item, _SLOPE] ** 2
                squares += rows[item, _CURVATURE] ** 2
                _close(rows, item, weights[user])
        _close(rows, side_row, weights[user])
        random = -cast * log(1 + odds)
        squares = max(squares, 0.0)  # Votes that weigh less than 1 can take it below 0.
        careless += lead / 2 - log(half_product)
        careful += lead + log(full_product)
        support = lead - gaps * odds / (1 + odds)
        raters[user] = random, careless, careful, information, shared, squares, support


@inlined
def _hold(rows: Floats, item: np.uint64, slope: float, curvature: float) -> None:
    add_pair(rows.ctypes.data + item * _ROW_BYTES + np.uint64(8 * _SLOPE), slope, curvature)


@inlined
def _close(rows: Floats, item: np.uint64, weight: float) -> None:
    """Move a rater's sums into those over raters. Doing it again adds nothing."""
    slope, curvature = weight * rows[item, _SLOPE], weight * rows[item, _CURVATURE]
    sums = rows.ctypes.data + item * _ROW_BYTES + np.uint64(8 * OVER_RATERS)
    add_pair(sums, curvature, slope * slope)
    add_pair(sums + np.uint64(16), curvature * curvature, curvature * curvature * curvature)
    rows[item, _SLOPE] = rows[item, _CURVATURE] = 0.0
