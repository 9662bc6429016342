"""Numbers the rows of a batch by their classes, labels and predictions."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Ints
from distrep.classes import Cell
from distrep.errors import RunFailed
from distrep.fairness.cases.crosstab import CellCounts, Outcomes, Pair, Value
from distrep.io.inputs.predictions import CaseBatch, Kind
from distrep.io.meanings.classes import ClassColumn

TABLE_CHANGED = "The table changed between two passes over it. Run again once it has settled."

DENSE_CELLS = 1 << 14
"""Up to this many, every possible combination gets a number, which spares a sort."""
_DENSE_KEYS = 1 << 20
"""Up to this many possible keys, counting them in an array is faster than sorting them."""
_FIXED_VALUES = {"binary": (0, 1), "regression": (0,), "multiclass": ()}
"""What the codes of labels and predictions stand for, where the batch does not say."""


def rows_in(batch: CaseBatch) -> int:
    return len(next(iter(batch.attributes.values())).codes)


def pairs_of(batch: CaseBatch, kind: Kind) -> tuple[NDArray, list[Pair]]:
    """A code for each row's label and prediction, and the pair that each code stands for."""
    states: NDArray = np.zeros(rows_in(batch), np.int32 if kind == "multiclass" else np.uint8)
    axes: list[list[Value]] = []
    for role, codes in (("label", batch.label), ("prediction", batch.prediction)):
        values: list[Value] = [*batch.values.get(role, _FIXED_VALUES[kind]), None]
        axes.append(values)
        states *= len(values)
        if codes is None:
            states += len(values) - 1
        elif kind != "regression":
            states += codes.view(states.dtype)
        if role == "label" and batch.labelled is not None:
            states[~batch.labelled] = len(values) - 1
    return states, list(product(axes[0], axes[1]))


def states_of(batch: CaseBatch, kind: Kind, outcomes: Outcomes) -> NDArray:
    """In a later pass: each row's place in the flattened table of [label, prediction]."""
    codes, pairs = pairs_of(batch, kind)
    if kind != "multiclass":
        return codes
    try:
        return np.array(list(map(outcomes.state_of, pairs)), np.int32).take(codes)
    except KeyError:
        raise RunFailed(TABLE_CHANGED) from None


def look_up(batch: CaseBatch, columns: Sequence[str], index_of: Mapping[Cell, int]) -> Codes:
    """In a later pass: the index that the first pass gave to each row's cell."""
    cells: list[Cell]
    if len(columns) == 1:  # Its codes serve as they are, since −1 wraps round to the last cell.
        column = batch.attributes[columns[0]]
        numbers, cells = column.codes, [(value,) for value in (*column.spellings, None)]
    else:
        crossed = Cells(batch, columns)
        numbers, cells = crossed.numbers, crossed.spelled()
    found = np.array([index_of.get(cell, -1) for cell in cells], np.int32)
    indices = found.take(numbers, mode="wrap")
    if indices.min(initial=0) < 0:
        raise RunFailed(TABLE_CHANGED)
    return indices


def count_keys(keys: NDArray, possible: int, weights: Ints | None = None) -> tuple[Ints, Ints]:
    """The distinct keys in order, and the rows or the weight of each."""
    if possible <= _DENSE_KEYS:
        rows = np.bincount(keys, weights)
        found = np.flatnonzero(rows > 0)
        return found, rows[found].astype(np.int64)
    if weights is None:
        return np.unique(keys, return_counts=True)
    # Asking for the index makes NumPy use a stable sort, which merges sorted runs in one sweep.
    found, _, places = np.unique(keys, return_index=True, return_inverse=True)
    return found, np.bincount(places, weights).astype(np.int64)


class Cells:
    """A batch's rows, numbered by their values in some columns."""

    def __init__(self, batch: CaseBatch, columns: Sequence[str]) -> None:
        # An audit may have no attribute, and then all rows share one cell.
        read = [batch.attributes[name] for name in columns]
        self._read = read or [ClassColumn(np.full(rows_in(batch), -1, np.int32), [])]
        self.numbers, self._meanings = number_combinations(
            [column.codes for column in self._read], [len(one.spellings) for one in self._read]
        )

    def spelled(self, numbers: Ints | slice = slice(None)) -> list[Cell]:
        """The cell that each number stands for."""
        columns = [
            np.array([*column.spellings, None], dtype=object)[codes]
            for column, codes in zip(self._read, self._meanings[numbers].T, strict=True)
        ]
        return list(zip(*columns, strict=True))

    def add_to(self, counts: CellCounts, codes: NDArray, pairs: list[Pair]) -> None:
        """Count the rows by cell and pair. This uses up `numbers`."""
        possible = len(self._meanings) * len(pairs)
        keys = self.numbers if possible <= _DENSE_KEYS else self.numbers.astype(np.int64)
        keys *= len(pairs)
        keys += codes
        keys, rows = count_keys(keys, possible)
        occupied, places = np.unique(keys // len(pairs), return_inverse=True)
        cells = self.spelled(occupied)
        for place, pair, count in np.column_stack([places, keys % len(pairs), rows]).tolist():
            counts[cells[place], pairs[pair]] += count


def number_combinations(codes: Sequence[NDArray], sizes: Sequence[int]) -> tuple[NDArray, NDArray]:
    """Number the combinations of columns whose codes run from −1 to `size` − 1.

    Returns each row's number, and the codes that each number stands for, shaped [number, column].
    """
    numbers: NDArray = codes[0] + 1
    meanings = np.arange(-1, sizes[0])[:, None]
    for column, size in zip(codes[1:], sizes[1:], strict=True):
        radix = size + 1
        if len(meanings) * radix <= DENSE_CELLS:
            numbers *= radix
            numbers += column
            numbers += 1
            kept = np.arange(len(meanings) * radix)
        else:
            kept, numbers = np.unique(numbers * np.int64(radix) + column + 1, return_inverse=True)
        meanings = np.column_stack([meanings[kept // radix], kept % radix - 1])
    return numbers, meanings
