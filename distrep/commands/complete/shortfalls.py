"""What each combination lacks: by class for the summary, and in full for the run's own table."""

from itertools import product

import numpy as np
import pyarrow as pa

from distrep.classes import OTHER, natural_order
from distrep.commands.complete.filling import Filling
from distrep.commands.complete.results import Shortfall
from distrep.fairness.population import values_of_each_column
from distrep.fairness.remedies import reweighing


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
