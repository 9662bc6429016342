"""The figures by class that audits and rankings both report.

Rates are keyed as in `metrics.METRICS`. Wherever a record has `undefined`, it maps each figure that
is `None` to the reason, as a short phrase. Every interval is a 95% one.
"""

from pydantic import ConfigDict, Field

from distrep.runtime.records import Record

Interval = tuple[float, float]


class Figures(Record):
    intervals: dict[str, Interval] = Field(default_factory=dict)
    """For each figure that is defined and has one."""
    undefined: dict[str, str] = Field(default_factory=dict)


class ClassIndices(Figures):
    """How one class is treated. A pool under the minimum size has `rows` and nothing else."""

    # A metric beyond the six below becomes a field without being declared here.
    model_config = ConfigDict(extra="allow")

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
    """`tp`, `fp`, `fn`, `tn` and any unlabelled rows or, without labels, `positive` and
    `negative`. They count rows, whatever their weights."""

    def rate(self, key: str) -> float | None:
        return getattr(self, key, None)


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
    mutual_information: dict[str, float | None] = Field(default_factory=dict)
    """In bits, keyed `independence`, `separation`, `sufficiency` and `accuracy`."""
    normalized_mutual_information: dict[str, float | None] = Field(default_factory=dict)


class Differences(Record):
    """The classes of one attribute, taken together. `(unknown)` is left out."""

    groups: list[list[str]]
    """The treatment groups, after reduction by inclusion."""
    treatment: Treatment | None
    indices: SyntheticIndices
    undefined: dict[str, str]
    """Keyed `groups`, or as in `maxmin.tpr` and `mutual_information.separation`."""


class Assessment(Differences):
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
    """C_MIN: the share of combinations that are occupied. Like C_MAX, it is `None` for nobody."""
    max: float | None
    combinations: int
    occupied: int
    fullest: int
    """People in the fullest combination."""
    people: int
    unknown: int
    """People left out for a missing value."""
    balance: Balance


class Cutoff(Record):
    """Scores past the threshold get the favourable prediction, and a share of those at it."""

    threshold: float
    share_at_threshold: float


class Remedy(Record):
    """One way to decide, and what it does to the gap and to accuracy."""

    name: str
    impact_ratio: float | None
    """The lowest class's favourable rate over the highest's."""
    equalized_odds_gap: float | None
    """The widest gap between classes in the true or the false positive rate."""
    accuracy: float | None
    cutoffs: dict[str, Cutoff] = Field(default_factory=dict)
