"""Deals the parts of an input into tasks, and reads each task's share in full batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Generic, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from distrep.io.arrow import Mask, contiguous, from_numpy, from_texts
from distrep.io.parts import Chunk, Layout, Part, Request, packed
from distrep.io.tally import EXAMPLES_PER_REASON, INVALID, Example, Tally

B = TypeVar("B", covariant=True)

MAX_PARTS_PER_SPLIT = 500
"""Opening a file costs as much as decoding some 20,000 rows, so tiny files need many tasks too."""


@dataclass
class Rows:
    """Rows as the files hold them, and the account of those that a decoder sets aside."""

    table: pa.Table
    origins: Sequence[tuple[str, int]]
    """The files that the rows came from, in order, each with its count."""
    tally: Tally
    header: Sequence[str]
    """The names of all the files' columns, read or not."""
    dropped: Mask | None = field(default=None, init=False)

    def __getitem__(self, column: str) -> pa.Array:
        return contiguous(self.table[column])

    def skip(self, reason: str, where: Mask | None, shown: Sequence[str] = ()) -> None:
        """Set rows aside, unless an earlier reason has. Examples quote the `shown` columns."""
        if where is None or not where.any():
            return
        fresh = where if self.dropped is None else where & ~self.dropped
        self.dropped = where if self.dropped is None else where | self.dropped
        places = np.flatnonzero(fresh)
        quoted = places[: EXAMPLES_PER_REASON * (reason in INVALID)].tolist()
        examples = tuple(self._example(reason, place, shown) for place in quoted)
        self.tally += Tally(0, {reason: len(places)}, examples)

    def kept(self, values: pa.Array | pa.Table | np.ndarray) -> pa.Array:
        """The values of the rows that are left. No copy is made if all are."""
        if self.dropped is None:
            return values
        if isinstance(values, np.ndarray):
            return values[~self.dropped]
        return values.filter(from_numpy(~self.dropped))

    def file_of(self, place: int) -> str:
        ends = np.cumsum([count for _, count in self.origins])
        return self.origins[int(np.searchsorted(ends[:-1], place, side="right"))][0]

    def _example(self, reason: str, place: int, shown: Sequence[str]) -> Example:
        cells = ((name, self.table[name][place]) for name in shown)
        text = ", ".join(f"{name}={str(cell)[:80] * cell.is_valid!r}" for name, cell in cells)
        return Example(reason, self.file_of(place), text)


class Decoder(Protocol[B]):
    """Gives meaning to the rows of one layout."""

    @property
    def request(self) -> Request: ...

    def __call__(self, rows: Rows) -> B: ...


@dataclass(frozen=True)
class Split(Generic[B]):
    """One task's share of an input."""

    parts: tuple[Part, ...]
    decoders: Mapping[Layout, Decoder[B]]

    def read(self, batch_rows: int) -> Iterator[B]:
        """Batches of at most `batch_rows` rows, read on the calling thread.

        For each row of a batch, memory peaks at about 60 bytes for Parquet with integer ids, 120
        with ids of 14 characters, and 130 for text files, which also hold a few blocks of 4 MB.
        """
        for layout, parts in groupby(self.parts, key=lambda part: part.layout):
            decoder = self.decoders[layout]
            # `map` holds on to no batch while the next is read.
            yield from map(decoder, read_rows(list(parts), decoder.request, batch_rows))

    def probe(self) -> None:
        """Raise if this process cannot see the files."""
        for part in (self.parts[0], self.parts[-1]):
            if part.file:
                part.file.check()


@dataclass(frozen=True)
class Source(Generic[B]):
    parts: tuple[Part, ...]
    decoders: Mapping[Layout, Decoder[B]]

    @property
    def estimated_rows(self) -> int:
        """Exact for Parquet, and otherwise on the high side."""
        return sum(part.rows for part in self.parts)

    def splits(self, rows: int) -> list[Split[B]]:
        """Shares of up to `rows` rows. A row group or a compressed file is never cut."""
        pieces = (piece for part in self.parts for piece in part.cut(rows))
        shares = packed(pieces, lambda piece: piece.rows, rows, MAX_PARTS_PER_SPLIT)
        return [
            Split(tuple(share), {part.layout: self.decoders[part.layout] for part in share})
            for share in shares
        ]


def read_rows(parts: Sequence[Part], request: Request, batch_rows: int) -> Iterator[Rows]:
    """Join the chunks of parts that share a layout, so that a tiny file costs little."""
    held: list[tuple[str, Chunk]] = []
    count = 0
    for part in parts:
        for chunk in _chunks(part, request, batch_rows):
            too_many = count + len(chunk.table) > batch_rows
            if held and (too_many or chunk.table.schema != held[0][1].table.schema):
                count = 0
                yield _join(held, parts[0].layout)
            held.append((part.name, chunk))
            count += len(chunk.table)
            del chunk
            if count == batch_rows:  # Do not read on while holding a full batch.
                count = 0
                yield _join(held, parts[0].layout)
    if held:
        yield _join(held, parts[0].layout)


def _join(held: list[tuple[str, Chunk]], layout: Layout) -> Rows:
    """Empties `held`, so that the chunks are freed before the rows are decoded."""
    table = pa.concat_tables(chunk.table for _, chunk in held)
    origins = [(name, len(chunk.table)) for name, chunk in held]
    tally = sum((chunk.ragged for _, chunk in held if chunk.ragged.rows), Tally(len(table)))
    held.clear()
    return Rows(table.combine_chunks(), origins, tally, layout.names)


def _chunks(part: Part, request: Request, rows: int) -> Iterator[Chunk]:
    """A part's chunks, with the columns that exist only as folder keys, none over `rows`."""
    keys = [name for name in request.columns if name in part.layout.keys]
    stored = tuple(name for name in request.columns if name not in keys)
    for table, ragged in part.read(request._replace(columns=stored or part.layout.names[:1]), rows):
        for key in keys:
            table = table.append_column(
                key, _constant(part.keys[key], part.layout.type_of(key), len(table))
            )
        for start in range(0, max(len(table), 1), rows):
            yield Chunk(table.slice(start, rows), Tally() if start else ragged)
        del table


def _constant(value: str | None, kind: pa.DataType, rows: int) -> pa.Array:
    if value is None:
        return pa.nulls(rows, pa.dictionary(pa.int32(), kind))
    places = from_numpy(np.zeros(rows, np.int32))
    return pa.DictionaryArray.from_arrays(places, from_texts([value]).cast(kind))
