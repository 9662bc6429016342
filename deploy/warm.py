"""Compiles the kernels into Numba's cache, by running each kind of job on a tiny log."""

import numpy as np
import pyarrow as pa

import distrep

random = np.random.default_rng(0)
user, item = random.integers(0, 200, 5000), random.integers(0, 60, 5000)
stars, gender = random.integers(1, 6, 5000), np.where(user % 3, "F", "M")

for ids in (int, str):
    columns = {"user": user.astype(ids), "item": item.astype(ids), "gender": gender}
    for rating in (stars, stars - random.random(5000) / 2):
        for times in ({}, {"time": 1_500_000_000 + np.arange(5000)}):
            log = pa.table(columns | times | {"rating": rating})
            for method, by in (("weighted", "quantile"), ("li", "moments"), ("robust", "quantile")):
                distrep.rank(log, method=method, harmonize="gender", harmonize_by=by)
distrep.attack(log, harmonize="gender", size=[0.1])
