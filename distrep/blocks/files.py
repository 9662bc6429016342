"""Blocks of ratings in scratch, as every pass over the log reads them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from distrep.arrays import Bytes, Floats, Ints, starts_of
from distrep.blocks.kernels import packing
from distrep.blocks.kernels.block import Block, Packed
from distrep.blocks.kernels.intrinsics import AHEAD, WORD
from distrep.blocks.kernels.packing import Codec
from distrep.blocks.stored import new_name, whole
from distrep.runtime.copies import read_copy
from distrep.runtime.storage import Folder

BlockColumns = tuple[Ints, Ints, Floats]
"""Each user's number of ratings; then, user by user, the items' codes and the ratings."""


@dataclass(frozen=True)
class BlockFile:
    scratch: Folder
    name: str
    size: int
    blocks: list[Block]
    """With addresses that count from the file's first byte."""

    @classmethod
    def write(cls, scratch: Folder, contents: Iterable[BlockColumns]) -> Self:
        name, size, blocks = new_name("blocks"), 0, []
        with scratch.create(name) as file:
            for columns in contents:
                content, block = _pack(columns)
                file.write(content.data)
                blocks.append(block._replace(address=size))
                size += len(content)
        return cls(scratch, name, size, blocks)

    @property
    def users(self) -> int:
        return sum(block.users for block in self.blocks)

    @property
    def ratings(self) -> int:
        return sum(block.ratings for block in self.blocks)

    def __iter__(self) -> Iterator[tuple[Block, slice]]:
        """Each block, with its users' places in the file. A block is valid only during the loop."""
        content = whole(read_copy(self.scratch, self.name), self.size, self.name)
        first = 0
        for block in self.blocks:
            users = slice(first, first + block.users)
            yield Block(content.address + block.address, *block[1:]), users
            first = users.stop


def _pack(columns: BlockColumns) -> tuple[Bytes, Block]:
    counts, items, ratings = columns
    codecs = (
        Codec.fitting(counts),
        Codec.spanning(0, int(items.max(initial=0))),
        Codec.fitting(ratings),
    )
    sizes = [
        len(column) * codec.width + WORD for column, codec in zip(columns, codecs, strict=True)
    ]
    offsets = starts_of(np.array(sizes))
    content = np.zeros(offsets[-1] + AHEAD * WORD, np.uint8)
    addresses = content.ctypes.data + offsets[:, None]
    for column, codec, address in zip(columns, codecs, addresses, strict=False):
        packing.pack(column, codec, np.array([len(column)]), address)
    return content, Block(0, len(counts), len(items), *map(Packed, offsets.tolist(), codecs))
