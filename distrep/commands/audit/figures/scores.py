"""What a score says of each class, from its histograms by class and label."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from distrep.arrays import Floats
from distrep.commands.audit.figures.impact import Screen
from distrep.commands.audit.figures.rule import WITHHELD
from distrep.commands.audit.passes.measuring import ScoreSums
from distrep.commands.audit.results import AtThreshold, Band, ClassScores, Score
from distrep.fairness import rates
from distrep.fairness.assessment import FEW_LABELS
from distrep.fairness.cases.binning import ScoreBins
from distrep.fairness.cases.crosstab import ABSENT
from distrep.fairness.rates import Rate, effective_size
from distrep.fairness.results import Interval

CURVE_ROWS = 100
"""A smaller class gets no calibration curve, no rates across thresholds and no cut-off."""
MOST_CURVES = 24
"""Keeps the summary of an attribute with hundreds of classes small."""


def median_of(bins: ScoreBins, weights: Floats) -> tuple[float, slice, slice]:
    """The median, then the bins under it and those above it."""
    running = np.cumsum(weights)
    lower, upper = (np.searchsorted(running, running[-1] / 2, side) for side in ("left", "right"))
    upper = min(upper, len(weights) - 1)
    median = float(bins.edges[lower] / 2 + bins.edges[upper] / 2)
    return median, slice(0, upper), slice(lower + 1, None)


def auc(negative: Floats, positive: Floats, sizes: Floats) -> tuple[float, Interval]:
    """The chance that a positive case outscores a negative one, with ties as half.

    The variance is that of DeLong et al. (1988), for the effective `sizes` of the two labels. The
    interval is Wilson's for a rate with that variance, which keeps it between 0 and 1.
    """
    negative, positive = negative / negative.sum(), positive / positive.sum()
    outscores = np.cumsum(negative) - negative / 2
    outscored = np.cumsum(positive[::-1])[::-1] - positive / 2
    area = np.clip(np.sum(positive * outscores), 0, 1)
    variance = np.sum(negative * (outscored - area) ** 2) / sizes[0]
    variance += np.sum(positive * (outscores - area) ** 2) / sizes[1]
    size = area * (1 - area) / variance if variance > 1e-24 else sizes.min()
    low, high = rates.wilson(area, np.maximum(size, sizes.min()))
    return float(area), (float(low), float(high))


def describe_score(bins: ScoreBins, sums: ScoreSums) -> Score:
    return Score(
        rows=sums.rows.sum(),
        median=median_of(bins, sums.bins.sum(axis=(1, 2)))[0],
        is_probability=bins.is_probability,
        exact=bins.exact,
    )


def scoring_rates(bins: ScoreBins, sums: ScoreSums, favorable: int) -> Rate:
    """Each class's share on the good side of the whole table's median."""
    by_class, totals = sums.bins.sum(axis=2), sums.bands.sum(axis=(0, 2))
    _, under, above = median_of(bins, by_class.sum(axis=1))
    part = by_class[above if favorable else under].sum(axis=0)
    return Rate(part, by_class.sum(axis=0), effective_size(totals[:, 1], totals[:, 2]))


def describe_classes(
    bins: ScoreBins,
    sums: ScoreSums,
    screen: Screen,
    counted: Floats,
    weighted: bool,
    may_show: Callable[[int, range], bool],
) -> list[ClassScores]:
    """`counted` holds the rows of each class, with a score or without. `may_show` asks the privacy
    rule for the labels of one class in a run of bands."""
    rows, minimum = sums.rows, screen.classes.minimum
    by_size = np.argsort(-rows, kind="stable").tolist()
    large, described = [i for i in by_size if rows[i] >= CURVE_ROWS][:MOST_CURVES], {}
    for index in by_size:
        fields, bands = screen.fields(index), sums.bands[:, index]
        shows = partial(may_show, index)
        if counted[index] >= minimum:
            fields["unscored"] = counted[index] - rows[index]
        if "favorable_rate" in fields:
            fields["favorable_rows"] = None if weighted else screen.rate.part[index]
            fields["mean"] = bands[..., 3].sum() / bands[..., 1].sum()
            has_labels = shows(range(len(bands)))
            _add_label_figures(fields, bins, sums.bins[:, index], bands, minimum, has_labels)
            if index in large:
                fields["thresholds"] = _across_thresholds(bins, bands[..., 1], shows, has_labels)
                fields["calibration"] = _calibration(bands, shows)
        described[index] = ClassScores(rows=rows[index], **fields)
    return [described[index] for index in range(len(rows))]


def _add_label_figures(
    fields: dict[str, Any],
    bins: ScoreBins,
    histogram: Floats,
    bands: Floats,
    minimum: int,
    has_labels: bool,
) -> None:
    rows, weights, squares, scores, squared_scores = bands[:, :ABSENT].sum(axis=0).T
    if rows.sum() < minimum or not weights.any():
        fields["undefined"]["auc"] = FEW_LABELS
        return
    if weights.all():
        area = auc(histogram[:, 0], histogram[:, 1], effective_size(weights, squares))
        fields["auc"], fields["intervals"]["auc"] = area
    else:
        fields["undefined"]["auc"] = "all its labels are the same" if has_labels else WITHHELD
    if bins.is_probability and has_labels:
        fields["calibration_gap"] = (scores.sum() - weights[1]) / weights.sum()
        fields["brier"] = (squared_scores.sum() - 2 * scores[1] + weights[1]) / weights.sum()
    elif bins.is_probability:
        fields["undefined"] |= dict.fromkeys(("calibration_gap", "brier"), WITHHELD)


def _calibration(bands: Floats, shows: Callable[[range], bool]) -> list[Band]:
    found = []
    for k, band in enumerate(bands[:, :ABSENT]):
        rows, weight, squares, scores, _ = band.sum(axis=0)
        if weight and shows(range(k, k + 1)):
            rate = Rate(band[1, 1], weight, effective_size(weight, squares))
            mean = scores / weight
            found.append(
                Band(rows=rows, mean_score=mean, positive_rate=rate.value, interval=rate.interval)
            )
    return found


def _across_thresholds(
    bins: ScoreBins, weights: Floats, shows: Callable[[range], bool], has_labels: bool
) -> list[AtThreshold]:
    """`weights` is shaped [band, label]."""
    whole, *above = np.cumsum(weights[::-1], axis=0)[::-1]
    found = []
    for k, (threshold, positive) in enumerate(zip(bins.thresholds, above, strict=True), 1):
        shown = has_labels and shows(range(k, len(weights)))
        fpr, tpr = (positive[y] / whole[y] if shown and whole[y] else None for y in (0, 1))
        share = positive.sum() / whole.sum()
        found.append(AtThreshold(threshold=threshold, independence=share, tpr=tpr, fpr=fpr))
    return found
