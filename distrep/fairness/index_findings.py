"""Sentences on the rates that a ranking has as well as a classifier."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from distrep.classes import UNKNOWN
from distrep.fairness.metrics import METRICS
from distrep.fairness.rates import LEVEL, Z_95, p_of
from distrep.fairness.results import ClassIndices, Differences
from distrep.report.words import counted, names


@dataclass(frozen=True)
class IndexGap:
    index: str
    low: ClassIndices
    high: ClassIndices
    among: int

    @property
    def clearance(self) -> float:
        return self.high.intervals[self.index][0] - self.low.intervals[self.index][1]

    @property
    def caveat(self) -> str:
        """A warning if the gap fails Bonferroni's bound over all the pairs and indices searched."""
        ends = (c.intervals[self.index] for c in (self.low, self.high))
        error = math.hypot(*(high - low for low, high in ends)) / (2 * Z_95)
        gap = getattr(self.high, self.index) - getattr(self.low, self.index)
        if p_of(gap / error) * math.comb(self.among, 2) * len(METRICS) < LEVEL:
            return ""
        return f", which among {self.among} classes could be chance"


def clearest_gap(classes: Sequence[ClassIndices], indices: Iterable[str]) -> IndexGap | None:
    """The two intervals that lie furthest apart, so that a tiny class cannot lead by luck."""
    found = []
    for index in indices:
        if known := [c for c in classes if index in c.intervals and c.name != UNKNOWN]:
            low = min(known, key=lambda c: c.intervals[index][1])
            high = max(known, key=lambda c: c.intervals[index][0])
            found.append(IndexGap(index, low, high, len(known)))
    return max((gap for gap in found if gap.clearance > 0), key=lambda g: g.clearance, default=None)


def who(classes: Sequence[str]) -> str:
    return names(classes) if len(classes) <= 3 else counted(len(classes), "class")


def grouping(differences: Differences) -> str:
    """Who is in which treatment group."""
    groups = differences.groups
    if not groups:
        reason = differences.undefined.get("groups", "no data")
        return f"No treatment groups could be formed: {reason}."
    if len(groups) == 1:
        return f"The indices of {names(groups[0], 6)} follow one pattern, whatever their level."
    if len(groups) > 4:
        largest = max(groups, key=len)
        return f"The largest holds {counted(len(largest), 'class')}: {names(largest)}."
    members = [f"Group {k}: {names(group, 5)}." for k, group in enumerate(groups, 1)]
    return " ".join(members)
