"""Who gets the favourable prediction less often, and whose cases go wrong more."""

from collections.abc import Iterator
from dataclasses import replace

from distrep.auditing.index_findings import INDICES, IndexGap, clearest_gap, grouping
from distrep.auditing.results import AuditedAttribute, AuditedClass, AuditSummary
from distrep.classes import UNKNOWN
from distrep.report.findings import Finding, unseen_classes
from distrep.report.words import clip, counted, decimal, names, percent, quoted

STEADY = 0.8
"""A treatment group that resampling finds again less often than this is called uncertain."""

ERRORS = {
    "tpr": "positive cases are predicted positive",
    "fpr": "negative cases are wrongly predicted positive",
    "ppv": "positive predictions come true",
    "npv": "negative predictions come true",
    "accuracy": "predictions are right",
}


def find(summary: AuditSummary) -> Iterator[Finding]:
    """Plain attributes go before crossings, and only the first is told at length."""
    attributes = sorted(summary.attributes.items(), key=lambda entry: len(entry[1].columns))
    for position, (key, attribute) in enumerate(attributes):
        name = clip(key)
        impact, errors = _impact(name, attribute, summary.favorable), _errors(attribute)
        if errors and position == 0:
            yield from (impact, Finding(f"By {name}, {errors.lead}", errors.detail))
            yield from _groups(name, attribute)
        elif errors:
            yield replace(impact, detail=f"{impact.detail} As for errors, {errors.lead}")
        else:
            yield impact
        yield from _unsure(name, attribute)
        yield from _undefined(name, attribute, summary.has_label)
        yield from unseen_classes(name, {c.name: c.rows for c in attribute.classes}, "rows")
    if not summary.has_label:
        yield Finding(
            "Whether the predictions are right could not be measured.",
            "Error rates and treatment groups need the true outcome: name it with --label.",
            open=True,
        )


def screened(attribute: AuditedAttribute, verdict: str | None = None) -> list[AuditedClass]:
    """The classes that have an impact ratio against the reference, largest first."""
    classes = [c for c in attribute.classes if c.impact_ratio is not None]
    found = [c for c in classes if c.name != attribute.reference and verdict in (None, c.verdict)]
    return sorted(found, key=lambda c: -c.rows)


def example(attribute: AuditedAttribute) -> AuditedClass | None:
    """The largest class that is flagged or, failing that, the one with the lowest ratio."""
    lowest = min(screened(attribute), key=lambda c: c.impact_ratio or 0, default=None)
    return next(iter(screened(attribute, "flagged")), lowest)


def _impact(name: str, attribute: AuditedAttribute, favorable: int) -> Finding:
    shown = example(attribute)
    if shown is None:
        reasons = (c.undefined.get("impact_ratio") for c in attribute.classes)
        reason = next(filter(None, reasons), "fewer than two classes can be compared")
        return Finding(f"By {name}, there is no impact ratio:", f"{reason}.", open=True)
    reference = next(c for c in attribute.classes if c.name == attribute.reference)
    low, high = shown.intervals["impact_ratio"]
    detail = (
        f"{quoted(shown.name)} gets the favourable prediction ({favorable}) in "
        f"{percent(shown.favorable_rate)} of {shown.rows:,} cases, and {quoted(reference.name)} in "
        f"{percent(reference.favorable_rate)} of {reference.rows:,}: a ratio of "
        f"{decimal(shown.impact_ratio, 2)}, with a 95% interval from {decimal(low, 2)} to "
        f"{decimal(high, 2)}."
    )
    if flagged := [c.name for c in screened(attribute, "flagged")]:
        gets = "gets" if len(flagged) == 1 else "get"
        lead = (
            f"{_who(flagged)} {gets} the favourable prediction less than four-fifths as often as "
            f"{quoted(reference.name)}."
        )
        return Finding(f"By {name}, {lead}", detail)
    outcome = "is inconclusive" if screened(attribute, "cannot tell") else "flags no class"
    return Finding(f"By {name}, the four-fifths screen {outcome}.", f"At the lowest, {detail}")


def _who(classes: list[str]) -> str:
    return names(classes) if len(classes) <= 3 else counted(len(classes), "class")


def _unsure(name: str, attribute: AuditedAttribute) -> Iterator[Finding]:
    if unsure := [c.name for c in screened(attribute, "cannot tell")]:
        yield Finding(
            f"By {name}, the screen cannot tell for {_who(unsure)}.",
            "The interval of the impact ratio reaches both sides of four-fifths.",
            open=True,
        )


def _errors(attribute: AuditedAttribute) -> Finding | None:
    measured = sum("accuracy" in c.intervals and c.name != UNKNOWN for c in attribute.classes)
    if measured < 2:
        return None
    gap = clearest_gap(attribute.classes, ERRORS)
    if gap is None:
        return Finding("no gap in error rates stands out.", "The classes’ 95% intervals overlap.")
    detail = f"Of all error rates, this {INDICES[gap.index].lower()} differs most clearly."
    if second := clearest_gap(attribute.classes, [key for key in ERRORS if key != gap.index]):
        detail += f" Next, {_contrast(second)}"
    return Finding(_contrast(gap), detail)


def _contrast(gap: IndexGap) -> str:
    high, low = (percent(getattr(c, gap.index)) for c in (gap.high, gap.low))
    return (
        f"{high} of {ERRORS[gap.index]} for {quoted(gap.high.name)}, against {low} for "
        f"{quoted(gap.low.name)}{gap.caveat}."
    )


def _groups(name: str, attribute: AuditedAttribute) -> Iterator[Finding]:
    if attribute.treatment is None or not attribute.groups:
        return
    groups = counted(len(attribute.groups), "treatment group")
    yield Finding(
        f"By {name}, the classes fall into {groups} with like patterns of indices.",
        grouping(attribute),
    )
    if (weakest := min(attribute.treatment.group_stability)) < STEADY:
        yield Finding(
            f"By {name}, the treatment groups are uncertain.",
            f"The least steady one came back in {percent(weakest, 0)} of "
            f"{attribute.treatment.resamples:,} resamples of the data.",
            open=True,
        )


def _undefined(name: str, attribute: AuditedAttribute, has_label: bool) -> Iterator[Finding]:
    partial = [c.name for c in attribute.classes if c.counts and INDICES.keys() & c.undefined]
    if has_label and partial:
        yield Finding(
            f"By {name}, some rates are undefined for {_who(partial)}.",
            "There is no case of the kind that those rates count.",
            open=True,
        )
