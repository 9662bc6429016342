"""Arrow and pandas tables that the caller holds in memory."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from distrep.io.arrow import value_type
from distrep.io.names import unique_names
from distrep.io.parts import Chunk, Layout, Part, Request

if TYPE_CHECKING:
    import pandas as pd


class _Slice:
    """An Arrow table that pickles as its own rows, not as the buffers that it is a view of."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __getstate__(self) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.table.schema) as writer:
            writer.write_table(self.table)
        return sink.getvalue()

    def __setstate__(self, stream: pa.Buffer) -> None:
        self.table = pa.ipc.open_stream(stream).read_all()


@dataclass(frozen=True, kw_only=True)
class ArrowPart(Part):
    held: _Slice

    def cut(self, rows: int) -> Sequence[Part]:
        slices = (self.held.table.slice(start, rows) for start in range(0, self.rows or 1, rows))
        return [replace(self, held=_Slice(table), rows=len(table)) for table in slices]

    def read(self, request: Request, rows: int) -> Iterator[Chunk]:
        yield Chunk(self.held.table.select(request.columns))


def arrow_part(table: pa.Table, name: str, layout: Layout | None = None) -> ArrowPart:
    names = unique_names(table.column_names)
    layout = layout or Layout("Arrow table", names, tuple(table.schema.types))
    held = _Slice(table.rename_columns(layout.names))
    return ArrowPart(name=name, layout=layout, rows=len(table), held=held)


@dataclass(frozen=True, kw_only=True, eq=False)
class PandasPart(Part):
    """Converted a batch at a time, and only in the columns asked for."""

    frame: "pd.DataFrame"

    def cut(self, rows: int) -> Sequence[Part]:
        slices = (self.frame.iloc[start : start + rows] for start in range(0, self.rows or 1, rows))
        return [replace(self, frame=frame, rows=len(frame)) for frame in slices]

    def read(self, request: Request, rows: int) -> Iterator[Chunk]:
        for start in range(0, self.rows, rows):
            frame = self.frame.iloc[start : start + rows]
            columns = [_convert(frame[name], self.layout.type_of(name)) for name in request.columns]
            yield Chunk(pa.Table.from_arrays(columns, list(request.columns)))


def pandas_part(frame: "pd.DataFrame", name: str, layout: Layout | None = None) -> PandasPart:
    named = not all(isinstance(label, int) for label in frame.columns)
    if named and frame.index.dtype.kind == "M" and not frame.index.name:
        frame = frame.rename_axis("index")  # Unlike row numbers, times are data.
    levels = [level for level in frame.index.names if level and level not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    named = named or bool(levels)
    frame = frame.set_axis(unique_names([str(label) for label in frame.columns]), axis="columns")
    if layout is None:
        types = tuple(_type_of(column) for _, column in frame.items())
        layout = Layout("pandas table", tuple(frame.columns), types, named=named)
    return PandasPart(name=name, layout=layout, rows=len(frame), frame=frame)


def _type_of(column: "pd.Series[Any]") -> pa.DataType:
    """Python objects of mixed types, or of none that Arrow has, are read as text."""
    from pandas.api.types import infer_dtype

    if column.dtype == object and infer_dtype(column) in ("string", "mixed", "mixed-integer"):
        return pa.string()
    try:
        kind = pa.array(column if column.dtype == object else column[:0], from_pandas=True).type
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.string()
    return pa.string() if _is_pandas_only(kind) else kind


def _is_pandas_only(kind: pa.DataType) -> bool:
    """Periods, and the intervals of `pd.cut`, on which Arrow computes nothing."""
    return getattr(value_type(kind), "extension_name", "").startswith("pandas.")


def _convert(column: "pd.Series[Any]", kind: pa.DataType) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError, TypeError):
        cells = pa.array(column, kind if column.dtype == object else None, from_pandas=True)
        if not _is_pandas_only(cells.type):
            return cells
    texts = column.astype(object).map(str, na_action="ignore")
    return pa.array(texts, pa.string(), from_pandas=True)
