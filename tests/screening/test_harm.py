"""The screen cannot be turned against honest raters, and gives way to those who come later."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

import distrep
from distrep.models.registry import MethodName
from tests.screening.logs import DAY, START, brigade, honest, joined, newcomers, planted

LOG = honest(users=1000, items=60, ratings=12_000, days=600)
USERS = np.random.default_rng(0).permutation(1000)
SINGLES = (
    LOG.head(3500).assign(time=LOG["time"].to_numpy()[-3500:]).assign(user=newcomers(3500, 10**5))
)
ITEM, SPAN = 99, 4
BEFORE = planted(USERS[:150], ITEM, [4, 5, 4] * 50, 0, 400)
OUTCRY = planted(USERS[150:240], ITEM, 1, 400)
VISITED = joined(planted(newcomers(170), ITEM, 5, 0, 600), planted(USERS[:30], ITEM, 5, 0, 600, 1))

# Each is an item's honest ratings, and an attack that would make them the incident.
LEVERS = {
    "one fake before a flop": (
        planted(USERS[:600], ITEM, 1, 580, 9),
        planted(USERS[-1:], ITEM, 5, 500),
    ),
    "fakes, then buyers": (planted(USERS[:40], ITEM, 1, 590), planted(USERS[50:68], ITEM, 5, 500)),
    "fakes before and after": (
        planted(USERS[:90], ITEM, 1, 300),
        planted(USERS[100:140], ITEM, 5, 100, 500),
    ),
    "framing": (VISITED, planted(USERS[100:150], ITEM, 1, 0, 600)),
}


def rank(*parts, **options):
    return distrep.rank(joined(LOG, *parts), scale="1:5", **options)


def item(result, code=ITEM):
    return result.items.set_index("item").loc[code]


def later(count, rating):
    return planted(USERS[300 : 300 + count], ITEM, rating, 460, 140)


@pytest.mark.parametrize(
    "options", [*({"method": m} for m in get_args(MethodName)), {"half_life": "300d"}], ids=str
)
def test_no_lever_multiplies_an_attack_past_the_bound(options):
    genuine, attacks = (
        [case[side].assign(item=100 + number) for number, case in enumerate(LEVERS.values())]
        for side in (0, 1)
    )
    right = rank(*genuine, screen="off", **options).items.set_index("item")["score"]
    result = rank(*genuine, *attacks, **options)
    assert set(result.incidents["item"]) == {100, 101, 102, 103}
    assert set(result.incidents["status"]) == {"open"}
    items = result.items.set_index("item")
    unscreened = (items["score"] - items["cap_effect"] - right).abs()
    assert ((items["score"] - right).abs() - 1.6 * unscreened).max() <= SPAN / 20


def test_evaluate_scores_known_items_within_the_bound_as_rank_does():
    parts = [part.assign(item=100 + n) for n, case in enumerate(LEVERS.values()) for part in case]
    items = rank(*parts, method="robust").items
    truth = items[["item", "rank_score"]].rename(columns={"rank_score": "truth"})
    found = distrep.evaluate(
        joined(LOG, *parts), scale="1:5", method="robust", truth=truth, splits=4
    )
    assert found.summary.method("robust").truth.error == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("method", get_args(MethodName))
def test_the_bound_rests_on_the_score_that_the_honest_raters_would_get(method):
    """That is far from their plain mean here, as it can be under `robust` and `calibrated`."""
    buyers = planted(USERS[:24], ITEM, [3] * 8 + [1] * 16, 590).assign(say=[1] * 8 + [0.05] * 16)
    fakes = planted(USERS[50:78], ITEM, 5, 300, 200).assign(say=0.1)
    log, options = joined(LOG.assign(say=1), buyers), {"method": method, "weight_column": "say"}
    right = item(distrep.rank(log, scale="1:5", screen="off", **options))["score"]
    got = item(distrep.rank(joined(log, fakes), scale="1:5", **options))
    unscreened = abs(got["score"] - got["cap_effect"] - right)
    assert unscreened < abs(got["score"] - right) <= 1.6 * unscreened + SPAN / 20


def test_honest_rushes_that_together_outnumber_trickled_fakes_are_no_suspects():
    rushes = [planted(USERS[n:120:3], ITEM, 1, 150 * (n + 1)) for n in range(3)]
    fakes = planted(USERS[200:300], ITEM, 5, 0, 600)
    result = distrep.suspects(joined(LOG, fakes, *rushes), scale="1:5", min_suspicion=0)
    assert result.incidents["ratings"].tolist() == [40, 40, 40]
    assert result.suspects.empty


def test_one_fake_takes_one_rating_from_a_release():
    assert item(rank(*LEVERS["one fake before a flop"]))["counted"] == pytest.approx(600, abs=0.2)


def test_a_brigade_larger_than_its_item_is_capped_in_full_only_once_confirmed():
    bomb = planted(USERS[150:450], ITEM, 1, 400)
    found = rank(BEFORE, bomb)
    assert found.incidents["removed"].item() == pytest.approx(150, abs=0.2)
    confirmed = rank(BEFORE, bomb, confirmed=found.incidents)
    assert item(confirmed)["score"] == pytest.approx(BEFORE["rating"].mean(), abs=0.1)


@pytest.mark.parametrize(("singles", "is_limited"), [(0, False), (3500, True)])
def test_a_rush_of_first_timers_is_capped_in_full_only_where_they_are_rare(singles, is_limited):
    found = rank(SINGLES.head(singles), BEFORE, planted(newcomers(400), ITEM, 1, 400)).incidents
    assert found["is_thin"].item() == is_limited
    assert (found["removed"].item() > 390) != is_limited


def test_a_decline_counts_in_full_once_later_raters_share_it():
    assert item(rank(BEFORE, OUTCRY))["cap_effect"] > 1
    assert item(rank(BEFORE, OUTCRY, later(25, 1)))["cap_effect"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("agreeing", "faked"), [(30, 70), (22, 30), (22, 50), (30, 150)])
def test_later_fakes_cannot_drown_those_who_share_a_decline(agreeing, faked):
    genuine = BEFORE, OUTCRY, later(agreeing, 1)
    fakes = planted(USERS[500 : 500 + faked], ITEM, 5, 430, 170, 1)
    right, got = item(rank(*genuine))["score"], item(rank(*genuine, fakes))
    assert got["cap_effect"] <= 0.6 * (got["score"] - got["cap_effect"] - right) + SPAN / 20


def test_later_raters_who_pass_for_a_crowd_still_share_a_decline():
    alike = newcomers(25)
    histories = planted(alike.repeat(2), [0, 1] * 25, 3, 0, 400)
    found = rank(BEFORE, OUTCRY, histories, planted(alike, ITEM, 1, 460, 140)).incidents
    found = found[found["item"] == ITEM]
    assert sorted(found["kind"]) == ["burst", "crowd"]
    assert found.loc[found["kind"] == "burst", "later_raters"].item() == "agree"


def test_a_crowd_that_is_merged_into_a_decline_still_shares_it():
    """One of the crowd rated before the outcry, so that the two overlap."""
    alike = newcomers(26)
    histories = planted(alike.repeat(2), [0, 1] * 26, 3, 0, 300)
    crowd = planted(alike[:1], ITEM, 1, 350), planted(alike[1:], ITEM, 1, 460, 140)
    result = rank(BEFORE, OUTCRY, histories, *crowd)
    found = result.incidents[result.incidents["item"] == ITEM]
    assert found[["ratings", "later", "later_raters"]].values.tolist() == [[116, 25, "agree"]]
    assert item(result)["cap_effect"] < SPAN / 20


def test_four_late_accounts_give_back_twelve_ratings_at_most():
    alone, joined_late = (rank(BEFORE, OUTCRY, *more).incidents for more in ([], [later(4, 1)]))
    assert 0 < alone["removed"].item() - joined_late["removed"].item() <= 12.5


def test_later_raters_who_return_confirm_an_incident():
    assert rank(BEFORE, OUTCRY).incidents["status"].tolist() == ["open"]
    assert rank(BEFORE, OUTCRY, later(20, 4)).incidents["status"].tolist() == ["confirmed"]


def test_a_cap_fades_in_as_its_ratings_arrive():
    nights = (item(rank(BEFORE, OUTCRY.head(size))) for size in range(2, 16, 2))
    effects = pd.Series([night.get("cap_effect", 0) for night in nights])
    assert (effects.iloc[0], effects.iloc[-1] > SPAN / 20) == (0, True)
    assert effects.diff().abs().max() < SPAN / 20


def test_old_ratings_are_not_made_an_incident_by_what_comes_long_after():
    lukewarm = planted(newcomers(60), ITEM, [3, 3, 4] * 20, 0, 100)
    soon, long_after = (planted(USERS[:150], ITEM, 5, first, 200, 1) for first in (0, 300))
    assert rank(lukewarm, soon).incidents["ratings"].tolist() == [60]
    assert "down" not in set(rank(lukewarm, long_after).incidents["direction"])


def test_a_bomb_is_found_though_all_earlier_raters_are_first_timers():
    """Beside the bomb they are a crowd, which the scan sets aside first."""
    visitors = planted(newcomers(150), ITEM, [4, 5, 3] * 50, 0, 300)
    result = rank(SINGLES, visitors, planted(USERS[:45], ITEM, 1, 500))
    assert result.incidents[["direction", "ratings"]].values.tolist() == [["down", 45]]
    assert item(result)["score"] == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize(("pause", "incidents"), [(10, 1), (60, 2)])
def test_waves_within_two_weeks_are_one_incident(pause, incidents):
    first, second = np.split(brigade(LOG, 0, 110), [70])
    waves = planted(first, 0, 1, 300, 1), planted(second, 0, [1, 2] * 20, 300 + pause, 1)
    found = rank(*waves).incidents
    assert (len(found), found["ratings"].sum() >= 110) == (incidents, True)


def test_clearing_an_incident_creates_no_other():
    """The complaints would otherwise be the baseline against which the visitors stand out."""
    visited = VISITED.assign(rating=[4, 5, 5, 3] * 50)
    log = SINGLES, visited, planted(USERS[100:150], ITEM, 1, 599, 1)
    found = rank(*log).incidents
    assert found["direction"].tolist() == ["down"]
    assert rank(*log, cleared=found).incidents.empty


def test_clearing_a_crowd_makes_no_burst_of_the_other_ratings():
    log = SINGLES, planted(newcomers(150), ITEM, 5, 0, 300), planted(USERS[:40], ITEM, 3, 200)
    found = rank(*log).incidents
    assert found["kind"].tolist() == ["crowd"]
    assert rank(*log, cleared=found).incidents.empty


def test_within_a_verified_class_its_taste_is_no_incident_but_its_bombs_are():
    random = np.random.default_rng(1)
    settlers = LOG.sample(3000, random_state=0).assign(
        user=np.repeat(newcomers(150), 20), time=START + random.integers(570 * DAY, 600 * DAY, 3000)
    )
    settlers = joined(settlers[settlers["item"] != 1], planted(newcomers(90), 1, 5, 570, 30))
    bombs = planted(newcomers(60, 20_000), 0, 1, 300), planted(newcomers(60, 30_000), 2, 1, 590, 1)
    known = {"old": range(1000), "new": [*newcomers(150), *newcomers(60, 30_000)]}
    users = pd.DataFrame([(u, c) for c in known for u in known[c]], columns=["user", "country"])
    assert set(rank(settlers, *bombs).incidents["item"]) == {0, 1, 2}
    within = rank(settlers, *bombs, users=users, screen_within="Country", attribute="country")
    assert set(within.incidents["item"]) == {0, 2}
    assert item(within, 0)["score"] == pytest.approx(item(rank(settlers), 0)["score"], abs=0.05)
