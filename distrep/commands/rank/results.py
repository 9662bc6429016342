"""What `distrep rank` finds."""

from pydantic import Field

from distrep.commands.rank.lists.results import Lists
from distrep.ranking.results import EarlierRun, Leaders, PlacedItem, RankingSummary
from distrep.runtime.records import Metric, Record
from distrep.runtime.run import Result, frame
from distrep.screening.results import Screening


class KendallTau(Record):
    """τ-b between scores and plain means."""

    before: float | None
    after: float | None


class ListedItem(PlacedItem):
    score: float
    score_raw: float
    mean: float
    ratings: int


class Ranking(Leaders):
    prior: float
    """m, in rank_score = (n · score + m · g) / (n + m)."""
    prior_mean: float
    """g."""
    mean_rating: float
    liked_from: float
    top: list[ListedItem]
    movers: list[ListedItem]
    largest_score_change: float


class RankSummary(RankingSummary):
    command: str = "rank"
    kendall_tau: KendallTau
    ranking: Ranking
    lists: dict[str, Lists] = Field(default_factory=dict)
    screening: Screening | None = None
    """`None` with `--screen off`."""

    def as_history(self) -> EarlierRun:
        new = self.screening.new if self.screening else None
        return super().as_history().model_copy(update={"new_incidents": new})

    def metrics(self) -> list[Metric]:
        metrics = super().metrics()
        if found := self.screening:
            metrics.append(Metric("incidents", "Incidents in its log.", found.incidents))
            metrics.append(Metric("open_incidents", "Those not yet confirmed.", found.open or 0))
            metrics.append(Metric("new_incidents", "Those that earlier runs lacked.", found.new))
            metrics.append(Metric("growing_incidents", "Known ones that grew.", found.growing))
        return metrics


class RankResult(Result[RankSummary]):
    items = frame("items")
    """The rows of `items.parquet`, from first to last."""
    users = frame("users")
    """user, reputation and ratings. This loads every user; `folder` holds them in parts."""
    lists = frame("lists")
    """The rows of `lists.parquet`, which only a run with `lists_by` has."""
    incidents = frame("incidents")
    """The rows of `incidents.parquet`, which a run with the screen off does not have."""
