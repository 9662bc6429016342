"""Opens a rating log, decodes its rows, and sets aside those that do not count."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats import movielens
from distrep.io.formats.source import Request, Rows, Source, read_rows
from distrep.io.formats.table import InputTable, Store
from distrep.io.meanings.classes import ClassColumn, ClassReader, check_named, read_classes
from distrep.io.meanings.columns import Columns, Hints, vocabulary
from distrep.io.meanings.ids import IdReader, IdType
from distrep.io.meanings.numbers import NumberReader, OptionalColumn
from distrep.io.meanings.roles import MEANINGS, find_meanings
from distrep.io.meanings.scale import Levels, read_scale
from distrep.io.meanings.times import UNREADABLE, LogTimes, TimeReader
from distrep.io.schema import RATING, TIME
from distrep.io.settings import LogSettings
from distrep.io.side_tables import (
    Exclusions,
    ProfileBatch,
    ProfileDecoder,
    TitleBatch,
    TitleDecoder,
)
from distrep.io.tally import INVALID, Tally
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
        self.times = TimeReader(columns, found, log.times) if log.times.is_timed else None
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
        times = self.times(rows) if self.times else {}
        rows.skip("missing_user", no_user, self.user.column)
        rows.skip("missing_item", no_item, self.item.column)
        if not np.isfinite(rating).all():
            rows.skip("unrated", np.isnan(rating))
            # Where nearly all ids are numbers, a word is not an id that slipped a column.
            is_numbered = arrow.matches(arrow.as_text(user[:1000]), r"\d+").mean() > 0.9
            rows.skip("not_a_number", np.isinf(rating), column, words=is_numbered)
        if self.scale:
            rows.skip("outside_scale", (rating < self.scale[0]) | (rating > self.scale[1]), column)
        if self.times:
            rows.skip("unreadable_time", times[TIME.name] == UNREADABLE, self.times.column)
        found = times | {reader.name: reader(rows) for reader in self.optional}
        attributes, ratings = read_classes(rows, self.classes), rows.kept(rating)
        columns = {RATING.name: ratings.astype(np.float64, copy=False)}
        columns |= {name: rows.kept(values) for name, values in found.items()}
        user = self._separated(user, rows.serial) if self.anonymous else user
        tally = replace(rows.tally, ratings=Levels.of(ratings))
        return RatingBatch(rows.kept(user), rows.kept(item), columns, attributes, tally)

    def _separated(self, users: pa.Array, batch: str) -> pa.Array:
        """Each row of an anonymous user gets an id of its own."""
        places = arrow.as_text(arrow.from_numpy(np.arange(len(users))))
        own = pc.binary_join_element_wise(users, places, arrow.from_texts([f" #{batch}."])[0])
        return pc.if_else(arrow.from_numpy(arrow.among(users, self.anonymous)), own, users)


class LogInput:
    """A log whose files are listed and pinned, and of which only headers and samples were read."""

    ticks_per_second: int | None
    """`None` if the log has no times, or only sequence numbers that place it on no calendar."""
    ambiguity: str
    """If no row settles the order of dates, the message for when that changes the result."""
    profiles: Source[ProfileBatch] | None = None
    """`None` if no attribute is asked for, or if attributes sit on the rating rows."""
    titles: Source[TitleBatch] | None = None
    excluded: Exclusions | None = None

    def __init__(self, settings: LogSettings, store: Store, item_columns: Sequence[str]) -> None:
        check_named(settings, settings.attribute_columns)
        inputs, beside = _locate(settings, store)
        known = vocabulary(MEANINGS, (getattr(settings, f"{key}_column") for key in MEANINGS))
        table = InputTable("ratings", inputs, Hints.of(settings, known), store)
        found = find_meanings(table.groups, settings)

        def id_type(meaning: str) -> IdType:
            return IdType.shared_by([one.layout.type_of(found[one][meaning]) for one in found])

        self.user_type = IdType(pa.string()) if settings.anonymous_user else id_type("user")
        self.item_type = id_type("item")
        self.single_users = self.user_type.readable(arrow.from_texts(settings.single_user))
        self.times = LogTimes({g: found[g]["time"] for g in found if "time" in found[g]}, settings)
        self.ticks_per_second = self.times.per_second if self.times.on_calendar else None
        self.ambiguity = self.times.ambiguity
        if settings.exclude_users is not None:
            user = IdReader(table.groups[0], found[table.groups[0]]["user"], self.user_type)
            hints = Hints.beside(settings, frozenset())
            self.excluded = Exclusions(settings.exclude_users, user.type, store, hints, user)
        self.has_users_table = bool(settings.attribute_columns) and "users" in beside

        decoders = [RatingDecoder(group, found[group], settings, self) for group in found]
        self.ratings: Source[RatingBatch] = table.source(decoders)
        details = {"decimal": ","} if any(one.rating.mark == "," for one in decoders) else {}
        if first := {"dmy": "day first", "ymd": "year first"}.get(self.times.orders[0]):
            details["dates"] = first
        self.records = [table.record([one.taken for one in decoders], **details)]
        is_yes_or_no = all(one.rating.is_yes_or_no for one in decoders)
        self.scale = settings.scale or ((0.0, 1.0) if is_yes_or_no else None)
        self.unrated, self.max_invalid = settings.unrated, settings.max_invalid
        if self.has_users_table:
            self._open_profiles(beside["users"], settings, store, decoders[0].user)
        self.records += [self.excluded.record] if self.excluded else []
        if "items" in beside:
            items = _open_items(beside["items"], settings, store, item_columns)
            item = decoders[0].item
            titles = [TitleDecoder(group, settings, item, item_columns) for group in items.groups]
            self.titles = items.source(titles)
            self.records.append(items.record([one.taken for one in titles]))

    def _open_profiles(
        self, given: Any, settings: LogSettings, store: Store, user: IdReader
    ) -> None:
        names = (user.column, settings.users_id_column, "id", *settings.attribute_columns)
        header = {"header": settings.users_header, "header_option": "--users-header"}
        hints = Hints.beside(settings, vocabulary(["user"], names), **header)
        table = InputTable("users", [given], hints, store)
        decoders = [ProfileDecoder(group, settings, user, self.excluded) for group in table.groups]
        if settings.users is None and table.location.endswith("/users.dat"):
            for reader in decoders[0].classes:
                reader.labels = movielens.LABELS.get(reader.column, {})
        self.profiles = table.source(decoders)
        self.records.append(table.record([one.taken for one in decoders]))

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
            count, cause = tally.skipped[reason], INVALID[reason]
            logger.warning("%d rows of %s were set aside: they %s", count, location, cause)

    def check_order(self, users: int, items: int) -> None:
        """Some logs with no header put the item first, which would publish users as items."""
        if items > 5 * users and not all(layout.named for layout in self.ratings.decoders):
            raise InputError(
                f"{self.records[0].location} has no header, and would have {items:,} items for "
                f"{users:,} users. Name its columns with --header, as in item,user,rating,time."
            )

    def account(self, tally: Tally) -> list[SourceRecord]:
        """The records of the inputs, with how many of the excluded users the log has."""
        matched = {"matched": tally.matched.bit_count()}
        return [r if r.listed is None else r.model_copy(update=matched) for r in self.records]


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
    store = Store(storage_options)
    items = _locate(settings, store)[1].get("items")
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
    given_names = (settings.item_column, settings.title_column, "id", *names)
    known = vocabulary(["item", "title"], given_names)
    return InputTable("items", [given], Hints.beside(settings, known), store)


def _first_id(source: Source[Any]) -> str:
    column = source.decoders[source.parts[0].layout].request.columns[0]
    batches = read_rows(source.parts[:1], Request((column,), rows=2000))
    return next((repr(str(cell)) for rows in batches for cell in rows[column] if cell.is_valid), "")
