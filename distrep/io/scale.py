"""Reads the rating scale from the ratings, and notices codes that stand among real numbers."""

import math
import re
from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from distrep.errors import InputError

MAX_STRAY_LEVELS = 3
MANY_RATINGS = 50
"""From this many on, a gap between levels is no longer put down to chance."""
_FEW_LEVELS = 12
_STRIDE = 1 << 17


@dataclass(frozen=True)
class Levels:
    """The exact extremes of some ratings, and their counts to eight significant bits."""

    lowest: float = math.inf
    highest: float = -math.inf
    counts: Mapping[float, int] = field(default_factory=dict)

    @classmethod
    def of(cls, ratings: np.ndarray) -> Self:
        if not len(ratings):
            return cls()
        counts: Counter[int] = Counter()
        for start in range(0, len(ratings), _STRIDE):  # In strides that stay in the cache.
            with np.errstate(over="ignore"):
                single = ratings[start : start + _STRIDE].astype(np.float32, copy=False)
            counts.update(_count((single.view(np.uint32) >> 16).astype(np.uint16), list(counts)))
        levels: dict[float, int] = {}
        for top_bits, count in counts.items():  # Both zeros become one level.
            level = float(np.uint32(top_bits << 16).view(np.float32))
            levels[level] = levels.get(level, 0) + count
        return cls(float(ratings.min()), float(ratings.max()), levels)

    def __add__(self, other: "Levels") -> "Levels":
        counts = dict(Counter(self.counts) + Counter(other.counts))
        return Levels(min(self.lowest, other.lowest), max(self.highest, other.highest), counts)


def _count(keys: np.ndarray, expected: list[int]) -> dict[int, int]:
    """Comparing with each of a few expected keys is three times as fast as a histogram."""
    if len(expected) <= _FEW_LEVELS:
        counts = {key: int(np.count_nonzero(keys == key)) for key in expected}
        if sum(counts.values()) == len(keys):
            return counts
    found = np.bincount(keys)
    met = np.flatnonzero(found > 0)
    return dict(zip(met.tolist(), found[met].tolist(), strict=True))


def read_scale(levels: Levels, location: str, zero_is_settled: bool) -> tuple[float, float]:
    lowest, highest = levels.lowest, levels.highest
    if (stray := _stray(levels)) is not None:
        raise InputError(
            f"The rating {stray:g} in {location} lies far from the others, and would stretch the "
            f"scale. If it means 'not rated', give --unrated {stray:g}. Otherwise give the true "
            "scale with --scale LO:HI; ratings outside it then count as invalid."
        )
    if lowest == 0 and not zero_is_settled:
        raise InputError(
            f"The lowest rating in {location} is 0, which some logs use for 'not rated'. Give "
            f"--unrated 0 if this one does, or --scale 0:{highest or 1:g} if 0 is a rating."
        )
    if highest - min(lowest, 0) == 0:
        raise InputError(f"Every rating in {location} is {highest:g}. Give --scale LO:HI.")
    return lowest, highest


def _stray(levels: Levels) -> float | None:
    values = sorted(levels.counts)
    counts = [levels.counts[value] for value in values]
    if _top_is_stray(values, counts):
        return levels.highest
    if levels.lowest >= 0:  # A low end above zero has no bearing on the result.
        return None
    # A lone -1 under 1 to 5 is a code for 'not rated'; under 0 and 1 it is a vote.
    lone = len(values) > 2 and values[1] >= 0 and values[-1] > -2 * values[0]
    mirrored = [-value for value in reversed(values)]
    return levels.lowest if lone or _top_is_stray(mirrored, counts[::-1]) else None


def _top_is_stray(values: list[float], counts: list[int]) -> bool:
    """Whether the last few levels stand apart from the body of the ratings."""
    for cut in range(max(len(values) - MAX_STRAY_LEVELS, 1), len(values)):
        body, gap = values[:cut], values[cut] - values[cut - 1]
        reach = max(body[-1], 0) - min(body[0], 0)
        if len(body) > 1 and values[cut] > 10 and gap > 2 * reach:
            return True
        if len(body) > 2 and (ordinary := sum(counts[:cut])) >= MANY_RATINGS:
            step, rare = np.diff(body).max(), sum(counts[cut:]) <= ordinary / 100
            stepped = len(body) <= 21 and values[-1] not in (5, 10, 100)
            if gap > 2 * step and gap >= 0.75 * reach:
                return True
            if stepped and rare and gap >= 2 * step:
                return True
    return False


def refuse_code_in_bins(name: str, edges: Sequence[float], levels: Levels) -> None:
    """A repeated 999 or -1, apart from the other values, is likely to mean 'unknown'."""
    rising = sorted(levels.counts)
    for value, (level, *rest) in ((levels.highest, rising[::-1]), (levels.lowest, rising)):
        if not rest or levels.counts[level] < 2 or bisect(edges, value) != bisect(edges, rest[0]):
            continue
        gap, spread = abs(level - rest[0]), abs(rest[0] - rest[-1])
        is_code = (
            bool(re.fullmatch(r"99|99+[78]|-?(\d)\1\1+", f"{value:.12g}")) and gap > spread / 10
        )
        is_flag = value in (-1, -9, -99) and rest[0] >= 0 and rest[-1] > -2 * value
        if is_code or is_flag or (len(rest) >= 10 and gap > spread / 2):
            raise InputError(
                f"Many values of {name!r} are {value:.12g}, far from the rest. If that is a code, "
                f"give --unknown {name}={value:.12g}. If not, set it apart with an edge in --bins."
            )
