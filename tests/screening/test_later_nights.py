"""Incidents from one night to the next: their ids, their growth, and clearing them."""

import pandas as pd
import pytest

import distrep
from tests.screening.logs import DAY, START, brigade, honest, joined, newcomers, planted

LOG = honest()
BOMBED = joined(LOG, planted(newcomers(60), 0, 1, 100))
BOMBED_AGAIN = joined(BOMBED, planted(newcomers(80, 20_000), 0, 1, 198, 1))
# A day earlier than in `BOMBED`, so that an id made afresh would differ.
LATE_DATA = joined(BOMBED, planted(newcomers(3, 30_000), 0, 1, 99, 1))
CROWD_AND_BURST = joined(
    LOG, planted(newcomers(60), 0, 1, 20, 170), planted(brigade(LOG, 0, 50), 0, 1, 100, 1)
)


def ids(result):
    return result.incidents["incident"].tolist()


def first_screen(result):
    page = result.folder.read("report.html").to_pybytes().decode()
    return page[page.index('id="answers"') : page.index('id="findings"')]


def test_a_second_bomb_that_joins_a_known_incident_raises_the_alarm(tmp_path):
    first = distrep.rank(BOMBED, out=tmp_path)
    second = distrep.rank(BOMBED_AGAIN, out=tmp_path, metrics_file=tmp_path / "m.prom")
    assert (ids(second), second.incidents["added"].item()) == (ids(first), 80)
    assert "got 80 more unusually low ratings" in first_screen(second)
    assert 'class="alert"' in first_screen(second)
    lines = (tmp_path / "m.prom").read_text().splitlines()
    assert [n.split()[-1] for n in lines if n.startswith("distrep_growing_incidents")] == ["1.0"]
    assert "Nothing new" in first_screen(distrep.rank(BOMBED_AGAIN, out=tmp_path))


def test_an_id_outlasts_runs_that_lack_the_incident_and_holds_for_suspects(tmp_path):
    first = distrep.rank(BOMBED, out=tmp_path)
    distrep.rank(BOMBED, out=tmp_path, screen="off")
    distrep.rank(LOG, out=tmp_path)
    back = distrep.rank(LATE_DATA, out=tmp_path)
    assert (ids(back), back.summary.screening.new) == (ids(first), 0)
    assert ids(distrep.suspects(LATE_DATA, out=tmp_path)) == ids(first)
    for _ in range(2):
        assert distrep.suspects(LATE_DATA, out=tmp_path, cleared=ids(first)).incidents.empty


def test_a_crowd_and_a_burst_within_its_times_are_cleared_as_one_incident(tmp_path):
    (incident,) = ids(distrep.rank(CROWD_AND_BURST, out=tmp_path))
    assert distrep.rank(CROWD_AND_BURST, out=tmp_path, cleared=[incident]).incidents.empty


def test_a_run_without_the_list_does_not_move_the_end_that_was_cleared(tmp_path):
    cleared = ids(distrep.rank(BOMBED, out=tmp_path))
    distrep.rank(BOMBED, out=tmp_path, cleared=cleared)
    distrep.rank(BOMBED_AGAIN, out=tmp_path)
    later = distrep.rank(BOMBED_AGAIN, out=tmp_path, cleared=cleared)
    assert later.incidents["ratings"].tolist() == [80]


def test_a_backfill_clears_an_incident_that_only_later_runs_list(tmp_path):
    distrep.rank(BOMBED, out=tmp_path)
    cleared = ids(distrep.rank(LATE_DATA, out=tmp_path))
    backfill = distrep.rank(LATE_DATA, out=tmp_path, cleared=cleared, as_of=START + 150 * DAY)
    assert backfill.incidents.empty


def test_without_dates_an_incident_is_cleared_only_until_it_grows(tmp_path):
    first, second = (log.drop(columns="time") for log in (BOMBED, BOMBED_AGAIN))
    cleared = ids(distrep.rank(first, out=tmp_path))
    assert distrep.rank(first, out=tmp_path, cleared=cleared).incidents.empty
    grown = distrep.rank(second, out=tmp_path, cleared=cleared)
    assert grown.incidents[["ratings", "is_new"]].values.tolist() == [[140, True]]
    assert distrep.rank(second, out=tmp_path, cleared=cleared + ids(grown)).incidents.empty


def test_a_rating_from_the_future_does_not_clear_all_until_then(tmp_path):
    log = joined(LOG, planted(newcomers(60), 0, 1, 20, 170), planted([9999], 0, 1, 30_000))
    found = distrep.rank(log, out=tmp_path).incidents
    assert found["end"].item().year > 2100
    runs = [distrep.rank(log, out=tmp_path, cleared=found) for _ in range(2)]
    (end,) = {run.summary.screening.cleared[0].end for run in runs}
    assert end < runs[1].summary.run.started


@pytest.mark.parametrize("spell", ["{:03}".format, lambda item: b"\xff%d" % item])
def test_rows_from_the_csv_clear_items_with_odd_ids(tmp_path, spell):
    log = BOMBED.assign(item=BOMBED["item"].map(spell))
    table = distrep.rank(log, out=tmp_path, csv=True).folder.path_of("incidents.csv")
    assert distrep.rank(log, out=tmp_path, cleared=table).incidents.empty


def test_a_row_for_an_item_of_another_type_clears_no_other_item(caplog):
    rows = distrep.rank(BOMBED).incidents.assign(item="x7", incident="inc-0123456789")
    assert len(distrep.rank(BOMBED, cleared=rows).incidents) == 1
    assert "not in this log" in caplog.text


def test_a_list_may_have_comments_but_not_two_ids_on_a_line(tmp_path):
    (incident,), file = ids(distrep.rank(BOMBED)), tmp_path / "cleared.txt"
    file.write_text(f"inc-0123456789\n\n# Ticket\n{incident}\n")
    assert distrep.rank(BOMBED, cleared=file).incidents.empty
    assert distrep.rank(BOMBED, cleared=pd.Series([incident])).incidents.empty
    file.write_text(f"# {incident}\ninc-0123456789\n")
    assert len(distrep.rank(BOMBED, cleared=file).incidents) == 1
    file.write_text(f"inc-0123456789,{incident}\n")
    with pytest.raises(distrep.InputError, match="one on each line"):
        distrep.rank(BOMBED, cleared=file)
