"""Finds the titles of the rated items. They stay in scratch, since they can outweigh the log."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import Ints, starts_of
from distrep.blocks.items import Items
from distrep.blocks.kernels import ids
from distrep.blocks.stored import Stored, StoredColumn, discard, new_name
from distrep.io.arrow import filled, from_numpy, values_of
from distrep.io.formats.source import Source, Split
from distrep.io.inputs.side_tables import TitleBatch
from distrep.runtime.copies import read_copy
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

CHUNK_BYTES = 16 * 2**20
"""Of titles that are held at once."""
BATCH_ROWS = 170_000
"""A batch of titles is copied several times, so it stays near `CHUNK_BYTES`."""


@dataclass(frozen=True)
class Titles:
    name: str
    """The file of their bytes, by item code."""
    offsets: Stored
    valid: Stored

    def load(self) -> pa.Array:
        """By item code, and null where there is none. The array is mapped from scratch."""
        offsets, data = self.offsets.load(), read_copy(self.offsets.scratch, self.name)
        buffers = [pa.py_buffer(self.valid.load()), pa.py_buffer(offsets), data]
        return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


@dataclass(frozen=True)
class _Match:
    """One batch's titles of rated items, sorted by item code."""

    codes: Stored
    lengths: Stored
    titles: StoredColumn


def find_titles(
    runner: Runner, scratch: Folder, source: Source[TitleBatch], items: Items, rows: int
) -> Titles:
    """Of several titles for one item, the first in alphabetical order is taken."""
    tasks = [partial(_match, scratch, split, items, rows) for split in source.splits(rows)]
    matches = [match for found in runner.run("titles", tasks) for match in found]
    (titles,) = runner.run("order titles", [partial(_order, scratch, matches, items.count)])
    discard(scratch, [part.name for m in matches for part in (m.codes, m.lengths, m.titles)])
    return titles


def _match(scratch: Folder, split: Split[TitleBatch], items: Items, rows: int) -> list[_Match]:
    rated, matches = items.dictionary(), []
    for batch in split.read(min(rows, BATCH_ROWS)):
        codes = rated.encode(ids.from_arrow(batch.item))
        lengths = filled(pc.binary_length(batch.title).cast(pa.int64()), -1)
        found = np.flatnonzero((codes < items.count) & (lengths >= 0))
        found = found[np.argsort(codes[found])]
        titles = batch.title.take(from_numpy(found)).cast(pa.large_string())
        saved = (Stored.save(scratch, "titled", column[found]) for column in (codes, lengths))
        matches.append(
            _Match(next(saved), next(saved), StoredColumn.save(scratch, "titles", titles))
        )
    return matches


def _order(scratch: Folder, matches: list[_Match], count: int) -> Titles:
    sizes = np.zeros(count, np.int64)
    for match in matches:
        np.add.at(sizes, match.codes.load(), match.lengths.load())
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // CHUNK_BYTES)) + 1
    name, lengths, valid = new_name("titles"), np.zeros(count, np.int64), np.zeros(count, bool)
    with scratch.create(name) as file:
        for start, stop in pairwise([0, *cuts.tolist(), count]):
            codes, titles = _first_titles(matches, start, stop)
            if len(codes):
                offsets = np.frombuffer(titles.buffers()[1], np.int64, len(codes) + 1)
                lengths[codes], valid[codes] = np.diff(offsets), True
                file.write(titles.buffers()[2][: offsets[-1]])
        file.write(b"\0")  # Arrow takes no empty buffer, as there would be with no title at all.
    bitmap = Stored.save(scratch, "titled", np.packbits(valid, bitorder="little"))
    return Titles(name, Stored.save(scratch, "offsets", starts_of(lengths)), bitmap)


def _first_titles(matches: list[_Match], start: int, stop: int) -> tuple[Ints, pa.Array]:
    """The codes in a range that have a title, rising, and the title of each."""
    all_codes, all_titles = [np.zeros(0, np.int64)], [pa.nulls(0, pa.large_string())]
    for match in matches:
        codes = match.codes.load()
        rows = slice(*np.searchsorted(codes, [start, stop]).tolist())
        all_codes.append(codes[rows])
        all_titles.append(pa.concat_arrays([match.titles.load()[rows]]))
    codes, titles = np.concatenate(all_codes), pa.concat_arrays(all_titles)
    keys = pa.RecordBatch.from_arrays([from_numpy(codes), titles], ["code", "title"])
    order = values_of(pc.sort_indices(keys, [("code", "ascending"), ("title", "ascending")]))
    first = order[np.flatnonzero(np.diff(codes[order], prepend=-1))].astype(np.int64)
    return codes[first], titles.take(from_numpy(first))
