"""The search for the worst-treated subgroups among some columns.

A subgroup is the rows that have given values in one to three columns. Each is set against all other
rows by Fisher's exact test, one-sided. The p-value is multiplied by the number of subgroups tested
(Bonferroni), so a table in which no column matters yields a subgroup at most 5% of the time.

The rows of a subgroup that is found are set aside and the search is repeated, since every subgroup
that overlaps it would otherwise be reported too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from math import log, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Ints, starts_of
from distrep.classes import OTHER, UNKNOWN
from distrep.commands.audit.publication import SUBGROUP, Publication
from distrep.commands.audit.results import Search, Subgroup
from distrep.commands.audit.settings import AuditSettings
from distrep.fairness.cases.binning import Levels
from distrep.fairness.cases.coding import states_of
from distrep.fairness.cases.counting import Cases, merged
from distrep.fairness.cases.crosstab import BINARY, outcomes_of
from distrep.fairness.metrics import LABELLED, OUTCOMES, favorable_outcomes
from distrep.fairness.privacy import Condition
from distrep.fairness.rates import LEVEL, Rate, total
from distrep.io.inputs.predictions import CaseBatch
from distrep.io.meanings.classes import bin_labels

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


def _harms(settings: AuditSettings) -> list[Harm]:
    harms = [Harm("unfavourable", favorable_outcomes(1 - settings.favored), OUTCOMES)]
    if settings.prediction and settings.label:
        refused, granted = ("fn", "tp") if settings.favored else ("fp", "tn")
        harms.append(Harm("wrongly unfavourable", (refused,), (refused, granted)))
        harms.append(Harm("wrong", ("fp", "fn"), LABELLED))
    return harms


def levels_to_search(column: str, counts: Mapping[str | None, int], minimum: int) -> Levels:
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
        return Levels.named(column, counts, lambda value: name_of.get(value, UNKNOWN))
    levels = Levels.of(column, counts)
    commonest = np.argsort(-np.array(levels.rows), kind="stable")[:MOST_LEVELS]
    names = {index: levels.names[index] for index in commonest if levels.rows[index] >= minimum}
    return Levels.named(column, counts, lambda v: names.get(levels.index_of[(v,)], OTHER))


class Candidate(NamedTuple):
    """A subgroup that is harmed more than the rest. The privacy rule has not seen it yet."""

    harm: Harm
    conditions: Conditions
    inside: Ints
    """Its rows that are spared, and those that are harmed."""
    rest: Ints
    p: float


@dataclass
class SubgroupSearch:
    columns: Sequence[Levels] = ()
    has_prediction: bool = True
    minimum: int = 1
    tested: int = 0
    found: list[Candidate] = field(default_factory=list)

    @classmethod
    def run(cls, cases: Cases, settings: AuditSettings) -> "SubgroupSearch":
        values, minimum = cases.counts.values, settings.min_class_size
        columns = [levels_to_search(name, values[name], minimum) for name in settings.search]
        search, harms = cls(columns, bool(settings.prediction), minimum), _harms(settings)
        size = _TABLES_HELD * 8 * len(harms) * int(search._starts[-1])
        set_aside: dict[Harm, list[Conditions]] = {harm: [] for harm in harms}
        for _ in range(MOST_FOUND):
            counts = cases.reduce("search", partial(search._count, set_aside), merged, size)
            worst = {harm: search._worst(harm, search._tables(counts[harm])) for harm in set_aside}
            search.tested = max(search.tested, sum(tried for tried, _ in worst.values()))
            adjusted = [one._replace(p=one.p * search.tested) for _, one in worst.values() if one]
            found = [one for one in adjusted if one.p < LEVEL]
            search.found += found
            if not (set_aside := {f.harm: [*set_aside[f.harm], f.conditions] for f in found}):
                break
        search.found.sort(key=lambda one: harms.index(one.harm))
        return search

    def members(self, batch: CaseBatch) -> Iterator[NDArray[np.bool_]]:
        """For each subgroup, the rows that meet its conditions."""
        needed = {k for one in self.found for k in one.conditions}
        codes = {k: self.columns[k].codes(batch) for k in needed}
        for one in self.found:
            yield np.all([codes[k] == level for k, level in one.conditions.items()], axis=0)

    def record(self, publication: Publication) -> Search:
        """A subgroup that may show no figure is still named, as a class keeps its verdict."""
        subgroups, names = [], [levels.column for levels in self.columns]
        for k, (harm, conditions, inside, rest, p) in enumerate(self.found):
            earlier: Condition = {(SUBGROUP, j): 0 for j in range(k) if self.found[j].harm == harm}
            is_error = harm.exposed != OUTCOMES
            admit = publication.admit_errors if is_error else publication.outcomes.admit
            figures: dict[str, Any] = {}
            if admit({**earlier, (SUBGROUP, k): 1}):
                rate = Rate(inside[1], inside.sum(), inside.sum())
                figures = {"rows": rate.whole, "rate": rate.value, "interval": rate.interval}
                if admit({**earlier, (SUBGROUP, k): 0}):
                    figures |= {"rate_of_rest": rest[1] / rest.sum(), "p_adjusted": p}
            named = {names[j]: self.columns[j].names[level] for j, level in conditions.items()}
            subgroups.append(Subgroup(harm=harm.name, conditions=named, **figures))
        return Search(columns=names, tested=self.tested, subgroups=subgroups)

    @property
    def _shapes(self) -> dict[tuple[int, ...], tuple[int, ...]]:
        """For each set of columns, its table's shape. The last axis is whether a row is harmed."""
        sizes = [len(levels.names) for levels in self.columns]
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
        self, set_aside: Mapping[Harm, list[Conditions]], batches: Iterator[CaseBatch]
    ) -> dict[Harm, Ints]:
        counts = {harm: np.zeros(self._starts[-1], np.int64) for harm in set_aside}
        outcomes = outcomes_of(np.eye(9, dtype=np.int64).reshape(-1, 3, 3), self.has_prediction)
        for batch in batches:
            codes = np.stack([levels.codes(batch) for levels in self.columns])
            states = states_of(batch, "binary", BINARY)
            for harm, earlier in set_aside.items():
                counted = total(outcomes, harm.exposed)[states] > 0
                for conditions in earlier:
                    counted &= np.any([codes[k] != level for k, level in conditions.items()], 0)
                harmed = total(outcomes, harm.harmed)[states[counted]]
                _add_rows(self._tables(counts[harm]), codes.compress(counted, axis=1), harmed)
        return counts

    def _worst(
        self, harm: Harm, tables: Mapping[tuple[int, ...], Ints]
    ) -> tuple[int, Candidate | None]:
        """How many subgroups there are, and the most telling, with its own p-value."""
        from scipy.stats import hypergeom

        candidates, whole = list(self._candidates(tables)), tables[()]
        by_depth = np.zeros(MOST_CONDITIONS + 1, np.int64)
        for chosen, places in candidates:
            by_depth[len(chosen)] += len(places)
        best, worst = -np.inf, None
        for chosen, places in candidates:
            counts = tables[chosen][tuple(places.T)]
            # A further condition must explain more than the choice among so many could by luck.
            evidence = _log_likelihood_ratio(counts, whole) - log(by_depth[len(chosen)])
            if evidence.max() > best:
                best, inside = evidence.max(), counts[place := evidence.argmax()]
                conditions = dict(zip(chosen, places[place].tolist(), strict=True))
                p = hypergeom.sf(inside[1] - 1, whole.sum(), whole[1], inside.sum())
                worst = Candidate(harm, conditions, inside, whole - inside, p)
        return int(by_depth.sum()), worst

    def _candidates(
        self, tables: Mapping[tuple[int, ...], Ints]
    ) -> Iterator[tuple[tuple[int, ...], Ints]]:
        """Subgroups of the minimum size, each of whose conditions also rules out that many rows."""
        named = [np.array(levels.names, object) != OTHER for levels in self.columns]
        for chosen, table in tables.items():
            rows = table.sum(axis=-1)
            allowed = rows >= self.minimum
            for axis, column in enumerate(chosen):
                allowed &= rows.sum(axis=axis, keepdims=True) - rows >= self.minimum
                allowed &= named[column].reshape(-1, *[1] * (len(chosen) - axis - 1))
            if chosen and allowed.any():
                yield chosen, np.argwhere(allowed)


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
