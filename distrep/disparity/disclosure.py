"""Blurs the figures that would give away one rater, or a pool under the minimum class size."""

from math import floor, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.blocks.profiles import Attribute
from distrep.disparity.moments import Moments
from distrep.disparity.ranks import BINS, RankSums, bin_of


def hides_a_cell(attribute: Attribute) -> bool:
    """Whether this is a crossing with a cell under the minimum size, which subtraction can show."""
    cells, minimum = attribute.cell_sizes.items(), attribute.classes.minimum
    return any(len(cell) > 1 and 0 < size < minimum for cell, size in cells)


def hides_a_few(attribute: Attribute) -> bool:
    """Whether there is such a cell, or a pool under the minimum size."""
    classes = attribute.classes
    return hides_a_cell(attribute) or any(0 < size < classes.minimum for size in classes.sizes)


def banded(values: Floats, everyone: Floats, minimum: int) -> Floats:
    """Replace each reputation with the mean of the band that it falls in.

    The bins of the histogram `everyone` are joined, from the lowest up, into bands of at least
    `minimum` users. An exact percentile is one member's reputation, and would name that member.
    """
    occupied, starts, held = np.flatnonzero(everyone), [0], 0.0
    remaining = everyone.sum()
    for index, users in zip(occupied.tolist(), everyone[occupied].tolist(), strict=True):
        if held >= minimum and remaining >= minimum:
            starts.append(index)
            held = 0
        held, remaining = held + users, remaining - users
    totals = np.add.reduceat(everyone * np.arange(BINS + 1), starts)
    means = totals / np.add.reduceat(everyone, starts) / BINS
    return means[np.searchsorted(starts, np.vectorize(bin_of)(values), side="right") - 1]


def to_steps(values: Floats, steps: Floats | float) -> Floats:
    """Round to the nearest multiple of a step. A half goes up, whatever its rounding error."""
    return np.floor(values / steps + (0.5 + 1e-6)) * steps


def _power_of_two(values: Floats | float) -> Floats:
    """The nearest one. A step that was an exact mean would give away the total behind it."""
    return 2 ** np.floor(np.log2(np.maximum(values, np.finfo(float).tiny)) + 0.5)


def to_one_rater(totals: NDArray[Any], raters: Ints) -> NDArray[Any]:
    """Round each class's totals to multiples of about what one of its raters adds to them.

    Subtracting the rounded totals from the whole no longer gives the total of a few raters.
    """
    flat = totals.reshape(len(raters), -1)
    steps = _power_of_two(flat.sum(axis=1) / np.maximum(raters, 1))[:, None]
    rounded = to_steps(flat, np.maximum(steps, 2) if totals.dtype.kind == "i" else steps)
    return rounded.reshape(totals.shape).astype(totals.dtype)


def blurred_ratios(ratios: Floats, overall: Floats, raters: Ints) -> Floats:
    """Round each class's row of ratios to about one rater's part in the `overall` ones."""
    return to_steps(ratios, _power_of_two(overall / np.maximum(raters, 1)[:, None]))


def blurred_moments(moments: Moments) -> Moments:
    """Round each class's mean and deviation to steps of about σ / n, one rater's part in them.

    That is √n times less than the standard error. Steps count from the largest class's mean, so
    that means which are equal stay equal.
    """
    everyone, largest = moments.together(len(moments.count)), moments.count.argmax()
    steps = _power_of_two(max(everyone.std[0], 1e-9)) / np.maximum(moments.count, 1)
    gaps = to_steps(moments.mean - moments.mean[largest], steps)
    mean = to_steps(moments.mean[largest], steps[largest]) + gaps
    squares = to_steps(moments.std, steps) ** 2 * np.maximum(moments.count - 1, 0)
    return Moments(moments.count, mean, squares)


def blurred_ranks(ranks: RankSums, sizes: Ints) -> RankSums:
    """Round each pair's wins to steps of a quarter of the most that one rater can add to them.

    Steps count from a draw, so that classes which are even stay even.
    """
    pairs, steps = np.outer(sizes, sizes), np.maximum.outer(sizes, sizes).clip(1) / 4
    wins = pairs / 2 + to_steps(ranks.wins - pairs / 2, steps)
    return ranks._replace(wins=wins.clip(0, pairs))


def coarse_decimals(scale: tuple[float, float]) -> int:
    """The decimals to which a class's figure for one item is given: two, for one to five stars."""
    return -floor(log10((scale[1] - scale[0] or 1) / 400) + 1e-9)
