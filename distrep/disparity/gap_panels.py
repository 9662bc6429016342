"""Disparate reputation and its test, for each pair of classes."""

import heapq
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from distrep.disparity.findings import ALPHA, Gaps
from distrep.disparity.results import Gap, RaterAttribute
from distrep.report import heat
from distrep.report.layout import Cell, Panel, Row, Table, Topic
from distrep.report.rows import choose, omission
from distrep.report.words import UNDEFINED, clip, decimal, p_value, percent, quoted

MOST_PAIRS = 30

# What takes the deepest colour. The scales are fixed, so that a trifle never looks alarming.
FULL_DR = 0.02
FULL_EFFECT = 0.21


def gap_topic(
    attribute: RaterAttribute, stages: Mapping[str, Gaps], named: Collection[str]
) -> Topic:
    """`stages` holds the gaps `before` and, if there was any harmonization, `after`."""
    paired = {name for pair in stages["before"] for name in pair}
    sizes = {group.name: group.users for group in attribute.classes if group.name in paired}
    drawn = choose(sizes, heat.MOST_CLASSES, named)
    lead = (
        "Disparate reputation (DR) is the mean reputation of one class (the row) less that of "
        "another. The effect is how often a rater of the first stands above one of the second, "
        "where 50% is even. It is coloured where the Mann-Whitney test tells the two apart."
    )
    maps = _matrices(drawn, stages) if len(drawn) > 2 else [_only_pair(drawn[0], drawn[1], stages)]
    panels = [*maps, _pairs(stages)]
    legend = {"cell low-3": "the first is lower", "cell high-3": "the first is higher"}
    return Topic("Gaps between classes", lead + omission(len(drawn), len(sizes)), panels, legend)


def _matrices(classes: list[str], stages: Mapping[str, Gaps]) -> Iterator[Panel]:
    width = heat.width(classes)
    for title, cell in (("DR", _dr), ("Effect and adjusted p", _effect)):
        for stage, gaps in stages.items():
            when = f", {stage} harmonization" if len(stages) > 1 else ""
            yield Panel(title + when, heat.triangle(classes, partial(cell, gaps)), "", width)


def _only_pair(a: str, b: str, stages: Mapping[str, Gaps]) -> Panel:
    rows: list[Row] = [
        [
            f"{stage.capitalize()} harmonization" if len(stages) > 1 else "",
            _dr(g, a, b),
            _effect(g, a, b),
        ]
        for stage, g in stages.items()
    ]
    table = Table(["", "DR", "Effect"], rows, "heat triangle")
    return Panel(f"{quoted(a)} against {quoted(b)}", table)


def _dr(gaps: Gaps, a: str, b: str) -> Cell:
    dr = gaps[a, b].dr
    return Cell(decimal(dr, 4, signed=True), style=heat.shade(dr, FULL_DR))


def _effect(gaps: Gaps, a: str, b: str) -> Cell:
    gap = gaps[a, b]
    style = heat.shade(gap.effect - 0.5, FULL_EFFECT, least=1) if gap.p_adjusted < ALPHA else "even"
    return Cell(percent(gap.effect), p_value(gap.p_adjusted).replace(" ", ""), style)


def _pairs(stages: Mapping[str, Gaps]) -> Panel:
    before = stages["before"]
    pairs = heapq.nlargest(MOST_PAIRS, before, key=lambda pair: abs(before[pair].dr))
    rows: list[Row] = [
        [Cell(clip(a), f"less {clip(b)}"), *(c for s in stages.values() for c in _exactly(s[a, b]))]
        for a, b in pairs
    ]
    columns = ["DR", "Effect", "Holm’s p"]
    if "after" in stages:
        columns += [f"{name} after" for name in columns]
    which = "Every pair" if len(pairs) == len(before) else f"The {len(pairs)} widest pairs"
    title = f"{which}, with 95% intervals and exact p-values"
    return Panel(title, Table(["Pair", *columns], rows), "", "folded")


def _exactly(gap: Gap) -> Row:
    interval = " to ".join(decimal(end, 5) for end in gap.dr_interval or ()) or UNDEFINED
    adjusted, raw = (f"{p:.4g}" if p > 1e-300 else "<1e-300" for p in (gap.p_adjusted, gap.p))
    return [
        Cell(decimal(gap.dr, 5, signed=True), interval),
        percent(gap.effect, 2),
        Cell(adjusted, f"unadjusted {raw}"),
    ]
