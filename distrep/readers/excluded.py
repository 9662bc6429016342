"""The users to leave out of a log."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.readers.arrays import from_numpy
from distrep.readers.columns import Columns
from distrep.readers.formats.hints import Hints
from distrep.readers.lookups import id_reader
from distrep.readers.ratings import IdReader
from distrep.readers.table import Table, describe, open_parts, resolve
from distrep.results.base import SourceRecord


def open_excluded(
    given: Any, user: IdReader, hints: Hints, storage_options: Mapping[str, Any]
) -> tuple[pa.Array | None, list[SourceRecord]]:
    """The ids, in the engine's type. Every task carries them, so they must fit in memory."""
    if given is None:
        return None, []
    if isinstance(given, list | tuple | set | frozenset):
        given = pa.table({"user": [str(value) for value in given]})
    parts = open_parts(
        resolve([given], storage_options), replace(hints, lines=True), storage_options
    )
    if not parts:  # Nobody has asked to be left out yet.
        return None, []
    table = Table.of("excluded users", describe([given]), parts)
    found, taken = [], []
    for layout in table.layouts:
        columns = Columns(layout, table.file_of(layout))
        column = layout.names[0] if len(layout.names) == 1 or not layout.named else None
        column = column or columns.find(user.column) or columns.required("user", None)
        taken.append({"user": column})
        read = id_reader(table, columns, column, user.type)
        for rows in table.scan(layout, [column]):
            if rows.tally.skipped:
                raise InputError(f"{table.location} has ragged rows. Give one id on each line.")
            ids, unusable = read(rows)
            found.append(ids if unusable is None else ids.filter(from_numpy(~unusable)))
    return pa.concat_arrays(found).unique() if found else None, [table.record(taken)]
