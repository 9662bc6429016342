"""One rating counts per user and item: the latest, or the mean of those that tie for latest."""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Codes, Floats, Ints, pooled
from distrep.blocks.kernels import ids
from distrep.blocks.kernels.ids import Ids
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.kernels.numbering import tally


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
    item: Ints
    rating: Floats
    kept: Ints
    source: Rows

    def rows(self) -> Rows:
        """In a form to which more of the log can be added."""
        user = self.users.take(np.repeat(np.arange(len(self.counts)), self.counts))
        time, copies = self.source.time.take(self.kept), self.source.copies.take(self.kept)
        return Rows(user, self.item, time, self.rating, copies)


def keep_latest(rows: Rows) -> Latest:
    """Overwrites `rows.rating` and `rows.copies` where ratings tie."""
    codes, users = ids.encode(rows.user)
    counts = tally(codes, ids.size(users))
    # Users with equally many ratings go together, so that the processor foresees each loop's end.
    order = np.argsort(np.minimum(counts, 255).astype(np.uint8), kind="stable")
    counts = counts[order]
    cursors = np.empty_like(counts)
    cursors[order] = np.cumsum(counts) - counts
    entries = pooled(len(codes), np.int64)
    _sort_by_user(codes, rows.item, cursors, entries)
    slots = np.full(max(1 << 13, 4 << int(counts.max(initial=0)).bit_length()), -1, np.int32)
    kept = entries[: _fold(entries, counts, slots, rows.time, rows.rating, rows.copies)]
    item, rating = pooled(len(kept), np.int64), pooled(len(kept), np.float64)
    _split(kept, rows.rating, item, rating)
    return Latest(users.take(order), counts, item, rating, kept, rows)


@kernel
def _sort_by_user(codes: Codes, item: Ints, cursors: Ints, entries: Ints) -> None:
    """An entry holds an item's code in its high half, and the row in its low half."""
    for row in range(len(codes)):
        user = np.uint32(codes[row])
        entries[np.uint64(cursors[user])] = item[row] << 32 | row
        cursors[user] += 1


@kernel
def _fold(
    entries: Ints, counts: Ints, slots: Codes, time: Ints, rating: Floats, copies: Floats
) -> int:
    """Move the entries that count to the front, and correct `counts`.

    `slots` is an open table of places in `entries`, by item. It never needs clearing: a place
    before the current user's first is an earlier user's, and so counts as empty.
    """
    mask = np.uint64(len(slots) - 1)
    read = kept = 0
    for user in range(len(counts)):
        first, own = kept, entries[read : read + counts[user]]
        for place in range(len(own)):
            entry = own[place]
            slot = (np.uint64((entry >> 32) * 0x9E3779B1) >> np.uint64(20)) & mask
            while slots[slot] >= first and (entries[slots[slot]] ^ entry) >> 32:
                slot = (slot + np.uint64(1)) & mask
            if slots[slot] < first:
                slots[slot], entries[np.uint64(kept)] = kept, entry
                kept += 1
                continue
            row, rival = np.uint32(entry), np.uint32(entries[slots[slot]])
            if time[row] > time[rival]:
                entries[slots[slot]] = entry
            elif time[row] == time[rival]:
                copies[rival] += copies[row]
                rating[rival] += (rating[row] - rating[rival]) * copies[row] / copies[rival]
        read += len(own)
        counts[user] = kept - first
    return kept


@kernel
def _split(entries: Ints, rating_of_row: Floats, item: Ints, rating: Floats) -> None:
    """Leaves only the rows in `entries`."""
    for place in range(len(entries)):
        row = np.uint32(entries[place])
        item[place], rating[place], entries[place] = entries[place] >> 32, rating_of_row[row], row
