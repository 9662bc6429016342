"""Verdicts on the gap in one figure, such as an error rate, between each class and better ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from distrep.classes import Classes
from distrep.commands.audit.figures.publication import FEW_SHARED, Strata
from distrep.commands.audit.figures.rule import (
    Rule,
    is_an_answer,
    judged_classes,
    large,
    verdict_of,
)
from distrep.commands.audit.results import JudgedGap
from distrep.fairness.means import Mean
from distrep.fairness.rates import Rate, difference_interval, share

Estimate = Rate | Mean


@dataclass(frozen=True)
class Gaps:
    """Each class is set against every large one, since the very best may be best by luck."""

    classes: Classes
    figure: Estimate
    """Shaped [stratum, class], as `rows` is."""
    rows: NDArray
    hidden: Mapping[int, str]
    rule: Rule
    bound: float
    higher_is_better: bool
    is_ratio: bool
    """Whether the bound is a multiple of the better class's figure, and not a difference."""

    def judges(self, index: int) -> bool:
        return index in self._judged and len(self._judged) > 1 and bool(self._candidates)

    def overall(self, index: int) -> JudgedGap:
        others = self._candidates
        own, theirs = self._pooled.at([index] * len(others)), self._pooled.at(others)
        return self._judge(index, others, own, theirs)

    def within_strata(self, index: int) -> JudgedGap:
        """Both classes are standardized to Mantel and Haenszel's weights, n m / (n + m)."""
        strata = {i: Strata.of(self.rows, self.classes.minimum, index, i) for i in self._candidates}
        counted = self.figure.whole > 0
        shared = (counted & counted[:, [index]]).any(axis=0)
        others = [i for i in self._candidates if shared[i] and not strata[i].too_few]
        if others in ([], [index]) and self._candidates != [index]:
            return JudgedGap(verdict="cannot tell", reason=FEW_SHARED)
        own, theirs = (self.figure.at((slice(None), i)) for i in ([index] * len(others), others))
        weight = np.nan_to_num(share(own.whole * theirs.whole, own.whole + theirs.whole))
        own, theirs = (one.pooled(np.nan_to_num(share(weight, one.whole))) for one in (own, theirs))
        return self._judge(index, others, own, theirs, strata)

    @cached_property
    def _pooled(self) -> Estimate:
        return self.figure.pooled()

    @cached_property
    def _judged(self) -> list[int]:
        return judged_classes(self.classes, self._pooled.whole, self.hidden)

    @cached_property
    def _candidates(self) -> list[int]:
        answers = [i for i in self._judged if is_an_answer(self.classes.names[i])]
        return large(answers, self.rows.sum(axis=0))

    def _judge(
        self,
        index: int,
        others: list[int],
        own: Estimate,
        theirs: Estimate,
        strata: Mapping[int, Strata] | None = None,
    ) -> JudgedGap:
        """`own` and `theirs` have an entry for each of `others`."""
        upper, lower = (theirs, own) if self.higher_is_better else (own, theirs)
        gap = upper.value - lower.value
        low, high = difference_interval(upper.value, upper.interval, lower.value, lower.interval)
        bound = (self.bound - 1) * theirs.value if self.is_ratio else np.full(len(gap), self.bound)
        p = own.p_against(theirs)  # type: ignore[arg-type]
        p = self.rule.adjusted(p, len(self._judged), len(self._candidates))
        # Rounded, since 0.8 − 0.7 is over 0.1 in floats.
        flagged = self.rule.flags((gap - bound).round(12) > 0, low > bound, p)
        rivals = np.array(others) != index
        # A class that nobody is ahead of passes, however wide its interval.
        ahead = rivals & (gap > 0)
        at_worst = high + self._reach_of_lost_rows(own, theirs)
        verdict, reason = verdict_of(
            flagged.any(),
            (low > bound).any(),
            (high <= bound)[ahead].all(),
            (at_worst <= bound)[rivals if self.rule.set_aside else ahead].all(),
        )
        named = flagged if flagged.any() else ahead
        k = min(
            np.flatnonzero(named), key=lambda k: (others[k] in self.hidden, -gap[k]), default=None
        )
        against = None if k is None else self.classes.names[others[k]]
        if index in self.hidden or (k is not None and others[k] in self.hidden):
            return JudgedGap(verdict=verdict, against=against if flagged.any() else None)
        if k is None:
            return JudgedGap(verdict=verdict, gap=0, reason=reason)
        value, interval = gap[k], (low[k], high[k])
        is_blurred = bool(strata and strata[others[k]].has_thin)
        if strata:
            value, interval = strata[others[k]].figure(value, interval)
        return JudgedGap(
            verdict=verdict,
            against=against,
            gap=value,
            interval=interval,
            bound=None if is_blurred and self.is_ratio else bound[k],
            p_adjusted=None if is_blurred else p[k],
            reason=reason,
        )

    def _reach_of_lost_rows(self, own: Estimate, theirs: Estimate) -> NDArray | float:
        """How far the rows set aside could widen a gap. An amount could be anything."""
        if not self.rule.set_aside:
            return 0
        if isinstance(own, Mean):
            return np.inf
        return self.rule.set_aside / (np.minimum(own.size, theirs.size) + self.rule.set_aside)
