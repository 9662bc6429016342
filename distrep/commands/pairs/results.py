"""What `distrep pairs` finds."""

from distrep.ranking.results import Leaders, PlacedItem, RankingSummary
from distrep.runtime.records import Record
from distrep.runtime.run import Result, frame


class VotedItem(PlacedItem):
    score_raw: float
    score_plain: float
    wins: int
    ties: int
    losses: int


class VoteRanking(Leaders):
    prior: float
    """The pull on an item with few votes, in votes."""
    top: list[VotedItem]
    """Of the first component."""
    movers: list[VotedItem]


class SideBias(Record):
    """Towards the left, in log-odds. The scores are free of it."""

    value: float
    interval: tuple[float, float] | None
    """95%. `None` if it was given, or if the log cannot show it and it was taken as 0."""


class Component(Record):
    """Items that a chain of votes joins."""

    number: int
    items: int
    first: str
    """The title or id of the item that leads it."""


class PairsSummary(RankingSummary):
    command: str = "pairs"
    ranking: VoteRanking
    side: SideBias
    random_share: float | None
    """Of raters, as estimated. `None` if they were not judged."""
    votes: int
    """Those that the rows stand for, of which `ties` are a part."""
    ties: int
    component_count: int
    components: list[Component]
    """The largest few."""


class PairsResult(Result[PairsSummary]):
    items = frame("items")
    """The rows of `items.parquet`: by component, and from first to last within each."""
    users = frame("users")
    """user, reputation and votes, if the log names its raters. This loads every user."""
