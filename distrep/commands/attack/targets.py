"""Reads what an attack needs from the honest log: its targets, their times, and their raters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints, starts_of
from distrep.blocks.accounts import id_hashes
from distrep.blocks.build import Bucket
from distrep.blocks.files import COUNTS, ITEM, Columns
from distrep.blocks.log import Log
from distrep.commands.attack import campaigns
from distrep.commands.attack.campaigns import Campaign, Periods, Scenario, Targets, list_scenarios
from distrep.commands.attack.settings import (
    AT_THE_SCREEN,
    Attack,
    AttackSettings,
    Direction,
    TargetKind,
)
from distrep.errors import InputError
from distrep.io.arrow import from_numpy
from distrep.io.meanings.ids import IdType
from distrep.io.meanings.times import DAY
from distrep.io.schema import NO_TIME, TIME
from distrep.models.means import Means
from distrep.models.order import rank_order
from distrep.ranking.weights import newest_tick
from distrep.screening.marks import LONGEST_HISTORY
from distrep.screening.scan import LAUNCH_DAYS
from distrep.screening.screen import ticks_per_second

_LATEST = np.iinfo(np.int64).max
_BURST_STREAM = 0
"""The random stream that `injection` leaves free."""


class UserBlock(NamedTuple):
    """A block, with what ties its users to the targets."""

    columns: Columns
    users: Ints
    """A number for each user that depends on their id alone, and so on no layout."""
    rows: Ints
    """Those that rate a target. `raters` and `targets` follow them."""
    raters: Ints
    targets: Ints


@dataclass(frozen=True)
class UserReader:
    items: Ints
    """The targets' codes."""
    user_type: IdType

    def read(self, bucket: Bucket, *columns: str) -> Iterator[UserBlock]:
        numbers = id_hashes(bucket.users.load(), self.user_type)
        order, first = np.argsort(self.items), 0
        for block in bucket.blocks.arrays(*dict.fromkeys([COUNTS, ITEM, *columns])):
            rows = np.flatnonzero(np.isin(block[ITEM], self.items))
            raters = np.searchsorted(starts_of(block[COUNTS]), rows, side="right") - 1
            targets = order[np.searchsorted(self.items[order], block[ITEM][rows])]
            own = numbers[first : (first := first + len(block[COUNTS]))]
            yield UserBlock(block, own, rows, raters, targets)


def plan_campaigns(log: Log, plain: Means, settings: AttackSettings) -> list[Campaign]:
    """A campaign for each scenario that the log has targets for."""
    if log.items.count < 2:
        raise InputError("An attack needs two items or more, and the log has one.")
    newest = newest_tick(log, _LATEST)
    day = DAY * ticks_per_second(log) * (newest > 0)
    scenarios = list_scenarios(settings, is_timed=bool(day))
    if not scenarios:
        raise InputError("Seeding needs ratings with dates. Choose another --attack.")
    choose = partial(_choose_targets, log, plain, settings.seed, newest, day)
    targets = {key: choose(*key) for key in dict.fromkeys(map(_target_key, scenarios))}

    levels = campaigns.rating_levels(log.tally.ratings.counts, log.scale)
    return [
        Campaign.of(scenario, settings.seed, chosen, levels, np.sqrt(plain.within_variance))
        for scenario in scenarios
        if len((chosen := targets[_target_key(scenario)]).items)
    ]


def _target_key(scenario: Scenario) -> tuple[TargetKind, Direction, Attack | None]:
    """Attacks at the screen pick their own targets. All others share theirs."""
    aim = scenario.attack if scenario.attack in AT_THE_SCREEN else None
    return scenario.targets, scenario.direction, aim


def _choose_targets(
    log: Log,
    plain: Means,
    seed: int,
    newest: int,
    day: int,
    kind: TargetKind,
    direction: Direction,
    aim: Attack | None,
) -> Targets:
    """Ties go by id, so the targets do not depend on how items were numbered."""
    names = log.items.as_given()

    def best_first(codes: Ints) -> Ints:
        return codes[rank_order(plain.means[codes], names.take(from_numpy(codes)))]

    candidates = popular = best_first(rank_order(plain.counts, names)[: campaigns.POPULAR])
    if kind == "new":
        items, raters = np.array([log.items.count]), np.zeros(1, np.int64)
        means = np.array([np.average(plain.means, weights=plain.counts)])
        last = drawn = np.array([newest])
        first = last - campaigns.NEW_ITEM_DAYS * day
    else:
        if kind == "thin":
            thin = np.flatnonzero(np.isin(plain.counts, campaigns.THIN))
            candidates = best_first(thin) if len(thin) else thin
        exposure = np.zeros(len(candidates))
        if aim and len(candidates):
            exposure = _count_exposed(log, candidates, aim, day) / plain.counts[candidates]
        items = campaigns.draw_targets(candidates, exposure, direction, seed)
        raters, means = plain.counts[items].astype(np.int64), plain.means[items]
        first, last, drawn = _survey_times(log, items, seed, newest)
    # A burst ends within the log, as it would have to under --as-of.
    burst = campaigns.BURST_DAYS * day
    bursts = Periods(np.minimum(drawn, newest - burst), np.full(len(items), burst))
    fillers = popular[~np.isin(popular, items)]
    if aim == "seeding":  # Times of 0 and under mean "unknown".
        first, last = np.maximum(first - campaigns.SEEDING_DAYS * day, 1), first
    trickles = Periods(first, last - first)
    return Targets(items, raters, means, bursts, trickles, fillers, plain.means[fillers])


def _count_exposed(log: Log, items: Ints, aim: Attack, day: int) -> Ints:
    """Each item's ratings that the screen could be made to take for an incident: those in its
    launch under seeding, and those of raters with short histories under framing."""
    ends = _survey_times(log, items, 0, 0)[0] + LAUNCH_DAYS * day if aim == "seeding" else None
    reader = UserReader(items, log.input.user_type)
    tasks = [partial(_exposed, reader, ends, bucket) for bucket in log.buckets]
    return log.runner.reduce("survey the candidates", tasks, add)


def _exposed(reader: UserReader, launch_ends: Ints | None, bucket: Bucket) -> Ints:
    counts = np.zeros(len(reader.items), np.int64)
    for block in reader.read(bucket, TIME.name):
        if launch_ends is None:
            is_exposed = block.columns[COUNTS][block.raters] <= LONGEST_HISTORY
        else:
            is_exposed = block.columns[TIME.name][block.rows] < launch_ends[block.targets]
        counts += np.bincount(block.targets[is_exposed], minlength=len(counts))
    return counts


class _Times(NamedTuple):
    """By target: the first and last time, and that of the rating with the lowest random key."""

    first: Ints
    last: Ints
    drawn: Ints
    keys: Floats

    def merge(self, other: "_Times") -> "_Times":
        return _Times(
            np.minimum(self.first, other.first),
            np.maximum(self.last, other.last),
            np.where(self.keys <= other.keys, self.drawn, other.drawn),
            np.minimum(self.keys, other.keys),
        )


def _survey_times(log: Log, items: Ints, seed: int, newest: int) -> list[Ints]:
    """A target none of whose ratings has a time is attacked at the end of the log."""
    reader = UserReader(items, log.input.user_type)
    tasks = [partial(_times, reader, seed, bucket) for bucket in log.buckets]
    *times, keys = log.runner.reduce("survey the targets", tasks, _Times.merge)
    return [np.where(np.isfinite(keys), column, newest) for column in times]


def _times(reader: UserReader, seed: int, bucket: Bucket) -> _Times:
    count = len(reader.items)
    found = _Times(*(np.full(count, start) for start in (_LATEST, NO_TIME, NO_TIME, np.inf)))
    for block in reader.read(bucket, TIME.name):
        times = block.columns[TIME.name][block.rows]
        timed = times > 0  # Logs use 0 for "unknown".
        times, targets = times[timed], block.targets[timed]
        # Adding the target's place keeps one user from deciding every target's time.
        pairs = block.users[block.raters[timed]] * campaigns.TARGETS + targets
        keys = campaigns.uniforms(pairs, seed, _BURST_STREAM)
        np.minimum.at(found.first, targets, times)
        np.maximum.at(found.last, targets, times)
        np.minimum.at(found.keys, targets, keys)
        lowest = keys == found.keys[targets]
        found.drawn[targets[lowest]] = times[lowest]
    return found
