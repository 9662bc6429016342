"""What the report says of scores, and of what closing a gap would cost."""

from collections.abc import Iterator

from distrep.classes import UNKNOWN
from distrep.commands.audit.impact_report import screen_table
from distrep.commands.audit.results import ClassScores
from distrep.commands.audit.view import COLOURS, View, bound_name, tabled, who_do, with_interval
from distrep.fairness.index_panels import COSTS, cost_table
from distrep.fairness.remedies import EQUAL_SELECTION, ONE_THRESHOLD, THRESHOLDS_AND_THE_LAW
from distrep.fairness.results import Cutoff
from distrep.report import charts
from distrep.report.findings import Finding
from distrep.report.layout import Cell, Panel, Row, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, decimal, percent, points, quoted

MANY_UNSCORED = 0.05
"""A class with this share of its rows unscored is named, since its ratio could move visibly."""
_SCORES_DRAWN = 2
"""Curves for more scores would take a page past two megabytes."""


def findings(view: View, column: str, at_length: bool) -> Iterator[Finding]:
    scores = {c.name: c.scores[column] for c in view.classes if c.name != UNKNOWN}
    found, score = view.attribute.scores[column], clip(column)
    flagged = [name for name, one in scores.items() if one.verdict == "flagged"]
    yield from _ratios(view, score, scores, found.reference or "", flagged)
    unscored = {k: n / (n + one.rows) for k, one in scores.items() if (n := one.unscored)}
    if unscored and unscored[most := max(unscored, key=unscored.__getitem__)] >= MANY_UNSCORED:
        lead = f"{percent(unscored[most])} of {quoted(most)} have no {score}."
        detail = "The figures of a score leave out such cases, which need not be typical."
        yield view.finding(lead, detail, open=True)
    areas = {k: one.intervals["auc"] for k, one in scores.items() if one.auc is not None}
    if areas and max(high for _, high in areas.values()) < 0.5:
        detail = "Its AUC is under one half in every class. Check --label-positive and --favorable."
        yield view.finding(f"{score} is highest where the label is negative.", detail)
    elif areas and at_length:
        low, high = min(areas, key=lambda k: areas[k][1]), max(areas, key=lambda k: areas[k][0])
        if areas[low][1] < areas[high][0]:
            yield view.finding(
                f"{score} tells outcomes apart less well for {quoted(low)} than for "
                f"{quoted(high)}.",
                f"It puts a positive case above a negative one in {percent(scores[low].auc)} of "
                f"pairs, against {percent(scores[high].auc)}.",
            )
    if flagged and at_length and found.remedies:
        now, equal = found.remedies[0], next(r for r in found.remedies if r.name == EQUAL_SELECTION)
        yield view.finding(
            f"a threshold of {score} for each class could make selection rates equal.",
            f"Accuracy would go from {percent(now.accuracy)} to {percent(equal.accuracy)}, and the "
            "widest gap between classes in an error rate (the equalized-odds gap) from "
            f"{decimal(now.equalized_odds_gap)} to {decimal(equal.equalized_odds_gap)}. "
            + THRESHOLDS_AND_THE_LAW,
        )


def _ratios(
    view: View, score: str, scores: dict[str, ClassScores], reference: str, flagged: list[str]
) -> Iterator[Finding]:
    shown = [k for k in flagged or scores if scores[k].impact_ratio is not None and k != reference]
    lead = detail = ""
    if shown:
        one = scores[lowest := min(shown, key=lambda k: scores[k].impact_ratio or 0)]
        lead = f"the lowest ratio of scoring rates for {score} is {decimal(one.impact_ratio, 2)}."
        detail = (
            f"{percent(one.favorable_rate)} of {quoted(lowest)} score on the favourable side of "
            f"the median, and {percent(scores[reference].favorable_rate)} of {quoted(reference)}: "
            f"a ratio of {view.ratio(one)}."
        )
    if flagged:
        lead = f"{who_do(flagged, 'get')} a better-than-median {score} less than "
        lead += f"{bound_name(view.summary)} as often as {quoted(reference)}."
    if lead:
        yield view.finding(lead, detail)
    if not reference:
        detail = "They need two classes with scores, and some on the favourable side of the median."
        yield view.finding(f"there are no ratios of scoring rates for {score}.", detail, open=True)
    elif not flagged:
        unsure = {k: one for k, one in scores.items() if one.judged == "cannot tell"}
        yield from view.unsure(unsure, f" in {score}")


def score_topics(view: View) -> Iterator[Topic]:
    if view.attribute.scores:
        yield _scoring_rates(view)
        yield from _side_by_side(view)
        for column in list(view.attribute.scores)[:_SCORES_DRAWN]:
            yield from _curves(view, column)
        yield from _thresholds(view)


def _scoring_rates(view: View) -> Topic:
    summary, side, panels = view.summary, "above" if view.summary.favorable else "below", []
    for column, found in view.attribute.scores.items():
        classes = {c.name: (c.scores[column].rows, c.scores[column]) for c in view.classes}
        table = screen_table(classes, found.reference, f"{side.title()} median", "Scoring rate")
        score = summary.scores[column]
        note = f"The median is {score.median:.4g}."
        if unscored := summary.input.used - summary.protected - score.rows:
            note += f" Cases without this score, of which there are {unscored:,}, are left out."
        panels.append(tabled(clip(column), *table, note))
    lead = (
        f"A class’s scoring rate is the share of its cases that score {side} the median of all "
        "cases. Its impact ratio is that rate divided by the reference’s. It needs no threshold."
    )
    return Topic("Scoring rates", lead, panels)


def _side_by_side(view: View) -> Iterator[Topic]:
    def cells(one: ClassScores) -> list[Cell]:
        gap = points(one.calibration_gap, signed=True)
        return [with_interval(one.auc, one.intervals.get("auc")), Cell(gap)]

    rows: list[Row] = [
        [clip(c.name), *(cell for one in c.scores.values() for cell in cells(one))]
        for c in view.classes
        if any(one.auc is not None for one in c.scores.values())
    ]
    heads = [Cell(h, clip(k, 30)) for k in view.summary.scores for h in ("AUC", "Overestimate")]
    lead = (
        "The AUC is how often a score puts a positive case above a negative one of the same class: "
        "1 is always, and 0.5 is a coin toss. Where the score is a probability, the overestimate "
        "is its mean less the share of positive cases, in percentage points."
    )
    if rows:
        panel = tabled("Each score in each class", ["Class", *heads], rows)
        yield Topic("How well the scores work", lead, [panel])


def _curves(view: View, column: str) -> Iterator[Topic]:
    scores = {c.name: c.scores[column] for c in view.classes if c.scores[column].thresholds}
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
        is_probability = view.summary.scores[column].is_probability
        ideal = {"grey dashed": [(0.0, 0.0), (1.0, 1.0)]} if is_probability else {}
        x = Axis.covering("Mean score", [0, 1] if is_probability else means)
        chart = charts.curves(ideal | calibration, x, Axis.shares("Positive cases"))
        panels.append(Panel("What a score means in each class", chart, "", "half"))
    rows: list[Row] = [
        [clip(name), f"{at.threshold:.6g}", *map(_shown, (at.independence, at.tpr, at.fpr))]
        for name, one in scores.items()
        for at in one.thresholds
    ]
    heads = ["Class", "Threshold", "Positive rate", "True positive rate", "False positive rate"]
    panels.append(Panel("Rates at each threshold", Table(heads, rows), "", "folded"))
    lead = "How many of each class would be predicted positive, wherever the line were drawn."
    if means:
        lead += (
            " Beside it is the calibration: where the classes’ lines part, the same score does not "
            "mean the same thing for each."
        )
    if len(drawn) < len(view.classes):
        lead += " Only the largest classes are drawn."
    yield Topic(f"{clip(column)} across its range", lead, panels, legend)


def _shown(rate: float | None) -> str:
    return "not shown" if rate is None else percent(rate)


def _thresholds(view: View) -> Iterator[Topic]:
    panels, side = [], "above" if view.summary.favorable else "below"
    note = f"Scores {side} a threshold are favoured. {THRESHOLDS_AND_THE_LAW}"
    for column, found in view.attribute.scores.items():
        if fitted := [one for one in found.remedies if one.cutoffs]:
            rows: list[Row] = [
                [clip(name), *(_cutoff(one.name, one.cutoffs[name]) for one in fitted)]
                for name in fitted[0].cutoffs
            ]
            table = Table(["Class", *(one.name.capitalize() for one in fitted)], rows)
            panels.append(Panel(f"With {clip(column)}", cost_table(found.remedies)))
            panels.append(Panel(f"The thresholds of {clip(column)}", table, note, "folded"))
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


def reweighing_topics(view: View) -> Iterator[Topic]:
    rows: list[Row] = [
        [clip(c.name), *map(decimal, c.training_weights)]
        for c in view.classes
        if c.training_weights
    ]
    if len(rows) > 1:
        lead = (
            "If a model is trained on this table with these weights, every class shows it the same "
            "share of positive labels. “distrep complete --train” tests what that changes."
        )
        table = Table(["Class", "Weight if the label is negative", "If it is positive"], rows)
        yield Topic("Reweighing", lead, [Panel("The weights", table, "", "folded")])
