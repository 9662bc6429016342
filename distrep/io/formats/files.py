"""Lists the files of an input, and pins each so that a change during the run is noticed."""

import glob
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, islice
from pathlib import PurePath
from typing import Any, Self

import pyarrow as pa
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import glob_translate

from distrep.errors import InputError, RunFailed
from distrep.runtime.layout import LINK, REJECTED, RUN_ID, RUNS
from distrep.runtime.redaction import without_secrets
from distrep.runtime.storage import Folder

SMALL_FILE = 1 << 20
"""Up to this size, a remote file is fetched whole, since a request costs more than the bytes."""
TAIL_BYTES = 1 << 16
"""Most Parquet footers fit in this, so one request opens such a file."""
_TAGS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "created")
"""What each kind of store calls the mark that changes with a file's content."""
_DAMAGE = (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, RuntimeError)
_NOT_DATA = re.compile(
    r"(^|/)(\.|~\$|_[^=/]*(/|$))"  # Hidden, as in Spark, for which _key=value is a partition.
    r"|(\.(crc|md5|sha\d+|md|csv\.metadata|_COPYING_)|_\$folder\$|manifest)$"
    r"|(^|/)(manifest\.json|(md5|sha\d+)sums(\.txt)?)$"
    r"|(^|/)((readme|licen[sc]e|changelog)(\.txt|\.html|\.pdf|\.rst)?|thumbs\.db|desktop\.ini)$",
    re.IGNORECASE,
)
_COPY = re.compile(r"(~|\.(bak|tmp|part))(?=/|$)")
"""The endings of backups and unfinished copies, passed over beside their original."""
_TABLE_LOG = re.compile(r"(^|/)_delta_log/|\.metadata\.json$|hoodie\.properties$")
"""The logs of Delta, Iceberg and Hudi, whose data files may hold deleted rows."""
_RUN = re.compile(rf"/({RUNS}|{REJECTED})/{RUN_ID.pattern}/")


@dataclass(frozen=True)
class File:
    fs: AbstractFileSystem
    path: str
    size: int
    tag: str
    real: str
    """The path with links resolved, by which a file that is reached twice is noticed."""
    member: zipfile.ZipInfo | None = None
    """If the file is a zip, the member to read."""
    compression: str | None = None
    content: bytes | None = field(default=None, repr=False)
    """Text to read in the file's place, if that had to be converted."""

    @classmethod
    def pin(cls, fs: AbstractFileSystem, path: str, info: Mapping[str, Any], real: str) -> Self:
        tag = next((str(info[key]).strip('"') for key in _TAGS if info.get(key)), "")
        if info["size"] is None or info["type"] == "other":
            name = printable(path)
            raise InputError(f"{name} is a pipe, or has no known size. Save it to a file first.")
        return cls(fs, path, info["size"], tag, real)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def name(self) -> str:
        path = self.path if _is_local(self.fs) else self.fs.unstrip_protocol(self.path)
        return printable(path) + (f"/{self.member.filename}" if self.member else "")

    @property
    def full_path(self) -> str:
        return f"{self.path}/{self.member.filename}" if self.member else self.path

    @property
    def is_packed(self) -> bool:
        return bool(self.member or self.compression) or self.content is not None

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        """The content, unpacked. If the file has changed, that error replaces any other."""
        with explained(self.name), refusing_damage(self) if self.is_packed else nullcontext():
            try:
                with self._stored() as stored, self._unpacked(stored) as stream:
                    yield stream
            except Exception:
                self.check()
                raise
            self.check()

    def check(self) -> None:
        self.fs.invalidate_cache(self.path)
        try:
            now = File.pin(self.fs, self.path, self.fs.info(self.path), self.real)
        except FileNotFoundError:
            raise RunFailed(
                f"{self} was listed when the run began, but cannot be found now. Run again once "
                "the input is complete; on a cluster, every worker must see the same path."
            ) from None
        if (now.size, now.tag) != (self.size, self.tag):
            raise RunFailed(f"{self} changed during the run. Run again once it is complete.")

    def members(self) -> dict[str, "File"]:
        """The files in a zip archive, by name."""
        with self.open() as handle, refusing_damage(self):
            found = [one for one in zipfile.ZipFile(handle).infolist() if not one.is_dir()]
        return {one.filename.removeprefix("./"): replace(self, member=one) for one in found}

    def _stored(self) -> pa.NativeFile:
        if self.content is not None:
            return pa.BufferReader(self.content)
        if _is_local(self.fs):  # Not mapped, since truncating a mapped file kills its reader.
            return pa.OSFile(os.fsencode(self.path))
        if self.size <= SMALL_FILE:
            return pa.BufferReader(self.fs.cat_file(self.path))
        cache_type = "readahead" if self.is_packed else "none"
        handle = self.fs.open(self.path, "rb", cache_type=cache_type, block_size=SMALL_FILE)
        return pa.PythonFile(handle, mode="r")

    def _unpacked(self, stream: pa.NativeFile) -> pa.NativeFile:
        if self.member and self.content is None:
            stream = pa.PythonFile(zipfile.ZipFile(stream).open(self.member), mode="r")  # noqa: SIM115
        if self.compression == "xz":
            return pa.PythonFile(lzma.LZMAFile(stream), mode="r")
        return pa.CompressedInputStream(stream, self.compression) if self.compression else stream


@dataclass(frozen=True)
class Listing:
    location: str
    files: dict[str, File]
    """By their paths below the location."""
    passed_over: list[str] = field(default_factory=list)
    is_delta: bool = False

    @classmethod
    def of(cls, location: str, files: Mapping[str, File]) -> Self:
        """The data among the files of a folder, a glob or an archive."""
        if any(map(_TABLE_LOG.search, files)):
            raise _part_of_table(location)
        data = {name: file for name, file in sorted(files.items()) if not _NOT_DATA.search(name)}
        copies = {name for name in data if _COPY.search(name) and _COPY.sub("", name) in data}
        data = {name: file for name, file in data.items() if name not in copies}
        keys: dict[str, str] = {}
        for folder in sorted({name.rpartition("/")[0] for name in data}):
            for key in re.finditer(r"([^/=]+)=[^/]*", folder):
                if (other := keys.setdefault(folder[: key.start()], key[1])) != key[1]:
                    raise InputError(
                        f"{printable(location)} has folders {other}=… and {key[1]}=… side by "
                        "side, so one may be a copy. Remove it, or name only those to be read."
                    )
        return cls(location, data, sorted(files.keys() - data.keys()))


def with_tails(files: list[File]) -> Iterator[tuple[File, bytes]]:
    """Each file with its last bytes, or with none if they cannot be had."""
    for fs, alike in groupby(files, lambda file: file.fs):
        while some := list(islice(alike, 256)):  # A log may be 10,000 small remote files.
            starts = [max(file.size - TAIL_BYTES, 0) for file in some]
            paths, ends = [file.path for file in some], [file.size + 1 for file in some]
            if _is_local(fs):
                tails = list(map(_read_from, paths, starts))
            else:
                tails = fs.cat_ranges(paths, starts, ends)
            for file, tail in zip(some, tails, strict=True):
                if not isinstance(tail, bytes) or len(tail) != min(file.size, TAIL_BYTES):
                    with explained(file.name):
                        file.check()
                    if isinstance(tail, bytes) and file.size > SMALL_FILE:
                        raise InputError(f"{file} is not served in exact ranges. Download it.")
                    tail = b""
                yield file, b"" if file.member else tail


def _read_from(path: str, start: int) -> bytes:
    """For local files, which fsspec reads five times as slowly."""
    with explained(path), open(path, "rb") as file:
        file.seek(start)
        return file.read(TAIL_BYTES + 1)


def list_files(location: str, storage_options: Mapping[str, Any]) -> Listing:
    named = Folder.at(location, storage_options)
    fs, root = named.fs, named.path
    fs.invalidate_cache()
    with explained(printable(location)):
        if is_glob := glob.has_magic(root) and "http" not in fs.protocol and not fs.exists(root):
            pattern, root = root, re.split(r"/[^/]*[*?[]", root)[0]
        elif fs.info(root)["type"] != "directory":
            return Listing(location, {named.name: next(_below(fs, root))})
        found = _matching(fs, pattern) if is_glob else _below(fs, root)
        files = {file.path[len(root) + 1 :]: file for file in found}
        if not is_glob and any(name.startswith("_delta_log/") for name in files):
            return Listing(location, files, is_delta=True)
        top = re.sub(r"(/[^/]*=[^/]*)+$", "", root)
        iceberg = f"{glob.escape(top.removesuffix('/data'))}/metadata/*.metadata.json"
        if fs.isdir(f"{top}/_delta_log") or fs.glob(iceberg):
            raise _part_of_table(location)
    if not files:
        cause = "does not exist" if is_glob else "holds no files"
        raise InputError(f"{printable(location)} {cause}. Check the path.")
    is_run = _RUN.search(f"{os.path.realpath(root)}/")
    ours = sorted(name for name, file in files.items() if _is_output(file) and not is_run)
    listing = Listing.of(location, {name: files[name] for name in files.keys() - ours})
    return replace(listing, passed_over=listing.passed_over + ours)


@contextmanager
def explained(name: str) -> Iterator[None]:
    """A wrong path or key is bad input. A store that is failing is worth a retry."""
    try:
        yield
    except Exception as error:
        status = getattr(error, "status", None) or getattr(error.__cause__, "status", None)
        if isinstance(error, PermissionError) or status in (401, 403):
            raise InputError(f"{name} may not be read. Check permissions and keys.") from None
        if status not in (None, 404) or isinstance(error.__cause__, OSError):
            cause = f"status {status}" if status else "no connection"
            raise RunFailed(f"{name} cannot be fetched ({cause}). Run again later.") from None
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            name = printable(error.filename or name)
            raise InputError(f"{name} does not exist. Check the path.") from None
        raise


@contextmanager
def refusing_damage(file: File, kind: str = "damaged") -> Iterator[None]:
    """Report an error in decoding as a damaged file. Errors of the disk or network pass through."""
    try:
        yield
    except (*_DAMAGE, pa.ArrowInvalid) as error:
        if isinstance(error, OSError) and (error.errno or type(error) is not OSError):
            raise
        cause = f"{file} is truncated or is {kind} ({str(error).strip()})."
        raise InputError(f"{cause} Fetch or write it again.") from None


def printable(location: str) -> str:
    return without_secrets(location).encode(errors="backslashreplace").decode()


def _is_local(fs: AbstractFileSystem) -> bool:
    return isinstance(fs, LocalFileSystem)


def _below(fs: AbstractFileSystem, path: str, *above: str) -> Iterator[File]:
    """The files at or below a path. Links are followed, unless they lead back up."""
    path, real = path.rstrip("/"), os.path.realpath(path)
    if not fs.isdir(path):
        yield File.pin(fs, path, fs.info(path), real)
    elif not any(PurePath(folder).is_relative_to(real) for folder in above):
        options = {"on_error": "raise"} if _is_local(fs) else {}
        for inner, info in fs.find(f"{path}/", detail=True, **options).items():
            if info.get("islink"):
                yield from _below(fs, inner, *above, real)
            elif not inner.endswith("/"):
                yield File.pin(fs, inner, info, real + inner[len(path) :])


def _matching(fs: AbstractFileSystem, pattern: str) -> Iterator[File]:
    """fsspec's glob misses linked folders, and Python's `**` follows links in circles."""
    top = re.split(r"/[^/]*\*\*", pattern)[0]
    pattern = re.sub(r"(?<=[^/])\*\*", "*", re.sub(r"/\*\*(?=[^/])", "/**/*", pattern))
    wanted = re.compile(f"{glob_translate(pattern)}|{glob_translate(pattern + '/**')}")
    for path in glob.glob(top) if _is_local(fs) else fs.glob(top):
        yield from (file for file in _below(fs, path) if wanted.match(file.path))


def _is_output(file: File) -> bool:
    """Whether an earlier run wrote this file, as after `rank . --out out`. A pointer is tiny."""
    out = file.size < 200 and re.fullmatch(rf"(.*)/{LINK}(-\w+)?\.json", file.path)
    return bool(_RUN.search(file.real) or (out and file.fs.isdir(f"{out[1]}/{RUNS}")))


def _part_of_table(location: str) -> InputError:
    return InputError(
        f"{printable(location)} holds files of a Delta, Iceberg or Hudi table, which include "
        "deleted rows. Unpack a Delta table and name its own folder. Export the others to Parquet."
    )
