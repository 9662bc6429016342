"""Columns of user or item ids, which are integers or text."""

from itertools import count

import numpy as np
import pyarrow as pa

from distrep.maths.arrays import Codes, Ints, joined, pooled, starts_of
from distrep.maths.columns.numbering import number, spread
from distrep.maths.columns.text import Text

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
    text = Text.blank(np.subtract(bounds, bounds[0], out=pooled(len(bounds), np.int64)))
    text.data[: text.offsets[-1]] = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    return text


def to_arrow(ids: Ids) -> pa.Array:
    kind, parts = (pa.large_string(), ids) if isinstance(ids, Text) else (pa.int64(), [ids])
    return pa.Array.from_buffers(kind, size(ids), [None, *map(pa.py_buffer, parts)])


def size(ids: Ids) -> int:
    return len(ids.offsets) - 1 if isinstance(ids, Text) else len(ids)


def concatenate(parts: list[Ids]) -> Ids:
    texts = [part for part in parts if isinstance(part, Text)]
    if not texts:
        return joined([np.asarray(part) for part in parts])
    if len(texts) == 1:
        return texts[0]
    whole = Text.blank(starts_of(np.concatenate([text.lengths for text in texts])))
    used = [text.data[: text.offsets[-1]] for text in texts]
    np.concatenate(used, out=whole.data[: whole.offsets[-1]])
    return whole


def groups_of(ids: Ids, groups: int) -> Codes:
    """Equal ids get the same group, in every process."""
    return spread(ids.hashes() if isinstance(ids, Text) else ids, groups)


def encode(ids: Ids) -> tuple[Codes, Ids]:
    """Each row's code, and the distinct ids in order of first appearance."""
    if not isinstance(ids, Text):
        codes, first_rows = number(ids)
        return codes, ids[first_rows]
    seeds = count(1)
    while True:  # A hash only proposes. Should two ids ever share one, another seed parts them.
        codes, first_rows = number(ids.hashes(next(seeds)))
        distinct = ids.take(first_rows)
        if ids.is_coded_by(distinct, codes):
            return codes, distinct


def places_among(known: Ids, wanted: Ids) -> Codes:
    """Each wanted id's row in `known`, whose ids are distinct; past its end for any other id."""
    return encode(concatenate([known, wanted]))[0][size(known) :]
