"""The second pass of an audit, which adds up weights, strata and scores by class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from distrep.arrays import Codes, Floats, frozen
from distrep.classes import Cell
from distrep.commands.audit.figures.privacy import Protected
from distrep.errors import InputError, RunFailed
from distrep.fairness.cases.binning import Levels, ScoreBins, bins_for
from distrep.fairness.cases.counting import (
    SCORE,
    TABLE_CHANGED,
    WEIGHT,
    Attributes,
    Counting,
    Counts,
    look_up,
    rows_in,
    states_of,
)
from distrep.fairness.cases.crosstab import STATES, Crosstab
from distrep.io.formats.source import Split
from distrep.io.predictions import CaseBatch
from distrep.runtime.job import Job

_SUMS_HELD = 3
"""A task's own, and those that wait to be merged."""
_CROSSED_SUMS = 4096
"""Up to this many combinations of classes and strata, their sums stay in the processor's cache."""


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
    """Shaped [stratum, class, state, sum]: the sums of 1, w and w²."""
    scores: dict[str, ScoreSums]

    @classmethod
    def counted(cls, crosstab: Crosstab) -> "Measures":
        """What the second pass would give for a plain audit."""
        rows = crosstab.by_class(crosstab.counts).reshape(1, -1, STATES, 1)
        return cls(rows.repeat(3, axis=-1).astype(np.float64), {})

    @property
    def rows(self) -> Floats:
        return self.states[..., 0].sum(axis=(0, 2))

    def __add__(self, other: "Measures") -> "Measures":
        scores = {
            name: ScoreSums(sums.bins + theirs.bins, sums.bands + theirs.bands)
            for (name, sums), theirs in zip(self.scores.items(), other.scores.values(), strict=True)
        }
        return Measures(self.states + other.states, scores)


@dataclass(frozen=True)
class Measuring:
    attributes: Attributes
    class_of: dict[str, dict[Cell, int]]
    sizes: dict[str, int]
    """How many classes each attribute has."""
    control: str | None
    strata: Levels | None
    scores: dict[str, ScoreBins]
    protected: Protected

    @classmethod
    def prepare(
        cls,
        attributes: Attributes,
        crosstabs: Mapping[str, Crosstab],
        counts: Counts,
        control: str | None,
        protected: Protected,
    ) -> "Measuring":
        class_of = {name: crosstab.class_of_spelling for name, crosstab in crosstabs.items()}
        sizes = {name: len(crosstab.classes.names) for name, crosstab in crosstabs.items()}
        most = bins_for(sum(sizes.values()), int(counts.states.sum()))
        scores = {name: ScoreBins.of(sample, most) for name, sample in counts.scores.items()}
        strata = Levels.of(counts.values[control]) if control else None
        return cls(attributes, class_of, sizes, control, strata, scores, protected)

    def run(self, job: Job, counting: Counting, rows: int) -> dict[str, Measures]:
        """`rows` is how many the first pass used."""
        fine = sum(3 * len(bins.edges) for bins in self.scores.values())
        sums_bytes = 8 * sum(self.sizes.values()) * (fine + sum(map(prod, self._shapes(1))))
        plan = replace(counting.plan, memory_bytes=_SUMS_HELD * sums_bytes)
        job.require(plan)
        runner = job.runner.with_room_for(plan.memory_bytes + counting.plan.memory_bytes)
        tasks = [partial(self._measure, counting.batch_rows, split) for split in counting.splits]
        measures = runner.reduce("measure", tasks, _merged)
        whole = next(iter(measures.values())).states.sum(axis=(0, 1, 2))
        if not rows - self.protected.most_rows <= whole[0] <= rows:
            raise RunFailed(TABLE_CHANGED)
        if whole[0] and not 0 < whole[2] < np.inf:
            raise InputError("The weights are all 0, or out of all range. Check --weight-column.")
        return measures

    @property
    def _crossings(self) -> list[tuple[str, ...]]:
        """Attributes with few classes are summed as one crossing, and taken apart at the end."""
        together = prod(self.sizes.values()) * self._shapes(1)[0][0] <= _CROSSED_SUMS
        return [tuple(self.sizes)] if together else [(name,) for name in self.sizes]

    def _shapes(self, classes: int) -> list[tuple[int, ...]]:
        """Of the sums by stratum, and then of each score's sums by band."""
        bands = [(len(bins.thresholds) + 1, classes, 3, 5) for bins in self.scores.values()]
        return [(len(self.strata.names) if self.strata else 1, classes, STATES, 3), *bands]

    def _measure(self, batch_rows: int, split: Split[CaseBatch]) -> dict[str, Measures]:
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
        for batch in filter(rows_in, split.read(batch_rows)):
            kept = self.protected.others(batch)
            classes = {k: look_up(batch, self.attributes[k], self.class_of[k])[kept] for k in fine}
            crossed = {names: self._cross(classes, names) for names in wide}
            states, strata = states_of(batch)[kept], self._strata(batch)[kept]
            given = batch.numbers[WEIGHT][kept] if WEIGHT in batch.numbers else np.ones(len(states))
            weights, labels = _floats(given), states // 3
            for names, sums in wide.items():
                kernels.add_rows(sums[0], crossed[names], strata, states, weights)
            for k, column in enumerate(self.scores):
                scores = _floats(batch.numbers[SCORE + column][kept])
                bins = kernels.find_bins(scores, edges[k], guides[k])
                for name, histograms in fine.items():
                    kernels.add_to_bins(histograms[k], bins, classes[name], labels, weights)
                for names, sums in wide.items():
                    rows = scores, crossed[names], labels, weights
                    kernels.add_to_bands(sums[k + 1], bins, bands[k], *rows)
        return {
            name: self._take_apart(name, names, sums, fine[name])
            for names, sums in wide.items()
            for name in names
        }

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
        sizes = [self.sizes[one] for one in names]
        others = tuple(axis for axis, one in enumerate(names, 1) if one != name)
        states, *bands = (s.reshape(len(s), *sizes, *s.shape[2:]).sum(others) for s in wide)
        scores = map(ScoreSums, (np.moveaxis(bins, 2, 0) for bins in fine), bands)
        return Measures(states, dict(zip(self.scores, scores, strict=True)))

    def _strata(self, batch: CaseBatch) -> Codes:
        if self.control and self.strata:
            return look_up(batch, [self.control], self.strata.index_of)
        return np.zeros(rows_in(batch), np.int32)


def _merged(left: dict[str, Measures], right: dict[str, Measures]) -> dict[str, Measures]:
    return {name: measures + right[name] for name, measures in left.items()}


def _floats(values: np.ndarray) -> Floats:
    return frozen(np.ascontiguousarray(values, np.float64))
