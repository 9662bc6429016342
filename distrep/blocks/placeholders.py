"""Notices one id that stands for many people, such as a store's name for anonymous reviewers.

Only a user's latest rating of an item counts, so all but a few of those people would be dropped.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from distrep.blocks.kernels import ids
from distrep.blocks.kernels.latest import Latest, RatingRows
from distrep.errors import InputError
from distrep.io.schema import RATING

# Fewer superseded ratings than either of these are too few to be worth stopping a run for.
_FEWEST_SUPERSEDED, _SHARE_OF_ROWS = 10, 0.001
# One person may well change a rating a few times.
_FEWEST_CONFLICTS = 5
# A shared id stands out: it holds much of what is superseded, and far more than the usual user.
_SHARE_OF_SUPERSEDED = 0.25
_TIMES_THE_OTHERS = 10


class Repeater(NamedTuple):
    """A user who gave each of their items several different ratings."""

    user: int | str
    superseded: int
    items: int


def least_superseded(rows: int) -> int:
    return max(_FEWEST_SUPERSEDED, int(_SHARE_OF_ROWS * rows))


def find_repeaters(
    latest: Latest, read: Callable[[], Iterable[RatingRows]], least: float
) -> list[Repeater]:
    """`read` gives all the rows that `latest` was made from, in parts."""
    users = len(latest.counts)
    given = np.zeros(users, np.int64)
    for rows in read():
        given += np.bincount(ids.places_among(latest.users, rows.user), minlength=users)
    superseded, ends, repeaters = given - latest.counts, np.cumsum(latest.counts), []
    for user in np.flatnonzero(superseded >= least).tolist():
        own = np.arange(ends[user] - latest.counts[user], ends[user])
        own = own[np.argsort(latest.item[own])]
        items, counted = latest.item[own], latest.column(RATING.name)[own]
        user_id, conflicts = latest.users.take(np.array([user])), np.zeros(len(own))
        for rows in read():
            theirs = ids.places_among(user_id, rows.user) == 0
            place = np.searchsorted(items, rows.item[theirs])
            differs = np.abs(rows.columns[RATING.name][theirs] - counted[place]) > 1e-9
            conflicts += np.bincount(place, differs, len(own))
        disputed = np.count_nonzero(conflicts)
        if conflicts.sum() >= max(_FEWEST_CONFLICTS, 2 * disputed):
            name = ids.to_arrow(user_id)[0].as_py()
            repeaters.append(Repeater(name, int(superseded[user]), len(own)))
    return repeaters


def refuse_placeholders(
    repeaters: Iterable[Repeater], superseded: int, users: int, accepted: Sequence[int | str]
) -> None:
    """Where everyone rates things again, as in a panel, nobody stands out."""
    ranked = sorted(repeaters, key=lambda one: (-one.superseded, one.user))
    superseded -= sum(one.superseded for one in ranked if one.user in accepted)
    for one in ranked:
        others = (superseded - one.superseded) / max(users - 1, 1)
        bar = max(_SHARE_OF_SUPERSEDED * superseded, _TIMES_THE_OTHERS * others)
        if one.user not in accepted and one.superseded >= bar:
            name = repr(one.user)
            raise InputError(
                f"The user {name} gave {one.superseded + one.items:,} ratings to {one.items:,} "
                f"item{'s' * (one.items > 1)}, many of them conflicting, so the id may stand for "
                "many people. Give "
                f"--anonymous-user {name} to count each of its rows as a rater of its own, or "
                f"--single-user {name} to count only its latest rating of each item.",
                user_ids=(name,),
            )
