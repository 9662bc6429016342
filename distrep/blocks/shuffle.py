"""Moves rows between stages, through scratch.

A task sends its rows as one parcel: a scratch object in which the rows of each group lie together,
column by column, packed. A later task receives a range of groups with one read from each parcel.
A lost worker therefore loses nothing. Where that would be many small reads, `regroup` adds steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from distrep.arrays import Codes, Floats, Ints, pooled, starts_of
from distrep.blocks.kernels import packing, text
from distrep.blocks.kernels.ids import Ids
from distrep.blocks.kernels.intrinsics import WORD
from distrep.blocks.kernels.keys import Keys
from distrep.blocks.kernels.numbering import tally
from distrep.blocks.kernels.packing import Codec, Column
from distrep.blocks.kernels.text import Text
from distrep.blocks.stored import new_name, whole
from distrep.runtime.storage import Folder

_KEY_COLUMNS = (-3, -2, -1)
"""They come last, so that the sender's columns keep their numbers."""


class Contents(NamedTuple):
    """What a parcel holds.

    After the sender's columns comes, while there are `spans`, each row's group within its section.
    If column 0 is text, it holds the lengths of the tails. The keys' three columns then come last,
    and the tails' bytes after them.
    """

    name: str
    codecs: tuple[Codec, ...]
    groups: int
    spans: tuple[int, ...] = ()
    """For each step still to come, the groups in a section. The parcel is cut into the first."""
    text_bytes: int | None = None
    """Of all its ids as they are spelled, if they are text."""

    @property
    def has_text(self) -> bool:
        return self.text_bytes is not None

    @property
    def columns(self) -> int:
        """Those of the sender."""
        return len(self.codecs) - bool(self.spans) - len(_KEY_COLUMNS) * self.has_text


class Parcel(NamedTuple):
    """Where to find the rows of some groups, or of some sections."""

    contents: Contents
    counts: Ints
    offsets: Ints

    @property
    def name(self) -> str:
        return self.contents.name

    def with_constant(self, value: int) -> "Parcel":
        """With one more column, which takes no bytes."""
        codecs, at = self.contents.codecs, self.contents.columns
        codecs = (*codecs[:at], Codec.spanning(value, value), *codecs[at:])
        return self._replace(contents=self.contents._replace(codecs=codecs))


@dataclass(frozen=True)
class Parcels(Sequence[Parcel]):
    """Held by column, since the calling process has an entry for every read of a stage."""

    contents: list[Contents]
    counts: Ints
    offsets: Ints

    def __len__(self) -> int:
        return len(self.contents)

    def __getitem__(self, at: Any) -> Any:
        kind = Parcels if isinstance(at, slice) else Parcel
        return kind(self.contents[at], self.counts[at], self.offsets[at])


def send(
    scratch: Folder,
    kind: str,
    columns: Sequence[Ids | Column],
    groups: Codes,
    group_count: int,
    spans: tuple[int, ...] = (),
) -> Parcel:
    """Write rows in any order. Each group keeps its rows' order. Only column 0 may be text.

    With `spans`, the parcel must go through `regroup`.
    """
    keys = columns[0] if isinstance(columns[0], Keys) else None
    tails = keys.tails if keys else None
    numbers = [column for column in columns if not isinstance(column, Keys)]
    sections = group_count
    if spans:
        groups, within = np.divmod(groups, np.int32(spans[0]))
        numbers, sections = [*numbers, within], -(-group_count // spans[0])
    if keys:
        numbers = [tails.lengths if tails else np.zeros(0, np.int64), *numbers, *keys[:3]]
    codecs, text_bytes = tuple(map(Codec.fitting, numbers)), keys.text_bytes if keys else None
    contents = Contents(new_name(kind), codecs, group_count, spans, text_bytes)
    tail_bytes = tails.bytes_by_group(groups, sections) if tails else 0
    draft = _Draft(contents, tally(groups, sections), tail_bytes)
    for column, codec, starts in zip(numbers, codecs, draft.addresses, strict=False):
        packing.scatter(column, codec, groups, starts)
    if tails:
        tails.scatter(groups, draft.addresses[-1])
    return draft.write(scratch)


def send_grouped(
    scratch: Folder, kind: str, columns: Sequence[Column], counts: Ints, spans: tuple[int, ...] = ()
) -> Parcel:
    """Write numbers that lie group by group already."""
    if spans:
        groups = np.arange(len(counts), dtype=np.int32).repeat(counts)
        return send(scratch, kind, columns, groups, len(counts), spans)
    codecs = tuple(map(Codec.fitting, columns))
    draft = _Draft(Contents(new_name(kind), codecs, len(counts)), counts)
    for column, codec, starts in zip(columns, codecs, draft.addresses, strict=False):
        packing.pack(column, codec, counts, starts)
    return draft.write(scratch)


def translate(scratch: Folder, kind: str, parcel: Parcel, table: Codes) -> Parcel:
    """A parcel of one column of codes again, with `table[code]` in place of each."""
    source, (old, *others) = Delivery(scratch, [parcel]), parcel.contents.codecs
    codec = Codec.spanning(0, int(table.max()))
    contents = parcel.contents._replace(name=new_name(kind), codecs=(codec, *others))
    draft, counts = _Draft(contents, parcel.counts), parcel.counts
    sources = np.ascontiguousarray(source.addresses[0, :, 0])
    packing.translate(counts, sources, old, table, draft.addresses[0], codec.width)
    for column, other in enumerate(others, 1):
        packing.pack(source.integers(column), other, counts, draft.addresses[column])
    return draft.write(scratch)


class _Draft:
    """A parcel in memory. Kernels move whole words, so a spare one follows each run of values."""

    def __init__(self, contents: Contents, counts: Ints, tail_bytes: Ints | int = 0) -> None:
        within = _column_offsets(np.array(contents.codecs)[:, None], counts[:, None])[..., 0]
        offsets = starts_of(within[-1] + tail_bytes + WORD)
        self._parcel = Parcel(contents, counts, offsets.copy())  # The pool's blocks are too large.
        self._content = pooled(offsets[-1], np.uint8)
        self.addresses = self._content.ctypes.data + offsets[:-1] + within

    def write(self, scratch: Folder) -> Parcel:
        scratch.write(self._parcel.name, self._content.data)
        return self._parcel


def _column_offsets(codecs: Ints, counts: Ints) -> Ints:
    """From a group's first byte, by column, group and parcel. The last column is the tails'."""
    widths = codecs[:, None, :, Codec._fields.index("width")]
    sizes = widths * counts + WORD * (widths > 0)
    return np.concatenate([np.zeros_like(sizes[:1]), sizes.cumsum(axis=0)])


class Delivery:
    """The same groups of several parcels. Rows come group by group, then parcel by parcel."""

    def __init__(self, scratch: Folder, parcels: Sequence[Parcel]) -> None:
        offsets = np.array([parcel.offsets for parcel in parcels]).T
        ranges = [(one.name, int(one.offsets[0]), int(one.offsets[-1])) for one in parcels]
        self._buffers = [
            whole(content, stop - start, name)
            for content, (name, start, stop) in zip(scratch.read_all(ranges), ranges, strict=True)
        ]
        self._contents = parcels[0].contents
        self.counts = np.array([parcel.counts for parcel in parcels]).T.copy()
        """By group and parcel."""
        self._codecs = np.array([p.contents.codecs for p in parcels]).transpose(1, 0, 2).copy()
        starts = np.array([content.address for content in self._buffers]) - offsets[0]
        self.addresses = starts + offsets[:-1] + _column_offsets(self._codecs, self.counts)
        """By column, group and parcel."""

    def integers(self, column: int, group: int | None = None) -> Ints:
        """A column of one group, or of all."""
        groups = slice(None) if group is None else slice(group, group + 1)
        counts, column = self.counts[groups], column % len(self._codecs)
        codecs = np.concatenate([self._codecs[column]] * len(counts))
        return packing.unpack(codecs, counts.ravel(), self.addresses[column, groups].ravel())

    def floats(self, column: int, group: int | None = None) -> Floats:
        return self.integers(column, group).view(np.float64)

    def ids(self, group: int) -> Ids:
        if not self._contents.has_text:
            return self.integers(0, group)
        low, high, forms = (self.integers(column, group) for column in _KEY_COLUMNS)
        if not self._codecs[0].any():
            return Keys(low, high, forms, None)
        offsets = starts_of(self.integers(0, group))
        lengths = np.diff(offsets[starts_of(self.counts[group])])
        tails = text.gather(np.ascontiguousarray(self.addresses[-1, group]), lengths)
        return Keys(low, high, forms, Text(offsets, tails.data))

    def senders(self, group: int | None = None) -> Ints:
        """Of parcels that went through `signed`."""
        return self.integers(self._contents.columns - 1, group)


def signed(parcels: Sequence[Parcel]) -> list[Parcel]:
    """With a last column that tells, through any regrouping, which of these a row came in."""
    return [parcel.with_constant(place) for place, parcel in enumerate(parcels)]


def addressed(parcels: Sequence[Parcel], groups: slice | int) -> Parcels:
    """The part of each parcel that one receiving task needs."""
    first, stop = (groups, groups + 1) if isinstance(groups, int) else (groups.start, groups.stop)
    return Parcels(
        [parcel.contents for parcel in parcels],
        np.array([parcel.counts[first:stop] for parcel in parcels]),
        np.array([parcel.offsets[first : stop + 1] for parcel in parcels]),
    )
