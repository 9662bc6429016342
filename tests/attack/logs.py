"""Small generated logs."""

import numpy as np
import pandas as pd

DAY = 86_400
START = 1_600_000_000


def honest(users=400, items=60, each=25, seed=0):
    """Raters who differ in leniency and noise, on items that differ in quality."""
    random = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), each)
    item = random.random((users, items)).argsort()[:, :each].ravel()
    quality, leniency = random.normal(3.5, 0.5, items), random.normal(0, 0.3, users)
    noise = random.normal(0, 0.6 + 0.3 * (user % 2))
    rating = np.clip(np.rint(quality[item] + leniency[user] + noise), 1, 5)
    kind = np.where(user % 2, "odd", "even")
    return pd.DataFrame({"user": user, "item": item, "rating": rating, "kind": kind})


def dated(log, days=400):
    """The same ratings, given at any time."""
    seconds = np.random.default_rng(1).integers(days * DAY, size=len(log))
    return log.assign(time=START + seconds)


def with_accounts(log, accounts, **columns):
    """The log and some new accounts, each given as {item: rating}."""
    rows = [
        (user, item, float(rating))
        for user, rated in enumerate(accounts, log["user"].max() + 1)
        for item, rating in rated.items()
    ]
    added = pd.DataFrame(rows, columns=["user", "item", "rating"]).assign(**columns)
    return pd.concat([log, added], ignore_index=True)
