"""Time `distrep rank` on other shapes of a log, and with other options, against the plain log."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import Timing, against_first, arguments, conclude, in_turns, log_of, measure, rank
from rewrite import rewritten

SHAPES = [
    "uuid-ids",
    "sorted-by-item",
    "no-times",
    "continuous",
    "half-rerated",
    "10000-files",
    "csv",
]
THROUGH_THE_API = """
import sys, time
import pandas as pd
import distrep
ratings, users = (pd.read_parquet(f"{sys.argv[1]}/{name}") for name in ("ratings", "users.parquet"))
started = time.perf_counter()
distrep.rank(ratings, users=users, harmonize="gender", harmonize_by="moments").items
print(time.perf_counter() - started)
"""


def pandas_frame(log: Path) -> Timing:
    """The call alone, since the frame is the caller's."""
    timing = measure(sys.executable, "-c", THROUGH_THE_API, log)
    return timing._replace(seconds=float(timing.stdout))


def compare(log: Path, repeats: int, only: list[str] | None) -> dict[str, bool]:
    out = log.parent / "out"
    crossing = ("--harmonize", "gender+region")

    def rank_as(shape: str, *options: str) -> Timing:
        return rank(rewritten(log, shape), out, *options)

    cases: dict[str, Callable[[], Timing]] = {
        "as it is": partial(rank, log, out),
        **{shape: partial(rank_as, shape) for shape in SHAPES},
        "half-rerated": partial(rank_as, "half-rerated", "--repeats", "latest"),
        "quantile": partial(rank, log, out, "--harmonize-by", "quantile"),
        "100 classes": partial(rank_as, "regions", *crossing),
        "pandas frame": partial(pandas_frame, log),
    }
    for name in ("quantile", "csv"):  # Between them, these compile every kernel.
        cases[name]()
    cases = {name: run for name, run in cases.items() if name in ("as it is", *(only or cases))}
    ratios = against_first(log.name, in_turns(cases, repeats))
    return {f"{log.name}, {name}: at most twice the time": x <= 2 for name, x in ratios.items()}


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--logs", nargs="+", default=["streaming", "marketplace"])
    parser.add_argument("--scale", type=float, default=0.2)
    parser.add_argument("--only", nargs="+", help="the cases to time")
    args = parser.parse_args()
    targets: dict[str, bool] = {}
    for name in args.logs:
        targets |= compare(log_of(args.folder, name, args.scale), args.repeats, args.only)
    conclude(targets)
