"""Who meets whom, in a summary that fits in memory: the links between groups of items.

The summary gives the components, and nearly the inverse of the information matrix. That inverse
steers the fit along chains, where a step for each item alone would crawl, and gives the intervals.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import laplacian

from distrep.arrays import Floats, Ints, components, scrambled
from distrep.blocks.files import BlockFile
from distrep.blocks.kernels.block import Block, weight_at
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.models.order import rank_order
from distrep.models.votes.kernels import blocks_of, item_rows, items_at, ratio

# A matrix of this size takes milliseconds to invert. With no more items, the inverse is exact.
_LINKED_GROUPS = 500
# A tag has a hash of the item in its high half, and the item's group in its low half.
_GROUP_BITS, _NO_TAG = np.uint64(2**32 - 1), np.uint64(2**64 - 1)
# Each component's mean score is held at 0 by a penalty, this many times its whole curvature.
_HOLD = 1e4


@dataclass(frozen=True)
class Groups:
    """Sets of items that votes connect. They go by their first ids, whatever the order of rows."""

    of_items: Ints
    linked: Ints
    """Those that have a row in `links`. Each of the others is a whole component."""

    @classmethod
    def find(cls, log: Log) -> Self:
        """Each pass joins every group to a neighbour that a hash picks, as in Borůvka's method."""
        groups = np.argsort(rank_order(np.zeros(log.items.count), log.items.as_given()))
        hashes, linked = scrambled(groups.astype(np.uint64)) & ~_GROUP_BITS, np.arange(len(groups))
        while len(linked) > _LINKED_GROUPS:
            tags = log.share(hashes | groups.astype(np.uint64))
            picks = np.full(groups.max() + 1, _NO_TAG)
            by_item: NDArray = log.sweep("group", partial(_visit, tags), np.minimum)
            np.minimum.at(picks, groups, by_item)
            tags.discard()
            (pickers,) = np.nonzero(picks != _NO_TAG)
            joined = components(
                len(picks), pickers, (picks[pickers] & _GROUP_BITS).astype(np.int64)
            )
            groups, linked = joined[groups], np.unique(joined[pickers])
        return cls(groups, linked)

    @property
    def slots(self) -> Ints:
        """Each item's row in `links`. Groups that need none share a last row."""
        slots = np.full(self.of_items.max() + 1, len(self.linked))
        slots[self.linked] = np.arange(len(self.linked))
        return slots[self.of_items]

    @cached_property
    def members(self) -> Ints:
        """An item of each linked group."""
        return np.unique(self.of_items, return_index=True)[1][self.linked]

    def components(self, links: Floats) -> Ints:
        """By item. They are numbered from 0, the largest first."""
        first, second = self.linked[np.argwhere(self.laplacian(links)).T]
        found = components(self.of_items.max() + 1, first, second)[self.of_items]
        return np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]

    def sums(self, by_item: Floats | None = None) -> NDArray:
        return np.bincount(self.of_items, by_item)[self.linked]

    def stretched(self, links: Floats) -> Floats:
        """The links, allowing that a group is not rigid: n items in a row weaken theirs n-fold.

        That length shows in how little of the group's weight leads out of it. It is at most that
        of a chain with the group's own items and weight.
        """
        inside, outside = 2 * np.diag(links)[: len(self.linked)], np.diag(self.laplacian(links))
        extra = np.minimum(ratio(inside, outside), ratio(outside * (self.sums() - 1) ** 2, inside))
        return links[: len(extra), : len(extra)] / (1 + np.add.outer(extra, extra) / 2)

    def laplacian(self, links: Floats) -> Floats:
        """The information on the groups' scores."""
        return laplacian((links + links.T)[: len(self.linked), : len(self.linked)])


def _visit(tags: Stored, files: list[BlockFile]) -> NDArray[np.uint64]:
    rows = item_rows(tags.shape[0]).view(np.uint64)
    rows[:, 0], rows[:, 1] = tags.load(), _NO_TAG
    for file in files:
        for block, right, _ in blocks_of(file):
            _pick(block, right, rows)
    return rows[:, 1].copy()


@kernel
def _pick(block: Block, right: Block, rows: NDArray[np.uint64]) -> None:
    """Beside each item's tag, keep the lowest hash of a pair, with the opponent's group."""
    for row in range(block.ratings):
        first, second = items_at(block, right, row, rows)
        own, other = rows[first, 0], rows[second, 0]
        if (own ^ other) & _GROUP_BITS and weight_at(block, row):
            rows[first, 1] = min(rows[first, 1], other + (own & ~_GROUP_BITS))
            rows[second, 1] = min(rows[second, 1], own + (other & ~_GROUP_BITS))


class Inverse:
    """Of the information on scores whose mean is 0 in each component.

    It is that of the groups' places in their components, plus that of the items' in their groups.
    """

    def __init__(
        self, groups: Groups, components: Ints, links: Floats, curvatures: Floats, pulls: Floats
    ) -> None:
        """`pulls` are the precisions of the pull towards 0, which `curvatures` leave out."""
        self.groups, self.components, self.curvatures = groups, components, curvatures + pulls
        self.by_group = np.bincount(groups.of_items, self.curvatures)
        own = components[groups.members]
        scales = np.sqrt(_HOLD * np.bincount(components, self.curvatures)) / np.bincount(components)
        means = scales[own] * groups.sums()
        held = np.outer(means, means) * (own[:, None] == own)
        self.between = np.linalg.inv(groups.laplacian(links) + np.diag(groups.sums(pulls)) + held)

    def diagonal(self) -> Floats:
        by_group = -1 / self.by_group
        by_group[self.groups.linked] += np.diag(self.between)
        return np.maximum(1 / self.curvatures + by_group[self.groups.of_items], 0)

    def times(self, vector: Floats) -> Floats:
        vector, linked = self._centred(vector), self.groups.linked
        sums = np.bincount(self.groups.of_items, vector)
        by_group = -sums / self.by_group
        by_group[linked] += self.between @ sums[linked]
        return self._centred(vector / self.curvatures + by_group[self.groups.of_items])

    def _centred(self, vector: Floats) -> Floats:
        means = np.bincount(self.components, vector) / np.bincount(self.components)
        return vector - means[self.components]
