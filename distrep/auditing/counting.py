"""One pass over a table of predictions, which counts it for every attribute at once."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np
from numpy.typing import NDArray

from distrep.auditing import crosstab
from distrep.auditing.crosstab import CellCounts, Crosstab
from distrep.classes import Cell
from distrep.io.classes import ClassColumn
from distrep.io.predictions import CaseBatch, Predictions
from distrep.io.source import Source, Split
from distrep.io.tally import Tally
from distrep.runtime.plan import Plan
from distrep.runtime.runner import Runner

Attributes = Mapping[str, tuple[str, ...]]
"""The columns of each attribute."""

_BATCH_ROWS = 1 << 18
_LEAST_SPLIT_ROWS = 1 << 18
_MOST_SPLIT_ROWS = 1 << 24
_BYTES_PER_VALUE = 64


@dataclass(frozen=True)
class Counting:
    """How a table is to be counted."""

    predictions: Predictions
    attributes: Attributes
    minimum: int
    splits: list[Split[CaseBatch]]
    batch_rows: int
    row_bytes: int

    @classmethod
    def prepare(
        cls, runner: Runner, predictions: Predictions, attributes: Attributes, minimum: int
    ) -> "Counting":
        row_bytes = _BYTES_PER_VALUE * (2 + len(_columns_of(attributes)))
        batch_rows = max(1024, min(_BATCH_ROWS, runner.task_memory // row_bytes))
        splits = split_table(runner, predictions.cases)
        return cls(predictions, attributes, minimum, splits, batch_rows, row_bytes)

    @property
    def plan(self) -> Plan:
        return Plan(
            rows=self.predictions.cases.estimated_rows,
            tasks=len(self.splits),
            memory_bytes=self.batch_rows * self.row_bytes,
            scratch_bytes=0,
            details={"attributes": ", ".join(self.attributes)},
        )

    def run(self, runner: Runner) -> tuple[Tally, dict[str, Crosstab]]:
        count = partial(_count, self.attributes, self.minimum, self.batch_rows)
        tasks = [partial(count, split) for split in self.splits]
        tally, counts = runner.reduce("count", tasks, partial(_merge, self.minimum))
        self.predictions.check(tally)
        return tally, {name: Crosstab.of(name, counts[name], self.minimum) for name in counts}


def split_table(runner: Runner, cases: Source[CaseBatch]) -> list[Split[CaseBatch]]:
    """A few tasks for each slot, so that none waits long for the last."""
    share = cases.estimated_rows // (8 * runner.slots)
    return cases.splits(min(max(share, _LEAST_SPLIT_ROWS), _MOST_SPLIT_ROWS))


_Part = tuple[Tally, dict[str, CellCounts]]


def _count(attributes: Attributes, minimum: int, batch_rows: int, split: Split[CaseBatch]) -> _Part:
    tally = Tally()
    counts: dict[str, CellCounts] = {name: Counter() for name in attributes}
    for batch in split.read(batch_rows):
        tally += batch.tally
        for name, found in _count_batch(batch, attributes).items():
            counts[name].update(found)
            crosstab.refuse_too_many(name, counts[name], minimum)
    return tally, counts


def _merge(minimum: int, left: _Part, right: _Part) -> _Part:
    counts = {name: left[1][name] + right[1][name] for name in left[1]}
    for name in counts:
        crosstab.refuse_too_many(name, counts[name], minimum)
    return left[0] + right[0], counts


def _count_batch(batch: CaseBatch, attributes: Attributes) -> dict[str, CellCounts]:
    """Attributes with few classes are counted together, as one crossing, and then summed apart."""
    combinations = prod(len(column.spellings) + 1 for column in batch.attributes.values())
    together = combinations <= crosstab.DENSE_CELLS
    counts = {}
    for group in [attributes] if together else [{name: attributes[name]} for name in attributes]:
        names = _columns_of(group)
        numbers, meanings = number_cells([batch.attributes[name] for name in names])
        for flag in (batch.label, batch.prediction):
            numbers *= 2
            if flag is not None:
                numbers += flag
        rows = np.bincount(numbers)
        found = np.flatnonzero(rows)
        for attribute, columns in group.items():
            codes = meanings[found // 4][:, [names.index(name) for name in columns]]
            cells = crosstab.spell(codes, [batch.attributes[name].spellings for name in columns])
            counts[attribute] = _sum_by(zip(cells, (found % 4).tolist(), strict=True), rows[found])
    return counts


def _sum_by(keys: Iterable[tuple[Cell, int]], rows: NDArray) -> CellCounts:
    sums: CellCounts = Counter()
    for key, count in zip(keys, rows.tolist(), strict=True):
        sums[key] += count
    return sums


def number_cells(columns: Sequence[ClassColumn]) -> tuple[NDArray, NDArray]:
    sizes = [len(column.spellings) for column in columns]
    return crosstab.number_combinations([column.codes for column in columns], sizes)


def _columns_of(attributes: Attributes) -> list[str]:
    return list(dict.fromkeys(name for columns in attributes.values() for name in columns))
