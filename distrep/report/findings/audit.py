"""Who gets the favourable prediction less often, and whose cases go wrong more."""

from collections.abc import Iterator

from distrep.maths.classes import UNKNOWN
from distrep.report.findings.common import Finding, unseen_classes
from distrep.report.findings.treatment import INDICES, clearest_gap, grouping
from distrep.report.words import clip, counted, decimal, names, percent, quoted
from distrep.results.audit import AuditedAttribute, AuditedClass, AuditSummary

STEADY = 0.8
"""A treatment group that resampling finds again less often than this is called uncertain."""

_ERRORS = {
    "tpr": "positive cases are caught",
    "fpr": "negative cases are wrongly predicted positive",
    "ppv": "positive predictions come true",
    "npv": "negative predictions come true",
    "accuracy": "predictions are right",
}


def find(summary: AuditSummary) -> Iterator[Finding]:
    for position, (key, attribute) in enumerate(summary.attributes.items()):
        name = clip(key)
        yield from _impact(name, attribute, summary.favorable)
        yield from _errors(name, attribute)
        if position == 0:
            yield from _groups(name, attribute)
        yield from _undefined(name, attribute, summary.has_label)
        yield from unseen_classes(name, {c.name: c.rows for c in attribute.classes}, "rows")
    if not summary.has_label:
        yield Finding(
            "Whether the predictions are right could not be measured.",
            "Error rates and treatment groups need the true outcome: name it with --label.",
            open=True,
        )


def screened(attribute: AuditedAttribute) -> list[AuditedClass]:
    """The classes that have an impact ratio against the reference, lowest first."""
    skip = (attribute.reference, UNKNOWN)
    classes = [c for c in attribute.classes if c.impact_ratio is not None and c.name not in skip]
    return sorted(classes, key=lambda c: c.impact_ratio or 0)


def _impact(name: str, attribute: AuditedAttribute, favorable: int) -> Iterator[Finding]:
    classes = screened(attribute)
    if not classes:
        reasons = (c.undefined.get("impact_ratio") for c in attribute.classes)
        reason = next(filter(None, reasons), "fewer than two classes can be compared")
        yield Finding(f"By {name}, there is no impact ratio:", f"{reason}.", open=True)
        return
    reference = next(c for c in attribute.classes if c.name == attribute.reference)
    flagged = [c for c in classes if c.verdict == "flagged"]
    unsure = [c.name for c in classes if c.verdict == "cannot tell"]
    example = max(flagged, key=lambda c: c.rows, default=classes[0])
    low, high = example.intervals.get("impact_ratio", (None, None))
    detail = (
        f"{quoted(example.name)} gets the favourable prediction ({favorable}) in "
        f"{percent(example.favorable_rate)} of cases and {quoted(reference.name)} in "
        f"{percent(reference.favorable_rate)}: a ratio of {decimal(example.impact_ratio, 2)}, "
        f"with a 95% interval from {decimal(low, 2)} to {decimal(high, 2)}."
    )
    if flagged:
        lead = (
            f"By {name}, the favourable prediction goes to {names([c.name for c in flagged], 3)} "
            f"less than four-fifths as often as to {quoted(reference.name)}."
        )
    elif unsure:
        lead = f"By {name}, the four-fifths screen is inconclusive."
    else:
        lead = f"By {name}, the four-fifths screen flags no class."
    yield Finding(lead, detail if flagged else f"The lowest rate: {detail}")
    if unsure:
        yield Finding(
            f"By {name}, the screen cannot tell for {names(unsure)}.",
            "The interval of the impact ratio reaches both sides of four-fifths.",
            open=True,
        )


def _errors(name: str, attribute: AuditedAttribute) -> Iterator[Finding]:
    measured = sum("accuracy" in c.intervals and c.name != UNKNOWN for c in attribute.classes)
    if measured < 2:
        return
    gap = clearest_gap(attribute.classes, _ERRORS)
    if gap is None:
        yield Finding(
            f"By {name}, no gap in errors stands out.",
            "For every error rate, the classes’ 95% intervals overlap.",
        )
        return
    high, low = (percent(getattr(c, gap.index)) for c in (gap.high, gap.low))
    luck = f" Among {measured} classes, chance alone can do that." if measured > 8 else ""
    yield Finding(
        f"By {name}, {high} of {_ERRORS[gap.index]} for {quoted(gap.high.name)}, against {low} "
        f"for {quoted(gap.low.name)}.",
        f"That is the {INDICES[gap.index].lower()}, the clearest gap in errors. The two 95% "
        f"intervals do not overlap.{luck}",
    )


def _groups(name: str, attribute: AuditedAttribute) -> Iterator[Finding]:
    if attribute.treatment is None or not attribute.groups:
        return
    groups = counted(len(attribute.groups), "treatment group")
    yield Finding(
        f"By {name}, the classes form {groups}, by how alike their indices run.",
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
            f"By {name}, some rates are undefined for {names(partial)}.",
            "There is no case of the kind that those rates count.",
            open=True,
        )
