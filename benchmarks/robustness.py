"""Measure the screen and method `robust` under attack on real logs, and fail on a missed target.

    python benchmarks/robustness.py DATA [--part NAME] [--log NAME] [--seeds FIRST STOP]
                                         [--baseline CHECKOUT]

DATA holds the real data sets. CHECKOUT holds an earlier version of distrep, whose `robust` this
one must equal or beat. `features.py` measures the time.
"""

import argparse
import io
import os
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import gmean

import distrep

SIZE = 0.3
NEW_ACCOUNTS = ["one-off", "love-hate", "random", "camouflage"]
COMPARED = ("weighted", "robust", "calibrated")
DAY = 86_400

MOST_TYPICAL, MOST_WORST, MOST_MILD = 0.1, 0.25, 0.25
THROWAWAYS, TOP = 40, 20
MOST_ADDED = 0.05
MOST_RMSE = 1.05
HONEST, MOST_FLAGGED = ("ml-latest-small", "movietweetings"), 0.005
# Against a baseline, a figure may be this much higher and still count as equal.
DAMAGE_MARGIN, RMSE_MARGIN = 0.005, 0.001

Rows = Iterator[dict[str, object]]


class Log(NamedTuple):
    name: str
    ratings: pd.DataFrame

    @property
    def scale(self) -> tuple[float, float]:
        return self.ratings["rating"].min(), self.ratings["rating"].max()

    def items(self, ratings: pd.DataFrame, **options: object) -> pd.DataFrame:
        return distrep.rank(ratings, scale=self.scale, **options).items.set_index("item")

    def outcomes(self, seeds: range, method: str, **options: object) -> pd.DataFrame:
        options = {"scale": self.scale, "size": SIZE, "method": method} | options
        found = pd.concat(distrep.attack(self.ratings, seed=s, **options).outcomes for s in seeds)
        return found[found["method"] == method].dropna(subset="damage")


def read(path: Path, columns: list[int]) -> pd.DataFrame:
    table = pd.read_csv(path).iloc[:, columns]
    table = table.set_axis(["user", "item", "rating", "time"][: len(columns)], axis=1)
    return table.assign(user=pd.factorize(table["user"])[0], item=pd.factorize(table["item"])[0])


def with_drawn_dates(ratings: pd.DataFrame) -> pd.DataFrame:
    """Each user joins on some day of three years, and rates for about two months."""
    random = np.random.default_rng(0)
    joined = random.uniform(0, 3 * 365, ratings["user"].max() + 1)[ratings["user"]]
    days = 15_000 + joined + random.exponential(60, len(ratings))
    return ratings.assign(time=(days * DAY).astype(np.int64))


def logs(data: Path) -> Iterator[Log]:
    """`amazon-spam` has no dates of its own, and no constant was chosen on it."""
    for name in ("ml-latest-small", "movietweetings", "bitcoin-otc"):
        yield Log(name, read(data / name / "ratings.csv", [0, 1, 2, 3]))
    yield Log("amazon-spam", with_drawn_dates(read(data / "amazon-spam/ratings.csv", [0, 1, 2])))


def bursts(log: Log, seeds: range) -> Rows:
    """Damage of three-day attacks, under default settings."""
    extreme = log.outcomes(seeds, "weighted", attack=[*NEW_ACCOUNTS, "brigade"])
    mild = log.outcomes(seeds, "weighted", attack="brigade", strength="mild")
    is_brigade = extreme["attack"] == "brigade"
    for name, found, most_typical, most_worst in (
        ("new accounts", extreme[~is_brigade], MOST_TYPICAL, MOST_WORST),
        ("brigade", extreme[is_brigade], MOST_TYPICAL, MOST_WORST),
        ("mild brigade", mild, MOST_MILD, np.inf),
    ):
        typical = gmean(found["screened_damage"])
        worst = found.iloc[found["screened_damage"].argmax()]
        yield {
            "attack": name,
            "no screen": gmean(found["damage"]),
            "screened": typical,
            "worst": worst["screened_damage"],
            "worst is": f"{worst['attack']} {worst['direction']}",
            "met": typical <= most_typical and worst["screened_damage"] <= most_worst,
        }


def first_night(log: Log, seeds: range) -> Rows:
    """Damage of attacks in the log's last three days, which no later rating confirms."""
    ratings, before = log.ratings, log.items(log.ratings)
    halves = np.array_split(before.nlargest(200, "ratings").sort_values("mean").index, 2)
    levels, activity = np.unique(ratings["rating"]), ratings["user"].value_counts()
    deviation = (ratings["rating"] - ratings["item"].map(before["mean"])).std()
    for name, reach, most in (
        ("new accounts", np.ptp(levels), MOST_TYPICAL),
        ("brigade", np.ptp(levels), MOST_TYPICAL),
        ("mild brigade", 1.3 * deviation, MOST_MILD),
    ):
        damages = []
        for random, (half, sign) in product(
            map(np.random.default_rng, seeds), zip(halves, (1, -1), strict=True)
        ):
            targets, parts = random.choice(half, 20, replace=False), [ratings]
            for item in targets:
                size = round(SIZE * before["ratings"][item])
                free = activity.drop(ratings["user"][ratings["item"] == item])
                users = random.choice(free.index, size, replace=False, p=free / free.sum())
                level = levels[np.abs(levels - before["mean"][item] - sign * reach).argmin()]
                added = {"user": users, "item": item, "rating": level}
                if name == "new accounts":
                    added["user"] = -1 - (item << 20) - np.arange(size)
                times = ratings["time"].max() - random.integers(3 * DAY, size=size)
                parts.append(pd.DataFrame(added | {"time": times}))
            after = log.items(pd.concat(parts))
            moves = (after[["score", "mean"]] - before[["score", "mean"]]).loc[targets].abs().mean()
            damages.append(moves["score"] / moves["mean"])
        typical = gmean(damages)
        yield {"attack": name, "screened": typical, "worst": max(damages), "met": typical <= most}


def limited(log: Log, seeds: range) -> Rows:
    """Damage of three-day attacks that are large beside their targets: what the bound costs."""
    options = {"attack": ["one-off", "brigade"], "targets": ["popular", "thin"], "size": [0.6, 2]}
    found = log.outcomes(seeds[:2], "weighted", **options)
    for attack, own in found.groupby("attack"):
        by_size = own.groupby(own["size"].astype(object).fillna("thin"), sort=False)[
            "screened_damage"
        ].agg(gmean)
        yield {"attack": attack, **{str(size): damage for size, damage in by_size.items()}}


def throwaways(log: Log, seeds: range) -> Rows:
    """Best rank that forty one-off accounts give an item, under default settings."""
    honest, newest = log.items(log.ratings), log.ratings["time"].max()
    below = honest[honest["rank"] > 5 * TOP]
    new = [log.ratings["item"].max() + 1]
    for name, candidates in (
        ("new", new),
        ("3 ratings", below.index[below["ratings"] == 3][:50]),
        ("10 to 29 ratings", below.index[below["ratings"].between(10, 29)][:50]),
    ):
        for timing, days in (("3 days", 3), ("60 days", 60)):
            ranks = []
            for random in map(np.random.default_rng, seeds):
                item, users = random.choice(candidates), -1 - np.arange(THROWAWAYS)
                times = newest - random.integers(days * DAY, size=THROWAWAYS)
                added = {"user": users, "item": item, "rating": log.scale[1], "time": times}
                attacked = pd.concat([log.ratings, pd.DataFrame(added)], ignore_index=True)
                ranks.append([log.items(attacked, screen=s)["rank"][item] for s in ("off", "cap")])
            unscreened, screened = np.min(ranks, axis=0)
            figures = {"no screen": unscreened, "screened": screened, "met": screened > TOP}
            yield {"item": name, "within": timing, **figures}


def held_out_error(log: Log, seed: int, **options: object) -> tuple[float, float]:
    """RMSE over the plain mean's: on all items, and on those with ten fitted ratings."""
    users = log.ratings["user"].drop_duplicates().sample(frac=0.5, random_state=seed)
    fitted = log.ratings["user"].isin(users)
    items = log.items(log.ratings[fitted], **options)
    held = log.ratings[~fitted].join(items, on="item", how="inner")
    squares = held[["score", "mean"]].sub(held["rating"], axis=0) ** 2
    errors = [squares[held["ratings"] >= least].mean() ** 0.5 for least in (1, 10)]
    return errors[0]["score"] / errors[0]["mean"], errors[1]["score"] / errors[1]["mean"]


def unattacked(log: Log, seeds: range) -> Rows:
    """Incidents in each log as it is, and held-out error with the screen and without it."""
    result = distrep.rank(log.ratings, scale=log.scale)
    items, flagged = (result.items["ratings"] >= 8).sum(), result.incidents["item"].nunique()
    errors = {
        screen: np.mean([held_out_error(log, split, screen=screen)[0] for split in seeds])
        for screen in ("cap", "off")
    }
    is_quiet = flagged <= MOST_FLAGGED * items and errors["cap"] <= errors["off"] + RMSE_MARGIN
    figures = {"items with 8 ratings": items, "with an incident": flagged, **errors}
    yield figures | {"met": is_quiet or log.name not in HONEST}


def robust(log: Log, seeds: range, has_screen: bool = True) -> Rows:
    """Damage to `robust` of new accounts that trickle in, and its held-out error."""
    options = {"attack": NEW_ACCOUNTS, "timing": "trickle"} if has_screen else {}
    found = log.outcomes(seeds, "robust", **options)
    screened = found["screened_damage" if has_screen else "damage"]
    errors = [held_out_error(log, split, method="robust") for split in seeds]
    overall, well_rated = np.mean(errors, axis=0)
    yield {
        "no screen": gmean(found["damage"]),
        "its worst": found["damage"].max(),
        "screened": gmean(screened),
        "worst": screened.max(),
        "RMSE": overall,
        "RMSE, 10 ratings": well_rated,
        "met": max(overall, well_rated) <= MOST_RMSE,
    }


def against_baseline(table: pd.DataFrame, arguments: argparse.Namespace) -> pd.DataFrame:
    command = [sys.executable, Path(__file__).resolve(), arguments.data.resolve(), "--as-baseline"]
    command += ["--seeds", *map(str, arguments.seeds), *(f"--log={name}" for name in table["log"])]
    environment = os.environ | {"PYTHONPATH": str(arguments.baseline.resolve())}
    printed = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    earlier = pd.read_csv(io.BytesIO(printed))
    figures = ["no screen", "its worst", "screened", "worst", "RMSE", "RMSE, 10 ratings"]
    margins = [DAMAGE_MARGIN] * 4 + [RMSE_MARGIN] * 2
    is_level = (table[figures] <= earlier[figures] + margins).all(axis=1)
    earlier = earlier.assign(log=earlier["log"] + ", baseline", met=True)
    return pd.concat([table.assign(met=table["met"] & is_level), earlier]).sort_index(kind="stable")


def harmonization(log: Log, seeds: range) -> Rows:
    """The most that harmonizing adds to any damage, whatever profile the accounts declare."""
    random = np.random.default_rng(0)
    kinds = random.choice(["a", "b", "c"], log.ratings["user"].max() + 1, p=[0.65, 0.25, 0.1])
    classed = log._replace(ratings=log.ratings.assign(kind=kinds[log.ratings["user"]]))
    options = {"attack": NEW_ACCOUNTS, "profile": ["none", "largest", "smallest", "own"]}
    for method, timing in (("robust", "trickle"), ("weighted", "burst"), ("weighted", "trickle")):
        found = classed.outcomes(seeds[:1], method, harmonize="kind", timing=timing, **options)
        before, after = (
            found.loc[found["harmonized"] == side, ["damage", "screened_damage"]].to_numpy(float)
            for side in (False, True)
        )
        unscreened, screened = (after - before).max(axis=0)
        figures = {"no screen": unscreened, "screened": screened, "met": screened <= MOST_ADDED}
        yield {"method": method, "timing": timing, **figures}


def remaining(log: Log, seeds: range) -> Rows:
    """Damage of the attacks that are hardest to stop, with the screen."""
    for name, options in {
        "camouflage in three days": {"attack": "camouflage"},
        "trickled brigade": {"attack": "brigade", "timing": "trickle"},
        "trickled camouflage": {"attack": "camouflage", "timing": "trickle"},
        "the same, mild": {"attack": "camouflage", "timing": "trickle", "strength": "mild"},
        "brigade on thin items": {"attack": "brigade", "targets": "thin"},
    }.items():
        found = {m: log.outcomes(seeds[:1], m, **options) for m in COMPARED}
        yield {"attack": name} | {m: gmean(o["screened_damage"]) for m, o in found.items()}


def weight_shares(data: Path) -> Rows:
    for name in ("gender", "age"):
        summary = distrep.rank(data / "ml-1m", method="robust", harmonize=name).summary
        for one in summary.attributes[name].classes:
            yield {
                "class": one.name,
                "ratings": one.rating_share,
                "robust": one.before.weight_share,
                "harmonized": one.after.weight_share,
            }


def show(title: str, table: pd.DataFrame) -> None:
    print(f"{title}\n{table.to_string(index=False, float_format='{:.3f}'.format)}\n", flush=True)


PARTS = {
    part.__name__: part
    for part in (
        unattacked,
        bursts,
        first_night,
        limited,
        throwaways,
        robust,
        harmonization,
        remaining,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", action="append", choices=[*PARTS, "shares"])
    parser.add_argument("--log", action="append", metavar="NAME")
    parser.add_argument("--seeds", type=int, nargs=2, default=[600, 610])
    parser.add_argument("--baseline", type=Path, metavar="CHECKOUT")
    parser.add_argument("--as-baseline", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    seeds, met = range(*arguments.seeds), True
    chosen = [log for log in logs(arguments.data) if log.name in (arguments.log or [log.name])]
    if arguments.as_baseline:
        rows = ({"log": log.name} | row for log in chosen for row in robust(log, seeds, False))
        pd.DataFrame(rows).to_csv(sys.stdout, index=False)
        return
    for name in arguments.part or [*PARTS, "shares"]:
        if name == "shares":
            show("Share of the weight on ml-1m", pd.DataFrame(weight_shares(arguments.data)))
            continue
        part = PARTS[name]
        table = pd.DataFrame({"log": log.name} | row for log in chosen for row in part(log, seeds))
        if part is robust and arguments.baseline:
            table = against_baseline(table, arguments)
        show(part.__doc__, table)
        met &= all(table.get("met", []))
    sys.exit(int(not met))


if __name__ == "__main__":
    main()
