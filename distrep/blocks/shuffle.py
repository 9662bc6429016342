"""Regroups rows between stages, through scratch.

A task sends its rows as one parcel: a scratch object in which the rows of each group lie together,
column by column, packed. A later task receives a range of groups with one read from each parcel.
A lost worker therefore loses nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from distrep.arrays import Codes, Floats, Ints, pooled, starts_of
from distrep.blocks.kernels import packing, text
from distrep.blocks.kernels.ids import Ids
from distrep.blocks.kernels.intrinsics import WORD
from distrep.blocks.kernels.numbering import tally
from distrep.blocks.kernels.packing import Codec, Column
from distrep.blocks.kernels.text import Text
from distrep.blocks.stored import new_name, whole
from distrep.runtime.storage import Folder


@dataclass(frozen=True)
class Parcel:
    """Where to find the rows of some groups. If the first column is text, its bytes come last."""

    name: str
    codecs: tuple[Codec, ...]
    has_text: bool
    counts: Ints
    offsets: Ints

    def __getitem__(self, groups: slice) -> "Parcel":
        bounds = self.offsets[groups.start : groups.stop + 1]
        return replace(self, counts=self.counts[groups], offsets=bounds)

    @property
    def text_bytes(self) -> int:
        numbers = self.counts * sum(codec.width for codec in self.codecs)
        return int((np.diff(self.offsets) - numbers - WORD * (len(self.codecs) + 1)).sum())

    def column_offsets(self) -> Ints:
        """From the parcel's first byte, by column and group. The last row is that of the text."""
        widths = starts_of(np.array([codec.width for codec in self.codecs]))
        padding = WORD * np.arange(len(widths))
        return (
            self.offsets[:-1] - self.offsets[0] + widths[:, None] * self.counts + padding[:, None]
        )


def send(
    scratch: Folder, kind: str, columns: Sequence[Ids | Column], groups: Codes, group_count: int
) -> Parcel:
    """Write rows in any order. Each group keeps its rows' order. Only column 0 may be text."""
    words = columns[0] if isinstance(columns[0], Text) else None
    numbers = [column.lengths if isinstance(column, Text) else column for column in columns]
    text_bytes = words.bytes_by_group(groups, group_count) if words else None
    codecs = tuple(map(Codec.fitting, numbers))
    parcel = _lay_out(kind, codecs, tally(groups, group_count), text_bytes)
    content = pooled(parcel.offsets[-1], np.uint8)
    addresses = content.ctypes.data + parcel.column_offsets()
    for column, codec, starts in zip(numbers, parcel.codecs, addresses, strict=False):
        packing.scatter(column, codec, groups, starts)
    if words:
        words.scatter(groups, addresses[-1])
    scratch.write(parcel.name, content.data)
    return parcel


def send_grouped(scratch: Folder, kind: str, columns: Sequence[Column], counts: Ints) -> Parcel:
    """Write numbers that lie group by group already."""
    parcel = _lay_out(kind, tuple(map(Codec.fitting, columns)), counts, None)
    content = pooled(parcel.offsets[-1], np.uint8)
    addresses = content.ctypes.data + parcel.column_offsets()
    for column, codec, starts in zip(columns, parcel.codecs, addresses, strict=False):
        packing.pack(column, codec, counts, starts)
    scratch.write(parcel.name, content.data)
    return parcel


def translate(scratch: Folder, kind: str, parcel: Parcel, table: Codes) -> Parcel:
    """A parcel of one column of codes again, with `table[code]` in place of each."""
    codec = Codec.spanning(0, int(table.max()))
    source, new = _fetch(scratch, parcel), _lay_out(kind, (codec,), parcel.counts, None)
    content = pooled(new.offsets[-1], np.uint8)
    sources = source.address + parcel.column_offsets()[0]
    targets = content.ctypes.data + new.column_offsets()[0]
    packing.translate(parcel.counts, sources, parcel.codecs[0], table, targets, codec.width)
    scratch.write(new.name, content.data)
    return new


def _lay_out(kind: str, codecs: tuple[Codec, ...], counts: Ints, text_bytes: Ints | None) -> Parcel:
    sizes = counts * sum(codec.width for codec in codecs) + WORD * len(codecs)
    if text_bytes is not None:
        sizes += text_bytes + WORD
    return Parcel(new_name(kind), codecs, text_bytes is not None, counts, starts_of(sizes))


class Delivery:
    """The same groups of several parcels. Rows come group by group, then parcel by parcel."""

    def __init__(self, scratch: Folder, parcels: Sequence[Parcel]) -> None:
        self._contents = [_fetch(scratch, parcel) for parcel in parcels]
        self._has_text = parcels[0].has_text
        self.counts = np.stack([parcel.counts for parcel in parcels], axis=-1)
        """By group and parcel."""
        starts = np.array([content.address for content in self._contents])
        offsets = np.stack([parcel.column_offsets() for parcel in parcels], axis=-1)
        self._addresses = starts + offsets
        self._codecs = np.stack([np.array(parcel.codecs) for parcel in parcels], axis=1)

    def integers(self, column: int, group: int | None = None) -> Ints:
        """A column of one group, or of all."""
        groups = slice(None) if group is None else slice(group, group + 1)
        counts = self.counts[groups]
        codecs = np.concatenate([self._codecs[column]] * len(counts))
        return packing.unpack(codecs, counts.ravel(), self._addresses[column, groups].ravel())

    def floats(self, column: int, group: int | None = None) -> Floats:
        return self.integers(column, group).view(np.float64)

    def ids(self, group: int) -> Ids:
        if not self._has_text:
            return self.integers(0, group)
        offsets = starts_of(self.integers(0, group))
        lengths = np.diff(offsets[starts_of(self.counts[group])])
        return Text(offsets, text.gather(self._addresses[-1, group], lengths).data)

    def senders(self, group: int) -> Codes:
        """For each row of a group, which parcel it came from."""
        return np.repeat(np.arange(self.counts.shape[1], dtype=np.int32), self.counts[group])


def _fetch(scratch: Folder, parcel: Parcel) -> pa.Buffer:
    start, stop = int(parcel.offsets[0]), int(parcel.offsets[-1])
    return whole(scratch.read(parcel.name, start, stop), stop - start, parcel.name)


def addressed(parcels: Sequence[Parcel], groups: slice | int) -> list[Parcel]:
    """The part of each parcel that one receiving task needs."""
    wanted = slice(groups, groups + 1) if isinstance(groups, int) else groups
    return [parcel[wanted] for parcel in parcels]
