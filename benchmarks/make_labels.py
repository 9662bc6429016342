"""Write a log of labels as Parquet: five labels an item and 200 a rater, in no order.

Raters are right 40% to 95% of the time, and otherwise choose evenly. Ids are integers.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

PER_ITEM, PER_RATER = 5, 200
FILE_ROWS = 5_000_000


def write(folder: Path, rows: int, categories: int, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    items, raters = rows // PER_ITEM, rows // PER_RATER
    truth = random.integers(categories, size=items, dtype=np.int16)
    skill = random.uniform(0.4, 0.95, raters)
    # Each item's raters are a random step apart, so that none labels it twice.
    first = random.integers(raters, size=items, dtype=np.int32)
    step = random.integers(1, raters // PER_ITEM, size=items, dtype=np.int32)
    order = np.arange(items * PER_ITEM, dtype=np.int32)
    random.shuffle(order)
    (folder / "labels").mkdir(parents=True)
    for start in range(0, len(order), FILE_ROWS):
        item, turn = np.divmod(order[start : start + FILE_ROWS].astype(np.int64), PER_ITEM)
        user = (first[item] + turn * step[item]) % raters
        is_right = random.random(len(item)) < skill[user]
        label = np.where(is_right, truth[item], random.integers(categories, size=len(item)))
        table = pa.table({"user": 7 * user + 1000, "item": 3 * item + 10**9, "label": label})
        pq.write_table(table, folder / f"labels/part-{start // FILE_ROWS:03}.parquet")
    known = np.arange(min(items, 200_000))
    pq.write_table(
        pa.table({"item": 3 * known + 10**9, "truth": truth[known]}), folder / "truth.parquet"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--categories", type=int, default=5)
    args = parser.parse_args()
    write(args.folder, args.rows, args.categories)
