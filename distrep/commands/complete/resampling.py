"""Takes each row of a table as often as it needs for its combination to reach a given size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.arrays import Ints, starts_of
from distrep.commands.complete.filling import spread_copies
from distrep.commands.complete.ordering import OrderedSplit
from distrep.fairness.cases.counting import WEIGHT
from distrep.io.formats.source import Split
from distrep.io.inputs.predictions import CaseBatch
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

ROW_WEIGHT = "\0weight"
"""The column of the sample that holds `--weight-column` as numbers. No table has such a name."""
_BATCH_ROWS = 1 << 19
"""A batch becomes a row group, and larger ones make Parquet no smaller."""
_WORKING_BYTES_PER_ROW = 200
"""For a row's key, order, place and number of copies."""
_COPIES_HELD = 8
"""Of a batch, between reading it and encoding it again."""
_CHUNKS_PER_FILE = 4096
"""A Parquet writer holds a record of each column of each row group until its file is closed."""


def shape_of_rows(runner: Runner, splits: Sequence[Split[CaseBatch]]) -> tuple[pa.Schema, int, int]:
    """From the first rows: the schema, how many rows make a batch, and the bytes of one."""
    [(schema, row_bytes)] = runner.run("read first rows", [partial(_first_rows, splits)])
    needed = _WORKING_BYTES_PER_ROW + _COPIES_HELD * row_bytes
    return schema, max(64, min(runner.task_memory // needed, _BATCH_ROWS)), row_bytes


def _first_rows(splits: Sequence[Split[CaseBatch]]) -> tuple[pa.Schema, int]:
    rows = next(batch.rows for split in splits for batch in split.read(1024) if batch.rows)
    return rows.schema, rows.nbytes // len(rows) + 1


@dataclass(frozen=True)
class Resampling:
    """Arrays have an entry for each combination, in the order of the rows' places."""

    sizes: Ints
    targets: Ints
    """The rows of the completed table."""
    sampled: Ints
    """The rows to train on, of which only `features` are kept."""
    features: list[str]
    folder: Folder

    def run(self, runner: Runner, splits: Sequence[OrderedSplit]) -> pa.Table | None:
        """Write the completed table as Parquet parts, and draw the sample in the same pass."""
        self.folder.make()
        tasks = [partial(self._write, index, split) for index, split in enumerate(splits)]
        drawn = [piece for part in runner.run("write rows", tasks) for piece in part]
        if not drawn:
            return None
        tables, places = zip(*drawn, strict=True)
        return pa.concat_tables(tables).take(np.argsort(np.concatenate(places)))

    def _write(self, index: int, split: OrderedSplit) -> list[tuple[pa.Table, Ints]]:
        drawn = []

        def completed() -> Iterator[pa.Table]:
            for batch, places in split.read():
                if not (rows := batch.rows):
                    continue
                if self.features:
                    taken = np.flatnonzero(self._copies(places, self.sampled))
                    weights = pa.array(batch.numbers.get(WEIGHT, np.ones(len(rows)))[taken])
                    sample = rows.select(self.features).take(taken)
                    drawn.append((sample.append_column(ROW_WEIGHT, weights), places[taken]))
                copies = self._copies(places, self.targets)
                yield from _repeated(rows, copies, split.keys.batch_rows)

        tables = completed()
        for number, first in enumerate(tables):
            with (
                self.folder.create(f"part-{index:05}-{number:05}.parquet") as file,
                pq.ParquetWriter(file, first.schema) as writer,
            ):
                for table in chain([first], islice(tables, _CHUNKS_PER_FILE // first.num_columns)):
                    writer.write_table(table)
        return drawn

    def _copies(self, places: Ints, targets: Ints) -> Ints:
        starts = starts_of(self.sizes)
        combination = np.searchsorted(starts, places, side="right") - 1
        position = places - starts[combination]
        return spread_copies(position, self.sizes[combination], targets[combination])


def _repeated(rows: pa.Table, copies: Ints, batch_rows: int) -> Iterator[pa.Table]:
    """A batch at a time, since one row may be copied a million times."""
    ends = np.cumsum(copies)
    for first in range(0, ends[-1], batch_rows):
        in_batch = np.diff(ends.clip(first, first + batch_rows), prepend=first)
        yield rows.take(np.repeat(np.arange(len(rows)), in_batch))
