"""Generated logs whose raters have classes, and runs of them under a given layout."""

from unittest.mock import patch

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import distrep
from distrep.blocks.sizing import TaskSizes

_GROUPS = st.sampled_from([1, 2, 7, 128, 257])
layouts = st.builds(
    TaskSizes,
    st.sampled_from([150, 5000]),
    st.sampled_from([120, 5000]),
    _GROUPS,
    _GROUPS,
    st.sampled_from([1, 4]),
    st.just(2),
)
seeds = st.integers(0, 2**32)


def generate(sizes, items=12, each=8, seed=0, offsets=None, leniency=0.4, stars=True):
    """Ratings with a column `kind`. `sizes` gives the raters of each class; None is no class."""
    random = np.random.default_rng(seed)
    kinds = np.array([kind for kind, size in sizes.items() for _ in range(size)], object)
    counts = random.integers(max(each // 2, 1), min(each * 3 // 2, items) + 1, len(kinds))
    user = np.repeat(np.arange(len(kinds)), counts)
    item = np.concatenate([random.choice(items, count, replace=False) for count in counts])
    bias = random.normal([(offsets or {}).get(kind, 0) for kind in kinds], leniency)
    rating = random.normal(random.normal(3, 0.5, items)[item] + bias[user], 0.7)
    rating = np.clip(np.rint(rating), 1, 5) if stars else rating
    return pd.DataFrame({"user": user, "item": item, "rating": rating, "kind": kinds[user]})


def with_weights(log, seed):
    """Weights with a mean of 1, as a run scales them."""
    weights = np.random.default_rng(seed).choice([0.2, 1, 3], len(log))
    return log.assign(w=weights / weights.mean())


def rank(log, layout=None, **options):
    options = {"screen": "off", "scale": (1, 5)} | options
    if "w" in log:
        options["weight_column"] = "w"
    if layout is None:
        return distrep.rank(log, **options)
    with patch.object(TaskSizes, "of", lambda *_: layout):
        return distrep.rank(log, **options)


def as_scored(log, result, minimum):
    """The log with each rating's weight `w`, reputation `c`, and the class that a run gives it."""
    sizes = log.groupby("kind").user.nunique()
    pooled = log.kind.where(log.kind.map(sizes) >= minimum, "(other)")
    return log.assign(
        w=log.get("w", 1.0),
        c=log.user.map(result.users.set_index("user").reputation),
        kind=pooled.where(log.kind.notna(), "(unknown)"),
    )
