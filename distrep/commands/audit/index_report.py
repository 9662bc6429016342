"""What the report says of the paper's indices, treatment groups and completeness."""

import math
from collections.abc import Iterator

from distrep.commands.audit.view import View, by_size
from distrep.fairness import index_panels
from distrep.fairness.index_findings import clearest_gap, grouping
from distrep.fairness.metrics import METRICS
from distrep.report import charts
from distrep.report.charts import Estimate
from distrep.report.findings import Finding
from distrep.report.layout import Panel, Topic, Width
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS, omission
from distrep.report.words import percent

STEADY = 0.8
"""A treatment group that is lost in over one resample of five is called uncertain."""
_MOST_POINTS = 64
"""In a scatter plot. More would hide one another."""


def groups(view: View) -> Iterator[Finding]:
    """One group is no finding: it would read as equal treatment, which it does not show."""
    treatment, count = view.attribute.treatment, len(view.attribute.groups)
    if treatment is None or count < 2 or not clearest_gap(view.classes, METRICS):
        return
    caveat = "A group shares a pattern, and its rates may still differ widely."
    lead = f"the classes fall into {count} treatment groups with different patterns of errors."
    yield view.finding(lead, f"{grouping(view.attribute)} {caveat}")
    if (weakest := min(treatment.group_stability)) < STEADY:
        detail = f"came back in {percent(weakest, 0)} of {treatment.resamples:,} resamples"
        lead = "the treatment groups are uncertain."
        yield view.finding(lead, f"The least steady one {detail} of the data.", open=True)


def index_topics(view: View) -> Iterator[Topic]:
    if not (indices := list(view.summary.figures)):
        return
    panels, drawn = [], view.drawn
    # Impact ratios have a chart of their own, which the positive rate's would repeat.
    charted = [index for index in indices if index != "independence" or not view.reference]
    for index in charted if drawn else []:
        rows = {c.name: [Estimate(c.rate(index), c.intervals.get(index))] for c in drawn}
        chart = charts.estimates(rows, Axis.shares(METRICS[index].title))
        panels.append(Panel(f"How often {METRICS[index].phrase}", chart, "", "half"))
    table = index_panels.index_table(view.classes, "Rows", indices)
    width: Width = "folded" if len(drawn) > MOST_ROWS // 2 else "full"
    panels.append(Panel("Every class, with its size and 95% intervals", table, "", width))
    lead = (
        "Equal positive rates mean independence; equal true and false positive rates, separation; "
        "equal predictive values, sufficiency. Lines are 95% Wilson intervals."
    )
    if any("unlabelled" in key for c in view.classes for key in c.counts):
        lead += " Only the positive rate counts the cases that have no label."
    yield Topic("The indices", lead + view.omitted, panels)
    yield from index_panels.group_topics(view.attribute, {c.name: c.rows for c in view.classes})
    tables = {
        "Distance between classes": index_panels.synthetic_table(view.attribute, indices),
        "Mutual information with the class": index_panels.information_table(view.attribute),
    }
    lead = (
        "One number for the whole attribute, where 0 means that its classes do not differ. The "
        "distances count a small class as much as a large one; mutual information weighs by size."
    )
    yield Topic("Synthetic indices", lead, [Panel(*one, "", "half") for one in tables.items()])


def _scatter(view: View) -> Iterator[Panel]:
    largest = by_size(view.classes)[:_MOST_POINTS]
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
    note = "Names are shown where they fit." + omission(len(largest), len(view.classes), "")
    yield Panel("Mean index against completeness", charts.scatter(points, x, y), note, "half")


def completeness_topic(view: View) -> Topic:
    panels = list(_scatter(view))
    facts = index_panels.completeness_facts(view.attribute.completeness, "Rows")
    panels.append(Panel("The table as a whole", facts, "", "half" if panels else "full"))
    lead = (
        "A class’s completeness is its size against the fullest class’s. Its mean index averages "
        "its six indices, the negative predictive value counted as its complement. "
    ) * (len(panels) > 1) + "Each measure of the whole is 1 when classes are equal in size."
    return Topic("Completeness", lead, panels)
