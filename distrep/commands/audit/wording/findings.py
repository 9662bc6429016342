"""The sentences that open an audit's report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from distrep.classes import OTHER, UNKNOWN
from distrep.commands.audit.results import AuditedAttribute, AuditedClass, AuditSummary, Screened
from distrep.commands.audit.wording import gaps
from distrep.commands.audit.wording.table_findings import changes, rows_left_out, subgroups
from distrep.fairness.index_findings import IndexGap, clearest_gap, grouping, who
from distrep.fairness.metrics import METRICS
from distrep.fairness.remedies import EQUAL_SELECTION, THRESHOLDS_AND_THE_LAW
from distrep.fairness.results import Interval
from distrep.report.findings import Finding, unseen_classes
from distrep.report.words import clip, decimal, names, p_value, percent, quoted, short_percent

STEADY = 0.8
"""A treatment group that resampling finds again less often than this is called uncertain."""

MANY_UNSCORED = 0.05
"""A class with this share of its rows unscored is named."""


def find(summary: AuditSummary) -> Iterator[Finding]:
    """Flagged attributes go first, then plain ones. Only the first is told at length."""
    flagged = {name for name, _, _ in summary.flags()}
    order = sorted(
        summary.attributes, key=lambda k: (k not in flagged, len(summary.attributes[k].columns))
    )
    for position, key in enumerate(order):
        name, attribute = clip(key), summary.attributes[key]
        if summary.has_selection:
            yield from _outcomes(name, attribute, summary, position == 0, key in flagged)
        yield from gaps.flags(name, attribute, summary)
        for k, column in enumerate(summary.scores):
            yield from _scoring_rates(name, attribute, column, summary)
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
    judged = [c for c in attribute.classes if c.judged]
    found = [c for c in judged if c.name != attribute.reference and verdict in (None, c.verdict)]
    return sorted(found, key=lambda c: -c.rows)


def example(attribute: AuditedAttribute) -> AuditedClass | None:
    """The largest class that is flagged or, failing that, the one with the lowest ratio."""
    shown = [c for c in screened(attribute) if c.impact_ratio is not None]
    return next((c for c in shown if c.verdict == "flagged"), _lowest(shown))


def bound_name(summary: AuditSummary) -> str:
    return "four-fifths" if summary.min_ratio == 0.8 else short_percent(summary.min_ratio)


def ratio_digits(ratios: Sequence[float | None], bound: float, least: int = 2) -> int:
    """Enough digits that a ratio just under the bound is not written as the bound."""
    under = [ratio for ratio in ratios if ratio is not None and ratio < bound]
    return next((k for k in range(least, 6) if all(round(one, k) < bound for one in under)), 6)


def _ratio(ratio: float | None, interval: Interval, summary: AuditSummary) -> str:
    digits = ratio_digits([ratio, *interval], summary.min_ratio)
    low, high = (decimal(end, digits) for end in interval)
    return f"{decimal(ratio, digits)}, with a 95% interval from {low} to {high}"


def _verb(classes: Sequence[object], verb: str) -> str:
    return f"{verb}s" if len(classes) == 1 else verb


def _outcomes(
    name: str, attribute: AuditedAttribute, summary: AuditSummary, at_length: bool, flagged: bool
) -> Iterator[Finding]:
    impact = _impact(name, attribute, summary)
    errors = _errors(attribute, flagged) if summary.kind == "binary" else None
    if errors and at_length:
        yield from (impact, Finding(f"By {name}, {errors.lead}", errors.detail))
    elif errors:
        yield replace(impact, detail=f"{impact.detail} As for errors, {errors.lead}".strip())
    else:
        yield impact
    yield from _favored(name, attribute, summary)
    yield from _controlled(name, attribute, summary)
    if errors and at_length and clearest_gap(attribute.classes, METRICS):
        yield from _groups(name, attribute)
    yield from _unsure(name, {c.name: c for c in screened(attribute, "cannot tell")}, "")
    partial = [
        c.name for c in attribute.classes if "tp" in c.counts and METRICS.keys() & c.undefined
    ]
    if summary.has_label and summary.has_prediction and summary.kind == "binary" and partial:
        detail = "There are too few cases of the kind that those rates count."
        yield Finding(f"By {name}, some rates are undefined for {who(partial)}.", detail, open=True)


def _unsure(name: str, classes: Mapping[str, Screened], rate: str) -> Iterator[Finding]:
    """One finding for each reason. A class whose figures are withheld has none."""
    for reason in dict.fromkeys(one.reason for one in classes.values()):
        named = [k for k, one in classes.items() if one.reason == reason]
        lead = f"By {name}, the screen cannot tell for {who(named)}{rate}."
        yield Finding(lead, gaps.why_unsure({reason}), open=True)


def _impact(name: str, attribute: AuditedAttribute, summary: AuditSummary) -> Finding:
    flagged = [c.name for c in screened(attribute, "flagged")]
    shown, detail = example(attribute), ""
    if attribute.reference is None or not screened(attribute):
        reasons = (c.undefined.get("impact_ratio") for c in attribute.classes)
        reason = next(filter(None, reasons), "fewer than two classes can be compared")
        return Finding(f"By {name}, there is no impact ratio:", f"{reason}.", open=True)
    reference = next(c for c in attribute.classes if c.name == attribute.reference)
    if shown and (shown.verdict == "flagged" or not flagged):
        detail = (
            f"{quoted(shown.name)} gets the favourable {summary.subject} "
            f"({summary.favorable_name}) in "
            f"{percent(shown.favorable_rate)} of {_cases(shown)} cases, and "
            f"{quoted(reference.name)} in {percent(reference.favorable_rate)} of "
            f"{_cases(reference)}: a ratio of "
            f"{_ratio(shown.impact_ratio, shown.intervals['impact_ratio'], summary)}"
            f"{'' if shown.p is None else f' ({p_value(shown.p)})'}."
        )
        detail += " These rates are weighted." * bool(summary.weight_column)
    if flagged:
        lead = (
            f"{who(flagged)} {_verb(flagged, 'get')} the favourable "
            f"{summary.subject} less than {bound_name(summary)} as often as "
            f"{quoted(reference.name)}."
        )
        return Finding(f"By {name}, {lead}", detail)
    outcome = "is inconclusive" if screened(attribute, "cannot tell") else "flags no class"
    if any(attribute is summary.attributes[key] for key, _, _ in summary.flags()):
        return Finding(f"By {name}, the overall rates alone do not show the gap below.", detail)
    if any(c.clearly_favored for c in attribute.classes):
        lead = f"no class is shown to fall under {bound_name(summary)} of {quoted(reference.name)}"
        return Finding(f"By {name}, {lead}, but another does far better than it.", detail)
    detail = detail and f"At the lowest, {detail}"
    return Finding(f"By {name}, the {bound_name(summary)} screen {outcome}.", detail)


def _cases(one: AuditedClass) -> str:
    return f"{sum(one.counts.values()):,}"


def _favored(name: str, attribute: AuditedAttribute, summary: AuditSummary) -> Iterator[Finding]:
    if ahead := [c for c in screened(attribute) if c.clearly_favored]:
        first = ahead[0]
        yield Finding(
            f"By {name}, {who([c.name for c in ahead])} {'is' if len(ahead) == 1 else 'are'} "
            f"clearly favoured over {quoted(attribute.reference or '')}.",
            f"{quoted(first.name)} gets the favourable {summary.subject} in "
            f"{percent(first.favorable_rate)} of {_cases(first)} cases: a ratio of "
            f"{_ratio(first.impact_ratio, first.intervals['impact_ratio'], summary)}. "
            "--reference sets the other classes against it.",
        )


def _controlled(name: str, attribute: AuditedAttribute, summary: AuditSummary) -> Iterator[Finding]:
    if not (control := summary.control) or attribute.reference is None:
        return
    lead, column = f"By {name}, comparing only cases with the same {clip(control)},", clip(control)
    known = [c for c in screened(attribute) if c.controlled_ratio is not None]
    flagged = [c for c in attribute.classes if c.controlled_verdict == "flagged"]
    flagged.sort(key=lambda c: -c.rows)
    detail = ""
    if shown := next((c for c in flagged if c in known), None) or _lowest(known):
        detail = (
            f"Against {quoted(attribute.reference)}, the ratio of {quoted(shown.name)} goes from "
            f"{decimal(shown.impact_ratio, 2)} overall to "
            f"{_ratio(shown.controlled_ratio, shown.intervals['controlled_ratio'], summary)}."
        )
    if flagged:
        named = [c.name for c in flagged]
        against = names(sorted({c.controlled_against or attribute.reference for c in flagged}))
        outcome = f"{who(named)} {_verb(named, 'fall')} under {bound_name(summary)} of {against}"
        yield Finding(f"{lead} {outcome}.", detail)
    elif shown:
        yield Finding(
            f"{lead} the ratio of {quoted(shown.name)} is {decimal(shown.controlled_ratio, 2)}.",
            f"{detail} That explains a gap only if {column} is a legitimate ground for the "
            "decision, and it withdraws no flag.",
        )
    elif all(c.controlled_verdict != "not flagged" for c in screened(attribute)):
        yield Finding(
            f"By {name}, the classes could not be compared within {column}.",
            "They share too few of its values. Cut a number into ranges with --bins.",
            open=True,
        )


def _lowest(classes: list[AuditedClass]) -> AuditedClass | None:
    return min(classes, key=lambda c: c.impact_ratio or 0, default=None)


def _errors(attribute: AuditedAttribute, flagged: bool) -> Finding | None:
    if sum("accuracy" in c.intervals and c.name != UNKNOWN for c in attribute.classes) < 2:
        return None
    gap = clearest_gap(attribute.classes, error_rates())
    if gap is None:
        lead, detail = "no gap in error rates stands out.", "The classes’ 95% intervals overlap."
        return None if flagged else Finding(lead, detail)  # Beside a flag, it would read as a pass.
    detail = f"This {METRICS[gap.index].title.lower()} is the clearest gap in errors."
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


def _scoring_rates(
    name: str, attribute: AuditedAttribute, column: str, summary: AuditSummary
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
            f"a ratio of {_ratio(one.impact_ratio, one.intervals['impact_ratio'], summary)}."
        )
    if flagged:
        yield Finding(
            f"By {name}, {who(flagged)} {_verb(flagged, 'get')} a better-than-median {score} less "
            f"than {bound_name(summary)} as often as {quoted(reference)}.",
            detail,
        )
    elif shown:
        lead = f"By {name}, the lowest ratio of scoring rates for {score} is"
        yield Finding(f"{lead} {decimal(one.impact_ratio, 2)}.", detail)
    elif not reference:
        detail = "They need two classes with scores, and some on the favourable side of the median."
        yield Finding(f"By {name}, there are no ratios of scoring rates for {score}.", detail, True)
    unsure = {k: one for k, one in scores.items() if one.judged == "cannot tell"}
    if reference and not flagged:
        yield from _unsure(name, unsure, f" in {score}")
    unscored = {k: n / (n + one.rows) for k, one in scores.items() if (n := one.unscored)}
    if unscored and unscored[most := max(unscored, key=unscored.__getitem__)] >= MANY_UNSCORED:
        yield Finding(
            f"By {name}, {percent(unscored[most])} of {quoted(most)} have no {score}.",
            "The figures of a score leave out such cases, which need not be typical.",
            open=True,
        )


def _scores(
    name: str, attribute: AuditedAttribute, column: str, at_length: bool
) -> Iterator[Finding]:
    scores = {c.name: c.scores[column] for c in attribute.classes if c.name != UNKNOWN}
    score, flagged = clip(column), any(one.verdict == "flagged" for one in scores.values())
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
            "and the widest gap between classes in an error rate (the equalized-odds gap) from "
            f"{decimal(remedies[0].equalized_odds_gap)} to "
            f"{decimal(equal.equalized_odds_gap)}. {THRESHOLDS_AND_THE_LAW}",
        )


def _is_withheld(c: AuditedClass) -> bool:
    return any(reason.startswith("withheld") for reason in c.undefined.values())


def _withheld(name: str, attribute: AuditedAttribute) -> Iterator[Finding]:
    if withheld := [
        c.name for c in attribute.classes if _is_withheld(c) and c.name not in (OTHER, UNKNOWN)
    ]:
        yield Finding(
            f"By {name}, only the verdict is given for {who(withheld)}.",
            "Subtracting their figures from others would reveal what happened to "
            "a few people. --min-class-size 1 shows every figure.",
            open=True,
        )
