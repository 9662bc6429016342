"""Measure the share of a ranking's processor time that more cores could not share.

py-spy samples a run on one thread, so that no thread waits for another. Imports are left out.
"""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import DISTREP, MOMENTS, arguments, conclude, log_of, rank

PY_SPY = Path(sys.executable).with_name("py-spy")
SAMPLES_A_SECOND = 100
SINGLE_TASKS = ("ItemsWriter.__call__ ", "_taus ")
"""These take all items at once, so each runs on one core however many there are."""


def part_of(stack: str) -> str:
    """py-spy takes many a waiting thread for active, so waiting is told by the stack."""
    if "importlib._bootstrap" in stack:
        return "left out"
    if "cli/main.py" in stack:
        return "left out" if "Threads.compute " in stack and "wait " in stack else "calling thread"
    if "_Opaque.__call__ " not in stack:
        return "left out"
    return "single tasks" if any(name in stack for name in SINGLE_TASKS) else "other tasks"


def sample(log: Path, *options: str) -> Counter[str]:
    """The seconds that each part of the run takes."""
    out, stacks = log.parent / "out", log.parent / "stacks.txt"
    shutil.rmtree(out, ignore_errors=True)
    spy = (PY_SPY, "record", "--idle", "--full-filenames", "--rate", SAMPLES_A_SECOND, *options)
    job = (log / "ratings", "--users", log / "users.parquet", *MOMENTS, "--threads", 1)
    command = (
        *spy,
        "--format",
        "raw",
        "--output",
        stacks,
        "--",
        DISTREP,
        "rank",
        *job,
        "--out",
        out,
    )
    subprocess.run(list(map(str, command)), capture_output=True)
    if not (out / "latest").exists():
        sys.exit(f"The run failed: {' '.join(map(str, command))}")
    seconds: Counter[str] = Counter()
    for stack, _, count in (line.rpartition(" ") for line in stacks.read_text().splitlines()):
        seconds[part_of(stack)] += int(count) / SAMPLES_A_SECOND
    return seconds


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--logs", nargs="+", default=["streaming", "marketplace"])
    args = parser.parse_args()
    targets = {}
    for shape in args.logs:
        log = log_of(args.folder, shape)
        rank(log, args.folder / "out")  # Compiles the kernels.
        active, holding = sample(log), sample(log, "--gil")
        total = active.total() - active["left out"]
        parts = {name: active[name] for name in ("calling thread", "single tasks")}
        parts["other tasks, holding the GIL"] = holding["other tasks"]
        listed = ", ".join(f"{name} {seconds / total:.1%}" for name, seconds in parts.items())
        print(f"{shape}: of {total:.1f} s, {listed}")
        share = sum(parts.values()) / total
        targets[f"{shape}: under 6% is serial ({share:.1%})"] = share < 0.06
    conclude(targets)
