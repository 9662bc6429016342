import shutil
from functools import cache

import pytest

import distrep
from tests.report import samples

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]

RUNS = {
    "rank": lambda: distrep.rank(**samples.log(), harmonize=samples.HOSTILE_ATTRIBUTE),
    "label": lambda: distrep.label(**samples.labels(), harmonize=samples.HOSTILE_ATTRIBUTE),
    "pairs": lambda: distrep.pairs(**samples.votes(), harmonize=samples.HOSTILE_ATTRIBUTE),
    "audit": lambda: samples.audit(samples.cases()),
    "complete": lambda: samples.complete(samples.cases(), train="merit"),
    "attack": lambda: distrep.attack(
        **samples.log(),
        harmonize=samples.HOSTILE_ATTRIBUTE,
        size=0.3,
        attack=["one-off", "brigade"],
        method=["weighted", "robust"],
    ),
    "evaluate": lambda: distrep.evaluate(**samples.log(), method="weighted", splits=4),
    "suspects": lambda: distrep.suspects(**samples.log()),
}


@pytest.fixture(scope="session")
def run_of():
    """Gives a real run of a command, made once."""
    return cache(lambda command: RUNS[command]())


@pytest.fixture(params=RUNS)
def command(request):
    return request.param


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
