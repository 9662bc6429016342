"""Between Arrow and NumPy through buffers, since PyArrow's own converters import pandas."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def values_of(array: pa.Array) -> np.ndarray:
    """A view of numbers or ticks. What lies under a null is arbitrary."""
    kind = "f" if pa.types.is_floating(array.type) else "i"
    kind = "u" if pa.types.is_unsigned_integer(array.type) else kind
    width = array.type.byte_width
    data = array.buffers()[1] if len(array) else b""
    return np.frombuffer(data, f"{kind}{width}", len(array), array.offset * width * bool(data))


def filled(array: pa.Array, filler: float) -> np.ndarray:
    values = values_of(array)
    return np.where(nulls_of(array), filler, values) if array.null_count else values


def mask_of(flags: pa.Array) -> Mask:
    """Null counts as false."""
    return filled(flags.cast(pa.uint8()), 0).view(np.bool_)


def nulls_of(array: pa.Array) -> Mask:
    return mask_of(array.is_null())


def offsets_of(strings: pa.Array) -> NDArray[np.int32]:
    """Where each string starts in its buffer, and where the last ends."""
    if not len(strings):
        return np.zeros(1, np.int32)
    return np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, 4 * strings.offset)


def bytes_of(strings: pa.Array) -> NDArray[np.int8]:
    """A view of all the strings end to end, in which bytes beyond ASCII are negative."""
    offsets = offsets_of(strings)
    return np.frombuffer(strings.buffers()[2] or b"", np.int8)[offsets[0] : offsets[-1]]


def from_numpy(values: np.ndarray) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_texts(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def null_where(mask: Mask, array: pa.Array) -> pa.Array:
    if not mask.any():
        return array
    return pc.if_else(from_numpy(mask), pa.nulls(1, array.type)[0], array)


def contiguous(column: pa.ChunkedArray) -> pa.Array:
    if column.num_chunks == 1:
        return column.chunk(0)
    return column.combine_chunks() if len(column) else pa.nulls(0, column.type)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_bytes(kind: pa.DataType) -> bool:
    fixed = pa.types.is_fixed_size_binary(kind)
    return fixed or kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def decoded(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def distinct(array: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct values, and each row's place among them: -1 for a null."""
    coded = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
    places = coded.indices if coded.indices.type == pa.int32() else coded.indices.cast(pa.int32())
    return coded.dictionary, filled(places, -1)
