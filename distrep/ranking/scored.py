"""Scored items as any model hands them over, and the order that they are published in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints, starts_of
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


class Order(NamedTuple):
    """By row of `items.parquet`."""

    codes: Ints
    ranks: Ints

    @classmethod
    def of(cls, rank_scores: Floats, ids: pa.Array, components: Ints | None) -> Self:
        """Components follow each other, and ranks start again from 1 in each."""
        codes, ranks = rank_order(rank_scores, ids), np.arange(1, len(ids) + 1)
        if components is not None:
            codes = codes[np.argsort(components[codes], kind="stable")]
            ranks -= starts_of(np.bincount(components))[components[codes]]
        return cls(codes, ranks)

    def rows_by_code(self) -> Ints:
        rows = np.empty_like(self.codes)
        rows[self.codes] = np.arange(len(rows))
        return rows
