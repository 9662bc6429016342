"""Whole runs whose input, scratch and output are all on S3."""

import json
import os
import signal
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme

import distrep
from distrep.runtime.run import Run
from tests.runtime import faults
from tests.runtime.processes import free_ports, started
from tests.runtime.ranking import OPTIONS, assert_same_answer, flags_of, small_tasks
from tests.runtime.s3 import SECRET


@pytest.fixture
def remote_log(bucket, log):
    folder = Path(log["users"]).parent
    for path in folder.rglob("*.parquet"):
        bucket.folder.write(f"log/{path.relative_to(folder)}", path.read_bytes())
    inputs = {"ratings": f"{bucket.url}/log/ratings", "users": f"{bucket.url}/log/users.parquet"}
    return inputs | OPTIONS | {"out": f"{bucket.url}/out"}


def tls_environment(folder):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "me.pem"
    )
    roles = {f"{role}__CERT": "me.pem" for role in ("CLIENT", "SCHEDULER", "WORKER")}
    files = {"CA_FILE": "ca.pem", **roles}
    settings = {
        f"DASK_DISTRIBUTED__COMM__TLS__{key}": str(folder / name) for key, name in files.items()
    }
    return settings | {"DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True"}


def test_workers_over_tls_that_share_only_s3(remote_log, bucket, expected, tmp_path):
    port = free_ports(1)[0]
    address, tls = f"tls://127.0.0.1:{port}", tls_environment(tmp_path)
    local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    worker = ["dask", "worker", address, "--nthreads=1", "--no-nanny", "--memory-limit=1GB", *local]
    job = flags_of(remote_log | {"scheduler": address, "min_workers": 2, "worker_timeout": 120})
    secrets = [f"--storage-options={key}={value}" for key, value in bucket.options.items()]
    commands = {
        "scheduler": ["dask", "scheduler", f"--port={port}", "--protocol=tls", *local],
        "first": worker,
        "second": worker,
        "job": ["distrep", *job, *secrets, "--log-format=json"],
    }
    with ExitStack() as stack:
        for name, command in commands.items():
            (home := tmp_path / name).mkdir()
            errors = stack.enter_context(open(tmp_path / f"{name}.log", "w"))
            env = os.environ | tls | {"TMPDIR": str(home)}
            last = stack.enter_context(
                started([sys.executable, "-m", *command], cwd=home, env=env, stderr=errors)
            )
        assert last.wait(300) == 0, (tmp_path / "job.log").read_text()

    run = Run.latest(bucket.folder / "out")
    assert_same_answer(run, expected)
    assert all(
        key.startswith(("log/", "out/latest.json", f"out/runs/{run.id}/"))
        for key in bucket.objects()
    )
    left = [path for name in commands for path in (tmp_path / name).rglob("*") if path.is_file()]
    assert [path for path in left if path.stat().st_size] == []
    lines = (tmp_path / "job.log").read_text().splitlines()
    assert any("2 workers" in json.loads(line)["message"] for line in lines)
    assert SECRET not in json.dumps([run.stored_summary(), [json.loads(line) for line in lines]])


def test_requests_are_bounded_and_blocks_are_fetched_once(remote_log, bucket, expected, proxy):
    with small_tasks():
        run = distrep.rank(**remote_log | proxy.store, scratch=f"{bucket.url}/scratch", threads=2)
    requests = list(proxy.requests)
    assert_same_answer(run, expected)
    blocks = Counter(method for method, path in requests if "/blocks-" in path)
    assert blocks["GET"] == blocks["PUT"] > 2
    # Four tasks in each of some twenty stages, and a task reads once from each of four senders.
    assert len(requests) <= 500
    assert not any(key.startswith("scratch") for key in bucket.objects())


def test_what_a_killed_job_left_on_s3_is_removed_by_the_next(remote_log, bucket, expected, caplog):
    options = remote_log | {"scratch": f"{bucket.url}/scratch", "storage_options": bucket.options}
    first = distrep.rank(**options)
    published = set(bucket.objects())
    assert (
        faults.in_new_process(faults.rank_until_written, options, "summary.json") == -signal.SIGKILL
    )
    left = set(bucket.objects()) - published
    assert {key.split("/")[0] for key in left} == {"scratch", "out"}
    assert any(key.endswith("items.parquet") for key in left)
    assert (
        Run.history(bucket.folder / "out")
        == [Run.latest(bucket.folder / "out")]
        == [Run(first.folder)]
    )

    assert_same_answer(distrep.rank(**options), expected)
    assert left.isdisjoint(bucket.objects())
    assert "Could not" not in caplog.text
