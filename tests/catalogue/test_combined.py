"""Any combination of the options gives what cleaning the log in pandas gives."""

from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import distrep
from distrep.blocks.sizing import TaskSizes
from tests.catalogue.oracle import by_item, clean

PLAIN = {"scale": "1:5", "screen": "off"}


def messy_log(random, user, item):
    """With repeats, ties, deletions, copies, and items and users that only blank rows have."""
    rows = 150
    log = pd.DataFrame(
        {
            "user": map(user, random.integers(0, 9, rows)),
            "item": map(item, np.minimum(random.geometric(0.25, rows), 14)),
            "rating": random.choice([1, 2, 3, 4, 5, 5, np.nan], rows),
            "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 6, rows), "D"),
            "weight": random.choice([0.5, 1, 3], rows),
            "aspect": random.choice(["food", "room", "staff"], rows),
        }
    )
    log.loc[log.rating.isna(), "weight"] = np.nan
    viewer = log[log.rating.isna()][:1].assign(user=user(77), item=item(77))
    return pd.concat([log, viewer, log.sample(30, random_state=random)], ignore_index=True)


def as_survey(log):
    """A table with a column for each item, and the log that it melts to."""
    keys = ["user", "time", "weight", "aspect"]
    table = log.assign(
        weight=log.user.factorize()[0] % 3 + 1.0, aspect=log.aspect[log.time.dt.day].values
    )
    table = table.pivot_table("rating", keys, "item", "first").reset_index()
    table = pd.concat([table, table[:5]], ignore_index=True)
    melted = table.melt(keys, value_name="rating").infer_objects()
    return table.rename(columns=str), melted


def some_options(random, log, item):
    items = pd.DataFrame({"item": map(item, range(1, 11)), "title": "A title"})
    parents = [None, None, item(1), item(1), item(50), item(50), item(9), None, None, item(60)]
    items["parent"] = pd.Series(parents, dtype=object)
    pairs = log.sample(4, random_state=random)
    choices = [
        {"exclude_users": [log.user[0]]},
        {"exclude_items": [item(3), item(99)]},
        {"exclude_ratings": list(zip(pairs.user, pairs.item, strict=True))},
        {"where": random.choice(["aspect=food,room", "aspect!=food"])},
        {"merge_by": "parent", "items": items},
        {"min_ratings": 5},
        {"listed_only": True, "items": items},
        {"weight_column": "weight"},
        {"half_life": "2D"},
    ]
    options = {
        name: value for one in choices if random.random() < 0.5 for name, value in one.items()
    }
    options["withdrawals"] = random.choice(["on", "on", "off"])
    return options | {"repeats": random.choice(["latest", "mean", "all"])}


def saved(random, log, folder):
    """Shuffled, and cut into files of one format."""
    log, as_csv = log.sample(frac=1, random_state=random), random.random() < 0.5
    cuts = [0, *sorted(random.choice(len(log) - 1, random.integers(0, 4), False) + 1), len(log)]
    for start, stop in pairwise(cuts):
        part = log[start:stop][random.permutation(log.columns)]
        save = part.to_csv if as_csv else part.to_parquet
        save(folder / f"{start}.{'csv' if as_csv else 'parquet'}", index=False)
    return folder


@pytest.mark.parametrize("seed", range(40))
def test_the_result_is_that_of_a_log_cleaned_in_pandas(tmp_path, seed):
    random = np.random.default_rng(seed)
    user, item = (random.choice([int, f"{name} {{}}".format]) for name in ("user", "item"))
    log = messy_log(random, user, item)
    table, log = as_survey(log) if seed % 5 == 0 else (log, log)
    options = some_options(random, log, item)
    if table is not log:  # Any column that no option names would be an item.
        options |= {"wide": True, "weight_column": "weight", "where": "aspect!=staff"}
    # With the smallest sizes a group takes several rounds, and some are left with no row.
    sizes = [TaskSizes(25, 30, 2, 2), TaskSizes(60, 1000, 16, 3)][seed % 2]
    with patch.object(TaskSizes, "of", return_value=sizes):
        result = distrep.rank(saved(random, table, tmp_path), **options, **PLAIN)

    rows, skipped = clean(log, options)
    account, expected = result.summary.input, by_item(rows, options)
    assert {reason: count for reason, count in account.skipped.items() if count} == skipped
    assert (account.rows, account.used) == (len(log), len(rows))
    assert result.users.set_index("user").ratings.to_dict() == rows.groupby("user").size().to_dict()
    items = result.items.set_index("item")
    for name in {"ratings", "mean", "mean_weighted"} & set(items):
        assert items[name].to_dict() == pytest.approx(expected[name].to_dict())
    assert items["rank"].notna().to_dict() == expected.is_placed.to_dict()
    placed = expected.is_placed.sum()
    assert items["rank"][:placed].tolist() == list(range(1, placed + 1))
    if options["repeats"] != "all":
        kept = {name: options.get(name) for name in ("weight_column", "half_life")}
        cleaned = distrep.rank(rows, **kept, **PLAIN).items.set_index("item")
        for name in ("score", "rank_score", "low"):
            assert items[name].to_dict() == pytest.approx(cleaned[name].to_dict())
