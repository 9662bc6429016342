"""What the screen finds."""

from datetime import datetime
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from distrep.io.arrow import from_texts, is_text
from distrep.runtime.records import Record
from distrep.runtime.run import Run

TABLE = "incidents"
# An incident takes in a few honest ratings over time. Growth counts from more than those.
_LEAST_GROWTH, _LEAST_GROWTH_SHARE = 5, 0.05

Row = dict[str, Any]
"""Of `incidents.parquet`."""
Ending = Literal["cleared", "merged", "removed", "faded"]


def has_grown(ratings: Any, before: Any) -> Any:
    """For two counts, or two arrays of them."""
    return ratings - before >= np.maximum(_LEAST_GROWTH, _LEAST_GROWTH_SHARE * before)


class Clearance(Record):
    """A moderator's decision covers an item's ratings within these bounds. `None` is no bound."""

    incident: str
    item: str
    direction: Literal["down", "up"] | None = None
    start: datetime | None = None
    end: datetime | None = None
    ratings: int | None = None
    """How many it held. Without dates, it stays cleared only until it grows."""
    lowest: float | None = None
    highest: float | None = None
    apart_from: dict[str, tuple[datetime, datetime]] = Field(default_factory=dict)
    """From stored runs: other incidents within its times, which the decision does not cover."""


class Decisions(Record):
    """What a run took the moderator's lists to mean. Later runs keep to these bounds."""

    cleared: list[Clearance] = Field(default_factory=list)
    confirmed: list[Clearance] = Field(default_factory=list)


class Ended(Record):
    """An incident of the last run that this one lacks."""

    incident: str
    item: str
    title: str | None = None
    ratings: int
    why: Ending
    """`merged` into another incident; `removed`, since its item lost ratings; or `faded`, since it
    no longer stands out."""


class Timeline(Record):
    """An item's ratings round an incident, counted by period."""

    start: datetime
    period_days: int
    others: list[int]
    in_incident: list[int]


class Incident(Record):
    """A row of `incidents.parquet`, with what the report shows beside it."""

    incident: str
    item: str
    title: str | None
    status: Literal["open", "confirmed"] = "open"
    kind: Literal["burst", "crowd"]
    direction: Literal["down", "up"]
    is_new: bool
    start: datetime | None
    end: datetime | None
    ratings: int
    added: int
    """How many of them the last run did not have."""
    expected: float
    """What its ratings weigh together under the cap."""
    removed: float | None = None
    """The weight that the cap takes."""
    mean: float
    baseline: float | None
    """The mean of the item's ratings that are in no incident."""
    score_effect: float
    """What the incident does to the score if it is not capped."""
    score_capped: float
    score_uncapped: float
    rank_capped: int
    rank_uncapped: int
    """These four are the item's, with all its incidents capped and with none."""
    usual: float | None = None
    """How many such ratings were to be expected. A stored run may lack this and what follows."""
    first_timers: int = 0
    later: int = 0
    """The item's ratings that came after it."""
    later_raters: Literal["agree", "return"] | None = None
    is_thin: bool = False
    """Whether the item's other ratings are too few to vouch for the whole cap."""
    by_moderator: bool = False
    mostly_from: str | None = None
    age_days: int | None = None
    """From its last rating to the log's newest."""
    timeline: Timeline | None = None

    @property
    def is_growing(self) -> bool:
        return not self.is_new and bool(has_grown(self.ratings, self.ratings - self.added))


class Screening(Decisions):
    mode: Literal["cap", "report"]
    timed: bool
    """Without times the screen can find crowds, but no bursts."""
    incidents: int
    open: int | None = None
    """Those that are not confirmed. `None` in a stored run that gave no status."""
    new: int
    """Those that the earlier runs did not have."""
    growing: int
    """Known ones that have grown since."""
    items: int
    ratings: int
    listed: list[Incident]
    """The head of the queue, and the first few that are new or growing, in the queue's order."""
    ended: list[Ended] = Field(default_factory=list)
    """The largest thousand of the `ended_count`."""
    ended_count: int = 0


def stored_incidents(run: Run) -> pa.Table | None:
    """`None` if the screen was off or the table is damaged."""
    try:
        with run.folder.fs.open(run.folder.path_of(f"{TABLE}.parquet")) as file:
            return pq.ParquetFile(file).read(use_threads=False)
    except (FileNotFoundError, PermissionError, pa.ArrowInvalid):
        return None


def spelled(ids: pa.Array) -> pa.Array:
    """Items' ids as a summary shows them."""
    if is_text(ids.type) or pa.types.is_integer(ids.type):
        return ids.cast(pa.string())
    return from_texts(map(str, ids.to_pylist()))
