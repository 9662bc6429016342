"""The one policy under which every kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Numba notices a change to a kernel's own file, but not to the kernels that it calls in others.
# With a digest of them all in each cache file's name, an upgrade never runs an older one's code.
_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_REVISION = sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:8]


def kernel(function: F) -> F:
    """Serial and free of the GIL: Dask's threads are the only parallelism."""
    function.__qualname__ += f"_{_REVISION}"
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Nowhere is writable, so each process compiles for itself.
        compiled.enable_caching()
    return cast(F, compiled)


def inlined(function: F) -> F:
    """A step of other kernels, which is compiled only as a part of them."""
    return cast(F, numba.njit(function, inline="always"))
