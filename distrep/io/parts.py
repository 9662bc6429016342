"""What every format provides: parts that can be cut, carried to a worker and read in chunks."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import pyarrow as pa

from distrep.io.files import File
from distrep.io.tally import Tally

T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    """What parts must share to be read alike."""

    format: str
    names: tuple[str, ...]
    types: tuple[pa.DataType, ...]
    typed: bool = True
    """False where cells are only text, so that their types are ours to infer."""
    named: bool = True
    """False where the file has no header, and `names` are placeholders."""
    keys: tuple[str, ...] = ()
    """Further columns, which exist only as `key=value` folders."""
    key_types: tuple[tuple[str, pa.DataType], ...] = ()
    """The types of those keys, where a table's log records them."""
    dialect: tuple[tuple[str, str], ...] = ()
    habits: tuple[tuple[int, str], ...] = ()
    """How the columns of a text file spell their values."""

    def __hash__(self) -> int:
        """Arrow's types are slow to hash, and a log of 10,000 files is looked up often."""
        return hash((self.names, self.keys, self.habits))

    def type_of(self, name: str) -> pa.DataType:
        if name in self.names:
            return self.types[self.names.index(name)]
        return dict(self.key_types).get(name, pa.string())

    def is_typed(self, name: str) -> bool:
        return self.typed if name in self.names else name in dict(self.key_types)


class Request(NamedTuple):
    columns: tuple[str, ...]
    coded: frozenset[str] = frozenset()
    """Columns with few distinct values, which are best read as dictionaries."""
    numbers: tuple[tuple[str, pa.DataType], ...] = ()
    """Columns of text that may come as these types, wherever all their cells fit."""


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

    def read(self, request: Request, rows: int) -> Iterator[Chunk]:
        """The rows in order, in memory proportional to `rows`."""
        raise NotImplementedError


def packed(
    pieces: Iterable[T], size: Callable[[T], int], limit: int, most: float = math.inf
) -> list[list[T]]:
    """Runs of at most `most` neighbours, whose sizes sum to `limit` or less unless one is over."""
    runs: list[list[T]] = []
    held = 0
    for piece in pieces:
        if not runs or held + size(piece) > limit or len(runs[-1]) >= most:
            runs.append([])
            held = 0
        runs[-1].append(piece)
        held += size(piece)
    return runs
