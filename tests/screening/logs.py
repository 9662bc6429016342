"""Honest logs, and attacks to plant in them."""

import numpy as np
import pandas as pd

START, DAY = 1_700_006_400, 86_400
COLUMNS = ["user", "item", "rating", "time"]


def honest(seed=0, users=300, items=30, ratings=4000, days=200):
    random = np.random.default_rng(seed)
    quality = np.r_[4.2, 2.6, random.uniform(2.5, 4.2, items - 2)]
    user = (users * random.random(ratings) ** 1.5).astype(int)
    item = random.integers(items, size=ratings)
    rating = np.clip(np.rint(random.normal(quality[item], 0.9)), 1, 5)
    time = START + random.integers(days * DAY, size=ratings)
    log = pd.DataFrame(dict(zip(COLUMNS, (user, item, rating, time), strict=True)))
    return log.drop_duplicates(["user", "item"]).reset_index(drop=True)


def planted(users, item, rating, first_day, days=3, seed=0):
    delays = np.random.default_rng(seed).integers(days * DAY, size=len(users))
    time = START + first_day * DAY + delays
    return pd.DataFrame({"user": users, "item": item, "rating": rating, "time": time})


def newcomers(count, first=10_000):
    return np.arange(first, first + count)


def brigade(log, item, count):
    """The most active users who have not rated the item."""
    return log["user"].value_counts().drop(log["user"][log["item"] == item]).index[:count]


def joined(*parts):
    return pd.concat(parts, ignore_index=True).astype({"rating": float})
