"""`robust` keeps its targets on real logs, as the benchmark measures them."""

import pytest

from benchmarks.robustness import logs, measure


@pytest.fixture(scope="module")
def real_logs(shared_data):
    return {log.name: log for log in logs(shared_data)}


@pytest.mark.parametrize(
    "name", ["ml-1m", "ml-latest-small", "book-crossing", "ml-1m, 3 ratings a user"]
)
def test_damage_and_held_out_error_are_within_their_targets(real_logs, name):
    log = real_logs[name]
    found = measure(log, seeds=range(10, 11))
    assert found["robust"] <= log.most_typical
    assert found["worst"] <= log.most_worst
    assert max(found["RMSE, 10 fitted"], found["RMSE, 10 in log"]) <= 1.05
    assert found["weighted"] > 0.7
