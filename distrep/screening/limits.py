"""How much of an incident's weight the screen may remove: no more than the log can vouch for.

Twelve fakes and then forty buyers leave the same log as twelve buyers and then forty bombers. So
every incident may be its item's honest raters, and the rest of the item the attack. Then a cap that
removes a share r of the item's weight multiplies the attack's harm by 1 / (1 − r). The limits keep
that factor to 1.6. They are lifted only for ratings that a moderator has confirmed, and for
first-timers on a log where those are rare.
"""

from dataclasses import dataclass

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.io.arrow import Mask
from distrep.screening.evidence import DRIFT
from distrep.screening.marks import BY_LEVEL, DAY, FIRST_TIMERS, HISTORY
from distrep.screening.support import SUPPORT, Supports, slope

MOST_FACTOR, MOST_ADDED = 1.6, 0.05
"""The bound: the screen's error is at most this many times the unscreened error, plus this share
of the scale."""
DEVIATION = 0.2
"""Of one item's ratings, as a share of the scale. Real logs have 0.15 to 0.25."""
_MOST_SHARE = 1 - 1 / MOST_FACTOR
"""Three eighths of an item's ratings."""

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
_MORE_AGREE = 1, 2.5
"""Standard errors by which more of the later raters agree with it than of the earlier ones. This
starts low, since a flood of later fakes dilutes their share."""

_RESTORED_EACH = 4
"""By each later rating that agrees, after the first. So a few accounts cannot free a bomb."""
_CLEARLY_MORE = 2
"""Beyond this many standard errors, later raters have not returned, whatever their mean."""
_FEWEST_LATER = 5
"""To confirm an incident: as many as it takes to make one."""
_CAP_BITS, _LEAST_CAP = 11, 2.0**-14
"""Caps are rounded so that a column of them packs into two bytes a rating."""


@dataclass(frozen=True)
class Verdicts:
    """By incident, in the order of their items' codes."""

    supports: Supports
    items: Ints
    sizes: Ints
    caps: Floats
    """The weight of each of its ratings."""
    by_moderator: Mask
    returned: Mask
    """Whether later raters went back to the earlier level."""
    is_thin: Mask
    """Whether the baseline is too thin to vouch for the whole cap, so that a limit binds."""
    is_backed: Mask
    """Whether later raters side with it."""
    vouched: Floats
    """The share of its removed weight that is confirmed, or a rush of rare first-timers."""

    def __len__(self) -> int:
        return len(self.supports)

    @property
    def removed(self) -> Floats:
        return self.sizes * (1 - self.caps)

    @property
    def is_confirmed(self) -> Mask:
        """Later ratings can be forged too, so they confirm nothing on a thin baseline."""
        return self.by_moderator | self.returned & ~self.is_thin

    def of_item(self, values: np.ndarray) -> Floats:
        """For each incident, the sum of some values over its item's incidents."""
        return _totals(self.items, values)


def add_log_facts(found: Supports, counts: Ints) -> None:
    """For all the incidents of one log or class. `counts` are its own, from `marks.address`."""
    rest = max(counts[BY_LEVEL].sum() - found["size"].sum(), 1)
    singles = (counts[HISTORY, 1] - found["singles"].sum()) / rest
    first_timers = (counts[BY_LEVEL, FIRST_TIMERS:].sum() - found["first_timers"].sum()) / rest
    found["rarity"] = min(slope(singles, *_RARE_SINGLES), slope(first_timers, *_RARE_FIRST_TIMERS))
    dated = np.flatnonzero(counts[DAY, 1:])
    found["log_days"] = np.ptp(dated) + 1 if len(dated) else 1


def judge(found: Supports, groups: Ints) -> Verdicts:
    """Incidents with one number in `groups` were found among the same ratings."""
    size, confirmed, later, days = (found[name] for name in ("size", "confirmed", "later", "days"))
    wanted = np.maximum(found["proven"], (size - found["expected"]) * confirmed / size)
    throwaways = found["rarity"] * slope(found["dominance"], *_MOSTLY_FIRST_TIMERS)
    exempt = np.minimum(np.maximum(confirmed, throwaways * found["first_timers"]), wanted)
    limited = np.minimum(wanted - exempt, found["baseline"])
    room = _MOST_SHARE * (found["item_ratings"] - _totals(groups, exempt))
    allowed = exempt + limited * room / np.maximum(_totals(groups, limited), room)

    (side, doubt), (surplus, errors) = _later_side(found), _more_agreeing(found)
    settled = np.minimum(confirmed, exempt)
    restorable, siding = allowed - settled, np.nan_to_num(slope(side - doubt, *_SIDING))
    earned = np.maximum(siding * restorable, _RESTORED_EACH * surplus * slope(errors, *_MORE_AGREE))
    most = np.minimum(restorable, _RESTORED_EACH * np.maximum(found["agreeing"] - 1, 0))
    rush = np.minimum(slope(days, *_RUSH_DAYS), slope(days / found["log_days"], *_RUSH_SHARE))
    # A crowd that flows in over the item's life has no "after" to return in.
    has_ended = (later >= _FEWEST_LATER) & (rush > 0)
    return Verdicts(
        found,
        found["item"].copy(),
        size.copy(),
        caps=_rounded(1 - (allowed - np.minimum(earned, most)) / size),
        by_moderator=2 * confirmed > size,
        returned=has_ended & (errors <= _CLEARLY_MORE) & (side + doubt < sum(_SIDING) / 2),
        is_thin=allowed < wanted - 1,
        is_backed=(2 * earned > restorable) & (found["agreeing"] >= _FEWEST_LATER),
        vouched=(settled + (exempt - settled) * rush) / np.where(allowed, allowed, 1),
    )


def _totals(groups: Ints, values: np.ndarray) -> Floats:
    places = np.unique(groups, return_inverse=True)[1]
    return np.bincount(places, values)[places].astype(np.float64)


def _later_side(found: Supports) -> tuple[Floats, Floats]:
    """Where later raters lie, from 0 at the earlier mean to 1 at the incident's, and its standard
    error. The first is NaN if there are none."""
    sign = np.where(found["is_down"], -1, 1)
    gap = np.maximum(sign * (found["mean"] - found["earlier_mean"]), DEVIATION / 2)
    error = DEVIATION * np.sqrt(_inverse_sizes(found))
    return 1 - sign * (found["mean"] - found["later_mean"]) / gap, error / gap


def _more_agreeing(found: Supports) -> tuple[Floats, Floats]:
    """The later ratings that agree, beyond those that the earlier share explains: as a count, and
    in standard errors. Unlike their mean, the count cannot be drowned by later fakes."""
    later, agreeing = found["later"], found["agreeing"]
    before = (found["agreed"] + 0.5) / (found["earlier"] + 1)
    gap = 2 * (np.arcsin(np.sqrt(agreeing / np.maximum(later, 1))) - np.arcsin(np.sqrt(before)))
    return agreeing - later * before, gap / np.sqrt(_inverse_sizes(found) + DRIFT)


def _inverse_sizes(found: Supports) -> Floats:
    """1 / n summed over the later and the earlier ratings, which include an imaginary one."""
    return 1 / np.maximum(found["later"], 1) + 1 / (found["earlier"] + 1)


def _rounded(caps: Floats) -> Floats:
    fractions, exponents = np.frexp(np.maximum(caps, _LEAST_CAP))
    return np.ldexp(np.rint(fractions * 2**_CAP_BITS), exponents - _CAP_BITS)


NO_VERDICTS = judge(np.zeros(0, SUPPORT), np.zeros(0, np.int64))
