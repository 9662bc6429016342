"""Reads the input once, and sends each row towards the group of its user."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from distrep.engine.regroup.layout import Layout
from distrep.engine.scratch.shuffle import Parcel, send
from distrep.maths.arrays import Codes
from distrep.maths.columns import ids
from distrep.maths.columns.ids import Ids
from distrep.readers.classes import ClassColumn
from distrep.readers.lookups import ProfileBatch
from distrep.readers.ratings import RatingBatch
from distrep.readers.source import Split
from distrep.readers.tally import Tally
from distrep.storage import Folder

# The columns of a parcel of ratings.
USER, RATING, TIME = range(3)


@dataclass(frozen=True)
class RoutedRatings:
    ratings: Parcel
    item_codes: Parcel
    """Row for row with `ratings`. Until items are numbered, the codes are this batch's own."""
    item_ids: Parcel
    """The batch's distinct items, each with its code, grouped by item."""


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
    scratch: Folder, split: Split[RatingBatch] | Split[ProfileBatch], layout: Layout
) -> Routed:
    routed = nothing_routed()
    for batch in split.read(layout.batch_rows):
        routed += _route_batch(scratch, batch, layout)
        del batch  # Or it is still held while the next one is decoded.
    return routed


def _route_batch(scratch: Folder, batch: RatingBatch | ProfileBatch, layout: Layout) -> Routed:
    routed = Routed([], [], batch.tally)
    if len(batch.user):
        users = ids.from_arrow(batch.user)
        groups = ids.groups_of(users, layout.user_groups)
        if isinstance(batch, RatingBatch):
            routed.ratings.append(_send_ratings(scratch, batch, users, groups, layout))
        if batch.attributes:
            routed.profiles.append(_send_profiles(scratch, batch.attributes, users, groups, layout))
    return routed


def _send_ratings(
    scratch: Folder, batch: RatingBatch, users: Ids, groups: Codes, layout: Layout
) -> RoutedRatings:
    time = np.zeros(len(groups), np.int64) if batch.time is None else batch.time
    ratings = send(scratch, "ratings", [users, batch.rating, time], groups, layout.user_groups)
    codes, items = ids.encode(ids.from_arrow(batch.item))
    item_codes = send(scratch, "codes", [codes], groups, layout.user_groups)
    listing = [items, np.arange(ids.size(items))]
    item_groups = ids.groups_of(items, layout.item_groups)
    item_ids = send(scratch, "listing", listing, item_groups, layout.item_groups)
    return RoutedRatings(ratings, item_codes, item_ids)


def _send_profiles(
    scratch: Folder, columns: Mapping[str, ClassColumn], users: Ids, groups: Codes, layout: Layout
) -> RoutedProfiles:
    codes = [column.codes for column in columns.values()]
    parcel = send(scratch, "profiles", [users, *codes], groups, layout.user_groups)
    return RoutedProfiles(parcel, {name: _count(column) for name, column in columns.items()})


def _count(column: ClassColumn) -> dict[str, int]:
    rows = np.bincount(column.codes + 1, minlength=len(column.spellings) + 1)[1:]
    return dict(zip(column.spellings, rows.tolist(), strict=True))
