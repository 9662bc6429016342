"""Passes over the blocks. Only per-item vectors travel: in through scratch, out as sums."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add

import numpy as np

from distrep.arrays import Floats, frozen
from distrep.blocks.files import CAP, BlockFile
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.io.schema import WEIGHT
from distrep.models import reputation


@dataclass(frozen=True)
class Means:
    """Each item's ratings R, summed up under their weights w. Without weights, w is 1."""

    counts: Floats
    """Σ w."""
    means: Floats
    """Σ w R / Σ w."""
    deviations: Floats
    """Σ w (R − mean)²."""
    squared_weights: Floats
    """Σ w²."""

    @cached_property
    def mean_rating(self) -> float:
        return float((self.counts * self.means).sum() / self.counts.sum())


def item_means(log: Log) -> Means:
    # Squares are taken from a point on the scale, so that a scale far from zero loses no digits.
    origin = float(np.clip(0, *log.scale))
    rows = log.sweep("count", partial(_add_moments, log.items.count, origin), add)
    squares, squared_weights, totals, counts = rows.T
    counts = counts.copy()
    means = totals / counts
    deviations = np.maximum(squares - counts * (means - origin) ** 2, 0)
    squared_weights = squared_weights.copy() if log.has(WEIGHT.name) else counts
    return Means(counts, means, deviations, squared_weights)


def capped_means(log: Log, weighted: Means) -> Means:
    """The means under the screen's caps alone, from which a log's variances are estimated.

    Column and age weights say what should count, and not how ratings vary. A capped bomb must not
    pass for noise, though. An item counts as one rating at least, for its degree of freedom.
    """
    files = [_weighed_by_cap(file) for file in log.files]
    means = weighted if files == log.files else item_means(log.with_files(files))
    return replace(means, counts=np.maximum(means.counts, 1))


def _weighed_by_cap(file: BlockFile) -> BlockFile:
    if CAP.name not in file.columns:
        return file.without(WEIGHT.name)
    return replace(file, columns={**file.columns, WEIGHT.name: file.columns[CAP.name]})


def weighted_sums(log: Log, scores: Floats, reputations: list[Stored]) -> Floats:
    """Σ c w (R − s) and Σ c w for each item, at given reputations."""
    shared = log.share(scores)
    sums = log.sweep("rescore", partial(_add_weighted, shared), add, reputations)
    shared.discard()
    return sums


def _add_moments(items: int, origin: float, files: list[BlockFile]) -> Floats:
    zeros = frozen(np.zeros(items))
    rows = reputation.item_rows(zeros, zeros)
    for file in files:
        for block, _ in file:
            reputation.add_moments(block, rows, origin)
    return rows


def _add_weighted(shared: Stored, files: list[BlockFile], reputations: list[Stored]) -> Floats:
    scores = shared.load()
    rows = reputation.item_rows(scores, scores)
    for file, stored in zip(files, reputations, strict=True):
        own = stored.load()
        for block, users in file:
            reputation.add_ratings(block, rows, own[users])
    return reputation.sums_of(rows)
