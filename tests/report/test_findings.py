"""The sentences must say what the figures say, whichever way those fall."""

import subprocess
import sys

import pyarrow as pa
import pytest

import distrep
from tests.report import samples
from tests.report.samples import HOSTILE_ATTRIBUTE, HOSTILE_CLASSES
from tests.report.sentences import findings


def gap(dr, effect, p):
    return {"dr": dr, "dr_interval": None, "effect": effect, "p": p, "p_adjusted": p}


@pytest.fixture
def two_classes(run_of):
    """Gives the findings of a ranking with two classes, whose figures the test sets."""

    def find(means, before, after=None, by="quantile"):
        summary = run_of("rank").stored_summary()
        attribute = summary["attributes"][HOSTILE_ATTRIBUTE]
        del attribute["classes"][2:]
        for group, name, mean in zip(attribute["classes"], "AB", means, strict=True):
            group["class"], group["before"]["mean"] = name, mean
        attribute["pairs"] = [{"a": "A", "b": "B", "before": before, "after": after or before}]
        summary["harmonization"]["by"] = by
        return findings(summary)

    return find


@pytest.mark.parametrize(
    ("means", "before", "low", "high"),
    [((0.72, 0.8), gap(-0.08, 0.3, 1e-9), "A", "B"), ((0.8, 0.72), gap(0.08, 0.7, 1e-9), "B", "A")],
)
def test_the_class_with_less_say_is_named_whichever_comes_first(
    two_classes, means, before, low, high
):
    first = two_classes(means, before)[0]
    assert f"raters in “{low}” get 10.0% less say than those in “{high}”" in first
    assert f"0.7200 for “{low}” and 0.8000 for “{high}”" in first
    assert "higher 30.0% of the time" in first
    assert first.index("a medium effect") < first.index("p < 0.001")


def test_a_gap_within_chance_is_not_called_less_say(two_classes):
    first, *rest = two_classes((0.72, 0.8), gap(-0.08, 0.3, 0.2))
    assert "may be real or may be chance" in " ".join(rest)
    assert "no class is shown to get less say" in first
    assert "cannot be told apart (p = 0.200)" in first


def test_equal_means_do_not_hide_that_classes_can_still_be_told_apart(two_classes):
    found = two_classes((0.72, 0.8), gap(-0.08, 0.3, 1e-9), gap(0, 0.58, 1e-4), by="moments")
    assert "a small difference between classes remains" in found[1]
    assert "58.0% of the time" in found[1]
    assert "--harmonize-by quantile" in found[1]


@pytest.mark.parametrize(
    ("ranks_before", "sentence"),
    [
        (range(1, 11), "left the top 10 as it was"),
        ([2, 1, *range(3, 11)], "kept the same top 10, in another order"),
        ([*range(1, 10), 11], "brought 1 new item into the top 10"),
    ],
)
def test_the_change_at_the_top_of_the_ranking(run_of, ranks_before, sentence):
    summary = run_of("rank").stored_summary()
    for item, rank in zip(summary["ranking"]["top"], ranks_before, strict=False):
        item["rank_before"] = rank
    assert sentence in " ".join(findings(summary))


def test_the_planted_disparities_lead(run_of):
    victim = f"“{HOSTILE_CLASSES[0]}”"
    assert f"raters in {victim} get" in findings(run_of("rank").summary)[0]
    assert f"{victim} gets the favourable prediction less" in findings(run_of("audit").summary)[0]


def test_an_unfavourable_prediction_turns_the_finding_round():
    first = findings(samples.audit(samples.cases(), favorable=0).summary)[0]
    assert f"as often as “{HOSTILE_CLASSES[0]}”" in first
    assert "favourable prediction (0)" in first


@pytest.mark.parametrize(("classes", "doubted"), [(2, False), (40, True)])
def test_one_gap_is_doubted_when_it_is_the_widest_of_many(classes, doubted):
    # 70 against 45 of 100 has p = 0.0003: clear for one pair, but not for 780.
    right = [70, 45, *[57] * (classes - 2)]
    table = pa.table(
        {
            HOSTILE_ATTRIBUTE: [str(k) for k in range(classes) for _ in range(100)],
            "prediction": [int(row < hits) for hits in right for row in range(100)],
            "label": [1] * (100 * classes),
        }
    )
    errors = findings(samples.audit(table).summary)[1]
    assert "70.0% of positive cases are predicted positive for “0”, against 45.0% for “1”" in errors
    assert ("could be chance" in errors) == doubted


def test_a_gap_closed_by_construction_is_not_sold_as_a_result():
    found = " ".join(findings(samples.complete(samples.cases()).summary))
    assert "by construction" in found
    assert "was not tested" in found


def test_movielens_by_age(shared_data):
    run = distrep.rank(shared_data / "ml-1m", harmonize="age", harmonize_by="moments")
    less_say, harmonized = findings(run.summary)[:2]
    assert "raters in “<18” get 1.8% less say than those in “56+”" in less_say
    assert "no two classes can be told apart" in harmonized
    assert "from 0.0164 to" in harmonized


def test_compas_by_race(shared_data):
    run = distrep.audit(
        shared_data / "compas",
        attribute="race",
        prediction="decile_score",
        threshold=5,
        label="two_year_recid",
        favorable=0,
    )
    found = " ".join(findings(run.summary))
    assert "“African-American” gets the favourable prediction (under 5) in 42.4% of 3,175" in found
    assert "2 treatment groups" in found


def test_rows_set_aside_are_told_but_older_ratings_are_no_loss(run_of):
    summary = run_of("rank").stored_summary()
    summary["input"] |= {"rows": 1000, "used": 880, "skipped": {"superseded": 100, "no_user": 20}}
    assert findings(summary)[-1] == "20 rows (2.0%) were left out: 20 no user."


def test_findings_load_no_chart_library():
    script = "import sys, distrep.report.findings; print('lets_plot' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
