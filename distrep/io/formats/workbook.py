"""Workbooks. calamine reads one whole, and each sheet is then read as tab-separated text."""

import csv
import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace

from distrep.errors import InputError
from distrep.io.formats import text
from distrep.io.formats.delimited import open_delimited
from distrep.io.formats.files import File
from distrep.io.formats.headers import Hints, single
from distrep.io.formats.source import Part

MAX_BYTES, MAX_CELLS = 1 << 30, 30_000_000
"""A workbook is held whole, at about 100 bytes a cell."""


def open_workbook(file: File, hints: Hints) -> list[Part]:
    """The sheet with the most of the columns sought. A list of ids is read from every sheet."""
    sheets = _load(file)
    asked = [name for name in sheets if (hints.sheet or name).casefold() == name.casefold()]
    if not asked:
        raise InputError(f"{file} has no sheet {hints.sheet!r}. Give --sheet one of {[*sheets]}.")
    found, hints = [], replace(hints, delimiter="\t", quote='"')
    for name in asked:
        whole = text.converted(file, sheets[name])
        for part in open_delimited(whole, whole.first_bytes(text.HEAD_BYTES), hints):
            layout = replace(part.layout, format="workbook", dialect=(("sheet", name),))
            found.append((name, replace(part, layout=layout)))
    if hints.is_list or len(found) < 2:
        return [part for _, part in found]
    hits = {name: hints.count_known(part.layout.names) for name, part in found}
    # Three known names are a whole log, so a sheet with more is no likelier.
    likely = {name: part for name, part in found if hits[name] >= min(max(hits.values()), 3)}
    # The rows may run on in a sheet that has no header.
    width = len(next(iter(likely.values())).layout.names)
    likely |= {n: p for n, p in found if not p.layout.named and len(p.layout.names) == width}
    return [likely[single(file.name, [*likely], "the sheet", "--sheet")]]


def _load(file: File) -> dict[str, str]:
    """The text of each sheet, without its blank rows."""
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
    return {name: _as_tsv(sheet.to_python()) for name, sheet in sheets.items()}


def _as_tsv(rows: Sequence[Sequence[object]]) -> str:
    cells = ([*map(_as_text, row)] for row in rows)
    csv.writer(lines := io.StringIO(), delimiter="\t").writerows(filter(any, cells))
    return lines.getvalue()


def _as_text(cell: object) -> str:
    """A number too long to be exact keeps its exponent, by which a rounded id is noticed."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
