"""The one policy under which every kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from inspect import ismodule
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from distrep.blocks.kernels import intrinsics

F = TypeVar("F", bound=Callable[..., Any])

_sources: dict[str, set[str]] = {}
"""For each module with kernels, the files that their compiled code depends on."""


def kernel(function: F) -> F:
    """Serial and free of the GIL: Dask's threads are the only parallelism."""
    function.__qualname__ += f"_{_revision(function)}"
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Nowhere is writable, so each process compiles for itself.
        compiled.enable_caching()
    return cast(F, compiled)


def inlined(function: F) -> F:
    """A step of other kernels, which is compiled only as a part of them."""
    _revision(function)
    return cast(F, numba.njit(function, inline="always"))


def _revision(function: Callable[..., Any]) -> str:
    """A digest of the function's file, and of every file that it takes kernels from.

    Numba's cache notices a change to a kernel's own file only. With this digest in each cache
    file's name, an upgrade never runs an older release's code.
    """
    if function.__module__ not in _sources:
        files = {function.__code__.co_filename, intrinsics.__file__, __file__}
        for value in function.__globals__.values():
            module = value.__name__ if ismodule(value) else getattr(value, "__module__", "")
            files |= _sources.get(module, set())
        _sources[function.__module__] = files
    return _digest(frozenset(_sources[function.__module__]))


@cache
def _digest(files: frozenset[str]) -> str:
    return sha256(b"".join(Path(file).read_bytes() for file in sorted(files))).hexdigest()[:8]
