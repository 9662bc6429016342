"""Completing by weight, and the one measure that the test of retraining is judged by."""

import numpy as np
import pytest

import distrep
from tests.audit.oracle import generated, report_of
from tests.complete.test_remedies import FEATURES, adult

__all__ = ["adult"]

OPTIONS = {"attribute": "sex", "label": "truth", "weight_column": "w"}


@pytest.fixture(scope="module")
def table():
    table = generated(4000)
    noise = np.random.default_rng(0).uniform(0.5, 1.5, len(table))
    return table.assign(w=noise * np.where((table.sex == "F") & (table.truth == 0), 4, 1))


def test_every_combination_is_filled_to_the_same_weight(table):
    result = distrep.complete(table, **OPTIONS)
    before = table.groupby(["sex", "truth"]).w.sum()
    after = result.completed.groupby(["sex", "truth"]).w.sum()
    assert list(after) == pytest.approx([before.max()] * 4, rel=0.01)
    assert result.summary.before.max == pytest.approx(before.mean() / before.max())
    assert set(result.completed.id) == set(table.id)
    reweighed = (
        before * result.combinations.set_index(["sex", "label"]).weight.to_numpy()
    ).unstack()
    assert np.ptp(reweighed[1] / reweighed.sum(axis=1)) == pytest.approx(0, abs=1e-9)


def test_equal_weights_change_nothing_and_unequal_ones_reach_the_classifier(table):
    options = OPTIONS | {"train": "skill,sex"}
    plain = distrep.complete(table.assign(w=4), **options | {"weight_column": None}).summary
    equal = distrep.complete(table.assign(w=4), **options).summary
    assert (equal.curve, equal.training) == (plain.curve, plain.training)
    weighted = distrep.complete(table, **options).summary.training
    assert weighted.remedies[0].impact_ratio < 0.6 < 0.9 < plain.training.remedies[0].impact_ratio
    assert weighted.verdict == "narrowed"


def test_weights_that_are_all_zero_are_refused(table):
    with pytest.raises(distrep.InputError, match="--weight-column"):
        distrep.complete(table.assign(w=0), **OPTIONS)


def test_the_verdict_follows_the_impact_ratio_and_says_that_the_difference_disagrees(adult):
    training = adult[0].summary.training
    plain, copies = training.remedies[:2]
    assert training.ratio_change == pytest.approx(copies.impact_ratio - plain.impact_ratio)
    assert (training.verdict, training.change > 0) == ("narrowed", True)
    assert "as a difference and not as a ratio, the gap widened" in report_of(adult[0])


def test_the_ratio_is_that_of_the_favourable_outcome(shared_data):
    options = {"attribute": "sex", "label": "high_income", "train": FEATURES, "favorable": 0}
    training = distrep.complete(shared_data / "adult/train.parquet", **options).summary.training
    plain, copies = training.remedies[:2]
    assert copies.impact_ratio < plain.impact_ratio
    assert training.verdict == "widened"
