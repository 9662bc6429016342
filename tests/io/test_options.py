"""Weights, --since, further columns and side tables."""

import numpy as np
import pyarrow as pa
import pytest

import distrep
from distrep.io.inputs.log import LogInput, find_item_columns
from distrep.io.inputs.predictions import Predictions
from distrep.io.inputs.side_tables import read_side_table
from distrep.io.inputs.table import Store
from distrep.io.settings import LogSettings, PredictionSettings
from tests.io.logs import RATINGS, as_table, batches, opened, read, refusal, write
from tests.io.test_formats import MOVIELENS


def weighted(cells, **options):
    log = pa.table(
        {
            "user": range(len(cells)),
            "item": ["a"] * len(cells),
            "rating": [3] * len(cells),
            "w": cells,
        }
    )
    [batch] = batches(opened(log, weight_column="w", **options).ratings)
    return batch.columns["weight"].tolist(), batch.tally.skipped


def test_weights_are_numbers_from_zero_up():
    assert weighted(["2,5", "0", "-1", "", "heavy"]) == ([2.5, 0], {"unusable_number": 3})


def test_values_may_stand_for_weights():
    assert weighted(["Yes", " no", None], weights="yes=2,no=1") == ([2, 1], {"unusable_number": 1})
    assert weighted([True, False], weights={True: 3, False: 1}) == ([3, 1], {})
    with pytest.raises(distrep.InputError, match=r"'maybe'.*--weights"):
        weighted(["yes", "maybe"], weights="yes=2")


def test_since_keeps_the_ratings_from_its_moment_on():
    moment = sorted(rating.time for rating in RATINGS)[20]
    found, tally = read(as_table(), since=moment)
    assert found == [(str(r.user), r.item, r.rating) for r in RATINGS if r.time >= moment]
    assert tally.skipped == {"before_since": 20}


def test_sequence_numbers_are_on_no_calendar():
    log = pa.table({"user": [1, 1], "item": [1, 1], "rating": [1, 2], "time": [1, 2]})
    assert (opened(log).ticks_per_second, opened(as_table()).ticks_per_second) == (None, 10**6)
    assert "sequence numbers" in refusal(log, since="2025-01-01")


def test_columns_of_the_items_table(tmp_path):
    for name, content in MOVIELENS["1M"].items():
        write(tmp_path / name, content)
    settings = LogSettings.parse({"ratings": tmp_path})
    assert find_item_columns(settings, {}, ["Genres", "age"]) == ["Genres"]
    [batch] = batches(LogInput(settings, Store({}), ["Genres"]).titles)
    assert batch.columns["Genres"].to_pylist() == ["Comedy|Romance"]


def test_rows_with_no_label_or_score_are_kept():
    table = pa.table({"y": ["bad", None, "good"], "p": [1, 0, 1], "s": [0.5, 0.1, None]})
    options = {"table": table, "label": "y", "prediction": "p", "label_positive": "good"}
    cases = Predictions(PredictionSettings.parse(options), Store({}), {"score": "s"}).cases
    [batch] = batches(cases)
    assert batch.prediction.tolist() == batch.labelled.tolist() == [True, False, True]
    assert batch.label.tolist() == [False, False, True]
    np.testing.assert_array_equal(batch.numbers["score"], [0.5, 0.1, np.nan])


@pytest.mark.parametrize(
    ("text", "rows"), [("", []), ("Item;truth\n", []), ("item;truth\n7;2,5\n", [("7", "2,5")])]
)
def test_a_side_table(tmp_path, text, rows):
    table, _ = read_side_table(str(write(tmp_path / "t", text)), "truth", ["truth"], {})
    assert [tuple(row.values()) for row in table.to_pylist()] == rows
