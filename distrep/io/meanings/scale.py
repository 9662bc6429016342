"""Reads the rating scale from the ratings, and notices codes that stand among real numbers."""

import re
from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from distrep.errors import InputError
from distrep.io.tally import Extent, Levels

MAX_STRAY_LEVELS = 3
"""Surveys use up to three codes for no answer, such as 97, 98 and 99."""
MANY_RATINGS = 50
"""From this many on, a gap between levels is no longer put down to chance."""
_RATINGS_TO_SHOW_A_SCALE = 100
"""A file with fewer may lack the top of its scale by chance."""
_USUAL_TOPS = (1, 5, 10, 20, 100)
"""The ends of the scales in common use. Files of counts or scores end anywhere."""


def read_scale(levels: Levels, location: str, zero_is_settled: bool) -> tuple[float, float]:
    lowest, highest = levels.lowest, levels.highest
    if (stray := _stray(levels)) is not None:
        raise InputError(
            f"The rating {stray:g} in {location} lies far from the others, and would stretch the "
            f"scale. If it means 'not rated', add --unrated {stray:g} to any others. Otherwise "
            "give the true scale with --scale LO:HI; ratings outside it then count as invalid."
        )
    if lowest == 0 and not zero_is_settled:
        raise InputError(
            f"The lowest rating in {location} is 0, which some logs use for 'not rated'. Give "
            f"--unrated 0 if this one does, or --scale 0:{highest or 1:g} if 0 is a rating."
        )
    if highest - min(lowest, 0) == 0:
        raise InputError(f"Every rating in {location} is {highest:g}. Give --scale LO:HI.")
    return lowest, highest


def refuse_two_scales(files: Mapping[str, Extent]) -> None:
    """A file whose ratings all lie above those of another may just be a part of a sorted log."""
    tops: dict[float, tuple[float, str]] = {}
    for name, (count, lowest, highest) in files.items():
        if count >= _RATINGS_TO_SHOW_A_SCALE and lowest < highest and highest in _USUAL_TOPS:
            tops[highest] = min(tops.get(highest, (lowest, name)), (lowest, name))
    for low, high in combinations(sorted(tops), 2):
        if tops[high][0] < low or low == 1:
            raise InputError(
                f"The ratings of {tops[low][1]} end at {low:g}, and those of {tops[high][1]} at "
                f"{high:g}. Convert them to one scale or, if they are on one, give it with --scale."
            )


def _stray(levels: Levels) -> float | None:
    values = sorted(levels.counts)
    counts = [levels.counts[value] for value in values]
    if _top_is_stray(values, counts):
        return levels.highest
    if levels.lowest >= 0:  # Ratings are measured from zero, so a low value stretches nothing.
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
        # A value above any usual scale, and far above the rest, needs no more evidence.
        if len(body) > 1 and values[cut] > 10 and gap > 2 * reach:
            return True
        if len(body) > 2 and (ordinary := sum(counts[:cut])) >= MANY_RATINGS:
            step, rare = np.diff(body).max(), sum(counts[cut:]) <= ordinary / 100
            stepped = len(body) <= 21 and values[-1] not in (5, 10, 100)
            # Otherwise the gap must be most of the scale, as for 9 above 1 to 5. Or the value
            # must be rare, skip a level of a scale of up to 21 steps, and be no usual top.
            if gap > 2 * step and gap >= 0.75 * reach:
                return True
            if stepped and rare and gap >= 2 * step:
                return True
    return False


def refuse_code_in_bins(name: str, edges: Sequence[float], levels: Levels) -> None:
    """A repeated 999 or -1, apart from the other values, is likely to mean 'unknown'."""
    rising = sorted(levels.counts)
    for value, found in ((levels.highest, rising[::-1]), (levels.lowest, rising)):
        for cut in range(1, min(len(found), MAX_STRAY_LEVELS + 1)):
            codes, rest = found[:cut], found[cut:]
            # An edge on the value's side of the gap was put there to set it apart.
            middle = (codes[-1] + rest[0]) / 2
            middle = max(middle, 0) if value < 0 <= rest[0] else middle
            is_cut = bisect(edges, value) == bisect(edges, middle)
            if is_cut and levels.counts[codes[0]] > 1 and _are_codes(value, codes, rest):
                raise InputError(
                    f"Many values of {name!r} are {value:.12g}, far from the rest. If that is a "
                    f"code, give --unknown {name}={value:.12g}. If not, set it apart with an edge "
                    "next to it in --bins."
                )


def _are_codes(value: float, codes: list[float], rest: list[float]) -> bool:
    """`codes` begin at the extreme `value`. They may be a short run, such as 99 and 98."""
    gap, spread = abs(codes[-1] - rest[0]), abs(rest[0] - rest[-1])
    if len(codes) > 1 and (abs(codes[0] - codes[-1]) > 2 or gap <= 1):
        return False
    # Nines and repeated digits are the usual codes, so a small gap is enough for them.
    is_code = re.fullmatch(r"99|99+[78]|-?(\d)\1\1+", f"{value:.12g}") and gap > spread / 10
    is_flag = value in (*range(-9, 0), -99) and rest[0] >= 0 and rest[-1] > -2 * value
    # Any other value needs ten levels beside it, and a gap of half their range.
    return bool(is_code) or is_flag or (len(rest) >= 10 and gap > spread / 2)
