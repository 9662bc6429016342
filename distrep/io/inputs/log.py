"""Opens a log of ratings, labels or votes, and decodes the rows that count."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats import movielens
from distrep.io.formats.headers import SAMPLE_ROWS, Hints
from distrep.io.formats.source import Request, Rows, Source, Split, read_rows
from distrep.io.inputs.kinds import RATINGS, LogKind
from distrep.io.inputs.roles import LateTimes, find_meanings
from distrep.io.inputs.side_tables import (
    ProfileBatch,
    ProfileDecoder,
    RowFilter,
    TitleBatch,
    TitleDecoder,
    merged_type,
)
from distrep.io.inputs.table import InputTable, Store
from distrep.io.inputs.wide import melt
from distrep.io.meanings.classes import ClassColumn, ClassReader, check_named, read_classes
from distrep.io.meanings.columns import Columns, vocabulary
from distrep.io.meanings.ids import ITEM_IDS, USER_IDS, IdReader, IdType
from distrep.io.meanings.numbers import OptionalColumn
from distrep.io.meanings.times import UNREADABLE, LogTimes, TimeReader, likely_types
from distrep.io.meanings.where import ConditionReader, warn_of_unmet
from distrep.io.schema import COLUMNS, NO_TIME, RATING, TIME, blank_rows
from distrep.io.settings import JudgementSettings, WideSettings
from distrep.io.tally import INVALID, Levels, Tally

logger = logging.getLogger(__name__)

ANONYMOUS_ROW = r" #\d+\.\d+\.\d+$"
"""What ends the id that a row of an `--anonymous-user` gets."""
_STAND_IN_ROWS = 256
"""In a log with no users, runs of this many rows stand in for them, so that it can be grouped."""


@dataclass(frozen=True)
class RatingBatch:
    user: pa.Array
    """Contiguous and without nulls; int64 or string, the same in every batch. So are `items`."""
    items: list[pa.Array]
    columns: dict[str, np.ndarray]
    """The numbers of `schema` that the log has, in every batch alike. They may be read-only."""
    categories: dict[str, ClassColumn]
    attributes: dict[str, ClassColumn]
    tally: Tally
    details: dict[str, pa.Array] | None = None
    """The rows' other cells, where a second trial must be told from a copy of the first."""
    blanks: "RatingBatch | None" = None
    """The timed rows with no value. They are counted as skipped, but withdraw earlier rows."""

    @property
    def item(self) -> pa.Array:
        return self.items[0]


class RatingDecoder:
    def __init__(
        self, columns: Columns, found: dict[str, str], settings: JudgementSettings, log: "LogInput"
    ) -> None:
        self.user = IdReader(columns, found["user"], log.user_type) if log.has_users else None
        self.items = [IdReader(columns, found[m], log.item_type) for m in log.kind.items_in(found)]
        self.values = log.kind.reader(columns, found, settings)
        self.filters, self.anonymous = log.filters, settings.anonymous_user
        self.conditions = [ConditionReader(columns, one) for one in settings.conditions]
        self.times = TimeReader(found, log.times) if log.times.is_timed else None
        self.optional = [
            OptionalColumn(columns, name, given, settings.decimal, values)
            for name, (given, values) in settings.number_columns.items()
        ]
        names = () if log.has_users_table else settings.attribute_columns
        self.classes = [ClassReader(columns, name, settings) for name in names]
        plain = (*found.values(), *(reader.column for reader in self.optional))
        self.late_times = LateTimes(columns, found, settings)
        few = (*(r.column for r in self.classes + self.conditions), *self.late_times.columns)
        coded = tuple(name for name in few if name not in plain)
        is_ordered = self.times is not None and bool(log.kind.key)
        self.withdraws = is_ordered and settings.withdrawals != "off"
        self.details = None
        if is_ordered and settings.repeats in ("mean", "all"):
            others = (name for name in columns.layout.names if name not in plain)
            self.details = tuple(name for name in others if _is_simple(columns.kind(name)))
        # A column that is also joined to a time of day, or compared as text, must stay text.
        time = "" if "time of day" in found or found.get("time") in few else found.get("time")
        self.request = Request(
            plain + coded + (self.details or ()),
            coded + self.values.coded,
            likely=likely_types(columns, time) if time else (),
            wants=self.late_times.wants,
        )
        self.taken = found | {one.name: one.column for one in self.optional}
        self.taken |= {one.name: one.column for one in self.classes}

    def __call__(self, rows: Rows) -> RatingBatch:
        self.late_times(rows)
        user, no_user = self.user(rows) if self.user else (_stand_ins(rows), None)
        items, no_items = zip(*(reader(rows) for reader in self.items), strict=True)
        # Rows that the settings leave out are skipped first, so that no other reason counts them.
        for leave_out in self.filters:
            leave_out(rows, user, items)
        for condition in self.conditions:
            condition(rows)
        times = self.times(rows) if self.times else {}
        rows.skip("missing_user", no_user, self.taken.get("user", ""))
        for reader, no_item in zip(self.items, no_items, strict=True):
            rows.skip("missing_item", no_item, reader.column)
        earlier = rows.dropped
        found = self.values(rows, user, items) | times
        has_blanks = self.withdraws and rows.dropped is not earlier
        if self.times:
            rows.skip("unreadable_time", times[TIME.name] == UNREADABLE, self.times.column)
        found |= {reader.name: reader(rows) for reader in self.optional}
        user = self._separated(user, rows.serial) if self.anonymous else user
        attributes, tally = read_classes(rows, self.classes), rows.tally
        if RATING.name in found:
            for file, ratings in rows.by_file(rows.kept(found[RATING.name])):
                levels = Levels.of(ratings)
                extent = len(ratings), levels.lowest, levels.highest
                tally += Tally(ratings=levels, files={file: extent})
        batch = replace(self._kept(rows, user, items, found), attributes=attributes, tally=tally)
        if not has_blanks:
            return batch
        values = {name: getattr(column, "codes", column) for name, column in found.items()}
        is_timed = (found[TIME.name] != NO_TIME) & (found[TIME.name] != UNREADABLE)
        rows.dropped = ~(blank_rows(values) & is_timed) | (False if earlier is None else earlier)
        return replace(batch, blanks=self._kept(rows, user, items, found))

    def _kept(
        self, rows: Rows, user: pa.Array, items: Sequence[pa.Array], found: Mapping[str, Any]
    ) -> RatingBatch:
        columns, categories = {}, {}
        for name, values in found.items():
            if isinstance(values, ClassColumn):
                categories[name] = replace(values, codes=rows.kept(values.codes))
            else:
                kind = np.float64 if COLUMNS[name].is_float else np.int64
                columns[name] = rows.kept(values).astype(kind, copy=False)
        details = None if self.details is None else {n: rows.kept(rows[n]) for n in self.details}
        kept_items = list(map(rows.kept, items))
        return RatingBatch(rows.kept(user), kept_items, columns, categories, {}, Tally(), details)

    def _separated(self, users: pa.Array, batch: str) -> pa.Array:
        """Each row of an anonymous user gets an id of its own."""
        places = arrow.as_text(arrow.from_numpy(np.arange(len(users))))
        own = pc.binary_join_element_wise(users, places, arrow.from_texts([f" #{batch}."])[0])
        return pc.if_else(arrow.from_numpy(arrow.among(users, self.anonymous)), own, users)


def _is_simple(kind: pa.DataType) -> bool:
    return arrow.is_text(kind) or pa.types.is_primitive(kind)


def _stand_ins(rows: Rows) -> pa.Array:
    runs = np.arange(len(rows.table)) // _STAND_IN_ROWS
    return arrow.from_numpy(runs | zlib.crc32(rows.serial.encode()) << 24)


class LogInput:
    """A log whose files are listed and pinned, and of which only headers and samples were read."""

    profiles: Source[ProfileBatch] | None = None
    """`None` if no attribute is asked for, or if attributes sit on the rating rows."""
    titles: Source[TitleBatch] | None = None
    merged_type: IdType | None = None
    """Under `--merge-by`, that of the ids which are ranked."""
    filters: list[RowFilter]
    """Shared with the decoders. Whoever reads the log adds its lists of exclusions."""

    def __init__(
        self,
        settings: JudgementSettings,
        store: Store,
        item_columns: Sequence[str] = (),
        kind: LogKind = RATINGS,
    ) -> None:
        """`item_columns` are read beside the titles."""
        check_named(settings, settings.attribute_columns)
        self.settings, self.kind, self.by_item = settings, kind, kind.grouped_by == "item"
        inputs, beside = _locate(settings, store, kind)
        self._table, found = _open_rows(inputs, settings, store, kind)
        self.has_users = "user" in found[self._table.groups[0]]
        self.has_users_table = bool(settings.attribute_columns) and "users" in beside

        items = (g.layout.type_of(found[g][key]) for g in found for key in kind.items_in(found[g]))
        users = (g.layout.type_of(found[g]["user"]) for g in found if self.has_users)
        self.item_type = IdType.shared_by([*items], ITEM_IDS)
        self.user_type = IdType.shared_by([*users] or [pa.int64()], USER_IDS)
        if settings.anonymous_user:
            self.user_type = replace(self.user_type, original=pa.string(), from_text=False)
        # The type of merged ids is settled before any row is read, and rests on that of items.
        self.item_type.plain = self.item_type.from_text and not settings.merge_by
        self.user_type.plain = self.user_type.from_text
        self.times = LogTimes({g: found[g]["time"] for g in found if "time" in found[g]}, settings)
        self.ambiguity, self.filters = self.times.ambiguity, []

        self._decoders = [RatingDecoder(group, found[group], settings, self) for group in found]
        self.ratings: Source[RatingBatch] = self._table.source(self._decoders)
        taken = [decoder.taken for decoder in self._decoders]
        self.records = [self._table.record(taken, **self._learn_from_sample())]
        if self.has_users_table and (user := self._decoders[0].user):
            self._open_profiles(beside["users"], store, user)
        if "items" in beside:
            self._open_titles(beside["items"], store, item_columns)
        elif settings.merge_by:
            raise InputError("--merge-by names a column of the items table. Give one with --items.")

    def _learn_from_sample(self) -> dict[str, str]:
        """Returns how numbers and dates are written, for the summary."""
        sample = next(Split(self.ratings.parts[:1], self.ratings.decoders).read(SAMPLE_ROWS), None)
        if self.learn(tally := sample.tally if sample else Tally(), Tally()):
            return self._learn_from_sample()
        has_commas = self.settings.decimal == "comma" or any(f == "comma" for _, f in tally.facts)
        first = {"dmy": "day first", "ymd": "year first"}.get(self.times.orders[0])
        return ({"decimal": ","} if has_commas else {}) | ({"dates": first} if first else {})

    def _open_titles(self, given: Any, store: Store, wanted: Sequence[str]) -> None:
        settings, item = self.settings, self._decoders[0].items[0]
        table = _open_items(given, settings, store, wanted)
        if settings.merge_by:
            self.merged_type = merged_type(table.groups, settings.merge_by, item.type)
        decoders = [TitleDecoder(g, settings, item, wanted, self.merged_type) for g in table.groups]
        self.titles = table.source(decoders)
        self.records.append(table.record([one.taken for one in decoders]))

    @property
    def ticks_per_second(self) -> int | None:
        """`None` if the log has no times, or only sequence numbers that place it on no calendar."""
        return self.times.per_second if self.times.on_calendar else None

    @property
    def single_users(self) -> pa.Array:
        return self.user_type.readable(arrow.from_texts(self.settings.single_user))

    def learn(self, tally: Tally, profiles: Tally) -> bool:
        """Take in what some rows have shown. True if that refutes the way in which they were read,
        so that they must be read again."""
        refuted = [one.learn(tally, profiles) for one in (self.user_type, self.item_type)]
        return self.times.learn(tally) or any(refuted)

    def _open_profiles(self, given: Any, store: Store, user: IdReader) -> None:
        settings = self.settings
        names = (user.column, settings.users_id_column, "id", *settings.attribute_columns)
        header = {"header": settings.users_header, "header_option": "--users-header"}
        hints = Hints.beside(settings, vocabulary(["user"], names), **header)
        self._users_table = table = InputTable("users", [given], hints, store)
        decoders = [ProfileDecoder(group, settings, user, self.filters) for group in table.groups]
        if settings.users is None and table.location.endswith("/users.dat"):
            for reader in decoders[0].classes:
                reader.labels = movielens.LABELS.get(reader.column, {})
        self.profiles = table.source(decoders)
        self.records.append(table.record([one.taken for one in decoders]))

    def settle_scale(self, tally: Tally) -> tuple[float, float]:
        """Judge the log once all its rows are read, and give the scale of its ratings."""
        warn_of_unmet(self.settings.conditions, tally)
        self.times.check()
        self._table.check(tally, self.settings.max_invalid)
        columns = {one.taken.get("rating", "") for one in self._decoders}
        return self._decoders[0].values.scale(tally, self._table.location, columns)

    def check_profiles(self, tally: Tally) -> None:
        """Judge the users table once all its rows are read."""
        if self.profiles is None:
            return
        location = self.records[1].location
        if tally.skipped.get("no_such_user") == tally.rows:
            raise self.no_rater_listed()
        self._users_table.check(tally, self.settings.max_invalid)
        for reason in INVALID.keys() & tally.skipped.keys():
            count, cause = tally.skipped[reason], INVALID[reason]
            logger.warning("%d rows of %s were set aside: they %s", count, location, cause)

    def no_rater_listed(self) -> InputError:
        assert self.profiles  # Attributes on the rows themselves always have a rater.
        ids = _first_id(self.ratings), _first_id(self.profiles)
        return InputError(
            f"No rater is in {self.records[1].location}: the ratings have ids such as {ids[0]}, "
            f"and the users table such as {ids[1]}. Check --users and --users-id-column.",
            user_ids=ids,
        )

    def check_order(self, users: int, items: int) -> None:
        """Some logs with no header put the item first, which would publish users as items."""
        is_named = all(layout.named for layout in self.ratings.decoders)
        if self.kind == RATINGS and items > 5 * users and not is_named:
            raise InputError(
                f"{self.records[0].location} has no header, and would have {items:,} items for "
                f"{users:,} users. Name its columns with --header, as in item,user,rating,time."
            )


def find_item_columns(
    settings: JudgementSettings, storage_options: Mapping[str, Any], names: Sequence[str]
) -> list[str]:
    """Those of `names` that are columns of the items table."""
    store = Store(storage_options)
    items = _locate(settings, store, RATINGS)[1].get("items")
    groups = [] if items is None else _open_items(items, settings, store, names).groups
    return [name for name in names if any(columns.find(name) for columns in groups)]


def _locate(
    settings: JudgementSettings, store: Store, kind: LogKind
) -> tuple[list[Any], dict[str, Any]]:
    """The ratings, and the users and items tables by role. MovieLens brings its own."""
    inputs = list(map(store.listed, getattr(settings, kind.plural)))
    found = movielens.find_movielens(inputs[0]) if len(inputs) == 1 and kind == RATINGS else {}
    given = {"users": settings.users, "items": settings.items}
    beside = found | {role: table for role, table in given.items() if table is not None}
    return [found["ratings"]] if found else inputs, beside


def _open_rows(
    inputs: Sequence[Any], settings: JudgementSettings, store: Store, kind: LogKind
) -> tuple[InputTable, dict[Columns, dict[str, str]]]:
    """The log, and for each group of its parts the column taken for each meaning."""
    meanings = (*kind.meanings, "time")
    known = vocabulary(meanings, (getattr(settings, f"{key}_column") for key in meanings))
    if isinstance(settings, WideSettings) and settings.wide:
        hints = replace(Hints.of(settings, known | {"id"}), is_wide=True)
        table = InputTable(kind.plural, inputs, hints, store)
        table.groups = list(found := melt(table.groups, settings, kind))
        return table, found
    table = InputTable(kind.plural, inputs, Hints.of(settings, known), store)
    return table, find_meanings(table.groups, settings, kind)


def _open_items(
    given: Any, settings: JudgementSettings, store: Store, names: Sequence[str]
) -> InputTable:
    given_names = (settings.item_column, settings.title_column, settings.merge_by, "id", *names)
    known = vocabulary(["item", "title"], given_names)
    return InputTable("items", [given], Hints.beside(settings, known), store)


def _first_id(source: Source[Any]) -> str:
    decoder: Any = source.decoders[source.parts[0].layout]
    column = decoder.taken["user"]
    batches = read_rows(source.parts[:1], Request((column,), rows=SAMPLE_ROWS))
    return next((repr(str(cell)) for rows in batches for cell in rows[column] if cell.is_valid), "")
