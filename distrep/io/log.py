"""Opens a rating log: lists and pins its files, and settles how each is read."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.attributes import attribute_readers, check_bins, hints_of, number_format
from distrep.io.clock import _ticks, settle_clock
from distrep.io.columns import Columns
from distrep.io.excluded import open_excluded
from distrep.io.formats.hints import Hints
from distrep.io.ids import IdType
from distrep.io.lookups import (
    ProfileBatch,
    TitleBatch,
    first_id,
    id_reader,
    open_profiles,
    open_titles,
)
from distrep.io.meanings import MEANINGS, Meanings, find_meanings
from distrep.io.movielens import find_movielens
from distrep.io.names import vocabulary
from distrep.io.numbers import NumberColumn, NumberFormat
from distrep.io.parts import Layout
from distrep.io.ratings import RatingBatch, RatingDecoder
from distrep.io.scale import read_scale
from distrep.io.settings import LogSettings
from distrep.io.source import Source
from distrep.io.table import InputTable, describe, open_parts, open_table, resolve
from distrep.io.tally import INVALID, Tally
from distrep.io.times import PER_SECOND
from distrep.runtime.records import SourceRecord

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LogInput:
    ratings: Source[RatingBatch]
    profiles: Source[ProfileBatch] | None
    """`None` if no attribute is asked for, or if attributes sit on the rating rows."""
    titles: Source[TitleBatch] | None
    user_type: IdType
    item_type: IdType
    records: list[SourceRecord]
    scale: tuple[float, float] | None
    unrated: float | str | None
    max_invalid: float
    ticks_per_second: int | None
    """`None` if the log has no times, or only sequence numbers that place it on no calendar."""
    ambiguity: str = ""
    """If no row settles the order of dates, the message for when that changes the result."""

    def settle_scale(self, tally: Tally) -> tuple[float, float]:
        """Judge the log once all its rows are read, and give the scale of its ratings."""
        location = self.records[0].location
        tally.check(location, self.max_invalid)
        return self.scale or read_scale(tally.ratings, location, self.unrated is not None)

    def check_profiles(self, tally: Tally) -> None:
        """Judge the users table once all its rows are read."""
        if self.profiles is None:
            return
        location = next(record.location for record in self.records if record.role == "users")
        if tally.skipped.get("no_such_user") == tally.rows:
            ids = tuple(repr(first_id(source)) for source in (self.ratings, self.profiles))
            raise InputError(
                f"No rater is in {location}: the ratings have ids such as {ids[0]}, and the "
                f"users table such as {ids[1]}. Check --users and --users-id-column.",
                user_ids=ids,
            )
        tally.check(location, self.max_invalid)
        for reason, cause in INVALID.items():
            if count := tally.skipped.get(reason):
                logger.warning("%d rows of %s were set aside: they %s", count, location, cause)


def find_item_columns(
    settings: LogSettings, storage_options: Mapping[str, Any], names: Sequence[str]
) -> list[str]:
    """Those of `names` that are columns of the items table."""
    hints = Hints(vocabulary(["item", "title"], [settings.item_column, "id", *names]))
    if settings.items is not None:
        table = open_table("items", [settings.items], hints, storage_options)
    else:
        inputs = resolve(settings.ratings, storage_options)
        movielens = find_movielens(inputs[0] if len(inputs) == 1 else None)
        if "items" not in movielens.tables:
            return []
        table = movielens.open("items", hints)
    return [name for name in names if Columns(table.parts[0].layout, table.location).find(name)]


def open_log(
    settings: LogSettings, storage_options: Mapping[str, Any], item_columns: Sequence[str] = ()
) -> LogInput:
    """`item_columns` are read from the items table, beside the titles."""
    if not settings.ratings:
        raise InputError("There are no ratings to read. Give a file, a folder, a glob or a URL.")
    check_bins(settings)
    given = [getattr(settings, f"{meaning}_column") for meaning in MEANINGS]
    hints = hints_of(settings, vocabulary(MEANINGS, given))
    about_users = [settings.user_column, settings.users_id_column, *settings.attribute_columns]
    beside = Hints(vocabulary(["user"], [*about_users, "id"]), encoding=hints.encoding)
    about_items = vocabulary(["item", "title"], [settings.item_column, "id"])

    inputs = resolve(settings.ratings, storage_options)
    movielens = find_movielens(inputs[0] if len(inputs) == 1 else None)
    if movielens.tables:
        table = movielens.open("ratings", hints)
    else:
        parts = open_parts(inputs, hints, storage_options)
        table = InputTable.of("ratings", describe(settings.ratings), parts)

    def open_beside(role: str, location: Any, hints: Hints) -> InputTable | None:
        if location is not None:
            return open_table(role, [location], hints, storage_options)
        return movielens.open(role, hints) if role in movielens.tables else None

    users_hints = replace(beside, header=settings.users_header, header_option="--users-header")
    users = (
        open_beside("users", settings.users, users_hints) if settings.attribute_columns else None
    )
    items = open_beside("items", settings.items, replace(beside, known_names=about_items))

    meanings = find_meanings(table, settings)
    times = {layout: found["time"] for layout, found in meanings.items() if "time" in found}
    clock = settle_clock(table, times, settings)
    decoders = _decoders(table, meanings, settings, attributes=users is None)
    first = next(iter(decoders.values()))
    excluded, records = open_excluded(settings.exclude_users, first.user, beside, storage_options)

    profiles = titles = None
    if users:
        labels = movielens.labels if settings.users is None else {}
        profiles, record = open_profiles(users, settings, first.user, excluded, labels)
        records.insert(0, record)
    if items:
        titles, record = open_titles(items, first.item, item_columns)
        records.append(record)
    taken = [
        meanings[layout] | {reader.name: reader.column for reader in decoder.attributes}
        for layout, decoder in decoders.items()
    ]
    commas = any(decoder.numbers.decimal == "," for decoder in decoders.values())
    details = clock.describe() | ({"decimal": ","} if commas else {})

    other_formats = clock.swapped().formats if clock.ambiguity else {}
    timed = {
        layout: replace(
            decoder,
            excluded=excluded,
            timed=bool(times),
            time=(times[layout], clock.formats[layout]) if layout in times else None,
            as_of=clock.as_of,
            since=_ticks(settings.since, next(iter(clock.formats.values())).unit)
            if settings.since
            else None,
            other_format=other_formats.get(layout),
            ambiguity=clock.ambiguity,
        )
        for layout, decoder in decoders.items()
    }
    return LogInput(
        Source(table.parts, timed),
        profiles,
        titles,
        first.user.type,
        first.item.type,
        [table.record(taken, **details), *records],
        settings.scale,
        settings.unrated,
        settings.max_invalid,
        next(
            (PER_SECOND[found.unit] for found in clock.formats.values() if clock.on_calendar), None
        ),
        clock.ambiguity,
    )


def _decoders(
    table: InputTable, meanings: Mapping[Layout, Meanings], settings: LogSettings, attributes: bool
) -> dict[Layout, RatingDecoder]:
    user, item = (_id_type(table, meanings, meaning) for meaning in ("user", "item"))
    remedy = "If it is in a table of users, give that with --users."
    decoders = {}
    for layout, found in meanings.items():
        columns = Columns(layout, table.file_of(layout))
        numbers = number_format(table, columns, found["rating"], settings)
        numbers, unrated = _with_unrated(numbers, settings.unrated)
        decoders[layout] = RatingDecoder(
            user=id_reader(table, columns, found["user"], user),
            item=id_reader(table, columns, found["item"], item),
            rating=found["rating"],
            numbers=numbers,
            scale=settings.scale,
            unrated=unrated,
            optional=tuple(
                NumberColumn(name, column, number_format(table, columns, column, settings), values)
                for name, (given, values) in settings.number_columns.items()
                for column in [columns.named(given, f"--{name}-column")]
            ),
            time_of_day=found.get("time of day"),
            attributes=attribute_readers(table, columns, settings, remedy) if attributes else (),
        )
    return decoders


def _id_type(table: InputTable, meanings: Mapping[Layout, Meanings], meaning: str) -> IdType:
    def kind_in(layout: Layout) -> pa.DataType | None:
        column = meanings[layout][meaning]
        return layout.type_of(column) if layout.is_typed(column) else None

    return IdType.shared_by([kind_in(layout) for layout in meanings])


def _with_unrated(
    numbers: NumberFormat, unrated: float | str | None
) -> tuple[NumberFormat, float | None]:
    """A word that means 'not rated' is one more missing marker, and a number is compared."""
    if not isinstance(unrated, str):
        return numbers, unrated
    return replace(numbers, missing=numbers.missing | {unrated.strip().lower()}), None
