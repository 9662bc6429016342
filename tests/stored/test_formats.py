"""Runs that a release has published keep opening. The folders here are never written again."""

from pathlib import Path

import pytest

import distrep
from distrep.auditing.results import AuditResult
from distrep.ranking.results import RankResult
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
