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
from distrep.blocks.kernels.numbering import number
from distrep.blocks.kernels.sketches import combine
from distrep.blocks.stored import Stored
from distrep.io.arrow import Mask
from distrep.io.inputs.log import LogInput
from distrep.io.schema import (
    DETAILS,
    OTHER_ITEM,
    OTHER_TIME,
    PLAIN,
    RATING,
    ROWS,
    WEIGHT,
    blank_rows,
)
from distrep.io.settings import JudgementSettings

Rounds = Callable[[], Iterable[RatingRows]]
"""Reads a group's rows afresh, as many at a time as fit in memory."""

_FILTER_SLOTS = 1 << 18
"""More than a group has rows, and few enough to stay in the processor's cache."""
HASHES_PER_ROW = 2
"""For each row that a task has room for. A group that takes several rounds fills only half of that
room, and a hash needs 16 bytes at most."""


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

    def rows(
        self, read: Rounds, passes: int, by: str, skipped: Counter[str], distinct: bool = False
    ) -> Iterator[RatingRows]:
        """Before their repeats are settled. `by` names the column of times.

        Copies are looked for in `passes` readings, each of which holds its share of the hashes.
        With `distinct`, a review that is shown on every size of a product is one row.
        """
        blanks = None
        if self.withdraws:
            # Nearly every group is one round, which then need not be unpacked a second time.
            if len(first := list(islice(read(), 2))) == 1 == passes:
                read = partial(iter, first)
            del first
            blanks = _latest_blanks(read(), by)
        merged = self.merged.load() if self.merged else None

        def without(rows: RatingRows, reason: str, where: Mask) -> RatingRows:
            skipped[reason] += int(np.count_nonzero(where))
            return rows.without(where)

        for rows, copies in _in_passes(read, passes):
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
            if distinct:
                rows = rows.without(copies.among(rows))
            if len(rows.item):
                yield rows

    def fold(self, rounds: Iterable[RatingRows], by: str) -> Latest | None:
        return _fold(rounds, by, self.repeats, self.halvings_per_tick)


def _fold(
    rounds: Iterable[RatingRows], by: str, repeats: Repeats | None, halvings: float = 0.0
) -> Latest | None:
    """Between rounds only the rows that count are kept, so a user costs at most a row per item."""
    latest = None
    for rows in rounds:
        latest = keep_latest(rows, by, repeats, halvings, latest)
    return latest


def _latest_blanks(rounds: Iterable[RatingRows], by: str) -> RatingRows | None:
    def blanks() -> Iterator[RatingRows]:
        for rows in rounds:
            if len(at := np.flatnonzero(blank_rows(rows.columns))):
                times = {by: rows.columns[by][at]}
                yield RatingRows(rows.user.take(at), rows.item[at], times, rows.copies[at])

    if not (latest := _fold(blanks(), by, "latest")):
        return None
    users = latest.users.take(latest.user_places.astype(np.int64))
    return RatingRows(users, latest.item, {by: latest.column(by)}, np.ones(len(latest.item)))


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
        self._seen: Ints = np.zeros(0, np.int64)

    def among(self, rows: RatingRows) -> Mask:
        keys = combine([_key_without_item(rows), rows.item])
        fresh, is_copy = np.sort(keys), np.zeros(len(keys), bool)
        # Most groups hold no copy, which sorting shows five times faster than numbering.
        if not np.diff(fresh).all():
            is_copy[:] = True
            is_copy[number(keys)[1]] = False
        if len(seen := self._seen):
            is_copy |= seen.take(np.searchsorted(seen, keys), mode="clip") == keys
            fresh = np.sort(keys[~is_copy])
            fresh = np.insert(seen, np.searchsorted(seen, fresh), fresh)
        self._seen = fresh
        return is_copy


def _in_passes(read: Rounds, passes: int) -> Iterator[tuple[RatingRows, _Copies]]:
    """Each row once. Copies come in the same pass, whether or not their items are merged."""
    for share in range(passes):
        copies = _Copies()
        for rows in read():
            if passes > 1:
                rows = rows.without(_key_without_item(rows) % passes != share)
            yield rows, copies


def _key_without_item(rows: RatingRows) -> Ints:
    return combine([*ids.words(rows.user), *(one.view(np.int64) for one in rows.columns.values())])
