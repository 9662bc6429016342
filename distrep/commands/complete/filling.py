"""The inverse procedure (Simonetta et al.): add rows until every combination is equally full."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.fairness import synthetic
from distrep.fairness.cases.crosstab import ABSENT, Crosstab
from distrep.fairness.population import maximum_completeness
from distrep.fairness.rates import share
from distrep.fairness.results import Interval

STEPS = 20
"""Enough for a smooth curve. With `--train`, each is one more fit."""
_RESAMPLES = 2000
"""Enough to place the ends of a 95% interval to about a twentieth of its width."""


@dataclass(frozen=True)
class Filling:
    """A table's rows by combination, and how many it will have. Arrays are [cell, outcome]."""

    crosstab: Crosstab
    rows: Ints
    without_outcome: int = 0
    """Rows with no label, where the label is the outcome. They are kept once."""
    mean_weights: Floats | float = 1.0
    """A combination's fullness is the sum of its weights. Its rows are copied equally often."""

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
    def weights(self) -> NDArray:
        return self.sizes * self.mean_weights

    @property
    def filled(self) -> Ints:
        """The sizes in the completed table. A combination with no weight has nothing to copy."""
        weights = self.weights
        needed = np.nan_to_num(self.sizes * share(weights.max(), weights))
        # The limit only keeps the cast safe. The command refuses a table long before it.
        return np.maximum(needed.round().clip(max=2**40).astype(np.int64), self.sizes)

    @property
    def targets(self) -> Ints:
        """The rows of the completed table, where those of unknown class stay once."""
        return np.maximum(self.filled, self.rows)

    @property
    def completed_rows(self) -> int:
        return int(self.targets.sum()) + self.without_outcome

    def steps(self, generator: np.random.Generator) -> Ints:
        """The rows of each combination at the start and after each step, shaped [step, *sizes].

        The start is a random half of the rows. Each step closes an equal part of every occupied
        combination's distance to the fullest one of the whole table.
        """
        sizes = self.sizes
        half = generator.multivariate_hypergeometric(sizes.ravel(), max(1, int(sizes.sum()) // 2))
        start = half.reshape(sizes.shape)
        return np.stack([start + (self.filled - start) * k // STEPS for k in range(STEPS + 1)])

    def progress(self, step: Ints) -> dict[str, Any]:
        """How far one step has come. Unused rows are added first, so only the rest are copies."""
        return {
            "rows": step.sum(),
            "resampled": np.maximum(step - self.sizes, 0).sum(),
            "completeness": maximum_completeness(step * self.mean_weights, self.combinations),
        }


def spread_copies(position: Ints, size: Ints, target: Ints) -> Ints:
    """How often the row at each position is taken, so that `size` rows give exactly `target`.

    This is systematic sampling: any run of neighbouring rows gets its share, to within one.
    """
    return (position + 1) * target // size - position * target // size


def nested_copies(position: Ints, size: Ints, target: Ints) -> Ints:
    """The same, but taking the rows in turn, so that a larger target keeps every earlier row."""
    return target // size + (position < target % size)


def independence(counts: NDArray) -> dict[str, Any]:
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


def change_in(
    measure: Callable[[Floats], Floats], counts: NDArray, rows: Ints, generator: np.random.Generator
) -> tuple[float, Interval] | tuple[None, None]:
    """The change in a measure of the classes' rates, with its 95% interval.

    `counts` is shaped [class, first prediction, last prediction], and `rows` holds each class's
    effective rows. The interval is a percentile bootstrap that draws the same rows for both.
    """
    if len(counts) < 2:
        return None, None

    def change(tables: NDArray) -> Floats:
        shares = tables / tables.sum(axis=(-2, -1), keepdims=True)
        return measure(shares[..., :, 1].sum(axis=-1)) - measure(shares[..., 1, :].sum(axis=-1))

    shares = counts.reshape(-1, 4) / counts.sum(axis=(1, 2))[:, None]
    drawn = generator.multinomial(rows, shares, (_RESAMPLES, len(rows)))
    low, high = np.quantile(change(drawn.reshape(-1, *counts.shape)), [0.025, 0.975])
    return float(change(counts)), (float(low), float(high))


def widest_gap(rates: Floats) -> Floats:
    return np.ptp(rates, axis=-1)


def lowest_ratio(rates: Floats) -> Floats:
    """The impact ratio of the worst-off class. Where no class is ever favoured, all are equal."""
    return np.nan_to_num(share(rates.min(axis=-1), rates.max(axis=-1)), nan=1)
