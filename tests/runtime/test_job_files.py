"""The job files run as they stand, from a folder laid out as they expect."""

from pathlib import Path

from click.testing import CliRunner

from distrep.cli.main import main
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder
from tests.runtime.ranking import assert_same_answer, write_log

JOBS = Path(__file__).parents[2] / "jobs"


def run_job(name, *flags):
    ran = CliRunner().invoke(main, ["rank", f"--config={JOBS / name}", *flags])
    assert ran.exit_code == 0, ran.output
    return ran.stdout


def test_a_dry_run_then_a_nightly_run_then_a_backfill(tmp_path, monkeypatch, expected):
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "data")
    assert "20,000" in run_job("nightly.toml", "--dry-run")
    assert not (tmp_path / "out").exists()
    run_job("nightly.toml", "--users=data/users.parquet", "--harmonize=gender")
    run_job("backfill.toml", "--as-of=2020-07-01")
    backfill, nightly = Run.history(Folder.at("out/nightly"))
    assert Run.latest(Folder.at("out/nightly")) == nightly
    assert_same_answer(nightly, expected)
    assert 0 < backfill.stored_summary()["input"]["used"] < expected.summary.input.used


def test_the_cluster_job_given_a_real_cluster_and_folders(cluster, log, expected, tmp_path):
    places = {"scheduler": cluster.scheduler.address, "users": log["users"], "out": tmp_path}
    flags = [f"--{name}={place}" for name, place in places.items()]
    run_job("cluster.toml", log["ratings"], *flags, f"--scratch={tmp_path / 'scratch'}")
    assert_same_answer(Run.latest(Folder.at(str(tmp_path))), expected)
