"""Whom `distrep suspects` lists, what it says of them, and where their ids may appear."""

import json
import logging
import re

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import distrep
from distrep.cli.main import main
from distrep.commands.suspects import lockstep, suspicion
from tests.suspects import logs

RING, BOMBERS = range(1000, 1012), range(2000, 2040)
RING_ITEMS = range(200, 208)


@pytest.fixture(scope="module")
def log():
    """Account 1000 is in the ring and in the bomb."""
    bomb = logs.burst([*BOMBERS, RING[0]], item=0)
    return logs.joined(logs.honest(), logs.ring(RING, RING_ITEMS, own=2), bomb)


@pytest.fixture(scope="module")
def result(log):
    titles = pd.DataFrame({"item": range(300), "title": [f"Film {n}" for n in range(300)]})
    return distrep.suspects(log, items=titles)


def listed(log, **options):
    return set(distrep.suspects(log, min_suspicion=0, **options).suspects["user"])


def test_the_planted_accounts_are_listed_and_nobody_else(result):
    suspects = result.suspects.set_index("user")
    assert set(suspects.index) == {*RING, *BOMBERS}
    assert suspects["suspicion"].is_monotonic_decreasing
    assert suspects["suspicion"].between(0.4, 1).all()
    assert (suspects.loc[RING, "ring"] == 1).all()
    assert suspects.loc[BOMBERS, "ring"].isna().all()
    [incident] = result.incidents["incident"]
    behind = {user for user, own in suspects["incidents"].items() if list(own) == [incident]}
    assert behind == {*BOMBERS, RING[0]}
    found = result.summary.suspects
    assert (found.accounts, found.behind_incidents, found.in_rings, found.rings) == (52, 41, 12, 1)
    assert sum(found.by_suspicion) == 52
    assert found.largest_incidents[0].suspects == 41
    assert (found.largest_rings[0].accounts, found.largest_rings[0].in_incidents) == (12, 1)


def test_reasons_give_the_facts(result):
    reasons = result.suspects.set_index("user")["reason"]
    burst = r"a burst of 41 low ratings of “Film 0” from 2021-04-01 to 2021-04-03, where .+ were"
    ring = r"one of 12 accounts in ring 1\. .* rated [89] of its {} items the same way, .*“Film"
    assert re.match(f"Its only rating is in {burst}", reasons[BOMBERS[0]])
    assert re.match("It is " + ring.format(10), reasons[RING[1]])
    assert re.match(f"1 of its 11 ratings is in {burst}.*{ring.format(11)}", reasons[RING[0]])


@pytest.mark.parametrize("seed", range(4))
def test_an_honest_log_gives_an_empty_list_with_its_columns(seed):
    result = distrep.suspects(logs.honest(2000, seed=seed))
    assert result.suspects.empty
    assert {"user", "suspicion", "ring", "incidents", "reason"} <= set(result.suspects)


@pytest.mark.parametrize("ratings", [[3], [3, 3, 3]])
def test_the_smallest_logs(ratings):
    log = pd.DataFrame({"user": "a", "item": range(len(ratings)), "rating": ratings})
    assert not listed(log, scale="1:5")


def test_a_ring_takes_four_accounts():
    assert not listed(logs.joined(logs.honest(), logs.ring(RING[:3], RING_ITEMS)))
    assert listed(logs.joined(logs.honest(), logs.ring(RING[:4], RING_ITEMS))) == set(RING[:4])


def test_the_default_list_is_the_top_of_the_whole_list(log):
    log = logs.joined(log, logs.ring(range(3000, 3005), range(250, 254), own=4, among=150))
    default, whole = distrep.suspects(log), distrep.suspects(log, min_suspicion=0).suspects
    assert default.suspects.equals(whole[whole["suspicion"] >= 0.6])
    found = default.summary.suspects
    assert (found.accounts, found.weaker, found.rings, found.in_rings) == (52, 5, 1, 12)
    assert "5 weaker leads" in default.folder.read("report.html").to_pybytes().decode()


def test_accounts_that_disagree_on_the_same_items_are_two_rings():
    rings = logs.ring(RING[:7], RING_ITEMS, 5.0), logs.ring(RING[7:], RING_ITEMS, 1.0)
    suspects = distrep.suspects(logs.joined(logs.honest(), *rings), screen="off").suspects
    assert suspects.sort_values("user")["ring"].tolist() == [1] * 7 + [2] * 5


def test_raters_who_all_like_the_same_few_items_are_no_ring():
    random, row = np.random.default_rng(0), np.arange(8000)
    rating = random.choice([2, 4, 5], len(row), p=[0.1, 0.2, 0.7])
    assert not listed(pd.DataFrame({"user": row // 8, "item": row % 8, "rating": rating}))


def test_items_that_only_one_account_rates_do_not_hide_its_ring():
    own = [logs.ring([user], range(20 * user, 20 * user + 20)) for user in RING]
    assert listed(
        logs.joined(logs.honest(1000, items=3000), logs.ring(RING, RING_ITEMS), *own)
    ) == set(RING)


def test_a_brigade_of_real_accounts_is_listed_below_throwaway_accounts():
    brigade = range(300, 500, 5)
    log = logs.joined(logs.honest(), logs.burst(brigade, 1, day=100), logs.burst(BOMBERS, 0))
    users = distrep.suspects(log).suspects["user"].tolist()
    assert set(users[:40]) == set(BOMBERS)
    assert set(users[40:]) >= set(brigade)
    assert len(users) <= 40 + 1.1 * len(brigade)


def test_raters_who_happen_to_be_in_an_incident_are_not_blamed():
    """Long histories are the exception in the first incident, and the rule in the second."""
    history = np.array([0] * 100 + [4, 5, 6] + [4, 5, 6] * 10)
    incident = np.repeat([0, 1], [103, 30])
    blame = suspicion.blames(incident, history, np.array([2.0, 2.0]), np.ones(suspicion.HISTORIES))
    assert (blame > 0.5).tolist() == [True] * 100 + [False] * 3 + [True] * 30


def test_a_slow_mild_drift_among_real_accounts_has_no_suspects():
    raters = range(1600, 2000, 8)
    drift = logs.burst(raters, 50, rating=2.0)
    drift["time"] += np.arange(len(raters)) * 30 * logs.DAY // len(raters)
    result = distrep.suspects(logs.joined(logs.honest(2000), drift))
    assert len(result.incidents) == 1
    assert result.suspects.empty


@pytest.mark.parametrize(
    ("lowest", "mean", "highest", "days", "share"),
    [
        (1, 1, 1, 40, 0),
        (1, 1.5, 2, 14, 0),
        (1, 1.5, 2, 15, 0.1),
        (1, 2, 3, 1, np.inf),
        (3, 3, 3, 14, 0),
        (3, 3, 3, 15, np.inf),
    ],
)
def test_an_incidents_shape_decides_who_can_be_behind_it(lowest, mean, highest, days, share):
    ratings = (np.array([[lowest], [mean], [highest]]) - 1) / 4
    assert suspicion.least_shares(ratings, np.array([days]), np.array([True])) == [share]


def test_nobody_is_listed_for_an_incident_that_outnumbers_its_baseline_until_it_is_confirmed():
    mixed = [*range(5, 300, 50), *range(461, 500, 7)]  # Alike accounts would be the incident.
    fakes, buyers = logs.ring(mixed, [400], 5.0), range(300, 460)
    log = logs.joined(logs.honest(), fakes, logs.burst(buyers, 400, day=390))
    result = distrep.suspects(log, min_suspicion=0)
    assert result.incidents[["ratings", "is_thin"]].values.tolist()[0] == [160, True]
    assert result.suspects.empty
    assert listed(log, confirmed=result.incidents[:1]) == set(buyers)


def test_an_items_steady_visitors_are_not_listed_when_established_accounts_frame_them():
    visitors, framers = logs.ring(range(5000, 5150), [400], 5.0), range(600, 1500, 36)
    log = logs.joined(logs.honest(1500), visitors, logs.ring(framers, [400], 1.0, seed=1))
    result = distrep.suspects(log, min_suspicion=0)
    assert result.incidents[["ratings", "is_thin"]].values.tolist() == [[150, False]]
    assert result.suspects.empty


def test_nobody_is_listed_for_an_outcry_that_later_raters_side_with():
    log = logs.honest(1500)
    log = log[(log["item"] != 0) | (log["time"] < logs.START + 300 * logs.DAY)]
    outcry, later = logs.burst(BOMBERS, 0, day=300), logs.burst(range(900, 920), 0, day=330)
    later["time"] += np.arange(20) * 3 * logs.DAY
    assert listed(logs.joined(log, outcry)) == set(BOMBERS)
    assert not listed(logs.joined(log, outcry, later))


def test_anonymous_rows_are_no_accounts(log):
    users = log["user"].astype(str).mask(log["user"].isin(BOMBERS[10:]), "guest")
    found = listed(log.assign(user=users), anonymous_user="guest")
    assert found == set(map(str, [*RING, *BOMBERS[:10]]))


def test_without_times_a_crowd_is_still_found(log):
    result = distrep.suspects(log.drop(columns="time"))
    assert set(result.suspects["user"]) == {*RING, *BOMBERS}
    assert "The ratings have no dates" in result.folder.read("report.html").to_pybytes().decode()


def test_with_the_screen_off_only_rings_are_listed(log):
    result = distrep.suspects(log, screen="off")
    assert set(result.suspects["user"]) == set(RING)
    assert result.summary.screening is None
    assert not result.folder.has("incidents.parquet")


def test_a_cleared_incident_has_no_suspects(log, result):
    assert listed(log, cleared=result.incidents) == set(RING)


def test_an_incident_has_the_id_that_rank_gives_it(log, result):
    [incident] = distrep.rank(log).table("incidents")["incident"].to_pylist()
    assert result.incidents["incident"].tolist() == [incident]


@pytest.mark.parametrize("form", ["parquet", "csv", "frame", "table"])
@pytest.mark.parametrize("spell", [int, "{:05}".format])
def test_confirmed_rows_go_to_exclude_users_as_they_are(log, form, spell, tmp_path):
    log = log.assign(user=log["user"].map(spell))
    result = distrep.suspects(log)
    frame, table = result.suspects[:45], result.table("suspects")[:45]
    pq.write_table(table, tmp_path / "confirmed.parquet")
    frame.to_csv(tmp_path / "confirmed.csv", index=False)
    confirmed = {"frame": frame, "table": table}.get(form, tmp_path / f"confirmed.{form}")
    users = distrep.rank(log, exclude_users=confirmed).users["user"]
    assert set(users) == set(log["user"]) - set(frame["user"])


def test_the_published_list_is_an_exclusion_list(log, tmp_path):
    distrep.suspects(log, out=tmp_path)
    assert not listed(log, exclude_users=tmp_path / "latest" / "suspects.parquet")


def test_user_ids_are_only_in_the_list_and_on_the_terminal(log, tmp_path, caplog):
    log.assign(user=log["user"].map("[red]who-{}".format)).to_csv(tmp_path / "log.csv", index=False)
    with caplog.at_level(logging.DEBUG, "distrep"):
        shown = CliRunner().invoke(main, f"suspects {tmp_path}/log.csv --out {tmp_path}/out")
    assert shown.exit_code == 0
    run = tmp_path / "out" / "latest"
    assert "[red]who-2000" in shown.stdout
    assert "lead for a person to check" in shown.stdout
    assert "who-" not in shown.stderr + caplog.text
    assert "lead for a person to check" in (run / "report.html").read_text()
    assert json.loads((run / "summary.json").read_text())["suspects"]["accounts"] == 52
    others = [path for path in run.iterdir() if path.name != "suspects.parquet"]
    assert {path.name for path in others} == {"summary.json", "report.html", "incidents.parquet"}
    assert not any(b"who-" in path.read_bytes() for path in others)
    assert "who-" not in str(pd.read_parquet(run / "suspects.parquet").drop(columns="user").values)


def test_a_title_stays_text(log):
    titles = pd.DataFrame({"item": range(300), "title": "<script>\x1b[2J"})
    result = distrep.suspects(log, items=titles)
    assert b"<script>" not in result.folder.read("report.html").to_pybytes()
    assert result.suspects["reason"].str.contains("“<script>\\x1b[2J”", regex=False).all()


def test_a_large_ring_costs_a_few_comparisons_for_each_account(monkeypatch):
    compared, similarities = [], lockstep.similarities

    def counting(pairs, *sizes):
        compared.append(len(pairs.shared))
        return similarities(pairs, *sizes)

    monkeypatch.setattr(lockstep, "similarities", counting)
    row = np.arange(200_000)
    ring = pd.DataFrame({"user": row // 10, "item": row % 10, "rating": 5})[:40_000]
    others = pd.DataFrame({"user": 10_000 + row // 2, "item": 10 + row % 999, "rating": 3})
    many = pd.concat([ring, others])
    found = distrep.suspects(many, screen="off", scale="1:5").summary.suspects
    assert [ring.accounts for ring in found.largest_rings] == [4000]
    assert sum(compared) < 3 * 4000


def test_a_list_too_long_for_memory_is_refused_with_a_size(log, monkeypatch, tmp_path):
    monkeypatch.setattr("distrep.commands.suspects.evidence._MEMBER_BYTES", 10**8)
    with pytest.raises(distrep.InputError, match=r"needs 4\.\dGB .* --memory"):
        distrep.suspects(log, memory="1GB", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_dry_run_gives_a_plan_with_room_for_the_keys(log):
    plans = (command(log, dry_run=True) for command in (distrep.suspects, distrep.rank))
    assert next(plans).scratch_bytes > next(plans).scratch_bytes


def test_erase_takes_a_user_off_the_list(log, tmp_path):
    before = distrep.suspects(log, out=tmp_path).suspects
    distrep.erase(tmp_path, exclude_users=[RING[0]])
    after = pd.read_parquet(tmp_path / "latest" / "suspects.parquet")
    assert after["reason"].tolist() == before.loc[before["user"] != RING[0], "reason"].tolist()
