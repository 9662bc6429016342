"""Finds rows among a long list by their sketches: hashes that ids which look alike share."""

from typing import NamedTuple, Self

import numpy as np

from distrep.arrays import Bytes, Codes, Ints, frozen, pooled, starts_of
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.kernels.numbering import ODD, mix

_FILTER_BITS = 4
"""The filter has 2^4 bits for each key, so it passes 1 in 16 other rows and stays in the cache."""
_ZERO, _POINT, _X = b"0.x"
_FOLDED = np.array(
    [ord(chr(b).lower()) * chr(b).isalnum() if b < 128 else b for b in range(256)], np.uint8
)
"""Each byte in lower case, and 0 for ASCII that is no letter or digit."""


def sketch_text(offsets: Codes, data: Bytes) -> Ints:
    """Blind to ASCII's case and punctuation, to leading zeros and `0x`, and to a last `.0`."""
    sketches = pooled(len(offsets) - 1, np.int64)
    _sketch(frozen(offsets), frozen(data), sketches)
    return sketches


def combine(columns: list[Ints]) -> Ints:
    """One evenly spread key for each row, which is never negative."""
    keys = pooled(len(columns[0]), np.int64)
    for place, column in enumerate(columns):
        _stir(frozen(column), place > 0, keys)
    return keys


class KeyIndex(NamedTuple):
    keys: Ints
    """In rising order."""
    starts: Ints
    """Where the keys with each value of the top bits begin."""
    filter: Bytes
    """A bit for each value of a few more top bits, which is set if some key has it."""

    @classmethod
    def of(cls, keys: Ints) -> Self:
        bits = len(keys).bit_length()
        present = np.zeros(1 << bits + _FILTER_BITS, bool)
        present[keys >> 63 - bits - _FILTER_BITS] = True
        starts = starts_of(np.bincount(keys >> 63 - bits, minlength=1 << bits))
        return cls(keys, starts, np.packbits(present, bitorder="little"))

    def find(self, wanted: Ints) -> tuple[Ints, Ints]:
        """The rows whose key is there, and the first place of each one's key."""
        rows, places = pooled(len(wanted) + 1, np.int64), pooled(len(wanted), np.int64)
        shift = 63 - len(self.keys).bit_length()
        keys, starts, bits = frozen(self.keys), frozen(self.starts), frozen(self.filter)
        count = _find(wanted, keys, starts, bits, shift, rows, places)
        return rows[:count], places[:count]


@kernel
def _sketch(offsets: Codes, data: Bytes, sketches: Ints) -> None:
    for row in range(len(sketches)):
        state = whole = np.uint64(0)
        only_zeros = False  # Whether a point has been met, and nothing but zeros since.
        for place in range(offsets[row] - offsets[0], offsets[row + 1] - offsets[0]):
            raw = data[np.uint64(place)]
            byte = _FOLDED[raw]
            if byte:
                only_zeros &= byte == _ZERO
                if state != 0 or (byte != _ZERO and byte != _X):
                    state = (state + np.uint64(byte)) * ODD
            elif raw == _POINT:
                whole, only_zeros = state, True
        sketches[row] = whole if only_zeros else state


@kernel
def _stir(column: Ints, onto_keys: bool, keys: Ints) -> None:
    for row in range(len(keys)):
        before = keys[row] if onto_keys else 0
        keys[row] = mix(np.uint64(before ^ column[row])) >> np.uint64(1)


@kernel
def _find(
    wanted: Ints, keys: Ints, starts: Ints, filter: Bytes, shift: int, rows: Ints, places: Ints
) -> int:
    """Three loops, so that the first two have no branch and their loads overlap."""
    passed = found = 0
    for row in range(len(wanted)):
        bit = np.uint64(wanted[row] >> shift - _FILTER_BITS)
        rows[np.uint64(passed)] = row
        passed += filter[bit >> np.uint64(3)] >> (bit & np.uint64(7)) & np.uint64(1) != 0
    for index in range(passed):
        places[index] = starts[wanted[rows[index]] >> shift]
    for index in range(passed):
        key, place = wanted[rows[index]], places[index]
        while place < len(keys) and keys[place] < key:
            place += 1
        if place < len(keys) and keys[place] == key:
            rows[found], places[found] = rows[index], place
            found += 1
    return found
