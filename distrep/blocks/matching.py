"""The one rule by which a list of ids is matched, against a log or against published tables.

Two ids **match** if their `_canonical` forms are equal, and **resemble** each other if only their
`_loose` forms are. A listed id that matches nothing but resembles something stops the job, since
it may be misspelled. Either pair shares a sketch, which rules out most rows quickly.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, product
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import Ints, starts_of
from distrep.blocks.kernels.sketches import KeyIndex, combine, sketch_text
from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.arrow import Mask
from distrep.io.inputs.lists import Entries, spellings
from distrep.io.meanings.ids import IdType
from distrep.runtime.plan import size_text
from distrep.runtime.resources import memory_to_ask_for

_PADDING = " \t\r\n\0\u200b\ufeff"
_FEWEST_HEX_DIGITS = 16
"""Shorter ids may consist of such digits by chance, and yet differ by their case."""
_HEX = (
    r"(?i)\{?[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}\}?"
    rf"|(0x|\\x)?[0-9a-f]{{{_FEWEST_HEX_DIGITS},}}"
)
_INT64_DIGITS = 18
"""Any number of this many digits fits."""
_COPIES_OF_TEXT, _BYTES_PER_ID = 5, 100
"""The peak while a list is indexed: its text as read, joined, respelled, numbered and sorted, and
a dozen words for each id."""


Met = int
"""What some rows showed of a list: a bit for each entry that matched, and then one for each that
was resembled. `|` joins what other rows showed."""


@dataclass(frozen=True)
class IdList:
    """The distinct entries of a list."""

    location: str
    ids: list[pa.Array]
    optional: Mask
    crowded: Mask

    @classmethod
    def of(cls, parts: Iterable[Entries], location: str, width: int, memory: int) -> Self:
        held, needed = [Entries([arrow.from_texts([])] * width, *np.zeros((2, 0), bool))], 0
        for part in parts:
            needed += sum(_COPIES_OF_TEXT * c.nbytes + _BYTES_PER_ID * len(c) for c in part.ids)
            if needed <= memory:
                held.append(part)
        if needed > memory:
            raise InputError(
                f"The list {location} takes {size_text(needed)}, and this process has "
                f"{size_text(memory)} for it. Give --memory {memory_to_ask_for(needed)} or more."
            )
        ids = [pa.concat_arrays([part.ids[place] for part in held]) for place in range(width)]
        distinct, codes = arrow.distinct(_joined(_canonical, ids))
        rows, (optional, crowded) = np.zeros(len(distinct), int), np.ones((2, len(distinct)), bool)
        rows[codes] = np.arange(len(codes))
        optional[codes[~np.concatenate([part.optional for part in held])]] = False
        crowded[codes[~np.concatenate([part.crowded for part in held])]] = False
        return cls(location, _taken(ids, rows), optional, crowded)

    def count(self, met: Met) -> tuple[int, int]:
        """How many entries are listed, and how many of them matched."""
        matched, _ = self._masks(met)
        return int((matched | ~self.optional).sum()), int(matched.sum())

    def require_no_near_miss(self, met: Met) -> None:
        matched, resembled = self._masks(met)
        self._refuse(
            resembled & ~matched,
            "differs from an id that is there only in case, leading zeros (which spreadsheets "
            "drop) or the marks round it. Spell it as the data does",
        )

    def require_plain(self, met: Met, numbered: Sequence[bool]) -> None:
        """What matches nothing must at least be one id. `numbered` ids are all whole numbers."""
        missed = ~self._masks(met)[0]
        remedy = "Give one id a line, and begin any other line with '# '"
        for ids in compress(self.ids, numbered):
            doubt = f"is no plain whole number, as the ids in the data are. {remedy}"
            self._refuse(_is_odd_number(ids, missed), doubt)
        if not all(numbered):
            doubt = f"may be several values. If it is one, put it in double quotes. {remedy}"
            self._refuse(missed & self.crowded, doubt)

    def _refuse(self, where: Mask, doubt: str) -> None:
        if len(places := np.flatnonzero(where & ~self.optional)):
            entry = repr(", ".join(ids[places[0]].as_py() for ids in self.ids)[:100])
            others = f" (like {len(places) - 1:,} more)" * (len(places) > 1)
            raise InputError(
                f"In the list {self.location}, {entry}{others} matches nothing, but {doubt}, "
                "or give --exact-ids to take the list as it is.",
                user_ids=(entry,),
            )

    def _masks(self, met: Met) -> Mask:
        size = 2 * len(self.optional)
        packed = np.frombuffer(met.to_bytes(size // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=size, bitorder="little").view(bool).reshape(2, -1)


class Matcher(NamedTuple):
    """A list in the order of its keys, for ids of given types. Its arrays can lie in scratch."""

    types: Sequence[IdType]
    keys: KeyIndex
    entries: Ints
    """Each one's place in the `IdList`."""
    ids: list[pa.Array]
    """In the engine's types, and null where an id cannot be of its type."""

    @classmethod
    def of(cls, listed: IdList, types: Sequence[IdType]) -> Self:
        ids = [
            _as_integers(texts, kind) if pa.types.is_integer(kind.original) else texts
            for texts, kind in zip(listed.ids, types, strict=True)
        ]
        keys = combine([*map(_sketches, ids)])
        order = np.argsort(keys)
        return cls(types, KeyIndex.of(keys[order]), order, _taken(ids, order))

    def find(self, columns: Sequence[pa.Array]) -> tuple[Mask, Met]:
        """Which rows are listed. `columns` hold the engine's ids."""
        choices = [_forms(ids, kind) for ids, kind in zip(columns, self.types, strict=True)]
        listed = np.zeros(len(columns[0]), bool)
        matched, resembled = met = np.zeros((2, len(self.entries)), bool)
        for spelled in product(*choices):
            rows, places = self.keys.find(combine([*map(_sketches, spelled)]))
            pairs = zip(_taken(spelled, rows), _taken(self.ids, places), strict=True)
            same = np.all([arrow.mask_of(pc.equal(*pair)) for pair in pairs], axis=0)
            listed[rows[same]] = matched[self.entries[places[same]]] = True
            if same.all():
                continue
            # The other rows are compared with every entry that shares a key with one of them.
            rows, places = rows[~same], self._with_equal_keys(np.unique(places[~same]))
            theirs, ours = _taken(spelled, rows), _taken(self.ids, places)
            found = pc.index_in(
                _joined(_canonical, theirs), _joined(_canonical, ours), skip_nulls=True
            )
            hit = arrow.mask_of(found.is_valid())
            listed[rows[hit]] = matched[self.entries[places[arrow.values_of(found)[hit]]]] = True
            if not hit.all():
                rest = _joined(_loose, _taken(spelled, rows[~hit]))
                alike = arrow.mask_of(pc.is_in(_joined(_loose, ours), rest, skip_nulls=True))
                resembled[self.entries[places[alike]]] = True
        return listed, int.from_bytes(np.packbits(met, bitorder="little"), "little")

    def _with_equal_keys(self, firsts: Ints) -> Ints:
        keys = self.keys.keys
        counts = np.searchsorted(keys, keys[firsts], side="right") - firsts
        return np.repeat(firsts - starts_of(counts)[:-1], counts) + np.arange(counts.sum())


def _forms(ids: pa.Array, kind: IdType) -> list[pa.Array]:
    """Ids from text are matched as text, even while the engine holds them as integers."""
    if arrow.is_bytes(kind.original):
        return [*spellings(ids, kind), ids]
    return [ids.cast(pa.string()) if kind.plain else ids]


def _canonical(ids: pa.Array) -> pa.Array:
    """Without padding or a whole number's `.0`, and with accents composed in one way.

    E-mail addresses, UUIDs and long hexadecimal ids are in lower case, the last two as bare digits.
    """
    texts = ids.cast(pa.string())
    is_long = arrow.filled(pc.binary_length(texts), 0) >= _FEWEST_HEX_DIGITS
    odd = is_long | ~arrow.mask_of(pc.ascii_is_alnum(texts))
    some = _beyond_ascii(arrow.where(odd, texts), _decomposed)
    some = pc.replace_substring_regex(pc.utf8_trim(some, _PADDING), r"^(-?\d+)\.0+$", r"\1")
    is_hex, is_address = arrow.matches(some, _HEX), arrow.mask_of(pc.match_substring(some, "@"))
    some = pc.if_else(arrow.from_numpy(is_hex | is_address), pc.utf8_lower(some), some)
    digits = pc.replace_substring(pc.ascii_trim(arrow.where(is_hex, some), "{}"), "-", "")
    digits = pc.replace_substring_regex(digits, r"^[0\\]x", "")
    return arrow.replaced(texts, odd, arrow.replaced(some, is_hex, digits))


def _loose(ids: pa.Array) -> pa.Array:
    """Also without case, leading zeros, and any marks at either end."""
    texts = _beyond_ascii(pc.ascii_lower(_canonical(ids)), _folded)
    return pc.replace_substring_regex(texts, r"^[^\pL\pN]*0*|[^\pL\pN]+$", "")


def _decomposed(texts: pa.Array) -> pa.Array:
    return pc.utf8_normalize(pc.replace_substring(texts, "\xa0", " "), "NFD")


def _folded(texts: pa.Array) -> pa.Array:
    """In lower case, and with nothing beyond ASCII but letters, digits and accents."""
    plain = pc.utf8_lower(pc.utf8_upper(pc.utf8_normalize(texts, "NFKD")))
    return pc.replace_substring_regex(plain, r"[^\pL\pN\pM -~]", "")


def _beyond_ascii(texts: pa.Array, respell: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Unicode's rules are slow, so they are applied only to the texts that need them."""
    if arrow.bytes_of(texts)[0].min(initial=0) >= 0:
        return texts
    wide = ~arrow.mask_of(pc.string_is_ascii(texts))
    return arrow.replaced(texts, wide, respell(arrow.where(wide, texts)))


def _sketches(ids: pa.Array) -> Ints:
    if pa.types.is_integer(ids.type):
        return arrow.filled(ids, 0)
    data, offsets = arrow.bytes_of(_beyond_ascii(ids, _folded))
    return sketch_text(offsets, data.view(np.uint8))


def _as_integers(texts: pa.Array, id_type: IdType) -> pa.Array:
    """Where ids are stored as numbers, 007 can only mean 7."""
    is_short = arrow.filled(pc.binary_length(texts), 0) <= _INT64_DIGITS
    odd = ~(is_short & arrow.mask_of(pc.ascii_is_decimal(texts)))
    others = pc.replace_substring_regex(_canonical(arrow.where(odd, texts)), r"^0+(\d)", r"\1")
    plain = arrow.null_where(odd, texts).cast(pa.int64())
    return arrow.replaced(plain, odd, id_type.read(others, "the list")[0])


def _is_odd_number(texts: pa.Array, among: Mask) -> Mask:
    """Such as 1.001 or 1e+05, which may be a whole number in a spelling of its own."""
    odd = among & ~arrow.mask_of(pc.ascii_is_decimal(texts))
    some = _canonical(arrow.where(odd, texts))
    odd[odd] = arrow.matches(some, r".*\pN.*") & ~arrow.matches(some, r"-?\d+")
    return odd


def _joined(respell: Callable[[pa.Array], pa.Array], columns: Sequence[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*map(respell, columns), arrow.from_texts(["\x1f"])[0])


def _taken(columns: Sequence[pa.Array], rows: Any) -> list[pa.Array]:
    return [column.take(arrow.from_numpy(rows)) for column in columns]
