"""What `distrep rank` finds."""

from functools import cached_property
from typing import TYPE_CHECKING

from distrep.disparity.results import Harmonization, RaterAttribute
from distrep.runtime.records import LogRecord, Record, Summary
from distrep.runtime.run import Run

if TYPE_CHECKING:
    import pandas as pd


class Convergence(Record):
    iterations: int
    converged: bool
    changes: list[float]
    """The largest move of any reputation, in each iteration."""


class KendallTau(Record):
    """τ-b between scores and plain means."""

    before: float | None
    after: float | None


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
