"""The two passes over the ratings that an attribute takes."""

from collections.abc import Sequence
from functools import partial
from operator import add
from typing import NamedTuple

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


class Examined(NamedTuple):
    """The most rated items, from the top down."""

    codes: Ints
    ids: list[str]

    @classmethod
    def of(cls, log: Log, item_counts: Floats) -> "Examined":
        counts = log.share(item_counts)
        [found] = log.runner.run("choose items", [partial(_most_rated, log.items, counts)])
        counts.discard()
        return found


class RatingPasses(NamedTuple):
    log: Log
    attribute: Attribute
    scale: RatingScale
    marks: Stored
    shape: tuple[int, int]
    """The classes, and the items on which they are compared."""

    @classmethod
    def of(
        cls, log: Log, name: str, scores: tuple[Floats, Floats], liked_from: float, items: Ints
    ) -> "RatingPasses":
        (low, high), attribute = log.scale, log.attributes[name]
        scale = RatingScale(float(liked_from), (low + high) / 2, float(high - low or 1))
        classes = len(attribute.classes.names)
        items = items[: MOST_CELLS // classes]
        marks = log.share(kernels.mark_items(*scores, liked_from, items))
        return cls(log, attribute, scale, marks, (classes, len(items)))

    def sum_ratings(self, before: Sequence[Stored], after: Sequence[Stored]) -> RatingSums:
        """With the reputations before harmonization, and after."""
        visit = partial(_sum_ratings, self.marks, self.scale, self.shape)
        aligned = self.attribute.members, before, after
        return RatingSums(*self.log.sweep("audit ranking", visit, add_each, *aligned))

    def sum_raters(self, fit: OffsetFit) -> RaterSums:
        """For the classes that `fit` covers, which come first."""
        table = np.zeros((self.shape[0], self.shape[1] + 1, 2))
        table[: len(fit.offsets), 1:] = np.transpose([fit.expected, fit.factors])
        visit = partial(_sum_raters, self.marks, self.scale, fitted := self.log.share(table))
        sums = self.log.sweep("compare opinions", visit, add, self.attribute.members)
        fitted.discard()
        return RaterSums(*sums[:, : len(fit.offsets)])


def _most_rated(items: Items, stored: Stored) -> Examined:
    """Ties go by id, since the items' codes depend on how the log was split."""
    counts, most = stored.load(), min(MOST_ITEMS, items.count)
    candidates = np.flatnonzero(counts >= np.partition(counts, -most)[-most])
    ids = items.as_read().take(from_numpy(candidates))
    keys = pa.RecordBatch.from_arrays([from_numpy(counts[candidates]), ids], ["count", "id"])
    first = pc.select_k_unstable(keys, most, [("count", "descending"), ("id", "ascending")])
    given = items.id_type.restore(ids.take(first), items.integer_like)
    return Examined(candidates[values_of(first)], list(map(str, given.to_pylist())))


def _sum_ratings(
    stored: Stored,
    scale: RatingScale,
    shape: tuple[int, int],
    files: list[BlockFile],
    members: list[Members],
    *reputations: list[Stored],
) -> RatingSums:
    marks, sums = stored.load(), RatingSums.zeros(*shape)
    for file, of_file, *stages in zip(files, members, *reputations, strict=True):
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
