"""How accurate the methods are, and how often their intervals hold the truth.

    python -m benchmarks.accuracy DATA [--only PART...]

DATA holds the real logs, as in `LOGS`. The part `panels` needs `pip install sureal`. The constants
of `calibrated` were chosen on other seeds than these, and without the logs in `UNTUNED`.
`features.py` measures the time.
"""

import argparse
import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

import distrep
from benchmarks.harness import conclude
from distrep.commands.evaluate.findings import gain_text, worth_text

SEED = 1000
METHODS = ("weighted", "li", "robust", "calibrated")
UNTUNED = ("movietweetings", "book-crossing", "amazon-spam", "vqeg-hd3")

# Each log's file, and what must be said to read it.
LOGS: dict[str, tuple[str, dict[str, Any]]] = {
    # With a quarter of its users, more raters hardly improve an average, and worth has no bound.
    "ml-1m": ("ml-1m", {"fit_share": 0.05}),
    "ml-latest-small": ("ml-latest-small", {}),
    "popquorn": ("popquorn/offensiveness.csv", {"rating_column": "offensiveness"}),
    "movietweetings": ("movietweetings/ratings.csv", {"scale": (0, 10)}),
    "book-crossing": ("book-crossing/BX-Book-Ratings.csv", {"unrated": 0}),
    "restaurant": ("restaurant/rating_final.csv", {"scale": (0, 2)}),
    "bitcoin-otc": ("bitcoin-otc/ratings.csv", {"scale": (-10, 10)}),
    "amazon-spam": ("amazon-spam/ratings.csv", {}),
    "nflx": ("panels/nflx.csv", {}),
    "vqeg-hd3": ("panels/vqeg-hd3.csv", {}),
    "peer-grading": ("peer-grading/ratings.csv", {"scale": (0, 14)}),
    "emotion": ("emotion/ratings.csv", {"scale": (-100, 100)}),
}
HEADLINE_LOGS = ("ml-1m", "ml-latest-small", "popquorn", "movietweetings")
# Users, items and ratings.
GENERATED = {
    "long tail": (3000, 6000, 80_000),
    "one-off raters": (40_000, 6000, 100_000),
    "few raters": (200, 600, 15_000),
    "few items": (20_000, 300, 100_000),
}

Targets = Iterator[tuple[str, bool]]


def generated_log(
    seed: int, users: int, items: int, ratings: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """A skewed log of one to five stars, and the mean that each item would get from all raters."""
    random = np.random.default_rng(seed)
    user = (users * random.random(ratings) ** 1.8).astype(int)
    item = (items * random.random(ratings) ** 3).astype(int)
    quality = random.normal(0, 0.6, items)

    def draw_raters(count: int) -> tuple[np.ndarray, ...]:
        leniency, scale_use = random.normal(3.3, 0.4, count), random.normal(1, 0.25, count)
        return leniency, scale_use, random.lognormal(-0.3, 0.3, count)

    b, a, noise = (habit[user] for habit in draw_raters(users))
    stars = np.rint(b + a * quality[item] + noise * random.standard_normal(ratings)).clip(1, 5)
    log = pd.DataFrame({"user": user, "item": item, "rating": stars})

    (b, a, noise), grid = draw_raters(20_000), np.linspace(-3, 3, 41)
    steps = np.array([[1.5], [2.5], [3.5], [4.5]])
    expected = [1 + ndtr((b + a * x - steps) / noise).mean(axis=1).sum() for x in grid]
    log = log.drop_duplicates(["user", "item"], ignore_index=True)
    return log, np.interp(quality, grid, expected)


def with_idle_raters(log: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Add five raters who always give one of the five answers, and five who answer at random."""
    random, first = np.random.default_rng(seed), log["user"].max() + 1
    each = int(log.groupby("user").size().median())
    added = [
        pd.DataFrame(
            {
                "user": first + k,
                "item": random.choice(log["item"].unique(), each, replace=False),
                "rating": k + 1 if k < 5 else random.integers(1, 6, each),
            }
        )
        for k in range(10)
    ]
    return pd.concat([log, *added], ignore_index=True)


def worth(data: Path) -> Targets:
    """Held-out users on every log, and known values where there are any."""
    found = {}
    for name, (file, options) in LOGS.items():
        truth = data / name / "truth.csv"
        known = {"truth": truth} if truth.exists() else {}
        summary = distrep.evaluate(data / file, seed=SEED, splits=20, **options, **known).summary
        found[name] = own = summary.method("calibrated")
        worths = (f"{m} {worth_text(summary.method(m), summary.holdout)}" for m in METHODS)
        print(f"{name}{' (not tuned on)' * (name in UNTUNED)}: worth", ", ".join(worths))
        print("  points of agreement over the Bayesian average:", gain_text(own.over_bayesian))
        if known:
            of_mean = summary.method("mean").truth.error
            errors = {m.method: round(m.truth.error / of_mean, 3) for m in summary.methods}
            print("  error over the plain mean's:", errors)
            most = {"peer-grading": 0.85, "emotion": 1.01}[name]
            yield f"{name}: error at most {most} of the mean's", own.truth.error <= most * of_mean
    typical = geometric_mean(found[name].worth for name in HEADLINE_LOGS)
    yield f"worth at least 1.3 in geometric mean: {typical:.2f}", typical >= 1.3
    worse = [name for name, own in found.items() if own.over_bayesian.interval[1] < 0]
    yield f"nowhere clearly worse than the Bayesian average {worse or ''}", not worse


def panels(data: Path) -> Targets:
    """Five raters a clip, against the mean of the others, with the offset removed."""
    for name, same in product(("nflx", "vqeg-hd3"), (False, True)):
        log, errors = pd.read_csv(data / LOGS[name][0]), []
        for seed in range(SEED, SEED + 40):
            random = np.random.default_rng(seed)
            draws = random.random(len(log))
            draws = pd.Series(draws[log["user"]] if same else draws)
            chosen = draws.groupby(log["item"]).rank() <= 5
            others = log[~chosen].groupby("item")["rating"].mean()
            errors.append(_panel_scores(log[chosen]).sub(others, axis=0).std())
        error = pd.DataFrame(errors).mean()
        case = f"{name}, {'the same five raters' if same else 'five raters drawn for each clip'}"
        print(f"{case}: error over the plain mean's", (error / error["mean"]).round(3).to_dict())
        yield f"{case}: under the Bayesian average", error["calibrated"] < error["bayesian"]
        for peer in ("P.913 12.6", "P.913 12.4"):
            ratio = error["calibrated"] / error[peer]
            yield f"{case}: at most 0.9 of {peer}: {ratio:.3f}", ratio <= 0.9


def _panel_scores(log: pd.DataFrame) -> pd.DataFrame:
    import sureal
    from sureal.dataset_reader import RawDatasetReader

    result = distrep.rank(log, method="calibrated", scale=(1, 5))
    items, m = result.items.set_index("item").sort_index(), _prior_weight(log)
    mean, n = items["mean"], items["ratings"]
    scores = {"mean": mean, "bayesian": (n * mean + m * mean.mean()) / (n + m)}
    clips = [
        {
            "content_id": 0,
            "asset_id": item,
            "path": "",
            "os": rated.set_index("user")["rating"].to_dict(),
        }
        for item, rated in log.groupby("item")
    ]
    sources = [{"content_id": 0, "content_name": "", "path": ""}]
    reader = RawDatasetReader(SimpleNamespace(ref_videos=sources, dis_videos=clips))
    for name, model in (("12.6", sureal.P910AnnexEModel), ("12.4", sureal.P913124Model)):
        with redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            found = model(reader).run_modeling()["quality_scores"]
        scores[f"P.913 {name}"] = pd.Series(found, items.index)
    return pd.DataFrame({**scores, "calibrated": items["rank_score"]})


def _prior_weight(log: pd.DataFrame) -> float:
    return distrep.rank(log, screen="off", scale=(1, 5)).summary.ranking.prior


def reputations(data: Path) -> Targets:
    """On `popquorn`, where the paper's reputations punish those who take offence."""
    log = pd.read_csv(
        data / LOGS["popquorn"][0], usecols=["user_id", "instance_id", "offensiveness"]
    )
    log = log.rename(columns={"user_id": "user", "instance_id": "item", "offensiveness": "rating"})
    for method in ("weighted", "calibrated"):
        own = distrep.rank(log, method=method).users.set_index("user")["reputation"]
        correlation = own.corr(log.groupby("user")["rating"].mean())
        standings = []
        for seed in range(SEED, SEED + 20):
            users = distrep.rank(with_idle_raters(log, seed), method=method).users
            standings.append(
                users.sort_values("user")["reputation"].rank(pct=True).to_numpy()[-10:]
            )
        constant, at_random = np.split(np.array(standings), 2, axis=1)
        print(f"{method}: correlation with a rater's mean rating {correlation:.2f}")
        for kind, found in (("one answer", constant), ("random", at_random)):
            lowest = np.count_nonzero(found <= 0.1)
            print(f"  {kind}: {lowest} of {found.size} in the lowest tenth")
            if method == "calibrated":
                yield f"{kind}: all in the lowest tenth", lowest == found.size
    yield "correlation under 0.3 in size", abs(correlation) < 0.3


def coverage(_: Path) -> Targets:
    """Of each item's mean over all possible raters, scaled down for `li` as its scores are."""
    for (shape, sizes), method in product(GENERATED.items(), METHODS):
        runs = []
        for seed in range(SEED, SEED + 4):
            log, truth = generated_log(seed, *sizes)
            items = distrep.rank(log, method=method, scale=(1, 5)).items
            true = truth[items["item"]]
            if method == "li":
                true = true * (items["score"].sum() / items["mean"].sum())
            runs.append(items.assign(held=(items["low"] <= true) & (true <= items["high"])))
        items = pd.concat(runs)
        for kind, chosen in (("thin", items["ratings"] <= 5), ("popular", items["ratings"] >= 50)):
            if chosen.any():
                share = items["held"][chosen].mean()
                case = f"{shape}, {method}, {chosen.sum():,} {kind} items"
                yield f"{case}: intervals cover {share:.1%}", 0.92 <= share <= 0.98


def halves(data: Path) -> Targets:
    """On real logs, two halves of the users should differ by no more than their intervals allow."""
    files = {"ml-latest-small/ratings.csv": (0.5, 5), "movietweetings/ratings.csv": (0, 10)}
    for (file, scale), method in product(files.items(), METHODS):
        log, shares = pd.read_csv(data / file).iloc[:, :3], []
        for seed in range(SEED, SEED + 3):
            users = log.iloc[:, 0]
            first = np.random.default_rng(seed).random(users.max() + 1)[users] < 0.5
            runs = (distrep.rank(log[half], method=method, scale=scale) for half in (first, ~first))
            both = pd.merge(*(run.items.query("ratings >= 20") for run in runs), on="item")
            allowed = np.hypot(*(both[f"high_{k}"] - both[f"low_{k}"] for k in "xy")) / 2
            shares.append((both["rank_score_x"] - both["rank_score_y"]).abs() <= allowed)
        print(f"{file}, {method}: {pd.concat(shares).mean():.1%} of items with 20 ratings in each")
    return iter(())


def main() -> None:
    parts = {part.__name__: part for part in (worth, panels, reputations, coverage, halves)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    args = parser.parse_args()
    conclude({target: met for name in args.only for target, met in parts[name](args.data)})


if __name__ == "__main__":
    main()
