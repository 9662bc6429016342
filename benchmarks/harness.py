"""What the benchmarks share: the logs, the peers, and the timing of a whole command."""

import argparse
import compileall
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
DISTREP = Path(sys.executable).with_name("distrep")
MOMENTS = ("--harmonize", "gender", "--harmonize-by", "moments")


class Timing(NamedTuple):
    seconds: float
    peak_gb: float
    processor_seconds: float = 0
    stdout: str = ""
    stderr: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_gb:.2f} GB"


def arguments(description: str | None) -> argparse.ArgumentParser:
    # An editable install has no bytecode yet, where a user's install does.
    compileall.compile_dir(Path(__file__).parents[1] / "distrep", quiet=1)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="where inputs are written once, and kept")
    parser.add_argument("--repeats", type=int, default=3)
    return parser


def measure(*command: object) -> Timing:
    """Wall time and peak memory of the command's whole process tree."""
    measured = [sys.executable, HERE / "measure.py", "--cap", 16, "--", *command]
    done = subprocess.run(list(map(str, measured)), capture_output=True, text=True)
    stdout, _, last_line = done.stdout.rstrip().rpartition("\n")
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))}\n{last_line}\n{done.stderr}")
    result = json.loads(last_line)
    return Timing(
        result["seconds"], result["peak_gb"], result["processor_seconds"], stdout, done.stderr
    )


def typical(timings: list[Timing]) -> Timing:
    """The median time, with the highest peak."""
    seconds, peak = median(t.seconds for t in timings), max(t.peak_gb for t in timings)
    return timings[-1]._replace(seconds=seconds, peak_gb=peak)


def in_turns(cases: Mapping[str, Callable[[], Timing]], repeats: int) -> dict[str, Timing]:
    """Each case's typical timing. They take turns, so that a noisy minute falls on all alike."""
    rounds = [[run() for run in cases.values()] for _ in range(repeats)]
    return dict(zip(cases, map(typical, map(list, zip(*rounds, strict=True))), strict=True))


def against_first(title: str, timings: Mapping[str, Timing]) -> dict[str, float]:
    """Print each case, and return the others' times as multiples of the first one's."""
    first, *others = timings
    times = {name: timing.seconds / timings[first].seconds for name, timing in timings.items()}
    for name, timing in timings.items():
        print(f"{title:16} {name:24} {timing}  {times[name]:.2f}x")
    return {name: times[name] for name in others}


def log_of(folder: Path, shape: str, scale: float = 1) -> Path:
    log = folder / (shape if scale == 1 else f"{shape}-{scale:g}")
    if not log.exists():
        partial = log.with_name(f"{log.name}.partial")
        measure(sys.executable, HERE / "make_log.py", shape, partial, "--scale", scale)
        partial.rename(log)
    return log


def distrep(command: str, out: Path, *options: object, program: Path = DISTREP) -> Timing:
    shutil.rmtree(out, ignore_errors=True)
    return measure(program, command, *options, "--out", out, "--log-format", "json")


def rank(log: Path, out: Path, *options: object, program: Path = DISTREP) -> Timing:
    """The job that the peers do, unless `options` say otherwise."""
    inputs = (log / "ratings", "--users", log / "users.parquet")
    job = MOMENTS[2:] if "--harmonize" in options else MOMENTS  # It may be given only once.
    return distrep("rank", out, *inputs, *job, *options, program=program)


def peer(engine: str, log: Path, out: Path, *options: object) -> Timing:
    return measure(sys.executable, HERE / "peers.py", engine, log, out, *options)


def summary_of(out: Path) -> dict[str, Any]:
    return json.loads((out / "latest/summary.json").read_text())


def largest_difference(ours: Path, theirs: Path, table: str = "items") -> float:
    """Between the scores, or the reputations, of two runs. Infinite unless the ids are the same."""
    import pyarrow.parquet as pq

    key, figure = ("item", "score") if table == "items" else ("user", "reputation")
    a, b = (
        pq.read_table(run / f"{table}.parquet", columns=[key, figure]) for run in (ours, theirs)
    )
    a, b = a.sort_by(key), b.cast(a.schema).sort_by(key)
    if not a[key].equals(b[key]):
        return float("inf")
    return float(abs(a[figure].to_numpy() - b[figure].to_numpy()).max())


def conclude(targets: Mapping[str, bool]) -> None:
    """Say which targets were met, and exit with 1 unless all were."""
    for target, met in targets.items():
        print("met:   " if met else "MISSED:", target)
    sys.exit(not all(targets.values()))
