"""Runs that a release has published keep opening. The folders here are never written again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import distrep
from distrep.commands.attack.results import AttackResult
from distrep.commands.audit.results import AuditResult
from distrep.commands.complete.results import CompleteResult
from distrep.commands.rank.results import RankResult
from distrep.runtime.storage import Folder
from tests.report.sentences import render, typed

FORMAT_1 = Path(__file__).parent / "format-1"
RELEASE_2 = Path(__file__).parent / "0.2.0"
"""Also in format 1, with more fields and tables."""


def test_a_ranking_in_format_1():
    run = RankResult.latest(Folder.at(str(FORMAT_1 / "rank")))
    assert (run.summary.format, run.summary.input.used, len(run.users)) == (1, 60, 20)
    assert run.items.set_index("item")["mean"].to_dict() == {0: 2, 1: 3, 2: 4}
    assert distrep.explain(FORMAT_1 / "rank", item=2).now.rank == 1
    assert "kind" in render(run.stored_summary())


def test_an_audit_in_format_1():
    run = AuditResult.latest(Folder.at(str(FORMAT_1 / "audit")))
    rates = [one.independence for one in run.summary.attributes["kind"].classes]
    assert rates == pytest.approx([0.4, 0.3])
    assert "kind" in render(run.stored_summary())


def test_an_attack_in_format_1():
    run = AttackResult.latest(Folder.at(str(FORMAT_1 / "attack")))
    assert [one.method for one in run.summary.methods] == ["mean", "weighted"]
    assert len(run.outcomes) == 16
    assert "weighted" in render(run.stored_summary())


def test_a_completed_table_in_format_1():
    run = CompleteResult.latest(Folder.at(str(FORMAT_1 / "complete")))
    assert run.completed.value_counts().tolist() == [30] * 4
    assert run.combinations["rows"].tolist() == [30, 10, 15, 5]
    assert run.curve["completeness"].iloc[-1] == 1
    assert "kind" in render(run.stored_summary())


def test_a_new_ranking_follows_one_in_format_1(tmp_path):
    shutil.copytree(FORMAT_1 / "rank", out := tmp_path / "out")
    old = RankResult.latest(Folder.at(str(out)))
    log = pd.DataFrame({"user": [1, 2, 3], "item": [0, 1, 2], "rating": [5, 3, 1]})
    new = distrep.rank(log, out=out, prior=0)
    assert new.items["previous_rank"].tolist() == [3, 2, 1]
    assert [run.run for run in new.summary.history] == [old.id]
    assert distrep.explain(out, item=0).change.parts.ratings == 3


def assert_holds(found, stored, where="summary"):
    """Every stored value is still there. Later releases may add fields."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert key in found, f"{where}.{key} is lost"
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(stored, list):
        for place, pair in enumerate(zip(found, stored, strict=True)):
            assert_holds(*pair, f"{where}[{place}]")
    else:
        assert found == stored, where


@pytest.mark.parametrize(
    "summary",
    sorted(Path(__file__).parent.glob("*/*/runs/*/summary.json")),
    ids=lambda path: "-".join(path.parts[-5:-3]),
)
def test_a_stored_run_opens_whole(summary):
    stored = json.loads(summary.read_text("utf-8"))
    assert_holds(json.loads(typed(stored).model_dump_json()), stored)
    assert stored["run"]["id"] in render(stored)


def test_the_next_night_keeps_the_incident_of_0_2_0(tmp_path):
    shutil.copytree(RELEASE_2 / "rank", out := tmp_path / "out")
    old = RankResult.latest(Folder.at(str(out)))
    assert (len(old.items), len(old.users), len(old.lists)) == (12, 190, 12)
    assert distrep.explain(out, item=11).now.parts.cap > 0
    new = distrep.rank(bombed_log(), out=out)
    assert new.incidents["incident"].tolist() == old.incidents["incident"].tolist()
    assert new.incidents["is_new"].tolist() == [False]
    assert sorted(new.items["previous_rank"]) == list(range(1, 13))
    assert distrep.explain(out, item=11).change is not None


def bombed_log():
    """The log that the runs of 0.2.0 were made from."""
    random, day = np.random.default_rng(0), 86_400
    user, item = np.divmod(random.choice(150 * 12, 900, replace=False), 12)
    rating = np.clip(np.rint(random.normal(3.4 + item / 10, 0.6)), 1, 5)
    time = np.datetime64("2024-01-01", "s") + random.integers(0, 300 * day, 900)
    honest = pd.DataFrame({"user": user, "item": item, "rating": rating, "time": time})
    time = np.datetime64("2024-06-01", "s") + random.integers(0, day, 40)
    bomb = pd.DataFrame({"user": 1000 + np.arange(40), "item": 11, "rating": 1.0, "time": time})
    return pd.concat([honest, bomb])


@pytest.mark.parametrize(("command", "table"), [("rank", "users"), ("suspects", "suspects")])
def test_a_user_is_erased_from_a_run_of_0_2_0(command, table, tmp_path):
    shutil.copytree(RELEASE_2 / command, out := tmp_path / "out")
    (path,) = out.glob(f"runs/*/{table}.parquet")
    before = set(pd.read_parquet(path)["user"])
    distrep.erase(out, exclude_users=[1000])
    assert before - set(pd.read_parquet(path)["user"]) == {1000}
