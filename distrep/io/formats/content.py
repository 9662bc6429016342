"""The bytes of a text file, out of any archive and in UTF-8."""

import codecs
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.files import File

HEAD_BYTES = 1 << 18
MAX_EXPANSION = 200
FREE_EXPANSION = 256 << 20
"""An archive may unpack to this size, or to `MAX_EXPANSION` times its own if that is more."""

COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz"}
COMPRESSIONS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
WESTERN = "cp1252"
_DAMAGE = (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, RuntimeError)

Read = Callable[[int], bytes]


@dataclass(frozen=True)
class Content:
    file: File
    compression: str | None = None
    member: str | None = None
    encoding: str = "utf-8"
    old_mac: bool = False
    """Lines end in a bare carriage return."""

    def __str__(self) -> str:
        return f"{self.file}/{self.member}" if self.member else str(self.file)

    @property
    def is_transcoded(self) -> bool:
        return self.old_mac or self.encoding not in ("utf-8", WESTERN)

    @property
    def can_seek(self) -> bool:
        return not (self.compression or self.is_transcoded)

    @contextmanager
    def open(self, start: int = 0) -> Iterator[Read]:
        """A function that reads on from `start`. Pass what it returns through `as_utf8`."""
        with self.file.open() as handle, self._blaming(), ExitStack() as stack:
            if self.can_seek:
                handle.seek(start)
                yield handle.read
                return
            stream = stack.enter_context(self._unpacked(handle))
            read = stream.read
            if self.is_transcoded:
                text = io.TextIOWrapper(stream, self.encoding, "distrep-western")
                read = io.BufferedReader(_Encoded(text)).read
            read = self._limited(read)
            read(start)
            yield read

    def head(self, size: int = HEAD_BYTES) -> bytes:
        with self.open() as read:
            return read(min(size, self.file.size) if self.can_seek else size)

    def sniffed(self, head: bytes, encoding: str | None) -> "Content":
        """The same content, to be read in the encoding that its first bytes show."""
        encoding = codecs.lookup(encoding or _find_encoding(head)).name
        encoding = WESTERN if encoding == "iso8859-1" else encoding
        return replace(self, encoding=encoding, old_mac=b"\r" in head and b"\n" not in head)

    def check_size(self, unpacked: int) -> None:
        if unpacked > max(FREE_EXPANSION, MAX_EXPANSION * self.file.size):
            raise InputError(
                f"{self} unpacks to over {MAX_EXPANSION} times its size, which is the limit for an "
                "archive. If it is a real table, unpack it first."
            )

    def _unpacked(self, handle: pa.NativeFile) -> pa.NativeFile:
        if self.member:
            return zipfile.ZipFile(handle).open(self.member)
        if self.compression == "xz":
            return lzma.open(handle)
        if self.compression:
            buffered = pa.BufferedInputStream(handle, 1 << 20)  # Few requests, if it is remote.
            return pa.CompressedInputStream(buffered, self.compression)
        return handle

    def _limited(self, read: Read) -> Read:
        total = 0

        def read_within_limit(size: int) -> bytes:
            nonlocal total
            data = read(size)
            total += len(data)
            self.check_size(total)
            return data

        return read_within_limit

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise InputError(f"{self} is not in {self.encoding}. Give --encoding NAME.") from None
        except _DAMAGE as error:
            passing = isinstance(error, OSError) and (error.errno or type(error) is not OSError)
            if passing or not self.compression:
                raise
            raise InputError(
                f"{self} is truncated, damaged or encrypted, and cannot be unpacked. Fetch it "
                "again, or unpack it first."
            ) from None


class _Encoded(io.RawIOBase):
    """Decoded text as a stream of UTF-8, so that places in it are counted in bytes."""

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(len(buffer) // 4).encode()
        buffer[: len(data)] = data
        return len(data)


def as_utf8(data: bytes) -> bytes:
    """Bytes that are not UTF-8 are Western: a file may show its first accent in its last row.

    Files that were joined end to end keep a byte-order mark at each seam, which is dropped.
    """
    if data.isascii():
        return data
    return (
        data.decode("utf-8", "distrep-western")
        .replace("\n\ufeff", "\n")
        .removeprefix("\ufeff")
        .encode()
    )


def _read_as_western(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    byte = bytes(error.object[error.start : error.start + 1])
    return byte.decode(WESTERN, "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error("distrep-western", _read_as_western)


def _find_encoding(head: bytes) -> str:
    wide = head.startswith((b"\xff\xfe", b"\xfe\xff")) or head[:100].count(0) > len(head[:100]) / 4
    if not wide and "\ufffd" not in head.decode(errors="replace")[:-1]:
        return "utf-8"
    import chardet

    telling = head if wide else b"\n".join(line for line in head.split(b"\n") if not line.isascii())
    found = chardet.detect(telling[: 1 << 13])["encoding"] or WESTERN
    if wide:
        return found
    if found.lower().startswith(("utf-16", "utf-32")):
        return WESTERN
    # Latin code pages cannot be told apart from a few accents, but other alphabets run in words.
    text = telling.decode(found, "ignore")
    foreign = sum(min(pair) > "\u036f" and "".join(pair).isalpha() for pair in pairwise(text))
    return found if 4 * foreign > sum(letter > "\x7f" for letter in text) else WESTERN
