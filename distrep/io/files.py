"""Lists the files of an input, and pins each so that a change during the run is noticed."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from glob import escape, has_magic
from typing import Any, Self
from urllib.parse import unquote

import pyarrow as pa
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from distrep.errors import InputError, RunFailed
from distrep.runtime.redaction import without_secrets
from distrep.runtime.run import POINTER, RUNS
from distrep.runtime.storage import Folder

SMALL_FILE = 1 << 20
"""Up to this size, a remote file is fetched in one request."""

_TAIL = 1 << 16
_TAGS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "created")


@dataclass(frozen=True)
class File:
    fs: AbstractFileSystem
    path: str
    size: int
    tag: str

    @classmethod
    def pin(cls, fs: AbstractFileSystem, path: str, info: Mapping[str, Any]) -> Self:
        if info.get("islink"):
            info = fs.info(os.path.realpath(path))
        tag = next((str(info[key]).strip('"') for key in _TAGS if info.get(key)), "")
        return cls(fs, path, info["size"], tag)

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def __str__(self) -> str:
        return self.path if self.is_local else without_secrets(self.fs.unstrip_protocol(self.path))

    @property
    def folder_keys(self) -> dict[str, str | None]:
        """The `key=value` folders above the file, as Hive and Spark write them."""
        pairs = (name.split("=", 1) for name in self.path.split("/")[:-1] if "=" in name)
        return {
            unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for key, value in pairs
        }

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        """The file as pinned. If it has changed, that is the failure, whatever else went wrong."""
        try:
            with self._handle() as handle:
                yield handle
        except PermissionError:
            raise InputError(f"{self} may not be read. Check its permissions.") from None
        except Exception:
            self.check()
            raise
        self.check()

    def _handle(self) -> pa.NativeFile:
        if self.is_local:  # Not mapped: truncating a mapped file kills its reader.
            return pa.OSFile(self.path)
        if self.size <= SMALL_FILE:
            return pa.BufferReader(self.fs.cat_file(self.path))
        return pa.PythonFile(self.fs.open(self.path, "rb", cache_type="none"), mode="r")

    def check(self) -> None:
        self.fs.invalidate_cache(self.path)
        try:
            now = File.pin(self.fs, self.path, self.fs.info(self.path))
        except FileNotFoundError:
            raise RunFailed(
                f"{self} was listed when the run began, but cannot be found now. Run again once "
                "the input is complete; on a cluster, every worker must see the same path."
            ) from None
        if (now.size, now.tag) != (self.size, self.tag):
            raise RunFailed(f"{self} changed during the run. Run again once it is complete.")


def tails_of(files: Sequence[File]) -> list[bytes]:
    """The last bytes of files on one file system, fetched together. Empty where that fails."""
    starts, ends = [max(file.size - _TAIL, 0) for file in files], [file.size for file in files]
    tails = files[0].fs.cat_ranges([file.path for file in files], starts, ends, on_error="return")
    return [tail if isinstance(tail, bytes) else b"" for tail in tails]


def list_files(location: str, storage_options: Mapping[str, Any]) -> tuple[str, list[File]]:
    """The folder that was named, or "" for a file or glob, and every file there, hidden or not."""
    named = Folder.at(location, storage_options)
    fs, path, location = named.fs, named.path, without_secrets(location)
    fs.invalidate_cache()
    try:
        if fs.isfile(path):
            return "", [File.pin(fs, path, fs.info(path))]
        if files := _below(fs, path):
            _refuse_part_of_table(fs, path, whole=True)
            return path, _without_outputs(files)
        if has_magic(path) and (files := _matching(fs, path)):
            return "", files
    except PermissionError:
        raise InputError(f"{location} may not be read. Check permissions and keys.") from None
    if fs.exists(path) and not fs.isdir(path):
        raise InputError(f"{location} is a pipe or a device. Save it to a file first.")
    cause = "holds no files" if fs.isdir(path) else "does not exist"
    raise InputError(f"{location} {cause}. Check the path.")


def is_hidden(relative_path: str) -> bool:
    """Markers, checksums, unfinished output and lock files, which writers leave beside data."""
    names = relative_path.strip("/").split("/")
    hidden = any(name.startswith(("_", ".", "~$")) and "=" not in name for name in names)
    return hidden or names[-1].endswith((".crc", "_$folder$"))


def _below(fs: AbstractFileSystem, folder: str) -> list[File]:
    if not fs.isdir(folder):
        return []
    local = isinstance(fs, LocalFileSystem)  # There, unreadable folders are omitted by default.
    found = fs.find(folder, detail=True, **({"on_error": "raise"} if local else {}))
    files = []
    for path, info in sorted(found.items()):
        if info.get("islink") and fs.isdir(path):
            if not os.path.realpath(folder).startswith(os.path.realpath(path)):
                files += _below(fs, path + "/")
        elif not path.endswith("/"):
            files.append(File.pin(fs, path, info))
    return files


def _without_outputs(files: list[File]) -> list[File]:
    """An --out inside the input, as in `rank . --out out`, is no part of the next run's input."""
    outs = (file.path.removesuffix(POINTER) for file in files if file.path.endswith(f"/{POINTER}"))
    ours = tuple(
        out + name
        for out in outs
        if any(file.path.startswith(f"{out}{RUNS}/") for file in files)
        for name in (POINTER, "latest/", f"{RUNS}/")
    )
    return [file for file in files if not file.path.startswith(ours)]


def _matching(fs: AbstractFileSystem, pattern: str) -> list[File]:
    names = pattern.split("/")
    root = "/".join(names[: next(index for index, name in enumerate(names) if has_magic(name))])
    _refuse_part_of_table(fs, root, whole=False)
    files = {}
    for path, info in sorted(fs.glob(pattern, detail=True).items()):
        is_folder = info["type"] == "directory" or (info.get("islink") and fs.isdir(path))
        for file in _below(fs, path) if is_folder else [File.pin(fs, path, info)]:
            if "/_delta_log/" in file.path or file.path.endswith(".metadata.json"):
                raise _reaches_into_table(pattern)
            files[file.path] = file
    return [file for path, file in files.items() if not is_hidden(path.removeprefix(root))]


def _refuse_part_of_table(fs: AbstractFileSystem, folder: str, whole: bool) -> None:
    top = re.sub(r"(/[^/]*=[^/]*)+$", "", folder)
    delta = (top != folder or not whole) and fs.isdir(f"{top}/_delta_log")
    if delta or fs.glob(f"{escape(top.removesuffix('/data'))}/metadata/*.metadata.json"):
        raise _reaches_into_table(folder)


def _reaches_into_table(path: str) -> InputError:
    return InputError(
        f"{path} holds files of a Delta or Iceberg table, which include deleted rows. Name a Delta "
        "table by its own folder, and export an Iceberg table to Parquet."
    )
