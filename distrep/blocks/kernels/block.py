"""The form in which kernels see the log: a few thousand users' ratings, user by user."""

from typing import NamedTuple

import numpy as np

from distrep.blocks.kernels.intrinsics import as_float, load_word
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.kernels.packing import Codec, bits_at


class Packed(NamedTuple):
    """A packed column in memory."""

    address: int
    codec: Codec


class Block(NamedTuple):
    """What every method reads. `BlockFile.packed` gives any other column by its name."""

    users: int
    ratings: int
    counts: Packed
    item: Packed
    rating: Packed
    weight: Packed
    weight_factor: float


@kernel
def integer_at(column: Packed, row: int) -> int:
    return int(np.int64(bits_at(column.address, column.codec, row)))


@kernel
def float_at(column: Packed, row: int) -> float:
    return as_float(bits_at(column.address, column.codec, row))


@kernel
def count_of(block: Block, user: int) -> int:
    """How many ratings a user has. They follow those of the user before."""
    return integer_at(block.counts, user)


@kernel
def item_at(block: Block, row: int) -> np.uint64:
    """Codes are stored with no base or shift. Any row up to `AHEAD` past the last may be read."""
    codec = block.item.codec
    return load_word(block.item.address + row * codec.width) & np.uint64(codec.mask)


@kernel
def rating_at(block: Block, row: int) -> float:
    return float_at(block.rating, row)


@kernel
def weight_at(block: Block, row: int) -> float:
    """Most logs have one weight for all ratings, which takes no bytes and needs no load."""
    codec = block.weight.codec
    stored = float_at(block.weight, row) if codec.width else as_float(np.uint64(codec.base))
    return stored * block.weight_factor
