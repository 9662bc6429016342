"""The tables beside a log: users' attributes, and what is known of the items."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.arrow import Mask
from distrep.io.formats.headers import Hints
from distrep.io.formats.source import Request, Rows
from distrep.io.inputs.lists import spellings
from distrep.io.inputs.table import InputTable, Store
from distrep.io.meanings.classes import ClassColumn, ClassReader, read_classes
from distrep.io.meanings.columns import Columns, vocabulary
from distrep.io.meanings.ids import IdReader, IdType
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
    """The id that the row's item is ranked under."""
    title: pa.Array
    """Null where there is none. An item that is merged into another gives it no title."""
    columns: dict[str, pa.Array]
    """The `item_columns` that were asked for, each as text or as lists of text."""
    variant: pa.Array
    """The item's own id."""
    is_merged: Mask


class TitleDecoder:
    def __init__(
        self,
        columns: Columns,
        settings: JudgementSettings,
        item: IdReader,
        wanted: Sequence[str],
        merged: IdType | None,
    ) -> None:
        layout, option, given = columns.layout, "--title-column", settings.title_column
        key = _key(columns, "item", item.column, "a header that names one item") or layout.names[0]
        self.item, self.parent = IdReader(columns, key, item.type), None
        self.columns = {name: columns.named(name, "--lists-by") for name in wanted}
        self.taken = {"item": key}
        if merged and settings.merge_by:
            self.parent = IdReader(columns, columns.named(settings.merge_by, "--merge-by"), merged)
            self.taken["merged by"] = self.parent.column
        used = (*self.taken.values(), *self.columns.values())
        texts = [n for n in layout.names if n not in used and arrow.is_text(columns.kind(n))]
        self.title = (
            columns.named(given, option) if given else columns.usual("title", option, [key])
        )
        if not self.title and texts and (len(texts) == 1 or not layout.named):
            self.title = texts[0]
        if not (self.title or wanted or merged or getattr(settings, "listed_only", False)):
            raise columns.missing("with a usual name for the title", f"Name it with {option}.")
        self.taken |= {"title": self.title} if self.title else {}
        self.request = Request((*self.taken.values(), *self.columns.values()))

    def __call__(self, rows: Rows) -> TitleBatch:
        own, unusable = self.item(rows)
        rows.skip("no_such_item", unusable)
        item = own = rows.kept(own)
        title = arrow.as_text(rows.kept(rows[self.title]) if self.title else pa.nulls(len(own)))
        found = {name: _as_texts(rows.kept(rows[column])) for name, column in self.columns.items()}
        is_merged = np.zeros(len(own), bool)
        if self.parent:
            parent, no_parent = self.parent(rows)
            parent = parent if no_parent is None else arrow.null_where(no_parent, parent)
            itself = as_merged(own, self.item.type, self.parent.type)
            item = pc.coalesce(rows.kept(parent), itself)
            is_merged = arrow.mask_of(pc.not_equal(item, itself))
        return TitleBatch(item, arrow.null_where(is_merged, title), found, own, is_merged)


def merged_type(groups: Sequence[Columns], column: str, items: IdType) -> IdType:
    """One that holds the values of `--merge-by`, and the ids of the items that have none."""
    kinds = [one.layout.type_of(one.named(column, "--merge-by")) for one in groups]
    parents = IdType.shared_by(kinds, "merged ids")
    if (
        parents.is_integer and items.is_integer
    ) or parents.original == items.original != pa.string():
        return IdType.shared_by([parents.original, items.original], parents.role)
    return IdType(pa.string(), parents.from_text or parents.is_integer, parents.numbered)


def as_merged(ids: pa.Array, own: IdType, merged: IdType) -> pa.Array:
    """From the engine's type for items to its type for merged ones."""
    is_same = own.original == merged.original or merged.is_integer
    return ids if is_same else spellings(ids, own)[0]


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
