"""Reads the input once, and sends each row towards the group of its user."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from distrep.blocks.kernels import ids
from distrep.blocks.kernels.numbering import tally
from distrep.blocks.shuffle import Parcel, send
from distrep.blocks.sizing import TaskSizes
from distrep.io.formats.source import Split
from distrep.io.log import RatingBatch
from distrep.io.meanings.classes import ClassColumn
from distrep.io.side_tables import ProfileBatch
from distrep.io.tally import Tally
from distrep.runtime.storage import Folder

_USUAL_ID_BYTES = 24
_OTHER_BYTES = 24
"""Of a row as it is read, beside its ids."""


@dataclass(frozen=True)
class RoutedRatings:
    """Batches that share codes for their items, until the items of the whole log are numbered."""

    columns: tuple[str, ...]
    """What each parcel of `ratings` holds after the user ids."""
    ratings: list[Parcel]
    item_codes: list[Parcel]
    """Row for row with `ratings`."""
    item_ids: Parcel
    """The distinct items, each with its code, grouped by item."""


@dataclass(frozen=True)
class RoutedProfiles:
    parcel: Parcel
    """A user, then a code for each attribute column."""
    spellings: dict[str, dict[str, int]]
    """For each attribute column, the rows of each spelling, in the order of the codes."""


@dataclass(frozen=True)
class Routed:
    ratings: list[RoutedRatings]
    profiles: list[RoutedProfiles]
    tally: Tally

    def __add__(self, other: "Routed") -> "Routed":
        profiles = self.profiles + other.profiles
        return Routed(self.ratings + other.ratings, profiles, self.tally + other.tally)


def nothing_routed() -> Routed:
    return Routed([], [], Tally())


def route(
    scratch: Folder, splits: Sequence[Split[Any]], task_sizes: TaskSizes, id_bytes: int
) -> Routed:
    """`splits` hold ratings or profiles."""
    router = _Router(scratch, task_sizes)
    for split in splits:
        for batch in split.read(task_sizes.batch_rows, row_bytes=id_bytes + _OTHER_BYTES):
            router.send(batch)
            del batch  # Or it is still held while the next one is decoded.
    router.list_items()
    return Routed(router.listed, router.profiles, router.tally)


class _Router:
    def __init__(self, scratch: Folder, task_sizes: TaskSizes) -> None:
        self.listed: list[RoutedRatings] = []
        self.profiles: list[RoutedProfiles] = []
        self.tally = Tally()
        self._scratch, self._task_sizes = scratch, task_sizes
        self._items = ids.Dictionary()
        self._columns: tuple[str, ...] = ()
        self._ratings: list[Parcel] = []
        self._item_codes: list[Parcel] = []

    def send(self, batch: RatingBatch | ProfileBatch) -> None:
        self.tally += batch.tally
        if not len(batch.user):
            return
        users, group_count = ids.from_arrow(batch.user), self._task_sizes.user_groups
        groups = ids.groups_of(users, group_count)
        by_user = partial(send, self._scratch, groups=groups, group_count=group_count)
        if batch.attributes:
            parcel = by_user("profiles", [users, *(c.codes for c in batch.attributes.values())])
            spellings = {name: _count(column) for name, column in batch.attributes.items()}
            self.profiles.append(RoutedProfiles(parcel, spellings))
        if isinstance(batch, RatingBatch):
            self._columns = tuple(batch.columns)
            self._ratings.append(by_user("ratings", [users, *batch.columns.values()]))
            del users
            codes = self._items.encode(ids.from_arrow(batch.item))
            self._item_codes.append(by_user("codes", [codes]))
        held = max(len(self._items), self._items.text_bytes // _USUAL_ID_BYTES)
        if held > self._task_sizes.listed_items:
            self.list_items()

    def list_items(self) -> None:
        """Send the items met so far to be numbered, and start again with none."""
        if self._ratings:
            items, self._items = self._items.distinct, ids.Dictionary()
            group_count = self._task_sizes.item_groups
            columns, groups = [items, np.arange(ids.size(items))], ids.groups_of(items, group_count)
            item_ids = send(self._scratch, "listing", columns, groups, group_count)
            self.listed.append(
                RoutedRatings(self._columns, self._ratings, self._item_codes, item_ids)
            )
            self._ratings, self._item_codes = [], []


def _count(column: ClassColumn) -> dict[str, int]:
    rows = tally(column.codes + 1, len(column.spellings) + 1)[1:]
    return dict(zip(column.spellings, rows.tolist(), strict=True))
