"""Scored items as any model hands them over, and the order that they are published in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints, starts_of
from distrep.io.arrow import Mask
from distrep.models.order import rank_order


@dataclass(frozen=True)
class ScoredItems:
    """Each array is by item code."""

    rank_scores: Floats
    margins: Floats
    """Half the width of each rank score's 95% interval."""
    columns: Mapping[str, NDArray[Any]]
    """Those that follow `rank_score` in `items.parquet`. `low` and `high` are among them."""
    raw_rank_scores: Floats | None = None
    """Those before harmonization, if there was any."""
    components: Ints | None = None
    """Numbered from 0, where scores can be compared only within a component."""
    placed: Mask | None = None
    """The items that take a place, unless all do."""


class Order(NamedTuple):
    """By row of `items.parquet`."""

    codes: Ints
    ranks: Ints
    """0 for an item that takes no place."""

    @classmethod
    def of(
        cls, rank_scores: Floats, ids: pa.Array, components: Ints | None, placed: Mask | None = None
    ) -> Self:
        """Components follow each other, and ranks start again from 1 in each.

        Items with no place come last.
        """
        codes, ranks = rank_order(rank_scores, ids), np.arange(1, len(ids) + 1)
        if components is None and placed is None:
            return cls(codes, ranks)
        parts = np.zeros(len(ids), np.int64) if components is None else components
        if placed is not None:
            parts = np.where(placed, parts, parts.max() + 1)
        codes = codes[np.argsort(parts[codes], kind="stable")]
        ranks -= starts_of(np.bincount(parts))[parts[codes]]
        return cls(codes, ranks if placed is None else ranks * placed[codes])

    def rows_by_code(self) -> Ints:
        rows = np.empty_like(self.codes)
        rows[self.codes] = np.arange(len(rows))
        return rows
