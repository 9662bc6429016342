"""One id that stands for many people stops the run, and ordinary re-rating does not."""

import numpy as np
import pandas as pd
import pytest

import distrep


def reviews(anonymous, name="A shopper", others=30):
    """Named users give the app "good" a 2, and the anonymous ones mostly give it a 5."""
    row = np.arange(anonymous)
    hidden = {"user": name, "item": np.where(row % 2, "good", "bad")}
    hidden["rating"] = np.where(row % 2, 5, 1) + np.where(row % 2, -1, 1) * (row // 2 % 4 == 0)
    named = {"user": [f"u{n}" for n in range(others)], "item": "good", "rating": 2}
    log = pd.concat([pd.DataFrame(hidden), pd.DataFrame(named)], ignore_index=True)
    return log.assign(time=pd.Timestamp("2025-01-01") - pd.to_timedelta(log.index, "h"))


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize(("anonymous", "others"), [(24, 2), (400, 20_000)])
def test_a_placeholder_is_named_with_both_options(anonymous, others, timed):
    log = reviews(anonymous, others=others)
    with pytest.raises(distrep.InputError, match=r"'A shopper'.*--anonymous-user.*--single-user"):
        distrep.rank(log if timed else log.drop(columns="time"), repeats="latest")


def test_either_option_settles_it():
    log = reviews(200)
    apart = distrep.rank(log, anonymous_user="A shopper", screen="off").items.set_index("item")
    assert apart["mean"].to_dict() == pytest.approx(log.groupby("item")["rating"].mean().to_dict())
    assert distrep.rank(log, single_user="A shopper", repeats="latest").summary.input.used == 32


def test_a_second_placeholder_is_named_once_the_first_is_accepted():
    log = pd.concat([reviews(900), reviews(100, "Anonymous")])
    with pytest.raises(distrep.InputError, match="'Anonymous'"):
        distrep.rank(log, single_user="A shopper", repeats="latest")


def test_a_panel_whose_raters_all_repeat_themselves_is_ranked():
    random = np.random.default_rng(0)
    log = pd.DataFrame(
        random.integers([0, 0, 1], [4, 5, 6], (400, 3)), columns=["user", "item", "rating"]
    )
    assert distrep.rank(log).summary.input.used == 20


def test_copies_of_one_users_rows_are_no_conflict():
    log = pd.DataFrame(
        {"user": [1] * 60 + [2], "item": [1, 2] * 30 + [1], "rating": [1, 5] * 30 + [3]}
    )
    assert distrep.rank(log).summary.input.used == 3
