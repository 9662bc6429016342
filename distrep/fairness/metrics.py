"""The rates that an audit gives for each class. A new one is one more entry in `METRICS`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from distrep.fairness.rates import Rate, effective_size

LABELLED = ("tn", "fp", "fn", "tp")
OUTCOMES = (*LABELLED, "unlabelled_negative", "unlabelled_positive")
"""What can happen to a row. Tables of outcomes have these along their last axis."""

NEGATIVE = ("tn", "fn", "unlabelled_negative")
POSITIVE = ("fp", "tp", "unlabelled_positive")


@dataclass(frozen=True)
class Metric:
    """The share of the rows with an outcome in `whole` that have one in `part`."""

    title: str
    heading: str
    """Short enough to head a narrow column."""
    phrase: str
    """Completes "40% of"."""
    part: tuple[str, ...]
    whole: tuple[str, ...]
    why_undefined: str = "no rows"
    lower_is_better: bool = False

    @property
    def needs_label(self) -> bool:
        return set(self.whole) <= set(LABELLED)


METRICS = {
    "independence": Metric(
        "Positive rate", "R=1", "cases are predicted positive", part=POSITIVE, whole=OUTCOMES
    ),
    "tpr": Metric(
        "True positive rate",
        "TPR",
        "positive cases are predicted positive",
        part=("tp",),
        whole=("tp", "fn"),
        why_undefined="no positive labels",
    ),
    "fpr": Metric(
        "False positive rate",
        "FPR",
        "negative cases are wrongly predicted positive",
        part=("fp",),
        whole=("fp", "tn"),
        why_undefined="no negative labels",
        lower_is_better=True,
    ),
    "ppv": Metric(
        "Positive predictive value",
        "PPV",
        "positive predictions come true",
        part=("tp",),
        whole=("tp", "fp"),
        why_undefined="no positive predictions",
    ),
    "npv": Metric(
        "Negative predictive value",
        "NPV",
        "negative predictions come true",
        part=("tn",),
        whole=("tn", "fn"),
        why_undefined="no negative predictions",
    ),
    "accuracy": Metric(
        "Accuracy", "Acc.", "predictions are right", part=("tp", "tn"), whole=LABELLED
    ),
}
"""By their keys in a summary. The first six are the indices of Simonetta et al."""


def total(table: NDArray, outcomes: tuple[str, ...]) -> NDArray:
    return table[..., [OUTCOMES.index(outcome) for outcome in outcomes]].sum(axis=-1)


def favorable_outcomes(favorable: int) -> tuple[str, ...]:
    return POSITIVE if favorable else NEGATIVE


@dataclass(frozen=True)
class Sums:
    """Three tables of one shape: the rows, their weights, and the squares of their weights."""

    rows: NDArray
    weights: NDArray
    squares: NDArray

    @classmethod
    def unweighted(cls, rows: NDArray) -> Self:
        return cls(rows, rows, rows)

    def __getitem__(self, index: Any) -> "Sums":
        return Sums(self.rows[index], self.weights[index], self.squares[index])

    def sum(self, axis: int) -> "Sums":
        return Sums(*(np.sum(table, axis) for table in (self.rows, self.weights, self.squares)))

    def rate(self, part: tuple[str, ...], whole: tuple[str, ...] = OUTCOMES) -> Rate:
        weight = total(self.weights, whole)
        size = effective_size(weight, total(self.squares, whole))
        return Rate(total(self.weights, part), weight, size)
