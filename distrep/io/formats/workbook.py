"""Spreadsheets, read whole by calamine and then treated as a table of text."""

import io
import zipfile
from collections.abc import Iterator

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.formats import delimited, headers
from distrep.io.formats.files import File
from distrep.io.formats.frames import FramePart
from distrep.io.formats.headers import Header, Hints, key_of
from distrep.io.formats.source import Layout, Part

MAX_BYTES, MAX_CELLS = 1 << 30, 30_000_000
"""A workbook is held whole, at about 100 bytes a cell."""


def open_workbook(file: File, hints: Hints) -> list[Part]:
    """The sheet with the most of the columns sought. A list of ids is read from every sheet."""
    sheets = _load(file)
    asked = [name for name in sheets if (hints.sheet or name).casefold() == name.casefold()]
    if not asked:
        raise InputError(f"{file} has no sheet {hints.sheet!r}. Give --sheet one of {[*sheets]}.")
    sheets = {name: sheets[name] for name in asked if sheets[name]}
    if hints.is_list:
        return [part for name, rows in sheets.items() for part in _list(file, name, rows, hints)]
    parts = {name: _part(file, name, rows, hints) for name, rows in sheets.items()}
    if len(parts) < 2:
        return list(parts.values())
    layouts = {name: part.layout for name, part in parts.items()}
    hits = {name: hints.count_known(one.names) for name, one in layouts.items()}
    names = [name for name in hits if hits[name] >= min(max(hits.values()), 3)]
    first = layouts[names[0]]  # Its rows may run on in a sheet that has no header.
    names += [
        n for n, one in layouts.items() if not one.named and len(one.names) == len(first.names)
    ]
    name = headers.single(file.name, [*dict.fromkeys(names)], "the sheet", "--sheet")
    return [parts[name]]


def _list(file: File, sheet: str, rows: list[list[str]], hints: Hints) -> Iterator[Part]:
    """The rows above the header of a list may name users too."""
    if header := headers.find_list_header(rows[: headers.HEAD_ROWS], hints):
        yield _part(file, sheet, rows, hints, header)
        rows = rows[: header.first_row - 1]
    lines = [["\t".join(row).strip()] for row in rows]
    yield _part(file, sheet, lines, hints, Header(("line",), False, 0))


def _part(
    file: File, sheet: str, rows: list[list[str]], hints: Hints, header: Header | None = None
) -> Part:
    header = header or headers.find_header(rows[: headers.HEAD_ROWS], hints)
    rows = rows[header.first_row :]
    cells = ([row[place] for row in rows] for place in range(len(header.names)))
    texts = ([None if cell in headers.NULL_MARKERS else cell for cell in some] for some in cells)
    table = pa.table([pa.array(some, pa.string()) for some in texts], list(header.names))
    known = hints.known.union(map(key_of, header.names)) if header.named else frozenset()
    table = delimited.without_headers(table, known, file.name)
    layout = Layout("workbook", header.names, (), header.named, (), (("sheet", sheet),))
    return FramePart(name=file.name, layout=layout, rows=len(table), file=file, frame=table)


def _load(file: File) -> dict[str, list[list[str]]]:
    """The rows of each sheet that are not blank, as text."""
    try:
        from python_calamine import CalamineError, load_workbook
    except ImportError:
        raise InputError(f"{file} is a workbook. Run: pip install 'distrep[excel]'") from None
    with file.open() as handle:
        data = io.BytesIO(handle.read(MAX_BYTES))
    too_large = InputError(f"{file} is over the limit of 1 GB or 30 million cells. Save it as CSV.")
    members = zipfile.ZipFile(data).infolist() if zipfile.is_zipfile(data) else []
    if sum(one.file_size for one in members) > MAX_BYTES:
        raise too_large
    try:
        book = load_workbook(io.BytesIO(data.getvalue()))
        sheets = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"{file} cannot be opened ({error}). Save it again, or as CSV.") from None
    if sum(sheet.height * sheet.width for sheet in sheets.values()) > MAX_CELLS:
        raise too_large
    texts = {name: ([*map(_as_text, row)] for row in sheets[name].to_python()) for name in sheets}
    return {name: list(filter(any, rows)) for name, rows in texts.items()}


def _as_text(cell: object) -> str:
    """A number too long to be exact keeps its exponent, by which a rounded id is noticed."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
