"""Reads a table of items whose true value is known, such as that of `--truth`."""

from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.arrow import Mask, contiguous, from_numpy
from distrep.io.inputs.log import LogInput
from distrep.io.inputs.side_tables import read_side_table
from distrep.runtime.records import SourceRecord


def read_known(
    given: Any,
    role: str,
    log: LogInput,
    storage_options: Mapping[str, Any],
    has_value: Callable[[pa.Array], Mask],
) -> tuple[pa.Array, pa.Array, SourceRecord]:
    """The ids, as the log's are read, and their cells. A row that lacks either is left out."""
    logs_own, option = log.records[0].columns["item"], f"--{role}"
    table, record = read_side_table(given, role, ["truth", role, logs_own], storage_options)
    item, value = _columns(table.column_names, logs_own, role)
    items, no_id = (log.merged_type or log.item_type).read_beside(contiguous(table[item]), option)
    cells = contiguous(table[value])
    kept = from_numpy(has_value(cells) if no_id is None else has_value(cells) & ~no_id)
    items = items.filter(kept)
    if repeats := len(items) - len(items.unique()):
        rows = f"{repeats:,} row{'s' * (repeats > 1)}"
        raise InputError(f"{option} repeats an item in {rows}. Give each once.")
    record = record.model_copy(update={"columns": {"item": item, "truth": value}})
    return items, cells.filter(kept), record


def _columns(found: list[str], logs_own: str, role: str) -> tuple[str, str]:
    """Of two columns, one is enough to name, and with no known name the ids come first."""
    by_name = {name.strip().casefold(): name for name in found}
    item = by_name.get("item") or by_name.get(logs_own.casefold())
    value = by_name.get("truth") or by_name.get(role)
    if len(found) == 2:
        item = item or next(name for name in found if name != value)
        value = value or next(name for name in found if name != item)
    if not found:
        raise InputError(
            f"--{role} is empty. Give it an item's id and its known value in each row."
        )
    if not item or not value:
        raise InputError(
            f"--{role} has the columns {', '.join(map(repr, found[:8]))}. Give it two, an item's "
            "id and its known value, or name them `item` and `truth`."
        )
    return item, value
