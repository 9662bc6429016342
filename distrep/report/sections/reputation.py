"""How much say each class of raters has, before and after harmonization."""

import heapq
from collections.abc import Iterator, Mapping

from distrep.report import charts, heat
from distrep.report.findings.rank import ALPHA, Gaps, gaps, widest
from distrep.report.layout import Cell, Panel, Table, Topic
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS, choose, omission
from distrep.report.words import clip, decimal, p_value, percent
from distrep.results.rank import Gap, RaterAttribute, RaterClass, Spread

MOST_PAIRS = 30
FULL_EFFECT = 0.21
"""The distance from even that takes the deepest colour: a large effect."""

_TITLES = {"before": "Before harmonization", "after": "After harmonization"}


def reputation_topics(attribute: RaterAttribute) -> Iterator[Topic]:
    stages = {stage: found for stage in _TITLES if (found := gaps(attribute, stage))}
    named = [name for found in stages.values() for name in widest(found)]
    yield _spreads(attribute, named)
    if stages:
        yield _gaps(attribute, stages, named)


def _spreads(attribute: RaterAttribute, named: list[str]) -> Topic:
    described = {group.name: group for group in attribute.classes if group.before}
    drawn = choose({name: group.users for name, group in described.items()}, MOST_ROWS, named)
    stages: dict[str, dict[str, Spread]] = {
        stage: spreads
        for stage in _TITLES
        if (spreads := {name: s for name in drawn if (s := getattr(described[name], stage))})
    }
    panels = []
    if stages:
        every = [spread for spreads in stages.values() for spread in spreads.values()]
        x = Axis.covering(
            "Reputation", (v for s in every for v in (s.mean, *s.percentiles.values()))
        )
        for stage, spreads in stages.items():
            chart = charts.boxes(
                spreads, x, "grey" if stage == "before" and len(stages) > 1 else "blue"
            )
            panels.append(
                Panel(
                    _TITLES[stage] if len(stages) > 1 else "Reputation by class", chart, "", "half"
                )
            )
    table = _classes(attribute, "after" in stages)
    if len(attribute.classes) > MOST_ROWS:
        panels.append(Panel(f"All {len(attribute.classes)} classes", table, "", "folded"))
    else:
        panels.append(Panel("Each class’s say", table, "", "half" if len(stages) == 1 else "full"))
    lead = (
        "A rater’s reputation is the weight that their ratings carry. Each box holds the middle "
        "half of a class, with a line at the median and a ring at the mean. Whiskers end at the "
        "5th and 95th percentiles."
    )
    return Topic("Reputation", lead + omission(len(drawn), len(described)), panels)


def _classes(attribute: RaterAttribute, harmonized: bool) -> Table:
    columns = ["Class", "Raters", "Share of ratings", "Share of weight", "Mean reputation"]
    if harmonized:
        columns += ["Share of weight after", "Mean reputation after"]
    return Table(columns, [_class_row(group) for group in attribute.classes])


def _class_row(group: RaterClass) -> list[str | Cell]:
    if group.before is None:
        return [clip(group.name), Cell("too few to describe", style="rest")]
    row: list[str | Cell] = [clip(group.name), f"{group.users:,}", percent(group.rating_share, 2)]
    for spread in filter(None, (group.before, group.after)):
        deviation = f"sd {decimal(spread.std, 4)}"
        row += [percent(spread.weight_share, 2), Cell(decimal(spread.mean, 4), deviation)]
    return row


def _gaps(attribute: RaterAttribute, stages: Mapping[str, Gaps], named: list[str]) -> Topic:
    paired = {name for pair in stages["before"] for name in pair}
    sizes = {group.name: group.users for group in attribute.classes if group.name in paired}
    drawn = choose(sizes, heat.MOST_CLASSES, named)
    full = max(abs(gap.dr) for found in stages.values() for gap in found.values())
    lead = (
        "Disparate reputation (DR) is the mean reputation of the row’s class less that of the "
        "column’s. The effect is how often a rater of the row’s class stands above one of the "
        "column’s, where 50% is even. It is coloured where the Mann-Whitney test tells the two "
        "apart, with p adjusted by Holm’s method."
    )
    panels = [*_matrices(drawn, stages, full), _pairs(stages)]
    legend = {"cell low-3": "row is lower", "cell high-3": "row is higher"}
    return Topic("Gaps between classes", lead + omission(len(drawn), len(sizes)), panels, legend)


def _matrices(classes: list[str], stages: Mapping[str, Gaps], full: float) -> Iterator[Panel]:
    def dr(gap: Gap) -> Cell:
        return Cell(decimal(gap.dr, 4, signed=True), style=heat.shade(round(gap.dr, 4), full))

    def effect(gap: Gap) -> Cell:
        style = heat.shade(gap.effect - 0.5, FULL_EFFECT, least=1)
        p = p_value(gap.p_adjusted).replace(" ", "\u200a")
        return Cell(percent(gap.effect), p, style if gap.p_adjusted < ALPHA else "even")

    for title, cell in (("DR", dr), ("Effect and test", effect)):
        for stage, found in stages.items():
            table = heat.triangle(classes, lambda a, b: cell(found[a, b]))  # noqa: B023
            heading = f"{title}, {_TITLES[stage].lower()}" if len(stages) > 1 else title
            yield Panel(heading, table, "", "half" if heat.fits_half(classes) else "full")


def _pairs(stages: Mapping[str, Gaps]) -> Panel:
    before = stages["before"]
    pairs = heapq.nlargest(MOST_PAIRS, before, key=lambda pair: abs(before[pair].dr))
    rows: list[list[str | Cell]] = []
    for a, b in pairs:
        rows.append([Cell(clip(a), f"less {clip(b)}")])
        for gap in (found[a, b] for found in stages.values()):
            interval = " to ".join(decimal(end, 5) for end in gap.dr_interval or [None])
            p = Cell(_exact(gap.p_adjusted), f"unadjusted {_exact(gap.p)}")
            rows[-1] += [Cell(decimal(gap.dr, 5, signed=True), interval), percent(gap.effect, 2), p]
    columns = [
        "Pair",
        "DR, with 95% interval",
        "Effect",
        "p",
        "DR after",
        "Effect after",
        "p after",
    ]
    title = "Every pair" if len(pairs) == len(before) else f"The {len(pairs)} widest pairs"
    table = Table(columns[: 1 + 3 * len(stages)], rows)
    return Panel(f"{title}, with intervals and exact p-values", table, "", "folded")


def _exact(p: float) -> str:
    return f"{p:.3g}" if p > 1e-300 else "<1e-300"
