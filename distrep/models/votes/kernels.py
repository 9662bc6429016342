"""The likelihood of votes, and its derivatives.

    P(left wins) = σ(k · (x_left − x_right) + side)

A rater is of one of three kinds, with k = 0, ½ or 1. Their *beliefs* are the chance of each kind,
given all their votes, and their reputation is the mean k under those beliefs. A tie is half a win.
With exp(x / 2) at hand for each item, a vote needs neither an exponential nor a logarithm.
"""

from collections.abc import Iterator
from math import exp, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, pooled
from distrep.blocks.files import BlockFile
from distrep.blocks.kernels.block import Block, count_of, item_at, rating_at, weight_at
from distrep.blocks.kernels.intrinsics import AHEAD, add_pair, prefetch
from distrep.blocks.kernels.jit import inlined, kernel
from distrep.io.schema import OTHER_ITEM

KINDS = np.array([0.0, 0.5, 1.0])
"""k, for a rater who votes at random, one who is careless and one who is careful."""
# Every rater counts as careful to this extent, whatever they do. Otherwise a rigged item would
# silence the honest raters who vote against it, and wreck the rest of the ranking.
_GRANTED = 0.1
TOTALS = 5
"""How many `weighed_votes` adds up."""
# These keep every product of odds within the range of a float.
_WIDEST_GAP, _LARGEST_PRODUCT = 180.0, 1e150
_HIGHEST_ROOT = exp(_WIDEST_GAP / 2)
# Each item has two floats side by side, so that a vote touches one cache line for it.
_ROW_BYTES = np.uint64(16)


class Terms(NamedTuple):
    """The parameters of a pass, beside the scores."""

    side: float
    log_shares: tuple[float, float, float]
    """Of the kinds among all raters."""
    judges: bool
    """Whether beliefs follow from the votes, or are given."""
    most_votes: float
    """The votes of a rater who has more than this count as this many."""


class Votes(NamedTuple):
    """What each vote of a block adds to the sums of its left item."""

    left: NDArray[np.uint32]
    right: NDArray[np.uint32]
    slope: Floats
    """The derivative of the log-likelihood. The right item gets its negative."""
    information: Floats


def blocks_of(file: BlockFile) -> Iterator[tuple[Block, Block, slice]]:
    """Each block with its left items, the same with its right items, and its users' places."""
    for (block, users), right in zip(file, file.packed(OTHER_ITEM.name), strict=True):
        yield block, block._replace(item=right), users


def weighed_votes(
    file: BlockFile, items: Floats, terms: Terms, beliefs: Floats, totals: Floats
) -> Iterator[tuple[Block, Votes]]:
    """`items` holds x and exp(x / 2). This fills in `beliefs` if the terms judge raters.

    To `totals` it adds the log-likelihood, its derivative by `side`, the information on `side`,
    the information of the ties, and the belief that was granted.
    """
    for block, right, users in blocks_of(file):
        votes = Votes(*(pooled(block.ratings, kind) for kind in ("u4", "u4", "f8", "f8")))
        totals += _weigh(block, right, items, terms, beliefs[users], votes)
        yield block, votes


@kernel
def _weigh(
    block: Block, right: Block, items: Floats, terms: Terms, beliefs: Floats, votes: Votes
) -> tuple[float, ...]:
    odds = exp(terms.side)
    by_chance = odds / (1 + odds)
    height = side_slope = side_information = tied = granted = 0.0
    stop = 0
    for user in range(block.users):
        start, stop = stop, stop + count_of(block, user)
        cast, random, careless, careful = _likelihoods(
            block, right, items, terms.side, odds, votes, start, stop
        )
        say, own = min(1.0, terms.most_votes / cast) if cast else 1.0, beliefs[user]
        if terms.judges:
            # Here the cap limits only what is granted. A busy rater can still earn a full say.
            grant, say = _GRANTED * say, 1.0
            height += _judge(random, careless, careful, terms.log_shares, grant, own)
            granted += grant
        else:
            height += say * (own[0] * random + own[1] * careless + own[2] * careful)
        as_random, as_careless, as_careful = own[0], own[1], own[2]
        reputation = as_careless / 2 + as_careful
        for row in range(start, stop):
            won, weight = rating_at(block, row), say * weight_at(block, row)
            half = odds * votes.slope[row]
            full = half * votes.slope[row]
            # One division serves both kinds. `miss` is the chance that the left item loses.
            both = 1 / ((1 + half) * (1 + full))
            half_miss, full_miss = both * (1 + full), both * (1 + half)
            half_error = as_careless * (won - 1 + half_miss)
            full_error = as_careful * (won - 1 + full_miss)
            half_spread = as_careless * half * half_miss * half_miss
            full_spread = as_careful * full * full_miss * full_miss
            information = weight * reputation * (half_spread / 2 + full_spread)
            votes.slope[row] = weight * (half_error / 2 + full_error)
            votes.information[row] = information
            side_slope += weight * (as_random * (won - by_chance) + half_error + full_error)
            side_information += weight * (as_random / 4 + half_spread + full_spread)
            tied += information * 4 * won * (1 - won)
    return height, side_slope, side_information, tied, granted


@inlined
def _likelihoods(
    block: Block,
    right: Block,
    items: Floats,
    side: float,
    odds: float,
    votes: Votes,
    start: int,
    stop: int,
) -> tuple[float, float, float, float]:
    """One rater's weight of votes, and their log-likelihood under each kind.

    Each vote's items go into `votes`, and exp((x_left − x_right) / 2) into its `slope` for now.
    """
    cast = won = lead = careless = careful = 0.0
    careless_product = careful_product = 1.0
    for row in range(start, stop):
        prefetch(items.ctypes.data + item_at(block, row + AHEAD) * _ROW_BYTES)
        prefetch(items.ctypes.data + item_at(right, row + AHEAD) * _ROW_BYTES)
        first, second, place = item_at(block, row), item_at(right, row), np.uint64(row)
        root = min(items[first, 1] / items[second, 1], _HIGHEST_ROOT)
        votes.left[place], votes.right[place], votes.slope[place] = first, second, root
        weight = weight_at(block, row)
        win = weight * rating_at(block, row)
        gap = min(items[first, 0] - items[second, 0], _WIDEST_GAP)
        cast, won, lead = cast + weight, won + win, lead + win * gap
        if weight == 1 and max(careless_product, careful_product) < _LARGEST_PRODUCT:
            careless_product *= 1 + odds * root
            careful_product *= 1 + odds * root * root
        else:
            careless -= weight * log(1 + odds * root) + log(careless_product)
            careful -= weight * log(1 + odds * root * root) + log(careful_product)
            careless_product = careful_product = 1.0
    careless += lead / 2 + side * won - log(careless_product)
    careful += lead + side * won - log(careful_product)
    return cast, side * won - cast * log(1 + odds), careless, careful


@inlined
def _judge(
    random: float,
    careless: float,
    careful: float,
    shares: tuple[float, ...],
    grant: float,
    beliefs: Floats,
) -> float:
    """Set beliefs by Bayes' rule, all in logarithms. Returns the rater's log-likelihood."""
    first, second, third = random + shares[0], careless + shares[1], careful + shares[2]
    top = max(first, second, third)
    first, second, third = exp(first - top), exp(second - top), exp(third - top)
    total = first + second + third
    scale = (1 - grant) / total
    beliefs[0], beliefs[1], beliefs[2] = first * scale, second * scale, third * scale + grant
    return (1 - grant) * (top + log(total)) + grant * careful


@kernel
def add_to_items(votes: Votes, sums: Floats) -> None:
    """Add each vote's slope and information to the rows of its two items."""
    first, last = sums.ctypes.data, len(votes.left) - 1
    for row in range(last + 1):
        coming = np.uint64(min(row + AHEAD, last))
        prefetch(first + votes.left[coming] * _ROW_BYTES)
        prefetch(first + votes.right[coming] * _ROW_BYTES)
        slope, information = votes.slope[row], votes.information[row]
        add_pair(first + votes.left[row] * _ROW_BYTES, slope, information)
        add_pair(first + votes.right[row] * _ROW_BYTES, -slope, information)
