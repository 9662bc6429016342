"""A scheduler and four workers on hosts of their own, which share nothing but an S3 server.

The test runs this file again on the caller's host. With `-s` it prints the counts of requests.
"""

import logging
import os
import re
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

import distrep
from tests.pairs.logs import generated
from tests.runtime import hosts
from tests.runtime.processes import started
from tests.runtime.ranking import OPTIONS, write_log
from tests.runtime.s3 import Bucket, s3_server

DELAY_MS = 20
METRICS_PORT, SCHEDULER_PORT = 9327, 8786
ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_PROXY": "*",
    "no_proxy": "*",
    # By default Dask takes half a minute to give up on a silent worker.
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": "12s",
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "12s",
}


def test_jobs_give_the_local_results_through_delay_and_a_cut_link(tmp_path_factory):
    if reason := hosts.why_unavailable():
        pytest.skip(reason)
    sockets, folder = tmp_path_factory.mktemp("net"), tmp_path_factory.mktemp("hosts")
    with hosts.network(sockets, DELAY_MS) as net:
        caller = [sys.executable, "-m", "tests.runtime.test_hosts", net.prefix, folder]
        # As the first process of its own namespace, it takes every process that it starts with it.
        command = [
            *net.inside("caller"),
            "unshare",
            "--pid",
            "--kill-child",
            "--mount-proc",
            *caller,
        ]
        root, env = Path(__file__).parents[2], os.environ | ENVIRONMENT
        assert subprocess.run(command, cwd=root, env=env, timeout=1200).returncode == 0


def write_logs(folder):
    """Each command's input, and its options."""
    rated = write_log(folder)
    labels = pd.read_parquet(rated["ratings"]).rename(columns={"rating": "label"})
    labels.assign(label=labels["label"].map("class {:.0f}".format)).to_parquet(folder / "labels")
    generated()[0].to_parquet(folder / "votes")
    return {
        "rank": ("ratings", OPTIONS | {"users": "users.parquet"}),
        "label": ("labels", {"users": "users.parquet", "harmonize": "gender"}),
        "pairs": ("votes", {}),
    }


def run(command, log, options, root, **more):
    options = {key: f"{root}/{v}" if key == "users" else v for key, v in options.items()}
    return getattr(distrep, command)(f"{root}/{log}", **options, **more)


def assert_same_tables(found, expected):
    for name, key in ("items", "item"), ("users", "user"):
        ours, theirs = (one.table(name).sort_by(key).to_pandas() for one in (found, expected))
        columns = theirs.columns.difference(["previous_rank", "probabilities"])
        pd.testing.assert_frame_equal(ours[columns], theirs[columns], rtol=0, atol=1e-8)


@contextmanager
def dask_on(net, host, folder, *arguments):
    """The host sees its own folder in place of the one that holds everybody's files."""
    (home := folder / host).mkdir(exist_ok=True)
    alone = ["sh", "-c", 'mount --bind "$1" "$2" && shift 2 && exec "$@"', "sh", home, folder]
    address = net.address(host)
    flags = [f"--host={address}", "--no-dashboard", f"--dashboard-address={address}:0"]
    command = [*net.inside(host), *alone, sys.executable, "-m", "dask", *arguments, *flags]
    env = os.environ | {"TMPDIR": str(folder)}
    with open(folder / f"{host}.log", "a") as log, started(command, env=env, stderr=log):
        yield


@contextmanager
def cutting_off(net, host):
    """Once the blocks are built, so that the worker holds copies and has tasks coming."""
    cuts, logger = [], logging.getLogger("distrep")

    class Cut(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith("build: done"):
                cuts.append(net.link(host, is_up=False))

    logger.setLevel(logging.INFO)
    logger.addHandler(handler := Cut())
    yield
    logger.removeHandler(handler)
    assert cuts


def requests_so_far(net):
    url = f"http://{net.address('store')}:{METRICS_PORT}/metrics"
    metrics, counts = build_opener(ProxyHandler({})).open(url).read().decode(), Counter()
    for kind, count in re.findall(r's3_request_total{.*type="(\w+)"} (\S+)', metrics):
        counts[kind] += int(float(count))
    return counts


def seconds_to_connect(host, port):
    start = time.perf_counter()
    socket.create_connection((host, port)).close()
    return time.perf_counter() - start


def on_the_callers_host(net, folder):
    jobs = write_logs(local := folder / "log")
    (data := folder / "store").mkdir()
    store, scheduler = net.address("store"), f"tcp://{net.address('scheduler')}:{SCHEDULER_PORT}"
    worker = ["worker", scheduler, "--nthreads=1", "--no-nanny", "--memory-limit=2GB"]
    metrics = [f"-metricsPort={METRICS_PORT}"]
    with s3_server(data, store, net.inside("store"), metrics) as endpoint, ExitStack() as stack:
        # A round trip is delayed twice, give or take a millisecond of the filter's clock.
        assert min(seconds_to_connect(store, METRICS_PORT) for _ in range(3)) > 1.5e-3 * DELAY_MS
        bucket = Bucket(endpoint, "test/jobs")
        for path in filter(Path.is_file, local.rglob("*")):
            bucket.folder.write(f"log/{path.relative_to(local)}", path.read_bytes())
        stack.enter_context(dask_on(net, "scheduler", folder, "scheduler"))
        for host in hosts.NAMES[-3:]:
            stack.enter_context(dask_on(net, host, folder, *worker))
        remote = {"storage_options": bucket.options, "scheduler": scheduler, "min_workers": 4}
        remote |= {"worker_timeout": 300, "root": f"{bucket.url}/log"}
        for lost, (command, job) in enumerate(jobs.items(), 1):
            expected = run(command, *job, local)
            with dask_on(net, "worker0", folder, *worker):
                for case, fault in ("delay", ExitStack()), ("cut", cutting_off(net, "worker0")):
                    before, start = requests_so_far(net), time.perf_counter()
                    with fault:
                        found = run(command, *job, out=f"{bucket.url}/{command}-{case}", **remote)
                    seconds, made = time.perf_counter() - start, requests_so_far(net) - before
                    print(
                        f"{command}, {case}: {seconds:.0f} s, {made.total()} requests {dict(made)}"
                    )
                    assert made["GET"] > 0
                    assert_same_tables(found, expected)
                removal = f"Remove worker addr: tcp://{net.address('worker0')}:"
                assert (folder / "scheduler.log").read_text().count(removal) >= lost
            net.link("worker0", is_up=True)
        assert not [key for key in bucket.objects() if ".distrep-" in key]


if __name__ == "__main__":
    on_the_callers_host(hosts.Network(sys.argv[1]), Path(sys.argv[2]))
