"""Reads the items of a published ranking, without reading more than it must."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.errors import InputError
from distrep.io.arrow import Mask, contiguous, from_numpy
from distrep.ranking.results import Parts
from distrep.runtime.run import Run

Row = Mapping[str, Any]
"""Of `items.parquet`."""


@contextmanager
def open_items(run: Run) -> Iterator[pq.ParquetFile]:
    try:
        with run.folder.fs.open(run.folder.path_of("items.parquet")) as source:
            yield pq.ParquetFile(source)
    except (FileNotFoundError, pa.ArrowInvalid) as error:
        raise InputError(
            f"The items of {run.folder} cannot be read: {error}. Rank again."
        ) from None


def rows_where(run: Run, column: str, test: Callable[[pa.Array], Mask]) -> Iterator[Row]:
    """In rank order."""
    with open_items(run) as file:
        for group in range(file.num_row_groups):
            values = contiguous(file.read_row_group(group, [column], use_threads=False)[column])
            if len(found := np.flatnonzero(test(values))):
                yield from file.read_row_group(group).take(from_numpy(found)).to_pylist()


def parts_of(row: Row) -> Parts:
    """A run has `mean_weighted` only with weights, and `cap_effect` only if it capped ratings."""
    weighted, cap = row.get("mean_weighted", row["mean"]), row.get("cap_effect", 0.0)
    return Parts(
        ratings=row["mean"],
        weights=weighted - row["mean"],
        weighting=row["score_raw"] - cap - weighted,
        cap=cap,
        harmonization=row["score"] - row["score_raw"],
        prior=row["rank_score"] - row["score"],
    )
