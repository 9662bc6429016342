"""Simulated attacks: which items they aim at, what their accounts rate, and the damage done."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np

from distrep.arrays import Floats, Ints

Attack = Literal["one-off", "love-hate", "random", "camouflage"]
Direction = Literal["bomb", "boost"]
ATTACKS: tuple[Attack, ...] = get_args(Attack)
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)

POPULAR = 200
TARGETS = 20
FILLERS = 9
BLOCK_ACCOUNTS = 1 << 14
"""Each block has a random stream of its own, so the accounts do not depend on who makes them."""

_MOST_STEPS = 100


def rating_levels(seen: Iterable[float], scale: tuple[float, float]) -> Floats:
    """The scale in the steps that raters use, or in a hundred where ratings are continuous."""
    gaps = np.diff(sorted(seen))
    steps = round((scale[1] - scale[0]) / np.median(gaps)) if len(gaps) else 1
    return np.linspace(*scale, min(max(steps, 1), _MOST_STEPS) + 1)


@dataclass(frozen=True)
class Aim:
    """The items that are attacked in one direction, and those that the accounts hide behind."""

    direction: Direction
    seed: int
    levels: Floats
    targets: Ints
    raters: Ints
    """By target."""
    others: Ints
    usual: Floats
    """For each of `others`, the level nearest its mean."""

    @classmethod
    def take(
        cls,
        direction: Direction,
        seed: int,
        levels: Floats,
        popular: Ints,
        counts: Floats,
        means: Floats,
    ) -> Self:
        """`popular` runs from best to worst. In a small log, a quarter of them are aimed at."""
        half = np.array_split(popular, 2)[DIRECTIONS.index(direction)]
        random = np.random.default_rng([seed, DIRECTIONS.index(direction)])
        targets = random.permutation(half)[: min(TARGETS, max(len(popular) // 4, 1))]
        others = popular[~np.isin(popular, targets)]
        # Rounding sends a mean that lies midway to the same level under any order of summing.
        usual = levels[np.abs(means[others, None] - levels).round(9).argmin(axis=1)]
        return cls(
            direction, seed, levels, targets, counts[targets].astype(np.int64), others, usual
        )

    @property
    def fillers(self) -> int:
        return min(FILLERS, len(self.others))


@dataclass(frozen=True)
class Campaign:
    """For each target, new accounts numbering `size` of its raters, and at least one."""

    aim: Aim
    attack: Attack
    size: float

    @property
    def accounts(self) -> int:
        return int(self._accounts_by_target().sum())

    @property
    def ratings_each(self) -> int:
        return 1 if self.attack == "one-off" else 1 + self.aim.fillers

    @property
    def ratings(self) -> int:
        return self.accounts * self.ratings_each

    def block_sizes(self) -> Ints:
        return np.diff(np.r_[0 : self.accounts : BLOCK_ACCOUNTS, self.accounts])

    def block(self, index: int) -> tuple[Ints, Ints, Floats]:
        """Each account's number of ratings; then, account by account, the items and the ratings."""
        aim, first = self.aim, index * BLOCK_ACCOUNTS
        accounts = np.arange(first, min(first + BLOCK_ACCOUNTS, self.accounts))
        ends = np.cumsum(self._accounts_by_target())
        targets = aim.targets[np.searchsorted(ends, accounts, side="right")]
        random = np.random.default_rng([aim.seed, DIRECTIONS.index(aim.direction), 1 + index])
        fillers = _draw_distinct(random, len(aim.others), len(accounts), self.ratings_each - 1)
        extreme, opposite = aim.levels[[0, -1] if aim.direction == "bomb" else [-1, 0]]
        ratings = np.full((len(accounts), self.ratings_each), opposite)
        ratings[:, 0] = extreme
        if self.attack == "random":
            ratings[:, 1:] = random.choice(aim.levels, fillers.shape)
        elif self.attack == "camouflage":
            ratings[:, 1:] = aim.usual[fillers]
        items = np.column_stack([targets, aim.others[fillers]])
        return np.full(len(accounts), self.ratings_each), items.ravel(), ratings.ravel()

    def _accounts_by_target(self) -> Ints:
        return np.maximum(np.rint(self.size * self.aim.raters), 1).astype(np.int64)


def _draw_distinct(random: np.random.Generator, choices: int, rows: int, each: int) -> Ints:
    """Rows of distinct numbers below `choices`, by Floyd's method: one draw for each number."""
    drawn = np.empty((each, rows), np.int64)
    for done, highest in enumerate(range(choices - each, choices)):
        draw = random.integers(highest + 1, size=rows)
        drawn[done] = np.where((drawn[:done] == draw).any(axis=0), highest, draw)
    return drawn.T


def damage(shift: float, mean_shift: float) -> float | None:
    """A method's shift over the plain mean's. Undefined where the attack left the means alone."""
    return shift / mean_shift if round(mean_shift, 9) else None


def geometric_mean(damages: Sequence[float]) -> float | None:
    return float(np.prod(np.power(damages, 1 / len(damages)))) if damages else None
