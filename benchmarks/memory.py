"""Check that `--memory` is a bound: on both logs, on awkward shapes, and on a billion ratings."""

from pathlib import Path

import pyarrow.parquet as pq
from harness import arguments, conclude, largest_difference, log_of, peer, rank
from rewrite import rewritten

AWKWARD = ["one-row-group", "10000-files", "one-user-has-half", "one-item-has-half"]


def within_1gb(folder: Path, shapes: list[str]) -> dict[str, bool]:
    logs = [log_of(folder, name) for name in ("streaming", "marketplace")]
    targets = {}
    for log in [*logs, *(rewritten(logs[0], shape) for shape in shapes)]:
        first_user = pq.read_table(min(log.glob("ratings/**/*.parquet")), columns=["user"])[0][0]
        accepted = ("--single-user", first_user)  # In one shape, this user has half the rows.
        timing = rank(log, folder / "out", "--memory", "1GB", *accepted)
        targets[f"{log.name} with --memory 1GB, under 1.3 GB ({timing})"] = timing.peak_gb < 1.3
    return targets


def billion(folder: Path, scale: float, race: bool) -> dict[str, bool]:
    log, ours, theirs = log_of(folder, "streaming", scale), folder / "out", folder / "out-duckdb"
    tenth = rank(log_of(folder, "streaming", scale / 10), ours, "--memory", "4GB")
    mine = rank(log, ours, "--memory", "4GB")
    for name, timing in (("a tenth", tenth), ("the whole", mine)):
        print(f"{name}: {timing}, {timing.processor_seconds:.1f} s of processor time", flush=True)
    growth = mine.processor_seconds / tenth.processor_seconds
    targets = {
        "within 4 GB": mine.peak_gb <= 4,
        f"ten times the ratings in eleven times the processor time ({growth:.1f}x)": growth <= 11,
    }
    if race:
        duckdb = peer("duckdb", log, theirs, "--memory", "4GB")
        difference = largest_difference(ours / "latest", theirs)
        print(f"DuckDB: {duckdb}, {duckdb.seconds / mine.seconds:.1f}x the time")
        targets[f"the same scores as DuckDB ({difference:.0e})"] = difference < 1e-9
    return targets


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--shapes", nargs="*", default=AWKWARD)
    parser.add_argument("--scale", type=float, help="time a log this large; 10 is a billion")
    parser.add_argument("--duckdb", action="store_true", help="with --scale, race DuckDB too")
    args = parser.parse_args()
    conclude(
        billion(args.folder, args.scale, args.duckdb)
        if args.scale
        else within_1gb(args.folder, args.shapes)
    )
