"""When two accounts rate in lockstep, and how to find such pairs without trying them all.

A vote is an item and a side: above the middle of the scale, or not. An account's sketch is its ten
votes with the lowest hashes (Broder 1997), of those that anyone else cast, and every three of them
make a key. The three smallest accounts with a key are its leaders. An account is compared with ten
leaders at most, none larger than itself, so the work is linear in the log however common a key is.

Of two accounts that are compared:

    a ≥ b   their numbers of ratings
    k, e    the votes that they share, and how many of those are at the very same level
    c       how many accounts cast a shared vote, as a geometric mean
    g       how many accounts have the least common of the keys that pair them
    N, U    the log's numbers of ratings and of accounts

    h          = max(c − max(g − 2 − c³ / U², 0), 2)      c without the rest of their own ring
    similarity = (k + e) / 2 / (a + b − k)
    p          = min(a h / N, 0.99)                       that the larger casts one such vote
    chance     = 4 p / (1 + 3 p)                          p at four times the odds
    surprise   = b KL(k / b ‖ chance), if k / b > chance

They are linked if k ≥ 3, surprise > ln U − 3.5, and similarity > min(0.14 + 2 h / U, 0.6). The
higher odds allow for shared taste, and the term in h / U for the hits that everyone rates. With c
in place of h, a large ring would hide by making hits of its items.
"""

from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints, frozen, starts_of
from distrep.blocks.kernels.block import Block, item_at, rating_at
from distrep.blocks.kernels.intrinsics import AHEAD, prefetch
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.kernels.numbering import mix, number, tally
from distrep.screening.marks import LEVELS, level_at

SKETCH = 10  # The keys grow with its cube: ten votes make 120.
LEADERS = 3  # As many partners as an account's lockstep is taken over.
COMPARED = 10  # Bounds the work for an account whose keys have many different leaders.
FEWEST_SHARED = 3  # Honest accounts often share two items.
UNSHARED = int(np.iinfo(np.int64).max)
"""In place of the hash of a vote that nobody else cast."""

# The formulas above explain these. They were fitted as `benchmarks/suspects.py` describes.
_TASTE = 4.0
_NEARLY_CERTAIN = 0.99
_SURPRISE_SLACK = 3.5
_LEAST_SIMILARITY, _PER_POPULARITY, _ENOUGH_SIMILARITY = 0.14, 2.0, 0.6

# An entry holds a level in its five lowest bits, and the vote above them.
_TOP_LEVEL, _LEVEL_BITS, _LEVEL_MASK = LEVELS - 1, 5, 31
_KEYS_BY_SIZE = np.array([comb(size, FEWEST_SHARED) for size in range(SKETCH + 1)])
# Keys that agree by accident cost only a comparison, and six bytes make that rare.
_KEY_SHIFT = np.uint64(16)
_SIZE_BITS = 20
# Logarithms are summed as integers, so that the order of an account's ratings cannot matter.
_LOG_UNIT = 1 << 32

Votes = tuple[Codes, Ints, NDArray[np.int8]]
"""By vote: its voters, its hash, and room for a level, which must be −1."""


class Histories(NamedTuple):
    """Account a's ratings are `entries[starts[a]:starts[a + 1]]`, each a vote and a level."""

    starts: Ints
    entries: Ints


class Keyed(NamedTuple):
    """A row for each key of each account."""

    key: Ints
    account: Ints
    precedence: Ints

    def take(self, rows: Codes) -> "Keyed":
        return Keyed(*(column[rows] for column in self))

    def followed_by(self, other: "Keyed") -> "Keyed":
        return Keyed(*map(np.concatenate, zip(self, other, strict=True)))


class KeyLeaders(NamedTuple):
    """The rows of some keys' leaders. The first of each has the key's number of accounts."""

    rows: Keyed
    holders: Ints

    @classmethod
    def none(cls) -> "KeyLeaders":
        return cls(Keyed(*np.zeros((3, 0), np.int64)), np.zeros(0, np.int64))


class Pairs(NamedTuple):
    """A row for each key that pairs two accounts."""

    follower: Ints
    leader: Ints
    holders: Ints
    """The key's number of accounts."""
    precedence: Ints
    """The leader's."""


class Overlaps(NamedTuple):
    """By pair: a, b, k, e and the sum of ln c; then the shared vote that the fewest cast."""

    larger: Ints
    smaller: Ints
    shared: Ints
    same: Ints
    log_voters: Ints
    rarest: Ints


def similarities(pairs: Overlaps, holders: Ints, ratings: int, accounts: int) -> Floats:
    """The similarity of each pair that is linked, and 0 for the others. `holders` is g."""
    a, b, k = pairs.larger, pairs.smaller, pairs.shared
    voters = np.exp(pairs.log_voters / _LOG_UNIT / np.maximum(k, 1))
    rest_of_ring = np.maximum(holders - 2 - voters * (voters / accounts) ** 2, 0)
    voters = np.maximum(voters - rest_of_ring, 2)
    p = np.minimum(a * voters / ratings, _NEARLY_CERTAIN)
    chance = _TASTE * p / (1 + (_TASTE - 1) * p)
    surprise = _term(k, b * chance) + _term(b - k, b * (1 - chance))
    similarity = (k + pairs.same) / 2 / (a + b - k)
    needed = _LEAST_SIMILARITY + _PER_POPULARITY * voters / accounts
    linked = (k >= FEWEST_SHARED) & (similarity > np.minimum(needed, _ENOUGH_SIMILARITY))
    linked &= (k > b * chance) & (surprise > np.log(accounts) - _SURPRISE_SLACK)
    return np.where(linked, similarity, 0)


def _term(count: Ints, expected: Floats) -> Floats:
    return np.log(np.maximum(count, 1) / expected) * count


def item_of(votes: Ints) -> Ints:
    return votes >> 1


def vote_hashes(disliked: Ints, liked: Ints, voters: Codes) -> Ints:
    """By vote, from two hashes of each item."""
    hashes = np.column_stack([disliked, liked]).ravel() >> 1
    return np.where(voters > 1, hashes, UNSHARED)


def precedence_of(sizes: Ints, hashes: Ints) -> Ints:
    """Smaller accounts come first, and those of one size in an order that their ids settle."""
    size = np.minimum(sizes, (1 << _SIZE_BITS) - 1)
    return size << 63 - _SIZE_BITS | hashes & (1 << 63 - _SIZE_BITS) - 1


def most_keys(sizes: Ints) -> Ints:
    return _KEYS_BY_SIZE[np.minimum(sizes, SKETCH)]


def leaders_among(rows: Keyed, known: KeyLeaders) -> KeyLeaders:
    """Over these rows and those that `known` was found among."""
    counts = np.r_[known.holders, np.ones(len(rows.key))]
    rows = known.rows.followed_by(rows)
    codes, distinct = number(rows.key)
    leaders = _find_leaders(codes, rows.precedence, len(distinct))
    holders = np.zeros(leaders.shape, np.int64)
    holders[:, 0] = np.bincount(codes, counts)
    return KeyLeaders(rows.take(leaders[leaders >= 0]), holders[leaders >= 0])


def follow(rows: Keyed, known: KeyLeaders) -> Pairs:
    """Each account with each leader before it. `known` may be empty if `rows` has whole keys."""
    skipped = len(known.holders)
    rows = known.rows.followed_by(rows) if skipped else rows
    codes, distinct = number(rows.key)
    leaders = _find_leaders(codes, rows.precedence, len(distinct))
    following, leading = _pair(codes, rows.precedence, leaders, skipped)
    if skipped:
        holders = np.bincount(codes[:skipped], known.holders).astype(np.int64)
    else:
        holders = tally(codes, len(distinct))
    accounts = rows.account[following], rows.account[leading]
    return Pairs(*accounts, holders[codes[leading]], rows.precedence[leading])


def choose(pairs: Pairs) -> tuple[Ints, Ints, Ints]:
    """Each follower, in order, with the leaders that it shares the most keys with; and g."""
    followers, leaders, holders, precedence = pairs
    codes, rows = number((followers - followers.min()) * (leaders.max() + 1) + leaders)
    fewest = holders[rows]
    np.minimum.at(fewest, codes, holders)
    rows = rows[np.lexsort((precedence[rows], -tally(codes, len(rows)), followers[rows]))]
    rows = rows[places_in_runs(followers[rows]) < COMPARED]
    return followers[rows], leaders[rows], fewest[codes[rows]]


def places_in_runs(ordered: Ints) -> Ints:
    """For each of some sorted values, how many equal ones come before it."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)


def entries_of(histories: Histories, accounts: Ints) -> Ints:
    """These accounts' ratings, one account after another."""
    sizes = histories.starts[accounts + 1] - histories.starts[accounts]
    shifts = histories.starts[accounts] - starts_of(sizes)[:-1]
    return histories.entries[shifts.repeat(sizes) + np.arange(sizes.sum())]


def compare(own: Histories, larger: Ints, lent: Histories, smaller: Ints, votes: Votes) -> Overlaps:
    """Compare accounts of `own`, which come in order, each with one of `lent`."""
    table = np.zeros((len(Overlaps._fields), len(larger)), np.int64)
    _compare(own, frozen(larger), lent, frozen(smaller), *votes, table)
    return Overlaps(*table)


@kernel
def read_entries(block: Block, scale: tuple[float, float], entries: Ints) -> None:
    for row in range(block.ratings):
        level = level_at(rating_at(block, row), scale)
        vote = 2 * np.int64(item_at(block, row)) + (2 * level > _TOP_LEVEL)
        entries[row] = vote << _LEVEL_BITS | level


@kernel
def count_voters(entries: Ints, voters: Codes) -> None:
    for entry in entries:
        voters[np.uint64(entry >> _LEVEL_BITS)] += 1


@kernel
def make_keys(
    histories: Histories,
    accounts: tuple[int, int],
    hashes: Ints,
    wave: tuple[int, int],
    keys: Ints,
    owners: Ints,
) -> int:
    """Write the keys of a range of accounts, and return their number.

    `wave` is (w, n). Only the keys whose lowest hash is w modulo n are made.
    """
    sketch, count = np.empty(SKETCH, np.int64), 0
    for account in range(accounts[0], accounts[1]):
        start, stop = histories.starts[account], histories.starts[account + 1]
        if stop - start < FEWEST_SHARED:
            continue
        size = _sketch(histories.entries, start, stop, hashes, sketch)
        for first in range(size - 2):
            if np.uint32(sketch[first]) % np.uint32(wave[1]) != wave[0]:
                continue
            one = mix(np.uint64(sketch[first]))
            for second in range(first + 1, size - 1):
                two = mix(one ^ np.uint64(sketch[second]))
                for third in range(second + 1, size):
                    keys[np.uint64(count)] = mix(two ^ np.uint64(sketch[third])) >> _KEY_SHIFT
                    owners[np.uint64(count)] = account
                    count += 1
    return count


@kernel
def _sketch(entries: Ints, start: int, stop: int, hashes: Ints, sketch: Ints) -> int:
    """Write the lowest hashes in order, and return how many there are."""
    size, highest, last = 0, UNSHARED, np.uint64(len(entries) - 1)
    for row in range(start, stop):
        coming = entries[min(np.uint64(row + AHEAD), last)] >> _LEVEL_BITS
        prefetch(hashes.ctypes.data + np.uint64(8 * coming))
        value = hashes[np.uint64(entries[np.uint64(row)] >> _LEVEL_BITS)]
        if value < highest:
            size = min(size + 1, SKETCH)
            place = size - 1
            while place and sketch[np.uint64(place - 1)] > value:
                sketch[np.uint64(place)] = sketch[np.uint64(place - 1)]
                place -= 1
            sketch[np.uint64(place)] = value
            if size == SKETCH:
                highest = sketch[SKETCH - 1]
    return size


@kernel
def _find_leaders(codes: Codes, precedence: Ints, distinct: int) -> Codes:
    """For each key, the rows of its leaders in order, and then −1. A repeated row leads once."""
    leaders = np.full((distinct, LEADERS), -1, np.int32)
    for row in range(len(codes)):
        key, moving = np.uint32(codes[row]), row
        for place in range(LEADERS):
            held = leaders[key, place]
            if held < 0:
                leaders[key, place] = moving
                break
            if precedence[moving] == precedence[held]:
                break
            if precedence[moving] < precedence[held]:
                leaders[key, place], moving = moving, held
    return leaders


@kernel
def _pair(codes: Codes, precedence: Ints, leaders: Codes, skipped: int) -> tuple[Codes, Codes]:
    pairs, count = np.empty((2, LEADERS * (len(codes) - skipped)), np.int32), 0
    for row in range(skipped, len(codes)):
        for place in range(LEADERS):
            leader = leaders[np.uint32(codes[row]), place]
            if leader < 0 or precedence[np.uint32(leader)] >= precedence[row]:
                break
            pairs[0, count], pairs[1, count] = row, leader
            count += 1
    return pairs[0, :count], pairs[1, :count]


@kernel
def _history(histories: Histories, account: int) -> Ints:
    return histories.entries[histories.starts[account] : histories.starts[account + 1]]


@kernel
def _compare(
    own: Histories,
    larger: Ints,
    lent: Histories,
    smaller: Ints,
    voters: Codes,
    hashes: Ints,
    levels: NDArray[np.int8],
    table: Ints,
) -> None:
    """`levels` holds the larger account's level for each vote. It is −1 before and after.

    A vote with no `voters` is one that `twins` has left out.
    """
    for pair in range(len(larger)):
        mine, theirs = _history(own, larger[pair]), _history(lent, smaller[pair])
        if not pair or larger[pair - 1] != larger[pair]:
            for entry in mine:
                levels[np.uint64(entry >> _LEVEL_BITS)] = entry & _LEVEL_MASK
        shared = same = log_voters = rarest = 0
        for entry in theirs:
            vote = entry >> _LEVEL_BITS
            if levels[np.uint64(vote)] < 0 or not voters[vote]:
                continue
            if not shared or (voters[vote], hashes[vote]) < (voters[rarest], hashes[rarest]):
                rarest = vote
            shared += 1
            same += levels[vote] == entry & _LEVEL_MASK
            log_voters += int(np.log(voters[vote]) * _LOG_UNIT)
        for row, value in enumerate((len(mine), len(theirs), shared, same, log_voters, rarest)):
            table[row, pair] = value
        if pair + 1 == len(larger) or larger[pair + 1] != larger[pair]:
            for entry in mine:
                levels[np.uint64(entry >> _LEVEL_BITS)] = -1
