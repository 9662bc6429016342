"""Each test checks that its fault fired, that the answer stands, and that nothing is left."""

import json
import logging
import os
import signal
import sys
from functools import partial
from itertools import count
from unittest.mock import patch

import dask
import pytest
from distributed import Client, LocalCluster

import distrep
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder
from tests.runtime import faults
from tests.runtime.jobs import files_in, publish
from tests.runtime.processes import LOOPBACK, started
from tests.runtime.ranking import assert_same_answer, flags_of, small_tasks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")

PUBLISHED = [".lock", "latest", "latest.json", "runs"]


@pytest.fixture
def out(tmp_path, log):
    """An output folder with a run in it."""
    distrep.rank(**log, out=tmp_path / "out")
    return Folder.at(str(tmp_path / "out"))


def rank_with_fault(log, out, pattern, fault, tmp_path):
    arguments = flags_of(log | {"out": out})
    code = faults.in_new_process(faults.run_with_fault, arguments, pattern, fault, tmp_path)
    assert (tmp_path / "fired").exists()
    return code, (tmp_path / "stderr").read_text()


def test_a_worker_killed_in_every_stage_changes_nothing(log, expected, tmp_path, caplog):
    (kills := tmp_path / "kills").mkdir()
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),  # Always restart them.
        patch("distributed.nanny.get_mp_context", faults.fork_server),
        patch("distributed.process.get_mp_context", faults.fork_server),
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
        small_tasks(),
        caplog.at_level(logging.DEBUG, "distrep"),
    ):
        client.register_plugin(faults.KillOncePerStage(kills))
        run = distrep.rank(
            **log, out=tmp_path / "out", client=client, worker_timeout=120, deadline=600
        )
    stages = {getattr(record, "fields", {}).get("stage") for record in caplog.records}
    assert set(os.listdir(kills)) == {faults.kind_of(stage) for stage in stages - {None}} | {
        "merge"
    }
    assert_same_answer(run, expected)
    assert sorted(os.listdir(tmp_path / "out")) == PUBLISHED


@pytest.mark.parametrize("pattern", ["blocks-*", "summary.json"])
def test_a_killed_job_leaves_the_last_run_and_the_next_one_tidies(
    log, expected, out, pattern, tmp_path
):
    before = files_in(out)
    code, _ = rank_with_fault(log, out, pattern, faults.kill, tmp_path)
    assert code == -signal.SIGKILL
    assert before.items() < files_in(out).items()
    assert len((out / "runs").names()) == 1

    assert_same_answer(distrep.rank(**log, out=out.path), expected)
    assert out.names() == PUBLISHED


def test_a_kill_at_every_step_of_publishing_leaves_a_whole_current_run(tmp_path):
    out, outcomes = Folder.at(str(tmp_path)), set()
    work = partial(publish, out=tmp_path, keep=1, threads=1)
    for step in count():
        last = publish(out=tmp_path, keep=1)
        assert (out.names(), (out / "runs").names()) == (PUBLISHED, [last.id])
        code = faults.in_new_process(faults.work_until_killed, work, step)
        current = Run.latest(out)
        for run in (
            current,
            Run(out / "latest"),
            *(Run(out / "runs" / n) for n in (out / "runs").names()),
        ):
            assert run.folder.names() == ["items.parquet", "report.html", "summary.json"]
            assert run.table("items")["item"].to_pylist() == [run.stored_summary()["run"]["id"]]
        outcomes.add((code, current.id == last.id))
        if code == 0:
            break
    assert outcomes == {(-signal.SIGKILL, True), (-signal.SIGKILL, False), (0, False)}


@pytest.mark.parametrize("pattern", ["blocks-*", "items.parquet", "summary.json"])
def test_a_full_disk_fails_and_leaves_the_output_as_it_was(log, out, pattern, tmp_path):
    before = files_in(out)
    code, errors = rank_with_fault(log, out, pattern, faults.fill_disk, tmp_path)
    assert code == 1
    assert "The disk is full" in errors
    assert "Traceback" not in errors
    assert (files_in(out), out.names()) == (before, PUBLISHED)


@pytest.mark.parametrize("pattern", ["blocks-*", "report.html"])
def test_sigterm_cleans_up_and_exits_with_its_code(log, out, pattern, tmp_path):
    before = files_in(out)
    code, errors = rank_with_fault(log, out, pattern, faults.terminate, tmp_path)
    assert code == 128 + signal.SIGTERM
    assert "Stopped by SIGTERM" in errors
    assert (files_in(out), out.names()) == (before, PUBLISHED)


def test_an_interrupt_cleans_up(log, out, tmp_path):
    before = files_in(out)
    code, _ = rank_with_fault(log, out, "blocks-*", faults.interrupt, tmp_path)
    assert (code, files_in(out), out.names()) == (1, before, PUBLISHED)


def test_a_run_that_starts_and_ends_within_another_disturbs_nothing(log, expected, tmp_path):
    out, inner = Folder.at(str(tmp_path)), []

    def run_another(record):
        if getattr(record, "fields", {}).get("stage") == "count" and not inner:
            flags = flags_of(log | {"out": out, "keep": 1, "lambda": 0.9})
            with started([sys.executable, "-m", "distrep", *flags]) as process:
                inner.append(process.wait(300))

    logger = logging.getLogger("distrep.runtime.runner")
    with patch.object(logger, "handle", run_another), patch.object(logger, "isEnabledFor"):
        outer = distrep.rank(**log, out=out.path)
    assert inner == [0]
    assert_same_answer(outer, expected)
    assert [run.stored_summary()["run"]["settings"]["lambda"] for run in Run.history(out)] == [
        0.5,
        0.9,
    ]
    assert json.loads((tmp_path / "latest.json").read_text()) != {"run": f"runs/{outer.id}"}
    assert out.names() == PUBLISHED
