"""Small generated logs, and accounts to plant in them."""

import numpy as np
import pandas as pd

DAY = 86_400
START, DAYS = 1_600_000_000, 400
COLUMNS = ["user", "item", "rating", "time"]


def honest(users=500, items=300, seed=0):
    """Raters with 1 to 40 ratings each, at any time, who favour the first items."""
    random = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), np.geomspace(1, 40, users).astype(int))
    item = (items * random.random(len(user)) ** 2).astype(int)
    quality = random.normal(3.6, 0.4, items)
    rating = np.clip(np.rint(quality[item] + random.normal(0, 0.8, len(user))), 1, 5)
    time = START + random.integers(DAYS * DAY, size=len(user))
    log = pd.DataFrame(dict(zip(COLUMNS, (user, item, rating, time), strict=True)))
    return log.drop_duplicates(["user", "item"], ignore_index=True)


def ring(users, items, rating=4.0, own=0, among=300, seed=0):
    """Accounts that all rate these items, and `own` others each, with no pattern in time.

    Their usual rating is an ordinary one, so that only their lockstep gives them away.
    """
    random = np.random.default_rng(seed)
    others = np.setdiff1d(np.arange(among), items)
    rows = [
        (user, item, rating, START + random.integers(DAYS * DAY))
        for user in users
        for item in [*items, *random.choice(others, own, replace=False)]
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def burst(users, item, rating=1.0, day=200):
    """One rating each, within two days."""
    times = START + day * DAY + np.linspace(0, 2 * DAY, len(users)).astype(int)
    return pd.DataFrame({"user": list(users), "item": item, "rating": rating, "time": times})


def joined(*logs):
    """Where a user rated an item twice, the later log's rating stands."""
    return pd.concat(logs).drop_duplicates(["user", "item"], keep="last", ignore_index=True)
