"""The figures that each kind of model has beside its impact ratio, and the bounds on their gaps."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Literal

from distrep.fairness.metrics import METRICS, OUTCOMES, Metric

Kind = Literal["binary", "multiclass", "regression"]

REGRESSION = {
    "mean_prediction": Metric("Mean prediction", whole=OUTCOMES, better="favorable", unit="labels"),
    "bias": Metric("Bias", better="favorable", unit="labels"),
    "relative_bias": Metric(
        "Relative bias", why_undefined="its mean label is not above 0", better="favorable"
    ),
    "mae": Metric("Mean absolute error", better="lower", unit="times"),
    "rmse": Metric("Root mean squared error", better="lower", unit="times"),
}
_MULTICLASS = {
    "accuracy": Metric("Accuracy"),
    "rate": Metric("Rate", whole=OUTCOMES),
    "recall": Metric("Recall"),
    "precision": Metric("Precision"),
}
MEASURES = {"binary": METRICS, "multiclass": _MULTICLASS, "regression": REGRESSION}
"""By the names that `--max-gap` takes."""

FOUR_FIFTHS = Fraction(4, 5)
"""The bound of the United States' Uniform Guidelines on Employee Selection Procedures."""
DEFAULT_RATIO = float(FOUR_FIFTHS)
DEFAULT_GAPS: dict[Kind, dict[str, float]] = {
    "binary": {"accuracy": 0.1, "tpr": 0.1, "fpr": 0.1},
    "multiclass": {"accuracy": 0.1, "recall": 0.1},
    "regression": {"bias": 0.05, "mae": 1.25},
}
"""Rules of thumb, as four-fifths is. A ratio of 1.25 is its inverse."""


def figures_of(kind: Kind, outcomes: Sequence[str]) -> dict[str, Metric]:
    """By their keys in a summary, where each outcome has figures such as `recall[high]`."""
    if kind != "multiclass":
        return MEASURES[kind]
    return {"accuracy": _MULTICLASS["accuracy"]} | {
        f"{name}[{outcome}]": replace(one, title=f"{one.title} of “{outcome}”")
        for name, one in _MULTICLASS.items()
        if name != "accuracy"
        for outcome in outcomes
    }


def measure_name(key: str) -> str:
    return key.partition("[")[0]
