"""Race the whole `distrep rank` command against its peers on both logs, and check its answers."""

import json
from collections import Counter
from pathlib import Path

from harness import (
    Timing,
    arguments,
    conclude,
    largest_difference,
    log_of,
    peer,
    rank,
    summary_of,
    typical,
)

TARGET = 2.0


def race(log: Path, peers: list[str], repeats: int) -> dict[str, bool]:
    ours = log.parent / "out"
    rank(log, ours)  # Compiles the kernels, and brings the files into the page cache for everyone.
    timings: dict[str, list[Timing]] = {name: [] for name in ("distrep", "read", *peers)}
    for _ in range(repeats):  # In turns, so that a noisy minute falls on all alike.
        for name, taken in timings.items():
            out = log.parent / f"out-{name}"
            taken.append(rank(log, ours) if name == "distrep" else peer(name, log, out))
    results = {name: typical(taken) for name, taken in timings.items()}
    mine, fastest = results["distrep"], min(peers, key=lambda name: results[name].seconds)
    for name, timing in results.items():
        print(f"{log.name:12} {name:8} {timing}  {timing.seconds / mine.seconds:.2f}x")
    print(f"{log.name:12} where the time goes: {stages(timings['distrep'][-1])}")

    theirs, speedup = log.parent / f"out-{fastest}", results[fastest].seconds / mine.seconds
    difference = max(largest_difference(ours / "latest", theirs, t) for t in ("items", "users"))
    rank(log, ours, "--harmonize-by", "quantile")
    least_p = min(pair["after"]["p"] for pair in summary_of(ours)["attributes"]["gender"]["pairs"])
    return {
        f"{log.name}: scores and reputations as {fastest}'s ({difference:.0e})": difference < 1e-9,
        f"{log.name}: {TARGET}x as fast as {fastest} ({speedup:.2f}x)": speedup >= TARGET,
        f"{log.name}: at most 4 GB": mine.peak_gb <= 4,
        f"{log.name}: no pair told apart after quantiles (p = {least_p:.3f})": least_p >= 0.05,
    }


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
    args = parser.parse_args()
    targets: dict[str, bool] = {}
    for shape in args.logs:
        targets |= race(log_of(args.folder, shape, args.scale), args.peers, args.repeats)
    conclude(targets)
