"""CSV and its kin. CleverCSV finds the dialect, and Arrow parses under it a block at a time."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats import text
from distrep.io.formats.files import File
from distrep.io.formats.source import Chunk, Layout, Part, Request
from distrep.io.meanings.columns import (
    HEAD_ROWS,
    NULL_MARKERS,
    Hints,
    find_header,
    find_list_header,
    key_of,
)
from distrep.io.meanings.ids import TOTALS
from distrep.io.tally import EXAMPLES_PER_REASON, Example, Tally, masked

DELIMITERS = ("::", ",", ";", "\t", "|", "\x01", " ")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    padded: bool = False
    """Whether spaces come between a delimiter and an opening quote."""
    escaped: bool = False
    """Whether a quote within a cell is written after a backslash."""

    @property
    def separator(self) -> str:
        """What separates the cells of `plain` text, since no parser takes several characters."""
        return self.delimiter if len(self.delimiter) == 1 else "\x1f"

    def plain(self, data: bytes) -> bytes:
        """Whole lines, rewritten as a standard parser needs them."""
        quote, separator = self.quote.encode(), self.separator.encode()
        if self.separator != self.delimiter:
            data = data.replace(self.delimiter.encode(), separator)
        if separator == b" ":
            data = b"\n".join(map(bytes.strip, re.sub(b"  +", b" ", data).split(b"\n")))
        if self.padded:
            data = re.sub(rb"(?<![^\n%b]) +(?=%b)" % (re.escape(separator), quote), b"", data)
        if self.escaped:
            data = re.sub(rb"\\([\\%b])" % quote, lambda m: m[1].replace(quote, quote * 2), data)
        return data

    def rows(self, data: bytes) -> Iterator[tuple[list[str], int]]:
        """The trimmed cells of each record, and the number of lines up to its end."""
        lines = self.plain(data).decode(errors="replace").replace("\r", " ").split("\n")
        reader = csv.reader(lines, delimiter=self.separator, quotechar=self.quote or None)
        return (([cell.strip() for cell in row], reader.line_num) for row in reader)

    def is_tidy(self, plain: bytes, lenient: bool = False) -> bool:
        """Whether quotes enclose whole cells. If `lenient`, only those that span lines must."""
        q, s = self.quote, rf"\x{ord(self.separator):02x}\r\n"
        quoted = f"{q}([^{q}]|{q}{q})*"
        cell = rf"{quoted}{q} *| *([^{q} {s}][^{s}]*)?"
        cell += rf"| +{q}[^{s}]*|{q}([^{q}\n]|{q}{q})*{q}[^{q}{s}][^{s}]*" * lenient
        lines = arrow.from_texts([plain.decode()])
        return not q or bool(arrow.matches(lines, f"(({cell})[{s}])*({quoted})?")[0])


@dataclass(frozen=True, kw_only=True)
class DelimitedPart(text.TextPart):
    """By default, each line is one cell."""

    dialect: Dialect = Dialect("\x1f", "")
    known: frozenset[str] = frozenset()
    fewest_cells: int = 1
    """Fewer than the header has, where the file's rows leave off their last cells."""
    first_line: tuple[int, int] = (0, 1)
    """The byte at which the data begins, and the number of that line."""

    def record_end(self, data: bytes) -> int:
        """After five lines that are each a whole record, a quote is as good as never open."""
        place, run, quote = data.find(b"\n") + 1, 0, self.dialect.quote.encode()
        for line in data[place:].split(b"\n", 300)[:-1]:
            place += len(line) + 1
            is_full = len(next(self.dialect.rows(line))[0]) >= self.fewest_cells
            run = run + 1 if not quote or (is_full and line.count(quote) % 2 == 0) else 0
            if run == 5:
                return place
        return 0

    def read(self, request: Request) -> Iterator[Chunk]:
        line, unfinished = self.first_line[1] if self.start == self.first_line[0] else None, b""
        for block, is_last in self.blocks(request):
            block = unfinished + self.dialect.plain(block)
            table, invalid, unfinished = self._records(block, request)
            if (unfinished and is_last) or len(unfinished) > text.MAX_RECORD:
                raise self._stray_quote()
            width, mark = len(self.layout.names), self.dialect.separator
            if short := [row for row in invalid if self.fewest_cells <= row.actual_columns < width]:
                full = (row.text + mark * (width - row.actual_columns) for row in short)
                table = pa.concat_tables([table, self._parse("\n".join(full).encode(), request)[0]])
            ragged = [row for row in invalid if not self.fewest_cells <= row.actual_columns < width]
            table = without_headers(_trimmed(table), self.known, self.name)
            table = without_footer(table, request.ids) if is_last and not self.stop else table
            yield Chunk(table, self._tally(ragged, block, line))
            line = None  # Counting lines further on would slow every large file.

    def _records(self, block: bytes, request: Request) -> tuple[pa.Table, list[InvalidRow], bytes]:
        """The rows, those of another width, and a last record whose quote is still open."""
        quote, mark, width = self.dialect.quote, self.dialect.separator, len(self.layout.names)
        # This line is too wide either way: alone, or as the end of a record that is still open.
        probe = f"\x1e{quote}{mark * width}" if quote and quote.encode() in block else ""
        table, invalid = self._parse(block + probe.encode() if probe else block, request)
        unfinished = invalid.pop().text.removesuffix(probe).encode() if probe else b""
        lines = block.rstrip().count(b"\n") + 1 if probe else 0
        if len(table) + len(invalid) < lines:
            # With tabs in step on every line, two stray quotes have paired up.
            in_step = mark in "\t|" and block.count(mark.encode()) == (width - 1) * lines
            if in_step or not self.dialect.is_tidy(block, lenient=True):
                raise self._stray_quote()
        if all(column.null_count for column in table.columns):
            # Spreadsheets save a blank row as a line of separators. It is no row at all.
            blank = rb'(?m)^(?: *(?:"")?%b)+ *(?:"")?\r?$' % re.escape(mark.encode())
            block, found = re.subn(blank, b"", block[: len(block) - len(unfinished)])
            table, invalid = self._parse(block, request) if found else (table, invalid)
        return table, [row for row in invalid if row.text.strip(f'{mark} \t\x1a"`')], unfinished

    def _parse(self, block: bytes, request: Request) -> tuple[pa.Table, list[InvalidRow]]:
        invalid: list[InvalidRow] = []
        table = read_csv(
            pa.BufferReader(block or b"\n"),
            ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=self.layout.names
            ),
            ParseOptions(
                delimiter=self.dialect.separator,
                quote_char=self.dialect.quote or False,
                invalid_row_handler=lambda row: invalid.append(row) or "skip",  # type: ignore
            ),
            ConvertOptions(
                check_utf8=False,
                include_columns=request.columns,
                column_types=dict.fromkeys(request.columns, pa.string()),
                null_values=NULL_MARKERS,
                strings_can_be_null=True,
            ),
        )
        return table, invalid

    def _tally(self, ragged: list[InvalidRow], block: bytes, line: int | None) -> Tally:
        examples = []
        for row in ragged[:EXAMPLES_PER_REASON]:
            found = re.search(rb"(?m)^%b\r?$" % re.escape(row.text[:200].encode()), block)
            number = line + block.count(b"\n", 0, found.start()) if line and found else 0
            cells = f"{row.actual_columns} cells, not {row.expected_columns}: {masked(row.text)}"
            shown = f"line {number} has " * bool(number) + cells
            is_short = 1 < row.actual_columns < row.expected_columns
            advice = " (--short-rows reads it, if only its last cells are left off)" * is_short
            examples.append(Example("ragged_row", self.name, shown, shown + advice))
        return Tally(len(ragged), {"ragged_row": len(ragged)}, tuple(examples))

    def _stray_quote(self) -> InputError:
        return InputError(
            f"{self.name} has a quote that opens a cell and does not close it, and would swallow "
            "the rows below. Correct the line or, if quotes are ordinary text, give --quote none."
        )


def open_delimited(file: File, head: bytes, encoding: str, hints: Hints) -> list[Part]:
    head = re.sub(rb"\r(?!\n)", b"\n", head)  # Arrow too ends a line there.
    whole = head if len(head) < text.HEAD_BYTES else head[: head.rfind(b"\n") + 1]
    data = text.as_utf8(whole + b"\n", encoding, str(file))
    if named := re.match(rb'"?sep=([\t -~])"?\r?\n', data):  # Excel's line stays, as a blank one.
        data, hints = data[named.end() - 1 :], replace(hints, delimiter=named[1].decode())
    dialect = find_dialect(data, hints)
    records = list(islice(reading := dialect.rows(data), 20))
    if hints.count_known(records[0][0]) < 2:  # The header may lie below a long preamble.
        records += islice(reading, HEAD_ROWS)
    rows, ends = zip(*records, strict=True)
    if not any(map(any, rows)):
        if whole == head and not data.strip(b' \t\r\n,;"'):
            return []
        raise InputError(f"{file} has no row within the limit, its first 120 lines and 128 kB.")
    lines = Layout("text", ("line",), named=False)
    count = text.estimate_rows(file, head)
    part = DelimitedPart(name=file.name, layout=lines, rows=count, file=file, encoding=encoding)
    header = find_list_header(rows, hints) if hints.is_list else find_header(rows, hints, file.name)
    if header is None:
        return [part]
    below, keys = rows[header.first_row :], list(map(key_of, header.names))
    needed = max((place for place, key in enumerate(keys, 1) if key in hints.known), default=999)
    short = [len(row) for row in below if needed <= len(row) < len(keys) and any(row)]
    fewest = min(short) if len(short) > max(1, len(below) // 10) else len(keys)
    offsets = [0, *accumulate(len(line) + 1 for line in head.split(b"\n", ends[-1]))]
    before, above = (0, 0, *ends)[header.first_row : header.first_row + 2]
    start = offsets[min(above, len(offsets) - 1)]
    details = {"encoding": encoding, "delimiter": dialect.delimiter}
    details |= {"quote": dialect.quote or "none", "lines above the data": str(above)}
    layout = Layout("text", header.names, (), header.named, (), (*details.items(),))
    table = replace(
        part,
        layout=replace(layout, spelling=text.spelling_of(below)),
        rows=count if head[start:].strip() else 0,
        start=start,
        dialect=dialect,
        known=hints.known.union(keys) if header.named else frozenset(),
        fewest_cells=min(fewest, 2) if hints.short_rows else fewest,
        first_line=(start, above + 1),
    )
    # In a list, the lines above the header may name users too.
    return [replace(part, stop=offsets[before]), table] if hints.is_list and before else [table]


def find_dialect(head: bytes, hints: Hints) -> Dialect:
    """The delimiter is the one that parts known column names, or else CleverCSV's choice."""
    lines = [line.strip(" \r")[:2000] for line in head.decode().split("\n", 60)[:60]]
    body = [line for line in lines if line and not line.startswith("# ")]
    marks = [hints.delimiter] if hints.delimiter else []
    for line in body[:10]:
        marks = marks or [m for m in DELIMITERS[:-1] if hints.count_known(line.split(m)) > 1]
    marks = marks or [m for m in DELIMITERS if 2 * sum(m in line for line in body) > len(body)]
    # Spaces are in most text. They are weighed only where the rest might be a decimal comma.
    if not all(len(line.split()) > 2 and not re.search(",.*,|[;\t|]|::", line) for line in body):
        marks = [mark for mark in marks if mark != " "] or marks
    dialect, sample = Dialect(marks[0] if marks else ","), re.sub(" +", " ", "\n".join(body))
    if "::" not in marks and (len(marks) > 1 or re.search(r"(?m)(^|[,;\t|])'", sample)):
        from clevercsv import Detector, Error

        found = None
        with suppress(Error):
            found = Detector().detect(sample, delimiters=marks or [","])
        single = Dialect((found and found.delimiter) or dialect.delimiter, "'")
        is_single = found and found.quotechar == "'" and single.is_tidy(head)
        dialect = single if is_single else replace(single, quote='"')
    if hints.quote is not None or "::" in marks:
        dialect = replace(dialect, quote=hints.quote or "")
    if dialect.quote.encode() not in head:
        return dialect
    choices = [dialect, replace(dialect, padded=True), replace(dialect, escaped=True)]
    # Files with other delimiters are often written without quoting, so quotes are just text.
    choices += [replace(dialect, quote="")] * (dialect.delimiter not in ",;" and not hints.quote)
    return next((one for one in choices if one.is_tidy(one.plain(head))), dialect)


def without_headers(table: pa.Table, known: frozenset[str], file: str) -> pa.Table:
    """Files that were joined end to end repeat their header, whose order must not change."""
    names = [name for name in table.column_names if not name.startswith("column ")]
    keys = set(map(key_of, names)) | (known if len(names) > 1 else set())
    found = np.full(len(table), bool(known and names))
    for name in sorted(names, key=lambda name: table[name].nbytes):
        cells = arrow.contiguous(table[name])
        if not found.any() or arrow.bytes_of(cells)[0].view(np.uint8).max(initial=0) <= ord("9"):
            return table
        values, places = arrow.distinct(cells)
        bare = pc.replace_substring_regex(pc.utf8_lower(values), r"[^\pL\pN]", "")
        found &= np.append(arrow.among(bare, keys), False)[places]
    if not found.any():
        return table
    for row in table.select(names).filter(arrow.from_numpy(found)).to_pylist():
        if any(key_of(name) != key_of(cell) for name, cell in row.items()):
            raise InputError(f"{file} has a second header, unlike the first. Split it there.")
    return table.filter(arrow.from_numpy(~found))


def without_footer(table: pa.Table, ids: Collection[str]) -> pa.Table:
    """Empties a last row that has a label such as Total, which stands nowhere else."""
    for name in set(ids) & set(table.column_names):
        last = table[name][-3:].to_pylist()
        for label in {
            cell for cell in last if re.sub(r":$| \(.*", "", str(cell).lower()) in TOTALS
        }:
            if (found := arrow.among(arrow.contiguous(table[name]), [label])).sum() == 1:
                columns = [arrow.null_where(found, cells) for cells in table.columns]
                table = pa.table(columns, table.column_names)
    return table


def _trimmed(table: pa.Table) -> pa.Table:
    for place, cells in enumerate(map(arrow.contiguous, table.columns)):
        if arrow.bytes_of(cells)[0].min(initial=127) <= ord(" "):
            cells = pc.utf8_trim_whitespace(cells)
            cells = arrow.null_where(arrow.among(cells, NULL_MARKERS), cells)
            table = table.set_column(place, table.field(place), cells)
    return table
