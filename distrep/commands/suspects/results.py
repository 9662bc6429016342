"""What `distrep suspects` finds. The summary holds no user id."""

from functools import cached_property
from typing import TYPE_CHECKING

from distrep.runtime.records import LogRecord, Record, Summary
from distrep.runtime.run import Result, frame
from distrep.screening.results import Decisions

if TYPE_CHECKING:
    import pandas as pd

TABLE = "suspects"
CAUTION = (
    "A suspect is a lead for a person to check, not a verdict. Friends, fans of one series and "
    "people with a real complaint can look the same."
)


class Ring(Record):
    """Accounts that rate in lockstep."""

    ring: int
    accounts: int
    ratings: int
    """All that its accounts gave."""
    lockstep: float
    """From 0 to 1: how much of its ratings a member shares with its closest partners."""
    in_incidents: int
    """How many of its accounts are also behind an incident."""
    items: list[str]
    """Titles or ids of a few items that its accounts have in common."""


class BlamedIncident(Record):
    incident: str
    item: str
    """Its title, or else its id."""
    kind: str
    ratings: int
    suspects: int
    """How many of its raters are listed for it."""


class Suspects(Record):
    accounts: int
    behind_incidents: int
    in_rings: int
    """An account may be in a ring and behind an incident."""
    rings: int
    by_suspicion: list[int]
    """How many accounts have a suspicion in each tenth of the way from 0 to 1."""
    weaker: int = 0
    """Leads under `--min-suspicion`. They are not listed, and the counts above leave them out."""
    largest_rings: list[Ring]
    largest_incidents: list[BlamedIncident]


class ScreenOutcome(Decisions):
    incidents: int
    timed: bool
    """Whether the ratings have dates, without which no burst can be found."""


class SuspectsSummary(Summary):
    command: str = "suspects"
    input: LogRecord
    screening: ScreenOutcome | None
    """`None` if the screen was off."""
    suspects: Suspects


class SuspectsResult(Result[SuspectsSummary]):
    @cached_property
    def suspects(self) -> "pd.DataFrame":
        """`user`, `suspicion`, `ring`, `incidents`, `ratings` and `reason`, worst first."""
        return self.table(TABLE).to_pandas().astype({"ring": "Int64"})

    incidents = frame("incidents")
    """The incidents that `suspects` names. There is no such table if the screen was off."""
