"""Before the fit: each item's record, and what the votes can and cannot tell apart."""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.kernels.block import Block, rating_at, weight_at
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.log import Log
from distrep.errors import InputError
from distrep.models.loop import Part, Pass, Sums, sweep
from distrep.models.votes.graph import Groups
from distrep.models.votes.kernels import blocks_of, item_rows, items_at

# An item's row: its record, by how much its votes on the left outweigh the others, and its place
# in `links`.
_LOSSES, _TIES, _WINS, _LEFT, _SLOT = range(5)
# Beyond this, a float cannot count single votes.
_MOST_WEIGHT = 2.0**53
# Outcomes chose the sides if they leave at most this share of the sides' unevenness unexplained.
# With sides in a fixed order, a true bias passes for that only if one side wins 93% of votes.
_UNEXPLAINED = 0.25


class Survey(NamedTuple):
    """Arrays are by item code."""

    record: Ints
    """Losses, ties and wins, in the whole votes that their rows stand for."""
    weights: Floats
    """Of its votes, together."""
    on_left: Floats
    """The weight of its votes on the left, less that on the right."""
    groups: Groups
    components: Ints
    """Of items that a chain of votes joins."""
    mixing: Floats
    """Of its component: about 1 if any two items may meet, and near 0 for a chain."""
    is_winner_placed: bool
    """Whether the log was saved with the winner mostly on one side."""


def survey(log: Log) -> Survey:
    groups = Groups.find(log)
    rows, links, outcomes = sweep(log, "count", Pass(_visit, [groups.slots])).sums
    if not 0 < outcomes.sum() < _MOST_WEIGHT:
        raise InputError(
            f"The weights add up to {outcomes.sum():g}. Each is the number of votes that its row "
            "stands for. Check --weight-column and --weights."
        )
    # The first rounding keeps the order of a sum from deciding which way a half goes.
    record = rows[:, :_LEFT].T.round(6).round().astype(np.int64)
    weights, on_left = rows[:, :_LEFT].sum(axis=1), rows[:, _LEFT].copy()
    components = groups.components(links)
    mixing = _mixing(groups, components, links, weights)
    placed = _is_winner_placed(outcomes, weights, on_left, rows[:, _WINS] - rows[:, _LOSSES])
    return Survey(record, weights, on_left, groups, components, mixing, placed)


def _mixing(groups: Groups, components: Ints, links: Floats, weights: Floats) -> Floats:
    """The spectral gap of a random walk along the votes, as a share of what random pairs give.

    With d votes an item, that is about 1 − 2 √(d − 1) / d, or 1 / n for a tree of n items, such as
    a knockout. A component that is a single group does not show its gap, and gets a tree's.
    """
    matrix, roots = groups.laplacian(groups.stretched(links)), np.sqrt(groups.sums(weights))
    own, sizes = components[groups.members], np.bincount(components)
    gaps, votes = 1 / sizes, np.maximum(np.bincount(components, weights) / sizes, 2)
    for component in np.unique(own[np.diag(matrix) > 0]):
        its = own == component
        walk = matrix[np.ix_(its, its)] / np.outer(roots[its], roots[its])
        gaps[component] = np.linalg.eigvalsh(walk)[1]
    return (gaps / (1 - 2 * np.sqrt(votes - 1) / votes + 1 / sizes))[components]


def _is_winner_placed(outcomes: Floats, weights: Floats, on_left: Floats, net: Floats) -> bool:
    """Compare two χ²: of the items' sides, and of what is left once their wins explain them."""
    lost, _, won = outcomes
    if not (lost and won):
        return True
    lean, seen = (won - lost) / (won + lost), weights > 0
    variance = 1 - lean**2 * (won + lost) / outcomes.sum()
    uneven = np.sum(on_left[seen] ** 2 / weights[seen] - 1)
    unexplained = np.sum((on_left - lean * net)[seen] ** 2 / weights[seen] / variance - 1)
    return bool(max(unexplained, np.sqrt(2 * seen.sum())) < _UNEXPLAINED * uneven)


def _visit(parts: list[Part], slots: Ints) -> Sums:
    rows, links, outcomes = item_rows(len(slots)), np.zeros((slots.max() + 1,) * 2), np.zeros(3)
    rows[:, _SLOT] = slots
    for part in parts:
        for block, right, _ in blocks_of(part.file):
            _add_votes(block, right, rows, links, outcomes)
    return rows[:, :_SLOT].copy(), links, outcomes


@kernel
def _add_votes(block: Block, right: Block, rows: Floats, links: Floats, outcomes: Floats) -> None:
    for row in range(block.ratings):
        first, second = items_at(block, right, row, rows)
        outcome, weight = int(2 * rating_at(block, row)), weight_at(block, row)
        outcomes[outcome] += weight
        links[int(rows[first, _SLOT]), int(rows[second, _SLOT])] += weight
        for item, sign in ((first, 1), (second, -1)):
            rows[item, _TIES + sign * (outcome - 1)] += weight
            rows[item, _LEFT] += sign * weight
