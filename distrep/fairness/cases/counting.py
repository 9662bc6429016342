"""The first pass over a table of predictions, which counts it for every attribute at once.

A plain audit needs no other. For the rest, it settles the classes and the scores' bins.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Bytes, Codes, Ints
from distrep.classes import Cell
from distrep.errors import InputError, RunFailed
from distrep.fairness.cases import crosstab
from distrep.fairness.cases.binning import ValueSample
from distrep.fairness.cases.crosstab import ABSENT, MAX_CELLS, STATES, CellCounts, Crosstab
from distrep.io.formats.source import Source, Split
from distrep.io.meanings.classes import ClassColumn
from distrep.io.predictions import CaseBatch, Predictions
from distrep.io.tally import Tally
from distrep.runtime.job import Job
from distrep.runtime.plan import Plan
from distrep.runtime.records import InputRecord
from distrep.runtime.runner import Runner

Attributes = Mapping[str, tuple[str, ...]]
"""The columns of each attribute."""

WEIGHT, SCORE = "weight", "score "
"""Among a batch's numbers, the name of the weights, and what each score's name begins with."""

TABLE_CHANGED = "The table changed between two passes over it. Run again once it has settled."

_BATCH_ROWS = 1 << 18
_LEAST_SPLIT_ROWS = 1 << 18
_MOST_SPLIT_ROWS = 1 << 24
_BYTES_PER_VALUE = 64
_BYTES_PER_COUNT = 400


@dataclass
class Counts:
    """What some rows hold. The parts of a table merge with `+`."""

    tally: Tally = field(default_factory=Tally)
    states: Ints = field(default_factory=lambda: np.zeros(STATES, np.int64))
    cells: dict[str, CellCounts] = field(default_factory=dict)
    """By attribute."""
    values: dict[str, Counter[str | None]] = field(default_factory=dict)
    """The rows that have each value of a column that is searched or controlled for."""
    scores: dict[str, ValueSample] = field(default_factory=dict)

    def __add__(self, other: "Counts") -> "Counts":
        def merged(ours: dict, theirs: dict) -> dict:
            return ours | theirs | {key: ours[key] + theirs[key] for key in ours if key in theirs}

        return Counts(
            self.tally + other.tally,
            self.states + other.states,
            merged(self.cells, other.cells),
            merged(self.values, other.values),
            merged(self.scores, other.scores),
        )


@dataclass(frozen=True)
class _Counter:
    """What each task of the pass does."""

    attributes: Attributes
    categories: tuple[str, ...]
    minimum: int
    batch_rows: int
    memory: int

    def count(self, split: Split[CaseBatch]) -> Counts:
        counts = Counts()
        for batch in split.read(self.batch_rows):
            counts.tally += batch.tally
            if not batch.attributes or not rows_in(batch):
                continue
            by_attribute, states = _count_cells(batch, self.attributes)
            counts.states += states
            for name, found in by_attribute.items():
                counts.cells.setdefault(name, Counter()).update(found)
            for name in self.categories:
                counts.values.setdefault(name, Counter()).update(_rows_by(batch.attributes[name]))
            for name in batch.numbers.keys() - {WEIGHT}:
                sample = counts.scores.get(column := name.removeprefix(SCORE), ValueSample())
                counts.scores[column] = sample.fed(batch.numbers[name])
            self._refuse_too_many(counts)
        return counts

    def merge(self, left: Counts, right: Counts) -> Counts:
        self._refuse_too_many(counts := left + right)
        return counts

    def _refuse_too_many(self, counts: Counts) -> None:
        for name, cells in counts.cells.items():
            crosstab.refuse_too_many(name, cells, self.minimum)
        for name, values in counts.values.items():
            if len(values) > MAX_CELLS:
                raise InputError(
                    f"The column {name!r} takes over {MAX_CELLS:,} different values, which is the "
                    "limit. Cut a number into ranges with --bins, or choose a coarser column."
                )
        held = sum(map(len, counts.cells.values())) + sum(map(len, counts.values.values()))
        if held * _BYTES_PER_COUNT > self.memory:
            raise InputError(
                "The attributes take too many different values to be counted within --memory. "
                "Raise it, cut numbers into ranges with --bins, or audit fewer attributes at once."
            )


@dataclass(frozen=True)
class Counting:
    """How a table is to be counted."""

    predictions: Predictions
    splits: list[Split[CaseBatch]]
    row_bytes: int
    counter: _Counter

    @classmethod
    def prepare(
        cls,
        runner: Runner,
        predictions: Predictions,
        attributes: Attributes,
        minimum: int,
        categories: tuple[str, ...] = (),
        numbers: int = 0,
    ) -> "Counting":
        columns = 2 + len(_columns_of(attributes)) + len(categories) + numbers
        row_bytes = _BYTES_PER_VALUE * columns
        # The other half of a task's memory is for what it adds up.
        batch_rows = max(1024, min(_BATCH_ROWS, runner.task_memory // 2 // row_bytes))
        counter = _Counter(attributes, categories, minimum, batch_rows, runner.task_memory)
        return cls(predictions, split_table(runner, predictions.cases), row_bytes, counter)

    @property
    def batch_rows(self) -> int:
        return self.counter.batch_rows

    @property
    def plan(self) -> Plan:
        return Plan(
            rows=self.predictions.cases.estimated_rows,
            tasks=len(self.splits),
            memory_bytes=self.batch_rows * self.row_bytes,
            scratch_bytes=0,
            details={"attributes": ", ".join(self.counter.attributes)},
        )

    def run(self, runner: Runner) -> tuple[Counts, dict[str, Crosstab]]:
        tasks = [partial(self.counter.count, split) for split in self.splits]
        counts = runner.reduce("count", tasks, self.counter.merge)
        self.predictions.check(counts.tally)
        return counts, {
            name: Crosstab.of(name, counts.cells[name], self.counter.minimum)
            for name in self.counter.attributes
        }


def account_for_rows(job: Job, tally: Tally, predictions: Predictions) -> InputRecord:
    """Say where every row went, and save some of the invalid ones in the run."""
    tally.save_examples(job.output)
    used = tally.rows - sum(tally.skipped.values())
    return InputRecord(
        rows=tally.rows, used=used, skipped=dict(tally.skipped), sources=predictions.records
    )


def split_table(runner: Runner, cases: Source[CaseBatch]) -> list[Split[CaseBatch]]:
    """A few tasks for each slot, so that none waits long for the last."""
    share = cases.estimated_rows // (8 * runner.slots)
    return cases.splits(min(max(share, _LEAST_SPLIT_ROWS), _MOST_SPLIT_ROWS))


def rows_in(batch: CaseBatch) -> int:
    return len(next(iter(batch.attributes.values())).codes)


def states_of(batch: CaseBatch) -> Bytes:
    states = np.zeros(rows_in(batch), np.uint8)
    states += ABSENT if batch.label is None else batch.label.view(np.uint8)
    if batch.labelled is not None:
        states[~batch.labelled] = ABSENT
    states *= 3
    states += ABSENT if batch.prediction is None else batch.prediction.view(np.uint8)
    return states


def look_up(batch: CaseBatch, columns: Sequence[str], index_of: Mapping[Cell, int]) -> Codes:
    """In a later pass: the index that the first pass gave to each row's cell."""
    read = [batch.attributes[name] for name in columns]
    numbers, meanings = _number_cells(read)
    cells = crosstab.spell(meanings, [column.spellings for column in read])
    indices = np.array([index_of.get(cell, -1) for cell in cells], np.int32).take(numbers)
    if indices.min(initial=0) < 0:
        raise RunFailed(TABLE_CHANGED)
    return indices


def _count_cells(batch: CaseBatch, attributes: Attributes) -> tuple[dict[str, CellCounts], Ints]:
    """Attributes with few classes are counted together, as one crossing, and then summed apart."""
    states = states_of(batch)
    if not attributes:
        return {}, np.bincount(states, minlength=STATES)
    sizes = (len(batch.attributes[name].spellings) + 1 for name in _columns_of(attributes))
    together = prod(sizes) <= crosstab.DENSE_CELLS
    counts = {}
    for group in [attributes] if together else [{name: attributes[name]} for name in attributes]:
        names = _columns_of(group)
        numbers, meanings = _number_cells([batch.attributes[name] for name in names])
        numbers *= STATES
        numbers += states
        rows = np.bincount(numbers)
        found = np.flatnonzero(rows)
        number, state = np.divmod(found, STATES)
        for attribute, columns in group.items():
            codes = meanings[number][:, [names.index(name) for name in columns]]
            cells = crosstab.spell(codes, [batch.attributes[name].spellings for name in columns])
            counts[attribute] = _sum_by(zip(cells, state.tolist(), strict=True), rows[found])
    return counts, np.bincount(state, rows[found], STATES).astype(np.int64)


def _rows_by(column: ClassColumn) -> dict[str | None, int]:
    rows = np.bincount(column.codes + 1).tolist()
    return {value: n for value, n in zip([None, *column.spellings], rows, strict=False) if n}


def _sum_by(keys: Iterable[tuple[Cell, int]], rows: NDArray) -> CellCounts:
    sums: CellCounts = Counter()
    for key, count in zip(keys, rows.tolist(), strict=True):
        sums[key] += count
    return sums


def _number_cells(columns: Sequence[ClassColumn]) -> tuple[NDArray, NDArray]:
    sizes = [len(column.spellings) for column in columns]
    return crosstab.number_combinations([column.codes for column in columns], sizes)


def _columns_of(attributes: Attributes) -> list[str]:
    return list(dict.fromkeys(name for columns in attributes.values() for name in columns))
