"""Blocks of ratings in scratch, as every pass over the log reads them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import IO, Any, Self

import numpy as np
from numpy.typing import NDArray

from distrep.blocks.kernels import packing
from distrep.blocks.kernels.block import Block, Packed
from distrep.blocks.kernels.intrinsics import AHEAD, WORD
from distrep.blocks.kernels.packing import Codec
from distrep.blocks.stored import new_name, whole
from distrep.io.schema import COLUMNS, NO_TIME, RATING, WEIGHT
from distrep.runtime.copies import read_copy
from distrep.runtime.storage import Folder

COUNTS, ITEM = "counts", "item"

Columns = Mapping[str, NDArray[Any]]
"""One block: `counts`, each user's number of ratings; then, user by user, the `item` codes and
columns of `io.schema`."""

_PADDING = np.zeros((AHEAD + 1) * WORD, np.uint8)


@dataclass(frozen=True)
class ColumnFile:
    """One column of some blocks. A pass fetches only the columns that it reads."""

    name: str
    size: int
    blocks: list[Packed]
    """With addresses that count from the file's first byte."""
    highest: int
    """Of a column of integers."""
    factor: float = 1.0
    """Weights are read times this, since round numbers pack into fewer bytes than scaled ones."""


@dataclass(frozen=True)
class BlockFile:
    """The blocks of one bucket. No user has ratings in two blocks."""

    scratch: Folder
    sizes: list[tuple[int, int]]
    """Each block's number of users and of ratings."""
    columns: Mapping[str, ColumnFile]

    @classmethod
    def write(cls, scratch: Folder, blocks: Iterable[Columns]) -> Self:
        sizes: list[tuple[int, int]] = []

        def measured() -> Iterator[Columns]:
            for block in blocks:
                sizes.append((len(block[COUNTS]), len(block[ITEM])))
                yield block

        return cls(scratch, sizes, _write_columns(scratch, measured()))

    def with_columns(self, blocks: Iterable[Columns]) -> Self:
        """The same ratings, with these columns added or replaced. The others are not copied."""
        return replace(self, columns={**self.columns, **_write_columns(self.scratch, blocks)})

    def with_copy(self, column: str, of: str) -> Self:
        """The two columns share one file."""
        return replace(self, columns={**self.columns, column: self.columns[of]})

    def with_weights_times(self, factor: float) -> Self:
        old = self.columns[WEIGHT.name]
        scaled = replace(old, factor=old.factor * factor)
        return replace(self, columns={**self.columns, WEIGHT.name: scaled})

    def without(self, column: str) -> Self:
        return replace(self, columns={k: v for k, v in self.columns.items() if k != column})

    @property
    def users(self) -> int:
        return sum(users for users, _ in self.sizes)

    @property
    def ratings(self) -> int:
        return sum(ratings for _, ratings in self.sizes)

    def __iter__(self) -> Iterator[tuple[Block, slice]]:
        """Each block, with its users' places in the file. A block is valid only during the loop."""
        columns = map(self.packed, (COUNTS, ITEM, RATING.name, WEIGHT.name))
        first, factor = 0, self._factor(WEIGHT.name)
        for (users, ratings), counts, item, rating, weight in zip(
            self.sizes, *columns, strict=True
        ):
            block = Block(users, ratings, counts, item, rating, weight, factor)
            yield block, slice(first, first + users)
            first += users

    def packed(self, column: str) -> Iterator[Packed]:
        """One column of each block, or its default if the log lacks it. Valid during the loop."""
        if column not in self.columns:
            codec = Codec.fitting(np.array([COLUMNS[column].default]))
            yield from [Packed(_PADDING.ctypes.data, codec)] * len(self.sizes)
            return
        file = self.columns[column]
        content = whole(read_copy(self.scratch, file.name), file.size, file.name)
        for offset, codec in file.blocks:
            yield Packed(content.address + offset, codec)

    def arrays(self, *columns: str) -> Iterator[dict[str, NDArray[Any]]]:
        """Each block's columns, unpacked: all that it has, unless some are named."""
        names = columns or tuple(self.columns)
        for (users, ratings), *packed in zip(self.sizes, *map(self.packed, names), strict=True):
            yield {
                name: self._unpack(name, column, users if name == COUNTS else ratings)
                for name, column in zip(names, packed, strict=True)
            }

    def _unpack(self, name: str, column: Packed, size: int) -> NDArray[Any]:
        bits = packing.unpack(
            np.array([column.codec]), np.array([size]), np.array([column.address])
        )
        if name == COUNTS or not COLUMNS[name].is_float:
            return bits
        values = bits.view(np.float64)
        if (factor := self._factor(name)) != 1:
            values *= factor
        return values

    def _factor(self, column: str) -> float:
        return self.columns[column].factor if column in self.columns else 1.0


def _write_columns(scratch: Folder, blocks: Iterable[Columns]) -> dict[str, ColumnFile]:
    writers: dict[str, _ColumnWriter] = {}
    with ExitStack() as stack:
        for block in blocks:
            for column, values in block.items():
                if column not in writers:
                    name = new_name("blocks")
                    writers[column] = _ColumnWriter(name, stack.enter_context(scratch.create(name)))
                writers[column].add(values, column in COLUMNS and COLUMNS[column].kind == "item")
    return {key: ColumnFile(w.name, w.size, w.blocks, w.highest) for key, w in writers.items()}


class _ColumnWriter:
    def __init__(self, name: str, file: IO[bytes]) -> None:
        self.name, self._file, self.size = name, file, 0
        self.blocks: list[Packed] = []
        self.highest = NO_TIME

    def add(self, values: NDArray[Any], is_item: bool) -> None:
        lowest, highest, shift = packing.extent(values)
        codec = Codec.spanning(0, highest) if is_item else Codec.spanning(lowest, highest, shift)
        self.highest = max(self.highest, highest)
        content = np.empty(len(values) * codec.width + len(_PADDING), np.uint8)
        packing.pack(values, codec, np.array([len(values)]), np.array([content.ctypes.data]))
        content[-len(_PADDING) :] = 0
        self._file.write(content.data)
        self.blocks.append(Packed(self.size, codec))
        self.size += len(content)
