"""Takes each row of a table as often as it needs for its combination to reach a given size."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.arrays import Ints, starts_of
from distrep.completion.filling import spread_copies
from distrep.completion.ordering import OrderedSplit
from distrep.io.predictions import CaseBatch
from distrep.io.source import Split
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

_BATCH_ROWS = 1 << 19
_WORKING_BYTES_PER_ROW = 200
_COPIES_HELD = 6


@dataclass(frozen=True)
class RowShape:
    """What the first rows of a table say about the rest."""

    schema: pa.Schema
    row_bytes: int
    """What a task needs for each row of a batch."""

    @classmethod
    def of(cls, runner: Runner, splits: Sequence[Split[CaseBatch]]) -> "RowShape":
        return runner.run("read first rows", [partial(_shape_of_first_rows, splits)])[0]

    def batch_rows(self, runner: Runner) -> int:
        return max(64, min(runner.task_memory // self.row_bytes, _BATCH_ROWS))


def _shape_of_first_rows(splits: Sequence[Split[CaseBatch]]) -> RowShape:
    rows = next(batch.rows for split in splits for batch in split.read(1024) if batch.rows)
    return RowShape(rows.schema, _WORKING_BYTES_PER_ROW + _COPIES_HELD * rows.nbytes // len(rows))


def write_table(
    runner: Runner, splits: Sequence[OrderedSplit], sizes: Ints, targets: Ints, folder: Folder
) -> None:
    """Write a folder of Parquet parts, one for each split."""
    folder.make()
    write = partial(_write_part, sizes, targets, folder)
    runner.run("write rows", [partial(write, *split) for split in enumerate(splits)])


def draw_sample(
    runner: Runner, splits: Sequence[OrderedSplit], sizes: Ints, targets: Ints, columns: list[str]
) -> pa.Table:
    """Some columns of a few rows, combination by combination. No target is above its size."""
    parts = runner.run("sample rows", [partial(_draw, sizes, targets, columns, s) for s in splits])
    tables, places = zip(*(piece for part in parts for piece in part), strict=True)
    return pa.concat_tables(tables).take(np.argsort(np.concatenate(places)))


def _write_part(
    sizes: Ints, targets: Ints, folder: Folder, index: int, split: OrderedSplit
) -> None:
    with ExitStack() as stack:
        file, writer = stack.enter_context(folder.create(f"part-{index:05}.parquet")), None
        for rows, _ in _taken(split, sizes, targets):
            writer = writer or stack.enter_context(pq.ParquetWriter(file, rows.schema))
            writer.write_table(rows)


def _draw(
    sizes: Ints, targets: Ints, columns: list[str], split: OrderedSplit
) -> list[tuple[pa.Table, Ints]]:
    return [(rows.select(columns), places) for rows, places in _taken(split, sizes, targets)]


def _taken(split: OrderedSplit, sizes: Ints, targets: Ints) -> Iterator[tuple[pa.Table, Ints]]:
    """The rows taken and their places, a batch at a time: one row may be copied a million times."""
    starts = starts_of(sizes)
    for rows, places in split.read():
        combination = np.searchsorted(starts, places, side="right") - 1
        position = places - starts[combination]
        ends = np.cumsum(spread_copies(position, sizes[combination], targets[combination]))
        for first in range(0, ends[-1], split.batch_rows):
            copies = np.diff(ends.clip(first, first + split.batch_rows), prepend=first)
            taken = np.repeat(np.arange(len(rows)), copies)
            yield rows.take(taken), places[taken]
