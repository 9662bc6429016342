"""The bounds that an auditor sets, the history of a folder, and what is handed over to sign."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, fisher_exact

import distrep
from benchmarks import audit_errors
from distrep.commands.audit.results import AuditResult
from distrep.runtime.storage import Folder
from tests.audit.oracle import COLUMNS, classes_of, from_counts, generated, hired, report_of
from tests.report.conftest import browser
from tests.report.samples import text_of

__all__ = ["browser"]

TEXTBOOK = {"a": (800, 2000), "b": (600, 2000)}


def screen(counts, **options):
    return distrep.audit(hired(counts), prediction="predicted", attribute="group", **options)


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, "flagged"),
        ({"rule": "interval"}, "cannot tell"),
        ({"rule": "interval", "max_gap": ["accuracy=1", "tpr=1", "fpr=1"]}, "cannot tell"),
        ({"min_ratio": 0.75}, "cannot tell"),
        ({"min_ratio": 0.6}, "not flagged"),
        ({"min_ratio": 0.9, "rule": "interval"}, "flagged"),
    ],
)
def test_thirty_against_forty_percent(options, verdict):
    assert classes_of(screen(TEXTBOOK, **options), "group")["b"].verdict == verdict


def test_a_small_class_that_is_best_by_luck_hides_no_flag():
    counts = TEXTBOOK | {"c": (41, 100)}
    result = screen(counts)
    a, b, _ = classes_of(result, "group").values()
    assert (b.impact_ratio, b.verdict, b.against) == (pytest.approx(30 / 41), "flagged", "a")
    assert b.p == pytest.approx(chi2_contingency([[800, 1200], [600, 1400]]).pvalue)
    assert (a.verdict, a.against) == ("cannot tell", None)
    assert "less than four-fifths as often as “a”" in report_of(result)
    assert not list(screen(counts, rule="interval").summary.flags())
    assert not list(screen(counts, reference="group=c").summary.flags())


def test_nor_does_it_within_a_control_or_among_scores():
    table = hired(TEXTBOOK | {"c": (41, 100)}).assign(job=lambda t: t.index % 2)
    options = {"prediction": "predicted", "score": "predicted", "favorable": 1, "control": "job"}
    b = classes_of(distrep.audit(table, attribute="group", **options), "group")["b"]
    assert (b.controlled_verdict, b.controlled_against) == ("flagged", "a")
    assert (b.scores["predicted"].verdict, b.scores["predicted"].against) == ("flagged", "a")


@pytest.mark.parametrize(("few", "key"), [((9, 0, 1, 0), "tpr"), ((8, 2, 0, 5), "fpr")])
def test_one_or_two_errors_of_a_good_model_are_no_more_evidence_than_they_are(few, key):
    table = from_counts({"a": (4950, 50, 50, 4950), "b": few})
    gap = classes_of(distrep.audit(table, attribute="group", **COLUMNS), "group")["b"].gaps[key]
    cases = few[2:] if key == "tpr" else few[1::-1]
    assert gap.p_adjusted >= 4 * fisher_exact([cases, [50, 4950]]).pvalue
    assert gap.verdict == "cannot tell"


def test_one_right_case_is_no_pass_and_puts_no_large_class_in_doubt():
    table = from_counts({"a": (4500, 500, 500, 4500), "b": (270, 30, 0, 1), "c": (270, 30, 1, 1)})
    result = distrep.audit(table, attribute="group", **COLUMNS)
    assert classes_of(result, "group")["b"].gaps["tpr"].verdict == "cannot tell"
    result = distrep.audit(table[table.group != "b"], attribute="group", **COLUMNS)
    assert classes_of(result, "group")["a"].gaps["tpr"].verdict == "not flagged"


def test_another_bound_is_named_in_place_of_four_fifths():
    report = report_of(screen(TEXTBOOK, min_ratio=0.9))
    assert "less than 90% as often" in report
    assert "less than four-fifths" not in report


def test_a_coin_toss_for_one_class_fails_the_gate_unless_the_bounds_allow_it():
    table = from_counts({"a": (500, 0, 0, 500), "b": (250, 250, 250, 250)})
    options = {"attribute": "group", "fail_on_flag": True, **COLUMNS}
    with pytest.raises(distrep.ResultRejected, match="'b' is flagged for its accuracy"):
        distrep.audit(table, **options)
    allowed = {"accuracy": 1, "tpr": 1, "fpr": 1}
    assert not list(distrep.audit(table, max_gap=allowed, **options).summary.flags())
    with pytest.raises(distrep.ResultRejected, match="positive predictive value"):
        distrep.audit(table, max_gap=allowed | {"ppv": 0.4}, **options)


def test_a_gap_of_exactly_the_bound_is_no_flag_and_a_lucky_class_hides_none():
    counts = {"a": (900, 100, 200, 800), "b": (900, 100, 300, 700), "c": (900, 100, 400, 600)}
    result = distrep.audit(
        from_counts(counts | {"lucky": (180, 19, 0, 1)}), attribute="group", **COLUMNS
    )
    gaps = {name: one.gaps["tpr"] for name, one in classes_of(result, "group").items()}
    assert [gaps[name].verdict for name in "bc"] == ["cannot tell", "flagged"]
    assert (gaps["c"].against, gaps["c"].gap) == ("a", pytest.approx(0.2))


@pytest.mark.parametrize("kind", audit_errors.KINDS)
def test_classes_that_are_treated_alike_are_seldom_flagged(kind):
    assert audit_errors.false_flags(kind, [300, 60, 20], True, 60, seed=1) <= 0.05


def test_many_small_classes_with_rare_errors_are_seldom_flagged():
    assert audit_errors.false_flags("binary", [3000] + [15] * 20, False, 40, 1, rare=True) <= 0.05


def test_a_ratio_of_seven_tenths_is_nearly_always_flagged():
    assert audit_errors.power(60, seed=1) >= 0.9


@pytest.mark.parametrize(
    ("few", "reason"),
    [((1, 22), "too few cases show it for the number of tests"), ((8, 22), "Chance could put it")],
)
def test_cannot_tell_gives_its_true_reason(few, reason):
    result = screen({f"c{k}": (120, 300) for k in range(12)} | {"few": few})
    one = classes_of(result, "group")["few"]
    assert (one.verdict, one.intervals["impact_ratio"][1] < 0.8) == ("cannot tell", few[0] == 1)
    assert reason.lower() in one.reason
    assert reason in report_of(result)


@pytest.mark.parametrize(
    ("later", "words"),
    [
        ({"b": (2, 10)}, "“b”, flagged then, can no longer be judged"),
        ({"b": (0, 9), "c": (150, 300)}, "“b”, flagged then, can no longer be judged"),
        ({"c": (150, 300)}, "“b”, flagged then, can no longer be judged"),
        ({"b": (250, 500)}, "the flag is gone for “b”"),
    ],
)
def test_a_flag_is_gone_only_if_the_class_now_passes(tmp_path, later, words):
    screen({"a": (250, 500), "b": (50, 200)}, out=tmp_path)
    assert words in report_of(screen({"a": (250, 500)} | later, out=tmp_path))


def month(out, taken, **options):
    try:
        return screen({"a": (250, 500), "b": (taken, 500)}, out=out, fail_on_flag=True, **options)
    except distrep.ResultRejected:
        return None


def test_a_rejected_audit_is_history_too(tmp_path):
    third = [month(tmp_path, taken) for taken in (250, 140, 250)][-1]
    assert (third.summary.previous.rejected, third.summary.previous.lifted) == (True, ["b"])
    assert re.search("Since the rejected audit of .*, the flag is gone for “b”", report_of(third))


def test_the_trend_outlasts_pruning_and_holds_twelve_periods_with_the_rejected(tmp_path):
    taken = [250, 245, *range(100, 170, 10), 240, 235, 230, 225, 250]
    for k, count in enumerate(taken, 1):
        last = month(tmp_path, count, period=f"2026-W{k}", keep=1)
    trend = last.summary.trend
    assert [p.period for p in trend] == [f"2026-W{k}" for k in range(3, 15)]
    assert [p.values["group"]["b"] for p in trend] == pytest.approx([n / 250 for n in taken[2:]])
    assert [p.rejected for p in trend] == [n < 200 for n in taken[2:]]
    assert "Impact ratio over time" in report_of(last)


def test_a_period_orders_audits_by_their_data(tmp_path):
    january, march, february = (month(tmp_path, 250 - k, period=f"2026-0{k}") for k in (1, 3, 2))
    assert february.summary.previous.run == january.id
    assert AuditResult.latest(Folder.at(str(tmp_path))).id == march.id
    corrected = month(tmp_path, 240, period="2026-03")
    assert corrected.summary.previous.run == february.id
    assert [p.values["group"]["b"] for p in corrected.summary.trend] == [0.996, 0.992, 0.96]
    with pytest.raises(distrep.InputError, match="year first"):
        month(tmp_path, 250, period="March 2026")


def test_periods_are_ordered_by_their_numbers_however_they_are_written(tmp_path):
    periods = ("2026.9", "2026.10", "2026-09", "2026/11")
    last = [month(tmp_path, 250, period=period) for period in periods][-1]
    assert [p.period for p in last.summary.trend] == ["2026-09", "2026.10", "2026/11"]
    assert last.summary.previous.period == "2026.10"


@pytest.mark.parametrize(
    ("values", "options", "name"),
    [
        (["low", "mid", "high"], {"positive": "low", "rest_negative": True}, "low"),
        (["Denied", "Approved"], {"positive": "denied", "favorable": 0}, "Approved"),
        (["No", "Yes"], {}, "Yes"),
        ([1, 2], {"positive": 2}, "2"),
    ],
)
def test_the_favourable_outcome_is_named_in_the_tables_own_words(values, options, name):
    table = pd.DataFrame({"g": ["a"] * 30 + ["b"] * 30, "p": np.resize(values, 60)})
    report = " ".join(
        report_of(distrep.audit(table, prediction="p", attribute="g", **options)).split()
    )
    assert f"{name} is the favourable prediction" in report


def test_the_class_table_is_written_as_parquet_and_as_csv():
    table = generated(2000).replace({"sex": {"F": "=1+1"}})
    result = distrep.audit(table, attribute="region+sex", csv=True, **COLUMNS)
    stored = result.table("classes").to_pandas()
    assert list(stored) == list(result.classes)
    assert stored.tpr_low.tolist() == result.classes.tpr_low.tolist()
    sheet = pd.read_csv(result.folder.path_of("classes.csv"))
    assert sheet.impact_ratio.tolist() == pytest.approx(stored.impact_ratio.tolist())
    assert "'=1+1" in sheet["class"].tolist()


@pytest.mark.parametrize("as_text", [False, True])
def test_a_searched_column_of_too_many_numbers_is_cut_into_ranges(as_text):
    random = np.random.default_rng(0)
    income = random.lognormal(10, 0.5, 150_000).round(2)
    table = pd.DataFrame({"income": income.astype(str) if as_text else income, "g": "a"})
    table["p"] = random.random(150_000) < np.where(income < np.quantile(income, 0.2), 0.3, 0.5)
    found = distrep.audit(table, prediction="p", search="g,income").summary.search.subgroups[0]
    assert found.conditions["income"].startswith("<")
    assert found.rows == (income < float(found.conditions["income"][1:])).sum()
    assert found.rows == pytest.approx(30_000, rel=0.2)


def test_the_report_of_adult_is_short_outside_its_appendix(adult):
    result = distrep.audit(adult, prediction="predicted", label="high_income", attribute="race+sex")
    page = result.folder.read("report.html").to_pybytes().decode()
    open_part, appendix = map(text_of, page.split('<details id="appendix">'))
    assert len(open_part.split()) < 2000
    assert all(topic in appendix for topic in ("Synthetic indices", "Treatment groups", "C_MAX"))


@pytest.mark.parametrize("races", [7, 16])
def test_the_sheet_prints_on_one_page_with_what_local_law_144_asks(browser, tmp_path, races):
    random = np.random.default_rng(0)
    names = [f"Native Hawaiian or Pacific Islander {k}" for k in range(races)]
    columns = {
        "sex": ["Female", "Male", "Nonbinary", None],
        "race": names,
        "p": [0, 1],
        "k": [0, 1],
    }
    table = pd.DataFrame({name: random.choice(values, 9000) for name, values in columns.items()})
    table = table.assign(s=random.normal(size=9000), p=table.p * (table.race != names[0]), w=1)
    table.loc[0, "race"] = "one alone"
    options = {"prediction": "p", "label": "p", "score": "s", "favorable": 1, "control": "k"}
    options |= {"attribute": "sex+race", "search": "race", "weight_column": "w", "out": tmp_path}
    distrep.audit(table, period="2026-10", **options)
    with pytest.raises(distrep.ResultRejected):
        distrep.audit(table, period="2026-11", fail_on_flag=True, **options)
    page = browser.new_page()
    page.goto(next(tmp_path.glob("rejected/*/report.html")).as_uri())
    sheet = page.locator(".sheet").inner_text()
    unknown = f"sex {table.sex.isna().sum():,}"
    assert all(fact in sheet for fact in ("2026-11", unknown, "Scoring rate", "Signature"))
    assert all(fact in sheet for fact in ("label p; weight w", "1 in no rate"))
    assert sheet.count("Nonbinary+") == 7 or races > 7
    page.evaluate("document.querySelectorAll('.sheet ~ *').forEach(part => part.remove())")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
    page.close()
