"""Race the whole `distrep rank` command against its peers on both logs, and check its answers."""

import json
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import (
    Timing,
    arguments,
    conclude,
    in_turns,
    largest_difference,
    log_of,
    peer,
    rank,
    summary_of,
)

SAME_WORK, DEFAULT = "distrep, screen off", "distrep, by default"
TARGETS = {SAME_WORK: 3.0, DEFAULT: 2.25}


def race(log: Path, peers: list[str], repeats: int, release: Path | None) -> dict[str, bool]:
    ours = log.parent / "out"
    cases: dict[str, Callable[[], Timing]] = {
        SAME_WORK: partial(rank, log, ours, "--screen", "off"),
        DEFAULT: partial(rank, log, ours),
    }
    if release:
        cases["the other release"] = partial(rank, log, log.parent / "out-release", program=release)
    for run in cases.values():  # Compiles the kernels, and brings the files into the page cache.
        run()
    cases |= {
        name: partial(peer, name, log, log.parent / f"out-{name}") for name in ("read", *peers)
    }
    results = in_turns(cases, repeats)
    fastest = min(peers, key=lambda name: results[name].seconds)
    speedups = {name: results[fastest].seconds / results[name].seconds for name in results}
    for name, timing in results.items():
        print(f"{log.name:12} {name:20} {timing}  {speedups[name]:.2f}x {fastest}")
    print(f"{log.name:12} where the time goes: {stages(results[DEFAULT])}")

    theirs, incidents = log.parent / f"out-{fastest}", summary_of(ours)["screening"]["incidents"]
    difference = max(largest_difference(ours / "latest", theirs, t) for t in ("items", "users"))
    screen = results[DEFAULT].seconds / results[SAME_WORK].seconds - 1
    rank(log, ours, "--harmonize-by", "quantile")
    least_p = min(pair["after"]["p"] for pair in summary_of(ours)["attributes"]["gender"]["pairs"])
    targets = {
        f"scores and reputations as {fastest}'s ({difference:.0e})": difference < 1e-9,
        **{
            f"{name}: {target}x {fastest} ({speedups[name]:.2f}x)": speedups[name] >= target
            for name, target in TARGETS.items()
        },
        f"the screen adds at most a third ({screen:.0%})": screen <= 1 / 3,
        f"no incident ({incidents})": not incidents,
        "at most 4 GB": results[DEFAULT].peak_gb <= 4,
        f"no pair told apart after quantiles (p = {least_p:.3f})": least_p >= 0.05,
    }
    return {f"{log.name}, {target}": met for target, met in targets.items()}


def stages(timing: Timing) -> str:
    seconds: Counter[str] = Counter()
    for line in map(json.loads, timing.stderr.splitlines()):
        if line.get("event") == "stage":
            seconds[line["stage"].rstrip(" 0123456789")] += line["seconds"]
    seconds["start-up, serial steps and report"] = timing.seconds - seconds.total()
    return ", ".join(f"{stage} {spent:.2f}" for stage, spent in seconds.items())


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--peers", nargs="+", default=["scipy", "polars", "duckdb"])
    parser.add_argument("--logs", nargs="+", default=["streaming", "marketplace"])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--release", type=Path, help="the distrep command of another release")
    args = parser.parse_args()
    targets: dict[str, bool] = {}
    for shape in args.logs:
        targets |= race(
            log_of(args.folder, shape, args.scale), args.peers, args.repeats, args.release
        )
    conclude(targets)
