"""Finds the header among a table's first rows, from the names that it is likely to hold."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from distrep.errors import InputError
from distrep.io.settings import TableSettings

HEAD_ROWS = 100
"""How far down a header is sought, below titles and comments."""
SAMPLE_ROWS = 2000
"""Quick to read, and enough to show what a column holds."""
NULL_MARKERS = ("", "NULL", "NaN", "N/A", "#N/A", "\\N")
"""Cells that hold nothing, whatever their column means."""
_VALUE = re.compile(r"[-+−]?[.,]?\d[\d.,:/ TZe+-]*")
"""A number, a date or a time. A row that has one is more likely data than a header."""

Row = Sequence[str]


@dataclass(frozen=True)
class Hints:
    """What is known about a file before it is opened."""

    known: frozenset[str] = frozenset()
    """Keys of the column names that a header is likely to hold."""
    header: tuple[str, ...] | None = None
    header_option: str = "--header"
    delimiter: str | None = None
    quote: str | None = None
    encoding: str | None = None
    code_page: str | None = None
    """The encoding of the log. A table beside it has this too, unless it is in Unicode."""
    sheet: str | None = None
    short_rows: bool = False
    is_wide: bool = False
    """Whether a header may hold numbers, since it names items."""
    is_list: bool = False
    """Whether every line is a value, down to any header of several columns."""

    @classmethod
    def of(cls, settings: TableSettings, known: frozenset[str]) -> "Hints":
        quote = {"double": '"', "single": "'", "none": "", None: None}[settings.quote]
        given = settings.model_dump(include={"delimiter", "encoding", "sheet", "short_rows"})
        return cls(known, settings.header, quote=quote, **given)

    @classmethod
    def beside(cls, settings: TableSettings, known: frozenset[str], **more: Any) -> "Hints":
        """For a table beside the ratings, which may be written in another way."""
        code_page = None if (settings.encoding or "").startswith("utf") else settings.encoding
        return cls(known, code_page=code_page, short_rows=settings.short_rows, **more)

    def count_known(self, cells: Iterable[str]) -> int:
        return len(self.known.intersection(map(key_of, cells)))


class Header(NamedTuple):
    names: tuple[str, ...]
    named: bool
    first_row: int
    """Where the data begins."""


@lru_cache(1 << 12)
def key_of(name: str) -> str:
    """`User-ID`, `userId`, the repeat `userId (2)` and RecBole's `user_id:token` are one name."""
    bare = re.sub(r" \(\d+\)$|:(token|float)(_seq)?$", "", name)
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", bare).casefold()) or name


def unique_names(names: Sequence[str]) -> tuple[str, ...]:
    counts, unique = Counter[str](), {}
    for place, cell in enumerate(names, 1):
        name = base = cell or f"column {place}"
        while name in unique:
            counts[base] += 1
            name = f"{base} ({counts[base] + 1})"
        unique[name] = place
    return tuple(unique)


def all_match(pattern: str, texts: Collection[str]) -> bool:
    return bool(texts) and all(map(re.compile(pattern).fullmatch, texts))


def find_header(rows: Sequence[Row], hints: Hints) -> Header:
    """Among the first rows of a text file or a sheet, whose cells are trimmed and not all blank."""
    known = hints.known | {key_of(name) for name in hints.header or ()}
    place = _likeliest(rows, known, 2 if hints.header else 1, hints.is_wide)
    start = _below_titles(rows) if place is None else place + 1
    if place is None:
        first, below = rows[start], list(filter(any, rows[start + 1 :]))
        # pandas heads unnamed columns 0, 1, 2, 3, and its index with a blank.
        numbered = len(first) > 3 and "".join(first) in ("0123", "012")
        worded = all(first[1:3]) and not (_is_data(first) or hints.header)
        is_pivot = hints.is_wide and not first[0] and all(first[1:])
        if numbered or is_pivot or (worded and 2 * sum(map(_is_data, below)) > len(below)):
            place, start = start, start + 1
        if numbered and first[0] and not hints.header:
            return Header(tuple(first), False, start)
    width = _width(rows[start:]) or len(rows[start - 1])
    data = [row for row in rows[start:] if len(row) == width and any(row)]
    names = list(hints.header or ([""] * width if place is None else rows[place]))
    if not any(names[width:]):  # A separator may end only the header.
        names = names[:width]
    # A separator may also end only the rows.
    if len(names) < width and not any(any(row[len(names) :]) for row in data):
        names += [""] * (width - len(names))
    counts = (list(map(str, range(origin, origin + len(data)))) for origin in (0, 1))
    if len(names) == width - 1 and len(data) > 2 and [row[0] for row in data] in counts:
        names.insert(0, "")  # R gives its row numbers no name.
    if hints.header and (len(names) < width or (len(names) > width and not hints.short_rows)):
        counted = (
            f"{hints.header_option} gives {len(names)} names, but the rows have {width} cells."
        )
        raise InputError(f"{counted} Name every column, in order.")
    return Header(unique_names(names), bool(hints.header) or place is not None, start)


def _likeliest(rows: Sequence[Row], known: frozenset[str], least: int, is_wide: bool) -> int | None:
    """The first row with the most known names, above the data."""
    best, most, records, width = None, least - 1, 0, _width(rows)
    for place, row in enumerate(rows):
        found = set(map(key_of, row)) & known
        hits = 0 if all(map(str.isdigit, found)) else len(found)
        filled = 0 if is_comment(row) else sum(map(bool, row))
        is_title = filled < min(len(row), 2)
        if hits > most and (hits > 1 or not (is_title or (_is_data(row) and not is_wide))):
            best, most = place, hits
        records += filled > 2 and _is_data(row)
        has_id = filled > 1 and row[0].isdigit() and not all_match(r"(19|20)\d\d|", row)
        if records > 2 or (has_id and len(row) == width):
            break
    return best


def find_list_header(rows: Sequence[Row], hints: Hints) -> Header | None:
    """The first row that names a column of users among others, and is as wide as the next."""
    for place, row in enumerate(rows):
        if not is_comment(row) and hints.count_known(row) and sum(map(bool, row)) > 1:
            is_table = len(next(filter(any, rows[place + 1 :]), ())) == len(row)
            return Header(unique_names(row), True, place + 1) if is_table else None
    return None


def _below_titles(rows: Sequence[Row]) -> int:
    """The first row that is no title: no comment, not one cell, and about as wide as the rest."""
    first = next((place for place, row in enumerate(rows) if any(row)), 0)
    rows = [() if is_comment(row) else row for row in rows]
    width = _width(rows)
    filled = (place for place, row in enumerate(rows) if sum(map(bool, row)) >= min(width, 2))
    return next((p for p in filled if len(rows[p]) >= width - 1 or _is_data(rows[p])), first)


def is_comment(row: Row) -> bool:
    """A row that begins with `#`, unless that starts an id such as `#7`, or a row of data."""
    if not row or not row[0].startswith("#"):
        return False
    return bool(re.match(r"#+(\s|$)", row[0])) or not (re.match(r"#\S*\d", row[0]) or _is_data(row))


def _is_data(row: Row) -> bool:
    return any(cell and (cell in NULL_MARKERS or _VALUE.fullmatch(cell)) for cell in row)


def _width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def single(file: str, found: Sequence[str], what: str, option: str) -> str:
    if len(found) > 1:
        doubt = f"In {file}, any of {listed(found)} could be {what}."
        raise InputError(f"{doubt} Choose one with {option}.")
    return found[0]


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:40])
    return shown + f" and {len(names) - 40:,} more" * (len(names) > 40)
