"""The second pass of an audit, which adds up weights, amounts, strata and scores by class."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from operator import add

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, frozen
from distrep.classes import Cell
from distrep.commands.audit.measures import REGRESSION
from distrep.commands.audit.passes import census
from distrep.commands.audit.passes.census import CensusCount
from distrep.commands.audit.passes.protected import Protected
from distrep.commands.audit.passes.subgroups import Found
from distrep.errors import RunFailed
from distrep.fairness.cases.binning import Levels, ScoreBins
from distrep.fairness.cases.counting import (
    SCORE,
    TABLE_CHANGED,
    WEIGHT,
    Attributes,
    Counting,
    Counts,
    columns_of,
    look_up,
    rows_in,
    states_of,
)
from distrep.fairness.cases.crosstab import Crosstab, Outcomes
from distrep.fairness.means import MOMENTS
from distrep.fairness.privacy import Census
from distrep.io.formats.source import Split
from distrep.io.predictions import CaseBatch, Kind
from distrep.runtime.job import Job

MOST_STRATA_SHOWN = 24
"""A table of rates by class and stratum is given up to this many of either."""
_SUMS_HELD = 3
"""A task's own, and those that wait to be merged."""
_CROSSED_SUMS = 1 << 17
"""Up to this many sums for all combinations of classes and strata stay in the processor's cache."""


@dataclass(frozen=True)
class ScoreSums:
    bins: Floats
    """Shaped [bin, class, label]: the sum of the weights w."""
    bands: Floats
    """Shaped [band, class, label, sum]: the sums of 1, w, w², w s and w s², for scores s."""

    @property
    def rows(self) -> Floats:
        """Those of each class that have the score."""
        return self.bands[..., 0].sum(axis=(0, 2))


@dataclass(frozen=True)
class Measures:
    """The sums of some classes. The parts of a table merge with `+`."""

    states: Floats
    """Shaped [stratum, class, label, prediction, sum]: the sums of 1, w and w²."""
    amounts: Floats
    """In a regression, what `kernels.add_amounts` gives."""
    scores: dict[str, ScoreSums] = field(default_factory=dict)

    @property
    def rows(self) -> Floats:
        return self.states[..., 0].sum(axis=(0, 2, 3))

    def __add__(self, other: "Measures") -> "Measures":
        scores = {
            name: ScoreSums(sums.bins + theirs.bins, sums.bands + theirs.bands)
            for (name, sums), theirs in zip(self.scores.items(), other.scores.values(), strict=True)
        }
        return Measures(self.states + other.states, self.amounts + other.amounts, scores)


_Part = tuple[dict[str, Measures], list[CensusCount]]


@dataclass(frozen=True)
class Measuring:
    kind: Kind
    outcomes: Outcomes
    attributes: Attributes
    class_of: dict[str, dict[Cell, int]]
    sizes: dict[str, int]
    """How many classes each attribute has."""
    control: str | None
    strata: Levels | None
    scores: dict[str, ScoreBins]
    protected: Protected
    found: Found
    rows: int
    """How many the first pass used."""

    @property
    def census_columns(self) -> list[census.Sizes]:
        sizes: census.Sizes = {(census.CLASS, name): size for name, size in self.sizes.items()}
        sizes |= {(census.BAND, k): len(bins.thresholds) + 2 for k, bins in self.scores.items()}
        sizes |= {(census.SUBGROUP, k): 2 for k in range(len(self.found.subgroups))}
        if self.strata and len(self.strata.names) <= MOST_STRATA_SHOWN:
            sizes[census.STRATUM] = len(self.strata.names)
        return census.group_columns(sizes | {census.LABELLED: 2}, self.attributes, self.rows)

    def from_first_pass(
        self, counts: Counts, crosstabs: Mapping[str, Crosstab]
    ) -> tuple[dict[str, Measures], list[Census]] | None:
        """What `run` would give for a plain audit, if the first pass kept enough."""
        censuses = census.from_first_pass(self.census_columns, self.attributes, crosstabs, counts)
        summed = sum(sums[0, 1] for sums in counts.sums.values())
        if not censuses or (self.kind == "regression" and summed != self.rows):
            return None
        columns, measures = columns_of(self.attributes), {}
        for name, crosstab in crosstabs.items():
            amounts = np.zeros(self._shapes(self.sizes[name])[1])
            places = [columns.index(column) for column in self.attributes[name]]
            for cell, sums in counts.sums.items():
                amounts[0, self.class_of[name][tuple(cell[k] for k in places)]] += sums
            rows = crosstab.by_class(crosstab.counts)[None, ..., None]
            measures[name] = Measures(rows.repeat(3, axis=-1).astype(np.float64), amounts)
        return measures, censuses

    def run(self, job: Job, counting: Counting) -> tuple[dict[str, Measures], list[Census]]:
        fine = sum(3 * len(bins.edges) for bins in self.scores.values())
        sums_bytes = 8 * sum(self.sizes.values()) * (fine + sum(map(prod, self._shapes(1))))
        plan = replace(counting.plan, memory_bytes=_SUMS_HELD * sums_bytes)
        job.require(plan)
        runner = job.runner.with_room_for(plan.memory_bytes + counting.plan.memory_bytes)
        tasks = [partial(self._measure, counting.batch_rows, split) for split in counting.splits]
        measures, counts = runner.reduce("measure", tasks, _merged)
        if not self.rows - self.protected.most_rows <= counts[0].people.sum() <= self.rows:
            raise RunFailed(TABLE_CHANGED)
        return measures, [count.census() for count in counts]

    @property
    def _crossings(self) -> list[tuple[str, ...]]:
        """Attributes with few classes are summed as one crossing, and taken apart at the end."""
        sums = sum(map(prod, self._shapes(prod(self.sizes.values()))[:2]))
        together = self.sizes and sums <= _CROSSED_SUMS
        return [tuple(self.sizes)] if together else [(name,) for name in self.sizes]

    def _shapes(self, classes: int) -> list[tuple[int, ...]]:
        """Of the sums by state, of the amounts, and then of each score's sums by band."""
        cells = (len(self.strata.names) if self.strata else 1, classes)
        figures = len(REGRESSION) + 1 if self.kind == "regression" else 0
        bands = [(len(bins.thresholds) + 1, classes, 3, 5) for bins in self.scores.values()]
        return [(*cells, self.outcomes.places**2, 3), (*cells, figures, MOMENTS), *bands]

    def _measure(self, batch_rows: int, split: Split[CaseBatch]) -> _Part:
        # Numba is slow to import for a plain audit.
        from distrep.commands.audit.passes import kernels

        wide = {
            names: [*map(np.zeros, self._shapes(prod(self.sizes[name] for name in names)))]
            for names in self._crossings
        }
        fine = {
            name: [np.zeros((size, 3, len(bins.edges))) for bins in self.scores.values()]
            for name, size in self.sizes.items()
        }
        edges = [frozen(bins.edges) for bins in self.scores.values()]
        guides = [kernels.guide_to(one) for one in edges]
        bands = [bins.band_of_bin.astype(np.uint8) for bins in self.scores.values()]
        counts = list(map(CensusCount.of, self.census_columns))
        for batch in filter(rows_in, split.read(batch_rows)):
            kept = self.protected.others(batch)
            classes = {k: look_up(batch, self.attributes[k], self.class_of[k])[kept] for k in fine}
            crossed = {names: self._cross(classes, names) for names in wide}
            states = states_of(batch, self.kind, self.outcomes)[kept]
            strata, labels = self._strata(batch)[kept], states // self.outcomes.places
            weights = _floats(batch.numbers.get(WEIGHT), kept, 1, len(states))
            codes: dict[Hashable, NDArray] = {(census.CLASS, k): c for k, c in classes.items()}
            codes |= {census.STRATUM: strata, census.LABELLED: labels < len(self.outcomes.names)}
            codes |= {
                (census.SUBGROUP, k): m[kept] for k, m in enumerate(self.found.members(batch))
            }
            for names, sums in wide.items():
                kernels.add_rows(sums[0], crossed[names], strata, states, weights)
                if self.kind == "regression":
                    kernels.add_amounts(
                        sums[1], crossed[names], strata, *_amounts(batch, kept), weights
                    )
            for k, column in enumerate(self.scores):
                scores = _floats(batch.numbers[SCORE + column], kept, np.nan, len(states))
                bins = kernels.find_bins(scores, edges[k], guides[k])
                codes[census.BAND, column] = np.append(bands[k] + 1, np.uint8(0)).take(bins)
                for name, histograms in fine.items():
                    kernels.add_to_bins(histograms[k], bins, classes[name], labels, weights)
                for names, sums in wide.items():
                    rows = scores, crossed[names], labels, weights
                    kernels.add_to_bands(sums[k + 2], bins, bands[k], *rows)
            counts = [count + CensusCount.of(count.sizes, codes) for count in counts]
        measures = {
            name: self._take_apart(name, names, sums, fine[name])
            for names, sums in wide.items()
            for name in names
        }
        return measures, counts

    def _cross(self, classes: Mapping[str, Codes], names: tuple[str, ...]) -> Codes:
        crossed = classes[names[0]].copy()
        for name in names[1:]:
            crossed *= self.sizes[name]
            crossed += classes[name]
        return crossed

    def _take_apart(
        self, name: str, names: tuple[str, ...], wide: list[Floats], fine: list[Floats]
    ) -> Measures:
        """One attribute's measures, from the sums of the crossing of `names`."""
        sizes, places = [self.sizes[one] for one in names], self.outcomes.places
        others = tuple(axis for axis, one in enumerate(names, 1) if one != name)
        states, amounts, *bands = (
            s.reshape(len(s), *sizes, *s.shape[2:]).sum(others) for s in wide
        )
        scores = map(ScoreSums, (np.moveaxis(bins, 2, 0) for bins in fine), bands)
        states = states.reshape(*states.shape[:2], places, places, 3)
        return Measures(states, amounts, dict(zip(self.scores, scores, strict=True)))

    def _strata(self, batch: CaseBatch) -> Codes:
        if self.control and self.strata:
            return look_up(batch, [self.control], self.strata.index_of)
        return np.zeros(rows_in(batch), np.int32)


def sum_amounts(batch: CaseBatch, cells: Codes, count: int) -> Floats:
    """Lets the first pass do all the work of a plain regression."""
    from distrep.commands.audit.passes import kernels

    sums, every = np.zeros((1, count, len(REGRESSION) + 1, MOMENTS)), slice(None)
    weights = _floats(None, every, 1, len(cells))
    kernels.add_amounts(sums, cells, np.zeros_like(cells), *_amounts(batch, every), weights)
    return sums[0]


def _amounts(batch: CaseBatch, kept: NDArray | slice) -> tuple[Floats, Floats]:
    predicted = _floats(batch.prediction, kept, np.nan, 0)
    return predicted, _floats(batch.label, kept, np.nan, len(predicted))


def _merged(left: _Part, right: _Part) -> _Part:
    measures = {name: sums + right[0][name] for name, sums in left[0].items()}
    return measures, list(map(add, left[1], right[1]))


def _floats(column: NDArray | None, kept: NDArray | slice, otherwise: float, rows: int) -> Floats:
    """Of one type, so that each kernel is compiled once."""
    values = np.full(rows, otherwise, np.float64) if column is None else column[kept]
    return frozen(np.ascontiguousarray(values, np.float64))
