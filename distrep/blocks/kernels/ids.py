"""Columns of user or item ids, which are integers or text."""

import numpy as np
import pyarrow as pa

from distrep.arrays import Codes, Ints, joined, pooled
from distrep.blocks.kernels.numbering import Numbering, spread
from distrep.blocks.kernels.text import GrowingText, Text

Ids = Ints | Text


def from_arrow(array: pa.Array) -> Ids:
    rows = slice(array.offset, array.offset + len(array) + 1)
    if pa.types.is_integer(array.type):
        return np.frombuffer(array.buffers()[1] or b"", np.int64)[rows][: len(array)]
    if not len(array):
        return Text.blank(np.zeros(1, np.int64))
    _, offsets, data = array.buffers()
    offset_type = np.int64 if pa.types.is_large_string(array.type) else np.int32
    bounds = np.frombuffer(offsets, offset_type, rows.stop)[rows]
    starts = np.subtract(bounds, bounds[0], out=pooled(len(bounds), np.int64))
    return Text.over(starts, np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]])


def to_arrow(ids: Ids) -> pa.Array:
    kind, parts = (pa.large_string(), ids) if isinstance(ids, Text) else (pa.int64(), [ids])
    return pa.Array.from_buffers(kind, size(ids), [None, *map(pa.py_buffer, parts)])


def size(ids: Ids) -> int:
    return len(ids.offsets) - 1 if isinstance(ids, Text) else len(ids)


def concatenate(parts: list[Ids]) -> Ids:
    texts = [part for part in parts if isinstance(part, Text)]
    if not texts:
        return joined([np.asarray(part) for part in parts])
    return texts[0] if len(texts) == 1 else Text.joined(texts)


def groups_of(ids: Ids, groups: int) -> Codes:
    """Equal ids get the same group, in every process."""
    return spread(ids.hashes() if isinstance(ids, Text) else ids, groups)


class Dictionary:
    """Gives ids codes in order of first appearance, over any number of calls."""

    def __init__(self) -> None:
        self._numbering, self._seed = Numbering(), 1
        self._numbers: list[Ints] = []
        self._texts: GrowingText | None = None

    def __len__(self) -> int:
        return self._numbering.count

    @property
    def text_bytes(self) -> int:
        return int(self._texts.whole.offsets[-1]) if self._texts else 0

    @property
    def distinct(self) -> Ids:
        return self._texts.whole if self._texts else joined(self._numbers)

    def encode(self, ids: Ids) -> Codes:
        if not isinstance(ids, Text):
            codes, first_rows = self._numbering.add(ids)
            self._numbers.append(ids.take(first_rows))
            return codes
        codes, first_rows = self._numbering.add(ids.hashes(self._seed))
        self._texts = self._texts or GrowingText()
        self._texts.append(ids.take(first_rows))
        if ids.is_coded_by(self._texts.whole, codes):
            return codes
        # A hash only proposes. Two ids share one, so all are numbered again with another seed.
        known = self._texts.whole.take(np.arange(len(self) - len(first_rows)))
        self._numbering, self._seed, self._texts = Numbering(), self._seed + 1, None
        return self.encode(concatenate([known, ids]))[size(known) :]


def encode(ids: Ids) -> tuple[Codes, Ids]:
    """Each row's code, and the distinct ids in order of first appearance."""
    dictionary = Dictionary()
    return dictionary.encode(ids), dictionary.distinct


def places_among(known: Ids, wanted: Ids) -> Codes:
    """Each wanted id's row in `known`, whose ids are distinct; past its end for any other id."""
    return encode(concatenate([known, wanted]))[0][size(known) :]
