"""Logs that are not ratings: categories, two item columns, no key, and grouping by item."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distrep.blocks.prepare import Preparation
from distrep.io.inputs.kinds import LogKind, ValueReader
from distrep.io.meanings.classes import ClassReader
from distrep.io.settings import JudgementSettings
from distrep.options import Inputs
from distrep.runtime.job import open_job
from distrep.runtime.settings import RunSettings

pytestmark = pytest.mark.quick


class Options(RunSettings, JudgementSettings):
    rows: Inputs = ()
    label_column: str | None = None
    title_column: str | None = None


class Words(ValueReader):
    def __init__(self, columns, found, settings):
        self.reader = ClassReader(columns, found["label"], settings)

    def __call__(self, rows, user, items):
        return {"label": self.reader.spelled(rows[self.reader.column])}


class Nothing(ValueReader):
    def __call__(self, rows, user, items):
        return {}


BY_ITEM = LogKind("row", ("user", "item", "label"), Words, grouped_by="item")
PAIRS = LogKind(
    "row", ("user", "item", "title"), Nothing, optional={"user"}, items=(("item", "title"),), key=()
)


def prepared(table, kind, out, batch_rows=7, **options):
    """Each row of the blocks, with its ids spelled out; the log; and the users' classes."""
    chosen = Options.parse({"rows": table, "out": out, "min_class_size": 1, **options})
    with open_job("rank", chosen, None) as job:
        preparation = Preparation.of(job, chosen, kind=kind)
        sizes = replace(preparation.task_sizes, batch_rows=batch_rows, bucket_rows=2 * batch_rows)
        log = replace(preparation, task_sizes=sizes).run()
        numbered, rows = log.items.as_read().to_pylist(), []
        for bucket in log.buckets:
            grouped = iter(bucket.users.load().to_pylist())
            for block in bucket.blocks.arrays():
                counts = block.pop("counts")
                block["group"] = np.repeat([next(grouped) for _ in counts], counts)
                for name in {"item", "other_item"} & block.keys():
                    block[name] = np.take(numbered, block[name])
                rows += pa.table(block).to_pylist()
        classes = {
            name: dict(
                zip(numbered, np.take(one.classes.names, one.members[0].load()), strict=True)
            )
            for name, one in log.attributes.items()
        }
    return rows, log, classes


ROWS = st.lists(
    st.tuples(st.sampled_from("uvw"), st.integers(0, 4), st.sampled_from("abc"), st.integers(1, 2)),
    min_size=1,
    max_size=60,
)


@settings(max_examples=25)
@given(rows=ROWS)
def test_tied_categories_share_a_vote_in_blocks_by_item(rows, tmp_path_factory):
    table = pa.table(list(zip(*rows, strict=True)), ["user", "item", "label", "timestamp"])
    table = table.append_column("team", pa.array([user.upper() for user, *_ in rows]))
    found, log, classes = prepared(table, BY_ITEM, tmp_path_factory.mktemp("out"), attribute="team")

    votes = defaultdict(list)
    for user, item, label, time in rows:
        votes[user, item].append((time, label))
    expected = {}
    for (user, item), given_labels in votes.items():
        tied = [label for time, label in given_labels if time == max(given_labels)[0]]
        expected |= {(user, item, label): n / len(tied) for label, n in Counter(tied).items()}
    names = log.categories["label"]
    shares = {(row["item"], row["group"], names[row["label"]]): row["weight"] for row in found}
    assert len(shares) == len(found)
    assert shares == pytest.approx(expected)
    assert names == sorted({label for _, _, label, _ in rows})
    assert classes["team"] == {user: user.upper() for user, *_ in rows}
    assert log.record.users == len({row[0] for row in rows})
    assert log.record.items == len({row[1] for row in rows})


@pytest.mark.parametrize("has_users", [True, False])
def test_two_item_columns_share_codes_and_every_row_counts(has_users, tmp_path):
    drawn = np.random.default_rng(0).integers(0, [3, 4, 6], (200, 3)).tolist()
    rows = [(f"u{user}", f"m{left}", f"m{right}") for user, left, right in drawn]
    table = pa.table(list(zip(*rows, strict=True)), ["user", "item", "title"])
    found, log, _ = prepared(table if has_users else table.drop_columns("user"), PAIRS, tmp_path)

    read = [(row["group"], row["item"], row["other_item"]) for row in found]
    first = 0 if has_users else 1
    assert sorted(row[first:] for row in read) == sorted(row[first:] for row in rows)
    assert (log.record.users, log.record.items, log.record.used) == (3 * has_users, 6, 200)
