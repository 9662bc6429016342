"""How the incidents have changed since the last ranking: what they gained, and which have ended."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from distrep.arrays import Floats, Ints
from distrep.io.arrow import contiguous, from_numpy, mask_of
from distrep.runtime.run import Run
from distrep.screening.decisions import codes_of
from distrep.screening.incidents import Incidents
from distrep.screening.listing import Listing
from distrep.screening.results import Ended, Ending, stored_incidents
from distrep.screening.survey import Survey

_MOST_ENDED = 1000  # Keeps the summary small on the night when a flood is excluded.


class LastRun(NamedTuple):
    run: Run
    newest: datetime | None
    """The time of its newest rating."""
    counts: Callable[[], Ints]
    """The ratings that it had, by this run's item code."""

    @classmethod
    def of(cls, run: Run, counts: Callable[[], Ints]) -> "LastRun | None":
        """`None` if its screen was off, since nobody has then been told what it held."""
        summary = run.stored_summary()
        if not summary.get("screening"):
            return None
        newest = summary.get("newest_rating")
        return cls(run, newest and datetime.fromisoformat(newest), cache(counts))


def arrivals(growth: Ints, seen: Survey, item_growth: Floats) -> Ints:
    """By incident, its ratings that the last run did not have.

    Those dated after that run are certain. An incident also grows when its window widens over old
    ratings, so the rest of its growth counts only as far as its item got rows with older dates.
    """
    late = np.minimum(growth - seen.recent, item_growth - seen.recent_of_item)
    return seen.recent + np.maximum(late, 0).astype(np.int64)


def ended(incidents: Incidents, last: LastRun, counts: Floats) -> tuple[list[Ended], int]:
    """The largest of the last run's incidents that this one lacks, and the number of all."""
    if not (before := stored_incidents(last.run)):
        return [], 0
    ids = contiguous(incidents.table["incident"])
    gone = np.flatnonzero(~mask_of(pc.is_in(contiguous(before["incident"]), ids)))
    if not len(gone):
        return [], 0
    order = np.argsort(-Listing.of(before).ratings[gone], kind="stable")
    table = before.take(from_numpy(gone[order[:_MOST_ENDED]]))
    listing, cleared = Listing.of(table), {one.incident for one in incidents.decided.cleared}
    merged = {row for row, _ in listing.overlaps(Listing.of(incidents.table))}
    items = listing.items.to_pylist()
    codes = codes_of(incidents.log, items)
    has_shrunk = (codes < 0) | (counts[codes] < last.counts()[codes])

    def why(row: int, incident: str) -> Ending:
        if incident in cleared:
            return "cleared"
        return "merged" if row in merged else "removed" if has_shrunk[row] else "faded"

    rows = enumerate(table.to_pylist())
    found = [Ended(**row | {"item": items[n]}, why=why(n, row["incident"])) for n, row in rows]
    return found, len(gone)
