"""CSV and its kin, parsed by Arrow a block at a time under an explicit dialect."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from distrep.errors import InputError
from distrep.readers.arrays import contiguous, from_texts, mask_of, null_where, offsets_of
from distrep.readers.formats.content import Content, as_utf8
from distrep.readers.formats.dialect import Dialect, find_dialect
from distrep.readers.formats.header import (
    HEAD_ROWS,
    NULL_MARKERS,
    Header,
    Row,
    find_header,
    habits_of,
)
from distrep.readers.formats.hints import Hints
from distrep.readers.formats.lines import LinesPart, estimate_rows, whole_lines
from distrep.readers.formats.records import stray_quote, too_long
from distrep.readers.names import unique_names
from distrep.readers.parts import Chunk, Layout, Request
from distrep.readers.tally import EXAMPLES_PER_REASON, Tally


@dataclass(frozen=True, kw_only=True)
class DelimitedPart(LinesPart):
    dialect: Dialect
    header_line: bytes
    """Files that were joined end to end repeat it."""

    def read(self, request: Request, rows: int) -> Iterator[Chunk]:
        numbers = dict(request.numbers)
        for block in self.blocks(rows):
            if self.header_line and self.header_line in block:
                repeat = rb"(?m)^(?:\xef\xbb\xbf)?%b\r?\n" % re.escape(self.header_line)
                block = re.sub(repeat, b"\n", block)
            try:
                chunk = self._parse(block, request, numbers)
            except pa.ArrowInvalid:  # Some cell is no plain number, so the decoder gets the text.
                numbers = {}
                chunk = self._parse(block, request, numbers)
            yield chunk

    def _parse(self, block: bytes, request: Request, numbers: dict[str, pa.DataType]) -> Chunk:
        text = self.dialect.plain(block)
        table, ragged = self._cells(text, request, numbers)
        quoted = self.dialect.quote and self.dialect.quote.encode() in block
        if (
            quoted
            and len(table) + ragged.rows < block.count(b"\n")
            and self.quoting.runs_away(block)
        ):
            raise stray_quote(self.name)
        if all(column.null_count for column in table.columns):
            # Spreadsheets save a blank row as a line of separators. It is no row at all.
            cell, separator = b' *+(?:"")?+', re.escape(self.dialect.separator.encode())
            text, found = re.subn(rb"(?m)^(?:%b%b)*+%b\r?\n" % (cell, separator, cell), b"\n", text)
            if found:
                table, ragged = self._cells(text, request, numbers)
        return Chunk(table, ragged)

    def _cells(self, text: bytes, request: Request, numbers: dict[str, pa.DataType]) -> Chunk:
        ragged = _Ragged(self.dialect.separator)
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=self.layout.names
            ),
            csv.ParseOptions(
                delimiter=self.dialect.separator,
                quote_char=self.dialect.quote or False,
                newlines_in_values=bool(self.dialect.quote) and self.dialect.quote.encode() in text,
                invalid_row_handler=ragged,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                include_columns=request.columns,
                column_types={name: numbers.get(name, pa.string()) for name in request.columns},
                null_values=NULL_MARKERS,
                strings_can_be_null=True,
            ),
        )
        return Chunk(trimmed(table), Tally.of_ragged(ragged.count, self.name, ragged.examples))


class _Ragged:
    """Counts the rows that Arrow cannot place."""

    def __init__(self, separator: str) -> None:
        self.separator = separator
        self.count = 0
        self.examples: list[str] = []

    def __call__(self, row: csv.InvalidRow) -> str:
        if row.text.strip(self.separator + " \t\x1a"):
            self.count += 1
            if len(self.examples) < EXAMPLES_PER_REASON:
                cells = f"{row.actual_columns} cells, not {row.expected_columns}"
                self.examples.append(f"{cells}: {masked(row.text.replace(chr(0x1F), '::'))}")
        return "skip"


def masked(line: str) -> str:
    """The shape of a line. Any of its cells may be a user's id."""
    return re.sub(r"\d", "9", re.sub(r"[^\d\s,;:|\"'.{}\[\]-]", "x", line[:120]))


def trimmed(table: pa.Table) -> pa.Table:
    """Without the spaces round text cells, and with null for those that then hold nothing."""
    for place, column in enumerate(table.columns):
        if column.type == pa.string() and _may_be_padded(cells := contiguous(column)):
            cells = without_markers(pc.utf8_trim_whitespace(cells))
            table = table.set_column(place, table.field(place), cells)
    return table


def _may_be_padded(cells: pa.Array) -> bool:
    offsets = offsets_of(cells)
    text = np.frombuffer(cells.buffers()[2] or b"", np.int8)[offsets[0] : offsets[-1]]
    return bool(len(text)) and text.min() <= ord(" ")  # Bytes beyond ASCII are negative.


def without_markers(cells: pa.Array) -> pa.Array:
    return null_where(mask_of(pc.is_in(cells, from_texts(NULL_MARKERS))), cells)


class DelimitedOpener:
    """Sniffs a file only if its first line does not divide like that of the file before."""

    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._last: tuple[Dialect, int] | None = None

    def __call__(self, content: Content, head: bytes) -> DelimitedPart | None:
        """`None` if the file holds no row."""
        head, is_all = whole_lines(content, head)
        skipped, delimiter = _preamble(head)
        head = head[skipped:]
        dialect = self._dialect(as_utf8(head), self._hints.delimiter or delimiter)
        starts = dialect.quoting.starts(head, HEAD_ROWS)
        if len(starts) <= HEAD_ROWS and starts[-1] < len(head) and (is_all or len(starts) == 1):
            raise (stray_quote if is_all else too_long)(str(content))
        records = [as_utf8(head[start:end]) for start, end in pairwise(starts)]
        cells = list(map(dialect.cells, records))
        header = find_header(cells, self._hints, str(content))
        if header is None:
            return None
        if self._hints.lines and not header.known:
            dialect, header = _as_list(dialect, cells, str(content))
        self._last = (dialect, len(header.names))
        above = header.first_row - 1
        own = header.named and above >= 0 and not self._hints.header
        details = (("encoding", content.encoding), *dialect.describe())
        details += (("lines above the data", str(header.first_row)),)
        return DelimitedPart(
            name=str(content),
            layout=Layout(
                "text",
                header.names,
                (pa.string(),) * len(header.names),
                typed=False,
                named=header.named,
                dialect=details,
                habits=habits_of(cells[header.first_row :]),
            ),
            rows=estimate_rows(content, head, is_all) - header.first_row,
            file=content.file,
            content=content,
            quoting=dialect.quoting,
            start=skipped + starts[header.first_row],
            dialect=dialect,
            header_line=records[above].rstrip(b"\r\n") if own else b"",
        )

    def _dialect(self, head: bytes, delimiter: str | None) -> Dialect:
        quote = self._hints.quote
        if self._last and not delimiter:
            last, width = self._last
            if width > 1 and len(last.cells(head[: head.find(b"\n")])) == width:
                delimiter, quote = last.delimiter, "'" if last.quote == "'" else quote
        return find_dialect(head, delimiter, quote, self._hints.known_names)


def _as_list(dialect: Dialect, rows: Sequence[Row], file: str) -> tuple[Dialect, Header]:
    """One value on each line, be it with spaces or after a separator that ends every line."""
    width = max(map(len, rows))
    if dialect.delimiter not in ",;\t" or width == 1:
        return Dialect("\x1f"), Header(("line",), False, 0)
    if any(any(row[1:]) for row in rows):
        raise InputError(
            f"{file} has several values on a line. Give one on each, or add a header that names "
            "the column of users."
        )
    return dialect, Header(unique_names([""] * width), False, 0)


def _preamble(head: bytes) -> tuple[int, str | None]:
    """The length of a byte-order mark and of Excel's `sep=;` line, and the delimiter it names."""
    start = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
    named = re.compile(rb'"?sep=([\t -~])"?\r?\n').match(head, start)
    return (named.end(), named[1].decode()) if named else (start, None)
