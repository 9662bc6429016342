"""What every verdict shares: who is compared with whom, and how much evidence a flag needs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrep.classes import OTHER, UNKNOWN, Classes
from distrep.commands.audit.measures import LEVEL
from distrep.commands.audit.results import Verdict

FOUR_FIFTHS = Fraction(4, 5)
"""The bound of the United States' Uniform Guidelines on Employee Selection Procedures."""
REFERENCE_SHARE = Fraction(2, 100)
"""A class with a smaller share of the rows is judged, but no other is set against it. Local Law
144 lets an auditor leave out the same share."""

WITHHELD = "withheld, since subtraction would reveal a few people"

CHANCE = "chance could put it on either side of the bound"
UNPROVEN = "it is past the bound, but too few cases show it for the number of tests made"
SET_ASIDE = "the rows set aside could take it past the bound"

_NO_ANSWER = re.compile(
    r"(i(['’]d)? )?((prefer(s|red)?|(would )?rather|choose|chose) not"
    r"|(do not|don['’]?t) (wish|want|know))\b.*"
    r"|(i )?(decline[sd]?|refuse[sd]?)( to .*)?"
    r"|(.* )?(not|un) ?(disclosed?|stated?|specif(y|ied)|answer(ed)?|provided?|reported|recorded"
    r"|known|given|available|applicable)"
    r"|no (answer|response)|information not provided.*|missing|withheld|opt(ed)? out"
)


def is_an_answer(name: str) -> bool:
    """False for a pool, and for people who did not say, in any column of a crossing."""
    parts = (re.sub(r"[\s_-]+", " ", part).strip(" .()") for part in name.casefold().split("+"))
    return name not in (OTHER, UNKNOWN) and not any(map(_NO_ANSWER.fullmatch, parts))


def large(classes: list[int], rows: NDArray) -> list[int]:
    """Those with enough of the rows to be the reference, or else the largest."""
    large = [i for i in classes if int(rows[i]) >= REFERENCE_SHARE * int(rows.sum())]
    return large or sorted(classes, key=lambda i: -rows[i])[:1]


@dataclass(frozen=True)
class Rule:
    min_ratio: Fraction = FOUR_FIFTHS
    by_interval: bool = False
    """Whether a flag needs the whole interval past the bound, and not only the figure."""
    families: int = 1
    """The figures that get verdicts, over all attributes. They share `LEVEL` equally."""
    set_aside: int = 0
    """Rows that could not be read, and that may be of any class and any outcome."""

    def adjusted(self, p: Any, judged: int, candidates: int) -> Any:
        """Bonferroni's bound. Any candidate might have come out best, so all its pairs count."""
        pairs = comb(judged, 2) - comb(max(judged - candidates, 0), 2)
        return np.minimum(1.0, p * pairs * self.families)

    def flags(self, is_past: Any, all_past: Any, p_adjusted: Any) -> Any:
        """`is_past` says if the figure is past the bound, and `all_past` if its interval is."""
        return (all_past if self.by_interval else is_past) & (p_adjusted < LEVEL)


def verdict_of(
    flagged: bool, all_past: bool, all_within: bool, within_at_worst: bool
) -> tuple[Verdict, str | None]:
    """The verdict, with the reason if it cannot be told."""
    if flagged:
        return "flagged", None
    if within_at_worst:
        return "not flagged", None
    return "cannot tell", SET_ASIDE if all_within else UNPROVEN if all_past else CHANCE


def judged_classes(classes: Classes, whole: NDArray, hidden: Mapping[int, str]) -> list[int]:
    """A withheld class still gets a verdict. For a few rows, even that would reveal too much."""
    return [i for i in classes.compared if hidden.get(i, WITHHELD) == WITHHELD and whole[i] > 0]
