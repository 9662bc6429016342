"""Bins for scores and levels for other columns, which no order or layout of rows can change."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Bytes, Codes, Floats
from distrep.classes import UNKNOWN, Cell, natural_order, unify_spellings
from distrep.fairness.cases.coding import look_up
from distrep.io.inputs.predictions import CaseBatch

MOST_BINS = 1 << 16
"""With this many, counting the scores of one bin as tied moves an AUC by under 0.00002."""
_MOST_CELLS = 1 << 20
"""Bins times classes, which bounds the size of a histogram."""
_MANY_ROWS, _BINS_FOR_MANY_ROWS = 1 << 23, 1 << 12
"""A long table is much faster with a histogram that stays in the processor's cache."""
_FEW_VALUES = 12
"""A score with no more values than this, such as a decile, gets a band for each."""
_MIXER = 0x9E3779B97F4A7C15
"""2⁶⁴ over the golden ratio. It is odd, so multiplying by it can be undone."""


def bins_for(classes: int, rows: int) -> int:
    return min(MOST_BINS if rows < _MANY_ROWS else _BINS_FOR_MANY_ROWS, _MOST_CELLS // classes)


@dataclass(frozen=True)
class ValueSample:
    """The `MOST_BINS` + 1 distinct values with the smallest hashes, or all if there are fewer."""

    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    low: float = np.inf
    high: float = -np.inf

    def fed(self, values: NDArray) -> "ValueSample":
        """With these values as well. NaN is no value."""
        values = np.add(values, 0.0, dtype=np.float64)  # A copy to hash in place, without −0.
        if np.isnan(low := values.min()):
            values = values[~np.isnan(values)]
            low = values.min(initial=np.inf)
        high = values.max(initial=-np.inf)
        hashes = _hash(values.view(np.uint64), _MIXER)
        if len(self.hashes) > MOST_BINS:
            hashes = hashes[hashes < self.hashes[-1]]
        return self + ValueSample(_distinct(np.sort(hashes))[: MOST_BINS + 1], low, high)

    def __add__(self, other: "ValueSample") -> "ValueSample":
        # A stable sort merges two sorted runs in one sweep.
        merged = np.sort(np.concatenate([self.hashes, other.hashes]), kind="stable")
        hashes = _distinct(merged)[: MOST_BINS + 1]
        return ValueSample(hashes, min(self.low, other.low), max(self.high, other.high))

    def values(self, most: int) -> Floats:
        return np.sort(_hash(self.hashes[:most].copy(), pow(_MIXER, -1, 2**64)).view(np.float64))


def _hash(words: NDArray[np.uint64], multiplier: int) -> NDArray[np.uint64]:
    """Mix in place. The multiplier's inverse modulo 2⁶⁴ undoes it."""
    words ^= words >> np.uint64(32)
    words *= np.uint64(multiplier)
    words ^= words >> np.uint64(32)
    return words


def _distinct(ascending: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Several times as fast as `np.unique`, which builds a hash table."""
    is_new = np.ones(len(ascending), bool)
    is_new[1:] = ascending[1:] != ascending[:-1]
    return ascending[is_new]


@dataclass(frozen=True)
class ScoreBins:
    """Narrow bins for the AUC and the median, and wide bands for what is shown.

    Bin b holds the scores from `edges[b]` up to the next edge. Bands are cut at `thresholds`,
    each of which is an edge too.
    """

    edges: Floats
    thresholds: Floats
    exact: bool
    """Whether each bin holds one value."""
    is_probability: bool

    @classmethod
    def of(cls, sample: ValueSample, most: int) -> Self:
        values = sample.values(most)
        is_probability = sample.low >= 0 and sample.high <= 1
        if len(values) <= _FEW_VALUES:
            thresholds = values[1:]
        elif is_probability and sample.high - sample.low > 0.5:
            thresholds = np.arange(1, 10) / 10
        else:
            thresholds = rounded_apart(np.quantile(values, np.arange(1, 10) / 10))
        with np.errstate(over="ignore"):
            if (values.astype(np.float32) == values).all():  # So that a float32 0.7 reaches 0.7.
                thresholds = thresholds.astype(np.float32).astype(np.float64)
        exact = len(sample.hashes) <= most
        # A sample of distinct values can miss common ones that lie apart, such as 0 and 1 for
        # cases that a rule decided. Equal steps across the range keep those in bins of their own.
        steps = np.linspace(0, 1, 1 if exact else most // 8)
        grid = (sample.low * (1 - steps) + sample.high * steps).clip(sample.low, sample.high)
        edges = np.unique(np.concatenate([grid, values, thresholds]))
        return cls(edges, thresholds, exact, bool(is_probability))

    @property
    def band_of_bin(self) -> Bytes:
        return np.searchsorted(self.thresholds, self.edges, side="right").astype(np.uint8)


def rounded_apart(ascending: Floats) -> Floats:
    """To the fewest significant digits, from two, that keep the numbers apart."""
    for digits in range(2, 17):
        rounded = np.array([float(f"{number:.{digits}g}") for number in ascending])
        if (np.diff(rounded) > 0).all():
            return rounded
    return np.unique(ascending)


@dataclass(frozen=True)
class Levels:
    """The values of a column that is searched or controlled for, with letter case unified."""

    column: str
    names: list[str]
    rows: list[int]
    index_of: dict[Cell, int]

    @classmethod
    def of(cls, column: str, counts: Mapping[str | None, int]) -> Self:
        commonest = unify_spellings({value: n for value, n in counts.items() if value is not None})
        return cls.named(column, counts, lambda value: commonest.get(value or "", UNKNOWN))

    @classmethod
    def named(
        cls, column: str, counts: Mapping[str | None, int], name_of: Callable[..., str]
    ) -> Self:
        rows: Counter[str] = Counter()
        for value, count in counts.items():
            rows[name_of(value)] += count
        names = sorted(rows, key=natural_order)
        position = {name: index for index, name in enumerate(names)}
        index_of: dict[Cell, int] = {(value,): position[name_of(value)] for value in counts}
        return cls(column, names, [rows[name] for name in names], index_of)

    def codes(self, batch: CaseBatch) -> Codes:
        return look_up(batch, [self.column], self.index_of)
