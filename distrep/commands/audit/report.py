"""What `distrep audit` says of a result: a sheet to sign, the findings, and a folded appendix."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from distrep.classes import OTHER, UNKNOWN
from distrep.commands.audit import (
    gap_report,
    impact_report,
    index_report,
    score_report,
    table_report,
)
from distrep.commands.audit.results import AuditSummary, Check
from distrep.commands.audit.sheet import sheet
from distrep.commands.audit.view import View, bound_name
from distrep.fairness.index_findings import who
from distrep.fairness.index_panels import METHOD
from distrep.fairness.metrics import METRICS
from distrep.report.findings import Finding, unseen_classes
from distrep.report.layout import Answer, Body, Section, Topic
from distrep.report.rows import drawable, undrawn
from distrep.report.words import clip, counted

_SUBGROUPS = "Subgroups"
_METHOD = {
    "Terms": (
        "A case is one row of the table. An attribute is a column such as sex, and a class is "
        "everyone with one value of it. The prediction is what was decided, and the label is what "
        "turned out to be true. Where there are two outcomes, each is positive (yes, or 1) or "
        "negative (no, or 0), and a “positive case” has a positive label. A 95% interval is the "
        "range of true values that fit the figures, allowing for chance."
    ),
    "Verdicts": (
        "A class is not flagged if its whole interval is within the bound. If it is neither that "
        "nor flagged, the audit cannot tell. Unless one is named, the reference is the class with "
        "the highest rate among those that hold 2% of the rows or more, or else the largest. A "
        "pool, or people who gave no answer, is never picked. Since it may be best by luck, the "
        "four-fifths rule also sets each class against the other large ones. This page is no legal "
        "opinion, and shows compliance with no law."
    ),
    "Statistics": (
        "A rate’s interval is Wilson’s, a ratio’s is Donner and Zou’s, and a mean’s is Hall’s. "
        "Rates are compared by the χ² test with Yates’s correction, checked by the likelihood "
        "ratio where cases are few, and means by a t test, with Bonferroni’s adjustment. With "
        "weights, Kish’s effective number of rows is used. "
        "Comparisons within a control have Mantel and Haenszel’s weights."
    ),
    "The clearest gap": (
        "It lies between the two classes whose 95% intervals are furthest apart. It “could be "
        "chance” if it fails Bonferroni’s bound over all pairs and indices."
    ),
}


def body(summary: AuditSummary) -> Body:
    checks = list(summary.checks())
    flags = [check for check in checks if check.verdict == "flagged"]
    views = [
        View(key, summary, {flag.name for flag in flags if flag.attribute == key})
        for key in sorted(summary.attributes, key=lambda key: len(summary.attributes[key].columns))
    ]
    sections, appendix, drawn = [sheet(summary, views)], [], drawable(summary.attributes)
    for view in (view for view in views if view.key in drawn):
        if topics := list(_topics(view)):
            sections.append(Section(f"By {view.name}", topics))
        appendix.append(Section(f"More by {view.name}", list(_more(view)), place="appendix"))
    if summary.search:
        topic = table_report.search_topic(summary.search, summary.subject)
        sections.append(Section(_SUBGROUPS, [topic]))
    figures = {"cases": f"{summary.input.used:,}"}
    if summary.has_selection:
        figures[f"is the favourable {summary.subject}"] = clip(summary.favorable_name, 40)
    elif summary.kind == "regression":
        figures["predictions are favourable"] = "higher" if summary.favorable else "lower"
    figures["is the minimum class size"] = f"{summary.min_class_size:,}"
    return Body(
        "Audit",
        figures,
        sections + appendix,
        list(_answers(summary, checks)),
        note=undrawn(summary.attributes),
        method=_METHOD | METHOD,
        findings=list(_findings(summary, views)),
    )


def _answers(summary: AuditSummary, checks: Sequence[Check]) -> Iterator[Answer]:
    if summary.attributes and (summary.has_selection or summary.scores):
        question = f"Does any class succeed less than {bound_name(summary)} as often as another?"
        ratios = [check for check in checks if not check.is_gap]
        answer = _answer(question, "an impact ratio", ratios, summary)
        yield answer if answer.tone == "alert" else _behind(question, summary) or answer
    if summary.attributes and summary.max_gaps:
        question = "Does any class get much worse predictions than another?"
        figure = "a gap in errors" if summary.has_label else "a gap"
        yield _answer(question, figure, [check for check in checks if check.is_gap], summary)
    if summary.search:
        lead, found = next(table_report.subgroups(summary)).lead, summary.search.subgroups
        question = "Is any subgroup treated worse?"
        yield Answer(question, lead, "alert" if found else "unknown", _SUBGROUPS)
    for change in table_report.changes(summary):
        yield Answer("What has changed?", change.lead, "unknown")


def _answer(question: str, figure: str, checks: Sequence[Check], summary: AuditSummary) -> Answer:
    if flags := [check for check in checks if check.verdict == "flagged"]:
        attributes = list(dict.fromkeys(check.attribute for check in flags))
        first = min(attributes, key=lambda name: len(summary.attributes[name].columns))
        classes = list(dict.fromkeys(check.name for check in flags if check.attribute == first))
        more = counted(len(attributes) - 1, "more attribute")
        answer = f"Yes. By {clip(first)}, {figure} flags {who(classes)}."
        answer += f" Classes of {more} are flagged too." * (len(attributes) > 1)
        return Answer(question, answer, "alert", f"By {clip(first)}")
    all_judged = {check.attribute for check in checks} == summary.attributes.keys()
    if all_judged and all(check.verdict == "not flagged" for check in checks):
        return Answer(question, f"No class that could be compared is flagged for {figure}.")
    return Answer(question, "None is shown to, but for some it cannot be told.", "unknown")


def _behind(question: str, summary: AuditSummary) -> Answer | None:
    """No class is flagged against a reference that is itself far behind another."""
    for name, attribute in summary.attributes.items():
        classes = attribute.classes
        ahead = [c.name for c in classes if any(x.clearly_favored for x in (c, *c.scores.values()))]
        if ahead:
            answer = f"By {clip(name)}, the reference class does, against {who(ahead)}."
            return Answer(question, answer, "alert", f"By {clip(name)}")
    return None


def _findings(summary: AuditSummary, views: Sequence[View]) -> Iterator[Finding]:
    """Flagged attributes go first, then plain ones. Only the first is told at length."""
    for position, view in enumerate(sorted(views, key=lambda view: not view.flagged)):
        if summary.has_selection:
            yield from _outcomes(view, at_length=position == 0)
        yield from gap_report.flags(view)
        for k, column in enumerate(summary.scores):
            yield from score_report.findings(view, column, at_length=position == k == 0)
        named = [c for c in view.classes if c.name not in (OTHER, UNKNOWN)]
        withheld = [c for c in named if any(map(c.withholds, c.undefined))]
        leads = {False: "only the verdict is given", True: "some figures are withheld"}
        for has_rates in sorted({bool(c.counts) for c in withheld}):
            some = [c.name for c in withheld if bool(c.counts) == has_rates]
            yield view.finding(
                f"{leads[has_rates]} for {who(some)}.",
                "Subtracting their figures from others would reveal what happened to a few "
                "people. --min-class-size 1 shows every figure.",
                open=True,
            )
        yield from unseen_classes(view.name, {c.name: c.rows for c in view.classes}, "rows")
    yield from table_report.subgroups(summary)
    yield from table_report.changes(summary)
    yield from table_report.rows_left_out(summary)


def _outcomes(view: View, at_length: bool) -> Iterator[Finding]:
    impact, errors = impact_report.impact(view), gap_report.errors(view)
    if errors and not at_length:
        impact = replace(impact, detail=f"{impact.detail} As for errors, {errors[0]}".strip())
    yield impact
    if errors and at_length:
        yield view.finding(*errors)
    yield from impact_report.favored(view)
    yield from impact_report.controlled(view)
    if errors and at_length:
        yield from index_report.groups(view)
    yield from view.unsure({c.name: c for c in view.screened("cannot tell")})
    if some := [c.name for c in view.classes if "tp" in c.counts and METRICS.keys() & c.undefined]:
        detail = "There are too few cases of the kind that those rates count."
        yield view.finding(f"some rates are undefined for {who(some)}.", detail, open=True)


def _topics(view: View) -> Iterator[Topic]:
    if view.reference:
        yield impact_report.impact_topic(view)
        if view.control:
            yield impact_report.control_topic(view)
    yield from gap_report.gap_topics(view)
    yield from table_report.change_topics(view)
    yield from table_report.trend_topics(view)


def _more(view: View) -> Iterator[Topic]:
    """The folded part: the evidence in full, and the paper's indices."""
    if view.reference:
        yield impact_report.evidence_topic(view)
    yield from score_report.score_topics(view)
    if view.summary.kind == "binary":
        yield from index_report.index_topics(view)
    else:
        yield gap_report.figure_topic(view)
    yield from score_report.reweighing_topics(view)
    yield index_report.completeness_topic(view)
