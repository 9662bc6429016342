"""An input as parts that can be cut, shared among tasks, and read in batches of rows."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from distrep.io.arrow import Mask, contiguous, from_numpy, from_texts, value_type, without_views
from distrep.io.formats.files import File
from distrep.io.tally import EXAMPLES_PER_REASON, INVALID, Example, Tally, masked

T = TypeVar("T")
B = TypeVar("B", covariant=True)
MAX_PARTS_PER_SPLIT = 500
"""Opening a file costs as much as decoding some 20,000 rows, so tiny files need many tasks too."""


@dataclass(frozen=True)
class Layout:
    """What parts must share to be read alike."""

    format: str
    names: tuple[str, ...]
    types: tuple[pa.DataType | None, ...] = field(default=(), hash=False)
    """Those of the names, and then of the keys, as far as the format records them."""
    named: bool = True
    """False where the file has no header, and `names` are placeholders."""
    keys: tuple[str, ...] = ()
    """Further columns, which exist only as `key=value` folders."""
    dialect: tuple[tuple[str, str], ...] = ()

    def type_of(self, name: str) -> pa.DataType | None:
        """`None` for text whose type is ours to infer."""
        kind = dict(zip(self.names + self.keys, self.types, strict=False)).get(name)
        return None if kind is None else value_type(kind)


class Request(NamedTuple):
    columns: tuple[str, ...]
    coded: tuple[str, ...] = ()
    """Columns with few distinct values, which are best read as dictionaries."""
    rows: int = 1 << 18
    size: int = 1 << 24
    """A batch ends at `rows` rows or at `size` bytes. The defaults suit a scan in one thread."""
    likely: tuple[tuple[str, pa.DataType], ...] = ()
    """Types that some columns of text are likely to fit. They may be read so, which is faster."""
    wants: Callable[[str, str], bool] | None = None
    """Whether a column that the layout lacks would have been used, given its name and a value."""


class Chunk(NamedTuple):
    table: pa.Table
    ragged: Tally = Tally()
    """The rows met on the way that could not be divided into cells."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """A file, a range of one, or a slice of a table in memory."""

    name: str
    layout: Layout
    rows: int
    """Exact where the format records it, and otherwise on the high side."""
    file: File | None = None
    keys: Mapping[str, str | None] = field(default_factory=dict)

    def cut(self, rows: int) -> Sequence["Part"]:
        """Parts of at most `rows` rows each, as far as the format allows."""
        return [self]

    def read(self, request: Request) -> Iterator[Chunk]:
        raise NotImplementedError


class Rows:
    """A batch as the files hold it, and the account of the rows that a decoder sets aside."""

    def __init__(self, chunks: list[tuple[str, Chunk]], layout: Layout) -> None:
        """Empties `chunks`, so that they are freed before the rows are decoded."""
        table = pa.concat_tables(chunk.table for _, chunk in chunks)
        self.table = without_views(table).combine_chunks()
        runs = [(name, [*run]) for name, run in groupby(chunks, itemgetter(0))]
        self.files = [name for name, _ in runs]
        self.ends = np.cumsum([sum(len(chunk.table) for _, chunk in run) for _, run in runs])
        ragged = (chunk.ragged for _, chunk in chunks if chunk.ragged.rows)
        self.tally = sum(ragged, Tally(len(self.table)))
        self.dropped: Mask | None = None
        self.layout, self.serial = layout, ""
        """`serial` is different for each batch of an input."""
        chunks.clear()

    def __getitem__(self, column: str) -> pa.Array:
        return contiguous(self.table[column])

    def skip(self, reason: str, where: Mask | None, column: str = "", words: bool = False) -> None:
        """Set rows aside under `reason`, unless they have been set aside already.

        Saved examples mask the cell in `column`. With `words`, a plain word is kept as it is.
        """
        if where is None or not where.any():
            return
        places = np.flatnonzero(where if self.dropped is None else where & ~self.dropped)
        self.dropped = where if self.dropped is None else where | self.dropped
        examples = []
        for place in places[: EXAMPLES_PER_REASON * (reason in INVALID)].tolist():
            cell = str(self[column][place])[:80] * self[column][place].is_valid
            saved = cell if words and re.fullmatch(r"[^\W\d_]+", cell) else masked(cell)
            file = self.files[np.searchsorted(self.ends, place, side="right")]
            examples.append(Example(reason, file, f"{column}={saved!r}", f"{column}={cell!r}"))
        self.tally += Tally(0, {reason: len(places)}, tuple(examples))

    def note(self, subject: str, facts: Mapping[str, object]) -> None:
        """Record the facts that are true of how a column is written, to be judged at the end."""
        self.tally += Tally(facts=frozenset((subject, fact) for fact in facts if facts[fact]))

    def by_file(self, kept: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Values of the rows that are left, in runs that each come from one file."""
        gone = 0 if self.dropped is None else np.flatnonzero(self.dropped).searchsorted(self.ends)
        return zip(self.files, np.split(kept, (self.ends - gone)[:-1]), strict=True)

    def kept(self, values: pa.Array | pa.Table | np.ndarray) -> Any:
        """The values of the rows that are left. No copy is made if all are."""
        if self.dropped is None:
            return values
        keep = ~self.dropped
        return values[keep] if isinstance(values, np.ndarray) else values.filter(from_numpy(keep))


class Decoder(Protocol[B]):
    """Gives meaning to the rows of one layout."""

    request: Request

    def __call__(self, rows: Rows) -> B: ...


@dataclass(frozen=True)
class Split(Generic[B]):
    """One task's share of an input."""

    parts: tuple[Part, ...]
    decoders: Mapping[Layout, Decoder[B]]
    number: int = 0

    def read(self, batch_rows: int, row_bytes: int = 96) -> Iterator[B]:
        """Batches of at most `batch_rows` rows, and of fewer where rows exceed `row_bytes`."""
        size, count = max(batch_rows * row_bytes, 1 << 22), 0
        for layout, parts in groupby(self.parts, key=lambda part: part.layout):
            decoder = self.decoders[layout]
            for rows in read_rows(parts, decoder.request._replace(rows=batch_rows, size=size)):
                rows.serial = f"{self.number}.{(count := count + 1)}"
                decoded = [decoder(rows)]
                del rows  # Neither the rows nor the batch may be held while the next is read.
                yield decoded.pop()

    def probe(self) -> None:
        """Raise if this process cannot see the files."""
        for file in filter(None, (self.parts[0].file, self.parts[-1].file)):
            file.check()


@dataclass(frozen=True)
class Source(Generic[B]):
    parts: tuple[Part, ...]
    decoders: Mapping[Layout, Decoder[B]]

    @property
    def estimated_rows(self) -> int:
        return sum(part.rows for part in self.parts)

    def splits(self, rows: int) -> list[Split[B]]:
        """Shares of up to `rows` rows. A row group or a compressed file is never cut."""
        pieces = (piece for part in self.parts for piece in part.cut(rows))
        return [
            Split(tuple(share), {part.layout: self.decoders[part.layout] for part in share}, number)
            for number, share in enumerate(packed(pieces, lambda piece: piece.rows, rows))
        ]


def packed(pieces: Iterable[T], size: Callable[[T], int], limit: int) -> list[list[T]]:
    """Runs of neighbours whose sizes sum to `limit` or less, unless one alone is over it."""
    runs: list[list[T]] = []
    held = math.inf
    for piece in pieces:
        if held + size(piece) > limit or len(runs[-1]) >= MAX_PARTS_PER_SPLIT:
            runs.append([])
            held = 0
        runs[-1].append(piece)
        held += size(piece)
    return runs


def read_rows(parts: Iterable[Part], request: Request) -> Iterator[Rows]:
    """Join the chunks of parts that share a layout, so that a tiny file costs little."""
    request = request._replace(columns=tuple(dict.fromkeys(request.columns)))
    held: list[tuple[str, Chunk]] = []
    count = size = 0
    for part in parts:
        for chunk, chunk_size in _chunks(part, request):
            count, size = count + len(chunk.table), size + chunk_size
            is_over = count > request.rows or size > request.size
            if held and (is_over or chunk.table.schema != held[0][1].table.schema):
                count, size = len(chunk.table), chunk_size
                yield Rows(held, part.layout)
            held.append((part.name, chunk))
            del chunk
            if count == request.rows:  # Do not read on while holding a full batch.
                count = size = 0
                yield Rows(held, part.layout)
    if held:
        yield Rows(held, part.layout)


def _chunks(part: Part, request: Request) -> Iterator[tuple[Chunk, int]]:
    """Chunks within the request's bounds, each with its size, and with the folder keys added."""
    keys = [name for name in request.columns if name in part.layout.keys]
    stored = tuple(name for name in request.columns if name not in keys) or part.layout.names[:1]
    for table, ragged in part.read(request._replace(columns=stored)):
        for key in keys:
            text, kind = part.keys[key], part.layout.type_of(key) or pa.string()
            places = from_numpy(np.zeros(len(table), np.int32))
            if text is None:
                cells = pa.nulls(len(table), pa.dictionary(pa.int32(), kind))
            else:
                cells = pa.DictionaryArray.from_arrays(places, from_texts([text]).cast(kind))
            table = table.append_column(key, cells)
        row_bytes = table.nbytes // max(len(table), 1) + 1
        step = min(request.rows, request.size // row_bytes + 1)
        for start in range(0, max(len(table), 1), step):
            size = row_bytes * min(step, len(table) - start)
            yield Chunk(table.slice(start, step), Tally() if start else ragged), size
        del table
