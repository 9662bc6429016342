"""The sentences that open an audit's report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from distrep.auditing.index_findings import IndexGap, clearest_gap, grouping
from distrep.auditing.metrics import METRICS
from distrep.auditing.privacy import WITHHELD
from distrep.auditing.remedies import EQUAL_SELECTION, THRESHOLDS_AND_THE_LAW
from distrep.auditing.results import (
    AuditedAttribute,
    AuditedClass,
    AuditSummary,
    Interval,
    Screened,
    Subgroup,
)
from distrep.classes import OTHER, UNKNOWN
from distrep.options import flag_of
from distrep.report.findings import Finding, unseen_classes
from distrep.report.words import clip, counted, decimal, listing, names, p_value, percent, quoted

STEADY = 0.8
"""A treatment group that resampling finds again less often than this is called uncertain."""

HARMS = {
    "unfavourable": "get the unfavourable {}",
    "wrongly unfavourable": "get the unfavourable prediction although their outcome is favourable",
    "wrong": "get a wrong prediction",
}


def find(summary: AuditSummary) -> Iterator[Finding]:
    """Flagged attributes go first, then plain ones. Only the first is told at length."""
    flagged = {name for name, _, _ in summary.flags()}
    order = sorted(
        summary.attributes, key=lambda k: (k not in flagged, len(summary.attributes[k].columns))
    )
    for position, key in enumerate(order):
        name, attribute = clip(key), summary.attributes[key]
        if summary.has_prediction or summary.has_label:
            yield from _outcomes(name, attribute, summary, position == 0, key in flagged)
        for k, column in enumerate(summary.scores):
            yield from _scores(name, attribute, column, at_length=position == k == 0)
        yield from _withheld(name, attribute)
        yield from unseen_classes(name, {c.name: c.rows for c in attribute.classes}, "rows")
    yield from subgroups(summary)
    yield from changes(summary)
    yield from rows_left_out(summary)


def error_rates() -> list[str]:
    return [key for key, metric in METRICS.items() if metric.needs_label]


def screened(attribute: AuditedAttribute, verdict: str | None = None) -> list[AuditedClass]:
    """The classes that are judged against the reference, largest first."""
    judged = [c for c in attribute.classes if c.impact_ratio is not None or is_withheld(c)]
    found = [c for c in judged if c.name != attribute.reference and verdict in (None, c.verdict)]
    return sorted(found, key=lambda c: -c.rows)


def is_withheld(figures: Screened) -> bool:
    return figures.undefined.get("impact_ratio") == WITHHELD


def example(attribute: AuditedAttribute) -> AuditedClass | None:
    """The largest class that is flagged or, failing that, the one with the lowest ratio."""
    shown = [c for c in screened(attribute) if c.impact_ratio is not None]
    lowest = min(shown, key=lambda c: c.impact_ratio or 0, default=None)
    return next((c for c in shown if c.verdict == "flagged"), lowest)


def who(classes: Sequence[str]) -> str:
    return names(classes) if len(classes) <= 3 else counted(len(classes), "class")


def _ratio(ratio: float | None, interval: Interval) -> str:
    low, high = (decimal(end, 2) for end in interval)
    return f"{decimal(ratio, 2)}, with a 95% interval from {low} to {high}"


def _outcomes(
    name: str, attribute: AuditedAttribute, summary: AuditSummary, at_length: bool, flagged: bool
) -> Iterator[Finding]:
    impact, errors = _impact(name, attribute, summary), _errors(attribute, flagged)
    if errors and at_length:
        yield from (impact, Finding(f"By {name}, {errors.lead}", errors.detail))
    elif errors:
        yield replace(impact, detail=f"{impact.detail} As for errors, {errors.lead}")
    else:
        yield impact
    yield from favored(name, attribute, summary.subject)
    yield from controlled(name, attribute, summary.control)
    if errors and at_length:
        yield from _groups(name, attribute)
    if unsure := [c.name for c in screened(attribute, "cannot tell")]:
        detail = "With this many cases, the true ratio could lie on either side of four-fifths."
        yield Finding(f"By {name}, the screen cannot tell for {who(unsure)}.", detail, open=True)
    partial = [c.name for c in attribute.classes if c.counts and METRICS.keys() & c.undefined]
    if summary.has_label and summary.has_prediction and partial:
        detail = "There are too few cases of the kind that those rates count."
        yield Finding(f"By {name}, some rates are undefined for {who(partial)}.", detail, open=True)


def _impact(name: str, attribute: AuditedAttribute, summary: AuditSummary) -> Finding:
    flagged = [c.name for c in screened(attribute, "flagged")]
    shown, detail = example(attribute), ""
    if shown is None and not flagged:
        reasons = (c.undefined.get("impact_ratio") for c in attribute.classes)
        reason = next(filter(None, reasons), "fewer than two classes can be compared")
        return Finding(f"By {name}, there is no impact ratio:", f"{reason}.", open=True)
    reference = next(c for c in attribute.classes if c.name == attribute.reference)
    if shown and (shown.verdict == "flagged" or not flagged):
        detail = (
            f"{quoted(shown.name)} gets the favourable {summary.subject} ({summary.favorable}) in "
            f"{percent(shown.favorable_rate)} of {_cases(shown)} cases, and "
            f"{quoted(reference.name)} in {percent(reference.favorable_rate)} of "
            f"{_cases(reference)}: a ratio of "
            f"{_ratio(shown.impact_ratio, shown.intervals['impact_ratio'])}"
            f"{'' if shown.p is None else f' ({p_value(shown.p)})'}."
        )
    if flagged:
        lead = (
            f"{who(flagged)} {'gets' if len(flagged) == 1 else 'get'} the favourable "
            f"{summary.subject} less than four-fifths as often as {quoted(reference.name)}."
        )
        return Finding(f"By {name}, {lead}", detail)
    outcome = "is inconclusive" if screened(attribute, "cannot tell") else "flags no class"
    if any(attribute is summary.attributes[key] for key, _, _ in summary.flags()):
        return Finding(f"By {name}, the overall rates alone do not show the gap below.", detail)
    return Finding(f"By {name}, the four-fifths screen {outcome}.", f"At the lowest, {detail}")


def _cases(one: AuditedClass) -> str:
    return f"{sum(one.counts.values()):,}"


def favored(name: str, attribute: AuditedAttribute, subject: str) -> Iterator[Finding]:
    if ahead := [c for c in screened(attribute) if c.clearly_favored]:
        first = ahead[0]
        yield Finding(
            f"By {name}, {who([c.name for c in ahead])} {'is' if len(ahead) == 1 else 'are'} "
            f"clearly favoured over {quoted(attribute.reference or '')}.",
            f"{quoted(first.name)} gets the favourable {subject} in "
            f"{percent(first.favorable_rate)} of {_cases(first)} cases: a ratio of "
            f"{_ratio(first.impact_ratio, first.intervals['impact_ratio'])}. "
            "--reference sets the other classes against it.",
        )


def controlled(name: str, attribute: AuditedAttribute, control: str | None) -> Iterator[Finding]:
    known = [c for c in screened(attribute) if c.controlled_ratio is not None]
    if not control or not known:
        return
    flagged = [c for c in known if c.controlled_verdict == "flagged"]
    shown = flagged[0] if flagged else min(known, key=lambda c: c.impact_ratio or 0)
    ratio = _ratio(shown.controlled_ratio, shown.intervals["controlled_ratio"])
    outcome = f"the ratio of {quoted(shown.name)} is {decimal(shown.controlled_ratio, 2)}"
    if flagged:
        outcome = f"{who([c.name for c in flagged])} {'is' if len(flagged) == 1 else 'are'} flagged"
    yield Finding(
        f"By {name}, comparing only cases with the same {clip(control)}, {outcome}.",
        f"The ratio of {quoted(shown.name)} goes from {decimal(shown.impact_ratio, 2)} overall to "
        f"{ratio}. That explains a gap only if {clip(control)} is a legitimate ground for the "
        "decision, and it withdraws no flag.",
    )


def _errors(attribute: AuditedAttribute, flagged: bool) -> Finding | None:
    if sum("accuracy" in c.intervals and c.name != UNKNOWN for c in attribute.classes) < 2:
        return None
    gap = clearest_gap(attribute.classes, error_rates())
    if gap is None:
        lead, detail = "no gap in error rates stands out.", "The classes’ 95% intervals overlap."
        return None if flagged else Finding(lead, detail)  # Beside a flag, it would read as a pass.
    detail = f"Of all error rates, this {METRICS[gap.index].title.lower()} differs most clearly."
    if second := clearest_gap(attribute.classes, [k for k in error_rates() if k != gap.index]):
        detail += f" Next, {_contrast(second)}"
    return Finding(_contrast(gap), detail)


def _contrast(gap: IndexGap) -> str:
    high, low = (percent(c.rate(gap.index)) for c in (gap.high, gap.low))
    return (
        f"{high} of {METRICS[gap.index].phrase} for {quoted(gap.high.name)}, against {low} for "
        f"{quoted(gap.low.name)}{gap.caveat}."
    )


def _groups(name: str, attribute: AuditedAttribute) -> Iterator[Finding]:
    """One group is no finding: it would read as equal treatment, which it does not show."""
    if attribute.treatment is None or len(attribute.groups) < 2:
        return
    yield Finding(
        f"By {name}, the classes fall into {len(attribute.groups)} treatment groups with "
        "different patterns of errors.",
        f"{grouping(attribute)} A group shares a pattern, and its rates may still differ widely.",
    )
    if (weakest := min(attribute.treatment.group_stability)) < STEADY:
        yield Finding(
            f"By {name}, the treatment groups are uncertain.",
            f"The least steady one came back in {percent(weakest, 0)} of "
            f"{attribute.treatment.resamples:,} resamples of the data.",
            open=True,
        )


def _scores(
    name: str, attribute: AuditedAttribute, column: str, at_length: bool
) -> Iterator[Finding]:
    scores = {c.name: c.scores[column] for c in attribute.classes if c.name != UNKNOWN}
    reference, score = attribute.scores[column].reference or "", clip(column)
    flagged = [k for k, one in scores.items() if one.verdict == "flagged"]
    shown = [k for k in flagged or scores if scores[k].impact_ratio is not None and k != reference]
    detail = ""
    if shown:
        lowest = min(shown, key=lambda k: scores[k].impact_ratio or 0)
        one = scores[lowest]
        detail = (
            f"{percent(one.favorable_rate)} of {quoted(lowest)} score on the favourable side of "
            f"the median, and {percent(scores[reference].favorable_rate)} of {quoted(reference)}: "
            f"a ratio of {_ratio(one.impact_ratio, one.intervals['impact_ratio'])}."
        )
    if flagged:
        yield Finding(f"By {name}, the scoring rate of {score} flags {who(flagged)}.", detail)
    elif shown:
        lead = f"By {name}, the lowest ratio of scoring rates for {score} is"
        yield Finding(f"{lead} {decimal(one.impact_ratio, 2)}.", detail)
    areas = {k: one.intervals["auc"] for k, one in scores.items() if one.auc is not None}
    if areas and max(high for _, high in areas.values()) < 0.5:
        detail = "Its AUC is under one half in every class. Check --label-positive and --favorable."
        yield Finding(f"By {name}, {score} is highest where the label is negative.", detail)
    elif areas and at_length:
        low, high = min(areas, key=lambda k: areas[k][1]), max(areas, key=lambda k: areas[k][0])
        if areas[low][1] < areas[high][0]:
            yield Finding(
                f"By {name}, {score} tells outcomes apart less well for {quoted(low)} than for "
                f"{quoted(high)}.",
                f"It puts a positive case above a negative one in {percent(scores[low].auc)} of "
                f"pairs, against {percent(scores[high].auc)}.",
            )
    remedies = attribute.scores[column].remedies
    if flagged and at_length and remedies:
        equal = next(remedy for remedy in remedies if remedy.name == EQUAL_SELECTION)
        yield Finding(
            f"By {name}, a threshold of {score} for each class could make selection rates equal.",
            f"Accuracy would go from {percent(remedies[0].accuracy)} to {percent(equal.accuracy)}, "
            f"and the equalized-odds gap from {decimal(remedies[0].equalized_odds_gap)} to "
            f"{decimal(equal.equalized_odds_gap)}. {THRESHOLDS_AND_THE_LAW}",
        )


def _withheld(name: str, attribute: AuditedAttribute) -> Iterator[Finding]:
    if withheld := [c.name for c in attribute.classes if is_withheld(c) and c.name != OTHER]:
        yield Finding(
            f"By {name}, only the verdict is given for {who(withheld)}.",
            "Subtracting their figures from those of a larger class would reveal what happened to "
            "a few people. --min-class-size 1 shows every figure.",
            open=True,
        )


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
        yield Finding(
            f"Cases where {conditions(found)} {HARMS[found.harm].format(summary.subject)} "
            f"{percent(found.rate)} of the time, against {percent(found.rate_of_rest)} for others.",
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


def changes(summary: AuditSummary) -> Iterator[Finding]:
    if (previous := summary.previous) is None:
        return
    pairs = [
        (name, c, c.previous)
        for name, attribute in summary.attributes.items()
        for c in attribute.classes
        if c.previous and c.name != UNKNOWN
    ]
    if not pairs:
        return
    since = f"Since the audit of {previous.started.day} {previous.started:%B %Y}"
    raised = [c.name for _, c, then in pairs if c.verdict == "flagged" != then.verdict]
    lifted = [c.name for _, c, then in pairs if then.verdict == "flagged" != c.verdict]
    news = [f"a flag was raised for {who(raised)}"] if raised else []
    news += [f"the flag is gone for {who(lifted)}"] if lifted else []
    name, moved, then = max(
        pairs, key=lambda p: max(p[2].change_interval[0], -p[2].change_interval[1])
    )
    detail = "No class’s favourable rate has moved beyond its 95% interval."
    if then.change_interval[0] > 0 or then.change_interval[1] < 0:
        detail = (
            f"The clearest move is by {clip(name)}: the favourable rate of {quoted(moved.name)} "
            f"went from {percent(then.favorable_rate)} to {percent(moved.favorable_rate)}."
        )
    if previous.changed_settings:
        detail += f" The two runs differ in {listing([*map(flag_of, previous.changed_settings)])}."
    standing = any(c.verdict == "flagged" for _, c, _ in pairs)
    same = "the same classes are flagged" if standing else "no flag was raised"
    yield Finding(f"{since}, {' and '.join(news) or same}.", detail)


def rows_left_out(summary: AuditSummary) -> Iterator[Finding]:
    if summary.unlabelled:
        share = percent(summary.unlabelled / summary.input.used)
        detail = "They enter no rate of the labels."
        if summary.has_prediction:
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
            "One attribute’s totals, less another’s named classes, would otherwise reveal what "
            "happened to these people. --min-class-size 1 counts them.",
            open=True,
        )
    if summary.has_prediction and not summary.has_label:
        yield Finding(
            "Whether the predictions are right could not be measured.",
            "Error rates and treatment groups need the true outcome: name it with --label.",
            open=True,
        )
