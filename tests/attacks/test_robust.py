"""`--method robust` agrees with its oracle, and does what its factors are there for."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given, settings

import distrep
from distrep.blocks.sizing import TaskSizes
from tests.attacks import oracle
from tests.attacks.logs import honest, with_accounts
from tests.ranking import oracle as plain
from tests.ranking.test_oracle import by_id, cases, close, write


def check(case, **where):
    ratings = plain.latest_ratings(case.rows)
    weights = oracle.weights(ratings, case.options["scale"])
    before = after = oracle.reputations(weights)
    members, compared = plain.classes(before, case.classes, case.options["min_class_size"])
    harmonize = "kind" if len(compared) > 1 else None
    if harmonize:
        after = getattr(plain, f"by_{case.options['harmonize_by']}")(before, members, compared)

    with (
        tempfile.TemporaryDirectory() as name,
        patch.object(TaskSizes, "of", lambda *_: case.layout),
    ):
        folder = Path(name)
        options = write(case, folder) | case.options | where | {"method": "robust"}
        result = distrep.rank(
            folder / "log", attribute="kind", harmonize=harmonize, out=folder / "out", **options
        )
        items, users = result.table("items"), result.table("users")
        described = result.summary.attributes["kind"].classes

    assert by_id(users, "reputation") == pytest.approx(after, **close)
    assert by_id(items, "score_raw") == pytest.approx(oracle.scores(ratings, weights), **close)
    harmonized = oracle.scores(ratings, oracle.rescaled(weights, before, after))
    assert by_id(items, "score") == pytest.approx(harmonized, **close)
    for one in (one for one in described if one.before):
        own = sum(w for (user, _), w in weights.items() if user in members[one.name])
        assert one.before.weight_share == pytest.approx(own / sum(weights.values()))


@settings(max_examples=30)
@given(cases())
def test_agrees_with_the_oracle_on_threads(case):
    check(case, threads=2)


@settings(max_examples=4)
@given(cases())
def test_agrees_with_the_oracle_on_a_cluster(cluster, case):
    check(case, client=cluster)


def robust(log, **options):
    return distrep.rank(log, method="robust", scale=(1, 5), **options)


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
