"""The passes over a table of cases. The first counts it for every attribute at once.

A plain audit needs no other. For the rest, it settles the classes and the scores' bins.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints
from distrep.classes import Cell, natural_order
from distrep.errors import InputError
from distrep.fairness.cases import coding, crosstab
from distrep.fairness.cases.binning import ValueSample
from distrep.fairness.cases.coding import Cells, look_up, pairs_of, rows_in
from distrep.fairness.cases.crosstab import MAX_CELLS, CellCounts, Crosstab, Outcomes
from distrep.fairness.cases.settings import OutcomeSettings
from distrep.io.formats.source import Source, Split
from distrep.io.inputs.predictions import CaseBatch, Kind, Predictions, canonical
from distrep.io.inputs.table import Store
from distrep.io.tally import Tally
from distrep.runtime.job import Job
from distrep.runtime.plan import Plan
from distrep.runtime.records import InputRecord
from distrep.runtime.runner import Runner

T = TypeVar("T")

Summing = Callable[[CaseBatch, Codes, int], Floats]
"""From a batch, the number of each row's cell and the count of cells, to sums by cell."""

WEIGHT, SCORE = "weight", "score "
"""Among a batch's numbers, the name of the weights, and what each score's name begins with."""

BAD_WEIGHTS = "The weights are all 0, or out of all range. Check --weight-column."

MOST_OUTCOMES = 50
"""Of a multi-class model. Each class's table of labels by predictions grows with its square."""

_BATCH_ROWS = 1 << 18
"""Long enough to spread the cost of Python, and short enough to stay in the processor's cache."""
_LEAST_BATCH_ROWS = 1 << 10
"""With fewer, Python would take longer than the counting."""
_LEAST_SPLIT_ROWS, _MOST_SPLIT_ROWS = 1 << 18, 1 << 24
"""A task is at least one batch, and at most about a second's work."""
_BYTES_PER_VALUE = 64
"""To read and decode one cell."""
_BYTES_PER_COUNT = 400
"""For one entry of a `Counter` whose keys are tuples of text."""
_SUMMED_CELLS = 1 << 11
"""With more, Python would spend longer on each cell's sums than a second pass takes."""


def merged(ours: dict, theirs: dict) -> dict:
    """Two dictionaries as one, with the values of a shared key added up."""
    return ours | theirs | {key: ours[key] + theirs[key] for key in ours if key in theirs}


@dataclass
class Counts:
    """What some rows hold."""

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

    def table(self, outcomes: Outcomes) -> Ints:
        """All rows, shaped [label, prediction]."""
        rows = np.zeros(outcomes.places**2, np.int64)
        for counts in (self.joint, *list(self.cells.values())[:1]):
            for (_, pair), count in counts.items():
                rows[outcomes.state_of(pair)] += count
        return rows.reshape(outcomes.places, -1)


@dataclass(frozen=True)
class Counting:
    """What is to be counted."""

    attributes: Mapping[str, tuple[str, ...]]
    """The columns of each."""
    minimum: int
    kind: Kind = "binary"
    categories: tuple[str, ...] = ()
    """The columns that are searched or controlled for."""
    scores: tuple[str, ...] = ()
    summing: Summing | None = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for own in self.attributes.values() for name in own))

    def parts(self, attribute: str, cells: Iterable[Cell]) -> list[Cell]:
        """One attribute's part of each cell of all columns."""
        places = list(map(self.columns.index, self.attributes[attribute]))
        return [tuple(cell[place] for place in places) for cell in cells]

    def by_attribute(self, counts: Counts) -> dict[str, CellCounts]:
        found = {name: counts.cells.get(name, Counter()).copy() for name in self.attributes}
        for name, own in found.items():
            parts = self.parts(name, [cell for cell, _ in counts.joint])
            for part, ((_, pair), rows) in zip(parts, counts.joint.items(), strict=True):
                own[part, pair] += rows
        return found

    def count(self, memory: int, batch_rows: int, split: Split[CaseBatch]) -> Counts:
        counts = Counts()
        for batch in split.read(batch_rows):
            counts.tally += batch.tally
            if batch.attributes and rows_in(batch):
                self._count_cells(counts, batch)
                self._count_values(counts, batch)
                self._keep_small(counts, memory)
        return counts

    def merge(self, memory: int, left: Counts, right: Counts) -> Counts:
        counts = Counts(
            left.tally + right.tally,
            left.joint + right.joint,
            merged(left.cells, right.cells),
            merged(left.values, right.values),
            merged(left.scores, right.scores),
            left.amounts | right.amounts,
            merged(left.sums, right.sums),
        )
        self._keep_small(counts, memory)
        return counts

    def _count_cells(self, counts: Counts, batch: CaseBatch) -> None:
        """Attributes with few classes are counted together, as one crossing."""
        codes, pairs = pairs_of(batch, self.kind)
        cells = prod(len(batch.attributes[name].spellings) + 1 for name in self.columns)
        if cells > coding.DENSE_CELLS:
            for name, own in self.attributes.items():
                Cells(batch, own).add_to(counts.cells.setdefault(name, Counter()), codes, pairs)
            return
        joint = Cells(batch, self.columns)
        if self.summing and cells <= _SUMMED_CELLS:
            sums = zip(joint.spelled(), self.summing(batch, joint.numbers, cells), strict=True)
            counts.sums = merged(counts.sums, {cell: own for cell, own in sums if own.any()})
        joint.add_to(counts.joint, codes, pairs)

    def _count_values(self, counts: Counts, batch: CaseBatch) -> None:
        for name in self.categories:
            column = batch.attributes[name]
            rows = zip([None, *column.spellings], np.bincount(column.codes + 1), strict=False)
            counts.values.setdefault(name, Counter()).update({k: int(n) for k, n in rows if n})
        for name in self.scores:
            sample = counts.scores.get(name, ValueSample())
            counts.scores[name] = sample.fed(batch.numbers[SCORE + name])
        for role in {"prediction", "label"} - counts.amounts if self.kind == "regression" else ():
            amounts = getattr(batch, role)
            if amounts is not None and (np.abs(amounts * (amounts - 1)) > 0).any():
                counts.amounts.add(role)

    def _keep_small(self, counts: Counts, memory: int) -> None:
        """Take the joint counts apart if they are too many, and refuse what is past a limit."""
        if len(counts.joint) > MAX_CELLS:
            counts.cells, counts.joint, counts.sums = self.by_attribute(counts), Counter(), {}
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
        if held * _BYTES_PER_COUNT > memory:
            raise InputError(
                "The attributes take too many different values to be counted within --memory. "
                "Raise it, cut numbers into ranges with --bins, or audit fewer attributes at once."
            )


class CaseTable:
    """An open table of cases."""

    def __init__(
        self, job: Job, settings: OutcomeSettings, counting: Counting, survey: bool = False
    ) -> None:
        numbers = {SCORE + column: column for column in counting.scores}
        numbers |= {WEIGHT: settings.weight_column} if settings.weight_column else {}
        self.job, self.counting, categories = job, counting, counting.categories
        store = Store(settings.storage_options, job.scratch)
        self.predictions = Predictions(settings, store, numbers, categories, survey, counting.kind)
        row_bytes = _BYTES_PER_VALUE * (2 + len(counting.columns) + len(categories) + len(numbers))
        # The other half of a task's memory is for what it adds up.
        room = job.runner.task_memory // 2 // row_bytes
        self.batch_rows = max(_LEAST_BATCH_ROWS, min(_BATCH_ROWS, room))
        self.splits = split_table(job.runner, self.predictions.cases)
        self.plan = Plan(
            rows=self.predictions.cases.estimated_rows,
            tasks=len(self.splits),
            memory_bytes=self.batch_rows * row_bytes,
            scratch_bytes=0,
            details={"attributes": ", ".join(counting.attributes)},
        )

    def count(self) -> "Cases":
        counting, runner = self.counting, self.job.runner
        count = partial(counting.count, runner.task_memory, self.batch_rows)
        tasks = [partial(count, split) for split in self.splits]
        counts = runner.reduce("count", tasks, partial(counting.merge, runner.task_memory))
        self.predictions.check(tally := counts.tally)
        fixed = {"binary": crosstab.BINARY, "regression": crosstab.AMOUNTS}
        outcomes = fixed.get(counting.kind) or _outcomes_met(tally)
        crosstabs = {
            name: Crosstab.of(name, cells, counting.minimum, outcomes)
            for name, cells in counting.by_attribute(counts).items()
        }
        tally.save_examples(self.job.output)
        read = InputRecord(
            rows=tally.rows,
            used=tally.rows - sum(tally.skipped.values()),
            skipped=dict(tally.skipped),
            sources=self.predictions.records,
        )
        return Cases(self, counts, outcomes, crosstabs, read)


class LeftOut(NamedTuple):
    """Some rows that later passes skip."""

    rows: int
    find: Callable[[CaseBatch], NDArray]
    """Gives a true value for each such row of a batch."""


@dataclass(frozen=True)
class Cases:
    """What the first pass over a table found. `reduce` makes any later one."""

    table: CaseTable
    counts: Counts
    outcomes: Outcomes
    crosstabs: dict[str, Crosstab]
    read: InputRecord
    left_out: tuple[LeftOut, ...] = ()

    def without_small_pools(self) -> "Cases":
        """Later passes skip the rows of a column's `(other)` or `(unknown)`, if it is too small.

        If they were counted, any total less the column's named classes would leave them. The
        privacy rule would then have to withhold a whole class of every other attribute.
        """
        pools = []
        for name, one in self.crosstabs.items():
            small = {i: n for i, n in enumerate(one.classes.sizes) if n < one.classes.minimum}
            if small and len(self.table.counting.attributes[name]) == 1:
                is_small = {k: i in small for k, i in one.class_of_spelling.items()}
                find = partial(look_up, columns=[name], index_of=is_small)
                pools.append(LeftOut(sum(small.values()), find))
        return self.without(pools)

    def without(self, rows: Iterable[LeftOut]) -> "Cases":
        return replace(self, left_out=(*self.left_out, *rows))

    def reduce(
        self,
        stage: str,
        add_up: Callable[[Iterator[CaseBatch]], T],
        merge: Callable[[T, T], T],
        size: int,
    ) -> T:
        """Merge the sums that `add_up` makes of each task's batches, holding `size` bytes."""
        table = self.table
        runner = table.job.runner_with_room(size).with_room_for(size + table.plan.memory_bytes)
        task = partial(_add_up, add_up, table.batch_rows, self.left_out)
        return runner.reduce(stage, [partial(task, split) for split in table.splits], merge)


def _add_up(
    add_up: Callable[[Iterator[CaseBatch]], T],
    batch_rows: int,
    left_out: tuple[LeftOut, ...],
    split: Split[CaseBatch],
) -> T:
    def others(batch: CaseBatch) -> CaseBatch:
        kept = ~np.any([some.find(batch) for some in left_out], axis=0)
        arrays = {role: getattr(batch, role) for role in ("prediction", "label", "labelled")}
        return replace(
            batch,
            attributes={k: replace(c, codes=c.codes[kept]) for k, c in batch.attributes.items()},
            numbers={name: values[kept] for name, values in batch.numbers.items()},
            **{role: values[kept] for role, values in arrays.items() if values is not None},
        )

    batches = filter(rows_in, split.read(batch_rows))
    return add_up(filter(rows_in, map(others, batches)) if left_out else batches)


def split_table(runner: Runner, cases: Source[T]) -> list[Split[T]]:
    """A few tasks for each slot, so that none waits long for the last."""
    share = cases.estimated_rows // (8 * runner.slots)
    return cases.splits(min(max(share, _LEAST_SPLIT_ROWS), _MOST_SPLIT_ROWS))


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
