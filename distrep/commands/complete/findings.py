"""What the table lacked, and what filling it did to the gap between classes."""

from collections.abc import Iterator

from distrep.commands.complete.results import (
    COPIES,
    REWEIGHING,
    CompleteSummary,
    Training,
    verdict_on_gap,
)
from distrep.fairness.remedies import AS_IT_IS, EQUAL_SELECTION, THRESHOLDS_AND_THE_LAW
from distrep.report.findings import Finding
from distrep.report.words import clip, counted, decimal, listing, percent, quoted


def find(summary: CompleteSummary) -> Iterator[Finding]:
    yield _filled(summary)
    if summary.training:
        yield from _retrained(summary, summary.training)
        yield from _remedies(summary.training)
    else:
        yield from _by_construction(summary)
    if summary.empty_combinations:
        yield Finding(
            f"{counted(summary.empty_combinations, 'combination')} could not be filled.",
            f"Having nothing to copy in {summary.empty_combinations:,} of the "
            f"{summary.before.combinations:,} combinations keeps C_MAX under 1.",
            open=True,
            brief=True,
        )


def _filled(summary: CompleteSummary) -> Finding:
    lead = (
        f"Completing {clip(summary.attribute)} × {summary.outcome} added "
        f"{counted(summary.added_rows, 'row')}, and took completeness (C_MAX) from "
        f"{decimal(summary.before.max)} to {decimal(summary.after.max)}."
    )
    lead += " That is by weight." * bool(summary.weight_column)
    if not summary.added_rows:
        return Finding(lead)
    detail = (
        f"{percent(summary.added_rows / summary.completed_rows)} of the completed table’s "
        f"{summary.completed_rows:,} rows are copies, which add weight and no information."
    )
    if copied := [s for s in summary.shortfalls if s.rows and s.added and s.outcome is not None]:
        thin = max(copied, key=lambda s: s.added / s.rows)
        detail += (
            f" The thinnest combination, {quoted(thin.name)} with {summary.outcome} "
            f"{thin.outcome}, gets {thin.added:,} copies of its {counted(thin.rows, 'row')}."
        )
    return Finding(lead, detail)


def _gap(summary: CompleteSummary) -> str:
    first, last = summary.curve[0].maxmin, summary.curve[-1].maxmin
    return f"from {_points(first)} to {_points(last)} percentage points"


def _points(gap: float | None, *, signed: bool = False) -> str:
    return decimal(None if gap is None else 100 * gap, 1, signed=signed)


def _by_construction(summary: CompleteSummary) -> Iterator[Finding]:
    yield Finding(
        f"The widest gap between classes in the positive rate went {_gap(summary)}.",
        "That is measured on the table itself, where filling every combination closes the gap "
        "by construction.",
        brief=True,
    )
    yield Finding(
        "Whether a model trained on this table would treat the classes more alike was not tested.",
        "--train retrains a classifier at each step and measures it on held-out rows.",
        open=True,
    )


def _retrained(summary: CompleteSummary, training: Training) -> Iterator[Finding]:
    low, high = training.change_interval or (None, None)
    first, last = summary.curve[0].accuracy, summary.curve[-1].accuracy
    lead = f"Retraining on the completed rows {training.verdict} the gap between classes."
    if training.verdict == "cannot tell":
        lead = "Retraining on the completed rows did not clearly narrow or widen the gap."
    in_points = (
        f"Over the steps, the widest gap in the positive rate went {_gap(summary)}; the 95% "
        f"interval of the change runs from {_points(low, signed=True)} to "
        f"{_points(high, signed=True)}. Accuracy went from {percent(first)} to {percent(last)}."
    )
    if training.ratio_change_interval is None:
        yield Finding(lead, in_points, brief=True)
        return
    before, after = (decimal(way.impact_ratio, 2) for way in training.remedies[:2])
    ends = " to ".join(decimal(end, 2, signed=True) for end in training.ratio_change_interval)
    detail = (
        f"On {training.held_out:,} held-out rows, the impact ratio went from {before} to {after}; "
        f"the 95% interval of the change runs from {ends}."
    )
    other = verdict_on_gap(training.change_interval)
    if other in (training.verdict, "cannot tell"):
        yield Finding(lead, f"{detail} {in_points}", brief=True)
        return
    yield Finding(lead, detail, brief=True)
    why = "The two can disagree when all classes’ rates rise or fall together."
    lead = f"Measured as a difference and not as a ratio, the gap {other}."
    yield Finding(lead, f"{in_points} {why}", brief=True)


def _remedies(training: Training) -> Iterator[Finding]:
    if not training.remedies:
        return
    by_name = {remedy.name: remedy for remedy in training.remedies}
    ways = [by_name[name] for name in (AS_IT_IS, COPIES, REWEIGHING, EQUAL_SELECTION)]
    plain, copies, weights, thresholds = (decimal(way.impact_ratio, 2) for way in ways)
    yield Finding(
        f"The impact ratio is {plain} with no remedy, {copies} with copies, {weights} with "
        f"reweighing and {thresholds} with a threshold for each class.",
        f"In that order, accuracy is {listing([percent(way.accuracy) for way in ways])}, and the "
        f"equalized-odds gap is {listing([decimal(way.equalized_odds_gap) for way in ways])}. "
        + THRESHOLDS_AND_THE_LAW,
    )
