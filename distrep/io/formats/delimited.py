"""CSV and its kin, parsed by Arrow a block at a time under an explicit dialect."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from distrep.io.arrow import bytes_of, contiguous, from_texts, mask_of, null_where
from distrep.io.formats.dialect import Dialect
from distrep.io.formats.header import NULL_MARKERS
from distrep.io.formats.lines import LinesPart
from distrep.io.formats.records import stray_quote
from distrep.io.parts import Chunk, Request
from distrep.io.tally import EXAMPLES_PER_REASON, Tally


@dataclass(frozen=True, kw_only=True)
class DelimitedPart(LinesPart):
    dialect: Dialect
    header_line: bytes
    """Files that were joined end to end repeat it."""
    top: tuple[int, int]
    """The byte and the line at which the file's data begins."""

    def read(self, request: Request, rows: int) -> Iterator[Chunk]:
        numbers = dict(request.numbers)
        line = self.top[1] if self.start == self.top[0] else None
        for block in self.blocks(rows):
            if self.header_line and self.header_line in block:
                repeat = rb"(?m)^%b\r?\n" % re.escape(self.header_line)
                block = re.sub(repeat, b"\n", block)
            try:
                table, ragged = self._parse(block, request, numbers)
            except pa.ArrowInvalid:  # Some cell is no plain number, so the decoder gets the text.
                numbers = {}
                table, ragged = self._parse(block, request, numbers)
            yield Chunk(table, ragged.tally(self.name, line))
            line = None  # Counting lines further on would slow every large file.

    def _parse(self, block: bytes, request: Request, numbers: dict[str, pa.DataType]) -> "_Parsed":
        text = self.dialect.plain(block)
        table, ragged = self._cells(text, request, numbers)
        quoted = self.dialect.quote and self.dialect.quote.encode() in block
        if (
            quoted
            and len(table) + ragged.count < block.count(b"\n")
            and (self.quoting.runs_away(block) or self._has_a_row_on_each_line(block))
        ):
            raise stray_quote(self.name)
        if all(column.null_count for column in table.columns):
            # Spreadsheets save a blank row as a line of separators. It is no row at all.
            cell, separator = b' *+(?:"")?+', re.escape(self.dialect.separator.encode())
            text, found = re.subn(rb"(?m)^(?:%b%b)*+%b\r?\n" % (cell, separator, cell), b"\n", text)
            if found:
                table, ragged = self._cells(text, request, numbers)
        return table, ragged

    def _has_a_row_on_each_line(self, block: bytes) -> bool:
        """Then two stray quotes have paired up. Commas prove nothing, as text has them too."""
        mark, gaps = self.dialect.delimiter, len(self.layout.names) - 1
        return mark in "\t|" and block.count(mark.encode()) == gaps * block.count(b"\n")

    def _cells(self, text: bytes, request: Request, numbers: dict[str, pa.DataType]) -> "_Parsed":
        ragged = _Ragged(text, self.dialect.separator)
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
        return trimmed(table), ragged


class _Ragged:
    """Counts the rows that Arrow cannot place."""

    def __init__(self, text: bytes, separator: str) -> None:
        self.text = text
        self.separator = separator
        self.count = 0
        self.first: list[csv.InvalidRow] = []

    def __call__(self, row: csv.InvalidRow) -> str:
        if row.text.strip(self.separator + " \t\x1a"):
            self.count += 1
            if len(self.first) < EXAMPLES_PER_REASON:
                self.first.append(row)
        return "skip"

    def tally(self, file: str, first_line: int | None) -> Tally:
        return Tally.of_ragged(
            self.count, file, [self._show(row, first_line) for row in self.first]
        )

    def _show(self, row: csv.InvalidRow, first_line: int | None) -> str:
        shape = masked(row.text.replace("\x1f", "::"))
        shown = f"{row.actual_columns} cells, not {row.expected_columns}: {shape}"
        if first_line is None:
            return shown
        lines = b"\n" + self.text.replace(b"\r\n", b"\n")
        place = lines.find(b"\n%b\n" % row.text.encode())
        number = first_line + lines.count(b"\n", 0, place)
        return shown if place < 0 else f"line {number} has {shown}"


_Parsed = tuple[pa.Table, _Ragged]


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
    text = bytes_of(cells)
    return bool(len(text)) and text.min() <= ord(" ")


def without_markers(cells: pa.Array) -> pa.Array:
    return null_where(mask_of(pc.is_in(cells, from_texts(NULL_MARKERS))), cells)
