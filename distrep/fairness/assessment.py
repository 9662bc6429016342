"""From a table of outcomes by class to the records that audits and rankings share."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from distrep.classes import Classes
from distrep.fairness import rates, synthetic, treatment
from distrep.fairness.metrics import LABELLED, METRICS, NEGATIVE, OUTCOMES, POSITIVE, Sums, total
from distrep.fairness.results import Assessment, ClassIndices, SyntheticIndices, Treatment
from distrep.fairness.treatment import MOST_CLASSES

NO_LABEL = "no label was given"
TOO_SMALL = "under the minimum class size"
FEW_LABELS = "too few of its rows have a label"


def too_small(classes: Classes) -> dict[int, str]:
    return {i: TOO_SMALL for i, people in enumerate(classes.sizes) if people < classes.minimum}


def assess(
    classes: Classes,
    sums: Sums,
    hidden: Mapping[int, str],
    why_no_errors: str | None = None,
    grouped: bool = True,
    unlabelled: Mapping[int, str] | None = None,
) -> Assessment:
    """Describe each class, and compare them. `sums` is shaped [class, outcome].

    The `hidden` classes enter no figure, and each has the reason. `why_no_errors` is given if no
    prediction can be held against a label, and `unlabelled` gives that reason for single classes.
    """
    described = [
        ClassIndices(
            name=name, rows=sums.rows[i].sum(), undefined=dict.fromkeys(METRICS, hidden[i])
        )
        if i in hidden
        else _describe_class(classes, i, sums[i], why_no_errors or (unlabelled or {}).get(i))
        for i, name in enumerate(classes.names)
    ]
    compared = [index for index in classes.compared if index not in hidden]
    labelled = [index for index in compared if "tp" in described[index].counts]
    gaps, why_no_gap = distances([described[i] for i in compared], METRICS, why_no_errors)
    information, why_no_information = _information(sums, compared, labelled, why_no_errors)
    undefined = why_no_gap | why_no_information
    groups: list[list[str]] = []
    grouping = None
    if why_no_errors or not grouped:
        undefined["groups"] = why_no_errors or "there are too many classes"
    else:
        groups, grouping = _group(classes, sums, compared, labelled)
        undefined |= {} if groups else {"groups": "no class can be grouped"}
    return Assessment(
        classes=described,
        groups=groups,
        treatment=grouping,
        indices=SyntheticIndices(**gaps, **information),
        undefined=undefined,
    )


def _describe_class(
    classes: Classes, index: int, sums: Sums, why_no_errors: str | None
) -> ClassIndices:
    if not why_no_errors and total(sums.rows, LABELLED) < classes.minimum:
        why_no_errors = FEW_LABELS
    figures: dict[str, Any] = {}
    intervals, undefined = {}, {}
    for key, metric in METRICS.items():
        rate = sums.rate(metric.part, metric.whole)
        if metric.needs_label and why_no_errors:
            undefined[key] = why_no_errors
        elif not rate.whole > 0:
            undefined[key] = metric.why_undefined
        else:
            # A rater's ratings are not independent trials, so together they count as one at most.
            trials = np.minimum(rate.size, classes.sizes[index])
            figures[key], intervals[key] = float(rate.value), rates.wilson(rate.value, trials)
    if why_no_errors:
        counts = {"positive": total(sums.rows, POSITIVE), "negative": total(sums.rows, NEGATIVE)}
    else:
        rows = dict(zip(OUTCOMES, sums.rows, strict=True))
        counts = {key: rows[key] for key in OUTCOMES if key in LABELLED or rows[key]}
    mean_index = treatment.vectors(sums.weights).mean()
    return ClassIndices(
        name=classes.names[index],
        rows=sums.rows.sum(),
        mean_index=None if why_no_errors or np.isnan(mean_index) else mean_index,
        counts=counts,
        intervals=intervals,
        undefined=undefined,
        **figures,
    )


def distances(
    compared: list[ClassIndices], keys: Collection[str], why_no_errors: str | None = None
) -> tuple[dict[str, Any], dict[str, str]]:
    """The synthetic indices of each figure, and why those that are undefined are so."""
    gaps: dict[str, Any] = {method: dict.fromkeys(keys) for method in synthetic.GAPS}
    undefined = {}
    for key in keys:
        values = np.array([one.rate(key) for one in compared if key not in one.undefined])
        for method, gap in synthetic.GAPS.items():
            if len(values) >= 2:
                gaps[method][key] = gap(values)
            elif why_no_errors and METRICS[key].needs_label:
                undefined[f"{method}.{key}"] = why_no_errors
            else:
                undefined[f"{method}.{key}"] = "fewer than two classes have this rate"
    return gaps, undefined


def _information(
    sums: Sums, compared: list[int], labelled: list[int], why_no_errors: str | None
) -> tuple[dict[str, Any], dict[str, str]]:
    methods = ("mutual_information", "normalized_mutual_information")
    information: dict[str, Any] = {method: {} for method in methods}
    undefined = {}
    by_label = sums.weights.reshape(-1, 3, 2)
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
    classes: Classes, sums: Sums, compared: list[int], labelled: list[int]
) -> tuple[list[list[str]], Treatment]:
    vectors = treatment.vectors(sums.weights)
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
    people = np.minimum(classes.sizes, sums.rate(POSITIVE).size.round()).astype(np.int64)
    together, recurred = treatment.stability(sums.weights[grouped], people[grouped], groups)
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
