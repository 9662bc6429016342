"""The first paper's figures, on the data that it used."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import distrep
from distrep.cli.main import main
from distrep.commands.rank.results import RankResult
from distrep.runtime.storage import Folder

AGES = ["<18", "18-24", "25-34", "35-44", "45-49", "50-55", "56+"]
# DR in ten-thousandths for each pair of ages in order, starred where p < 0.05.
AGE_GAPS = """
    -89* -142* -161* -159* -153* -164*
    -53* -72* -70* -64* -75*
    -19* -17 -11 -22*
    2 8 -3
    6 -5
    -11
"""


def test_the_job_file_gives_the_papers_figures(shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    command = ["rank", "--config", "jobs/movielens-gender.toml", "--out", str(tmp_path)]
    command.append(str(shared_data / "ml-1m"))
    assert CliRunner().invoke(main, command).exit_code == 0
    result = RankResult.latest(Folder.at(str(tmp_path)))
    summary = result.summary
    assert (summary.input.used, summary.input.users, summary.input.items) == (1_000_209, 6040, 3706)

    [pair] = summary.attributes["gender"].pairs
    assert (pair.a, pair.b) == ("F", "M")
    assert pair.before.dr == pytest.approx(-0.00266276, abs=5e-9)
    assert pair.before.p == pytest.approx(8.23976e-8, abs=5e-14)
    assert pair.after.dr == pytest.approx(0, abs=1e-14)
    assert pair.after.p == pytest.approx(0.950532, abs=5e-7)
    assert summary.kendall_tau.before == pytest.approx(0.99556, abs=5e-6)
    assert summary.kendall_tau.after == pytest.approx(0.99556, abs=5e-6)
    assert summary.ranking.prior == pytest.approx(3.24, abs=5e-3)
    assert result.items["ratings"].head(10).min() > 50

    age = summary.attributes["age"]
    assert [described.name for described in age.classes] == AGES
    gaps = [f"{pair.before.dr * 1e4:.0f}" + "*" * (pair.before.p < 0.05) for pair in age.pairs]
    assert gaps == AGE_GAPS.split()


def test_harmonizing_age_by_moments_leaves_no_pair_marked(shared_data):
    summary = distrep.rank(shared_data / "ml-1m", harmonize="age", harmonize_by="moments").summary
    assert summary.kendall_tau.after == pytest.approx(0.99607, abs=5e-6)
    assert min(pair.after.p for pair in summary.attributes["age"].pairs) >= 0.05


@pytest.mark.parametrize("attribute", ["gender", "age", "gender+age"])
def test_by_default_no_pair_can_be_told_apart_afterwards(shared_data, attribute):
    summary = distrep.rank(shared_data / "ml-1m", harmonize=attribute).summary
    assert set(summary.attributes) == {attribute, *attribute.split("+")}
    for measured in summary.attributes.values():
        assert min(pair.before.p for pair in measured.pairs) < 1e-6
        assert min(pair.after.p for pair in measured.pairs) > 0.9
