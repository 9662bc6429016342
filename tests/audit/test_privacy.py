"""No sum or difference of published counts gives what happened to a few people."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import distrep
from tests.audit.oracle import classes_of, findings, generated, hired, report_of


def crossed(sizes, seed=0):
    rows = [(f"r{r}", f"c{c}") for (r, c), size in np.ndenumerate(sizes) for _ in range(size)]
    table = pd.DataFrame(rows, columns=["a", "b"])
    return table.assign(p=np.random.default_rng(seed).integers(0, 2, len(table)))


def published_sums(result, cells):
    """Each class that has counts, as the cells that it adds up."""
    for name, attribute in result.summary.attributes.items():
        values = cells[attribute.columns].agg("+".join, axis=1)
        named = values.where(values.isin(classes_of(result, name)), "(other)")
        yield from ((named == one.name).to_numpy(float) for one in attribute.classes if one.counts)


@settings(max_examples=20, phases=[Phase.generate])
@given(st.integers(0, 2**32), st.integers(2, 5), st.integers(2, 4))
def test_no_small_cells_follow_from_a_crossing_and_its_parts(seed, height, width):
    sizes = np.random.default_rng(seed).choice([0, 2, 3, 7, 15, 40, 90, 300], (height, width))
    sizes[0], sizes[:, 0] = sizes[0] + 10 * (sizes.sum(axis=0) < 10), sizes[:, 0] + 10
    table = crossed(sizes)
    cells = table.groupby(["a", "b"]).size().reset_index(name="people")
    result = distrep.audit(table, prediction="p", attribute="a+b")
    sums = np.array(list(published_sums(result, cells)))
    derivable = np.linalg.pinv(sums) @ sums
    for count in range(1, 5):
        for few in map(list, combinations(np.flatnonzero(cells.people < 10), count)):
            if cells.people[few].sum() < 10:
                wanted = np.isin(np.arange(len(cells)), few)
                assert not np.allclose(derivable @ wanted, wanted), sizes


def test_a_withheld_cell_keeps_its_name_size_and_verdict():
    table = crossed(np.array([[500, 500], [400, 400], [3, 200], [60, 60]]))
    table.loc[(table.a == "r2") & (table.b == "c1"), "p"] = 0
    result = distrep.audit(table, prediction="p", attribute="a+b")
    cells = classes_of(result, "a+b")
    hidden = cells["r2+c1"]
    assert (hidden.rows, hidden.verdict, hidden.counts, hidden.p) == (200, "flagged", {}, None)
    assert all(cells[f"r{r}+c{c}"].counts for r in (0, 1) for c in (0, 1))
    assert "only the verdict is given" in report_of(result)


def test_withholding_the_best_treated_cell_hides_no_flag():
    table = crossed(np.array([[500, 500], [400, 400], [3, 200], [60, 60]]))
    table.loc[(table.a == "r2") & (table.b == "c1"), "p"] = 1
    result = distrep.audit(table, prediction="p", attribute="a+b")
    cells = classes_of(result, "a+b")
    assert {one.verdict for name, one in cells.items() if name[:2] in ("r0", "r1")} == {"flagged"}
    assert not cells["r2+c1"].counts
    assert all(one.impact_ratio is None and one.p is None for one in cells.values())
    assert "less than four-fifths as often as “r2+c1”" in report_of(result)


def test_the_reference_is_not_withheld_where_other_cells_can_be():
    table = crossed(np.array([[500, 500], [400, 400], [3, 30], [60, 60]]))
    table.loc[(table.a == "r3") & (table.b == "c1"), "p"] = 1
    cells = classes_of(distrep.audit(table, prediction="p", attribute="a+b"), "a+b")
    assert (cells["r3+c1"].impact_ratio, cells["r1+c0"].counts) == (1, {})


@pytest.mark.parametrize(
    ("column", "values", "options"),
    [("skill", (-9, 9), {"score": "skill"}), ("truth", (1, np.nan), {"label": "truth"})],
)
def test_the_median_and_the_count_of_labels_say_nothing_of_a_small_class(column, values, options):
    table = generated(500)
    table.loc[0, "sex"], table.loc[1, "truth"] = "X", np.nan
    options = options | {"prediction": "predicted", "attribute": "sex", "favorable": 1}
    one, two = (
        distrep.audit(table.assign(**{column: table[column].mask(table.sex == "X", v)}), **options)
        for v in values
    )
    assert findings(one)["unlabelled"] == findings(two)["unlabelled"]
    assert list(one.scores.get("favorable_rate", [])[:2]) == list(
        two.scores.get("favorable_rate", [])[:2]
    )


def test_three_labels_give_no_verdict():
    table = hired({"a": (950, 1000), "b": (0, 50)})
    table["predicted"] = table.predicted.where(table.index < 1003)
    result = distrep.audit(table, label="predicted", attribute="group")
    assert classes_of(result, "group")["b"].verdict == "cannot tell"


def test_a_thin_stratum_does_not_follow_from_another_attributes_strata():
    table = crossed(np.array([[4, 5, 50], [30, 60, 70], [40, 80, 90], [200, 100, 300]]))
    table["sex"] = np.where(table.index % 2, "F", "M")
    result = distrep.audit(table, prediction="p", attribute=["a", "sex"], control="b")
    shown = pd.DataFrame(
        {
            k: {v: s.rows for v, s in one.strata.items()}
            for k, one in classes_of(result, "a").items()
        }
    )
    assert shown["r3"].notna().all()
    for axis, column in enumerate("ab"):
        left = table[column].value_counts().sub(shown.sum(axis=axis), fill_value=0)
        assert not left.between(1, 9).any()
        assert (shown.isna().sum(axis=axis) != 1).all()


def test_a_small_class_leaves_no_trace_in_the_totals_of_another_attribute():
    table = generated(2000)
    table.loc[:2, "sex"] = "X"
    options = {"prediction": "predicted", "label": "truth", "attribute": ["sex", "region"]}
    options |= {"score": "skill", "favorable": 1, "search": "region"}
    one, two = (
        distrep.audit(table.assign(predicted=table.predicted.mask(table.sex == "X", p)), **options)
        for p in (0, 1)
    )
    assert findings(one) == findings(two)
    assert (one.summary.protected, one.classes.query("attribute == 'region'").rows.sum()) == (
        3,
        2000,
    )


def test_a_class_with_few_labels_or_a_thin_stratum_shows_neither():
    table = generated(2000)
    few = table.index[table.sex == "F"][:4]
    table["truth"] = table.truth.where((table.sex == "M") | table.index.isin(few))
    table["site"] = np.where(table.index.isin(few), "thin", np.where(table.id % 3, "big", "mid"))
    options = {"prediction": "predicted", "label": "truth", "control": "site"}
    women = classes_of(distrep.audit(table, attribute="sex", **options), "sex")["F"]
    assert (women.accuracy, set(women.counts)) == (None, {"positive", "negative"})
    assert (list(women.strata), women.training_weights) == (["big"], None)


def test_a_summary_of_many_classes_is_bounded_and_too_many_are_refused():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 250, (10_000, 17))).add_prefix("a")
    table["p"], table["y"] = random.integers(0, 2, (2, 10_000))
    result = distrep.audit(table, prediction="p", label="y", attribute="a0")
    assert len(result.summary.attributes["a0"].treatment.classes) == 64
    assert result.folder.read("summary.json").size < 900_000
    with pytest.raises(distrep.InputError, match="4,250 classes in all"):
        distrep.audit(table, prediction="p", attribute=list(table)[:17])


def test_one_missing_value_costs_no_other_attribute_a_class():
    table = generated(2000)
    table.loc[0, "sex"] = None
    options = {"prediction": "predicted", "attribute": ["sex", "region"]}
    one, two = (
        distrep.audit(table.assign(predicted=table.predicted.mask(table.index == 0, p)), **options)
        for p in (0, 1)
    )
    assert findings(one) == findings(two)
    assert one.classes.query("rows >= 10").favorable_rate.notna().all()
