"""Screens the log of a job, and gives each incident an id that holds from night to night."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from itertools import count, product

import numpy as np
import pyarrow as pa

from distrep.blocks.log import Log
from distrep.io.arrow import from_numpy
from distrep.io.schema import NO_TIME
from distrep.runtime.job import Job
from distrep.runtime.layout import RANK
from distrep.runtime.run import Run
from distrep.screening.cleared import (
    EPOCH,
    clearances_of,
    on_record,
    read_cleared,
    resolve,
    spans_of,
)
from distrep.screening.results import Clearance, Row, has_grown, incidents_of
from distrep.screening.screen import Screened, screen, ticks_per_second
from distrep.screening.settings import ScreenSettings

logger = logging.getLogger(__name__)

_RUNS_SEARCHED = 30
"""An incident that so many runs have lacked is new if it comes back."""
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
    "added": pa.int64(),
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
    wanted = {row["incident"] for row in listed}
    cleared, unknown = resolve(listed, on_record(job.out, wanted))
    dated = [one for one in cleared if one.end and ticks_per_second(log)]
    screened = screen(log, settings, spans_of(log, dated))
    if len(dated) < len(listed):  # What the others clear depends on what this log holds.
        found = _named(screened, [], cleared)
        more, unknown = resolve(unknown, clearances_of(found, wanted))
        more += [one for one in cleared if one not in dated and _is_unchanged(one, found)]
        cleared += [one for one in more if one not in cleared]
        if more:
            screened.discard()
            screened = screen(log, settings, spans_of(log, dated + more))
    for row in unknown:
        logger.warning("--cleared names %s, which no run in this folder has", row["incident"])
    return Incidents(screened, _named(screened, _earlier_runs(job), cleared), cleared)


def _is_unchanged(cleared: Clearance, found: Iterable[Row]) -> bool:
    """Without dates, only its size tells whether an incident holds ratings that nobody checked."""
    ratings = sum(
        row["ratings"]
        for row in found
        if row["item"] == cleared.item and cleared.direction in (None, row["direction"])
    )
    return ratings > 0 and not has_grown(ratings, cleared.ratings or 0)


def _earlier_runs(job: Job) -> Iterator[Run]:
    """The newest first. Other commands use the ids that the folder's ranking has."""
    if job.out and job.command != RANK and (ranking := Run.current(job.out, RANK)):
        yield ranking
    yield from reversed(job.earlier(_RUNS_SEARCHED))


def _named(screened: Screened, earlier: Iterable[Run], cleared: Iterable[Clearance]) -> list[Row]:
    """An incident takes the id of an earlier one that it overlaps, and else one of its own."""
    rows, taken = _described(screened), {one.incident for one in cleared}
    unnamed = sorted(rows, key=lambda row: -row["ratings"])
    for run in earlier if rows else []:
        for old, row in _matches(incidents_of(run, "item", {r["item"] for r in unnamed}), unnamed):
            if "incident" not in row and old["incident"] not in taken:
                added = max(row["ratings"] - old["ratings"], 0)
                row |= {"incident": old["incident"], "is_new": False, "added": added}
                taken.add(row["incident"])
        if not (unnamed := [row for row in unnamed if "incident" not in row]):
            break
    for row in unnamed:
        incident = next(id_ for n in count() if (id_ := _own_id(row, n)) not in taken)
        row |= {"incident": incident, "is_new": True, "added": row["ratings"]}
        taken.add(incident)
    return rows


def _matches(earlier: list[Row], rows: list[Row]) -> list[tuple[Row, Row]]:
    """Pairs that may be the same incident, from the nearest in start and then in size."""
    alike: dict[tuple[str, str], tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for side, incidents in enumerate((earlier, rows)):
        for row in incidents:
            alike[row["item"], row["direction"]][side].append(row)

    def distance(pair: tuple[Row, Row]) -> tuple[timedelta, int]:
        old, row = pair
        apart = (old["start"] or EPOCH) - (row["start"] or EPOCH)
        return abs(apart), abs(old["ratings"] - row["ratings"])

    pairs = (pair for sides in alike.values() for pair in product(*sides) if _overlap(*pair))
    return sorted(pairs, key=distance)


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
    columns = cohorts.is_burst, cohorts.is_down, cohorts.sizes, cohorts.caps, *screened.totals
    for item, is_burst, is_down, size, cap, (total, lowest, highest), ticks in zip(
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
                "kind": "burst" if is_burst else "crowd",
                "direction": "down" if is_down else "up",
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
