"""The incidents that a moderator has found genuine, from `--cleared`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from distrep.blocks.kernels import ids
from distrep.blocks.log import Log
from distrep.errors import InputError
from distrep.io.arrow import from_texts
from distrep.io.schema import NO_TIME
from distrep.io.side_tables import read_side_table
from distrep.runtime.run import Run
from distrep.screening.cohorts import ByItem
from distrep.screening.marks import LEVELS, level_at
from distrep.screening.results import Clearance, incidents_of
from distrep.screening.screen import ticks_per_second

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ID = re.compile(r"inc-[0-9a-f]{10}")
_LAST_TICK = -(NO_TIME + 1)

Row = dict[str, Any]
"""What is known of an incident, under the names of `Clearance`."""


def read_cleared(given: Any, storage_options: Mapping[str, Any]) -> list[Row]:
    """Ids alone, or rows of `incidents.parquet` with at least their `incident`."""
    if given is None:
        return []
    rows: list[Row]
    if isinstance(given, list | tuple | set | frozenset):
        rows = [{"incident": incident} for incident in given]
    else:
        table, _ = read_side_table(given, "cleared", list(Clearance.model_fields), storage_options)
        table = table.rename_columns([name.strip().lower() for name in table.column_names])
        if table.num_columns and "incident" not in table.column_names:  # A list with no header.
            first = [name for name in table.column_names[:1] if _ID.fullmatch(name)]
            rows = [{"incident": incident} for incident in (*first, *table[0].to_pylist())]
        else:
            rows = table.select(Clearance.model_fields.keys() & table.column_names).to_pylist()
    return [_checked(row) for row in rows if any(row.values())]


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


def on_record(runs: Iterable[Run]) -> Iterator[Row]:
    """The incidents of some runs. One that a run cleared keeps the end that it had then."""
    for run in runs:
        if screening := run.stored_summary().get("screening"):
            yield from screening["cleared"]
        yield from incidents_of(run)


def resolve(rows: Sequence[Row], known: Iterable[Row]) -> tuple[list[Clearance], list[Row]]:
    """The rows that name an item or can be filled in from `known`, and the rest."""
    wanted = {row["incident"] for row in rows if not row.keys() >= {"item", "start", "end"}}
    found: dict[str, Row] = {}
    for incident in known if wanted else []:
        if incident["incident"] in wanted:
            found.setdefault(incident["incident"], incident)
            if len(found) == len(wanted):
                break
    blank = dict.fromkeys(Clearance.model_fields)
    filled = [blank | found.get(row["incident"], {}) | row for row in rows]
    try:
        cleared = [
            Clearance(**f | {"item": str(f["item"])}) for f in filled if f["item"] is not None
        ]
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"In --cleared, {problem['loc'][0]} cannot be {problem['input']!r}. Copy the rows "
            "of incidents.parquet as they are."
        ) from None
    return cleared, [row for row, f in zip(rows, filled, strict=True) if f["item"] is None]


def spans_of(log: Log, cleared: Sequence[Clearance]) -> ByItem | None:
    """In the form that `marks.clear` takes. An item that is no longer rated is left out."""
    if not cleared:
        return None
    wanted, _ = log.items.id_type.read(from_texts(one.item for one in cleared), "--cleared")
    codes = ids.places_among(ids.from_arrow(log.items.as_read()), ids.from_arrow(wanted))
    per_second = ticks_per_second(log)

    def ticks(time: datetime | None, microseconds: int, unbounded: int) -> int:
        if time is None or not per_second:
            return unbounded
        since = (time - EPOCH) // timedelta(microseconds=1) + microseconds
        return min(-(-since * per_second // 10**6) - microseconds, _LAST_TICK)

    spans = [
        (
            ticks(one.start, 0, NO_TIME),
            ticks(one.end, 1, _LAST_TICK),  # The whole of its last microsecond.
            0 if one.lowest is None else level_at(one.lowest, log.scale),
            LEVELS - 1 if one.highest is None else level_at(one.highest, log.scale),
        )
        for one in cleared
    ]
    order = np.argsort(codes)[: np.count_nonzero(codes < log.items.count)]
    return ByItem.share(log, codes[order].astype(np.int64), np.array(spans)[order])
