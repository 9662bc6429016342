"""Our own kernel for τ-b agrees with SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from distrep.ranking.kendall import kendall_taus


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=2))
def test_kendalls_tau_is_scipys(pairs):
    x, y = np.array(pairs, float).T
    expected = stats.kendalltau(x, y).statistic
    assert kendall_taus(x, [y]) == [None if np.isnan(expected) else pytest.approx(expected)]
