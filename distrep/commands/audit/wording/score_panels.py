"""The report's topics on scores, and on what closing a gap would cost."""

from collections.abc import Iterator, Mapping

from distrep.commands.audit.results import (
    AuditedAttribute,
    AuditSummary,
    ClassScores,
)
from distrep.commands.audit.wording.gaps import width_for
from distrep.commands.audit.wording.impact_panels import COLOURS, screen_table, with_interval
from distrep.fairness.index_panels import COSTS, cost_table
from distrep.fairness.remedies import ONE_THRESHOLD, THRESHOLDS_AND_THE_LAW
from distrep.fairness.results import Cutoff
from distrep.report import charts
from distrep.report.layout import Cell, Panel, Row, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import UNDEFINED, clip, decimal, percent

_SCORES_DRAWN = 2
"""Curves for more scores would take a page past two megabytes."""


def score_topics(attribute: AuditedAttribute, summary: AuditSummary) -> Iterator[Topic]:
    if not attribute.scores:
        return
    yield _scoring_rates(attribute, summary)
    if any(one.auc is not None for c in attribute.classes for one in c.scores.values()):
        yield _side_by_side(attribute)
    for column in list(attribute.scores)[:_SCORES_DRAWN]:
        yield from _curves(attribute, column, summary.scores[column].is_probability)
    yield from _thresholds(attribute, summary.favorable)


def _scoring_rates(attribute: AuditedAttribute, summary: AuditSummary) -> Topic:
    side, panels = "above" if summary.favorable else "below", []
    for column, found in attribute.scores.items():
        classes = {c.name: (c.scores[column].rows, c.scores[column]) for c in attribute.classes}
        table = screen_table(classes, found.reference, f"{side.title()} median", "Scoring rate")
        score = summary.scores[column]
        note = f"The median is {score.median:.4g}."
        if unscored := summary.input.used - summary.protected - score.rows:
            note += f" Cases without this score, of which there are {unscored:,}, are left out."
        panels.append(Panel(clip(column), table, note, width_for(len(classes))))
    lead = (
        f"A class’s scoring rate is the share of its cases that score {side} the median of all "
        "cases. Its impact ratio is that rate divided by the reference’s. It needs no threshold."
    )
    return Topic("Scoring rates", lead, panels)


def _side_by_side(attribute: AuditedAttribute) -> Topic:
    def cells(one: ClassScores) -> list[Cell]:
        gap = one.calibration_gap
        points = decimal(None if gap is None else 100 * gap, 1, signed=True)
        return [with_interval(one.auc, one.intervals.get("auc")), Cell(points)]

    rows: list[Row] = [
        [clip(c.name), *(cell for one in c.scores.values() for cell in cells(one))]
        for c in attribute.classes
        if any(one.auc is not None for one in c.scores.values())
    ]
    heads = [Cell(head, clip(k, 30)) for k in attribute.scores for head in ("AUC", "Overestimate")]
    lead = (
        "The AUC is how often a score puts a positive case above a negative one of the same class: "
        "1 is always, and 0.5 is a coin toss. Where the score is a probability, the overestimate "
        "is its mean less the share of positive cases, in percentage points."
    )
    panel = Panel(
        "Each score in each class", Table(["Class", *heads], rows), "", width_for(len(rows))
    )
    return Topic("How well the scores work", lead, [panel])


def _curves(attribute: AuditedAttribute, column: str, is_probability: bool) -> Iterator[Topic]:
    scores = {c.name: c.scores[column] for c in attribute.classes if c.scores[column].thresholds}
    if not scores:
        return
    largest = sorted(scores, key=lambda name: -scores[name].rows)
    drawn = {colour: scores[name] for colour, name in zip(COLOURS, largest, strict=False)}
    legend = {f"line {c}": clip(name, 40) for c, name in zip(COLOURS, largest, strict=False)}
    thresholds = [at.threshold for at in scores[largest[0]].thresholds]
    selected = {
        c: [(at.threshold, at.independence) for at in s.thresholds] for c, s in drawn.items()
    }
    chart = charts.curves(selected, Axis.covering("Threshold", thresholds), Axis.shares("Cases"))
    panels = [Panel("Cases at or above each threshold", chart, "", "half")]
    calibration = {
        c: [(b.mean_score, b.positive_rate) for b in s.calibration] for c, s in drawn.items()
    }
    if means := [mean for points in calibration.values() for mean, _ in points]:
        ideal = {"grey dashed": [(0.0, 0.0), (1.0, 1.0)]} if is_probability else {}
        x = Axis.covering("Mean score", [0, 1] if is_probability else means)
        chart = charts.curves(ideal | calibration, x, Axis.shares("Positive cases"))
        panels.append(Panel("What a score means in each class", chart, "", "half"))
    panels.append(Panel("Rates at each threshold", _threshold_table(scores), "", "folded"))
    lead = "How many of each class would be predicted positive, wherever the line were drawn."
    if means:
        lead += (
            " Beside it is the calibration: where the classes’ lines part, the same score does not "
            "mean the same thing for each."
        )
    if len(drawn) < len(attribute.classes):
        lead += " Only the largest classes are drawn."
    yield Topic(f"{clip(column)} across its range", lead, panels, legend)


def _shown(rate: float | None) -> str:
    return "not shown" if rate is None else percent(rate)


def _threshold_table(scores: Mapping[str, ClassScores]) -> Table:
    rows: list[Row] = [
        [clip(name), f"{at.threshold:.6g}", *map(_shown, (at.independence, at.tpr, at.fpr))]
        for name, one in scores.items()
        for at in one.thresholds
    ]
    rates = ["Positive rate", "True positive rate", "False positive rate"]
    return Table(["Class", "Threshold", *rates], rows)


def _thresholds(attribute: AuditedAttribute, favorable: int) -> Iterator[Topic]:
    panels = []
    for column, found in attribute.scores.items():
        if fitted := [one for one in found.remedies if one.cutoffs]:
            rows: list[Row] = [
                [clip(name), *(_cutoff(one.name, one.cutoffs[name]) for one in fitted)]
                for name in fitted[0].cutoffs
            ]
            table = Table(["Class", *(one.name.capitalize() for one in fitted)], rows)
            note = f"Scores {'above' if favorable else 'below'} a threshold are favoured. "
            panels += [
                Panel(f"With {clip(column)}", cost_table(found.remedies)),
                Panel(
                    f"The thresholds of {clip(column)}",
                    table,
                    note + THRESHOLDS_AND_THE_LAW,
                    "folded",
                ),
            ]
    lead = (
        "What would happen if each class had a threshold of its own. Equal opportunity means equal "
        f"selection among those whose outcome is favourable. {COSTS} The thresholds were chosen "
        f"and measured on this same table, for its larger classes. {THRESHOLDS_AND_THE_LAW}"
    )
    if panels:
        yield Topic("Closing the gap with thresholds, and what it costs", lead, panels)


def _cutoff(remedy: str, cutoff: Cutoff) -> Cell:
    lot = f"and {percent(cutoff.share_at_threshold, 0)} of those at it, by lot"
    return Cell(f"{cutoff.threshold:.6g}", "" if remedy == ONE_THRESHOLD else lot)


def reweighing_topics(attribute: AuditedAttribute) -> Iterator[Topic]:
    rows: list[Row] = [
        [clip(c.name), *(UNDEFINED if w is None else decimal(w) for w in c.training_weights)]
        for c in attribute.classes
        if c.training_weights
    ]
    if len(rows) > 1:
        lead = (
            "If a model is trained on this table with these weights, every class shows it the same "
            "share of positive labels. “distrep complete --train” tests what that changes."
        )
        table = Table(["Class", "Weight if the label is negative", "If it is positive"], rows)
        yield Topic("Reweighing", lead, [Panel("The weights", table, "", "folded")])
