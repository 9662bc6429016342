"""Text ids as two words each, so that most are moved and compared as cheaply as integers.

An id of up to 32 hex digits of one case, such as a number or a digest, is held at four bits a
digit, and so is a UUID. Any other has its first 16 bytes in the words and the rest in a tail.
Nothing is lost: two ids are equal exactly when their words, forms and tails are.
"""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Bytes, Ints, pooled, starts_of
from distrep.blocks.kernels.intrinsics import (
    WORD,
    hex_digits,
    load_word,
    store_word,
)
from distrep.blocks.kernels.jit import inlined, kernel
from distrep.blocks.kernels.text import Text, copy_bytes, gather

_BYTES, _LOWER_HEX, _UPPER_HEX = range(3)
_SPELLING_BITS = 2
"""Enough for those three spellings."""
_HEAD = 2 * WORD
"""The bytes that an id's two words hold."""
_UUID_LENGTH = 36
_DASHES = (8, 13, 18, 23)
"""In a UUID. Its last four digits are held in their places."""
_ALL = np.uint64(2**64 - 1)


class Keys(NamedTuple):
    low: Ints
    high: Ints
    forms: Ints
    """The id's length, and below it how it is spelled."""
    tails: Text | None
    """`None` if no id has one."""

    @classmethod
    def of(cls, text: Text) -> "Keys":
        low, high, forms = (pooled(len(text.offsets) - 1, np.int64) for _ in range(3))
        if not _split(text.offsets, text.data.ctypes.data, low, high, forms):
            return cls(low, high, forms, None)
        addresses, lengths = pooled(len(low), np.int64), pooled(len(low), np.int64)
        _locate_tails(text.offsets, text.data.ctypes.data, forms, addresses, lengths)
        return cls(low, high, forms, gather(addresses, lengths))

    @classmethod
    def joined(cls, parts: list["Keys"]) -> "Keys":
        low, high, forms = (np.concatenate([part[k] for part in parts]) for k in range(3))
        if not any(part.tails for part in parts):
            return cls(low, high, forms, None)
        return cls(low, high, forms, Text.joined([part.all_tails for part in parts]))

    @property
    def all_tails(self) -> Text:
        return self.tails or Text.blank(np.zeros(len(self.low) + 1, np.int64))

    @property
    def text_bytes(self) -> int:
        """Of the ids as they are spelled, to within half a byte each."""
        return int(self.forms.sum()) >> _SPELLING_BITS

    def text(self) -> Text:
        text, tails = Text.blank(starts_of(self.forms >> _SPELLING_BITS)), self.tails
        _spell(*self[:3], text.offsets, text.data, *(tails or (None, None)))
        return text

    def take(self, rows: Ints) -> "Keys":
        tails = self.tails.take(rows) if self.tails else None
        return Keys(self.low.take(rows), self.high.take(rows), self.forms.take(rows), tails)

    def columns(self, seed: int) -> tuple[Ints, Ints, Ints]:
        """With each tail's hash mixed in. Ids are equal if these and their tails are."""
        if self.tails is None:
            return self.low, self.high, self.forms
        hashes = self.tails.hashes(seed)
        _add_to_tailed(self.low, self.tails.offsets, hashes)
        return hashes, self.high, self.forms


@inlined
def _lowest(bits: int) -> np.uint64:
    """A mask of the lowest bits, of which a word may have none or all."""
    return _ALL >> np.uint64(64 - min(bits, 64)) if bits > 0 else np.uint64(0)


@inlined
def _with_digit(word: np.uint64, place: int, digits: np.uint64) -> np.uint64:
    shift, digit = np.uint64(4 * place), np.uint64(15)
    return word & ~(digit << shift) | (digits & digit) << shift


@inlined
def _as_hex(address: int, length: int) -> tuple[np.uint64, np.uint64, int]:
    """The two words and the spelling, which is `_BYTES` if the id is not in hex."""
    low, lower, upper, dashes = hex_digits(address)
    high, wanted, expected = np.uint64(0), _lowest(length), np.uint64(0)
    if length > 16:
        high, more_lower, more_upper, more_dashes = hex_digits(address + 16)
        lower, upper = lower | more_lower << np.uint64(16), upper | more_upper << np.uint64(16)
        dashes |= more_dashes << np.uint64(16)
    if length == _UUID_LENGTH:
        last, more_lower, more_upper, _ = hex_digits(address + 20)
        lower, upper = lower | more_lower << np.uint64(20), upper | more_upper << np.uint64(20)
        expected = np.uint64(1 << 8 | 1 << 13 | 1 << 18 | 1 << 23)
        wanted, last = wanted ^ expected, last >> np.uint64(48)
        low = _with_digit(_with_digit(low, 8, last), 13, last >> np.uint64(4))
        high = _with_digit(_with_digit(high, 2, last >> np.uint64(8)), 7, last >> np.uint64(12))
    spelling = _LOWER_HEX if lower & wanted == wanted else _UPPER_HEX * (upper & wanted == wanted)
    spelling *= dashes & expected == expected
    return low & _lowest(4 * length), high & _lowest(4 * length - 64), spelling


@kernel
def _split(offsets: Ints, data: int, low: Ints, high: Ints, forms: Ints) -> bool:
    """Returns whether any id has a tail."""
    has_tail = False
    for row in range(len(forms)):
        address, length = data + offsets[row], offsets[row + 1] - offsets[row]
        first, second, spelling = _as_hex(address, length)
        if spelling == _BYTES:
            first = load_word(address) & _lowest(8 * length)
            second = load_word(address + WORD) & _lowest(8 * length - 64)
            has_tail |= length > _HEAD
        low[row], high[row], forms[row] = first, second, length << _SPELLING_BITS | spelling
    return has_tail


@kernel
def _locate_tails(offsets: Ints, data: int, forms: Ints, addresses: Ints, lengths: Ints) -> None:
    for row in range(len(forms)):
        length, spelling = divmod(forms[row], 1 << _SPELLING_BITS)
        lengths[row] = max(length - _HEAD, 0) * (spelling == _BYTES)
        addresses[row] = data + offsets[row + 1] - lengths[row]


@kernel
def _add_to_tailed(low: Ints, offsets: Ints, hashes: Ints) -> None:
    for row in range(len(low)):
        hashes[row] = low[row] ^ hashes[row] * (offsets[row + 1] > offsets[row])


@inlined
def _hex_text(digits: np.uint64, spelling: int) -> np.uint64:
    """The lowest eight digits as characters."""
    word = digits & np.uint64(0xFFFFFFFF)
    word = (word | word << np.uint64(16)) & np.uint64(0x0000FFFF0000FFFF)
    word = (word | word << np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
    word = (word | word << np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    ones = np.uint64(0x0101010101010101)
    letters = (word + np.uint64(6) * ones) >> np.uint64(4) & ones
    gap = ord("a") - ord("9") - 1 if spelling == _LOWER_HEX else ord("A") - ord("9") - 1
    return word + np.uint64(ord("0")) * ones + letters * np.uint64(gap)


@kernel
def _spell(
    low: Ints,
    high: Ints,
    forms: Ints,
    offsets: Ints,
    data: Bytes,
    tail_offsets: Ints | None,
    tail_data: Bytes | None,
) -> None:
    """What a row writes past its end, the next one overwrites."""
    for row in range(len(forms)):
        length, spelling = divmod(forms[row], 1 << _SPELLING_BITS)
        start, first, second = offsets[row], np.uint64(low[row]), np.uint64(high[row])
        address = np.int64(data.ctypes.data) + start
        if spelling == _BYTES:
            store_word(address, first)
            store_word(address + WORD, second)
            if tail_offsets is not None and tail_data is not None and length > _HEAD:
                tail = np.int64(tail_data.ctypes.data) + tail_offsets[row]
                copy_bytes(tail, address + _HEAD, length - _HEAD)
            continue
        for place in range(0, min(length, 32), WORD):
            digits = (first if place < 16 else second) >> np.uint64(4 * (place % 16))
            store_word(address + place, _hex_text(digits, spelling))
        if length == _UUID_LENGTH:
            for index, place in enumerate(_DASHES):
                data[start + 32 + index], data[start + place] = data[start + place], ord("-")
