"""The ranking job as a skilled user would write it on each engine they might pick instead.

    python peers.py ENGINE LOG OUT [--memory 4GB]      (LOG comes from make_log.py)

Every engine does the same work: keep each user's latest rating of an item, iterate reputations
(lambda 0.5) until none moves by 1e-9, harmonize their moments over gender, score the items again,
and write OUT/items.parquet (item, score) and OUT/users.parquet (user, reputation).
None computes tests or a report, so the comparison favours the peers.
Needs: pandas pyarrow scipy polars duckdb dask[dataframe,distributed], and pyspark with Java.
"""

import argparse
import tempfile
from pathlib import Path

LAMBDA, TOLERANCE, MAX_RATING = 0.5, 1e-9, 5.0


def harmonize(reputation, classes):
    import pandas as pd

    groups = pd.Series(reputation).groupby(pd.factorize(classes)[0])
    mean, std = groups.transform("mean").to_numpy(), groups.transform("std").to_numpy()
    return mean.min() + (reputation - mean) * std.min() / std


def run_scipy(log: Path, out: Path, memory: str | None) -> None:
    """Tuned by hand: threads over cache-sized buckets of users. It holds the whole log."""
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
    import scipy.sparse as sp

    pool, buckets = ThreadPoolExecutor(pa.cpu_count()), 64
    files = sorted(log.glob("ratings/*/*.parquet"))

    def encode(name):
        coded = pq.read_table(files, columns=[name], partitioning=None)[name].dictionary_encode()
        return coded.chunk(0).dictionary, np.concatenate([part.indices for part in coded.chunks])

    def route(file, user, item):
        table = pq.ParquetFile(file).read(["rating", "timestamp"], use_threads=False)
        row, bucket = np.divmod(user, buckets)
        order = np.argsort(bucket.astype("u1"), kind="stable")
        cuts = np.cumsum(np.bincount(bucket, minlength=buckets))[:-1]
        key, time = row.astype("i8") * len(items) + item, table["timestamp"].to_numpy().view("i8")
        return [np.split(column[order], cuts) for column in (key, table["rating"].to_numpy(), time)]

    def keep_latest(bucket):
        key, rating, time = (np.concatenate([part[c][bucket] for part in routed]) for c in range(3))
        order = np.argsort(key)
        key = key[order]
        again = np.flatnonzero(key[1:] == key[:-1])
        again = np.union1d(again, again + 1)
        again = again[np.lexsort((time[order[again]], key[again]))]
        keep = np.ones(len(key), bool)
        keep[again[:-1][key[again[1:]] == key[again[:-1]]]] = False
        rows, cols = np.divmod(key[keep], len(items))
        return np.bincount(rows), cols.astype("i4"), rating[order[keep]].astype("f8") / MAX_RATING

    def make_block(group):
        counts, cols, values = map(np.concatenate, zip(*group, strict=False))
        index, shape = (cols, np.r_[0, np.cumsum(counts)].astype("i4")), (len(counts), len(items))
        rated = sp.csr_array((ones[: len(values)], *index), shape)
        return sp.csr_array((values, *index), shape), rated, counts

    def score_items(reps):
        top, bottom = map(
            sum, zip(*pool.map(lambda b, c: (c @ b[0], c @ b[1]), blocks, reps), strict=False)
        )
        return top / bottom

    def reputations(block):
        ratings, _, counts = block
        error = score.take(ratings.indices, mode="clip")
        np.abs(np.subtract(error, ratings.data, out=error), out=error)
        return 1 - LAMBDA * np.add.reduceat(error, ratings.indptr[:-1]) / counts

    (users, user), (items, item) = pool.map(encode, ("user", "item"))
    people = pq.read_table(log / "users.parquet", columns=["user", "gender"])
    position = pool.submit(pc.index_in, users, people["user"])
    ends = np.cumsum([pq.read_metadata(file).num_rows for file in files])[:-1]
    routed = list(pool.map(route, files, np.split(user, ends), np.split(item, ends)))
    del user, item
    blocks = list(pool.map(keep_latest, range(buckets)))
    routed.clear()
    step = 8 if len(items) > 500_000 else 1
    groups = [blocks[first : first + step] for first in range(0, buckets, step)]
    ones = np.ones(max(sum(len(block[1]) for block in group) for group in groups))
    blocks = list(pool.map(make_block, groups))
    del groups

    reps = [np.ones(len(block[2])) for block in blocks]
    while True:
        score = score_items(reps)
        reps, last = list(pool.map(reputations, blocks)), reps
        if max(np.abs(a - b).max() for a, b in zip(reps, last, strict=False)) < TOLERANCE:
            break
    order = np.concatenate([np.arange(first, len(users), buckets) for first in range(buckets)])
    gender = people["gender"].take(position.result().take(order))
    fair = harmonize(np.concatenate(reps), gender.to_pandas())
    score = score_items(np.split(fair, np.cumsum([len(c) for c in reps])[:-1])) * MAX_RATING
    pq.write_table(pa.table({"item": items, "score": score}), out / "items.parquet")
    pq.write_table(pa.table({"user": users.take(order), "reputation": fair}), out / "users.parquet")


def run_polars(log: Path, out: Path, memory: str | None) -> None:
    import polars as pl

    raw = pl.scan_parquet(log / "ratings/*/*.parquet")
    users = raw.select(pl.col("user").unique()).collect().with_row_index("u")
    items = raw.select(pl.col("item").unique()).collect().with_row_index("i")
    ratings = (
        raw.join(users.lazy(), on="user")
        .join(items.lazy(), on="item")
        .group_by("u", "i")
        .agg(pl.col("rating").max_by("timestamp"))
        .select("u", "i", x=pl.col("rating").cast(pl.Float64) / MAX_RATING)
        .sort("u")
        .collect()
        .lazy()
    )

    def score_items(reputation):
        weighted = ratings.with_columns(c=pl.lit(reputation).gather(pl.col("u")))
        score = (pl.col("x") * pl.col("c")).sum() / pl.col("c").sum()
        return weighted.group_by("i").agg(r=score).sort("i").collect()["r"]

    reputation = pl.ones(len(users), eager=True)
    while True:
        error = (pl.col("x") - pl.lit(score_items(reputation)).gather(pl.col("i"))).abs()
        step = ratings.with_columns(e=error).group_by("u").agg(c=1 - LAMBDA * pl.col("e").mean())
        reputation, last = step.sort("u").collect()["c"], reputation
        if (reputation - last).abs().max() < TOLERANCE:
            break
    people = pl.read_parquet(log / "users.parquet", columns=["user", "gender"])
    gender = users.join(people, on="user", maintain_order="left")["gender"]
    fair = pl.Series(harmonize(reputation.to_numpy(), gender.to_pandas()))
    items.select("item", score=score_items(fair) * MAX_RATING).write_parquet(out / "items.parquet")
    users.select("user", reputation=fair).write_parquet(out / "users.parquet")


def run_duckdb(log: Path, out: Path, memory: str | None) -> None:
    import duckdb

    with tempfile.TemporaryDirectory() as spill:
        limit = {"memory_limit": memory} if memory else {}
        db = duckdb.connect(
            config={"temp_directory": spill, "preserve_insertion_order": False, **limit}
        )
        db.execute(f"""
            set enable_progress_bar = false;
            create view raw as from '{log}/ratings/*/*.parquet';
            create table users as select "user", (row_number() over ())::int u
                from (select distinct "user" from raw);
            create table items as select item, (row_number() over ())::int i
                from (select distinct item from raw);
            create table ratings as select u, i, arg_max(rating, "timestamp") x
                from raw join users using ("user") join items using (item) group by u, i order by u;
            create table rep as select u, 1.0::double c from users""")
        score = "select i, sum(x * c) / sum(c) r from ratings join rep using (u) group by i"
        while True:
            db.execute(f"""
                create or replace table score as {score};
                create table step as select u, 1 - {LAMBDA / MAX_RATING} * avg(abs(x - r)) c
                    from ratings join score using (i) group by u""")
            change = db.sql("select max(abs(rep.c - step.c)) from rep join step using (u)")
            [(moved,)] = change.fetchall()
            db.execute("drop table rep; alter table step rename to rep")
            if moved < TOLERANCE:
                break
        db.execute(f"""
            create table people as select u, "user", gender, c
                from rep join users using (u) join '{log}/users.parquet' using ("user");
            create table class as select gender, avg(c) m, stddev_samp(c) s
                from people group by all;
            create or replace table rep as select u, "user",
                (select min(m) from class) + (c - m) * (select min(s) from class) / s c
                from people join class using (gender);
            copy (select "user", c reputation from rep) to '{out}/users.parquet';
            copy (select item, r score from ({score}) join items using (i))
                to '{out}/items.parquet'""")


def run_dask(log: Path, out: Path, memory: str | None) -> None:
    import dask.dataframe as dd
    import pandas as pd
    from distributed import Client

    def prepare(part):
        part = part.sort_values("timestamp").drop_duplicates(["user", "item"], keep="last")
        ids = part[["user", "item"]].astype("category")
        return ids.assign(x=part["rating"].astype("f8") / MAX_RATING)

    def spread(values, ids):
        return values.reindex(ids.cat.categories).to_numpy()[ids.cat.codes]

    def item_sums(part, reputation):
        weight = spread(reputation, part["user"])
        sums = pd.DataFrame({"top": part["x"] * weight, "bottom": weight})
        return sums.groupby(part["item"]).sum().set_axis(part["item"].cat.categories)

    def divide(*sums):
        total = pd.concat(sums).groupby(level=0, sort=False).sum()
        return total["top"] / total["bottom"]

    def reputations(part, score):
        error = (part["x"] - spread(score, part["item"])).abs().groupby(part["user"]).mean()
        return (1 - LAMBDA * error).set_axis(part["user"].cat.categories)

    with Client(n_workers=1, processes=False, dashboard_address=None) as client:
        raw = dd.read_parquet(log / "ratings", columns=["user", "item", "rating", "timestamp"])
        parts = client.map(prepare, client.compute(raw.shuffle("user").to_delayed()))
        reps = client.map(lambda part: pd.Series(1.0, part["user"].cat.categories), parts)
        while True:
            score = client.submit(divide, *client.map(item_sums, parts, reps))
            reps, last = client.map(reputations, parts, score=score), reps
            if (
                max(client.gather(client.map(lambda a, b: (a - b).abs().max(), reps, last)))
                < TOLERANCE
            ):
                break
        reputation = pd.concat(client.gather(reps))
        gender = pd.read_parquet(log / "users.parquet").set_index("user")["gender"]
        fair = harmonize(reputation.to_numpy(), gender.reindex(reputation.index))
        fair = pd.Series(fair, reputation.index, name="reputation")
        [shared] = client.scatter([fair])
        score = client.submit(divide, *client.map(item_sums, parts, reputation=shared)).result()
    (score * MAX_RATING).rename_axis("item").reset_index(name="score").to_parquet(
        out / "items.parquet"
    )
    fair.rename_axis("user").reset_index().to_parquet(out / "users.parquet")


def run_spark(log: Path, out: Path, memory: str | None) -> None:
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as f

    spark = (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.memory", (memory or "16GB").lower().removesuffix("b"))
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "16")
        .getOrCreate()
    )
    latest = f.max_by("rating", "timestamp").cast("double") / MAX_RATING
    raw = spark.read.parquet(str(log / "ratings")).repartition("user")
    ratings = raw.groupBy("user", "item").agg(latest.alias("x")).cache()

    def score_items(rep):
        score = (f.sum(f.col("x") * f.col("c")) / f.sum("c")).alias("r")
        return ratings.join(rep.hint("shuffle_hash"), "user").groupBy("item").agg(score)

    rep = ratings.select("user").distinct().withColumn("c", f.lit(1.0)).localCheckpoint()
    while True:
        joined = ratings.join(f.broadcast(score_items(rep)), "item")
        update = (1 - LAMBDA * f.avg(f.abs(f.col("x") - f.col("r")))).alias("c")
        rep, last = joined.groupBy("user").agg(update).localCheckpoint(), rep
        both = rep.join(last.withColumnRenamed("c", "last"), "user")
        if both.agg(f.max(f.abs(f.col("c") - f.col("last")))).first()[0] < TOLERANCE:
            break
    people = rep.join(spark.read.parquet(str(log / "users.parquet")), "user")
    classes = people.groupBy("gender").agg(f.avg("c").alias("m"), f.stddev_samp("c").alias("s"))
    mean, std = classes.agg(f.min("m"), f.min("s")).first()
    fair = (mean + (f.col("c") - f.col("m")) * std / f.col("s")).alias("c")
    rep = people.join(f.broadcast(classes), "gender").select("user", fair).localCheckpoint()
    users = rep.withColumnRenamed("c", "reputation")
    users.write.parquet(str(out / "users.parquet"), mode="overwrite")
    items = score_items(rep).select("item", (f.col("r") * MAX_RATING).alias("score"))
    items.write.parquet(str(out / "items.parquet"), mode="overwrite")


def run_read(log: Path, out: Path, memory: str | None) -> None:
    """The floor: decode every row once on all cores, and do nothing with it."""
    from concurrent.futures import ThreadPoolExecutor

    import pyarrow as pa
    import pyarrow.parquet as pq

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        files = log.glob("ratings/*/*.parquet")
        list(pool.map(lambda file: len(pq.ParquetFile(file).read(use_threads=False)), files))


ENGINES = {name[4:]: run for name, run in list(globals().items()) if name.startswith("run_")}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("log", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--memory", help="a limit such as 4GB, for duckdb and spark")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    ENGINES[args.engine](args.log.resolve(), args.out.resolve(), args.memory)
