"""What the screen catches, what it leaves alone, and what it tells a moderator."""

from typing import get_args
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import distrep
from distrep.cli.main import main
from distrep.models.registry import MethodName
from tests.screening.logs import DAY, START, brigade, honest, joined, newcomers, planted

LOG = honest()
BOMB = planted(newcomers(60), 0, 1, 100)


def row(result, item):
    return result.items.set_index("item").loc[item]


def test_where_nothing_is_found_the_results_are_those_without_the_screen():
    on, off = distrep.rank(LOG), distrep.rank(LOG, screen="off")
    assert on.incidents.empty
    assert {"incident", "item", "kind", "start", "end", "score_effect"} <= set(on.incidents)
    pd.testing.assert_frame_equal(on.items, off.items, check_exact=True)
    assert off.summary.screening is None
    assert not off.folder.has("incidents.parquet")


@pytest.mark.parametrize("method", get_args(MethodName))
@pytest.mark.parametrize("users", [newcomers(40), brigade(LOG, 0, 40)], ids=["new", "brigade"])
def test_a_bomb_is_capped_under_every_method(method, users):
    before = row(distrep.rank(LOG, method=method), 0)
    result = distrep.rank(joined(LOG, planted(users, 0, 1, 100)), method=method)
    after = row(result, 0)
    assert result.incidents["item"].tolist() == [0]
    assert after["ratings"] == before["ratings"] + 40
    assert abs(after["score"] - before["score"]) < 0.1 * (before["mean"] - after["mean"])
    assert after["counted"] < before["counted"] + 40 / 3


def test_an_incident_says_when_how_many_and_what_the_score_would_have_been():
    log = joined(LOG, BOMB)
    result, uncapped = distrep.rank(log), row(distrep.rank(log, screen="off"), 0)
    (incident,) = result.summary.screening.listed
    assert (incident.ratings, incident.mean, incident.direction) == (60, 1, "down")
    times = incident.start.timestamp(), incident.end.timestamp()
    assert times == (BOMB["time"].min(), BOMB["time"].max())
    assert incident.baseline == pytest.approx(LOG["rating"][LOG["item"] == 0].mean())
    assert incident.score_uncapped == pytest.approx(uncapped["score"], abs=1e-9)
    assert incident.score_effect == pytest.approx(uncapped["score"] - row(result, 0)["score"])
    assert incident.rank_uncapped == uncapped["rank"]
    assert incident.rank_capped == row(result, 0)["rank"]
    assert sum(incident.timeline.in_incident) == 60

    parts = distrep.explain(result, item=0).now.parts
    assert parts.cap == pytest.approx(-incident.score_effect)
    assert sum(dict(parts).values()) == pytest.approx(row(result, 0)["rank_score"])


def test_report_mode_lists_incidents_and_changes_no_score():
    log = joined(LOG, BOMB)
    listed, capped = distrep.rank(log, screen="report"), distrep.rank(log)
    pd.testing.assert_frame_equal(listed.items, distrep.rank(log, screen="off").items)
    pd.testing.assert_frame_equal(listed.incidents, capped.incidents)


@pytest.mark.parametrize(("earlier", "best_rank"), [(0, 21), (3, 6)], ids=["new", "thin"])
def test_throwaway_accounts_do_not_lift_an_item_to_the_top(earlier, best_rank):
    few = planted(np.arange(earlier), 100, [5, 4, 4][:earlier], 20, 100)
    log = joined(honest(items=100, ratings=9000), few, planted(newcomers(40), 100, 5, 190))
    assert row(distrep.rank(log, screen="off"), 100)["rank"] == 1
    assert row(distrep.rank(log), 100)["rank"] >= best_rank


@pytest.mark.parametrize(("targets", "size"), [(1, 2_000), (1, 20_000), (10, 400)])
def test_a_flood_as_large_as_the_log_does_not_make_honest_raters_a_crowd(targets, size):
    floods = [planted(newcomers(size, 10**5 * (n + 1)), n, 1, 100 + 3 * n) for n in range(targets)]
    result, before = distrep.rank(joined(LOG, *floods)), distrep.rank(LOG).items.set_index("item")
    assert sorted(result.incidents["item"]) == list(range(targets))
    assert (result.items.set_index("item")["score"] - before["score"]).abs().max() < 0.05


def test_an_ordinary_launch_is_not_capped_with_a_burst_in_its_midst():
    regulars, early = (
        np.random.default_rng(0).permutation(300)[:200],
        planted(newcomers(200), 99, 1, 50, 27),
    )
    log = joined(
        LOG,
        early,
        planted(regulars[:140], 99, [3, 4] * 70, 50, 150),
        planted(regulars[140:], 99, 1, 70, 1),
    )
    with patch("distrep.screening.search._stands_out_among_launches", return_value=False):
        result = distrep.rank(log)
    (burst,) = result.summary.screening.listed
    assert (burst.kind, burst.mean) == ("burst", 1)
    assert row(result, 99)["counted"] == pytest.approx(400 - burst.ratings + burst.expected)


def test_without_times_crowds_are_still_found_and_the_run_says_so(tmp_path):
    joined(LOG, BOMB).drop(columns="time").to_csv(log := tmp_path / "log.csv", index=False)
    shown = CliRunner().invoke(main, ["rank", str(log), "--out", str(tmp_path / "o")])
    assert "could find no bursts" in " ".join(shown.stdout.split())
    incidents = pd.read_parquet(tmp_path / "o/latest/incidents.parquet")
    assert incidents[["item", "kind", "ratings"]].values.tolist() == [[0, "crowd", 60]]
    assert incidents["start"].isna().all()


def test_accounts_that_first_appeared_together_are_a_crowd():
    log, accounts = honest(users=3000, items=40, ratings=9000), newcomers(50)
    history = [planted(accounts, np.arange(50) + first, 3, 30, 1) for first in (40, 90)]
    result = distrep.rank(joined(log, *history, planted(accounts, 0, 1, 50, 150)))
    assert result.incidents[["item", "kind"]].values.tolist() == [[0, "crowd"]]


def launch():
    """A bad first fortnight, from regular users, and then a slow and happy life."""
    random = np.random.default_rng(2)
    early = planted(np.arange(200), 99, random.choice([1, 1, 2, 3], 200), 50, 1)
    early["time"] += (random.exponential(4, 200) * DAY).astype(int)
    return [early, planted(np.arange(200, 280), 99, random.choice([4, 5], 80), 80, 120)]


def release_after_a_few_hostile_ratings():
    ratings = np.random.default_rng(4).choice([3, 4, 4, 5, 5], 250)
    return [
        planted(np.arange(290, 298), 99, 1, 0, 100),
        planted(np.arange(250), 99, ratings, 150, 9),
    ]


def site_wide_spike():
    spike = honest(seed=5, days=2)
    return [spike.assign(user=spike["user"] + 300, rating=5, time=spike["time"] + 100 * DAY)]


def bulk_import():
    old = honest(seed=6)
    return [old.assign(user=old["user"] + 300, rating=6 - old["rating"], time=START + 120 * DAY)]


def mixed_new_item():
    ratings = np.random.default_rng(3).choice([1, 1, 2, 3, 4, 5, 5], 150)
    return [planted(np.r_[newcomers(140), 0:10], 99, ratings, 190, 8)]


def lasting_change():
    late = LOG[(LOG["item"] == 0) & (LOG["time"] > START + 150 * DAY)]
    return [late.assign(rating=1, time=late["time"] + 1)]


@pytest.mark.parametrize(
    "event",
    [
        launch,
        release_after_a_few_hostile_ratings,
        site_wide_spike,
        bulk_import,
        mixed_new_item,
        lasting_change,
    ],
)
def test_ordinary_events_are_no_incidents(event):
    assert distrep.rank(joined(LOG, *event())).incidents.empty


def test_capped_accounts_speak_for_no_class_and_are_not_lifted():
    log = joined(LOG, BOMB)
    log["kind"] = np.where(log["user"] >= 10_000, "victims", np.where(log["user"] % 2, "a", "b"))
    result = distrep.rank(log, harmonize="kind")
    sizes = {one.name: one.users for one in result.summary.attributes["kind"].classes}
    assert sizes.keys() == {"a", "b", "(unknown)"}
    assert sizes["(unknown)"] >= 60
    assert row(result, 0)["score"] == pytest.approx(row(distrep.rank(LOG), 0)["score"], abs=0.03)


def nights():
    """The bomb's first two days, all three, and a second wave."""
    log = joined(LOG, BOMB, planted(newcomers(80, 20_000), 0, 1, 104, 2))
    return [log[log["time"] < START + day * DAY] for day in (102, 104, 120)]


def test_an_incident_keeps_its_id_as_it_grows_and_is_new_only_once(tmp_path):
    metrics = tmp_path / "distrep.prom"
    runs = [distrep.rank(log, out=tmp_path / "out", metrics_file=metrics) for log in nights()]
    elsewhere = distrep.rank(nights()[1])
    assert len({run.incidents["incident"].item() for run in [*runs, elsewhere]}) == 1
    assert [run.summary.screening.new for run in runs] == [1, 0, 0]
    assert runs[0].incidents["ratings"].item() < 60 < runs[2].incidents["ratings"].item()
    gauges = {line.split("{")[0]: line.split()[-1] for line in metrics.read_text().splitlines()}
    assert (gauges["distrep_incidents"], gauges["distrep_new_incidents"]) == ("1.0", "0.0")


@pytest.mark.parametrize("form", ["ids", "csv", "parquet", "frame", "list"])
def test_a_cleared_incident_counts_in_full_up_to_its_end(tmp_path, form):
    _, first_wave, both_waves = nights()
    table, cleared = distrep.rank(first_wave, out=tmp_path / "out").incidents, tmp_path / "cleared"
    incident = table["incident"].item()
    cleared.write_text(f"{incident}\n" if form == "ids" else table.to_csv(index=False))
    if form == "parquet":
        table.to_parquet(cleared)
    cleared = {"frame": table, "list": [incident]}.get(form, cleared)

    restored = distrep.rank(first_wave, out=tmp_path / "out", cleared=cleared)
    assert restored.incidents.empty
    assert row(restored, 0)["score"] == row(distrep.rank(first_wave, screen="off"), 0)["score"]
    for _ in range(2):  # The end that was cleared outlasts the run that showed it.
        later = distrep.rank(both_waves, out=tmp_path / "out", cleared=cleared, keep=1).incidents
        assert later["ratings"].tolist() == [80]
        assert later["incident"].item() != incident


def test_an_id_clears_its_incident_even_with_no_earlier_run():
    ids = distrep.rank(joined(LOG, BOMB)).incidents["incident"].tolist()
    assert distrep.rank(joined(LOG, BOMB), cleared=ids).incidents.empty


def test_an_empty_list_clears_nothing_and_a_wrong_one_is_refused(tmp_path):
    (cleared := tmp_path / "cleared.txt").touch()
    assert len(distrep.rank(joined(LOG, BOMB), cleared=cleared).incidents) == 1
    cleared.write_text("incident\nThe Matrix\n")
    with pytest.raises(distrep.InputError, match="no incident"):
        distrep.rank(LOG, cleared=cleared)


def test_the_demo_catches_its_bomb_and_opens_with_it(tmp_path):
    shown = CliRunner().invoke(main, ["demo", "--out", str(tmp_path)]).stdout
    assert shown.startswith("1 new incident was capped.")
    assert pd.read_parquet(tmp_path / "latest/incidents.parquet")["ratings"].item() >= 250
    page = (tmp_path / "latest/report.html").read_text()
    assert page.index("Is there anything to review?") < page.index("What is on top?")
