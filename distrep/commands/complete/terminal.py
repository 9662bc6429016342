"""The closing words of `distrep complete`."""

from rich.console import Console
from rich.table import Column, Table

from distrep.commands.complete.results import CompleteResult, CompleteSummary, Training
from distrep.fairness.remedies import THRESHOLDS_AND_THE_LAW
from distrep.report.terminal import plain, show_ending, titled_table
from distrep.report.words import decimal as figure

_EVERY_NTH_STEP = 5
_SHORTFALLS_SHOWN = 8


def show(result: CompleteResult, console: Console) -> None:
    summary = result.summary
    console.print(
        plain(
            f"Completed {summary.attribute} × {summary.outcome} with {summary.added_rows:,} "
            f"copies, to {summary.completed_rows:,} rows. C_MAX went from "
            f"{figure(summary.before.max)} to {figure(summary.after.max)}."
        )
    )
    if summary.empty_combinations:
        console.print(
            f"Empty, and so not filled: {summary.empty_combinations:,} of the "
            f"{summary.before.combinations:,} combinations."
        )
    console.print(
        "", _shortfalls(summary), "", _curve(summary), _reading(summary.training), "", sep="\n"
    )
    if summary.training and summary.training.remedies:
        console.print(_remedies(summary.training), THRESHOLDS_AND_THE_LAW, "", sep="\n")
    show_ending(summary.input, result, console)


def _remedies(training: Training) -> Table:
    headings = _figures("Impact ratio", "Odds gap", "Accuracy")
    table = titled_table("Remedies, on the held-out rows", "Way to decide", *headings)
    for way in training.remedies:
        figures = map(figure, (way.impact_ratio, way.equalized_odds_gap, way.accuracy))
        table.add_row(way.name.capitalize(), *figures)
    return table


def _figures(*headings: str) -> list[Column]:
    return [Column(heading, justify="right") for heading in headings]


def _shortfalls(summary: CompleteSummary) -> Table:
    table = titled_table(
        "Largest shortfalls", "Class", *_figures(summary.outcome.title(), "Rows", "Lacks")
    )
    for one in sorted(summary.shortfalls, key=lambda one: -one.lacks)[:_SHORTFALLS_SHOWN]:
        outcome = "either" if one.outcome is None else str(one.outcome)
        table.add_row(plain(one.name), outcome, f"{one.rows:,}", f"{one.lacks:,}")
    return table


def _curve(summary: CompleteSummary) -> Table:
    shown = {"completeness": "C_MAX", "maxmin": "MaxMin", "dbscan": "DBSCAN"}
    shown["mutual_information"] = "Mutual information"
    if summary.training:
        shown["accuracy"] = "Accuracy"
    table = titled_table("Gaps in independence", *_figures("Step", "Rows", *shown.values()))
    for number, step in list(enumerate(summary.curve))[::_EVERY_NTH_STEP]:
        table.add_row(str(number), f"{step.rows:,}", *(figure(getattr(step, key)) for key in shown))
    return table


def _reading(training: Training | None) -> str:
    if training is None:
        return (
            "This is measured on the table itself, where completeness forces independence. "
            "To test it on held-out rows, use --train."
        )
    if training.change_interval is None:
        return "Cannot tell: fewer than two classes have enough held-out rows."
    low, high = training.change_interval
    return (
        f"On {training.held_out:,} held-out rows, retraining changed the widest gap by "
        f"{training.change:+.3f} (95% interval {low:+.3f} to {high:+.3f}): {training.verdict}."
    )
