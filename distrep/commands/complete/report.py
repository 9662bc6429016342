"""The page of `distrep complete`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from distrep.commands.complete.findings import find
from distrep.commands.complete.results import CompleteSummary, Training
from distrep.fairness.index_panels import COSTS, METHOD, completeness_facts, cost_table
from distrep.fairness.remedies import THRESHOLDS_AND_THE_LAW
from distrep.report import charts
from distrep.report.layout import TOO_FEW, Body, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, decimal, listing, percent

_MOST_OPEN_ROWS = 32
"""A longer table would fill more than a screen, so it is folded."""
_ROWS_ON_TERMINAL = 8
"""The largest shortfalls, which come first."""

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
    return Body("Completion", figures, sections, method=METHOD, findings=list(find(summary)))


def _remedies(training: Training) -> Topic:
    lead = (
        f"Each line is the same {training.classifier}, measured on the same {training.held_out:,} "
        "held-out rows. Reweighing gives rare combinations more weight instead of copies. "
        f"Thresholds by class leave the model as it is, and move the line for each class. {COSTS}"
    )
    panel = Panel(
        "", cost_table(training.remedies), THRESHOLDS_AND_THE_LAW, brief=len(training.remedies)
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
    table = Table(["Measure", "As read", "Completed"], _side_by_side(before, after))
    lead = "Each measure is 1 when all combinations are equal in size."
    return Topic("Completeness", lead, [Panel("", table)])


def _side_by_side(left: Mapping[str, str], right: Mapping[str, str]) -> list[list[str]]:
    return [[name, value, right[name]] for name, value in left.items()]
