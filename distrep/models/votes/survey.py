"""One pass before the fit: each item's record, and what the votes can and cannot tell apart."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.files import BlockFile
from distrep.blocks.kernels.block import Block, count_of, item_at, rating_at, weight_at
from distrep.blocks.kernels.intrinsics import AHEAD, prefetch
from distrep.blocks.kernels.jit import inlined, kernel
from distrep.blocks.log import Log
from distrep.errors import InputError
from distrep.models.order import rank_order
from distrep.models.votes.kernels import blocks_of

# An item's row: its parent in a union-find forest, its level above that parent, its record, and
# the weight of its votes. The last is a float, which shares the row so as to share its cache line.
_PARENT, _LEVEL, _LOSSES, _TIES, _WINS, _WEIGHT = range(6)
# Beyond this, a float cannot count single votes.
_MOST_WEIGHT = 2.0**53
_BUSIEST = 10
"""Until they are judged, no rater has more than one part in this many of the say."""


@dataclass(frozen=True)
class Survey:
    """Arrays are by item code."""

    record: Ints
    """Losses, ties and wins."""
    weights: Floats
    """Of its votes, together."""
    components: Ints
    """Of items that a chain of votes joins. They are numbered from 0, the largest first."""
    shows_side: bool
    """Whether a bias towards one side can be told from the items' strengths and the outcomes."""
    most_votes: float
    """The cap on each rater's votes that keeps the busiest to their share; ∞ if none is needed."""

    @cached_property
    def sizes(self) -> Ints:
        """By component."""
        return np.bincount(self.components)


class _Found(NamedTuple):
    rows: Ints
    crossed: bool
    """Whether no levels exist that put each vote's left item one above its right item.

    Where they do, as when a baseline is always on the left, a bias cannot be measured: adding the
    levels to the scores would explain the votes just as well.
    """
    outcomes: Floats
    """The weight of the votes that the left item lost, tied and won."""
    busiest: Floats
    """The raters' highest totals of votes, falling."""

    def merge(self, other: "_Found") -> "_Found":
        rows = self.rows.copy()
        rows[:, _LOSSES:_WEIGHT] += other.rows[:, _LOSSES:_WEIGHT]
        rows.view(np.float64)[:, _WEIGHT] += other.rows.view(np.float64)[:, _WEIGHT]
        crossed = _join_forests(rows, other.rows.copy()) or self.crossed or other.crossed
        busiest = _highest(np.r_[self.busiest, other.busiest])
        return _Found(rows, crossed, self.outcomes + other.outcomes, busiest)


def survey(log: Log) -> Survey:
    found = log.sweep("count", partial(_visit, log.items.count), _Found.merge)
    rows, total = found.rows.copy(), found.outcomes.sum()
    if not 0 < total < _MOST_WEIGHT:
        raise InputError(
            f"The weights add up to {total:g}. Each is the number of votes that its row stands "
            "for. Check --weight-column and --weights."
        )
    # A side that never wins means that the log was saved with the winner in a fixed place.
    shows_side = found.crossed and bool(found.outcomes[0] and found.outcomes[2])
    most_votes = _cap(found.busiest, total) if log.record.users > 1 else np.inf
    record, weights = rows[:, _LOSSES:_WEIGHT].T.copy(), rows.view(np.float64)[:, _WEIGHT].copy()
    return Survey(record, weights, _numbered(log, _roots(rows)), shows_side, most_votes)


def _visit(items: int, files: list[BlockFile]) -> _Found:
    rows, outcomes = np.zeros((items, _WEIGHT + 1), np.int64), np.zeros(3)
    rows[:, _PARENT] = np.arange(items)
    crossed, busiest = False, np.zeros(0)
    for file in files:
        cast = np.zeros(file.users)
        for block, right, users in blocks_of(file):
            crossed |= _add_votes(block, right, rows, outcomes, cast[users])
        busiest = _highest(np.r_[busiest, cast])
    return _Found(rows, crossed, outcomes, busiest)


def _highest(totals: Floats) -> Floats:
    return np.sort(totals[totals > 0])[::-1][:_BUSIEST].copy()


def _cap(busiest: Floats, total: float) -> float:
    """The highest cap that is at most a share of the capped total, or else one that evens all."""
    if not len(busiest) or busiest[0] <= total / _BUSIEST:
        return np.inf
    caps = (total - np.cumsum(busiest) + busiest) / (_BUSIEST - np.arange(len(busiest)))
    return float(next(iter(caps[caps >= busiest]), busiest[-1]))


def _numbered(log: Log, roots: Ints) -> Ints:
    """Components of equal size go by their first id, so that the order of rows plays no part."""
    sizes = np.bincount(roots)
    if sizes.max() == len(roots):
        return np.zeros(len(roots), np.int64)
    in_order = roots[rank_order(sizes[roots].astype(np.float64), log.items.as_given())]
    distinct, first_places = np.unique(in_order, return_index=True)
    return np.argsort(np.argsort(first_places))[np.searchsorted(distinct, roots)]


@kernel
def _add_votes(block: Block, right: Block, rows: Ints, outcomes: Floats, cast: Floats) -> bool:
    crossed, stop, row_bytes = False, 0, np.uint64(rows.strides[0])
    floats = rows.view(np.float64)
    for user in range(block.users):
        start, stop = stop, stop + count_of(block, user)
        for row in range(start, stop):
            prefetch(rows.ctypes.data + item_at(block, row + AHEAD) * row_bytes)
            prefetch(rows.ctypes.data + item_at(right, row + AHEAD) * row_bytes)
            first, second = np.int64(item_at(block, row)), np.int64(item_at(right, row))
            outcome, weight = int(2 * rating_at(block, row)), weight_at(block, row)
            rows[first, _LOSSES + outcome] += 1
            rows[second, _WINS - outcome] += 1
            floats[first, _WEIGHT] += weight
            floats[second, _WEIGHT] += weight
            outcomes[outcome] += weight
            cast[user] += weight
            # Once a cycle has crossed the levels, items with one parent have nothing to add.
            if weight and not (crossed and rows[first, _PARENT] == rows[second, _PARENT]):
                crossed |= _join(rows, int(first), int(second), 1)
    return crossed


@kernel
def _join_forests(rows: Ints, other: Ints) -> bool:
    crossed = False
    for item in range(len(rows)):
        crossed |= _join(rows, item, other[item, _PARENT], other[item, _LEVEL])
    return crossed


@kernel
def _roots(rows: Ints) -> Ints:
    roots = np.empty(len(rows), np.int64)
    for item in range(len(rows)):
        roots[item] = _find(rows, item)[0]
    return roots


@kernel
def _join(rows: Ints, upper: int, lower: int, gap: int) -> bool:
    """Put one item `gap` levels above another. Returns whether they already stand otherwise."""
    (first, first_level), (second, second_level) = _find(rows, upper), _find(rows, lower)
    gap -= first_level - second_level
    if first == second:
        return gap != 0
    if first < second:  # The lowest code becomes the root, which keeps the trees shallow.
        first, second, gap = second, first, -gap
    rows[first, _PARENT], rows[first, _LEVEL] = second, gap
    return False


@inlined
def _find(rows: Ints, item: int) -> tuple[int, int]:
    """An item's root, and its level above that. The path to the root is halved on the way."""
    level = 0
    while rows[item, _PARENT] != item:
        parent = rows[item, _PARENT]
        rows[item, _LEVEL] += rows[parent, _LEVEL]
        rows[item, _PARENT] = rows[parent, _PARENT]
        level, item = level + rows[item, _LEVEL], rows[item, _PARENT]
    return item, level
