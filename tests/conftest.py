from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

QUICK = {
    "api": "options",
    "attack": "robust",
    "audit": "maths privacy scores subgroups verdicts",
    "blocks": "kernels placeholders",
    "cli": "command_line",
    "complete": "remedies",
    "disparity": "calibration classes coverage privacy",
    "evaluate": "measures",
    "explain": "explain",
    "io": "attributes audits exclusions formats options ratings",
    "suspects": "suspects",
    "ranking": "by_hand certainty changes kendall",
    "report": "findings words",
    "runtime": "gates job_files metrics resources",
    "screening": "screen",
    "stored": "formats",
}
"""By folder, the files of tests that `pytest -m quick` runs."""


def pytest_itemcollected(item):
    if item.path.stem.removeprefix("test_") in QUICK.get(item.path.parent.name, "").split():
        item.add_marker(pytest.mark.quick)


@pytest.fixture(scope="session")
def shared_data():
    """Real data sets, which may not be redistributed and so lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def cluster():
    """A client of two one-thread worker processes."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client
