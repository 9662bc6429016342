"""Weights and fading agree with the oracle, and stop where they cannot be worked out."""

from datetime import UTC, datetime
from typing import get_args
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distrep
from distrep.blocks.sizing import TaskSizes
from distrep.models.registry import MethodName
from tests.ranking import oracle
from tests.screening.logs import DAY, START, honest, joined, newcomers, planted


@st.composite
def cases(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.integers(5, 200))
    log = pd.DataFrame(
        {
            "user": random.integers(60, size=size),
            "item": random.integers(10, size=size),
            "rating": random.integers(1, 6, size),
            "time": START + DAY * random.integers(draw(st.sampled_from([2, 900])), size=size),
            "trust": random.choice([0.1, 1, 2.5, 7], size),
        }
    )
    options = {
        "method": draw(st.sampled_from(["weighted", "li"])),
        "weight_column": draw(st.sampled_from(["trust", None])),
        "half_life": draw(st.sampled_from([None, 90 * DAY, 365 * DAY])),
        "as_of": draw(st.sampled_from([None, datetime.fromtimestamp(START + 1000 * DAY, UTC)])),
    }
    groups, bucket_rows = st.sampled_from([1, 3, 8]), draw(st.sampled_from([25, 1000]))
    return log, options, TaskSizes(40, bucket_rows, draw(groups), draw(groups))


def check(log, options, sizes, **where):
    def latest(column):
        return oracle.latest_ratings(log[["user", "item", column, "time"]].itertuples(index=False))

    ratings, times = latest("rating"), log.groupby(["user", "item"])["time"].max()
    column = latest("trust") if options["weight_column"] else dict.fromkeys(ratings, 1)
    now = options["as_of"].timestamp() if options["as_of"] else times.max()
    mean, half_life = np.mean(list(column.values())), options["half_life"] or np.inf
    weights = {p: w / mean * 2 ** ((times[p] - now) / half_life) for p, w in column.items()}
    reputation = oracle.reputations(ratings, (1, 5), options["method"], weights=weights)
    scores = oracle.scores(ratings, reputation, (1, 5), options["method"], weights)

    with patch.object(TaskSizes, "of", lambda *_: sizes):
        result = distrep.rank(log, scale="1:5", screen="off", prior=2, **options, **where)
    items = result.items.set_index("item")
    counted = {item: sum(own.values()) for item, own in oracle.grouped(weights, 1).items()}
    pull = 2 * np.mean(list(scores.values()))
    assert items["score"].to_dict() == pytest.approx(scores, abs=1e-9)
    assert items["counted"].to_dict() == pytest.approx(counted, rel=1e-9)
    assert items["mean"].to_dict() == pytest.approx(oracle.means(ratings))
    assert items["rank_score"].to_dict() == pytest.approx(
        {item: (n * scores[item] + pull) / (n + 2) for item, n in counted.items()}, abs=1e-9
    )


@settings(max_examples=40)
@given(cases())
def test_on_threads(case):
    check(*case)


@settings(max_examples=4)
@given(cases())
def test_on_a_cluster(cluster, case):
    check(*case, client=cluster)


def two_ratings(**columns):
    return pd.DataFrame({"user": [1, 2], "item": 7, "rating": [1, 5], **columns})


def test_explain_shows_what_the_weights_did():
    log = two_ratings(verified=["yes", "no"])
    result = distrep.rank(log, weight_column="verified", weights="yes=3,no=1")
    parts = distrep.explain(result, item=7).now.parts
    assert (parts.ratings, parts.weights) == pytest.approx((3, -1))
    assert sum(dict(parts).values()) == pytest.approx(result.items["rank_score"].item())


def test_a_rating_from_the_future_does_not_age_the_others():
    log = two_ratings(time=pd.to_datetime(["2024-01-01", "2124-01-01"]))
    assert distrep.rank(log, half_life="30d").items["counted"].item() == pytest.approx(2)


def test_an_item_whose_ratings_weigh_nothing_stands_at_the_prior():
    log = two_ratings(item=[7, 8], weight=[0, 1])
    items = distrep.rank(log, weight_column="weight", prior=1).items.set_index("item")
    assert items.loc[7, ["score", "rank_score", "counted"]].tolist() == pytest.approx([1, 3, 0])


@pytest.mark.parametrize(
    ("log", "options", "words"),
    [
        (two_ratings(), {"half_life": "1d"}, "--time-column"),
        (two_ratings(time=[1, 2]), {"half_life": "1d"}, "--time-column"),
        (two_ratings(time=pd.to_datetime(["2024-01-01", None])), {"half_life": "1d"}, "no time"),
        (two_ratings(weight=0), {"weight_column": "weight"}, "weight of 0"),
        (two_ratings(weight=1e308), {"weight_column": "weight"}, "too large or too small"),
        (two_ratings(weight=1e-320), {"weight_column": "weight"}, "too large or too small"),
        (two_ratings(time=START), {"half_life": "365"}, "clear unit"),
        (two_ratings(time=START), {"half_life": "6M"}, "clear unit"),
        (two_ratings(time=START), {"half_life": "1d", "as_of": START + 99 * DAY}, "faded away"),
    ],
)
def test_weights_that_cannot_be_worked_out_are_refused(log, options, words):
    with pytest.raises(distrep.InputError, match=words):
        distrep.rank(log, **options)


@pytest.mark.parametrize("method", get_args(MethodName))
def test_a_fresh_bomb_is_capped_although_the_rest_has_faded(method):
    options = {"half_life": "60d", "method": method, "as_of": START + 200 * DAY}
    logs = honest(), joined(honest(), planted(newcomers(60), 0, 1, 196))
    before, after = (distrep.rank(log, **options).items.set_index("item").loc[0] for log in logs)
    assert after["mean_weighted"] < 2.5
    assert after["score"] == pytest.approx(before["score"], abs=0.05)
