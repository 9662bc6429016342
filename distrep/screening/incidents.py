"""Screens the log of a job, and gives each incident an id that holds from night to night."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from distrep.arrays import Ints
from distrep.blocks.log import Log
from distrep.io.arrow import Mask, from_numpy, from_texts, null_where
from distrep.io.schema import NO_TIME
from distrep.runtime.job import Job
from distrep.runtime.layout import RANK
from distrep.runtime.run import Run
from distrep.screening import decisions
from distrep.screening.listing import LAST_MICROSECOND, Listing
from distrep.screening.results import Clearance, Decisions, has_grown, stored_incidents
from distrep.screening.screen import Screened, screen, ticks_per_second
from distrep.screening.settings import ScreenSettings

logger = logging.getLogger(__name__)

_RUNS_SEARCHED = 30
"""A month of nights. An incident that so many runs have lacked is new if it comes back."""


@dataclass(frozen=True)
class Incidents:
    log: Log
    """As it was before the screen."""
    screened: Screened
    table: pa.Table
    """The columns of `incidents.parquet` that depend on no method, by incident number."""
    decided: Decisions
    applied: Decisions
    """Without the clearances of undated incidents that have grown since."""


def find_incidents(job: Job, log: Log, settings: ScreenSettings) -> Incidents:
    if settings.screen == "off":
        return Incidents(log, screen(log, settings), pa.table({}), Decisions(), Decisions())
    if not ticks_per_second(log):
        logger.info("The ratings have no certain dates, so the screen can find no bursts")
    screened, decided, applied = _screen_with_decisions(job, log, settings)
    table = _described(screened)
    ids, before = _named(Listing.of(table), _earlier_runs(job), decided)
    table = table.add_column(0, "incident", from_texts(ids))
    table = table.append_column("is_new", from_numpy(before == 0))
    table = table.append_column("added", from_numpy(np.maximum(screened.cohorts.sizes - before, 0)))
    return Incidents(log, screened, table, decided, applied)


def screen_as_decided(log: Log, settings: ScreenSettings, decided: Decisions) -> Screened:
    spans = (decisions.spans_of(log, kind) for kind in (decided.cleared, decided.confirmed))
    return screen(log, settings, *spans)


def _screen_with_decisions(
    job: Job, log: Log, settings: ScreenSettings
) -> tuple[Screened, Decisions, Decisions]:
    rows, cleared_ids = decisions.read(settings, job.settings.storage_options)
    wanted = {row["incident"] for row in rows}
    known, unknown = decisions.resolve(rows, decisions.on_record(job.out, wanted))
    known = decisions.respelled(log, known)

    def sorted_out(some: Sequence[Clearance]) -> Decisions:
        return Decisions(
            cleared=[one for one in some if one.incident in cleared_ids],
            confirmed=[one for one in some if one.incident not in cleared_ids],
        )

    undated = {one.incident for one in known if not (one.end and ticks_per_second(log))}
    undated &= cleared_ids
    applied = [one for one in known if one.incident not in undated]
    screened = screen_as_decided(log, settings, sorted_out(applied))
    if len(applied) < len(rows):  # What the others stand for depends on what this log holds.
        found = _described(screened)
        taken = {one.incident for one in sorted_out(known).cleared}
        ids = _recognised(Listing.of(found), {row["incident"] for row in unknown}, taken)
        found = found.add_column(0, "incident", from_texts(ids))
        more, unknown = decisions.resolve(unknown, decisions.clearances_of(found, wanted))
        unchanged = _unchanged([one for one in known if one.incident in undated], found)
        known += more
        if more or unchanged:
            screened.discard()
            applied += [*more, *unchanged]
            screened = screen_as_decided(log, settings, sorted_out(applied))
    for one in decisions.absent(log, applied):
        logger.warning("The item of %s is not in this log", one.incident)
    for row in unknown:
        option = "--cleared" if row["incident"] in cleared_ids else "--confirmed"
        logger.warning("%s names %s, which no run in this folder has", option, row["incident"])
    return screened, sorted_out(known), sorted_out(applied)


def _recognised(found: Listing, wanted: Set[str], taken: Set[str]) -> list[str]:
    """Each incident's own id or, if that is not wanted, a wanted one from another folder."""
    ids = [""] * len(found.ratings)
    _give_own_ids(found, ids, set(taken))
    left = set(wanted) - set(ids)
    for row, own in enumerate(ids):
        if left and own not in wanted:
            ids[row] = next((id_ for id_ in found.former_ids(row) if id_ in left), own)
            left.discard(ids[row])
    return ids


def _unchanged(cleared: Sequence[Clearance], found: pa.Table) -> list[Clearance]:
    """Without dates, only its size tells whether an incident holds ratings that nobody checked."""
    listing, sizes = Listing.of(found), Counter[tuple[str, str | None]]()
    columns = listing.items.to_pylist(), found["direction"].to_pylist(), listing.ratings.tolist()
    for item, direction, ratings in zip(*columns, strict=True):
        sizes.update({(item, direction): ratings, (item, None): ratings})
    now = [(one, sizes[one.item, one.direction]) for one in cleared]
    return [one for one, ratings in now if ratings and not has_grown(ratings, one.ratings or 0)]


def _earlier_runs(job: Job) -> Iterator[Run]:
    """The newest first. Other commands use the ids that the folder's ranking has."""
    if job.out and job.command != RANK and (ranking := Run.current(job.out, RANK)):
        yield ranking
    yield from reversed(job.earlier(_RUNS_SEARCHED))


def _named(found: Listing, earlier: Iterable[Run], decided: Decisions) -> tuple[list[str], Ints]:
    """Each incident's id, and its size when it was last listed, which is 0 for a new one.

    An incident takes the id of an earlier one that it overlaps, and else one of its own.
    """
    ids, before = [""] * len(found.ratings), np.zeros_like(found.ratings)
    taken = {one.incident for one in decided.cleared}
    for table in filter(None, map(stored_incidents, earlier)) if ids else []:
        old, old_ids = Listing.of(table), table["incident"].to_pylist()
        for row, other in found.overlaps(old):
            if not ids[row] and old_ids[other] not in taken:
                ids[row], before[row] = old_ids[other], old.ratings[other]
                taken.add(ids[row])
        if before.all():
            break
    _give_own_ids(found, ids, taken)
    return ids, before


def _give_own_ids(found: Listing, ids: list[str], taken: set[str]) -> None:
    for row in np.lexsort((found.starts, -found.ratings)).tolist():
        if not ids[row]:
            ids[row] = found.own_id(row, taken)
            taken.add(ids[row])


def _described(screened: Screened) -> pa.Table:
    found, (ratings, ticks) = screened.cohorts, screened.totals
    facts = found.supports
    items, per_second = screened.log.items, ticks_per_second(screened.log)
    ids = items.as_read().take(from_numpy(found.items)) if len(found) else items.parts[0].load()[:0]
    undated = (ticks[:, 1] == NO_TIME) | (not per_second)
    start, end = (null_where(undated, _times(column, per_second or 1)) for column in ticks.T)
    columns = {
        "item": items.id_type.restore(ids, items.integer_like),
        "status": _either(found.is_confirmed, "confirmed", "open"),
        "kind": _either(facts["is_burst"], "burst", "crowd"),
        "direction": _either(facts["is_down"], "down", "up"),
        "start": start,
        "end": end,
        "ratings": found.sizes,
        "expected": found.sizes * found.caps,
        "removed": found.removed,
        "mean": ratings[:, 0] / found.sizes,
        "lowest": ratings[:, 1].copy(),
        "highest": ratings[:, 2].copy(),
        "usual": facts["expected"].copy(),
        "first_timers": facts["first_timers"].copy(),
        "later": facts["later"].copy(),
        "later_raters": null_where(
            ~(found.is_backed | found.returned), _either(found.is_backed, "agree", "return")
        ),
        "is_thin": found.is_thin,
        "by_moderator": found.by_moderator,
    }
    arrays = [from_numpy(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return pa.Table.from_arrays(arrays, list(columns))


def _either(flags: Mask, if_true: str, if_false: str) -> pa.Array:
    return from_texts([if_false, if_true]).take(from_numpy(flags.astype(np.int8)))


def _times(ticks: Ints, per_second: int) -> pa.Array:
    seconds, rest = np.divmod(ticks, per_second)
    micros = seconds.clip(0, LAST_MICROSECOND // 10**6) * 10**6 + rest * 10**6 // per_second
    return from_numpy(micros).view(pa.timestamp("us", "UTC"))
