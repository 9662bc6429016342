"""From counts shaped [class, label, prediction] to the records that audits and rankings share."""

from typing import Any

import numpy as np

from distrep.auditing import rates, synthetic, treatment
from distrep.auditing.rates import RATES, Counts
from distrep.auditing.results import Assessment, ClassIndices, SyntheticIndices, Treatment
from distrep.classes import Classes

NO_LABEL = "no label was given"
TOO_SMALL = "under the minimum class size"
_WHY_UNDEFINED = {
    "independence": "no rows",
    "tpr": "no positive labels",
    "fpr": "no negative labels",
    "ppv": "no positive predictions",
    "npv": "no negative predictions",
    "accuracy": "no rows",
}


def assess(classes: Classes, counts: Counts, has_label: bool = True) -> Assessment:
    """Describe each class, and compare them. Without a label, all rows lie under label 0."""
    described = [
        _describe_class(name, table, people, has_label)
        if people >= classes.minimum
        else ClassIndices(name=name, rows=table.sum(), undefined=dict.fromkeys(RATES, TOO_SMALL))
        for name, table, people in zip(classes.names, counts, classes.sizes, strict=True)
    ]
    compared = [described[index] for index in classes.compared]
    gaps, why_no_gap = _gaps(compared, has_label)
    information, why_no_information = _information(counts[classes.compared], has_label)
    undefined = why_no_gap | why_no_information
    groups, grouping = _group(classes, counts) if has_label else ([], None)
    if not groups:
        undefined["groups"] = "no class can be grouped" if has_label else NO_LABEL
    return Assessment(
        classes=described,
        groups=groups,
        treatment=grouping,
        indices=SyntheticIndices(**gaps, **information),
        undefined=undefined,
    )


def _describe_class(name: str, counts: Counts, people: int, has_label: bool) -> ClassIndices:
    parts, wholes = rates.fractions(counts)
    values = rates.share(parts, wholes)
    # One rater's ratings are not independent trials, so they count for no more than the rater.
    low, high = rates.wilson(values, np.minimum(wholes, people))
    (tn, fp), (fn, tp) = counts.tolist()
    if has_label:
        undefined = {rate: _WHY_UNDEFINED[rate] for i, rate in enumerate(RATES) if not wholes[i]}
        cells = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    else:
        undefined = dict.fromkeys(RATES[1:], NO_LABEL)
        cells = {"positive": tp + fp, "negative": tn + fn}
    defined = {rate: i for i, rate in enumerate(RATES) if rate not in undefined}
    figures: dict[str, Any] = {rate: values[i] for rate, i in defined.items()}
    return ClassIndices(
        name=name,
        rows=counts.sum(),
        mean_index=None if undefined else treatment.vectors(counts).mean(),
        counts=cells,
        intervals={rate: (low[i], high[i]) for rate, i in defined.items()},
        undefined=undefined,
        **figures,
    )


def _gaps(compared: list[ClassIndices], has_label: bool) -> tuple[dict[str, Any], dict[str, str]]:
    gaps: dict[str, Any] = {method: dict.fromkeys(RATES) for method in synthetic.GAPS}
    undefined = {}
    for rate in RATES:
        values = np.array([getattr(one, rate) for one in compared if rate not in one.undefined])
        for method, gap in synthetic.GAPS.items():
            if len(values) >= 2:
                gaps[method][rate] = gap(values)
            elif has_label or rate == "independence":
                undefined[f"{method}.{rate}"] = "fewer than two classes have this rate"
            else:
                undefined[f"{method}.{rate}"] = NO_LABEL
    return gaps, undefined


def _information(counts: Counts, has_label: bool) -> tuple[dict[str, Any], dict[str, str]]:
    methods = ("mutual_information", "normalized_mutual_information")
    information: dict[str, Any] = {method: {} for method in methods}
    undefined = {}
    for criterion, table in synthetic.criteria(counts).items():
        measurable = has_label or criterion == "independence"
        values = synthetic.mutual_information(table) if measurable else None
        for method, value in zip(methods, values or (None, None), strict=True):
            information[method][criterion] = value
            if value is None:
                reason = "no two classes can be compared" if measurable else NO_LABEL
                undefined[f"{method}.{criterion}"] = reason
    return information, undefined


def _group(classes: Classes, counts: Counts) -> tuple[list[list[str]], Treatment]:
    vectors = treatment.vectors(counts)
    usable = treatment.can_correlate(vectors)
    grouped = [index for index in classes.compared if usable[index]]
    names = np.array(classes.names, dtype=object)[grouped]
    correlation = treatment.correlation(vectors[grouped])
    candidates = treatment.group_of_each(correlation)
    groups = treatment.reduce_by_inclusion(candidates)
    people = np.array(classes.sizes, dtype=np.int64)[grouped]
    together, recurred = treatment.stability(counts[grouped], people, groups)
    return [names[group].tolist() for group in groups], Treatment(
        threshold=treatment.THRESHOLD,
        classes=names.tolist(),
        ungrouped={
            classes.names[index]: (
                "an index is undefined"
                if np.isnan(vectors[index]).any()
                else "its indices are equal"
            )
            for index in classes.compared
            if not usable[index]
        },
        correlation=correlation.round(6).tolist(),
        groups_before_reduction=[names[group].tolist() for group in candidates],
        resamples=treatment.RESAMPLES,
        stability=together.tolist(),
        group_stability=recurred.tolist(),
    )
