"""`--wide`: a table with a column for each item, or each user, read as one row for each cell."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median_low

import numpy as np
import pyarrow as pa

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats.headers import all_match, key_of
from distrep.io.formats.source import Chunk, Part, Request
from distrep.io.inputs.kinds import RATINGS, LogKind
from distrep.io.inputs.roles import LEVEL, find_time
from distrep.io.meanings.columns import Columns
from distrep.io.meanings.numbers import NO_VALUE, NUMBER
from distrep.io.settings import WideSettings, columns_of

ROW, HEAD, CELL = "(row number)", "(column name)", "(cell)"
"""The columns that melting adds."""
_INDEX = "column 1"
"""A first column with no name, as pandas and R write their index."""
_FIRST_ROWS = 100
"""Enough to tell ids from ratings, and few, since rows may be very long."""
_ROWS_A_FILE = 10**9
"""Each file's rows are numbered from a multiple of this, so that no two files share a number."""
_MOST_LEVELS = 11
"""Numbers up to this could be ratings on a usual scale, whatever the other columns hold."""


@dataclass(frozen=True, kw_only=True)
class MeltedPart(Part):
    table: Part
    heads: tuple[str, ...]
    """The columns of `table` whose cells become rows."""
    first_row: int

    def cut(self, rows: int) -> Sequence[Part]:
        if ROW in self.layout.names:  # Rows can only be numbered from the top.
            return [self]
        parts = self.table.cut(max(rows // len(self.heads), 1))
        return [replace(self, table=part, rows=part.rows * len(self.heads)) for part in parts]

    def read(self, request: Request) -> Iterator[Chunk]:
        carried = [name for name in request.columns if name not in (ROW, HEAD, CELL)]
        width, first = len(self.heads), self.first_row
        wanted = Request((*carried, *self.heads), rows=request.rows // width + 1, size=request.size)
        for table, ragged in self.table.read(wanted):
            row, head = np.divmod(np.arange(len(table) * width, dtype=np.int32), width)
            cells = pa.concat_arrays([self._cells(table[name]) for name in self.heads])
            melted = {
                ROW: arrow.from_numpy(row + np.int64(first)),
                HEAD: arrow.from_texts(self.heads).take(arrow.from_numpy(head)),
                CELL: cells.take(arrow.from_numpy(head * len(table) + row)),
            }
            others = arrow.without_views(table.select(carried))
            melted |= {name: others[name].take(arrow.from_numpy(row)) for name in carried}
            first, lost = first + len(table), ragged.rows * width
            ragged = replace(ragged, rows=lost, skipped={"ragged_row": lost})
            yield Chunk(pa.table(melted).select(request.columns), ragged)

    def _cells(self, column: pa.ChunkedArray) -> pa.Array:
        cells, kind = arrow.contiguous(column), self.layout.type_of(CELL) or pa.string()
        return arrow.as_text(cells) if kind == pa.string() else arrow.decoded(cells).cast(kind)


def melt(
    groups: Sequence[Columns], settings: WideSettings, kind: LogKind
) -> dict[Columns, dict[str, str]]:
    """Each group as a log with one row for each cell, and the column for each of its meanings."""
    down, across = ("item", "user") if settings.wide == "items" else ("user", "item")
    melted, files = {}, 0
    for columns in groups:
        found, heads = _divide(columns, settings, kind, down, across)
        kinds = {columns.layout.type_of(name) for name in heads} - {pa.null()}
        are_numbers = all(one and pa.types.is_primitive(one) for one in kinds)
        cell = kinds.pop() if len(kinds) == 1 else pa.float64() if are_numbers else None
        types = {n: columns.layout.type_of(n) for n in columns.layout.names if n not in heads}
        types |= {HEAD: None, CELL: cell} | ({} if down in found else {ROW: pa.int64()})
        in_folders = map(columns.layout.type_of, columns.layout.keys)
        layout = replace(columns.layout, names=(*types,), types=(*types.values(), *in_folders))
        layout = replace(layout, named=True)
        parts = [
            MeltedPart(
                name=part.name,
                layout=layout,
                rows=part.rows * len(heads),
                file=part.file,
                keys=part.keys,
                table=part,
                heads=heads,
                first_row=number * _ROWS_A_FILE + 1,
            )
            for number, part in enumerate(columns.parts, files)
        ]
        files += len(parts)
        group = replace(columns, layout=layout, parts=parts)
        melted[group] = {down: ROW, across: HEAD, kind.noun: CELL} | found
    return melted


def _divide(
    columns: Columns, settings: WideSettings, kind: LogKind, down: str, across: str
) -> tuple[dict[str, str], tuple[str, ...]]:
    """The columns that describe a row, by their meanings, and those that hold its cells."""
    option = f"--{down}-column"
    if not columns.layout.named and columns.layout.format in ("text", "workbook"):
        raise InputError(
            f"{columns.file} seems to have no header. {columns.first_row()} Name every column with "
            f"--header or, if the first line is a header, the column of {down}s with {option}."
        )
    texts = _first_values(columns, getattr(settings, "unrated", ()))
    # An attribute is no item, even for a command that does not read it.
    asked = [*settings.attribute_columns, *settings.bins, *(c.column for c in settings.conditions)]
    asked += (name for attribute in settings.attribute for name in columns_of(attribute))
    taken = set(filter(None, map(columns.find, [*asked, settings.weight_column or ""])))

    found = {}
    if not settings.time_column:  # An item may be called Time or Date.
        graded = (name for name in texts if all_match(LEVEL, texts[name] or ["0"]))
        found = find_time(columns, {one for one in graded if key_of(one) != "timestamp"} | taken)
    elif settings.time_column != "none":
        found = {"time": columns.named(settings.time_column, "--time-column")}
    spare = [name for name in texts if name not in {*taken, *found.values()}]
    if (key := getattr(settings, f"{down}_column")) not in (None, "none"):
        found[down] = columns.named(key, option)
    elif not key and (key := columns.usual(down, option) or columns.find("id")):
        found[down] = key
    elif not key and spare and _holds_ids(columns, spare[0], texts[spare[0]], option):
        found[down] = spare[0]

    heads = tuple(name for name in spare if name not in (found.get(down), _INDEX))
    if not heads or kind.noun in map(key_of, heads):
        raise InputError(f"{columns.file} has no column for each {across}. Leave out --wide.")
    for name in heads:
        columns.require(name, kind.plural, "time", "date", "duration")
    if kind != RATINGS or getattr(settings, f"exclude_{across}s") is not None:
        return found, heads
    remedy = f"Name it with {option} or --attribute, or list it in a file for --exclude-{across}s."
    worded = [name for name in heads if all_match(r"(?s).*[^\W\d]{2}.*", texts[name])]
    if 0 < len(worded) < len(heads):
        where = columns.where(worded[0])
        raise InputError(f"{where} holds words, where --wide expects ratings. {remedy}")
    if not getattr(settings, "scale", None) and (odd := _off_scale({n: texts[n] for n in heads})):
        raise InputError(
            f"{columns.where(odd)} holds far higher numbers than the other columns. {remedy} If "
            "they are ratings, give --scale."
        )
    return found, heads


def _off_scale(texts: dict[str, list[str]]) -> str | None:
    """A column, such as ages, whose usual number is over twice as high as most columns ever go."""
    numbers = {
        name: list(map(float, cells))
        for name, cells in texts.items()
        if cells and all(re.fullmatch(NUMBER, cell) for cell in cells)
    }
    top = median_low([*map(max, numbers.values())] or [0])
    limit = max(2 * top, _MOST_LEVELS)
    return next((name for name, values in numbers.items() if median_low(values) > limit), None)


def _first_values(columns: Columns, unrated: Sequence[str]) -> dict[str, list[str]]:
    """Those of every column, from one read, since there may be thousands of columns."""
    names, gaps = columns.layout.names, NO_VALUE.union(map(str.lower, unrated))
    values: dict[str, list[str]] = {name: [] for name in names}
    for rows in islice(columns.scan(*names, rows=_FIRST_ROWS), 1):
        for name in (name for name in names if not pa.types.is_nested(columns.kind(name))):
            cells = arrow.as_text(rows[name]).drop_null().to_pylist()
            values[name] = [cell for cell in cells if cell.lower() not in gaps]
    return values


def _holds_ids(columns: Columns, name: str, texts: list[str], option: str) -> bool:
    """Whether a first column with no usual name tells the rows apart."""
    is_unique = len(set(texts)) == len(texts) > 1
    if name == _INDEX or (is_unique and any(map(str.isalpha, "".join(texts)))):
        return True
    if is_unique:
        raise InputError(f"{columns.where(name)} may hold ids. Give {option} that name, or none.")
    return False
