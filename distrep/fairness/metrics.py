"""The figures that an audit gives for each class. A new rate is one more entry in `METRICS`."""

from dataclasses import dataclass
from typing import Literal

LABELLED = ("tn", "fp", "fn", "tp")
OUTCOMES = (*LABELLED, "unlabelled_negative", "unlabelled_positive")
"""What can happen to a row. Tables of outcomes have these along their last axis."""

NEGATIVE = ("tn", "fn", "unlabelled_negative")
POSITIVE = ("fp", "tp", "unlabelled_positive")


@dataclass(frozen=True)
class Metric:
    """Of a binary model: the share of rows with an outcome in `whole` that have one in `part`."""

    title: str
    phrase: str = ""
    """Completes "40% of"."""
    part: tuple[str, ...] = ()
    whole: tuple[str, ...] = LABELLED
    why_undefined: str = "no row to count"
    better: Literal["higher", "lower", "favorable"] = "higher"
    """`favorable` is higher, unless `--favorable` is 0."""
    unit: Literal["points", "labels", "times"] = "points"
    """What a bound on its gap is: a difference, a share of the mean label, or a ratio."""

    @property
    def needs_label(self) -> bool:
        return set(self.whole) <= set(LABELLED)

    @property
    def in_a_sentence(self) -> str:
        return self.title[0].lower() + self.title[1:]


METRICS = {
    "independence": Metric(
        "Positive rate", "cases are predicted positive", POSITIVE, OUTCOMES, "no rows", "favorable"
    ),
    "tpr": Metric(
        "True positive rate",
        "positive cases are predicted positive",
        part=("tp",),
        whole=("tp", "fn"),
        why_undefined="no positive labels",
    ),
    "fpr": Metric(
        "False positive rate",
        "negative cases are wrongly predicted positive",
        part=("fp",),
        whole=("fp", "tn"),
        why_undefined="no negative labels",
        better="lower",
    ),
    "ppv": Metric(
        "Positive predictive value",
        "positive predictions come true",
        part=("tp",),
        whole=("tp", "fp"),
        why_undefined="no positive predictions",
    ),
    "npv": Metric(
        "Negative predictive value",
        "negative predictions come true",
        part=("tn",),
        whole=("tn", "fn"),
        why_undefined="no negative predictions",
    ),
    "accuracy": Metric("Accuracy", "predictions are right", ("tp", "tn"), LABELLED, "no rows"),
}
"""By their keys in a summary. The first six are the indices of Simonetta et al."""


def favorable_outcomes(favorable: int) -> tuple[str, ...]:
    return POSITIVE if favorable else NEGATIVE
