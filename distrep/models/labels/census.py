"""Reads a log of labels a chunk at a time, and counts what needs no model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints, frozen, starts_of
from distrep.blocks.files import COUNTS, BlockFile
from distrep.blocks.log import Log
from distrep.io.schema import ITEM, LABEL, WEIGHT
from distrep.models.labels import kernels
from distrep.models.labels.kernels import TIE, Labels
from distrep.models.loop import Columns, Part, Pass, Sums, sweep

GOLD = "gold"
"""A column by item: its known category, or −1."""

# With fewer labels for each category, a matrix of the rater's own is no more accurate than the
# crowd's, adjusted for them.
_BUSY_LABELS_PER_CATEGORY = 4
# Only the busiest raters get a matrix, within this many numbers. It does not follow `--memory`,
# so that the result does not either.
_MOST_CELLS = 1 << 25
# Items times categories that are handled at once stay in the cache, but fewer items than this would
# not pay for the calls.
CHUNK_CELLS, _FEWEST_CHUNK_ITEMS = 1 << 15, 1024
# Stands for a weight of zero, so that an item whose labels all weigh nothing still has shares.
LEAST_WEIGHT = 1e-12
# Two mixes of labels differ if this share of the one must move to make the other, beyond chance.
_UNLIKE = 0.05
# At full weight in the prior, gold of one category cost up to 2 points on the other items. A
# little weight serves where only gold items are compared.
_UNFAIR_GOLD = 0.01


def chunks(
    file: BlockFile, categories: int, gold: NDArray | None
) -> Iterator[tuple[Labels, slice]]:
    """The labels of a few items at a time, with those items' places in the bucket."""
    step, done = max(CHUNK_CELLS // categories, _FEWEST_CHUNK_ITEMS), 0
    gold = frozen(np.full(file.users, -1, np.int16)) if gold is None else gold
    for block in file.arrays(COUNTS, ITEM.name, LABEL.name, WEIGHT.name):
        counts, rater, label, weight = block.values()
        starts = starts_of(counts)
        weight.clip(LEAST_WEIGHT, out=weight)
        for first in range(0, len(counts), step):
            own = starts[first : first + step + 1]
            rows, items = slice(own[0], own[-1]), slice(done, done := done + len(own) - 1)
            by_item = gold[items], (counts[first : first + step] > 1) | (gold[items] >= 0)
            yield Labels(own - own[0], rater[rows], label[rows], weight[rows], *by_item), items


def labels_in(parts: list[Part], size: int) -> Iterator[Labels]:
    return (labels for part in parts for labels, _ in chunks(part.file, size, part.load(GOLD)))


class Sampling(NamedTuple):
    """What to do where the items that judge raters are no fair sample of all."""

    takes_all: bool
    """Whether an item's first label bears on its getting more, as when it triggers a review."""
    gold_weight: float
    """Of a gold item, in the shares of the categories."""


def _are_unlike(one: Floats, other: Floats) -> bool:
    """Whether two counts by label have different mixes."""
    if (fewest := min(one.sum(), other.sum())) < 1:
        return False
    moved = np.abs(one / one.sum() - other / other.sum()).sum() / 2
    return bool(moved > _UNLIKE + np.sqrt(len(one) / fewest))


@dataclass(frozen=True)
class Census:
    """What can be counted without a model."""

    labels: Ints
    """By rater."""
    given: Floats
    """By rater and label, the weight of their labels on the items that are `compared`."""
    agreed: Floats
    """By rater, the sum over their labels of the share of the item's other votes that agree."""
    agreed_squares: float
    gold_right: Floats
    """By rater, the weight of their labels that match the gold."""
    gold_labels: Floats
    totals: Floats
    """By label, the weight of all labels."""
    gold_totals: Floats
    """The same on gold items."""
    alpha: float | None
    """Krippendorff's, for nominal data."""

    @classmethod
    def of(cls, log: Log, gold: Columns) -> Self:
        step = Pass(partial(_count, log.items.count, len(log.categories[LABEL.name])))
        sums, squares, on_gold, totals, paired, unequal = sweep(log, "count", step, gold).sums
        by_chance = (paired.sum() ** 2 - paired @ paired) / max(paired.sum() - 1, 1)
        alpha = 1 - unequal / by_chance if by_chance > 0 else None
        by_rater = sums[:, -1].astype(np.int64), sums[:, :-2].copy(), sums[:, -2].copy()
        return cls(*by_rater, squares, on_gold[0], on_gold[1], totals[0], totals[1], alpha)

    @property
    def sampling(self) -> Sampling:
        compared, gold = np.einsum("ul->l", self.given), self.gold_totals
        gold_weight = _UNFAIR_GOLD if _are_unlike(gold, self.totals - gold) else 1.0
        return Sampling(_are_unlike(self.totals - compared, compared - gold), gold_weight)

    @property
    def preference(self) -> Floats:
        """From 0 to 1. Of categories that tie the commoner wins, so that names play no part."""
        return np.argsort(np.argsort(self.totals.round(6), kind="stable")) / len(self.totals)

    @property
    def first(self) -> Codes:
        """Each rater's first row in a table."""
        size = len(self.totals)
        is_busy = self.labels >= _BUSY_LABELS_PER_CATEGORY * size
        if is_busy.sum() > (most := _MOST_CELLS // (2 * size**2)):
            is_busy = self.labels > np.sort(self.labels)[-most - 1]
        others = np.cumsum(~is_busy)
        first = np.where(is_busy, size * np.cumsum(is_busy), others - 1 - others[-1])
        return frozen(first.astype(np.int32))

    @property
    def cells(self) -> int:
        """The numbers in a table."""
        size = len(self.totals)
        return 2 * size * (size + int(np.where(self.first < 0, 1, size).sum()))


def _count(raters: int, size: int, parts: list[Part]) -> Sums:
    sums, squares, on_gold = np.zeros((raters, size + 2)), 0.0, np.zeros((2, raters))
    totals, paired, unequal = np.zeros((2, size)), np.zeros(size), 0.0
    for labels in labels_in(parts, size):
        votes, voters = kernels.count_votes(labels, size)
        squares += kernels.add_labels(labels, votes, voters, sums)
        if labels.gold.max() >= 0:
            gold = labels.gold.repeat(np.diff(labels.starts))
            np.add.at(on_gold[0], labels.rater, labels.weight * (gold == labels.label))
            np.add.at(on_gold[1], labels.rater, labels.weight * (gold >= 0))
            totals[1] += votes[labels.gold >= 0].sum(axis=0)
        is_paired = voters > 1 + TIE  # The shares of one vote may add up to a little over 1.
        totals[0] += np.einsum("ik->k", votes)
        paired += np.einsum("ik,i->k", votes, is_paired * 1.0)
        pairs = voters**2 - np.einsum("ik,ik->i", votes, votes)
        unequal += (pairs[is_paired] / (voters[is_paired] - 1)).sum()
    return sums, squares, on_gold, totals, paired, unequal
