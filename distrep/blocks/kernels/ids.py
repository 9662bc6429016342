"""KeyColumns of user or item ids, which are integers or text."""

import numpy as np
import pyarrow as pa

from distrep.arrays import Codes, Ints, joined
from distrep.blocks.kernels.keys import Keys
from distrep.blocks.kernels.numbering import KeyColumns, Numbering, spread
from distrep.blocks.kernels.text import GrowingText, Text

Ids = Ints | Keys


def from_arrow(array: pa.Array) -> Ids:
    if not pa.types.is_integer(array.type):
        return Keys.of(Text.of(array))
    return np.frombuffer(array.buffers()[1] or b"", np.int64)[array.offset :][: len(array)]


def to_arrow(ids: Ids) -> pa.Array:
    kind, parts = (pa.large_string(), ids.text()) if isinstance(ids, Keys) else (pa.int64(), [ids])
    return pa.Array.from_buffers(kind, size(ids), [None, *map(pa.py_buffer, parts)])


def hashes(values: pa.Array, seed: int = 0) -> Ints:
    """For seeded choices. Values are hashed as text, so that a CSV copy of a log gives the same."""
    return Text.of(values.cast(pa.large_string())).hashes(seed)


def size(ids: Ids) -> int:
    return len(ids.low if isinstance(ids, Keys) else ids)


def concatenate(parts: list[Ids]) -> Ids:
    texts = [part for part in parts if isinstance(part, Keys)]
    if not texts:
        return joined([np.asarray(part) for part in parts])
    return texts[0] if len(texts) == 1 else Keys.joined(texts)


def words(ids: Ids) -> KeyColumns:
    """KeyColumns that are equal for equal ids, and all but surely differ for others."""
    return ids.columns(seed=0) if isinstance(ids, Keys) else (ids,)


def groups_of(ids: Ids, groups: int) -> Codes:
    """Equal ids get the same group, in every process."""
    return spread(words(ids), groups)


class Dictionary:
    """Gives ids codes in order of first appearance, over any number of calls."""

    def __init__(self) -> None:
        self._numbering, self._seed = Numbering(), 1
        self._tails: GrowingText | None = None

    def __len__(self) -> int:
        return self._numbering.count

    @property
    def text_bytes(self) -> int:
        """What long ids take beyond the fixed size of any id."""
        return int(self._tails.whole.offsets[-1]) if self._tails else 0

    @property
    def distinct(self) -> Ids:
        low, *more = self._numbering.known
        if not more:
            return low
        tails = self._tails.whole if self._tails else None
        # Mixing in the tails' hashes a second time takes them out again.
        return Keys(*Keys(low, more[0], more[1], tails).columns(self._seed), tails)

    def encode(self, ids: Ids) -> Codes:
        if not isinstance(ids, Keys):
            return self._numbering.add(ids)[0]
        before = len(self)
        codes, first_rows = self._numbering.add(*ids.columns(self._seed))
        if ids.tails and not self._tails:
            self._tails = GrowingText(Text.blank(np.zeros(before + 1, np.int64)))
        if self._tails is None:
            return codes
        tails = ids.all_tails
        self._tails.append(tails.take(first_rows))
        if tails.is_coded_by(self._tails.whole, codes):
            return codes
        # Two tails share a hash, so all ids are numbered again with another seed.
        known = self.distinct.take(np.arange(before))
        self._numbering, self._seed, self._tails = Numbering(), self._seed + 1, None
        return self.encode(concatenate([known, ids]))[before:]


def encode(ids: Ids) -> tuple[Codes, Ids]:
    """Each row's code, and the distinct ids in order of first appearance."""
    dictionary = Dictionary()
    return dictionary.encode(ids), dictionary.distinct


def places_among(known: Ids, wanted: Ids) -> Codes:
    """Each wanted id's row in `known`, whose ids are distinct; past its end for any other id."""
    return Dictionary().encode(concatenate([known, wanted]))[size(known) :]
