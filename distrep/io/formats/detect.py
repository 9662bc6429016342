"""Tells each file's format from its first bytes, since names and extensions cannot be trusted."""

import codecs
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.files import File, is_hidden, tails_of
from distrep.io.formats import parquet
from distrep.io.formats.content import COMPRESSIONS, Content
from distrep.io.formats.hints import Hints
from distrep.io.formats.sniffing import DelimitedOpener
from distrep.io.parts import Part

_FILES_AT_ONCE = 256
_ZIP = b"PK\x03\x04"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_DOCUMENTS = ("readme", "license", "licence", "changelog", "manifest", "thumbs", "desktop")
_TABLE_LOGS = re.compile(r"_delta_log/|\.metadata\.json$|hoodie\.properties$")
_MAX_MEMBER = 100 << 20


@dataclass(frozen=True)
class _Member(File):
    """A file in a zip, which is unpacked in memory because its reader jumps about in it."""

    member: str

    def __str__(self) -> str:
        return f"{super().__str__()}/{self.member}"

    def _handle(self) -> pa.NativeFile:
        archive = File(self.fs, self.path, self.size, self.tag)
        data = Content(archive, "zip", self.member).head(_MAX_MEMBER + 1)
        if len(data) > _MAX_MEMBER:
            raise InputError(
                f"{self} is over {_MAX_MEMBER >> 20} MB, the limit in a zip. Unpack it first."
            )
        return pa.BufferReader(data)


class Opener:
    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._parquet = parquet.ParquetOpener()
        self._delimited = DelimitedOpener(hints)

    def open_all(self, files: Sequence[File]) -> list[Part]:
        """Footers are fetched many at a time, since a log may be 10,000 small remote files."""
        parts: list[Part] = []
        for start in range(0, len(files), _FILES_AT_ONCE):
            some = files[start : start + _FILES_AT_ONCE]
            for file, tail in zip(some, tails_of(some), strict=True):
                part = self._parquet.from_tail(file, tail)
                parts += [part] if part else self(file)
        return parts

    def __call__(self, file: File, members: Sequence[str] | None = None) -> list[Part]:
        """The parts of a file: none if it is empty, and several if it is an archive."""
        named_parquet = file.path.endswith((".parquet", ".parq", ".pq"))
        with file.open() as handle:
            magic = handle.read(8)
            if magic.startswith(parquet.MAGIC) or named_parquet:
                return [self._parquet(file, handle)]
        if members is None and magic.startswith(_ZIP):
            members = members_of(file)
        if magic.startswith(_OLD_WORKBOOK) or (members and _is_workbook(members)):
            return self._open_workbook(file)
        if members is None:
            kinds = (kind for start, kind in COMPRESSIONS.items() if magic.startswith(start))
            return self._open_text(Content(file, next(kinds, None)))
        if any(map(_TABLE_LOGS.search, members)):
            raise InputError(f"{file} holds a Delta, Iceberg or Hudi table. Unpack it first.")
        return [part for name in members if is_data(name) for part in self._open_member(file, name)]

    def _open_member(self, archive: File, name: str) -> list[Part]:
        content = Content(archive, "zip", name)
        member = _Member(archive.fs, archive.path, archive.size, archive.tag, name)
        if name.lower().endswith(".xlsx"):
            return self._open_workbook(member)
        return self(member) if content.head(4) == parquet.MAGIC else self._open_text(content)

    def _open_workbook(self, file: File) -> list[Part]:
        from distrep.io.formats.workbook import open_workbook

        return open_workbook(file, self._hints)

    def _open_text(self, content: Content) -> list[Part]:
        head = content.head()
        if head.startswith((parquet.MAGIC, _ZIP, *COMPRESSIONS)) or head[257:262] == b"ustar":
            raise InputError(f"{content} is packed in a way that is not read. Unpack it first.")
        content = content.sniffed(head, self._hints.encoding)
        head = content.head() if content.is_transcoded else head
        if _is_binary(head[:4096]) or head.startswith((b"%PDF", b"ORC\n", b"Obj\x01")):
            raise InputError(
                f"{content} is not a table that can be read, or is damaged. The formats are "
                "Parquet, Delta, delimited text, JSON Lines and xlsx."
            )
        if _is_json(head[:4096]):
            from distrep.io.formats.json_lines import open_json

            part: Part | None = open_json(content, head)
        else:
            part = self._delimited(content, head)
        return [part] if part else []


def members_of(file: File) -> list[str]:
    """The files in a zip archive, whose size is checked before any is unpacked."""
    archive = Content(file, "zip")
    try:
        with file.open() as handle:
            members = zipfile.ZipFile(handle).infolist()
    except zipfile.BadZipFile:
        raise InputError(f"{file} is a truncated or damaged archive. Fetch it again.") from None
    archive.check_size(sum(member.file_size for member in members))
    return sorted(member.filename for member in members if not member.is_dir())


def is_data(relative_path: str) -> bool:
    """False for what usually lies beside the tables in a folder or an archive."""
    name = relative_path.rpartition("/")[2].lower()
    document = name.partition(".")[0] in _DOCUMENTS or name.endswith((".md", ".csv.metadata"))
    return not (document or is_hidden(relative_path.removeprefix("./")))


def _is_json(data: bytes) -> bool:
    """Whether an object opens one of the first lines, or a list of them the file."""
    lines = b"\n".join(data.removeprefix(codecs.BOM_UTF8).lstrip().split(b"\n")[:4])
    return bool(re.match(rb'(?:[#/`].*\n)*[\[\s]*\{\s*["}]', lines))


def _is_binary(data: bytes) -> bool:
    """A control character or two may be dirt in a cell."""
    return sum(map(data.count, b"\0\2\3\4\5\6\7\b")) > max(2, len(data) // 100)


def _is_workbook(members: Sequence[str]) -> bool:
    return any(
        name.startswith("xl/workbook") or name == "META-INF/manifest.xml" for name in members
    )
