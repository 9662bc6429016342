"""What a log costs as one large CSV, over the same job from Parquet, beside DuckDB reading it."""

import sys
import time
from pathlib import Path

from harness import (
    MOMENTS,
    Timing,
    arguments,
    conclude,
    distrep,
    largest_difference,
    log_of,
    measure,
    rank,
    typical,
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
    given = parser.parse_args()
    log = log_of(given.folder, "streaming", given.scale)
    text, out = given.folder / f"{log.name}.csv", given.folder / "csv-input"
    if not text.exists():
        in_own_process("write_csv", log, text)

    from_parquet, from_text, reads = [], [], []
    for _ in range(given.repeats):
        from_parquet.append(rank(log, out / "parquet"))
        users = ("--users", log / "users.parquet")
        from_text.append(distrep("rank", out / "text", text, *users, *MOMENTS))
        read = in_own_process("duckdb_read", text)
        reads.append(read._replace(seconds=float(read.stdout)))

    parquet, csv, duckdb = map(typical, (from_parquet, from_text, reads))
    ratio = (csv.seconds - parquet.seconds) / duckdb.seconds
    print(f"{text.stat().st_size / 1e9:.2f} GB of CSV")
    print(f"rank from Parquet: {parquet}\nrank from CSV:     {csv}\nDuckDB's read:     {duckdb}")
    print(f"The CSV adds {ratio:.2f} times DuckDB's read.")
    difference = largest_difference(out / "parquet/latest", out / "text/latest")
    conclude({"the same scores": difference < 1e-9, "at most 1.5x DuckDB's read": ratio <= 1.5})


if __name__ == "__main__":
    if sys.argv[1:2] == ["--step"]:
        {"write_csv": write_csv, "duckdb_read": duckdb_read}[sys.argv[2]](*sys.argv[3:])
    else:
        main()
