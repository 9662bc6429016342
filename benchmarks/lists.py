"""Time `distrep rank` with lists for 1,000 categories, and for 200 classes, against none."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import MOMENTS, arguments, conclude, distrep, in_turns, log_of

CATEGORIES, CLASSES = 1000, 200


def side_tables(log: Path, folder: Path) -> tuple[Path, Path]:
    """Items in one to three categories each, and the log's users in countries of unequal size."""
    items, users = (folder / f"{log.name}-listed-{name}.parquet" for name in ("items", "users"))
    if not users.exists():
        random = np.random.default_rng(0)
        files = sorted(log.glob("ratings/*/*.parquet"))
        seen = [pq.ParquetFile(file).read(["item"])["item"].unique() for file in files]
        ids = pa.chunked_array(seen).unique()
        offsets = np.r_[0, random.integers(1, 4, len(ids)).cumsum()].astype(np.int32)
        names = pa.array([f"category {k}" for k in range(CATEGORIES)])
        cells = pa.ListArray.from_arrays(
            offsets, names.take(skewed(random, CATEGORIES, offsets[-1]))
        )
        pq.write_table(pa.table({"item": ids, "category": pc.binary_join(cells, "|")}), items)
        table = pq.read_table(log / "users.parquet")
        names = pa.array([f"country {k}" for k in range(CLASSES)])
        countries = names.take(skewed(random, CLASSES, len(table)))
        pq.write_table(table.append_column("country", countries), users)
    return items, users


def skewed(random: np.random.Generator, values: int, size: int) -> np.ndarray:
    return (values * random.random(size) ** 2).astype(np.int64)


def compare(log: Path, folder: Path, memory_gb: float, repeats: int) -> dict[str, bool]:
    items, users = side_tables(log, folder)
    options = (log / "ratings", "--users", users, *MOMENTS, "--memory", f"{memory_gb}GB")
    rank = partial(distrep, "rank", folder / "out", *options)
    cases = {
        "no lists": rank,
        "1,000 categories": partial(rank, "--items", items, "--lists-by", "category"),
        "200 classes": partial(rank, "--lists-by", "country"),
    }
    cases["200 classes"]()  # This compiles the kernels.
    timings, targets = in_turns(cases, repeats), {}
    for name, timing in timings.items():
        ratio = timing.seconds / timings["no lists"].seconds
        print(f"{log.name:16} {name:17} {timing}  {ratio:.2f}x")
        if name != "no lists":
            targets[f"{log.name}, {name}: at most half as long again"] = ratio <= 1.5
            targets[f"{log.name}, {name}: within --memory"] = timing.peak_gb <= memory_gb
    return targets


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--logs", nargs="+", default=["streaming", "marketplace"])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--memory-gb", type=float, default=2)
    args = parser.parse_args()
    results: dict[str, bool] = {}
    for shape in args.logs:
        made = log_of(args.folder, shape, args.scale)
        results |= compare(made, args.folder, args.memory_gb, args.repeats)
    conclude(results)
