"""Scores by class, and thresholds by class."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from fairlearn.postprocessing import ThresholdOptimizer
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score, brier_score_loss, roc_auc_score

import distrep
from distrep.commands.audit import kernels, measuring
from distrep.fairness.cases import binning, counting
from distrep.fairness.remedies import EQUAL_OPPORTUNITY, EQUAL_SELECTION, ONE_THRESHOLD
from tests.audit.oracle import COLUMNS, classes_of, generated, report_of, write_parts

EVERYTHING = {
    **COLUMNS,
    "attribute": "region+sex",
    "score": "skill",
    "favorable": 1,
    "weight_column": "weight",
    "control": "shift",
    "search": "region,sex,shift",
}


def scores_of(result, attribute, column):
    return {name: one.scores[column] for name, one in classes_of(result, attribute).items()}


def leaves(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [leaf for part in parts for leaf in leaves(part)]
    return [value]


def figures(result):
    summary = result.stored_summary()
    return leaves([summary[key] for key in ("attributes", "scores", "search")])


@pytest.fixture(scope="module")
def two_models(adult):
    models = ["score_trees", "score_linear"]
    return distrep.audit(adult, label="high_income", score=models, favorable=1, attribute="sex")


@pytest.fixture(scope="module")
def everything():
    table = generated(6000)
    table = table.assign(weight=1 + table.id % 5 / 3, shift=table.id % 4)
    return table, distrep.audit(table, **EVERYTHING)


def test_two_models_side_by_side_agree_with_scikit_learn(adult, two_models):
    found = two_models.scores.set_index(["score", "class"])
    assert list(found.auc["score_trees"]) == pytest.approx([0.9468, 0.9090], abs=5e-5)
    for (column, sex), one in found.iterrows():
        rows = adult[adult.sex == sex]
        assert one.auc == pytest.approx(roc_auc_score(rows.high_income, rows[column]), abs=1e-12)
        assert one.brier == pytest.approx(brier_score_loss(rows.high_income, rows[column]))
        assert one.calibration_gap == pytest.approx((rows[column] - rows.high_income).mean())
        assert one.favorable_rows == (rows[column] > adult[column].median()).sum()
    assert "How well the scores work" in report_of(two_models)


def test_calibration_and_rates_across_thresholds(adult, two_models):
    rows, men = adult[adult.sex == "Male"], scores_of(two_models, "sex", "score_trees")["Male"]
    rates, means = calibration_curve(rows.high_income, rows.score_trees, n_bins=10)
    assert [band.positive_rate for band in men.calibration] == pytest.approx(list(rates))
    assert [band.mean_score for band in men.calibration] == pytest.approx(list(means))
    measures = (metrics.selection_rate, metrics.true_positive_rate, metrics.false_positive_rate)
    assert len(men.thresholds) == 9
    for at in men.thresholds:
        predicted = (rows.score_trees >= at.threshold).astype(int)
        expected = [measure(rows.high_income, predicted) for measure in measures]
        assert [at.independence, at.tpr, at.fpr] == pytest.approx(expected)


def test_the_interval_of_an_auc_is_as_wide_as_a_bootstraps(adult, two_models):
    rows, random = adult[adult.sex == "Female"], np.random.default_rng(0)
    draws = (random.poisson(1, len(rows)) for _ in range(150))
    areas = [roc_auc_score(rows.high_income, rows.score_trees, sample_weight=w) for w in draws]
    low, high = scores_of(two_models, "sex", "score_trees")["Female"].intervals["auc"]
    assert high - low == pytest.approx(3.92 * np.std(areas), rel=0.15)


@pytest.mark.parametrize(
    "rescale",
    [
        lambda s: 1e9 + s,
        lambda s: 1 / (1 + np.exp(-9 * s)),
        lambda s: np.exp(40 * s),
        lambda s: s.clip(0).astype("float32"),
    ],
    ids=["offset", "saturated", "vast range", "clipped"],
)
def test_a_score_with_more_values_than_bins_still_has_scikit_learns_auc(rescale):
    table = generated(200_000)
    table["skill"] = rescale(table.skill)
    result = distrep.audit(table, label="truth", score="skill", favorable=1, attribute="sex")
    assert not result.summary.scores["skill"].exact
    for sex, one in scores_of(result, "sex", "skill").items():
        rows = table[table.sex == sex]
        assert one.auc == pytest.approx(roc_auc_score(rows.truth, rows.skill), abs=2e-5)
        above = (rows.skill > table.skill.median()).mean()
        assert one.favorable_rate == pytest.approx(above, abs=2e-4)


def test_common_scores_that_lie_apart_from_many_rare_ones_keep_their_order():
    table = generated(200_000)
    by_rule = np.where(table.truth, 0.1, 0.05)
    table["skill"] = np.where(table.id % 5 < 3, by_rule, 0.5 + table.skill / 100)
    result = distrep.audit(table, label="truth", score="skill", favorable=1, attribute="sex")
    assert not result.summary.scores["skill"].exact
    for sex, one in scores_of(result, "sex", "skill").items():
        rows = table[table.sex == sex]
        assert one.auc == pytest.approx(roc_auc_score(rows.truth, rows.skill), abs=1e-4)


def test_ten_scored_people_of_a_large_class_are_not_the_reference():
    table = generated(3000)
    table["skill"] = table.skill.mask(table.region == "south")
    table.loc[table.index[table.region == "south"][:10], "skill"] = 9
    result = distrep.audit(table, score="skill", favorable=1, attribute="region")
    assert not list(result.summary.flags())
    assert "of “south” have no skill" in report_of(result)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=60))
def test_each_score_falls_in_the_bin_that_a_plain_search_gives(values):
    scores = np.array([*values, np.nan])
    edges = binning.ScoreBins.of(binning.ValueSample().fed(scores), 20).edges
    expected = [*np.searchsorted(edges, values, side="right") - 1, -1]
    bands = np.zeros(len(edges), np.uint8)
    assert list(kernels.find_bins(scores, edges, kernels.guide_to(edges), bands)[0]) == expected


def test_a_weighted_auc_agrees_with_scikit_learn(everything):
    table, result = everything
    for sex, one in scores_of(result, "sex", "skill").items():
        rows = table[table.sex == sex]
        expected = roc_auc_score(rows.truth, rows.skill, sample_weight=rows.weight)
        assert one.auc == pytest.approx(expected)


def test_a_risk_score_is_favourable_under_the_median_and_unscored_rows_stay_in_the_rest():
    table = generated(3000)
    table["risk"] = (table.skill + (table.sex == "F")).round().mask(table.id % 5 == 0)
    result = distrep.audit(
        table, score="risk", favorable=0, attribute="sex", prediction="predicted"
    )
    women, rows = classes_of(result, "sex")["F"], table[table.sex == "F"]
    assert (women.rows, women.scores["risk"].rows) == (len(rows), rows.risk.count())
    assert women.scores["risk"].favorable_rows == (rows.risk < table.risk.median()).sum()
    assert "“F” gets a better-than-median risk less than four-fifths" in report_of(result)


def test_a_score_alone_can_be_audited_and_an_empty_one_is_refused():
    table = generated(500).assign(nothing=np.nan, same=0.5)
    result = distrep.audit(table, score=["skill", "same"], favorable=1, attribute="sex")
    assert result.scores.query("score == 'skill'").favorable_rows.sum() == 250
    with pytest.raises(distrep.InputError, match="holds no score"):
        distrep.audit(table, score="nothing", favorable=1, attribute="sex")


@settings(max_examples=4, phases=[Phase.generate])
@given(parts=st.integers(1, 7), batch_rows=st.integers(1024, 3000))
def test_no_figure_depends_on_order_or_layout(everything, tmp_path_factory, parts, batch_rows):
    table, expected = everything
    folder = write_parts(table, tmp_path_factory.mktemp("layout") / "table", parts, batch_rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "_BATCH_ROWS", batch_rows)
        patch.setattr(counting, "_LEAST_SPLIT_ROWS", 1)
        found = distrep.audit(folder, **EVERYTHING)
    assert figures(found) == pytest.approx(figures(expected), abs=1e-9)


def test_attributes_summed_apart_give_what_their_crossing_gives(everything, monkeypatch):
    table, expected = everything
    monkeypatch.setattr(measuring, "_CROSSED_SUMS", 1)
    assert figures(distrep.audit(table, **EVERYTHING)) == pytest.approx(figures(expected), abs=1e-9)


def test_the_fewer_bins_of_a_long_table_move_its_figures_little(monkeypatch):
    monkeypatch.setattr(binning, "_MANY_ROWS", 1)
    table = generated(200_000, seed=5)
    result = distrep.audit(table, label="truth", score="skill", favorable=1, attribute="sex")
    for sex, one in scores_of(result, "sex", "skill").items():
        rows = table[table.sex == sex]
        assert one.auc == pytest.approx(roc_auc_score(rows.truth, rows.skill), abs=2e-5)
        above = (rows.skill > table.skill.median()).mean()
        assert one.favorable_rate == pytest.approx(above, abs=1e-3)


def test_a_cluster_finds_the_same(everything, cluster, tmp_path, monkeypatch):
    table, expected = everything
    monkeypatch.setattr(counting, "_LEAST_SPLIT_ROWS", 1)
    folder = write_parts(table, tmp_path / "table", 4, seed=1)
    found = distrep.audit(folder, client=cluster, out=tmp_path / "out", **EVERYTHING)
    assert figures(found) == pytest.approx(figures(expected), abs=1e-9)


def costs(table, predicted):
    pairs = (table.high_income, predicted)
    return (
        metrics.demographic_parity_ratio(*pairs, sensitive_features=table.sex),
        metrics.equalized_odds_difference(*pairs, sensitive_features=table.sex),
        accuracy_score(*pairs),
    )


@pytest.mark.parametrize(
    ("name", "constraint"),
    [(EQUAL_SELECTION, "demographic_parity"), (EQUAL_OPPORTUNITY, "true_positive_rate_parity")],
)
def test_thresholds_by_class_cost_what_fairlearns_do(adult, two_models, name, constraint):
    scores = adult[["score_trees"]]
    model = LinearRegression().fit(scores, adult.score_trees)
    peer = ThresholdOptimizer(
        estimator=model, constraints=constraint, prefit=True, predict_method="predict"
    ).fit(scores, adult.high_income, sensitive_features=adult.sex)
    expected = costs(adult, peer.predict(scores, sensitive_features=adult.sex, random_state=0))
    remedies = two_models.summary.attributes["sex"].scores["score_trees"].remedies
    ours = next(remedy for remedy in remedies if remedy.name == name)
    found = (ours.impact_ratio, ours.equalized_odds_gap, ours.accuracy)
    assert found == pytest.approx(expected, abs=0.02)
    cutoff = adult.sex.map({sex: one.threshold for sex, one in ours.cutoffs.items()})
    assert found == pytest.approx(costs(adult, (adult.score_trees >= cutoff) * 1), abs=0.005)
    assert "unlawful in some settings" in report_of(two_models)


def test_thresholds_of_a_coarse_risk_score_draw_lots_to_make_rates_equal():
    table = generated(5000)
    table["risk"] = (table.skill + 0.7 * (table.sex == "F")).round()
    result = distrep.audit(table, label="truth", score="risk", favorable=0, attribute="sex")
    remedies = {r.name: r for r in result.summary.attributes["sex"].scores["risk"].remedies}
    best = max(accuracy_score(table.truth, table.risk >= cut) for cut in table.risk.unique())
    assert remedies[ONE_THRESHOLD].accuracy == pytest.approx(best)
    cutoffs = pd.DataFrame({k: dict(one) for k, one in remedies[EQUAL_SELECTION].cutoffs.items()}).T
    threshold, lot = (table.sex.map(cutoffs[key]) for key in ("threshold", "share_at_threshold"))
    chance = (table.risk < threshold) + lot * (table.risk == threshold)
    assert np.ptp(chance.groupby(table.sex).mean()) == pytest.approx(0, abs=1e-9)
    assert remedies[EQUAL_SELECTION].accuracy == pytest.approx((chance - table.truth).abs().mean())
