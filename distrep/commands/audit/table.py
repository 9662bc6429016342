"""An audit's records as flat rows, and `classes.parquet`."""

from collections.abc import Set
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.fairness.results import Figures
from distrep.io import arrow
from distrep.runtime.storage import Folder

_TEXT = ("attribute", "class", "verdict", "reason", "against")
"""How the names of the columns of text end. An empty column must keep its type."""


def flat(record: Figures, left_out: Set[str] = frozenset()) -> dict[str, Any]:
    """The record's single values, with the ends of each interval."""
    nested = {"intervals", "undefined", "counts", "strata", "scores", "previous", "confusion"}
    nested |= {"calibration", "thresholds", "training_weights", "gaps", "controlled_gaps"}
    row = record.model_dump(exclude=nested | left_out)
    for key, (low, high) in record.intervals.items():
        row |= {f"{key}_low": low, f"{key}_high": high}
    return row


def write_classes(rows: list[dict[str, Any]], output: Folder) -> None:
    names = list(dict.fromkeys(["attribute", "class", *(name for row in rows for name in row)]))
    columns = [_column(name, [row.get(name) for row in rows]) for name in names]
    with output.create("classes.parquet") as file:
        pq.write_table(pa.Table.from_arrays(columns, names), file)


def _column(name: str, values: list[Any]) -> pa.Array:
    """Not `pa.array`, which imports pandas and would slow a small audit by half."""
    missing = np.array([value is None for value in values], bool)
    if name.endswith(_TEXT):
        return arrow.null_where(missing, arrow.from_texts(value or "" for value in values))
    kind = next((type(value) for value in values if value is not None), float)
    return arrow.null_where(missing, arrow.from_numpy(np.array([v or 0 for v in values], kind)))
