"""What `distrep rank` finds."""

from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field

from distrep.results.audit import Completeness, Service
from distrep.results.base import InputRecord, Record, Summary
from distrep.results.run import Run

if TYPE_CHECKING:
    import pandas as pd


class LogRecord(InputRecord):
    users: int
    items: int
    scale: tuple[float, float]


class Convergence(Record):
    iterations: int
    converged: bool
    changes: list[float]
    """The largest move of any reputation, in each iteration."""


class KendallTau(Record):
    """τ-b between scores and plain means."""

    before: float | None
    after: float | None


class Spread(Record):
    """The reputations of one class."""

    mean: float
    std: float | None
    percentiles: dict[str, float]
    """At 5, 25, 50, 75 and 95."""
    weight_share: float
    """The class's part of the weight of all ratings."""


class RaterClass(Record):
    """`before` is `None` for an `(other)` or `(unknown)` under the minimum size."""

    name: str = Field(alias="class")
    users: int
    rating_share: float | None
    before: Spread | None
    after: Spread | None


class Gap(Record):
    dr: float
    dr_interval: tuple[float, float] | None
    p: float
    p_adjusted: float
    effect: float
    """The chance that a member of `a` has a higher reputation than one of `b`; 0.5 is even."""


class Pair(Record):
    a: str
    b: str
    before: Gap
    after: Gap | None


class RaterAttribute(Record):
    classes: list[RaterClass]
    pairs: list[Pair]
    conflicting_users: int
    """Users given more than one class, and so counted as `(unknown)`."""
    completeness: Completeness
    service: Service
    """How well the ranking serves each class."""


class Harmonization(Record):
    attribute: str
    by: str
    clipped: int
    std_set_by: str | None
    """With `moments`, the class whose deviation all the others are given."""


class ListedItem(Record):
    item: str
    title: str | None
    rank: int
    rank_before: int
    """The rank without harmonization."""
    rank_score: float
    score: float
    score_raw: float
    mean: float
    ratings: int


class Ranking(Record):
    prior: float
    """m, in rank_score = (n · score + m · g) / (n + m)."""
    prior_mean: float
    """g."""
    mean_rating: float
    liked_from: float
    top: list[ListedItem]
    movers: list[ListedItem]
    """Of the first thousand, the items that harmonization moved furthest."""
    items_moved: int
    """How many items harmonization gave another rank."""
    largest_score_change: float


class RankSummary(Summary):
    command: str = "rank"
    input: LogRecord
    method: str
    convergence: Convergence
    kendall_tau: KendallTau
    harmonization: Harmonization | None
    ranking: Ranking
    attributes: dict[str, RaterAttribute]


class RankResult(Run):
    @cached_property
    def summary(self) -> RankSummary:
        return RankSummary.model_validate(self.stored_summary())

    @cached_property
    def items(self) -> "pd.DataFrame":
        """item, rank, rank_score, score, score_raw, mean, ratings and title, from first to last."""
        return self.table("items").to_pandas()

    @cached_property
    def users(self) -> "pd.DataFrame":
        """user, reputation and ratings. This loads every user; `folder` holds them in parts."""
        return self.table("users").to_pandas()
