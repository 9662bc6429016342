"""What `distrep complete` says: what the table lacked, and what filling it did to the gap."""

from collections.abc import Iterator
from dataclasses import replace

from distrep.commands.complete.results import (
    COPIES,
    REWEIGHING,
    CompleteSummary,
    Training,
    verdict_on_gap,
)
from distrep.fairness.index_panels import COSTS, METHOD, completeness_facts, cost_table
from distrep.fairness.remedies import AS_IT_IS, EQUAL_SELECTION, THRESHOLDS_AND_THE_LAW
from distrep.report import charts
from distrep.report.findings import Finding
from distrep.report.layout import TOO_FEW, Body, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, counted, decimal, listing, percent, points, quoted

_MOST_OPEN_ROWS = 32
"""A longer table would fill more than a screen, so it is folded."""
_ROWS_ON_TERMINAL = 8
"""Enough for every remedy, and for the largest shortfalls, which come first."""

_METHODS = {
    "maxmin": ("MaxMin", "blue"),
    "dbscan": ("DBSCAN", "red dashed"),
    "mutual_information": ("Mutual information", "green"),
    "accuracy": ("Accuracy", "ink"),
}


def body(summary: CompleteSummary) -> Body:
    figures = {
        "rows read": f"{summary.input.used:,}",
        "rows added": f"{summary.added_rows:,}",
        "rows in the completed table": f"{summary.completed_rows:,}",
    }
    sections = [
        Section("The inverse procedure", [_curve(summary)]),
        Section("The completed table", [_shortfalls(summary), _completeness(summary)]),
    ]
    if summary.training and summary.training.remedies:
        sections.insert(0, Section("Remedies compared", [_remedies(summary.training)]))
    return Body("Completion", figures, sections, method=METHOD, findings=list(_findings(summary)))


def _findings(summary: CompleteSummary) -> Iterator[Finding]:
    yield _filled(summary)
    if summary.training:
        yield from _retrained(summary, summary.training)
        yield from _compared(summary.training)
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
    return f"from {points(first)} to {points(last)} percentage points"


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
        f"interval of the change runs from {points(low, signed=True)} to "
        f"{points(high, signed=True)}. Accuracy went from {percent(first)} to {percent(last)}."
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


def _compared(training: Training) -> Iterator[Finding]:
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


def _remedies(training: Training) -> Topic:
    lead = (
        f"Each line is the same {training.classifier}, measured on the same {training.held_out:,} "
        "held-out rows. Reweighing gives rare combinations more weight instead of copies. "
        f"Thresholds by class leave the model as it is, and move the line for each class. {COSTS}"
    )
    panel = Panel(
        "", cost_table(training.remedies), THRESHOLDS_AND_THE_LAW, brief=_ROWS_ON_TERMINAL
    )
    return Topic("Closing the gap, and what it costs", lead, [panel])


def _curve(summary: CompleteSummary) -> Topic:
    panels = [
        *_chart(summary, "Distance between classes", "Gap in positive rate", "maxmin", "dbscan"),
        *_chart(summary, "Mutual information with the class", "Bits", "mutual_information"),
        *_chart(summary, "Accuracy on held-out rows", "Accuracy", "accuracy"),
    ]
    lead = (
        "From half of the rows, each step adds rows to the combinations below the fullest: unused "
        "ones first, then copies. At 0, the positive rate does not depend on the class."
    )
    if training := summary.training:
        lead += " Each step retrains the classifier, and measures it on rows that it never saw."
        facts = {
            "Classifier": training.classifier,
            "Features": listing([clip(name) for name in training.features], 12),
            "Rows drawn on": f"{training.sampled:,}",
            "Rows held out": f"{training.held_out:,}",
            "Classes compared": listing([clip(name) for name in training.classes], 8) or "none",
        }
        panels.append(Panel("The test", facts, "", "half"))
    panels.append(Panel("Every step", _steps(summary), "", "folded"))
    return Topic("Independence against completeness", lead, panels)


def _chart(summary: CompleteSummary, title: str, axis: str, *methods: str) -> Iterator[Panel]:
    series = {
        _METHODS[method][1]: [(step.completeness, getattr(step, method)) for step in summary.curve]
        for method in methods
    }
    if values := [value for points in series.values() for _, value in points if value is not None]:
        x = Axis.covering("Maximum completeness, C_MAX", [0, 1])
        chart = charts.curves(series, x, Axis.covering(axis, [0, 0.001, *values]))
        legend = {f"line {_METHODS[method][1]}": _METHODS[method][0] for method in methods}
        yield Panel(title, chart, "", "half", legend)


def _steps(summary: CompleteSummary) -> Table:
    columns = ["Step", "Rows", "Copies", "C_MAX", "MaxMin", "DBSCAN", "Mutual information"]
    rows = [
        [
            *(f"{count:,}" for count in (k, step.rows, step.resampled)),
            *(decimal(value, 4) for value in (step.completeness, step.maxmin, step.dbscan)),
            decimal(step.mutual_information, 6),
            *([percent(step.accuracy)] if summary.training else []),
        ]
        for k, step in enumerate(summary.curve)
    ]
    return Table(columns + ["Accuracy"] * bool(summary.training), rows)


def _shortfalls(summary: CompleteSummary) -> Topic:
    rows: list[Row] = [
        [clip(s.name), TOO_FEW]
        if s.outcome is None
        else [
            clip(s.name),
            *(f"{count:,}" for count in (s.outcome, s.rows, s.lacks)),
            Cell(f"{s.added:,}", f"{s.empty:,} empty" if s.empty else ""),
        ]
        for s in sorted(summary.shortfalls, key=lambda s: -s.lacks)
    ]
    table = Table(["Class", summary.outcome.capitalize(), "Rows", "Lacks", "Copies added"], rows)
    panel = Panel("", table, brief=_ROWS_ON_TERMINAL)
    if len(rows) > _MOST_OPEN_ROWS:
        panel = replace(panel, title=f"All {len(rows)} combinations", width="folded")
    lead = (
        f"How far each combination of {clip(summary.attribute)} and {summary.outcome} falls short "
        f"of the fullest{' by weight' if summary.weight_column else ''}."
    )
    return Topic("What was lacking", lead, [panel])


def _completeness(summary: CompleteSummary) -> Topic:
    before, after = (completeness_facts(c, "Rows") for c in (summary.before, summary.after))
    rows = [[name, value, after[name]] for name, value in before.items()]
    table = Table(["Measure", "As read", "Completed"], rows)
    lead = "Each measure is 1 when all combinations are equal in size."
    return Topic("Completeness", lead, [Panel("", table)])
