"""Text files as blocks of whole lines in UTF-8. chardet finds the encoding."""

import codecs
import heapq
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from distrep.errors import InputError
from distrep.io.formats.files import File
from distrep.io.formats.headers import Hints
from distrep.io.formats.source import Layout, Part, Request

HEAD_BYTES = 1 << 17
"""Enough for a title, a header of thousands of columns and some rows."""
_BLOCK_BYTES = 8 << 20
"""Larger blocks fall out of the cache, and with smaller ones threads wait for the GIL more."""
_USUAL_LINE = 1 << 12
"""Nearly every line is shorter."""
MAX_RECORD = 8 << 20
"""A longer record is far more likely to be an unclosed quote than data."""
MAX_EXPANSION, FREE_EXPANSION = 200, 256 << 20
"""An archive may unpack to this many times its size, or to this many bytes if that is more."""
WESTERN = "cp1252"
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CODE_PAGES = [f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)]
_CODE_PAGES += ["gb18030", "big5", "euc_jp", "koi8_r"]
"""Those in which Excel on Windows saves CSV files, and two that would pass for one of them."""
_WESTERN_ODDS = 2
"""chardet alone names another page for about half of Western samples, mostly within this factor.
On true cp1250, cp1254 and cp1257 it preferred the right page by a factor of five or more."""
_LATIN = ("cp1250", "cp1254", "cp1257")
"""None is assumed: even at length, Sardinian passes for the first and Albanian for the last."""
_MOST_JUDGED_BYTES, _MOST_WORDS = 256 << 20, 2000
"""A code page is judged by a whole file, in one thread. More words do not change the verdict."""
_FEWEST_BYTES = 10
"""With fewer bytes beyond ASCII in distinct words, chardet often names the wrong code page."""


@dataclass(frozen=True, kw_only=True)
class TextPart(Part):
    file: File
    layout: Layout = Layout("text", ("line",), named=False)  # noqa: RUF009
    encoding: str = "utf-8"
    is_guess: bool = False
    """Whether the encoding was detected, and not given."""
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

    def blocks(self, request: Request, most: int = _BLOCK_BYTES) -> Iterator[tuple[bytes, bool]]:
        """Each block, and whether it is the last of this part."""
        size = min(max(request.rows * max(32, 2 * len(self.layout.names)), 1 << 16), most)
        place, held, is_last = self.start, b"", False
        with self.file.open() as handle:
            stream = _transcoded(handle, self.encoding)
            stream.seek(place) if stream.seekable() else stream.read(place)
            while not is_last:
                wanted = size
                if isinstance(stream, pa.OSFile) and place + size < self.file.size:
                    # A block that ends with a line need not be copied.
                    wanted += stream.read_at(_USUAL_LINE, place + size).find(b"\n") + 1
                    stream.seek(place)
                wanted = min(wanted, self.stop - place) if self.stop else wanted
                data = _read(stream, wanted, self.name)
                place += len(data)
                is_last = len(data) < wanted or place == self.stop
                if place > max(FREE_EXPANSION, MAX_EXPANSION * self.file.size):
                    raise InputError(f"{self.name} unpacks past the limit. Unpack it first.")
                data += b"\n" * is_last
                end = data.rfind(b"\n") + 1
                if len(held) + (data.find(b"\n") if end else len(data)) > MAX_RECORD:
                    raise InputError(f"{self.name} has a line over the limit of 8 MB. Correct it.")
                lines = held + data[:end] if end else b""
                held = data[end:] if end else held + data
                yield self.as_utf8(lines), is_last

    def first_bytes(self, size: int) -> bytes:
        with self.file.open() as handle:
            return _read(_transcoded(handle, self.encoding), size, self.name)

    def as_utf8(self, data: bytes) -> bytes:
        """Whole lines, without the byte-order marks of files that were joined end to end."""
        if np.frombuffer(data, np.int8).min(initial=0) == 0:  # As `isascii`, without the GIL.
            return data
        if not _is_utf8(data):
            # The head may have been ASCII. The rest of the file can then only be Western.
            is_open = self.is_guess and self.encoding != WESTERN
            found = _code_page(self.file) if is_open else self.encoding
            lines = data.split(b"\n")
            is_mixed = any(_is_utf8(line) for line in lines if not line.isascii())
            if found != WESTERN or (self.is_guess and is_mixed):
                raise _not_one_encoding(self.name)
            data = b"\n".join(map(_from_western, lines)) if is_mixed else _from_western(data)
        return data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")


def open_text(file: File, head: bytes, hints: Hints) -> tuple[TextPart, bytes]:
    """The whole file as one column of lines, and its head as `blocks` would read it."""
    encoding = hints.encoding or _encoding(file, whole_lines(head), hints.code_page)
    part = TextPart(
        name=file.name,
        rows=_estimate_rows(file, head),
        file=file,
        encoding=WESTERN if encoding == "iso8859-1" else encoding,
        is_guess=not (hints.encoding or hints.code_page),
    )
    if part.encoding not in ("utf-8", WESTERN) or b"\n" not in head:
        head = part.first_bytes(HEAD_BYTES)
    return part, head


def converted(file: File, lines: str) -> TextPart:
    """A part that reads these lines in place of the file's own content."""
    file = replace(file, content=lines.encode(), compression=None)
    return TextPart(name=file.name, rows=lines.count("\n") + 1, file=file)


def whole_lines(head: bytes) -> bytes:
    return head if len(head) < HEAD_BYTES else head[: head.rfind(b"\n") + 1]


def _transcoded(stream: pa.NativeFile, encoding: str) -> pa.NativeFile:
    """UTF-8 and Western text are left to `as_utf8`, so that their files can be cut."""
    source = "utf-8" if encoding == WESTERN else encoding
    return pa.transcoding_input_stream(stream, source, "utf-8")


def _read(stream: pa.NativeFile, size: int, file: str) -> bytes:
    try:
        data = stream.read(size)
    except UnicodeError:
        raise _not_one_encoding(file) from None
    if b"\0" in data and bytes(4) in data:  # The first search is far quicker.
        raise InputError(f"{file} has a run of zeros, so it is half written. Write it again.")
    return data if b"\n" in data else data.replace(b"\r", b"\n")  # As the old Mac ended lines.


def _encoding(file: File, data: bytes, code_page: str | None) -> str:
    """`code_page` is taken unless the data shows itself to be Unicode."""
    if data.startswith(WIDE_MARKS) or 4 * data[:100].count(0) > len(data[:100]):
        import chardet

        return codecs.lookup(chardet.detect(data)["encoding"] or "utf-8").name
    if code_page and code_page != "utf-8" and data.isascii():  # Then the later lines decide.
        with file.open() as handle:
            blocks = iter(partial(handle.read, _BLOCK_BYTES), b"")
            texts = codecs.iterdecode(blocks, "utf-8", "replace")
            return code_page if any("\ufffd" in text for text in texts) else "utf-8"
    return "utf-8" if _is_utf8(data) else code_page or _code_page(file)


@lru_cache(16)
def _code_page(file: File) -> str:
    """Judged by the distinct words of the whole file, so that the order of lines has no say."""
    import chardet

    found: list[bytes] = []
    held = b""
    with file.open() as handle:
        for _ in range(_MOST_JUDGED_BYTES // _BLOCK_BYTES):
            data = handle.read(_BLOCK_BYTES)
            *lines, held = (held[:MAX_RECORD] + (data or b"\n")).replace(b"\r", b"\n").split(b"\n")
            accented = b" ".join(line for line in lines if not _is_utf8(line))
            new = (word for word in set(re.split(rb"[\0-?]+", accented)) if not word.isascii())
            found = heapq.nsmallest(_MOST_WORDS, {*found, *new}, key=zlib.crc32)
            if not data:
                break
        else:
            raise _not_one_encoding(file.name)
    words = b" ".join(sorted(found))
    guesses = chardet.detect_all(words, ignore_threshold=True, include_encodings=_CODE_PAGES)
    trust = {codecs.lookup(one["encoding"] or WESTERN).name: one["confidence"] for one in guesses}
    page = max(trust, key=trust.__getitem__)
    unlike = [w for w in found if w.decode(page, "replace") != w.decode(WESTERN, "replace")]
    if not unlike or _WESTERN_ODDS * trust.get(WESTERN, 0) >= trust[page]:
        return WESTERN
    if page in _LATIN or sum(byte > 127 for byte in words) < _FEWEST_BYTES:
        shown, pages = b" ".join(unlike)[:30], dict.fromkeys([page, WESTERN, *trust][:5])
        samples = ", ".join(f"{shown.decode(one, 'replace')!r} in {one}" for one in pages)
        raise InputError(f"{file} could read {samples}. Name the right one with --encoding.")
    return page


def _estimate_rows(file: File, head: bytes) -> int:
    """A tenth too high, since later lines may be shorter."""
    if len(head) < HEAD_BYTES:
        return head.count(b"\n") + 1
    size: float = file.member.file_size if file.member else file.size
    if file.compression:  # The other formats pack up to twice as tightly as zlib.
        size *= (1.3 if file.compression == "gzip" else 2) * len(head) / len(zlib.compress(head))
    # The longest tenth of the lines is left out, so that one long line cannot hide the rest.
    lengths = sorted(len(line) + 1 for line in head.split(b"\n") if line.strip())
    usual = lengths[: len(lengths) * 9 // 10 + 1] or [1]
    return math.ceil(1.1 * size * len(usual) / sum(usual))


def _is_utf8(data: bytes) -> bool:
    return data.isascii() or len(data.decode(errors="ignore").encode()) == len(data)


def _from_western(data: bytes) -> bytes:
    """What is already UTF-8 stays, as it would in a block of its own."""
    return data if _is_utf8(data) else data.decode(WESTERN, "backslashreplace").encode()


def _not_one_encoding(file: str) -> InputError:
    return InputError(
        f"{file} is not all in one known encoding. Save it as UTF-8, or give --encoding. Where "
        "UTF-8 is mixed with Western or broken text, cp1252 reads both."
    )
