"""Runs that a release has published keep opening. The folders here are never written again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import distrep
from distrep.commands.attack.results import AttackResult
from distrep.commands.audit.results import AuditResult
from distrep.commands.complete.results import CompleteResult
from distrep.commands.rank.results import RankResult
from distrep.runtime.storage import Folder
from tests.report.sentences import render

FORMAT_1 = Path(__file__).parent / "format-1"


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
