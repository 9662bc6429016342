import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

import distrep
from distrep.commands.complete import classifier, ordering, resampling, retraining
from distrep.commands.complete.report import body
from distrep.fairness.cases import counting
from distrep.report.terminal import show_run
from tests.audit.oracle import COLUMNS, findings, from_counts, generated, write_parts


def complete(table, **options):
    return distrep.complete(table, **{"attribute": "region", **COLUMNS, **options})


def printed(result):
    console = Console(record=True, width=200)
    show_run(body(result.summary), result, console)
    return console.export_text()


def in_order(frame):
    return frame.sort_values(list(frame), ignore_index=True)


@pytest.fixture(scope="module")
def table():
    return generated(4000)


@pytest.fixture(scope="module")
def completed(table):
    return complete(table)


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(counting, "_LEAST_SPLIT_ROWS", 1)
    monkeypatch.setattr(resampling, "_BATCH_ROWS", 300)
    monkeypatch.setattr(ordering, "_RANGE_KEYS", 900)


def test_every_row_is_kept_and_copied_evenly_until_all_combinations_are_full(table, completed):
    rows, sizes = completed.completed, table.groupby(["region", "predicted"]).size()
    assert set(rows.groupby(["region", "predicted"]).size()) == {sizes.max()}
    pd.testing.assert_frame_equal(in_order(rows.drop_duplicates()), table)
    copies = rows.groupby(["region", "predicted", "id"]).size().groupby(level=[0, 1])
    assert (copies.max() - copies.min()).max() == 1
    assert len(rows) == completed.summary.completed_rows == completed.summary.curve[-1].rows


def test_the_curve_runs_from_half_the_rows_to_independence(table, completed):
    curve, rates = completed.curve, table.groupby("region").predicted.mean()
    assert (len(curve), curve.rows[0], curve.resampled[0]) == (21, 2000, 0)
    assert curve.completeness.is_monotonic_increasing
    assert curve.maxmin[0] == pytest.approx(np.ptp(rates), abs=0.08)
    last = curve.iloc[-1]
    assert (last.completeness, last.maxmin, last.dbscan) == (1, 0, 0)
    assert last.mutual_information == pytest.approx(0, abs=1e-12)


def test_each_combination_lacks_its_distance_to_the_fullest(table, completed):
    sizes = table.groupby(["region", "predicted"]).size()
    lacks = (sizes.max() - sizes).to_dict()
    assert {(one.name, one.outcome): one.lacks for one in completed.summary.shortfalls} == lacks
    assert completed.combinations.set_index(["region", "prediction"]).lacks.to_dict() == lacks


@settings(max_examples=6)
@given(parts=st.integers(1, 7), order=st.integers(0, 99))
def test_the_same_rows_are_copied_in_any_order_and_layout(
    table, completed, small_tasks, tmp_path_factory, parts, order
):
    result = complete(write_parts(table, tmp_path_factory.mktemp("parts") / "t", parts, order))
    assert findings(result) == findings(completed)
    pd.testing.assert_frame_equal(in_order(result.completed), in_order(completed.completed))


def test_a_cluster_copies_the_same_rows(table, completed, small_tasks, cluster, tmp_path):
    result = complete(write_parts(table, tmp_path / "t", 4, 0), client=cluster, out=tmp_path / "o")
    assert len(list((tmp_path / "o/latest/completed.parquet").iterdir())) > 1
    pd.testing.assert_frame_equal(in_order(result.completed), in_order(completed.completed))


def test_another_seed_copies_other_rows(table, completed):
    other = complete(table, seed=1)
    assert other.summary.curve[0] != completed.summary.curve[0]
    assert sorted(other.completed.id) != sorted(completed.completed.id)


def test_identical_rows_are_copied_in_proportion(small_tasks):
    rows = complete(
        from_counts({"a": (0, 1500), "b": (0, 400, 0, 600)}), attribute="group"
    ).completed
    assert rows[rows.group == "b"].truth.value_counts().to_dict() == {0: 600, 1: 900}


def test_columns_of_any_type_come_through(table, small_tasks):
    plain = pa.Table.from_pandas(table[:200], preserve_index=False)
    extras = {
        "tags": [[i] for i in range(200)],
        "home": [{"x": i, "town": None} for i in range(200)],
        "raw": [bytes([255, i]) for i in range(200)],
        "at": pa.array([None, *range(199)], pa.timestamp("us", "UTC")),
        "nothing": pa.nulls(200),
    }
    for name, values in extras.items():
        plain = plain.append_column(name, pa.array(values))
    rows = complete(plain).table("completed")
    assert rows.select(list(extras)) == plain.take(rows["id"]).select(list(extras))


def test_long_ids_beside_missing_ones_stay_exact_in_pandas():
    part, ids = pd.DataFrame({"g": list("aab") * 20, "p": [0, 1] * 30}), 2**60 + np.arange(60)
    parts = [part.assign(id=ids), part.assign(id=np.nan)]
    found = distrep.complete(parts, prediction="p", attribute="g").completed
    assert set(found.id.dropna()) == set(ids.tolist())


def test_an_empty_combination_is_reported_and_unknown_rows_are_kept_once():
    result = complete(from_counts({"a": (20, 10), "b": (12, 0), "?": (30, 4)}), attribute="group")
    summary = result.summary
    assert (summary.empty_combinations, summary.after.max, summary.before.unknown) == (1, 0.75, 34)
    assert (summary.shortfalls[-1].lacks, summary.shortfalls[-1].added) == (20, 0)
    assert len(result.completed) == 3 * 20 + 34
    assert "1 of the 4 combinations" in printed(result)


def test_several_attributes_are_crossed_and_vacant_cells_are_counted(table):
    gapped = table[(table.region != "isles") | (table.sex != "F")]
    result = complete(gapped, attribute=["region", "sex"])
    assert (result.summary.attribute, result.summary.empty_combinations) == ("region+sex", 2)
    assert len(result.combinations) == 20
    assert sum(one.lacks for one in result.summary.shortfalls) == result.combinations.lacks.sum()


def test_a_small_class_is_filled_but_not_named_and_its_outcomes_are_not_told():
    large = {"a": (20, 10), "b": (12, 15)}
    one, two = (
        complete(from_counts(large | {"Zzyzx": few}), attribute="group") for few in [(3, 0), (0, 3)]
    )
    assert one.summary.shortfalls == two.summary.shortfalls
    assert "Zzyzx" not in str(one.stored_summary()) + printed(one)
    assert (one.completed.group == "Zzyzx").sum() == 20


def test_one_class_has_no_independence():
    curve = complete(from_counts({"a": (20, 10)}), attribute="group").summary.curve
    assert {(step.maxmin, step.dbscan, step.mutual_information) for step in curve} == {(None,) * 3}


@pytest.mark.parametrize(
    ("attribute", "message"),
    [("a", "would have 20,020,000 rows"), ("a+b", "2,004,002 combinations")],
)
def test_an_absurd_table_is_refused(attribute, message, tmp_path):
    values = np.r_[np.zeros(20_000, int), 1:1001]
    lopsided = pd.DataFrame({"a": values, "b": values, "predicted": 1, "truth": 1})
    with pytest.raises(distrep.InputError, match=message):
        complete(lopsided, attribute=attribute, out=tmp_path)
    assert not (tmp_path / "latest.json").exists()


def test_training_removes_a_gap_that_comes_only_from_the_classes_base_rates():
    result = complete(generated(12_000), train="region,skill", prediction=None)
    first, last = result.summary.curve[0], result.summary.curve[-1]
    assert result.summary.training.verdict == "narrowed"
    assert first.maxmin > 0.3
    assert last.maxmin < first.maxmin - 0.1
    assert result.summary.training.change == pytest.approx(last.maxmin - first.maxmin)
    assert result.completed.groupby(["region", "truth"]).size().nunique() == 1
    assert "narrowed" in printed(result)


def test_training_claims_nothing_where_the_features_say_nothing_of_the_class(table):
    assert complete(table, train="skill").summary.training.verdict == "cannot tell"


def test_held_out_rows_are_never_trained_on_and_unused_rows_come_before_copies(table, monkeypatch):
    fits = []

    def record(matrix, labels, weights):
        fits.append(weights)
        return np.zeros(len(labels))

    monkeypatch.setattr(classifier, "fit_and_score", record)
    summary = complete(table, train="id").summary
    never_used = np.all(np.array(fits) == 0, axis=0)
    assert never_used.sum() == summary.training.held_out == pytest.approx(1200, abs=5)
    for copies, step in zip(fits, summary.curve, strict=False):
        assert (copies.sum(), np.count_nonzero(copies)) == (step.rows, step.rows - step.resampled)


def test_training_draws_a_bounded_sample_that_no_layout_changes(
    table, small_tasks, tmp_path, monkeypatch
):
    monkeypatch.setattr(retraining, "SAMPLE_ROWS", 1500)
    holed = table.assign(skill=table.skill.mask(table.id % 9 == 0))
    one, two = (
        complete(write_parts(holed, tmp_path / f"{parts}", parts, parts), train="Skill,sex")
        for parts in (1, 5)
    )
    assert 1500 <= one.summary.training.sampled <= 1510
    assert findings(one) == findings(two)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": "skil"}, "no column 'skil', which --train names"),
        ({"train": "truth", "label": "_Truth_"}, "names the label"),
        ({"train": "truth"}, "names the label"),
        ({"train": "skill", "label": None}, "--label"),
        ({"prediction": None, "label": None}, "--prediction or --label"),
        ({"attribute": None}, "--attribute"),
    ],
)
def test_bad_options_are_explained(table, options, message):
    with pytest.raises(distrep.InputError, match=message):
        complete(table, **options)


def test_features_are_named_as_any_other_column_is(table):
    renamed = pd.DataFrame(table).rename(columns={"skill": "Skill Level"})
    assert complete(renamed, train="skill_level").summary.training.features == ["Skill Level"]


def test_too_few_rows_to_train_on_are_refused():
    with pytest.raises(distrep.InputError, match="too few rows"):
        complete(from_counts({"a": (1, 0, 1, 0)}), attribute="group", train="group")


def test_training_without_scikit_learn_names_the_extra(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(distrep.InputError, match=r"distrep\[train\]"):
        complete(table, train="skill")


def test_a_table_that_changes_between_passes_is_never_mixed(table, tmp_path, monkeypatch):
    folder, count = write_parts(table, tmp_path / "t", 2, 0), counting.CaseTable.count

    def count_and_rewrite(*arguments):
        cases = count(*arguments)
        pd.read_parquet(folder / "0.parquet").assign(skill=0.0).to_parquet(folder / "0.parquet")
        return cases

    monkeypatch.setattr(counting.CaseTable, "count", count_and_rewrite)
    with pytest.raises(distrep.RunFailed, match="changed"):
        complete(folder, out=tmp_path / "out")
    assert not (tmp_path / "out/latest.json").exists()


def test_a_cluster_with_scratch_and_output_on_s3_copies_the_same_rows(
    table, completed, small_tasks, cluster, bucket, tmp_path
):
    folder = write_parts(table, tmp_path / "t", 3, 0)
    result = complete(
        folder, client=cluster, out=f"{bucket.url}/out", storage_options=bucket.options
    )
    pd.testing.assert_frame_equal(in_order(result.completed), in_order(completed.completed))


def test_rows_with_no_label_are_kept_once(table):
    holed = table.assign(truth=table.truth.mask(table.id % 5 == 0))
    result = complete(holed, prediction=None)
    rows = result.completed
    assert sorted(rows.id[rows.truth.isna()]) == list(range(0, 4000, 5))
    assert rows.groupby(["region", "truth"]).size().nunique() == 1
    assert len(rows) == result.summary.completed_rows


def test_a_wide_table_is_written_in_files_of_bounded_size(table, small_tasks, monkeypatch):
    monkeypatch.setattr(resampling, "_CHUNKS_PER_FILE", 12)
    result = complete(table)
    assert len((result.folder / "completed.parquet").names()) > 5
    assert len(result.completed) == result.summary.completed_rows


def test_the_table_is_read_three_times_even_to_train(table, monkeypatch):
    rows, decode = [], counting.Split.read

    def read(*arguments):
        for batch in decode(*arguments):
            rows.append(batch.tally.rows)
            yield batch

    monkeypatch.setattr(counting.Split, "read", read)
    complete(table, train="skill")
    assert sum(rows) // len(table) == 3
