"""Screens the log of a job, and gives each incident an id that holds from night to night."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from itertools import count

import numpy as np
import pyarrow as pa

from distrep.blocks.log import Log
from distrep.io.arrow import from_numpy
from distrep.io.schema import NO_TIME
from distrep.runtime.job import Job
from distrep.screening.cleared import EPOCH, Row, on_record, read_cleared, resolve, spans_of
from distrep.screening.marks import AXIS, DAY, LOWEST_LEVEL
from distrep.screening.results import Clearance, incidents_of
from distrep.screening.screen import Screened, screen, ticks_per_second
from distrep.screening.settings import ScreenSettings

logger = logging.getLogger(__name__)

_RUNS_SEARCHED = 400
_LAST_MICROSECOND = 253_402_300_799 * 10**6
"""The end of the year 9999."""
_TIME = pa.timestamp("us", "UTC")
_TYPES = {
    "incident": pa.string(),
    "item": pa.string(),
    "kind": pa.string(),
    "direction": pa.string(),
    "is_new": pa.bool_(),
    "start": _TIME,
    "end": _TIME,
    "ratings": pa.int64(),
    **dict.fromkeys(["expected", "mean", "lowest", "highest"], pa.float64()),
}


@dataclass(frozen=True)
class Incidents:
    screened: Screened
    rows: list[Row]
    """By incident number, with each item's id as text."""
    cleared: list[Clearance]

    @property
    def ids(self) -> list[str]:
        return [row["incident"] for row in self.rows]

    @property
    def table(self) -> pa.Table:
        """The columns of `incidents.parquet` that depend on no method."""
        schema, items = pa.schema(_TYPES), self.screened.log.items
        if not self.rows:  # Converting Python values makes PyArrow import pandas.
            ids = items.id_type.restore(items.parts[0].load()[:0], items.integer_like)
            return pa.Table.from_batches([], schema).set_column(1, "item", ids)
        ids = items.as_given().take(from_numpy(np.ascontiguousarray(self.screened.cohorts.items)))
        return pa.Table.from_pylist(self.rows, schema).set_column(1, "item", ids)


def find_incidents(job: Job, log: Log, settings: ScreenSettings) -> Incidents:
    if settings.screen == "off":
        return Incidents(screen(log, settings), [], [])
    if not ticks_per_second(log):
        logger.info("The ratings have no certain dates, so the screen can find no bursts")
    listed = read_cleared(settings.cleared, job.settings.storage_options)
    runs = job.earlier(_RUNS_SEARCHED) if listed else []
    cleared, unknown = resolve(listed, on_record(reversed(runs)))
    screened = screen(log, settings, spans_of(log, cleared))
    if unknown:  # No earlier run has these ids, but this one may.
        more, unknown = resolve(unknown, _named(screened, [], cleared))
        if more:
            screened.discard()
            cleared += more
            screened = screen(log, settings, spans_of(log, cleared))
    for row in unknown:
        logger.warning("--cleared names %s, which no run in this folder has", row["incident"])

    earlier = incidents_of(job.previous) if len(screened.cohorts) and job.previous else []
    return Incidents(screened, _named(screened, earlier, cleared), cleared)


def _named(screened: Screened, earlier: Iterable[Row], cleared: Iterable[Clearance]) -> list[Row]:
    """An incident takes the id of an earlier one that it overlaps, and else one of its own."""
    rows, taken = _described(screened), {one.incident for one in cleared}
    candidates = defaultdict(list)
    for old in earlier:
        candidates[str(old["item"]), old["direction"]].append(old)
    by_size = sorted(rows, key=lambda row: -row["ratings"])
    for row in by_size:
        same = (old for old in candidates[row["item"], row["direction"]] if _overlap(old, row))
        row["incident"] = next((o["incident"] for o in same if o["incident"] not in taken), None)
        row["is_new"] = row["incident"] is None
        taken.add(row["incident"])
    for row in by_size:
        if row["is_new"]:
            row["incident"] = next(id_ for n in count() if (id_ := _own_id(row, n)) not in taken)
            taken.add(row["incident"])
    return rows


def _overlap(old: Row, row: Row) -> bool:
    if old["start"] is None or row["start"] is None:
        return True
    return old["start"] <= row["end"] and row["start"] <= old["end"]


def _own_id(row: Row, attempt: int) -> str:
    """Made of what stays the same as an incident grows."""
    facts = f"{row['item']}|{row['direction']}|{row['start']}|{attempt}"
    return "inc-" + sha256(facts.encode()).hexdigest()[:10]


def _described(screened: Screened) -> list[Row]:
    log, cohorts = screened.log, screened.cohorts
    if not len(cohorts):
        return []
    items = log.items.as_given().take(from_numpy(np.ascontiguousarray(cohorts.items)))
    per_second, rows = ticks_per_second(log), []
    columns = cohorts.table, cohorts.sizes, cohorts.caps, *screened.totals
    for item, cohort, size, cap, (total, lowest, highest), ticks in zip(
        items.to_pylist(), *(column.tolist() for column in columns), strict=True
    ):
        start = end = None
        if per_second and ticks[1] != NO_TIME:
            start, end = (
                EPOCH + timedelta(microseconds=min(tick * 10**6 // per_second, _LAST_MICROSECOND))
                for tick in ticks
            )
        rows.append(
            {
                "item": str(item),
                "kind": "burst" if cohort[AXIS] == DAY else "crowd",
                "direction": "up" if cohort[LOWEST_LEVEL] else "down",
                "start": start,
                "end": end,
                "ratings": size,
                "expected": size * cap,
                "mean": total / size,
                "lowest": lowest,
                "highest": highest,
            }
        )
    return rows
