"""Predictions and labels, however they are spelled."""

import pyarrow as pa
import pytest

import distrep
from distrep.io.inputs.predictions import Predictions
from distrep.io.inputs.table import Store
from distrep.io.settings import PredictionSettings
from distrep.io.tally import Tally
from tests.io.logs import batches, refusal, write

OPTIONS = {"prediction": "p", "label": "y", "attribute": "group", "min_class_size": 1}
OPTIONS["favorable"] = 1
PREDICTED, TRUE = [1, 1, 0, 0, 1, 1], [1, 1, 1, 0, 0, 0]


def table_of(p=PREDICTED, y=TRUE, group=None):
    return pa.table({"group": group or ["a"] * len(p), "p": p, "y": y})


def audited(table, **options):
    return distrep.audit(table, **OPTIONS | options).stored_summary()["attributes"]["group"]


def refused(table, **options):
    return refusal(table, distrep.audit, **OPTIONS | options)


def spelled(flags, no, yes):
    return [yes if flag else no for flag in flags]


@pytest.mark.parametrize(
    ("no", "yes", "positive"),
    [
        (False, True, None),
        ("false", "TRUE", None),
        (" No", "yes ", None),
        (-1, 1, None),
        (0.0, 1.0, None),
        ("0,0", "1,0", None),
        ("No", "Sí", "sí"),
        (1, 2, 2),
        (1, 0, 0),
        (True, False, False),
    ],
)
@pytest.mark.parametrize("in_text", [False, True])
def test_outcomes_in_any_spelling(tmp_path, no, yes, positive, in_text):
    table = table_of(spelled(PREDICTED, no, yes), spelled(TRUE, no, yes))
    if in_text:
        table = write(tmp_path / "t.csv", table.to_pandas().to_csv(sep=";").encode("latin-1"))
    [found] = audited(table, positive=positive)["classes"]
    assert (found["tpr"], found["fpr"], found["ppv"]) == pytest.approx((2 / 3, 2 / 3, 1 / 2))


def test_positive_may_be_for_the_label_alone():
    [found] = audited(table_of(y=spelled(TRUE, "good", "bad")), positive="bad")["classes"]
    assert found["independence"] == pytest.approx(4 / 6)
    assert found["tpr"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("labels", "positive", "words"),
    [
        ([0, 1, 2], None, "over two values"),
        ([0, 1, -1], None, "over two values"),
        (["yes", "no", "maybe"], None, "'maybe'"),
        (["Sí", "No", "Potser"], "Sí", "over two values"),
        (["Sí", "No", "No"], None, "--positive"),
        (["Sí", "No", "No"], "Si", "--positive"),
        (["No", "No", "No"], "Sí", "--positive"),
        ([0, 1, 1], "yes please", "--positive"),
    ],
)
def test_labels_that_are_not_two_outcomes(labels, positive, words):
    assert words in refused(table_of([0, 1, 1], labels), positive=positive)


@pytest.mark.parametrize("scores", [[0.4, 0.6], [0.4, 0.4], [1, 7], [n / 999 for n in range(999)]])
def test_scores_need_a_threshold(scores):
    assert "--threshold" in refused(table_of(scores, [1] * len(scores)))


@pytest.mark.parametrize(
    ("scores", "threshold"),
    [
        ([0.4, 0.5, 0.6], 0.5),
        ([".4", "0,5", "6e-1"], 0.5),
        (pa.array([0.6, 0.7, 0.8], pa.float32()), 0.7),
        (["40%", "50 %", "60%"], 0.5),
    ],
)
def test_a_score_at_the_threshold_is_positive(scores, threshold):
    table = table_of(scores, [0, 1, 1])
    if "%" in str(scores[0]):  # Whether the threshold is 0.5 or 50 would be a guess.
        assert "not a number" in refused(table, threshold=threshold)
    else:
        [found] = audited(table, threshold=threshold)["classes"]
        assert (found["tpr"], found["fpr"], found["accuracy"]) == (1, 0, 1)


def test_what_is_undefined_is_null():
    found = audited(table_of([1, 0, 1, 0], [1, 1, 1, 0], ["a", "a", "b", "b"]))
    only_positive = found["classes"][0]
    assert (only_positive["fpr"], only_positive["tpr"]) == (None, 0.5)
    assert found["indices"]["maxmin"]["fpr"] is None
    assert found["indices"]["maxmin"]["tpr"] == 0.5


def test_no_positive_predictions():
    found = audited(table_of([0] * 4, [1, 0, 1, 0], ["a", "a", "b", "b"]))
    rates = [(c["independence"], c["tpr"], c["impact_ratio"]) for c in found["classes"]]
    assert rates == [(0, 0, None)] * 2


def test_no_label():
    found = audited(table_of([1, 1, 1, 0], [0] * 4, ["a", "a", "b", "b"]), label=None)
    rates = [(c["independence"], c["impact_ratio"], c["tpr"]) for c in found["classes"]]
    assert rates == [(1, 1, None), (0.5, 0.5, None)]
    assert found["completeness"]["max"] is not None


def test_whole_rows_have_one_schema_with_natural_types(tmp_path):
    write(tmp_path / "a.csv", "group;p;zip;x;n\n" + "a;1;10115;1;1\n" * 3000 + "a;0;01067;2,5;\n")
    write(tmp_path / "k=7/b.csv", "n,p,group\nNULL,1,b\n")
    settings = PredictionSettings.parse({"table": tmp_path, "prediction": "p"})
    predictions = Predictions(settings, Store({}), {}, survey=True)
    cases = predictions.with_rows(sum((one.tally for one in batches(predictions.cases)), Tally()))
    rows = pa.concat_tables(batch.rows for batch in batches(cases)).to_pylist()
    assert rows[-3:] == [
        {"group": "a", "p": 1, "zip": "10115", "x": 1.0, "n": 1, "k": None},
        {"group": "a", "p": 0, "zip": "01067", "x": 2.5, "n": None, "k": None},
        {"group": "b", "p": 1, "zip": None, "x": None, "n": None, "k": 7},
    ]
