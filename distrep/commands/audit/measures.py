"""The figures that each kind of model has beside its impact ratio, and the bounds on their gaps."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

LEVEL = 0.05
"""The most tables that may get any flag where all classes are treated alike."""

Kind = Literal["binary", "multiclass", "regression"]


class Measure(NamedTuple):
    title: str
    better: Literal["higher", "lower", "favorable"] = "higher"
    """`favorable` is higher, unless `--favorable` is 0."""
    unit: Literal["points", "labels", "times"] = "points"
    """What a bound on its gap is: a difference, a share of the mean label, or a ratio."""
    needs_label: bool = True


REGRESSION = {
    "mean_prediction": Measure("Mean prediction", "favorable", "labels", needs_label=False),
    "bias": Measure("Bias", "favorable", "labels"),
    "relative_bias": Measure("Relative bias", "favorable"),
    "mae": Measure("Mean absolute error", "lower", "times"),
    "rmse": Measure("Root mean squared error", "lower", "times"),
}
_MULTICLASS = {
    "accuracy": Measure("Accuracy"),
    "rate": Measure("Rate", needs_label=False),
    "recall": Measure("Recall"),
    "precision": Measure("Precision"),
}

DEFAULT_GAPS: dict[Kind, dict[str, float]] = {
    "binary": {"accuracy": 0.1, "tpr": 0.1, "fpr": 0.1},
    "multiclass": {"accuracy": 0.1, "recall": 0.1},
    "regression": {"bias": 0.05, "mae": 1.25},
}
"""Rules of thumb, as four-fifths is. A ratio of 1.25 is its inverse."""


def measures_of(kind: Kind) -> dict[str, Measure]:
    """By the names that `--max-gap` takes."""
    if kind != "binary":
        return REGRESSION if kind == "regression" else _MULTICLASS
    from distrep.fairness.metrics import METRICS  # Not above, since `--help` needs no NumPy.

    return {
        key: Measure(one.title, "lower" if one.lower_is_better else "higher")
        if one.needs_label
        else Measure(one.title, "favorable", needs_label=False)
        for key, one in METRICS.items()
    }


def figures_of(kind: Kind, outcomes: Sequence[str]) -> dict[str, Measure]:
    """By their keys in a summary, where each outcome has figures such as `recall[high]`."""
    if kind != "multiclass":
        return measures_of(kind)
    return {"accuracy": _MULTICLASS["accuracy"]} | {
        f"{name}[{outcome}]": one._replace(title=f"{one.title} of “{outcome}”")
        for name, one in _MULTICLASS.items()
        if name != "accuracy"
        for outcome in outcomes
    }


def measure_name(key: str) -> str:
    return key.partition("[")[0]
