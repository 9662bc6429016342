"""The users to leave out of a log."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.arrow import from_numpy
from distrep.io.columns import Columns
from distrep.io.formats.hints import Hints
from distrep.io.lookups import id_reader
from distrep.io.ratings import IdReader
from distrep.io.table import InputTable, describe, open_parts, resolve
from distrep.runtime.records import SourceRecord


def open_excluded(
    given: Any, user: IdReader, hints: Hints, storage_options: Mapping[str, Any]
) -> tuple[pa.Array | None, list[SourceRecord]]:
    """The ids, in the engine's type. Every task carries them, so they must fit in memory."""
    if given is None:
        return None, []
    if isinstance(given, list | tuple | set | frozenset | range) or getattr(given, "ndim", 0) == 1:
        # pandas holds integers as floats where one is missing, and "7.0" would match nobody.
        whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in given)
        given = pa.table({"user": pa.array(map(str, whole), pa.string())})
    parts = open_parts(
        resolve([given], storage_options), replace(hints, lines=True), storage_options
    )
    if not parts:  # Nobody has asked to be left out yet.
        return None, []
    table = InputTable.of("excluded users", describe([given]), parts)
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
            # A short list of numbers and `NA` may belong to a log in which that is a name.
            for ids, unusable in (read(rows), replace(read, numbered=False)(rows)):
                found.append(ids if unusable is None else ids.filter(from_numpy(~unusable)))
    return pa.concat_arrays(found).unique() if found else None, [table.record(taken)]
