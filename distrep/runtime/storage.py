"""Folders on a local disk or behind an fsspec URL, in a form that tasks can carry to a worker."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import psutil
import pyarrow as pa
from fsspec import AbstractFileSystem, url_to_fs
from fsspec.implementations.local import LocalFileSystem

from distrep.errors import InputError
from distrep.runtime.redaction import without_secrets

UPLOAD_PART = 16 * 2**20
"""Bytes that a remote file buffers before it sends them. S3 takes no part under 5 MiB."""
_WRITE_BYTES = 1 << 17
"""Fits the cache of one core."""
_READS_AT_ONCE = 10
"""The connections that botocore keeps open by default."""


def is_storage_failure(error: BaseException) -> bool:
    """s3fs lets some errors of botocore through, and they are no `OSError`."""
    return isinstance(error, OSError) or "botocore" in type(error).__module__


@dataclass(frozen=True)
class Folder:
    fs: AbstractFileSystem
    path: str

    @classmethod
    def at(cls, location: str, storage_options: Mapping[str, Any] | None = None) -> Self:
        try:
            fs, path = url_to_fs(location, **(storage_options or {}))
        except (ImportError, ValueError) as error:
            raise InputError(without_secrets(f"Cannot open {location}: {error}")) from None
        return cls(fs, path.rstrip("/") or path)

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def is_s3(self) -> bool:
        return "s3" in self.fs.protocol

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Folder":
        return Folder(self.fs, self.path.rpartition("/")[0])

    def __str__(self) -> str:
        return self.path if self.is_local else without_secrets(self.fs.unstrip_protocol(self.path))

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.fs, self.path_of(name))

    def path_of(self, name: str) -> str:
        return f"{self.path}/{name}"

    def make(self, private: bool = False) -> None:
        if self.is_local:
            os.makedirs(self.path, 0o700 if private else 0o777, exist_ok=True)
        elif not self.is_s3:  # S3 has no folders, and s3fs would create a mistyped bucket.
            self.fs.makedirs(self.path, exist_ok=True)

    def names(self) -> list[str]:
        """What the folder holds now, sorted. A folder that is not there holds nothing."""
        try:
            with self._fresh_listings():
                paths = os.listdir(self.path) if self.is_local else self.fs.ls(self.path, False)
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)

    def files(self) -> list[str]:
        """Every file below the folder, by its path from there."""
        if self.is_local:  # fsspec would silently pass over a folder that it may not read.
            paths = sorted(_files_below(self.path))
        else:
            with self._fresh_listings():
                paths = self.fs.find(self.path)
        # A store may list an empty folder as itself, or as a name that ends in a slash.
        inside = f"{self.path}/"
        files = (path for path in paths if path.startswith(inside) and not path.endswith("/"))
        return [path.removeprefix(inside) for path in files]

    def has(self, name: str) -> bool:
        """Raises if the store fails, where fsspec's `exists` would return False."""
        try:
            self.fs.info(self.path_of(name))
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def create(self, name: str) -> IO[bytes]:
        """Open a new file for writing."""
        if self.is_local:
            return open(self.path_of(name), "wb")
        return self.fs.open(self.path_of(name), "wb", block_size=UPLOAD_PART)

    @contextmanager
    def create_lasting(self, name: str) -> Iterator[IO[bytes]]:
        """As `create`, for output. The disk starts on it at once, so publishing waits less."""
        with self.create(name) as file:
            yield file
            if self.is_local and hasattr(os, "posix_fadvise"):
                file.flush()
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def write(self, name: str, data: bytes | memoryview) -> None:
        with self.create(name) as file:
            # Linux clears a page and then fills it. Small pieces stay in the cache between the two.
            for start in range(0, len(data), _WRITE_BYTES):
                file.write(data[start : start + _WRITE_BYTES])

    def read(self, name: str, start: int = 0, stop: int | None = None) -> pa.Buffer:
        """A range of a file. A local one is mapped, so it costs no copy and no process memory."""
        if start == stop:  # A server would take an empty range for the whole file.
            return pa.py_buffer(b"")
        if not self.is_local:
            # Left to itself, s3fs asks for a whole file's size first, and then holds it twice.
            options = {"max_concurrency": 1} if self.is_s3 else {}
            path = self.path_of(name)
            return pa.py_buffer(self.fs.cat_file(path, start=start or None, end=stop, **options))
        with pa.memory_map(self.path_of(name)) as file:
            file.seek(start)
            return file.read_buffer(None if stop is None else stop - start)

    def read_all(self, ranges: Sequence[tuple[str, int, int]]) -> list[pa.Buffer]:
        """A range of each file. A store is asked for several at once, to overlap its delay."""
        if self.is_local or len(ranges) == 1:
            return [self.read(*one) for one in ranges]
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            return list(pool.map(lambda one: self.read(*one), ranges))

    def remove(self, *names: str) -> None:
        """Remove files. One that is already gone is no error."""
        paths = [self.path_of(name) for name in names]
        if self.is_s3 and len(paths) > 1:  # A thousand to a request.
            self.fs.rm([glob.escape(path) for path in paths])
            return
        for path in paths:
            with suppress(FileNotFoundError):
                self.fs.rm_file(path)

    def remove_all(self) -> None:
        """Remove the folder and what it holds, or raise an `OSError` that says what remains."""
        if self.is_local:
            # Another run may be removing the same leftovers: only the second pass must succeed.
            shutil.rmtree(self.path, ignore_errors=True)
            with suppress(FileNotFoundError):
                shutil.rmtree(self.path)
            return
        with suppress(FileNotFoundError), self._fresh_listings():
            self.fs.rm(glob.escape(self.path), recursive=True)
        if self.is_s3:
            self._abort_uploads()
        # S3 can refuse single keys in a bulk delete that succeeds, and s3fs does not say so.
        if left := self.files():
            raise OSError(f"The store kept {len(left)} of the files in {self}, such as {left[0]}")

    def _abort_uploads(self) -> None:
        """S3 keeps the parts that a killed process sent, though no listing shows them."""
        bucket, key, _ = self.fs.split_path(self.path)
        with suppress(PermissionError, FileNotFoundError):
            found = self.fs.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=f"{key}/")
            for upload in found.get("Uploads", []):
                self.fs.abort_mpu(bucket, upload["Key"], upload["UploadId"])

    @contextmanager
    def _fresh_listings(self) -> Iterator[None]:
        """Other processes write here too, so fsspec must not answer from its cache."""
        self.fs.invalidate_cache()
        try:
            yield
        finally:
            self.fs.invalidate_cache()


def _files_below(folder: str) -> Iterator[str]:
    """Unlike `os.walk`, this joins with a slash on every system."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            path = f"{folder}/{entry.name}"
            yield from _files_below(path) if entry.is_dir() else [path]


def temporary_folder() -> str:
    """Never in RAM, where files would count against no memory bound."""
    for folder in (tempfile.gettempdir(), "/var/tmp", os.path.expanduser("~")):
        if os.access(folder, os.W_OK) and not is_in_ram(folder):
            return folder
    raise InputError("No temporary folder is on a disk. Name one with --scratch or TMPDIR.")


def is_in_ram(path: str) -> bool:
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    real = Path(path).resolve()
    kind = next((kinds[level] for level in (real, *real.parents) if level in kinds), None)
    return kind in ("tmpfs", "ramfs", "devtmpfs")
