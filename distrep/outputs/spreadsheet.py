"""Copies a run's tables to CSV that a spreadsheet opens as it is, for `--csv`."""

import codecs
from collections.abc import Iterable
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from distrep.io.arrow import decoded, is_text
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

# Even with long titles, this many rows take little memory.
_BATCH_ROWS = 10_000

_FORMULA = r"\s*[=+\-@]|[\t\r']"
_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?)"
)
_NUMBER = r"[$€£(]?[\d.,:/ -]*\d[\d.,:/ -]*(e[+-]?\d+|[%)]|[ap]m)?"
_VALUE = rf"\s*(true|false|{_NUMBER}|{_MONTH}[ -]?\d+|\d+[ -]{_MONTH})\s*$"
_CHANGED = rf"(?i)^({_FORMULA}|{_VALUE})"
"""Text that a spreadsheet would run, or would take for a number, a date or a truth value."""
_SHOWN_AS_WRITTEN = r"^(0|[1-9]\d{0,10})$"
"""Whole numbers that need no mark. From twelve digits on, a spreadsheet shows an exponent."""


def write_csv(runner: Runner, output: Folder, tables: Iterable[str]) -> None:
    """Name only tables that hold no personal data. Those that the run lacks are left out.

    So is a column of maps, which no cell can hold.
    """
    present = [name for name in tables if output.has(f"{name}.parquet")]
    runner.run("write CSV", [partial(_copy, output, name) for name in present])


def _copy(output: Folder, name: str) -> None:
    parts = sorted(output.fs.find(output.path_of(f"{name}.parquet")))
    with output.create(f"{name}.csv") as target:
        target.write(codecs.BOM_UTF8)  # Without it, Excel reads the system's code page.
        header = True
        for part in parts:
            with output.fs.open(part) as source:
                file = pq.ParquetFile(source, pre_buffer=False)
                flat = pa.schema(one for one in file.schema_arrow if not pa.types.is_map(one.type))
                batches = file.iter_batches(_BATCH_ROWS, columns=flat.names, use_threads=False)
                for batch in chain([pa.RecordBatch.from_pylist([], flat)], batches):
                    cells = [_cells(column, batch[column]) for column in batch.column_names]
                    options = pyarrow.csv.WriteOptions(include_header=header)
                    pyarrow.csv.write_csv(pa.table(cells, batch.column_names), target, options)
                    header = False


def _cells(name: str, column: pa.Array) -> pa.Array:
    """Text that would not be shown as written gets the apostrophe that marks a cell as text."""
    if pa.types.is_timestamp(column.type):
        # With a fraction of a second, Excel shows a time as minutes and seconds alone.
        times = pc.strftime(column.cast(pa.timestamp("us")), "%Y-%m-%d %H:%M:%S")
        return pc.replace_substring(times, ".000000", "")
    column = decoded(column)
    if not is_text(column.type) and name != "item":
        return column
    is_plain = is_text(column.type) or pa.types.is_integer(column.type)
    text = (
        column.cast(pa.string())
        if is_plain
        else pa.array(map(str, column.to_pylist()), pa.string())
    )
    at_risk = pc.and_not(
        pc.match_substring_regex(text, _CHANGED), pc.match_substring_regex(text, _SHOWN_AS_WRITTEN)
    )
    return pc.if_else(at_risk, pc.binary_join_element_wise("'", text, ""), text)
