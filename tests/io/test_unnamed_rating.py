"""A rating column that has none of the usual names."""

import pandas as pd
import pytest

import distrep

IDS = {"user": ["a", "b"], "item": ["x", "x"]}


def test_the_only_column_of_levels_is_the_rating():
    log = pd.DataFrame({**IDS, "age": [8, 9], "weight_kg": [25.3, 31], "tastiness": [2, 4.5]})
    assert distrep.rank(log).items["mean"].tolist() == [3.25]


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"taste": [2, 4], "looks": [1, 3]}, "any of 'taste', 'looks'"),
        ({"quantity": [2, 4]}, "--rating-column"),
        ({"clicks": [20, 400], "tags": [["a"], []], "photo": [b"\xff", b"1"]}, "--rating-column"),
    ],
)
def test_any_doubt_is_a_message(columns, said):
    with pytest.raises(distrep.InputError, match=said):
        distrep.rank(pd.DataFrame({**IDS, **columns}))
