"""The array types that formulas and kernels exchange, and small operations on them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

Ints = NDArray[np.int64]
Codes = NDArray[np.int32]
Floats = NDArray[np.float64]
Bytes = NDArray[np.uint8]

DECIMALS = 12
"""Values that agree this far are ties."""
_PIECE = 1 << 15
"""A few vectors of this length fit the cache of one core."""


def pooled(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """As `np.empty`, from Arrow's pool, which reuses memory where NumPy has it zeroed afresh."""
    return np.frombuffer(pa.allocate_buffer(int(size) * np.dtype(dtype).itemsize), dtype)


def in_pieces(formula: Callable[..., Floats], *terms: Floats | float) -> Floats:
    """`formula(*terms)`, a piece of the vectors at a time, so that it needs no fresh memory."""
    vectors = np.broadcast_arrays(*terms)
    values = pooled(len(vectors[0]), np.float64)
    for start in range(0, len(values), _PIECE):
        values[start : start + _PIECE] = formula(*(v[start : start + _PIECE] for v in vectors))
    return values


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view. Numba compiles a kernel again for each mix of writable arguments."""
    view = array.view()
    view.flags.writeable = False
    return view


def starts_of(counts: NDArray[Any]) -> Ints:
    """Where each run of `counts` rows begins, and then where the last one ends."""
    starts = pooled(len(counts) + 1, np.int64)
    starts[0] = 0
    np.cumsum(counts, out=starts[1:])
    return starts


def joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def components(nodes: int, first: NDArray[Any], second: NDArray[Any]) -> Ints:
    """Each node's connected component, in the graph with these edges."""
    # Most commands need no graph, and so skip this slow import.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), bool), (first, second)), (nodes, nodes))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def scrambled(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Random-looking bits for each value, mixed as in SplitMix64 (Steele, Lea and Flood 2014)."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits
