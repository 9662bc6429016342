"""`--where`: the rows that have, or do not have, one of some values in a column."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.io import arrow
from distrep.io.formats.source import Rows
from distrep.io.meanings.columns import Columns
from distrep.io.settings import Condition
from distrep.io.tally import Tally

logger = logging.getLogger(__name__)


class ConditionReader:
    def __init__(self, columns: Columns, condition: Condition) -> None:
        self.condition, self.column = condition, columns.named(condition.column, "--where")
        columns.require(self.column, "values for --where")

    def __call__(self, rows: Rows) -> None:
        values, places = arrow.distinct(rows[self.column])
        # An empty cell has the place -1, and is named by an empty value.
        cells = plain_text(pa.concat_arrays([arrow.as_text(values), arrow.from_texts([""])]))
        is_used = np.zeros(len(cells), bool)
        is_used[places] = True
        wanted = plain_text(arrow.from_texts(self.condition.values))
        named = [arrow.mask_of(pc.equal(cells, value)) for value in wanted]
        met = sum(int((one & is_used).any()) << bit for bit, one in enumerate(named))
        rows.tally += Tally(met={repr(self.condition): met})
        rows.skip("filtered_out", (np.any(named, axis=0) == self.condition.negated)[places])


def warn_of_unmet(conditions: Sequence[Condition], tally: Tally) -> None:
    for condition in conditions:
        for bit, value in enumerate(condition.values):
            if not tally.met.get(repr(condition), 0) >> bit & 1:
                logger.warning("--where: 0 rows have %s=%s", condition.column, value)


def plain_text(texts: pa.Array) -> pa.Array:
    """The same however a program saved the value: `TRUE` is `true`, and `2.0` is `2`."""
    lower = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
    return pc.replace_substring_regex(lower, r"^(-?\d+)\.0+$", r"\1")
