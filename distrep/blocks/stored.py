"""Arrays kept in scratch, so that a task carries only their names and can always be retried."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from threading import Thread
from typing import Any, Self
from uuid import uuid4

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.arrays import frozen
from distrep.errors import RunFailed
from distrep.runtime.storage import Folder


def new_name(kind: str) -> str:
    """Nothing in scratch is overwritten, so a retried task cannot disturb a reader."""
    return f"{kind}-{uuid4().hex}"


def discard(scratch: Folder, names: Sequence[str]) -> None:
    """Free scratch that no later stage reads.

    Removing a file that the disk is busy writing can take seconds, so the job does not wait.
    """
    Thread(target=_remove, args=(scratch, names), daemon=True).start()


def _remove(scratch: Folder, names: Sequence[str]) -> None:
    with suppress(OSError):  # Whatever is left goes with the whole of scratch.
        scratch.remove(*names)


@dataclass(frozen=True)
class Stored:
    scratch: Folder
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @classmethod
    def save(cls, scratch: Folder, kind: str, array: NDArray[Any]) -> Self:
        name = new_name(kind)
        scratch.write(name, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        return cls(scratch, name, array.dtype, array.shape)

    def load(self) -> NDArray[Any]:
        content = self.scratch.read(self.name)
        return frozen(np.frombuffer(content, self.dtype).reshape(self.shape))

    def discard(self) -> None:
        discard(self.scratch, [self.name])


@dataclass(frozen=True)
class StoredColumn:
    """An Arrow array, for ids and titles."""

    scratch: Folder
    name: str

    @classmethod
    def save(cls, scratch: Folder, kind: str, column: pa.Array) -> Self:
        name = new_name(kind)
        batch = pa.RecordBatch.from_arrays([column], [kind])
        with scratch.create(name) as file, pa.ipc.new_stream(file, batch.schema) as writer:
            writer.write_batch(batch)
        return cls(scratch, name)

    def load(self) -> pa.Array:
        return pa.ipc.open_stream(self.scratch.read(self.name)).read_next_batch().column(0)


def whole(content: pa.Buffer, size: int, name: str) -> pa.Buffer:
    """Kernels read packed bytes unchecked, so a short read must never reach them."""
    if content.size != size:
        raise RunFailed(f"The scratch file {name} was cut short during the run. Run it again.")
    return content
