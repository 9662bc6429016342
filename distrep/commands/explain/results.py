"""What `distrep explain` finds."""

from typing import Any

from distrep.ranking.results import Parts
from distrep.runtime.records import Record


class Standing(Record):
    """Where an item stands in one run."""

    run: str
    rank: int | None
    """`None` for an item that is scored but takes no place."""
    items: int
    """How many items the run ranked, or the item's component holds."""
    component: int | None = None
    """Only where votes join the items into several."""
    rank_score: float
    score: float
    mean: float
    ratings: int
    """For `pairs`, `mean` is the plain score and these are votes."""
    parts: Parts


class Change(Record):
    """Now, less before. A positive number of places is a fall.

    The places are `None` unless the item has a rank in both runs.
    """

    rank: int | None
    own_places: int | None
    """The places due to the item's own rank score."""
    others_places: int | None
    """The places that it would have moved at its old rank score, as others moved, came or went."""
    rank_score: float
    score: float
    ratings: int
    parts: Parts
    taken_back: float | None
    """The share of the plain mean's move that all weights undid; `None` if it did not move."""


class Explanation(Record):
    command: str = "rank"
    """The one that published the ranking."""
    item: str
    title: str | None
    now: Standing
    against: str | None
    """The run compared with, if there is one."""
    before: Standing | None
    """`None` also for an item that the other run does not have."""
    change: Change | None
    rules: list[str]
    """What the catalogue options did to the rows that count and to the places, in words."""
    incidents: list[str]
    """The ids of the item's incidents."""
    changed_settings: dict[str, tuple[Any, Any]]
    """Before and now, for each setting that can change a result."""
    changed_lists: dict[str, str]
    """How each list of incidents or of exclusions changed, in words."""
