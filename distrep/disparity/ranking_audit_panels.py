"""How well a ranking serves each class of raters."""

from collections.abc import Iterator

from distrep.auditing.index_findings import clearest_gap, grouping
from distrep.auditing.index_panels import completeness_facts, index_table, synthetic_table
from distrep.auditing.results import Assessment
from distrep.disparity.results import RaterAttribute
from distrep.report import charts
from distrep.report.charts import Estimate
from distrep.report.layout import Panel, Topic
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS, choose, omission
from distrep.report.words import decimal, short_percent

_BEFORE = "grey hollow"
_DRAWN = {
    "accuracy": ("Score and rating agree", "Accuracy"),
    "tpr": ("Liked items that score as good", "True positive rate"),
}


def service_topics(attribute: RaterAttribute, liked_from: float) -> Iterator[Topic]:
    before, after = attribute.service.before, attribute.service.after
    if before.classes:
        yield _service({_BEFORE: before, "blue": after} if after else {"blue": before}, liked_from)
    lead = "How evenly the raters fall into the classes. Each measure is 1 when all are equal."
    panel = Panel("", completeness_facts(attribute.completeness, "Raters"))
    yield Topic("Completeness of the raters", lead, [panel])


def _service(stages: dict[str, Assessment], liked_from: float) -> Topic:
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
        # At least five points wide, so that a trifling gap does not fill the chart.
        start = min(*ends, max(0, max(ends) - 0.05))
        x = Axis.covering(axis, [start, max(0.05, *ends)], short_percent)
        yield Panel(title, charts.estimates(rows, x), "", "half")
