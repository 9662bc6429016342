"""The screen on real logs: quiet on honest ones, and right about known bombs and launches."""

import numpy as np
import pandas as pd
import pytest

import distrep

TOMB_RAIDER, JURASSIC = "Shadow of the Tomb Raider: Definitive Edition", "Jurassic World Evolution"


@pytest.mark.parametrize(("name", "scale"), [("ml-latest-small", None), ("movietweetings", "0:10")])
def test_few_items_of_an_honest_log_have_an_incident(shared_data, name, scale):
    result = distrep.rank(shared_data / name / "ratings.csv", scale=scale)
    assert result.incidents["item"].nunique() <= 0.005 * (result.items["ratings"] >= 8).sum()


@pytest.mark.parametrize("spread_days", [0, 28])
def test_steams_bombs_are_found_and_its_launches_are_not_capped(shared_data, spread_days):
    months = pd.read_parquet(shared_data / "steam-months/months.parquet")
    games = months[months["name"].isin(["VRChat", TOMB_RAIDER, "ATLAS", JURASSIC])]
    counts = games.melt(["name", "month"], ["positive", "negative"])
    rows = counts.loc[counts.index.repeat(counts["value"])]
    offsets = pd.to_timedelta(np.random.default_rng(7).random(len(rows)) * spread_days, "D")
    log = pd.DataFrame(
        {
            "user": np.arange(len(rows)),
            "item": rows["name"].to_numpy(),
            "rating": (rows["variable"] == "positive").to_numpy(float),
            "time": pd.to_datetime(rows["month"].to_numpy(), utc=True) + offsets,
        }
    )
    incidents = distrep.rank(log, scale="0:1").incidents

    def capped(game, first, last):
        own = incidents[incidents["item"] == game]
        return own[(own["start"] <= last) & (own["end"] >= first)]

    assert set(capped("VRChat", "2022-07-01", "2022-07-31")["direction"]) == {"down"}
    assert set(capped(TOMB_RAIDER, "2018-10-01", "2018-10-31")["direction"]) == {"down"}
    assert capped("ATLAS", "2018-12-01", "2019-02-28").empty
    assert capped(JURASSIC, "2018-06-01", "2018-08-31").empty
