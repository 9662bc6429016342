"""All rows' figures, less the labelled rows', must not give those of a few rows with no label."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import distrep
from tests.audit.oracle import classes_of, findings, report_of, write_parts
from tests.audit.test_disclosure import lopsided, solvable

KINDS = ["binary", "multiclass", "regression"]


def people(cells, kind="binary"):
    """(labelled, unlabelled) rows for each sex and race. The model errs more often for F."""
    rows = [(*cell, k < n) for cell, (n, more) in cells.items() for k in range(n + more)]
    table = pd.DataFrame(rows, columns=["sex", "race", "labelled"])
    random = np.random.default_rng(0)
    label = random.integers(0, 2, len(table))
    is_wrong = random.random(len(table)) < np.where(table.sex == "F", 0.4, 0.1)
    step = 7 if kind == "regression" else 1
    table["p"], table["y"] = step * (label ^ is_wrong), np.where(table.labelled, step * label, None)
    return table.astype({"y": float}).assign(s=random.random(len(table)))


def audit(table, kind="binary", attribute="sex", **options):
    return distrep.audit(
        table, kind=kind, prediction="p", label="y", attribute=attribute, **options
    )


def sum_of_unlabelled_predictions(one, labelled, kind):
    """What subtraction gives a reader who knows the size of a class and of its labelled part."""
    if kind == "binary":
        return one.favorable_rows - one.counts["tp"] - one.counts["fp"]
    if kind == "multiclass":
        counted = one.counts["labelled"] + one.counts["unlabelled"]
        return one.rate("rate[1]") * counted - sum(row["1"] for row in one.confusion.values())
    counted = one.counts["labelled"] + one.counts["unlabelled"]
    return one.mean_prediction * counted - (one.bias + one.bias / one.relative_bias) * labelled


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("minimum", "tells"), [(1, True), (10, False)])
def test_subtraction_does_not_give_the_prediction_of_one_unlabelled_row(kind, minimum, tells):
    table = people({"FA": (9999, 1), "MA": (5000, 0)}, kind)
    table.loc[9999, "p"] = table.p.max()
    women = classes_of(audit(table, kind, min_class_size=minimum), "sex")["F"]
    solved = sum_of_unlabelled_predictions(women, 9999, kind)
    assert solved == pytest.approx(table.p.max() * tells, abs=1e-6)


@pytest.mark.parametrize(("minimum", "tells"), [(1, True), (10, False)])
def test_subtraction_does_not_give_the_score_of_one_unlabelled_row(minimum, tells):
    table = people({"FA": (999, 1), "MA": (500, 0)})
    result = audit(table, score="s", favorable=1, min_class_size=minimum)
    score = classes_of(result, "sex")["F"].scores["s"]
    labelled = 999 * score.calibration_gap + table.y[:999].sum()
    assert score.mean * score.rows - labelled == pytest.approx(table.s[999] * tells, abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("cells", "left_out"),
    [
        ({"FA": (9999, 1), "MA": (5000, 0)}, {"FA"}),
        # The one row is of a small class, or its going leaves another class with a few.
        ({"FA": (5000, 0), "MA": (5000, 0), "FB": (15, 1), "MB": (15, 0)}, {"FB"}),
        ({"FA": (900, 8), "MA": (900, 40), "FB": (300, 3), "MB": (300, 0)}, {"FA", "FB"}),
        # Every class has over ten, but those of F and of A differ by one.
        ({"FA": (900, 12), "MA": (900, 0), "FB": (900, 1), "MB": (900, 12)}, {"FB"}),
        ({"FA": (900, 12), "MA": (900, 0), "FB": (900, 0), "MB": (900, 12)}, set()),
    ],
)
def test_leaving_a_few_unlabelled_rows_out_costs_no_figure_or_verdict(cells, left_out, kind):
    table = people(cells, kind)
    is_out = ~table.labelled & (table.sex + table.race).isin(left_out)
    found = audit(table, kind, ["sex", "race"])
    exact = audit(table[~is_out], kind, ["sex", "race"], min_class_size=1)
    sizes = ["rows", "completeness"]
    pd.testing.assert_frame_equal(*(one.classes.drop(columns=sizes) for one in (found, exact)))
    assert found.summary.protected == is_out.sum()
    assert found.summary.unlabelled == (~table.labelled).sum()
    assert "flagged" in {gap.verdict for gap in classes_of(found, "sex")["F"].gaps.values()}


def test_no_figure_depends_on_a_row_that_is_left_out_or_on_the_layout(tmp_path):
    table = people({"FA": (900, 1), "MA": (900, 0), "FB": (300, 0), "MB": (300, 0)})
    options = {"attribute": "sex+race", "search": "sex,race", "control": "race"}
    one = audit(table.assign(p=table.p.where(table.labelled, 0)), **options)
    other = table.assign(p=table.p.where(table.labelled, 1))
    assert findings(one) == findings(audit(write_parts(other, tmp_path / "t", 3, 0), **options))
    assert one.summary.search.subgroups[0].rate
    assert "1 row entered no rate" in report_of(one)


@pytest.mark.parametrize("many_cells", [False, True])
def test_a_small_class_keeps_its_refusals_and_its_flag(many_cells, monkeypatch):
    """Only approved loans get a label. Without its nine refusals, B would be approved always."""
    if many_cells:
        monkeypatch.setattr("distrep.commands.audit.publication._MOST_CELLS", 1)
    table = people({"FA": (2000, 0), "MA": (2000, 0), "FB": (11, 9)})
    result = audit(table.assign(p=1 * table.labelled), attribute=["sex", "race"], label_positive=1)
    small = classes_of(result, "race")["B"]
    assert (small.favorable_rate, small.verdict, result.summary.protected) == (0.55, "flagged", 0)
    assert (small.accuracy, small.counts) == (None, {"positive": 11, "negative": 9})
    assert small.gaps["accuracy"].verdict == "cannot tell"
    assert "some figures are withheld for “B”" in report_of(result)


def test_a_small_class_with_few_unlabelled_rows_costs_no_other_attribute_a_class():
    cells = {"FA": (2000, 90), "MA": (3000, 90), "FB": (100, 20), "MB": (100, 20), "MC": (40, 4)}
    classes = audit(people(cells), attribute=["race", "sex"]).classes
    assert list(classes["class"][classes.accuracy.isna()]) == ["B", "C"]
    assert classes.favorable_rate.notna().all()
    assert classes.accuracy_verdict.notna().all()


def test_a_few_scores_among_many_unlabelled_rows_are_not_given():
    table = people({"FA": (500, 50), "MA": (500, 0)})
    table.loc[501:549, "s"] = np.nan
    women, men = classes_of(audit(table, score="s", favorable=1), "sex").values()
    assert women.scores["s"].mean == pytest.approx(table.s[:550].mean())
    assert (women.scores["s"].calibration_gap, women.scores["s"].calibration) == (None, [])
    assert women.accuracy
    assert men.scores["s"].calibration


def classes_with_rows(summary, table):
    for attribute in summary.attributes.values():
        values = table[attribute.columns].agg("+".join, axis=1)
        values = values.where(values.isin([c.name for c in attribute.classes]), "(other)")
        yield from ((one, (values == one.name).to_numpy()) for one in attribute.classes)


def counted_rows(summary, table):
    """The reader finds the cells whose unlabelled rows were left out from the classes' counts."""
    cells = (table.a + table.b).where(~table.labelled)
    classes = [(one, rows) for one, rows in classes_with_rows(summary, table) if one.counts]
    for chosen in product([False, True], repeat=cells.nunique()):
        kept = ~cells.isin(cells.dropna().unique()[list(chosen)]).to_numpy()
        if (~kept).sum() == summary.protected and all(
            sum(one.counts.values()) == (rows & kept).sum() for one, rows in classes
        ):
            return table[kept]
    raise AssertionError("No cells account for the protected rows.")


@pytest.mark.parametrize("seed", range(8))
def test_no_few_predictions_can_be_solved_for_where_labels_are_missing(seed):
    table = lopsided(seed)
    table["labelled"] = np.random.default_rng(seed).random(len(table)) > 0.06
    result = audit(table.assign(y=table.y.where(table.labelled)), attribute="a+b", control="k")
    table, sets = counted_rows(result.summary, table), []
    for one, rows in classes_with_rows(result.summary, table):
        sets += [rows] * bool(one.counts) + [rows & table.labelled] * ("tp" in one.counts)
        sets += [rows & (table.k == k) for k in one.strata]
    assert result.classes.accuracy.notna().any()
    assert solvable(sets, table[["a", "b", "k", "labelled"]]) is None
