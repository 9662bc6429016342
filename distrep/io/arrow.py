"""Between Arrow and NumPy through buffers, since PyArrow's own converters import pandas."""

from collections.abc import Iterable
from itertools import chain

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
    return np.where(mask_of(array.is_null()), filler, values) if array.null_count else values


def mask_of(flags: pa.Array) -> Mask:
    """Null counts as false."""
    return filled(flags.cast(pa.uint8()), 0).view(np.bool_)


def bytes_of(strings: pa.Array) -> tuple[NDArray[np.int8], NDArray[np.int32]]:
    """The strings end to end, with bytes beyond ASCII negative, and the offsets that part them."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets or bytes(4), np.int32, len(strings) + 1, 4 * strings.offset)
    return np.frombuffer(data or b"", np.int8)[bounds[0] : bounds[-1]], bounds


def from_numpy(values: np.ndarray) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_texts(texts: Iterable[str]) -> pa.Array:
    return from_utf8([text.encode("utf-8", "backslashreplace") for text in texts])


def from_utf8(texts: list[bytes]) -> pa.Array:
    offsets = np.fromiter(chain([0], map(len, texts)), np.int32).cumsum(dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def null_where(mask: Mask, array: pa.Array) -> pa.Array:
    return pc.if_else(from_numpy(mask), pa.nulls(1, array.type)[0], array) if mask.any() else array


def where(mask: Mask, array: pa.Array) -> pa.Array:
    return array.filter(from_numpy(mask))


def replaced(array: pa.Array, mask: Mask, values: pa.Array) -> pa.Array:
    """With `values` in turn at the places of `mask`."""
    return pc.replace_with_mask(array, from_numpy(mask), values) if len(values) else array


def matches(texts: pa.Array, pattern: str) -> Mask:
    return mask_of(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def among(texts: pa.Array, words: Iterable[str]) -> Mask:
    return mask_of(pc.is_in(texts, from_texts(words)))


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
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.string() if kind == pa.string_view() else kind


def without_views(table: pa.Table) -> pa.Table:
    """Polars holds text as views, for which Arrow lacks many functions."""
    for place, field in enumerate(table.schema):
        is_coded = pa.types.is_dictionary(field.type)
        if (field.type.value_type if is_coded else field.type) == pa.string_view():
            kind = pa.dictionary(pa.int32(), pa.string()) if is_coded else pa.string()
            table = table.set_column(place, field.name, table[place].cast(kind))
    return table


def decoded(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def distinct(array: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct values, and each row's place among them: -1 for a null."""
    coded = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
    return coded.dictionary, filled(coded.indices.cast(pa.int32()), -1)


def as_text(values: pa.Array) -> pa.Array:
    """Numbers lose the zeros that end their decimals. Bytes that are not UTF-8 are Latin-1."""
    values = decoded(values)
    if pa.types.is_decimal(values.type) and values.type.scale > 0:
        return pc.replace_substring_regex(values.cast(pa.string()), r"^(0)E-\d+$|\.?0+$", r"\1")
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        texts = from_texts((value or b"").decode("latin-1") for value in values.to_pylist())
        return null_where(mask_of(values.is_null()), texts)


def parsed(texts: pa.Array, *kinds: pa.DataType) -> pa.Array:
    """The texts as the first of these types that they all fit, or else as they are."""
    for kind in kinds if is_text(texts.type) else ():
        try:
            texts[:20].cast(kind)  # Try a few first, since a long cast is slow to fail.
            return texts.cast(kind)
        except pa.ArrowInvalid:
            continue
    return texts
