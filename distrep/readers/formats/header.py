"""Finds the header among the first rows of a text file or a sheet, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from distrep.errors import InputError
from distrep.readers.formats.hints import Hints
from distrep.readers.names import key_of, unique_names

HEAD_ROWS = 100
NULL_MARKERS = ("", "NULL", "NaN", "N/A", "#N/A", "\\N")
"""Cells that hold nothing, whatever their column means."""

_VALUE = re.compile(r"[-+−]?[.,]?\d[\d.,:/ TZe+-]*")

Row = Sequence[str]


class Header(NamedTuple):
    names: tuple[str, ...]
    named: bool
    first_row: int
    """Where the data begins."""
    known: int = 0
    """How many of the names are known ones."""


def find_header(rows: Sequence[Row], hints: Hints, file: str) -> Header | None:
    """`None` if all rows are blank. Cells must be trimmed."""
    if not any(map(any, rows)):
        return None
    known = hints.known_names | {key_of(name) for name in hints.header or ()}
    hits = [_known_names(row, known) for row in rows]
    place: int | None = hits.index(max(hits))
    if max(hits) < (2 if hints.header else 1):
        start = _first_data(rows)
        # An unknown header is only believed where nobody has said that there is none.
        above = [index for index in range(start) if sum(map(bool, rows[index])) > 1]
        place = above[-1] if above and not hints.header else None
        if place is not None and len(rows[place]) < _width(rows[start:]) - 1:
            place = None
    start = start if place is None else place + 1
    width = _width(rows[start:]) or len(rows[start - 1])
    if hints.header:
        return Header(_given(hints, rows[start:], width, file), True, start, len(hints.header))
    if place is None:
        return Header(unique_names([""] * width), False, start)
    return Header(unique_names(_fitted(rows[place], rows[start:], width)), True, start, max(hits))


def _known_names(row: Row, known: frozenset[str]) -> int:
    """One known name makes a header only among other words."""
    hits = len({key_of(cell) for cell in row if not cell.isdigit()} & known)
    alone = len(row) > 1 and sum(map(bool, row)) == 1
    return 0 if hits == 1 and (alone or _is_data(row)) else hits


def _is_data(row: Row) -> bool:
    return any(cell and (cell in NULL_MARKERS or _VALUE.fullmatch(cell)) for cell in row)


def _first_data(rows: Sequence[Row]) -> int:
    """The first row that holds a number or, in a table of words alone, the first full row."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    width = _width(rows)
    wide = [index for index in filled if sum(map(bool, rows[index])) >= min(width, 2)] or filled
    data = [index for index in wide if _is_data(rows[index])]
    start = data[0] if 2 * len(data) >= len(wide) else wide[0]
    gaps = (index for index in wide if len(rows[index]) == width > 2 and not rows[index][2])
    return min(start, next((index for index in gaps if index + 1 == start), start))


def _width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _fitted(names: Row, data: Sequence[Row], width: int) -> Row:
    """Allow for a separator that ends only the header, or only the rows, and for R's row names."""
    full = [row for row in data if len(row) == width and any(row)]
    if len(names) > width and not any(names[width:]):
        return names[:width]
    if len(names) < width and not any(any(row[len(names) :]) for row in full):
        return [*names, *[""] * (width - len(names))]
    numbered = len(full) > 2 and all(row[0] == str(index) for index, row in enumerate(full, 1))
    return ["", *names] if len(names) == width - 1 and numbered else names


def _given(hints: Hints, data: Sequence[Row], width: int, file: str) -> tuple[str, ...]:
    names = _fitted(hints.header or (), data, width)
    if len(names) != width:
        raise InputError(
            f"{hints.header_option} gives {len(names)} names, but {file} has {width} columns. "
            "Name every column, in order."
        )
    return unique_names(names)
