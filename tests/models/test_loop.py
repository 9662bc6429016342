"""The fit loop, under models that the package does not have."""

import re
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import distrep.models
from distrep.blocks.prepare import Preparation
from distrep.blocks.sizing import TaskSizes
from distrep.commands.rank.command import rank
from distrep.commands.rank.settings import RankSettings
from distrep.models.loop import Pass, iterate
from distrep.runtime.job import open_job

RANDOM = np.random.default_rng(0)
RATINGS = pd.DataFrame(
    {"user": np.repeat(range(60), 6), "item": np.tile(range(6), 60)}
    | {"rating": RANDOM.integers(1, 6, 360), "kind": np.repeat(["a", "b"], 180)}
)


@pytest.fixture
def log():
    settings = RankSettings.parse({"ratings": RATINGS, "threads": 2})
    with (
        patch.object(TaskSizes, "of", lambda *_: TaskSizes(100, 100, 8, 2)),
        open_job("rank", settings, None) as job,
    ):
        prepared = Preparation.of(job, settings).run([])
        assert len(prepared.buckets) > 1
        yield prepared


class Shares(NamedTuple):
    """Each item's share of every star, which each pass takes half of the way to the truth."""

    by_item: np.ndarray

    def next_pass(self):
        return Pass(count_stars, [self.by_item])

    def updated(self, sums):
        return Shares((self.by_item + sums[0] / 60) / 2)


def count_stars(parts, by_item):
    counts = np.zeros(by_item.shape)
    for part in parts:
        for block in part.file.arrays("item", "rating"):
            np.add.at(counts, (block["item"], block["rating"].astype(int) - 1), 1)
        earlier = part.load("passes")
        part.keep(passes=np.ones(1) if earlier is None else earlier + 1, read=by_item)
    return (counts,)


@pytest.mark.parametrize(("rounds", "tolerance"), [(3, None), (3, 1e-6), (99, 1e-6), (99, 0.9)])
def test_a_vector_for_each_item_settles_or_says_that_it_did_not(log, rounds, tolerance):
    truth = pd.crosstab(RATINGS["item"], RATINGS["rating"], normalize="index")
    truth = truth.loc[log.items.as_read().to_pylist()].to_numpy()
    fitted = iterate(
        log,
        Shares(np.zeros((6, 5))),
        rounds,
        tolerance,
        carried=["passes"],
        distance=lambda before, after: np.abs(after.by_item - before.by_item).max(),
    )
    changes = truth.max() / 2.0 ** np.arange(1, rounds + 1)
    passes = min(rounds, 1 + np.sum(changes >= (tolerance or 0)))
    assert fitted.convergence.changes == pytest.approx(changes[:passes])
    assert fitted.convergence.converged == (rounds == 99)
    assert fitted.estimate.by_item == pytest.approx(truth * (1 - 0.5**passes))
    # A last pass that was not foreseen is made again for its columns, and must not count twice.
    assert [one.load().item() for one in fitted.columns["passes"]] == [passes] * len(log.buckets)
    assert fitted.columns["read"][0].load() == pytest.approx(fitted.before.by_item)


def test_the_manuals_model_works_as_it_is_written(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    files = re.findall(r"`(steady\w*\.py)`[^\n]*\n\n```py\n(.*?)```", manual, re.DOTALL)
    for name, code in files:
        (tmp_path / name).write_text(code)
    monkeypatch.setattr(distrep.models, "__path__", [*distrep.models.__path__, str(tmp_path)])
    settings = RankSettings.parse({"ratings": RATINGS, "harmonize": "kind"})
    result = rank(settings.model_copy(update={"method": "steady"}))

    stars, own = RATINGS["rating"].to_numpy().reshape(60, 6), np.ones(60)
    for _ in range(5):
        own = 1 / (1 + np.abs(stars - own @ stars / own.sum()).mean(axis=1))
    given = result.users.sort_values("user")["reputation"].to_numpy()
    items = result.items.sort_values("item")
    assert items["score_raw"].to_numpy() == pytest.approx(own @ stars / own.sum(), abs=1e-12)
    assert items["score"].to_numpy() == pytest.approx(given @ stars / given.sum(), abs=1e-12)
