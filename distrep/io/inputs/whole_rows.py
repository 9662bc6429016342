"""Every column of a table under one schema. Text becomes numbers only where nothing is lost."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from distrep.io import arrow
from distrep.io.formats.headers import key_of
from distrep.io.formats.source import Rows
from distrep.io.meanings.columns import Columns
from distrep.io.tally import Tally

_LONG = "a whole number that a float cannot hold"


@dataclass(frozen=True)
class WholeRows:
    schema: pa.Schema
    columns: dict[str, str]
    """This layout's name for each column of the schema that it has."""

    def __call__(self, table: pa.Table) -> pa.Table:
        return pa.table([self._column(table, field) for field in self.schema], schema=self.schema)

    def _column(self, table: pa.Table, field: pa.Field) -> pa.Array:
        name = self.columns.get(field.name)
        cells = arrow.decoded(arrow.contiguous(table[name])) if name else pa.nulls(0)
        if cells.type == field.type and name:
            return cells
        if _is_empty(cells):
            return pa.nulls(len(table), field.type)
        if arrow.is_text(cells.type) and pa.types.is_floating(field.type):
            cells = pc.replace_substring(cells, ",", ".")
        if field.type == pa.string():
            return arrow.as_text(cells)
        return cells.cast(field.type, safe=False)


class Survey:
    def __init__(self, groups: Sequence[Columns]) -> None:
        self.columns: dict[Columns, dict[str, str]] = {}
        self.types: dict[str, list[pa.DataType | None]] = {}
        for group in groups:  # `Age` in one part and `age` in another are one column.
            names = group.layout.names + group.layout.keys
            free = {key_of(field): field for field in self.types if field not in names}
            fields = (one if one in self.types else free.pop(key_of(one), one) for one in names)
            self.columns[group] = dict(zip(fields, names, strict=True))
            for field, name in self.columns[group].items():
                self.types.setdefault(field, []).append(group.layout.type_of(name))

    def open_columns(self, group: Columns) -> dict[str, str]:
        """The columns that are untyped, or whose types differ between parts."""
        types = self.types.items()
        unsettled = {field for field, kinds in types if None in kinds or len(set(kinds)) > 1}
        return {field: name for field, name in self.columns[group].items() if field in unsettled}

    def settle(self, tally: Tally) -> list[WholeRows]:
        met: dict[str, set[pa.DataType | str]] = {}
        for field, kind in tally.seen:
            met.setdefault(field, set()).add(kind)
        types = self.types.items()
        kinds = {field: met.get(f"/{field}", {some[0] or pa.string()}) for field, some in types}
        schema = pa.schema([(field, _widest(found)) for field, found in kinds.items()])
        return [WholeRows(schema, columns) for columns in self.columns.values()]


def types_met(rows: Rows, columns: Mapping[str, str]) -> Tally:
    found = ((f"/{field}", kind) for field, name in columns.items() for kind in _types(rows, name))
    return Tally(seen=frozenset(found))


def _types(rows: Rows, name: str) -> Iterator[pa.DataType | str]:
    if _is_empty(cells := arrow.decoded(rows[name])):
        return
    if arrow.is_text(cells.type) and rows.layout.type_of(name) is None:
        texts = cells.unique().drop_null()
        if ("delimiter", ";") in rows.layout.dialect:  # Elsewhere, 3,4 may be a list.
            texts = pc.replace_substring_regex(texts, r",(\d\d?|\d{4,})$", r".\1")
        numbers = arrow.parsed(texts, pa.int64(), pa.float64())
        changed = texts.filter(pc.not_equal(arrow.as_text(numbers), texts)).to_pylist()
        is_float = pa.types.is_floating(numbers.type)
        is_kept = all(is_float and repr(float(text)) == text for text in changed)
        cells = numbers if is_kept else texts
    yield cells.type
    ends = pc.min_max(cells).as_py().values() if pa.types.is_integer(cells.type) else ()
    if any(abs(end) > 2**53 for end in ends):
        yield _LONG


def _is_empty(cells: pa.Array) -> bool:
    return bool(arrow.mask_of(cells.is_null(nan_is_null=True)).all())


def _widest(met: set[pa.DataType | str]) -> pa.DataType:
    kinds = sorted(met - {_LONG}, key=str)
    if _LONG not in met or len(kinds) == 1 or all(map(pa.types.is_signed_integer, kinds)):
        with suppress(pa.ArrowException):
            schemas = [pa.schema([("", kind)]) for kind in kinds]
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return pa.string()
