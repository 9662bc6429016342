"""How sure the scores are. The intervals count raters, since one rater's votes share their taste.

    variance = v · (φ · Σ h + λ + t · Σ h²) / (Σ h + λ)

v is the item's entry in the inverse of the information matrix, and φ the dispersion that ties
leave. h is the information that one rater gives on the item, and t is the variance of raters' own
scores for it. t is estimated from the sum g of each rater's slopes, whose variance is φ h + t h².
"""

from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints, frozen, starts_of
from distrep.blocks.kernels.block import Block, count_of
from distrep.blocks.kernels.intrinsics import AHEAD, prefetch
from distrep.blocks.kernels.jit import inlined, kernel
from distrep.fairness.rates import Z_95, t_quantile
from distrep.models.loop import Fitted, Part, Pass, Sums, sweep
from distrep.models.votes.fit import SIDE_PRECISION, Measured, Strengths, beliefs_of
from distrep.models.votes.kernels import TOTALS, Terms, Votes, weighed_votes

# The information matrix is inverted between groups of neighbouring items. With no more items than
# this, each is its own group and v is exact. A matrix of this size takes milliseconds to invert.
_GROUPS = 500
# The taste that is estimated from all items counts as this many raters of each.
_POOLED_RATERS = 10
# Far below the square of one vote's information.
_NEGLIGIBLE = 1e-12
# An item's row: one rater's g and h so far, then Σ g², Σ h² and Σ h³ over raters, and its group.
_SLOPE, _INFORMATION, _SLOPES_2, _INFORMATION_2, _INFORMATION_3, _GROUP = range(6)
_OVER_RATERS = slice(_SLOPES_2, _GROUP)


class Margins(NamedTuple):
    """Half the width of each 95% interval."""

    scores: Floats
    side: float


def margins(fitted: Fitted[Strengths], order: Ints) -> Margins:
    """`order` holds the item codes by component, and within it by score."""
    estimate, measured = fitted.before, Measured(*fitted.sums)
    groups, prior = _groups(estimate, order), estimate.precisions
    step = Pass(partial(_visit, estimate.terms), [estimate.items, groups])
    by_rater, links = sweep(fitted.log, "intervals", step, fitted.columns).sums
    information, dispersion = measured.by_item[:, 1], measured.dispersion
    inverse, side_inverse = _inverse_diagonal(estimate, information, groups, links)
    if fitted.log.record.users < 2:
        by_rater = np.zeros(by_rater.shape)  # Raters' tastes cannot be seen, so count the votes.
    of_items = _factors(information, by_rater[:-1], prior, dispersion)
    (of_side,) = _factors(links.sum().reshape(1), by_rater[-1:], SIDE_PRECISION, dispersion)
    return Margins(of_items * np.sqrt(inverse), float(of_side * np.sqrt(side_inverse)))


def _groups(estimate: Strengths, order: Ints) -> Ints:
    """From 1, by item code. A component that would be one group needs none, and gets 0."""
    sizes, components = estimate.survey.sizes, estimate.survey.components[order]
    width = ceil(len(order) / _GROUPS)
    counts = np.where(sizes > width, -(-sizes // width), 0)
    own = (np.arange(len(order)) - starts_of(sizes)[components]) // width
    groups = np.empty_like(order)
    groups[order] = np.where(counts[components], 1 + starts_of(counts)[components] + own, 0)
    return groups


def _inverse_diagonal(
    estimate: Strengths, information: Floats, groups: Ints, links: Floats
) -> tuple[Floats, float]:
    """The variance of a group's place in its component, plus that of an item's in its group.

    `links` holds the information of the votes between each group on the left and each on the right.
    """
    prior, components = estimate.precisions, estimate.survey.components
    on_left, on_right = links.sum(axis=1), links.sum(axis=0)
    matrix = np.diag(on_left + on_right + np.bincount(groups, prior)) - links - links.T
    matrix[0, 0] = 1  # Group 0 is linked to no other, and its variance is not used.
    lean = (on_left - on_right) * estimate.fits_side
    matrix = np.block([[matrix, lean[:, None]], [lean, links.sum() + SIDE_PRECISION]])
    # Each component's mean is fixed, which borders the matrix with a row of its groups' sizes.
    grouped = np.flatnonzero(groups)
    sizes = np.zeros((components[grouped].max(initial=-1) + 1, len(matrix)))
    np.add.at(sizes, (components[grouped], groups[grouped]), 1)
    bordered = np.block([[matrix, sizes.T], [sizes, np.zeros((len(sizes),) * 2)]])
    between = np.diag(np.linalg.inv(bordered))
    own, cells = information + prior, np.where(groups, groups, len(links) + components)
    within = 1 / own - 1 / np.bincount(cells, own)[cells]
    return within + np.where(groups, between[groups], 0), float(between[len(links)])


def _factors(
    information: Floats, by_rater: Floats, prior: Floats | float, dispersion: float
) -> Floats:
    """What multiplies √v. Fitting a score shrinks the sums g, the more so for a dominant rater:

    E Σ g² = φ · (Σ h − Σ h² / D) + t · (Σ h² − 2 Σ h³ / D + (Σ h² / D)²), with D = Σ h + λ.
    """
    (slopes, squares, cubes), total = by_rater.T, information + prior
    excess = slopes - dispersion * (information - squares / total)
    room = squares - 2 * cubes / total + (squares / total) ** 2
    # Each item's effective number of raters, less the one that its score takes up.
    freedom = np.maximum(_ratio(information**2, squares) - 1, 0)
    pooled = max(_ratio(excess @ (1 / total), room @ (1 / total)), 0)
    own_share = freedom / (freedom + _POOLED_RATERS)
    taste = np.maximum(own_share * _ratio(excess, room) + (1 - own_share) * pooled, 0)
    # Each vote is counted for two items.
    quantile = t_quantile(freedom.sum() / min(len(freedom), 2) + 1)
    by_chance = Z_95**2 * (dispersion * information + prior)
    return np.sqrt((by_chance + quantile**2 * taste * squares) / total)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where there is next to nothing to divide by, as for an item whose raters have no say."""
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > _NEGLIGIBLE)


def _visit(terms: Terms, parts: list[Part], items: Floats, groups: Ints) -> Sums:
    """The side bias has the row after the last item's."""
    rows, links = np.zeros((len(items) + 1, _GROUP + 1)), np.zeros((groups.max() + 1,) * 2)
    rows[:-1, _GROUP] = groups
    for part in parts:
        weighed = weighed_votes(part.file, frozen(items), terms, beliefs_of(part), np.zeros(TOTALS))
        for block, votes in weighed:
            _add_raters(block, votes, rows, links)
    return rows[:, _OVER_RATERS].copy(), links


@kernel
def _add_raters(block: Block, votes: Votes, rows: Floats, links: Floats) -> None:
    stop, side, row_bytes = 0, len(rows) - 1, np.uint64(rows.strides[0])
    for user in range(block.users):
        start, stop = stop, stop + count_of(block, user)
        for row in range(start, stop):
            coming = min(row + AHEAD, block.ratings - 1)
            prefetch(rows.ctypes.data + votes.left[coming] * row_bytes)
            prefetch(rows.ctypes.data + votes.right[coming] * row_bytes)
            left, right = votes.left[row], votes.right[row]
            slope, information = votes.slope[row], votes.information[row]
            _hold(rows, left, slope, information)
            _hold(rows, right, -slope, information)
            _hold(rows, side, slope, information)
            links[int(rows[left, _GROUP]), int(rows[right, _GROUP])] += information
        for row in range(start, stop):
            _close(rows, votes.left[row])
            _close(rows, votes.right[row])
        _close(rows, side)


@inlined
def _hold(rows: Floats, item: int, slope: float, information: float) -> None:
    rows[item, _SLOPE] += slope
    rows[item, _INFORMATION] += information


@inlined
def _close(rows: Floats, item: int) -> None:
    """Move a rater's sums into those over raters. Doing it again adds nothing."""
    slope, information = rows[item, _SLOPE], rows[item, _INFORMATION]
    rows[item, _SLOPES_2] += slope * slope
    rows[item, _INFORMATION_2] += information * information
    rows[item, _INFORMATION_3] += information * information * information
    rows[item, _SLOPE] = rows[item, _INFORMATION] = 0.0
