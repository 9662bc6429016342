"""A small log to rank while things go wrong, and the answer that must come out regardless."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.blocks.sizing import TaskSizes

USER_PREFIX = "rater-"
OPTIONS = {"harmonize": "gender", "scale": "1:5"}


def write_log(folder, rows=20_000, seed=0):
    """Returns the options that rank it."""
    random = np.random.default_rng(seed)
    users = np.array([f"{USER_PREFIX}{number}" for number in range(1000)])
    quality = random.uniform(2, 4, 200)
    item = random.integers(0, len(quality), rows)
    ratings = pa.table(
        {
            "user": random.choice(users, rows),
            "item": item,
            "rating": np.clip(np.rint(random.normal(quality[item])), 1, 5),
            "time": np.datetime64("2020-01-01", "s") + random.integers(0, 365 * 86400, rows),
        }
    )
    (folder / "ratings").mkdir(parents=True)
    for part in range(4):
        pq.write_table(
            ratings.slice(part * rows // 4, rows // 4), folder / f"ratings/{part}.parquet"
        )
    genders = random.choice(["F", "M"], len(users))
    pq.write_table(pa.table({"user": users, "gender": genders}), folder / "users.parquet")
    return {"ratings": f"{folder}/ratings", "users": f"{folder}/users.parquet", **OPTIONS}


@contextmanager
def small_tasks():
    """Several tasks in each stage, as a large log has."""
    with patch.object(TaskSizes, "of", return_value=TaskSizes(5000, 6000, 8, 4)):
        yield


def flags_of(options):
    flags = [
        f"--{name.replace('_', '-')}={value}"
        for name, value in options.items()
        if name != "ratings"
    ]
    return ["rank", options["ratings"], *flags]


def assert_same_answer(run, expected):
    for name, key, figures in [
        ("items", "item", ["rank", "score", "score_raw", "ratings"]),
        ("users", "user", ["reputation", "ratings"]),
    ]:
        found, wanted = (each.table(name).sort_by(key) for each in (run, expected))
        assert found[key].to_pylist() == wanted[key].to_pylist()
        for figure in figures:
            np.testing.assert_allclose(found[figure], wanted[figure], rtol=0, atol=1e-9)
