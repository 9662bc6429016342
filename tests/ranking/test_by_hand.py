"""Small logs whose right answers can be worked out on paper."""

import pandas as pd
import pytest

import distrep
from distrep.models import weighted
from tests.ranking import oracle


def log(*rows, columns=("user", "item", "rating", "kind")):
    return pd.DataFrame(rows, columns=columns[: len(rows[0])])


DISSENT = log(("a", "x", 5), ("b", "x", 5), ("c", "x", 2))


def test_one_iteration(monkeypatch):
    # The mean is 4, so a and b are 1 off and get 1 - 0.5 * 1/5; c is 2 off and gets 1 - 0.5 * 2/5.
    monkeypatch.setattr(weighted, "TOLERANCE", 0.5)
    result = distrep.rank(DISSENT, scale="1:5")
    reputations = result.users.set_index("user")["reputation"].to_dict()
    assert reputations == pytest.approx({"a": 0.9, "b": 0.9, "c": 0.8})
    assert result.items["score"].item() == pytest.approx((0.9 * 10 + 0.8 * 2) / 2.6)
    assert result.summary.convergence.changes == pytest.approx([0.2])


def test_a_run_that_does_not_settle_publishes_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(weighted, "MAX_ITERATIONS", 2)
    with pytest.raises(distrep.ResultRejected, match="after 2 iterations"):
        distrep.rank(DISSENT, scale="1:5", out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_prior_orders_items_but_leaves_their_scores():
    rows = [("a", "one fan", 5), ("a", "flop", 1)] + [(u, "hit", 4.5) for u in "bcdefg"]
    by_score = distrep.rank(log(*rows), scale="1:5", prior=0).items
    pulled = distrep.rank(log(*rows), scale="1:5", prior=2).items
    assert by_score["item"].tolist() == ["one fan", "hit", "flop"]
    assert pulled["item"].tolist() == ["hit", "one fan", "flop"]
    assert pulled["score"].tolist() == [4.5, 5, 1]
    assert pulled["rank_score"][1] == pytest.approx((5 + 2 * 3.5) / 3)


@pytest.mark.parametrize("by", ["quantile", "moments"])
def test_accounts_with_no_profile_are_not_lifted_to_par(by):
    people = [(f"p{n}", "x", 4 + n % 3 / 2, "ab"[n % 2]) for n in range(40)]
    bots = [(f"bot{n}", "x", 1, None) for n in range(12)]
    users = distrep.rank(log(*people, *bots), scale="1:5", harmonize="kind", harmonize_by=by).users
    is_bot = users["user"].str.startswith("bot")
    assert users["reputation"][is_bot].max() <= users["reputation"][~is_bot].min() + 1e-3


def test_a_pool_under_the_minimum_size_gets_no_statistic():
    rows = [(n, n % 3, 1 + n % 5, "ab"[n % 2]) for n in range(30)] + [(99, 0, 3, "lonely")]
    result = distrep.rank(log(*rows), harmonize="kind")
    other = result.summary.attributes["kind"].classes[-1]
    assert (other.name, other.before, other.after, other.rating_share) == (
        "(other)",
        None,
        None,
        None,
    )
    assert "lonely" not in str(result.stored_summary())


def test_harmonizing_one_class_names_the_option():
    with pytest.raises(distrep.InputError, match="--min-class-size"):
        distrep.rank(log(*[(n, 0, 1 + n % 5, "a") for n in range(20)]), harmonize="kind")


@pytest.mark.parametrize("method", ["weighted", "li", "robust", "calibrated"])
def test_converged_means_that_reputations_stopped_moving(method, caplog):
    rows = [(user, item, 1 + (user * item + item) % 5) for user in range(30) for item in range(8)]
    convergence = distrep.rank(log(*rows), method=method, lambda_=0.4).summary.convergence
    runs_until_settled = method in ("weighted", "li")
    assert convergence.converged == (convergence.changes[-1] < 1e-9) == runs_until_settled
    assert ("--lambda has no effect" in caplog.text) != runs_until_settled


def test_an_item_of_one_off_raters_settles_sooner_than_by_plain_iteration():
    ratings = {(user, "x"): rating for user, rating in enumerate([1, 1, 4, 5, 5, 5, 5])}
    result = distrep.rank(log(*[(*pair, rating) for pair, rating in ratings.items()]), scale="1:5")
    expected = oracle.scores(ratings, oracle.reputations(ratings, (1, 5)), (1, 5))
    assert result.items["score"].item() == pytest.approx(expected["x"], abs=1e-10)
    assert result.summary.convergence.iterations <= 7  # Plain iteration takes 12.
