"""The tables beside a log: users' attributes, items' titles, and the users to leave out."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats.source import Request, Rows
from distrep.io.formats.table import InputTable, Store
from distrep.io.meanings.classes import ClassColumn, ClassReader, read_classes
from distrep.io.meanings.columns import Columns, Hints, vocabulary
from distrep.io.meanings.ids import ROUNDED, SPREADSHEET_ERROR, IdReader, IdType, as_digits
from distrep.io.meanings.numbers import NUMBER, UNSEEN
from distrep.io.settings import JudgementSettings
from distrep.io.tally import Tally
from distrep.runtime.records import SourceRecord

_QUOTED = r"""^(["'])(((?!\1).)*)\1$"""
_GAP = r"""((?:[\s,;:|"'()<>`‘’“”]|(?<=\w)#)+)"""
_PLAIN_NUMBER = r"-?\d+([.,]0+)?"
_CASELESS = r"(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}|[^@]+@[^@]+"
"""UUIDs and e-mail addresses, which are the same in either case."""
_NO_ENTRY = r"# .*|(?i:(user|reviewer|customer)?[ _-]?(id)?)([,;\t].*)?"


class Exclusions:
    """The users to leave out. Every task carries their ids, so they must fit in memory."""

    def __init__(
        self, given: Any, id_type: IdType, store: Store, hints: Hints, user: IdReader | None = None
    ) -> None:
        """`user` reads the log's ids. Where those are numbers, 007 in the list can only mean 7."""
        column, is_numbered = (user.column, user.numbered) if user else ("user", False)
        is_numbered = is_numbered or id_type.is_integer
        hints = replace(hints, known=vocabulary(["user"], [column, "id"]), is_list=True)
        table = InputTable("excluded users", [_as_table(given)], hints, store, may_be_empty=True)
        none = arrow.from_texts([])
        listed = {one: _listed(one, column, id_type, is_numbered) for one in table.groups}
        found = {one: pa.concat_arrays([none, *texts]) for one, texts in listed.items()}
        lines = pa.concat_arrays([none, *found.values()]).unique()
        if arrow.matches(lines, f"{ROUNDED}|{SPREADSHEET_ERROR}").any():
            raise InputError(
                f"{table.location} has ids that a spreadsheet rounded or replaced with an error, "
                "such as 1.23457E+12 or #NAME?. Export the list again with its ids as text."
            )
        texts = pa.concat_arrays([lines, arrow.from_texts(map(_bare, _odd(lines, is_numbered)))])
        zeros = "0*" if is_numbered else ""
        numbers = pc.replace_substring_regex(texts, rf"^{zeros}(-?\d+)(\.0+)?$", r"\1")
        caseless = texts.filter(arrow.from_numpy(arrow.matches(texts, _CASELESS)))
        spellings = [texts, as_digits(numbers), pc.utf8_lower(caseless), pc.utf8_upper(caseless)]
        self.ids = id_type.readable(pa.concat_arrays(spellings))
        written = [one for one in found if one.layout.format in ("text", "workbook")]
        # Under a header, a cell of text is one id, whatever it holds.
        free = (found[one] for one in written if is_numbered or not one.layout.named)
        odd = (line for some in free for line in _odd(some, is_numbered))
        words = [word for line in odd for word in _words(line, is_numbered)]
        self.unclear = self._others(words, id_type)
        """What unclear lines could mean."""
        names = [name for one in written if one.layout.named for name in one.layout.names]
        self.doubtful = self._others(words + names, id_type)
        """If one of these is a user, the list is in doubt. A header may be a line about a user."""
        count = len(lines) - int(arrow.matches(lines, _NO_ENTRY).sum())
        self.record = table.record([]).model_copy(update={"listed": count})

    def _others(self, texts: list[str], id_type: IdType) -> pa.Array:
        ids = id_type.readable(arrow.from_texts(texts))
        return ids.filter(pc.invert(pc.is_in(ids, self.ids)))

    def skip(self, rows: Rows, users: pa.Array) -> None:
        if len(self.doubtful) and arrow.mask_of(pc.is_in(users, self.doubtful)).any():
            raise self.refusal()
        refuse_lost_zeros(users, self.ids)
        places = pc.index_in(users, self.ids)
        met = np.bincount(arrow.values_of(places.drop_null())) > 0
        rows.tally += Tally(matched=int.from_bytes(np.packbits(met, bitorder="little"), "little"))
        rows.skip("excluded_user", arrow.mask_of(places.is_valid()))

    def refusal(self) -> InputError:
        return InputError(
            f"A line of {self.record.location} has several values, or an id that is not plain. "
            "Give one on each line, in double quotes if it has spaces, or add a header that "
            "names the column of users. Begin any other line with '# '."
        )


def refuse_lost_zeros(users: pa.Array, listed: pa.Array) -> None:
    """Where ids are padded to one width, a spreadsheet has turned the list's 007 into 7."""
    if not arrow.is_text(users.type):
        return
    padded = users.filter(pc.starts_with(users, "0"))
    # Each lookup hashes the whole list, so none is made where no id is padded.
    if not len(padded) or len(pc.binary_length(users).unique()) != 1:
        return
    missed = padded.filter(pc.is_in(pc.ascii_ltrim(padded, "0"), listed))
    if not pc.all(pc.is_in(missed, listed), min_count=0).as_py():
        raise InputError(
            "The users' ids begin with zeros that the list of excluded users has lost, as a "
            "spreadsheet drops them. Export the list again with its ids as text."
        )


def _as_table(given: Any) -> Any:
    """A sequence of ids becomes a table of one column."""
    given = given.to_pylist() if isinstance(given, pa.Array | pa.ChunkedArray) else given
    if not isinstance(given, list | tuple | Set | range) and len(getattr(given, "shape", ())) != 1:
        return given
    values = (one.decode("latin-1") if isinstance(one, bytes) else one for one in given)
    texts = (f"{one:f}" if isinstance(one, Decimal) else str(one) for one in values)
    return pa.table({"user": arrow.from_texts(texts)})


def _listed(
    columns: Columns, in_ratings: str, id_type: IdType, is_numbered: bool
) -> Iterator[pa.Array]:
    """A column called `id` beside others is not taken, since it may number the requests."""
    name, *others = columns.layout.names
    if others:
        name = columns.find(in_ratings) or columns.usual("user", "its header") or ""
    if not name:
        raise columns.missing("with a usual name for the user", "Call it 'user'.")
    is_text = arrow.is_text(columns.require(name, "ids"))
    for rows in columns.scan(name, *columns.layout.names[:2]):  # Two columns show a second header.
        cells = rows[name] if is_text else id_type.read(rows[name], columns.file)[0]
        texts = arrow.as_text(cells)
        is_wrong = is_numbered and len(texts) and not arrow.matches(texts, r".*\pN.*").any()
        if rows.tally.skipped or (others and (texts.null_count or is_wrong)):
            raise InputError(f"{columns.file} has rows that are ragged or lack an id. Mend them.")
        yield texts.drop_null()


def _odd(lines: pa.Array, is_numbered: bool) -> list[str]:
    """Only lines that are more than a plain id pass through Python."""
    is_plain = arrow.matches(lines, _PLAIN_NUMBER if is_numbered else r"[\w@.+-]*")
    return lines.filter(arrow.from_numpy(~is_plain)).to_pylist()


def _bare(line: str, quotes: bool = False) -> str:
    """A line without its comment, a last separator and, unless `quotes` are kept, its quotes."""
    text = re.sub(r"^# .*|[\s,;]+(# |//|--).*", "", line.translate(UNSEEN)).strip(" \t,;[]")
    return text if quotes else re.sub(_QUOTED, r"\2", text).strip()


def _words(line: str, is_numbered: bool) -> Iterator[str]:
    """Whatever a separator sets apart in a line, and the numbers that it could spell."""
    text = _bare(line, quotes=True)
    pieces = [] if re.match(_QUOTED, text) else re.split(_GAP, text)
    for first in range(0, len(pieces), 2):  # An id may itself hold up to three separators.
        yield from ("".join(pieces[first : first + count]) for count in (1, 3, 5, 7))
    if not is_numbered or re.fullmatch(_PLAIN_NUMBER, text := _bare(line), re.ASCII):
        return
    if re.fullmatch(NUMBER, text := unicodedata.normalize("NFKC", text)):
        yield f"{float(text):.15g}"
    if not re.search(r"[^\W\d]", text):
        digits = re.findall(r"\d+", text)
        yield from ("".join(digits), *digits)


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
        excluded: Exclusions | None,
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


def read_excluded(given: Any, kind: pa.DataType, storage_options: Mapping[str, Any]) -> pa.Array:
    """The distinct ids of an exclusion list as `kind`, without those that cannot be of it."""
    found = Exclusions(given, id_type := IdType(kind), Store(storage_options), Hints())
    if len(found.unclear):
        raise found.refusal()
    return _restored(found.ids, id_type)


def count_excluded(given: Any, storage_options: Mapping[str, Any]) -> int:
    """How many ids a list has, each of which `read_excluded` may give in several spellings."""
    found = Exclusions(given, IdType(pa.string()), Store(storage_options), Hints())
    return found.record.listed or 0


def _restored(ids: pa.Array, id_type: IdType) -> pa.Array:
    try:
        return id_type.restore(ids, integer_like=False)
    except (ValueError, pa.ArrowException):
        halves = (ids[: len(ids) // 2], ids[len(ids) // 2 :]) if len(ids) > 1 else ()
        found = (_restored(half, id_type) for half in halves)
        return pa.concat_arrays([pa.nulls(0, id_type.original), *found])


def _as_texts(cells: pa.Array) -> pa.Array:
    is_list = pa.types.is_nested(cells.type)
    return cells.cast(pa.list_(pa.string())) if is_list else arrow.as_text(cells)


def _key(columns: Columns, meaning: str, in_ratings: str, option: str) -> str | None:
    """The column that joins a table to the ratings."""
    if not columns.layout.named:
        return None
    return columns.find(in_ratings) or columns.usual(meaning, option) or columns.find("id")
