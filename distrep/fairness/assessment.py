"""From a table of outcomes by class to the records that audits and rankings share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrep.classes import Classes
from distrep.fairness import synthetic, treatment
from distrep.fairness.metrics import LABELLED, METRICS, NEGATIVE, OUTCOMES, POSITIVE, Metric
from distrep.fairness.rates import Rate, effective_size, total
from distrep.fairness.results import Interval, Treatment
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


class Assessing:
    """An `Assessment` in the making: each class's figures, and how the classes differ."""

    def __init__(
        self,
        classes: Classes,
        metrics: Mapping[str, Metric],
        estimates: Mapping[str, Any],
        hidden: Reasons,
        unlabelled: Reasons,
        why_no_errors: str | None = None,
    ) -> None:
        """`estimates` holds a `Rate` or a `Mean` of all classes for each metric.

        The `hidden` classes get no figure, and the `unlabelled` none that needs a label.
        `why_no_errors` is given if no prediction at all can be held against a label.
        """
        self._classes, self._hidden, self._why_no_errors = classes, hidden, why_no_errors
        if why_no_errors:
            unlabelled = dict.fromkeys(range(len(classes.names)), why_no_errors)
        self.unlabelled = {**unlabelled, **hidden}
        self.described = [Fields(name=name) for name in classes.names]
        self._indices: dict[str, dict[str, float | None]] = defaultdict(dict)
        self._undefined = {"groups": "they are defined for binary models"}
        self.differences: dict[str, Any] = {"groups": [], "treatment": None}
        self.differences |= {"indices": self._indices, "undefined": self._undefined}
        for key, metric in metrics.items():
            reasons = self.unlabelled if metric.needs_label else hidden
            values, (low, high) = estimates[key].value, estimates[key].interval
            for i, fields in enumerate(self.described):
                if i in reasons or np.isnan(values[i]):
                    fields[key] = None
                    fields["undefined"][key] = reasons.get(i, metric.why_undefined)
                else:
                    fields.put(key, values[i], (low[i], high[i]))
            known = values[[i for i in classes.compared if self.described[i][key] is not None]]
            why = (metric.needs_label and why_no_errors) or "fewer than two classes have this rate"
            for method, gap in synthetic.GAPS.items():
                self._put_index(method, key, gap(known) if len(known) > 1 else None, why)

    def add_outcomes(self, sums: NDArray, grouped: bool = True) -> None:
        """What only a binary model has. `sums` is shaped [(1, w, w²), class, outcome]."""
        means = treatment.vectors(sums[1]).mean(axis=-1)
        for i, (fields, rows) in enumerate(zip(self.described, sums[0], strict=True)):
            fields["rows"], counts = rows.sum(), dict(zip(OUTCOMES, rows, strict=True))
            if i not in self.unlabelled:
                fields["counts"] = {key: n for key, n in counts.items() if key in LABELLED or n}
                fields["mean_index"] = None if np.isnan(means[i]) else means[i]
            elif i not in self._hidden:
                fields["counts"] = {"positive": total(rows, POSITIVE)}
                fields["counts"]["negative"] = total(rows, NEGATIVE)
        compared = [i for i in self._classes.compared if i not in self._hidden]
        labelled = [i for i in compared if i not in self.unlabelled]
        by_label = sums[1].reshape(-1, 3, 2)
        tables = {"independence": by_label[compared].sum(axis=1)[None]}
        for key, table in (tables | synthetic.error_criteria(by_label[labelled, :2])).items():
            why = (key not in tables and self._why_no_errors) or "no two classes can be compared"
            bits, normalized = synthetic.mutual_information(table) or (None, None)
            self._put_index("mutual_information", key, bits, why)
            self._put_index("normalized_mutual_information", key, normalized, why)
        why = self._why_no_errors or ("" if grouped else "there are too many classes")
        self._undefined["groups"] = why or "no class can be grouped"
        if not why:
            self.differences |= _group(self._classes, sums, compared, labelled)
        if self.differences["groups"]:
            del self._undefined["groups"]

    def _put_index(self, method: str, key: str, value: float | None, why_undefined: str) -> None:
        self._indices[method][key] = value
        if value is None:
            self._undefined[f"{method}.{key}"] = why_undefined


def _group(classes: Classes, sums: NDArray, compared: list[int], labelled: list[int]) -> dict:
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
    sizes = effective_size(*sums[1:].sum(axis=-1)).round().astype(np.int64)
    people = np.minimum(classes.sizes, sizes)
    together, recurred = treatment.stability(sums[1, grouped], people[grouped], groups)
    how = Treatment(
        threshold=treatment.THRESHOLD,
        classes=names.tolist(),
        ungrouped={classes.names[i]: ungrouped[i] for i in sorted(ungrouped)},
        correlation=correlation.round(6).tolist(),
        groups_before_reduction=[names[group].tolist() for group in candidates],
        resamples=treatment.RESAMPLES,
        stability=together.tolist(),
        group_stability=recurred.tolist(),
    )
    return {"groups": [names[group].tolist() for group in groups], "treatment": how}
