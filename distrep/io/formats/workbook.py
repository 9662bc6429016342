"""Spreadsheets, read whole by calamine and then treated as a table of text."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.formats import delimited
from distrep.io.formats.files import File
from distrep.io.formats.frames import FramePart
from distrep.io.formats.source import Chunk, Layout, Part, Request
from distrep.io.formats.text import spelling_of
from distrep.io.meanings import columns
from distrep.io.meanings.columns import Header, Hints, key_of

MAX_BYTES, MAX_CELLS = 1 << 30, 30_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class SheetPart(FramePart):
    def read(self, request: Request) -> Iterator[Chunk]:
        yield Chunk(delimited.without_footer(self.frame.select(request.columns), request.ids))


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
    name = columns.Columns(first, file.name).single([*dict.fromkeys(names)], "the sheet", "--sheet")
    return [parts[name]]


def _list(file: File, sheet: str, rows: list[list[str]], hints: Hints) -> Iterator[Part]:
    """The rows above the header of a list may name users too."""
    if header := columns.find_list_header(rows[: columns.HEAD_ROWS], hints):
        yield _part(file, sheet, rows, hints, header)
        rows = rows[: header.first_row - 1]
    lines = [["\t".join(row).strip()] for row in rows]
    yield _part(file, sheet, lines, hints, Header(("line",), False, 0))


def _part(
    file: File, sheet: str, rows: list[list[str]], hints: Hints, header: Header | None = None
) -> Part:
    header = header or columns.find_header(rows[: columns.HEAD_ROWS], hints, file.name)
    rows = rows[header.first_row :]
    cells = ([row[place] for row in rows] for place in range(len(header.names)))
    texts = ([None if cell in columns.NULL_MARKERS else cell for cell in some] for some in cells)
    table = pa.table([pa.array(some, pa.string()) for some in texts], list(header.names))
    known = hints.known.union(map(key_of, header.names)) if header.named else frozenset()
    table = delimited.without_headers(table, known, file.name)
    details = (("sheet", sheet),)
    layout = Layout("workbook", header.names, (), header.named, (), details, spelling_of(rows))
    return SheetPart(name=file.name, layout=layout, rows=len(table), file=file, frame=table)


def _load(file: File) -> dict[str, list[list[str]]]:
    """The rows of each sheet that are not blank, as text."""
    try:
        from python_calamine import CalamineError, load_workbook
    except ImportError:
        raise InputError(f"{file} is a workbook. Run: pip install 'distrep[excel]'") from None
    with file.open() as handle:
        data = io.BytesIO(handle.read(MAX_BYTES))
    if zipfile.is_zipfile(data) and _is_too_large(zipfile.ZipFile(data)):
        raise InputError(f"{file} is over the limit of 1 GB or 30 million cells. Save it as CSV.")
    try:
        book = load_workbook(io.BytesIO(data.getvalue()))
        sheets = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"{file} is damaged or protected ({error}). Save it again.") from None
    texts = {name: ([*map(_as_text, row)] for row in sheets[name].to_python()) for name in sheets}
    return {name: list(filter(any, rows)) for name, rows in texts.items()}


def _as_text(cell: object) -> str:
    """A number too long to be exact keeps its exponent, by which a rounded id is noticed."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _is_too_large(archive: zipfile.ZipFile) -> bool:
    """calamine makes room for every cell up to the furthest, however few hold a value."""
    heads = b"".join(archive.open(name).read(4096) for name in archive.namelist())
    corners = re.findall(rb'dimension ref="\w+:([A-Z]+)(\d+)"', heads)
    widths = (sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])) for letters, _ in corners)
    cells = sum(width * int(height) for width, (_, height) in zip(widths, corners, strict=True))
    return cells > MAX_CELLS or sum(one.file_size for one in archive.infolist()) > MAX_BYTES
