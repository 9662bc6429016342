"""What `distrep audit` says of a result: a sheet to sign, the findings, and a folded appendix."""

from collections.abc import Iterator, Sequence

from distrep.commands.audit.results import AuditedAttribute, AuditedClass, AuditSummary, Check
from distrep.commands.audit.wording import gaps
from distrep.commands.audit.wording.appendix import appendix_topics
from distrep.commands.audit.wording.findings import bound_name, error_rates, example, find
from distrep.commands.audit.wording.impact_panels import (
    change_topics,
    control_topic,
    impact_topic,
    search_topic,
    trend_topics,
)
from distrep.commands.audit.wording.sheet import sheet
from distrep.commands.audit.wording.table_findings import changes, subgroups
from distrep.fairness.index_findings import clearest_gap, who
from distrep.fairness.index_panels import METHOD
from distrep.report.layout import Answer, Body, Section, Topic
from distrep.report.rows import MOST_ROWS, choose, drawable, omission, undrawn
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
        "pool, or people who gave no answer, is never picked. This page is no legal opinion, and "
        "shows compliance with no law."
    ),
    "Statistics": (
        "A rate’s interval is Wilson’s, a ratio’s is Donner and Zou’s, and a mean’s is Hall’s. "
        "Rates are compared by the χ² test with Yates’s correction and means by a t test, with "
        "Bonferroni’s adjustment. With weights, Kish’s effective number of rows is used. "
        "Comparisons within a control have Mantel and Haenszel’s weights."
    ),
    "The clearest gap": (
        "It lies between the two classes whose 95% intervals are furthest apart. It “could be "
        "chance” if it fails Bonferroni’s bound over all pairs and indices."
    ),
}


def body(summary: AuditSummary) -> Body:
    sections, appendix = [sheet(summary)], []
    attributes = sorted(drawable(summary.attributes).items(), key=lambda one: len(one[1].columns))
    for name, attribute in attributes:
        drawn, omitted = _drawn(attribute)
        if topics := list(_topics(name, attribute, drawn, summary, omitted)):
            sections.append(Section(f"By {clip(name)}", topics))
        topics = list(appendix_topics(attribute, drawn, summary, omitted))
        appendix.append(Section(f"More by {clip(name)}", topics, place="appendix"))
    if summary.search:
        sections.append(Section(_SUBGROUPS, [search_topic(summary.search, summary.subject)]))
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
        list(_answers(summary)),
        note=undrawn(summary.attributes),
        method=_METHOD | METHOD,
        findings=list(find(summary)),
    )


def _answers(summary: AuditSummary) -> Iterator[Answer]:
    checks = list(summary.checks())
    if summary.attributes and (summary.has_selection or summary.scores):
        question = f"Does any class succeed less than {bound_name(summary)} as often as another?"
        ratios = [check for check in checks if not check.is_gap]
        answer = _answer(question, "an impact ratio", ratios, summary)
        yield answer if answer.tone == "alert" else _behind(question, summary) or answer
    if summary.attributes and summary.max_gaps:
        question = "Does any class get much worse predictions than another?"
        yield _answer(
            question,
            "a gap in errors" if summary.has_label else "a gap",
            [check for check in checks if check.is_gap],
            summary,
        )
    if summary.search:
        question, lead = "Is any subgroup treated worse?", next(subgroups(summary)).lead
        yield Answer(question, lead, "alert" if summary.search.subgroups else "unknown", _SUBGROUPS)
    for change in changes(summary):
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


def _drawn(attribute: AuditedAttribute) -> tuple[list[AuditedClass], str]:
    """The classes that charts show, and a note on the others."""
    described = {c.name: c for c in attribute.classes if c.counts}
    flagged = [
        c
        for c in sorted(described.values(), key=lambda c: -c.rows)
        if "flagged" in (c.verdict, *(gap.verdict for gap in c.gaps.values()))
    ]
    notable = [example(attribute), *flagged[: MOST_ROWS // 2]]
    named = [attribute.reference, *(c.name for c in notable if c)]
    if gap := clearest_gap(attribute.classes, error_rates()):
        named += [gap.low.name, gap.high.name]
    sizes = {name: c.rows for name, c in described.items()}
    drawn = [described[name] for name in choose(sizes, MOST_ROWS, set(filter(None, named)))]
    return drawn, omission(len(drawn), len(described))


def _topics(
    name: str,
    attribute: AuditedAttribute,
    drawn: Sequence[AuditedClass],
    summary: AuditSummary,
    omitted: str,
) -> Iterator[Topic]:
    if attribute.reference is not None:
        yield impact_topic(attribute, drawn, summary, omitted)
        if summary.control:
            yield control_topic(attribute, summary.control)
    yield from gaps.gap_topics(name, attribute, drawn, summary)
    yield from change_topics(attribute, summary)
    yield from trend_topics(name, summary)
