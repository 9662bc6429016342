"""A result without `out` lies in a temporary folder for as long as it is in use."""

import gc
import os
import pickle
import signal
import stat
from datetime import timedelta

import distrep
from distrep.runtime import workspace
from distrep.runtime.run import Run
from tests.runtime import faults
from tests.runtime.jobs import publish
from tests.runtime.ranking import assert_same_answer


def hold_result(folder, ready, stop):
    result = publish(scratch=folder)
    ready.set()
    stop.wait(120)
    result.stored_summary()
    os.kill(os.getpid(), signal.SIGKILL)


def test_without_out_a_private_run_lives_as_long_as_its_result(tmp_path):
    result = Run.of(publish(scratch=tmp_path))
    gc.collect()
    assert result.stored_summary()["input"]["used"] == 10
    assert stat.S_IMODE(os.stat(result.folder.path).st_mode) == 0o700
    del result
    gc.collect()
    assert os.listdir(tmp_path) == []


def test_a_result_stays_while_its_process_lives_and_the_next_run_removes_it_after(
    temporary, tmp_path, monkeypatch
):
    monkeypatch.setattr(workspace, "LEASE_TERM", timedelta(0))
    context = faults.fork_server()
    ready, stop = context.Event(), context.Event()
    holder = context.Process(target=hold_result, args=(temporary, ready, stop))
    holder.start()
    try:
        assert ready.wait(120)
        publish(out=tmp_path / "out")
        assert list(temporary.rglob("items.parquet"))
    finally:
        stop.set()
        holder.join(120)
    assert holder.exitcode == -signal.SIGKILL
    assert list(temporary.rglob("items.parquet"))
    publish(out=tmp_path / "out")
    assert list(temporary.glob("*distrep*")) == []


def test_a_pickled_result_keeps_its_tables_and_its_copy_is_removed_too(log, expected, temporary):
    pickled = pickle.dumps(distrep.rank(**log))
    gc.collect()
    assert os.listdir(temporary) == []
    result = pickle.loads(pickled)
    assert_same_answer(result, expected)
    assert (type(result), result.id) == (type(expected), result.summary.run.id)
    assert stat.S_IMODE(os.stat(result.folder.path).st_mode) == 0o700
    del result
    gc.collect()
    assert os.listdir(temporary) == []


def test_a_pickled_published_run_is_only_its_place(tmp_path):
    run = publish(out=tmp_path)
    assert pickle.loads(pickle.dumps(run)).folder.path == run.folder.path
