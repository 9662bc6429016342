"""The loops of the last pass."""

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.blocks.kernels.jit import kernel
from distrep.models.label_kernels import Labels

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
    for item in range(len(consensus)):
        if not compared[item]:
            continue
        most, tied = 0.0, 0
        for column in range(votes.shape[1]):
            most = max(most, votes[item, column] * (1 - TIE))
        for column in range(votes.shape[1]):
            tied += votes[item, column] >= most
        for at in range(labels.starts[item], labels.starts[item + 1]):
            rater, label, weight = labels.rater[at], labels.label[at], labels.weight[at]
            against[rows[at], consensus[item]] += weight
            if rows[at] >= end_of_busy:
                against[label, consensus[item]] += weight
            agreed[rater, 0] += weight * (label == consensus[item])
            agreed[rater, 1] += weight * (label == unharmonized[item])
            agreed[rater, 2] += weight * (votes[item, label] >= most) / tied
            agreed[rater, 3] += weight * (label == gold[item])
            agreed[rater, 4] += weight * (gold[item] >= 0)
