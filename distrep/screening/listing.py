"""Incidents in the form in which two lists of them are compared, and the ids that they get."""

from collections.abc import Iterator, Set
from hashlib import sha256
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import Ints, starts_of
from distrep.io.arrow import Mask, among, contiguous, filled, values_of
from distrep.screening.results import spelled

LAST_MICROSECOND = 253_402_300_799 * 10**6
"""The end of the year 9999, past which Python has no times."""
_FORTNIGHT = 14 * 86_400 * 10**6
"""Incidents that start this close together are merged, so a fortnight is enough to name one."""


class Listing(NamedTuple):
    """By incident. Times are in microseconds, and an incident with no dates spans them all."""

    items: pa.Array
    """As text."""
    is_down: Mask
    starts: Ints
    ends: Ints
    ratings: Ints

    @classmethod
    def of(cls, table: pa.Table) -> "Listing":
        """From the columns of `incidents.parquet`."""
        item, direction, start, end, ratings = (
            contiguous(table[name]) for name in ("item", "direction", "start", "end", "ratings")
        )
        times = filled(start, 0), filled(end, LAST_MICROSECOND)
        return cls(spelled(item), among(direction, ["down"]), *times, values_of(ratings))

    def overlaps(self, other: "Listing") -> Iterator[tuple[int, int]]:
        """Rows of each that may be one incident, from the nearest in start and then in size."""
        own, theirs = (
            2 * filled(pc.index_in(side.items, self.items), -1).astype(np.int64) + side.is_down
            for side in (self, other)
        )
        by_key = np.argsort(theirs, kind="stable")
        first, last = (np.searchsorted(theirs[by_key], own, side) for side in ("left", "right"))
        rows = np.repeat(np.arange(len(own)), last - first)
        others = by_key[first[rows] + np.arange(len(rows)) - starts_of(last - first)[rows]]
        meet = (self.starts[rows] <= other.ends[others]) & (other.starts[others] <= self.ends[rows])
        rows, others = rows[meet], others[meet]
        gaps = self.ratings[rows] - other.ratings[others], self.starts[rows] - other.starts[others]
        order = np.lexsort(np.abs(gaps))
        return zip(rows[order].tolist(), others[order].tolist(), strict=True)

    def own_id(self, row: int, taken: Set[str]) -> str:
        """Made of what stays the same as an incident grows."""
        ids = (self._id(row, self.starts[row] // _FORTNIGHT, attempt) for attempt in count())
        return next(id_ for id_ in ids if id_ not in taken)

    def former_ids(self, row: int) -> Iterator[str]:
        """Those that it would have got when its first rating was another one."""
        if self.starts[row]:
            for fortnight in range(
                self.starts[row] // _FORTNIGHT - 1, self.ends[row] // _FORTNIGHT + 1
            ):
                yield self._id(row, fortnight, 0)

    def _id(self, row: int, fortnight: int, attempt: int) -> str:
        facts = f"{self.items[row].as_py()}|{self.is_down[row]:d}|{fortnight}|{attempt}"
        return "inc-" + sha256(facts.encode()).hexdigest()[:10]
