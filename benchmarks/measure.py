"""Run a command and print its wall time and the peak memory of its whole process tree.

    python measure.py [--cap GB] [--timeout SECONDS] -- COMMAND ...

Memory is what the kernel cannot drop: anonymous and shared-memory pages, not mapped files.
The command is killed once it passes the cap or the timeout. The last line printed is JSON.
"""

import argparse
import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import psutil


def family(pid: int) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


def held_bytes(process: psutil.Process) -> int:
    with contextlib.suppress(OSError):
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        held = (line for line in lines if line.startswith(("RssAnon", "RssShmem")))
        return 1024 * sum(int(line.split()[1]) for line in held)
    return 0


def measure(command: list[str], cap_gb: float = 20, timeout: float = 3600) -> dict:
    start, peak, outcome = time.perf_counter(), 0, None
    child = subprocess.Popen(command)
    while outcome is None:
        try:
            outcome = "ok" if child.wait(0.05) == 0 else f"exit {child.returncode}"
        except subprocess.TimeoutExpired:
            processes = family(child.pid)
            peak = max(peak, sum(map(held_bytes, processes)))
            if peak > cap_gb * 1e9 or time.perf_counter() - start > timeout:
                outcome = "over the cap" if peak > cap_gb * 1e9 else "timed out"
                for process in processes:
                    with contextlib.suppress(psutil.Error):
                        process.kill()
    seconds = time.perf_counter() - start
    child.wait()
    spent = os.times()
    return {
        "outcome": outcome,
        "seconds": round(seconds, 2),
        "processor_seconds": round(spent.children_user + spent.children_system, 2),
        "peak_gb": round(peak / 1e9, 2),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cap", type=float, default=20, metavar="GB")
    parser.add_argument("--timeout", type=float, default=3600, metavar="SECONDS")
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()
    result = measure(args.command, args.cap, args.timeout)
    print(json.dumps(result))
    raise SystemExit(result["outcome"] != "ok")
