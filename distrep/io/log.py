"""Opens a rating log, decodes its rows, and sets aside those that do not count."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow, movielens
from distrep.io.classes import ClassColumn, ClassReader, check_named, read_classes
from distrep.io.columns import Columns, Hints, vocabulary
from distrep.io.ids import IdReader, IdType
from distrep.io.meanings import MEANINGS, find_meanings
from distrep.io.numbers import NumberReader, OptionalColumn
from distrep.io.scale import Levels, read_scale
from distrep.io.schema import OTHER_TIME, RATING, TIME
from distrep.io.settings import LogSettings
from distrep.io.side_tables import (
    Exclusions,
    ProfileBatch,
    ProfileDecoder,
    TitleBatch,
    TitleDecoder,
)
from distrep.io.source import Request, Rows, Source, read_rows
from distrep.io.table import InputTable, Store, hints_of
from distrep.io.tally import INVALID, Tally
from distrep.io.times import UNREADABLE, LogTimes
from distrep.runtime.records import SourceRecord
from distrep.runtime.storage import Folder

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RatingBatch:
    user: pa.Array
    """Contiguous and without nulls; int64 or string, the same in every batch. So is `item`."""
    item: pa.Array
    columns: dict[str, np.ndarray]
    """Those of `schema.COLUMNS` that the log has, in every batch alike. They may be read-only."""
    attributes: dict[str, ClassColumn]
    tally: Tally


class RatingDecoder:
    def __init__(
        self, columns: Columns, found: dict[str, str], settings: LogSettings, log: "LogInput"
    ) -> None:
        self.user = IdReader(columns, found["user"], log.user_type)
        self.item = IdReader(columns, found["item"], log.item_type)
        unrated = [] if settings.unrated is None else [str(settings.unrated)]
        self.rating = NumberReader(columns, found["rating"], settings.decimal, unrated)
        if self.rating.share_of_words == 1 and not self.rating.is_yes_or_no:
            raise InputError(
                f"{self.rating.where} holds {self.rating.words[0]!r}, where a rating is expected. "
                "Convert the table to one row for each rating, with the rating as a plain number."
            )
        self.scale, self.excluded = settings.scale, log.excluded
        self.anonymous = settings.anonymous_user
        self.time_columns = [found[key] for key in ("time", "time of day") if key in found]
        self.formats = log.times.formats(columns) if log.times else []
        self.as_of, self.since = (
            moment and self.formats[0].ticks_at(moment)
            for moment in (settings.as_of, settings.since)
        )
        self.ambiguity = log.ambiguity
        self.optional = [
            OptionalColumn(columns, name, given, settings.decimal, values)
            for name, (given, values) in settings.number_columns.items()
        ]
        names = () if log.has_users_table else settings.attribute_columns
        self.classes = [ClassReader(columns, name, settings) for name in names]
        plain = (*found.values(), *(reader.column for reader in self.optional))
        coded = tuple(reader.column for reader in self.classes if reader.column not in plain)
        self.request = Request(plain + coded, coded, (self.user.column, self.item.column))
        self.taken = found | {one.name: one.column for one in self.optional}
        self.taken |= {one.name: one.column for one in self.classes}

    def __call__(self, rows: Rows) -> RatingBatch:
        (user, no_user), (item, no_item) = self.user(rows), self.item(rows)
        rating, column = self.rating(rows[self.rating.column]), self.rating.column
        # Rows that the log is to be without come first, so that nothing else counts them.
        if self.excluded:
            self.excluded.skip(rows, user)
        times = self._times(rows)
        rows.skip("missing_user", no_user, self.user.column)
        rows.skip("missing_item", no_item, self.item.column)
        if not np.isfinite(rating).all():
            rows.skip("unrated", np.isnan(rating))
            is_numbered = (
                np.isinf(rating).any()
                and arrow.matches(arrow.as_text(user[:1000]), r"\d+").mean() > 0.9
            )
            rows.skip("not_a_number", np.isinf(rating), column, words=bool(is_numbered))
        if self.scale:
            rows.skip("outside_scale", (rating < self.scale[0]) | (rating > self.scale[1]), column)
        if self.time_columns:
            rows.skip("unreadable_time", times[TIME.name] == UNREADABLE, self.time_columns[0])
        found = times | {reader.name: reader(rows) for reader in self.optional}
        attributes, ratings = read_classes(rows, self.classes), rows.kept(rating)
        columns = {RATING.name: ratings.astype(np.float64, copy=False)}
        columns |= {name: rows.kept(values) for name, values in found.items()}
        if self.anonymous:
            numbers = arrow.as_text(arrow.from_numpy(np.arange(len(user))))
            own = pc.binary_join_element_wise(
                user, numbers, arrow.from_texts([f" #{rows.serial}."])[0]
            )
            user = pc.if_else(arrow.from_numpy(arrow.among(user, self.anonymous)), own, user)
        tally = replace(rows.tally, ratings=Levels.of(ratings))
        return RatingBatch(rows.kept(user), rows.kept(item), columns, attributes, tally)

    def _times(self, rows: Rows) -> dict[str, np.ndarray]:
        """The ticks under each possible order of dates. Ratings with no time are never left out."""
        if not self.formats:
            return {}
        cells, *clock = [rows[name] for name in self.time_columns] or [
            pa.nulls(len(rows.table), pa.int64())
        ]
        if clock:
            days = pc.replace_substring_regex(arrow.as_text(cells), "[T ]00:00:00.*", "")
            space = arrow.from_texts(" ")[0]
            cells = pc.binary_join_element_wise(
                days, arrow.as_text(clock[0]), space, null_handling="replace"
            )
        times = [read(cells) for read in self.formats]
        late = [self.as_of is not None and time > self.as_of for time in times]
        early = [
            self.since is not None and (time < self.since) & (time > UNREADABLE) for time in times
        ]
        if self.ambiguity and any(
            np.any(a != b) for a, b in (late, early, [t == UNREADABLE for t in times])
        ):
            raise InputError(self.ambiguity)
        rows.skip("after_as_of", np.asarray(late[0]))
        rows.skip("before_since", np.asarray(early[0]))
        return dict(zip((TIME.name, OTHER_TIME.name), times, strict=False))


class LogInput:
    """A log whose files are listed and pinned, and of which only headers and samples were read."""

    def __init__(self, settings: LogSettings, store: Store, item_columns: Sequence[str]) -> None:
        check_named(settings, settings.attribute_columns)
        inputs, beside = _locate(settings, store)
        given = [getattr(settings, f"{meaning}_column") for meaning in MEANINGS]
        table = InputTable(
            "ratings", inputs, hints_of(settings, vocabulary(MEANINGS, given)), store
        )
        found = dict(zip(table.groups, find_meanings(table.groups, settings), strict=True))
        self.user_type, self.item_type = (
            IdType.shared_by([one.layout.type_of(found[one][key]) for one in found])
            for key in ("user", "item")
        )
        if settings.anonymous_user:
            self.user_type = IdType(pa.string())
        self.single_users = self.user_type.read(arrow.from_texts(settings.single_user), "")[
            0
        ].drop_null()
        timed = {one: found[one]["time"] for one in found if "time" in found[one]}
        times = LogTimes(timed, settings)
        self.times, self.ambiguity = times if timed else None, times.ambiguity
        """If no row settles the order of dates, `ambiguity` is the message for when it matters."""
        self.ticks_per_second = times.per_second if times.on_calendar else None
        """`None` if the log has no times, or only sequence numbers that place it on no calendar."""
        self.excluded: Exclusions | None = None
        if settings.exclude_users is not None:
            column = found[table.groups[0]]["user"]
            self.excluded = Exclusions(settings.exclude_users, self.user_type, store, column)
        self.has_users_table = bool(settings.attribute_columns) and "users" in beside
        decoders = [RatingDecoder(one, found[one], settings, self) for one in found]
        self.ratings: Source[RatingBatch] = table.source(decoders)
        details = {"decimal": ","} if any(one.rating.mark == "," for one in decoders) else {}
        if first := {"dmy": "day first", "ymd": "year first"}.get(times.orders[0]):
            details["dates"] = first
        self.records = [table.record([one.taken for one in decoders], **details)]
        is_yes_or_no = all(one.rating.is_yes_or_no for one in decoders)
        self.scale = settings.scale or ((0.0, 1.0) if is_yes_or_no else None)
        self.unrated, self.max_invalid = settings.unrated, settings.max_invalid
        self.is_headed = all(one.layout.named for one in found)

        self.profiles: Source[ProfileBatch] | None = None
        """`None` if no attribute is asked for, or if attributes sit on the rating rows."""
        if self.has_users_table:
            names = [
                settings.user_column,
                settings.users_id_column,
                *settings.attribute_columns,
                "id",
            ]
            hints = Hints(vocabulary(["user"], names), settings.users_header, "--users-header")
            users = InputTable(
                "users", [beside["users"]], replace(hints, encoding=settings.encoding), store
            )
            readers = [
                ProfileDecoder(one, settings, decoders[0].user, self.excluded)
                for one in users.groups
            ]
            for reader in (
                readers[0].classes
                if users.location.endswith("/users.dat") and settings.users is None
                else ()
            ):
                reader.labels = movielens.LABELS.get(reader.column, {})
            self.profiles = users.source(readers)
            self.records.append(users.record([one.taken for one in readers]))
        self.records += [self.excluded.record] if self.excluded else []
        self.titles: Source[TitleBatch] | None = None
        if "items" in beside:
            items = _open_items(beside["items"], settings, store, item_columns)
            titles = [
                TitleDecoder(one, settings.title_column, decoders[0].item, item_columns)
                for one in items.groups
            ]
            self.titles = items.source(titles)
            self.records.append(items.record([one.taken for one in titles]))

    def settle_scale(self, tally: Tally) -> tuple[float, float]:
        """Judge the log once all its rows are read, and give the scale of its ratings."""
        location = self.records[0].location
        tally.check(location, self.max_invalid)
        return self.scale or read_scale(tally.ratings, location, self.unrated is not None)

    def check_profiles(self, tally: Tally) -> None:
        """Judge the users table once all its rows are read."""
        if self.profiles is None:
            return
        location = self.records[1].location
        if tally.skipped.get("no_such_user") == tally.rows:
            ids = _first_id(self.ratings), _first_id(self.profiles)
            raise InputError(
                f"No rater is in {location}: the ratings have ids such as {ids[0]}, and the "
                f"users table such as {ids[1]}. Check --users and --users-id-column.",
                user_ids=ids,
            )
        tally.check(location, self.max_invalid)
        for reason in INVALID.keys() & tally.skipped.keys():
            count = tally.skipped[reason]
            logger.warning(
                "%d rows of %s were set aside: they %s", count, location, INVALID[reason]
            )

    def check_order(self, users: int, items: int) -> None:
        """Some logs with no header put the item first, which would publish users as items."""
        if not self.is_headed and items > 5 * users:
            raise InputError(
                f"{self.records[0].location} has no header, and would have {items:,} items for "
                f"{users:,} users. Name its columns with --header, as in item,user,rating,time."
            )

    def account(self, tally: Tally) -> list[SourceRecord]:
        """The records of the inputs, with how many of the excluded users the log has."""
        update = {"matched": tally.matched.bit_count()}
        return [
            one.model_copy(update=update) if one.listed is not None else one for one in self.records
        ]


def open_log(
    settings: LogSettings,
    storage_options: Mapping[str, Any],
    item_columns: Sequence[str] = (),
    scratch: Folder | None = None,
) -> LogInput:
    """`item_columns` are read beside the titles. A stream is kept in `scratch`."""
    return LogInput(settings, Store(storage_options, scratch), item_columns)


def find_item_columns(
    settings: LogSettings, storage_options: Mapping[str, Any], names: Sequence[str]
) -> list[str]:
    """Those of `names` that are columns of the items table."""
    items = _locate(settings, store := Store(storage_options))[1].get("items")
    groups = [] if items is None else _open_items(items, settings, store, names).groups
    return [name for name in names if any(columns.find(name) for columns in groups)]


def _locate(settings: LogSettings, store: Store) -> tuple[list[Any], dict[str, Any]]:
    """The ratings, and the users and items tables by role. MovieLens brings its own."""
    inputs = list(map(store.listed, settings.ratings))
    found = movielens.find_movielens(inputs[0]) if len(inputs) == 1 else {}
    given = {"users": settings.users, "items": settings.items}
    beside = found | {role: table for role, table in given.items() if table is not None}
    return [found["ratings"]] if found else inputs, beside


def _open_items(
    given: Any, settings: LogSettings, store: Store, names: Sequence[str]
) -> InputTable:
    known = vocabulary(
        ["item", "title"], [settings.item_column, settings.title_column, "id", *names]
    )
    return InputTable("items", [given], Hints(known, encoding=settings.encoding), store)


def _first_id(source: Source[Any]) -> str:
    column = source.decoders[source.parts[0].layout].request.columns[0]
    batches = read_rows(source.parts[:1], Request((column,), rows=2000))
    return next((repr(str(cell)) for rows in batches for cell in rows[column] if cell.is_valid), "")
