"""What any ranking finds, whichever command made it."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from distrep.disparity.results import Harmonization, RaterAttribute
from distrep.models.results import Convergence
from distrep.runtime.records import LogRecord, Record, Summary


class PlacedItem(Record):
    item: str
    title: str | None
    rank: int
    rank_before: int
    """The rank without harmonization."""
    previous_rank: int | None = None
    rank_score: float
    low: float | None = None
    high: float | None = None
    """The ends of a 95% interval round the rank score."""


class Leaders(Record):
    top: Sequence[PlacedItem]
    movers: Sequence[PlacedItem]
    """Of the first thousand, the items that harmonization moved furthest."""
    items_moved: int
    """How many items harmonization gave another rank."""
    unplaced: int = 0
    """How many items are scored but have no rank, under `--min-ratings` or `--listed-only`."""


class Certainty(Record):
    alpha: float | None
    """Krippendorff's, for an interval scale: 1 if raters agree fully, 0 if only by chance."""
    ranks: list[tuple[int, int]]
    """The best and the worst rank that each of the top items could hold."""


class Parts(Record):
    """A rank score, or a change in one, as terms that add up to it."""

    ratings: float
    """The plain mean."""
    weights: float = 0.0
    """What `--weight-column` and `--half-life` do to the mean."""
    weighting: float
    """What the method then does, by weighing raters."""
    cap: float = 0.0
    """What capping incidents does."""
    harmonization: float
    """score − score_raw."""
    prior: float
    """rank_score − score."""

    def __sub__(self, other: "Parts") -> "Parts":
        return Parts(**{name: value - getattr(other, name) for name, value in self})


class Move(Record):
    """An item that stands elsewhere than in the previous run."""

    item: str
    title: str | None
    rank: int | None
    """`None` if it has no rating or no place any more."""
    previous_rank: int | None
    """`None` if it had none then."""
    new_ratings: int
    change: Parts | None
    reason: str


class Changes(Record):
    """Since the previous run."""

    against: str
    top: int
    """How many of the previous run's first items were watched: `--churn-top`, if it had so many."""
    dropped: int
    """How many of those are no longer within as many places."""
    first_dropped: list[str]
    """The first few of them, by title or id."""
    moves: list[Move]
    """The largest, where a move counts for more the nearer it is to the top."""

    @property
    def churn(self) -> float:
        return self.dropped / self.top


class EarlierRun(Record):
    """A figure that the run did not measure is `None`."""

    run: str
    time: datetime
    dr: float | None
    """The widest gap between two classes, as published."""
    churn: float | None
    new_incidents: int | None


class RankingSummary(Summary):
    """What changes, gates and the report's shared parts read, whichever command ranked."""

    input: LogRecord
    method: str
    convergence: Convergence
    harmonization: Harmonization | None
    ranking: Leaders
    attributes: dict[str, RaterAttribute]
    certainty: Certainty | None = None
    changes: Changes | None = None
    history: list[EarlierRun] = Field(default_factory=list)
    """Earlier rankings in the same folder, oldest first."""
    newest_rating: datetime | None = None
    """Measured only for `--max-age` and for the screen."""

    def as_history(self) -> EarlierRun:
        pairs = (pair for attribute in self.attributes.values() for pair in attribute.pairs)
        return EarlierRun(
            run=self.run.id,
            time=self.run.as_of or self.run.started,
            dr=max((abs(pair.published.dr) for pair in pairs), default=None),
            churn=self.changes.churn if self.changes else None,
            new_incidents=None,
        )
