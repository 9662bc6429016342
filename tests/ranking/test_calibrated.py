"""`--method calibrated` agrees with its oracle, and learns what it says it learns."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import distrep
from benchmarks.accuracy import generated_log, with_idle_raters
from distrep.blocks.sizing import TaskSizes
from tests.ranking import oracle
from tests.ranking.calibrated_oracle import Calibrated
from tests.ranking.test_oracle import by_id, cases, close, write

UNSCREENED = {"method": "calibrated", "screen": "off"}


def check(case, **where):
    model = Calibrated(oracle.latest_ratings(case.rows), case.options["scale"])
    before = after = model.reputations
    members, compared = oracle.classes(before, case.classes, case.options["min_class_size"])
    harmonize = "kind" if len(compared) > 1 else None
    if harmonize:
        after = getattr(oracle, f"by_{case.options['harmonize_by']}")(before, members, compared)

    with (
        tempfile.TemporaryDirectory() as name,
        patch.object(TaskSizes, "of", lambda *_: case.layout),
    ):
        folder = Path(name)
        options = write(case, folder) | case.options | where | UNSCREENED
        options["single_user"] = [str(user) for user in before]  # Drawn users often rate again.
        result = distrep.rank(
            folder / "log", attribute="kind", harmonize=harmonize, out=folder / "out", **options
        )
        items, users = result.table("items"), result.table("users")

    assert by_id(users, "reputation") == pytest.approx(after, **close)
    assert by_id(items, "score_raw") == pytest.approx(model.scores(before), **close)
    assert by_id(items, "score") == pytest.approx(model.scores(after), **close)
    assert by_id(items, "counted") == pytest.approx(model.said(after)[1], **close)
    assert by_id(items, "rank_score") == pytest.approx(model.rank_scores(after), **close)
    learnt = {"leniency": lambda r: r.b, "scale_use": lambda r: r.a, "noise": lambda r: r.v**0.5}
    published = ["leniency"] if harmonize else list(learnt)
    assert users.column_names == ["user", "reputation", "ratings", *published, "reason"]
    for name in published:
        expected = {user: learnt[name](rater) for user, rater in model.raters.items()}
        assert by_id(users, name) == pytest.approx(expected, **close)


@settings(max_examples=30)
@given(cases())
def test_agrees_with_the_oracle_on_threads(case):
    check(case, threads=2)


@settings(max_examples=4)
@given(cases())
def test_agrees_with_the_oracle_on_a_cluster(cluster, case):
    check(case, client=cluster)


def test_weights_enter_scores_and_counts_as_in_the_oracle():
    log, _ = generated_log(0, users=40, items=15, ratings=300)
    log["w"] = np.random.default_rng(0).choice([0.25, 1, 4], len(log))
    pairs = list(zip(log["user"], log["item"], strict=True))
    ratings, weights = (
        dict(zip(pairs, column, strict=True))
        for column in (log["rating"], log["w"] / log["w"].mean())
    )
    model = Calibrated(ratings, (1, 5), weights)
    items = distrep.rank(log, weight_column="w", scale=(1, 5), **UNSCREENED).table("items")
    own = model.reputations
    assert by_id(items, "rank_score") == pytest.approx(model.rank_scores(own), **close)
    assert by_id(items, "counted") == pytest.approx(model.said(own)[1], **close)


def test_fading_all_ratings_alike_changes_no_reputation_and_no_score():
    log, _ = generated_log(1, users=200, items=50, ratings=2000)
    log["time"] = pd.Timestamp("2020-01-01")
    fresh = distrep.rank(log, **UNSCREENED)
    faded = distrep.rank(log, half_life="10d", as_of="2020-01-31", **UNSCREENED)
    pd.testing.assert_frame_equal(fresh.users, faded.users, atol=1e-9)
    before, after = (run.items.set_index("item").sort_index() for run in (fresh, faded))
    np.testing.assert_allclose(after["score"], before["score"])
    np.testing.assert_allclose(after["counted"], before["counted"] / 8)


def test_it_recovers_each_raters_habits():
    random = np.random.default_rng(0)
    quality = random.normal(0, 1, 300)
    truth = pd.DataFrame(
        {
            "leniency": random.normal(0, 1, 60),
            "scale_use": random.uniform(0.5, 1.5, 60),
            "noise": random.uniform(0.3, 1.2, 60),
        }
    )
    b, a, noise = truth.to_numpy().T[:, :, None]
    ratings = b + a * quality + noise * random.standard_normal((60, 300))
    user, item = np.indices(ratings.shape).reshape(2, -1)
    log = pd.DataFrame({"user": user, "item": item, "rating": ratings.ravel()})
    users = distrep.rank(log, **UNSCREENED).users.set_index("user").sort_index()
    truth["leniency"] += (a * quality).mean(axis=1) - ratings.mean()
    assert (users[truth.columns] - truth).abs().mean().max() < 0.07


def test_an_item_is_not_marked_down_for_drawing_harsh_raters():
    shared = [
        (user, item, 2 + item % 3 + (user >= 5)) for user in range(10) for item in range(2, 30)
    ]
    apart = [(user, int(user >= 5), 3 + (user >= 5)) for user in range(10)]
    log = pd.DataFrame(shared + apart, columns=["user", "item", "rating"])
    items = distrep.rank(log, **UNSCREENED).items.set_index("item")
    assert items.loc[1, "mean"] - items.loc[0, "mean"] == 1
    assert items.loc[1, "score"] == pytest.approx(items.loc[0, "score"], abs=0.02)


def test_the_prior_is_applied_once_and_never_touches_the_score():
    log, _ = generated_log(2, users=200, items=100, ratings=1500)
    fitted, bare = (distrep.rank(log, prior=prior, **UNSCREENED) for prior in (None, 0))
    items, m = fitted.items, fitted.summary.ranking.prior
    pulled = (items["counted"] * items["score"] + m * items["prior_mean"]) / (items["counted"] + m)
    np.testing.assert_allclose(items["rank_score"], pulled)
    by_item = bare.items.set_index("item").loc[items["item"]]
    np.testing.assert_allclose(by_item["rank_score"], items["score"])


def test_raters_who_do_not_look_get_the_least_say(shared_data):
    log = pd.read_csv(shared_data / "popquorn/offensiveness.csv")
    log = log[["user_id", "instance_id", "offensiveness"]].set_axis(
        ["user", "item", "rating"], axis=1
    )
    users = distrep.rank(with_idle_raters(log, seed=0), **UNSCREENED).users.set_index("user")
    standing = users["reputation"].rank(pct=True)
    assert standing[standing.index > log["user"].max()].max() <= 0.1
    assert abs(users["reputation"].corr(log.groupby("user")["rating"].mean())) < 0.3


def test_rating_only_the_best_films_does_not_carry_one_more_to_the_top(shared_data):
    log = pd.read_csv(shared_data / "ml-latest-small/ratings.csv").iloc[:, :3]
    best = distrep.rank(log, **UNSCREENED).items.head(30)
    rows = [(0, film, round(mean)) for film, mean in zip(best["item"], best["mean"], strict=True)]
    added = pd.DataFrame([*rows, (0, 0, 5)], columns=log.columns)
    items = distrep.rank(pd.concat([log, added]), **UNSCREENED).items.set_index("item")
    assert items.loc[0, "rank"] > 50
