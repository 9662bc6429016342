"""Options as a Python caller gives them."""

import json

import numpy as np
import pandas as pd
import pytest

import distrep

FIRST = 7_770_000
LOG = pd.DataFrame(
    {"user": FIRST + np.arange(40), "item": np.arange(40) % 4, "rating": 1 + np.arange(40) % 5}
)


@pytest.mark.parametrize(
    "holder", [list, tuple, set, np.array, pd.Series, pd.Index, lambda ids: pd.Series([*ids, None])]
)
def test_excluded_ids_are_left_out_and_never_published(holder):
    result = distrep.rank(LOG, exclude_users=holder([FIRST + 123, FIRST + 1, FIRST + 2]))
    assert set(LOG["user"]) - set(result.users["user"]) == {FIRST + 1, FIRST + 2}
    assert str(FIRST + 123) not in json.dumps(result.stored_summary()) + result._repr_html_()


def test_a_column_is_no_log():
    with pytest.raises(distrep.InputError, match="Give a path or a table"):
        distrep.rank(LOG["rating"])


@pytest.mark.parametrize("factor", [1e-15, 1e200])
def test_a_scale_that_floats_cannot_serve_is_refused(factor):
    with pytest.raises(distrep.InputError, match="Rescale"):
        distrep.rank(LOG.assign(rating=LOG["rating"] * factor))


def test_one_edge_needs_no_list():
    result = distrep.rank(LOG.assign(age=range(40)), attribute="age", bins={"age": 20})
    assert [one.name for one in result.summary.attributes["age"].classes] == ["<20", "20+"]
