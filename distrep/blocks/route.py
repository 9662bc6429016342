"""Reads the input once, and sends each row towards the group of its user.

In a log that is grouped by item, users and items change places from here on.
"""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import Ints
from distrep.blocks import shuffle
from distrep.blocks.kernels import ids
from distrep.blocks.kernels.numbering import tally
from distrep.blocks.shuffle import Parcel
from distrep.blocks.sizing import TaskSizes
from distrep.io import arrow
from distrep.io.formats.source import Split
from distrep.io.inputs.log import RatingBatch
from distrep.io.inputs.side_tables import ProfileBatch
from distrep.io.meanings.classes import ClassColumn
from distrep.io.meanings.where import plain_text
from distrep.io.schema import DETAILS
from distrep.io.tally import Tally
from distrep.runtime.storage import Folder

_BOOLEANS = ("True", "False", "TRUE", "FALSE")
"""As pandas and spreadsheets write them. Other text keeps its case, since ids may differ by it."""
_USUAL_ID_BYTES = 24
"""The tails of long ids count as one more item for each this many bytes."""
_OTHER_BYTES = 24
"""Of a row as it is read, beside its ids."""

Send = Callable[..., Parcel]
Spellings = dict[str, dict[str, int]]
"""For each column of one batch, the rows of each spelling, in the order of its codes."""


@dataclass(frozen=True)
class RoutedRatings:
    """Batches that share codes for their items, until the items of the whole log are numbered."""

    columns: tuple[str, ...]
    """What each parcel of `ratings` holds after the user ids."""
    ratings: list[Parcel]
    item_codes: list[Parcel]
    """For each parcel of `ratings` in turn, a parcel for each item column, row for row."""
    item_ids: Parcel
    """The distinct items, each with its code, grouped by item."""
    spellings: list[Spellings]
    """For each parcel of `ratings`, those of its columns of categories."""


@dataclass(frozen=True)
class RoutedProfiles:
    parcel: Parcel
    """A user, then a code for each attribute column."""
    spellings: Spellings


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
    scratch: Folder,
    splits: Sequence[Split[Any]],
    task_sizes: TaskSizes,
    id_bytes: int,
    by_item: bool,
) -> Routed:
    """`splits` hold ratings or profiles."""
    router = _Router(scratch, task_sizes, by_item)
    for split in splits:
        for batch in split.read(task_sizes.batch_rows, row_bytes=id_bytes + _OTHER_BYTES):
            router.send(batch)
            del batch  # Or it is still held while the next one is decoded.
    router.list_items()
    return Routed(router.listed, router.profiles, router.tally)


class _Router:
    def __init__(self, scratch: Folder, task_sizes: TaskSizes, by_item: bool) -> None:
        self.listed: list[RoutedRatings] = []
        self.profiles: list[RoutedProfiles] = []
        self.tally = Tally()
        self._scratch, self._task_sizes, self._by_item = scratch, task_sizes, by_item
        self._items = ids.Dictionary()
        self._columns: tuple[str, ...] = ()
        self._ratings: list[Parcel] = []
        self._item_codes: list[Parcel] = []
        self._spellings: list[Spellings] = []

    def send(self, batch: RatingBatch | ProfileBatch) -> None:
        self.tally += batch.tally
        if isinstance(batch, RatingBatch) and batch.blanks:
            self.send(batch.blanks)
        if not len(batch.user):
            return
        grouped = None
        if batch.attributes:
            users, send = grouped = self._grouped(batch.user)
            parcel = send("profiles", [users, *(one.codes for one in batch.attributes.values())])
            self.profiles.append(RoutedProfiles(parcel, _count(batch.attributes)))
        if isinstance(batch, RatingBatch):
            if self._by_item or not grouped:
                grouped = self._grouped(batch.item if self._by_item else batch.user)
            self._send_ratings(batch, *grouped)
        held = max(len(self._items), self._items.text_bytes // _USUAL_ID_BYTES)
        if held > self._task_sizes.listed_items:
            self.list_items()

    def _send_ratings(self, batch: RatingBatch, users: ids.Ids, send: Send) -> None:
        columns = batch.columns | {name: one.codes for name, one in batch.categories.items()}
        if batch.details is not None:
            columns[DETAILS.name] = _hashed(batch.details, len(batch.user))
        self._columns = tuple(columns)
        self._ratings.append(send("ratings", [users, *columns.values()]))
        self._spellings.append(_count(batch.categories))
        for items in [batch.user] if self._by_item else batch.items:
            self._item_codes.append(send("codes", [self._items.encode(ids.from_arrow(items))]))

    def _grouped(self, column: pa.Array) -> tuple[ids.Ids, Send]:
        """The users, and what sends columns that are row for row with them to their groups."""
        users, count = ids.from_arrow(column), self._task_sizes.user_groups
        groups, spans = ids.groups_of(users, count), self._task_sizes.spans(count)
        return users, partial(
            shuffle.send, self._scratch, groups=groups, group_count=count, spans=spans
        )

    def list_items(self) -> None:
        """Send the items met so far to be numbered, and start again with none."""
        if self._ratings:
            items, self._items = self._items.distinct, ids.Dictionary()
            group_count = self._task_sizes.item_groups
            columns, groups = [items, np.arange(ids.size(items))], ids.groups_of(items, group_count)
            spans = self._task_sizes.spans(group_count)
            item_ids = shuffle.send(self._scratch, "listing", columns, groups, group_count, spans)
            self.listed.append(
                RoutedRatings(
                    self._columns, self._ratings, self._item_codes, item_ids, self._spellings
                )
            )
            self._ratings, self._item_codes, self._spellings = [], [], []


def _hashed(cells: Mapping[str, pa.Array], rows: int) -> Ints:
    """The same in any order of the columns, and however a program saved each value."""
    total = np.zeros(rows, np.int64)
    for name, column in cells.items():
        texts = arrow.as_text(column)
        if not pa.types.is_primitive(column.type):
            odd = arrow.mask_of(pc.ends_with(texts, ".0")) | arrow.among(texts, _BOOLEANS)
            texts = arrow.replaced(texts, odd, plain_text(arrow.where(odd, texts)))
        is_filled = arrow.filled(pc.binary_length(texts), 0) > 0
        total += ids.hashes(texts, zlib.crc32(name.encode())) * is_filled
    return total


def _count(columns: Mapping[str, ClassColumn]) -> Spellings:
    spellings = {}
    for name, column in columns.items():
        rows = tally(column.codes + 1, len(column.spellings) + 1)[1:]
        spellings[name] = dict(zip(column.spellings, rows.tolist(), strict=True))
    return spellings
