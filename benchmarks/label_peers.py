"""Ten rounds of Dawid-Skene from Parquet to Parquet, in Crowd-Kit or by hand in SciPy.

    python label_peers.py crowdkit|scipy LABELS OUT

Each writes every item's label and confidence, and holds the whole log in memory.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, starmap
from os import cpu_count
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

ROUNDS = 10


def crowdkit(path: str) -> pa.Table:
    from crowdkit.aggregation import DawidSkene

    frame = pd.read_parquet(path).rename(columns={"user": "worker", "item": "task"})
    model = DawidSkene(n_iter=ROUNDS, tol=-np.inf).fit(frame)
    labels, confidence = model.labels_, model.probas_.max(axis=1)
    return pa.table({"item": labels.index, "label": labels, "confidence": confidence[labels.index]})


def scipy(path: str) -> pa.Table:
    """Two sparse products a round, in single precision, with a share of the items on each core."""
    from scipy import sparse

    def coded(name: str) -> tuple[np.ndarray, np.ndarray]:
        codes, distinct = pd.factorize(pq.read_table(path, columns=[name])[name].to_numpy())
        return codes.astype(np.int32), distinct

    pool = ThreadPoolExecutor(cpu_count())
    (item, items), (user, users), (label, names) = pool.map(coded, ("item", "user", "label"))
    size, shape = len(names), (len(items), len(users) * len(names))
    given = sparse.csr_array((np.ones(len(item), np.float32), (item, user * size + label)), shape)
    del item, user, label
    ends = np.linspace(0, len(items), cpu_count() + 1).astype(int)
    shares = list(pool.map(given.__getitem__, starmap(slice, pairwise(ends))))
    del given

    def step(share, table, prior, is_first):
        # By category and then item, since NumPy is slow to reduce short rows.
        odds = np.ascontiguousarray((share @ table).T)
        if not is_first:
            odds += prior[:, None]
            odds -= odds.max(axis=0)
            np.exp(odds, out=odds)
        odds /= odds.sum(axis=0)
        return odds

    def counted(share, table, prior, is_first):
        odds = step(share, table, prior, is_first)
        return share.T @ np.ascontiguousarray(odds.T), odds.sum(axis=1, dtype=np.float64)

    table, prior = np.tile(np.eye(size, dtype=np.float32), (len(users), 1)), None
    for done in range(ROUNDS):
        tasks = [pool.submit(counted, share, table, prior, not done) for share in shares]
        counts, totals = map(sum, zip(*(task.result() for task in tasks), strict=True))
        counts = counts.reshape(len(users), size, size) + np.float32(0.1)
        table = np.log(counts / np.einsum("ulk->uk", counts)[:, None]).reshape(-1, size)
        prior = np.log(totals / totals.sum()).astype(np.float32)
    odds = np.hstack(list(pool.map(lambda share: step(share, table, prior, False), shares)))
    return pa.table({"item": items, "label": names[odds.argmax(0)], "confidence": odds.max(0)})


if __name__ == "__main__":
    engine, labels, out = sys.argv[1:]
    Path(out).mkdir(parents=True, exist_ok=True)
    pq.write_table({"crowdkit": crowdkit, "scipy": scipy}[engine](labels), f"{out}/items.parquet")
