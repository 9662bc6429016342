"""What `distrep evaluate` finds. Every interval is at 95%."""

from functools import cached_property
from typing import TYPE_CHECKING

from distrep.runtime.records import LogRecord, Record, Summary
from distrep.runtime.run import Result

if TYPE_CHECKING:
    import pandas as pd

BAYESIAN = "bayesian"
"""The two averages that every method is set against. Neither takes any weights."""

Interval = tuple[float, float]


class Gain(Record):
    """How much more accurate a method is than an average. Under 0, it is less accurate."""

    value: float
    interval: Interval

    @property
    def is_clear(self) -> bool:
        return self.interval[0] > 0


class TruthAccuracy(Record):
    """Of rank scores fitted to the whole log."""

    error: float
    """The root mean squared difference from the known values."""
    kendall_tau: float | None
    over_mean: Gain | None
    over_bayesian: Gain | None
    """The share of that average's error which the method removes. `None` if it has no error."""


class MethodAccuracy(Record):
    """The figures on held-out users are `None` where the log has too few to hold out."""

    method: str
    """`mean`, `bayesian`, or a name for `--method`."""
    agreement: float | None = None
    """How often the ranking orders two items as a held-out user did, averaged over those users."""
    agreement_interval: Interval | None = None
    worth: float | None = None
    """How many times the raters a Bayesian average needs to agree as often. It stops at the ends of
    `Holdout.curve`, and is `None` unless the curve rises throughout."""
    worth_interval: Interval | None = None
    over_mean: Gain | None = None
    over_bayesian: Gain | None = None
    """In agreement."""
    truth: TruthAccuracy | None = None


class CurvePoint(Record):
    """How a Bayesian average does with more or fewer raters than the methods had."""

    multiple: float
    agreement: float


class Holdout(Record):
    splits: int
    fitted_users: int
    judging_users: int
    """The held-out users who rated two items differently. Both counts are means over the splits."""
    curve: list[CurvePoint]


class EvaluateSummary(Summary):
    command: str = "evaluate"
    input: LogRecord
    seed: int
    harmonized_attribute: str | None
    holdout: Holdout | None
    known_items: int | None
    """How many of the log's items have a value in `--truth`."""
    methods: list[MethodAccuracy]
    """The two averages come first."""
    best: str
    """The most accurate method: against the known values if there are any, else by agreement."""
    recommended: str | None
    """`best`, if it is clearly more accurate than both averages."""

    def method(self, name: str) -> MethodAccuracy:
        return {one.method: one for one in self.methods}[name]


class EvaluateResult(Result[EvaluateSummary]):
    @cached_property
    def methods(self) -> "pd.DataFrame":
        """One row for each method and average. A nested field is named like `truth.error`."""
        import pandas as pd

        return pd.json_normalize([method.model_dump() for method in self.summary.methods])
