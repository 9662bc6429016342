"""The page of `distrep audit`."""

import math
from collections.abc import Iterator, Sequence

from distrep.auditing.findings import ERRORS, example, find, screened
from distrep.auditing.group_panels import group_topics
from distrep.auditing.index_findings import INDICES, clearest_gap
from distrep.auditing.index_panels import (
    completeness_facts,
    index_table,
    information_table,
    synthetic_table,
)
from distrep.auditing.results import AuditedAttribute, AuditedClass, AuditSummary
from distrep.classes import UNKNOWN
from distrep.report import charts, page
from distrep.report.charts import Estimate
from distrep.report.layout import TOO_FEW, Body, Cell, Panel, Row, Section, Table, Topic, Width
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS, choose, drawable, omission
from distrep.report.words import UNDEFINED, clip, decimal, percent, quoted

MOST_POINTS = 64

_VERDICTS = {"flagged": "red", "cannot tell": "grey hollow", "not flagged": "blue"}
_QUESTIONS = {
    "independence": "Cases predicted positive",
    "tpr": "Positive cases predicted positive",
    "fpr": "Negative cases predicted positive",
    "ppv": "Positive predictions that come true",
    "npv": "Negative predictions that come true",
    "accuracy": "Predictions that are right",
}


def draw(summary: AuditSummary) -> str:
    return page.render(summary, body, find)


def body(summary: AuditSummary) -> Body:
    indices = list(INDICES) if summary.has_label else ["independence"]
    sections = [
        Section(f"By {clip(name)}", list(_topics(attribute, indices, summary.favorable)))
        for name, attribute in drawable(summary.attributes).items()
    ]
    figures = {
        "cases": f"{summary.input.used:,}",
        "is the favourable prediction": str(summary.favorable),
        "is the minimum class size": f"{summary.min_class_size:,}",
    }
    return Body("Audit", figures, sections)


def _topics(attribute: AuditedAttribute, indices: list[str], favorable: int) -> Iterator[Topic]:
    described = {c.name: c for c in attribute.classes if c.counts}
    notable = [example(attribute), *screened(attribute, "flagged")[: MOST_ROWS // 2]]
    named = [attribute.reference, *(c.name for c in notable if c)]
    if gap := clearest_gap(attribute.classes, ERRORS):
        named += [gap.low.name, gap.high.name]
    sizes = {name: c.rows for name, c in described.items()}
    drawn = [described[name] for name in choose(sizes, MOST_ROWS, set(filter(None, named)))]
    omitted = omission(len(drawn), len(described))
    if attribute.reference is not None:
        yield _impact(attribute, drawn, favorable, omitted)
    yield _indices(attribute, drawn, indices, omitted)
    yield from group_topics(attribute, sizes)
    yield _synthetic(attribute, indices)
    yield _completeness(attribute)


def _impact(
    attribute: AuditedAttribute, drawn: Sequence[AuditedClass], favorable: int, omitted: str
) -> Topic:
    def estimate(c: AuditedClass) -> Estimate:
        if c.name == attribute.reference:
            return Estimate(c.impact_ratio, None, "ink")
        return Estimate(c.impact_ratio, c.intervals.get("impact_ratio"), _VERDICTS[c.verdict])

    ordered = sorted((c for c in drawn if c.name != UNKNOWN), key=lambda c: c.impact_ratio or 0)
    rows = {c.name: [estimate(c)] for c in ordered}
    chart = charts.estimates(rows, Axis.covering("Impact ratio", [0, 1]), rule=0.8)
    legend = {f"dot {style}": verdict for verdict, style in _VERDICTS.items()}
    legend |= {"dot ink": "highest rate", "line rule": "four-fifths"}
    panels = [
        Panel("Impact ratio, with its 95% interval", chart, "", "half"),
        Panel("The four-fifths screen", _screen(ordered, attribute.reference), "", "half"),
        Panel("Every class, with its interval", _ratios(attribute.classes), "", "folded"),
    ]
    lead = (
        f"How often each class gets the favourable prediction ({favorable}), over how often "
        f"{quoted(attribute.reference or '')} does. A class is flagged when its whole interval "
        "lies under four-fifths. The screen is a rule of thumb: not being flagged proves nothing."
    )
    return Topic("Impact ratios", lead + omitted, panels, legend)


def _screen(classes: Sequence[AuditedClass], reference: str | None) -> Table:
    rows: list[Row] = [
        [
            clip(c.name),
            percent(c.favorable_rate),
            decimal(c.impact_ratio),
            Cell("highest rate" if c.name == reference else c.verdict, "", _VERDICTS[c.verdict]),
        ]
        for c in classes
    ]
    return Table(["Class", "Favourable", "Ratio", "Verdict"], rows, "tight")


def _ratios(classes: Sequence[AuditedClass]) -> Table:
    rows: list[Row] = [
        [clip(c.name), f"{c.rows:,}", percent(c.favorable_rate), *_ratio(c)]
        if c.counts
        else [clip(c.name), TOO_FEW]
        for c in classes
    ]
    return Table(["Class", "Rows", "Favourable", "Ratio", "95% interval", "Verdict"], rows)


def _ratio(c: AuditedClass) -> Row:
    if c.impact_ratio is None:
        return [Cell(f"{UNDEFINED}: {c.undefined['impact_ratio']}", style="rest")]
    return [
        decimal(c.impact_ratio),
        " to ".join(map(decimal, c.intervals["impact_ratio"])),
        c.verdict,
    ]


def _indices(
    attribute: AuditedAttribute, drawn: Sequence[AuditedClass], indices: list[str], omitted: str
) -> Topic:
    panels = []
    for index in indices if drawn else []:
        rows = {c.name: [Estimate(getattr(c, index), c.intervals.get(index))] for c in drawn}
        chart = charts.estimates(rows, Axis.shares(INDICES[index]))
        panels.append(Panel(_QUESTIONS[index], chart, "", "half"))
    table = index_table(attribute.classes, "Rows", indices)
    width: Width = "folded" if len(drawn) > MOST_ROWS // 2 else "full" if indices[1:] else "half"
    panels.append(Panel("Every class, with its size and 95% intervals", table, "", width))
    lead = (
        "Equal positive rates mean independence; equal true and false positive rates, separation; "
        "equal predictive values, sufficiency. Lines are 95% Wilson intervals."
    )
    return Topic("The indices", lead + omitted, panels)


def _synthetic(attribute: AuditedAttribute, indices: list[str]) -> Topic:
    panels = [
        Panel("Distance between classes", synthetic_table(attribute, indices), "", "half"),
        Panel("Mutual information with the class", information_table(attribute), "", "half"),
    ]
    lead = (
        "One number for the whole attribute, where 0 means that its classes do not differ. The "
        "distances count a small class as much as a large one; mutual information weighs by size."
    )
    return Topic("Synthetic indices", lead, panels)


def _scatter(classes: Sequence[AuditedClass]) -> Iterator[Panel]:
    largest = sorted(classes, key=lambda c: -c.rows)[:MOST_POINTS]
    points = {
        c.name: (math.log10(c.completeness), c.mean_index)
        for c in largest
        if c.completeness and c.mean_index is not None
    }
    if not points:
        return
    powers, means = zip(*points.values(), strict=True)
    x = Axis.logarithmic("Completeness, on a log scale", [-1, 0, *powers], lambda p: f"{10**p:g}")
    y = Axis.covering("Mean index", [min(means) - 0.02, max(means) + 0.02])
    note = "Names are shown where they fit." + omission(len(largest), len(classes), "")
    yield Panel("Mean index against completeness", charts.scatter(points, x, y), note, "half")


def _completeness(attribute: AuditedAttribute) -> Topic:
    panels = list(_scatter(attribute.classes))
    facts = completeness_facts(attribute.completeness, "Rows")
    panels.append(Panel("The table as a whole", facts, "", "half" if panels else "full"))
    lead = (
        "A class’s completeness is its size against the fullest class’s. Its mean index averages "
        "its six indices, the negative predictive value counted as its complement. Each measure "
        "of the whole is 1 when classes are equal in size."
    )
    return Topic("Completeness", lead, panels)
