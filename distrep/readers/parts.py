"""What every format provides: parts that can be cut, carried to a worker and read in chunks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from distrep.readers.files import File
from distrep.readers.tally import Tally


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
