"""The loops of the last pass."""

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.blocks.kernels.jit import kernel
from distrep.models.label_kernels import AHEAD, Labels, fetch_row

TIE = 1e-9
"""Votes or probabilities within this share of each other tie. Rounding errors are far smaller."""


@kernel
def top_two(values: Floats, preference: Floats) -> tuple[Ints, Ints]:
    """The columns of each row's two largest values. `preference`, from 0 to 1, settles ties."""
    firsts, seconds = np.empty(len(values), np.int64), np.empty(len(values), np.int64)
    factors = 1 + TIE * preference
    for row in range(len(values)):
        first = second = 0
        best = next_best = -1.0
        for column in range(values.shape[1]):
            value = values[row, column] * factors[column]
            second = first if value > best else column if value > next_best else second
            first = column if value > best else first
            best, next_best = max(best, value), max(next_best, min(best, value))
        firsts[row], seconds[row] = first, second
    return firsts, seconds


@kernel
def add_agreement(
    labels: Labels,
    rows: Ints,
    end_of_busy: int,
    consensus: Ints,
    unharmonized: Ints,
    gold: NDArray[np.int16],
    compared: NDArray[np.bool_],
    votes: Floats,
    against: Floats,
    agreed: Floats,
) -> None:
    """Add the labels of the compared items to `Decided.against` and to the fields of `Agreed`."""
    starts, raters, given, weights = labels
    last, addresses = len(rows) - 1, (against.ctypes.data, agreed.ctypes.data)
    for item in range(len(consensus)):
        most, tied = 0.0, 0
        for column in range(votes.shape[1]):
            most = max(most, votes[item, column] * (1 - TIE))
        for column in range(votes.shape[1]):
            tied += votes[item, column] >= most
        chosen, before, known, share = consensus[item], unharmonized[item], gold[item], 1 / tied
        for at in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            coming = min(int(np.int64(at)) + AHEAD, last)
            fetch_row(addresses[0], rows[coming], against.strides[0])
            fetch_row(addresses[1], raters[coming], agreed.strides[0])
            rater, label, weight = np.uint64(raters[at]), given[at], weights[at] * compared[item]
            against[np.uint64(rows[at]), np.uint64(chosen)] += weight
            if rows[at] >= end_of_busy:
                against[label, chosen] += weight
            agreed[rater, 0] += weight * (label == chosen)
            agreed[rater, 1] += weight * (label == before)
            agreed[rater, 2] += weight * share * (votes[item, np.uint64(label)] >= most)
            if known >= 0:
                agreed[rater, 3] += weight * (label == known)
                agreed[rater, 4] += weight
