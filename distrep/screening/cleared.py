"""The incidents that a moderator has found genuine, from `--cleared`."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from distrep.arrays import Ints
from distrep.blocks.kernels import ids
from distrep.blocks.log import Log
from distrep.errors import InputError
from distrep.io.arrow import from_texts, is_bytes
from distrep.io.schema import NO_TIME
from distrep.io.side_tables import read_side_table
from distrep.runtime.layout import REJECTED, RUNS
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder
from distrep.screening.cohorts import ByItem
from distrep.screening.marks import LEVELS, level_at
from distrep.screening.results import Clearance, Row, incidents_of
from distrep.screening.screen import ticks_per_second

logger = logging.getLogger(__name__)

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ID = re.compile(r"inc-[0-9a-f]{10}")
_COLUMNS = ["incident", "item", "direction", "start", "end", "ratings", "lowest", "highest"]
_LAST_TICK = -(NO_TIME + 1)


def read_cleared(given: Any, storage_options: Mapping[str, Any]) -> list[Row]:
    """Ids alone, or rows of `incidents.parquet` with at least their `incident`."""
    if given is None:
        return []
    given = given.to_pylist() if isinstance(given, pa.Array | pa.ChunkedArray) else given
    rows: list[Row]
    if isinstance(given, list | tuple | Set) or len(getattr(given, "shape", ())) == 1:
        rows = [{"incident": incident} for incident in given]
    else:
        table, _ = read_side_table(given, "cleared", _COLUMNS, storage_options)
        table = table.rename_columns([name.strip().lower() for name in table.column_names])
        if table.num_columns and "incident" not in table.column_names:
            rows = [{"incident": incident} for incident in _first_cells(table)]
        else:
            rows = table.select([n for n in _COLUMNS if n in table.column_names]).to_pylist()
    return [_checked(row) for row in rows if any(row.values())]


def _first_cells(table: pa.Table) -> Iterator[str]:
    """Of a list with no header, whose first line may have been taken for one."""
    lines = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    if _ID.match(table.column_names[0]):
        lines.insert(0, tuple(table.column_names))
    for first, *rest in lines:
        incident = str(first or "").partition("#")[0].strip()
        if incident and rest and _ID.fullmatch(str(rest[0]).strip()):
            raise InputError("A line of --cleared has several ids. Give one on each line.")
        yield incident


def _checked(row: Row) -> Row:
    row = {name: value for name, value in row.items() if value not in (None, "")}
    row["incident"] = str(row.get("incident", "")).strip().lower()
    if not _ID.fullmatch(row["incident"]):
        raise InputError(
            f"--cleared holds {row['incident'][:40]!r}, which is no incident. Give ids such as "
            "inc-0123456789, one a line, or rows of incidents.parquet."
        )
    for name in row.keys() & {"start", "end"}:
        try:
            time = TypeAdapter(datetime).validate_python(row[name])
        except ValidationError:
            raise InputError(
                f"In --cleared, the {name} of {row['incident']} is {row[name]!r}. Write it as "
                "2025-03-04T18:30:00Z, or leave it empty."
            ) from None
        row[name] = time if time.tzinfo else time.replace(tzinfo=UTC)
    return row


def on_record(out: Folder | None, wanted: Set[str]) -> Iterator[Clearance]:
    """What the runs in a folder know of some incidents, the most binding first.

    An incident that any run has cleared keeps the end that it had then, even if a later run
    without `--cleared` saw it grow. Later runs count too, so a backfill clears the same ratings.
    """
    if out is None:
        return
    runs = []
    for run in chain(Run.newest_first(out / RUNS), Run.newest_first(out / REJECTED)):
        runs.append(run)
        recorded = (run.stored_summary().get("screening") or {}).get("cleared", [])
        yield from map(Clearance.model_validate, recorded)
    for run in runs:
        if items := {row["item"] for row in incidents_of(run, "incident", wanted)}:
            yield from clearances_of(incidents_of(run, "item", items), wanted)


def clearances_of(incidents: Sequence[Row], wanted: Set[str]) -> Iterator[Clearance]:
    """For the wanted ones among the incidents of one run."""
    for row in (row for row in incidents if row["incident"] in wanted):
        apart_from = {
            other["incident"]: (other["start"], other["end"])
            for other in incidents
            if _lies_within(other, row)
        }
        yield Clearance.model_validate(row | {"apart_from": apart_from})


def _lies_within(other: Row, row: Row) -> bool:
    """As a brigade's burst may, within the months over which a crowd trickled in."""
    return bool(
        (other["item"], other["direction"]) == (row["item"], row["direction"])
        and other["start"]
        and row["start"]
        and other["start"] <= row["end"]
        and row["start"] <= other["end"]
        and other["end"] - other["start"] < row["end"] - row["start"]
    )


def resolve(rows: Sequence[Row], known: Iterable[Clearance]) -> tuple[list[Clearance], list[Row]]:
    """The rows that are in `known` or say enough themselves, and the rest."""
    wanted, found = {row["incident"] for row in rows}, dict[str, Clearance]()
    for one in known if wanted else []:
        if one.incident in wanted:
            found.setdefault(one.incident, one)
            if len(found) == len(wanted):
                break
    cleared, unknown = [], []
    for row in rows:
        if row["incident"] in found or ("item" in row and row.keys() & {"end", "ratings"}):
            cleared.append(_merged(row, found.get(row["incident"])))
        else:
            unknown.append(row)
    return cleared, unknown


def _merged(row: Row, known: Clearance | None) -> Clearance:
    # The record spells the item rightly. A copy from a spreadsheet may not.
    item = known.item if known else str(row["item"])
    try:
        one = Clearance.model_validate(dict(known or {}) | row | {"item": item})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"In --cleared, {problem['loc'][0]} cannot be {problem['input']!r}. Copy the rows "
            "of incidents.parquet as they are."
        ) from None
    now = datetime.now(UTC)
    if one.start and one.end and one.start <= now < one.end:
        # One rating that is dated in the future must not clear all those until then.
        return one.model_copy(update={"end": min(known.end or now, now) if known else now})
    return one


def spans_of(log: Log, cleared: Sequence[Clearance]) -> ByItem | None:
    """In the form that `marks.clear` takes."""
    if not cleared:
        return None
    codes, per_second = _codes(log, [one.item for one in cleared]), ticks_per_second(log)
    genuine, spans = {one.incident for one in cleared}, []
    for code, one in zip(codes.tolist(), cleared, strict=True):
        if code >= log.items.count:
            logger.warning("--cleared names %s, whose item is not in this log", one.incident)
            continue
        lowest = 0 if one.lowest is None else level_at(one.lowest, log.scale)
        highest = LEVELS - 1 if one.highest is None else level_at(one.highest, log.scale)
        first, last = _ticks(one.start, one.end, per_second)
        others = (span for incident, span in one.apart_from.items() if incident not in genuine)
        for start, end in sorted(_ticks(*span, per_second) for span in others if per_second):
            spans.append((code, first, min(start - 1, last), lowest, highest))
            first = max(first, min(end + 1, _LAST_TICK))
        spans.append((code, first, last, lowest, highest))
    table = np.array(sorted(spans), np.int64).reshape(-1, 5)
    return ByItem.share(log, table[:, 0], table[:, 1:].copy()) if spans else None


def _codes(log: Log, items: list[str]) -> Ints:
    """An item that the log lacks gets a code past its last."""
    if is_bytes(log.items.id_type.original):
        spelled = (str(item) for item in log.items.as_given().to_pylist())
        code_of = {item: code for code, item in enumerate(spelled)}
        return np.array([code_of.get(item, log.items.count) for item in items])
    wanted, unusable = log.items.id_type.read(from_texts(items), "--cleared")
    codes = ids.places_among(ids.from_arrow(log.items.as_read()), ids.from_arrow(wanted))
    return np.where(False if unusable is None else unusable, log.items.count, codes)


def _ticks(start: datetime | None, end: datetime | None, per_second: int) -> tuple[int, int]:
    """The first and the last tick of a span, which holds the whole of its last microsecond."""

    def ticks(time: datetime | None, microseconds: int, unbounded: int) -> int:
        if time is None or not per_second:
            return unbounded
        since = (time - EPOCH) // timedelta(microseconds=1) + microseconds
        return max(min(-(-since * per_second // 10**6) - microseconds, _LAST_TICK), NO_TIME + 1)

    return ticks(start, 0, NO_TIME), ticks(end, 1, _LAST_TICK)
