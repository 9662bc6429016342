"""Intervals hold the true score as often as they claim, and alpha is Krippendorff's."""

from itertools import permutations
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import distrep
from benchmarks.accuracy import generated_log
from distrep.models import intervals
from distrep.models.means import Means
from distrep.models.registry import MethodName

METHODS = get_args(MethodName)


def log_of(by_item):
    rows = [(u, item, r) for item, ratings in by_item.items() for u, r in enumerate(ratings)]
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


def means_of(by_item):
    units = [np.array(ratings, float) for ratings in by_item]
    counts, means, deviations = np.array([(len(u), u.mean(), len(u) * u.var()) for u in units]).T
    return Means(counts, means, deviations, counts)


def covered(items, truth):
    true = truth[items["item"]]
    return (items["low"] <= true) & (true <= items["high"])


@pytest.mark.parametrize("method", [method for method in METHODS if method != "li"])
def test_intervals_cover_thin_and_popular_items(method):
    log, truth = generated_log(0, users=5000, items=6000, ratings=120_000)
    items = distrep.rank(log, method=method, screen="off").items
    hits = covered(items, truth)
    assert 0.92 <= hits[items["ratings"] <= 7].mean() <= 0.98
    assert 0.92 <= hits[items["ratings"] >= 30].mean() <= 0.98


@pytest.mark.parametrize("options", [{"prior": 0}, {"prior": 30}, {"weight_column": "w"}])
def test_intervals_allow_for_another_prior_and_for_weights(options):
    log, truth = generated_log(1, users=3000, items=2000, ratings=40_000)
    log["w"] = np.random.default_rng(0).lognormal(0, 1.5, len(log))
    assert 0.92 <= covered(distrep.rank(log, screen="off", **options).items, truth).mean() <= 0.98


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "by_item", [{"a": [3]}, {"a": [5], "b": [1]}, {"a": [5] * 4, "b": [5] * 9}, {"a": [1, 5, 1]}]
)
def test_a_log_that_shows_little_still_has_intervals_round_its_scores(method, by_item):
    items = distrep.rank(log_of(by_item), method=method, scale=(1, 5)).items
    assert (items["low"] <= items["rank_score"]).all()
    assert (items["rank_score"] <= items["high"]).all()
    assert (items["low"] < items["high"]).all()
    assert items["high"].max() <= 5


def test_an_item_that_divides_its_raters_has_a_wider_interval():
    by_item = {"calm": [3] * 40, "divisive": [1, 5] * 20, "other": [2, 3, 4] * 20}
    items = distrep.rank(log_of(by_item), screen="off", prior=0).items.set_index("item")
    width = items["high"] - items["low"]
    assert width["divisive"] > 2 * width["calm"]


@pytest.mark.parametrize("seed", range(5))
def test_alpha_is_the_ratio_of_disagreements_between_pairs(seed):
    random = np.random.default_rng(seed)
    units = [random.integers(1, 3 + k % 4, random.integers(1, 7)).tolist() for k in range(12)]
    paired = [unit for unit in units if len(unit) > 1]
    values = [value for unit in paired for value in unit]
    within = sum((a - b) ** 2 / (len(u) - 1) for u in paired for a, b in permutations(u, 2))
    overall = sum((a - b) ** 2 for a, b in permutations(values, 2)) / (len(values) - 1)
    alpha = intervals.krippendorff_alpha(means_of(units), (1, 5))
    assert alpha == pytest.approx(1 - within / overall)


@pytest.mark.parametrize("units", [[[1], [5]], [[0.1] * 3, [0.1] * 7, [4]]])
def test_alpha_is_undefined_without_pairs_that_could_differ(units):
    assert intervals.krippendorff_alpha(means_of(units), (0, 5)) is None


def test_an_item_could_swap_with_any_that_is_not_clearly_apart():
    scores = np.array([5.0, 4.0, 3.9, 3.0, 2.0])
    margins = np.array([0.1, 0.1, 0.1, 0.1, 2.5])
    ranges = intervals.place_ranges(scores, margins, np.c_[scores, margins][:4])
    assert ranges == [(1, 1), (2, 4), (2, 4), (4, 5)]


@pytest.mark.parametrize("method", ["weighted", "robust", "calibrated"])
def test_moving_the_scale_far_from_zero_keeps_the_prior_and_the_intervals(method):
    log, _ = generated_log(0, users=100, items=30, ratings=1200)
    far = distrep.rank(log.assign(rating=log["rating"] + 1e9), method=method, scale=(1e9, 1e9 + 5))
    near = distrep.rank(log, method=method, scale=(0, 5))
    assert far.summary.ranking.prior == pytest.approx(near.summary.ranking.prior, rel=1e-4)
    if method != "weighted":  # Its reputations depend on the top of the scale.
        np.testing.assert_allclose(far.items["low"] - 1e9, near.items["low"], atol=1e-4)
