"""What the screen finds."""

from collections.abc import Set
from datetime import datetime
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from distrep.io.arrow import from_numpy
from distrep.runtime.records import Record
from distrep.runtime.run import Run

TABLE = "incidents"
_LEAST_GROWTH, _LEAST_GROWTH_SHARE = 5, 0.05

Row = dict[str, Any]
"""Of `incidents.parquet`, with the item's id as text."""


def has_grown(ratings: int, before: int) -> bool:
    """By more than the few honest ratings that an incident takes in over time."""
    return ratings - before >= max(_LEAST_GROWTH, _LEAST_GROWTH_SHARE * before)


class Clearance(Record):
    """An item's ratings within these times and values count in full. `None` is no bound."""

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
    """Other incidents within its times, with their own. They are not cleared with it."""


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
    kind: Literal["burst", "crowd"]
    direction: Literal["down", "up"]
    is_new: bool
    start: datetime | None
    end: datetime | None
    ratings: int
    added: int
    """How many more it holds than when a run last listed it. All of them, if it is new."""
    expected: float
    """What its ratings weigh together under the cap."""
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
    timeline: Timeline | None = None

    @property
    def is_growing(self) -> bool:
        return not self.is_new and has_grown(self.ratings, self.ratings - self.added)


class Screening(Record):
    mode: Literal["cap", "report"]
    timed: bool
    """Without times the screen can find crowds, but no bursts."""
    incidents: int
    new: int
    """Those that the earlier runs did not have."""
    growing: int
    """Known ones that have grown since."""
    items: int
    ratings: int
    listed: list[Incident]
    """Up to twenty: the new, the growing and the rest, each by how far they move their item."""
    cleared: list[Clearance]


def incidents_of(run: Run, column: str, wanted: Set[str]) -> list[Row]:
    """Those with a wanted `item` or `incident`. None if the screen was off or the table damaged."""
    try:
        with run.folder.fs.open(run.folder.path_of(f"{TABLE}.parquet")) as file:
            table = pq.ParquetFile(file).read()
    except (FileNotFoundError, PermissionError, pa.ArrowInvalid):
        return []
    found = np.flatnonzero([str(value) in wanted for value in table[column].to_pylist()])
    return [row | {"item": str(row["item"])} for row in table.take(from_numpy(found)).to_pylist()]
