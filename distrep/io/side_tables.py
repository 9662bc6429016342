"""The tables beside a log: users' attributes, items' titles, and the users to leave out."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.classes import ClassColumn, ClassReader, read_classes
from distrep.io.columns import Columns, Hints, vocabulary
from distrep.io.ids import ROUNDED, IdReader, IdType, as_digits
from distrep.io.settings import LogSettings
from distrep.io.source import Request, Rows
from distrep.io.table import InputTable, Store
from distrep.io.tally import Tally
from distrep.runtime.records import SourceRecord

_QUOTED = r"""^(["'])(((?!\1).)*)\1$"""
_GAP = r"""([\s,;:|"'()]|(?<=\S)#)+"""


class Exclusions:
    """The users to leave out. Every task carries their ids, so they must fit in memory."""

    def __init__(
        self,
        given: Any,
        id_type: IdType,
        store: Store,
        column: str = "user",
        numbered: bool = False,
    ) -> None:
        """Where the log's ids are `numbered`, 007 in the list can only mean 7."""
        given = given.to_pylist() if isinstance(given, pa.Array | pa.ChunkedArray) else given
        if isinstance(given, list | tuple | Set | range) or len(getattr(given, "shape", ())) == 1:
            texts = (f"{v:f}" if isinstance(v, Decimal) else str(v) for v in given)
            given = pa.table({"user": arrow.from_texts(texts)})
        hints = Hints(vocabulary(["user"], [column, "id"]), is_list=True)
        table = InputTable("excluded users", [given], hints, store, may_be_empty=True)
        found = (texts for group in table.groups for texts in _listed(group, column, id_type))
        lines = pa.concat_arrays([arrow.from_texts([]), *found]).unique()
        if arrow.matches(lines, ROUNDED).any():
            raise InputError(f"A spreadsheet rounded ids in {table.location}. Save them as text.")
        odd = lines.filter(arrow.from_numpy(~arrow.matches(lines, r"[\w@.+-]*"))).to_pylist()
        texts = pa.concat_arrays([lines, arrow.from_texts(_bare(line) for line in odd)])
        zeros = "0*" if numbered or id_type.is_integer else ""
        numbers = pc.replace_substring_regex(texts, rf"^{zeros}(\d+)(\.0+)?$", r"\1")
        respelled = pc.utf8_lower(texts) if id_type.original == pa.uuid() else as_digits(numbers)
        self.ids = id_type.readable(pa.concat_arrays([texts, respelled]))
        is_written = any(group.layout.format in ("text", "workbook") for group in table.groups)
        words = id_type.readable(arrow.from_texts(_words(odd) if is_written else []))
        self.doubtful = words.filter(pc.invert(pc.is_in(words, self.ids)))
        """The parts of lines that hold several values. If one is a user, the list is in doubt."""
        count = int(
            (
                ~arrow.matches(lines, r"# .*|.*\t[^#]*|(?i:(user|reviewer|customer)?[ _-]?(id)?)")
            ).sum()
        )
        self.record = table.record([]).model_copy(update={"listed": count})

    def skip(self, rows: Rows, users: pa.Array) -> None:
        self.refuse_doubtful(users)
        places = pc.index_in(users, self.ids)
        met = np.bincount(arrow.values_of(places.drop_null())) > 0
        rows.tally += Tally(matched=int.from_bytes(np.packbits(met, bitorder="little"), "little"))
        rows.skip("excluded_user", arrow.mask_of(places.is_valid()))

    def refuse_doubtful(self, users: pa.Array) -> None:
        if len(self.doubtful) and arrow.mask_of(pc.is_in(users, self.doubtful)).any():
            raise InputError(
                f"A line of {self.record.location} has several values. Give one on each line, in "
                "double quotes if it has spaces, or add a header that names the column of users."
            )


def _listed(columns: Columns, in_ratings: str, id_type: IdType) -> Iterator[pa.Array]:
    names = columns.layout.names
    name = names[0] if len(names) == 1 else _key(columns, "user", in_ratings, "its header")
    if name is None:
        raise columns.missing("with a usual name for the user", "Call it 'user'.")
    is_text = arrow.is_text(columns.require(name, "ids"))
    if columns.layout.named and not columns.layout.types:
        # What was taken for a header may be a line about a user called Reviewer.
        yield arrow.from_texts(["\t".join(names), name])
    for rows in columns.scan(name, *names[:2]):  # Two columns show a second header.
        if rows.tally.skipped:
            raise InputError(f"{columns.file} has ragged rows. Give one id on each line.")
        cells = rows[name] if is_text else id_type.read(rows[name], columns.file)[0]
        yield arrow.as_text(cells).drop_null()


def _bare(line: str, quotes: bool = False) -> str:
    """A line without its comment, a last separator and, unless `quotes` are kept, its quotes."""
    text = re.sub(r"^# .*|[\s,;]+(# |//|--).*", "", line.replace("\xa0", " ")).strip(" \t,;[]")
    return text if quotes else re.sub(_QUOTED, r"\2", text).strip()


def _words(lines: list[str]) -> Iterator[str]:
    """Whatever a separator sets apart, on lines that are not in quotes."""
    for text in (_bare(line, quotes=True) for line in lines):
        for gap in () if re.match(_QUOTED, text) else re.finditer(_GAP, text):
            yield from (
                text[: gap.start()],
                text[gap.end() :],
                re.split(_GAP, text[gap.end() :])[0],
            )


@dataclass(frozen=True)
class ProfileBatch:
    user: pa.Array
    """Of the same type as the log's. Ids that cannot be of that type are left out."""
    attributes: dict[str, ClassColumn]
    tally: Tally


class ProfileDecoder:
    def __init__(
        self, columns: Columns, settings: LogSettings, user: IdReader, excluded: Exclusions | None
    ) -> None:
        option, given = "--users-id-column", settings.users_id_column
        key = columns.named(given, option) if given else _key(columns, "user", user.column, option)
        if key is None:
            raise columns.missing("with a usual name for the user", f"Name it with {option}.")
        self.user, self.excluded = IdReader(columns, key, user.type), excluded
        self.classes = [ClassReader(columns, name, settings) for name in settings.attribute_columns]
        self.taken = {"user": key} | {reader.name: reader.column for reader in self.classes}
        coded = tuple(set(self.taken.values()) - {key})
        self.request = Request(tuple(self.taken.values()), coded, (key,))

    def __call__(self, rows: Rows) -> ProfileBatch:
        user, unusable = self.user(rows)
        if self.excluded:
            self.excluded.skip(rows, user)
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
        self, columns: Columns, settings: LogSettings, item: IdReader, wanted: Sequence[str]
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
    return pa.concat_tables(pieces or [pa.table({})], promote_options="permissive"), table.record(
        []
    )


def read_excluded(given: Any, kind: pa.DataType, storage_options: Mapping[str, Any]) -> pa.Array:
    """The distinct ids of an exclusion list as `kind`, without those that cannot be of it."""
    found = Exclusions(given, id_type := IdType(kind), Store(storage_options))
    found.refuse_doubtful(found.doubtful)
    return _restored(found.ids, id_type)


def _restored(ids: pa.Array, id_type: IdType) -> pa.Array:
    try:
        return id_type.restore(ids, integer_like=False)
    except (ValueError, pa.ArrowException):
        halves = (ids[: len(ids) // 2], ids[len(ids) // 2 :]) if len(ids) > 1 else ()
        found = (_restored(half, id_type) for half in halves)
        return pa.concat_arrays([pa.nulls(0, id_type.original), *found])


def _as_texts(cells: pa.Array) -> pa.Array:
    return (
        cells.cast(pa.list_(pa.string()))
        if pa.types.is_nested(cells.type)
        else arrow.as_text(cells)
    )


def _key(columns: Columns, meaning: str, in_ratings: str, option: str) -> str | None:
    """The column that joins a table to the ratings."""
    if not columns.layout.named:
        return None
    return columns.find(in_ratings) or columns.usual(meaning, option) or columns.find("id")
