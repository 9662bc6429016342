"""Time the work that should feel instant, and the compiling that the first run does."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from harness import DISTREP, MOMENTS, arguments, conclude


def seconds(*words: object, repeats: int, **environment: str) -> float:
    """`measure.py` polls too coarsely for commands this short."""
    taken = []
    for _ in range(repeats):
        started = time.perf_counter()
        command = [DISTREP, *map(str, words)]
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
        taken.append(time.perf_counter() - started)
    return median(taken)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("movielens", type=Path, help="the folder that ml-1m.zip unpacks to")
    args = parser.parse_args()
    out = args.folder / "out"
    job = ("rank", args.movielens, *MOMENTS, "--attribute", "age", "--out", out)
    with tempfile.TemporaryDirectory() as cache:
        first = seconds(*job, repeats=1, NUMBA_CACHE_DIR=cache)
        warm = seconds(*job, repeats=args.repeats, NUMBA_CACHE_DIR=cache)
    timings = {
        "--help": (seconds("--help", repeats=args.repeats), 0.3),
        "rank --help": (seconds("rank", "--help", repeats=args.repeats), 0.3),
        "MovieLens-1M": (warm, 3),
        "compiling": (first - warm, 15),
        "explain": (seconds("explain", out, "--item", 1, repeats=args.repeats), 1),
    }
    targets = {f"{name} in {most} s ({s:.2f})": s <= most for name, (s, most) in timings.items()}
    size = (out / "latest/report.html").stat().st_size
    conclude(targets | {f"the report under 2 MB ({size / 1e3:.0f} kB)": size < 2e6})
