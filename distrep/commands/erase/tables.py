"""Finds users in one Parquet file, and replaces it with a copy that lacks their rows."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from distrep.blocks.matching import Matcher, Met
from distrep.io import arrow
from distrep.io.arrow import Mask
from distrep.io.inputs.log import ANONYMOUS_ROW
from distrep.io.meanings.ids import IdType
from distrep.runtime.layout import SUMMARY
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder

USER = "user"
UNDECLARED = ("users.parquet", "suspects.parquet", "combinations.parquet")
"""The personal tables of releases whose summaries did not name them."""
READ_BYTES = 4 * 2**20
"""Enough for a request to a store to be worth its wait."""
MOST_BATCH_ROWS = 2**20
"""Longer batches are no faster."""
COPIES_OF_BATCH = 8
"""A batch is held as pages, decoded, filtered and encoded again, with room to spare."""


@dataclass(frozen=True)
class TableFile:
    """A table of a run, or one of its parts."""

    run: Folder
    name: str

    def __str__(self) -> str:
        return str(self.run / self.name)

    @property
    def table(self) -> str:
        return self.name.partition("/")[0]

    def is_personal(self) -> bool:
        """Where the summary cannot say, any table may be."""
        run = Run(self.run)
        declared = run.is_readable and run.stored_summary().get("personal_tables", UNDECLARED)
        return declared is False or self.table in declared

    def id_type(self) -> IdType | None:
        """That of its user ids, or `None` if it has no `user` column."""
        try:
            with self.open() as file:
                schema = file.schema_arrow
        except pa.ArrowInvalid:
            if self.is_personal():
                raise
            return None  # A damaged table of items is no reason to fail.
        return IdType(arrow.value_type(schema.field(USER).type)) if USER in schema.names else None

    def find(self, matcher: Matcher, memory: int) -> tuple[int, Met]:
        """The number of rows that are listed, and what they show of the list."""
        rows = met = 0
        with self.open() as file:
            for batch in file.iter_batches(_batch_rows(file, memory), columns=[USER]):
                listed, more = _find(matcher, batch[USER])
                rows, met = rows + int(listed.sum()), met | more
        return rows, met

    def remove(self, matcher: Matcher, memory: int, disk: Folder) -> None:
        """The copy is finished in a folder on `disk`, and then replaces the file in one step."""
        copy, path = f"{uuid.uuid4().hex}.parquet", self.run.path_of(self.name)
        was_whole = self.run.has(SUMMARY)
        with self.open() as file, disk.create(copy) as target:
            _write_without(matcher, file, target, memory)
        if self.run.is_local:
            _replace_on_disk(disk.path_of(copy), os.path.realpath(path))
            return
        # An upload has ended when it returns, but a copy within a store may only have begun.
        self.run.fs.put_file(disk.path_of(copy), path)
        disk.remove(copy)
        if was_whole and not self.run.has(SUMMARY):  # --keep deleted the run meanwhile.
            self.run.remove(self.name)

    @contextmanager
    def open(self) -> Iterator[pq.ParquetFile]:
        with self.run.fs.open(self.run.path_of(self.name), block_size=READ_BYTES) as source:
            yield pq.ParquetFile(source, buffer_size=READ_BYTES, pre_buffer=False)


def _write_without(matcher: Matcher, file: pq.ParquetFile, target: IO[bytes], memory: int) -> None:
    group = file.metadata.row_group(0)
    columns = [group.column(index) for index in range(group.num_columns)]
    with pq.ParquetWriter(
        target,
        file.schema_arrow,
        compression=columns[0].compression.replace("UNCOMPRESSED", "NONE"),
        use_dictionary=[column.path_in_schema for column in columns if column.has_dictionary_page],
        write_statistics=[column.path_in_schema for column in columns if column.is_stats_set],
    ) as writer:
        for batch in file.iter_batches(_batch_rows(file, memory)):
            kept = batch.filter(arrow.from_numpy(~_find(matcher, batch[USER])[0]))
            writer.write_batch(pa.record_batch([*map(_compacted, kept.columns)], kept.schema))


def _compacted(column: pa.Array) -> pa.Array:
    """A filtered dictionary still holds the values of the rows that were removed."""
    if pa.types.is_dictionary(column.type):
        return column.dictionary_decode().dictionary_encode().cast(column.type)
    return column


def _find(matcher: Matcher, users: pa.Array) -> tuple[Mask, Met]:
    ids = matcher.types[0].read(users, "a published table")[0]
    if arrow.is_text(users.type) and pc.match_substring(ids, " #").true_count:
        ids = pc.replace_substring_regex(ids, ANONYMOUS_ROW, "")
    return matcher.find([ids])


def _batch_rows(file: pq.ParquetFile, memory: int) -> int:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    widest = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
    row_bytes = widest + 8 * len(file.schema_arrow)
    return max(1, min(MOST_BATCH_ROWS, memory // (COPIES_OF_BATCH * row_bytes)))


def _replace_on_disk(copy: str, original: str) -> None:
    """The file keeps its owner and its permissions."""
    owner = os.stat(original)
    with open(copy, "rb+") as file:
        os.fsync(file.fileno())
    if hasattr(os, "chown"):
        with suppress(PermissionError):  # Only root can give a file away.
            os.chown(copy, owner.st_uid, owner.st_gid)
    shutil.copymode(original, copy)
    os.replace(copy, original)
