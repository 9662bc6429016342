"""The four-fifths screen: which class is the reference, and how each other class compares."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import comb
from typing import Any

from numpy.typing import NDArray

from distrep.classes import OTHER, UNKNOWN, Classes
from distrep.commands.audit.results import Verdict
from distrep.fairness import rates
from distrep.fairness.rates import Rate
from distrep.fairness.results import Interval

FOUR_FIFTHS = Fraction(4, 5)
LEVEL = 0.05
REFERENCE_SHARE = Fraction(2, 100)
"""A class with a smaller share of the rows is judged, but is not picked as the reference."""

WITHHELD = "withheld, since subtraction would reveal a smaller class"
REFERENCE_WITHHELD = "the reference’s figures are withheld"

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


@dataclass(frozen=True)
class Screen:
    """One rate of every class, set against the reference's."""

    classes: Classes
    rate: Rate
    rows: NDArray
    """Those of each class that the rate counts."""
    hidden: Mapping[int, str]
    """The classes whose figures may not be shown, each with the reason."""
    judged: list[int]
    candidates: list[int]
    """The classes that could be the reference."""
    set_aside: int
    """Rows that could not be read, and that may be of any class and any outcome."""

    @classmethod
    def of(
        cls,
        classes: Classes,
        rate: Rate,
        rows: NDArray,
        hidden: Mapping[int, str],
        chosen: int | None = None,
        set_aside: int = 0,
    ) -> "Screen":
        # Of a few rows, even a verdict would tell what happened to them.
        counted = [i for i in classes.compared if hidden.get(i, WITHHELD) == WITHHELD]
        judged = [i for i in counted if rate.whole[i] > 0]
        answers = [i for i in judged if is_an_answer(classes.names[i])]
        candidates = _large(answers, rows) if chosen is None else [chosen]
        screen = cls(classes, rate, rows, hidden, judged, candidates, set_aside)
        if chosen is None and screen.reference in hidden:
            # A withheld reference allows no ratios, so another serves unless it would hide a flag.
            shown = [i for i in answers if i not in hidden]
            other = replace(screen, candidates=_large(shown, rows))
            if screen.flagged <= other.flagged:
                return other
        return screen

    @cached_property
    def reference(self) -> int | None:
        counted = (i for i in self.candidates if i in self.judged)
        return max(counted, key=lambda i: (_exact(self.rate.at(i)), self.rows[i]), default=None)

    @property
    def flagged(self) -> set[int]:
        return {index for index in self.judged if self.fields(index)["verdict"] == "flagged"}

    @property
    def why_no_ratios(self) -> str | None:
        if len(self.judged) < 2:
            return "there is no other class to compare with"
        if self.reference is None:
            return "no class can be the reference"
        if not self.rate.part[self.reference] > 0:
            return "the reference class has no favourable outcome"
        return None

    @property
    def reference_name(self) -> str | None:
        if self.why_no_ratios or self.reference is None:
            return None
        return self.classes.names[self.reference]

    def adjusted(self, p: float) -> float:
        """Bonferroni's bound. Any candidate might have come out highest, so all its pairs count."""
        pairs = comb(len(self.judged), 2) - comb(len(self.judged) - len(self.candidates), 2)
        return min(1.0, p * pairs)

    def verdict(self, index: int, interval: Interval, p: float) -> Verdict:
        if interval[1] < FOUR_FIFTHS and self.adjusted(p) < LEVEL:
            return "flagged"
        return (
            "not flagged" if interval[0] * self._at_worst(index) >= FOUR_FIFTHS else "cannot tell"
        )

    def fields(self, index: int) -> dict[str, Any]:
        """One class's part of a `Screened` record. Of a hidden class, only the verdict."""
        figures = self._figures(index)
        verdict = {"verdict": figures.get("verdict", "cannot tell")}
        if index in self.hidden:
            return verdict | {"intervals": {}, "undefined": {"impact_ratio": self.hidden[index]}}
        if self.reference in self.hidden and "impact_ratio" in figures:
            return verdict | self._own(index) | {"undefined": {"impact_ratio": REFERENCE_WITHHELD}}
        return figures | verdict

    def _own(self, index: int) -> dict[str, Any]:
        own = self.rate.at(index)
        return {"favorable_rate": own.value, "intervals": {"favorable_rate": own.interval}}

    def _figures(self, index: int) -> dict[str, Any]:
        own = self.rate.at(index)
        if not own.whole > 0:
            return {"intervals": {}, "undefined": {"impact_ratio": "it has no row to count"}}
        figures, unknown = self._own(index), self.classes.names[index] == UNKNOWN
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
            "verdict": self.verdict(index, interval, p),
            "clearly_favored": interval[0] > 1 / FOUR_FIFTHS and self.adjusted(p) < LEVEL,
            "undefined": {},
        }

    def _at_worst(self, index: int) -> float:
        """The share of a ratio that is left if the rows set aside all tell against this class.

        They may be its own and unfavourable, or the reference's and favourable.
        """
        if not self.set_aside or index == self.reference:
            return 1
        own, theirs = self.rows[index], self.rows[self.reference]
        rate = self.rate.at(self.reference).value
        highest = (rate * theirs + self.set_aside) / (theirs + self.set_aside)
        return float(own / (own + self.set_aside) * rate / highest)


def _large(classes: list[int], rows: NDArray) -> list[int]:
    """Those with enough of the rows to be the reference, or else the largest."""
    large = [i for i in classes if int(rows[i]) >= REFERENCE_SHARE * int(rows.sum())]
    return large or sorted(classes, key=lambda i: -rows[i])[:1]


def _exact(rate: Rate) -> Fraction:
    """In floats, 60/100 against 75/100 is just under four-fifths."""
    return Fraction(float(rate.part)) / Fraction(float(rate.whole))
