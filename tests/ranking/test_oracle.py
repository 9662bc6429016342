"""Whole runs agree with the oracle, however the log is ordered, split, bucketed and typed."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import distrep
from distrep.blocks.sizing import TaskSizes
from tests.ranking import oracle

ID_TYPES = {
    "small": (pa.int32(), lambda n: n - 3),
    "wide": (pa.int64(), lambda n: (n * 0x9E3779B97F4A7C15) % 2**64 - 2**63),
    "unsigned": (pa.uint64(), lambda n: 2**64 - 1 - n),
    "text": (pa.string(), lambda n: f"{n:0{1 + n % 3}}"[::-1] + "é" * (n % 19) + "x"),
    "uuid": (pa.large_string(), lambda n: f"00000000-0000-4000-8000-{n:012}"),
}
LEVELS = {
    (1, 5): lambda random, n: random.integers(1, 6, n).astype(float),
    (0.5, 5): lambda random, n: random.integers(1, 11, n) / 2,
    (-10, 10): lambda random, n: random.uniform(-10, 10, n),
}
close = {"abs": 1e-9}


@dataclass
class Case:
    rows: list
    classes: dict
    types: tuple
    files: int
    layout: TaskSizes
    on_rows: bool
    options: dict


@st.composite
def cases(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, users = draw(st.integers(1, 400)), draw(st.integers(1, 80))
    items, scale = draw(st.integers(1, 25)), draw(st.sampled_from(list(LEVELS)))
    (user_type, user_id), (item_type, item_id) = (
        ID_TYPES[draw(st.sampled_from(list(ID_TYPES)))] for _ in range(2)
    )
    rows = [
        (user_id(int(users * u**2)), item_id(int(items * i**2)), rating, int(time) or None)
        for u, i, rating, time in zip(
            *random.random((2, size)).tolist(),
            LEVELS[scale](random, size).tolist(),
            random.integers(0, draw(st.sampled_from([1, 3, 10**9])), size),
            strict=True,
        )
    ]
    values = random.choice(["a", "b", "c", "d", None], users, p=[0.4, 0.3, 0.1, 0.05, 0.15])
    round_powers_of_two = st.sampled_from([1, 2, 3, 7, 127, 128, 129, 255, 256, 257])
    batch_rows = draw(st.sampled_from([30, 100, 1000]))
    bucket_rows = draw(st.sampled_from([25, 100, 1000]))
    # Buckets and fan-out that regroup in one step, two and three.
    steps = draw(st.sampled_from([(1, 2), (9, 3), (8, 2)]))
    return Case(
        rows,
        {user_id(user): value for user, value in enumerate(values)},
        (user_type, item_type),
        files=draw(st.integers(1, 5)),
        layout=TaskSizes(
            batch_rows, bucket_rows, draw(round_powers_of_two), draw(round_powers_of_two), *steps
        ),
        on_rows=draw(st.booleans()),
        options={
            "scale": scale,
            "repeats": "latest",
            "method": draw(st.sampled_from(["weighted", "li"])),
            "lambda_": draw(st.sampled_from([0.1, 0.5, 0.9])),
            "harmonize_by": draw(st.sampled_from(["quantile", "moments"])),
            "min_class_size": draw(st.sampled_from([1, 2, 5])),
        },
    )


def write(case, folder):
    user, item, rating, time = zip(*case.rows, strict=True)
    columns = {"user": pa.array(user, case.types[0]), "item": pa.array(item, case.types[1])}
    columns |= {"rating": rating, "time": pa.array(time, pa.timestamp("s"))}
    if case.on_rows:
        columns["kind"] = pa.array([case.classes[u] for u in user], pa.string())
    (folder / "log").mkdir()
    for index, rows in enumerate(np.array_split(np.arange(len(user)), case.files)):
        pq.write_table(pa.table(columns).take(rows), folder / "log" / f"{index}.parquet")
    kinds = pa.array(case.classes.values(), pa.string())
    users = pa.table({"user": pa.array(case.classes, case.types[0]), "kind": kinds})
    pq.write_table(users, folder / "users.parquet")
    return {} if case.on_rows else {"users": folder / "users.parquet"}


def check(case, **where):
    scale, method = case.options["scale"], case.options["method"]
    ratings = oracle.latest_ratings(case.rows)
    before = after = oracle.reputations(ratings, scale, method, case.options["lambda_"])
    members, compared = oracle.classes(before, case.classes, case.options["min_class_size"])
    harmonize = "kind" if len(compared) > 1 else None
    if harmonize:
        after = getattr(oracle, f"by_{case.options['harmonize_by']}")(before, members, compared)

    with (
        tempfile.TemporaryDirectory() as name,
        patch.object(TaskSizes, "of", lambda *_: case.layout),
    ):
        folder = Path(name)
        options = write(case, folder) | case.options | where
        options["single_user"] = [str(user) for user in before]  # Drawn users often rate again.
        result = distrep.rank(
            folder / "log", attribute="kind", harmonize=harmonize, out=folder / "out", **options
        )
        items, users, summary = result.table("items"), result.table("users"), result.summary

    assert (users["user"].type, items["item"].type) == case.types
    assert len(users) == len(after)
    assert by_id(users, "reputation") == pytest.approx(after, **close)
    assert by_id(users, "ratings") == Counter(user for user, _ in ratings)
    scores = oracle.scores(ratings, after, scale, method)
    assert by_id(items, "score") == pytest.approx(scores, **close)
    raw_scores = oracle.scores(ratings, before, scale, method)
    assert by_id(items, "score_raw") == pytest.approx(raw_scores, **close)
    assert by_id(items, "mean") == pytest.approx(oracle.means(ratings), **close)
    assert (
        summary.input.rows == len(case.rows) == len(ratings) + summary.input.skipped["superseded"]
    )
    check_order(items, ratings, scores, summary)
    check_classes(summary.attributes["kind"], "before", before, members, compared)
    if harmonize:
        check_classes(summary.attributes["kind"], "after", after, members, compared)


def by_id(table, column):
    return dict(zip(table[0].to_pylist(), table[column].to_pylist(), strict=True))


def check_order(items, ratings, scores, summary):
    counts, weight = Counter(item for _, item in ratings), oracle.prior_weight(ratings)
    mean = np.mean(list(scores.values()))
    expected = {i: (n * scores[i] + weight * mean) / (n + weight) for i, n in counts.items()}
    published = by_id(items, "rank_score")
    assert published == pytest.approx(expected, **close)
    assert list(published) == sorted(published, key=lambda i: (-np.round(published[i], 12), i))
    assert items["rank"].to_pylist() == list(range(1, len(counts) + 1))
    columns = [np.round(items[name], 12) for name in ("score_raw", "mean")]
    defined = all(len(set(column)) > 1 for column in columns)
    tau = stats.kendalltau(*columns).statistic if defined else None
    assert summary.kendall_tau.before == pytest.approx(tau, **close)


def check_classes(attribute, stage, reputation, members, compared):
    values = {name: [reputation[user] for user in users] for name, users in members.items()}
    assert {c.name: c.users for c in attribute.classes} == {c: len(v) for c, v in values.items()}
    for described in attribute.classes:
        if spread := getattr(described, stage):
            sample = values[described.name]
            assert spread.mean == pytest.approx(np.mean(sample), **close)
            assert spread.std == pytest.approx(
                np.std(sample, ddof=1) if sample[1:] else None, **close
            )
    pairs = {frozenset((pair.a, pair.b)) for pair in attribute.pairs}
    assert pairs == set(map(frozenset, combinations(compared, 2)))
    for pair in attribute.pairs:
        gap = getattr(pair, stage).model_dump(include={"dr", "p", "effect"})
        assert gap == pytest.approx(oracle.gap(values[pair.a], values[pair.b]), **close)


@settings(max_examples=120)
@given(cases(), st.integers(1, 3))
def test_on_threads(case, threads):
    check(case, threads=threads)


@settings(max_examples=12)
@given(cases())
def test_on_a_cluster_of_processes(cluster, case):
    check(case, client=cluster)
