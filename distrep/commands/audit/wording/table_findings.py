"""An audit's sentences on the table as a whole: subgroups, changes and rows left out."""

from collections.abc import Iterator

from distrep.classes import UNKNOWN
from distrep.commands.audit.results import AuditSummary, PreviousAudit, Subgroup, many_set_aside
from distrep.fairness.index_findings import who
from distrep.options import flag_of
from distrep.report.findings import Finding
from distrep.report.words import clip, counted, listing, p_value, percent, quoted

HARMS = {
    "unfavourable": "get the unfavourable {}",
    "wrongly unfavourable": "get the unfavourable prediction although their outcome is favourable",
    "wrong": "get a wrong prediction",
}


def conditions(subgroup: Subgroup) -> str:
    return listing([f"{clip(k)} is {quoted(value)}" for k, value in subgroup.conditions.items()])


def subgroups(summary: AuditSummary) -> Iterator[Finding]:
    if (search := summary.search) is None:
        return
    worst: dict[str, Subgroup] = {}
    for subgroup in search.subgroups:
        if all(subgroup.conditions != told.conditions for told in worst.values()):
            worst.setdefault(subgroup.harm, subgroup)
    for found in worst.values():
        lead = f"Cases where {conditions(found)} {HARMS[found.harm].format(summary.subject)}"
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


def earlier_audit(previous: PreviousAudit) -> str:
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
    since = f"Since {earlier_audit(previous)}"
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


def rows_left_out(summary: AuditSummary) -> Iterator[Finding]:
    if set_aside := many_set_aside(summary.input.rows, summary.input.skipped):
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
            detail = (
                "They count towards selection rates and impact ratios. Error rates use only the "
                "labelled rows, which need not be typical: if only accepted cases get a label, "
                "nothing is known of errors among the refused."
            )
        lead = f"There is no label for {counted(summary.unlabelled, 'row')} ({share})."
        yield Finding(lead, detail, open=True)
    if summary.protected:
        yield Finding(
            f"{counted(summary.protected, 'row')} in very small classes entered no rate.",
            "The totals, less the named classes, would otherwise reveal what happened to these "
            "people. --min-class-size 1 counts them.",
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
