"""CSV and its kin. CleverCSV finds the delimiter, and Arrow parses a block at a time."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from distrep.arrays import pooled
from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats import headers, text
from distrep.io.formats.headers import HEAD_ROWS, NULL_MARKERS, Hints, key_of
from distrep.io.formats.source import Chunk, Layout, Part, Request
from distrep.io.tally import EXAMPLES_PER_REASON, Example, Tally, masked

DELIMITERS = ("::", ",", ";", "\t", "|", "\x01", " ")
"""Where several fit, the earlier one is taken. Hive writes `\\x01`."""
_ALWAYS_QUOTING = ",;"
"""Files with other delimiters are often written with no quoting, so that a quote is just text."""

Types = dict[str, pa.DataType]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'

    @property
    def separator(self) -> str:
        """What separates the cells of `plain` text, since no parser takes several characters."""
        return self.delimiter if len(self.delimiter) == 1 else "\x1f"

    def plain(self, data: bytes) -> bytes:
        """Whole lines, with one `separator` between cells, and quotes escaped by doubling."""
        # Spark and MySQL put a backslash before a quote. In standard CSV, such a quote would end
        # its cell or be doubled. Other backslashes are text, whatever the lines beside them hold.
        quote, ends = self.quote.encode(), re.escape(self.quote + self.separator).encode()
        if quote and b"\\" in data and re.search(rb"\\%b[^%b\r\n]" % (quote, ends), data):
            pieces = (piece.replace(b"\\" + quote, 2 * quote) for piece in data.split(rb"\\"))
            data = rb"\\".join(pieces)
        if self.delimiter == " ":
            return b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))
        is_long = len(self.delimiter) > 1
        return data.replace(self.delimiter.encode(), self.separator.encode()) if is_long else data

    def rows(self, data: bytes) -> Iterator[tuple[list[str], int]]:
        """The trimmed cells of each record, and the number of lines up to its end."""
        lines = self.plain(data).decode(errors="replace").replace("\r", " ").split("\n")
        reader = csv.reader(lines, delimiter=self.separator, quotechar=self.quote or None)
        return (([cell.strip() for cell in row], reader.line_num) for row in reader)

    def has_quoted_cell(self, plain: bytes) -> bool:
        return bool(re.search(f"(?m)(^|{re.escape(self.separator)}){self.quote}".encode(), plain))

    def is_tidy(self, plain: bytes) -> bool:
        """Whether quotes enclose whole cells. In CSV proper, only those that span lines must."""
        q, s = self.quote, rf"\x{ord(self.separator):02x}\r\n"
        quoted = f"{q}([^{q}]|{q}{q})*"
        cell = rf"{quoted}{q} *|([^{q}{s}][^{s}]*)?"
        if self.delimiter in _ALWAYS_QUOTING:
            cell += rf"|{q}([^{q}\n]|{q}{q})*{q}[^{q}{s}][^{s}]*"
        if q.encode() not in plain:
            return True
        return arrow.matches(arrow.from_texts([plain.decode()]), f"(({cell})[{s}])*({quoted})?")[0]


@dataclass(frozen=True, kw_only=True)
class DelimitedPart(text.TextPart):
    """By default, each line is one cell."""

    dialect: Dialect = Dialect("\x1f", "")
    known: frozenset[str] = frozenset()
    short_rows: bool = False
    unquoted_file: str = ""
    """Another file of the input, in which quotes were judged to be ordinary text."""
    first_line: tuple[int, int] = (0, 1)
    """The byte at which the data begins, and the number of that line."""

    def record_end(self, data: bytes) -> int:
        """Assume that we are outside quotes after five complete records."""
        place, run, quote = data.find(b"\n") + 1, 0, self.dialect.quote.encode()
        fewest = 2 if self.short_rows else len(self.layout.names)
        for line in data[place:].split(b"\n", 300)[:-1]:
            place += len(line) + 1
            is_full = len(next(self.dialect.rows(line))[0]) >= fewest
            run = run + 1 if not quote or (is_full and line.count(quote) % 2 == 0) else 0
            if run == 5:
                return place
        return 0

    def read(self, request: Request) -> Iterator[Chunk]:
        line, unfinished = self.first_line[1] if self.start == self.first_line[0] else None, b""
        texts = dict.fromkeys(request.columns, pa.string())
        types = texts | {name: kind for name, kind in request.likely if name in texts}
        for block, is_last in self.blocks(request):
            block = unfinished + self.dialect.plain(block)
            try:
                table, ragged, unfinished = self._records(block, types)
            except pa.ArrowInvalid:  # A cell does not fit its likely type.
                table, ragged, unfinished = self._records(block, types := texts)
            if (unfinished and is_last) or len(unfinished) > text.MAX_RECORD:
                raise self._stray_quote()
            yield Chunk(self._without_headers(table), self._tally(ragged, block, line))
            line = None  # Counting lines further on would slow every large file.

    def _records(self, block: bytes, types: Types) -> tuple[pa.Table, list[InvalidRow], bytes]:
        """The rows, those of another width, and a last record whose quote is still open."""
        quote, mark, width = self.dialect.quote, self.dialect.separator, len(self.layout.names)
        # Arrow does not report an open quote. So append a line that is too wide, whether it
        # stands alone or ends an open record: what Arrow rejects before it is that record.
        probe = f"\x1e{quote}{mark * width}" if quote and quote.encode() in block else ""
        if probe and self.unquoted_file and self.dialect.has_quoted_cell(block):
            raise InputError(
                f"{self.name} has cells in quotes, but in {self.unquoted_file} quotes are ordinary "
                "text. Give --quote none if they are text in all files, or save the files alike."
            )
        table, invalid = self._parse(data := block + probe.encode(), types)
        unfinished = invalid.pop().text.removesuffix(probe).encode() if probe else b""
        padding = block[-100:].removeprefix(block[-100:].rstrip())  # Blank last lines are no rows.
        lines = _count(block, "\n") - padding.count(b"\n") + 1 if probe else 0
        spans_lines = len(table) + len(invalid) < lines
        if probe and (spans_lines or mark not in _ALWAYS_QUOTING):
            # If every line is full width, a cell of several lines comes from unmatched quotes.
            if spans_lines and mark in "\t|":
                marks = (line.count(mark.encode()) for line in block.split(b"\n")[:lines])
                if all(count == width - 1 for count in marks):
                    raise self._stray_quote()
            if not self.dialect.is_tidy(block):
                raise self._stray_quote()
        if all(column.null_count for column in table.columns):
            # Spreadsheets save a blank row as a line of separators. It is no row at all.
            whole, _ = self._parse(data, dict.fromkeys(self.layout.names, pa.string()), [""])
            filled = [arrow.mask_of(arrow.contiguous(one).is_valid()) for one in whole.columns]
            table = table.filter(arrow.from_numpy(np.any(filled, axis=0)))
        return table, [row for row in invalid if row.text.strip(f'{mark} \t\x1a"`')], unfinished

    def _parse(
        self, block: bytes, types: Types, nulls: Sequence[str] = NULL_MARKERS
    ) -> tuple[pa.Table, list[InvalidRow]]:
        invalid: list[InvalidRow] = []
        table = read_csv(
            pa.BufferReader(block or b"\n"),
            ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=self.layout.names
            ),
            ParseOptions(
                delimiter=self.dialect.separator,
                quote_char=self.dialect.quote or False,
                pad_short_rows=self.short_rows,
                invalid_row_handler=lambda row: invalid.append(row) or "skip",  # type: ignore
            ),
            ConvertOptions(
                check_utf8=False,
                include_columns=list(types),
                column_types=types,
                null_values=nulls,
                strings_can_be_null=True,
            ),
        )
        return _trimmed(table, nulls), invalid

    def _without_headers(self, table: pa.Table) -> pa.Table:
        """Files that were joined end to end repeat their header, whose order must not change."""
        names = [name for name in table.column_names if not name.startswith("column ")]
        keys = set(map(key_of, names)) | (self.known if len(names) > 1 else set())
        if not (self.known and names and all(map(arrow.is_text, table.schema.types))):
            return table
        found = np.ones(len(table), bool)
        for name in sorted(names, key=lambda name: table[name].nbytes):
            cells = arrow.contiguous(table[name])
            has_letters = arrow.bytes_of(cells)[0].view(np.uint8).max(initial=0) > ord("9")
            if not (has_letters and found.any()):
                return table
            values, places = arrow.distinct(cells)
            bare = pc.replace_substring_regex(pc.utf8_lower(values), r"[^\pL\pN]", "")
            found &= np.append(arrow.among(bare, keys), False)[places]
        for row in table.select(names).filter(arrow.from_numpy(found)).to_pylist():
            if any(key_of(name) != key_of(cell) for name, cell in row.items()):
                raise InputError(f"{self.name} has a second header, unlike the first. Split it.")
        return table.filter(arrow.from_numpy(~found)) if found.any() else table

    def _tally(self, ragged: list[InvalidRow], block: bytes, line: int | None) -> Tally:
        examples = []
        for row in ragged[:EXAMPLES_PER_REASON]:
            found = re.search(rb"(?m)^%b\r?$" % re.escape(row.text[:200].encode()), block)
            number = line + block.count(b"\n", 0, found.start()) if line and found else 0
            cells = f"{row.actual_columns} cells, not {row.expected_columns}: {masked(row.text)}"
            shown, advice = f"line {number} has " * bool(number) + cells, ""
            if 1 < row.actual_columns < row.expected_columns:
                advice = " (--short-rows reads it, if only its last cells are left off)"
            elif row.actual_columns == 1 and self.dialect.separator in row.text:
                advice = " (the whole line is in quotes, which make it one cell)"
            elif f"{self.dialect.separator}'" in row.text:
                advice = " (give --quote single, if its cells are in single quotes)"
            elif f'{self.dialect.separator} "' in row.text:
                advice = " (a quote opens a cell only if no space comes before it)"
            examples.append(Example("ragged_row", self.name, shown, shown + advice))
        return Tally(len(ragged), {"ragged_row": len(ragged)}, tuple(examples))

    def _stray_quote(self) -> InputError:
        return InputError(
            f"{self.name} has a quote that opens a cell and does not close it, and would swallow "
            "the rows below. Correct the line or, if quotes are ordinary text, give --quote none."
        )


def open_delimited(whole: text.TextPart, head: bytes, hints: Hints) -> list[Part]:
    head = re.sub(rb"\r(?!\n)", b"\n", head)  # Arrow too ends a line there.
    data = whole.as_utf8(text.whole_lines(head) + b"\n")
    if named := re.match(rb'"?sep=([\t -~])"?\r?\n', data):  # Excel's way to name a delimiter.
        # The line break stays, so that lines keep their numbers.
        data, hints = data[named.end() - 1 :], replace(hints, delimiter=named[1].decode())
    if len(head) < text.HEAD_BYTES and not data.strip(b' \t\r\n,;"'):
        return []
    dialect = find_dialect(data, hints)
    rows, ends = zip(*islice(dialect.rows(data), HEAD_ROWS), strict=True)
    if not any(map(any, rows)):
        raise InputError(
            f"{whole.name} has no row within the limit, its first 100 rows and 128 kB."
        )
    lines = DelimitedPart(**vars(whole))
    header = (headers.find_list_header if hints.is_list else headers.find_header)(rows, hints)
    if header is None:
        return [lines]
    offsets = [0, *accumulate(len(line) + 1 for line in head.split(b"\n", ends[-1]))]
    before, above = (0, 0, *ends)[header.first_row : header.first_row + 2]
    start = offsets[min(above, len(offsets) - 1)]
    details = {"encoding": whole.encoding, "delimiter": dialect.delimiter}
    details |= {"quote": dialect.quote or "none", "lines above the data": str(above)}
    table = replace(
        lines,
        layout=Layout("text", header.names, (), header.named, (), (*details.items(),)),
        rows=whole.rows if head[start:].strip() else 0,
        start=start,
        dialect=dialect,
        known=hints.known.union(map(key_of, header.names)) if header.named else frozenset(),
        short_rows=hints.short_rows,
        first_line=(start, above + 1),
    )
    # In a list, the lines above the header may name users too.
    return [replace(lines, stop=offsets[before]), table] if hints.is_list and before else [table]


def with_common_quoting(parts: list[Part]) -> list[Part]:
    """If quotes are text in one file, they would be so in all if the files were joined."""
    tables = (part for part in parts if isinstance(part, DelimitedPart))
    unquoted = {part.dialect.delimiter: part.name for part in tables if not part.dialect.quote}
    return [
        replace(part, unquoted_file=unquoted[part.dialect.delimiter])
        if isinstance(part, DelimitedPart) and part.dialect.delimiter in unquoted
        else part
        for part in parts
    ]


def find_dialect(head: bytes, hints: Hints) -> Dialect:
    """The delimiter is the one that parts known column names, or else CleverCSV's choice."""
    first = (line.strip(" \r")[:2000] for line in head.decode().split("\n", 60)[:60])
    lines = [line for line in first if line and not line.startswith("# ")] or [""]
    named = (
        m for one in lines[:10] for m in DELIMITERS[:-1] if hints.count_known(one.split(m)) > 1
    )
    common = [mark for mark in DELIMITERS if 2 * sum(mark in line for line in lines) > len(lines)]
    mark = hints.delimiter or next(named, None)
    if not mark and len(common) > 1 and "::" not in common:
        from clevercsv import Detector

        # It raises on a NUL, which says nothing about the delimiter.
        found = Detector().detect("\n".join(lines).replace("\0", ""), delimiters=common)
        mark = found.delimiter if found else None
    mark = mark or (*common, ",")[0]
    if hints.quote is not None:
        return Dialect(mark, hints.quote)
    dialect = Dialect(mark, "'" if re.fullmatch("'.*'", lines[0]) else '"')
    is_quoted = mark in _ALWAYS_QUOTING or (mark != "::" and dialect.is_tidy(dialect.plain(head)))
    return dialect if is_quoted else Dialect(mark, "")


def _count(data: bytes, mark: str) -> int:
    """As `bytes.count`, without the GIL."""
    found = np.equal(np.frombuffer(data, np.uint8), ord(mark), out=pooled(len(data), bool))
    return int(np.count_nonzero(found))


def _trimmed(table: pa.Table, nulls: Sequence[str]) -> pa.Table:
    """Cells lose the spaces round them, and quotes that follow a space or Excel's `=`."""
    for place, cells in enumerate(map(arrow.contiguous, table.columns)):
        if not arrow.is_text(cells.type) or arrow.bytes_of(cells)[0].min(initial=127) > ord('"'):
            continue
        data, offsets = arrow.bytes_of(cells)
        # Most spaces are within a cell, as in a time, so look at the ends before copying.
        lasts = data.take(offsets[1:] - offsets[0] - 1, mode="clip")
        if min(data.take(offsets[:-1] - offsets[0], mode="clip").min(), lasts.min()) <= ord('"'):
            if (data == ord('"')).any():
                cells = pc.replace_substring_regex(cells, '^(?:=| +)"(.*)" *$', r"\1")
            cells = pc.utf8_trim_whitespace(cells)
            cells = arrow.null_where(arrow.among(cells, nulls), cells)
            table = table.set_column(place, table.field(place), cells)
    return table
