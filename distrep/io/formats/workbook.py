"""Spreadsheets, read whole by calamine and then treated as a table of text."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.files import File
from distrep.io.formats.delimited import without_markers
from distrep.io.formats.header import HABIT_ROWS, HEAD_ROWS, Header, find_header, habits_of
from distrep.io.formats.hints import Hints
from distrep.io.formats.memory import arrow_part
from distrep.io.parts import Layout, Part

MAX_BYTES = 100 << 20
MAX_UNPACKED = 1 << 30
MAX_CELLS = 30_000_000
"""From A1 to the last row and column that hold a value."""

_CELL_WITH_VALUE = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def open_workbook(file: File, hints: Hints) -> list[Part]:
    try:
        from python_calamine import CalamineError, load_workbook
    except ImportError:
        raise InputError(
            f"{file} is a workbook. To read it, run: pip install 'distrep[excel]'"
        ) from None
    if file.size > MAX_BYTES:
        raise _too_large(file, f"{MAX_BYTES >> 20} MB")
    with file.open() as handle:
        data = io.BytesIO(handle.read())
    try:
        _check_size(file, data)
        with load_workbook(io.BytesIO(data.getvalue())) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
            }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{file} is a damaged or protected workbook ({error}). Save it again, as xlsx or CSV."
        ) from None
    headers = {}
    for name, sheet in _asked(sheets, hints.sheet, file).items():
        head = [list(map(_as_text, row)) for row in sheet.to_python(nrows=HEAD_ROWS)]
        if (sheet.width > 1 or len(sheets) == 1) and (found := find_header(head, hints, str(file))):
            headers[name] = found
    if not headers:
        return []
    name = _likeliest(headers, file)
    return [_read_sheet(file, name, sheets[name].to_python(), headers[name], hints)]


def _asked(sheets: dict[str, Any], wanted: str | None, file: File) -> dict[str, Any]:
    asked = {
        name: sheet
        for name, sheet in sheets.items()
        if wanted is None or name.casefold() == wanted.casefold()
    }
    if not asked:
        listed = ", ".join(map(repr, sheets))
        raise InputError(f"{file} has no sheet {wanted!r}. Give --sheet one of {listed}.")
    return asked


def _likeliest(headers: dict[str, Header], file: File) -> str:
    """The one sheet that has the most of the columns sought, unless its rows run on in another."""
    most = min(max(header.known for header in headers.values()), 3)
    names = [name for name, header in headers.items() if header.known >= most]
    width = len(headers[names[0]].names)
    names += [
        name
        for name, header in headers.items()
        if name not in names and not header.named and len(header.names) == width
    ]
    if len(names) > 1:
        raise InputError(
            f"In {file}, any of the sheets {', '.join(map(repr, names))} could be the table. "
            "Choose one with --sheet, or save it as a file of its own."
        )
    return names[0]


def _read_sheet(
    file: File, name: str, rows: Sequence[Sequence[Any]], header: Header, hints: Hints
) -> Part:
    start = 0 if hints.lines and not header.known else header.first_row
    rows = [row for row in rows[start:] if any(cell != "" and cell != " " for cell in row)]
    columns = [
        without_markers(pa.array([_as_text(row[place]) for row in rows], pa.string()))
        for place in range(len(header.names))
    ]
    details = (("sheet", name), ("lines above the data", str(start)))
    habits = habits_of([list(map(_as_text, row)) for row in rows[:HABIT_ROWS]])
    types = (pa.string(),) * len(columns)
    layout = Layout(
        "workbook", header.names, types, False, header.named, dialect=details, habits=habits
    )
    table = pa.Table.from_arrays(columns, list(header.names))
    return replace(arrow_part(table, str(file), layout), file=file)


def _as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell).strip()


def _check_size(file: File, data: io.BytesIO) -> None:
    """calamine makes room for every cell up to the furthest, however few hold a value."""
    if not zipfile.is_zipfile(data):
        return
    archive = zipfile.ZipFile(data)
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise _too_large(file, f"{MAX_UNPACKED >> 30} GB unpacked")
    cells = 0
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".xml"):
            with archive.open(member) as sheet:
                cells += _extent(sheet)
    if cells > MAX_CELLS:
        raise _too_large(file, f"{MAX_CELLS:,} cells, counting from A1 to the furthest value")


def _extent(sheet: Any) -> int:
    """A sheet's own statement of its size is no guide: it counts cells that are only coloured."""
    rows = columns = 0
    tail = b""
    while block := sheet.read(1 << 22):
        if found := _CELL_WITH_VALUE.findall(tail + block):
            letters, numbers = map(set, zip(*found, strict=True))
            rows = max(rows, *(int(number[:9]) for number in numbers))
            columns = max(columns, *map(_column_number, letters))
        tail = block[-200:]
        if rows * columns > MAX_CELLS:
            break
    return rows * columns


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:4])))


def _too_large(file: File, limit: str) -> InputError:
    return InputError(f"{file} is over the limit for a workbook, {limit}. Save the table as CSV.")
