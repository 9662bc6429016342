"""The four-fifths screen among cases that share a value of the control column."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from distrep.commands.audit.figures.impact import Screen
from distrep.commands.audit.figures.publication import FEW_SHARED, Strata
from distrep.fairness import rates
from distrep.fairness.rates import Rate
from distrep.fairness.results import Interval

NOTHING_SHARED = "the reference has no favourable outcome among cases with a value that both have"


@dataclass(frozen=True)
class Control:
    screen: Screen
    rate: Rate
    """Shaped [stratum, class]."""
    shown: Callable[[int, int], Strata]
    """How much the privacy rule lets a comparison of two classes show."""

    def add_to(self, fields: dict[str, Any], index: int) -> None:
        """Extend the fields that the screen gave a class. Without a ratio, only by a verdict."""
        reference, undefined = self.screen.reference, fields["undefined"]
        if "impact_ratio" not in fields:
            undefined["controlled_ratio"] = undefined["impact_ratio"]
        if reference is None or self.screen.why_no_ratios or index not in self.screen.judged:
            return
        found, shown = self._compare(index, reference), self.shown(index, reference)
        fields["controlled_verdict"] = "cannot tell"
        if found is None or shown.too_few:
            undefined.setdefault("controlled_ratio", FEW_SHARED if found else NOTHING_SHARED)
        else:
            fields["controlled_verdict"] = self.screen.verdict(index, *found)[0]
            if "impact_ratio" in fields:
                ratio, interval = shown.figure(*found[:2])
                fields["controlled_ratio"], fields["intervals"]["controlled_ratio"] = (
                    ratio,
                    interval,
                )
        if fields["controlled_verdict"] != "flagged" and self._leader is not None:
            found, shown = self._compare(index, self._leader), self.shown(index, self._leader)
            if found and not shown.too_few and self.screen.verdict(index, *found)[0] == "flagged":
                fields["controlled_verdict"] = "flagged"
                fields["controlled_against"] = self.screen.classes.names[self._leader]

    @cached_property
    def _leader(self) -> int | None:
        """The class that does most clearly better than the reference within strata, if any does.

        The reference is picked on overall rates, and the control can reverse their order.
        """
        found = {i: self._compare(self.screen.reference, i) for i in self.screen.candidates}
        ahead = {i: one[1][1] for i, one in found.items() if one and one[1][1] < 1}
        return min(ahead, key=ahead.__getitem__, default=None)

    def _compare(self, index: int | None, other: int) -> tuple[float, Interval, float] | None:
        if index == other:
            return 1, (1, 1), 1
        return rates.mantel_haenszel(self.rate.at((..., index)), self.rate.at((..., other)))
