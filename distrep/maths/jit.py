"""The one policy under which every kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Serial and free of the GIL: Dask's threads are the only parallelism."""
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Nowhere is writable, so each process compiles for itself.
        compiled.enable_caching()
    return cast(F, compiled)


def inlined(function: F) -> F:
    """A step of other kernels, which is compiled only as a part of them."""
    return cast(F, numba.njit(function, inline="always"))
