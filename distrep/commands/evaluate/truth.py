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
from distrep.io.arrow import filled
from distrep.io.inputs.known import read_known
from distrep.io.inputs.log import LogInput
from distrep.io.meanings.numbers import read_numbers
from distrep.report.words import quoted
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
        items, cells, record = read_known(
            given, "truth", log, storage_options, lambda cells: ~np.isnan(read_numbers(cells))
        )
        values = read_numbers(cells)
        if (bad := np.flatnonzero(np.isinf(values))).size:
            cell = quoted(str(cells[int(bad[0])].as_py()))
            raise InputError(f"--truth has the value {cell}. Give a number, or leave it empty.")
        return cls(items, values, record)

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
