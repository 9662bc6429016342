"""The four-fifths screen: which class is the reference, and how each other class compares."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import comb
from typing import Any

from distrep.auditing import rates
from distrep.auditing.rates import Rate
from distrep.auditing.results import Interval, Verdict
from distrep.classes import OTHER, UNKNOWN, Classes

FOUR_FIFTHS = Fraction(4, 5)
LEVEL = 0.05
REFERENCE_SHARE = Fraction(2, 100)
"""A class with a smaller share of the rows is judged, but is not picked as the reference."""

_NO_ANSWER = re.compile(
    r"(i )?((prefer(s|red)?|(would )?rather|choose|chose) not|(do not|don['’]?t) (wish|want))\b.*"
    r"|(decline[sd]?|refuse[sd]?)( to .*)?"
    r"|(not|did not|un) ?(disclosed?|stated?|specif(y|ied)|answer(ed)?|provided?|reported|known)"
    r"|no (answer|response)|information not provided.*|unknown|missing"
)


def is_an_answer(name: str) -> bool:
    """False for a pool, and for people who did not say, in any column of a crossing."""
    parts = (re.sub(r"[\s_-]+", " ", part).strip(" .()") for part in name.casefold().split("+"))
    return name not in (OTHER, UNKNOWN) and not any(map(_NO_ANSWER.fullmatch, parts))


def judge(interval: Interval, p_adjusted: float) -> Verdict:
    if interval[1] < FOUR_FIFTHS and p_adjusted < LEVEL:
        return "flagged"
    return "not flagged" if interval[0] >= FOUR_FIFTHS else "cannot tell"


@dataclass(frozen=True)
class Screen:
    """One rate of every class, set against the reference's."""

    classes: Classes
    rate: Rate
    hidden: Mapping[int, str]
    """The classes whose figures may not be shown, each with the reason."""
    judged: list[int]
    reference: int | None
    comparisons: int
    """How many gaps could have come out by chance."""

    @classmethod
    def of(
        cls, classes: Classes, rate: Rate, hidden: Mapping[int, str], chosen: int | None
    ) -> "Screen":
        judged = [index for index in classes.compared if rate.whole[index] > 0]
        if chosen is not None:
            return cls(classes, rate, hidden, judged, chosen, len(judged) - 1)
        sizes = classes.sizes
        answers = [i for i in judged if i not in hidden and is_an_answer(classes.names[i])]
        large = [i for i in answers if sizes[i] >= REFERENCE_SHARE * sum(sizes)]
        candidates = large or sorted(answers, key=lambda i: -sizes[i])[:1]
        reference = max(candidates, key=lambda i: (_exact(rate.at(i)), sizes[i]), default=None)
        # Any candidate might have come out highest, so every pair that includes one counts.
        pairs = comb(len(judged), 2) - comb(len(judged) - len(candidates), 2)
        return cls(classes, rate, hidden, judged, reference, pairs)

    @property
    def why_no_ratios(self) -> str | None:
        if len(self.judged) < 2:
            return "there is no other class to compare with"
        if self.reference is None:
            return "no class can be the reference"
        if self.reference in self.hidden or not self.rate.part[self.reference] > 0:
            return "the reference class has no favourable outcome"
        return None

    @property
    def reference_name(self) -> str | None:
        if self.why_no_ratios or self.reference is None:
            return None
        return self.classes.names[self.reference]

    def adjusted(self, p: float) -> float:
        """Bonferroni's bound."""
        return min(1.0, p * self.comparisons)

    def fields(self, index: int) -> dict[str, Any]:
        """One class's part of a `Screened` record. Of a hidden class, only the verdict."""
        figures = self._figures(index)
        if index not in self.hidden:
            return figures
        verdict = figures.get("verdict", "cannot tell")
        reasons = {"impact_ratio": self.hidden[index]}
        return {"verdict": verdict, "intervals": {}, "undefined": reasons}

    def _figures(self, index: int) -> dict[str, Any]:
        own = self.rate.at(index)
        if not own.whole > 0:
            return {"intervals": {}, "undefined": {"impact_ratio": "it has no row to count"}}
        figures = {"favorable_rate": own.value, "intervals": {"favorable_rate": own.interval}}
        unknown = self.classes.names[index] == UNKNOWN
        reason = "people of unknown class are not compared" if unknown else self.why_no_ratios
        if reason or index not in self.judged:
            return figures | {"undefined": {"impact_ratio": reason}}
        reference = self.rate.at(self.reference)
        ratio, interval, p = _exact(own) / _exact(reference), (1.0, 1.0), 1.0
        if index != self.reference:
            interval = rates.ratio_interval(own, reference)
            p = rates.p_of_equal_rates(own, reference)
            figures |= {"p": p, "p_adjusted": self.adjusted(p)}
        figures["intervals"]["impact_ratio"] = interval
        return figures | {
            "impact_ratio": float(ratio),
            "below_four_fifths": ratio < FOUR_FIFTHS,
            "verdict": judge(interval, self.adjusted(p)),
            "clearly_favored": interval[0] > 1 / FOUR_FIFTHS and self.adjusted(p) < LEVEL,
            "undefined": {},
        }


def _exact(rate: Rate) -> Fraction:
    """In floats, 60/100 against 75/100 is just under four-fifths."""
    return Fraction(float(rate.part)) / Fraction(float(rate.whole))
