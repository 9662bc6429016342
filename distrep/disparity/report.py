"""The part of a ranking's page that compares classes of raters."""

import heapq
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from distrep.classes import UNKNOWN
from distrep.disparity.findings import Gaps, gaps, pair_count, section_title, signed, widest
from distrep.disparity.gaps import ALPHA
from distrep.disparity.results import Gap, Opinions, RaterAttribute, RaterClass
from distrep.disparity.say_report import step_topics
from distrep.fairness.index_findings import clearest_gap, grouping
from distrep.fairness.index_panels import completeness_facts, index_table, synthetic_table
from distrep.fairness.results import Assessment
from distrep.report import charts, heat
from distrep.report.charts import Estimate
from distrep.report.layout import TOO_FEW, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS, choose, drawable, omission
from distrep.report.words import (
    UNDEFINED,
    clip,
    counted,
    decimal,
    p_value,
    percent,
    quoted,
    short_percent,
)

MOST_PAIRS = 30  # About a screenful of rows.

# The values that take the deepest colour. They are fixed, so that a tiny gap never looks alarming.
FULL_DR = 0.02
FULL_EFFECT = 0.21

_BEFORE = "grey hollow"
_DRAWN = {
    "accuracy": ("Score and rating agree", "Accuracy"),
    "tpr": ("Liked items that score as good", "True positive rate"),
}


def class_sections(attributes: Mapping[str, RaterAttribute], liked_from: float) -> list[Section]:
    return [
        Section(section_title(name), list(_topics(attribute, liked_from)))
        for name, attribute in drawable(attributes).items()
    ]


def _topics(attribute: RaterAttribute, liked_from: float) -> Iterator[Topic]:
    yield from step_topics(attribute)
    yield from reputation_topics(attribute, "rating")
    if attribute.opinions:
        yield _opinion_topic(attribute, attribute.opinions)
    yield from _audit_topics(attribute, liked_from)


def reputation_topics(attribute: RaterAttribute, noun: str) -> Iterator[Topic]:
    """Each class's reputations, and the gaps between them. `noun` is what a row of the log is."""
    stages = {stage: found for stage in ("before", "after") if (found := gaps(attribute, stage))}
    named = {name for found in stages.values() for name in widest(found)}
    yield _reputation_topic(attribute, named, noun)
    if stages:
        yield _gap_topic(attribute, stages, named)


def _reputation_topic(attribute: RaterAttribute, named: Collection[str], noun: str) -> Topic:
    """`named` are the classes that must be drawn, however many there are."""
    described = {group.name: group for group in attribute.classes if group.before}
    sizes = {name: group.users for name, group in described.items()}
    drawn = [described[name] for name in choose(sizes, MOST_ROWS, named)]
    panels = _boxes(drawn) if drawn else []
    table = _classes(attribute.classes, noun)
    if len(drawn) < len(described):
        panels.append(Panel(f"All {len(attribute.classes)} classes", table, "", "folded"))
    else:
        panels.append(Panel("Each class’s say", table, "", "half" if len(panels) == 1 else "full"))
    lead = (
        f"A rater’s reputation is the weight that their {noun}s carry. Each box holds the middle "
        "half of a class, with a line at the median and a ring at the mean. Whiskers end at the "
        "5th and 95th percentiles. "
        f"The class is known for {percent(attribute.coverage)} of the raters."
    )
    return Topic("Reputation", lead + omission(len(drawn), len(described)), panels)


def _boxes(classes: Sequence[RaterClass]) -> list[Panel]:
    before = {group.name: group.before for group in classes if group.before}
    after = {group.name: group.after for group in classes if group.after}
    spreads = [*before.values(), *after.values()]
    x = Axis.covering("Reputation", [v for s in spreads for v in (s.mean, *s.percentiles.values())])
    if not after:
        return [Panel("Reputation by class", charts.boxes(before, x, "blue"), "", "half")]
    return [
        Panel("Before harmonization", charts.boxes(before, x, "grey"), "", "half"),
        Panel("After harmonization", charts.boxes(after, x, "blue"), "", "half"),
    ]


def _classes(classes: Sequence[RaterClass], noun: str) -> Table:
    columns = ["Class", "Raters", f"Share of {noun}s", "Share of weight", "Mean reputation"]
    return Table(columns, [_class_row(group) for group in classes], "tight")


def _class_row(group: RaterClass) -> Row:
    if group.before is None:
        return [clip(group.name), TOO_FEW]
    weight, mean = Cell(percent(group.before.weight_share, 2)), Cell(decimal(group.before.mean, 4))
    if group.after:
        weight = Cell(weight.text, f"after {percent(group.after.weight_share, 2)}")
        mean = Cell(mean.text, f"after {decimal(group.after.mean, 4)}")
    return [clip(group.name), f"{group.users:,}", percent(group.rating_share, 2), weight, mean]


def _gap_topic(
    attribute: RaterAttribute, stages: Mapping[str, Gaps], named: Collection[str]
) -> Topic:
    """`stages` holds the gaps `before` and, if there was any harmonization, `after`."""
    sizes = {one.name: one.users for one in attribute.classes if one.before and one.name != UNKNOWN}
    # Where the summary cannot list all pairs, it still has those among the largest classes.
    drawn = choose(sizes, heat.MOST_CLASSES, () if attribute.all_pairs else named)
    lead = (
        "Disparate reputation (DR) is the mean reputation of one class (the row) less that of "
        "another. The effect is how often a rater of the first stands above one of the second, "
        "where 50% is even. It is coloured where a Mann-Whitney test tells reputations apart."
    )
    maps = _matrices(drawn, stages) if len(drawn) > 2 else [_only_pair(drawn[0], drawn[1], stages)]
    panels = [*maps, _pairs(stages, pair_count(attribute))]
    legend = {"cell low-3": "the first is lower", "cell high-3": "the first is higher"}
    lead += omission(
        len(drawn), len(sizes), "" if attribute.all_pairs else " and those that stand out"
    )
    return Topic("Gaps between classes", lead, panels, legend)


def _matrices(classes: list[str], stages: Mapping[str, Gaps]) -> Iterator[Panel]:
    width = heat.width(classes)
    for title, cell in (("DR", _dr), ("Effect and adjusted p", _effect)):
        for stage, found in stages.items():
            when = f", {stage} harmonization" if len(stages) > 1 else ""
            yield Panel(title + when, heat.triangle(classes, partial(cell, found)), "", width)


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


def _pairs(stages: Mapping[str, Gaps], total: int) -> Panel:
    before = stages["before"]
    pairs = heapq.nlargest(MOST_PAIRS, before, key=lambda pair: abs(before[pair].dr))
    rows: list[Row] = [
        [Cell(clip(a), f"less {clip(b)}"), *(c for s in stages.values() for c in _exactly(s[a, b]))]
        for a, b in pairs
    ]
    columns = ["DR", "Effect", "Holm’s p"]
    if "after" in stages:
        columns += [f"{name} after" for name in columns]
    which = "Every pair" if len(pairs) == total else f"The {len(pairs)} widest pairs"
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


def _opinion_topic(attribute: RaterAttribute, opinions: Opinions) -> Topic:
    offsets = {one.name: one for one in opinions.offsets}
    sizes = {one.name: one.users for one in attribute.classes if one.name in offsets}
    extremes = [pick(offsets, key=lambda name: offsets[name].offset) for pick in (min, max)]
    drawn = [offsets[name] for name in choose(sizes, MOST_ROWS, extremes)]
    ends = [0, *(end for one in drawn for end in one.offset_interval)]
    estimates = {one.name: [Estimate(one.offset, one.offset_interval)] for one in drawn}
    chart = charts.estimates(estimates, Axis.covering("Offset in ratings", ends), rule=0)
    rows: list[Row] = [
        [
            clip(one.name),
            _with_interval(one.offset, one.offset_interval),
            _with_interval(one.gap, one.gap_interval) if one.gap_interval else "",
        ]
        for one in drawn
    ]
    table = Table(["Class", "Offset", f"Against {clip(opinions.largest_class, 30)}"], rows, "tight")
    lead = (
        "Equal reputation is not equal opinion. A class’s offset is how much higher than the "
        f"average rater it rates the same items, over {counted(opinions.shared_items, 'item')} "
        "that two or more classes rated. Lines are 95% intervals, which count raters and not "
        "ratings."
    )
    panels = [Panel("Offset on the same items", chart, "", "half")]
    panels.append(Panel("Offsets with their intervals", table, "", "half"))
    if opinions.divisive:
        panels.append(_divisive(opinions))
    elif opinions.searched:
        lead += " Beyond these offsets, no item is shown to divide the classes."
    else:
        lead += " No single item has enough raters in two classes to be compared."
    return Topic("What classes see differently", lead + omission(len(drawn), len(sizes)), panels)


def _with_interval(value: float, interval: tuple[float, float]) -> Cell:
    figure = partial(decimal, digits=3, signed=True)
    return Cell(figure(value), " to ".join(map(figure, interval)))


def _divisive(opinions: Opinions) -> Panel:
    rows: list[Row] = [
        [
            Cell(clip(one.title or one.item), f"id {clip(one.item)}" if one.title else "", "words"),
            Cell(clip(one.name), style="words"),
            Cell(signed(one.difference), p_value(one.p_adjusted)),
        ]
        for one in opinions.divisive
    ]
    columns: Row = [Cell("Item", style="words"), Cell("Class", style="words"), "Difference"]
    note = (
        "How much higher the class rates the item than the other classes do, beyond their offsets. "
        f"The search found {counted(opinions.divisive_count, 'item')}, and p allows for its "
        f"{counted(opinions.searched, 'test')}."
    )
    return Panel("The most divisive items", Table(columns, rows), note)


def _audit_topics(attribute: RaterAttribute, liked_from: float) -> Iterator[Topic]:
    if attribute.service and attribute.service.before.classes:
        before, after = attribute.service.before, attribute.service.after
        yield _audit_topic(
            {_BEFORE: before, "blue": after} if after else {"blue": before}, liked_from
        )
    lead = "How evenly the raters fall into the classes. Each measure is 1 when all are equal."
    panel = Panel("", completeness_facts(attribute.completeness, "Raters"))
    yield Topic("Completeness of the raters", lead, [panel])


def _audit_topic(stages: dict[str, Assessment], liked_from: float) -> Topic:
    published = stages["blue"]
    sizes = {c.name: c.rows for c in published.classes}
    gap = clearest_gap(published.classes, _DRAWN)
    drawn = choose(sizes, MOST_ROWS, [gap.low.name, gap.high.name] if gap else [])
    panels = [panel for index in _DRAWN for panel in _chart(stages, drawn, index)]
    for stage, assessment in zip(("before", "after"), stages.values(), strict=False):
        when = f", {stage} harmonization" if len(stages) > 1 else ""
        table = index_table(assessment.classes, "Ratings")
        panels.append(Panel(f"The six indices{when}", table, grouping(assessment), "folded"))
        panels.append(Panel(f"Synthetic indices{when}", synthetic_table(assessment), "", "folded"))
    lead = (
        f"Call an item liked, or good, from {decimal(liked_from, 2)} up. Then every rating tests "
        "the ranking: does the score agree with this rater? Lines are 95% intervals, which count "
        "each rater once, however many ratings they gave."
    )
    legend = (
        {f"dot {_BEFORE}": "before harmonization", "dot blue": "after"} if _BEFORE in stages else {}
    )
    return Topic("Whom the ranking serves", lead + omission(len(drawn), len(sizes)), panels, legend)


def _chart(stages: dict[str, Assessment], drawn: list[str], index: str) -> Iterator[Panel]:
    rows: dict[str, list[Estimate]] = {name: [] for name in drawn}
    for style, assessment in stages.items():
        for c in assessment.classes:
            if c.name in rows:
                rows[c.name].append(Estimate(getattr(c, index), c.intervals.get(index), style))
    if ends := [end for row in rows.values() for found in row for end in found.interval or ()]:
        title, axis = _DRAWN[index]
        # At least five points wide, so that a tiny gap does not fill the chart.
        start = min(*ends, max(0, max(ends) - 0.05))
        x = Axis.covering(axis, [start, max(0.05, *ends)], short_percent)
        yield Panel(title, charts.estimates(rows, x), "", "half")
