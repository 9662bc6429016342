"""The folded part of an audit's report: the evidence in full, and the paper's indices."""

import math
from collections.abc import Iterator, Sequence

from distrep.commands.audit.results import AuditedAttribute, AuditedClass, AuditSummary
from distrep.commands.audit.wording.gaps import figure_topic
from distrep.commands.audit.wording.impact_panels import evidence_topic
from distrep.commands.audit.wording.score_panels import reweighing_topics, score_topics
from distrep.fairness.index_panels import (
    completeness_facts,
    group_topics,
    index_table,
    information_table,
    synthetic_table,
)
from distrep.fairness.metrics import METRICS
from distrep.report import charts
from distrep.report.charts import Estimate
from distrep.report.layout import Panel, Topic, Width
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS, omission

_MOST_POINTS = 64
"""In a scatter plot. More would hide one another."""


def appendix_topics(
    attribute: AuditedAttribute, drawn: Sequence[AuditedClass], summary: AuditSummary, omitted: str
) -> Iterator[Topic]:
    if attribute.reference is not None:
        yield evidence_topic(attribute, summary)
    yield from score_topics(attribute, summary)
    if summary.kind != "binary":
        yield figure_topic(attribute, summary)
    elif indices := list(summary.figures):
        yield _indices(attribute, drawn, indices, omitted)
        yield from group_topics(attribute, {c.name: c.rows for c in attribute.classes})
        yield _synthetic(attribute, indices)
    yield from reweighing_topics(attribute)
    yield _completeness(attribute)


def _indices(
    attribute: AuditedAttribute, drawn: Sequence[AuditedClass], indices: list[str], omitted: str
) -> Topic:
    panels = []
    for index in indices if drawn else []:
        rows = {c.name: [Estimate(c.rate(index), c.intervals.get(index))] for c in drawn}
        chart = charts.estimates(rows, Axis.shares(METRICS[index].title))
        panels.append(Panel(f"How often {METRICS[index].phrase}", chart, "", "half"))
    table = index_table(attribute.classes, "Rows", indices)
    width: Width = "folded" if len(drawn) > MOST_ROWS // 2 else "full" if indices[1:] else "half"
    panels.append(Panel("Every class, with its size and 95% intervals", table, "", width))
    lead = (
        "Equal positive rates mean independence; equal true and false positive rates, separation; "
        "equal predictive values, sufficiency. Lines are 95% Wilson intervals."
    )
    if any("unlabelled" in key for c in attribute.classes for key in c.counts):
        lead += " Only the positive rate counts the cases that have no label."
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
    largest = sorted(classes, key=lambda c: -c.rows)[:_MOST_POINTS]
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
        "its six indices, the negative predictive value counted as its complement. "
    ) * (len(panels) > 1) + "Each measure of the whole is 1 when classes are equal in size."
    return Topic("Completeness", lead, panels)
