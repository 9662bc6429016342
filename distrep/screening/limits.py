"""How much of an incident the screen may remove: no more than the log can vouch for.

Twelve fakes and then forty buyers leave the same log as twelve buyers and then forty bombers. So
every incident may be its item's honest raters, and the rest of the item the attack. Then a cap that
removes a share r of the item's weight multiplies the attack's harm by 1 / (1 − r). The limits keep
that factor to 1.6. They are lifted only for ratings that a moderator has confirmed, and for
first-timers on a log where those are rare.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import asin, frexp, ldexp, pi, sin, sqrt
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.io.arrow import Mask
from distrep.screening.evidence import DRIFT
from distrep.screening.marks import BY_LEVEL, DAY, FIRST_TIMERS, HISTORY
from distrep.screening.support import Support, slope

MOST_FACTOR, MOST_ADDED = 1.6, 0.05
"""The bound: the screen's error is at most this many times the unscreened error, plus this share
of the scale."""
_MOST_SHARE = 1 - 1 / MOST_FACTOR
"""Three eighths of an item's ratings."""
_HELD_FACTOR, _HELD_ADDED = 0.5, 0.025
"""What a cap may add to that error. It is under the bound, since an incident's mean is
only near the score that a method would give its raters."""

# Each pair is a slope: a rule has no force at the first figure, and its full force at the second.
_RARE_SINGLES, _RARE_FIRST_TIMERS = (0.18, 0.12), (0.5, 0.35)
"""Shares of the log's ratings. Where a fifth are their raters' only ones, a rush of those is news
about the item."""
_MOSTLY_FIRST_TIMERS = 0.5, 0.9
"""Of the item's ratings during the incident. An honest rush brings established raters too."""
_RUSH_DAYS, _RUSH_SHARE = (48, 34), (0.35, 0.2)
"""Taken by the middle half of the incident: in days, and as a share of the log's. First-timers who
flow in for over three months, or for most of the log's life, may be the item's audience."""
_SIDING = 0.15, 0.55
"""Where later raters lie between the earlier ones and the incident. Honest drift stays below."""

_DEVIATION = 0.2
"""Of one item's ratings, as a share of the scale. Real logs have 0.15 to 0.25."""
_RESTORED_EACH = 4
"""By each later rating that agrees, after the first. So a few accounts cannot free a bomb."""
_FEWEST_LATER = 5
"""To confirm an incident: as many as it takes to make one."""
_CAP_BITS, _LEAST_CAP = 11, 2.0**-14
"""Caps are rounded so that a column of them packs into two bytes a rating."""


class Verdict(NamedTuple):
    """One incident, with the fields of `Verdicts` in their order."""

    item: int
    size: int
    cap: float
    is_burst: bool
    is_down: bool
    usual: float
    first_timers: int
    baseline: int
    later: int
    by_moderator: bool
    returned: bool
    is_thin: bool
    is_backed: bool
    vouched: float
    window_mean: float
    rest_mean: float


@dataclass(frozen=True)
class Verdicts:
    """By incident, in the order of their items' codes."""

    items: Ints
    sizes: Ints
    caps: Floats
    """The weight of each of its ratings."""
    is_burst: Mask
    is_down: Mask
    usual: Floats
    """How many such ratings were to be expected."""
    first_timers: Ints
    """Its ratings from accounts with ten ratings or fewer, all given within a week."""
    baseline: Ints
    """The item's ratings that it was compared with."""
    later: Ints
    """Those of them that came after it."""
    by_moderator: Mask
    returned: Mask
    """Whether later raters went back to the earlier level."""
    is_thin: Mask
    """Whether the baseline is too thin to vouch for the whole cap, so that a limit binds."""
    is_backed: Mask
    """Whether later raters side with it."""
    vouched: Floats
    """The share of its removed weight that is confirmed, or a rush of rare first-timers."""
    window_mean: Floats
    rest_mean: Floats
    """These two are as in `Support`."""

    @classmethod
    def of(cls, verdicts: Sequence[Verdict]) -> Self:
        rows = np.array(verdicts, list(Verdict.__annotations__.items()))
        return cls(*(rows[name].copy() for name in Verdict._fields))

    def __len__(self) -> int:
        return len(self.items)

    @property
    def removed(self) -> Floats:
        return self.sizes * (1 - self.caps)

    @property
    def is_confirmed(self) -> Mask:
        """Later ratings can be forged too, so they confirm nothing on a thin baseline."""
        return self.by_moderator | self.returned & ~self.is_thin

    def hold(self, capped: Floats, uncapped: Floats, scale: tuple[float, float]) -> Floats:
        """The capped scores, by item code, each held within the bound of its uncapped one.

        Limits on weight keep a mean within the bound. But a method may side with whoever the caps
        leave in the majority, and other weights may rest on the capped ratings. Items with no
        incident are held too, since caps change how a method judges their raters.
        """
        items, group = np.unique(self.items, return_inverse=True)
        weights, span = self.removed + 1e-12, scale[1] - scale[0]
        means = scale[0] + span * np.stack([self.window_mean, self.rest_mean])
        vouched, truth, rest = (
            np.bincount(group, weights * values) / np.bincount(group, weights)
            for values in (self.vouched, *means)
        )
        shift, most = capped - uncapped, np.full(len(capped), _HELD_ADDED * span)
        distances = np.stack([uncapped[items] - truth, rest - uncapped[items]])
        error, reach = np.maximum(distances * np.sign(shift[items]), 0)
        # First-timers vouch only for a move to the others' mean, since a cap may take others too.
        reach[group[self.by_moderator]] = span
        most[items] += vouched * reach + _HELD_FACTOR * error
        return np.clip(capped, uncapped - most, uncapped + most)


def judge(supports: list[Support], counts: Ints) -> list[Verdict]:
    """An item's `supports` lie together. `counts` are the log's, from `marks.address`."""
    ratings, first_timers = counts[BY_LEVEL].sum(), counts[BY_LEVEL, FIRST_TIMERS:].sum()
    singles, dated = counts[HISTORY, 1], np.flatnonzero(counts[DAY, 1:])
    log_days = int(np.ptp(dated)) + 1 if len(dated) else 1
    rest = max(ratings - sum(one.size for one in supports), 1)
    rarity = min(
        slope((singles - sum(one.singles for one in supports)) / rest, *_RARE_SINGLES),
        slope((first_timers - sum(o.first_timers for o in supports)) / rest, *_RARE_FIRST_TIMERS),
    )
    by_item = groupby(supports, attrgetter("item"))
    return [verdict for _, own in by_item for verdict in _judge_item(list(own), rarity, log_days)]


class _Claim(NamedTuple):
    """The weight that one incident would lose."""

    wanted: float
    exempt: float
    """The part that no limit applies to."""
    limited: float
    """As much of the rest as its own baseline can vouch for."""

    @classmethod
    def of(cls, one: Support, rarity: float) -> Self:
        wanted = max(one.proven, (one.size - one.expected) * one.confirmed / one.size)
        throwaways = rarity * slope(one.dominance, *_MOSTLY_FIRST_TIMERS)
        exempt = min(max(one.confirmed, throwaways * one.first_timers), wanted)
        return cls(wanted, exempt, min(wanted - exempt, one.baseline))


def _judge_item(supports: list[Support], rarity: float, log_days: int) -> Iterator[Verdict]:
    claims = [_Claim.of(one, rarity) for one in supports]
    room = _MOST_SHARE * (supports[0].item_ratings - sum(claim.exempt for claim in claims))
    granted = room / max(sum(claim.limited for claim in claims), room)
    for one, (wanted, exempt, limited) in zip(supports, claims, strict=True):
        allowed, settled = exempt + granted * limited, min(one.confirmed, exempt)
        side, doubt = _later_side(one)
        siding = slope(side - doubt, *_SIDING) if one.later else 0.0
        restorable, beyond_doubt = allowed - settled, _agreeing_beyond_doubt(one)
        earned = max(siding * restorable, _RESTORED_EACH * beyond_doubt)
        restored = min(earned, restorable, _RESTORED_EACH * max(one.agreeing - 1, 0))
        rush = min(slope(one.days, *_RUSH_DAYS), slope(one.days / log_days, *_RUSH_SHARE))
        vouched = settled + (exempt - settled) * rush
        # A crowd that flows in over the item's life has no "after" to return in.
        has_ended = one.later >= _FEWEST_LATER and rush > 0
        yield Verdict(
            one.item,
            one.size,
            _rounded(1 - (allowed - restored) / one.size),
            one.is_burst,
            one.is_down,
            one.expected,
            one.first_timers,
            one.baseline,
            one.later,
            by_moderator=2 * one.confirmed > one.size,
            returned=has_ended and not beyond_doubt and side + doubt < sum(_SIDING) / 2,
            is_thin=allowed < wanted - 1,
            is_backed=2 * earned > restorable and one.agreeing >= _FEWEST_LATER,
            vouched=vouched / allowed if allowed else 0.0,
            window_mean=one.window_mean,
            rest_mean=one.rest_mean,
        )


def _later_side(one: Support) -> tuple[float, float]:
    """Where later raters lie, from 0 at the earlier mean to 1 at the incident's, and its standard
    error."""
    if not one.later:
        return np.nan, np.nan
    sign = -1 if one.is_down else 1
    gap = max(sign * (one.mean - one.earlier_mean), _DEVIATION / 2)
    error = _DEVIATION * sqrt(1 / one.later + 1 / (one.baseline - one.later + 1))
    return 1 - sign * (one.mean - one.later_mean) / gap, error / gap


def _agreeing_beyond_doubt(one: Support) -> float:
    """The later ratings that agree, less those that the earlier share explains, at two standard
    errors. Unlike their mean, this cannot be drowned by a flood of later fakes."""
    if not one.later:
        return 0.0
    earlier = one.baseline - one.later + 1
    angle = asin(sqrt((one.agreed + 0.5) / earlier)) + sqrt(1 / one.later + 1 / earlier + DRIFT)
    return max(one.agreeing - one.later * sin(min(angle, pi / 2)) ** 2, 0.0)


def _rounded(cap: float) -> float:
    fraction, exponent = frexp(max(cap, _LEAST_CAP))
    return ldexp(round(fraction * 2**_CAP_BITS), exponent - _CAP_BITS)
