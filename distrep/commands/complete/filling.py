"""The inverse procedure (Simonetta et al.): add rows until every combination is equally full."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.classes import OTHER, natural_order
from distrep.commands.complete.results import Shortfall, Step
from distrep.fairness import synthetic
from distrep.fairness.cases.crosstab import ABSENT, Crosstab
from distrep.fairness.population import maximum_completeness, values_of_each_column
from distrep.fairness.rates import share
from distrep.fairness.remedies import reweighing

STEPS = 20
"""Enough for a smooth curve. With `--train`, each is one more fit."""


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

    def record(self, step: Ints, counts: NDArray, accuracy: float | None = None) -> Step:
        """How far one step has come, and the independence of `counts`, shaped [class, outcome]."""
        counts = counts[counts.any(axis=1)]
        rates = counts[:, 1] / counts.sum(axis=1)
        information = synthetic.mutual_information(counts[None])
        return Step(
            rows=step.sum(),
            # Unused rows are added first, so only the rest are copies.
            resampled=np.maximum(step - self.sizes, 0).sum(),
            completeness=maximum_completeness(step * self.mean_weights, self.combinations),
            maxmin=synthetic.maxmin(rates) if information else None,
            dbscan=synthetic.dbscan(rates) if information else None,
            mutual_information=information[0] if information else None,
            accuracy=accuracy,
        )

    def curve(self, seed: int) -> list[Step]:
        """The paper's curve needs no rows: the counts of each combination settle it."""
        by_class, compared = self.crosstab.by_class, self.crosstab.classes.compared
        steps = self.steps(np.random.default_rng(seed))
        return [self.record(step, by_class(step * self.mean_weights)[compared]) for step in steps]


def spread_copies(position: Ints, size: Ints, target: Ints) -> Ints:
    """How often the row at each position is taken, so that `size` rows give exactly `target`.

    This is systematic sampling: any run of neighbouring rows gets its share, to within one.
    """
    return (position + 1) * target // size - position * target // size


def nested_copies(position: Ints, size: Ints, target: Ints) -> Ints:
    """The same, but taking the rows in turn, so that a larger target keeps every earlier row."""
    return target // size + (position < target % size)


def list_shortfalls(filling: Filling) -> list[Shortfall]:
    """Cells that nobody is in count towards `(other)`."""
    crosstab, sizes, classes = filling.crosstab, filling.sizes, filling.crosstab.classes
    added, empty = filling.filled - sizes, (filling.weights == 0) & crosstab.known[:, None]
    by_class = crosstab.by_class(np.stack([sizes, added, empty], axis=-1))
    totals = {name: its for name, its in zip(classes.names, by_class, strict=True) if its.any()}
    if vacant := crosstab.combinations - np.count_nonzero(crosstab.known):
        totals[OTHER] = totals.get(OTHER, 0) + np.array([[0, 0, vacant]] * 2)
    shortfalls = []
    for name, by_outcome in totals.items():
        # In a small pool, the rows of each outcome would tell what happened to a few people.
        is_small = by_outcome[:, 0].sum() < classes.minimum
        entries = [(None, by_outcome.sum(axis=0))] if is_small else list(enumerate(by_outcome))
        shortfalls += [
            Shortfall(
                name=name,
                outcome=outcome,
                rows=rows,
                lacks=copies + unfilled * sizes.max(),
                added=copies,
                empty=unfilled,
            )
            for outcome, (rows, copies, unfilled) in entries
        ]
    return shortfalls


def tabulate_combinations(filling: Filling, columns: tuple[str, ...], outcome: str) -> pa.Table:
    """One row for every possible combination, the small and the empty ones too."""
    crosstab = filling.crosstab
    values = [sorted(seen, key=natural_order) for seen in values_of_each_column(crosstab.cells)]
    cells = list(product(*values))
    place = {cell: index for index, cell in enumerate(crosstab.cells)}
    places = [place.get(cell, -1) for cell in cells]
    rows, filled, weights = (
        np.vstack([table, [0, 0]])[places].ravel()
        for table in (filling.sizes, filling.filled, filling.weights)
    )
    figures = {
        outcome: np.tile([0, 1], len(cells)),
        "rows": rows,
        "lacks": np.where(weights > 0, filled - rows, rows.max()),
        "added": filled - rows,
        "weight": pa.array(reweighing(weights.reshape(-1, 2)).ravel(), from_pandas=True),
    }
    classes = {
        f"{name}_class" if name in figures else name: np.repeat(np.array(column, dtype=object), 2)
        for name, column in zip(columns, zip(*cells, strict=True), strict=True)
    }
    return pa.table(classes | figures)
