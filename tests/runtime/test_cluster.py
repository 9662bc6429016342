"""What can be wrong with a cluster is said at once, and a job leaves nothing on one."""

import json
import operator
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import dask
import pytest
from distributed import Client, LocalCluster, get_worker

import distrep
from distrep.errors import InputError, RunFailed
from distrep.runtime.cluster import MOST_LOSSES, POLL_SECONDS
from distrep.runtime.plan import Plan
from tests.runtime.jobs import empty_job
from tests.runtime.processes import LOOPBACK, free_ports, started, wait_until
from tests.runtime.ranking import assert_same_answer, flags_of

needs_proc = pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs /proc")


@pytest.fixture
def bare_scheduler():
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        yield cluster.scheduler_address


def worker_of(address, **options):
    flags = ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
    return started([sys.executable, "-m", "dask", "worker", address, *flags], **options)


def die_once(mark):
    if not mark.exists():
        mark.touch()
        os._exit(9)
    return "done"


def worker_address():
    return get_worker().address


@pytest.mark.parametrize(
    ("scheme", "code", "words"),
    [("tcp", 1, "Cannot reach a scheduler"), ("tls", 2, "TLS__CA_FILE"), ("bad", 2, "tcp://HOST")],
)
def test_an_address_that_leads_nowhere_ends_in_one_line(log, tmp_path, scheme, code, words):
    address = f"{scheme}://127.0.0.1:{free_ports(1)[0]}"
    flags = flags_of(log | {"scheduler": address, "worker_timeout": 0.5, "out": tmp_path / "out"})
    ran = subprocess.run([sys.executable, "-m", "distrep", *flags], capture_output=True, text=True)
    (line,) = ran.stderr.splitlines()
    assert words in line
    assert (ran.returncode, os.listdir(tmp_path)) == (code, [])


def test_no_workers_fails_and_says_so(bare_scheduler, monkeypatch):
    monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", bare_scheduler)
    with pytest.raises(RunFailed, match="no workers for 1 s"):
        empty_job(worker_timeout="1s").__enter__()


def test_a_worker_with_another_version_is_refused(bare_scheduler, tmp_path):
    (tmp_path / "distrep-0.0.1.dist-info").mkdir()
    (tmp_path / "distrep-0.0.1.dist-info/METADATA").write_text("Name: distrep\nVersion: 0.0.1\n")
    with (
        worker_of(bare_scheduler, env=os.environ | {"PYTHONPATH": str(tmp_path)}, cwd=tmp_path),
        pytest.raises(InputError, match=r"worker at .* distrep 0\.0\.1 \(here "),
    ):
        empty_job(scheduler=bare_scheduler, worker_timeout=120).__enter__()


def test_losing_the_last_worker_is_a_failure_and_not_a_wait(bare_scheduler):
    with (
        worker_of(bare_scheduler) as worker,
        Client(bare_scheduler, set_as_default=False) as client,
    ):
        client.wait_for_workers(1, timeout=120)
        with (
            pytest.raises(RunFailed, match="no workers"),
            empty_job(client, worker_timeout=1) as job,
        ):
            job.runner.run("die", [partial(os._exit, 9)])
        assert worker.wait(30) == 9


def test_a_task_outlives_the_only_worker_once_another_comes(bare_scheduler, tmp_path):
    with (
        ExitStack() as stack,
        ThreadPoolExecutor(1) as background,
        worker_of(bare_scheduler) as first,
    ):
        background.submit(
            lambda: first.wait() == 9 and stack.enter_context(worker_of(bare_scheduler))
        )
        with empty_job(scheduler=bare_scheduler, worker_timeout=60, deadline=120) as job:
            assert job.runner.run("die once", [partial(die_once, tmp_path / "died")]) == ["done"]
        assert first.poll() == 9


@needs_proc
@pytest.mark.parametrize("flag", ["out", "scratch"])
def test_a_folder_that_workers_cannot_see_is_refused(cluster, tmp_path, monkeypatch, flag):
    monkeypatch.chdir(tmp_path)
    folders = {"out": tmp_path / "shared", flag: "/proc/self/cwd/mine"}  # Each process has its own.
    with pytest.raises(InputError, match=f"cannot use /proc/self/cwd/mine.*Point --{flag} at"):
        empty_job(cluster, **folders).__enter__()
    assert os.listdir(tmp_path) == []


@needs_proc
def test_an_input_that_workers_cannot_see_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log").touch()
    seen, unseen = partial(os.stat, tmp_path / "log"), partial(os.stat, "/proc/self/cwd/log")
    plan = Plan(rows=1, tasks=1, memory_bytes=0, scratch_bytes=0)
    with empty_job(cluster) as job:
        job.require(plan, [seen] * 100)
        with pytest.raises(InputError, match="cannot see the input"):
            job.require(plan, [seen] * 100 + [unseen])


def test_the_same_task_of_each_stage_runs_on_the_same_worker(cluster):
    with empty_job(cluster) as job:
        places = [job.runner.run("where", [worker_address] * 2) for _ in range(5)]
    assert places == [sorted(cluster.nthreads())] * 5


def test_a_job_leaves_no_task_on_the_scheduler_and_the_client_open(cluster):
    with empty_job(cluster) as job:
        job.runner.reduce("add", [partial(int, 1)] * 9, max)
        with pytest.raises(ZeroDivisionError):
            job.runner.run("fail", [partial(divmod, 1, 0), int])
    held = partial(cluster.run_on_scheduler, lambda dask_scheduler: len(dask_scheduler.tasks))
    wait_until(lambda: held() == 0, "the scheduler has forgotten the job", 30)
    assert cluster.submit(abs, -1).result() == 1


def hang_until(path):
    while not path.exists():
        time.sleep(0.05)


@pytest.mark.parametrize("where", ["threads", "cluster"])
def test_a_deadline_ends_a_task_that_hangs(where, request, tmp_path, monkeypatch):
    client = request.getfixturevalue("cluster") if where == "cluster" else None
    monkeypatch.setattr(f"distrep.runtime.{'cluster' if client else 'runner'}.GRACE_SECONDS", 0.3)
    try:
        with (
            pytest.raises(RunFailed, match="deadline of 1 s"),
            empty_job(client, deadline="1s", out=tmp_path / "out") as job,
        ):
            job.runner.run("hang", [partial(hang_until, tmp_path / "released")])
        assert os.listdir(tmp_path) == []
    finally:
        (tmp_path / "released").touch()


def leave_in_good_order():
    """As a worker does when its nanny stops it. Dask does not hold that against the task."""
    time.sleep(3 * POLL_SECONDS)
    worker = get_worker()
    worker.loop.add_callback(worker.close, executor_wait=False)
    time.sleep(3 * POLL_SECONDS)


def cluster_in_process(workers=1):
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, processes=False, protocol="tcp", **LOOPBACK
    )


def test_a_task_that_keeps_losing_its_worker_fails_with_the_cause():
    with (
        cluster_in_process(workers=MOST_LOSSES + 2) as local,
        Client(local, set_as_default=False) as client,
        pytest.raises(RunFailed, match="kept dying"),
        empty_job(client, deadline=120, memory="1GB") as job,
    ):
        job.runner.run("leave", [leave_in_good_order])


def statuses(client):
    return [worker["status"] for worker in client.scheduler_info()["workers"].values()]


def test_workers_that_stay_paused_fail_the_job_with_the_cause():
    with (
        dask.config.set({"distributed.worker.memory.pause": 1e-9}),
        cluster_in_process() as local,
        Client(local, set_as_default=False) as client,
    ):
        wait_until(lambda: statuses(client) == ["paused"], "the worker has paused")
        with pytest.raises(RunFailed, match="paused for lack of memory"):
            empty_job(client, worker_timeout=1).__enter__()


def add_on(address):
    with empty_job(scheduler=address, worker_timeout=2) as job:
        return job.runner.reduce("add", [partial(int, 1)] * 3, operator.add)


def add_on_another_thread(address):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(add_on, address).result()


def test_a_job_inside_a_task_does_not_wait_on_itself():
    with cluster_in_process() as local, Client(local, set_as_default=False) as client:
        assert client.submit(add_on, local.scheduler_address).result(120) == 3
        with pytest.raises(RunFailed, match="waits for the thread which that task holds"):
            client.submit(add_on_another_thread, local.scheduler_address).result(120)


def test_a_result_comes_back_from_a_task_with_its_tables(cluster, log, expected):
    assert_same_answer(cluster.submit(partial(distrep.rank, **log)).result(300), expected)


def test_a_lost_scheduler_ends_in_a_message(log, tmp_path):
    port = free_ports(1)[0]
    address = f"tcp://127.0.0.1:{port}"
    flags = [
        f"--port={port}",
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
    ]
    options = {"scheduler": address, "worker_timeout": 120, "out": tmp_path / "out"}
    command = [sys.executable, "-m", "distrep", *flags_of(log | options), "--log-format=json"]
    with (
        started([sys.executable, "-m", "dask", "scheduler", *flags]) as scheduler,
        worker_of(address),
        started(command, stderr=subprocess.PIPE, text=True) as job,
    ):
        next(line for line in job.stderr if json.loads(line).get("stage") == "read")
        scheduler.kill()
        errors = job.stderr.read()
        assert job.wait(120) == 1
    assert "Traceback" not in errors
    lines = [json.loads(line) for line in errors.splitlines()]
    assert "connection to the scheduler was lost" in lines[-1]["message"]
