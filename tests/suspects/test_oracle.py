"""Whole runs agree with the oracle, however the log is ordered, split, grouped and typed."""

import tempfile
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distrep
from distrep.blocks.sizing import TaskSizes
from tests.screening.oracle import Screen
from tests.suspects import logs, oracle

SCALE = (1, 5)
IDS = {
    "small": lambda ids: (ids - 3).astype("int32"),
    "unsigned": lambda ids: 2**64 - 1 - ids.astype("uint64"),
    "text": lambda ids: ids.map(lambda n: f"é{n:03}" * (1 + n % 3)),
}


@dataclass
class Case:
    log: pd.DataFrame
    files: int
    layout: TaskSizes


def attacked(seed, users=150):
    """Rings of several sizes that overlap, one with unequal ratings, and a bomb on item 0."""
    random = np.random.default_rng(seed)
    parts = [
        logs.honest(users, seed=seed),
        logs.burst([*range(2000, 2030), *range(0, users, 20)], 0),
    ]
    for first in (1000, 1100, 1200):
        accounts = range(first, first + random.integers(2, 25))
        items = random.choice(np.arange(100, 140), random.integers(3, 14), replace=False)
        parts.append(logs.ring(accounts, items, own=random.integers(10), seed=first + seed))
    parts[-1]["rating"] = random.choice([3.0, 4.0, 5.0], len(parts[-1]), p=[0.1, 0.3, 0.6])
    parts.append(logs.burst(range(1000, 1004), 0))
    return logs.joined(*parts).sample(frac=1, random_state=seed)


@st.composite
def cases(draw):
    log = attacked(draw(st.integers(0, 1000)))
    for column in ("user", "item"):
        log[column] = IDS[draw(st.sampled_from(list(IDS)))](log[column])
    groups = st.sampled_from([1, 2, 7, 16, 17])
    rows = draw(st.sampled_from([500, 10_000])), draw(st.sampled_from([1500, 4000, 100_000]))
    return Case(log, draw(st.integers(1, 3)), TaskSizes(*rows, draw(groups), draw(groups)))


def incidents_of(rows, published):
    """{(item, size): (the oracle's incident, its published row)}."""
    described = {(row["item"], row["ratings"]): row for row in published}
    return {
        (one.item, len(one.members)): (one, described[one.item, len(one.members)])
        for one in Screen(rows, SCALE).incidents()
    }


def check(case, **where):
    with (
        tempfile.TemporaryDirectory() as name,
        patch.object(TaskSizes, "of", lambda *_: case.layout),
    ):
        for index in range(case.files):
            case.log[index :: case.files].to_parquet(Path(name, f"{index}.parquet"), index=False)
        result = distrep.suspects(name, scale=SCALE, min_suspicion=0, **where)
    listed, incidents = result.table("suspects").to_pylist(), result.table("incidents").to_pylist()
    known_as = {row["incident"]: (row["item"], row["ratings"]) for row in incidents}
    rows = list(zip(*(case.log[column].tolist() for column in logs.COLUMNS), strict=True))
    expected = oracle.suspects(rows, SCALE, incidents_of(rows, incidents))

    assert len(incidents)
    assert result.suspects["user"].dtype == case.log["user"].dtype
    assert {
        row["user"]: (row["ring"], set(map(known_as.get, row["incidents"]))) for row in listed
    } == {user: (ring, behind) for user, (_, ring, behind) in expected.items()}
    assert {row["user"]: row["suspicion"] for row in listed} == pytest.approx(
        {user: suspicion for user, (suspicion, _, _) in expected.items()}, abs=1e-9
    )
    assert listed == sorted(listed, key=lambda row: (-row["suspicion"], str(row["user"])))
    sizes = case.log["user"].value_counts()
    assert [row["ratings"] for row in listed] == [sizes[row["user"]] for row in listed]
    return result


@settings(max_examples=8)
@given(cases())
def test_the_list_is_the_oracles(case):
    check(case)


def test_the_list_is_the_oracles_on_a_cluster(cluster):
    result = check(Case(attacked(1), 2, TaskSizes(500, 4000, 4, 3)), client=cluster)
    assert result.summary.suspects.rings


def test_a_key_with_more_accounts_than_a_task_can_hold():
    """A task holds 200 keys here, and each of the ring's is had by 210 accounts."""
    crowd, others = logs.ring(range(1000, 1210), range(200, 204)), range(3000, 3400)
    log = logs.joined(logs.honest(40), crowd, logs.ring(others, [], own=2))
    log = logs.joined(log, logs.burst(range(2000, 2030), 0))
    result = check(Case(log, 1, TaskSizes(10_000, 400, 12, 2)))
    assert result.summary.suspects.largest_rings[0].accounts == 210


def test_reasons_and_summary_are_the_same_from_text_and_in_any_layout(tmp_path):
    log = attacked(2)
    log.iloc[::-1].to_csv(tmp_path / "log.csv", index=False)
    one = distrep.suspects(log, threads=1)
    with patch.object(TaskSizes, "of", lambda *_: TaskSizes(500, 1500, 9, 5)):
        other = distrep.suspects(tmp_path / "log.csv", threads=2)
    assert one.summary.suspects.rings
    assert one.table("suspects").equals(other.table("suspects"))
    assert one.summary.suspects == other.summary.suspects


@pytest.mark.parametrize("seed", range(3))
def test_sketches_find_nearly_all_that_comparing_all_pairs_would(seed):
    log = attacked(seed, users=500)
    votes = oracle.votes_of(log.itertuples(index=False), SCALE)
    voters, partners = oracle.voters_of(votes), dict.fromkeys(votes, 0)
    for one, other in combinations(votes, 2):
        if oracle.similarity(one, other, 2, votes, voters):
            partners[one] += 1
            partners[other] += 1
    listed = set(distrep.suspects(log, screen="off", min_suspicion=0).suspects["user"])
    certain = {user for user, count in partners.items() if count >= 3}
    assert min(listed) >= 1000
    assert len(listed & certain) >= 0.9 * len(certain) > 0
