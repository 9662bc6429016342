"""Finds the items whose shared raters the log's design explains, so that they count as one.

Twins are items with nearly the same raters, by a one-permutation MinHash (Li, Owen and Zhang 2012).
A family of twins is either the work of a ring, or one of these:

    copies   each rater gave all of them the same rating at the same time, as when one review is
             shown on every size of a product. Raters who are also all alike are a ring's clones
    a batch  they have the very same raters, who like some and dislike others. A ring has no
             reason to run down items that nobody else rates
    any      where twins hold most of the log's ratings, since raters were then handed their items
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Ints, components
from distrep.blocks.accounts import id_hashes
from distrep.blocks.build import Bucket
from distrep.blocks.files import BlockFile
from distrep.blocks.kernels.block import Block, Packed, count_of, integer_at, item_at, rating_at
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.kernels.numbering import mix
from distrep.blocks.log import Log
from distrep.io.arrow import Mask
from distrep.io.meanings.ids import IdType
from distrep.io.schema import TIME
from distrep.screening.marks import level_at

Sketches = NDArray[np.uint32]
"""By item and slot: the lowest hash of a rater in 24 bits, and 8 bits for how they rated."""

_SLOTS = 8  # Half a cache line for each item.
_EMPTY = np.iinfo(np.uint32).max
_HOW_BITS, _HOW_MASK = 8, 255  # Two different ratings then seldom look alike.
_NEARLY_ALL = 0.75  # Copies that were exported at different times differ in a few raters.
# Without times, the items of a small ring that gives the same ratings would pass for copies.
_FEWEST_UNDATED_RATERS = 20
_MIXED = 0.1  # The least share of a batch's ratings that lie on its rarer side.


def redundant_items(log: Log, voters: Codes, hashes: Ints) -> Mask:
    """By item code: all but one of each family that the design explains. `hashes` break ties."""
    per_second = log.input.ticks_per_second or 1
    visit = partial(_sketch_items, log.items.count, log.scale, per_second, log.input.user_type)
    sketches: Sketches = log.sweep("sketch items", visit, np.minimum, log.buckets)
    liked, counts = voters[1::2], voters[::2] + voters[1::2]
    first, second = _twins(sketches, np.flatnonzero(counts > 1))
    redundant = np.zeros(log.items.count, bool)
    if not len(first):
        return redundant

    items, places = np.unique(np.r_[first, second], return_inverse=True)
    family = components(len(items), *np.split(places, 2))
    of_pairs = partial(np.bincount, family[places[: len(first)]])
    ratings, likes = np.bincount(family, counts[items]), np.bincount(family, liked[items])
    one, other = sketches[first], sketches[second]
    shared, used = _same_raters(one, other)
    how = one & _HOW_MASK
    are_varied = np.where(shared, how, 0).max(1) > np.where(shared, how, _HOW_MASK).min(1)
    copied = (shared & (one == other)).sum(1) * are_varied
    are_copies = of_pairs(copied) >= _NEARLY_ALL * of_pairs(shared.sum(1))
    if not log.has(TIME.name):
        are_copies &= ratings >= _FEWEST_UNDATED_RATERS * np.bincount(family)

    are_closed = of_pairs((shared != used).any(1) | (counts[first] != counts[second])) == 0
    are_batches = are_closed & (np.minimum(likes, ratings - likes) >= _MIXED * ratings)
    explained = are_copies | are_batches | (2 * ratings.sum() > counts.sum())

    order = np.lexsort((hashes[items], -counts[items], family))
    redundant[items[order[1:]]] = (np.diff(family[order]) == 0) & explained[family[order[1:]]]
    return redundant


def _twins(sketches: Sketches, items: Ints) -> tuple[Ints, Ints]:
    """Pairs of these items. Sorting by each half of the sketch in turn brings twins together."""
    halves = np.zeros((2, len(items)), np.uint32)
    for slot in range(_SLOTS):
        half = halves[slot % 2]
        half[:] = half * np.uint32(0x9E3779B1) + (sketches[items, slot] >> _HOW_BITS)
    pairs = []
    for major, minor in (halves, halves[::-1]):
        order = np.argsort(major.astype(np.uint64) << 32 | minor)
        near = np.flatnonzero(np.diff(major[order]) == 0)
        first, second = items[order[near]], items[order[near + 1]]
        shared, used = _same_raters(sketches[first], sketches[second])
        pairs.append(np.array([first, second])[:, shared.sum(1) >= _NEARLY_ALL * used.sum(1)])
    first, second = np.hstack(pairs)
    return first, second


def _same_raters(one: Sketches, other: Sketches) -> tuple[Mask, Mask]:
    """By pair and slot: whether both items have the same rater, and whether either has any."""
    used = np.minimum(one, other) != _EMPTY
    return used & ((one ^ other) <= _HOW_MASK), used


def _sketch_items(
    items: int,
    scale: tuple[float, float],
    per_second: int,
    user_type: IdType,
    _: list[BlockFile],
    buckets: list[Bucket],
) -> Sketches:
    sketches = np.full((items, _SLOTS), _EMPTY, np.uint32)
    for bucket in buckets:
        file, hashes = bucket.blocks, id_hashes(bucket.users.load(), user_type)
        for (block, users), time in zip(file, file.packed(TIME.name), strict=True):
            _add_raters(block, time, per_second, scale, hashes[users], sketches)
    return sketches


@kernel
def _add_raters(
    block: Block,
    time: Packed,
    per_second: int,
    scale: tuple[float, float],
    hashes: Ints,
    sketches: Sketches,
) -> None:
    """The rater's number of ratings is part of `how`, so that undated raters can differ too."""
    start = 0
    for user in range(block.users):
        count, slot = count_of(block, user), hashes[user] & _SLOTS - 1
        rater = (hashes[user] >> 32 & 0xFFFFFF) << _HOW_BITS
        for row in range(start, start + count):
            item = item_at(block, row)
            if rater < sketches[item, slot]:
                rating = count << _HOW_BITS | level_at(rating_at(block, row), scale)
                how = mix(mix(np.uint64(rating)) ^ np.uint64(integer_at(time, row) // per_second))
                sketches[item, slot] = min(sketches[item, slot], rater | np.int64(how) & _HOW_MASK)
        start += count
