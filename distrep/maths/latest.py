"""One rating counts per user and item: the latest, or the mean of those that tie for latest."""

from typing import NamedTuple

import numpy as np

from distrep.maths import ids
from distrep.maths.arrays import Codes, Floats, Ints
from distrep.maths.ids import Ids
from distrep.maths.jit import kernel


class Rows(NamedTuple):
    user: Ids
    item: Ints
    time: Ints
    rating: Floats
    copies: Floats
    """How many ratings of the log each rating is the mean of."""

    def followed_by(self, more: "Rows") -> "Rows":
        columns = (np.concatenate(pair) for pair in zip(self[1:], more[1:], strict=True))
        return Rows(ids.concatenate([self.user, more.user]), *columns)


class Latest(NamedTuple):
    """The rows that count, user by user."""

    users: Ids
    counts: Ints
    kept: Ints
    source: Rows

    def rows(self) -> Rows:
        """In a form to which more of the log can be added."""
        user = self.users.take(np.repeat(np.arange(len(self.counts)), self.counts))
        return Rows(user, *(column.take(self.kept) for column in self.source[1:]))


def keep_latest(rows: Rows) -> Latest:
    """Overwrites `rows.rating` and `rows.copies` where ratings tie."""
    codes, users = ids.encode(rows.user)
    counts = tally(codes, ids.size(users))
    # Users with equally many ratings go together, so that the processor foresees each loop's end.
    order = np.argsort(np.minimum(counts, 255).astype(np.uint8), kind="stable")
    counts = counts[order]
    cursors = np.empty_like(counts)
    cursors[order] = np.cumsum(counts) - counts
    by_user = np.empty(len(codes), np.int64)
    _sort_by_user(codes, cursors, by_user)
    most = int(counts.max(initial=0))
    slots = np.full(max(1 << 13, 4 << most.bit_length()), -1, np.int32)
    kept = _fold(by_user, counts, slots, rows.item, rows.time, rows.rating, rows.copies)
    return Latest(users.take(order), counts, by_user[:kept], rows)


def tally(codes: Codes, size: int) -> Ints:
    """As `np.bincount`, without its copy of the codes and its search for the largest."""
    counts = np.zeros(size, np.int64)
    _tally(codes, counts)
    return counts


@kernel
def _tally(codes: Codes, counts: Ints) -> None:
    for row in range(len(codes)):
        counts[np.uint32(codes[row])] += 1


@kernel
def _sort_by_user(codes: Codes, cursors: Ints, by_user: Ints) -> None:
    for row in range(len(codes)):
        user = np.uint32(codes[row])
        by_user[np.uint64(cursors[user])] = row
        cursors[user] += 1


@kernel
def _fold(
    rows: Ints, counts: Ints, slots: Codes, item: Ints, time: Ints, rating: Floats, copies: Floats
) -> int:
    """Move the rows that count to the front of `rows`, and correct `counts`.

    `slots` is an open table of places in `rows`, by item. It never needs clearing: a place before
    the current user's first is an earlier user's, and so counts as empty.
    """
    mask = np.uint64(len(slots) - 1)
    read = kept = 0
    for user in range(len(counts)):
        first = kept
        for place in range(read, read + counts[user]):
            row = np.uint64(rows[place])
            slot = (np.uint64(item[row] * 0x9E3779B1) >> np.uint64(12)) & mask
            while slots[slot] >= first and item[rows[slots[slot]]] != item[row]:
                slot = (slot + np.uint64(1)) & mask
            if slots[slot] < first:
                slots[slot], rows[kept] = kept, row
                kept += 1
                continue
            rival = rows[slots[slot]]
            if time[row] > time[rival]:
                rows[slots[slot]] = row
            elif time[row] == time[rival]:
                copies[rival] += copies[row]
                rating[rival] += (rating[row] - rating[rival]) * copies[row] / copies[rival]
        read += counts[user]
        counts[user] = kept - first
    return kept
