"""The two passes over the ratings that an attribute takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import Floats, Ints
from distrep.blocks.files import BlockFile
from distrep.blocks.items import Items
from distrep.blocks.log import Log, add_each
from distrep.blocks.profiles import Attribute, Members
from distrep.blocks.stored import Stored
from distrep.disparity import kernels
from distrep.disparity.kernels import RatingScale, RatingSums
from distrep.disparity.opinions import OffsetFit, RaterSums
from distrep.io.arrow import from_numpy, values_of

MOST_ITEMS = 5_000  # An item's row must fit in the 14 spare bits of its mark.
MOST_CELLS = 100_000
"""Opinions are compared on the most rated items, up to so many items, and items times classes."""


@dataclass(frozen=True)
class RatingPasses:
    log: Log
    scale: RatingScale
    scores: tuple[Floats, Floats]
    reputations: list[tuple[Stored, Stored]]
    """By bucket. Like the scores, before and after harmonization."""
    most_rated: Ints
    """Item codes, from the most ratings down."""
    most_rated_ids: list[str]

    @classmethod
    def of(
        cls,
        log: Log,
        scores: tuple[Floats, Floats],
        reputations: tuple[Sequence[Stored], Sequence[Stored]],
        liked_from: float,
        item_counts: Floats,
    ) -> Self:
        low, high = log.scale
        scale = RatingScale(float(liked_from), (low + high) / 2, float(high - low or 1))
        counts = log.share(item_counts)
        [(codes, ids)] = log.runner.run("choose items", [partial(_most_rated, log.items, counts)])
        counts.discard()
        return cls(log, scale, scores, list(zip(*reputations, strict=True)), codes, ids)

    def sum_ratings(self, attribute: Attribute) -> RatingSums:
        shape, marks = self._shape(attribute), self._marks(attribute)
        visit = partial(_sum_ratings, marks, self.scale, shape)
        aligned = attribute.members, self.reputations
        sums = self.log.sweep("audit ranking", visit, add_each, *aligned)
        marks.discard()
        return RatingSums(*sums)

    def sum_raters(self, attribute: Attribute, fit: OffsetFit) -> RaterSums:
        """For the classes that `fit` covers, which come first."""
        classes, examined = self._shape(attribute)
        table = np.zeros((classes, examined + 1, 2))
        table[: len(fit.offsets), 1:] = np.transpose([fit.expected, fit.factors])
        marks, fitted = self._marks(attribute), self.log.share(table)
        visit = partial(_sum_raters, marks, self.scale, fitted)
        sums = self.log.sweep("compare opinions", visit, add, attribute.members)
        marks.discard()
        fitted.discard()
        return RaterSums(*sums[:, : len(fit.offsets)])

    def _shape(self, attribute: Attribute) -> tuple[int, int]:
        classes = len(attribute.classes.names)
        return classes, min(len(self.most_rated), MOST_CELLS // classes)

    def _marks(self, attribute: Attribute) -> Stored:
        examined = self.most_rated[: self._shape(attribute)[1]]
        return self.log.share(kernels.mark_items(*self.scores, self.scale.liked_from, examined))


def _most_rated(items: Items, stored: Stored) -> tuple[Ints, list[str]]:
    """Ties go by id, since the items' codes depend on how the log was split."""
    counts, most = stored.load(), min(MOST_ITEMS, items.count)
    candidates = np.flatnonzero(counts >= np.partition(counts, -most)[-most])
    ids = items.as_read().take(from_numpy(candidates))
    keys = pa.RecordBatch.from_arrays([from_numpy(counts[candidates]), ids], ["count", "id"])
    first = pc.select_k_unstable(keys, most, [("count", "descending"), ("id", "ascending")])
    given = items.id_type.restore(ids.take(first), items.integer_like)
    return candidates[values_of(first)], list(map(str, given.to_pylist()))


def _sum_ratings(
    stored: Stored,
    scale: RatingScale,
    shape: tuple[int, int],
    files: list[BlockFile],
    members: list[Members],
    reputations: list[tuple[Stored, Stored]],
) -> RatingSums:
    marks, sums = stored.load(), RatingSums.zeros(*shape)
    for file, of_file, stages in zip(files, members, reputations, strict=True):
        classes, both = of_file.load(), np.column_stack([stage.load() for stage in stages])
        for block, users in file:
            kernels.add_ratings(block, marks, scale, classes[users], both[users], sums)
    return sums


def _sum_raters(
    stored: Stored,
    scale: RatingScale,
    fitted: Stored,
    files: list[BlockFile],
    members: list[Members],
) -> Floats:
    marks, table = stored.load(), fitted.load()
    sums = np.zeros((len(RaterSums._fields), len(table)))
    for file, of_file in zip(files, members, strict=True):
        classes = of_file.load()
        for block, users in file:
            kernels.add_raters(block, marks, scale, classes[users], table, sums)
    return sums
