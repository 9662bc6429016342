"""Measure `distrep pairs` on the real sets in a folder, and on generated votes."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import evalica
import numpy as np
import pandas as pd
from harness import conclude
from make_votes import Crowd

import distrep

Targets = Iterator[tuple[str, bool]]
METHODS = ("plain", "weighted")
MUST_GAIN = ("llmfao", "allourideas-gpa")
SETS = (*MUST_GAIN, "country-population", "light-field")
# These seeds chose none of the model's constants.
SEEDS = range(4000, 4020)
CROWDS = {
    "even": (50, 300, 10_000, {}),
    "40% ties, a side bias": (50, 300, 10_000, {"ties": 0.4, "side": 0.3}),
    "30% vote at random": (50, 300, 10_000, {"careless": 0.3}),
    "five raters cast 80%": (50, 300, 20_000, {"busy": 0.8}),
    "the same, with tastes": (50, 300, 20_000, {"busy": 0.8, "taste": 0.4}),
    "the same, five items": (5, 300, 2000, {"busy": 0.8, "taste": 0.4}),
    "tastes, but no common view": (5, 40, 1000, {"gap": 1e-9, "taste": 1.0}),
    "13 votes an item": (1500, 500, 10_000, {}),
    "only close rivals meet": (60, 300, 20_000, {"reach": 4}),
    "the same, 1,500 items": (1500, 1000, 60_000, {"reach": 30}),
    "a ladder": (300, 300, 12_000, {"reach": 2, "gap": 0.3}),
    "a ladder of 1,500": (1500, 1000, 60_000, {"reach": 2, "gap": 0.3}),
    "the stronger on the left": (300, 300, 2000, {"left": "stronger"}),
}
# Logs that are hard to order. The last entry says how items are paired.
ORDERS = {
    "a ladder": (*CROWDS["a ladder"], Crowd.votes),
    "matchmaking": (1500, 1000, 60_000, {"reach": 30, "gap": 0.01}, Crowd.votes),
    "a Swiss tournament": (300, 300, 1500, {}, Crowd.swiss),
    "a knockout": (256, 100, 255, {}, Crowd.knockout),
    "3 votes an item": (1000, 300, 1500, {}, Crowd.votes),
    "the stronger on the left": (*CROWDS["the stronger on the left"], Crowd.votes),
    "the same, with a bias": (300, 300, 2000, {"left": "stronger", "side": 0.5}, Crowd.votes),
    "the same, close rivals": (60, 300, 6000, {"left": "stronger", "reach": 4}, Crowd.votes),
    "the winner on the left": (100, 300, 2000, {"left": "winner"}, Crowd.votes),
    "champion and challenger": (100, 300, 2000, {}, Crowd.champions),
    "a faction of 26%": (30, 80, 4000, {"faction": 0.26}, Crowd.votes),
    "a faction of 40%": (30, 80, 4000, {"faction": 0.4}, Crowd.votes),
    "ten raters of strong tastes": (30, 10, 4000, {"taste": 1.0}, Crowd.votes),
}


def scores(log: pd.DataFrame, **options: float) -> pd.DataFrame:
    """One run gives both methods' scores, by item."""
    items = distrep.pairs(log, threads=1, **options).items.set_index("item")
    return items.rename(columns={"score_plain": "plain", "rank_score": "weighted"})


def against_evalica(log: pd.DataFrame) -> list[float]:
    """The largest gap of a score: with the default prior, and with next to none."""
    outcomes = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    winners = log["winner"].map(outcomes).tolist()
    fit = evalica.bradley_terry(log["left"], log["right"], winners, tolerance=1e-12, limit=10**5)
    gaps = []
    for prior in (4, 1e-6):
        ours = scores(log, side=0, prior=prior)
        gap = ours["plain"] - np.log(fit.scores)
        gaps.append((gap - gap.groupby(ours["component"]).transform("mean")).abs().max())
    return gaps


def held_out(log: pd.DataFrame) -> pd.Series:
    """The share of decided votes that the other half of the raters foresaw, in %."""
    agreed, users = [], log["user"].unique()
    for seed in SEEDS:
        half = log["user"].isin(np.random.default_rng(seed).permutation(users)[::2])
        for known in (half, ~half):
            fitted, test = scores(log[known])[list(METHODS)], log[~known & (log["winner"] != "tie")]
            lead = fitted.reindex(test["left"]).values - fitted.reindex(test["right"]).values
            agreed += list((lead > 0) == (test[["winner"]] == "left").values)
    return pd.Series(100 * np.mean(agreed, axis=0), METHODS)


def spoiled(log: pd.DataFrame, how: str) -> pd.Series:
    """1 − ρ against each method's own ranking of the log, when 30% of raters are replaced."""
    honest, users, errors = scores(log), log["user"].unique(), []
    for random in map(np.random.default_rng, SEEDS):
        is_bad = log["user"].isin(random.permutation(users)[: round(0.3 * len(users))])
        bad = log["winner"].replace({"left": "right", "right": "left"})
        bad = bad if how == "backwards" else random.choice(["left", "right"], len(log))
        found = scores(log.assign(winner=log["winner"].mask(is_bad, bad)))
        errors.append({m: 1 - found[m].corr(honest[m], method="spearman") for m in METHODS})
    return pd.DataFrame(errors).mean()


def rigged(log: pd.DataFrame, how: str) -> pd.Series:
    """The places that an item from the lower half gains."""
    honest, users, gains = scores(log), log["user"].unique(), []
    for random in map(np.random.default_rng, SEEDS):
        item = random.choice(honest.index[len(honest) // 2 :])
        is_own = (log[["left", "right"]] == item).any(axis=1)
        won = log.assign(winner=np.where(log["left"] == item, "left", "right"))
        if how == "a tenth of raters always choose it":
            is_rigged = is_own & log["user"].isin(random.permutation(users)[: len(users) // 10])
            attacked = log.mask(is_rigged, won)
        else:
            added = won[is_own].sample(is_own.sum() // 2, random_state=random)
            accounts = np.arange(len(added)) if how == "new accounts add 50%" else 0
            attacked = pd.concat([log, added.assign(user=-1 - accounts)])
        before, after = (one[list(METHODS)].rank() for one in (honest, scores(attacked)))
        gains.append(after.loc[item] - before.loc[item])
    return pd.DataFrame(gains).mean()


def order(items: int, raters: int, votes: int, crowd_options: dict, pair: Callable) -> pd.Series:
    """Spearman's ρ with the truth. The share of wins counts a tie as half."""
    found = []
    for seed in SEEDS:
        crowd = Crowd(seed, items, raters, **crowd_options)
        fitted = scores(log := pair(crowd, votes))
        fitted["wins"] = (fitted["wins"] + fitted["ties"] / 2) / fitted["votes"]
        fitted["no side"] = scores(log, method="plain", side=0)["plain"]
        ranks = fitted[["wins", "no side", *METHODS]].rank()
        found.append(ranks.corrwith(pd.Series(crowd.truth)[ranks.index].rank()))
    return pd.DataFrame(found).mean()


def coverage(items: int, raters: int, votes: int, crowd_options: dict) -> tuple[float, float]:
    """How often the intervals hold the true scores, and the true side bias."""
    held, sides = [], []
    for seed in range(SEEDS.start, SEEDS.start + max(20, min(200, 2500 // items))):
        crowd = Crowd(seed, items, raters, **crowd_options)
        result = distrep.pairs(crowd.votes(votes), threads=1)
        truth = crowd.truth[result.items["item"]]
        held += list((result.items["low"] < truth) & (truth < result.items["high"]))
        low, high = result.summary.side.interval or (0, 0)
        sides.append(low <= crowd.side <= high)
    return float(np.mean(held)), float(np.mean(sides))


def on_real_sets(folder: Path) -> Targets:
    for name in SETS:
        log = pd.read_csv(folder / name / "comparisons.csv.gz")[["user", "left", "right", "winner"]]
        print(f"{name}\n  gaps to evalica: {np.round(against_evalica(log), 5)}")
        plain, weighted = held_out(log)
        print(f"  held-out raters: {plain:.2f}% plain, {weighted:.2f}% weighted")
        yield f"{name}: held-out raters", weighted - plain >= 0.5 * (name in MUST_GAIN)
        if name not in MUST_GAIN:
            continue
        for how in ("at random", "backwards"):
            plain, weighted = spoiled(log, how)
            print(f"  30% vote {how}: 1 − ρ is {plain:.3f} plain, {weighted:.3f} weighted")
            yield f"{name}: 30% vote {how}", weighted <= 0.6 * plain
        for how in ("a tenth of raters always choose it", "new accounts add 50%", "one adds 50%"):
            print(
                "  {}: it gains {:.1f} places plain, {:.1f} weighted".format(how, *rigged(log, how))
            )


def orders() -> Targets:
    for name, crowd in ORDERS.items():
        found = order(*crowd)
        print(f"{name}: ρ is {found.round(3).to_dict()}")
        yield f"order, {name}", found["weighted"] > found.max() - 0.02


def intervals() -> Targets:
    for name, crowd in CROWDS.items():
        held, sides = coverage(*crowd)
        print(f"{name}: intervals hold {held:.1%} of scores and {sides:.0%} of side biases")
        yield f"intervals, {name}", 0.92 <= held <= 0.98


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME/comparisons.csv.gz for each set")
    parser.add_argument("--only", choices=["real", "order", "intervals"])
    given = parser.parse_args()
    parts = {"real": partial(on_real_sets, given.folder), "order": orders, "intervals": intervals}
    chosen = [parts[given.only]] if given.only else parts.values()
    conclude({target: is_met for part in chosen for target, is_met in part()})


if __name__ == "__main__":
    main()
