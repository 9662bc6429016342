"""Incidents and capped scores agree with the oracle, however the log is ordered and bucketed."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distrep
from distrep.blocks.sizing import TaskSizes
from tests.ranking import oracle as scoring
from tests.screening import logs
from tests.screening.oracle import Screen, held


@st.composite
def attacked_logs(draw):
    seed = draw(st.integers(0, 2**32))
    random = np.random.default_rng(seed)
    log = logs.honest(seed, users=150, items=8, ratings=500, days=draw(st.sampled_from([40, 90])))
    parts = [log]
    for number in range(draw(st.integers(1, 3))):
        item, count = int(random.integers(10)), int(random.integers(12, 40))
        who = draw(st.sampled_from(["brigade", "new", "sleepers"]))
        users = logs.newcomers(count, 1000 * (number + 1))
        if who == "brigade":
            users = logs.brigade(log, item, count)
        levels = draw(st.sampled_from([[1], [5], [2], [1, 1, 2], [1, 5]]))
        when = int(random.integers(12, 40)), draw(st.sampled_from([1, 3, 30]))
        parts.append(logs.planted(users, item, random.choice(levels, len(users)), *when, seed))
        if who == "sleepers":
            parts.append(logs.planted(users, random.integers(20, 60, count), 3, 2, 2, seed))
    log = logs.joined(*parts).drop_duplicates(["user", "item"])
    log = log.sample(frac=1, random_state=random).astype({"time": "Int64"})
    log.loc[random.random(len(log)) < draw(st.sampled_from([0, 0, 0.1])), "time"] = None
    groups = st.sampled_from([1, 2, 3, 8, 129])
    rows, buckets = draw(st.sampled_from([100, 1000])), draw(st.sampled_from([1, 4]))
    return log, TaskSizes(200, rows, draw(groups), draw(groups), buckets, fan_out=2)


def check(log, sizes, **where):
    rows = list(log.astype(object).where(log.notna(), None).itertuples(index=False, name=None))
    incidents = list(Screen(rows, (1, 5)).incidents())
    with patch.object(TaskSizes, "of", lambda *_: sizes):
        result = distrep.rank(log, scale="1:5", **where)

    found = result.incidents[["item", "kind", "ratings", "expected", "mean"]]
    wanted = [
        (item, kind, len(own), cap * len(own), np.mean([r.rating for r in own]))
        for item, kind, own, cap, *_ in incidents
    ]
    assert sorted(found.itertuples(index=False, name=None)) == sorted(wanted)

    ratings = {(user, item): rating for user, item, rating, _ in rows}

    def score(weights):
        reputations = scoring.reputations(ratings, (1, 5), weights=weights)
        return scoring.scores(ratings, reputations, (1, 5), weights=weights)

    scores = held(incidents, ratings, score, span=4)
    assert result.items.set_index("item")["score"].to_dict() == pytest.approx(scores, abs=1e-9)
    return {kind for _, kind, *_ in incidents}


def test_on_threads():
    kinds = set()

    @settings(max_examples=40)
    @given(attacked_logs(), st.integers(1, 3))
    def agrees(case, threads):
        kinds.update(check(*case, threads=threads))

    agrees()
    assert kinds == {"burst", "crowd"}


@settings(max_examples=4)
@given(attacked_logs())
def test_on_a_cluster(cluster, case):
    check(*case, client=cluster)
