"""Text files as blocks of whole lines in UTF-8. chardet finds the encoding."""

import codecs
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.formats.files import File
from distrep.io.formats.source import Part, Request
from distrep.io.meanings.dates import NUMERIC_DATE

HEAD_BYTES = 1 << 17
MAX_RECORD = 8 << 20
MAX_EXPANSION, FREE_EXPANSION = 200, 256 << 20
"""An archive may unpack to this many times its size, or to this many bytes if that is more."""
WESTERN = "cp1252"
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LATIN = ("cp1250", "cp1254", "cp1257")
_OTHERS = "cp1251 cp1253 cp1255 cp1256 cp874 cp932 cp949 big5 euc-jp gb18030 koi8-r"
_SPELLINGS = (NUMERIC_DATE, re.compile(r"\d,\d"), re.compile(r"(?m)^(19|20)\d{6}(\d{4}|\d{6})?$"))


@dataclass(frozen=True, kw_only=True)
class TextPart(Part):
    file: File
    encoding: str
    start: int = 0
    stop: int | None = None
    """Both count bytes of the text, after any unpacking and transcoding."""

    def cut(self, rows: int) -> Sequence[Part]:
        if self.rows <= rows or self.file.is_packed or self.encoding not in ("utf-8", WESTERN):
            return [self]
        size, count = self.file.size - self.start, math.ceil(self.rows / rows)
        aims = (self.start + size * index // count for index in range(1, count))
        with self.file.open() as handle:
            ends = [(aim, self.record_end(handle.read_at(1 << 16, aim))) for aim in aims]
        cuts = sorted({aim + end for aim, end in ends if end})
        return [
            replace(self, start=a, stop=b, rows=self.rows * ((b or self.file.size) - a) // size + 1)
            for a, b in zip([self.start, *cuts], [*cuts, None], strict=True)
        ]

    def record_end(self, data: bytes) -> int:
        """A place where a record ends, in text cut from anywhere in the file, or else 0."""
        return data.find(b"\n") + 1

    def blocks(self, request: Request) -> Iterator[tuple[bytes, bool]]:
        """Each block, and whether it is the last of this part."""
        size = min(max(request.rows * max(32, 2 * len(self.layout.names)), 1 << 16), 4 << 20)
        place, held, is_last = self.start, b"", False
        with self.file.open() as handle:
            stream = transcoded(handle, self.encoding)
            stream.seek(place) if stream.seekable() else stream.read(place)
            while not is_last:
                wanted = min(size, self.stop - place) if self.stop else size
                data = read_text(stream, wanted, self.name)
                place += len(data)
                is_last = len(data) < wanted or place == self.stop
                refuse_zeros(data, self.name)
                if place > max(FREE_EXPANSION, MAX_EXPANSION * self.file.size):
                    raise InputError(f"{self.name} unpacks past the limit. Unpack it first.")
                data += b"\n" * is_last
                end = data.rfind(b"\n") + 1
                if len(held) + (data.find(b"\n") if end else len(data)) > MAX_RECORD:
                    raise InputError(f"{self.name} has a line over the limit of 8 MB. Correct it.")
                lines = b"".join((held, memoryview(data)[:end])) if end else b""
                held = data[end:] if end else held + data
                yield as_utf8(lines, self.encoding, self.name), is_last


def refuse_zeros(data: bytes, file: str) -> None:
    if b"\0" in data and bytes(4) in data:  # The first search is far quicker.
        raise InputError(f"{file} has a run of zeros, so it is half written. Write it again.")


def transcoded(stream: pa.NativeFile, encoding: str) -> pa.NativeFile:
    """UTF-8 and Western text are left to `as_utf8`, so that their files can be cut."""
    source = "utf-8" if encoding == WESTERN else encoding
    return pa.transcoding_input_stream(stream, source, "utf-8")


def read_text(stream: pa.NativeFile, size: int, file: str) -> bytes:
    try:
        data = stream.read(size)
    except UnicodeError as error:
        raise InputError(f"{file} is not in one encoding ({error}). Give --encoding.") from None
    return data if b"\n" in data else data.replace(b"\r", b"\n")  # As the old Mac ended lines.


def as_utf8(data: bytes, encoding: str, file: str) -> bytes:
    """Files that were joined may mix UTF-8 with Western text, and keep their byte-order marks."""
    if data.isascii():
        return data
    if not _is_utf8(data):
        if encoding != WESTERN and find_encoding(data, file) != WESTERN:
            raise InputError(f"{file} is not all in {encoding}. Give --encoding NAME.")
        data = re.sub(rb"[\x80-\xff]+", lambda run: _from_western(run[0]), data)
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")


def find_encoding(data: bytes, file: str, code_page: str | None = None) -> str:
    """`code_page` is taken unless the data shows itself to be Unicode."""
    is_wide = data.startswith(WIDE_MARKS) or 4 * data[:100].count(0) > len(data[:100])
    if code_page and not is_wide and (data.isascii() or not _is_utf8(data)):
        return code_page
    if not is_wide and _is_utf8(data):
        return "utf-8"
    import chardet

    if is_wide:
        return codecs.lookup(chardet.detect(data)["encoding"] or "utf-8").name
    lines = b"\n".join(line for line in data.split(b"\n") if not _is_utf8(line))[: 1 << 14]
    pages = [WESTERN, *_LATIN, *_OTHERS.split()]
    guesses = chardet.detect_all(lines, ignore_threshold=True, include_encodings=pages)
    trust = {codecs.lookup(one["encoding"] or WESTERN).name: one["confidence"] for one in guesses}
    best = max(trust, key=trust.__getitem__)
    is_alike = lines.decode(best, "replace") == lines.decode(WESTERN, "replace")
    if is_alike or trust.get(WESTERN, 0) > 0.8 * trust[best]:
        return WESTERN
    if trust[best] < 0.02 and best in _LATIN:  # Few accents give chardet little to go by.
        raise InputError(f"{file} could be in {best} or {WESTERN}. Choose one with --encoding.")
    return best if trust[best] >= 0.02 else WESTERN


def estimate_rows(file: File, head: bytes) -> int:
    """On the high side, since later lines may be shorter."""
    if len(head) < HEAD_BYTES:
        return head.count(b"\n") + 1
    size: float = file.member.file_size if file.member else file.size
    if file.compression:
        size *= (1.3 if file.compression == "gzip" else 2) * len(head) / len(zlib.compress(head))
    # One long line must not hide the many short ones.
    lengths = sorted(len(line) + 1 for line in head.split(b"\n") if line.strip())
    usual = lengths[: len(lengths) * 9 // 10 + 1] or [1]
    return math.ceil(1.1 * size * len(usual) / sum(usual))


def spelling_of(rows: Sequence[Sequence[str | None]]) -> tuple[bool, ...]:
    cells = "\n".join(cell for row in rows[:20] for cell in row if cell and len(cell) < 40)
    return tuple(bool(pattern.search(cells)) for pattern in _SPELLINGS)


def _is_utf8(data: bytes) -> bool:
    return len(data.decode(errors="ignore").encode()) == len(data)


def _from_western(run: bytes) -> bytes:
    return run if _is_utf8(run) else run.decode(WESTERN, "backslashreplace").encode()
