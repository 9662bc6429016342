"""What `distrep audit` finds. The conventions of `fairness/results.py` hold here too."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from distrep.fairness.results import (
    ClassIndices,
    Completeness,
    Differences,
    Figures,
    Interval,
    Remedy,
)
from distrep.io.tally import INVALID
from distrep.runtime.records import Metric, Record, Summary
from distrep.runtime.run import Run

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["flagged", "not flagged", "cannot tell"]

_FEW_SET_ASIDE = 0.001


def many_set_aside(rows: int, skipped: Mapping[str, int]) -> int:
    """The invalid rows, where they are more than a run allows by default. Otherwise 0."""
    invalid = sum(count for reason, count in skipped.items() if reason in INVALID)
    return invalid if invalid > _FEW_SET_ASIDE * rows else 0


class Screened(Figures):
    """How often a class gets what is favourable, set against the reference class."""

    favorable_rows: int | None = None
    favorable_rate: float | None = None
    impact_ratio: float | None = None
    below_four_fifths: bool | None = None
    """The bare arithmetic, whatever the size of the class."""
    p: float | None = None
    """Of the hypothesis that this class and the reference have the same rate."""
    p_adjusted: float | None = None
    """`p`, times the number of comparisons that the attribute allows."""
    verdict: Verdict = "cannot tell"
    """Where the ratio's whole interval lies. A flag also needs `p_adjusted` under 0.05."""
    clearly_favored: bool = False
    """The reference would be flagged against this class."""


class Band(Record):
    """The labelled rows of one class whose scores lie between two thresholds."""

    rows: int
    mean_score: float
    positive_rate: float
    interval: Interval


class AtThreshold(Record):
    """A class's rates if scores at the threshold and above were predicted positive."""

    threshold: float
    independence: float
    tpr: float | None
    fpr: float | None


class ClassScores(Screened):
    """One score in one class. A row is favourable if it is on the good side of the median."""

    rows: int
    """Those that have the score."""
    unscored: int | None = None
    mean: float | None = None
    auc: float | None = None
    calibration_gap: float | None = None
    """For a probability: the mean score less the positive rate, over the labelled rows."""
    brier: float | None = None
    calibration: list[Band] = Field(default_factory=list)
    thresholds: list[AtThreshold] = Field(default_factory=list)


class Stratum(Record):
    """The rows of one class that share a value of the control column."""

    rows: int
    favorable_rate: float


class PreviousClass(Record):
    """The same class in the previous audit."""

    rows: int
    favorable_rate: float
    impact_ratio: float | None
    verdict: Verdict
    change: float
    """In the favourable rate, from then to now."""
    change_interval: Interval


class AuditedClass(Screened, ClassIndices):
    completeness: float | None = None
    """Its rows, over the rows it would have if all its combinations were as full as the fullest."""
    effective_rows: float | None = None
    """With weights: the number of unweighted rows that would be as precise."""
    controlled_ratio: float | None = None
    """The impact ratio within values of the control column."""
    controlled_verdict: Verdict | None = None
    controlled_against: str | None = None
    """The class against which it is flagged within the control, if that is not the reference."""
    strata: dict[str, Stratum] = Field(default_factory=dict)
    scores: dict[str, ClassScores] = Field(default_factory=dict)
    training_weights: tuple[float | None, float | None] | None = None
    """For its rows with label 0 and with label 1: the weights that reweighing gives them."""
    previous: PreviousClass | None = None


class AttributeScores(Record):
    """One score, over the classes of one attribute."""

    reference: str | None
    remedies: list[Remedy]


class AuditedAttribute(Differences):
    columns: list[str]
    classes: list[AuditedClass]
    reference: str | None
    """The class that impact ratios are set against."""
    reference_chosen: bool = False
    """Whether `--reference` named it."""
    completeness: Completeness
    part_completeness: dict[str, dict[str, float]]
    """For a crossing: the completeness, within it, of each named class of each of its columns."""
    scores: dict[str, AttributeScores] = Field(default_factory=dict)
    previous_reference: str | None = None


class Score(Record):
    """One score, over the whole table."""

    rows: int
    median: float
    is_probability: bool
    exact: bool
    """False where it takes so many values that neighbouring ones were counted together."""


class Subgroup(Record):
    """Rows that are harmed more often than the rest. Earlier subgroups' rows are in neither."""

    harm: str
    conditions: dict[str, str]
    rows: int
    rate: float
    interval: Interval
    rate_of_rest: float
    p_adjusted: float


class Search(Record):
    columns: list[str]
    tested: int
    """Subgroups, times the harms for which each was tested."""
    subgroups: list[Subgroup]


class PreviousAudit(Record):
    run: str
    started: datetime
    changed_settings: list[str]
    """The options, among those that decide a rate, that had another value then."""
    raised: list[str] = Field(default_factory=list)
    """The classes that have a flag which they did not have then."""
    lifted: list[str] = Field(default_factory=list)
    """The classes that had a flag then, and have none now."""


class AuditSummary(Summary):
    command: str = "audit"
    favorable: int
    has_label: bool
    has_prediction: bool = True
    """Without one, the favourable rates and impact ratios are those of the labels."""
    min_class_size: int
    unlabelled: int = 0
    """Rows that have no label, although the table has a column of labels."""
    protected: int = 0
    """Rows in classes so small that they enter no rate of any attribute."""
    weight_column: str | None = None
    control: str | None = None
    attributes: dict[str, AuditedAttribute]
    scores: dict[str, Score] = Field(default_factory=dict)
    search: Search | None = None
    previous: PreviousAudit | None = None

    @property
    def subject(self) -> str:
        """What the favourable rates are rates of."""
        return "prediction" if self.has_prediction else "label"

    @property
    def favorable_name(self) -> str:
        """Where options say which values are positive, a 1 or a 0 could be taken for a value."""
        if self.run.settings.get("positive") or self.run.settings.get("label_positive"):
            return "positive" if self.favorable else "negative"
        return str(self.favorable)

    def metrics(self) -> list[Metric]:
        flags = Metric("flags", "Flags raised by the four-fifths screen.", len(list(self.flags())))
        return [*super().metrics(), flags]

    def flags(self) -> Iterator[tuple[str, str, str]]:
        """Each flag, as its attribute, its class and what was compared."""
        for name, attribute in self.attributes.items():
            for one in attribute.classes:
                verdicts = {
                    f"its rate of the favourable {self.subject}": one.verdict,
                    f"that rate within {self.control}": one.controlled_verdict,
                }
                verdicts |= {f"its scoring rate by {k}": s.verdict for k, s in one.scores.items()}
                yield from ((name, one.name, k) for k, v in verdicts.items() if v == "flagged")


class AuditResult(Run):
    @cached_property
    def summary(self) -> AuditSummary:
        return AuditSummary.model_validate(self.stored_summary())

    @property
    def classes(self) -> "pd.DataFrame":
        """One row for each class of each attribute, with counts, and intervals as in `tpr_low`."""
        return _frame(
            {"attribute": name, "class": one.name, **_flat(one), **one.counts}
            for name, attribute in self.summary.attributes.items()
            for one in attribute.classes
        )

    @property
    def scores(self) -> "pd.DataFrame":
        """One row for each score in each class."""
        return _frame(
            {"attribute": name, "class": one.name, "score": column, **_flat(figures)}
            for name, attribute in self.summary.attributes.items()
            for one in attribute.classes
            for column, figures in one.scores.items()
        )

    @property
    def subgroups(self) -> "pd.DataFrame":
        """What `search` found."""
        found = self.summary.search.subgroups if self.summary.search else []
        return _frame(subgroup.model_dump() for subgroup in found)


def _flat(record: Figures) -> dict[str, Any]:
    nested = {"intervals", "undefined", "counts", "strata", "scores", "previous"}
    flat = record.model_dump(exclude=nested | {"calibration", "thresholds", "training_weights"})
    for key, (low, high) in record.intervals.items():
        flat |= {f"{key}_low": low, f"{key}_high": high}
    return flat


def _frame(rows: Iterator[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows)
