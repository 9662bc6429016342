import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from scipy.stats import entropy
from sklearn.metrics import accuracy_score, mutual_info_score, precision_score

import distrep
from distrep.commands.audit.report import body
from distrep.fairness.cases import counting
from distrep.report.terminal import show_run
from tests.audit.oracle import (
    COLUMNS,
    findings,
    from_counts,
    generated,
    mean_distance,
    write_parts,
)

RATES = {
    "independence": metrics.selection_rate,
    "tpr": metrics.true_positive_rate,
    "fpr": metrics.false_positive_rate,
    "ppv": precision_score,
    "npv": partial(precision_score, pos_label=0),
    "accuracy": accuracy_score,
}


def audit(table, **options):
    return distrep.audit(table, **{"attribute": "group", **COLUMNS, **options})


def audit_counts(counts, **options):
    attribute = audit(from_counts(counts), **options).summary.attributes["group"]
    return attribute, {one.name: one for one in attribute.classes}


def printed(result):
    console = Console(record=True, width=80)
    show_run(body(result.summary), result, console)
    return console.export_text()


@pytest.fixture(scope="module", params=[0, 1])
def audited(request):
    table = generated(6000, request.param)
    table["region+sex"] = table.region + "+" + table.sex
    return table, audit(table.drop(columns="region+sex"), attribute="region+sex")


@pytest.mark.parametrize("name", ["region", "sex", "region+sex"])
def test_rates_agree_with_fairlearn(audited, name):
    table, result = audited
    frame = metrics.MetricFrame(
        metrics=RATES, y_true=table.truth, y_pred=table.predicted, sensitive_features=table[name]
    )
    found = result.classes.query("attribute == @name").set_index("class").sort_index()
    assert list(found.index) == list(frame.by_group.index)
    assert found[list(RATES)].to_numpy() == pytest.approx(frame.by_group.to_numpy(), abs=1e-12)
    selected, large = frame.by_group.independence, found.rows >= 0.02 * len(table)
    assert list(found.impact_ratio) == pytest.approx(list(selected / selected[large].max()))
    indices = result.summary.attributes[name].indices
    assert indices.maxmin == pytest.approx(frame.difference().to_dict())
    assert indices.pairwise == pytest.approx(frame.by_group.apply(mean_distance).to_dict())


@pytest.mark.parametrize("name", ["region", "region+sex"])
def test_mutual_information_agrees_with_scikit_learn(audited, name):
    table, result = audited
    table = table.assign(right=table.truth == table.predicted, nothing=0)
    indices = result.summary.attributes[name].indices
    for criterion, outcome, condition in [
        ("independence", "predicted", "nothing"),
        ("separation", "predicted", "truth"),
        ("sufficiency", "truth", "predicted"),
        ("accuracy", "right", "nothing"),
    ]:
        strata = [rows for _, rows in table.groupby(condition)]
        nats = sum(len(rows) * mutual_info_score(rows[name], rows[outcome]) for rows in strata)
        most = sum(len(rows) * entropy(rows[name].value_counts()) for rows in strata)
        assert indices.mutual_information[criterion] == pytest.approx(nats / len(table) / np.log(2))
        assert indices.normalized_mutual_information[criterion] == pytest.approx(nats / most)


def test_completeness_of_each_class(audited):
    table, result = audited
    crossing, fullest = result.summary.attributes["region+sex"], table["region+sex"].value_counts()
    by_cell = {one.name: one.completeness for one in crossing.classes}
    assert by_cell == pytest.approx((fullest / fullest.max()).to_dict())
    by_sex = table.sex.value_counts() / (5 * fullest.max())
    assert crossing.part_completeness["sex"] == pytest.approx(by_sex.to_dict())


@settings(max_examples=8)
@given(parts=st.integers(1, 9), batch_rows=st.integers(1024, 3000), together=st.booleans())
def test_no_figure_depends_on_order_or_layout(
    audited, tmp_path_factory, parts, batch_rows, together
):
    table, expected = audited
    folder = tmp_path_factory.mktemp("layout") / "table"
    write_parts(table.drop(columns="region+sex"), folder, parts, seed=batch_rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "_BATCH_ROWS", batch_rows)
        patch.setattr(counting, "_LEAST_SPLIT_ROWS", 1)
        patch.setattr("distrep.fairness.cases.coding.DENSE_CELLS", 1000 if together else 8)
        assert findings(audit(folder, attribute="region+sex")) == findings(expected)


def test_a_cluster_finds_the_same(audited, cluster, tmp_path, monkeypatch):
    table, expected = audited
    monkeypatch.setattr(counting, "_LEAST_SPLIT_ROWS", 1)
    folder = write_parts(table.drop(columns="region+sex"), tmp_path / "table", 5, seed=1)
    result = audit(folder, attribute="region+sex", client=cluster, out=tmp_path / "out")
    assert findings(result) == findings(expected)


def test_exactly_four_fifths_is_not_below_it():
    _, classes = audit_counts({"a": (40, 60, 0, 0), "b": (25, 75, 0, 0), "c": (41, 59, 0, 0)})
    assert [one.below_four_fifths for one in classes.values()] == [False, False, True]
    assert classes["a"].impact_ratio == 0.8


def test_a_verdict_needs_the_support_of_the_intervals():
    counts = {"top": (500, 500), "near": (520, 480), "far": (800, 200), "few": (9, 3)}
    attribute, classes = audit_counts(counts)
    assert attribute.reference == "top"
    assert classes["few"].below_four_fifths
    assert {name: one.verdict for name, one in classes.items()} == {
        "far": "flagged",
        "few": "cannot tell",
        "near": "not flagged",
        "top": "not flagged",
    }


def test_the_favourable_prediction_can_be_zero():
    attribute, classes = audit_counts({"a": (20, 80), "b": (50, 50)}, favorable=0)
    assert (attribute.reference, classes["a"].impact_ratio) == ("b", 0.4)
    assert classes["a"].independence == 0.8


def test_a_score_at_the_threshold_is_positive():
    table = pd.DataFrame({"group": "a", "predicted": [0.4, 0.5, 0.6], "truth": [0, 1, 1]})
    only = (
        audit(table, threshold=0.5, favorable=1, min_class_size=1)
        .summary.attributes["group"]
        .classes[0]
    )
    assert only.counts == {"tp": 2, "fp": 0, "fn": 0, "tn": 1}


def test_a_class_with_only_positive_labels_has_no_fpr_and_the_gap_cannot_be_told():
    attribute, classes = audit_counts({"a": (0, 0, 5, 15), "b": (6, 4, 3, 7)})
    assert (classes["a"].fpr, classes["a"].tpr) == (None, 0.75)
    assert classes["a"].undefined == {"fpr": "no negative labels"}
    for method in ("maxmin", "pairwise", "kmeans", "dbscan"):
        assert getattr(attribute.indices, method)["fpr"] is None
        assert f"{method}.fpr" in attribute.undefined
    assert attribute.indices.maxmin["tpr"] == pytest.approx(0.05)
    assert list(attribute.treatment.ungrouped) == ["a"]


def test_classes_that_share_no_label_cannot_be_compared_for_separation():
    attribute, _ = audit_counts({"a": (0, 0, 5, 15), "b": (6, 4, 0, 0)})
    assert attribute.indices.mutual_information["separation"] is None


def test_without_positive_predictions_rates_are_zero_and_ratios_null():
    _, classes = audit_counts({"a": (10, 0, 5, 0), "b": (6, 0, 9, 0)})
    for one in classes.values():
        assert (one.independence, one.tpr, one.fpr, one.ppv) == (0, 0, 0, None)
        assert (one.impact_ratio, one.below_four_fifths, one.verdict) == (None, None, "cannot tell")


def test_a_single_class_passes_nothing():
    attribute, classes = audit_counts({"a": (5, 4, 3, 8)})
    assert (classes["a"].impact_ratio, classes["a"].verdict) == (None, "cannot tell")
    assert {v for method in attribute.indices.model_dump().values() for v in method.values()} == {
        None
    }


def test_a_constant_vector_is_not_grouped():
    attribute, _ = audit_counts({"coin": (5, 5, 5, 5), "b": (6, 4, 3, 7)})
    assert (attribute.groups, list(attribute.treatment.ungrouped)) == ([["b"]], ["coin"])


def test_without_a_label_there_are_only_independence_impact_and_completeness():
    attribute, classes = audit_counts({"a": (5, 5, 5, 5), "b": (0, 5, 0, 5)}, label=None)
    assert (classes["a"].independence, classes["a"].impact_ratio) == (0.5, 0.5)
    assert [getattr(classes["a"], rate) for rate in list(RATES)[1:]] == [None] * 5
    measured = [key for key, v in attribute.indices.mutual_information.items() if v is not None]
    assert (measured, attribute.groups, attribute.completeness.max) == (["independence"], [], 0.75)


def test_a_small_class_is_not_named_and_leaves_no_trace_in_any_rate():
    large = {"a": (5, 5, 5, 9), "b": (6, 4, 3, 7)}
    results = [audit(from_counts(large | {"Zzyzx": few})) for few in [(3, 0, 0, 0), (0, 1, 0, 2)]]
    assert findings(results[0]) == findings(results[1])
    assert results[0].summary.attributes["group"].classes[-1].rows == 3
    report = results[0].folder.read("report.html").to_pybytes().decode()
    assert "Zzyzx" not in str(results[0].stored_summary()) + printed(results[0]) + report


def test_spellings_are_unified_and_the_unknown_are_described_but_not_compared():
    attribute, classes = audit_counts({"F": (5, 5), " f ": (2, 2), "M": (6, 6), "?": (0, 12)})
    assert {name: one.rows for name, one in classes.items()} == {"F": 14, "M": 12, "(unknown)": 12}
    assert (classes["(unknown)"].independence, classes["(unknown)"].impact_ratio) == (1, None)
    assert attribute.indices.maxmin["independence"] == 0


def test_nobody_with_a_class_gives_nulls():
    result = audit(from_counts({"?": (5, 5, 5, 5)}).assign(sex="F"), attribute="group+sex")
    assert result.summary.attributes["group+sex"].completeness.max is None
    assert "cannot be told" in printed(result)


@pytest.mark.parametrize(("values", "each"), [(300, 10), (3000, 10), (100_001, 1)])
def test_too_many_classes_are_refused(values, each):
    table = pd.DataFrame({"group": np.arange(values).repeat(each), "truth": 1, "predicted": 1})
    with pytest.raises(distrep.InputError, match="--bins"):
        audit(table)


@pytest.mark.parametrize("missing", ["attribute", "prediction"])
def test_a_missing_option_is_named(missing):
    with pytest.raises(distrep.InputError, match=f"--{missing}"):
        audit(from_counts({"a": (5, 5)}), label=None, **{missing: None})


def test_the_terminal_keeps_names_as_text_and_passes_no_judgement():
    text = printed(audit(from_counts({"[red]a\x1b": (0, 0, 5, 15), "b": (6, 4, 3, 7)})))
    assert "[red]a\\x1b" in text
    assert "1 is the favourable prediction" in text
    assert not re.search(r"\b(un)?fair\b|compliant", text, re.IGNORECASE)


def test_a_column_whose_name_ends_in_a_plus_is_no_crossing():
    table = pd.DataFrame({"LGBTQ+": ["yes", "no"] * 10, "p": [1, 0] * 10})
    (attribute,) = distrep.audit(
        table, prediction="p", attribute="LGBTQ+"
    ).summary.attributes.values()
    assert [(one.name, one.independence) for one in attribute.classes] == [("no", 0), ("yes", 1)]


def test_a_plain_audit_of_many_unrelated_attributes_reads_the_table_once(monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 20, (70_000, 4)), columns=[*"abcd"])
    monkeypatch.delattr(counting.Cases, "reduce")
    result = distrep.audit(table.assign(p=table.index % 2), prediction="p", attribute=[*"abcd"])
    assert result.classes.rows.sum() == 4 * len(table)
