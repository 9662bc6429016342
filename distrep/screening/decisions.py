"""A moderator's decisions, from `--cleared` and `--confirmed`, and the ratings that they cover."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from datetime import UTC, datetime
from itertools import chain, compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter, ValidationError

from distrep.arrays import Ints
from distrep.blocks.log import Log
from distrep.errors import InputError
from distrep.io.arrow import among, contiguous, filled, from_numpy, from_texts, is_bytes
from distrep.io.inputs.side_tables import read_side_table
from distrep.io.meanings.times import to_ticks
from distrep.io.schema import NO_TIME
from distrep.runtime.layout import REJECTED, RUNS
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder
from distrep.screening.cohorts import ByItem
from distrep.screening.marks import LEVELS, level_at
from distrep.screening.results import Clearance, Row, spelled, stored_incidents
from distrep.screening.screen import ticks_per_second
from distrep.screening.settings import ScreenSettings

_ID = re.compile(r"inc-[0-9a-f]{10}")
_COLUMNS = ["incident", "item", "direction", "start", "end", "ratings", "lowest", "highest"]
_LAST_TICK = -(NO_TIME + 1)


def read(
    settings: ScreenSettings, storage_options: Mapping[str, Any]
) -> tuple[list[Row], set[str]]:
    """The rows of both lists, each with its `option`, and the ids of the cleared ones."""
    cleared = _read(settings.cleared, "cleared", storage_options)
    confirmed = _read(settings.confirmed, "confirmed", storage_options)
    cleared_ids = {row["incident"] for row in cleared}
    for row in confirmed:
        if row["incident"] in cleared_ids:
            raise InputError(
                f"{row['incident']} is in both --cleared and --confirmed. Take it out of one."
            )
    return cleared + confirmed, cleared_ids


def _read(given: Any, role: str, storage_options: Mapping[str, Any]) -> list[Row]:
    """Ids alone, or rows of `incidents.parquet` with at least their `incident`."""
    if given is None:
        return []
    given = given.to_pylist() if isinstance(given, pa.Array | pa.ChunkedArray) else given
    rows: list[Row]
    if isinstance(given, list | tuple | Set) or len(getattr(given, "shape", ())) == 1:
        rows = [{"incident": incident} for incident in given]
    else:
        table, _ = read_side_table(given, role, _COLUMNS, storage_options)
        table = table.rename_columns([name.strip().lower() for name in table.column_names])
        if table.num_columns and "incident" not in table.column_names:
            rows = [{"incident": incident} for incident in _first_cells(table, role)]
        else:
            rows = table.select([n for n in _COLUMNS if n in table.column_names]).to_pylist()
    times = TypeAdapter(datetime)
    return [_checked(row, f"--{role}", times) for row in rows if any(row.values())]


def _first_cells(table: pa.Table, role: str) -> Iterator[str]:
    """Of a list with no header, whose first line may have been taken for one."""
    lines = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    if _ID.match(table.column_names[0]):
        lines.insert(0, tuple(table.column_names))
    for first, *rest in lines:
        incident = str(first or "").partition("#")[0].strip()
        if incident and rest and _ID.fullmatch(str(rest[0]).strip()):
            raise InputError(f"A line of --{role} has several ids. Give one on each line.")
        yield incident


def _checked(row: Row, option: str, times: TypeAdapter[datetime]) -> Row:
    row = {name: value for name, value in row.items() if value not in (None, "")}
    row["incident"] = str(row.get("incident", "")).strip().lower()
    if not _ID.fullmatch(row["incident"]):
        raise InputError(
            f"{option} holds {row['incident'][:40]!r}, which is no incident. Give ids such as "
            "inc-0123456789, one a line, or rows of incidents.parquet."
        )
    for name in row.keys() & {"start", "end"}:
        try:
            time = times.validate_python(row[name])
        except ValidationError:
            raise InputError(
                f"In {option}, the {name} of {row['incident']} is {row[name]!r}. Write it as "
                "2025-03-04T18:30:00Z, or leave it empty."
            ) from None
        row[name] = time if time.tzinfo else time.replace(tzinfo=UTC)
    return row | {"option": option}


def on_record(out: Folder | None, wanted: Set[str]) -> Iterator[Clearance]:
    """What the runs in a folder know of some incidents, the most binding first.

    An incident that any run has a decision on keeps the end that it had then, even if a later run
    without the list saw it grow. Later runs count too, so a backfill clears the same ratings.
    """
    if out is None:
        return
    runs = []
    for run in chain(Run.newest_first(out / RUNS), Run.newest_first(out / REJECTED)):
        runs.append(run)
        recorded = run.stored_summary().get("screening") or {}
        for one in chain(recorded.get("cleared", []), recorded.get("confirmed", [])):
            if one["incident"] in wanted:
                yield Clearance.model_validate(one)
    for table in filter(None, map(stored_incidents, runs)):
        yield from clearances_of(table, wanted)


def clearances_of(incidents: pa.Table, wanted: Set[str]) -> Iterator[Clearance]:
    """For the wanted ones among the incidents of one run."""
    is_wanted = among(contiguous(incidents["incident"]), wanted)
    for row in incidents.select(_COLUMNS).filter(from_numpy(is_wanted)).to_pylist():
        yield Clearance.model_validate(row | {"item": str(row["item"])})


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
    # Prefer the recorded item, since a spreadsheet may have changed the id in its copy.
    item = known.item if known else str(row["item"])
    try:
        one = Clearance.model_validate(dict(known or {}) | row | {"item": item})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"In {row['option']}, {problem['loc'][0]} cannot be {problem['input']!r}. Copy the "
            "rows of incidents.parquet as they are."
        ) from None
    now = datetime.now(UTC)
    if one.start and one.end and one.start <= now < one.end:
        # One rating that is dated in the future must not extend the decision to that date.
        return one.model_copy(update={"end": min(known.end or now, now) if known else now})
    return one


def respelled(log: Log, decided: list[Clearance]) -> list[Clearance]:
    """Without the apostrophe that `--csv` puts before an id to keep it text in a spreadsheet."""
    items = {one.item for one in absent(log, [one for one in decided if one.item.startswith("'")])}
    return [d.model_copy(update={"item": d.item[1:]}) if d.item in items else d for d in decided]


def absent(log: Log, decided: list[Clearance]) -> list[Clearance]:
    """Those whose item the log lacks."""
    return decided and list(compress(decided, codes_of(log, [one.item for one in decided]) < 0))


def spans_of(log: Log, decided: Sequence[Clearance]) -> ByItem | None:
    """In the form that `marks.flag` takes."""
    if not decided:
        return None
    codes, per_second = codes_of(log, [one.item for one in decided]), ticks_per_second(log)
    same_kind, spans = {one.incident for one in decided}, []
    for code, one in zip(codes.tolist(), decided, strict=True):
        if code < 0:
            continue
        lowest = 0 if one.lowest is None else level_at(one.lowest, log.scale)
        highest = LEVELS - 1 if one.highest is None else level_at(one.highest, log.scale)
        first, last = ticks_of(one.start, one.end, per_second)
        others = (span for incident, span in one.apart_from.items() if incident not in same_kind)
        for start, end in sorted(ticks_of(*span, per_second) for span in others if per_second):
            spans.append((code, first, min(start - 1, last), lowest, highest))
            first = max(first, min(end + 1, _LAST_TICK))
        spans.append((code, first, last, lowest, highest))
    table = np.array(sorted(spans), np.int64).reshape(-1, 5)
    return ByItem.share(log, table[:, 0], table[:, 1:].copy()) if spans else None


def codes_of(log: Log, items: list[str]) -> Ints:
    """From ids as a summary spells them. An item that the log lacks gets −1."""
    wanted, unusable = from_texts(items), None
    if is_bytes(log.items.id_type.original):
        known = spelled(log.items.as_given())
    else:
        known = log.items.as_read()
        wanted, unusable = log.items.id_type.read(wanted, "the incidents")
    # Only the few wanted ids are hashed into a table, and not all of the log's.
    places = filled(pc.index_in(known, wanted), -1)
    codes = np.full(len(items), -1)
    codes[places[places >= 0]] = np.flatnonzero(places >= 0)
    codes = codes[filled(pc.index_in(wanted, wanted), -1)]
    return codes if unusable is None else np.where(unusable, -1, codes)


def ticks_of(start: datetime | None, end: datetime | None, per_second: int) -> tuple[int, int]:
    """The first and the last tick of a span, which holds the whole of its last microsecond."""
    if not per_second:
        return NO_TIME, _LAST_TICK
    first = to_ticks(start, per_second) if start else NO_TIME
    return first, to_ticks(end, per_second) + (per_second - 1) // 10**6 if end else _LAST_TICK
