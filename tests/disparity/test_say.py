"""Which step of a run takes say from which class."""

import numpy as np
import pandas as pd
import pytest

import distrep
from distrep.disparity.findings import unfairness
from tests.screening.logs import DAY, START, honest, joined, newcomers, planted

LOG = honest(users=400)


def classed(log, **classes):
    """Raters are `a` or `b` by turns, unless they are among these classes."""
    kind = pd.Series(np.where(log["user"] % 2, "a", "b"))
    for name, users in classes.items():
        kind = kind.mask(log["user"].isin(users), name)
    return log.assign(kind=kind)


def say_of(result):
    return {one.name: one for one in result.summary.attributes["kind"].say}


def test_each_step_is_the_change_in_a_classs_weight_against_the_others():
    log = classed(joined(LOG, planted(newcomers(60), 0, 1, 100)), a=newcomers(60))
    log["w"] = np.where(log["kind"] == "a", 1, 3) * (1 + log["item"] % 2)
    result = distrep.rank(log, harmonize="kind", weight_column="w", half_life="100d", scale="1:5")
    [incident] = result.incidents.itertuples()
    aged = log["w"] * 2 ** ((log["time"] - log["time"].max()) / (100 * DAY))
    in_incident = log["user"].isin(newcomers(60))
    capped = aged * np.where(in_incident, incident.expected / incident.ratings, 1)
    final = capped * log["user"].map(result.users.set_index("user")["reputation"])

    def against_b(weights):
        means = weights.groupby(log["kind"]).mean()
        return means["a"] / means["b"]

    say = say_of(result)["a"]
    assert incident.ratings == 60
    assert list(say.steps) == ["weights", "age", "caps", "reputation", "harmonization"]
    expected = [against_b(weights) for weights in (log["w"], aged, capped, final)]
    assert np.cumprod(list(say.steps.values()))[[0, 1, 2, 4]] == pytest.approx(expected)
    own = log["kind"] == "a"
    shares = {one.name: one.capped_share for one in result.summary.attributes["kind"].classes}
    assert shares["a"] == pytest.approx(1 - capped[own].sum() / aged[own].sum())
    assert shares["b"] == 0
    assert "the weight column gives raters in “a”" in unfairness(result.summary.attributes).answer


def test_a_class_that_the_screen_silences_is_named_though_none_of_it_is_left():
    log = classed(joined(LOG, planted(newcomers(60), 1, 5, 100)), new=newcomers(60))
    result = distrep.rank(log, attribute="kind")
    answer = unfairness(result.summary.attributes)
    assert "new" not in {one.name for one in result.summary.attributes["kind"].classes}
    assert answer.tone == "alert"
    assert "the screen’s caps take" in answer.answer
    assert "“new”" in answer.answer
    assert (
        "no class is shown to get less say"
        not in result.folder.read("report.html").to_pybytes().decode()
    )
    assert not say_of(distrep.rank(log, attribute="kind", screen="report"))["new"].capped_share


def test_age_takes_say_from_a_class_that_has_stopped_rating_and_from_no_random_one():
    log = classed(LOG, gone=range(0, 400, 5))
    log = log[(log["kind"] != "gone") | (log["time"] < START + 100 * DAY)]
    say = say_of(distrep.rank(log, attribute="kind", half_life="50d"))
    assert {name: one.taken_by for name, one in say.items()} == {
        "a": None,
        "b": None,
        "gone": "age",
    }


def test_the_class_of_a_lone_capped_rater_is_not_given_away():
    bomb = planted([*newcomers(60), 399], 0, 1, 100)
    log = joined(LOG[LOG["user"] != 399], bomb)
    shares = [
        say_of(distrep.rank(classed(log, c=newcomers(60), **{name: [399]}), attribute="kind"))
        for name in "ab"
    ]
    assert [(one["a"].capped_share, one["b"].capped_share) for one in shares] == [(0, 0)] * 2
