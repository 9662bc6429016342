"""Reads the items of a published ranking, without reading more than it must."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.arrays import Ints, starts_of
from distrep.errors import InputError
from distrep.io.arrow import Mask, contiguous, from_numpy
from distrep.ranking.results import Parts
from distrep.runtime.run import Run

Row = Mapping[str, Any]
"""Of `items.parquet`."""


class Basis(NamedTuple):
    """What a ranking is made from: the columns that differ with it, and the words for them."""

    noun: str
    """One row of the log. Its plural is the column that counts an item's rows."""
    plain: str
    """The word for an item's score when all raters count alike."""
    plain_column: str
    score_column: str
    """The score before any pull towards a prior mean."""
    entered: str
    """Why an item that is new has a rank."""
    changed: str
    """What moves the plain score of an item that has as many rows as before."""

    @property
    def counts(self) -> str:
        return self.noun + "s"

    def parts_of(self, row: Row) -> Parts:
        """A run has `mean_weighted` only with weights, and `cap_effect` only with caps."""
        plain, score = row[self.plain_column], row[self.score_column]
        weighted, cap = row.get("mean_weighted", plain), row.get("cap_effect", 0.0)
        return Parts(
            ratings=plain,
            weights=weighted - plain,
            weighting=row["score_raw"] - cap - weighted,
            cap=cap,
            harmonization=score - row["score_raw"],
            prior=row["rank_score"] - score,
        )


BASES = {
    "rank": Basis(
        "rating", "mean", "mean", "score", "it is rated for the first time", "changed ratings"
    ),
    "pairs": Basis(
        "vote",
        "score",
        "score_plain",
        "rank_score",
        "it has its first votes",
        "changes to its votes or its rivals’",
    ),
}
"""By the command that published the ranking."""


@contextmanager
def open_items(run: Run) -> Iterator[pq.ParquetFile]:
    try:
        with run.folder.fs.open(run.folder.path_of("items.parquet")) as source:
            yield pq.ParquetFile(source)
    except (FileNotFoundError, pa.ArrowInvalid) as error:
        raise InputError(
            f"The items of {run.folder} cannot be read: {error}. Rank again."
        ) from None


def read_column(run: Run, name: str) -> pa.Array:
    with open_items(run) as file:
        return contiguous(file.read([name], use_threads=False)[name])


def rows_where(run: Run, column: str, test: Callable[[pa.Array], Mask]) -> Iterator[Row]:
    """In rank order."""
    with open_items(run) as file:
        for group in range(file.num_row_groups):
            values = contiguous(file.read_row_group(group, [column], use_threads=False)[column])
            if len(found := np.flatnonzero(test(values))):
                yield from file.read_row_group(group).take(from_numpy(found)).to_pylist()


def rows_at(run: Run, rows: Ints) -> dict[int, Row]:
    found: dict[int, Row] = {}
    with open_items(run) as file:
        starts = group_starts(file)
        groups = np.searchsorted(starts, rows, "right") - 1
        for group in np.unique(groups).tolist():
            wanted = rows[groups == group]
            table = file.read_row_group(group).take(from_numpy(wanted - starts[group]))
            found.update(zip(wanted.tolist(), table.to_pylist(), strict=True))
    return found


def group_starts(file: pq.ParquetFile) -> Ints:
    """The first row of each row group, and then the number of rows."""
    sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    return starts_of(np.array(sizes))
