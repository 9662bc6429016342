"""What the screen finds."""

from datetime import datetime
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from distrep.runtime.records import Record
from distrep.runtime.run import Run

TABLE = "incidents"


class Clearance(Record):
    """An item's ratings within these times and values count in full. `None` is no bound."""

    incident: str
    item: str
    start: datetime | None
    end: datetime | None
    lowest: float | None
    highest: float | None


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


class Screening(Record):
    mode: Literal["cap", "report"]
    timed: bool
    """Without times the screen can find crowds, but no bursts."""
    incidents: int
    new: int
    """Those that the previous run did not have."""
    items: int
    ratings: int
    listed: list[Incident]
    """Up to twenty: the new ones first, and then by how far they move their item."""
    cleared: list[Clearance]


def incidents_of(run: Run) -> list[dict[str, Any]]:
    """None where the screen was off, or the table has been damaged."""
    try:
        with run.folder.fs.open(run.folder.path_of(f"{TABLE}.parquet")) as file:
            return pq.ParquetFile(file).read().to_pylist()
    except (FileNotFoundError, pa.ArrowInvalid):
        return []
