"""Finds each item in the previous ranking.

Both runs' ids are regrouped by hash, so that many tasks share the join and each of its hash tables
fits the processor's cache.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from distrep.arrays import Ints
from distrep.blocks.items import Items
from distrep.blocks.kernels import ids
from distrep.blocks.log import Log
from distrep.blocks.regroup import regroup
from distrep.blocks.shuffle import Delivery, Parcel, send
from distrep.blocks.stored import Stored, StoredColumn
from distrep.errors import InputError
from distrep.io.arrow import contiguous, filled, from_numpy
from distrep.ranking.published import group_starts, open_items, read_column
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder

logger = logging.getLogger(__name__)

ABSENT = -1
"""The row of an item that a ranking lacks."""
# With their hash table, this many items take about a megabyte of cache.
_GROUP_ITEMS = 20_000

_Sender = Callable[[pa.Array, Ints], Parcel]


class Places(NamedTuple):
    """Where the items stood in the previous ranking."""

    rows: Ints
    """By this run's item code: the row of the earlier `items.parquet`, or `ABSENT`."""
    ranks: Ints
    """By that row, and 0 for no rank. One more 0 follows, which `ABSENT` indexes."""


@dataclass(frozen=True)
class Previous:
    run: Run
    item_count: int
    matches: list[Stored]
    """Each holds some item codes, and their earlier rows."""

    def load(self) -> Places:
        return Places(self._rows(), self._column("rank"))

    def ratings(self) -> Ints:
        """How many each item had, by this run's item code."""
        return self._column("ratings")[self._rows()]

    def _rows(self) -> Ints:
        rows = np.full(self.item_count, ABSENT)
        for match in self.matches:
            codes, found = match.load()
            rows[codes] = found
        return rows

    def _column(self, name: str) -> Ints:
        return np.append(filled(read_column(self.run, name), 0), 0)


def find_previous(log: Log, run: Run | None) -> Previous | None:
    if run is None:
        return None
    try:
        return _join(log, Run(run.folder))
    except InputError:
        logger.warning("The items of run %s cannot be read, so it is passed over", run.id)
        return None


def _join(log: Log, run: Run) -> Previous:
    items, scratch, runner = log.items, log.scratch, log.runner
    groups = ceil(items.count / _GROUP_ITEMS)
    with open_items(run) as file:
        row_groups = range(file.num_row_groups)
    sender = partial(_send, scratch, groups, log.task_sizes.spans(groups))
    tasks = [partial(_send_current, sender, part) for part in items.parts]
    tasks += [partial(_send_earlier, sender, items, run, index) for index in row_groups]
    parcels, most_rows = runner.run("group previous ranks", tasks), log.task_sizes.bucket_rows
    sent, first_code = [], 0
    for parcel in parcels[: len(items.parts)]:
        sent.append(parcel.with_constant(first_code))
        first_code += int(parcel.counts.sum())
    current = regroup(runner, scratch, sent, most_rows)
    earlier = regroup(runner, scratch, parcels[len(items.parts) :], most_rows)
    shares = current.shares(runner.slots, most_rows, current.sizes + earlier.sizes)
    joins = [partial(_match, scratch, current[share], earlier[share]) for share in shares]
    matches = runner.run("previous ranks", joins)
    current.discard()
    earlier.discard()
    return Previous(run, items.count, matches)


def _send_current(sender: _Sender, part: StoredColumn) -> Parcel:
    column = part.load()
    return sender(column, np.arange(len(column)))


def _send_earlier(sender: _Sender, items: Items, run: Run, index: int) -> Parcel:
    with open_items(run) as file:
        column = contiguous(file.read_row_group(index, ["item"], use_threads=False)["item"])
        rows = np.arange(*group_starts(file)[index : index + 2])
    # One new id such as "x7" turns a text file's integer ids into text, so read them as today's.
    column, unreadable = items.id_type.read(column, "items.parquet")
    if unreadable is not None:
        readable = np.flatnonzero(~unreadable)
        column, rows = column.take(from_numpy(readable)), rows[readable]
    return sender(column, rows)


def _send(
    scratch: Folder, groups: int, spans: tuple[int, ...], column: pa.Array, rows: Ints
) -> Parcel:
    keys = ids.from_arrow(column)
    return send(scratch, "ranked", [keys, rows], ids.groups_of(keys, groups), groups, spans)


def _match(scratch: Folder, current: Sequence[Parcel], earlier: Sequence[Parcel]) -> Stored:
    now, before = Delivery(scratch, current), Delivery(scratch, earlier)
    matches = []
    for group in range(len(now.counts)):
        codes = now.integers(1, group) + now.integers(2, group)
        places = ids.places_among(now.ids(group), before.ids(group))
        found = places < len(codes)
        matches.append(np.stack([codes[places[found]], before.integers(1, group)[found]]))
    return Stored.save(scratch, "matches", np.concatenate(matches, axis=1))
