"""A worker's own copies of remote scratch files that every iteration reads.

They lie in one temporary file that has no name, so no other user can open it, and the system
frees it however the process ends.
"""

import mmap
import shutil
import tempfile
import threading
from contextlib import suppress

import pyarrow as pa

from distrep.errors import InputError
from distrep.runtime.storage import Folder, temporary_folder

DISK_SHARE = 0.25
"""Of the free space, since several workers may share a disk."""
IDLE_SECONDS = 900.0
"""A job that was killed never says that it is over, so copies that go unread are dropped."""

_by_scratch: dict[str, "_Copies"] = {}
_lock = threading.Lock()


def read_copy(scratch: Folder, name: str) -> pa.Buffer:
    """A whole file, which must never change once it is written."""
    if scratch.is_local:
        return scratch.read(name)
    with _lock, suppress(OSError, InputError):  # With no disk for copies, each read is remote.
        if scratch.path not in _by_scratch:
            _by_scratch[scratch.path] = _Copies(scratch.path)
        if copy := _by_scratch[scratch.path].find(name):
            return copy
    content = scratch.read(name)
    with _lock, suppress(OSError, KeyError):
        _by_scratch[scratch.path].add(name, content)
    return content


def drop_copies(scratch_path: str) -> None:
    """Drop the copies from this folder, and from those inside it."""
    with _lock:
        for path in [path for path in _by_scratch if f"{path}/".startswith(f"{scratch_path}/")]:
            _by_scratch.pop(path).close()


class _Copies:
    """Nothing is evicted. Every iteration reads every file, so eviction would gain nothing."""

    def __init__(self, scratch_path: str) -> None:
        folder = temporary_folder()
        self._room = DISK_SHARE * shutil.disk_usage(folder).free
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (open until `close`)
        self._places: dict[str, tuple[int, int]] = {}
        self._end = 0
        self._read, self._closed = threading.Event(), threading.Event()
        threading.Thread(target=self._drop_when_idle, args=[scratch_path], daemon=True).start()

    def find(self, name: str) -> pa.Buffer | None:
        self._read.set()
        if name not in self._places:
            return None
        start, size = self._places[name]
        mapped = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=start)
        return pa.py_buffer(mapped)

    def add(self, name: str, content: pa.Buffer) -> None:
        start = self._end + -self._end % mmap.ALLOCATIONGRANULARITY
        if content.size and start + content.size <= self._room:
            self._file.seek(start)
            self._file.write(content)
            self._file.flush()
            self._places[name], self._end = (start, content.size), start + content.size

    def close(self) -> None:
        self._closed.set()
        with suppress(OSError):  # A write that found the disk full fails again here.
            self._file.close()

    def _drop_when_idle(self, scratch_path: str) -> None:
        while not self._closed.wait(IDLE_SECONDS):
            if not self._read.is_set():
                drop_copies(scratch_path)
            self._read.clear()
