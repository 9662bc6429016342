"""Compiles the kernels into Numba's cache, by running each kind of job on a tiny log."""

import numpy as np
import pyarrow as pa

import distrep

ROWS, BOMBERS, DAY, START = 20_000, 200, 86_400, 1_500_000_000
METHODS = ("weighted", "li", "robust", "calibrated")

random = np.random.default_rng(0)
user, item = random.integers(0, 1000, ROWS), random.integers(0, 60, ROWS)
stars, time = random.integers(3, 6, ROWS), START + random.integers(0, 700 * DAY, ROWS)
# New accounts bomb three items on one day, so that the screen has incidents to cap.
bombs = slice(3 * BOMBERS)
user[bombs], item[bombs] = 1000 + np.arange(3 * BOMBERS) // 3, np.arange(3 * BOMBERS) % 3
stars[bombs], time[bombs] = 1, START + 600 * DAY + random.integers(0, DAY, 3 * BOMBERS)
gender, weight = np.where(user % 3, "F", "M"), 1 + random.random(ROWS)

for ids in (int, str):
    columns = {"user": user.astype(ids), "item": item.astype(ids), "gender": gender}
    genres = ["a|b", "b", "c"] * 20
    items = pa.table({"item": np.arange(60).astype(ids), "title": genres, "genre": genres})
    for rating in (stars, stars - random.random(ROWS) / 2):
        untimed = pa.table(columns | {"rating": rating, "weight": weight})
        log = untimed.append_column("time", pa.array(time))
        for method in METHODS:
            distrep.rank(untimed, method=method, harmonize="gender", harmonize_by="moments")
            distrep.rank(log, method=method, harmonize="gender")
            distrep.rank(log, method=method, weight_column="weight", half_life="365d")
        distrep.rank(log, items=items, lists_by=["genre", "gender"])
        distrep.suspects(log)
        distrep.evaluate(log)
    distrep.label(pa.table(columns | {"label": stars}), harmonize="gender")
    votes = {
        "user": columns["user"],
        "left": columns["item"],
        "right": (60 + user).astype(ids),  # So many items are fitted in groups.
    }
    distrep.pairs(pa.table(votes | {"winner": np.where(stars > 3, "left", "right")}))
distrep.attack(log, harmonize="gender", size=[0.1])

cases = pa.table({"gender": gender, "risk": weight - 1, "outcome": stars > 3, "weight": weight})
audit = {"prediction": "risk", "threshold": 0.5, "favorable": 1, "label": "outcome"}
for weights in (None, "weight"):
    distrep.audit(cases, attribute="gender", score="risk", weight_column=weights, **audit)
