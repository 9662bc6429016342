"""Puts rows user by user, and keeps the latest of each user's rows for an item.

Rows that tie for latest are merged, by each column's rule in `io.schema`. Under `--repeats mean`
and `all`, all of a user's rows for an item tie. So whatever counts a block's rows counts raters.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints, pooled
from distrep.blocks.kernels import ids
from distrep.blocks.kernels.ids import Ids
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.kernels.numbering import tally
from distrep.io.schema import COLUMNS, RATING, ROWS, WEIGHT

Repeats = Literal["latest", "mean", "all"]
Columns = dict[str, NDArray[Any]]

_LEAST_WEIGHT = 2.0**-500
"""Stands for zero, so that rows which all weigh nothing still have a mean."""


class RatingRows(NamedTuple):
    """Ratings in any order."""

    user: Ids
    item: Ints
    columns: Columns
    copies: Floats
    """How many ratings of the log each row is the mean of."""

    def without(self, mask: NDArray[np.bool_]) -> "RatingRows":
        """The last rows fill the gaps in place, which is quick where few go. `self` is spent."""
        if not mask.any():
            return self
        size = len(mask) - np.count_nonzero(mask)
        rows, gaps = np.arange(size), np.flatnonzero(mask[:size])
        rows[gaps] = moved = size + np.flatnonzero(~mask[size:])
        for values in (self.item, self.copies, *self.columns.values()):
            values[gaps] = values[moved]
        columns = {name: values[:size] for name, values in self.columns.items()}
        return RatingRows(self.user.take(rows), self.item[:size], columns, self.copies[:size])


class Latest(NamedTuple):
    """The rows that count, user by user."""

    users: Ids
    counts: Ints
    item: Ints
    kept: Ints
    """Their places in each of `source`."""
    source: Columns
    """The columns of all rows, with their `copies` as `ROWS`."""
    shares: Floats | None = None
    """Where tied rows differ in a category, each row's share of its user's vote on the item."""

    def column(self, name: str) -> NDArray[Any]:
        return _taken(self.source[name], self.kept)

    def weights(self) -> Floats:
        """The weight column, times `shares`."""
        is_weighted = WEIGHT.name in self.source
        weights = self.column(WEIGHT.name) if is_weighted else np.ones(len(self.kept))
        return weights if self.shares is None else weights * self.shares

    @property
    def user_places(self) -> Codes:
        """For each row, its user's place in `users`."""
        return np.repeat(np.arange(len(self.counts), dtype=np.int32), self.counts)


def keep_latest(
    rows: RatingRows,
    by: str,
    repeats: Repeats | None = "latest",
    halvings: float = 0.0,
    earlier: Latest | None = None,
) -> Latest:
    """`by` names the column of times; if the rows lack it, all of a pair's ratings tie.

    Without `repeats`, every row is kept. Under `all`, a weight is halved `halvings` times for each
    tick that its row is older than its pair's latest. Where ratings tie, `rows` are overwritten.
    The rows of `earlier` take part too.
    """
    # Users become numbers first, so that a long id is held once and not for each kept row.
    dictionary = ids.Dictionary()
    if earlier:
        dictionary.encode(earlier.users)
    codes, items = dictionary.encode(rows.user), rows.item
    users = dictionary.distinct
    columns: Columns = {**rows.columns, ROWS.name: rows.copies}
    if earlier:
        codes, items = np.r_[earlier.user_places, codes], np.r_[earlier.item, items]
        columns = {name: np.r_[earlier.column(name), new] for name, new in columns.items()}
    counts = tally(codes, ids.size(users))
    # Users with equally many ratings go together, so that the processor predicts each loop's end.
    order = np.argsort(np.minimum(counts, 255).astype(np.uint8), kind="stable")
    counts = counts[order]
    cursors = np.empty_like(counts)
    cursors[order] = np.cumsum(counts) - counts
    entries, ties = pooled(len(codes), np.int64), np.zeros(0, np.int64)
    _sort_by_user(codes, items, cursors, entries)

    if repeats:
        # At most a quarter full for the busiest user, so that a probe seldom takes a second step.
        slots = np.full(max(1 << 13, 4 << int(counts.max(initial=0)).bit_length()), -1, np.int32)
        is_ordered = by in columns and repeats == "latest"
        time = columns[by] if is_ordered else np.zeros(len(codes), np.int64)
        ties = pooled(len(codes), np.int64)
        kept, tied = _fold(entries, counts, slots, time, ties)
        entries, ties = entries[:kept], ties[:tied]
    item = pooled(len(entries), np.int64)
    _split(entries, item)
    latest = Latest(users.take(order), counts, item, entries, columns)
    if len(ties) and repeats != "latest" and by in columns:
        _move_to_latest(columns, ties, columns[by], halvings * (repeats == "all"))
    return _merge_ties(latest, ties, repeats == "all") if len(ties) else latest


def _move_to_latest(columns: Columns, ties: Ints, time: Ints, halvings: float) -> None:
    """Give rows that tie the latest of their times, and the weights that they have by then."""
    kept, merged, own = ties >> 32, ties & 0xFFFFFFFF, time.copy()
    np.maximum.at(time, kept, own[merged])
    time[merged] = time[kept]
    for some in (kept, merged) if halvings else ():
        age = time[some].astype(np.float64) - own[some]
        columns[WEIGHT.name][some] *= np.exp2(-halvings * age)


def _merge_ties(latest: Latest, ties: Ints, adds_up: bool) -> Latest:
    """With `adds_up`, any weights are summed and the ratings averaged by weight."""
    columns, votes = latest.source, None
    copies = columns[ROWS.name]
    for name in (name for name in columns if COLUMNS[name].ties == "share"):
        latest, ties, votes = _keep_each_value(latest, ties, columns[name])
    shares = _merge_copies(ties, copies)
    averaged = {name: shares for name in columns if COLUMNS[name].ties == "mean"}
    if adds_up and WEIGHT.name in columns:
        weights = columns[WEIGHT.name]
        np.maximum(weights, _LEAST_WEIGHT, out=weights)
        averaged[RATING.name] = _merge_copies(ties, weights)
        del averaged[WEIGHT.name]
    for name in averaged.keys() & columns.keys():
        _average(ties, averaged[name], columns[name])
    if votes is None or adds_up:
        return latest
    copies = copies[latest.kept]
    return latest._replace(shares=copies / np.bincount(votes, copies)[votes])


def _keep_each_value(latest: Latest, ties: Ints, codes: Ints) -> tuple[Latest, Ints, Ints]:
    """Of rows that tie, keep one for each code, and tie the others to it.

    Also returns, for each row that is kept, the number of the vote that it shares.
    """
    vote_of = np.full(len(codes), -1)
    vote_of[latest.kept] = np.arange(len(latest.kept))
    ties = ties[vote_of[ties >> 32] >= 0]  # The others lost to a later row.
    rows = np.concatenate([latest.kept, ties & 0xFFFFFFFF])
    votes = vote_of[np.concatenate([latest.kept, ties >> 32])]
    _, firsts, same = np.unique(votes << 32 | codes[rows], return_index=True, return_inverse=True)
    kept, votes = rows[firsts], votes[firsts]
    counts = np.diff(np.searchsorted(votes, np.cumsum(latest.counts)), prepend=0)
    latest = latest._replace(counts=counts, item=latest.item[votes], kept=kept)
    return latest, (kept[same] << 32 | rows)[kept[same] != rows], votes


def _taken(values: NDArray[Any], rows: Ints) -> NDArray[Any]:
    taken = pooled(len(rows), values.dtype)
    _take(values.view(np.int64), rows, taken.view(np.int64))
    return taken


@kernel
def _sort_by_user(codes: Codes, item: Ints, cursors: Ints, entries: Ints) -> None:
    """An entry holds an item's code in its high half, and the row in its low half."""
    for row in range(len(codes)):
        user = np.uint32(codes[row])
        entries[np.uint64(cursors[user])] = item[row] << 32 | row
        cursors[user] += 1


@kernel
def _fold(entries: Ints, counts: Ints, slots: Codes, time: Ints, ties: Ints) -> tuple[int, int]:
    """Move the entries that count to the front, and correct `counts`.

    Returns how many entries count, and how many `ties` were listed. A tie holds the row that is
    kept in its high half, and the row that is merged into it in its low half.

    `slots` is an open table of places in `entries`, by item. It never needs clearing: a place
    before the current user's first is an earlier user's, and so counts as empty.
    """
    mask = np.uint64(len(slots) - 1)
    read = kept = tied = 0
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
                ties[tied] = np.int64(rival) << 32 | np.int64(row)
                tied += 1
        read += len(own)
        counts[user] = kept - first
    return kept, tied


@kernel
def _merge_copies(ties: Ints, copies: Floats) -> Floats:
    """For each tie, the merged row's share of the mean so far."""
    shares = np.empty(len(ties))
    for place in range(len(ties)):
        kept, merged = ties[place] >> 32, np.uint32(ties[place])
        copies[kept] += copies[merged]
        shares[place] = copies[merged] / copies[kept]
    return shares


@kernel
def _average(ties: Ints, shares: Floats, values: Floats) -> None:
    for place in range(len(ties)):
        kept, merged = ties[place] >> 32, np.uint32(ties[place])
        values[kept] += (values[merged] - values[kept]) * shares[place]


@kernel
def _split(entries: Ints, item: Ints) -> None:
    """Leaves only the rows in `entries`."""
    for place in range(len(entries)):
        item[place] = entries[place] >> 32
        entries[place] &= 0xFFFFFFFF


@kernel
def _take(values: Ints, rows: Ints, taken: Ints) -> None:
    for place in range(len(rows)):
        taken[place] = values[np.uint64(rows[place])]
