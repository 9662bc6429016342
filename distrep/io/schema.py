"""The columns of a rating, beside its user and item. Each is declared here and nowhere else.

They travel by name from the reader, through the shuffle, to the blocks.
"""

from typing import NamedTuple

import numpy as np

NO_TIME = int(np.iinfo(np.int64).min)


class Column(NamedTuple):
    name: str
    default: float
    """The value where a log has no such column. Its type, int or float, is the column's."""
    lowest: float = -np.inf
    """A row with a smaller value is invalid."""

    @property
    def is_float(self) -> bool:
        """Ratings that tie for latest are merged, and columns of floats are then averaged."""
        return isinstance(self.default, float)


RATING = Column("rating", float("nan"))
TIME = Column("time", NO_TIME)
"""Ticks since 1970, in one unit over the whole log."""
OTHER_TIME = Column("other_time", NO_TIME)
"""Where no row settles the order of day and month, the time under the other order."""
WEIGHT = Column("weight", 1.0, lowest=0)

COLUMNS = {column.name: column for column in (RATING, TIME, OTHER_TIME, WEIGHT)}
