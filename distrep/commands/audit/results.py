"""What `distrep audit` finds. The conventions of `fairness/results.py` hold here too."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import Field

from distrep.commands.audit.measures import DEFAULT_RATIO, REGRESSION, Kind, figures_of
from distrep.commands.audit.table import flat
from distrep.fairness.metrics import METRICS
from distrep.fairness.metrics import Metric as Figure
from distrep.fairness.results import (
    ClassIndices,
    Completeness,
    Differences,
    Figures,
    Interval,
    Remedy,
)
from distrep.io.settings import TableSettings
from distrep.io.tally import INVALID
from distrep.runtime.records import InputRecord, Metric, Record, Summary
from distrep.runtime.run import Result

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["flagged", "not flagged", "cannot tell"]

WITHHELD = "withheld, since subtraction would reveal a few people"
REFERENCE_WITHHELD = "the reference’s figures are withheld"
_WITHHELD = {WITHHELD, "withheld, since subtraction would reveal a smaller class"}
"""Summaries store these reasons, so a new wording must keep the old one here."""


def many_set_aside(read: InputRecord) -> int:
    """The invalid rows, where they are more than a run allows by default. Otherwise 0."""
    invalid = sum(count for reason, count in read.skipped.items() if reason in INVALID)
    allowed = TableSettings.model_fields["max_invalid"].default
    return invalid if invalid > allowed * read.rows else 0


class Screened(Figures):
    """How often a class gets what is favourable, set against the reference class."""

    favorable_rows: int | None = None
    favorable_rate: float | None = None
    impact_ratio: float | None = None
    below_four_fifths: bool | None = None
    """The bare arithmetic, whatever the size of the class."""
    p: float | None = None
    """Of the hypothesis that this class has the rate of the reference or, if given, `against`."""
    p_adjusted: float | None = None
    """`p`, allowing for all the comparisons of the audit."""
    verdict: Verdict = "cannot tell"
    against: str | None = None
    """The class against which it is flagged, if the reference has too few rows to show the gap."""
    reason: str | None = None
    """Why the verdict cannot be told, where there is a ratio."""
    clearly_favored: bool = False
    """The reference would be flagged against this class."""

    def withholds(self, key: str) -> bool:
        return self.undefined.get(key) in _WITHHELD

    @property
    def judged(self) -> Verdict | None:
        """The verdict, if the class was set against a reference."""
        is_hidden = self.undefined.get("impact_ratio") in {*_WITHHELD, REFERENCE_WITHHELD}
        return self.verdict if self.impact_ratio is not None or is_hidden else None


class JudgedGap(Record):
    """How much worse one figure of a class is than a better class's. It may be a verdict alone."""

    verdict: Verdict
    against: str | None = None
    gap: float | None = None
    interval: Interval | None = None
    bound: float | None = None
    """The widest gap allowed, in the figure's own unit."""
    p_adjusted: float | None = None
    reason: str | None = None
    """Why the verdict cannot be told."""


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
    """Like `fpr`, it is `None` if it is undefined or withheld."""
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
    """In a multi-class audit, it also has `rate[V]`, `recall[V]` and `precision[V]` for each
    outcome V, which `rate(key)` gives."""

    mean_prediction: float | None = None
    bias: float | None = None
    """The mean of the prediction less the label."""
    relative_bias: float | None = None
    """`bias` over the class's mean label."""
    mae: float | None = None
    rmse: float | None = None
    confusion: dict[str, dict[str, int]] = Field(default_factory=dict)
    """In a multi-class audit, the rows by label and then by prediction."""
    gaps: dict[str, JudgedGap] = Field(default_factory=dict)
    """For each figure that has a bound."""
    controlled_gaps: dict[str, JudgedGap] = Field(default_factory=dict)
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
    rows: int | None = None
    """This and the figures below are `None` where the privacy rule withholds them."""
    rate: float | None = None
    interval: Interval | None = None
    rate_of_rest: float | None = None
    p_adjusted: float | None = None


class Search(Record):
    columns: list[str]
    tested: int
    """Subgroups, times the harms for which each was tested."""
    subgroups: list[Subgroup]


class PreviousAudit(Record):
    run: str
    started: datetime
    period: str | None = None
    rejected: bool = False
    changed_settings: list[str]
    """The options, among those that decide a rate, that had another value then."""
    raised: list[str] = Field(default_factory=list)
    """The classes that have a flag which they did not have then."""
    lifted: list[str] = Field(default_factory=list)
    """The classes that had flags then, and now pass on each of those figures."""
    unjudged: list[str] = Field(default_factory=list)
    """The classes that had a flag then, and have none now only because it cannot be told."""
    withheld: list[str] = Field(default_factory=list)
    """The attributes whose earlier figures would reveal a few rows that were added or removed."""


class Period(Record):
    """One audit in the history of a folder."""

    period: str | None
    started: datetime
    rejected: bool
    flags: int
    values: dict[str, dict[str, float]]
    """The summary's `headline` figure, by attribute and class."""

    @property
    def label(self) -> str:
        return self.period or f"{self.started:%Y-%m-%d}"


class Check(NamedTuple):
    """One verdict."""

    attribute: str
    name: str
    compared: str
    verdict: Verdict
    is_gap: bool
    """False for an impact ratio."""


class AuditSummary(Summary):
    command: str = "audit"
    kind: Kind = "binary"
    outcomes: list[str] = Field(default_factory=list)
    """The values of a multi-class model."""
    favorable: int
    favorable_values: list[str] = Field(default_factory=list)
    """The outcomes that are good for the person, as the table spells them."""
    rule: Literal["four-fifths", "interval"] = "interval"
    """Runs that do not name their rule had only this one."""
    min_ratio: float = DEFAULT_RATIO
    max_gaps: dict[str, float] = Field(default_factory=dict)
    """The bounds that were applied, as `--max-gap` takes them."""
    period: str | None = None
    has_label: bool
    has_prediction: bool = True
    """Without one, the favourable rates and impact ratios are those of the labels."""
    min_class_size: int
    unlabelled: int = 0
    """Rows that have no label, although the table has a column of labels."""
    protected: int = 0
    """Rows that enter no rate of any attribute: those of a small pool, and a few with no label."""
    weight_column: str | None = None
    control: str | None = None
    attributes: dict[str, AuditedAttribute]
    scores: dict[str, Score] = Field(default_factory=dict)
    search: Search | None = None
    previous: PreviousAudit | None = None
    trend: list[Period] = Field(default_factory=list)
    """The last twelve periods, ending with this one. It is empty if there is no earlier one."""

    @property
    def subject(self) -> str:
        """What the favourable rates are rates of."""
        return "prediction" if self.has_prediction else "label"

    @property
    def favorable_name(self) -> str:
        return " or ".join(self.favorable_values) or str(self.favorable)

    @property
    def has_selection(self) -> bool:
        """Whether there are selection rates, and so impact ratios."""
        if self.kind == "binary":
            return self.has_prediction or self.has_label
        return bool(self.favorable_values)

    @property
    def figures(self) -> dict[str, Figure]:
        """Those that the classes have beside their selection rates, by key."""
        known = figures_of(self.kind, self.outcomes) if self.has_prediction else {}
        return {key: one for key, one in known.items() if self.has_label or not one.needs_label}

    @property
    def headline(self) -> str:
        """The key of the figure that is followed over time."""
        if self.has_selection or not self.figures:
            return "impact_ratio"
        return "bias" if "bias" in self.figures else next(iter(self.figures))

    def metrics(self) -> list[Metric]:
        flags = Metric("flags", "Flags that the audit raised.", len(list(self.flags())))
        return [*super().metrics(), flags]

    def checks(self) -> Iterator[Check]:
        """The verdicts of every class but those that are compared with nobody."""
        titles = {key: one.in_a_sentence for key, one in self.figures.items()}
        within = f" within {self.control}"
        for name, attribute in self.attributes.items():
            for one in attribute.classes:
                verdicts = {
                    f"its rate of the favourable {self.subject}": one.judged,
                    f"that rate{within}": one.controlled_verdict,
                }
                verdicts |= {f"its scoring rate by {k}": s.judged for k, s in one.scores.items()}
                yield from (Check(name, one.name, k, v, False) for k, v in verdicts.items() if v)
                for gaps, where in ((one.gaps, ""), (one.controlled_gaps, within)):
                    for key, gap in gaps.items():
                        yield Check(name, one.name, f"its {titles[key]}{where}", gap.verdict, True)

    def flags(self) -> Iterator[tuple[str, str, str]]:
        """Each flag, as its attribute, its class and what was compared."""
        return (check[:3] for check in self.checks() if check.verdict == "flagged")

    def class_rows(self) -> list[dict[str, Any]]:
        """One flat row for each class of each attribute."""
        others = {*REGRESSION, *METRICS, "mean_index"} - figures_of(self.kind, self.outcomes).keys()
        if self.kind == "binary":
            others.remove("mean_index")
        elif not self.has_selection:
            others |= {*Screened.model_fields, "controlled_ratio", "controlled_verdict"}
        return [
            {"attribute": name, "class": one.name, **flat(one, others), **one.counts, **_gaps(one)}
            for name, attribute in self.attributes.items()
            for one in attribute.classes
        ]


class AuditResult(Result[AuditSummary]):
    @property
    def classes(self) -> "pd.DataFrame":
        """One row for each class of each attribute, with counts, and intervals as in `tpr_low`."""
        return _frame(self.summary.class_rows())

    @property
    def scores(self) -> "pd.DataFrame":
        """One row for each score in each class."""
        return _frame(
            {"attribute": name, "class": one.name, "score": column, **flat(figures)}
            for name, attribute in self.summary.attributes.items()
            for one in attribute.classes
            for column, figures in one.scores.items()
        )

    @property
    def subgroups(self) -> "pd.DataFrame":
        """What `search` found."""
        found = self.summary.search.subgroups if self.summary.search else []
        return _frame(subgroup.model_dump() for subgroup in found)


def _gaps(one: AuditedClass) -> dict[str, Any]:
    gaps = one.gaps | {f"controlled_{key}": gap for key, gap in one.controlled_gaps.items()}
    parts = ("against", "gap", "verdict")
    return {f"{key}_{part}": getattr(gap, part) for key, gap in gaps.items() for part in parts}


def _frame(rows: Iterable[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows)
