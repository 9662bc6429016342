"""Adds a campaign's ratings to a prepared log, whose own files are shared and left untouched."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from distrep.arrays import Floats, Ints
from distrep.blocks.accounts import with_accounts
from distrep.blocks.build import Bucket
from distrep.blocks.files import COUNTS, ITEM, BlockFile, Columns
from distrep.blocks.log import Log
from distrep.blocks.profiles import Attribute, Members
from distrep.blocks.sizing import even_runs
from distrep.blocks.stored import Stored, StoredColumn
from distrep.classes import Cell, pool
from distrep.commands.attack.campaigns import DIRECTIONS, Campaign, uniforms
from distrep.commands.attack.settings import BY_EXISTING_USERS, Profile
from distrep.commands.attack.targets import UserBlock, UserReader
from distrep.io.schema import PLAIN, RATING, ROWS, TIME, WEIGHT
from distrep.runtime.storage import Folder

OWN_CLASS = "(attackers)"

_MEMBER_STREAM, _TIME_STREAM = 1, 2
"""Who joins and when are drawn independently, and apart from the time of the burst."""
# A key's exponent and first five bits make its bin. Keys lie between 2⁻¹¹⁵ and 1.
_BIN_SHIFT, _FIRST_BIN, _BINS = 47, (1023 - 115) << 5, 115 << 5


class Attacked(NamedTuple):
    log: Log
    accounts: int
    ratings: int


def inject(log: Log, campaign: Campaign, weight: float) -> Attacked:
    """`weight` is given to each added rating, if the log has a column of weights."""
    adding = _add_brigade if campaign.scenario.attack in BY_EXISTING_USERS else _add_accounts
    attacked, accounts = adding(log, campaign, weight)
    items = log.items
    if campaign.scenario.targets == "new":
        no_id = pa.nulls(1, items.parts[0].load().type)
        part = StoredColumn.save(log.scratch, "items", no_id)
        items = replace(items, parts=[*items.parts, part], count=items.count + 1)
    attacked = with_accounts(attacked, attacked.buckets, items)
    return Attacked(attacked, accounts, attacked.size - log.size)


def _columns(items: Ints, ratings: Floats, times: Ints, weight: float) -> Columns:
    weights = np.full(len(items), weight)
    once = {ROWS.name: np.ones(len(items)), PLAIN.name: ratings}
    return {ITEM: items, RATING.name: ratings, TIME.name: times, WEIGHT.name: weights, **once}


def _add_accounts(log: Log, campaign: Campaign, weight: float) -> tuple[Log, int]:
    """New accounts go in buckets of their own, after the log's."""
    sizes = campaign.block_sizes()
    runs = even_runs(sizes * campaign.ratings_each, log.runner.slots, log.task_sizes.bucket_rows)
    write = partial(_write_accounts, log.scratch, list(log.files[0].columns), campaign, weight)
    made = log.runner.run("add accounts", [partial(write, range(len(sizes))[run]) for run in runs])
    buckets, cells = zip(*made, strict=True)
    attributes = {
        name: _with_members(name, attribute, campaign.scenario.profile, list(cells))
        for name, attribute in log.attributes.items()
    }
    attacked = replace(log, buckets=[*log.buckets, *buckets], attributes=attributes)
    if not attributes:
        for stored in cells:
            stored.discard()
    return attacked, int(sizes.sum())


def _write_accounts(
    scratch: Folder, names: list[str], campaign: Campaign, weight: float, blocks: range
) -> tuple[Bucket, Stored]:
    """The accounts have no ids, and are all in one cell of any attribute."""

    def block(index: int) -> Columns:
        items, ratings, times = campaign.block(index)
        columns = {COUNTS: np.full(len(items), campaign.ratings_each)}
        columns |= _columns(items.ravel(), ratings.ravel(), times.ravel(), weight)
        return {name: columns[name] for name in names}

    file = BlockFile.write(scratch, map(block, blocks))
    users = StoredColumn.save(scratch, "users", pa.nulls(file.users))
    counts = Stored.save(scratch, "counts", np.full(file.users, campaign.ratings_each, np.int32))
    bucket = Bucket(file, users, counts, {}, integer_like=True, has_profiles=False)
    return bucket, Stored.save(scratch, "cells", np.zeros(file.users, np.uint8))


def _with_members(name: str, old: Attribute, profile: Profile, cells: list[Stored]) -> Attribute:
    """Classes are pooled again, as they would be if the accounts had been in the users table."""
    cell = _declared(old.cell_sizes, old.classes.minimum, profile)
    sizes = Counter(old.cell_sizes) + Counter({cell: sum(stored.shape[0] for stored in cells)})
    classes = pool(name, sizes, old.classes.minimum)
    places = np.zeros(len(old.classes.names), np.int32)
    for known, index in old.classes.index_of.items():
        places[index] = classes.index_of[known]
    members = [replace(part, class_of_cell=places[part.class_of_cell]) for part in old.members]
    members += [Members(stored, np.array([classes.index_of[cell]], np.int32)) for stored in cells]
    return replace(old, classes=classes, cell_sizes=sizes, members=members)


def _declared(sizes: Mapping[Cell, int], minimum: int, profile: Profile) -> Cell:
    if profile in ("none", "own"):
        return (OWN_CLASS if profile == "own" else None,) * len(next(iter(sizes)))
    named = sorted(
        (size, cell) for cell, size in sizes.items() if size >= minimum and None not in cell
    )
    return named[-1 if profile == "largest" else 0][1]


@dataclass(frozen=True)
class _Brigade:
    """Draws existing users by activity, by sequential Poisson sampling (Ohlsson 1998).

    For each target, a user's key is a uniform number over their count of ratings. Those with the
    lowest keys join, unless they have rated the target already. Framers need long histories, so for
    them the count is squared.
    """

    campaign: Campaign
    reader: UserReader

    def count_keys(self, bucket: Bucket) -> Ints:
        """By target and bin."""
        counts = np.zeros((len(self.reader.items), _BINS), np.int64)
        for block in self.reader.read(bucket):
            for target, _, keys in self._keys(block):
                counts[target] += np.bincount(_bin_of(keys), minlength=_BINS)
        return counts

    def keys_in(self, bins: Ints, bucket: Bucket) -> list[Floats]:
        """By target, the keys in its one bin."""
        found: list[list[Floats]] = [[] for _ in bins]
        for block in self.reader.read(bucket):
            for target, _, keys in self._keys(block):
                found[target].append(keys[_bin_of(keys) == bins[target]])
        return [np.concatenate(parts) for parts in found]

    def write(self, bounds: Floats, weight: float, bucket: Bucket) -> tuple[Bucket, int]:
        """The bucket with the ratings of those whose keys are within bounds, and their number."""
        old, counts = bucket.blocks, []

        def blocks() -> Iterator[Columns]:
            for block in self.reader.read(bucket, *old.columns):
                columns = self._joined(block, bounds, weight)
                counts.append(columns[COUNTS].astype(np.int32))
                yield columns

        file = BlockFile.write(old.scratch, blocks())
        now = np.concatenate(counts)
        joined = replace(bucket, blocks=file, counts=Stored.save(old.scratch, "counts", now))
        return joined, int(np.count_nonzero(now != bucket.counts.load()))

    def _joined(self, block: UserBlock, bounds: Floats, weight: float) -> Columns:
        campaign, counts = self.campaign, block.columns[COUNTS]
        chosen = [users[keys <= bounds[target]] for target, users, keys in self._keys(block)]
        fractions = [
            self._uniforms(block.users[users], target, _TIME_STREAM)
            for target, users in enumerate(chosen)
        ]
        users = np.concatenate(chosen)
        targets = np.repeat(np.arange(len(chosen)), [len(some) for some in chosen])
        times = campaign.periods.times(targets, np.concatenate(fractions))
        added = _columns(campaign.targets.items[targets], campaign.ratings[targets], times, weight)
        ends = np.cumsum(counts)[users]
        return {COUNTS: counts + np.bincount(users, minlength=len(counts))} | {
            name: np.insert(values, ends, added[name])
            for name, values in block.columns.items()
            if name != COUNTS
        }

    def _keys(self, block: UserBlock) -> Iterator[tuple[int, Ints, Floats]]:
        """For each target, the users who have not rated it, and their keys."""
        counts = block.columns[COUNTS] ** (2.0 if self.campaign.scenario.attack == "framing" else 1)
        for target in range(len(self.reader.items)):
            users = np.delete(np.arange(len(counts)), block.raters[block.targets == target])
            drawn = self._uniforms(block.users[users], target, _MEMBER_STREAM)
            yield target, users, drawn / counts[users]

    def _uniforms(self, users: Ints, target: int, stream: int) -> Floats:
        direction = DIRECTIONS.index(self.campaign.scenario.direction)
        return uniforms(users, self.campaign.seed, stream, direction, target)


def _bin_of(keys: Floats) -> Ints:
    return (keys.view(np.int64) >> _BIN_SHIFT) - _FIRST_BIN


def _add_brigade(log: Log, campaign: Campaign, weight: float) -> tuple[Log, int]:
    """A histogram finds the bin of each target's last member, so no task holds all the keys."""
    runner = log.runner
    brigade = _Brigade(campaign, UserReader(campaign.targets.items, log.input.user_type))
    counts = runner.reduce("count keys", [partial(brigade.count_keys, b) for b in log.buckets], add)
    wanted = np.minimum(campaign.accounts, counts.sum(axis=1))
    is_below = counts.cumsum(axis=1) < wanted[:, None]
    bins, missing = is_below.sum(axis=1), wanted - (counts * is_below).sum(axis=1)
    found = runner.run("gather keys", [partial(brigade.keys_in, bins, b) for b in log.buckets])
    in_bins = (np.sort(np.concatenate(parts)) for parts in zip(*found, strict=True))
    bounds = np.array([keys[n - 1] if n else 0.0 for keys, n in zip(in_bins, missing, strict=True)])
    tasks = [partial(brigade.write, bounds, weight, bucket) for bucket in log.buckets]
    buckets, members = zip(*runner.run("add a brigade", tasks), strict=True)
    return replace(log, buckets=list(buckets)), sum(members)
