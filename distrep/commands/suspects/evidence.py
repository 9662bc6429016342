"""Gathers what is known against each account, in order of the accounts' ids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints, starts_of
from distrep.blocks.accounts import first_accounts, id_texts
from distrep.blocks.build import Bucket
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, StoredColumn
from distrep.commands.suspects import suspicion
from distrep.commands.suspects.links import LINK
from distrep.commands.suspects.suspicion import Rings
from distrep.io.arrow import contiguous, from_numpy, mask_of, values_of
from distrep.io.meanings.ids import IdType
from distrep.io.meanings.times import DAY
from distrep.screening.cohorts import Matcher
from distrep.screening.incidents import Incidents
from distrep.screening.listing import Listing

MEMBER = np.dtype(
    [("account", np.int64), ("incident", np.int64), ("history", np.int64), ("share", np.float64)]
)
"""A rating that is in an incident. `share` is that of its rater's ratings in incidents."""

# The most that the task which writes the list holds for each link and for each member.
_LINK_BYTES, _MEMBER_BYTES = 240, 200


class IncidentRaters(NamedTuple):
    """Arrays of `MEMBER`, and what `suspicion` needs to judge them."""

    parts: list[Stored]
    expected: Floats
    least_shares: Floats
    """These two are by incident."""
    usual: Floats
    """The log's ratings, by their raters' history."""


def find_members(log: Log, incidents: Incidents) -> IncidentRaters:
    if not (matcher := incidents.screened.matcher):
        return IncidentRaters([], np.zeros(0), np.zeros(0), np.ones(suspicion.HISTORIES))
    found, listing, (low, high) = incidents.screened.cohorts, Listing.of(incidents.table), log.scale
    ratings = [
        values_of(contiguous(incidents.table[name])) for name in ("lowest", "mean", "highest")
    ]
    days = np.where(listing.starts, (listing.ends - listing.starts) / (DAY * 10**6), np.nan)
    shares = suspicion.least_shares(
        (np.array(ratings) - low) / (high - low or 1), days, found.supports["is_down"]
    )
    shares[found.by_moderator] = 0
    shares[suspicion.is_doubtful(found, days)] = np.inf
    files = zip(log.buckets, first_accounts(log), strict=False)
    tasks = [partial(_members, matcher, *file) for file in files]
    parts, usual = zip(*log.runner.run("find raters", tasks), strict=True)
    return IncidentRaters(list(parts), suspicion.by_chance(found), shares, np.sum(usual, axis=0))


def _members(matcher: Matcher, bucket: Bucket, first: int) -> tuple[Stored, Floats]:
    """Also returns the file's ratings by their raters' history."""
    counts, accounts, incidents = bucket.counts.load(), [], []
    for marked in matcher.read(bucket.blocks):
        rows = np.flatnonzero(marked.marks >= 0)
        starts = starts_of(counts[marked.users])
        accounts.append(marked.users.start + np.searchsorted(starts, rows, side="right") - 1)
        incidents.append(marked.marks[rows])
    places, histories = np.concatenate(accounts), suspicion.history_of(counts)
    members = np.empty(len(places), MEMBER)
    members["account"], members["incident"] = first + places, np.concatenate(incidents)
    members["history"] = histories[places]
    members["share"] = np.bincount(places)[places] / counts[places]
    usual = np.bincount(histories, counts, suspicion.HISTORIES).astype(np.float64)
    return Stored.save(bucket.blocks.scratch, "members", members), usual


@dataclass(frozen=True)
class Sources:
    """Where the evidence lies in scratch."""

    links: list[Stored]
    members: IncidentRaters
    users: list[StoredColumn]
    counts: list[Stored]
    firsts: Ints
    user_type: IdType
    restore: Callable[[pa.Array], pa.Array]
    anonymous: Sequence[str]

    @classmethod
    def of(
        cls, log: Log, links: list[Stored], members: IncidentRaters, anonymous: Sequence[str]
    ) -> Self:
        return cls(
            links,
            members,
            [bucket.users for bucket in log.buckets],
            [bucket.counts for bucket in log.buckets],
            first_accounts(log),
            log.input.user_type,
            log.restore_ids,
            anonymous,
        )

    @property
    def memory_bytes(self) -> int:
        """What it takes to hold all the evidence. That grows with the suspects, not the log."""
        links, members = (
            sum(p.shape[0] for p in kind) for kind in (self.links, self.members.parts)
        )
        return links * _LINK_BYTES + members * _MEMBER_BYTES

    def look_up(self, accounts: Ints) -> tuple[pa.Array, Ints]:
        """The ids and numbers of ratings of these accounts, which come in order."""
        ids, counts = [self.users[0].load()[:0]], [np.zeros(0, np.int64)]
        for file, own in enumerate(
            np.split(accounts, np.searchsorted(accounts, self.firsts[1:-1]))
        ):
            if len(own):
                places = own - self.firsts[file]
                ids.append(self.users[file].load().take(from_numpy(places)))
                counts.append(self.counts[file].load()[places])
        return pa.concat_arrays(ids), np.concatenate(counts)

    def are_anonymous(self, users: pa.Array) -> NDArray[np.bool_]:
        """The reader makes up an id for each row of `--anonymous-user`, which is no account."""
        found = np.zeros(len(users), bool)
        for name in self.anonymous:
            found |= mask_of(pc.starts_with(users, f"{name} #"))
        return found


@dataclass(frozen=True)
class Evidence:
    """Arrays by account, over the accounts that have a link or are behind an incident."""

    users: pa.Array
    ratings: Ints
    suspicion: Floats
    rings: Rings
    links: NDArray[Any]
    """Those that `rings.closest` refers to."""
    incident_starts: Ints
    incidents: Ints
    """Account a is behind `incidents[incident_starts[a]:incident_starts[a + 1]]`."""

    @classmethod
    def gather(cls, sources: Sources, incident_order: Ints) -> Self:
        """An account's incidents are listed by rising `incident_order`."""
        links, members = _load(sources.links, LINK), _load(sources.members.parts, MEMBER)
        incident, (_, expected, least_shares, usual) = members["incident"], sources.members
        blame = suspicion.blames(incident, members["history"], expected, usual)
        behind = (blame > suspicion.LEAST_BLAME) & (members["share"] >= least_shares[incident])
        incident, blame = incident[behind], blame[behind]

        named = np.r_[links["follower"], links["leader"], members["account"][behind]]
        accounts, places = np.unique(named, return_inverse=True)
        users, ratings = sources.look_up(accounts)
        # From here on accounts are numbered by id, so that ties fall the same way in any layout.
        by_id = values_of(pc.sort_indices(id_texts(users, sources.user_type))).astype(np.int64)
        users, ratings = users.take(from_numpy(by_id)), ratings[by_id]
        first, second, account = np.split(np.argsort(by_id)[places], [len(links), 2 * len(links)])

        is_account = ~sources.are_anonymous(users)[account]
        account, incident, blame = account[is_account], incident[is_account], blame[is_account]

        rings = suspicion.find_rings(len(users), first, second, links["similarity"])
        involved = suspicion.involvement(account, blame, ratings)
        return cls(
            sources.restore(users),
            ratings,
            suspicion.combined(suspicion.collusion(rings, links["shared"]), involved),
            rings,
            links,
            starts_of(np.bincount(account, minlength=len(users))),
            incident[np.lexsort((incident_order[incident], account))],
        )

    def incidents_of(self, account: int) -> list[int]:
        start, stop = self.incident_starts[account : account + 2]
        return self.incidents[start:stop].tolist()


def _load(parts: Sequence[Stored], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.concatenate([np.zeros(0, dtype), *(part.load() for part in parts)])
