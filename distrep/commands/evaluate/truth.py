"""Reads `--truth`: the known values of some items."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import Floats, Ints
from distrep.blocks.log import Log
from distrep.errors import InputError
from distrep.io.arrow import contiguous, filled, from_numpy
from distrep.io.log import LogInput
from distrep.io.meanings.numbers import read_numbers
from distrep.io.side_tables import read_side_table
from distrep.report.words import counted, names, quoted
from distrep.runtime.records import SourceRecord

FEWEST_ITEMS = 5
"""With fewer, the interval of an error is too wide to choose a method by."""


@dataclass(frozen=True)
class Truth:
    items: pa.Array
    """In the type that the log's ids are read as."""
    values: Floats
    record: SourceRecord

    @classmethod
    def read(cls, given: Any, log: LogInput, storage_options: Mapping[str, Any]) -> Self:
        """A row with no id or no value is left out."""
        logs_own = log.records[0].columns["item"]
        table, record = read_side_table(given, "truth", ["truth", logs_own], storage_options)
        item, value = _columns(table.column_names, logs_own)
        values = read_numbers(contiguous(table[value]))
        if (bad := np.flatnonzero(np.isinf(values))).size:
            cell = quoted(str(table[value][int(bad[0])].as_py()))
            raise InputError(f"--truth has the value {cell}. Give a number, or leave it empty.")
        items, no_id = log.item_type.read(contiguous(table[item]), "--truth")
        known = ~np.isnan(values) if no_id is None else ~np.isnan(values) & ~no_id
        items = items.take(from_numpy(np.flatnonzero(known)))
        if repeats := len(items) - len(items.unique()):
            raise InputError(
                f"--truth repeats an item in {counted(repeats, 'row')}. Give each once."
            )
        record = record.model_copy(update={"columns": {"item": item, "truth": value}})
        return cls(items, values[known], record)

    def among(self, log: Log) -> tuple[Ints, Floats]:
        """The codes and values of the known items that the log has."""
        rated = log.items.as_read()
        codes = filled(pc.index_in(self.items.cast(rated.type), rated), -1).astype(np.int64)
        codes, values = codes[codes >= 0], self.values[codes >= 0]
        if len(codes) < FEWEST_ITEMS:
            raise InputError(
                f"--truth covers {len(codes)} of the log's items, and needs {FEWEST_ITEMS}. "
                f"The log has ids such as {quoted(str(rated[0].as_py()))}. Check that they match."
            )
        low, high = log.scale
        if np.mean((values < low) | (values > high)) > 0.5:
            raise InputError(
                f"Most values in --truth lie outside the ratings' scale of {low:g} to {high:g}, so "
                "an error against them would mean nothing. Put them on that scale."
            )
        return codes, values


def _columns(found: list[str], logs_own: str) -> tuple[str, str]:
    """Of two columns, one is enough to name, and with no known name the ids come first."""
    by_name = {name.strip().casefold(): name for name in found}
    item, value = by_name.get("item") or by_name.get(logs_own.casefold()), by_name.get("truth")
    if len(found) == 2:
        item = item or next(name for name in found if name != value)
        value = value or next(name for name in found if name != item)
    if not found:
        raise InputError("--truth is empty. Give it an item's id and its known value in each row.")
    if not item or not value:
        raise InputError(
            f"--truth has the columns {names(found, 8)}. Give it two, an item's id and its known "
            "value, or name them `item` and `truth`."
        )
    return item, value
