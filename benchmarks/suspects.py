"""Measure whom `distrep suspects` lists on real logs, and fail if it misses a target.

    python benchmarks/suspects.py DATA [--first-seed 600] [--seeds 3]

DATA holds the folders amazon-spam, bitcoin-otc, ml-latest-small and movietweetings. The comparison
with FRAUDAR needs the package rgmining-fraudar. `features.py` measures the time.

The constants were chosen on the labels of amazon-spam's even user ids, and on accounts planted with
seeds below 600. The odd ids and later seeds are held out.
"""

import argparse
import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import count, islice, product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import conclude
from sklearn.metrics import roc_auc_score

import distrep
from distrep.blocks.prepare import Preparation
from distrep.commands.suspects.evidence import Sources, find_members
from distrep.commands.suspects.settings import SuspectsSettings
from distrep.runtime.job import open_job
from distrep.screening.incidents import find_incidents

COLUMNS = ["user", "item", "rating", "time"]
TIMED_LOGS = ("ml-latest-small", "movietweetings", "bitcoin-otc")
STYLES = ("one-off", "love-hate", "random", "camouflage")
POPULAR, TARGETS, FILLERS, SIZE, FEWEST_ACCOUNTS = 200, 5, 9, 0.3, 10
RING_ACCOUNTS, RING_ITEMS = 20, 10
THREE_DAYS = 3 * 86_400
FRAUDAR_BLOCKS = (1, 2, 5, 10, 20, 50)
LEAST_AUC, LEAST_SHARE, LEAST_FRAUD = 0.8, 0.9, 0.7


def read(folder: Path) -> pd.DataFrame:
    log = pd.read_csv(folder / "ratings.csv")
    return log.set_axis(COLUMNS[: log.shape[1]], axis=1).astype({"rating": float})


def suspicion(log: pd.DataFrame) -> pd.Series:
    """Of every lead, by user, worst first."""
    scale = log["rating"].min(), log["rating"].max()
    leads = distrep.suspects(log, scale=scale, min_suspicion=0).suspects
    return leads.set_index("user")["suspicion"]


def by_default(leads: pd.Series) -> pd.Index:
    return leads.index[leads >= SuspectsSettings.model_fields["min_suspicion"].default]


def auc(labels: pd.DataFrame, scores: pd.Series) -> float:
    return roc_auc_score(labels["fraud"], labels["user"].map(scores).fillna(0))


def fraudar(log: pd.DataFrame, blocks: int) -> pd.Series:
    """1 for the users in the densest blocks, and 0 for the rest."""
    from fraudar import ReviewGraph

    graph = ReviewGraph(blocks)
    users = {user: graph.new_reviewer(str(user)) for user in log["user"].unique()}
    items = {item: graph.new_product(str(item)) for item in log["item"].unique()}
    for user, item, rating in log[COLUMNS[:3]].itertuples(index=False):
        graph.add_review(users[user], items[item], rating)
    with redirect_stdout(io.StringIO()):
        graph.update()
    return pd.Series({user: node.anomalous_score for user, node in users.items()})


def labelled(data: Path) -> dict[str, bool]:
    """FRAUDAR gets its best case: the best number of blocks, or a score graded over them all."""
    targets = {}
    for name in ("amazon-spam", "bitcoin-otc"):
        log, labels = read(data / name), pd.read_csv(data / name / "labels.csv")
        ours, theirs = suspicion(log), {n: fraudar(log, n) for n in FRAUDAR_BLOCKS}
        parts = {"all": labels}
        if name == "amazon-spam":
            parts["held out"] = labels[labels["user"] % 2 == 1]
        for part, some in parts.items():
            best = max(theirs, key=lambda n: auc(some, theirs[n]))
            listed = some[some["user"].isin(by_default(ours))]
            print(
                f"{name}, {part}: AUC {auc(some, ours):.3f}; of {len(listed):,} labelled users "
                f"listed {listed['fraud'].mean():.0%} are fraudulent, which is "
                f"{listed['fraud'].sum() / some['fraud'].sum():.0%} of those who are. FRAUDAR: "
                f"{auc(some, theirs[1]):.3f} by default, {auc(some, theirs[best]):.3f} with {best} "
                f"blocks, {auc(some, sum(theirs.values())):.3f} graded"
            )
            if name == "amazon-spam":
                targets[f"AUC of {LEAST_AUC} on {name}, {part}"] = auc(some, ours) >= LEAST_AUC
    return targets


def capped_raters(log: pd.DataFrame) -> pd.Series:
    """The user of each rating that the screen caps. No output holds them, so this looks inside."""
    scale = log["rating"].min(), log["rating"].max()
    settings = SuspectsSettings.parse({"ratings": log, "scale": scale})
    with open_job("suspects", settings, None) as job:
        prepared = Preparation.of(job, settings).run()
        raters = find_members(prepared, find_incidents(job, prepared, settings))
        accounts = np.sort(np.concatenate([part.load()["account"] for part in raters.parts]))
        users, _ = Sources.of(prepared, [], raters, ()).look_up(accounts)
        return pd.Series(users.to_pylist())


def capped(data: Path) -> dict[str, bool]:
    log = read(data / "bitcoin-otc")
    fraud = pd.read_csv(data / "bitcoin-otc/labels.csv").set_index("user")["fraud"]
    raters = capped_raters(log)
    labels = raters.map(fraud).dropna()
    print(
        f"bitcoin-otc: {len(raters):,} capped ratings. Of the {len(labels):,} by labelled users, "
        f"{labels.mean():.1%} are by fraudulent ones, against {log['user'].map(fraud).mean():.1%} "
        "of all labelled ratings"
    )
    return {f"{LEAST_FRAUD:.0%} of capped ratings are fraud": labels.mean() >= LEAST_FRAUD}


def throwaways(log: pd.DataFrame, style: str, bomb: bool, seed: int) -> Iterator[tuple]:
    """Accounts that rate five popular items at the extreme, each item within three days.

    They are new, except in a brigade, which draws the log's own users by their activity.
    """
    random, levels = np.random.default_rng([seed, bomb]), np.unique(log["rating"])
    items = log.groupby("item")["rating"].agg(["size", "mean"]).nlargest(POPULAR, "size")
    better = items["mean"] > items["mean"].median()
    targets = random.choice(items.index[better == bomb], TARGETS, replace=False)
    others, new_users = items.drop(targets), count(log["user"].max() + 1)
    extreme, opposite = levels[[0, -1] if bomb else [-1, 0]]
    for target in targets:
        rated = log[log["item"] == target]
        start, size = random.choice(rated["time"]), max(round(SIZE * len(rated)), FEWEST_ACCOUNTS)
        users = list(islice(new_users, size))
        if style == "brigade":
            activity = log["user"].value_counts().drop(rated["user"])
            users = random.choice(activity.index, size, replace=False, p=activity / activity.sum())
        for user in users:
            yield user, target, extreme, start + random.integers(THREE_DAYS)
            fillers = others["mean"].sample(
                0 if style in ("one-off", "brigade") else FILLERS, random_state=random
            )
            for item, mean in fillers.items():
                ratings = {
                    "love-hate": opposite,
                    "random": random.choice(levels),
                    "camouflage": levels[np.abs(levels - mean).argmin()],
                }
                yield user, item, ratings[style], start + random.integers(THREE_DAYS)


def ring(log: pd.DataFrame, own: int, seed: int) -> Iterator[tuple]:
    """New accounts that praise eight of the same ten items, and `own` others, at any time."""
    random, top = np.random.default_rng(seed), log["rating"].max()
    shared = random.choice(log["item"].unique(), RING_ITEMS, replace=False)
    for user in log["user"].max() + 1 + np.arange(RING_ACCOUNTS):
        for item in random.choice(shared, RING_ITEMS - 2, replace=False):
            yield user, item, top, random.choice(log["time"])
        for item, rating, time in (
            log[COLUMNS[1:]].sample(own, random_state=random).to_numpy(object)
        ):
            yield user, item, rating, time


def catch(log: pd.DataFrame, before: pd.Index, rows: Iterator[tuple]) -> dict[str, int]:
    planted = pd.DataFrame(rows, columns=COLUMNS).astype(log.dtypes)
    leads, users = suspicion(pd.concat([log, planted])), planted["user"].unique()
    listed = by_default(leads)
    added = listed.isin(users) | ~listed.isin(before)
    return {
        "planted": len(users),
        "caught": listed.isin(users).sum(),
        "listed": len(listed),
        "added": added.sum(),
        "leads": leads.index.isin(users).sum(),
    }


def shares(counts: pd.DataFrame) -> pd.DataFrame:
    """`precision` leaves out those listed before anyone was planted, and `whole list` does not."""
    parts = {"recall": "planted", "precision": "added", "whole list": "listed"}
    table = pd.DataFrame({name: counts["caught"] / counts[of] for name, of in parts.items()})
    return table.assign(**{"recall of all leads": counts["leads"] / counts["planted"]})


def planted(data: Path, seeds: range, names: tuple[str, ...] = TIMED_LOGS) -> dict[str, bool]:
    targets = {}
    for name in names:
        log = read(data / name)
        before = by_default(suspicion(log))
        print(f"\n{name}: {len(before):,} of {log['user'].nunique():,} accounts listed as it is")
        counts = pd.DataFrame(
            {"style": style, **catch(log, before, throwaways(log, style, bomb, seed))}
            for style, bomb, seed in product(STYLES, (True, False), seeds)
        ).groupby("style", sort=False).sum()  # fmt: skip
        counts.loc["all throwaways"] = counts.sum()
        brigades = (throwaways(log, "brigade", *trial) for trial in product((True, False), seeds))
        counts.loc["brigade"] = pd.DataFrame(catch(log, before, rows) for rows in brigades).sum()
        for own in (0, 8, 16):
            trials = pd.DataFrame(catch(log, before, ring(log, own, seed)) for seed in seeds)
            counts.loc[f"ring with {own} own"] = trials.sum()
        table = shares(counts)
        print(table.round(3).to_string())
        for figure in ("recall", "precision"):
            met = table.loc["all throwaways", figure] >= LEAST_SHARE
            targets[f"{figure} of {LEAST_SHARE:.0%} on {name}"] = met
    return targets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--first-seed", type=int, default=600)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    conclude(capped(args.data) | labelled(args.data) | planted(args.data, seeds))


if __name__ == "__main__":
    main()
