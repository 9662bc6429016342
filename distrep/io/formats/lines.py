"""What CSV and JSON Lines share: ranges of bytes that hold whole records."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from distrep.io.formats.content import HEAD_BYTES, Content, as_utf8
from distrep.io.formats.records import MAX_RECORD, Quoting, blocks, too_long
from distrep.io.parts import Part

_BLOCK_BYTES = 4 << 20
_CAUTION = 1.1
"""Later lines may be shorter than those sampled."""


@dataclass(frozen=True, kw_only=True)
class LinesPart(Part):
    content: Content
    quoting: Quoting
    start: int
    stop: int | None = None

    def cut(self, rows: int) -> Sequence[Part]:
        if self.rows <= rows or not self.content.can_seek:
            return [self]
        size, count = self.content.file.size - self.start, math.ceil(self.rows / rows)
        aims = (self.start + size * index // count for index in range(1, count))
        cuts = {place for aim in aims if (place := self._record_after(aim))}
        places = sorted({self.start, *cuts, self.content.file.size})
        return [
            replace(self, start=start, stop=stop, rows=math.ceil(self.rows * (stop - start) / size))
            for start, stop in pairwise(places)
        ]

    def blocks(self, rows: int) -> Iterator[bytes]:
        """Whole records in UTF-8. Each range checks that it ends outside quotes."""
        size = min(max(32 * rows, 1 << 16), _BLOCK_BYTES)
        end = self.content.file.size if self.content.can_seek else math.inf
        left = (self.stop or end) - self.start
        with self.content.open(self.start) as read:

            def read_range(wanted: int) -> bytes:
                nonlocal left
                data = read(int(min(wanted, left))) if left > 0 else b""
                left -= len(data)
                return data

            for index, block in enumerate(blocks(read_range, size, self.quoting, self.name)):
                if index % 8 == 7:  # Closing the file checks it too.
                    self.content.file.check()
                yield as_utf8(block)

    def _record_after(self, place: int) -> int | None:
        with self.content.open(place) as read:
            data = b""
            for more in (HEAD_BYTES, MAX_RECORD):  # Only text with no quotes needs the second.
                data += read(more)
                final = place + len(data) >= self.content.file.size
                if start := self.quoting.next_start(data, 0, final):
                    return place + start
        return None


def whole_lines(content: Content, head: bytes) -> tuple[bytes, bool]:
    """The head up to its last line break, made longer if it has few; and whether that is all."""
    size = HEAD_BYTES
    if len(head) >= size and head.count(b"\n") < 10:
        head = content.head(size := MAX_RECORD + HEAD_BYTES)
    if len(head) < size:
        return head + b"\n" * (not head.endswith(b"\n")), True
    if b"\n" not in head:
        raise too_long(str(content))
    return head[: head.rfind(b"\n") + 1], False


def estimate_rows(content: Content, head: bytes, is_all: bool) -> int:
    lines = head.count(b"\n")
    if is_all:
        return lines
    size: float = content.file.size
    if content.member:
        with content.file.open() as handle:
            size = zipfile.ZipFile(handle).getinfo(content.member).file_size
    elif content.compression:
        size *= (1.3 if content.compression == "gzip" else 2) * len(head) / len(zlib.compress(head))
    # One long line must not hide the many short ones.
    lengths = sorted(map(len, head.split(b"\n", 1000)[:-1]))
    usual = [length + 1 for length in lengths[: len(lengths) * 9 // 10 + 1] if length > 1]
    typical = min(len(head) / lines, sum(usual) / len(usual) if usual else math.inf)
    return math.ceil(_CAUTION * size / typical)
