from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.cluster import DBSCAN

from distrep.commands.complete import filling as completion
from distrep.fairness import rates, synthetic, treatment
from distrep.fairness.cases import coding
from tests.audit.oracle import mean_distance

seeds = st.integers(0, 2**32)


@given(st.integers(1, 5000), st.floats(0, 1))
def test_wilson_intervals_are_scipys(trials, share):
    hits = round(trials * share)
    expected = binomtest(hits, trials).proportion_ci(method="wilson")
    found = rates.wilson(np.array(hits / trials), np.array(trials))
    assert found == pytest.approx((expected.low, expected.high), abs=1e-12)


@given(seeds, st.integers(2, 8))
def test_kmeans_is_the_best_of_all_splits(seed, classes):
    values = np.random.default_rng(seed).random(classes)
    splits = [np.array(side) for side in product([False, True], repeat=classes)][1:-1]
    best = min(splits, key=lambda s: s.sum() * values[s].var() + (~s).sum() * values[~s].var())
    assert synthetic.kmeans(values) == pytest.approx(
        abs(values[best].mean() - values[~best].mean())
    )


@given(seeds, st.integers(2, 20))
def test_dbscan_has_scikit_learns_clusters(seed, classes):
    values = np.random.default_rng(seed).random(classes) / 2
    labels = DBSCAN(eps=0.05, min_samples=1).fit_predict(values[:, None])
    means = [values[labels == label].mean() for label in set(labels)]
    assert synthetic.dbscan(values) == pytest.approx(mean_distance(means))


@pytest.mark.parametrize("gap", synthetic.GAPS.values())
def test_equal_values_have_no_gap(gap):
    assert gap(np.full(7, 0.1)) == 0


def test_rates_exactly_eps_apart_are_one_cluster():
    assert synthetic.dbscan(np.array([50, 55]) / 100) == 0


def flat(counts):
    return np.pad(counts.reshape(-1, 4), [(0, 0), (0, 2)])


def plain_groups(counts):
    """Each class's group, and those that lie in no other, as sets of classes."""
    vectors = {}
    for index, ((tn, fp), (fn, tp)) in enumerate(counts.tolist()):
        if tp + fn and fp + tn and tp + fp and tn + fn:
            n = tn + fp + fn + tp
            shares = [tp / (tp + fn), fp / (fp + tn), tp / (tp + fp), fn / (tn + fn)]
            vectors[index] = [(tp + fp) / n, *shares, (tp + tn) / n]
    vectors = {index: vector for index, vector in vectors.items() if len(set(vector)) > 1}
    close = np.atleast_2d(np.corrcoef(list(vectors.values()))) >= 0.9 - 1e-12
    groups = {frozenset(np.array(list(vectors))[row]) for row in close}
    return {group for group in groups if not any(group < other for other in groups)}


@given(seeds, st.sampled_from([2, 5, 12, 63, 64]))
def test_groups_are_those_that_lie_in_no_other(seed, classes):
    counts = np.random.default_rng(seed).integers(1, 900, (classes, 2, 2))
    candidates = treatment.group_of_each(treatment.correlation(treatment.vectors(flat(counts))))
    found = [frozenset(np.flatnonzero(row)) for row in treatment.reduce_by_inclusion(candidates)]
    assert len(found) == len(set(found))
    assert set(found) == plain_groups(counts)


def test_stability_is_that_of_a_plain_bootstrap():
    cells = [[60, 40, 20, 80], [6, 4, 2, 8], [90, 10, 60, 40], [9, 2, 5, 4]]
    counts = np.array(cells).reshape(-1, 2, 2)
    groups = sorted(plain_groups(counts), key=min)
    random, together, recurred = np.random.default_rng(5), np.zeros((4, 4)), np.zeros(len(groups))
    for _ in range(1000):
        drawn = [np.bincount(random.choice(np.repeat(range(4), c), sum(c)), None, 4) for c in cells]
        found = plain_groups(np.array(drawn).reshape(-1, 2, 2))
        together += [[any({a, b} <= group for group in found) for a in range(4)] for b in range(4)]
        recurred += [group in found for group in groups]
    members = np.array([[index in group for index in range(4)] for group in groups])
    pairs, wholes = treatment.stability(flat(counts), counts.sum(axis=(1, 2)), members)
    assert 0.2 < pairs[0, 1] < 0.95
    assert pairs == pytest.approx(together / 1000, abs=0.08)
    assert wholes == pytest.approx(recurred / 1000, abs=0.08)


@given(seeds, st.lists(st.sampled_from([0, 1, 7, 200, 70_000]), min_size=1, max_size=5))
def test_a_rows_number_stands_for_its_codes(seed, sizes):
    codes = [np.random.default_rng(seed).integers(-1, size, 300, np.int32) for size in sizes]
    numbers, meanings = coding.number_combinations(codes, sizes)
    assert (meanings[numbers] == np.column_stack(codes)).all()
    assert len(np.unique(meanings, axis=0)) == len(meanings)


@pytest.mark.parametrize("copies", [completion.spread_copies, completion.nested_copies])
@given(size=st.integers(1, 500), target=st.integers(0, 5000))
def test_copies_reach_the_target_as_evenly_as_can_be(copies, size, target):
    taken = copies(np.arange(size), size, target)
    assert taken.sum() == target
    assert np.ptp(taken) <= 1


@given(seeds)
def test_steps_only_add_rows_and_end_with_every_occupied_combination_full(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(0, 40, (6, 2)) ** 2
    steps = completion.Filling(SimpleNamespace(known=np.ones(6, bool)), sizes).steps(random)
    assert len(steps) == 21
    assert steps[0].sum() == sizes.sum() // 2
    assert (steps[0] <= sizes).all()
    assert (np.diff(steps, axis=0) >= 0).all()
    assert (steps[-1] == (sizes > 0) * sizes.max()).all()
