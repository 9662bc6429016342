"""Which rows count where a user has several for one item: withdrawals, copies and repeats."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Self

import numpy as np

from distrep.arrays import Ints
from distrep.blocks.kernels import ids
from distrep.blocks.kernels.latest import Latest, RatingRows, Repeats, keep_latest
from distrep.blocks.kernels.numbering import Numbering, number
from distrep.blocks.kernels.sketches import combine
from distrep.blocks.stored import Stored
from distrep.io.arrow import Mask
from distrep.io.log import LogInput
from distrep.io.schema import (
    DETAILS,
    OTHER_ITEM,
    OTHER_TIME,
    PLAIN,
    RATING,
    ROWS,
    TIME,
    WEIGHT,
    blank_rows,
)
from distrep.io.settings import JudgementSettings

Rounds = Callable[[], Iterable[RatingRows]]
"""Reads a group's rows afresh, as many at a time as fit in memory."""

_FILTER_SLOTS = 1 << 18
"""More than a group has rows, and few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Rules:
    """The steps from a group's rows to those that count, in their order."""

    withdraws: bool
    """Whether blank rows are among them."""
    merged: Stored | None
    """Under `--merge-by`, each item's new code."""
    repeats: Repeats | None
    """`None` where no row repeats another, as among votes."""
    halvings_per_tick: float

    @classmethod
    def of(
        cls, settings: JudgementSettings, log: LogInput, has_blanks: bool, merged: Stored | None
    ) -> Self:
        repeats = (settings.repeats or "latest") if log.kind.key else None
        return cls(
            has_blanks,
            merged,
            repeats,
            settings.halvings_per_second / (log.ticks_per_second or np.inf),
        )

    def columns(self, routed: Sequence[str]) -> list[str]:
        """Those that the rows which count have."""
        names = [name for name in routed if name not in (OTHER_TIME.name, DETAILS.name)]
        if self.repeats != "all":
            return names
        is_weighted = RATING.name in names and (WEIGHT.name in names or self.halvings_per_tick > 0)
        return [*dict.fromkeys([*names, WEIGHT.name]), ROWS.name, *[PLAIN.name] * is_weighted]

    def rows(self, read: Rounds, by: str, skipped: Counter[str]) -> Iterator[RatingRows]:
        """Before their repeats are settled. `by` names the column of times."""
        blanks = None
        if self.withdraws:
            # Nearly every group is one round, which then need not be unpacked a second time.
            if len(first := list(islice(read(), 2))) == 1:
                read = partial(iter, first)
            del first
            blanks = _latest_blanks(read(), by)
        copies, merged = _Copies(), self.merged.load() if self.merged else None

        def without(rows: RatingRows, reason: str, where: Mask) -> RatingRows:
            skipped[reason] += int(np.count_nonzero(where))
            return rows.without(where)

        for rows in read():
            if blanks:
                is_blank = blank_rows(rows.columns)
                withdrawn = _are_withdrawn(rows, blanks, by) & ~is_blank
                skipped["withdrawn"] += int(np.count_nonzero(withdrawn))
                rows = rows.without(is_blank | withdrawn)
            if DETAILS.name in rows.columns:
                rows = without(rows, "duplicate", copies.among(rows))
            if merged is not None:
                rows = rows._replace(item=merged.take(rows.item).astype(np.int64))
                if (other := rows.columns.get(OTHER_ITEM.name)) is not None:
                    other[:] = merged.take(other)
                    rows = without(rows, "merged_with_rival", other == rows.item)
            if len(rows.item):
                yield rows

    def fold(self, rounds: Iterable[RatingRows], by: str) -> Latest | None:
        return _fold(rounds, by, self.repeats, self.halvings_per_tick)

    def count_distinct(self, read: Rounds) -> int:
        """A review that is shown on every size of a product is one row here."""
        copies, rounds = _Copies(), self.rows(read, TIME.name, Counter())
        return sum(int(np.count_nonzero(~copies.among(rows))) for rows in rounds)


def _fold(
    rounds: Iterable[RatingRows], by: str, repeats: Repeats | None, halvings: float = 0.0
) -> Latest | None:
    """Between rounds only the rows that count are kept, so a user costs at most a row per item."""
    latest = None
    for rows in rounds:
        joined = latest.rows().followed_by(rows) if latest else rows
        latest = keep_latest(joined, by, repeats, halvings)
    return latest


def _latest_blanks(rounds: Iterable[RatingRows], by: str) -> RatingRows | None:
    def blanks() -> Iterator[RatingRows]:
        for rows in rounds:
            if len(at := np.flatnonzero(blank_rows(rows.columns))):
                times = {by: rows.columns[by][at]}
                yield RatingRows(rows.user.take(at), rows.item[at], times, rows.copies[at])

    latest = _fold(blanks(), by, "latest")
    return latest.rows() if latest else None


def _are_withdrawn(rows: RatingRows, blanks: RatingRows, by: str) -> Mask:
    """Those that are earlier than the blank row of their user and item."""
    has_blank = np.zeros(_FILTER_SLOTS, bool)
    has_blank[_slots(blanks)] = True
    near = np.flatnonzero(has_blank.take(_slots(rows)))
    users, _ = ids.encode(ids.concatenate([blanks.user, rows.user.take(near)]))
    pairs, _ = number(users.astype(np.int64) << 32 | np.append(blanks.item, rows.item[near]))
    # The blanks' pairs are distinct and come first, so each one's number is its place.
    places = pairs[len(blanks.item) :]
    near, places = near[places < len(blanks.item)], places[places < len(blanks.item)]
    withdrawn = np.zeros(len(rows.item), bool)
    withdrawn[near] = rows.columns[by][near] < blanks.columns[by][places]
    return withdrawn


def _slots(rows: RatingRows) -> Ints:
    return combine([*ids.words(rows.user), rows.item]) & _FILTER_SLOTS - 1


class _Copies:
    """Tells the rows that equal an earlier one by a 63-bit hash, over any number of rounds."""

    def __init__(self) -> None:
        self._seen, self._unnumbered = Numbering(), list[Ints]()

    def among(self, rows: RatingRows) -> Mask:
        values = (column.view(np.int64) for column in rows.columns.values())
        keys = combine([*ids.words(rows.user), rows.item, *values])
        # Most groups take one round and hold no copy, which sorting shows five times faster.
        if not self._seen.count and not self._unnumbered and np.diff(np.sort(keys)).all():
            self._unnumbered.append(keys)
            return np.zeros(len(keys), bool)
        if self._unnumbered:
            self._seen.add(self._unnumbered.pop())
        is_copy = np.ones(len(keys), bool)
        is_copy[self._seen.add(keys)[1]] = False
        return is_copy
