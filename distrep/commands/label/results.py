"""What `distrep label` finds."""

from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field

from distrep.disparity.results import Harmonization, RaterAttribute
from distrep.runtime.records import InputRecord, Metric, Record, Summary
from distrep.runtime.run import Result, frame

if TYPE_CHECKING:
    import pandas as pd


class LabelsRecord(InputRecord):
    users: int
    items: int


class Category(Record):
    name: str
    labels: float
    """The labels that give it. Labels that share a vote count as one."""
    items: int
    """The items that have it as their consensus."""
    confusion: list[float]
    """The labels given to those items, by category. Items with a single label are left out."""


class DoubtfulItem(Record):
    item: str
    label: str
    confidence: float
    runner_up: str
    labels: int


class Consensus(Record):
    categories: list[Category]
    alpha: float | None
    """Krippendorff's, for nominal data: 1 if raters agree fully, 0 if only by chance."""
    mean_confidence: float
    by_confidence: list[int]
    """The items in each tenth of the range of confidence."""
    against_majority: int
    """Items whose label has fewer votes than another."""
    single: int
    """Items with a single label and no gold."""
    gold: int
    moved_by_harmonization: int
    worth_another_label: list[DoubtfulItem]


class TruthScore(Record):
    """On the items of `--truth` that are not in `--gold`."""

    items: int
    accuracy: float
    majority_accuracy: float
    """A tie counts as the chance of drawing the right one of the tied categories."""
    calibration_error: float
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    brier: float


class FlaggedRaters(Record):
    """How many raters have each kind of `reason`."""

    one_answer: int
    chance: int
    swaps: int


class Overruled(Record):
    """The share of a class's labels that differ from the consensus."""

    name: str = Field(alias="class")
    share: float
    interval: tuple[float, float] | None
    """95%, counting raters and not labels."""
    by_majority: float
    """A label that ties for the majority is overruled in part."""
    after: float | None
    """With harmonization, `share` is the share before it, and this is what was published."""


class DividedItem(Record):
    item: str
    name: str = Field(alias="class")
    label: str
    """What most of the class said."""
    others_label: str
    difference: float
    """The class's share of `label` less that of the other classes, to the nearest 0.05."""
    p_adjusted: float


class LabelAttribute(RaterAttribute):
    overruled: list[Overruled]
    searched: int
    """Items on which a class and the other classes each have the minimum number of raters."""
    divisive_count: int
    """Those on which most of the class chose another category than most of the others."""
    divisive: list[DividedItem]


class LabelSummary(Summary):
    command: str = "label"
    input: LabelsRecord
    consensus: Consensus
    flagged: FlaggedRaters
    truth: TruthScore | None
    harmonization: Harmonization | None
    attributes: dict[str, LabelAttribute]
    newest_label: datetime | None
    """Measured only for `--max-age`."""

    def metrics(self) -> list[Metric]:
        confidence = self.consensus.mean_confidence
        return [*super().metrics(), Metric("mean_confidence", "Over its items.", confidence)]


class LabelResult(Result[LabelSummary]):
    @cached_property
    def items(self) -> "pd.DataFrame":
        """The rows of `items.parquet`, by item. Each cell of `probabilities` is a dictionary."""
        return self.table("items").sort_by("item").to_pandas(maps_as_pydicts="strict")

    users = frame("users")
    """The rows of `users.parquet`, from the lowest reputation up."""
