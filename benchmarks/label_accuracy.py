"""Measure `distrep label` on real and generated crowds: accuracy, confidence, gold and bad raters.

The real sets are folders that hold `labels.csv.gz` and `truth.csv`. With `--choose`, each is also
scored under the constants that do best on the other sets and on generated crowds.
"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from harness import conclude

import distrep
from distrep.models.labels.fit import Constants

REAL = ("cf", "ms", "sp", "zc-us", "product", "face", "dog", "rte", "web")
CROWDS = {
    "few items, biased raters": {"items": 300, "raters": 39, "each": 39, "signal": 1, "lean": 0.7},
    "many who guess": {"raters": 200, "guess": 0.4, "signal": 1.3, "lean": 0.4},
    "misleading items": {"misleading": 1.1, "each": 6},
    "a camp": {"camp": 2},
    "few labels a rater": {"raters": 1500, "size": 5, "signal": 3},
    "twenty categories": {"size": 20, "signal": 3.5},
    "independent errors": {"size": 3, "misleading": 0, "each": 3},
}
REASONS = {"constant": "gives one answer", "random": "no better", "swap": "swaps"}


def generated(
    seed, items=2000, raters=80, each=5, size=2, signal=2, misleading=0.6, lean=0, guess=0, camp=0
):
    """Labels and truth, from a process that is not the model's.

    An item looks like each category to some degree, the same for all raters, so that their errors
    go together. A rater picks what it looks most like, through their own skill, bias and noise. A
    third of them, the camp, share a second view of each item.
    """
    random = np.random.default_rng(seed)
    shares = np.exp(-np.arange(size) / size)
    truth = random.choice(size, items, p=shares / shares.sum())
    keenness = random.gumbel(size=(items, raters)) - 0.8 * np.log(np.arange(1, raters + 1))
    user, item = np.argsort(-keenness)[:, :each].ravel(), np.repeat(np.arange(items), each)
    looks = signal * np.eye(size)[truth] * random.lognormal(0, 0.4, (items, 1))
    looks += random.normal(0, misleading, looks.shape)
    skill = random.lognormal(0, 0.5, raters) * (random.random(raters) >= guess)
    bias = random.normal(0, 0.5, (raters, size))
    bias[:, 0] += random.uniform(0, 2 * lean, raters)
    seen = skill[user, None] * looks[item] + bias[user] + random.gumbel(size=(len(user), size))
    seen += (user % 3 == 0)[:, None] * random.normal(0, camp, looks.shape)[item]
    labels = pd.DataFrame({"user": user, "item": item, "label": seen.argmax(axis=1)})
    return labels, pd.DataFrame({"item": np.arange(items), "truth": truth})


def scores(sets, gold=lambda truth: None, **constants) -> pd.DataFrame:
    with patch("distrep.models.labels.fit.Constants", partial(Constants, **constants)):
        runs = {
            n: distrep.label(one, truth=truth, gold=gold(truth)) for n, (one, truth) in sets.items()
        }
    return pd.DataFrame({name: dict(run.summary.truth) for name, run in runs.items()}).T


def left_out(real) -> pd.DataFrame:
    """Each real set's scores, under constants that were chosen without it."""
    sets = real | {name: generated(1, **shape) for name, shape in CROWDS.items()}
    choices = {
        "rounds": (4, 6, 12),
        "priors": [Constants().priors._replace(confusion=tau) for tau in (10.0, 20.0, 40.0)],
        "pooling": (0, 0.5, 1),
        "hedge": (0, 0.3),
    }
    grid = [dict(zip(choices, one, strict=True)) for one in product(*choices.values())]
    accuracy = pd.concat([scores(sets, **one).accuracy for one in grid], axis=1, ignore_index=True)
    found = []
    for name in real:
        best = grid[accuracy.drop(name).mean().idxmax()]
        tried = [scores(real, **best, correlation=rho) for rho in (0.1, 0.2, 0.3)]
        found.append(min(tried, key=lambda table: table.brier.drop(name).mean()).loc[name])
        print(name, "gets", best)
    return pd.DataFrame(found)


def gain_from_gold(real) -> pd.Series:
    """In accuracy on the other items, when a tenth are gold. The mean of five draws."""
    gains = []
    for seed in range(5):
        tenth = partial(pd.DataFrame.sample, frac=0.1, random_state=seed)
        others = {
            n: (labels, truth.drop(tenth(truth).index)) for n, (labels, truth) in real.items()
        }
        gains.append(scores(real, tenth).accuracy - scores(others).accuracy)
    return sum(gains) / len(gains)


def bad_raters() -> dict[str, float]:
    """Nine of 80 raters are planted, in crowds of 2 to 10 categories with 125 labels a rater."""
    right, wrongly, lowest = {kind: [] for kind in REASONS}, [], []
    for seed, size in product(range(100, 105), (2, 3, 5, 10)):
        random = np.random.default_rng(seed)
        truth = random.integers(size, size=2000).repeat(5)
        user = np.argsort(random.random((2000, 80)))[:, :5].ravel()
        guess, kind = random.integers(size, size=len(user)), np.where(user < 9, user % 3, 3)
        label = np.where(
            random.random(len(user)) < random.uniform(0.4, 0.9, 80)[user], truth, guess
        )
        label = np.choose(kind, [user % size, guess, np.where(label < 2, 1 - label, label), label])
        log = pd.DataFrame({"user": user, "item": np.arange(len(user)) // 5, "label": label})
        users = distrep.label(log).users
        reason, planted = users.reason.fillna(""), users.user < 9
        for place, (name, words) in enumerate(REASONS.items()):
            right[name] += [*reason[planted & (users.user % 3 == place)].str.startswith(words)]
        wrongly += [*(reason[~planted] != "")]
        lowest += [*(planted & (users.user % 3 < 2))[:6]]
    found = {name: np.mean(hits) for name, hits in right.items()}
    return found | {"competent": np.mean(wrongly), "lowest": np.mean(lowest)}


def hard_for_the_model() -> pd.DataFrame:
    """Two categories and a few labels an item, where weighing raters gains little or misleads."""
    random, item = np.random.default_rng(3), np.arange(6000).repeat(5)
    truth, turn = random.integers(2, size=6000), np.arange(len(item)) % 5

    def log(raters, accuracy, constant=0.0):
        user = (
            random.integers(raters, size=6000)[item] + turn * random.integers(1, 9, 6000)[item]
        ) % raters
        is_wrong = random.random(len(item)) > random.uniform(*accuracy, raters)[user]
        label = np.where(random.random(raters)[user] < constant, 0, truth[item] ^ is_wrong)
        return pd.DataFrame({"user": user, "item": item, "label": label})

    reviewed = log(80, (0.7, 0.9))
    errs = random.random(len(item)) > np.where(turn, 0.9, 0.7)
    panel = pd.DataFrame({"user": turn, "item": item, "label": truth[item] ^ errs})[turn < 3]
    logs = {
        "alike, 375 labels a rater": log(80, (0.7, 0.7)),
        "alike, 10 labels a rater": log(3000, (0.7, 0.7)),
        "alike and near chance": log(80, (0.55, 0.55)),
        "a fifth give one answer, 10 labels a rater": log(3000, (0.5, 0.85), 0.2),
        "a fifth give one answer, 1 label a rater": log(30_000, (0.5, 0.85), 0.2),
        "a panel of three, one of them weak": panel,
        "one answer triggers a review": reviewed[
            (turn == 0) | (reviewed.label[::5].to_numpy()[item] == 0)
        ],
    }
    known = pd.DataFrame({"item": np.arange(6000), "truth": truth})
    return scores({name: (one, known) for name, one in logs.items()})


def copiers_or_experts() -> pd.DataFrame:
    """One log with two truths: 30% of its raters give one answer, and the rest often another.

    Either they copy a poor source, or they are experts and the others are misled.
    """
    random, item = np.random.default_rng(0), np.arange(3000)

    def noisy(labels, accuracy):
        is_wrong = random.random(len(labels)) > accuracy
        return (labels + is_wrong * random.integers(1, 3, len(labels))) % 3

    plain = random.integers(3, size=len(item))
    source, user = noisy(plain, 0.45), np.argsort(random.random((len(item), 100)))[:, :5].ravel()
    label = np.where(user < 30, source.repeat(5), noisy(plain.repeat(5), 0.72))
    log = pd.DataFrame({"user": user, "item": item.repeat(5), "label": label})
    truths = {"copiers": plain, "experts": source}
    sets = {name: (log, pd.DataFrame({"item": item, "truth": one})) for name, one in truths.items()}
    return scores(sets).assign(with_gold=scores(sets, lambda truth: truth[::10]).accuracy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"holds the folders {', '.join(REAL)}")
    parser.add_argument("--choose", action="store_true")
    args = parser.parse_args()
    files = "labels.csv.gz", "truth.csv"
    real = {name: [pd.read_csv(args.data / name / file) for file in files] for name in REAL}
    table = left_out(real) if args.choose else scores(real)
    table["gain from gold"], bad = gain_from_gold(real), bad_raters()
    crowds = scores({name: generated(2, **shape) for name, shape in CROWDS.items()})
    mean, worst = table.mean(), (table.accuracy - table.majority_accuracy).min()
    tables = table, mean, crowds, hard_for_the_model(), copiers_or_experts()
    print(*(one.round(4).to_string() for one in tables), bad, sep="\n\n")
    conclude(
        {
            "mean accuracy of 0.845": mean.accuracy >= 0.845,
            "no set over 0.015 under majority vote": worst >= -0.015,
            "calibration error of 0.08, Brier 0.25": mean.calibration_error <= 0.08
            and mean.brier <= 0.25,
            "gold does no harm": mean["gain from gold"] >= 0,
            "90% of bad raters get their reason": min(bad[kind] for kind in REASONS) >= 0.9,
            "under 5% of competent raters get one": bad["competent"] < 0.05,
        }
    )
