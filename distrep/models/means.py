"""The items' means, from which every method for ratings starts."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add

import numpy as np

from distrep.arrays import Floats, frozen, in_pieces
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log
from distrep.io.schema import CAP, WEIGHT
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

    @property
    def within_variance(self) -> float:
        """That of ratings round their item's mean."""
        return float(self.deviations.sum() / max((self.counts - 1).sum(), 1))


def item_means(log: Log) -> Means:
    # Squares are taken from a point on the scale, so that a scale far from zero loses no digits.
    origin = float(np.clip(0, *log.scale))
    rows = log.sweep("count", partial(_add_moments, log.items.count, origin), add)
    squares, squared_weights, totals, counts = rows.T
    counts = counts.copy()
    means = totals / counts
    deviations = in_pieces(
        lambda total, n, mean: np.maximum(total - n * (mean - origin) ** 2, 0),
        squares,
        counts,
        means,
    )
    squared_weights = squared_weights.copy() if log.has(WEIGHT.name) else counts
    return Means(counts, means, deviations, squared_weights)


def capped_means(log: Log, weighted: Means) -> Means:
    """The means under the screen's caps alone, from which a log's variances are estimated.

    Column and age weights say what should count, and not how ratings vary. The caps do apply,
    or an attack would inflate the variances. Each item counts as at least one rating, since its
    mean uses up one degree of freedom.
    """
    files = [_weighed_by_cap(file) for file in log.files]
    means = weighted if files == log.files else item_means(log.with_files(files))
    return replace(means, counts=np.maximum(means.counts, 1))


def _weighed_by_cap(file: BlockFile) -> BlockFile:
    if CAP.name not in file.columns:
        return file.without(WEIGHT.name)
    return file.with_copy(WEIGHT.name, of=CAP.name)


def _add_moments(items: int, origin: float, files: list[BlockFile]) -> Floats:
    zeros = frozen(np.zeros(items))
    rows = reputation.item_rows(zeros, zeros)
    for file in files:
        for block, _ in file:
            reputation.add_moments(block, rows, origin)
    return rows
