"""Time each method and option, and the other commands on a log, against a default `rank`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import Timing, against_first, arguments, conclude, distrep, in_turns, log_of, rank
from rewrite import rewritten

MOST_TIMES = {"calibrated": 2, "weights and a half-life": 1.25, "suspects": 3}
ONE_TRIAL = ("--attack=brigade", "--direction=bomb", "--size=0.3", "--method=weighted")


def compare(log: Path, repeats: int, only: list[str] | None) -> dict[str, bool]:
    out, ratings = log.parent / "out", log / "ratings"
    fading = ("--weight-column", "trust", "--half-life", "365d")
    cases: dict[str, Callable[[], Timing]] = {
        "default": partial(rank, log, out),
        **{name: partial(rank, log, out, "--method", name) for name in ("robust", "calibrated")},
        "weights and a half-life": lambda: rank(rewritten(log, "weighted"), out, *fading),
        "CSV output": partial(rank, log, out, "--csv"),
        "suspects": partial(distrep, "suspects", out, ratings),
        "evaluate": partial(distrep, "evaluate", out, ratings),
        "attack": partial(distrep, "attack", out, ratings, *ONE_TRIAL),
    }
    cases = {name: run for name, run in cases.items() if name in ("default", *(only or cases))}
    return {
        f"{log.name}, {name}: at most {MOST_TIMES[name]} times": times <= MOST_TIMES[name]
        for name, times in against_first(log.name, in_turns(cases, repeats)).items()
        if name in MOST_TIMES
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--logs", nargs="+", default=["streaming", "marketplace"])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--only", nargs="+", help="the cases to time")
    args = parser.parse_args()
    compare(log_of(args.folder, "marketplace", 0.001), 1, args.only)  # Compiles the kernels.
    targets: dict[str, bool] = {}
    for name in args.logs:
        targets |= compare(log_of(args.folder, name, args.scale), args.repeats, args.only)
    conclude(targets)
