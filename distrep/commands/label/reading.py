"""Reads labels, and the known categories of `--gold` and `--truth`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, StoredColumn
from distrep.commands.label.settings import LabelSettings
from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats.source import Layout, Rows
from distrep.io.inputs.kinds import LogKind, ValueReader
from distrep.io.inputs.known import read_known
from distrep.io.inputs.log import LogInput
from distrep.io.meanings.classes import MAX_CATEGORIES, ClassReader, too_many_categories
from distrep.io.meanings.columns import Columns
from distrep.io.meanings.ids import IdType
from distrep.io.schema import LABEL
from distrep.models.labels.census import GOLD
from distrep.report.words import names, quoted
from distrep.runtime.records import SourceRecord

# Spellings of one category, such as `Cat` and `cat `, that a batch may hold on average.
_SPELLINGS = 8
# No category has a longer name. It is a comment.
_LONGEST_NAME = 200
# From this many categories on, fewer than two labels each means that they are ids or free text.
_FEWEST_UNIQUE = 8


class LabelReader(ValueReader):
    def __init__(self, columns: Columns, found: Mapping[str, str], settings: LabelSettings) -> None:
        self.classes = ClassReader(columns, found["label"], settings)
        self.column, self.where = self.classes.column, columns.where(self.classes.column)
        unlabelled = {value.strip().lower() for value in settings.unlabelled}
        self.classes.missing = self.classes.missing - {"?"} | unlabelled
        # Numbers are read faster as they are than as a dictionary.
        self.coded = (self.column,) if arrow.is_text(columns.kind(self.column)) else ()

    def __call__(self, rows: Rows, user: pa.Array, items: Sequence[pa.Array]) -> dict[str, Any]:
        cells = rows[self.column]
        cells = cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()
        if len(cells.dictionary) > _SPELLINGS * MAX_CATEGORIES:
            raise too_many_categories(self.where, len(cells.dictionary))
        if any(
            len(text or "") > _LONGEST_NAME for text in arrow.as_text(cells.dictionary).tolist()
        ):
            raise InputError(
                f"{self.where} holds free text, of over {_LONGEST_NAME} characters. Name a column "
                "of categories with --label-column."
            )
        labels = self.classes.spelled(cells)
        rows.skip("unlabelled", labels.codes < 0)
        return {LABEL.name: labels}


LABELS = LogKind("label", ("user", "item", "label"), LabelReader, grouped_by="item")


def categories_of(log: Log) -> pa.Array:
    """By code, in the type that they have in the input. Refuses what are no categories."""
    found, column = log.categories[LABEL.name], log.record.sources[0].columns["label"]
    if len(found) == 1:
        raise InputError(
            f"Every label in the column {column!r} is {quoted(found[0])}, so there is nothing to "
            "decide. Check --label-column."
        )
    if len(found) >= _FEWEST_UNIQUE and 2 * len(found) > log.record.used:
        raise InputError(
            f"The column {column!r} has {len(found):,} different values in {log.record.used:,} "
            "rows, so it holds ids or free text. Name a column of categories with --label-column."
        )
    texts = arrow.from_texts(found)
    kinds = {layout.type_of(reader.column) for layout, reader in _readers(log.input).items()}
    if len(kinds) == 1 and None not in kinds:
        with suppress(pa.ArrowException):
            return texts.cast(*kinds)
    open_type = IdType(pa.string(), from_text=True)
    return open_type.restore(texts, open_type.integer_like(texts))


def _readers(log: LogInput) -> dict[Layout, Any]:
    decoders: Mapping[Layout, Any] = log.ratings.decoders
    return {layout: decoder.values for layout, decoder in decoders.items()}


def known_categories(
    given: Any, role: str, log: Log, storage_options: Mapping[str, Any]
) -> tuple[list[Stored], SourceRecord]:
    """By bucket and item, the code that `--gold` or `--truth` gives, or −1.

    A truth that no rater gave has the code after the last. Gold must be among their categories.
    """
    reader, found = next(iter(_readers(log.input).values())).classes, log.categories[LABEL.name]
    items, cells, record = read_known(
        given, role, log.input, storage_options, lambda cells: reader.spelled(cells).codes >= 0
    )
    column = reader.spelled(cells)
    code_of = {name.casefold(): code for code, name in enumerate(found)}
    code_of |= {name: code for code, name in enumerate(found)}
    table = [code_of.get(one, code_of.get(one.casefold(), len(found))) for one in column.spellings]
    codes = np.array(table, np.int16)[column.codes]
    # If most truths are new, they are the same categories in another coding.
    if len(new := np.flatnonzero(codes == len(found))) > (role != GOLD) * len(codes) // 2:
        raise InputError(
            f"--{role} has the category {quoted(column.spellings[column.codes[new[0]]])}, which "
            f"no rater gave. They gave {names(found, 8)}. Spell them alike."
        )
    stored = StoredColumn.save(log.scratch, "known", items), log.share(codes)
    tasks = [partial(_look_up, bucket.users, *stored) for bucket in log.buckets]
    columns, matched = zip(*log.runner.run("find known items", tasks), strict=True)
    if not sum(matched):
        example = quoted(str(log.buckets[0].users.load()[0].as_py()))
        raise InputError(
            f"--{role} covers none of the log's items, which have ids such as {example}. Check "
            "that they match."
        )
    return list(columns), record


def _look_up(items: StoredColumn, known: StoredColumn, codes: Stored) -> tuple[Stored, int]:
    own = items.load()
    places = arrow.filled(pc.index_in(own, known.load().cast(own.type)), -1)
    column = np.append(codes.load(), np.int16(-1))[places]
    return Stored.save(codes.scratch, "known", column), int(np.count_nonzero(places >= 0))
