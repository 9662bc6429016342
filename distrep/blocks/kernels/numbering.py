"""Gives each distinct key a code, in order of first appearance, and spreads keys evenly.

A key is one word, or the three columns of a text id, which then lie in its slot of the table.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from distrep.arrays import Codes, Ints, frozen, joined, pooled
from distrep.blocks.kernels.intrinsics import AHEAD, WORD, folded_product, prefetch
from distrep.blocks.kernels.jit import inlined, kernel

ODD, _GOLDEN = np.uint64(0xD1B54A32D192ED03), np.uint64(0x9E3779B97F4A7C15)
"""Odd multipliers with no pattern in their bits."""
_HALF = np.uint64(32)
_FIRST_SLOTS = 1 << 14
"""Few enough to stay in the processor's cache."""

KeyColumns = tuple[Ints] | tuple[Ints, Ints, Ints]
"""A third column's values are under 2³¹."""


class Numbering:
    """Remembers its keys, so that a key has the same code in every call."""

    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros((0, 2), np.int64)
        self._known: list[list[Ints]] = []

    def add(self, *columns: Ints) -> tuple[Codes, Ints]:
        """Each row's code, and for each new code the first row that has it."""
        keys, before, row, rows = _arguments(columns), self.count, 0, len(columns[0])
        codes, first_rows = pooled(rows, np.int32), pooled(rows, np.int64)
        while row < rows:
            fresh = self.count - before
            if self.count >= len(self._slots) // 2:
                # The more often the rows so far repeat a key, the fewer new ones the rest bring.
                wanted = max(self.count * (32 if 3 * fresh > 2 * row else 8), _FIRST_SLOTS)
                # These rows fill no more than half of this, and later calls find some room.
                self._grow(min(wanted, 3 * before + 2 * rows), width=min(len(columns) + 1, 3))
            row, self.count = _fill(*keys, self._slots, row, self.count, codes, first_rows[fresh:])
        first_rows = first_rows[: self.count - before]
        self._known.append([column.take(first_rows) for column in columns])
        return codes, first_rows

    @property
    def known(self) -> list[Ints]:
        """The distinct keys, by column."""
        self._known = [[joined(list(parts)) for parts in zip(*self._known, strict=True)]]
        return self._known[0]

    def _grow(self, size: int, width: int) -> None:
        slots = pooled(size * width, np.int64).reshape(size, width)
        slots.fill(0)
        _move_keys(self._slots, slots)
        self._slots = slots


def number(keys: Ints) -> tuple[Codes, Ints]:
    """Each row's code, and for each code the first row that has it."""
    return Numbering().add(keys)


def spread(keys: Ints | KeyColumns, groups: int) -> Codes:
    """A group for each key, evenly whatever pattern the keys have."""
    columns = keys if isinstance(keys, tuple) else (keys,)
    assigned = pooled(len(columns[0]), np.int32)
    _spread(*_arguments(columns), groups, assigned)
    return assigned


def tally(codes: Codes, size: int) -> Ints:
    """As `np.bincount`, without its copy of the codes and its search for the largest."""
    counts = np.zeros(size, np.int64)
    _tally(codes, counts)
    return counts


def _arguments(columns: Sequence[Ints]) -> tuple[Ints, Ints | None, Ints | None]:
    """Numba compiles away the branches on an argument that is `None`."""
    low, *more = map(frozen, columns)
    return (low, more[0], more[1]) if more else (low, None, None)


@kernel
def _tally(codes: Codes, counts: Ints) -> None:
    for row in range(len(codes)):
        counts[np.uint32(codes[row])] += 1


@kernel
def mix(word: np.uint64) -> np.uint64:
    word *= _GOLDEN
    word = (word ^ (word >> _HALF)) * _GOLDEN
    return word ^ (word >> _HALF)


@inlined
def _fold(low: int, high: int, form: int) -> np.uint64:
    return np.uint64(low) ^ folded_product(np.uint64(high) + np.uint64(form) * ODD, ODD)


@kernel
def _spread(low: Ints, high: Any, forms: Any, groups: int, assigned: Codes) -> None:
    for row in range(len(low)):
        word = np.uint64(low[row]) if high is None else _fold(low[row], high[row], forms[row])
        assigned[row] = ((mix(word) >> _HALF) * np.uint64(groups)) >> _HALF


@inlined
def _home(word: np.uint64, slots: int) -> np.uint64:
    """From the low half of the mix, since the keys of one group agree in the high half."""
    return (np.uint64(np.uint32(mix(word))) * np.uint64(slots)) >> _HALF


@kernel
def _move_keys(old: Ints, new: Ints) -> None:
    """Keys lie in the order of their hashes, so both tables are walked from end to end."""
    for place in range(len(old)):
        word, entry = np.uint64(old[place, 0]), old[place, 1]
        if not entry:
            continue
        if old.shape[1] == 3:
            word = _fold(old[place, 0], old[place, 2], entry >> 32)
        slot = int(np.int64(_home(word, len(new))))
        while new[slot, 1]:
            slot = slot + 1 if slot + 1 < len(new) else 0
        for column in range(old.shape[1]):
            new[slot, column] = old[place, column]


@kernel
def _fill(
    low: Ints,
    high: Any,
    forms: Any,
    slots: Ints,
    start: int,
    distinct: int,
    codes: Codes,
    first_rows: Ints,
) -> tuple[int, int]:
    """Probe an open table until the rows end or the table is half full.

    A slot holds `low`, then the form above code + 1, then `high`. Each row's first slot is worked
    out `AHEAD` rows early, and is on its way from memory by the time that it is needed.
    """
    size, known, width = np.uint64(len(slots)), distinct, 2 if high is None else 3
    table, homes = slots.reshape(-1), np.empty(AHEAD, np.uint64)
    for coming in range(start, len(low) + AHEAD):
        turn = np.uint64(coming) % np.uint64(AHEAD)
        slot = homes[turn]
        if coming < len(low):
            at = np.uint64(coming)  # An unsigned index needs no check for counting from the end.
            word = np.uint64(low[at]) if high is None else _fold(low[at], high[at], forms[at])
            homes[turn] = _home(word, len(slots))
            address = table.ctypes.data + homes[turn] * np.uint64(width * WORD)
            prefetch(address)
            if high is not None:
                prefetch(address + np.uint64(5 * WORD))  # The slot, or the next, may cross a line.
        if coming < start + AHEAD:
            continue
        row = np.uint64(coming - AHEAD)
        while True:
            at = slot * np.uint64(width)
            entry, differs = table[at + np.uint64(1)], table[at] ^ low[row]
            if high is not None:
                differs |= (entry >> 32 ^ forms[row]) | (table[at + np.uint64(2)] ^ high[row])
            if not differs or not entry:
                break
            slot = slot + np.uint64(1) if slot + np.uint64(1) < size else np.uint64(0)
        if not entry:
            if distinct >= len(slots) // 2:
                return coming - AHEAD, distinct
            first_rows[distinct - known] = row
            distinct += 1
            table[at], entry = low[row], distinct
            if high is not None:
                table[at + np.uint64(2)], entry = high[row], forms[row] << 32 | distinct
            table[at + np.uint64(1)] = entry
        codes[row] = np.int32(entry) - 1
    return len(low), distinct
