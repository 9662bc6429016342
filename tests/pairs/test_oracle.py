"""`distrep pairs` against the plain-Python oracle."""

from statistics import fmean

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

import distrep
from tests.pairs import oracle
from tests.pairs.logs import backwards, by_item, generated

OUTCOMES = {"left": 1, "tie": 0.5, "right": 0}
CLOSE = {"abs": 1e-4}
# The side bias, and the scores that raters are judged by, are fitted less closely.
ROUGH = {"abs": 3e-3}


def reputations_of(result):
    return dict(result.users[["user", "reputation"]].values)


def votes_of(log):
    rows = log.assign(winner=log["winner"].map(OUTCOMES), count=log.get("count", 1))
    return list(rows[["user", "left", "right", "winner", "count"]].itertuples(index=False))


@pytest.fixture(scope="module")
def log():
    log = backwards(generated(2, items=6, raters=12, votes=300, side=0.3, ties=0.2)[0], [0, 1])
    log.loc[:80, "user"] = 11  # One rater is busy, and always chooses item 0.
    log.loc[log.eval("user == 11 and left == 0"), "winner"] = "left"
    log.loc[log.eval("user == 11 and right == 0"), "winner"] = "right"
    counts = np.random.default_rng(0).choice([1, 1, 1, 0.5, 2], len(log))
    return log.assign(count=counts, team=np.where(log["user"] < 5, "a", "b"))


def test_both_methods_and_harmonization(log):
    options = {"weight_column": "count", "min_class_size": 1}
    plain, votes = distrep.pairs(log, method="plain", **options), votes_of(log)
    side = plain.summary.side.value
    assert side == pytest.approx(oracle.fit(votes, 4)[1], **ROUGH)
    assert by_item(plain).to_dict() == pytest.approx(oracle.fit(votes, 4, side)[0], **CLOSE)
    assert set(plain.users["reputation"]) == {1}

    weighted = distrep.pairs(log, **options)
    side, reputations = weighted.summary.side.value, reputations_of(weighted)
    expected_side, expected = oracle.fit_reputations(votes, 4)
    assert side == pytest.approx(expected_side, **ROUGH)
    assert reputations == pytest.approx(expected, **ROUGH)
    scores, _ = oracle.fit(votes, 4, side, reputations)
    assert by_item(weighted).to_dict() == pytest.approx(scores, **CLOSE)
    assert by_item(weighted, "score_plain").equals(by_item(plain))

    harmonized = distrep.pairs(log, harmonize="team", **options)
    scores, _ = oracle.fit(votes, 4, side, reputations_of(harmonized))
    assert by_item(harmonized).to_dict() == pytest.approx(scores, **CLOSE)
    assert by_item(harmonized, "score_raw").equals(by_item(weighted))
    (pair,) = harmonized.summary.attributes["team"].pairs
    means = pd.Series(reputations).groupby(lambda user: user < 5).mean()
    assert pair.before.dr == pytest.approx(means[True] - means[False], **CLOSE)
    assert abs(pair.after.dr) < abs(pair.before.dr) / 5


def test_raters_who_are_too_few_to_judge_are_only_capped(log):
    log = log.query("user in (9, 10, 11)")
    result, votes = distrep.pairs(log, weight_column="count"), votes_of(log)
    limits = oracle.limits_of(votes)
    capped = {user: min(1, one / fmean(limits.values())) for user, one in limits.items()}
    assert reputations_of(result) == pytest.approx(capped)
    scores, _ = oracle.fit(votes, 4, result.summary.side.value, capped)
    assert by_item(result).to_dict() == pytest.approx(scores, **CLOSE)


VOTE = st.tuples(*[st.integers(0, 8)] * 3, st.sampled_from(list(OUTCOMES)))


@settings(max_examples=25)
@given(st.lists(VOTE.filter(lambda vote: vote[1] != vote[2]), min_size=1, max_size=14))
def test_any_small_log(rows):
    log = pd.DataFrame(rows, columns=["user", "left", "right", "winner"])
    result, votes = distrep.pairs(log, method="plain", prior=2), votes_of(log)

    side = result.summary.side
    assert side.value == pytest.approx(oracle.fit(votes, 2)[1] if side.interval else 0, **ROUGH)
    assert by_item(result).to_dict() == pytest.approx(oracle.fit(votes, 2, side.value)[0], **CLOSE)
    parts = [part for _, part in result.items.groupby("component")]
    assert [set(part["item"]) for part in parts] == oracle.components(votes)
    for part in parts:
        assert part["rank"].tolist() == list(range(1, len(part) + 1))
        assert part["rank_score"].is_monotonic_decreasing
    for row in result.items.itertuples():
        own = [v.winner for v in votes if v.left == row.item]
        own += [1 - v.winner for v in votes if v.right == row.item]
        assert (row.wins, row.ties, row.losses) == tuple(map(own.count, (1, 0.5, 0)))


@pytest.mark.parametrize(("side", "tolerance"), [(0.2, 1e-3), (None, 0.02)])
def test_intervals_without_raters_are_those_of_the_inverse_information(side, tolerance):
    """An estimated side bias adds its error along the levels, which is nearly exact."""
    log = generated(items=8, votes=400, side=0.2)[0]
    log = log[(log["left"] - log["right"]).abs() < 3]
    result = distrep.pairs(log.drop(columns="user"), prior=1, side=side)
    to_mean, to_opponent = (np.array([*one.values()]) for one in oracle.pulls_of(votes_of(log), 1))
    design = np.c_[np.eye(8)[log["left"]] - np.eye(8)[log["right"]], np.ones(len(log))]
    chance = 1 / (1 + np.exp(-design @ np.r_[by_item(result), result.summary.side.value]))
    spread = chance * (1 - chance) + np.maximum(to_opponent[log["left"]], to_opponent[log["right"]])
    information = design.T * spread @ design + np.diag([*to_mean, 1e9 if side else 4])
    centred = scipy.linalg.null_space([[1] * 8 + [0]])
    variances = np.diag(centred @ np.linalg.inv(centred.T @ information @ centred) @ centred.T)[:8]
    margins = by_item(result, "high") - by_item(result)
    assert margins.to_numpy() == pytest.approx(1.96 * np.sqrt(variances), rel=tolerance)
