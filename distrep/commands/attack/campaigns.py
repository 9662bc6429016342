"""Simulated attacks: which ones are tried, on which items, and what their accounts rate."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self, get_args

import numpy as np

from distrep.arrays import Floats, Ints, scrambled
from distrep.commands.attack.settings import (
    AT_THE_SCREEN,
    BY_EXISTING_USERS,
    Attack,
    AttackSettings,
    Direction,
    Profile,
    Strength,
    TargetKind,
    Timing,
)

ATTACKS: tuple[Attack, ...] = tuple(one for one in get_args(Attack) if one not in AT_THE_SCREEN)
"""Those that take any timing and any targets."""
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)

POPULAR = 200
"""Enough to draw targets and fillers from, and all well rated in a log of modest size."""
THIN = range(10, 30)
"""The numbers of ratings that make an item a thin target."""
TARGETS = 20
"""Enough for a steady mean, and too few to change what the log is like."""
FILLERS = 9
"""With its target, ten ratings: a history that is still cheap to forge."""
ACCOUNTS = {"thin": 10, "new": 40}
"""For each target, where a share of its raters would be next to none."""
MILD_DEVIATIONS = 1.3
"""About one honest rater in ten goes as far, so no single rating stands out."""
BURST_DAYS = 3
"""A call to action on social media lasts about this long."""
NEW_ITEM_DAYS = 28
"""The screen's launch period."""
SEEDING_DAYS = 120
"""Long enough for the seeds to pass for an item's steady early life."""
BLOCK_ACCOUNTS = 1 << 14
"""Each block has a random stream of its own, so the accounts do not depend on who makes them."""

_MOST_STEPS = 100
"""Finer steps would change no figure."""


@dataclass(frozen=True)
class Scenario:
    """The choices that define a trial, whatever the log."""

    attack: Attack
    strength: Strength = "extreme"
    timing: Timing | None = "burst"
    targets: TargetKind = "popular"
    profile: Profile = "none"
    direction: Direction = "bomb"
    size: float | None = None


# Every value of each dimension, in the combinations that are most likely to get through.
_DEFAULT = (
    *(Scenario(attack) for attack in ATTACKS),
    Scenario("brigade", strength="mild"),
    Scenario("camouflage", timing="trickle"),
    Scenario("brigade", timing="trickle"),
    Scenario("one-off", targets="thin"),
    Scenario("brigade", targets="thin"),
    Scenario("one-off", targets="new"),
    Scenario("camouflage", targets="new"),
    *(Scenario(attack) for attack in AT_THE_SCREEN),
)
_DEFAULT_PROFILES = tuple(
    Scenario("random", timing="trickle", targets="thin", profile=profile)
    for profile in get_args(Profile)
)


def list_scenarios(settings: AttackSettings, is_timed: bool) -> list[Scenario]:
    """The default set, or every combination of the values that the options choose."""
    chosen = _DEFAULT + (_DEFAULT_PROFILES if settings.harmonize else ())
    if settings.chooses_trials:
        combinations = product(
            settings.attack or ATTACKS,
            settings.strength or [Scenario.strength],
            settings.timing or [Scenario.timing],
            settings.targets or [Scenario.targets],
            settings.profile or [Scenario.profile],
        )
        chosen = tuple(Scenario(*combination) for combination in combinations)
    scenarios = (
        replace(
            scenario,
            timing=_timing(scenario) if is_timed else None,
            profile="none" if scenario.attack in BY_EXISTING_USERS else scenario.profile,
            direction=direction,
            size=size if scenario.targets == "popular" else None,
        )
        for direction, scenario, size in product(
            settings.direction or DIRECTIONS, chosen, sorted(settings.size)
        )
    )
    return [scenario for scenario in dict.fromkeys(scenarios) if _is_possible(scenario)]


def _timing(scenario: Scenario) -> Timing | None:
    """Those who aim at the screen must not be a burst themselves."""
    return "trickle" if scenario.attack in AT_THE_SCREEN else scenario.timing


def _is_possible(scenario: Scenario) -> bool:
    if scenario.targets == "new":
        return scenario.direction == "boost" and scenario.attack not in AT_THE_SCREEN
    return scenario.attack != "seeding" or scenario.timing is not None


def rating_levels(seen: Iterable[float], scale: tuple[float, float]) -> Floats:
    """The scale in the steps that raters use, or in a hundred where ratings are continuous."""
    gaps = np.diff(sorted(filter(np.isfinite, seen)))
    steps = round((scale[1] - scale[0]) / np.median(gaps)) if len(gaps) else 1
    return np.linspace(*scale, min(max(steps, 1), _MOST_STEPS) + 1)


def nearest_levels(values: Floats, levels: Floats) -> Floats:
    # Rounding sends a value that lies midway to the same level under any order of summing.
    distances = np.abs(values[:, None] - levels) / (np.ptp(levels) or 1)
    return levels[distances.round(9).argmin(axis=1)]


def draw_targets(candidates: Ints, exposure: Floats, direction: Direction, seed: int) -> Ints:
    """`candidates` run from best to worst. The most exposed are taken, and ties are drawn.

    Where the candidates are few, a quarter of them are targets.
    """
    half = np.array_split(np.arange(len(candidates)), 2)[DIRECTIONS.index(direction)]
    drawn = np.random.default_rng([seed, DIRECTIONS.index(direction)]).permutation(half)
    ranked = drawn[np.argsort(-exposure[drawn], kind="stable")]
    return candidates[ranked[: min(TARGETS, max(len(candidates) // 4, 1))]]


class Periods(NamedTuple):
    """By target, in ticks."""

    starts: Ints
    lengths: Ints

    def times(self, targets: Ints, fractions: Floats) -> Ints:
        return self.starts[targets] + (self.lengths[targets] * fractions).astype(np.int64)


@dataclass(frozen=True)
class Targets:
    """The items that are attacked together, and those that new accounts hide behind."""

    items: Ints
    raters: Ints
    means: Floats
    bursts: Periods
    trickles: Periods
    """Their lives, or for seeding the months before."""
    fillers: Ints
    """The other popular items."""
    filler_means: Floats


@dataclass(frozen=True)
class Campaign:
    """A scenario, worked out for one log."""

    scenario: Scenario
    seed: int
    targets: Targets
    levels: Floats
    accounts: Ints
    """By target. A brigade has fewer where too few users have not yet rated it."""
    ratings: Floats
    """By target, the rating that its accounts give it."""

    @classmethod
    def of(
        cls, scenario: Scenario, seed: int, targets: Targets, levels: Floats, deviation: float
    ) -> Self:
        """`deviation` is that of the log's ratings within items."""
        if scenario.size is None:
            accounts = np.full(len(targets.items), ACCOUNTS[scenario.targets])
        else:
            accounts = np.maximum(np.rint(scenario.size * targets.raters), 1).astype(np.int64)
        reach = MILD_DEVIATIONS * deviation if scenario.strength == "mild" else np.ptp(levels)
        aimed = targets.means + (-reach if scenario.direction == "bomb" else reach)
        return cls(scenario, seed, targets, levels, accounts, nearest_levels(aimed, levels))

    @property
    def periods(self) -> Periods:
        return self.targets.trickles if self.scenario.timing == "trickle" else self.targets.bursts

    @property
    def ratings_each(self) -> int:
        if self.scenario.attack in ("one-off", *BY_EXISTING_USERS):
            return 1
        return 1 + min(FILLERS, len(self.targets.fillers))

    def block_sizes(self) -> Ints:
        """How many new accounts each block holds."""
        total = self.accounts.sum()
        return np.diff(np.r_[0:total:BLOCK_ACCOUNTS, total])

    def block(self, index: int) -> tuple[Ints, Floats, Ints]:
        """The items, ratings and times of some new accounts: a row each, with its target first."""
        scenario, pool, ends = self.scenario, self.targets.fillers, np.cumsum(self.accounts)
        first = index * BLOCK_ACCOUNTS
        accounts = np.arange(first, min(first + BLOCK_ACCOUNTS, ends[-1]))
        targets = np.searchsorted(ends, accounts, side="right")
        random = np.random.default_rng([self.seed, DIRECTIONS.index(scenario.direction), 1 + index])
        fillers = _draw_distinct(random, len(pool), len(accounts), self.ratings_each - 1)
        if scenario.attack == "random":
            given = random.choice(self.levels, fillers.shape)
        elif scenario.attack == "camouflage":
            given = nearest_levels(self.targets.filler_means, self.levels)[fillers]
        else:
            given = np.full(fillers.shape, self.levels[-1 if scenario.direction == "bomb" else 0])
        times = self.periods.times(targets, random.random(len(accounts)))
        return (
            np.column_stack([self.targets.items[targets], pool[fillers]]),
            np.column_stack([self.ratings[targets], given]),
            np.repeat(times[:, None], self.ratings_each, axis=1),
        )


def _draw_distinct(random: np.random.Generator, choices: int, rows: int, each: int) -> Ints:
    """Rows of distinct numbers below `choices`, by Floyd's method: one draw for each number."""
    drawn = np.empty((each, rows), np.int64)
    for done, highest in enumerate(range(choices - each, choices)):
        draw = random.integers(highest + 1, size=rows)
        drawn[done] = np.where((drawn[:done] == draw).any(axis=0), highest, draw)
    return drawn.T


def uniforms(users: Ints, *stream: int) -> Floats:
    """A number in ]0, 1[ for each user, which depends on their id and on `stream` alone."""
    bits = users.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits += np.random.SeedSequence(stream).generate_state(1, np.uint64)
    return ((scrambled(bits) >> np.uint64(12)) + 0.5) / 2**52
