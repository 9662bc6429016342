"""How a text file separates and quotes its cells. CleverCSV finds out; the result is explicit."""

import csv
import re
import warnings
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from distrep.io.formats.records import Quoting
from distrep.io.names import key_of

DELIMITERS = ("::", ",", ";", "\t", "|", "\x01", " ")
_ONE_BYTE = "\x1f"
"""Stands in for a longer delimiter, which no parser takes."""
_SNIFFED_BYTES = 1 << 18
_TITLE_LINES = 10
_SNIFFED_LINES = 60
_SNIFFED_LINE_LENGTH = 2000


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    escaped: bool = False
    padded: bool = False
    """Whether spaces come between a delimiter and an opening quote."""

    @property
    def separator(self) -> str:
        """What separates the cells of `plain` text."""
        return self.delimiter if len(self.delimiter.encode()) == 1 else _ONE_BYTE

    @property
    def quoting(self) -> Quoting:
        return Quoting(self.quote, self.delimiter[-1] + " " * self.padded, self.escaped)

    def plain(self, data: bytes) -> bytes:
        """Whole records, rewritten as a standard parser needs them."""
        quote, separator = self.quote.encode(), self.separator.encode()
        if self.separator != self.delimiter:
            data = data.replace(self.delimiter.encode(), separator)
        if self.delimiter == " " and (data[:1] == b" " or re.search(rb" [ \r\n]|\n ", data)):
            data = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"  +", b" ", data))
        if self.padded:
            data = re.sub(rb"(?<![^\n%b]) ++(?=%b)" % (re.escape(separator), quote), b"", data)
        if self.escaped:
            data = re.sub(rb"\\([\\%b])" % quote, lambda m: m[1].replace(quote, quote * 2), data)
        return data

    def cells(self, record: bytes) -> list[str]:
        """The trimmed cells of one record in UTF-8, cut short if it is very long."""
        text = self.plain(record).decode(errors="replace")
        text = text.replace("\r", " ").rstrip(" \n")
        if len(text) > csv.field_size_limit():
            text = re.sub(rf"[^\"'{re.escape(self.separator)}]{{1000,}}", "…", text)
        reader = csv.reader([text], delimiter=self.separator, quotechar=self.quote or None)
        try:
            return [cell.strip() for cell in next(reader, [])]
        except csv.Error:  # One cell is longer than the module allows; Arrow will read it.
            return []

    def describe(self) -> tuple[tuple[str, str], ...]:
        escape = (("escape", "\\"),) * self.escaped
        return (("delimiter", self.delimiter), ("quote", self.quote or "none"), *escape)


def find_dialect(head: bytes, delimiter: str | None, quote: str | None, known: Set[str]) -> Dialect:
    """`head` is whole lines in UTF-8. A `delimiter` or `quote` that is given is taken as it is."""
    if delimiter is None:
        delimiter, single_quoted = _sniff(head, known)
        quote = "'" if single_quoted and quote is None else quote
    dialect = Dialect(delimiter, '"' if quote is None else quote)
    if not dialect.quote or dialect.quote.encode() not in head:
        return replace(dialect, quote="") if delimiter == "::" and quote is None else dialect
    padded = replace(dialect, padded=delimiter != " ")
    if f"{delimiter} {dialect.quote}".encode() in head and _pads_quotes(dialect, padded, head):
        dialect = padded
    for choice in (dialect, replace(dialect, escaped=True)):
        if choice.quoting.is_tidy(head):
            return choice
    # Files with such delimiters are often written with no quoting, so quotes are part of the text.
    return replace(dialect, quote="") if quote is None and delimiter not in ",;" else dialect


def _sniff(head: bytes, known: Set[str]) -> tuple[str, bool]:
    """The delimiter, and whether cells are in single quotes."""
    text = re.sub(r"[\0\r]", " ", head[:_SNIFFED_BYTES].decode(errors="replace")) + "\n"
    lines = [line for line in text.split("\n", _SNIFFED_LINES)[:-1] if line.strip()]
    sample = "\n".join(line[:_SNIFFED_LINE_LENGTH].strip(" ") for line in lines) + "\n"
    for width in (_SNIFFED_LINES // 2, 1):  # What only a title holds is no delimiter.
        least = min(width, (len(lines) + 1) // 2)
        present = [mark for mark in DELIMITERS if sum(mark in line for line in lines) >= least]
        if present:
            break
    # Spaces are in most text. They are weighed only where the rest might be a decimal comma.
    if not all(len(line.split()) > 2 and not re.search(",.*,|[;\t|]|::", line) for line in lines):
        present = [mark for mark in present if mark != " "] or present
    present = _dividing_header(lines, known) or present or [","]
    if len(present) == 1 and not re.search(rf"(?m)(^|{re.escape(present[0])})'", sample):
        return present[0], False
    from clevercsv import Detector, Error

    marks = {Dialect(mark).separator: mark for mark in present}
    sample = re.sub(" +", " ", sample.replace("::", _ONE_BYTE) if "::" in present else sample)
    found = None
    with warnings.catch_warnings(action="ignore"), suppress(Error):
        found = Detector().detect(sample, delimiters=list(marks))
    if found is None:
        return present[0], False
    delimiter = marks.get(found.delimiter or "", present[0])
    return delimiter, found.quotechar == "'" and Quoting("'", delimiter[-1]).is_tidy(head)


def _dividing_header(lines: list[str], known: Set[str]) -> list[str]:
    """The delimiters that part known column names, whatever fills the cells below."""
    for line in lines[:_TITLE_LINES]:
        named = (
            (mark, {key_of(cell) for cell in line.split(mark)} & known) for mark in DELIMITERS[:-1]
        )
        if marks := [mark for mark, names in named if len(names) > 1]:
            return marks
    return []


def _pads_quotes(bare: Dialect, padded: Dialect, head: bytes) -> bool:
    """Whether `, "` opens a cell, and is not just found inside quoted text."""
    starts = padded.quoting.starts(head, _SNIFFED_LINES * 20)
    records = (head[start:end] for start, end in pairwise(starts))
    quoted = (record for record in records if bare.quote.encode() in record)
    opened = (cell for record in quoted for cell in bare.cells(record) if cell[:1] == bare.quote)
    return padded.quoting.is_tidy(head) and next(opened, None) is not None
