"""Columns of 64-bit values, stored exactly in as few bytes as their range allows.

A value is stored as (value − base) >> shift in `width` bytes. Floats are packed by their bits, so
stars and half stars take one byte. Values are moved a whole word at a time, so every run of them
is followed by `WORD` spare bytes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Ints, frozen, pooled
from distrep.blocks.kernels.intrinsics import load_word, prefetch, store_word
from distrep.blocks.kernels.jit import kernel

Column = NDArray[Any]
"""Of int32, int64 or float64."""


class Codec(NamedTuple):
    base: int
    shift: int
    width: int
    mask: int

    @classmethod
    def fitting(cls, column: Column) -> "Codec":
        return cls.spanning(*extent(column))

    @classmethod
    def spanning(cls, low: int, high: int, shift: int = 0) -> "Codec":
        width = (((high - low) >> shift).bit_length() + 7) // 8
        return cls(low, shift, width, -1 if width == 8 else (1 << 8 * width) - 1)


def extent(column: Column) -> tuple[int, int, int]:
    """The lowest and the highest value's bits, and how many low bits all values share."""
    low, high, varying = _scan(_bits(column)) if len(column) else (0, 0, 0)
    return low, high, max((varying & -varying).bit_length() - 1, 0)


def scatter(column: Column, codec: Codec, groups: Codes, addresses: Ints) -> None:
    """Pack each value after those before it in its group, which begins at `addresses[group]`."""
    if codec.width:
        _scatter(_bits(column), codec, groups, addresses.copy())


def pack(column: Column, codec: Codec, counts: Ints, addresses: Ints) -> None:
    """As `scatter`, for values that lie group by group already."""
    if codec.width:
        _pack(_bits(column), codec, counts, addresses.copy())


def unpack(codecs: Ints, counts: Ints, addresses: Ints) -> Ints:
    """Join runs of packed values, each with its own row of `codecs`."""
    values = pooled(counts.sum(), np.int64)
    _unpack(codecs, counts, addresses, values)
    return values


@kernel
def bits_at(address: int, codec: Codec, row: int) -> np.uint64:
    stored = load_word(address + row * codec.width) & np.uint64(codec.mask)
    return (stored << np.uint64(codec.shift)) + np.uint64(codec.base)


@kernel
def translate(
    counts: Ints, sources: Ints, codec: Codec, table: Codes, targets: Ints, width: int
) -> None:
    """Pack `table[code]`, with no base or shift, for each code in some runs of packed codes."""
    for run in range(len(counts)):
        source, target = sources[run], targets[run]
        for row in range(counts[run]):
            store_word(target + row * width, np.uint64(table[bits_at(source, codec, row)]))


def _bits(column: Column) -> Ints:
    return frozen(column.view(np.int64) if column.dtype == np.float64 else column)


@kernel
def _scan(values: Ints) -> tuple[Any, Any, int]:
    low = high = first = np.int64(values[0])
    varying = 0
    for row in range(len(values)):
        low, high = min(low, values[row]), max(high, values[row])
        varying |= values[row] ^ first
    return low, high, varying


@kernel
def _stored(value: int, codec: Codec) -> np.uint64:
    return (np.uint64(np.int64(value)) - np.uint64(codec.base)) >> np.uint64(codec.shift)


@kernel
def _scatter(values: Ints, codec: Codec, groups: Codes, cursors: Ints) -> None:
    for row in range(len(values)):
        group = np.uint32(groups[row])
        address = cursors[group]
        cursors[group] = address + codec.width
        prefetch(address + 64)  # The processor cannot follow hundreds of streams by itself.
        store_word(address, _stored(values[row], codec))


@kernel
def _pack(values: Ints, codec: Codec, counts: Ints, addresses: Ints) -> None:
    start = 0
    for group in range(len(counts)):
        address, run = addresses[group], values[start : start + counts[group]]
        for row in range(len(run)):
            store_word(address + row * codec.width, _stored(run[row], codec))
        start += len(run)


@kernel
def _unpack(codecs: Ints, counts: Ints, addresses: Ints, values: Ints) -> None:
    start = 0
    for part in range(len(counts)):
        codec = Codec(codecs[part, 0], codecs[part, 1], codecs[part, 2], codecs[part, 3])
        address, run = addresses[part], values[start : start + counts[part]]
        for row in range(len(run)):
            run[row] = bits_at(address, codec, row)
        start += len(run)
