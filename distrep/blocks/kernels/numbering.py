"""Gives each distinct 64-bit key a code, in order of first appearance, and spreads keys evenly."""

import numpy as np

from distrep.arrays import Codes, Ints, frozen, pooled
from distrep.blocks.kernels.intrinsics import AHEAD, prefetch
from distrep.blocks.kernels.jit import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_FIRST_SLOTS = 1 << 14


class Numbering:
    """Remembers its keys, so that a key has the same code in every call."""

    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros((1, 2), np.int64)
        self._known: list[Ints] = []

    def add(self, keys: Ints) -> tuple[Codes, Ints]:
        """Each row's code, and for each new code the first row that has it."""
        keys, before, row = frozen(keys), self.count, 0
        codes, first_rows = pooled(len(keys), np.int32), pooled(len(keys), np.int64)
        while row < len(keys):
            fresh = self.count - before
            if self.count >= len(self._slots) // 2:
                # The more often the rows so far repeat a key, the fewer new ones the rest bring.
                wanted = max(self.count * (32 if 3 * fresh > 2 * row else 8), _FIRST_SLOTS)
                self._grow(min(wanted, 2 * (before + len(keys))), keys[first_rows[:fresh]])
            row, self.count = _fill(keys, self._slots, row, self.count, codes, first_rows[fresh:])
        first_rows = first_rows[: self.count - before]
        self._known.append(keys[first_rows])
        return codes, first_rows

    def _grow(self, size: int, fresh: Ints) -> None:
        """A larger table starts by learning the known keys again, which get their old codes."""
        self._slots = pooled(2 * max(size, 2), np.int64).reshape(-1, 2)
        self._slots.fill(0)
        known = frozen(np.concatenate([*self._known, fresh]))
        _fill(known, self._slots, 0, 0, pooled(len(known), np.int32), pooled(len(known), np.int64))


def number(keys: Ints) -> tuple[Codes, Ints]:
    """Each row's code, and for each code the first row that has it."""
    return Numbering().add(keys)


def spread(keys: Ints, groups: int) -> Codes:
    """A group for each key, evenly whatever pattern the keys have."""
    assigned = pooled(len(keys), np.int32)
    _spread(frozen(keys), groups, assigned)
    return assigned


def tally(codes: Codes, size: int) -> Ints:
    """As `np.bincount`, without its copy of the codes and its search for the largest."""
    counts = np.zeros(size, np.int64)
    _tally(codes, counts)
    return counts


@kernel
def _tally(codes: Codes, counts: Ints) -> None:
    for row in range(len(codes)):
        counts[np.uint32(codes[row])] += 1


@kernel
def mix(word: np.uint64) -> np.uint64:
    word *= _GOLDEN
    word = (word ^ (word >> _HALF)) * _GOLDEN
    return word ^ (word >> _HALF)


@kernel
def _spread(keys: Ints, groups: int, assigned: Codes) -> None:
    for row in range(len(keys)):
        assigned[row] = ((mix(np.uint64(keys[row])) >> _HALF) * np.uint64(groups)) >> _HALF


@kernel
def _home(key: int, slots: int) -> np.uint64:
    """From the low half of the mix, since the keys of one group agree in the high half."""
    return (np.uint64(np.uint32(mix(np.uint64(key)))) * np.uint64(slots)) >> _HALF


@kernel
def _fill(
    keys: Ints, slots: Ints, start: int, distinct: int, codes: Codes, first_rows: Ints
) -> tuple[int, int]:
    """Probe an open table of (key, code + 1) until the rows end or the table is half full."""
    size, last = np.uint64(len(slots)), np.uint64(len(keys) - 1)
    known = distinct
    for row in range(start, len(keys)):
        place = np.uint64(row)  # An unsigned index needs no check for counting from the end.
        coming = _home(keys[min(place + np.uint64(AHEAD), last)], len(slots))
        prefetch(slots.ctypes.data + coming * np.uint64(16))
        key = keys[place]
        slot = _home(key, len(slots))
        while slots[slot, 1] and slots[slot, 0] != key:
            slot = slot + np.uint64(1) if slot + np.uint64(1) < size else np.uint64(0)
        if not slots[slot, 1]:
            if distinct >= len(slots) // 2:
                return row, distinct
            first_rows[distinct - known] = row
            distinct += 1
            slots[slot, 0], slots[slot, 1] = key, distinct
        codes[place] = slots[slot, 1] - 1
    return len(keys), distinct
