"""The second pass of an audit, which adds up weights, strata and scores by class."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from distrep.arrays import Codes, Floats, frozen
from distrep.auditing.binning import Levels, ScoreBins, bins_for
from distrep.auditing.counting import (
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
from distrep.auditing.crosstab import STATES, Crosstab
from distrep.auditing.privacy import Protected
from distrep.classes import Cell
from distrep.errors import InputError, RunFailed
from distrep.io.predictions import CaseBatch
from distrep.io.source import Split
from distrep.runtime.job import Job

_SUMS_HELD = 3
"""A task's own, and those that wait to be merged."""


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

    def of_classes(self, run: slice) -> "Measures":
        scores = {k: ScoreSums(s.bins[:, run], s.bands[:, run]) for k, s in self.scores.items()}
        return Measures(self.states[:, run], scores)


@dataclass(frozen=True)
class Measuring:
    """The classes of all attributes are numbered in one run, as slots."""

    attributes: Attributes
    slot_of: dict[str, dict[Cell, int]]
    slots: dict[str, slice]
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
        slot_of, slots, first = {}, {}, 0
        for name, crosstab in crosstabs.items():
            slot_of[name] = {cell: first + i for cell, i in crosstab.class_of_spelling.items()}
            slots[name] = slice(first, first := first + len(crosstab.classes.names))
        scores = {
            name: ScoreBins.of(sample, bins_for(first, int(counts.states.sum())))
            for name, sample in sorted(counts.scores.items())
        }
        strata = Levels.of(counts.values[control]) if control else None
        return cls(attributes, slot_of, slots, control, strata, scores, protected)

    def run(self, job: Job, counting: Counting, rows: int) -> dict[str, Measures]:
        """`rows` is how many the first pass used."""
        sums_bytes = 8 * sum(int(np.prod(shape)) for shape in self._shapes())
        plan = replace(counting.plan, memory_bytes=_SUMS_HELD * sums_bytes)
        job.require(plan)
        runner = job.runner.with_room_for(plan.memory_bytes + counting.plan.memory_bytes)
        tasks = [partial(self._measure, counting.batch_rows, split) for split in counting.splits]
        measures = runner.reduce("measure", tasks, add)
        whole = measures.states[:, next(iter(self.slots.values()))].sum(axis=(0, 1, 2))
        if not rows - self.protected.most_rows <= whole[0] <= rows:
            raise RunFailed(TABLE_CHANGED)
        if whole[0] and not 0 < whole[2] < np.inf:
            raise InputError("The weights are all 0, or out of all range. Check --weight-column.")
        return {name: measures.of_classes(run) for name, run in self.slots.items()}

    def _shapes(self) -> Iterator[tuple[int, ...]]:
        slots = max(run.stop for run in self.slots.values())
        yield len(self.strata.names) if self.strata else 1, slots, STATES, 3
        for bins in self.scores.values():
            yield slots, 3, len(bins.edges)
            yield len(bins.thresholds) + 1, slots, 3, 5

    def _measure(self, batch_rows: int, split: Split[CaseBatch]) -> Measures:
        from distrep.auditing import kernels  # Numba is slow to import for a plain audit.

        empty = map(np.zeros, self._shapes())
        by_state = next(empty)
        by_score = {name: (next(empty), next(empty)) for name in self.scores}
        guides = {name: kernels.guide_to(bins.edges) for name, bins in self.scores.items()}
        bands = {name: bins.band_of_bin.astype(np.uint8) for name, bins in self.scores.items()}
        for batch in filter(rows_in, split.read(batch_rows)):
            kept = self.protected.others(batch)
            slots, states = (
                np.ascontiguousarray(self._slots(batch)[:, kept]),
                states_of(batch)[kept],
            )
            given = batch.numbers[WEIGHT][kept] if WEIGHT in batch.numbers else np.ones(len(states))
            weights = _floats(given)
            kernels.add_rows(by_state, slots, self._strata(batch)[kept], states, weights)
            for name, sums in by_score.items():
                scores = _floats(batch.numbers[SCORE + name][kept])
                bins = kernels.find_bins(scores, frozen(self.scores[name].edges), guides[name])
                kernels.add_scores(*sums, bins, bands[name], scores, slots, states, weights)
        found = {
            k: ScoreSums(np.moveaxis(fine, 2, 0), wide) for k, (fine, wide) in by_score.items()
        }
        return Measures(by_state, found)

    def _slots(self, batch: CaseBatch) -> Codes:
        return np.stack([look_up(batch, self.attributes[k], to) for k, to in self.slot_of.items()])

    def _strata(self, batch: CaseBatch) -> Codes:
        if self.control and self.strata:
            return look_up(batch, [self.control], self.strata.index_of)
        return np.zeros(rows_in(batch), np.int32)


def _floats(values: np.ndarray) -> Floats:
    return frozen(np.ascontiguousarray(values, np.float64))
