"""`distrep explain`, on runs that `rank` has published."""

import subprocess
import sys
import uuid

import pandas as pd
import pytest
from click.testing import CliRunner

import distrep
from distrep.cli.main import main
from distrep.errors import InputError
from tests.attack.logs import honest, with_accounts


def said(*arguments, exit_code=0):
    ran = CliRunner().invoke(main, ["explain", *map(str, arguments)])
    assert ran.exit_code == exit_code, ran.output
    return " ".join(ran.output.split())


def ranked(out, ratings, **options):
    """Publish a ranking of {item: ratings} in which scores are plain means."""
    rows = [(item, rating) for item, own in ratings.items() for rating in own]
    log = pd.DataFrame(rows, columns=["item", "rating"]).rename_axis("user").reset_index()
    return distrep.rank(log, out=out, **{"scale": (1, 5), "prior": 0} | options)


@pytest.mark.parametrize(("method", "least", "most"), [("weighted", 0, 0.3), ("robust", 0.9, 1.1)])
def test_a_bombed_item_shows_its_fall_and_what_weighting_took_back(tmp_path, method, least, most):
    log, options = honest(), {"out": tmp_path, "method": method, "harmonize": "kind"}
    options["screen"] = "off"
    first = distrep.rank(log, **options)
    item = int(first.items["item"][20])
    second = distrep.rank(with_accounts(log, [{item: 1}] * 50), **options)
    before, now = (run.items.set_index("item").loc[item] for run in (first, second))

    found = distrep.explain(tmp_path, item=item)
    change, parts = found.change, found.change.parts
    assert (found.against, found.now.run, found.changed_settings) == (first.id, second.id, {})
    assert (found.before.rank, found.now.rank, change.ratings) == (21, now["rank"], 50)
    own = log.loc[log["item"] == item, "rating"]
    assert parts.ratings == pytest.approx((own.sum() + 50) / (len(own) + 50) - own.mean())
    assert parts.ratings + parts.weighting == pytest.approx(now.score_raw - before.score_raw)
    assert parts.ratings + parts.weighting + parts.harmonization == pytest.approx(change.score)
    assert change.score == now.score - before.score < 0
    assert 0 not in (parts.harmonization, parts.prior)
    for whole in (change, found.before, found.now):
        assert sum(dict(whole.parts).values()) == pytest.approx(whole.rank_score, abs=1e-12)
    assert change.rank_score == now.rank_score - before.rank_score
    assert change.own_places + change.others_places == change.rank == now["rank"] - 21
    assert least < change.taken_back < most

    text = said(tmp_path, "--item", item)
    assert f"Its score fell by {-change.score:.4f}" in text
    assert f"fell by {-parts.ratings:.4f}, and weighting raised the score by" in text
    assert f"raised the score by {parts.weighting:.4f}." in text


def test_a_fall_in_rank_is_told_from_a_fall_in_score(tmp_path):
    ranked(tmp_path, {"a": [5], "m": [4], "b": [2], "c": [2], "z": [2]})
    ranked(tmp_path, {"a": [1], "m": [4], "b": [5], "c": [4], "z": [4], "new": [5]})
    held = distrep.explain(tmp_path, item="m").change
    assert (held.score, held.rank, held.own_places, held.others_places) == (0, 2, 0, 2)
    assert held.taken_back is None
    assert "Its score held, and its rank fell 2 places." in said(tmp_path, "--item", "m")
    fell = distrep.explain(tmp_path, item="a").change
    assert (fell.score, fell.rank, fell.own_places, fell.others_places) == (-4, 5, 5, 0)
    rose = distrep.explain(tmp_path, item="b").change
    assert (rose.score, rose.rank, rose.own_places, rose.others_places) == (3, -2, -4, 2)


def test_only_settings_that_can_change_a_result_are_noted(tmp_path):
    ranked(tmp_path, {"a": [4, 5]}, threads=1, scale=None)
    ranked(tmp_path, {"a": [4, 5, 1]}, threads=2, scale=None, method="robust")
    changed = distrep.explain(tmp_path, item="a").changed_settings
    assert changed == {"method": ("weighted", "robust"), "scale": ([4, 5], [1, 5])}
    assert 'method from "weighted" to "robust"' in said(tmp_path, "--item", "a")


def test_runs_are_named_by_id_by_folder_or_by_result(tmp_path):
    out = tmp_path / "out"
    first, second, third = (ranked(out, {"a": [rating]}) for rating in (2, 3, 5))
    elsewhere = ranked(tmp_path / "elsewhere", {"a": [1]})
    for name in (first.id, f"runs/{first.id}", out / "runs" / first.id, first):
        assert distrep.explain(out, item="a", against=name).change.score == 3
    assert distrep.explain(out, item="a", against=tmp_path / "elsewhere").against == elsewhere.id
    for name, now, before in [(out / "latest", third, second), (second, second, first)]:
        found = distrep.explain(name, item="a")
        assert (found.now.run, found.against) == (now.id, before.id)


def test_the_run_before_is_neither_a_backfill_nor_another_command(tmp_path):
    log = honest(users=30, items=5, each=3).assign(time=pd.Timestamp("2020-01-01"))
    first = distrep.rank(log, out=tmp_path)
    backfill = distrep.rank(log, out=tmp_path, as_of="2021-01-01")
    attack = distrep.attack(log, out=tmp_path, size=0.3, method="robust")
    found = distrep.explain(tmp_path, item=0)
    assert (found.now.run, found.against) == (first.id, backfill.id)
    distrep.rank(log, out=tmp_path)
    assert distrep.explain(tmp_path, item=0).against == first.id
    with pytest.raises(InputError, match="a run of `distrep attack`"):
        distrep.explain(tmp_path, item=0, against=attack)


def test_first_runs_and_items_that_come_or_go(tmp_path):
    ranked(tmp_path, {"old": [5], "kept": [4]})
    assert "no earlier run" in said(tmp_path, "--item", "kept")
    ranked(tmp_path, {"new": [5], "kept": [4]})
    assert "The item is new" in said(tmp_path, "--item", "new")
    assert "It had rank 1 in run" in said(tmp_path, "--item", "old", exit_code=2)


def test_mistakes_get_a_remedy(tmp_path):
    assert "no published run" in said(tmp_path, "--item", "a", exit_code=2)
    run = ranked(tmp_path, {"a": [5]})
    assert "--item ID" in said(tmp_path, exit_code=2)
    assert "no published run" in said(tmp_path, "--item", "a", "--against", "x", exit_code=2)
    (tmp_path / "runs" / run.id / "items.parquet").unlink()
    assert "cannot be read" in said(tmp_path, "--item", "a", exit_code=2)


@pytest.mark.parametrize(
    "ids", [["007", "7"], [-7, 7], [2**64 - 1, 7], [uuid.UUID(int=1), uuid.UUID(int=2)]], ids=str
)
def test_an_item_is_found_by_its_own_spelling(tmp_path, ids):
    ranked(tmp_path, {ids[0]: [5], ids[1]: [4]})
    ranked(tmp_path, {ids[0]: [4], ids[1]: [4]})
    found = [distrep.explain(tmp_path, item=item) for item in ids]
    assert [one.before.score for one in found] == [5, 4]


def test_an_id_stays_text_on_the_terminal(tmp_path):
    ranked(tmp_path, {"[red]x\x1b[2Jy": [5]})
    assert r"Item [red]x\x1b[2Jy has rank 1" in said(tmp_path, "--item", "[red]x\x1b[2Jy")


def test_no_heavy_library_is_loaded(tmp_path):
    for rating in (4, 5):
        ranked(tmp_path, {"a": [rating], "b": [4]})
    script = (
        "import sys; from distrep.cli.main import main; main(sys.argv[1:], standalone_mode=False);"
        "print({'dask', 'numba', 'pandas', 'scipy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "explain", tmp_path, "--item", "a"]
    assert subprocess.check_output(command, text=True).splitlines()[-1] == "set()"


def test_an_item_is_found_past_the_first_row_group(tmp_path, monkeypatch):
    monkeypatch.setattr("distrep.ranking.tables._ROW_GROUP", 2)
    ranked(tmp_path, {item: [4] for item in "abcdefg"})
    ranked(tmp_path, {item: [3 if item == "d" else 4] for item in "abcdefg"})
    found = distrep.explain(tmp_path, item="d")
    assert (found.before.rank, found.now.rank, found.change.own_places) == (4, 7, 3)


def test_an_old_run_is_compared_with_latest(tmp_path):
    old, new = ranked(tmp_path, {"a": [1, 2]}), ranked(tmp_path, {"a": [4, 5]})
    assert distrep.explain(str(old.folder), item="a", against="latest").against == new.id


def test_storage_options_are_parsed_and_never_echoed(tmp_path):
    ranked(tmp_path, {"a": [1, 2]})
    assert "rank 1" in said(tmp_path, "--item=a", "--storage-options=auto_mkdir=false")
    assert "hunter2" not in said(tmp_path, "--item=a", "--storage-options=hunter2", exit_code=2)
