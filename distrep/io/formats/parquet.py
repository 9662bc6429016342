"""Parquet files, cut between row groups, and Delta tables, whose log says which files count."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from distrep.errors import InputError, RunFailed
from distrep.io.formats.files import File, Listing, printable, refusing_damage
from distrep.io.formats.source import Chunk, Layout, Part, Request, packed

MAGIC = b"PAR1"
_DAMAGED = "not valid Parquet"
_HARMLESS = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "typeWidening", "variantType"}
"""Features of Delta that do not change which rows a file holds."""
_S3_OPTIONS = {"key": "access_key_id", "secret": "secret_access_key", "region_name": "region"}


@dataclass(frozen=True, kw_only=True)
class ParquetPart(Part):
    file: File
    groups: tuple[tuple[int, int], ...]
    """Each row group's number and rows."""

    def cut(self, rows: int) -> Sequence[Part]:
        runs = packed(self.groups, lambda group: group[1], rows) if self.rows > rows else []
        cuts = [replace(self, groups=tuple(run), rows=sum(n for _, n in run)) for run in runs]
        return cuts or [self]

    def read(self, request: Request) -> Iterator[Chunk]:
        with self.file.open() as handle, refusing_damage(self.file, _DAMAGED):
            reader = pq.ParquetFile(
                handle,
                read_dictionary=[name for name in request.columns if name in request.coded],
                # A buffer costs a copy, but without one a row group is read into memory whole.
                buffer_size=(8 << 20) * any(size > request.rows for _, size in self.groups),
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # Nanoseconds would wrap after the year 2262.
                page_checksum_verification=True,
            )
            groups, left = [number for number, _ in self.groups], self.rows
            large = (reader.metadata.row_group(n) for n, size in self.groups if size > 1000)
            row_bytes = max((_row_bytes(group, request) for group in large), default=1)
            rows = min(request.rows, request.size // row_bytes + 1)
            for batch in reader.iter_batches(rows, groups, request.columns, use_threads=False):
                if left := left - len(batch):  # After the last batch, closing the file checks it.
                    self.file.check()
                yield Chunk(pa.Table.from_batches([batch.select(request.columns)]))
                del batch
            if left:
                raise OSError(f"{left:,} of the rows that its footer lists are missing")


def open_parquet(file: File, tail: bytes = b"") -> ParquetPart:
    """The file is opened only if its last bytes do not hold the whole footer."""
    is_whole = tail.endswith(MAGIC) and int.from_bytes(tail[-8:-4], "little") + 8 <= len(tail)
    opened = nullcontext(pa.BufferReader(tail)) if is_whole else file.open()
    with opened as handle, refusing_damage(file, _DAMAGED):
        reader = pq.ParquetFile(handle, coerce_int96_timestamp_unit="us")
        footer, schema = reader.metadata, reader.schema_arrow
    sizes = (footer.row_group(number).num_rows for number in range(footer.num_row_groups))
    groups = tuple((number, size) for number, size in enumerate(sizes) if size)
    layout = Layout("Parquet", tuple(schema.names), tuple(schema.types))
    rows = sum(size for _, size in groups)
    return ParquetPart(name=str(file), layout=layout, rows=rows, file=file, groups=groups)


def open_delta(listing: Listing, storage_options: Mapping[str, Any]) -> Iterator[Part]:
    name = printable(listing.location)
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(f"{name} is a Delta table. Run: pip install 'distrep[delta]'") from None
    try:
        table = DeltaTable(listing.location, storage_options=_delta_options(storage_options))
        features = set(table.protocol().reader_features or ())
        used = sorted(features - _HARMLESS - {"deletionVectors", "columnMapping"})
        if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
            used.append("column mapping")
        if "deletionVectors" in features and not used and len(pa.table(table.deletion_vectors())):
            used.append("deletion vectors")
        if used:
            raise InputError(f"{name} uses {used[0]}, which is not read. Export it to Parquet.")
        actions = pa.table(table.get_add_actions(flatten=True)).sort_by("path")
    except DeltaError as error:
        raise InputError(f"The log of {name} cannot be read: {printable(str(error))}") from None
    partitions, fields = table.metadata().partition_columns, pa.schema(table.schema().to_arrow())
    values = {key: actions[f"partition.{key}"].cast(pa.string()) for key in partitions}
    for place, path in enumerate(actions["path"].to_pylist()):
        if ":/" in path or path.startswith("/"):
            raise InputError(f"{name} is a shallow clone, whose files lie elsewhere. Export it.")
        if not (file := listing.files.get(unquote(path)) or listing.files.get(path)):
            raise RunFailed(f"The Delta table {name} changed, or lacks a file. Run again.")
        part = open_parquet(file)
        # A column that was added to the table after this file was written is null in it.
        added = (key for key in fields.names if key not in part.layout.names)
        keys = {key: values[key][place].as_py() if key in values else None for key in added}
        types = part.layout.types + tuple(fields.field(key).type for key in keys)
        details = (("version", str(table.version())),)
        layout = Layout("Delta", part.layout.names, types, keys=tuple(keys), dialect=details)
        yield replace(part, keys=keys, layout=layout)


def _delta_options(storage_options: Mapping[str, Any]) -> dict[str, str]:
    """deltalake has a client of its own, with other names for some of s3fs's options."""
    flat = {**storage_options, **storage_options.get("client_kwargs", {})}
    options = {_S3_OPTIONS.get(k, k): value for k, value in flat.items() if isinstance(value, str)}
    flags = {"allow_http": "http://" in options.get("endpoint_url", "")}
    flags["skip_signature"] = flat.get("anon", False)
    return options | {flag: "true" for flag, is_set in flags.items() if is_set}


def _row_bytes(group: pq.RowGroupMetaData, request: Request) -> int:
    """Estimated from the footer. Repeated text is stored once, so use its min and max values."""
    total = 1
    for column in map(group.column, range(group.num_columns)):
        if column.path_in_schema.partition(".")[0] in request.columns:
            stats = column.statistics if column.physical_type == "BYTE_ARRAY" else None
            ends = (stats.min_raw, stats.max_raw) if stats and stats.has_min_max else ()
            total += max(8, column.total_uncompressed_size // group.num_rows, *map(len, ends))
    return total
