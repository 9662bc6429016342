"""Tables in Python. Those in memory are read in place, and streams by way of scratch."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.arrow import value_type
from distrep.io.formats.headers import unique_names
from distrep.io.formats.source import Chunk, Layout, Part, Request
from distrep.runtime.storage import Folder


@dataclass(frozen=True, kw_only=True, eq=False)
class FramePart(Part):
    frame: Any
    """An Arrow, Polars or pandas table, which is converted a slice at a time."""

    def cut(self, rows: int) -> Sequence[Part]:
        slices = (_slice(self.frame, start, rows) for start in range(0, self.rows or 1, rows))
        return [replace(self, frame=frame, rows=len(frame)) for frame in slices]

    def read(self, request: Request) -> Iterator[Chunk]:
        for start in range(0, self.rows, request.rows):
            yield Chunk(_as_arrow(_slice(self.frame, start, request.rows), self.layout, request))

    def __getstate__(self) -> dict[str, Any]:
        """Copy the slice, since pickling it would send the whole table that it is a view of."""
        if not isinstance(self.frame, pa.Table) or not self.rows:
            return vars(self)
        copies = [pa.concat_batches([batch]) for batch in self.frame.to_batches()]
        return vars(self) | {"frame": pa.Table.from_batches(copies)}


@dataclass(frozen=True, kw_only=True)
class StoredPart(Part):
    scratch: Folder
    stored_as: str

    def read(self, request: Request) -> Iterator[Chunk]:
        table = pa.ipc.open_stream(self.scratch.read(self.stored_as)).read_all()
        yield Chunk(_as_arrow(table, self.layout, request))


def open_frame(table: Any, name: str, scratch: Folder | None) -> list[Part]:
    """Without `scratch`, a stream is held in memory."""
    key = f"input-{id(table)}"
    if hasattr(table, "__dask_graph__") and hasattr(table, "columns"):
        import dask
        from distributed import futures_of

        pieces, store = enumerate(table.to_delayed()), dask.delayed(partial(_stored, name, scratch))
        tasks = [store(f"{key}-{number}", piece) for number, piece in pieces]
        client = next((future.client for future in futures_of(table)), None)
        return list(dask.compute(*tasks, scheduler=client))
    if _is_pandas(table) or isinstance(table, pa.Table) or hasattr(table, "iter_slices"):
        return [_held(name, table)]
    table = _exportable(table).collect_batches() if hasattr(table, "collect_batches") else table
    try:
        stream = pa.RecordBatchReader.from_stream(table)
    except (TypeError, pa.ArrowInvalid):
        remedy = "Give a path or a table. A LazyFrame needs Polars 1.38 or later."
        raise InputError(f"{name.capitalize()} cannot be read. {remedy}") from None
    tables = enumerate(_joined(stream))
    return [_stored(name, scratch, f"{key}-{number}", some) for number, some in tables]


def _joined(stream: pa.RecordBatchReader) -> Iterator[pa.Table]:
    """Tables of about 16 MB, whatever the size of the stream's batches."""
    batches, size = [], 0
    for batch in stream:
        batches.append(batch)
        if (size := size + batch.nbytes) > 16 << 20:
            yield pa.Table.from_batches(batches)
            batches, size = [], 0
    yield pa.Table.from_batches(batches, stream.schema)


def _stored(name: str, scratch: Folder | None, key: str, frame: Any) -> Part:
    part = _held(name, frame)
    if scratch is None:
        return part
    table = _as_arrow(part.frame, part.layout, Request(part.layout.names))
    with scratch.create(key) as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    return StoredPart(name=name, layout=part.layout, rows=part.rows, scratch=scratch, stored_as=key)


def _held(name: str, frame: Any) -> FramePart:
    if not _is_pandas(frame):
        schema = pa.table(_exportable(frame[:0])).schema
        layout = Layout("Arrow table", unique_names(schema.names), tuple(schema.types))
        return FramePart(name=name, layout=layout, rows=len(frame), frame=frame)
    if frame.index.dtype.kind == "M" and not frame.index.name:
        frame = frame.rename_axis("index")  # An index of times is a column, even with no name.
    levels = [level for level in frame.index.names if level and level not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    named = not all(isinstance(label, int) for label in frame.columns)
    types = tuple(_from_pandas(c if c.dtype == object else c[:0]).type for _, c in frame.items())
    layout = Layout("pandas table", unique_names([*map(str, frame.columns)]), types, named)
    return FramePart(name=name, layout=layout, rows=len(frame), frame=frame)


def _exportable(frame: Any) -> Any:
    """Arrow has no integers of 128 bits, so those of Polars become text, or nulls if nested."""
    kinds = frame.collect_schema() if hasattr(frame, "collect_schema") else {}
    for name in (name for name in kinds if "Int128" in str(kinds[name])):
        is_flat = kinds[name].is_integer()
        frame = frame.cast({name: str}) if is_flat else frame.with_columns(**{name: None})
    return frame


def _is_pandas(frame: Any) -> bool:
    return "pandas" in sys.modules and isinstance(frame, sys.modules["pandas"].DataFrame)


def _slice(frame: Any, start: int, rows: int) -> Any:
    return frame.iloc[start : start + rows] if _is_pandas(frame) else frame.slice(start, rows)


def _as_arrow(frame: Any, layout: Layout, request: Request) -> pa.Table:
    places = map(layout.names.index, request.columns)
    if _is_pandas(frame):
        columns = [_from_pandas(frame.iloc[:, place], layout.types[place]) for place in places]
    elif isinstance(frame, pa.Table):
        columns = frame.select(list(places)).columns
    else:
        columns = pa.table(_exportable(frame[:, list(places)])).columns
    return pa.table(columns, list(request.columns))


def _from_pandas(column: Any, kind: pa.DataType | None = None) -> pa.Array:
    """Objects of mixed types, periods and intervals are read as text."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        cells = pa.array(column, kind if column.dtype == object else None, from_pandas=True)
        if not getattr(value_type(cells.type), "extension_name", "").startswith("pandas."):
            return cells
    texts = column.astype(object).map(str, na_action="ignore")
    return pa.array(texts, pa.string(), from_pandas=True)
