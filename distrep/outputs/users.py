"""Writes `users.parquet`, one part for each bucket, so that no task holds all the users."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, StoredColumn
from distrep.io.arrow import from_numpy
from distrep.runtime import personal
from distrep.runtime.storage import Folder


def user_tasks(
    log: Log, output: Folder, columns: Mapping[str, Sequence[Stored | StoredColumn]]
) -> Iterator[Callable[[], None]]:
    """`columns` follow `user` in the order given. Each holds one array for each bucket."""
    folder = personal.declare(output, "users.parquet")
    folder.make()
    restore = log.restore_ids
    for index, bucket in enumerate(log.buckets):
        own = {name: parts[index] for name, parts in columns.items()}
        yield partial(_write_part, folder, f"part-{index:05}.parquet", bucket.users, restore, own)


def _write_part(
    folder: Folder,
    name: str,
    users: StoredColumn,
    restore: Callable[[pa.Array], pa.Array],
    stored: Mapping[str, Stored | StoredColumn],
) -> None:
    columns, coded = {"user": restore(users.load())}, []
    for column, values in stored.items():
        if isinstance(values, StoredColumn):
            columns[column] = values.load()
        else:
            is_count = values.dtype.kind in "iu"
            columns[column] = from_numpy(
                values.load().astype(np.int64) if is_count else values.load()
            )
        coded += [] if pa.types.is_floating(columns[column].type) else [column]
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    with folder.create_lasting(name) as file:
        # Ids and floats seldom repeat, so compressing them costs much and saves little.
        pq.write_table(
            table, file, write_statistics=False, use_dictionary=coded, compression="none"
        )
