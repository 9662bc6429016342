"""Measure method `robust` on real logs, and fail if it misses a target.

    python benchmarks/robustness.py DATA [--seeds 5] [--timed LOG]

DATA holds the folders ml-1m, ml-latest-small, book-crossing, popquorn and restaurant. LOG is any
log that `distrep rank` reads; with it, only the whole command is timed, against `weighted`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import gmean

import distrep

SIZE = 0.3
SPLITS_PER_SEED = 4
MOST_RMSE = 1.05
MOST_TIME = 3


class Log(NamedTuple):
    name: str
    ratings: pd.DataFrame
    most_typical: float = np.inf
    most_worst: float = 1.25

    @property
    def scale(self) -> tuple[float, float]:
        return self.ratings["rating"].min(), self.ratings["rating"].max()

    def items(self, ratings: pd.DataFrame, method: str = "robust") -> pd.DataFrame:
        return distrep.rank(ratings, method=method, scale=self.scale).items.set_index("item")


def read(path: Path, columns: list[int], **options: object) -> pd.DataFrame:
    table = pd.read_csv(path, encoding="latin-1", **options).iloc[:, columns]
    return table.set_axis(["user", "item", "rating"], axis=1)


def logs(data: Path) -> Iterator[Log]:
    million = read(data / "ml-1m/ratings.dat", [0, 2, 4], sep=":", header=None)
    books = read(data / "book-crossing/BX-Book-Ratings.csv", [0, 1, 2], sep=";")
    yield Log("ml-1m", million, 0.1, 1)
    yield Log("ml-latest-small", read(data / "ml-latest-small/ratings.csv", [0, 1, 2]), 0.1, 1)
    yield Log("book-crossing", books[books["rating"] > 0], 0.1, 1)
    shuffled = million.sample(frac=1, random_state=0)
    yield Log("ml-1m, 3 ratings a user", shuffled.groupby("user").head(3))
    yield Log("ml-1m, 1.8% of ratings", shuffled.head(18_120))
    yield Log("ml-1m, 1 rating a user", shuffled.groupby("user").head(1))
    yield Log("popquorn", read(data / "popquorn/offensiveness.csv", [1, 0, 2]), most_worst=1)
    yield Log("restaurant", read(data / "restaurant/rating_final.csv", [0, 1, 2]))


def damages(log: Log, seeds: range, method: str, size: float = SIZE) -> np.ndarray:
    """By seed, then by attack and direction."""
    options = {"scale": log.scale, "size": size, "method": method}
    outcomes = (distrep.attack(log.ratings, seed=seed, **options).outcomes for seed in seeds)
    return np.array([found.loc[found["method"] == method, "damage"] for found in outcomes])


def held_out_error(log: Log, seed: int) -> tuple[float, float]:
    """RMSE over the plain mean's, on items with ten ratings in the fitted half, and in the log."""
    users = log.ratings["user"].drop_duplicates().sample(frac=0.5, random_state=seed)
    fitted = log.ratings["user"].isin(users)
    held = log.ratings[~fitted].join(log.items(log.ratings[fitted]), on="item", how="inner")
    squares = held[["score", "mean"]].sub(held["rating"], axis=0) ** 2
    in_log = held["item"].map(log.ratings["item"].value_counts())
    errors = [squares[counts >= 10].mean() ** 0.5 for counts in (held["ratings"], in_log)]
    return errors[0]["score"] / errors[0]["mean"], errors[1]["score"] / errors[1]["mean"]


def measure(log: Log, seeds: range) -> dict[str, object]:
    weighted, robust = damages(log, seeds, "weighted"), damages(log, seeds, "robust")
    splits = range(SPLITS_PER_SEED * seeds.start, SPLITS_PER_SEED * seeds.stop)
    errors = pd.DataFrame([held_out_error(log, split) for split in splits])
    in_half, in_log = errors.mean()
    return {
        "log": log.name,
        "weighted": gmean(weighted, axis=None),
        "robust": gmean(robust, axis=None),
        "worst": robust.max(),
        "RMSE, 10 fitted": in_half,
        "RMSE, 10 in log": in_log,
        "worst split": errors.max(axis=None),
        "met": gmean(robust, axis=1).max() <= log.most_typical
        and robust.max() <= log.most_worst
        and errors.mean().max() <= MOST_RMSE,
    }


def weight_shares(data: Path) -> Iterator[dict[str, object]]:
    for name in ("gender", "age"):
        weighted, robust = (
            distrep.rank(data / "ml-1m", method=method, harmonize=name).summary.attributes[name]
            for method in ("weighted", "robust")
        )
        for paper, ours in zip(weighted.classes, robust.classes, strict=True):
            yield {
                "class": ours.name,
                "ratings": ours.rating_share,
                "weighted": paper.before.weight_share,
                "robust": ours.before.weight_share,
                "robust, harmonized": ours.after.weight_share,
            }


def damage_behind(log: Log, direction: str, rating: float, histories: pd.DataFrame) -> float:
    """Each account gives one target `rating`, and copies the ratings of one user in `histories`."""
    summary = distrep.attack(log.ratings, scale=log.scale, size=SIZE, method="robust").summary
    targets = [target for target in summary.targets if target.direction == direction]
    aimed = [int(target.item) for target in targets]
    items = np.repeat(aimed, [round(SIZE * target.ratings) for target in targets])
    accounts = pd.DataFrame({"user": -1 - np.arange(len(items)), "item": items, "rating": rating})
    models = np.random.default_rng(0).choice(histories["user"].unique(), len(accounts))
    histories = histories[~histories["item"].isin(aimed)].set_index("user")
    copied = accounts[["user"]].assign(model=models).join(histories, on="model", how="inner")
    attacked = pd.concat([log.ratings, accounts, copied.drop(columns="model")], ignore_index=True)
    before, after = (log.items(one).loc[aimed] for one in (log.ratings, attacked))
    shift = (after[["score", "mean"]] - before[["score", "mean"]]).abs().mean()
    return shift["score"] / shift["mean"]


def stronger_attacks(log: Log) -> dict[str, object]:
    popular, random = log.ratings["item"].value_counts().index[:200], np.random.default_rng(0)
    liked = [(user, item, 5) for user in range(1000) for item in random.choice(popular, 9, False)]
    fans = pd.DataFrame(liked, columns=["user", "item", "rating"])
    return {
        "log": log.name,
        "size 1": damages(log, range(1), "robust", 1).max(),
        "size 3": damages(log, range(1), "robust", 3).max(),
        "patient, 1": damage_behind(log, "bomb", 1, log.ratings),
        "patient, 3": damage_behind(log, "bomb", 3, log.ratings),
        "patient, 5": damage_behind(log, "boost", 5, log.ratings),
        "all fives": damage_behind(log, "boost", 5, fans),
    }


def seconds(log: Path, method: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "distrep", "rank", log, "--method", method, "--out", out]
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started


def show(title: str, rows: Iterator[dict[str, object]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    print(f"{title}\n{table.to_string(index=False, float_format='{:.3f}'.format)}\n", flush=True)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--timed", type=Path, metavar="LOG")
    arguments = parser.parse_args()
    if arguments.timed:
        rounds = [[seconds(arguments.timed, m) for m in ("weighted", "robust")] for _ in range(3)]
        weighted, robust = np.min(rounds, axis=0)
        print(f"weighted {weighted:.1f} s, robust {robust:.1f} s: {robust / weighted:.2f}x")
        sys.exit(int(robust > MOST_TIME * weighted))

    real, seeds = list(logs(arguments.data)), range(arguments.seeds)
    table = show("Damage and held-out error", (measure(log, seeds) for log in real))
    show("Share of the weight on ml-1m", weight_shares(arguments.data))
    show("Damage of stronger attacks", map(stronger_attacks, (real[0], real[3])))
    sys.exit(int(not table["met"].all()))


if __name__ == "__main__":
    main()
