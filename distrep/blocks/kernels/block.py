"""The form in which kernels see the log: a few thousand users' ratings, user by user."""

from typing import NamedTuple

import numpy as np

from distrep.blocks.kernels.intrinsics import as_float, load_word
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.kernels.packing import Codec, bits_at


class Packed(NamedTuple):
    """A packed column, at an offset from its block's address."""

    offset: int
    codec: Codec


class Block(NamedTuple):
    address: int
    users: int
    ratings: int
    counts: Packed
    item: Packed
    rating: Packed


@kernel
def count_of(block: Block, user: int) -> int:
    """How many ratings a user has. They follow those of the user before."""
    return int(np.int64(bits_at(block.address + block.counts.offset, block.counts.codec, user)))


@kernel
def item_at(block: Block, row: int) -> np.uint64:
    """Codes are stored with no base or shift. Any row up to `AHEAD` past the last may be read."""
    codec = block.item.codec
    return load_word(block.address + block.item.offset + row * codec.width) & np.uint64(codec.mask)


@kernel
def rating_at(block: Block, row: int) -> float:
    return as_float(bits_at(block.address + block.rating.offset, block.rating.codec, row))
