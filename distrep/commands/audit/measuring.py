"""The second pass of an audit, which adds up weights, amounts, strata and scores by class."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from math import prod
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, frozen
from distrep.commands.audit.measures import REGRESSION
from distrep.commands.audit.publication import (
    BAND,
    CLASS,
    LABELLED,
    STRATUM,
    SUBGROUP,
    Sizes,
    census_columns,
)
from distrep.commands.audit.subgroups import SubgroupSearch
from distrep.errors import RunFailed
from distrep.fairness.cases.binning import Levels, ScoreBins, bins_for
from distrep.fairness.cases.coding import TABLE_CHANGED, look_up, rows_in, states_of
from distrep.fairness.cases.counting import SCORE, WEIGHT, Cases, Counts, merged
from distrep.fairness.cases.crosstab import CellCounts
from distrep.fairness.means import MOMENTS
from distrep.fairness.privacy import Census
from distrep.io.inputs.predictions import CaseBatch

_SUMS_HELD = 3
"""A task's own, and those that wait to be merged."""
_CROSSED_SUMS = 1 << 17
"""Up to this many sums for all combinations of classes and strata stay in the processor's cache."""


class ScoreSums(NamedTuple):
    bins: ScoreBins
    histogram: Floats
    """Shaped [bin, class, label]: the sum of the weights w."""
    bands: Floats
    """Shaped [sum, band, class, label]: the sums of 1, w, w², w s and w s², for scores s."""

    @property
    def rows(self) -> Floats:
        """Those of each class that have the score."""
        return self.bands[0].sum(axis=(0, 2))


class Sums(NamedTuple):
    """All that the passes find of one attribute, whatever the kind of model."""

    states: Floats
    """Shaped [sum, stratum, class, label, prediction]: the sums of 1, w and w²."""
    amounts: Floats
    """In a regression, what `kernels.add_amounts` gives."""
    scores: Mapping[str, ScoreSums]

    @property
    def rows(self) -> Floats:
        """Those of each class that were counted."""
        return self.states[0].sum(axis=(0, 2, 3))


class _Totals(NamedTuple):
    """What a task of the second pass adds up."""

    crossed: dict[tuple[tuple[str, ...], int], Floats]
    """By crossing, and by place in `Measuring._shapes`."""
    histograms: dict[tuple[str, str], Floats]
    """By attribute and score."""
    censuses: list[Census]

    def merge(self, other: "_Totals") -> "_Totals":
        censuses = list(map(add, self.censuses, other.censuses))
        histograms = merged(self.histograms, other.histograms)
        return _Totals(merged(self.crossed, other.crossed), histograms, censuses)


Measured = tuple[dict[str, Sums], list[Census]]


class Measuring:
    """What the second pass tells apart, as the first pass and the search have settled it."""

    def __init__(self, cases: Cases, control: str | None, search: SubgroupSearch) -> None:
        self.counting, self.outcomes, self.search = cases.table.counting, cases.outcomes, search
        self.class_of = {name: one.class_of_spelling for name, one in cases.crosstabs.items()}
        self.sizes = {name: len(one.classes.names) for name, one in cases.crosstabs.items()}
        self.strata = Levels.of(control, cases.counts.values[control]) if control else None
        self.rows = cases.read.used
        most = bins_for(max(sum(self.sizes.values()), 1), self.rows)
        self.scores = {k: ScoreBins.of(cases.counts.scores[k], most) for k in self.counting.scores}

    def from_first_pass(self, cases: Cases) -> Measured | None:
        """What `run` would give for a plain audit, if the first pass kept enough."""
        counts, by_attribute = cases.counts, self.counting.by_attribute(cases.counts)
        censuses = [self._first_census(one, counts, by_attribute) for one in self._census_columns]
        summed = sum(sums[0, 1] for sums in counts.sums.values())
        if not all(censuses) or (self.counting.kind == "regression" and summed != self.rows):
            return None
        found = {}
        for name, crosstab in cases.crosstabs.items():
            amounts = np.zeros(self._shapes(self.sizes[name])[1])
            for cell, part in zip(counts.sums, self.counting.parts(name, counts.sums), strict=True):
                amounts[0, self.class_of[name][part]] += counts.sums[cell]
            rows = crosstab.by_class(crosstab.counts).astype(np.float64)
            found[name] = Sums(np.stack([rows[None]] * 3), amounts, {})
        return found, list(filter(None, censuses))

    def run(self, cases: Cases) -> Measured:
        fine = sum(3 * len(bins.edges) for bins in self.scores.values())
        size = 8 * sum(self.sizes.values()) * (fine + sum(map(prod, self._shapes(1))))
        sums = cases.reduce("measure", self._measure, _Totals.merge, _SUMS_HELD * size)
        least = self.rows - sum(some.rows for some in cases.left_out)
        if not least <= sums.censuses[0].people.sum() <= self.rows:
            raise RunFailed(TABLE_CHANGED)
        found = {k: self._take_apart(sums, k, names) for names in self._crossings for k in names}
        return found, sums.censuses

    def _first_census(
        self, sizes: Sizes, counts: Counts, by_attribute: Mapping[str, CellCounts]
    ) -> Census | None:
        """From the counts of a crossing that holds all its columns, or else the joint ones."""
        own = {k: columns for k, columns in self.counting.attributes.items() if (CLASS, k) in sizes}
        widest = max(own, key=lambda name: len(own[name]))
        counting = replace(self.counting, attributes={widest: own[widest]} | own)
        counted = by_attribute[widest]
        if len(counting.columns) > len(own[widest]):
            if counts.cells:
                return None
            counting, counted = self.counting, counts.joint
        cells, pairs = zip(*counted, strict=True)
        codes: dict[Hashable, NDArray] = {LABELLED: np.array([y is not None for y, _ in pairs])}
        for k in own:
            codes[CLASS, k] = np.array([self.class_of[k][c] for c in counting.parts(k, cells)])
        return Census.of(sizes, codes, np.array(list(counted.values())))

    @cached_property
    def _census_columns(self) -> list[Sizes]:
        sizes: Sizes = {(CLASS, name): size for name, size in self.sizes.items()}
        sizes |= {(BAND, k): len(bins.thresholds) + 2 for k, bins in self.scores.items()}
        sizes |= {(SUBGROUP, k): 2 for k in range(len(self.search.found))}
        if self.strata:
            sizes[STRATUM] = len(self.strata.names)
        return census_columns(sizes | {LABELLED: 2}, self.counting.attributes, self.rows)

    @cached_property
    def _crossings(self) -> list[tuple[str, ...]]:
        """Attributes with few classes are summed as one crossing, and taken apart at the end."""
        sums = sum(map(prod, self._shapes(prod(self.sizes.values()))[:2]))
        together = self.sizes and sums <= _CROSSED_SUMS
        return [tuple(self.sizes)] if together else [(name,) for name in self.sizes]

    def _shapes(self, classes: int) -> list[tuple[int, ...]]:
        """Of the sums by state, of the amounts, and then of each score's sums by band."""
        cells = (len(self.strata.names) if self.strata else 1, classes)
        figures = len(REGRESSION) + 1 if self.counting.kind == "regression" else 0
        bands = [(len(bins.thresholds) + 1, classes, 3, 5) for bins in self.scores.values()]
        return [(*cells, self.outcomes.places**2, 3), (*cells, figures, MOMENTS), *bands]

    def _measure(self, batches: Iterator[CaseBatch]) -> _Totals:
        from distrep.commands.audit import kernels  # Numba is slow to import for a plain audit.

        sums = {
            (names, k): np.zeros(shape)
            for names in self._crossings
            for k, shape in enumerate(self._shapes(prod(self.sizes[name] for name in names)))
        }
        histograms = {
            (name, score): np.zeros((size, 3, len(bins.edges)))
            for name, size in self.sizes.items()
            for score, bins in self.scores.items()
        }
        nobody = np.empty((2, 0), np.int64)
        censuses = [Census(sizes, *nobody) for sizes in self._census_columns]
        binnings = [
            (score, frozen(bins.edges), kernels.guide_to(frozen(bins.edges)), bins.band_of_bin)
            for score, bins in self.scores.items()
        ]
        for batch in batches:
            columns, rows = self.counting.attributes, rows_in(batch)
            classes = {k: look_up(batch, columns[k], self.class_of[k]) for k in self.sizes}
            crossed = {names: self._cross(classes, names) for names in self._crossings}
            states = states_of(batch, self.counting.kind, self.outcomes)
            strata = self.strata.codes(batch) if self.strata else np.zeros(rows, np.int32)
            labels = states // self.outcomes.places
            weights = _floats(batch.numbers.get(WEIGHT), 1, rows)
            codes: dict[Hashable, NDArray] = {(CLASS, k): own for k, own in classes.items()}
            codes |= {(SUBGROUP, k): inside for k, inside in enumerate(self.search.members(batch))}
            codes |= {STRATUM: strata, LABELLED: labels < len(self.outcomes.names)}
            for names, cells in crossed.items():
                kernels.add_rows(sums[names, 0], cells, strata, states, weights)
                if self.counting.kind == "regression":
                    kernels.add_amounts(sums[names, 1], cells, strata, *_amounts(batch), weights)
            for k, (score, edges, guide, band_of_bin) in enumerate(binnings, 2):
                scores = _floats(batch.numbers[SCORE + score], np.nan, rows)
                bins, bands = kernels.find_bins(scores, edges, guide, band_of_bin)
                codes[BAND, score] = bands
                for name, own in classes.items():
                    kernels.add_to_bins(histograms[name, score], bins, own, labels, weights)
                for names, cells in crossed.items():
                    kernels.add_to_bands(sums[names, k], bands, scores, cells, labels, weights)
            censuses = [one + Census.of(one.sizes, codes) for one in censuses]
        return _Totals(sums, histograms, censuses)

    def _cross(self, classes: Mapping[str, Codes], names: tuple[str, ...]) -> Codes:
        crossed = classes[names[0]].copy()
        for name in names[1:]:
            crossed *= self.sizes[name]
            crossed += classes[name]
        return crossed

    def _take_apart(self, sums: _Totals, name: str, names: tuple[str, ...]) -> Sums:
        """One attribute's sums, from those of the crossing of `names`."""
        sizes, places = [self.sizes[one] for one in names], self.outcomes.places
        others = tuple(axis for axis, one in enumerate(names, 1) if one != name)
        wide = (sums.crossed[names, k] for k in range(2 + len(self.scores)))
        states, amounts, *bands = (
            s.reshape(len(s), *sizes, *s.shape[2:]).sum(others) for s in wide
        )
        scores = {
            score: ScoreSums(
                bins, np.moveaxis(sums.histograms[name, score], -1, 0), np.moveaxis(own, -1, 0)
            )
            for (score, bins), own in zip(self.scores.items(), bands, strict=True)
        }
        states = states.reshape(*states.shape[:2], places, places, 3)
        return Sums(np.moveaxis(states, -1, 0), amounts, scores)


def sum_amounts(batch: CaseBatch, cells: Codes, count: int) -> Floats:
    """Lets the first pass do all the work of a plain regression."""
    from distrep.commands.audit import kernels

    sums, ones = np.zeros((1, count, len(REGRESSION) + 1, MOMENTS)), _floats(None, 1, len(cells))
    kernels.add_amounts(sums, cells, np.zeros_like(cells), *_amounts(batch), ones)
    return sums[0]


def _amounts(batch: CaseBatch) -> tuple[Floats, Floats]:
    return _floats(batch.prediction, np.nan, 0), _floats(batch.label, np.nan, rows_in(batch))


def _floats(column: NDArray | None, otherwise: float, rows: int) -> Floats:
    """Of one type, so that each kernel is compiled once."""
    values = np.full(rows, otherwise, np.float64) if column is None else column
    return frozen(np.ascontiguousarray(values, np.float64))
