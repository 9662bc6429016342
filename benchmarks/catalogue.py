"""Time each catalogue option against a default `rank`, with a million entries in each list."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from harness import against_first, arguments, conclude, distrep, in_turns, log_of, rank
from rewrite import rewritten

MOST_TIMES, MOST_TIMES_FOR_USERS = 1.25, 1.15
MEMORY_GB = 4


def padded(ids: pa.Array, count: int) -> pa.Array:
    """With ids of the same kind that the log lacks."""
    absent = pa.array(np.arange(count - len(ids)) + 2**42)
    if pa.types.is_string(ids.type):
        absent = pc.binary_join_element_wise("Z", absent.cast(pa.string()), "")
    return pa.concat_arrays([ids, absent])


def write_tables(log: Path, folder: Path, scale: float) -> None:
    """The lists hold a tenth of the users, a hundredth of the items, and pairs that are there."""
    listed, files = int(1_000_000 * scale), sorted(log.glob("ratings/*/*.parquet"))
    users = pq.read_table(log / "users.parquet")["user"].combine_chunks()
    items = pa.chunked_array([pq.read_table(f, columns=["item"])["item"].unique() for f in files])
    items = padded(items.unique(), 2 * listed)
    tables = {
        "users": pa.table({"user": padded(users[: min(listed, len(users) // 10)], listed)}),
        "items": pa.table({"item": items[::100]}),
        "pairs": pq.read_table(files[0], columns=["user", "item"])[:listed],
        "catalogue": pa.table(
            {"item": items, "parent": items.take(np.arange(len(items)) // 4 * 4)}
        ),
    }
    folder.mkdir()
    for name, table in tables.items():
        pyarrow.csv.write_csv(table, folder / f"{name}.csv")


def compare(log: Path, scale: float, repeats: int, only: list[str] | None) -> dict[str, bool]:
    out, tables = log.parent / "out", log.with_name(f"{log.name}-tables")
    if not tables.exists():
        write_tables(log, tables, scale)
    catalogue = ("--items", tables / "catalogue.csv")
    cases = {
        "default": (),
        "exclude-users": ("--exclude-users", tables / "users.csv"),
        "exclude-items": ("--exclude-items", tables / "items.csv"),
        "exclude-ratings": ("--exclude-ratings", tables / "pairs.csv"),
        "withdrawals": (),
        "where": ("--where", "aspect=overall", "--withdrawals", "off"),
        "repeats-mean": ("--repeats", "mean"),
        "repeats-all": ("--repeats", "all"),
        "merge-by": (*catalogue, "--merge-by", "parent"),
        "min-ratings": ("--min-ratings", 20),
        "listed-only": (*catalogue, "--listed-only"),
    }
    runs = {}
    for name in (name for name in cases if name in ("default", *(only or cases))):
        source = rewritten(log, "deletions") if name in ("withdrawals", "where") else log
        runs[name] = partial(rank, source, out, *cases[name], "--memory", f"{MEMORY_GB}GB")
    timings, targets = in_turns(runs, repeats), {}
    for name, times in against_first(log.name, timings).items():
        most = MOST_TIMES_FOR_USERS if name == "exclude-users" else MOST_TIMES
        is_met = times <= most and timings[name].peak_gb <= MEMORY_GB
        targets[f"{log.name}, {name}: at most {most} times, within --memory"] = is_met
    return targets


def compare_wide(folder: Path, raters: int, repeats: int) -> dict[str, bool]:
    """Neither log fits a wide table, so a survey of 50 questions is set against its long form."""
    stars = np.random.default_rng(0).integers(1, 6, (50, raters), np.int8)
    users, questions = np.arange(raters), pa.array([f"question {k}" for k in range(len(stars))])
    wide = {"user": users} | dict(zip(questions.to_pylist(), stars, strict=True))
    item = questions.take(np.arange(stars.size) // raters)
    long = {"user": np.tile(users, len(stars)), "item": item, "rating": stars.ravel()}
    runs = {}
    for name, table, options in ("long", long, ()), ("wide", wide, ("--wide",)):
        pq.write_table(pa.table(table), path := folder / f"survey-{name}.parquet")
        runs[name] = partial(distrep, "rank", folder / "out", path, *options)
    times = against_first("survey", in_turns(runs, repeats))["wide"]
    return {f"wide: at most {MOST_TIMES} times": times <= MOST_TIMES}


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--logs", nargs="*", default=["streaming", "marketplace"])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--only", nargs="+", help="the cases to time")
    args = parser.parse_args()
    targets: dict[str, bool] = {}
    for name in args.logs:
        compare(log_of(args.folder, name, 0.01), 0.01, 1, args.only)  # Compiles the kernels.
        log = log_of(args.folder, name, args.scale)
        targets |= compare(log, args.scale, args.repeats, args.only)
    if "wide" in (args.only or ["wide"]):
        targets |= compare_wide(args.folder, int(1_000_000 * args.scale), args.repeats)
    conclude(targets)
