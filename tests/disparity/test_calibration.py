"""On logs with a known truth, intervals cover it and the search for divisive items seldom errs."""

import numpy as np
import pytest

from distrep.disparity.opinions import CellSums, OffsetFit, RaterSums, contrasts, divisions

TRIALS = 400


def draw(random, sizes, items, each):
    """Ratings from 1 to 5, of raters who differ in activity. The last class is the noisiest."""
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    activity = random.lognormal(0, 0.8, len(kinds))
    user, item = np.nonzero(random.random((len(kinds), items)) < (activity * each / items)[:, None])
    noise = np.where(kinds[user] == len(sizes) - 1, 1.0, 0.7)
    means = random.normal(3, 0.5, items)[item] + random.normal(0, 0.4, len(kinds))[user]
    return user, item, kinds, (np.clip(np.rint(random.normal(means, noise)), 1, 5) - 3) / 4


def cell_sums(item, kind, x, shape):
    cell = item * shape[1] + kind
    sums = [np.bincount(cell, x**power, np.prod(shape)).reshape(shape) for power in (0, 1, 2)]
    return CellSums(sums[0], *sums, sums[0])


@pytest.mark.parametrize(
    ("sizes", "items", "each"),
    [((100, 100), 60, 15), ((200, 12), 60, 15), ((150, 40), 400, 4), ((120, 60, 30, 15), 60, 10)],
    ids=["equal classes", "a small class", "few raters an item", "four classes"],
)
def test_intervals_cover_the_true_gap_of_zero(sizes, items, each):
    random, covered = np.random.default_rng(0), 0
    contrast = np.eye(len(sizes))[[-1]] - np.eye(len(sizes))[[0]]
    for _ in range(TRIALS):
        user, item, kinds, x = draw(random, sizes, items, each)
        cell = item, kinds[user]
        fit = OffsetFit.of(cell_sums(*cell, x, (items, len(sizes))), np.array(sizes))
        h = np.bincount(user, fit.factors[cell] * (x - fit.expected[cell]), len(kinds))
        m = np.bincount(user, fit.factors[cell], len(kinds))
        raters = RaterSums(*(np.bincount(kinds, terms) for terms in (m > 0, h**2, m, m**2)))
        found = contrasts(fit, raters, contrast)
        covered += abs(found.value[0]) <= found.margin[0]
    assert 0.9 <= covered / TRIALS <= 0.98


@pytest.mark.parametrize("sizes", [(100, 100), (300, 40), (150, 80, 40)])
def test_no_item_is_called_divisive_in_more_than_one_log_of_twenty(sizes):
    random, alarms = np.random.default_rng(0), 0
    for _ in range(TRIALS // 2):
        user, item, kinds, x = draw(random, sizes, 50, 15)
        cells = cell_sums(item, kinds[user], x, (50, len(sizes)))
        found = divisions(cells, OffsetFit.of(cells, np.array(sizes)).offsets, 10, 0)
        assert found.searched > 30
        alarms += len(found.items) > 0
    assert alarms / (TRIALS // 2) <= 0.05
