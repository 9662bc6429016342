"""What a log costs as one large CSV, over the same job from Parquet, beside DuckDB reading it."""

import sys
import time
from functools import partial
from pathlib import Path

from harness import (
    MOMENTS,
    Timing,
    arguments,
    conclude,
    distrep,
    in_turns,
    largest_difference,
    log_of,
    measure,
    rank,
)


def write_csv(log: str, path: str) -> None:
    import duckdb

    ratings = duckdb.read_parquet(f"{log}/ratings/*/*.parquet", hive_partitioning=False)
    ratings.write_csv(f"{path}.partial")
    Path(f"{path}.partial").rename(path)


def duckdb_read(path: str) -> None:
    """Into a typed table. Starting Python and importing DuckDB are not counted."""
    import duckdb

    duckdb.sql("SET enable_progress_bar = false")
    started = time.perf_counter()
    duckdb.execute("CREATE TABLE ratings AS FROM read_csv(?)", [path])
    print(time.perf_counter() - started)


def in_own_process(step: str, *values: object) -> Timing:
    return measure(sys.executable, __file__, "--step", step, *values)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--scale", type=float, default=0.2, help="of the 100M-row streaming log")
    parser.add_argument("--release", type=Path, help="the distrep command of another release")
    given = parser.parse_args()
    log = log_of(given.folder, "streaming", given.scale)
    text, out = given.folder / f"{log.name}.csv", given.folder / "csv-input"
    if not text.exists():
        in_own_process("write_csv", log, text)

    def read_by_duckdb() -> Timing:
        timing = in_own_process("duckdb_read", text)
        return timing._replace(seconds=float(timing.stdout))

    job = (text, "--users", log / "users.parquet", *MOMENTS)
    cases = {
        "Parquet": partial(rank, log, out / "parquet", "--screen", "off"),
        "CSV": partial(distrep, "rank", out / "text", *job, "--screen", "off"),
        "DuckDB's read": read_by_duckdb,
    }
    if given.release:
        cases["CSV, other release"] = partial(
            distrep, "rank", out / "release", *job, program=given.release
        )
    timings = in_turns(cases, given.repeats)
    print(f"{text.stat().st_size / 1e9:.2f} GB of CSV")
    for name, timing in timings.items():
        print(f"{name:20} {timing}")
    ratio = (timings["CSV"].seconds - timings["Parquet"].seconds) / timings["DuckDB's read"].seconds
    difference = largest_difference(out / "parquet/latest", out / "text/latest")
    conclude(
        {
            "the same scores": difference < 1e-9,
            f"the CSV adds at most 1.5 times DuckDB's read ({ratio:.2f})": ratio <= 1.5,
        }
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--step"]:
        {"write_csv": write_csv, "duckdb_read": duckdb_read}[sys.argv[2]](*sys.argv[3:])
    else:
        main()
