"""Generated crowds whose truth, and whose bad raters, are known."""

import numpy as np
import pandas as pd

ANIMALS = np.array(["cat", "dog", "fox", "owl"])


def crowd(items=1500, raters=60, each=5, seed=0, planted=(), size=4, skill=(0.6, 0.9)):
    """Labels and truth. The first raters are of the kinds in `planted`, and the rest competent."""
    random = np.random.default_rng(seed)
    truth = random.integers(size, size=items)
    user = np.argsort(random.random((items, raters)), axis=1)[:, :each].ravel()
    item = np.repeat(np.arange(items), each)
    guess = random.integers(size, size=len(item))
    label = np.where(
        random.random(len(item)) < random.uniform(*skill, raters)[user], truth[item], guess
    )
    answers = {"constant": 1, "random": guess, "swap": np.where(label < 2, 1 - label, label)}
    for rater, kind in enumerate(planted):
        label = np.where(user == rater, answers[kind], label)
    labels = pd.DataFrame(
        {"user": [f"r{one}" for one in user], "item": item, "label": ANIMALS[label]}
    )
    return labels, pd.DataFrame({"item": np.arange(items), "truth": ANIMALS[truth]})


def divided(seed=0, minority=12, each=40):
    """Twelve raters call items 0 to 59 `dog`, which the 28 others call `cat`."""
    labels, _ = crowd(300, 40, each, seed)
    is_few = labels.user.str[1:].astype(int) < minority
    labels.loc[labels.item < 60, "label"] = np.where(is_few, "dog", "cat")[labels.item < 60]
    users = pd.DataFrame({"user": [f"r{one}" for one in range(40)]})
    return labels, users.assign(team=np.where(users.index < minority, "few", "many"))
