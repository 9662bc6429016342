"""What a run says of the runs before it, and the tables that it hands to a spreadsheet."""

import codecs
import csv
import uuid

import pandas as pd
import pytest
from click.testing import CliRunner

import distrep
from distrep.cli.main import main
from tests.screening.logs import DAY, START, honest, joined, planted

LOG = honest()
TITLES = pd.DataFrame(
    {"item": range(40), "title": [f"Film {n}, The ({1990 + n})" for n in range(40)]}
)


def second_night(out, **options):
    """Item 1 is praised for weeks, item 2 is withdrawn, and item 30 arrives."""
    first = distrep.rank(LOG, items=TITLES, out=out, screen="off")
    praise, arrival = planted(range(1000, 1900), 1, 5, 0, 200), planted(range(50), 30, 4, 190)
    log = joined(LOG[LOG["item"] != 2], praise, arrival)
    return first, distrep.rank(log, items=TITLES, out=out, screen="off", **options)


def test_every_item_has_its_previous_rank(tmp_path):
    first, second = second_night(tmp_path)
    assert first.items["previous_rank"].isna().all()
    previous = second.items.set_index("item")["previous_rank"]
    assert pd.isna(previous[30])
    assert previous.dropna().to_dict() == first.items.set_index("item")["rank"].drop(2).to_dict()


def test_previous_ranks_survive_ids_turning_into_text(tmp_path):
    first = distrep.rank(LOG, out=tmp_path).items
    text = joined(LOG.astype({"item": str}), planted([1], "x7", 3, 5))
    second = distrep.rank(text, out=tmp_path).items.set_index("item")["previous_rank"]
    assert second[first["item"].astype(str)].tolist() == first["rank"].tolist()
    third = distrep.rank(LOG, out=tmp_path).items
    assert third["previous_rank"].tolist() == [second.index.get_loc(str(i)) + 1 for i in third.item]


def test_the_largest_moves_come_with_their_reasons(tmp_path):
    first, second = second_night(tmp_path)
    reasons = {move.item: move.reason for move in second.summary.changes.moves}
    assert reasons["1"].startswith("900 new ratings raised its mean by")
    assert reasons["2"] == "it has no ratings now"
    assert reasons["30"] == "it is rated for the first time"
    assert any(reason.startswith("other items") for reason in reasons.values())
    assert [run.run for run in second.summary.history] == [first.id]


def test_a_move_is_not_put_down_to_the_prior_when_the_ratings_count_for_more(tmp_path):
    log = joined(LOG, planted(range(20), 30, 5, 190))
    for weight in (0.01, 1):
        weighted = log.assign(w=log["item"].eq(30).map({True: weight, False: 1}))
        result = distrep.rank(weighted, weight_column="w", out=tmp_path, screen="off")
    move = result.summary.changes.moves[0]
    assert move.item == "30"
    assert move.reason == "its ratings count for more, after a change of cap or of weights"


def test_the_churn_gate_names_the_items_that_dropped_out(tmp_path):
    best = distrep.rank(LOG).items["item"][0]
    with pytest.raises(distrep.ResultRejected, match=f"Film {best}, The"):
        second_night(tmp_path, max_churn=0.5, churn_top=1)


def test_a_stale_log_is_stopped():
    newest = START + 200 * DAY
    fresh = distrep.rank(LOG, max_age="2d", as_of=newest + DAY, screen="off")
    assert fresh.summary.newest_rating.timestamp() == LOG["time"].max()
    with pytest.raises(distrep.ResultRejected, match="stale"):
        distrep.rank(LOG, max_age="2d", as_of=newest + 3 * DAY)
    with pytest.raises(distrep.ResultRejected, match="stale"):
        distrep.rank(LOG, max_age="2d")


def test_a_backfill_is_headed_by_its_time():
    result = distrep.rank(LOG, as_of="2024-02-03")
    page = result.folder.read("report.html").to_pybytes().decode()
    assert "As of 3 Feb" in page[: page.index("What is on top")]


def test_explain_takes_a_title():
    result = distrep.rank(LOG, items=TITLES)
    assert distrep.explain(result, item="film 12, the (2002)").item == "12"
    assert distrep.explain(result, item="The Film 12").item == "12"
    with pytest.raises(distrep.InputError, match="Several titles"):
        distrep.explain(result, item="Film")
    with pytest.raises(distrep.InputError, match="no item"):
        distrep.explain(result, item=2002)


def test_explain_places_a_uuid_among_its_ties(tmp_path):
    log = LOG.assign(item=[uuid.UUID(int=item) for item in LOG["item"]])
    for _ in range(2):
        distrep.rank(log, out=tmp_path)
    assert distrep.explain(tmp_path, item=str(uuid.UUID(int=3))).change.own_places == 0


def test_a_title_cannot_forge_a_line_of_the_terminal(tmp_path):
    joined(LOG, planted(range(1000, 1060), 0, 1, 100)).to_parquet(log := tmp_path / "log.parquet")
    titles = TITLES.assign(title="Amélie\xa0!\nForged\x1b[2J")
    titles.to_parquet(items := tmp_path / "items.parquet")
    rank = ["rank", log, "--items", items, "--out", tmp_path / "o"]
    for words in (rank, ["explain", tmp_path / "o", "--item", "0"]):
        shown = CliRunner().invoke(main, list(map(str, words))).stdout
        assert "Amélie\xa0!\\nForged\\x1b[2J" in shown
        assert "\x1b" not in shown
        assert not any(line.strip().startswith("Forged") for line in shown.splitlines())


def test_csv_keeps_text_as_text_in_a_spreadsheet(tmp_path):
    ids = {"007": "'007", "1E5": "'1E5", "3-4": "'3-4", "MAR1": "'MAR1", "12": "12", "B0X": "B0X"}
    ids |= {"1234567890123456": "'1234567890123456", "true": "'true"}
    risky, safe = ["=1+1", "+cmd", "@home", "-2"], ['Amélie, "la"\nfin', "2001: A Film", "1984"]
    log = pd.DataFrame({"user": 1, "item": list(ids), "rating": [-n for n in range(8)]})
    items = pd.DataFrame({"item": list(ids), "title": [*risky, *safe, None]})
    distrep.rank(log, items=items, scale="-9:0", prior=0, csv=True, out=tmp_path)

    run = tmp_path / "latest"
    assert {path.name for path in run.glob("*.csv")} == {"items.csv", "incidents.csv"}
    assert (run / "items.csv").read_bytes().startswith(codecs.BOM_UTF8)
    with (run / "items.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["item"] for row in rows] == list(ids.values())
    assert [row["title"] for row in rows] == [*(f"'{title}" for title in risky), *safe, ""]
    assert [float(row["score"]) for row in rows] == log["rating"].tolist()
    assert (run / "incidents.csv").read_text("utf-8-sig").startswith('"incident","item"')


def test_a_table_of_items_may_title_none_of_the_rated_ones():
    items = pd.DataFrame({"item": [0, 99], "title": [None, "Unrated"]})
    assert distrep.rank(LOG, items=items).items["title"].isna().all()
