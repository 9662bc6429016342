"""Who is the reference, who is flagged, and what the gate and the next audit make of it."""

import shutil

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from scipy.stats import chi2, chi2_contingency
from scipy.stats.contingency import relative_risk
from sklearn.metrics import accuracy_score

import distrep
from benchmarks import audit_errors
from distrep.fairness.metrics import METRICS, Metric
from distrep.fairness.rates import Rate, mantel_haenszel
from tests.audit.oracle import COLUMNS, classes_of, from_counts, generated, hired, report_of
from tests.report.sentences import findings

EQUAL = {"a": (1500, 5000), "b": (900, 3000), "c": (600, 2000)}


def screen(counts, **options):
    return distrep.audit(hired(counts), prediction="predicted", attribute="group", **options)


def verdicts(result):
    return {name: one.verdict for name, one in classes_of(result, "group").items()}


@pytest.fixture(scope="module")
def loans():
    """Only approved loans are repaid or not."""
    table = hired({"a": (700, 1000), "b": (203, 1000)})
    return table.assign(truth=np.where(table.predicted, np.arange(2000) % 10 > 0, np.nan))


def test_rows_with_no_label_count_towards_selection_but_not_errors(loans):
    result = distrep.audit(loans, attribute="group", **COLUMNS)
    ratio = metrics.demographic_parity_ratio(
        loans.predicted, loans.predicted, sensitive_features=loans.group
    )
    b, known = classes_of(result, "group")["b"], loans.query("group == 'b'").dropna()
    assert (b.impact_ratio, b.verdict, b.rows) == (pytest.approx(ratio), "flagged", 1000)
    assert b.accuracy == pytest.approx(accuracy_score(known.truth, known.predicted))
    assert (result.summary.input.used, result.summary.unlabelled) == (2000, 1097)
    assert "Error rates use only the labelled rows" in report_of(result)


def test_setting_aside_empty_refusals_gives_no_pass(loans):
    table = loans.assign(predicted=loans.predicted.where(loans.predicted == 1))
    result = distrep.audit(table, prediction="predicted", attribute="group", max_invalid=0.6)
    assert verdicts(result)["b"] == "cannot tell"
    assert "flags no class" not in report_of(result)
    assert "1,097 rows set aside as invalid could change the verdicts" in report_of(result)


def test_rows_set_aside_that_cannot_change_a_verdict_leave_it():
    table = hired(EQUAL)
    table["predicted"] = table.predicted.mask(table.index % 500 == 0)
    result = distrep.audit(table, prediction="predicted", attribute="group", max_invalid=0.01)
    assert set(verdicts(result).values()) == {"not flagged"}


@pytest.mark.parametrize("few", [(7, 10), (3, 12), (12, 12)])
def test_a_few_people_neither_flag_equal_classes_nor_put_them_in_doubt(few):
    result = screen(EQUAL | {"few": few})
    assert result.summary.attributes["group"].reference == "a"
    assert [verdicts(result)[name] for name in EQUAL] == ["not flagged"] * 3


def test_a_small_class_is_still_judged_and_is_a_finding_if_clearly_favoured():
    result = screen(EQUAL | {"lucky": (90, 100), "unlucky": (5, 100)})
    assert [name for name, v in verdicts(result).items() if v == "flagged"] == ["unlucky"]
    assert "“lucky” is clearly favoured over “a”" in " ".join(findings(result.summary))


def test_the_largest_class_is_the_reference_if_none_has_two_percent():
    counts = {f"c{k}": (5 + k % 7, 20) for k in range(60)} | {"largest": (7, 22)}
    assert screen(counts).summary.attributes["group"].reference == "largest"


@pytest.mark.parametrize(
    "top",
    [
        {"x": (6, 6), "y": (5, 5)},
        {"Prefer not to say": (60, 60)},
        {"I don't wish to answer": (60, 60)},
        {"DECLINED_TO_STATE": (60, 60)},
        {"Race Not Available": (60, 60)},
    ],
)
def test_a_pool_or_a_non_answer_is_never_the_reference(top):
    result = screen({"a": (60, 200), "b": (45, 150)} | top)
    assert result.summary.attributes["group"].reference == "a"
    assert "flagged" not in verdicts(result).values()


def test_the_interval_and_the_p_value_of_a_ratio_are_scipys():
    low = classes_of(screen({"low": (130, 400), "high": (200, 400)}), "group")["low"]
    expected = relative_risk(130, 400, 200, 400).confidence_interval()
    assert (low.impact_ratio, low.verdict) == (0.65, "flagged")
    assert low.intervals["impact_ratio"] == pytest.approx(tuple(expected), abs=0.002)
    assert low.p == pytest.approx(chi2_contingency([[130, 270], [200, 200]]).pvalue)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("design", audit_errors.DESIGNS[::2])
def test_the_interval_of_a_ratio_covers_about_95_percent(design, weighted):
    assert 0.93 <= audit_errors.ratio_coverage(design, weighted, 1000, seed=1) <= 0.97


def test_the_interval_within_strata_covers_about_95_percent():
    assert 0.93 <= audit_errors.controlled_coverage(1000, seed=1) <= 0.97


def test_the_test_within_strata_is_cochran_mantel_and_haenszels_and_bears_heavy_weights():
    random = np.random.default_rng(0)

    def drawn(rows):
        weights = random.lognormal(0, 1.5, (3, rows))
        whole, part = weights.sum(axis=1), (weights * (random.random((3, rows)) < 0.5)).sum(axis=1)
        return Rate(part, whole, whole**2 / (weights**2).sum(axis=1))

    found = [mantel_haenszel(drawn(300), drawn(10))[2] for _ in range(1000)]
    assert np.mean(np.array(found) < 0.002) <= 0.005
    top, bottom = (
        Rate(np.array([k]), np.array([n]), np.array([n])) for k, n in [(50, 99), (9, 10)]
    )
    pearson = chi2_contingency([[50, 49], [9, 1]], correction=False).statistic
    assert mantel_haenszel(top, bottom)[2] == pytest.approx(chi2.sf(pearson * 108 / 109, 1))


def test_many_small_equal_classes_are_seldom_flagged():
    assert audit_errors.false_flags("binary", [20] * 40, False, 20, seed=1) <= 0.05


@pytest.mark.parametrize("only_approved", [False, True])
def test_a_label_that_means_the_opposite_is_a_question(loans, only_approved):
    table = loans if only_approved else generated(2000)
    table = table.rename(columns={"region": "group"}).assign(truth=1 - table.truth)
    with pytest.raises(distrep.InputError, match="--label-positive"):
        distrep.audit(table, attribute="group", **COLUMNS)
    found = distrep.audit(table, attribute="group", label_positive=0, **COLUMNS).classes
    right = (table.predicted != table.truth)[table.truth.notna()].groupby(table.group).mean()
    assert found.set_index("class").accuracy.to_dict() == pytest.approx(right.to_dict())


def test_a_weak_model_or_a_short_table_with_opposite_labels_is_a_question_too():
    for counts in [(95, 855, 5, 45), (2, 14, 13, 1)]:
        with pytest.raises(distrep.InputError, match="--label-positive"):
            distrep.audit(from_counts({"a": counts, "b": counts}), attribute="group", **COLUMNS)
    cautious = from_counts({"a": (150, 800, 0, 50), "b": (150, 800, 0, 50)})
    assert list(distrep.audit(cautious, attribute="group", **COLUMNS).classes.tpr) == [1, 1]


def test_a_chosen_reference_that_is_far_behind_does_not_read_as_a_pass():
    report = report_of(screen({"a": (200, 1000), "b": (900, 1000)}, reference="group=a"))
    assert "the reference class does, against “b”" in report
    assert "flags no class" not in report


@pytest.mark.parametrize("options", [{"score": "skill"}, {"prediction": "skill", "threshold": 0}])
def test_a_score_needs_to_be_told_which_way_is_good(options):
    with pytest.raises(distrep.InputError, match="--favorable"):
        distrep.audit(generated(50), attribute="sex", **options)


def test_no_finding_reads_as_a_pass_beside_a_flag(adult):
    result = distrep.audit(adult, prediction="predicted", label="high_income", attribute="sex")
    assert result.summary.attributes["sex"].groups == [["Female", "Male"]]
    found = findings(result.summary)
    assert "a ratio of 0.29" in found[0]
    assert not any("treatment group" in one or "no gap" in one for one in found)


def test_weights_and_a_chosen_reference_agree_with_fairlearn(adult):
    rates = {"independence": metrics.selection_rate, "tpr": metrics.true_positive_rate}
    rates |= {"fpr": metrics.false_positive_rate, "accuracy": accuracy_score}
    expected = metrics.MetricFrame(
        metrics=rates,
        y_true=adult.high_income,
        y_pred=adult.predicted,
        sensitive_features=adult.race,
        sample_params={key: {"sample_weight": adult.weight} for key in rates},
    ).by_group
    options = {"prediction": "predicted", "label": "high_income", "weight_column": "weight"}
    found = distrep.audit(adult, attribute="race", reference="Race=white", **options).classes
    found = found.set_index("class")
    assert found[list(rates)].to_numpy() == pytest.approx(expected.to_numpy())
    ratios = expected.independence / expected.independence["White"]
    assert list(found.impact_ratio) == pytest.approx(list(ratios))
    sizes = adult.groupby("race").weight.apply(lambda w: w.sum() ** 2 / (1.0 * w**2).sum())
    assert list(found.effective_rows) == pytest.approx(list(sizes))
    white = found.loc["White"]
    half_width = 1.96 * np.sqrt(white.independence * (1 - white.independence) / sizes["White"])
    assert white.independence_high - white.independence_low == pytest.approx(2 * half_width, 1e-3)
    assert white.tp + white.fp + white.fn + white.tn == white.rows


def test_a_crossing_takes_the_references_of_its_parts():
    reference = {"region": "north", "sex": "F"}
    result = distrep.audit(generated(3000), attribute="region+sex", reference=reference, **COLUMNS)
    assert result.summary.attributes["region+sex"].reference == "north+F"


@pytest.mark.parametrize(
    ("reference", "message"),
    [("group=z", "'a', 'b', 'c'"), ("sex=F", "--attribute sex"), ("a", "NAME=CLASS")],
)
def test_a_wrong_reference_is_explained(reference, message):
    with pytest.raises(distrep.InputError, match=message):
        screen(EQUAL, reference=reference)


def test_berkeleys_gap_reverses_within_departments(shared_data):
    options = {"prediction": "admitted", "attribute": "sex", "control": "dept"}
    result = distrep.audit(shared_data / "berkeley", **options)
    women = classes_of(result, "sex")["F"]
    assert (women.impact_ratio, women.controlled_ratio) == pytest.approx((0.682, 1.058), abs=5e-4)
    assert (women.verdict, women.controlled_verdict) == ("flagged", "not flagged")
    assert (women.strata["A"].rows, women.strata["A"].favorable_rate) == (108, 89 / 108)
    assert "only cases with the same dept, the ratio of “F” is 1.06" in report_of(result)


@pytest.mark.parametrize(("hired_of_a", "reference"), [(400, "a"), (340, "b")])
def test_a_gap_that_only_the_control_shows_fails_the_gate(hired_of_a, reference):
    easy, hard = {"a": (180, 200), "b": (480, 800)}, {"a": (hired_of_a, 800), "b": (50, 200)}
    table = pd.concat([hired(easy).assign(job="easy"), hired(hard).assign(job="hard")])
    options = {"prediction": "predicted", "attribute": "group", "control": "job"}
    result = distrep.audit(table, **options)
    assert result.summary.attributes["group"].reference == reference
    assert "the same job, “b” falls under four-fifths of “a”" in report_of(result)
    with pytest.raises(distrep.ResultRejected, match="'b' is flagged for that rate within job"):
        distrep.audit(table, fail_on_flag=True, **options)


def test_a_control_that_classes_do_not_share_is_told():
    result = screen(EQUAL, control="group")
    assert "could not be compared within group" in report_of(result)


def test_the_change_counts_every_kind_of_flag_and_new_classes(tmp_path):
    table = generated(3000)
    options = {"score": "skill", "favorable": 1, "attribute": "sex", "out": tmp_path}
    distrep.audit(table, **options)
    worse = distrep.audit(table.assign(skill=table.skill - (table.sex == "F")), **options)
    assert "a flag was raised for “F”" in report_of(worse)
    assert "the flag is gone for “F”" in report_of(distrep.audit(table, **options))
    screen(EQUAL, out=tmp_path)
    assert screen(EQUAL | {"new": (10, 500)}, out=tmp_path).summary.previous.raised == ["new"]


def test_the_gate_keeps_the_report_and_the_next_audit_tells_the_change(tmp_path):
    first = screen({"a": (500, 1000), "b": (490, 1000)}, out=tmp_path, fail_on_flag=True)
    worse = {"a": (500, 1000), "b": (300, 1000)}
    with pytest.raises(distrep.ResultRejected, match="'b' is flagged") as rejected:
        screen(worse, out=tmp_path, fail_on_flag=True)
    assert rejected.value.exit_code == 3
    assert len(list(tmp_path.glob("rejected/*/report.html"))) == 1
    shutil.rmtree(tmp_path / "rejected")
    result = screen(worse, out=tmp_path)
    then = classes_of(result, "group")["b"].previous
    assert (result.summary.previous.run, then.impact_ratio) == (first.id, 0.98)
    assert then.change_interval == pytest.approx((-0.232, -0.148), abs=1e-3)
    assert "a flag was raised for “b”" in report_of(result)
    assert screen(worse, out=tmp_path, favorable=0).summary.previous is None


def test_labels_can_be_reviewed_alone():
    table = generated(3000)
    table = table.assign(truth=table.truth.mask(table.id % 7 == 0))
    result = distrep.audit(table, label="truth", attribute="region")
    found, rates = result.classes.set_index("class"), table.groupby("region").truth.mean()
    assert found.favorable_rate.to_dict() == pytest.approx(rates.to_dict())
    assert found.rows.to_dict() == table.region.value_counts().to_dict()
    assert found.tpr.isna().all()
    assert "the favourable label less than four-fifths as often" in report_of(result)
    weights = {name: one.training_weights for name, one in classes_of(result, "region").items()}
    known = table.dropna()
    weight = [weights[name][int(y)] for name, y in zip(known.region, known.truth, strict=True)]
    weighted = known.assign(w=weight, wy=weight * known.truth).groupby("region")[["w", "wy"]].sum()
    assert list(weighted.wy / weighted.w) == pytest.approx([known.truth.mean()] * 5)


def test_a_new_metric_is_one_entry_and_leaves_the_treatment_groups_alone(monkeypatch):
    table = from_counts({"a": (60, 40, 20, 80), "b": (90, 10, 60, 40), "c": (61, 40, 20, 80)})
    before = distrep.audit(table, attribute="group", **COLUMNS).summary.attributes["group"]
    missed = Metric("Miss rate", "positive cases are missed", ("fn",), ("fn", "tp"))
    monkeypatch.setitem(METRICS, "fnr", missed)
    result = distrep.audit(table, attribute="group", **COLUMNS)
    after = result.summary.attributes["group"]
    assert list(result.classes.fnr) == [0.2, 0.6, 0.2]
    assert after.indices.maxmin["fnr"] == pytest.approx(0.4)
    assert "Miss rate" in report_of(result)
    assert (after.groups, after.treatment) == (before.groups, before.treatment)
