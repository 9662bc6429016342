"""The benchmark's targets hold on real logs, with one seed."""

import pytest

from benchmarks import robustness

SEEDS = range(10, 11)


@pytest.fixture(scope="module")
def logs(shared_data):
    return {log.name: log for log in robustness.logs(shared_data)}


@pytest.mark.parametrize("part", ["bursts", "throwaways"])
def test_the_screen_meets_its_targets(logs, part):
    rows = list(robustness.PARTS[part](logs["ml-latest-small"], SEEDS))
    assert {row["met"] for row in rows} == {True}, rows


@pytest.mark.parametrize("name", ["ml-latest-small", "movietweetings", "bitcoin-otc"])
def test_robust_stops_trickled_accounts_and_predicts_as_well_as_the_mean(logs, name):
    [found] = robustness.robust(logs[name], SEEDS)
    assert found["no screen"] <= 0.05
    assert found["worst"] <= 0.25
    assert max(found["RMSE"], found["RMSE, 10 ratings"]) <= 1.05
