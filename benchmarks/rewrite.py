"""Writes a benchmark log again in another shape: python rewrite.py SHAPE LOG OUT."""

import hashlib
import sys
import uuid
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from harness import measure

Tables = Iterator[pa.Table]
random = np.random.default_rng(0)


def rewritten(log: Path, shape: str) -> Path:
    out = log.with_name(f"{log.name}-{shape}")
    if not (out / "users.parquet").exists():
        measure(sys.executable, __file__, shape, log, out)
    return out


def replaced(table: pa.Table, name: str, values: object) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, pa.array(values))


@cache
def uuid_of(id_: object) -> str:
    return str(uuid.UUID(bytes=hashlib.md5(str(id_).encode()).digest()))


def as_uuids(table: pa.Table) -> pa.Table:
    for name in {"user", "item"} & set(table.column_names):
        coded = table[name].combine_chunks().dictionary_encode()
        spelled = pa.array(map(uuid_of, coded.dictionary.to_pylist()), pa.string())
        table = replaced(table, name, spelled.take(coded.indices))
    return table


def continuous(table: pa.Table) -> pa.Table:
    blurred = table["rating"].to_numpy() + random.uniform(-0.5, 0.5, len(table))
    return replaced(table, "rating", blurred.clip(1, 5))


def half_rerated(table: pa.Table) -> pa.Table:
    pairs = np.arange(len(table)) % (len(table) // 2)
    for name in ("user", "item"):
        table = replaced(table, name, table[name].take(pairs))
    return table


def with_deletions(table: pa.Table) -> pa.Table:
    """Each row has an aspect, and the last 1% are blank rows that withdraw the first 1%."""
    place, kept = np.arange(len(table)), len(table) * 99 // 100
    for name in ("user", "item"):
        table = replaced(table, name, table[name].take(place % kept))
    table = replaced(table, "rating", pc.if_else(place < kept, table["rating"], None))
    aspects = pa.array(["overall", "delivery"]).take((random.random(len(table)) < 0.1) * 1)
    return table.append_column("aspect", aspects)


def dominated(name: str, value: pa.Scalar) -> Callable[[pa.Table], pa.Table]:
    return lambda t: replaced(t, name, pc.if_else(np.arange(len(t)) % 2 == 0, value, t[name]))


def sorted_by_item(tables: Tables) -> Tables:
    whole = pa.concat_tables(tables).sort_by("item")
    return (whole.slice(start, 2_500_000) for start in range(0, len(whole), 2_500_000))


def in_10000_files(tables: Tables) -> Tables:
    whole = pa.concat_tables(tables)
    rows = -(-len(whole) // 10_000)
    return (whole.slice(start, rows) for start in range(0, len(whole), rows))


def rewrite(shape: str, log: Path, out: Path) -> None:
    files = sorted(log.glob("ratings/*/*.parquet"))
    tables: Tables = (pq.ParquetFile(file).read() for file in files)
    first = pq.ParquetFile(files[0]).read()
    by_table = {
        "uuid-ids": as_uuids,
        "no-times": lambda table: table.drop_columns("timestamp"),
        "continuous": continuous,
        "weighted": lambda table: table.append_column(
            "trust", pa.array(1 + random.integers(3, size=len(table), dtype="i1"))
        ),
        "half-rerated": half_rerated,
        "deletions": with_deletions,
        "one-user-has-half": dominated("user", first["user"][0]),
        "one-item-has-half": dominated("item", first["item"][0]),
    }
    by_log = {"sorted-by-item": sorted_by_item, "10000-files": in_10000_files}
    tables = by_log.get(shape, iter)(map(by_table.get(shape, lambda table: table), tables))

    folder = out / "ratings"
    folder.mkdir(parents=True, exist_ok=True)
    if shape == "one-row-group":
        whole = pa.concat_tables(tables)
        with pq.ParquetWriter(folder / "all.parquet", whole.schema) as writer:
            writer.write_table(whole, row_group_size=len(whole))
    elif shape == "csv":
        pyarrow.csv.write_csv(pa.concat_tables(tables), folder / "all.csv")
    else:
        for index, table in enumerate(tables):
            pq.write_table(table, folder / f"{index:05}.parquet")

    users = pq.read_table(log / "users.parquet")
    users = users.append_column("region", pa.array(random.integers(0, 50, len(users))))
    pq.write_table(as_uuids(users) if shape == "uuid-ids" else users, out / "users.parquet")


if __name__ == "__main__":
    rewrite(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
