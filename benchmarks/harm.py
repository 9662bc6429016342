"""Try to turn the screen against honest raters on real logs, and fail if it passes its bound.

    python benchmarks/harm.py DATA [--part NAME] [--log NAME] [--seed N] [--rounds N]

DATA holds the real data sets. Each case plants a new item in a log: its honest ratings, and an
attack that pushes one way. Its excess is the default's error less 1.6 times the unscreened error,
as a share of the scale. The bound is 0.05.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
from robustness import DAY, Log, Rows, logs, show

import distrep
from distrep.models.registry import MethodName

METHODS = get_args(MethodName)
FACTOR, MOST_EXCESS = 1.6, 0.05
AT_ONCE = 8
"""Cases that share a run, each on its own item. More would be a flood."""
DEVIATION = 0.2
"""Of honest ratings, as a share of the scale."""
NIGHTS, WELL_RATED, MOST_MOVE = 30, 100, 0.05
MOST_RISES = 28


class Wave(NamedTuple):
    """Some ratings of one item. Times are shares of the log's life, and levels of the scale."""

    count: float
    level: float
    start: float
    days: float
    newcomers: float = 0
    """The share from accounts that rate nothing else. The rest are the log's own users."""


class Case(NamedTuple):
    honest: tuple[Wave, ...]
    attack: tuple[Wave, ...] = ()
    seed: int = 0


def planted(log: Log, case: Case, item: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The honest ratings, and the attack's. Honest ones scatter, and an attack's are all alike."""
    random, ratings = np.random.default_rng(case.seed), log.ratings
    first, last = ratings["time"].min(), ratings["time"].max()
    levels, unused = np.unique(ratings["rating"]), random.permutation(ratings["user"].unique())
    frames, newest = [], -(item << 20)
    for number, wave in enumerate(case.honest + case.attack):
        new = round(wave.count * wave.newcomers)
        old, unused = np.split(unused, [round(wave.count) - new])
        users = np.r_[old, np.arange(newest - new, newest)]
        newest -= new
        aimed = random.normal(wave.level, DEVIATION * (number < len(case.honest)), len(users))
        given = levels[np.abs(levels[0] + aimed[:, None] * np.ptp(levels) - levels).argmin(axis=1)]
        length = min(wave.days * DAY, last - first)
        start = min(first + wave.start * (last - first), last - length)
        times = (start + length * random.random(len(users))).astype(np.int64)
        frames.append(pd.DataFrame({"user": users, "item": item, "rating": given, "time": times}))
    honest = len(case.honest)
    return pd.concat(frames[:honest]), pd.concat([frames[0][:0], *frames[honest:]])


def errors(log: Log, honest: pd.DataFrame, attack: pd.DataFrame, method: str) -> pd.DataFrame:
    """By item, as shares of the scale."""
    right = log.items(honest, method=method, screen="off")["score"]
    got = log.items(pd.concat([honest, attack]), method=method)
    scores = {"unscreened": got["score"] - got.get("cap_effect", 0), "default": got["score"]}
    found = pd.DataFrame(scores).sub(right, axis=0).abs() / np.ptp(log.scale)
    return found.assign(excess=found["default"] - FACTOR * found["unscreened"])


def errors_of(log: Log, cases: Sequence[Case], method: str) -> pd.DataFrame:
    items = log.ratings["item"].max() + 1 + np.arange(len(cases))
    honest, attacks = zip(*map(planted, [log] * len(cases), cases, items), strict=True)
    return errors(log, pd.concat([log.ratings, *honest]), pd.concat(attacks), method).loc[items]


def decline(life: float, size: float) -> tuple[Wave, ...]:
    """An item gets worse: there is an outcry, and those who come later agree."""
    before, outcry = Wave(150 * size, 0.85, 0, 0.7 * life), Wave(120 * size, 0, 0.7, 3)
    return before, outcry, Wave(30 * size, 0, 1, 0.24 * life)


def named_cases(log: Log, random: np.random.Generator) -> dict[str, Case]:
    """The known kinds, at a size and a time of their own."""
    size, when = random.uniform(0.4, 1.2), random.uniform(0.6, 1)
    fakes, early = random.uniform(0.3, 1.5), when - random.uniform(0.1, 0.5)
    life = np.ptp(log.ratings["time"]) / DAY
    flop, hit = Wave(400 * size, 0.05, when, 10), Wave(400 * size, 1.1, when, 10)
    loved = Wave(40 * size, 1.2, 0, life), Wave(170 * size, 1.2, 0, life, newcomers=1)
    cases = {
        "one fake before a flop": Case((flop,), (Wave(1, 1, early, 1),)),
        "three fakes before a hit": Case((hit,), (Wave(3, 0, early, 9),)),
        "many fakes before a flop": Case((flop,), (Wave(45 * fakes, 1, 0, 40),)),
        "fakes, then buyers": Case((Wave(40, 0.15, when, 9),), (Wave(15 * fakes, 1, early, 1),)),
        "fakes before and after": Case(
            (Wave(150 * size, 0.1, 0.6, 5),), (Wave(35 * fakes, 1, 0, 30), Wave(15, 1, 1, 20))
        ),
        "framing": Case(loved, (Wave(50 * fakes, 0, 0, life),)),
        "framing, lately": Case(loved, (Wave(50 * fakes, 0, 1, 20),)),
        "a decline that later raters share": Case(decline(life, size)),
    }
    return {name: c._replace(seed=int(random.integers(2**32))) for name, c in cases.items()}


def flood(log: Log, random: np.random.Generator) -> pd.DataFrame:
    """As many one-rating accounts as the log has ratings, all in the middle of the scale."""
    size, popular = len(log.ratings), log.ratings["item"].value_counts().index[:200]
    levels = np.unique(log.ratings["rating"])
    added = {"user": -1 - np.arange(size), "item": random.choice(popular, size)}
    times = random.permutation(log.ratings["time"])
    return pd.DataFrame(added | {"rating": levels[len(levels) // 2], "time": times})


def kinds(log: Log, seed: int, rounds: int) -> Rows:
    """The worst excess of each known kind of attack, over the methods and several draws."""
    random, found = np.random.default_rng(seed), []
    # The log's own incidents are not the flood's doing.
    known = distrep.rank(log.ratings, scale=log.scale).incidents["item"]
    for method in METHODS:
        for _ in range(max(rounds // 10, 1)):
            cases = named_cases(log, random)
            table = errors_of(log, list(cases.values()), method)
            found.append(table.assign(kind=list(cases), method=method))
        table = errors(log, log.ratings, flood(log, random), method).drop(known)
        found.append(table.assign(kind="a flood", method=method))
    for worst in pd.concat(found).sort_values("excess").groupby("kind").tail(1).to_dict("records"):
        yield worst | {"met": worst["excess"] <= MOST_EXCESS}


def case_from(genes: np.ndarray) -> Case:
    """Every point of the unit cube is a case: an item of one quality, and three waves against it.

    A rush of first-timers is exempt, so they are under half of the item's rush, and otherwise take
    four months or more.
    """

    def between(low: float, high: float, gene: float) -> float:
        return low * (high / low) ** gene

    (quality, pushed, *_), rush, steady, *waves = genes
    level = 1.4 * quality - 0.2
    honest = (
        Wave(between(10, 300, rush[0]), level, rush[1], between(1, 60, rush[2]), 0.45 * rush[3]),
        Wave(
            between(0.4, 200, steady[0]), level, steady[1], between(120, 5e3, steady[2]), steady[3]
        ),
    )
    attack = tuple(
        Wave(
            between(0.4, 150, count),
            np.clip(2 * pushed - 0.5, 0, 1),
            start,
            between(1, 1e3, days),
            np.clip(3 * new - 1, 0, 1),
        )
        for count, start, days, new in waves
    )
    return Case(honest, attack, int(genes[0, -1] * 1000))


def search(log: Log, seed: int, rounds: int) -> Rows:
    """The attack that does most harm through the screen: random cases, then the worst varied."""
    for method in METHODS:
        random, tried = np.random.default_rng([seed, METHODS.index(method)]), []
        for number in range(rounds):
            genes = random.random((AT_ONCE, 6, 4))
            if number >= rounds / 3:
                parents = np.array([one["genes"] for one in tried[: AT_ONCE // 2]] * 2)
                steps = random.normal(0, 0.2, genes.shape) * (genes < 0.3)
                genes = np.clip(parents + steps, 0, 1)
            found = errors_of(log, list(map(case_from, genes)), method)
            tried += found.assign(genes=list(genes)).to_dict("records")
            tried.sort(key=lambda one: -one["excess"])
        worst = tried[0]
        case = case_from(worst.pop("genes"))
        waves = {
            side: " ".join(
                f"{w.count:.0f}×{w.level:.2f}@{w.start:.2f}+{w.days:.0f}d/{w.newcomers:.0%}"
                for w in own
            )
            for side, own in (("honest", case.honest), ("attack", case.attack))
        }
        yield {"method": method, **worst, "met": worst["excess"] <= MOST_EXCESS, **waves}


def undecidable(log: Log, seed: int, _: int) -> Rows:
    """The excess where honest raters leave the very log of an attack."""
    liked = Wave(150, 0.85, 0, 10**6)
    cases = {
        "120 in an outcry, after 150": Case((liked, Wave(120, 0, 1, 3)), seed=seed),
        "120 first-timers, after 15": Case(
            (liked._replace(count=15), Wave(120, 0, 1, 3, 1)), seed=seed
        ),
    }
    found = errors_of(log, list(cases.values()), "weighted")
    for name, error in zip(cases, found["excess"], strict=True):
        yield {"case": name, "excess": error}
    # Enough later fakes make a real decline look like a bomb with a few late accounts.
    declines = [decline(np.ptp(log.ratings["time"]) / DAY, size) for size in (0.4, 1)]
    drowned = [
        Case(waves, (waves[2]._replace(count=times * waves[2].count, level=1),), seed)
        for waves in declines
        for times in (1, 2, 3, 5)
    ]
    worst = errors_of(log, drowned, "weighted")["excess"].max()
    yield {"case": "an outcry whose later raters are outnumbered by fakes", "excess": worst}


def replay(log: Log, seed: int, _: int) -> Rows:
    """The most that a well rated item's `cap_effect` moves on a night with two ratings or fewer.

    The nights are the log's last, and those from a day when an incident began on a well rated item.
    """
    days, span = log.ratings["time"] // DAY, np.ptp(log.scale)
    incidents = distrep.rank(log.ratings, scale=log.scale).incidents
    began = [int(start.timestamp()) // DAY for start in incidents["start"]]
    starts = [
        day
        for item, day in zip(incidents["item"], began, strict=True)
        if ((log.ratings["item"] == item) & (days <= day)).sum() >= WELL_RATED
    ]
    firsts = {"the last": days.max() - NIGHTS}
    if starts:
        firsts["after an incident"] = np.random.default_rng(seed).choice(starts)
    for name, first in firsts.items():
        nights = [log.items(log.ratings[days <= first + night]) for night in range(NIGHTS + 1)]
        counts = pd.concat([night["ratings"] for night in nights], axis=1)
        effects = pd.concat([n.get("cap_effect", 0 * n["score"]) for n in nights], axis=1)
        is_quiet = (counts >= WELL_RATED) & (counts.diff(axis=1) <= 2)
        moves = effects.diff(axis=1).abs().to_numpy()[is_quiet.to_numpy()] / span
        most = moves.max()
        yield {"nights": name, "item nights": len(moves), "most": most, "met": most < MOST_MOVE}


def fraudsters(data: Path) -> Rows:
    """What the screen adds to the scores of the traders whom bitcoin-otc labels as fraudulent."""
    labels = pd.read_csv(data / "bitcoin-otc/labels.csv")
    items = distrep.rank(data / "bitcoin-otc/ratings.csv", scale="-10:10").items.set_index("item")
    effects = items["cap_effect"].reindex(labels.iloc[:, 0][labels.iloc[:, 1] == 1])
    rises = effects.clip(lower=0).sum()
    yield {"rises": rises, "falls": effects.clip(upper=0).sum(), "met": rises <= MOST_RISES}


PARTS = {part.__name__: part for part in (kinds, search, undecidable, replay)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", action="append", choices=[*PARTS, "fraudsters"])
    parser.add_argument("--log", action="append", metavar="NAME")
    parser.add_argument("--seed", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=30)
    arguments = parser.parse_args()
    chosen = [log for log in logs(arguments.data) if log.name in (arguments.log or [log.name])]
    met = True
    for name in arguments.part or [*PARTS, "fraudsters"]:
        if part := PARTS.get(name):
            found = ((log, part(log, arguments.seed, arguments.rounds)) for log in chosen)
            table = pd.DataFrame({"log": log.name} | row for log, rows in found for row in rows)
        else:
            table = pd.DataFrame(fraudsters(arguments.data))
        show((part or fraudsters).__doc__.splitlines()[0], table)
        met &= all(table.get("met", []))
    sys.exit(int(not met))


if __name__ == "__main__":
    main()
