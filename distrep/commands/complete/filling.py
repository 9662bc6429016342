"""The inverse procedure (Simonetta et al.): add rows until every combination is equally full."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.fairness import synthetic
from distrep.fairness.cases.crosstab import ABSENT, Crosstab
from distrep.fairness.population import maximum_completeness

STEPS = 20


@dataclass(frozen=True)
class Filling:
    """A table's rows by combination, and how many it will have. Arrays are [cell, outcome]."""

    crosstab: Crosstab
    rows: Ints
    without_outcome: int = 0
    """Rows with no label, where the label is the outcome. They are kept once."""

    @classmethod
    def of(cls, crosstab: Crosstab, outcome: str) -> Self:
        rows = crosstab.counts.sum(axis=1 if outcome == "prediction" else 2)
        return cls(crosstab, rows[:, :ABSENT], int(rows[:, ABSENT].sum()))

    @property
    def combinations(self) -> int:
        return 2 * self.crosstab.combinations

    @property
    def sizes(self) -> Ints:
        """Without the rows of unknown class, which are in no combination."""
        return self.rows * self.crosstab.known[:, None]

    @property
    def unknown(self) -> int:
        """The rows that are in no combination."""
        return int(self.rows.sum() - self.sizes.sum()) + self.without_outcome

    @property
    def targets(self) -> Ints:
        """The rows of the completed table, where those of unknown class stay once."""
        return np.maximum(filled(self.sizes), self.rows)

    @property
    def completed_rows(self) -> int:
        return int(self.targets.sum()) + self.without_outcome


def steps(sizes: Ints, generator: np.random.Generator) -> Ints:
    """The rows of each combination at the start and after each step, shaped [step, *sizes].

    The start is a random half of the rows. Each step closes an equal part of every occupied
    combination's distance to M, the size of the fullest one in the whole table.
    """
    half = generator.multivariate_hypergeometric(sizes.ravel(), max(1, int(sizes.sum()) // 2))
    start = half.reshape(sizes.shape)
    return np.stack([start + (filled(sizes) - start) * step // STEPS for step in range(STEPS + 1)])


def filled(sizes: Ints) -> Ints:
    """The sizes in the completed table. An empty combination has nothing to copy."""
    return np.where(sizes > 0, sizes.max(), 0)


def progress(step: Ints, sizes: Ints, combinations: int) -> dict[str, Any]:
    """How far one step has come. Unused rows are added first, so only the rest are copies."""
    return {
        "rows": step.sum(),
        "resampled": np.maximum(step - sizes, 0).sum(),
        "completeness": maximum_completeness(step, combinations),
    }


def spread_copies(position: Ints, size: Ints, target: Ints) -> Ints:
    """How often the row at each position is taken, so that `size` rows give exactly `target`.

    This is systematic sampling: any run of neighbouring rows gets its share, to within one.
    """
    return (position + 1) * target // size - position * target // size


def nested_copies(position: Ints, size: Ints, target: Ints) -> Ints:
    """The same, but taking the rows in turn, so that a larger target keeps every earlier row."""
    return target // size + (position < target % size)


def independence(counts: Ints) -> dict[str, Any]:
    """Independence by the paper's three methods, from counts shaped [class, outcome]."""
    counts = counts[counts.any(axis=1)]
    information = synthetic.mutual_information(counts[None])
    if information is None:
        return dict.fromkeys(("maxmin", "dbscan", "mutual_information"))
    rates = counts[:, 1] / counts.sum(axis=1)
    return {
        "maxmin": synthetic.maxmin(rates),
        "dbscan": synthetic.dbscan(rates),
        "mutual_information": information[0],
    }


def maxmin_change(
    counts: Ints, generator: np.random.Generator
) -> tuple[float, tuple[float, float]] | None:
    """The change in maxmin and its 95% interval, from counts of [class, first, last prediction].

    The interval is a paired percentile bootstrap: the same rows are drawn for both predictions.
    """
    if len(counts) < 2:
        return None
    rows = counts.sum(axis=(1, 2))

    def change(tables: Ints) -> Floats:
        first, last = tables[..., 1, :].sum(axis=-1), tables[..., :, 1].sum(axis=-1)
        return np.ptp(last / rows, axis=-1) - np.ptp(first / rows, axis=-1)

    drawn = generator.multinomial(rows, counts.reshape(-1, 4) / rows[:, None], (2000, len(rows)))
    low, high = np.quantile(change(drawn.reshape(-1, *counts.shape)), [0.025, 0.975])
    return float(change(counts)), (float(low), float(high))
