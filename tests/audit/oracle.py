"""Generated tables, and what an audit of them must find, worked out the obvious way."""

from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tests.report.samples import text_of

COLUMNS = {"prediction": "predicted", "label": "truth"}


def generated(rows, seed=0):
    """Classes of very different sizes, which a classifier treats differently."""
    random = np.random.default_rng(seed)
    region = random.choice(5, rows, p=[0.5, 0.25, 0.15, 0.07, 0.03])
    skill = random.normal(size=rows)
    truth = random.random(rows) < 1 / (1 + np.exp(0.5 * region - 1 - 2 * skill))
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "region": np.array(["north", "south", "east", "west", "isles"])[region],
            "sex": random.choice(["F", "M"], rows),
            "skill": skill,
            "truth": truth.astype(int),
            "predicted": (random.random(rows) < 0.15 + 0.5 * truth + 0.06 * region).astype(int),
        }
    )


def from_counts(counts):
    """A table with (tn, fp, fn, tp) rows for each class."""
    rows = [
        (name, outcome // 2, outcome % 2)
        for name, cells in counts.items()
        for outcome, count in enumerate(cells)
        for _ in range(count)
    ]
    return pd.DataFrame(rows, columns=["group", "truth", "predicted"])


def write_parts(frame, folder, parts, seed):
    """The rows in a new order, dealt into Parquet files."""
    folder.mkdir()
    table = pa.Table.from_pandas(frame, preserve_index=False)
    order = np.random.default_rng(seed).permutation(len(frame))
    for index, rows in enumerate(np.array_split(order, parts)):
        pq.write_table(table.take(rows), folder / f"{index}.parquet", row_group_size=700)
    return folder


def mean_distance(values):
    return np.mean([abs(a - b) for a, b in combinations(values, 2)]) if len(values) > 1 else 0


def findings(result):
    """The summary, without what tells one run from another."""
    return {
        key: value for key, value in result.stored_summary().items() if key not in ("run", "input")
    }


def hired(counts):
    """A table with (hired, applicants) for each class."""
    return from_counts({name: (rows - taken, taken) for name, (taken, rows) in counts.items()})


def classes_of(result, attribute):
    return {one.name: one for one in result.summary.attributes[attribute].classes}


def report_of(result):
    return text_of(result.folder.read("report.html").to_pybytes().decode())
