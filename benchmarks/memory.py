"""Check that `--memory` is a bound: on both logs, on awkward shapes, and on a billion ratings."""

from pathlib import Path

from harness import arguments, conclude, largest_difference, log_of, peer, rank
from rewrite import rewritten

AWKWARD = ["one-row-group", "10000-files", "one-user-has-half", "one-item-has-half"]


def within_1gb(folder: Path, shapes: list[str]) -> dict[str, bool]:
    logs = [log_of(folder, name) for name in ("streaming", "marketplace")]
    targets = {}
    for log in [*logs, *(rewritten(logs[0], shape) for shape in shapes)]:
        timing = rank(log, folder / "out", "--memory", "1GB")
        targets[f"{log.name} with --memory 1GB, under 1.3 GB ({timing})"] = timing.peak_gb < 1.3
    return targets


def billion(folder: Path, scale: float) -> dict[str, bool]:
    log, ours, theirs = log_of(folder, "streaming", scale), folder / "out", folder / "out-duckdb"
    tenth = rank(log_of(folder, "streaming", scale / 10), ours, "--memory", "4GB")
    mine = rank(log, ours, "--memory", "4GB")
    print(f"distrep: a tenth {tenth}; the whole {mine}", flush=True)
    duckdb = peer("duckdb", log, theirs, "--memory", "4GB")
    print(f"DuckDB: {duckdb}")
    difference = largest_difference(ours / "latest", theirs)
    speedup, growth = duckdb.seconds / mine.seconds, mine.seconds / tenth.seconds
    return {
        f"the same scores as DuckDB ({difference:.0e})": difference < 1e-9,
        "within 4 GB": mine.peak_gb <= 4,
        f"2.5x as fast as DuckDB ({speedup:.2f}x)": speedup >= 2.5,
        f"ten times the ratings in at most twelve times the time ({growth:.1f}x)": growth <= 12,
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--shapes", nargs="*", default=AWKWARD)
    parser.add_argument(
        "--scale", type=float, help="race DuckDB on a log this large; 10 is a billion"
    )
    args = parser.parse_args()
    conclude(
        billion(args.folder, args.scale) if args.scale else within_1gb(args.folder, args.shapes)
    )
