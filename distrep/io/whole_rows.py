"""Every column of a table under one schema, with the types that a data scientist expects."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.io.arrow import contiguous, decoded, from_numpy, mask_of, null_where, value_type
from distrep.io.names import key_of
from distrep.io.numbers import NumberFormat, as_text, find_decimal
from distrep.io.parts import Layout
from distrep.io.settings import TableSettings
from distrep.io.table import InputTable

_CODE = r"^[-+]?0\d|^\d{16,}$"
"""Digits that would lose something as a float: leading zeros, or their precision."""
_WHOLE = r"^-?\d+$"


@dataclass(frozen=True)
class WholeRows:
    schema: pa.Schema
    columns: dict[str, str]
    """This layout's name for each column of the schema that it has."""
    numbers: dict[str, NumberFormat]
    """The columns of text that hold numbers."""

    def __call__(self, table: pa.Table) -> pa.Table:
        return pa.Table.from_arrays(
            [self._column(table, f) for f in self.schema], schema=self.schema
        )

    def _column(self, table: pa.Table, field: pa.Field) -> pa.Array:
        if (name := self.columns.get(field.name)) is None:
            return pa.nulls(len(table), field.type)
        cells = decoded(contiguous(table[name]))
        if field.type == pa.string():
            return as_text(cells)
        if name in self.numbers:
            values = self.numbers[name](cells, name).values
            cells = null_where(np.isnan(values), from_numpy(values))
        # Even a cast to its own type breaks a sliced struct that has an all-null field.
        return cells if cells.type == field.type else cells.cast(field.type, safe=False)


def settle_whole_rows(table: InputTable, settings: TableSettings) -> dict[Layout, WholeRows]:
    """Text is read through once, since its last row can change a column's type."""
    kinds: dict[str, list[pa.DataType]] = {}
    numbers: dict[Layout, dict[str, NumberFormat]] = {}
    columns: dict[Layout, dict[str, str]] = {}
    for layout in table.layouts:
        columns[layout] = _matched((*layout.names, *layout.keys), kinds)
        untyped = [name for name in (*layout.names, *layout.keys) if not layout.is_typed(name)]
        inferred, numbers[layout] = _infer(table, layout, untyped, settings)
        for field, name in columns[layout].items():
            kinds.setdefault(field, []).append(inferred.get(name, value_type(layout.type_of(name))))
    schema = pa.schema([(name, _widest(found)) for name, found in kinds.items()])
    return {layout: WholeRows(schema, columns[layout], numbers[layout]) for layout in table.layouts}


def _matched(names: Sequence[str], earlier: Collection[str]) -> dict[str, str]:
    """Key each name by its spelling in an earlier part, so that `Age` and `age` are one column."""
    free = {key_of(field): field for field in earlier if field not in names}
    return {name if name in earlier else free.pop(key_of(name), name): name for name in names}


def _infer(
    table: InputTable, layout: Layout, columns: list[str], settings: TableSettings
) -> tuple[dict[str, pa.DataType], dict[str, NumberFormat]]:
    kinds = dict.fromkeys(columns, pa.null())
    given = {"comma": ",", "point": ".", None: None}[settings.decimal]
    formats: dict[str, NumberFormat] = {}
    for rows in table.scan(layout, columns) if columns else ():
        for name in [name for name in columns if kinds[name] != pa.string()]:
            text = as_text(rows[name]).unique().drop_null()
            if name not in formats and len(text):
                formats[name] = NumberFormat(given or find_decimal(text[:2000]) or ".")
            if len(text):
                kinds[name] = _widest([kinds[name], _kind_of(text, formats[name])])
    return kinds, {name: found for name, found in formats.items() if kinds[name] != pa.string()}


def _kind_of(text: pa.Array, numbers: NumberFormat) -> pa.DataType:
    values = numbers(text, "").values
    if np.isnan(values).all() or np.isinf(values).any():
        return pa.string()
    if mask_of(pc.match_substring_regex(text, _CODE)).any():
        return pa.string()
    whole = mask_of(pc.match_substring_regex(text, _WHOLE)) | np.isnan(values)
    return pa.int64() if whole.all() else pa.float64()


def _widest(kinds: list[pa.DataType]) -> pa.DataType:
    try:
        schemas = [pa.schema([("", kind)]) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()
