import numpy as np
import pandas as pd


def generated(seed=0, items=20, raters=60, votes=3000, side=0.0, taste=0.0, busy=0.0, ties=0.0):
    """A log and its true scores. Five raters cast a `busy` share, and `taste` is the deviation of
    each rater's own scores."""
    random = np.random.default_rng(seed)
    truth = random.normal(0, 0.8, items)
    truth -= truth.mean()
    own = truth + random.normal(0, taste, (raters, items))
    user = np.where(random.random(votes) < busy, *random.integers(0, [[5], [raters]], (2, votes)))
    left = random.integers(0, items, votes)
    right = (left + random.integers(1, items, votes)) % items
    chance = 1 / (1 + np.exp(own[user, right] - own[user, left] - side))
    tie, draw = 4 * ties * chance * (1 - chance), random.random(votes)
    winner = np.select([draw < tie, draw < chance + tie / 2], ["tie", "left"], "right")
    return pd.DataFrame({"user": user, "left": left, "right": right, "winner": winner}), truth


def backwards(log, users):
    turned = log["winner"].replace({"left": "right", "right": "left"})
    return log.assign(winner=turned.where(log["user"].isin(users), log["winner"]))


def by_item(result, column="rank_score"):
    return result.items.set_index("item")[column].sort_index()
