"""Rows counted by cell, label and prediction: the one table that an audit needs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Ints
from distrep.classes import MAX_CLASSES, Cell, Classes, pool, unify_spellings
from distrep.errors import InputError
from distrep.fairness.population import values_of_each_column

MAX_CELLS = 100_000
"""Distinct values of one attribute, or combinations in one crossing, before pooling."""

ABSENT = -1
"""Along an axis of labels or of predictions, the last place holds the rows that have none."""

Value = int | str | None
"""A label or a prediction: 0 or 1, an outcome as it is spelled, or `None` if there is none. Every
amount counts as 0."""
Pair = tuple[Value, Value]
"""A label and a prediction."""

CellCounts = Counter[tuple[Cell, Pair]]
"""Rows by cell, as spelled, and by label and prediction. Parts merge with `+`."""


@dataclass(frozen=True)
class Outcomes:
    """The values that labels and predictions take in the whole table."""

    names: tuple[str, ...]
    index_of: Mapping[Value, int]

    @property
    def places(self) -> int:
        """The length of an axis of labels or of predictions."""
        return len(self.names) + 1

    def state_of(self, pair: Pair) -> int:
        """Its place in a flattened table of [label, prediction]."""
        label, prediction = (len(self.names) if one is None else self.index_of[one] for one in pair)
        return label * self.places + prediction


BINARY = Outcomes(("0", "1"), {0: 0, 1: 1})
AMOUNTS = Outcomes(("amount",), {0: 0})


def outcomes_of(table: NDArray, has_prediction: bool) -> NDArray:
    """From a binary table of [..., label, prediction] to one of [..., `metrics.OUTCOMES`].

    Without predictions, the labels stand in for them, and there is nothing to hold them against.
    """
    if has_prediction:
        return table[..., :ABSENT].reshape(*table.shape[:-2], -1)
    labels = table[..., :ABSENT, ABSENT]
    return np.concatenate([np.zeros_like(labels), np.zeros_like(labels), labels], axis=-1)


def refuse_too_many(attribute: str, counts: CellCounts, minimum: int) -> None:
    """Counts only grow, so a part of a table can show that the whole is past a limit."""
    if len(counts) <= MAX_CLASSES:
        return
    sizes: Counter[Cell] = Counter()
    for (cell, _), rows in counts.items():
        sizes[cell] += rows
    if len(sizes) > MAX_CELLS:
        raise InputError(
            f"The attribute {attribute!r} takes over {MAX_CELLS:,} different values, which is the "
            "limit. Cut a number into ranges with --bins, or cross fewer columns."
        )
    # Spellings may yet merge into one class, so only a clear excess is worth the full check.
    if sum(rows >= minimum for rows in sizes.values()) > 2 * MAX_CLASSES:
        unsplit: CellCounts = Counter({(cell, (None, None)): rows for cell, rows in sizes.items()})
        Crosstab.of(attribute, unsplit, minimum, AMOUNTS)


@dataclass(frozen=True)
class Crosstab:
    """The whole table's counts for one attribute, with letter case unified."""

    cells: list[Cell]
    counts: Ints
    """Shaped [cell, label, prediction]."""
    classes: Classes
    position: dict[Cell, int]
    """Where each cell, in any of its spellings, is in `cells`."""

    @classmethod
    def of(cls, attribute: str, spelled: CellCounts, minimum: int, outcomes: Outcomes) -> Self:
        unified = _unify(spelled)
        cells = sorted(set(unified.values()), key=repr)
        place = {cell: index for index, cell in enumerate(cells)}
        position = {spelling: place[cell] for spelling, cell in unified.items()}
        counts = np.zeros((len(cells), outcomes.places**2), dtype=np.int64)
        for (cell, pair), rows in spelled.items():
            counts[position[cell], outcomes.state_of(pair)] += rows
        sizes = dict(zip(cells, counts.sum(axis=1).tolist(), strict=True))
        table = counts.reshape(-1, outcomes.places, outcomes.places)
        return cls(cells, table, pool(attribute, sizes, minimum), position)

    @property
    def sizes(self) -> dict[Cell, int]:
        return dict(zip(self.cells, self.counts.sum(axis=(1, 2)).tolist(), strict=True))

    @property
    def known(self) -> NDArray[np.bool_]:
        """The cells with a value in every column. Only these are combinations."""
        return np.array([None not in cell for cell in self.cells])

    @property
    def combinations(self) -> int:
        """How many are possible, occupied or not."""
        return prod(map(len, values_of_each_column(self.cells)))

    @property
    def class_of(self) -> Ints:
        return np.array([self.classes.index_of[cell] for cell in self.cells])

    @property
    def class_of_spelling(self) -> dict[Cell, int]:
        class_of = self.class_of.tolist()
        return {cell: class_of[place] for cell, place in self.position.items()}

    def by_class(self, by_cell: NDArray) -> NDArray:
        """Sum an array with one entry per cell into one with an entry per class."""
        shape = len(self.classes.names), *by_cell.shape[1:]
        sums = np.zeros(shape, np.result_type(by_cell, np.int64))
        np.add.at(sums, self.class_of, by_cell)
        return sums


def _unify(spelled: CellCounts) -> dict[Cell, Cell]:
    columns: list[Counter[str]] = [Counter() for _ in next(iter(spelled))[0]]
    for (cell, _), rows in spelled.items():
        for column, value in zip(columns, cell, strict=True):
            if value is not None:
                column[value] += rows
    commonest = [unify_spellings(column) for column in columns]
    return {
        cell: tuple(value and names[value] for names, value in zip(commonest, cell, strict=True))
        for cell, _ in spelled
    }
