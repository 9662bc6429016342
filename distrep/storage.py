"""Folders on a local disk or behind an fsspec URL, in a form that tasks can carry to a worker."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any, Self

import pyarrow as pa
from fsspec import AbstractFileSystem, url_to_fs
from fsspec.implementations.local import LocalFileSystem


@dataclass(frozen=True)
class Folder:
    fs: AbstractFileSystem
    path: str

    @classmethod
    def at(cls, location: str, storage_options: Mapping[str, Any] | None = None) -> Self:
        return cls(*url_to_fs(location, **(storage_options or {})))

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def __str__(self) -> str:
        return self.path if self.is_local else self.fs.unstrip_protocol(self.path)

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.fs, self.path_of(name))

    def path_of(self, name: str) -> str:
        return f"{self.path}/{name}"

    def make(self) -> None:
        self.fs.makedirs(self.path, exist_ok=True)

    def create(self, name: str) -> IO[bytes]:
        """Open a new file for writing."""
        return self.fs.open(self.path_of(name), "wb")

    def write(self, name: str, data: bytes | memoryview) -> None:
        with self.create(name) as file:
            file.write(data)

    def read(self, name: str, start: int = 0, stop: int | None = None) -> pa.Buffer:
        """A range of a file. A local one is mapped, so it costs no copy and no process memory."""
        if not self.is_local:
            return pa.py_buffer(self.fs.cat_file(self.path_of(name), start, stop))
        with pa.memory_map(self.path_of(name)) as file:
            file.seek(start)
            return file.read_buffer(None if stop is None else stop - start)

    def remove(self, name: str) -> None:
        self.fs.rm_file(self.path_of(name))
