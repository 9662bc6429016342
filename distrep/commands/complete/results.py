"""What `distrep complete` finds."""

from typing import TYPE_CHECKING, Literal

import pyarrow as pa
from pydantic import Field

from distrep.fairness.results import Completeness, Interval, Remedy
from distrep.runtime.records import Record, Summary
from distrep.runtime.run import Result, frame

if TYPE_CHECKING:
    import pandas as pd

COPIES = "retrained on the completed table"
REWEIGHING = "retrained with reweighing"

Change = Literal["narrowed", "widened", "cannot tell"]


def verdict_on_gap(interval: Interval | None) -> Change:
    """From the interval of the change in a gap."""
    if interval is None or interval[0] <= 0 <= interval[1]:
        return "cannot tell"
    return "narrowed" if interval[1] < 0 else "widened"


class Step(Record):
    """Independence after one step, by three methods. `None` with under two classes to compare."""

    rows: int
    resampled: int
    """How many of the rows are copies."""
    completeness: float
    """C_MAX."""
    maxmin: float | None
    dbscan: float | None
    mutual_information: float | None
    accuracy: float | None = None
    """With `--train`: the classifier's, on the held-out rows."""


class Shortfall(Record):
    """What one class lacks for one outcome. `(other)` sums the combinations pooled in it."""

    name: str = Field(alias="class")
    outcome: Literal[0, 1] | None
    """`None` for an `(other)` under the minimum size, whose outcomes are not told apart."""
    rows: int
    lacks: int
    """Rows short of the fullest combination."""
    added: int
    """Copies in the completed table. Fewer than `lacks` where a combination is empty."""
    empty: int
    """Combinations with no row to copy."""


class Training(Record):
    """The test on held-out rows: does a classifier trained on a completed table differ less?"""

    classifier: str
    features: list[str]
    sampled: int
    """Rows that the test drew on: all that have a class, up to a limit."""
    held_out: int
    classes: list[str]
    """Those with enough held-out rows to be compared."""
    change: float | None
    """`maxmin` at the last step, less that at the first."""
    change_interval: Interval | None
    ratio_change: float | None = None
    """The impact ratio after retraining on the completed table, less that with no remedy."""
    ratio_change_interval: Interval | None = None
    verdict: Change
    """Of the gap as the impact ratio measures it or, where there is no `ratio_change`, `maxmin`."""
    remedies: list[Remedy] = Field(default_factory=list)
    """The same classifier and held-out rows with no remedy, copies, reweighing and thresholds."""


class CompleteSummary(Summary):
    command: str = "complete"
    attribute: str
    outcome: Literal["prediction", "label"]
    """What the attribute is crossed with."""
    min_class_size: int
    weight_column: str | None = None
    """With one, completeness and every rate are weighted, and counts of rows are not."""
    before: Completeness
    """Of the input, over attribute × outcome."""
    after: Completeness
    """Of the completed table. C_MAX stays under 1 where a combination is empty."""
    completed_rows: int
    added_rows: int
    empty_combinations: int
    shortfalls: list[Shortfall]
    curve: list[Step]
    """The start, then each step. With `training`, it is measured on the held-out rows. Without, on
    the table itself, where C_MAX = 1 forces independence by construction."""
    training: Training | None


class CompleteResult(Result[CompleteSummary]):
    @property
    def curve(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(step.model_dump() for step in self.summary.curve)

    @property
    def completed(self) -> "pd.DataFrame":
        """The whole completed table, read into memory."""
        import pandas as pd

        table = self.table("completed")
        frame = table.to_pandas()
        for name, column in zip(table.column_names, table.columns, strict=True):
            # With a value missing, pandas makes integers floats, which round the long ones.
            has_gaps = pa.types.is_integer(column.type) and column.null_count
            if has_gaps and frame[name].abs().max() >= 2**53:
                frame[name] = column.to_pandas(types_mapper=pd.ArrowDtype)
        return frame

    combinations = frame("combinations")
    """Every possible combination, the small ones too, with its rows and its `weight`."""
