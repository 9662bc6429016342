"""Finds the header among the first rows of a text file or a sheet, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from distrep.errors import InputError
from distrep.io.formats.hints import Hints
from distrep.io.names import key_of, unique_names
from distrep.io.time_text import DAY_AND_MONTH

HEAD_ROWS = 100
HABIT_ROWS = 20
NULL_MARKERS = ("", "NULL", "NaN", "N/A", "#N/A", "\\N")
"""Cells that hold nothing, whatever their column means."""

_VALUE = re.compile(r"[-+−]?[.,]?\d[\d.,:/ TZe+-]*")
_TITLES_LIKE_DATA = 2
_HABITS = {
    "whole floats": re.compile(r"\A(\d+\.0\n)*\d+\.0\Z"),
    "decimal commas": re.compile(r"(?m)^[-+]?[\d.]*,\d+$"),
    "day and month": re.compile(rf"\A(?=(\w+,? )?\d\d?\D\d)[^\n]{{0,12}}?{DAY_AND_MONTH}"),
    "ISO dates": re.compile(r"\A\d{4}[-/]\d\d[-/]\d\d([T ]\d|\n|\Z)"),
    "compact dates": re.compile(r"\A(19|20)\d{6}(\d{4}|\d{6})?(\n|\Z)"),
}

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
    place, hits = _likeliest(rows, known, least=2 if hints.header else 1)
    start = _below_titles(rows) if place is None else place + 1
    if place is None and not hints.header and _heads_numbers(rows[start], rows[start + 1 :]):
        place, start = start, start + 1
    if place is None and _numbers_columns(rows[start]):
        place, start = start, start + 1
        if rows[place][0] and not hints.header:
            return Header(tuple(rows[place]), False, start)
    data = rows[start:]
    width = _width(data) or len(rows[start - 1])
    if hints.header:
        return Header(_given(hints, data, width, file), True, start, len(hints.header))
    if place is None:
        return Header(unique_names([""] * width), False, start)
    return Header(unique_names(_fitted(rows[place], data, width)), True, start, hits)


def habits_of(data: Sequence[Row]) -> tuple[tuple[int, str], ...]:
    """Ways of writing a column that need a sample of their own, so files that differ get one."""
    full = [row for row in data[:HABIT_ROWS] if len(row) == len(data[0])]
    columns = ("\n".join(filter(None, cells)) for cells in zip(*full, strict=True))
    return tuple(
        (place, habit)
        for place, cells in enumerate(columns)
        for habit, pattern in _HABITS.items()
        if pattern.search(cells)
    )


def _likeliest(rows: Sequence[Row], known: frozenset[str], least: int) -> tuple[int | None, int]:
    """The first row with the most known names, above the data."""
    best, most, data = None, least - 1, 0
    for place, row in enumerate(rows):
        found = {key_of(cell) for cell in row} & known
        hits = 0 if all(map(str.isdigit, found)) else len(found)
        alone = len(row) > 1 and sum(map(bool, row)) == 1
        if hits > most and (hits > 1 or not (alone or _is_data(row))):
            best, most = place, hits
        data += len(row) > 2 and all(row) and _is_data(row)
        if data > _TITLES_LIKE_DATA:
            break
    return best, 0 if best is None else most


def _below_titles(rows: Sequence[Row]) -> int:
    """A title is one cell, or words that do not divide as the rows do."""
    width = _width(rows)

    def is_title(row: Row) -> bool:
        return sum(map(bool, row)) < min(width, 2) or (len(row) < width - 1 and not _is_data(row))

    return next((place for place, row in enumerate(rows) if not is_title(row)), 0)


def _numbers_columns(row: Row) -> bool:
    """pandas heads unnamed columns 0, 1, 2, 3, and its index with a blank. 0, 1, 2 may be data."""
    numbers = row[1:] if row[:1] == [""] else row
    return len(row) > 3 and list(numbers) == list(map(str, range(len(numbers))))


def _heads_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Whether this is a header, although none of its names is known."""
    return all(row[1:3]) and not _is_data(row) and 2 * sum(map(_is_data, below)) > len(below)


def _is_data(row: Row) -> bool:
    return any(cell and (cell in NULL_MARKERS or _VALUE.fullmatch(cell)) for cell in row)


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
    firsts = [row[0] for row in full]
    numbered = len(full) > 2 and any(
        firsts == list(map(str, range(origin, origin + len(full)))) for origin in (0, 1)
    )
    return ["", *names] if len(names) == width - 1 and numbered else names


def _given(hints: Hints, data: Sequence[Row], width: int, file: str) -> tuple[str, ...]:
    names = _fitted(hints.header or (), data, width)
    if len(names) != width:
        raise InputError(
            f"{hints.header_option} gives {len(names)} names, but {file} has {width} columns. "
            "Name every column, in order."
        )
    return unique_names(names)
