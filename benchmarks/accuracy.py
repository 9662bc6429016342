"""How accurate the methods are, and how often their intervals hold the truth."""

import numpy as np
import pandas as pd
from scipy.special import ndtr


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
