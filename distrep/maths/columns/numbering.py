"""Gives each distinct 64-bit key a code, in order of first appearance, and spreads keys evenly."""

import numpy as np

from distrep.maths.arrays import Codes, Ints, frozen, pooled
from distrep.maths.jit import kernel
from distrep.maths.machine import AHEAD, prefetch

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_FIRST_SLOTS = 1 << 14


def number(keys: Ints) -> tuple[Codes, Ints]:
    """Each row's code, and for each code the first row that has it."""
    keys = frozen(keys)
    codes, first_rows = pooled(len(keys), np.int32), pooled(len(keys), np.int64)
    row = distinct = 0
    size = _FIRST_SLOTS
    while row < len(keys):
        slots = pooled(2 * min(size, 2 * len(keys)), np.int64).reshape(-1, 2)
        slots.fill(0)
        # A larger table starts by learning the known keys again, which get their old codes.
        known = frozen(keys[first_rows[:distinct]])
        _fill(known, slots, 0, 0, np.empty(distinct, np.int32), np.empty(distinct, np.int64))
        row, distinct = _fill(keys, slots, row, distinct, codes, first_rows)
        # The more often the rows so far repeat a key, the fewer new ones the rest will bring.
        size *= 16 if 2 * distinct > row else 3
        size = min(size, max(len(keys), 2 * len(slots)))
    return codes, first_rows[:distinct]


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
    for row in range(start, len(keys)):
        place = np.uint64(row)  # An unsigned index needs no check for counting from the end.
        coming = _home(keys[min(place + np.uint64(AHEAD), last)], len(slots))
        prefetch(slots.ctypes.data + coming * np.uint64(16))
        key = keys[place]
        slot = _home(key, len(slots))
        while slots[slot, 1] and slots[slot, 0] != key:
            slot = slot + np.uint64(1) if slot + np.uint64(1) < size else np.uint64(0)
        if not slots[slot, 1]:
            if 2 * distinct >= len(slots):
                return row, distinct
            first_rows[distinct] = row
            distinct += 1
            slots[slot, 0], slots[slot, 1] = key, distinct
        codes[place] = slots[slot, 1] - 1
    return len(keys), distinct
