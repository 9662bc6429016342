"""The first pass over a table of predictions, which counts it for every attribute at once.

A plain audit needs no other. For the rest, it settles the classes and the scores' bins.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from math import prod
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints
from distrep.classes import Cell, natural_order
from distrep.errors import InputError, RunFailed
from distrep.fairness.cases import crosstab
from distrep.fairness.cases.binning import ValueSample
from distrep.fairness.cases.crosstab import MAX_CELLS, CellCounts, Crosstab, Outcomes, Pair, Value
from distrep.io.formats.source import Source, Split
from distrep.io.meanings.classes import ClassColumn
from distrep.io.predictions import CaseBatch, Kind, Predictions, canonical
from distrep.io.tally import Tally
from distrep.runtime.job import Job
from distrep.runtime.plan import Plan
from distrep.runtime.records import InputRecord
from distrep.runtime.runner import Runner

B = TypeVar("B")

Attributes = Mapping[str, tuple[str, ...]]
"""The columns of each attribute."""
Summing = Callable[[CaseBatch, Codes, int], Floats]
"""From a batch, the number of each row's cell and the count of cells, to sums by cell."""

WEIGHT, SCORE = "weight", "score "
"""Among a batch's numbers, the name of the weights, and what each score's name begins with."""

TABLE_CHANGED = "The table changed between two passes over it. Run again once it has settled."

MOST_OUTCOMES = 50
"""Of a multi-class model. Each class's table of labels by predictions grows with its square."""

_BATCH_ROWS = 1 << 18
"""Long enough to spread the cost of Python, and short enough to stay in the processor's cache."""
_LEAST_SPLIT_ROWS, _MOST_SPLIT_ROWS = 1 << 18, 1 << 24
"""A task is at least one batch, and at most about a second's work."""
_BYTES_PER_VALUE = 64
"""To read and decode one cell."""
_BYTES_PER_COUNT = 400
"""For one entry of a `Counter` whose keys are tuples of text."""
_DENSE_KEYS = 1 << 20
"""Up to this many possible keys, counting them in an array is faster than sorting them."""
_SUMMED_CELLS = 1 << 11
"""With more, Python would spend longer on each cell's sums than a second pass takes."""
_FIXED_VALUES = {"binary": (0, 1), "regression": (0,), "multiclass": ()}


@dataclass
class Counts:
    """What some rows hold. The parts of a table merge with `+`."""

    tally: Tally = field(default_factory=Tally)
    joint: CellCounts = field(default_factory=Counter)
    """By the columns of all attributes at once, for as long as their combinations are few."""
    cells: dict[str, CellCounts] = field(default_factory=dict)
    """The other rows, by attribute."""
    values: dict[str, Counter[str | None]] = field(default_factory=dict)
    """The rows that have each value of a column that is searched or controlled for."""
    scores: dict[str, ValueSample] = field(default_factory=dict)
    amounts: set[str] = field(default_factory=set)
    """In a regression, whether the prediction and the label have a value other than 0 and 1."""
    sums: dict[Cell, Floats] = field(default_factory=dict)
    """What the pass's `Summing` gave for the cells of `joint`."""

    def __add__(self, other: "Counts") -> "Counts":
        def merged(ours: dict, theirs: dict) -> dict:
            return ours | theirs | {key: ours[key] + theirs[key] for key in ours if key in theirs}

        return Counts(
            self.tally + other.tally,
            self.joint + other.joint,
            merged(self.cells, other.cells),
            merged(self.values, other.values),
            merged(self.scores, other.scores),
            self.amounts | other.amounts,
            merged(self.sums, other.sums),
        )

    def by_attribute(self, attributes: Attributes) -> dict[str, CellCounts]:
        columns, found = columns_of(attributes), {}
        for name, own in attributes.items():
            places = [columns.index(column) for column in own]
            found[name] = counts = self.cells.get(name, Counter()).copy()
            for (cell, pair), rows in self.joint.items():
                counts[tuple(cell[place] for place in places), pair] += rows
        return found

    def table(self, outcomes: Outcomes) -> Ints:
        """All rows, shaped [label, prediction]."""
        rows = np.zeros(outcomes.places**2, np.int64)
        for counts in (self.joint, *list(self.cells.values())[:1]):
            for (_, pair), count in counts.items():
                rows[outcomes.state_of(pair)] += count
        return rows.reshape(outcomes.places, -1)


@dataclass(frozen=True)
class _Counter:
    """What each task of the pass does."""

    kind: Kind
    attributes: Attributes
    categories: tuple[str, ...]
    minimum: int
    batch_rows: int
    memory: int
    summing: Summing | None

    def count(self, split: Split[CaseBatch]) -> Counts:
        counts = Counts()
        for batch in split.read(self.batch_rows):
            counts.tally += batch.tally
            if not batch.attributes or not rows_in(batch):
                continue
            self._count_cells(counts, batch)
            for name in self.categories:
                counts.values.setdefault(name, Counter()).update(_rows_by(batch.attributes[name]))
            for name in batch.numbers.keys() - {WEIGHT}:
                sample = counts.scores.get(column := name.removeprefix(SCORE), ValueSample())
                counts.scores[column] = sample.fed(batch.numbers[name])
            for role in {"prediction", "label"} - counts.amounts:
                if self.kind == "regression" and (amounts := getattr(batch, role)) is not None:
                    counts.amounts |= (
                        {role} if (np.abs(amounts * (amounts - 1)) > 0).any() else set()
                    )
            self._keep_small(counts)
        return counts

    def merge(self, left: Counts, right: Counts) -> Counts:
        self._keep_small(counts := left + right)
        return counts

    def _count_cells(self, counts: Counts, batch: CaseBatch) -> None:
        """Attributes with few classes are counted together, as one crossing."""
        codes, pairs = pairs_of(batch, self.kind)
        columns = [batch.attributes[name] for name in columns_of(self.attributes)]
        if prod(len(column.spellings) + 1 for column in columns) <= crosstab.DENSE_CELLS:
            numbers, meanings = _number_cells(columns, len(codes))
            if self.summing and len(meanings) <= _SUMMED_CELLS:
                cells = crosstab.spell(meanings, [column.spellings for column in columns])
                for cell, sums in zip(cells, self.summing(batch, numbers, len(cells)), strict=True):
                    counts.sums |= {cell: counts.sums.get(cell, 0) + sums} if sums.any() else {}
            _add_cells(counts.joint, columns, numbers, meanings, codes, pairs)
            return
        for name, own in self.attributes.items():
            columns = [batch.attributes[column] for column in own]
            numbered = _number_cells(columns, len(codes))
            _add_cells(counts.cells.setdefault(name, Counter()), columns, *numbered, codes, pairs)

    def _keep_small(self, counts: Counts) -> None:
        """Take the joint counts apart if they are too many, and refuse what is past a limit."""
        if len(counts.joint) > MAX_CELLS:
            counts.cells, counts.joint = counts.by_attribute(self.attributes), Counter()
            counts.sums = {}
        for name, cells in counts.cells.items():
            crosstab.refuse_too_many(name, cells, self.minimum)
        for name, values in counts.values.items():
            if len(values) > MAX_CELLS:
                raise InputError(
                    f"The column {name!r} takes over {MAX_CELLS:,} different values, which is the "
                    "limit. Cut a number into ranges with --bins, or choose a coarser column."
                )
        if self.kind == "multiclass" and len(counts.tally.seen) > MOST_OUTCOMES:
            _outcomes_met(counts.tally)
        held = len(counts.joint) + sum(map(len, counts.cells.values()))
        held += sum(map(len, counts.values.values()))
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
        summing: Summing | None = None,
    ) -> "Counting":
        columns = 2 + len(columns_of(attributes)) + len(categories) + numbers
        row_bytes = _BYTES_PER_VALUE * columns
        # The other half of a task's memory is for what it adds up.
        batch_rows = max(1024, min(_BATCH_ROWS, runner.task_memory // 2 // row_bytes))
        counter = _Counter(
            predictions.kind,
            attributes,
            categories,
            minimum,
            batch_rows,
            runner.task_memory,
            summing,
        )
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

    def run(self, runner: Runner) -> tuple[Counts, Outcomes, dict[str, Crosstab]]:
        tasks = [partial(self.counter.count, split) for split in self.splits]
        counts = runner.reduce("count", tasks, self.counter.merge)
        self.predictions.check(counts.tally)
        outcomes = crosstab.BINARY if self.predictions.kind == "binary" else crosstab.AMOUNTS
        if self.predictions.kind == "multiclass":
            outcomes = _outcomes_met(counts.tally)
        crosstabs = {
            name: Crosstab.of(name, cells, self.counter.minimum, outcomes)
            for name, cells in counts.by_attribute(self.counter.attributes).items()
        }
        return counts, outcomes, crosstabs


def account_for_rows(job: Job, tally: Tally, predictions: Predictions) -> InputRecord:
    """Say where every row went, and save some of the invalid ones in the run."""
    tally.save_examples(job.output)
    used = tally.rows - sum(tally.skipped.values())
    return InputRecord(
        rows=tally.rows, used=used, skipped=dict(tally.skipped), sources=predictions.records
    )


def split_table(runner: Runner, cases: Source[B]) -> list[Split[B]]:
    """A few tasks for each slot, so that none waits long for the last."""
    share = cases.estimated_rows // (8 * runner.slots)
    return cases.splits(min(max(share, _LEAST_SPLIT_ROWS), _MOST_SPLIT_ROWS))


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
    read = [batch.attributes[name] for name in columns]
    numbers, meanings = _number_cells(read, rows_in(batch))
    cells = crosstab.spell(meanings, [column.spellings for column in read])
    indices = np.array([index_of.get(cell, -1) for cell in cells], np.int32).take(numbers)
    if indices.min(initial=0) < 0:
        raise RunFailed(TABLE_CHANGED)
    return indices


def count_keys(keys: NDArray, possible: int) -> tuple[Ints, Ints]:
    """The distinct keys in order, and how often each occurs."""
    if possible > _DENSE_KEYS:
        return np.unique(keys, return_counts=True)
    rows = np.bincount(keys)
    found = np.flatnonzero(rows)
    return found, rows[found]


def _add_cells(
    counts: CellCounts,
    columns: Sequence[ClassColumn],
    numbers: NDArray,
    meanings: NDArray,
    codes: NDArray,
    pairs: list[Pair],
) -> None:
    possible = len(meanings) * len(pairs)
    keys = numbers if possible <= _DENSE_KEYS else numbers.astype(np.int64)
    keys *= len(pairs)
    keys += codes
    keys, rows = count_keys(keys, possible)
    occupied, places = np.unique(keys // len(pairs), return_inverse=True)
    spellings = [column.spellings for column in columns]
    cells = crosstab.spell(meanings[occupied], spellings) or [()]
    for place, pair, count in np.column_stack([places, keys % len(pairs), rows]).tolist():
        counts[cells[place], pairs[pair]] += count


def values_met(tally: Tally, *roles: str) -> dict[str, str]:
    """Each outcome's canonical form, with the shortest of the spellings that the table has."""
    met = sorted((text for role, text in tally.seen if role in roles), key=lambda t: (len(t), t))
    return {canonical(text): text for text in reversed(met)}


def _outcomes_met(tally: Tally) -> Outcomes:
    spelled = values_met(tally, "prediction", "label")
    if len(spelled) > MOST_OUTCOMES:
        raise InputError(
            f"The predictions and labels take {len(spelled):,} values or more, and the limit of "
            f"--kind multiclass is {MOST_OUTCOMES}. Group them or, for amounts, give --kind "
            "regression."
        )
    names = sorted(spelled.values(), key=natural_order)
    places = {text: names.index(spelled[canonical(text)]) for _, text in tally.seen}
    return Outcomes(tuple(names), places)


def _rows_by(column: ClassColumn) -> dict[str | None, int]:
    rows = np.bincount(column.codes + 1).tolist()
    return {value: n for value, n in zip([None, *column.spellings], rows, strict=False) if n}


def _number_cells(columns: Sequence[ClassColumn], rows: int) -> tuple[NDArray, NDArray]:
    if not columns:
        return np.zeros(rows, np.int32), np.empty((1, 0), np.int32)
    sizes = [len(column.spellings) for column in columns]
    return crosstab.number_combinations([column.codes for column in columns], sizes)


def columns_of(attributes: Attributes) -> list[str]:
    return list(dict.fromkeys(name for columns in attributes.values() for name in columns))
