"""The tables beside a log: users' attributes, and what is known of the items."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats.source import Request, Rows
from distrep.io.formats.table import InputTable, Store
from distrep.io.meanings.classes import ClassColumn, ClassReader, read_classes
from distrep.io.meanings.columns import Columns, Hints, vocabulary
from distrep.io.meanings.ids import IdReader
from distrep.io.settings import JudgementSettings
from distrep.io.tally import Tally
from distrep.runtime.records import SourceRecord

RowFilter = Callable[[Rows, pa.Array, Sequence[pa.Array]], None]
"""Sets rows aside, given their users and their columns of items."""


@dataclass(frozen=True)
class ProfileBatch:
    user: pa.Array
    """Of the same type as the log's. Ids that cannot be of that type are left out."""
    attributes: dict[str, ClassColumn]
    tally: Tally


class ProfileDecoder:
    def __init__(
        self,
        columns: Columns,
        settings: JudgementSettings,
        user: IdReader,
        filters: Sequence[RowFilter],
    ) -> None:
        option, given = "--users-id-column", settings.users_id_column
        key = columns.named(given, option) if given else _key(columns, "user", user.column, option)
        if key is None:
            raise columns.missing("with a usual name for the user", f"Name it with {option}.")
        self.user, self.filters = IdReader(columns, key, user.type), filters
        self.classes = [ClassReader(columns, name, settings) for name in settings.attribute_columns]
        self.taken = {"user": key} | {reader.name: reader.column for reader in self.classes}
        coded = tuple(set(self.taken.values()) - {key})
        self.request = Request(tuple(self.taken.values()), coded)

    def __call__(self, rows: Rows) -> ProfileBatch:
        user, unusable = self.user(rows)
        for leave_out in self.filters:
            leave_out(rows, user, [])
        rows.skip("no_such_user", unusable)
        attributes = read_classes(rows, self.classes)
        return ProfileBatch(rows.kept(user), attributes, rows.tally)


@dataclass(frozen=True)
class TitleBatch:
    item: pa.Array
    title: pa.Array
    """Null where there is none."""
    columns: dict[str, pa.Array]
    """The `item_columns` that were asked for, each as text or as lists of text."""


class TitleDecoder:
    def __init__(
        self, columns: Columns, settings: JudgementSettings, item: IdReader, wanted: Sequence[str]
    ) -> None:
        layout, option, given = columns.layout, "--title-column", settings.title_column
        key = _key(columns, "item", item.column, "a header that names one item") or layout.names[0]
        self.item = IdReader(columns, key, item.type)
        self.columns = {name: columns.named(name, "--lists-by") for name in wanted}
        others = (name for name in layout.names if name not in (key, *self.columns.values()))
        texts = [name for name in others if arrow.is_text(columns.kind(name))]
        self.title = (
            columns.named(given, option) if given else columns.usual("title", option, [key])
        )
        if not self.title and texts and (len(texts) == 1 or not layout.named):
            self.title = texts[0]
        if not self.title and not wanted:
            raise columns.missing("with a usual name for the title", f"Name it with {option}.")
        self.taken = {"item": key} | ({"title": self.title} if self.title else {})
        self.request = Request((*self.taken.values(), *self.columns.values()))

    def __call__(self, rows: Rows) -> TitleBatch:
        item, unusable = self.item(rows)
        rows.skip("no_such_item", unusable)
        title = rows[self.title] if self.title else pa.nulls(len(item))
        found = {name: _as_texts(rows.kept(rows[column])) for name, column in self.columns.items()}
        return TitleBatch(rows.kept(item), arrow.as_text(rows.kept(title)), found)


def read_side_table(
    given: Any, role: str, names: Sequence[str], storage_options: Mapping[str, Any]
) -> tuple[pa.Table, SourceRecord]:
    """A small table whole, as text if the file is text. `names` help to tell a header from data."""
    hints = Hints(vocabulary(["user", "item"], names))
    table, pieces = InputTable(role, [given], hints, Store(storage_options), may_be_empty=True), []
    for columns in table.groups:
        for rows in columns.scan(*columns.layout.names):
            if rows.tally.skipped:
                raise InputError(f"{table.location} has rows with too many or too few cells.")
            pieces.append(pa.table({n: arrow.decoded(rows[n]) for n in columns.layout.names}))
    whole = pa.concat_tables(pieces or [pa.table({})], promote_options="permissive")
    return whole, table.record([])


def _as_texts(cells: pa.Array) -> pa.Array:
    is_list = pa.types.is_nested(cells.type)
    return cells.cast(pa.list_(pa.string())) if is_list else arrow.as_text(cells)


def _key(columns: Columns, meaning: str, in_ratings: str, option: str) -> str | None:
    """The column that joins a table to the ratings."""
    if not columns.layout.named:
        return None
    return columns.find(in_ratings) or columns.usual(meaning, option) or columns.find("id")
