"""Agreement, its intervals and the error against known values, each against an obvious oracle."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrep.commands.evaluate.measures import Judges, agreements, error_removed, worth

values = st.integers(0, 4).map(float) | st.integers(-999, 999).map(lambda n: n / 7)


def agreement_of(rated):
    """From one user's (rating, score) pairs."""
    marks = [
        0.5 if s == t else float((r < q) == (s < t))
        for (r, s), (q, t) in combinations(rated, 2)
        if r != q
    ]
    return np.mean(marks) if marks else np.nan


@given(st.lists(st.lists(st.tuples(values, values), min_size=1, max_size=12), min_size=1))
def test_agreement_is_the_share_of_pairs_in_the_users_order(users):
    ratings, scores = np.concatenate(users).T
    found = agreements(np.array([len(rated) for rated in users]), ratings, scores)
    np.testing.assert_allclose(found, [agreement_of(rated) for rated in users], atol=1e-12)


def test_an_interval_allows_for_the_same_users_judging_every_split():
    random, hits = np.random.default_rng(0), 0
    for _ in range(400):
        # Each user has a lasting lean, so more splits of the same users add little.
        lean, group = random.normal(0, 1, 200), random.integers(0, 20, 200)
        judging = random.random((30, 200)) < 0.4
        counts = np.array([np.bincount(group, chosen, 20) for chosen in judging])
        sums = np.array([np.bincount(group, chosen * lean, 20) for chosen in judging])
        _, (low, high) = Judges(counts).mean(sums)
        hits += low <= 0 <= high
    assert 0.92 <= hits / 400 <= 0.98


def test_worth_is_read_off_the_curve_and_stops_at_its_ends():
    multiples, curve = np.array([0.5, 1, 4]), np.array([0.6, 0.64, 0.68])
    found = [worth(agreement, multiples, curve) for agreement in (0.5, 0.64, 0.66, 0.9)]
    assert found == pytest.approx([0.5, 1, 2, 4])


def test_the_interval_of_error_removed_holds_the_true_share():
    random = np.random.default_rng(0)
    errors = random.standard_normal((400, 2, 150))
    gains = [error_removed((0.6 * a + 0.2 * b) ** 2, a**2) for a, b in errors]
    true = 1 - np.hypot(0.6, 0.2)
    assert 0.92 <= np.mean([gain.interval[0] <= true <= gain.interval[1] for gain in gains]) <= 0.98
