"""Parquet files, cut between row groups and streamed within one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.parquet as pq

from distrep.errors import InputError
from distrep.io.files import File
from distrep.io.parts import Chunk, Layout, Part, Request, packed

MAGIC = b"PAR1"
_READ_BUFFER = 8 << 20


@dataclass(frozen=True, kw_only=True)
class ParquetPart(Part):
    file: File
    groups: tuple[tuple[int, int], ...]
    """Each row group's number and rows."""

    def cut(self, rows: int) -> Sequence[Part]:
        if self.rows <= rows:
            return [self]
        runs = packed(self.groups, lambda group: group[1], rows)
        return [replace(self, groups=tuple(run), rows=sum(n for _, n in run)) for run in runs]

    def read(self, request: Request, rows: int) -> Iterator[Chunk]:
        with self.file.open() as handle, _blaming(self.file):
            reader = pq.ParquetFile(
                handle,
                read_dictionary=[name for name in request.columns if name in request.coded],
                # A buffer costs a copy, but without one a row group is read into memory whole.
                buffer_size=_READ_BUFFER if any(size > rows for _, size in self.groups) else 0,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # Nanoseconds would wrap after the year 2262.
                page_checksum_verification=True,
            )
            groups = [number for number, _ in self.groups]
            left = self.rows
            for batch in reader.iter_batches(rows, groups, request.columns, use_threads=False):
                left -= len(batch)
                if left:  # After the last batch, closing the file checks it.
                    self.file.check()
                yield Chunk(pa.Table.from_batches([batch.select(request.columns)]))
                del batch
            if left:
                raise OSError(f"{left:,} of the rows that its footer lists are missing")


class ParquetOpener:
    """Reads footers, and converts each distinct schema only once."""

    def __init__(self) -> None:
        self._last: tuple[pq.ParquetSchema, object, Layout] | None = None

    def from_tail(self, file: File, tail: bytes) -> ParquetPart | None:
        """`None` unless these last bytes of the file hold a whole footer."""
        if not tail.endswith(MAGIC) or int.from_bytes(tail[-8:-4], "little") + 8 > len(tail):
            return None
        try:
            return self(file, pa.BufferReader(tail))
        except InputError:  # Opening the file itself tells a damaged one from one that changed.
            return None

    def __call__(self, file: File, handle: pa.NativeFile) -> ParquetPart:
        with _blaming(file):
            reader = pq.ParquetReader()
            reader.open(handle, coerce_int96_timestamp_unit="us", arrow_extensions_enabled=True)
            footer = reader.metadata
            stored = (footer.metadata or {}).get(b"ARROW:schema")
            if not (self._last and self._last[0].equals(footer.schema) and self._last[1] == stored):
                schema = reader.schema_arrow
                layout = Layout("Parquet", tuple(schema.names), tuple(schema.types))
                self._last = (footer.schema, stored, layout)
        sizes = (footer.row_group(number).num_rows for number in range(footer.num_row_groups))
        groups = tuple((number, size) for number, size in enumerate(sizes) if size)
        rows = sum(size for _, size in groups)
        return ParquetPart(
            name=str(file), layout=self._last[2], rows=rows, file=file, groups=groups
        )


@contextmanager
def _blaming(file: File) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        if type(error) not in (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError):
            raise
        if getattr(error, "errno", None):  # The disk or the network failed, not the file.
            raise
        raise InputError(
            f"{file} is truncated or is not valid Parquet ({str(error).strip()}). Write it again, "
            "or remove it if its rows are not wanted."
        ) from None
