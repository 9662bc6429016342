"""From a table of outcomes by class to the records that audits and rankings share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrep.classes import Classes
from distrep.fairness import synthetic, treatment
from distrep.fairness.metrics import LABELLED, METRICS, NEGATIVE, OUTCOMES, POSITIVE, Metric
from distrep.fairness.rates import Rate, effective_size, total
from distrep.fairness.results import Assessment, ClassIndices, Interval, SyntheticIndices, Treatment
from distrep.fairness.treatment import MOST_CLASSES

TOO_SMALL = "under the minimum class size"
FEW_LABELS = "too few of its rows have a label"

Reasons = Mapping[int, str]
"""Some classes, each with the reason why it lacks a figure."""


class Fields(dict[str, Any]):
    """A record of `Figures` in the making."""

    def __init__(self, **fields: Any) -> None:
        super().__init__({"intervals": {}, "undefined": {}} | fields)

    def put(self, key: str, value: float, interval: Interval) -> None:
        self[key], self["intervals"][key] = float(value), interval


def under_minimum(classes: Classes, rows: NDArray | Sequence[int], reason: str) -> dict[int, str]:
    return {index: reason for index, count in enumerate(rows) if count < classes.minimum}


def binary_rates(sums: NDArray) -> dict[str, Rate]:
    """`sums` is shaped [(1, w, w²), ..., outcome]."""
    return {key: Rate.of(total(sums, m.part), total(sums, m.whole)) for key, m in METRICS.items()}


def describe(
    names: Sequence[str],
    metrics: Mapping[str, Metric],
    estimates: Mapping[str, Any],
    hidden: Reasons,
    unlabelled: Reasons,
) -> list[Fields]:
    """Each class's figures, from a `Rate` or a `Mean` of all classes for each metric.

    The `hidden` classes get no figure, and the `unlabelled` none that needs a label.
    """
    described = [Fields(name=name) for name in names]
    for key, metric in metrics.items():
        reasons = {**unlabelled, **hidden} if metric.needs_label else hidden
        values, (low, high) = estimates[key].value, estimates[key].interval
        for i, fields in enumerate(described):
            if i in reasons or np.isnan(values[i]):
                fields[key], fields["undefined"][key] = None, reasons.get(i, metric.why_undefined)
            else:
                fields.put(key, values[i], (low[i], high[i]))
    return described


def distances(
    compared: Sequence[Fields], metrics: Mapping[str, Metric], why_no_errors: str | None = None
) -> tuple[dict[str, Any], dict[str, str]]:
    """The synthetic indices of each figure, and why those that are undefined are so."""
    gaps: dict[str, Any] = {method: dict.fromkeys(metrics) for method in synthetic.GAPS}
    undefined = {}
    for key, metric in metrics.items():
        values = np.array([one[key] for one in compared if one[key] is not None])
        reason = why_no_errors if metric.needs_label else None
        for method, gap in synthetic.GAPS.items():
            if len(values) >= 2:
                gaps[method][key] = gap(values)
            else:
                undefined[f"{method}.{key}"] = reason or "fewer than two classes have this rate"
    return gaps, undefined


def assess(
    classes: Classes,
    sums: NDArray,
    hidden: Reasons,
    unlabelled: Reasons,
    why_no_errors: str | None = None,
    grouped: bool = True,
) -> Assessment:
    """Describe each class of a binary model, and compare them.

    `sums` is shaped [(1, w, w²), class, outcome]. `why_no_errors` is given if no prediction at all
    can be held against a label.
    """
    # A rater's ratings are not independent trials, so together they count as one at most.
    rates = {
        key: rate._replace(size=np.minimum(rate.size, classes.sizes))
        for key, rate in binary_rates(sums).items()
    }
    described = describe(classes.names, METRICS, rates, hidden, unlabelled)
    means = treatment.vectors(sums[1]).mean(axis=-1)
    for i, (fields, rows) in enumerate(zip(described, sums[0], strict=True)):
        fields["rows"] = rows.sum()
        if i in hidden:
            continue
        if i in unlabelled:
            counts = {"positive": total(rows, POSITIVE), "negative": total(rows, NEGATIVE)}
        else:
            counts = {k: n for k, n in zip(OUTCOMES, rows, strict=True) if k in LABELLED or n}
            fields["mean_index"] = None if np.isnan(means[i]) else means[i]
        fields["counts"] = counts
    compared = [index for index in classes.compared if index not in hidden]
    labelled = [index for index in compared if index not in unlabelled]
    gaps, why_no_gap = distances([described[i] for i in compared], METRICS, why_no_errors)
    information, why_no_information = _information(sums[1], compared, labelled, why_no_errors)
    undefined = why_no_gap | why_no_information
    why_no_groups = why_no_errors or ("" if grouped else "there are too many classes")
    groups, grouping = ([], None) if why_no_groups else _group(classes, sums, compared, labelled)
    if not groups:
        undefined["groups"] = why_no_groups or "no class can be grouped"
    return Assessment(
        classes=[ClassIndices(**fields) for fields in described],
        groups=groups,
        treatment=grouping,
        indices=SyntheticIndices(**gaps, **information),
        undefined=undefined,
    )


def _information(
    weights: NDArray, compared: list[int], labelled: list[int], why_no_errors: str | None
) -> tuple[dict[str, Any], dict[str, str]]:
    methods = ("mutual_information", "normalized_mutual_information")
    information: dict[str, Any] = {method: {} for method in methods}
    undefined = {}
    by_label = weights.reshape(-1, 3, 2)
    tables = {"independence": by_label[compared].sum(axis=1)[None]}
    tables |= synthetic.error_criteria(by_label[labelled, :2])
    for criterion, table in tables.items():
        values = synthetic.mutual_information(table)
        reason = why_no_errors if criterion != "independence" else None
        for method, value in zip(methods, values or (None, None), strict=True):
            information[method][criterion] = value
            if value is None:
                undefined[f"{method}.{criterion}"] = reason or "no two classes can be compared"
    return information, undefined


def _group(
    classes: Classes, sums: NDArray, compared: list[int], labelled: list[int]
) -> tuple[list[list[str]], Treatment]:
    vectors = treatment.vectors(sums[1])
    ungrouped = {
        i: "an index is undefined" if np.isnan(vectors[i]).any() else "its indices are equal"
        for i in compared
        if not treatment.can_correlate(vectors[i])
    }
    ungrouped |= {i: FEW_LABELS for i in compared if i not in labelled}
    usable = sorted((i for i in compared if i not in ungrouped), key=lambda i: -classes.sizes[i])
    ungrouped |= dict.fromkeys(usable[MOST_CLASSES:], f"not among the {MOST_CLASSES} largest")
    grouped = sorted(usable[:MOST_CLASSES])
    names = np.array(classes.names, dtype=object)[grouped]
    correlation = treatment.correlation(vectors[grouped])
    candidates = treatment.group_of_each(correlation)
    groups = treatment.reduce_by_inclusion(candidates)
    people = np.minimum(classes.sizes, effective_size(*sums[1:].sum(axis=-1)).round()).astype(
        np.int64
    )
    together, recurred = treatment.stability(sums[1, grouped], people[grouped], groups)
    return [names[group].tolist() for group in groups], Treatment(
        threshold=treatment.THRESHOLD,
        classes=names.tolist(),
        ungrouped={classes.names[i]: ungrouped[i] for i in sorted(ungrouped)},
        correlation=correlation.round(6).tolist(),
        groups_before_reduction=[names[group].tolist() for group in candidates],
        resamples=treatment.RESAMPLES,
        stability=together.tolist(),
        group_stability=recurred.tolist(),
    )
