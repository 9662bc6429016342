"""What a moderator works through: statuses, decisions, growth, age and endings."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import distrep
from distrep.io.arrow import from_texts
from distrep.screening.listing import Listing
from tests.report.sentences import findings
from tests.screening.logs import DAY, START, brigade, honest, joined, newcomers, planted

LOG = honest()
TONIGHT = planted(newcomers(60), 0, 1, 200, 2)
LONG_AGO = planted(newcomers(60, 20_000), 1, 5, 20, 2)


def item(result, code):
    return result.items.set_index("item").loc[code]


def page(result):
    return result.folder.read("report.html").to_pybytes().decode()


def test_an_incident_is_open_until_later_raters_return_and_open_ones_come_first():
    result = distrep.rank(joined(LOG, TONIGHT, LONG_AGO))
    found = result.incidents
    assert found[["item", "status"]].values.tolist() == [[0, "open"], [1, "confirmed"]]
    assert (found["removed"] + found["expected"]).tolist() == pytest.approx(
        found["ratings"].tolist()
    )
    assert result.items.query("open_incidents > 0")["item"].tolist() == [0]
    assert result.summary.screening.open == 1
    assert "No later rating can settle it yet." in page(result)
    assert "Later raters return to the earlier level" in page(result)


@pytest.mark.parametrize("screen", ["cap", "report"])
def test_an_interval_covers_both_scores_until_a_moderator_decides(screen):
    log = joined(LOG, TONIGHT)
    capped, uncapped = (item(distrep.rank(log, screen=mode), 0) for mode in ("cap", "off"))
    result = distrep.rank(log, screen=screen)
    assert (
        item(result, 0)["low"]
        < uncapped["rank_score"]
        < capped["rank_score"]
        < item(result, 0)["high"]
    )
    settled = item(distrep.rank(log, screen=screen, confirmed=result.incidents["incident"]), 0)
    assert settled["open_incidents"] == 0
    assert settled["high"] - settled["low"] < capped["rank_score"] - uncapped["rank_score"]


def test_the_page_opens_with_an_open_incident_and_never_calls_it_an_attack(tmp_path):
    for _ in range(2):
        text = page(distrep.rank(joined(LOG, TONIGHT), out=tmp_path))
        assert text.index("Open incidents") < text.index("Top items")
        assert "attack" not in text[text.index('id="answers"') :].lower()


def test_confirming_lifts_the_limits_on_a_cap_and_keeps_the_id(tmp_path):
    log = joined(LOG, planted(brigade(LOG, 0, 150), 0, 1, 200, 2))
    [before] = distrep.rank(log, out=tmp_path).incidents.itertuples()
    for _ in range(2):
        result = distrep.rank(log, out=tmp_path, confirmed=[before.incident], keep=1)
        [after] = result.incidents.itertuples()
        assert (after.incident, before.status, after.status) == (
            before.incident,
            "open",
            "confirmed",
        )
        assert before.removed < 110 < 145 < after.removed
    with pytest.raises(distrep.InputError, match="both --cleared and --confirmed"):
        distrep.rank(log, cleared=[before.incident], confirmed=[before.incident])


def test_the_queue_is_in_order_of_effect_on_the_top():
    ranked = distrep.rank(LOG).items["item"]
    first, tenth = ranked[0], ranked[9]
    bombs = planted(newcomers(40), first, 1, 200), planted(newcomers(90, 20_000), tenth, 1, 200)
    assert distrep.rank(joined(LOG, *bombs)).incidents["item"].tolist() == [first, tenth]


def test_an_incident_that_is_found_late_says_how_old_it_is():
    old, fresh = (findings(distrep.rank(joined(LOG, b)).summary)[0] for b in (LONG_AGO, TONIGHT))
    assert "ended 5 months before" in old
    assert "newly found" not in fresh


def test_growth_counts_only_ratings_that_the_last_run_lacked(tmp_path):
    """The first run is made to list fewer than it had, as when a window widens later."""
    log = joined(LOG, TONIGHT)
    path = distrep.rank(log, out=tmp_path).folder.path_of("incidents.parquet")
    pd.read_parquet(path).assign(ratings=30).to_parquet(path)
    log = joined(log, planted(brigade(LOG, 0, 12), 0, 5, 240, 40), planted([30_000], 0, 1, 202, 1))
    result = distrep.rank(log, out=tmp_path)
    assert (result.incidents["added"].item(), result.summary.screening.growing) == (1, 0)
    late_rows = planted(newcomers(20, 40_000), 0, 1, 200, 1)
    result = distrep.rank(joined(log, late_rows), out=tmp_path)
    assert (result.incidents["added"].item(), result.summary.screening.growing) == (20, 1)


def test_the_summary_says_which_incidents_ended_and_why(tmp_path):
    users = np.split(brigade(LOG, 0, 100), 5)
    first, *bridge, last = (planted(some, 0, 1, 60 + 12 * n, 1) for n, some in enumerate(users))
    waves = first, last
    bomb = planted(newcomers(60), 2, 1, 200, 2)
    before = distrep.rank(joined(LOG, bomb, LONG_AGO, *waves), out=tmp_path).incidents
    cleared = before.query("item == 2")["incident"]
    result = distrep.rank(joined(LOG, bomb, *waves, *bridge), out=tmp_path, cleared=cleared)
    ended = {one.item: one.why for one in result.summary.screening.ended}
    assert ended == {"0": "merged", "1": "removed", "2": "cleared"}
    assert "3 incidents ended since the last run." in page(result)


def test_an_id_means_the_same_in_another_folder_after_its_incident_grew_backwards(tmp_path):
    first = planted(newcomers(40), 0, 1, 100, 1)
    distrep.rank(joined(LOG, first), out=tmp_path / "rank")
    earlier = [planted(newcomers(20, 1000 * day), 0, 1, day, 1) for day in (80, 90)]
    log = joined(LOG, first, *earlier)
    ids = distrep.rank(log, out=tmp_path / "rank").incidents["incident"].tolist()
    assert distrep.suspects(log).incidents["incident"].tolist() != ids
    result = distrep.suspects(log, out=tmp_path / "suspects", cleared=ids)
    assert result.incidents.empty
    assert result.suspects.empty
    second_wave = planted(newcomers(50, 50_000), 0, 1, 105, 1)
    later = distrep.suspects(joined(log, second_wave), out=tmp_path / "suspects", cleared=ids)
    assert set(later.suspects["user"]) == set(second_wave["user"])


@pytest.mark.parametrize("spell", [lambda n: 9_780_000_000_000 + n, "{:03}".format, "'{}".format])
def test_a_runs_own_csv_serves_in_a_new_folder(tmp_path, spell):
    log = joined(LOG, TONIGHT)
    log["item"] = log["item"].map(spell)
    table = distrep.rank(log, out=tmp_path, csv=True).folder.path_of("incidents.csv")
    assert distrep.rank(log, cleared=table).incidents.empty


@pytest.mark.parametrize(("declared", "named"), [(60, "kind=new"), (30, None)])
def test_an_incident_says_if_it_comes_mostly_from_one_class(declared, named):
    log = joined(LOG, TONIGHT)
    log["kind"] = np.where(log["user"].isin(newcomers(declared)), "new", "old")
    result = distrep.rank(log, attribute="kind")
    assert result.summary.screening.listed[0].mostly_from == named
    assert ("Most of its raters declare" in page(result)) == bool(named)


def test_no_class_is_named_for_fewer_raters_than_the_minimum():
    log = joined(LOG, TONIGHT)
    log["kind"] = np.where((log["user"] >= 10_000) | (log["user"] < 30), "new", "old")
    result = distrep.rank(log, attribute="kind", min_class_size=70)
    assert result.incidents["mostly_from"].isna().all()


def test_a_burst_that_a_stored_decision_left_out_stays_capped(tmp_path):
    log = joined(
        LOG, planted(newcomers(60), 0, 1, 20, 170), planted(brigade(LOG, 0, 50), 0, 1, 100, 1)
    )
    ids = distrep.rank(log).incidents["incident"]
    path = Path(distrep.rank(log, out=tmp_path, cleared=ids).folder.path_of("summary.json"))
    summary = json.loads(path.read_text())
    burst = [START + 100 * DAY, START + 101 * DAY]
    summary["screening"]["cleared"][0]["apart_from"] = {"inc-0123456789": burst}
    path.write_text(json.dumps(summary))
    assert 50 <= distrep.rank(log, out=tmp_path, cleared=ids).incidents["ratings"].item() < 55


def test_explain_says_when_a_list_changed(tmp_path):
    cleared, excluded = tmp_path / "cleared.txt", tmp_path / "excluded.txt"
    options = {"out": tmp_path / "out", "cleared": cleared, "exclude_users": excluded}
    cleared.write_text("")
    excluded.write_text("5\n")
    [incident] = distrep.rank(joined(LOG, TONIGHT), **options).incidents["incident"]
    cleared.write_text(incident)
    excluded.write_text("5\n6\n")
    changes = [
        distrep.explain(distrep.rank(joined(LOG, TONIGHT), **options), item=0).changed_lists
        for _ in range(2)
    ]
    expected = {
        "cleared incidents": f"gained {incident}",
        "excluded users": "went from 1 to 2 entries",
    }
    assert changes == [expected, {}]


_SMALL = st.integers(0, 6)
_ROWS = st.lists(
    st.tuples(st.sampled_from("abc"), st.booleans(), _SMALL, _SMALL, _SMALL), max_size=8
)


@given(_ROWS, _ROWS)
def test_overlaps_are_those_of_all_pairs_with_the_nearest_first(ones, others):
    def listing(rows):
        down, start, length, size = np.array([row[1:] for row in rows], int).reshape(-1, 4).T
        return Listing(from_texts(row[0] for row in rows), down > 0, start, start + length, size)

    expected = sorted(
        (abs(a[2] - b[2]), abs(a[4] - b[4]), i, j)
        for i, a in enumerate(ones)
        for j, b in enumerate(others)
        if a[:2] == b[:2] and a[2] <= b[2] + b[3] and b[2] <= a[2] + a[3]
    )
    assert list(listing(ones).overlaps(listing(others))) == [pair[2:] for pair in expected]
