"""Kernels on columns of text, a word at a time."""

from mmap import PAGESIZE
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from distrep.arrays import Bytes, Codes, Ints, pooled, starts_of
from distrep.blocks.kernels.intrinsics import (
    AHEAD,
    WORD,
    folded_product,
    load_word,
    prefetch,
    store_word,
)
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.kernels.numbering import ODD, mix

_SPARE = 2 * WORD
"""The most that a kernel touches past a row's end."""


class Text(NamedTuple):
    """Row r is `data[offsets[r]:offsets[r + 1]]`. Two words past the last row can be read."""

    offsets: Ints
    data: Bytes

    @classmethod
    def blank(cls, offsets: Ints) -> "Text":
        return cls(offsets, pooled(offsets[-1] + _SPARE, np.uint8))

    @classmethod
    def over(cls, offsets: Ints, data: Bytes) -> "Text":
        """Without a copy, unless reading past the last row could leave its memory page."""
        if len(data) and 0 < (data.ctypes.data + len(data)) % PAGESIZE <= PAGESIZE - _SPARE:
            return cls(offsets, data)
        text = cls.blank(offsets)
        text.data[: len(data)] = data
        return text

    @classmethod
    def of(cls, array: pa.Array) -> "Text":
        if not len(array):
            return cls.blank(np.zeros(1, np.int64))
        _, offsets, data = array.buffers()
        offset_type = np.int64 if pa.types.is_large_string(array.type) else np.int32
        bounds = np.frombuffer(offsets, offset_type, array.offset + len(array) + 1)[array.offset :]
        starts = np.subtract(bounds, bounds[0], out=pooled(len(bounds), np.int64))
        return cls.over(starts, np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]])

    @classmethod
    def joined(cls, parts: list["Text"]) -> "Text":
        rows = starts_of(np.array([len(part.offsets) - 1 for part in parts]))
        ends = starts_of(np.array([part.offsets[-1] for part in parts]))
        whole = cls(pooled(rows[-1] + 1, np.int64), pooled(ends[-1] + _SPARE, np.uint8))
        for index, (offsets, data) in enumerate(parts):
            np.add(offsets, ends[index], out=whole.offsets[rows[index] : rows[index + 1] + 1])
            whole.data[ends[index] : ends[index + 1]] = data[: offsets[-1]]
        return whole

    @property
    def lengths(self) -> Ints:
        lengths = pooled(len(self.offsets) - 1, np.int64)
        return np.subtract(self.offsets[1:], self.offsets[:-1], out=lengths)

    def hashes(self, seed: int = 0) -> Ints:
        hashes = pooled(len(self.offsets) - 1, np.int64)
        _hash(self.offsets, self.data.ctypes.data, seed, hashes)
        return hashes

    def take(self, rows: Ints) -> "Text":
        addresses, lengths = pooled(len(rows), np.int64), pooled(len(rows), np.int64)
        _locate(self.offsets, self.data.ctypes.data, rows, addresses, lengths)
        return gather(addresses, lengths)

    def is_coded_by(self, distinct: "Text", codes: Codes) -> bool:
        """Whether every row equals the row of `distinct` that its code names."""
        mine, theirs = self.data.ctypes.data, distinct.data.ctypes.data
        return _matches(self.offsets, mine, distinct.offsets, theirs, codes)

    def bytes_by_group(self, groups: Codes, group_count: int) -> Ints:
        totals = np.zeros(group_count, np.int64)
        _measure(self.offsets, groups, totals)
        return totals

    def scatter(self, groups: Codes, addresses: Ints) -> None:
        """Copy each row after those before it in its group, which begins at `addresses[group]`."""
        _scatter(self.offsets, self.data.ctypes.data, groups, addresses.copy())


class GrowingText:
    """Text that gains rows, and keeps room for half as many again so that it is seldom copied."""

    def __init__(self, first: Text) -> None:
        self._room = self.whole = first

    def append(self, part: Text) -> None:
        rows, size = len(self.whole.offsets) - 1, self.whole.offsets[-1]
        if not rows:
            self._room = self.whole = part
            return
        end, stop = rows + len(part.offsets), size + part.offsets[-1]
        if end > len(self._room.offsets) or stop + _SPARE > len(self._room.data):
            self._room = Text(
                pooled(end * 3 // 2, np.int64), pooled(stop * 3 // 2 + _SPARE, np.uint8)
            )
            self._room.offsets[:rows] = self.whole.offsets[:-1]
            self._room.data[:size] = self.whole.data[:size]
        np.add(part.offsets, size, out=self._room.offsets[rows:end])
        self._room.data[size:stop] = part.data[: part.offsets[-1]]
        self.whole = Text(self._room.offsets[:end], self._room.data)


def gather(addresses: Ints, lengths: Ints) -> Text:
    """Copy runs of bytes from anywhere in memory, each into a row."""
    text = Text.blank(starts_of(lengths))
    _gather(addresses, text.offsets, text.data.ctypes.data)
    return text


@kernel
def _last_word(address: int, remaining: int) -> np.uint64:
    """The last one to eight bytes of a row, without those that lie past its end."""
    return load_word(address) << np.uint64(8 * (WORD - remaining)) if remaining else np.uint64(0)


@kernel
def copy_bytes(source: int, target: int, length: int) -> None:
    store_word(target, load_word(source))
    while length > WORD:
        source, target, length = source + WORD, target + WORD, length - WORD
        store_word(target, load_word(source))


@kernel
def _hash(offsets: Ints, data: int, seed: int, hashes: Ints) -> None:
    factor = mix(np.uint64(seed) + ODD) | np.uint64(1)
    for row in range(len(hashes)):
        address, length = data + offsets[row], offsets[row + 1] - offsets[row]
        state = factor + np.uint64(length) * ODD
        while length > WORD:
            state = folded_product(state ^ load_word(address), factor)
            address, length = address + WORD, length - WORD
        hashes[row] = folded_product(state ^ _last_word(address, length), factor)


@kernel
def _matches(offsets: Ints, data: int, other_offsets: Ints, other_data: int, codes: Codes) -> bool:
    """Differences are gathered and judged once, so that no load waits for the one before."""
    last, differing = np.uint64(len(codes) - 1), np.uint64(0)
    for row in range(len(codes)):
        far = np.uint32(codes[min(np.uint64(row + AHEAD), last)])
        near = np.uint32(codes[min(np.uint64(row + AHEAD // 2), last)])
        prefetch(other_offsets.ctypes.data + np.uint64(far) * np.uint64(WORD))
        prefetch(other_data + other_offsets[near])
        code = np.uint64(np.uint32(codes[row]))
        mine, theirs = data + offsets[row], other_data + other_offsets[code]
        length = offsets[row + 1] - offsets[row]
        if other_offsets[code + np.uint64(1)] - other_offsets[code] != length:
            return False
        while length > WORD:
            differing |= load_word(mine) ^ load_word(theirs)
            mine, theirs, length = mine + WORD, theirs + WORD, length - WORD
        differing |= _last_word(mine, length) ^ _last_word(theirs, length)
    return not differing


@kernel
def _locate(offsets: Ints, data: int, rows: Ints, addresses: Ints, lengths: Ints) -> None:
    for place in range(len(rows)):
        start, stop = offsets[rows[place]], offsets[rows[place] + 1]
        addresses[place], lengths[place] = data + start, stop - start


@kernel
def _gather(addresses: Ints, offsets: Ints, data: int) -> None:
    for row in range(len(addresses)):
        copy_bytes(addresses[row], data + offsets[row], offsets[row + 1] - offsets[row])


@kernel
def _measure(offsets: Ints, groups: Codes, totals: Ints) -> None:
    for row in range(len(groups)):
        totals[np.uint32(groups[row])] += offsets[row + 1] - offsets[row]


@kernel
def _scatter(offsets: Ints, data: int, groups: Codes, cursors: Ints) -> None:
    for row in range(len(groups)):
        group, length = np.uint32(groups[row]), offsets[row + 1] - offsets[row]
        prefetch(cursors[group] + 64)
        copy_bytes(data + offsets[row], cursors[group], length)
        cursors[group] += length
