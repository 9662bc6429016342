"""From links and incidents to each account's suspicion.

A ring is four or more accounts that links connect. A member's `lockstep` is the mean of its three
highest similarities, where a missing link counts 0. That says more the more it rests on. With k
items shared with its closest partner, and r accounts in its ring, counted up to 20:

    collusion = 1 − (1 − lockstep) ^ (k / 3 · log₁₀ r)

An incident holds some honest ratings too. Their raters have ordinary histories, while the accounts
of an attack tend to resemble each other. A history is an octave of the number of ratings. With:

    n       the incident's ratings
    e       how many of them may be honest (see `by_chance`)
    c       those of its ratings whose raters have this account's history
    q       that history's share of the log's ratings, among the histories in the incident

    attack = (max(c − 1 − e q − √(e q), 0) + 2 q) / (max(n − e − 1, 0) + 2)
    blame  = (n − e) attack / ((n − e) attack + e q)

The account's own rating is left out of c, and two imaginary ordinary ratings stand in for it. An
account is behind an incident if its blame is over a half, and the incident allows it (see
`is_doubtful` and `least_shares`). If it is behind incidents with s of its own m ratings:

    involvement = its highest blame · (0.7 + 0.3 √(s / m))
    suspicion   = 1 − (1 − collusion) (1 − involvement)
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import DECIMALS, Floats, Ints, components
from distrep.commands.suspects.lockstep import FEWEST_SHARED, LEADERS, places_in_runs
from distrep.io.arrow import Mask
from distrep.screening.limits import Verdicts

SMALLEST_RING = LEADERS + 1  # An account and the partners that its lockstep is taken over.
HISTORIES = 9
"""The last holds all accounts with 256 ratings or more."""
LEAST_BLAME = 0.5  # More likely by design than by chance.
_LARGE_RING = 20  # Chance links chain up in a large log, so more accounts than this prove no more.
_IMAGINARY = 2.0  # Few enough that five alike accounts outweigh them.
_ESTABLISHED = 0.7  # A brigade's long histories put it below throwaways, yet on the default list.
_UNDERSTATED = 3.0  # The screen picks the extremes of chance, so it expects too few.
_FAIR_BASELINE, _OUTNUMBERED = 30, 5  # Forging both sides of a burst then takes dozens of accounts.
_THROWAWAY_SHARE = 0.1  # An account with ten ratings or fewer always has this share.
_WIDEST_SPREAD = 0.15  # A mix of two neighbouring stars passes, and an even mix of three does not.
_NEAR_THE_END = 0.25  # The last two of five stars.
_LONGEST_SHORT = 14  # Days. Opinion seldom drifts faster.
_LEAST_VOUCHED = 0.5  # Most of the cap rests on a rush, which is over in about three months.


class Rings(NamedTuple):
    """By account. Outside a ring, all are 0."""

    ring: Ints
    """Counts from 1. The largest ring comes first, and of equals the one with the first account."""
    lockstep: Floats
    closest: Ints
    """The account's link with the highest similarity."""


def find_rings(accounts: int, first: Ints, second: Ints, similarity: Floats) -> Rings:
    """`first` and `second` are the accounts of each link."""
    rings = Rings(np.zeros(accounts, np.int64), np.zeros(accounts), np.zeros(accounts, np.int64))
    if not len(first):
        return rings
    rings.ring[:] = _numbered_rings(accounts, first, second)
    own, other, similarities = np.r_[first, second], np.r_[second, first], np.tile(similarity, 2)
    order = np.lexsort((other, -similarities, own))
    order = order[rings.ring[own[order]] > 0]
    places = places_in_runs(own[order])
    best, top = order[places == 0], order[places < LEADERS]
    rings.closest[own[best]] = best % len(first)
    rings.lockstep[:] = np.bincount(own[top], similarities[top], accounts) / LEADERS
    return rings


def _numbered_rings(accounts: int, first: Ints, second: Ints) -> Ints:
    labels = components(accounts, first, second)
    _, first_members, sizes = np.unique(labels, return_index=True, return_counts=True)
    numbers = np.empty(len(sizes), np.int64)
    numbers[np.lexsort((first_members, -sizes))] = np.arange(1, len(sizes) + 1)
    return np.where(sizes >= SMALLEST_RING, numbers, 0)[labels]


def history_of(ratings: NDArray[Any]) -> Ints:
    return np.minimum(np.frexp(ratings)[1] - 1, HISTORIES - 1).astype(np.int64)


def blames(incident: Ints, history: Ints, expected: Floats, usual: Floats) -> Floats:
    """For each rating of any incident. `expected` is e by incident, and `usual` by history."""
    cells = np.bincount(incident * HISTORIES + history, minlength=len(expected) * HISTORIES)
    c, e = cells.reshape(-1, HISTORIES), expected[:, None]
    q = (c > 0) * usual
    q /= q.sum(axis=1, keepdims=True)
    excess = np.maximum(c.sum(axis=1, keepdims=True) - e, 0)
    alike = np.maximum(c - 1 - e * q - np.sqrt(e * q), 0) + _IMAGINARY * q
    attack = (excess * alike / (np.maximum(excess - 1, 0) + _IMAGINARY))[incident, history]
    return np.round(attack / (attack + (e * q)[incident, history]), DECIMALS)


def by_chance(found: Verdicts) -> Floats:
    """e, by incident. What the screen leaves uncapped for want of evidence is presumed honest."""
    usual = found.supports["expected"]
    return np.maximum(_UNDERSTATED * usual, ~found.is_thin * found.sizes * found.caps)


def is_doubtful(found: Verdicts, days: Floats) -> Mask:
    """Whether an incident may well be its item's honest raters, so that nobody is behind it.

    Later raters may side with it. Or it may outnumber the baseline that it is judged by, together
    with its item's other incidents in that direction. A lone short one may do so up to a point, if
    a fair number of raters both before and after it disagree. First-timers who flow in for months
    may be the item's audience, however fully they are capped.
    """
    baseline, is_down = found.supports["baseline"], found.supports["is_down"]
    down, up = (found.of_item(found.sizes * side) for side in (is_down, ~is_down))
    together, is_short = np.where(is_down, down, up), days <= _LONGEST_SHORT
    is_attested = (together == found.sizes) & is_short & found.returned
    most = baseline * np.where(is_attested & (baseline >= _FAIR_BASELINE), _OUTNUMBERED, 1)
    is_unproven = found.is_thin | (days > _LONGEST_SHORT) & (found.vouched < _LEAST_VOUCHED)
    return (found.is_backed | is_unproven & (together > most)) & ~found.by_moderator


def least_shares(ratings: Floats, days: Floats, is_down: Mask) -> Floats:
    """By incident, the share of an account's ratings that must be in incidents to be behind it.

    `ratings` holds the lowest, the mean and the highest, on a scale of 0 to 1. `days` is NaN with
    no dates. Attackers give much the same rating, so nobody is behind an incident whose mean is far
    from both its ends. One that is long and mild is taken for a drift of honest opinion.
    """
    lowest, mean, highest = ratings
    rules = [
        (np.minimum(mean - lowest, highest - mean).round(9) > _WIDEST_SPREAD, np.inf),
        ((highest <= 0) | (lowest >= 1) | (days <= _LONGEST_SHORT), 0),
        (np.isnan(days), _THROWAWAY_SHARE),
        (np.where(is_down, mean, 1 - mean).round(9) <= _NEAR_THE_END, _THROWAWAY_SHARE),
    ]
    return np.select([holds for holds, _ in rules], [share for _, share in rules], np.inf)


def involvement(account: Ints, blame: Floats, ratings: Ints) -> Floats:
    """By account, as `ratings` is, from the ratings that accounts are behind."""
    highest = np.zeros(len(ratings))
    np.maximum.at(highest, account, blame)
    share = np.bincount(account, minlength=len(ratings)) / ratings
    return highest * (_ESTABLISHED + (1 - _ESTABLISHED) * np.sqrt(share))


def collusion(rings: Rings, shared: NDArray[Any]) -> Floats:
    """By account. `shared` is k, by link."""
    if not len(shared):
        return rings.lockstep
    sizes = np.minimum(np.bincount(rings.ring), _LARGE_RING)[rings.ring]
    return 1 - (1 - rings.lockstep) ** (shared[rings.closest] / FEWEST_SHARED * np.log10(sizes))


def combined(colluding: Floats, involved: Floats) -> Floats:
    return np.round(1 - (1 - colluding) * (1 - involved), DECIMALS)
