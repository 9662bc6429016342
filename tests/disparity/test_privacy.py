"""Figures for a class single out no member, and give away no small pool by subtraction."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrep.disparity.disclosure import banded
from distrep.disparity.ranks import BINS, bin_of
from tests.disparity import logs


@pytest.mark.parametrize("harmonize", [None, "kind"])
def test_no_percentile_is_a_members_reputation(harmonize):
    # Among 21 members, all five exact percentiles fall on a member.
    log = logs.generate({"a": 700, "b": 21}, items=60)
    result = logs.rank(log, attribute="kind", harmonize=harmonize)
    users = logs.as_scored(log, result, 10).drop_duplicates("user")
    for one in result.summary.attributes["kind"].classes:
        published = np.array([*(one.after or one.before).percentiles.values()])
        assert np.abs(users.c.to_numpy()[:, None] - published).min() > 1e-9
        exact = np.percentile(users.c[users.kind == one.name], [5, 25, 50, 75, 95])
        assert published == pytest.approx(exact, abs=0.01)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=60), st.integers(1, 12))
def test_a_banded_value_stands_for_the_minimum_number_of_raters(values, minimum):
    values = np.sort(values)
    bands = banded(values, np.bincount([*map(bin_of, values)], minlength=BINS + 1), minimum)
    assert np.all(np.diff(bands) >= 0)
    for band in set(bands):
        members = values[bands == band]
        assert len(members) >= min(minimum, len(values))
        assert band == pytest.approx(members.mean(), abs=6e-5)


def with_a_loner(kind, ratings):
    """Two large classes, and one rater whose ratings, of items that no one else rated, vary."""
    log = logs.generate({"a": 40, "b": 40}, items=40, each=16)
    own = pd.DataFrame({"user": 99, "item": 100 + np.arange(ratings), "rating": 3, "kind": kind})
    return pd.concat([log, own])


@pytest.mark.parametrize("kind", ["rare", None])
def test_the_totals_less_the_classes_are_not_a_small_pools_ratings(kind):
    log = with_a_loner(kind, 7)
    result = logs.rank(log, attribute="kind")
    attribute, used = result.summary.attributes["kind"], result.summary.input.used
    described = [one for one in attribute.classes if one.before]
    assert [one.name for one in described] == ["a", "b"]

    # Every published count is a multiple of an average rater's 16 ratings.
    served = attribute.service.before.classes
    assert {count % 16 for one in served for count in one.counts.values()} == {0}
    assert [one.rating_share * used for one in described] == pytest.approx([s.rows for s in served])
    assert used - sum(one.rows for one in served) != 7
    users = result.users
    say = (users.reputation * users.ratings).sum()
    raters = np.array([one.before.weight_share * say / 16 for one in described])
    assert raters == pytest.approx(raters.round(), abs=1e-6)
    exact = log.groupby("kind").size()
    assert [one.rows for one in served] == pytest.approx(exact[["a", "b"]].tolist(), abs=32)


def test_a_part_less_its_crossed_classes_is_not_a_small_cell():
    log = logs.generate({"F+old": 1, "F+young": 40, "M+old": 40, "M+young": 40}, items=10, each=20)
    log[["sex", "age"]] = log.kind.str.split("+", expand=True)
    result = logs.rank(log, attribute="sex+age")
    attributes, reputations = (
        result.summary.attributes,
        result.users.set_index("user").reputation.sort_index(),
    )
    women, young = attributes["sex"].classes[0], attributes["sex+age"].classes[0]
    assert (women.users, young.name, young.users) == (41, "F+young", 40)

    recovered = 41 * women.before.mean - 40 * young.before.mean
    assert abs(recovered - reputations[0]) > 1e-4
    assert young.before.mean == pytest.approx(
        reputations.loc[1:40].mean(), abs=reputations.std() / 20
    )
    dr = attributes["sex+age"].pairs[0].before.dr
    assert dr == pytest.approx(young.before.mean - attributes["sex+age"].classes[1].before.mean)
    served = attributes["sex+age"].service.before.classes
    assert {count % 8 for one in served for count in one.counts.values()} == {0}


def test_the_effects_of_a_crossing_do_not_give_a_lone_raters_rank():
    log = logs.generate({"F+old": 1, "F+young": 40, "M+old": 40, "M+young": 40}, items=10, each=20)
    log[["sex", "age"]] = log.kind.str.split("+", expand=True)
    result = logs.rank(log, attribute="sex+age")
    reputations = result.users.set_index("user").reputation.sort_index().to_numpy()
    crossed = result.summary.attributes["sex+age"].pairs[:2]
    assert [(pair.a, pair.b) for pair in crossed] == [("F+young", "M+old"), ("F+young", "M+young")]

    wins = [40 * 40 * pair.before.effect for pair in crossed]
    exact = (reputations[1:41, None] > reputations[41:]).reshape(40, 2, 40).sum(axis=(0, 2))
    assert wins == pytest.approx(np.round(wins, -1))
    assert wins == pytest.approx(exact, abs=5)


def test_the_counts_of_unproven_accounts_do_not_give_a_small_pools():
    log = logs.generate({"a": 41, "b": 41, "c": 1}, items=40, each=30)
    log = log[(log.groupby("user").cumcount() < 1) | ~log.user.isin([0, 1, 2, 3, 41, 42, 82])]

    def unproven(minimum):
        result = logs.rank(log, attribute="kind", method="robust", min_class_size=minimum)
        return [one.unproven for one in result.summary.attributes["kind"].classes[:2]]

    exact = unproven(1)
    assert any(count % 2 for count in exact)
    assert unproven(10) == [count + count % 2 for count in exact]


def test_blurring_keeps_harmonized_means_equal():
    log = logs.generate({"F+old": 2, "F+young": 12, "M+old": 50, "M+young": 90})
    log[["sex", "age"]] = log.kind.str.split("+", expand=True)
    crossing = logs.rank(log, harmonize="sex+age", harmonize_by="moments").summary.attributes
    assert [pair.after.dr for pair in crossing["sex+age"].pairs] == [0, 0, 0]
