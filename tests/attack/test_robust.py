"""`--method robust` agrees with its oracle, and does what its factors are there for."""

import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import distrep
from distrep.blocks.prepare import Preparation
from distrep.blocks.sizing import TaskSizes
from distrep.commands.rank.settings import RankSettings
from distrep.io.schema import CAP
from distrep.models.means import item_means
from distrep.ranking.scoring import Scoring
from distrep.runtime.job import open_job
from tests.attack import oracle
from tests.attack.logs import honest, with_accounts
from tests.ranking import oracle as plain
from tests.ranking.test_oracle import by_id, cases, close, write


def check(case, **where):
    ratings = plain.latest_ratings(case.rows)
    weights = oracle.weights(ratings, case.options["scale"])
    before = after = oracle.reputations(weights)
    members, compared = plain.classes(before, case.classes, case.options["min_class_size"])
    harmonize = "kind" if len(compared) > 1 else None
    unproven, minimum = oracle.unproven(weights), case.options["min_class_size"]
    proven = {name: [u for u in users if u not in unproven] for name, users in members.items()}
    if len(compared := [name for name in compared if len(proven[name]) >= minimum]) > 1:
        own = {user: value for user, value in before.items() if user not in unproven}
        by, fall = case.options["harmonize_by"], 1
        if by == "moments":
            values = [[before[user] for user in proven[name]] for name in compared]
            fall = min(map(np.mean, values)) / np.concatenate(values).mean()
        after = {user: fall * value for user, value in before.items()}
        after |= getattr(plain, f"by_{by}")(own, proven, compared)

    with (
        tempfile.TemporaryDirectory() as name,
        patch.object(TaskSizes, "of", lambda *_: case.layout),
    ):
        folder = Path(name)
        options = write(case, folder) | case.options | where | {"method": "robust", "screen": "off"}
        options["single_user"] = sorted({str(user) for user, _ in ratings})
        result = distrep.rank(
            folder / "log", attribute="kind", harmonize=harmonize, out=folder / "out", **options
        )
        items, users = result.table("items"), result.table("users")
        described = result.summary.attributes["kind"].classes

    assert by_id(users, "reputation") == pytest.approx(after, **close)
    assert by_id(items, "score_raw") == pytest.approx(oracle.scores(ratings, weights), **close)
    harmonized = oracle.scores(ratings, oracle.rescaled(weights, before, after))
    assert by_id(items, "score") == pytest.approx(harmonized, **close)
    # Counts are rounded where the others' would give away that of a small pool.
    rounding = int(any(len(users) < minimum for users in members.values()))
    for one in (one for one in described if one.before):
        assert abs(one.unproven - len(unproven.intersection(members[one.name]))) <= rounding


@settings(max_examples=30)
@given(cases())
def test_agrees_with_the_oracle_on_threads(case):
    check(case, threads=2)


@settings(max_examples=4)
@given(cases())
def test_agrees_with_the_oracle_on_a_cluster(cluster, case):
    check(case, client=cluster)


def robust(log, **options):
    """Without the screen, which would stop some of these attacks before the method met them."""
    return distrep.rank(log, method="robust", **{"scale": (1, 5), "screen": "off"} | options)


def scores_of(result):
    return result.items.set_index("item")["score"].sort_index()


DEGENERATE = {
    "one rating": [(1, 1, 4)],
    "one rater": [(1, item, 1 + item % 5) for item in range(40)],
    "no variance": [(user, item, 3.3) for user in range(9) for item in range(9)],
    "full agreement": [(user, item, 1 + item / 3) for user in range(9) for item in range(9)],
    "two opposed raters": [(user, item, 1 + 4 * user) for user in range(2) for item in range(9)],
}


@pytest.mark.parametrize("rows", DEGENERATE.values(), ids=DEGENERATE)
def test_with_nothing_to_tell_raters_apart_scores_are_means(rows):
    result = robust(pd.DataFrame(rows, columns=["user", "item", "rating"]))
    assert list(result.items["score"]) == pytest.approx(list(result.items["mean"]), **close)
    assert result.users["reputation"].between(0, 1, inclusive="right").all()


def test_row_order_changes_nothing_where_dissent_is_rare():
    """Here v sits on its floor, so weights are at their most sensitive to rounding."""
    log = honest().assign(rating=4.9)
    log.loc[::331, "rating"] = 1.1
    first, second = robust(log, threads=1), robust(log.sample(frac=1, random_state=0), threads=2)
    assert list(scores_of(first)) == pytest.approx(list(scores_of(second)), abs=1e-11)
    assert first.users["reputation"].min() > 0


def test_one_account_that_rates_everything_takes_nobodys_say():
    log = honest(users=100, each=30)
    everything = dict.fromkeys(range(20_000), 3)
    users = robust(with_accounts(log, [everything])).users.set_index("user")
    assert users["reputation"].drop(100).median() > 0.5


def test_accounts_that_bomb_all_they_rate_are_discounted():
    """No rating of theirs is out of character, and they have rated enough for a full say."""
    log = honest()
    targets = list(log.groupby("item")["rating"].mean().nlargest(20).index)
    bombed = with_accounts(log, [dict.fromkeys(targets, 1)] * 50)
    before, after = (robust(one).items.set_index("item").loc[targets] for one in (log, bombed))
    shift = (after[["score", "mean"]] - before[["score", "mean"]]).abs().mean()
    assert shift["mean"] > 0.5
    assert shift["score"] < 0.1 * shift["mean"]


@pytest.mark.parametrize("is_cap", [False, True])
def test_weights_multiply_and_only_caps_change_how_a_rater_is_judged(is_cap):
    frame = honest(users=60, items=40, each=6)
    frame["w"] = np.random.default_rng(0).choice([1, 1, 0.5, 2**-9], len(frame))
    chosen = RankSettings.parse({"ratings": frame, "weight_column": "w", "scale": (1, 5)})
    with open_job("rank", chosen, None) as job:
        log = Preparation.of(job, chosen).run()
        if is_cap:
            capped = ({**file.columns, CAP.name: file.columns["weight"]} for file in log.files)
            log = log.with_files([replace(f, columns=next(capped)) for f in log.files])
        found = Scoring.of(log, item_means(log.unweighted()), "robust", chosen).scores
        items = log.items.as_given().to_pylist()

    ratings, given = (frame.set_index(["user", "item"])[name].to_dict() for name in ("rating", "w"))
    weights = oracle.times(oracle.weights(ratings, (1, 5), given, is_cap and given), given)
    expected = oracle.scores(ratings, weights), oracle.counted(weights)
    for values, wanted in zip((found.values, found.counted), expected, strict=True):
        assert dict(zip(items, values, strict=True)) == pytest.approx(wanted, **close)


def test_an_item_with_up_to_four_ratings_scores_their_mean():
    """Here the one rater who dissents is the only one with a precise history."""
    log = honest()
    thin = [(1, 100, 1), (3, 100, 1), (2, 100, 4), (1, 101, 5), (400, 101, 1)]
    log = pd.concat([log, pd.DataFrame(thin, columns=["user", "item", "rating"])])
    assert list(scores_of(robust(log))[[100, 101]]) == pytest.approx([2, 3])


@pytest.mark.parametrize("honest_ratings", [0, 3])
def test_throwaway_accounts_do_not_count_against_the_prior(honest_ratings):
    log = honest()
    own = pd.DataFrame({"user": range(honest_ratings), "item": 100, "rating": 4.0})
    attacked = with_accounts(pd.concat([log, own]), [{100: 5}] * 40)
    result = robust(attacked)
    item, ranking = result.items.set_index("item").loc[100], result.summary.ranking
    # The share of its lead over the mean score that the item keeps is n / (n + m).
    kept = (item["rank_score"] - ranking.prior_mean) / (item["score"] - ranking.prior_mean)
    assert ranking.prior * kept / (1 - kept) < honest_ratings + 0.5
    assert item["rank"] > 5


@pytest.mark.parametrize("by", ["quantile", "moments"])
@pytest.mark.parametrize("kind", [None, "even", "rare", "their own"])
@pytest.mark.parametrize("fillers", [0, 9])
def test_harmonizing_does_not_lift_throwaway_accounts(kind, fillers, by):
    log = honest()
    log.loc[log["user"] < 40, "kind"] = "rare"
    random, target = np.random.default_rng(0), log.groupby("item")["rating"].mean().idxmax()
    accounts = [
        {**{item: random.integers(1, 6) for item in random.choice(60, fillers)}, target: 1}
        for _ in range(60)
    ]
    before, after = (
        robust(one, harmonize="kind", harmonize_by=by).items.set_index("item").loc[target]
        for one in (log, with_accounts(log, accounts, kind=kind))
    )
    shift = (after - before).abs()
    assert shift["mean"] > 0.8
    assert (shift["score"] - shift["score_raw"]) / shift["mean"] < 0.01


@pytest.mark.parametrize("kind", ["even", "their own"])
def test_the_report_does_not_call_throwaway_accounts_victims(kind):
    log = honest().assign(kind=lambda log: np.where(log["user"] % 4 < 2, "even", "odd"))
    result = robust(with_accounts(log, [{0: 1}] * 150, kind=kind), harmonize="kind")
    page = result.folder.read("report.html").to_pybytes().decode()
    assert f"of the accounts in “{kind}”" in page
    assert f"raters in “{kind}” get" not in page


def test_harmonizing_gives_a_noisy_class_its_say_back():
    result = robust(honest(), harmonize="kind")
    odd = next(one for one in result.summary.attributes["kind"].classes if one.name == "odd")
    assert odd.before.weight_share < 0.45
    assert odd.after.weight_share == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("unit", [1e98, 1e-5])
def test_scores_follow_the_unit_of_the_ratings(unit):
    log = honest(users=100)
    scaled = robust(log.assign(rating=log["rating"] * unit), scale=(unit, 5 * unit))
    assert list(scores_of(scaled) / unit) == pytest.approx(list(scores_of(robust(log))))
