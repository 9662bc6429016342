"""Finds where records end in raw text, without mistaking a quoted line break for an end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from distrep.errors import InputError
from distrep.io.formats.content import Read

MAX_RECORD = 8 << 20
_LOOK_BACK = 1 << 15


class _Patterns(NamedTuple):
    record: re.Pattern[bytes]
    records: re.Pattern[bytes]
    rest_of_record: re.Pattern[bytes]
    """From within a quoted cell."""
    no_runaway: re.Pattern[bytes]
    tidy: re.Pattern[bytes]


@dataclass(frozen=True)
class Quoting:
    """The rule of Arrow's parser: a quote opens a quoted cell only at the start of a cell."""

    quote: str = ""
    after: str = ","
    """The characters, besides a line break, after which a cell starts."""
    escaped: bool = False
    """Whether a backslash protects the next character of a quoted cell."""

    def last_end(self, data: bytes) -> int:
        """Where the last whole record ends, in text that begins with a record."""
        last_quote = data.rfind(self.quote.encode()) if self.quote else -1
        if last_quote < 0:
            return data.rfind(b"\n") + 1
        near_end = self.next_start(data, max(last_quote - _LOOK_BACK, 0), final=False)
        return _end(_patterns(self).records, data, near_end or 0) or 0

    def next_start(self, data: bytes, place: int, final: bool) -> int | None:
        """A certain start of a record after `place`, in text cut from anywhere in a file.

        The next line break is inside quotes or it is not. Both readings are followed until they
        meet, or until one needs a record that outlasts the limit, or the file if `final`.
        """
        start = data.find(b"\n", place) + 1
        if not start or not self.quote:
            return start or None
        patterns = _patterns(self)
        here, other, pattern = start, start, patterns.rest_of_record
        while True:
            unquoted = pattern is patterns.rest_of_record and self.quote.encode() not in data
            end = None if unquoted else _end(pattern, data, here)
            if end is None:
                return other if final or len(data) - here > MAX_RECORD else None
            if end == other:
                return end
            (here, other), pattern = sorted((end, other)), patterns.record

    def starts(self, data: bytes, count: int) -> list[int]:
        """Where the first `count` records start, and where the last of them ends."""
        places = [0]
        while len(places) <= count and (end := _end(_patterns(self).record, data, places[-1])):
            places.append(end)
        return places

    def runs_away(self, data: bytes) -> bool:
        """Whether a stray quote swallows lines, up to a quote that ends no cell."""
        return not _patterns(self).no_runaway.fullmatch(data)

    def is_tidy(self, data: bytes) -> bool:
        """Whether every quoted cell ends with its closing quote. The last may be cut short."""
        return bool(_patterns(self).tidy.fullmatch(data))


def blocks(read: Read, size: int, quoting: Quoting, file: str) -> Iterator[bytes]:
    """Whole records, about `size` bytes at a time, each ending in a line break."""
    held = b""
    while data := read(min(max(size, len(held)), MAX_RECORD + 1 - len(held))):
        held += data
        end = quoting.last_end(held)
        if end:
            yield held[:end]
            held = held[end:]
        if len(held) > MAX_RECORD:
            raise too_long(file)
    if held:
        if quoting.last_end(held + b"\n") <= len(held):
            raise stray_quote(file)
        yield held + b"\n"


def too_long(file: str) -> InputError:
    return InputError(
        f"{file} has a line of over {MAX_RECORD >> 20} MB, which is the limit, or a quote that is "
        "never closed. Correct the line or, if quotes are ordinary text here, give --quote none."
    )


def stray_quote(file: str) -> InputError:
    return InputError(
        f"{file} has a quote that opens a cell and does not close it, and so would swallow the "
        "rows below. Correct the line or, if quotes are ordinary text here, give --quote none."
    )


def _end(pattern: re.Pattern[bytes], data: bytes, start: int) -> int | None:
    match = pattern.match(data, start)
    return match.end() if match else None


@cache
def _patterns(quoting: Quoting) -> _Patterns:
    """Every repeat is possessive, so that matching takes linear time."""
    q, after = re.escape(quoting.quote), re.escape(quoting.after)

    def inside(barred: str = "") -> str:
        if quoting.escaped:
            return rf"(?:[^{q}\\{barred}]++|\\.|{q}{q})*+"
        return rf"(?:[^{q}{barred}]++|{q}{q})*+"

    opening, literal = rf"(?<![^{after}\n]){q}", rf"(?<=[^{after}\n]){q}"
    record = rf"(?:[^{q}\n]++|{opening}{inside()}{q}|{literal})*+\n" if q else r"[^\n]*+\n"
    tidy = rf"[^{q}]++|{opening}{inside()}{q}(?= *[{after}\r\n])|{literal}"
    on_one_line = opening + inside(r"\n") + q
    sources = (
        record,
        f"(?:{record})*+",
        f"{inside()}{q}{record}",
        f"(?:{tidy}|{on_one_line})*+",
        f"(?:{tidy})*+(?:{opening}{inside()})?",
    )
    return _Patterns(*(re.compile((text if q else record).encode(), re.DOTALL) for text in sources))
