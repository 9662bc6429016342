"""A month of real ratings, night by night, through the nightly job file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from distrep.cli.main import main

JOB = Path(__file__).parents[2] / "jobs" / "nightly.toml"
DAY, NIGHTS, BOMB_NIGHT = 86_400, 30, 20
MATRIX = 2571


def play(source, folder):
    """Yields each night's summary. On one night, 150 new accounts give a film half a star."""
    ratings, random = pd.read_csv(source / "ratings.csv"), np.random.default_rng(0)
    first_night = (ratings["timestamp"].max() // DAY + 2 - NIGHTS) * DAY
    times = first_night + (BOMB_NIGHT - 1) * DAY + random.integers(DAY, size=150)
    bomb = {"userId": 10_000 + np.arange(150), "movieId": MATRIX, "rating": 0.5, "timestamp": times}
    users = pd.DataFrame({"userId": ratings["userId"].unique()})
    users["gender"] = random.choice(["F", "M"], len(users), p=[0.3, 0.7])
    log = pd.concat([ratings, pd.DataFrame(bomb)])

    (folder / "data/ratings").mkdir(parents=True)
    users.to_parquet(folder / "data/users.parquet")
    for night in range(NIGHTS):
        midnight = first_night + night * DAY
        today = log["timestamp"].between(midnight - DAY if night else 0, midnight - 1)
        log[today].to_parquet(folder / f"data/ratings/{night:02}.parquet", index=False)
        options = ["--scale", "0.5:5", "--items", source / "movies.csv", "--as-of", midnight]
        options += ["--users", "data/users.parquet", "--harmonize", "gender", "--max-dr", 0.01]
        ran = CliRunner().invoke(main, ["rank", "--config", *map(str, [JOB, *options])])
        assert ran.exit_code == 0, ran.output
        yield json.loads((folder / "out/nightly/latest/summary.json").read_text())


def test_thirty_nights_with_a_bomb_on_one(shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nights = list(play(shared_data / "ml-latest-small", tmp_path))

    new = [night["screening"]["new"] for night in nights]
    assert [night for night, count in enumerate(new) if count and night] == [BOMB_NIGHT]
    caught = nights[BOMB_NIGHT]["screening"]["listed"][0]
    assert (caught["item"], caught["title"]) == (str(MATRIX), "Matrix, The (1999)")
    assert caught["ratings"] == 150
    assert caught["rank_uncapped"] > 100 * caught["rank_capped"]
    assert caught["incident"] in {one["incident"] for one in nights[-1]["screening"]["listed"]}

    runs = tmp_path / "out/nightly/runs"
    items = pd.read_parquet(runs / nights[BOMB_NIGHT]["run"]["id"] / "items.parquet")
    matrix = items.set_index("item").loc[MATRIX]
    assert abs(matrix["rank"] - matrix["previous_rank"]) <= 5
    assert [run["new_incidents"] for run in nights[-1]["history"]] == new[:-1]
    assert all(night["changes"]["dropped"] <= 10 for night in nights[1:])
