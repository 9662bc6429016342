"""Finds the pairs of accounts that `lockstep` links, as tasks that exchange rows through scratch.

    keys     each file's accounts send their keys, grouped by key
    match    each key's accounts are paired with its leaders, and the pairs go to the followers
    choose   each follower keeps a few leaders, and asks their files for their ratings
    lend     the files answer
    compare  each follower is compared with its leaders

Accounts are numbered through the files. A portion is a run of one file's accounts that is so
short that whatever is sent to it fits in memory.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from math import ceil

import numpy as np

from distrep.arrays import Codes, Ints, pooled, starts_of
from distrep.blocks.accounts import first_accounts, id_hashes
from distrep.blocks.build import Bucket
from distrep.blocks.files import BlockFile
from distrep.blocks.kernels.numbering import spread
from distrep.blocks.log import Log, add_each
from distrep.blocks.shuffle import Delivery, Parcel, addressed, send
from distrep.blocks.sizing import even_runs
from distrep.blocks.stored import Stored, discard
from distrep.commands.suspects import lockstep
from distrep.commands.suspects.lockstep import Histories, Keyed, KeyLeaders, Pairs
from distrep.commands.suspects.twins import redundant_items
from distrep.io.meanings.ids import IdType
from distrep.runtime.storage import Folder

LINK = np.dtype(
    [
        ("follower", np.int64),
        ("leader", np.int64),
        ("similarity", np.float64),
        ("shared", np.int32),
        ("rarest", np.int32),
    ]
)
"""`shared` counts the items that both rated on one side, and `rarest` is the code of one."""

# An account may be sent 36 pairs for each of its ratings, and pairs are smaller than input rows.
_ROWS_PER_PORTION_RATING = 18
# Keys are made and matched in waves, so that they take little more scratch than the input did.
_WAVE_KEYS_PER_RATING = 2
# A group's keys are numbered within the processor's cache.
_GROUP_KEYS, _MOST_FAST_GROUPS = 60_000, 1024
KEY_BYTES_PER_RATING = 18 * _WAVE_KEYS_PER_RATING


@dataclass(frozen=True)
class _LinkSearch:
    """What every task of the search is given."""

    scratch: Folder
    scale: tuple[float, float]
    user_type: IdType
    ratings: int
    most_rows: int
    files: Ints
    """Each file's first account, and then the number of accounts."""
    portions: Ints
    """The same, for each portion."""
    voters: Stored
    hashes: Stored

    def portions_of(self, file: int) -> slice:
        return slice(*np.searchsorted(self.portions, self.files[file : file + 2]).tolist())

    def send_to(self, firsts: Ints, kind: str, columns: Sequence[Ints]) -> Parcel:
        """Address rows to the file or the portion that holds the account in their first column."""
        groups = np.searchsorted(firsts, columns[0], side="right").astype(np.int32) - 1
        return send(self.scratch, kind, columns, groups, len(firsts) - 1)

    def rounds(self, parcels: Sequence[Parcel]) -> list[list[Parcel]]:
        """The parcels that hold any row, as many at a time as fit in memory."""
        filled = [parcel for parcel in parcels if parcel.counts.any()]
        sizes = np.array([parcel.counts.sum() for parcel in filled])
        if sizes.sum() <= self.most_rows:
            return [filled] if filled else []
        return [filled[run] for run in even_runs(sizes, 1, self.most_rows)]

    def each_group(
        self, parcels: Sequence[Parcel], columns: int
    ) -> Iterator[tuple[int, list[Ints]]]:
        """The place and the columns of each group that holds any row."""
        sizes = _sizes(parcels)
        for run in even_runs(sizes, 1, self.most_rows):
            if sizes[run].any():
                wanted = [parcel for parcel in addressed(parcels, run) if parcel.counts.any()]
                delivery = Delivery(self.scratch, wanted)
                for group in np.flatnonzero(sizes[run]).tolist():
                    yield run.start + group, [delivery.integers(c, group) for c in range(columns)]

    def discard(self, parcels: Iterable[Parcel]) -> None:
        discard(self.scratch, [parcel.name for parcel in parcels])


def find_links(log: Log) -> list[Stored]:
    """Arrays of `LINK`. No pair is in them twice."""
    search, keys = _survey(log)
    waves = ceil(keys / (_WAVE_KEYS_PER_RATING * search.ratings))
    pairs = [
        parcel
        for wave in range(waves)
        for parcel in _pair_by_key(log, search, (wave, waves), ceil(keys / waves))
    ]
    if not pairs:
        return []

    runs = even_runs(sizes := _sizes(pairs), log.runner.slots, search.most_rows)
    tasks = [partial(_choose, search, r.start, addressed(pairs, r)) for r in runs if sizes[r].any()]
    chosen, requests = zip(*log.runner.run("choose", tasks), strict=True)
    search.discard(pairs)

    lending = [
        partial(_lend, search, file, log.buckets[file], addressed(requests, file))
        for file in np.flatnonzero(_sizes(requests)).tolist()
    ]
    lent = list(chain(*log.runner.run("lend", lending)))
    search.discard(requests)

    comparing, sizes = [], _sizes(chosen)
    for file, bucket in enumerate(log.buckets):
        if sizes[own := search.portions_of(file)].any():
            parcels = addressed(chosen, own), addressed(lent, own)
            comparing.append(partial(_compare, search, file, bucket, *parcels))
    links = list(chain(*log.runner.run("compare", comparing)))
    search.discard([*chosen, *lent])
    return links


def _sizes(parcels: Sequence[Parcel]) -> Ints:
    return np.sum([parcel.counts for parcel in parcels], axis=0)


def _histories(bucket: Bucket, scale: tuple[float, float]) -> Histories:
    entries, start = pooled(bucket.blocks.ratings, np.int64), 0
    for block, _ in bucket.blocks:
        lockstep.read_entries(block, scale, entries[start : start + block.ratings])
        start += block.ratings
    return Histories(starts_of(bucket.counts.load()), entries)


def _survey(log: Log) -> tuple[_LinkSearch, int]:
    """Count who cast each vote, and cut the portions. Also returns the most keys there can be."""
    files, most_rows = first_accounts(log), log.task_sizes.bucket_rows
    portion = max(most_rows // _ROWS_PER_PORTION_RATING, 1)
    visit = partial(_count, log.items.count, log.scale, portion)
    voters, keys, cuts = log.sweep("count votes", visit, add_each, log.buckets, files.tolist())
    items = log.items.as_read()
    disliked, liked = (id_hashes(items, log.items.id_type, seed) for seed in (1, 2))
    voters[redundant_items(log, voters, liked).repeat(2)] = 0
    search = _LinkSearch(
        scratch=log.scratch,
        scale=log.scale,
        user_type=log.input.user_type,
        ratings=sum(file.ratings for file in log.files),
        most_rows=max(most_rows // 2, 1),
        files=files,
        portions=np.concatenate([*cuts, files[-1:]]),
        voters=log.share(voters),
        hashes=log.share(lockstep.vote_hashes(disliked, liked, voters)),
    )
    return search, keys


def _count(
    items: int,
    scale: tuple[float, float],
    portion: int,
    _: list[BlockFile],
    buckets: list[Bucket],
    firsts: list[int],
) -> tuple[Codes, int, list[Ints]]:
    voters, keys, cuts = np.zeros(2 * items, np.int32), 0, []
    for bucket, first in zip(buckets, firsts, strict=True):
        starts, entries = _histories(bucket, scale)
        lockstep.count_voters(entries, voters)
        keys += int(lockstep.most_keys(np.diff(starts)).sum())
        cuts.append(first + _cuts(starts, portion)[:-1])
    return voters, keys, cuts


def _cuts(starts: Ints, limit: int) -> Ints:
    """Cut rows with these running totals into runs that pass `limit` by their last row at most."""
    inner = np.searchsorted(starts, np.arange(0, starts[-1], limit))
    return np.unique(np.r_[0, inner, len(starts) - 1])


def _pair_by_key(log: Log, search: _LinkSearch, wave: tuple[int, int], keys: int) -> list[Parcel]:
    fast = min(ceil(keys / _GROUP_KEYS), _MOST_FAST_GROUPS)
    groups = max(ceil(2 * keys / search.most_rows), log.runner.slots, fast)
    making = [partial(_send_keys, search, wave, groups, *file) for file in enumerate(log.buckets)]
    parcels = list(chain(*log.runner.run("make keys", making)))
    if not parcels:
        return []
    runs = even_runs(_sizes(parcels), log.runner.slots, search.most_rows)
    matching = [partial(_match, search, addressed(parcels, run)) for run in runs]
    pairs = list(chain(*log.runner.run("match keys", matching)))
    search.discard(parcels)
    return pairs


def _send_keys(
    search: _LinkSearch, wave: tuple[int, int], groups: int, file: int, bucket: Bucket
) -> list[Parcel]:
    histories, hashes = _histories(bucket, search.scale), search.hashes.load()
    sizes = np.diff(histories.starts)
    precedence = lockstep.precedence_of(sizes, id_hashes(bucket.users.load(), search.user_type))
    before, parcels = starts_of(lockstep.most_keys(sizes)), []
    for first, last in pairwise(_cuts(before, search.most_rows).tolist()):
        keys, owners = (pooled(before[last] - before[first], np.int64) for _ in range(2))
        if count := lockstep.make_keys(histories, (first, last), hashes, wave, keys, owners):
            keys, owners = keys[:count], owners[:count]
            places = precedence.take(owners, out=pooled(count, np.int64), mode="clip")
            owners += search.files[file]
            columns = Keyed(keys, owners, places)
            parcels.append(send(search.scratch, "keys", columns, spread(keys, groups), groups))
    return parcels


def _keyed(search: _LinkSearch, parcels: Sequence[Parcel]) -> Iterator[Keyed]:
    return (Keyed(*columns) for _, columns in search.each_group(parcels, len(Keyed._fields)))


def _match(search: _LinkSearch, parcels: Sequence[Parcel]) -> list[Parcel]:
    """Only a group with a very common key takes several rounds. It is read once for its leaders."""
    rounds, leaders, sent = search.rounds(parcels), KeyLeaders.none(), []
    if len(rounds) > 1:
        for rows in chain.from_iterable(_keyed(search, some) for some in rounds):
            leaders = lockstep.leaders_among(rows, leaders)
    for some in rounds:
        pairs = [lockstep.follow(rows, leaders) for rows in _keyed(search, some)]
        columns = [np.concatenate(parts) for parts in zip(*pairs, strict=True)]
        if len(columns[0]):
            sent.append(search.send_to(search.portions, "pairs", columns))
    return sent


def _choose(
    search: _LinkSearch, first_portion: int, pairs: Sequence[Parcel]
) -> tuple[Parcel, Parcel]:
    """The pairs to compare, by the follower's portion; and who is wanted where, by their file."""
    chosen, requests = [], []
    for place, columns in search.each_group(pairs, len(Pairs._fields)):
        followers, leaders, holders = lockstep.choose(Pairs(*columns))
        wanted = np.unique(leaders)
        chosen.append((followers, leaders, holders))
        requests.append((wanted, np.full(len(wanted), first_portion + place)))
    return (
        search.send_to(search.portions, "chosen", list(np.hstack(chosen))),
        search.send_to(search.files, "requests", list(np.hstack(requests))),
    )


def _lend(
    search: _LinkSearch, file: int, bucket: Bucket, requests: Sequence[Parcel]
) -> list[Parcel]:
    histories, groups, sent = _histories(bucket, search.scale), len(search.portions) - 1, []
    for some in search.rounds(requests):
        delivery = Delivery(search.scratch, some)
        leaders, portions = delivery.integers(0), delivery.integers(1).astype(np.int32)
        places = leaders - search.files[file]
        sizes = histories.starts[places + 1] - histories.starts[places]
        for ends in pairwise(_cuts(starts_of(sizes), search.most_rows)):
            run = slice(*ends)
            columns = leaders[run].repeat(sizes[run]), lockstep.entries_of(histories, places[run])
            to = portions[run].repeat(sizes[run])
            sent.append(send(search.scratch, "lent", columns, to, groups))
    return sent


def _lent(owners: Ints, entries: Ints, leaders: Ints) -> tuple[Histories, Ints]:
    """The ratings that one portion was lent, and the place of each of `leaders` among them.

    Each leader's ratings lie together, and come once.
    """
    starts = np.flatnonzero(np.diff(owners, prepend=-1, append=-1))
    order = np.argsort(lenders := owners[starts[:-1]])
    return Histories(starts, entries), order[np.searchsorted(lenders, leaders, sorter=order)]


def _compare(
    search: _LinkSearch, file: int, bucket: Bucket, chosen: Sequence[Parcel], lent: Sequence[Parcel]
) -> list[Stored]:
    histories, found = _histories(bucket, search.scale), []
    votes = search.voters.load(), search.hashes.load(), np.full(search.voters.shape, -1, np.int8)
    totals = search.ratings, int(search.files[-1])
    portions = zip(search.each_group(chosen, 3), search.each_group(lent, 2), strict=True)
    for (_, (followers, leaders, holders)), (_, (owners, entries)) in portions:
        own = followers - search.files[file]
        overlaps = lockstep.compare(histories, own, *_lent(owners, entries, leaders), votes)
        links = np.empty(len(own), LINK)
        links["follower"], links["leader"] = followers, leaders
        links["similarity"] = lockstep.similarities(overlaps, holders, *totals)
        links["shared"], links["rarest"] = overlaps.shared, lockstep.item_of(overlaps.rarest)
        if len(links := links[links["similarity"] > 0]):
            found.append(Stored.save(search.scratch, "links", links))
    return found
