"""`label` as a job: its input, its errors, its tables, gates, erasure, memory and clusters."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster

import distrep
from distrep.cli.main import main
from tests.label.crowds import crowd, divided
from tests.runtime.faults import KillOncePerStage
from tests.runtime.processes import LOOPBACK


@pytest.fixture(scope="module")
def labels():
    return crowd(100, 10, 3)[0]


def assert_same(result, expected):
    for table in ("items", "users"):
        a, b = (
            getattr(one, table).drop(columns="probabilities", errors="ignore")
            for one in (result, expected)
        )
        pd.testing.assert_frame_equal(a, b, rtol=0, atol=1e-6)


@pytest.mark.quick
def test_a_messy_export_is_read_as_the_clean_table(labels, tmp_path):
    messy = labels.rename(columns={"user": "worker", "item": "task"})
    messy.loc[::7, "label"] = " " + messy.label[::7].str.upper()
    blanks = messy[:3].assign(task=999, label=["", "N/A", "skip"])
    pd.concat([messy, blanks]).to_csv(tmp_path / "labels.csv", sep=";", index=False)
    result = distrep.label(tmp_path / "labels.csv", unlabelled="skip")
    assert_same(result, distrep.label(labels))
    assert result.summary.input.skipped == {"superseded": 0, "unlabelled": 3}


@pytest.mark.parametrize("values", [[True, False], [0.5, 2.0], [3, 10], ["07", "7"], ["a", "A"]])
def test_categories_keep_their_type_and_stay_apart(labels, values):
    result = distrep.label(labels.assign(label=np.take(values, (labels.label < "f") * 1)))
    assert {(type(one), one) for one in result.items.label.tolist()} == {
        (type(v), v) for v in values
    }
    assert result.items.probabilities[0].keys() == set(values)


def test_the_latest_label_counts_and_tied_ones_share_a_vote(labels):
    more = [("a", 500, "cat", 1), ("a", 500, "owl", 2), ("b", 500, "cat", 2), ("b", 500, "fox", 2)]
    timed = pd.concat(
        [labels.assign(timestamp=1), pd.DataFrame(more, columns=[*labels, "timestamp"])]
    )
    result = distrep.label(timed)
    assert result.summary.input.skipped["superseded"] == 1
    assert result.items.majority.iloc[-1] == "owl"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("label", "words"),
    [
        (lambda row: f"remark {row}", "limit is 256"),
        (lambda row: row % 257, "limit is 256"),
        (lambda row: row % 200, "holds ids or free text"),
        (lambda row: "word " * 50 + "ab"[row % 2], "holds free text"),
        (lambda row: "cat", "nothing to decide"),
    ],
)
def test_what_are_no_categories_is_refused(labels, label, words):
    with pytest.raises(distrep.InputError, match=words):
        distrep.label(labels.assign(label=labels.index.map(label)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            {"gold": pa.table({"item": [1, 2, 3], "truth": ["cat", "dog", "yak"]})},
            "“yak”, which no",
        ),
        ({"truth": pa.table({"item": [1, 2], "truth": [0, 1]})}, "Spell them alike"),
        ({"gold": pa.table({"item": [-1], "truth": ["cat"]})}, "covers none"),
        ({"gold": pa.table({"item": [1, 1], "truth": ["cat", "dog"]})}, "repeats an item"),
        ({"items": "titles.csv"}, "no option 'items'"),
    ],
)
def test_a_wrong_table_beside_the_labels_is_refused(labels, options, words):
    with pytest.raises(distrep.InputError, match=words):
        distrep.label(labels, **options)


def test_labels_that_never_meet_are_refused(labels):
    with pytest.raises(distrep.InputError, match="No item has more than one label"):
        distrep.label(labels.assign(item=labels.index))


@pytest.mark.parametrize("name", ["label", "rating"])
def test_rank_names_this_command_when_it_meets_categories(labels, name):
    with pytest.raises(distrep.InputError, match="`distrep label`"):
        distrep.rank(labels.rename(columns={"label": name}))


def test_the_command_publishes_a_spreadsheet_and_erase_removes_a_rater(labels, tmp_path):
    labels.replace("cat", "=cat()").to_csv(tmp_path / "labels.csv", index=False)
    out = tmp_path / "out"
    ran = CliRunner().invoke(
        main, ["label", str(tmp_path / "labels.csv"), "--out", str(out), "--csv"]
    )
    assert ran.exit_code == 0, ran.output
    sheet = pd.read_csv(out / "latest/items.csv")
    assert list(sheet) == ["item", "label", "confidence", "runner_up", "majority", "labels"]
    assert (len(sheet), set(sheet.label)) == (100, {"'=cat()", "dog", "fox", "owl"})
    assert not (out / "latest/users.csv").exists()
    assert distrep.erase(out, exclude_users=["r3"]).rows_removed == 1
    assert set(pd.read_parquet(out / "latest/users.parquet").user) == set(labels.user) - {"r3"}


def test_gates_reject_a_log_that_shrank_or_is_stale(labels, tmp_path):
    timed = labels.assign(time=pd.Timestamp("2024-05-01"))
    first = distrep.label(timed, out=tmp_path, as_of="2024-05-02", max_age="2d")
    with pytest.raises(distrep.ResultRejected, match="from 300 labels"):
        distrep.label(timed[:150], out=tmp_path, max_shrink=0.2)
    with pytest.raises(distrep.ResultRejected, match="newest label is from 2024-05-01"):
        distrep.label(timed, out=tmp_path, max_age="2d")
    assert (tmp_path / "latest").resolve().name == first.id


def test_little_memory_gives_the_same_answer_or_names_what_is_needed(tmp_path):
    random, row = np.random.default_rng(0), np.arange(1_500_000)
    label = np.where(random.random(len(row)) < 0.7, row // 5 % 3, random.integers(3, size=len(row)))
    log = pa.table({"user": row * 7 % 1009, "item": row // 5, "label": label})
    pq.write_table(log, tmp_path / "log.parquet")
    small, large = (
        distrep.label(tmp_path / "log.parquet", memory=size) for size in ("360MB", "4GB")
    )
    assert len(list(small.folder.files())) > len(list(large.folder.files()))
    a, b = (
        run.table("items", columns=["item", "confidence"]).sort_by("item") for run in (small, large)
    )
    assert np.allclose(a["confidence"], b["confidence"], rtol=0, atol=1e-6)
    many = pa.table(
        {"user": row[:200_000] // 2, "item": row[:200_000] % 50_001, "label": row[:200_000] % 99}
    )
    with pytest.raises(distrep.InputError, match="Give it --memory"):
        distrep.label(many, memory="360MB")


class KillInOwnStages(KillOncePerStage):
    """Each death costs seconds, so the stages that `rank` has too are left to its tests."""

    STAGES = ("join classes", "iteration", "decide")

    def transition(self, key, start, finish, **more):
        if key[0].startswith(self.STAGES):
            super().transition(key, start, finish, **more)


def test_a_cluster_that_loses_workers_gives_the_same_answer(tmp_path):
    labels, users = divided(each=30)
    gold = pd.DataFrame({"item": [0, 1], "truth": "dog"})
    options = {"users": users, "harmonize": "team", "gold": gold}
    (tmp_path / "killed").mkdir()
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.register_plugin(KillInOwnStages(tmp_path / "killed"))
        result = distrep.label(labels, client=client, out=tmp_path / "out", **options)
    killed = {path.name for path in (tmp_path / "killed").iterdir()}
    assert killed == set(KillInOwnStages.STAGES)
    expected = distrep.label(labels, **options)
    assert_same(result, expected)
    assert (
        result.summary.attributes["team"].divisive == expected.summary.attributes["team"].divisive
    )


def test_a_later_blank_withdraws_a_label(labels):
    timed = labels.assign(timestamp=1)
    result = distrep.label(pd.concat([timed, timed[:2].assign(label=None, timestamp=2)]))
    assert_same(result, distrep.label(labels[2:]))
    assert result.summary.input.skipped["withdrawn"] == 2
