"""Multi-class and regression models, against Fairlearn."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame
from sklearn import metrics

import distrep
from benchmarks import audit_errors
from distrep.fairness.cases import counting
from tests.audit.oracle import classes_of, generated, report_of, write_parts

GRADES = ["High", "low", "mid"]


@pytest.fixture(scope="module")
def table():
    """Women's salaries are predicted 7% too low, and most of their `mid` grades as `low`."""
    table, random = generated(4000), np.random.default_rng(1)
    women, rows = table.sex == "F", len(table)
    table["salary"] = random.lognormal(11, 0.35, rows)
    table["offer"] = table.salary * np.where(women, 0.93, 1) * random.lognormal(0, 0.05, rows)
    table["grade"] = random.choice(GRADES, rows)
    table["given"] = table.grade.mask(random.random(rows) < 0.1, random.choice(GRADES, rows))
    table.loc[women & (table.grade == "mid") & (random.random(rows) < 0.6), "given"] = "low"
    return table.assign(w=random.lognormal(0, 0.5, rows), job=table.id % 3)


REGRESSION = {"kind": "regression", "prediction": "offer", "label": "salary"}
MULTICLASS = {"kind": "multiclass", "prediction": "given", "label": "grade"}


def mean_of(figure):
    return lambda y, p, sample_weight: np.average(figure(y, p), weights=sample_weight)


bias = mean_of(lambda y, p: p - y)
AMOUNTS = {
    "mean_prediction": mean_of(lambda _, p: p),
    "bias": bias,
    "relative_bias": lambda y, p, sample_weight: (
        bias(y, p, sample_weight) / np.average(y, weights=sample_weight)
    ),
    "mae": metrics.mean_absolute_error,
    "rmse": metrics.root_mean_squared_error,
}
CATEGORIES = {"accuracy": metrics.accuracy_score}
for grade in GRADES:
    CATEGORIES[f"rate[{grade}]"] = mean_of(lambda _, p, grade=grade: p == grade)
    CATEGORIES[f"recall[{grade}]"] = partial(metrics.recall_score, labels=[grade], average="micro")
    CATEGORIES[f"precision[{grade}]"] = partial(
        metrics.precision_score, labels=[grade], average="micro"
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("options", "figures"), [(REGRESSION, AMOUNTS), (MULTICLASS, CATEGORIES)])
def test_every_figure_agrees_with_fairlearn(table, options, figures, weighted):
    more = {"weight_column": "w", "control": "job"} if weighted else {}
    found = distrep.audit(table, attribute="region+sex", **options, **more).classes
    weights = {"sample_weight": table.w if weighted else np.ones(len(table))}
    for name, groups in {"sex": table.sex, "region+sex": table.region + "+" + table.sex}.items():
        expected = MetricFrame(
            metrics=figures,
            y_true=table[options["label"]],
            y_pred=table[options["prediction"]],
            sensitive_features=groups.to_numpy(),
            sample_params=dict.fromkeys(figures, weights),
        ).by_group
        ours = found[found.attribute == name].set_index("class").loc[expected.index, list(figures)]
        assert ours.to_numpy(float) == pytest.approx(expected.to_numpy(), rel=1e-9)


def test_a_salary_model_that_is_too_low_for_women_flags_them(table):
    result = distrep.audit(table, attribute="sex", **REGRESSION)
    women, men = classes_of(result, "sex").values()
    assert (women.gaps["bias"].verdict, women.gaps["bias"].against) == ("flagged", "M")
    assert women.gaps["bias"].bound == pytest.approx(0.05 * table.salary.mean())
    assert women.gaps["mae"].bound == pytest.approx(0.25 * men.mae)
    assert {gap.verdict for gap in men.gaps.values()} == {"not flagged"}
    assert "“F” is flagged for its bias and mean absolute error" in report_of(result)
    assert f"that of “M” is {men.bias:+,.0f}:".replace("-", "−") in report_of(result)
    with pytest.raises(distrep.ResultRejected, match="'F' is flagged for its bias"):
        distrep.audit(table, attribute="sex", fail_on_flag=True, **REGRESSION)
    lenient = distrep.audit(table, attribute="sex", max_gap=["bias=0.1", "mae=2.5"], **REGRESSION)
    assert not list(lenient.summary.flags())


def test_where_a_low_amount_is_good_the_other_class_is_flagged(table):
    result = distrep.audit(table, attribute="sex", favorable=0, **REGRESSION)
    assert [c.gaps["bias"].verdict for c in classes_of(result, "sex").values()] == [
        "not flagged",
        "flagged",
    ]


def test_a_control_explains_a_gap_in_bias_or_shows_a_hidden_one(table):
    senior = (table.id % 10 < np.where(table.sex == "F", 8, 2)).astype(int)
    error = np.random.default_rng(2).normal(0, 2000, len(table)) - 9000 * senior
    for hidden, verdicts in [(0, ("flagged", "not flagged")), (5400, ("not flagged", "flagged"))]:
        offer = table.salary + error + hidden * (table.sex == "F")
        result = distrep.audit(
            table.assign(offer=offer, job=senior), attribute="sex", control="job", **REGRESSION
        )
        one = classes_of(result, "sex")["M" if hidden else "F"]
        assert (one.gaps["bias"].verdict, one.controlled_gaps["bias"].verdict) == verdicts
    assert one.controlled_gaps["bias"].gap == pytest.approx(5400, abs=300)


def test_a_model_that_demotes_women_flags_them_in_the_tables_own_words(table):
    result = distrep.audit(table, attribute="sex", favorable_value=["high", "mid"], **MULTICLASS)
    women, rows = classes_of(result, "sex")["F"], table[table.sex == "F"]
    assert {name for _, name, _ in result.summary.flags()} == {"F"}
    rates = (table.given != "low").groupby(table.sex).mean()
    assert women.impact_ratio == pytest.approx(rates["F"] / rates["M"])
    assert women.confusion == pd.crosstab(rows.grade, rows.given).T.to_dict()
    assert women.gaps["recall[mid]"].verdict == "flagged"
    assert "the favourable prediction (High or mid)" in report_of(result)


@pytest.mark.parametrize("options", [REGRESSION, MULTICLASS])
def test_rows_with_no_label_and_the_layout_change_nothing_else(
    table, options, tmp_path, monkeypatch
):
    label = options["label"]
    holed = table.assign(**{label: table[label].mask(table.id % 4 == 0)})
    monkeypatch.setattr(counting, "_BATCH_ROWS", 1024)
    monkeypatch.setattr(counting, "_LEAST_SPLIT_ROWS", 1)
    found = distrep.audit(write_parts(holed, tmp_path / "t", 5, 0), attribute="sex", **options)
    labelled = distrep.audit(holed.dropna(), attribute="sex", **options).classes
    whole = distrep.audit(table, attribute="sex", **options).classes
    error, rate = (
        ("rmse", "mean_prediction") if options is REGRESSION else ("accuracy", "rate[mid]")
    )
    assert list(found.classes[error]) == pytest.approx(list(labelled[error]), rel=1e-12)
    assert list(found.classes[rate]) == pytest.approx(list(whole[rate]), rel=1e-12)
    assert found.summary.unlabelled == 1000


@pytest.mark.parametrize(("options", "key"), [(REGRESSION, "bias"), (MULTICLASS, "accuracy")])
def test_history_follows_the_kinds_own_figure(table, options, key, tmp_path):
    perfect = table.assign(offer=table.salary, given=table.grade)
    options = options | {"attribute": "sex", "out": tmp_path}
    distrep.audit(perfect, period="2026-01", **options)
    summary = distrep.audit(table, period="2026-02", **options).summary
    assert summary.previous.raised == ["F"]
    values = [period.values["sex"]["F"] for period in summary.trend]
    assert values == [key == "accuracy", summary.attributes["sex"].classes[0].rate(key)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prediction": "given"}, "--kind multiclass"),
        ({"prediction": "offer"}, "--kind regression"),
        ({"prediction": "predicted", "label": "salary"}, "--kind regression"),
        (REGRESSION | {"prediction": "given"}, "holds categories"),
        (REGRESSION | {"label": "truth"}, "only 0 and 1"),
        (REGRESSION | {"threshold": 5}, "--threshold does not apply"),
        (REGRESSION | {"max_gap": "mae=0.2"}, "is a ratio"),
        (REGRESSION | {"max_gap": "bias=2000"}, "is a share"),
        (
            MULTICLASS | {"prediction": "offer"},
            "many outcomes. For amounts, give --kind regression",
        ),
        (MULTICLASS | {"prediction": "job"}, "no value in common"),
        (MULTICLASS | {"favorable_value": "top"}, "'High', 'low', 'mid'"),
        (MULTICLASS | {"max_gap": "tpr=0.1"}, "accuracy, rate, recall, precision"),
        (MULTICLASS | {"label": None, "fail_on_flag": True}, "no bound applies"),
        (REGRESSION | {"label": None, "fail_on_flag": True}, "--max-gap mean_prediction"),
        ({"prediction": "predicted", "favorable_value": 1}, "--kind multiclass"),
    ],
)
def test_a_column_or_an_option_that_does_not_fit_the_kind_is_explained(table, options, message):
    with pytest.raises(distrep.InputError, match=message):
        distrep.audit(table, attribute="sex", **options)


@pytest.mark.parametrize("kind", ["multiclass", "regression"])
def test_intervals_cover_about_95_percent(kind):
    covered = audit_errors.coverage(kind, 300, True, 0.35, 1500, seed=1)
    assert all(0.93 <= share <= 0.97 for share in covered.values()), covered


@pytest.mark.parametrize("name", ["uniform", "log-normal(0.9)", "Lomax(6)"])
def test_the_interval_of_rmse_holds_the_truth_however_skewed_the_errors(name):
    error = audit_errors.ERRORS[name]
    assert 0.93 <= audit_errors.rmse_coverage(error, 200, True, 2000, seed=1) <= 0.97
