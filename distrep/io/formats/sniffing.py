"""Settles how a delimited file is read, from its first lines: dialect, header and habits."""

import codecs
import re
from collections.abc import Sequence
from itertools import pairwise

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.formats.content import Content, as_utf8
from distrep.io.formats.delimited import DelimitedPart
from distrep.io.formats.dialect import Dialect, find_dialect
from distrep.io.formats.header import HABIT_ROWS, HEAD_ROWS, Header, Row, find_header, habits_of
from distrep.io.formats.hints import Hints
from distrep.io.formats.lines import estimate_rows, whole_lines
from distrep.io.formats.records import stray_quote, too_long
from distrep.io.names import unique_names
from distrep.io.parts import Layout


class DelimitedOpener:
    """Sniffs a file only if its first line does not divide like that of the file before."""

    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._last: tuple[Dialect, int, bytes] | None = None
        """The last file's dialect, width and header."""

    def __call__(self, content: Content, head: bytes) -> DelimitedPart | None:
        """`None` if the file holds no row."""
        head, is_all = whole_lines(content, head)
        skipped, delimiter = _preamble(head)
        head = head[skipped:]
        dialect = self._dialect(as_utf8(head), self._hints.delimiter or delimiter)
        wanted = HEAD_ROWS
        if self._last and head.startswith(familiar := self._last[2]):  # The header is no news.
            wanted = familiar.count(b"\n") + HABIT_ROWS
        starts = dialect.quoting.starts(head, wanted)
        if len(starts) <= wanted and starts[-1] < len(head) and (is_all or len(starts) == 1):
            raise (stray_quote if is_all else too_long)(str(content))
        records = [as_utf8(head[start:end]) for start, end in pairwise(starts)]
        cells = list(map(dialect.cells, records))
        header = find_header(cells, self._hints, str(content))
        if header is None:
            return None
        if self._hints.lines and not header.known:
            dialect, header = _as_list(dialect, cells, str(content))
        self._last = (dialect, len(header.names), head[: starts[header.first_row] or starts[1]])
        above = header.first_row - 1
        own = header.named and above >= 0 and not self._hints.header
        details = (("encoding", content.encoding), *dialect.describe())
        start = skipped + starts[header.first_row]
        lines_above = bool(delimiter) + head.count(b"\n", 0, starts[header.first_row])
        details += (("lines above the data", str(lines_above)),)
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
            start=start,
            dialect=dialect,
            top=(start, lines_above + 1),
            header_line=records[above].rstrip(b"\r\n") if own else b"",
        )

    def _dialect(self, head: bytes, delimiter: str | None) -> Dialect:
        quote = self._hints.quote
        if self._last and not delimiter:
            last, width, _ = self._last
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
