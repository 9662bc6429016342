"""Verdicts on each class: its impact ratio, and its gaps to better classes in other figures."""

import re
from collections.abc import Container
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import comb
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.classes import OTHER, UNKNOWN, Classes
from distrep.commands.audit.measures import FOUR_FIFTHS
from distrep.commands.audit.results import REFERENCE_WITHHELD, WITHHELD, JudgedGap, Verdict
from distrep.fairness import rates
from distrep.fairness.assessment import Fields, Reasons
from distrep.fairness.means import Mean
from distrep.fairness.privacy import blurred
from distrep.fairness.rates import LEVEL, Rate, share
from distrep.fairness.results import Interval

REFERENCE_SHARE = Fraction(2, 100)
"""A class with a smaller share of the rows is judged, but no other is set against it. Local Law
144 lets an auditor leave out the same share."""

CHANCE = "chance could put it on either side of the bound"
UNPROVEN = "it is past the bound, but too few cases show it for the number of tests made"
SET_ASIDE = "the rows set aside could take it past the bound"
FEW_SHARED = "too few cases have a value of the control that both classes have"
NOTHING_SHARED = "the reference has no favourable outcome among cases with a value that both have"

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


class Rule(NamedTuple):
    min_ratio: Fraction
    by_interval: bool
    """Whether a flag needs the whole interval past the bound, and not only the figure."""
    families: int
    """The figures that get verdicts, over all attributes. They share `LEVEL` equally."""
    set_aside: int
    """Rows that could not be read, and that may be of any class and any outcome."""


def _verdict(
    flagged: bool, all_past: bool, all_within: bool, within_at_worst: bool
) -> tuple[Verdict, str | None]:
    """With the reason, if it cannot be told."""
    if flagged or within_at_worst:
        return "flagged" if flagged else "not flagged", None
    return "cannot tell", SET_ASIDE if all_within else UNPROVEN if all_past else CHANCE


@dataclass(frozen=True)
class Comparison:
    """One figure of all classes: who is set against whom, and how much evidence a flag needs."""

    classes: Classes
    figure: Any
    """A `Rate` or a `Mean`, shaped [stratum, class]."""
    rows: NDArray
    """Those that the figure counts, in the same shape."""
    hidden: Reasons
    """The classes whose figure may not be shown."""
    rule: Rule
    by_stratum: Any = field(default=None, kw_only=True)
    """With a control: `figure`, as comparisons within strata take it."""

    @cached_property
    def pooled(self) -> Any:
        return self.figure.pooled()

    @cached_property
    def judged(self) -> list[int]:
        """A withheld class still gets a verdict. For a few rows, even that would tell too much."""
        counted = (i for i in self.classes.compared if self.pooled.whole[i] > 0)
        return [i for i in counted if self.hidden.get(i, WITHHELD) == WITHHELD]

    @cached_property
    def candidates(self) -> list[int]:
        """The classes that others may be set against."""
        return self._large(self.judged)

    def _large(self, among: list[int]) -> list[int]:
        """The answers with enough of the rows, or else the largest one."""
        rows = self.rows.sum(axis=0)
        answers = [i for i in among if is_an_answer(self.classes.names[i])]
        large = [i for i in answers if int(rows[i]) >= REFERENCE_SHARE * int(rows.sum())]
        return large or sorted(answers, key=lambda i: -rows[i])[:1]

    def _adjusted(self, p: Any) -> Any:
        """Bonferroni's bound. Any candidate might have come out best, so all its pairs count."""
        others = max(len(self.judged) - len(self.candidates), 0)
        pairs = comb(len(self.judged), 2) - comb(others, 2)
        return np.minimum(1.0, p * pairs * self.rule.families)

    def _flags(self, is_past: Any, all_past: Any, p: Any) -> Any:
        """`is_past` says if the figure is past the bound, and `all_past` if its interval is."""
        return (all_past if self.rule.by_interval else is_past) & (self._adjusted(p) < LEVEL)

    def _share_enough(self, index: int, other: int) -> bool:
        """Whether both have the minimum in the strata that they share."""
        pair = self.rows[:, [index, other]]
        return pair[pair.all(axis=1)].sum(axis=0).min() >= self.classes.minimum


@dataclass(frozen=True)
class ImpactRatios(Comparison):
    """One rate of every class, set against the reference's."""

    named: list[int] | None = None
    """The candidates, where they are not simply the large classes."""

    def settled(self) -> "ImpactRatios":
        """A withheld reference allows no ratios, so another serves unless it would hide a flag."""
        if self.named is not None or self.reference not in self.hidden:
            return self
        other = replace(self, named=self._large([i for i in self.judged if i not in self.hidden]))
        return other if self._flagged() <= other._flagged() else self

    @cached_property
    def candidates(self) -> list[int]:
        return self._large(self.judged) if self.named is None else self.named

    @cached_property
    def reference(self) -> int | None:
        counted, rows = (i for i in self.candidates if i in self.judged), self.rows.sum(axis=0)
        return max(counted, key=lambda i: (_exact(self.pooled.at(i)), rows[i]), default=None)

    @property
    def reference_name(self) -> str | None:
        return None if self._why_no_ratios else self.classes.names[self.reference or 0]

    def add_to(self, fields: Fields, index: int) -> None:
        """One class's part of a `Screened` record. Of a withheld class, only the verdict."""
        own = self.pooled.at(index)
        if index not in self.hidden and own.whole > 0:
            fields.put("favorable_rate", own.value, own.interval)
        if why := self._why_no_ratio(index):
            fields["undefined"]["impact_ratio"] = why
        if not self._judges(index):
            return
        ratio, interval, p = self._overall(index)
        fields["verdict"], reason = self._judge(index, ratio, interval, p)
        other = self.reference
        if fields["verdict"] != "flagged" and (rivals := self._rivals(index)):
            other = min(rivals, key=lambda i: (i in self.hidden, rivals[i]))
            fields["verdict"], fields["against"] = "flagged", self.classes.names[other]
            reason, p = None, rivals[other]
        if why:
            return
        inverse = 1 / self.rule.min_ratio
        fields.put("impact_ratio", float(ratio), interval)
        fields["below_four_fifths"], fields["reason"] = ratio < FOUR_FIFTHS, reason
        fields["clearly_favored"] = self._flags(ratio > inverse, interval[0] > inverse, p)
        if other != index and other not in self.hidden:
            fields["p"], fields["p_adjusted"] = p, self._adjusted(p)

    def add_controlled(self, fields: Fields, index: int, exact: Container[int]) -> None:
        """Extend what `add_to` gave, by the same among cases that share a stratum.

        The ratio is rounded unless both classes are `exact`: their sums by stratum may be known.
        """
        reference, undefined = self.reference or 0, fields["undefined"]
        if "impact_ratio" in undefined:
            undefined["controlled_ratio"] = undefined["impact_ratio"]
        if not self._judges(index):
            return
        verdict: Verdict = "cannot tell"
        if (found := self._within(index, reference)) and self._share_enough(index, reference):
            verdict, _ = self._judge(index, *found)
            if "impact_ratio" in fields:
                is_exact = index in exact and reference in exact
                fields.put("controlled_ratio", *(found[:2] if is_exact else blurred(*found[:2])))
        else:
            undefined.setdefault("controlled_ratio", FEW_SHARED if found else NOTHING_SHARED)
        for rival in self._rivals_within_strata if verdict != "flagged" else ():
            found = self._within(index, rival) if self._share_enough(index, rival) else None
            if found and self._judge(index, *found)[0] == "flagged":
                verdict, fields["controlled_against"] = "flagged", self.classes.names[rival]
                break
        fields["controlled_verdict"] = verdict

    @property
    def _why_no_ratios(self) -> str | None:
        if len(self.judged) < 2:
            return "there is no other class to compare with"
        if self.reference is None:
            return "no class can be the reference"
        if not self.pooled.part[self.reference] > 0:
            return "the reference class has no favourable outcome"
        return None

    def _why_no_ratio(self, index: int) -> str | None:
        if index in self.hidden or not self.pooled.whole[index] > 0:
            return self.hidden.get(index, "it has no row to count")
        if self.classes.names[index] == UNKNOWN:
            return "people of unknown class are not compared"
        withheld = REFERENCE_WITHHELD if self.reference in self.hidden else None
        return self._why_no_ratios or withheld

    def _judges(self, index: int) -> bool:
        return index in self.judged and not self._why_no_ratios

    def _flagged(self) -> set[int]:
        judged = filter(self._judges, self.judged)
        return {
            i
            for i in judged
            if self._judge(i, *self._overall(i))[0] == "flagged" or self._rivals(i)
        }

    def _rivals(self, index: int) -> dict[int, float]:
        """The candidates against which the four-fifths rule flags a class, each with its p-value.

        The reference may be a small class that is best by luck. Against it alone, even a wide gap
        between two large classes would not be significant.
        """
        own, bound = self.pooled.at(index), self.rule.min_ratio
        least = _exact(own) / bound
        ahead = [
            i for i in self.candidates if i in self.judged and _exact(self.pooled.at(i)) > least
        ]
        p = own.p_against(self.pooled.at(ahead))
        return {ahead[k]: p[k] for k in np.flatnonzero(self._flags(True, False, p))}

    def _overall(self, index: int) -> tuple[Fraction, Interval, float]:
        if index == self.reference:
            return Fraction(1), (1, 1), 1
        own, theirs = self.pooled.at(index), self.pooled.at(self.reference)
        interval = rates.ratio_interval(own, theirs)
        return _exact(own) / _exact(theirs), interval, own.p_against(theirs)

    def _within(self, index: int | None, other: int) -> tuple[float, Interval, float] | None:
        if index == other:
            return 1, (1, 1), 1
        return rates.mantel_haenszel(*(self.by_stratum.at((..., i)) for i in (index, other)))

    @cached_property
    def _rivals_within_strata(self) -> list[int]:
        """The candidates, those that do most clearly better than the reference first.

        The reference is picked on overall rates, and the control can reverse their order. The
        interval rule takes only the first, and only if it is clearly better.
        """
        found = {i: self._within(self.reference, i) for i in self.candidates if i != self.reference}
        highest = {i: one[1][1] if one else np.inf for i, one in found.items()}
        rivals = sorted(highest, key=highest.__getitem__)
        return [i for i in rivals[:1] if highest[i] < 1] if self.rule.by_interval else rivals

    def _judge(
        self, index: int, ratio: float | Fraction, interval: Interval, p: float
    ) -> tuple[Verdict, str | None]:
        bound, (low, high) = self.rule.min_ratio, map(float, interval)
        at_worst = low
        if (lost := self.rule.set_aside) and index != self.reference:
            # The rows set aside may be its own and unfavourable, or the reference's and favourable.
            own, theirs = self.rows.sum(axis=0)[[index, self.reference]]
            rate = self.pooled.value[self.reference]
            at_worst *= float(own / (own + lost) * rate * (theirs + lost) / (rate * theirs + lost))
        flagged = self._flags(ratio < bound, high < bound, p)
        return _verdict(flagged, high < bound, low >= bound, at_worst >= bound)


def _exact(rate: Rate) -> Fraction:
    """In floats, 60/100 against 75/100 is just under four-fifths."""
    return Fraction(float(rate.part)) / Fraction(float(rate.whole))


@dataclass(frozen=True)
class Gaps(Comparison):
    """Each class is set against every large one, since the very best may be best by luck."""

    bound: float
    higher_is_better: bool
    is_ratio: bool
    """Whether the bound is a multiple of the better class's figure, and not a difference."""

    def judges(self, index: int) -> bool:
        return index in self.judged and len(self.judged) > 1 and bool(self.candidates)

    def overall(self, index: int) -> JudgedGap:
        others = self.candidates
        own, theirs = self.pooled.at([index] * len(others)), self.pooled.at(others)
        return self._judge(index, others, own, theirs, is_exact=True)

    def within_strata(self, index: int, is_exact: bool) -> JudgedGap:
        """Both classes are standardized to Mantel and Haenszel's weights, n m / (n + m)."""
        figure = self.by_stratum
        counted = figure.whole > 0
        shared = (counted & counted[:, [index]]).any(axis=0)
        others = [i for i in self.candidates if shared[i] and self._share_enough(index, i)]
        if others in ([], [index]) and self.candidates != [index]:
            return JudgedGap(verdict="cannot tell", reason=FEW_SHARED)
        own, theirs = (figure.at((slice(None), i)) for i in ([index] * len(others), others))
        weight = np.nan_to_num(share(own.whole * theirs.whole, own.whole + theirs.whole))
        own, theirs = (one.pooled(np.nan_to_num(share(weight, one.whole))) for one in (own, theirs))
        return self._judge(index, others, own, theirs, is_exact)

    def _judge(
        self, index: int, others: list[int], own: Any, theirs: Any, is_exact: bool
    ) -> JudgedGap:
        """`own` and `theirs` have an entry for each of `others`."""
        upper, lower = (theirs, own) if self.higher_is_better else (own, theirs)
        gap, p = upper.value - lower.value, own.p_against(theirs)
        low, high = rates.difference_interval(
            upper.value, upper.interval, lower.value, lower.interval
        )
        bound = (self.bound - 1) * theirs.value if self.is_ratio else np.full(len(gap), self.bound)
        # Gaps are compared rounded, since 0.8 − 0.7 is over 0.1 in floats, and ties must hold.
        flagged = self._flags((gap - bound).round(12) > 0, low > bound, p)
        rivals = np.array(others) != index
        ahead = rivals & (gap.round(12) > 0)
        # The wide interval of a small class that is behind this one puts it in no doubt.
        doubt = np.abs(own.interval[0 if self.higher_is_better else 1] - own.value)
        passes = within = (np.where(ahead, high, gap + doubt) <= bound)[rivals].all()
        if lost := self.rule.set_aside:
            # This is how far the rows set aside could widen a gap. An amount could be anything.
            reach = lost / (np.minimum(own.size, theirs.size) + lost)
            passes = (high + (np.inf if isinstance(own, Mean) else reach) <= bound)[rivals].all()
        verdict, reason = _verdict(flagged.any(), (low > bound).any(), within, passes)
        named = np.flatnonzero(flagged if flagged.any() else ahead)
        k = min(named, key=lambda k: (others[k] in self.hidden, -gap[k].round(12)), default=None)
        against = None if k is None else self.classes.names[others[k]]
        if index in self.hidden or (k is not None and others[k] in self.hidden):
            return JudgedGap(verdict=verdict, against=against if flagged.any() else None)
        if k is None:
            return JudgedGap(verdict=verdict, gap=0, reason=reason)
        exact = gap[k], (low[k], high[k])
        value, interval = exact if is_exact else blurred(*exact)
        return JudgedGap(
            verdict=verdict,
            against=against,
            gap=value,
            interval=interval,
            bound=bound[k] if is_exact or not self.is_ratio else None,
            p_adjusted=self._adjusted(p[k]) if is_exact else None,
            reason=reason,
        )
