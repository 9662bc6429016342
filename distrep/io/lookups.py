"""The tables beside a log: users' attributes, items' titles, and the users to leave out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from distrep.io.arrow import is_text, mask_of, value_type
from distrep.io.attributes import attribute_readers, wrong_type
from distrep.io.classes import AttributeReader, ClassColumn, read_classes
from distrep.io.columns import Columns
from distrep.io.ids import IdType, can_be_ids
from distrep.io.numbered_ids import are_numbered, refuse_rounded
from distrep.io.numbers import as_text
from distrep.io.parts import Request
from distrep.io.ratings import IdReader
from distrep.io.seams import refuse_second_header
from distrep.io.settings import LogSettings
from distrep.io.source import Rows, Source, read_rows
from distrep.io.table import SAMPLE_ROWS, InputTable
from distrep.io.tally import Tally
from distrep.runtime.records import SourceRecord


@dataclass(frozen=True)
class ProfileBatch:
    user: pa.Array
    """Of the same type as the log's. Ids that cannot be of that type are left out."""
    attributes: dict[str, ClassColumn]
    tally: Tally


@dataclass(frozen=True)
class TitleBatch:
    item: pa.Array
    title: pa.Array
    """Null where there is none."""
    columns: dict[str, pa.Array] = field(default_factory=dict)
    """The `item_columns` that were asked for, each as text or as lists of text."""


@dataclass(frozen=True)
class ProfileDecoder:
    user: IdReader
    attributes: tuple[AttributeReader, ...]
    excluded: pa.Array | None

    @property
    def request(self) -> Request:
        coded = [reader.column for reader in self.attributes if reader.column != self.user.column]
        return Request(tuple(dict.fromkeys([self.user.column, *coded])), frozenset(coded))

    def __call__(self, rows: Rows) -> ProfileBatch:
        user, unusable = self.user(rows)
        if self.excluded is not None:
            rows.skip("excluded_user", mask_of(pc.is_in(user, self.excluded)))
        refuse_second_header(rows, unusable)
        rows.skip("no_such_user", unusable)
        attributes = read_classes(rows, self.attributes)
        return ProfileBatch(rows.kept(user), attributes, rows.tally)


@dataclass(frozen=True)
class TitleDecoder:
    item: IdReader
    title: str | None
    columns: Mapping[str, str]

    @property
    def request(self) -> Request:
        return Request(
            tuple(
                dict.fromkeys(filter(None, (self.item.column, self.title, *self.columns.values())))
            )
        )

    def __call__(self, rows: Rows) -> TitleBatch:
        item, unusable = self.item(rows)
        title = as_text(rows[self.title]) if self.title else pa.nulls(len(item), pa.string())
        rows.skip("no_such_item", unusable)
        columns = {name: _texts(rows.kept(rows[column])) for name, column in self.columns.items()}
        return TitleBatch(rows.kept(item), rows.kept(title), columns)


def _texts(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.list_(pa.string())) if pa.types.is_nested(cells.type) else as_text(cells)


def id_reader(table: InputTable, columns: Columns, column: str, id_type: IdType) -> IdReader:
    if not can_be_ids(columns.layout.type_of(column)):
        raise wrong_type(columns, column, "ids")
    if columns.layout.typed or column not in columns.layout.names:
        return IdReader(column, id_type)
    sample = table.sample(columns.layout, column).to_pylist()
    refuse_rounded(sample, f"the column {column!r} of {columns.file}")
    return IdReader(column, id_type, are_numbered(sample))


def open_profiles(
    table: InputTable,
    settings: LogSettings,
    user: IdReader,
    excluded: pa.Array | None,
    labels: Mapping[str, Mapping[str, str]],
) -> tuple[Source[ProfileBatch], SourceRecord]:
    decoders, taken = {}, []
    for layout in table.layouts:
        columns = Columns(layout, table.file_of(layout), "--users-header")
        option = "--users-id-column"
        given = settings.users_id_column and columns.named(settings.users_id_column, option)
        key = given or _key(columns, "user", user.column, option)
        if key is None:
            raise columns.missing("with a usual name for the user", f"Name it with {option}.")
        readers = attribute_readers(table, columns, settings, labels=labels)
        ids = id_reader(table, columns, key, user.type)
        decoders[layout] = ProfileDecoder(ids, readers, excluded)
        taken.append({"user": key} | {reader.name: reader.column for reader in readers})
    return Source(table.parts, decoders), table.record(taken)


def open_titles(
    table: InputTable, item: IdReader, wanted: Sequence[str]
) -> tuple[Source[TitleBatch], SourceRecord]:
    decoders, taken = {}, []
    for layout in table.layouts:
        columns = Columns(layout, table.file_of(layout))
        remedy = "a header that names them item and title"
        key = _key(columns, "item", item.column, remedy) or layout.names[0]
        texts = [n for n in layout.names if n != key and is_text(value_type(layout.type_of(n)))]
        title = columns.usual("title", remedy, [key])
        if title is None and texts and (len(texts) == 1 or not layout.named):
            title = texts[0]
        if title is None and not wanted:
            raise columns.missing("with a usual name for the title", "Call it 'title'.")
        decoders[layout] = TitleDecoder(
            id_reader(table, columns, key, item.type),
            title,
            {name: columns.named(name, "--lists-by") for name in wanted},
        )
        taken.append({"item": key} | ({"title": title} if title else {}))
    return Source(table.parts, decoders), table.record(taken)


def first_id(source: Source[Any]) -> str:
    """A user id as the table spells it, for a message."""
    part = source.parts[0]
    column = source.decoders[part.layout].request.columns[0]
    for rows in read_rows([part], Request((column,)), SAMPLE_ROWS):
        if len(ids := rows[column].drop_null()):
            return str(ids[0])
    return ""


def _key(columns: Columns, meaning: str, in_ratings: str, option: str) -> str | None:
    """The column that joins a table to the ratings."""
    if not columns.layout.named:
        return None
    return columns.find(in_ratings) or columns.usual(meaning, option) or columns.find("id")
