"""The search for the worst-treated subgroups among some columns.

A subgroup is the rows that have given values in one to three columns. Each is set against all other
rows by Fisher's exact test, one-sided. The p-value is multiplied by the number of subgroups tested
(Bonferroni), so a table in which no column matters yields a subgroup at most 5% of the time.

The rows of a subgroup that is found are set aside and the search is repeated, since every subgroup
that overlaps it would otherwise be reported too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from math import log, prod
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Ints, starts_of
from distrep.classes import OTHER, UNKNOWN
from distrep.commands.audit.measures import LEVEL
from distrep.commands.audit.passes.protected import Protected
from distrep.fairness.cases.binning import Levels
from distrep.fairness.cases.counting import Counting, look_up, rows_in, states_of
from distrep.fairness.cases.crosstab import BINARY, outcomes_of
from distrep.fairness.metrics import LABELLED, OUTCOMES, favorable_outcomes, total
from distrep.io.formats.source import Split
from distrep.io.meanings.classes import bin_labels
from distrep.io.predictions import CaseBatch
from distrep.runtime.job import Job

MOST_CONDITIONS = 3
"""With more, the tests are so many that only a huge gap could pass them."""
MOST_FOUND = 3
"""For each harm. Each takes one more pass over the table."""
MOST_LEVELS = 32
"""Of a column of words. The tables grow with the cube of this."""
RANGE_SHARES = np.arange(1, 5) / 5
"""Where a column of numbers is cut. Fifths are large enough to combine with other columns."""
_FEW_NUMBERS = 12
"""A column with no more numbers than this, such as months, is taken to hold codes."""
_TABLES_HELD = 4
"""A task's own, a batch's, and those that wait to be merged."""

Conditions = Mapping[int, int]
"""A level for each of some columns."""


class Harm(NamedTuple):
    name: str
    harmed: tuple[str, ...]
    exposed: tuple[str, ...]

    @property
    def needs_label(self) -> bool:
        return self.exposed != OUTCOMES


def harms_of(favorable: int, has_errors: bool) -> list[Harm]:
    harms = [Harm("unfavourable", favorable_outcomes(1 - favorable), OUTCOMES)]
    if has_errors:
        refused, granted = ("fn", "tp") if favorable else ("fp", "tn")
        harms.append(Harm("wrongly unfavourable", (refused,), (refused, granted)))
        harms.append(Harm("wrong", ("fp", "fn"), LABELLED))
    return harms


def levels_to_search(counts: Mapping[str | None, int], minimum: int) -> Levels:
    """Numbers in five ranges of like size, or else the commonest values and an `(other)`."""
    try:
        numbers = {value: float(value) for value in counts if value is not None}
    except ValueError:
        numbers = {}
    if len(numbers) > _FEW_NUMBERS and np.isfinite(values := list(numbers.values())).all():
        rows = [counts[value] for value in numbers]
        cuts = np.quantile(values, RANGE_SHARES, weights=rows, method="inverted_cdf")
        # Each range ends at its cut, so that a very common value can have a range to itself.
        ordered = np.unique(values)
        edges = np.unique(ordered[np.searchsorted(ordered[:-2], cuts) + 1])
        labels = bin_labels(tuple(edges.tolist()))
        ranges = np.searchsorted(edges, values, side="right")
        name_of = {value: labels[k] for value, k in zip(numbers, ranges, strict=True)}
        return Levels.named(counts, {value: name_of.get(value or "", UNKNOWN) for value in counts})
    levels = Levels.of(counts)
    commonest = np.argsort(-np.array(levels.rows), kind="stable")[:MOST_LEVELS]
    names = {index: levels.names[index] for index in commonest if levels.rows[index] >= minimum}
    return Levels.named(counts, {v: names.get(levels.index_of[(v,)], OTHER) for v in counts})


class Candidate(NamedTuple):
    """A subgroup that is harmed beyond chance, before the privacy rule has seen its figures."""

    harm: Harm
    conditions: Conditions
    inside: Ints
    """Its rows that are spared, and those that are harmed."""
    rest: Ints
    p_adjusted: float


@dataclass(frozen=True)
class Found:
    columns: Mapping[str, Levels] = field(default_factory=dict)
    tested: int = 0
    subgroups: Sequence[Candidate] = ()

    def members(self, batch: CaseBatch) -> Iterator[NDArray[np.bool_]]:
        """For each subgroup, the rows that meet its conditions."""
        columns = list(self.columns.items())
        needed = {k for one in self.subgroups for k in one.conditions}
        codes = {k: look_up(batch, [columns[k][0]], columns[k][1].index_of) for k in needed}
        for one in self.subgroups:
            yield np.all([codes[k] == level for k, level in one.conditions.items()], axis=0)

    def named(self, conditions: Conditions) -> dict[str, str]:
        columns = list(self.columns.items())
        return {columns[k][0]: columns[k][1].names[level] for k, level in conditions.items()}


@dataclass(frozen=True)
class SubgroupSearch:
    columns: dict[str, Levels]
    has_prediction: bool
    minimum: int
    protected: Protected

    def run(self, job: Job, counting: Counting, harms: Sequence[Harm]) -> Found:
        table_bytes = 8 * len(harms) * int(self._starts[-1])
        plan = replace(counting.plan, memory_bytes=_TABLES_HELD * table_bytes)
        job.require(plan)
        runner = job.runner.with_room_for(plan.memory_bytes + counting.plan.memory_bytes)
        set_aside: dict[Harm, list[Conditions]] = {harm: [] for harm in harms}
        subgroups: list[Candidate] = []
        tested = 0
        for _ in range(MOST_FOUND):
            count = partial(self._count, dict(set_aside), counting.batch_rows)
            counts = runner.reduce("search", [partial(count, s) for s in counting.splits], add)
            best = [self._worst(self._tables(row)) for row in counts]
            tested = max(tested, sum(candidates for candidates, _ in best))
            for harm, (_, worst) in zip(list(set_aside), best, strict=True):
                earlier = set_aside.pop(harm)
                if worst and (found := _test(harm, *worst, tested)):
                    subgroups.append(found)
                    set_aside[harm] = [*earlier, worst[0]]
            if not set_aside:
                break
        order = [harm.name for harm in harms]
        subgroups.sort(key=lambda subgroup: order.index(subgroup.harm.name))
        return Found(self.columns, tested, subgroups)

    @property
    def _shapes(self) -> dict[tuple[int, ...], tuple[int, ...]]:
        """For each set of columns, its table's shape. The last axis is whether a row is harmed."""
        sizes = [len(levels.names) for levels in self.columns.values()]
        return {
            chosen: (*(sizes[column] for column in chosen), 2)
            for depth in range(MOST_CONDITIONS + 1)
            for chosen in combinations(range(len(sizes)), depth)
        }

    @property
    def _starts(self) -> Ints:
        return starts_of(np.array([prod(shape) for shape in self._shapes.values()]))

    def _tables(self, counts: Ints) -> dict[tuple[int, ...], Ints]:
        runs = zip(self._shapes.items(), np.split(counts, self._starts[1:-1]), strict=True)
        return {chosen: run.reshape(shape) for (chosen, shape), run in runs}

    def _count(
        self, set_aside: Mapping[Harm, list[Conditions]], batch_rows: int, split: Split[CaseBatch]
    ) -> Ints:
        counts = np.zeros((len(set_aside), self._starts[-1]), np.int64)
        outcomes = outcomes_of(np.eye(9, dtype=np.int64).reshape(-1, 3, 3), self.has_prediction)
        for batch in filter(rows_in, split.read(batch_rows)):
            kept = self.protected.others(batch)
            found = [look_up(batch, [k], levels.index_of) for k, levels in self.columns.items()]
            codes, states = np.stack(found)[:, kept], states_of(batch, "binary", BINARY)[kept]
            for row, (harm, earlier) in zip(counts, set_aside.items(), strict=True):
                counted = total(outcomes, harm.exposed)[states] > 0
                for conditions in earlier:
                    counted &= np.any([codes[k] != level for k, level in conditions.items()], 0)
                harmed = total(outcomes, harm.harmed)[states[counted]]
                _add_rows(self._tables(row), np.ascontiguousarray(codes[:, counted]), harmed)
        return counts

    def _worst(
        self, tables: Mapping[tuple[int, ...], Ints]
    ) -> tuple[int, tuple[Conditions, Ints, Ints] | None]:
        """How many subgroups there are, and the most telling, with its counts and the table's."""
        candidates = list(self._candidates(tables))
        by_depth = np.zeros(MOST_CONDITIONS + 1, np.int64)
        for chosen, places in candidates:
            by_depth[len(chosen)] += len(places)
        best, worst = -np.inf, None
        for chosen, places in candidates:
            counts = tables[chosen][tuple(places.T)]
            # A further condition must explain more than the choice among so many could by luck.
            evidence = _log_likelihood_ratio(counts, tables[()]) - log(by_depth[len(chosen)])
            if evidence.max() > best:
                best, place = evidence.max(), evidence.argmax()
                conditions = dict(zip(chosen, places[place].tolist(), strict=True))
                worst = conditions, counts[place], tables[()]
        return int(by_depth.sum()), worst

    def _candidates(
        self, tables: Mapping[tuple[int, ...], Ints]
    ) -> Iterator[tuple[tuple[int, ...], Ints]]:
        """Subgroups of the minimum size, each of whose conditions also rules out that many rows."""
        named = [np.array(levels.names, object) != OTHER for levels in self.columns.values()]
        for chosen, table in tables.items():
            rows = table.sum(axis=-1)
            allowed = rows >= self.minimum
            for axis, column in enumerate(chosen):
                allowed &= rows.sum(axis=axis, keepdims=True) - rows >= self.minimum
                allowed &= named[column].reshape(-1, *[1] * (len(chosen) - axis - 1))
            if chosen and allowed.any():
                yield chosen, np.argwhere(allowed)


def _test(
    harm: Harm, found: Conditions, inside: Ints, whole: Ints, tested: int
) -> Candidate | None:
    from scipy.stats import hypergeom

    p = tested * hypergeom.sf(inside[1] - 1, whole.sum(), whole[1], inside.sum())
    return Candidate(harm, found, inside, whole - inside, p) if p < LEVEL else None


def _add_rows(tables: Mapping[tuple[int, ...], Ints], codes: NDArray, harmed: Ints) -> None:
    """Each set of columns extends the cell numbers of the set without its first column."""

    def descend(chosen: tuple[int, ...], numbers: Ints) -> None:
        table = tables[chosen]
        table += np.bincount(numbers, minlength=table.size).reshape(table.shape)
        if len(chosen) < MOST_CONDITIONS:
            for column in range(chosen[0] if chosen else len(codes)):
                descend((column, *chosen), numbers + codes[column] * table.size)

    descend((), harmed)


def _log_likelihood_ratio(inside: Ints, whole: Ints) -> NDArray:
    """Of two rates against one (Kulldorff 1997); −∞ for subgroups that are not harmed more."""
    from scipy.special import xlogy

    def fit(counts: Ints) -> NDArray:
        return xlogy(counts, counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1)

    worse = inside[:, 1] / inside.sum(axis=1) > whole[1] / whole.sum()
    return np.where(worse, fit(inside) + fit(whole - inside) - fit(whole), -np.inf)
