"""What `distrep audit` finds, and the part of it that `distrep rank` reports too.

The six indices are always keyed `independence`, `tpr`, `fpr`, `ppv`, `npv` and `accuracy`. Wherever
a record has `undefined`, it maps each figure that is `None` to the reason, as a short phrase.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from distrep.runtime.records import Record, Summary
from distrep.runtime.run import Run

if TYPE_CHECKING:
    import pandas as pd

Interval = tuple[float, float]
"""The ends of a 95% interval."""


class ClassIndices(Record):
    """How one class is treated. A pool under the minimum size has `rows` and nothing else."""

    name: str = Field(alias="class")
    rows: int
    independence: float | None = None
    tpr: float | None = None
    fpr: float | None = None
    ppv: float | None = None
    npv: float | None = None
    accuracy: float | None = None
    mean_index: float | None = None
    """The mean of the class's vector: the six indices, with 1 − npv in place of npv."""
    counts: dict[str, int] = Field(default_factory=dict)
    """`tp`, `fp`, `fn` and `tn` or, without a label, `positive` and `negative`."""
    intervals: dict[str, Interval] = Field(default_factory=dict)
    """For each index that is defined and, in an audit, for `impact_ratio`."""
    undefined: dict[str, str] = Field(default_factory=dict)


class Treatment(Record):
    """How the treatment groups came about. Both matrices follow the order of `classes`."""

    threshold: float
    classes: list[str]
    ungrouped: dict[str, str]
    """The classes that could not be grouped, each with the reason."""
    correlation: list[list[float]]
    groups_before_reduction: list[list[str]]
    """The group of each of `classes`, in that order."""
    resamples: int
    stability: list[list[float]]
    """The share of resamples in which two classes share a group."""
    group_stability: list[float]
    """For each of `groups`, the share of resamples in which exactly that group is found again."""


class SyntheticIndices(Record):
    """One number per index for the whole attribute; 0 means that its classes do not differ."""

    maxmin: dict[str, float | None]
    pairwise: dict[str, float | None]
    kmeans: dict[str, float | None]
    dbscan: dict[str, float | None]
    mutual_information: dict[str, float | None]
    """In bits, keyed `independence`, `separation`, `sufficiency` and `accuracy`."""
    normalized_mutual_information: dict[str, float | None]


class Comparison(Record):
    """The classes of one attribute, taken together. `(unknown)` is left out."""

    groups: list[list[str]]
    """The treatment groups, after reduction by inclusion."""
    treatment: Treatment | None
    indices: SyntheticIndices
    undefined: dict[str, str]
    """Keyed `groups`, or as in `maxmin.tpr` and `mutual_information.separation`."""


class Assessment(Comparison):
    classes: list[ClassIndices]


class Service(Record):
    """How well a ranking serves each class of raters. Each rating is a row."""

    before: Assessment
    after: Assessment | None


class Balance(Record):
    """How evenly people fall into the classes, from 0 to 1. All `None` with under two classes."""

    gini: float | None = None
    shannon: float | None = None
    simpson: float | None = None
    imbalance_ratio: float | None = None


class Completeness(Record):
    """Measured before pooling, over the people who have a value in every column."""

    min: float | None
    """C_MIN. Like C_MAX, it is `None` when nobody has a value."""
    max: float | None
    combinations: int
    occupied: int
    fullest: int
    """People in the fullest combination."""
    people: int
    unknown: int
    """People left out for a missing value."""
    balance: Balance


class AuditedClass(ClassIndices):
    favorable_rate: float | None = None
    impact_ratio: float | None = None
    below_four_fifths: bool | None = None
    """The bare arithmetic, whatever the size of the class."""
    verdict: Literal["flagged", "not flagged", "cannot tell"] = "cannot tell"
    """Where the whole interval of the impact ratio lies: under four fifths, or at it and above."""
    completeness: float | None = None
    """Its rows, over the rows it would have if all its combinations were as full as the fullest."""


class AuditedAttribute(Comparison):
    columns: list[str]
    classes: list[AuditedClass]
    reference: str | None
    """The class with the highest rate of the favourable prediction."""
    completeness: Completeness
    part_completeness: dict[str, dict[str, float]]
    """For a crossing: the completeness, within it, of each named class of each of its columns."""


class AuditSummary(Summary):
    command: str = "audit"
    favorable: int
    has_label: bool
    min_class_size: int
    attributes: dict[str, AuditedAttribute]


class AuditResult(Run):
    @cached_property
    def summary(self) -> AuditSummary:
        return AuditSummary.model_validate(self.stored_summary())

    @property
    def classes(self) -> "pd.DataFrame":
        """One row for each class of each attribute."""
        import pandas as pd

        nested = {"counts", "intervals", "undefined"}
        return pd.DataFrame(
            {"attribute": name, **one.model_dump(exclude=nested)}
            for name, attribute in self.summary.attributes.items()
            for one in attribute.classes
        )
