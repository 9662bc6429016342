"""The four-fifths screen: which class is the reference, and how each other class compares."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from distrep.classes import UNKNOWN, Classes
from distrep.commands.audit.figures.rule import (
    FOUR_FIFTHS,
    Rule,
    is_an_answer,
    judged_classes,
    large,
    verdict_of,
)
from distrep.commands.audit.results import Verdict
from distrep.fairness import rates
from distrep.fairness.rates import Rate
from distrep.fairness.results import Interval

REFERENCE_WITHHELD = "the reference’s figures are withheld"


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
    rule: Rule

    @classmethod
    def of(
        cls,
        classes: Classes,
        rate: Rate,
        rows: NDArray,
        hidden: Mapping[int, str],
        rule: Rule,
        chosen: int | None = None,
    ) -> "Screen":
        judged = judged_classes(classes, rate.whole, hidden)
        answers = [i for i in judged if is_an_answer(classes.names[i])]
        candidates = large(answers, rows) if chosen is None else [chosen]
        screen = cls(classes, rate, rows, hidden, judged, candidates, rule)
        if chosen is None and screen.reference in hidden:
            # A withheld reference allows no ratios, so another serves unless it would hide a flag.
            shown = [i for i in answers if i not in hidden]
            other = replace(screen, candidates=large(shown, rows))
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
        return float(self.rule.adjusted(p, len(self.judged), len(self.candidates)))

    def verdict(
        self, index: int, ratio: float | Fraction, interval: Interval, p: float
    ) -> tuple[Verdict, str | None]:
        bound, (low, high) = self.rule.min_ratio, map(float, interval)
        flagged = self.rule.flags(ratio < bound, high < bound, self.adjusted(p))
        return verdict_of(flagged, high < bound, low >= bound, low * self._at_worst(index) >= bound)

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
            p = own.p_against(reference)
            figures |= {"p": p, "p_adjusted": self.adjusted(p)}
        figures["intervals"]["impact_ratio"] = interval
        verdict, reason = self.verdict(index, ratio, interval, p)
        inverse = 1 / self.rule.min_ratio
        return figures | {
            "impact_ratio": float(ratio),
            "below_four_fifths": ratio < FOUR_FIFTHS,
            "verdict": verdict,
            "reason": reason,
            "clearly_favored": self.rule.flags(
                ratio > inverse, interval[0] > inverse, self.adjusted(p)
            ),
            "undefined": {},
        }

    def _at_worst(self, index: int) -> float:
        """The share of a ratio that is left if the rows set aside all tell against this class.

        They may be its own and unfavourable, or the reference's and favourable.
        """
        if not (lost := self.rule.set_aside) or index == self.reference:
            return 1
        own, theirs = self.rows[index], self.rows[self.reference]
        rate = self.rate.at(self.reference).value
        highest = (rate * theirs + lost) / (theirs + lost)
        return float(own / (own + lost) * rate / highest)


def _exact(rate: Rate) -> Fraction:
    """In floats, 60/100 against 75/100 is just under four-fifths."""
    return Fraction(float(rate.part)) / Fraction(float(rate.whole))
