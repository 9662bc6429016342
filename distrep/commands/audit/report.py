"""The page of `distrep audit`."""

import math
from collections.abc import Iterator, Sequence

from distrep.commands.audit.results import AuditedAttribute, AuditedClass, AuditSummary
from distrep.commands.audit.wording.findings import error_rates, example, find, is_judged, screened
from distrep.commands.audit.wording.impact_panels import (
    change_topics,
    control_topic,
    impact_topic,
    search_topic,
)
from distrep.commands.audit.wording.score_panels import reweighing_topics, score_topics
from distrep.commands.audit.wording.table_findings import changes, subgroups
from distrep.fairness.index_findings import clearest_gap, who
from distrep.fairness.index_panels import (
    METHOD,
    completeness_facts,
    group_topics,
    index_table,
    information_table,
    synthetic_table,
)
from distrep.fairness.metrics import METRICS
from distrep.report import charts, page
from distrep.report.charts import Estimate
from distrep.report.layout import Answer, Body, Panel, Section, Topic, Width
from distrep.report.plot import Axis
from distrep.report.rows import MOST_ROWS, choose, drawable, omission, undrawn
from distrep.report.words import clip, counted

MOST_POINTS = 64

_SUBGROUPS = "Subgroups"
_METHOD = {
    "Terms": (
        "A case is one row of the table. An attribute is a column such as sex, and a class is "
        "everyone with one value of it. The prediction is what was decided, and the label is what "
        "turned out to be true. Each is positive (yes, or 1) or negative (no, or 0), and a "
        "“positive case” has a positive label. A 95% interval is the range of true values that "
        "fit the figures, allowing for chance."
    ),
    "The four-fifths screen": (
        "Unless one is named, the reference is the class with the highest rate among those that "
        "hold 2% of the rows or more, or else the largest. A pool, or people who gave no answer, "
        "is never picked. A ratio’s interval is Donner and Zou’s, and its p-value is that of the "
        "χ² test with Yates’s correction. A flag needs the whole interval under 0.8, and a p-value "
        "under 0.05 after Bonferroni’s adjustment for the pairs of classes. With weights, both use "
        "Kish’s effective number of rows. Ratios within a control are Mantel and Haenszel’s. "
        "This page is no legal opinion, and shows compliance with no law."
    ),
    "The clearest gap": (
        "It lies between the two classes whose 95% intervals are furthest apart. It “could be "
        "chance” if it fails Bonferroni’s bound over all pairs and indices."
    ),
}


def draw(summary: AuditSummary) -> str:
    return page.render(summary, body, find)


def body(summary: AuditSummary) -> Body:
    drawn = drawable(summary.attributes)
    sections = [
        Section(f"By {clip(name)}", list(_topics(attribute, summary)))
        for name, attribute in sorted(drawn.items(), key=lambda pair: len(pair[1].columns))
    ]
    if summary.search:
        sections.append(Section(_SUBGROUPS, [search_topic(summary.search, summary.subject)]))
    figures = {
        "cases": f"{summary.input.used:,}",
        f"is the favourable {summary.subject}": summary.favorable_name,
        "is the minimum class size": f"{summary.min_class_size:,}",
    }
    answers, note = list(_answers(summary)), undrawn(summary.attributes)
    return Body("Audit", figures, sections, answers, note=note, method=_METHOD | METHOD)


def _answers(summary: AuditSummary) -> Iterator[Answer]:
    if summary.attributes:
        yield _is_flagged(summary)
    if summary.search:
        question, lead = "Is any subgroup treated worse?", next(subgroups(summary)).lead
        yield Answer(question, lead, "alert" if summary.search.subgroups else "unknown", _SUBGROUPS)
    for change in changes(summary):
        yield Answer("What has changed?", change.lead, "unknown")


def _is_flagged(summary: AuditSummary) -> Answer:
    question = "Does any class succeed less than four-fifths as often as another?"
    if flags := list(summary.flags()):
        first = min(
            (name for name, _, _ in flags), key=lambda k: len(summary.attributes[k].columns)
        )
        classes = list(dict.fromkeys(one for name, one, _ in flags if name == first))
        more = len({name for name, _, _ in flags}) - 1
        rest = f" So do classes of {counted(more, 'more attribute')}." if more else ""
        return Answer(
            question, f"Yes. By {clip(first)}: {who(classes)}.{rest}", "alert", f"By {clip(first)}"
        )
    classes_of = {name: attribute.classes for name, attribute in summary.attributes.items()}
    judged = {
        name: [one for c in members for one in (c, *c.scores.values()) if is_judged(one)]
        for name, members in classes_of.items()
    }
    for name, members in classes_of.items():
        ahead = [c.name for c in members if any(x.clearly_favored for x in (c, *c.scores.values()))]
        if ahead:
            answer = f"By {clip(name)}, the reference class does, against {who(ahead)}."
            return Answer(question, answer, "alert", f"By {clip(name)}")
    verdicts = {one.verdict for members in judged.values() for one in members}
    verdicts |= {c.controlled_verdict or "not flagged" for m in classes_of.values() for c in m}
    if verdicts == {"not flagged"} and all(judged.values()):
        return Answer(question, "None of the classes that could be compared does.")
    return Answer(question, "None is shown to, but for some it cannot be told.", "unknown")


def _topics(attribute: AuditedAttribute, summary: AuditSummary) -> Iterator[Topic]:
    described = {c.name: c for c in attribute.classes if c.counts}
    notable = [example(attribute), *screened(attribute, "flagged")[: MOST_ROWS // 2]]
    named = [attribute.reference, *(c.name for c in notable if c)]
    if gap := clearest_gap(attribute.classes, error_rates()):
        named += [gap.low.name, gap.high.name]
    sizes = {name: c.rows for name, c in described.items()}
    drawn = [described[name] for name in choose(sizes, MOST_ROWS, set(filter(None, named)))]
    omitted = omission(len(drawn), len(described))
    if attribute.reference is not None:
        yield impact_topic(attribute, drawn, summary, omitted)
        if summary.control:
            yield control_topic(attribute, summary.control)
    yield from change_topics(attribute, summary)
    yield from score_topics(attribute, summary)
    if summary.has_prediction:
        indices = [key for key in METRICS if summary.has_label or key not in error_rates()]
        yield _indices(attribute, drawn, indices, omitted)
        yield from group_topics(attribute, sizes)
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
