"""The columns of a log's rows, beside their user. Each is declared here and nowhere else.

They travel by name from the reader, through the shuffle, to the blocks.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

NO_TIME = int(np.iinfo(np.int64).min)


class Column(NamedTuple):
    name: str
    default: float
    """The value where a log has no such column. Its type, int or float, is the column's."""
    lowest: float = -np.inf
    """A row with a smaller value is invalid."""
    kind: Literal["number", "category", "item"] = "number"
    """Categories and items are stored as codes. All item columns share one dictionary."""
    ties: Literal["mean", "share", "first"] = "first"
    """Where repeats tie for latest: their mean, a row for each value with its share of the
    weight, or the value of any one of them."""

    @property
    def is_float(self) -> bool:
        return isinstance(self.default, float)


ITEM = Column("item", 0, kind="item")
OTHER_ITEM = Column("other_item", 0, kind="item")
"""The second item of a pairwise vote."""
RATING = Column("rating", float("nan"), ties="mean")
LABEL = Column("label", 0, kind="category", ties="share")
TIME = Column("time", NO_TIME)
"""Ticks since 1970, in one unit over the whole log."""
OTHER_TIME = Column("other_time", NO_TIME)
"""Where no row settles the order of day and month, the time under the other order."""
WEIGHT = Column("weight", 1.0, lowest=0, ties="mean")
DETAILS = Column("details", 0)
"""A hash of a row's other cells, which tells a second trial from a copy of the first."""
ROWS = Column("rows", 1.0)
"""Under `--repeats all`, how many rows of the log a user's one row for an item stands for."""
PLAIN = Column("plain", float("nan"), ties="mean")
"""The mean of those rows without their weights."""
CAP = Column("cap", 1.0)
"""The factor by which the screen has lowered a rating's weight."""

COLUMNS = {
    column.name: column
    for column in (
        ITEM,
        OTHER_ITEM,
        RATING,
        LABEL,
        TIME,
        OTHER_TIME,
        WEIGHT,
        DETAILS,
        ROWS,
        PLAIN,
        CAP,
    )
}


def blank_rows(columns: Mapping[str, NDArray[Any]]) -> NDArray[np.bool_]:
    """Those with no label or no rating."""
    return columns[LABEL.name] < 0 if LABEL.name in columns else np.isnan(columns[RATING.name])
