"""What the report says of the table as a whole: subgroups, changes and rows left out."""

from collections.abc import Iterator
from functools import partial

from distrep.classes import UNKNOWN
from distrep.commands.audit.results import (
    AuditSummary,
    PreviousAudit,
    Search,
    Subgroup,
    many_set_aside,
)
from distrep.commands.audit.view import COLOURS, View, bound_name, tabled, with_interval
from distrep.fairness.index_findings import who
from distrep.options import flag_of
from distrep.report import charts
from distrep.report.findings import Finding
from distrep.report.layout import Cell, Panel, Row, Table, Topic
from distrep.report.plot import Axis
from distrep.report.rows import omission
from distrep.report.words import (
    UNDEFINED,
    clip,
    counted,
    decimal,
    listing,
    p_value,
    percent,
    quoted,
)

HARMS = {
    "unfavourable": "get the unfavourable {}",
    "wrongly unfavourable": "get the unfavourable prediction although their outcome is favourable",
    "wrong": "get a wrong prediction",
}


def _conditions(subgroup: Subgroup) -> str:
    return listing([f"{clip(k)} is {quoted(value)}" for k, value in subgroup.conditions.items()])


def subgroups(summary: AuditSummary) -> Iterator[Finding]:
    if (search := summary.search) is None:
        return
    worst: dict[str, Subgroup] = {}
    for subgroup in search.subgroups:
        if all(subgroup.conditions != told.conditions for told in worst.values()):
            worst.setdefault(subgroup.harm, subgroup)
    for found in worst.values():
        lead = f"Cases where {_conditions(found)} {HARMS[found.harm].format(summary.subject)}"
        if found.p_adjusted is None:
            detail = "The gap is beyond chance. Its figures would reveal a few people’s outcomes."
            yield Finding(f"{lead} more often than others.", detail)
            continue
        yield Finding(
            f"{lead} {percent(found.rate)} of the time, against {percent(found.rate_of_rest)} for "
            "others.",
            f"There are {found.rows:,} of them. The gap is beyond chance, even allowing for the "
            f"{search.tested:,} tests of the search ({p_value(found.p_adjusted)}). The search does "
            "not say why it is there.",
        )
    if not worst:
        yield Finding(
            f"The search among {counted(len(search.columns), 'column')} found no subgroup that is "
            "treated worse beyond chance.",
            f"It made {search.tested:,} tests, so it can miss a small subgroup or a mild gap.",
            open=True,
        )


def _subgroup_row(found: Subgroup) -> Row:
    row: list[str | Cell] = [Cell(_conditions(found), style="words")]
    if found.interval:
        ends = " to ".join(map(percent, found.interval))
        row += [f"{found.rows:,}", Cell(percent(found.rate), ends)]
    if found.p_adjusted is None:
        return [*row, Cell("withheld", style="rest")]
    return [*row, percent(found.rate_of_rest), p_value(found.p_adjusted)]


def search_topic(search: Search, subject: str) -> Topic:
    panels = []
    for harm, phrase in HARMS.items():
        if rows := [_subgroup_row(found) for found in search.subgroups if found.harm == harm]:
            table = Table(["Cases where", "Cases", "Their rate", "The others’", "Adjusted"], rows)
            panels.append(Panel(f"Who is most likely to {phrase.format(subject)}", table))
    facts = {
        "Columns searched": listing([clip(column, 40) for column in search.columns], 20),
        "Tests made": f"{search.tested:,}",
        "Subgroups found": str(len(search.subgroups)),
    }
    lead = (
        "Every combination of values in up to three of the columns was compared with all other "
        "cases. A subgroup is listed only if its gap is beyond chance after allowing for all those "
        "tests. Each line leaves out the cases of the lines above it. The search counts each row "
        "once, whatever its weight, and a gap that it finds may have a legitimate cause."
    )
    return Topic("The worst-treated subgroups", lead, [*panels, Panel("The search", facts)])


def _earlier_audit(previous: PreviousAudit) -> str:
    when = previous.period or f"{previous.started.day} {previous.started:%B %Y}"
    return f"the {'rejected ' * previous.rejected}audit of {when}"


def changes(summary: AuditSummary) -> Iterator[Finding]:
    if (previous := summary.previous) is None:
        return
    pairs = [
        (name, c, c.previous)
        for name, attribute in summary.attributes.items()
        for c in attribute.classes
        if c.previous and c.name != UNKNOWN
    ]
    since = f"Since {_earlier_audit(previous)}"
    news = [f"a flag was raised for {who(previous.raised)}"] if previous.raised else []
    news += [f"the flag is gone for {who(previous.lifted)}"] if previous.lifted else []
    if previous.unjudged:
        news.append(f"{who(previous.unjudged)}, flagged then, can no longer be judged")
    detail = "No class’s favourable rate has moved beyond its 95% interval." if pairs else ""
    pairs.sort(key=lambda p: -max(p[2].change_interval[0], -p[2].change_interval[1]))
    for name, moved, then in pairs[:1]:
        if then.change_interval[0] > 0 or then.change_interval[1] < 0:
            detail = (
                f"The clearest move is by {clip(name)}: the favourable rate of "
                f"{quoted(moved.name)} went from {percent(then.favorable_rate)} to "
                f"{percent(moved.favorable_rate)}."
            )
    if previous.changed_settings:
        detail += f" The two runs differ in {listing([*map(flag_of, previous.changed_settings)])}."
    same = "the same classes are flagged" if any(summary.flags()) else "no flag was raised"
    yield Finding(f"{since}, {' and '.join(news) or same}.", detail.strip())
    if previous.withheld:
        yield Finding(
            f"The earlier figures by {who(previous.withheld)} are withheld.",
            "The table looks like the earlier one with rows added or removed, and only a few in "
            "some class. The difference would reveal what happened to those people.",
            open=True,
        )


def change_topics(view: View) -> Iterator[Topic]:
    rows: list[Row] = [
        [
            clip(c.name),
            Cell(percent(then.favorable_rate), f"of {then.rows:,}"),
            Cell(percent(c.favorable_rate), f"of {c.rows:,}"),
            with_interval(100 * then.change, (100 * low, 100 * high), 1),
            Cell(decimal(then.impact_ratio), then.verdict),
            Cell(decimal(c.impact_ratio), c.verdict),
        ]
        for c in view.classes
        if (then := c.previous)
        for low, high in [then.change_interval]
    ]
    if not rows or view.summary.previous is None:
        return
    change = Cell("Change in points", "95% interval")
    panel = tabled("", ["Class", "Rate then", "Rate now", change, "Ratio then", "Ratio now"], rows)
    lead = f"Against {_earlier_audit(view.summary.previous)}. "
    lead += "The intervals take the two tables to hold different cases."
    if (reference := view.attribute.previous_reference) != view.attribute.reference:
        lead += f" The reference then was {quoted(reference or UNDEFINED)}."
    yield Topic("Since the previous audit", lead, [panel])


def trend_topics(view: View) -> Iterator[Topic]:
    summary, key, periods = view.summary, view.summary.headline, view.summary.trend
    by_period = [{k.casefold(): v for k, v in p.values.get(view.key, {}).items()} for p in periods]
    classes = sorted(view.classes, key=lambda c: (c.name not in view.flagged, -c.rows))
    lines = {c.name: [values.get(c.name.casefold()) for values in by_period] for c in classes}
    lines = {k: values for k, values in lines.items() if any(v is not None for v in values[:-1])}
    if not lines:
        return
    is_ratio = key == "impact_ratio"
    title = "Impact ratio" if is_ratio else clip(summary.figures[key].title, 50)
    series = dict(zip(COLOURS, lines.values(), strict=False))
    legend = {f"line {colour}": clip(k, 40) for colour, k in zip(COLOURS, lines, strict=False)}
    rejected = [k for k, period in enumerate(periods) if period.rejected]
    legend |= {"line rule": bound_name(summary)} if is_ratio else {}
    legend |= {"cell shaded": "rejected"} if rejected else {}
    y = Axis.covering(title, [0, 1 if is_ratio else 0])
    labels = [period.label for period in periods]
    chart = charts.periods(series, labels, y, rejected, summary.min_ratio if is_ratio else None)
    heads = [Cell(p.label, "rejected" * p.rejected) for p in periods]
    write = partial(decimal, digits=2) if is_ratio else partial(view.written, key)
    rows = [[clip(k), *("" if v is None else write(v) for v in own)] for k, own in lines.items()]
    note = omission(len(series), len(lines), " and the flagged").strip()
    table = Panel("The figures", Table(["Class", *heads], rows), "", "folded")
    yield Topic(f"{title} over time", "", [Panel("", chart, note, "half", legend), table])


def rows_left_out(summary: AuditSummary) -> Iterator[Finding]:
    if set_aside := many_set_aside(summary.input):
        yield Finding(
            f"The {counted(set_aside, 'row')} set aside as invalid could change the verdicts.",
            "A class passes only if it would still pass with all of them counted against it. If "
            "an empty prediction means a refusal, write the refusals in.",
            open=True,
            brief=True,
        )
    if summary.unlabelled:
        share = percent(summary.unlabelled / summary.input.used)
        detail = "They enter no figure that needs a label."
        if summary.has_prediction and summary.has_selection:
            unless = ", if they enter any rate" * bool(summary.protected)
            detail = (
                f"They count towards selection rates and impact ratios{unless}. Error rates use "
                "only the labelled rows, which need not be typical: if only accepted cases get a "
                "label, nothing is known of errors among the refused."
            )
        lead = f"There is no label for {counted(summary.unlabelled, 'row')} ({share})."
        yield Finding(lead, detail, open=True)
    if summary.protected:
        yield Finding(
            f"{counted(summary.protected, 'row')} entered no rate.",
            "These people are in very small classes, or among a few with no label, and subtraction "
            "would reveal what happened to them. --min-class-size 1 counts them.",
            open=True,
        )
    if summary.has_prediction and not summary.has_label:
        yield Finding(
            "Whether the predictions are right could not be measured.",
            "Errors need the true outcome: name it with --label.",
            open=True,
            brief=True,
        )
    if summary.kind == "multiclass" and not summary.has_selection:
        detail = "Name each outcome that is good to get with --favorable-value."
        yield Finding("No impact ratio was measured.", detail, open=True, brief=True)
