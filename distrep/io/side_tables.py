"""Small tables beside the main input, which are read whole."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.arrow import decoded
from distrep.io.excluded import open_excluded
from distrep.io.formats.hints import Hints
from distrep.io.ids import IdType
from distrep.io.names import vocabulary
from distrep.io.ratings import IdReader
from distrep.io.table import open_table
from distrep.runtime.records import SourceRecord


def read_side_table(
    given: Any, role: str, names: Sequence[str], storage_options: Mapping[str, Any]
) -> tuple[pa.Table, SourceRecord]:
    """Every column, as text if the file is text. `names` help to tell a header from data."""
    table = open_table(role, [given], Hints(vocabulary(["user", "item"], names)), storage_options)
    pieces = []
    for layout in table.layouts:
        for rows in table.scan(layout, layout.names):
            if rows.tally.skipped:
                raise InputError(f"{table.location} has rows with too many or too few cells.")
            pieces.append(pa.table({name: decoded(rows[name]) for name in layout.names}))
    empty = pa.schema(zip(layout.names, layout.types, strict=True)).empty_table()
    return pa.concat_tables(pieces or [empty], promote_options="permissive"), table.record([])


def read_excluded(given: Any, kind: pa.DataType, storage_options: Mapping[str, Any]) -> pa.Array:
    """The distinct ids of an exclusion list as `kind`, without those that cannot be of it."""
    id_type, hints = IdType(kind), Hints(vocabulary(["user"], ["id"]))
    ids, _ = open_excluded(given, IdReader("user", id_type), hints, storage_options)
    return pa.nulls(0, kind) if ids is None else id_type.restore(ids, integer_like=False)
