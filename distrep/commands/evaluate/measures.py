"""Agreement with held-out users, what it is worth in raters, and error against known values."""

from dataclasses import dataclass

import numpy as np

from distrep.arrays import DECIMALS, Floats, Ints, starts_of
from distrep.blocks.kernels.jit import kernel
from distrep.commands.evaluate.results import Gain, Interval
from distrep.fairness.rates import t_quantile
from distrep.ranking.kendall import add_to_tree, count_below


def agreements(counts: Ints, ratings: Floats, scores: Floats) -> Floats:
    """For each user, the share of their differently rated pairs that the scores order as they did.

    Ratings and scores go user by user. A pair with equal scores counts half, and a user with no
    pair gets NaN.
    """
    levels = np.unique(ratings.round(DECIMALS), return_inverse=True)[1]
    standings = np.unique(scores.round(DECIMALS), return_inverse=True)[1]
    order = np.argsort(np.repeat(np.arange(len(counts)), counts) * len(scores) + standings)
    return _agreements(starts_of(counts), levels[order], standings[order])


@kernel
def _agreements(starts: Ints, levels: Ints, standings: Ints) -> Floats:
    """Each user's items come from the lowest score up. A Fenwick tree counts the levels so far."""
    found = np.empty(len(starts) - 1)
    tree, seen = np.zeros(levels.max() + 2, np.int64), np.zeros(levels.max() + 1, np.int64)
    for user in range(len(found)):
        first, stop = starts[user], starts[user + 1]
        entered, pairs, surplus = first, 0, 0
        for row in range(first, stop):
            while standings[entered] < standings[row]:
                add_to_tree(tree, levels[entered], 1)
                entered += 1
            above = entered - first - count_below(tree, levels[row] + 1)
            surplus += count_below(tree, levels[row]) - above
            pairs += row - first - seen[levels[row]]
            seen[levels[row]] += 1
        found[user] = 0.5 + 0.5 * surplus / pairs if pairs else np.nan
        for row in range(first, stop):
            seen[levels[row]] = 0
            if row < entered:
                add_to_tree(tree, levels[row], -1)
    return found


@dataclass(frozen=True)
class Judges:
    """How many held-out users judged, by split and by group. A user's group never changes."""

    counts: Floats

    def mean(self, sums: Floats) -> tuple[float, Interval]:
        """The mean of a figure over the judges, from its sums by split and group.

        It errs for two reasons. The log's users are a sample, which a jackknife over the groups
        measures. And so are the splits, whose spread is added. The degrees of freedom are Welch's.
        """
        counts = self.counts
        by_split = sums.sum(axis=1) / counts.sum(axis=1)
        mean = sums.sum() / counts.sum()
        groups = counts.sum(axis=0) > 0
        left = (sums.sum() - sums.sum(axis=0)[groups]) / (counts.sum() - counts.sum(axis=0)[groups])
        variances = np.array([left.var() * (len(left) - 1), by_split.var(ddof=1) / len(by_split)])
        margin = 0.0
        if total := variances.sum():
            freedom = 1 / ((variances / total) ** 2 / [len(left) - 1, len(by_split) - 1]).sum()
            margin = t_quantile(freedom) * np.sqrt(total)
        return float(mean), (float(mean - margin), float(mean + margin))

    @property
    def suffice(self) -> bool:
        """Whether every split has a judge, and they come from enough groups for a jackknife."""
        return bool(self.counts.sum(axis=1).all() and np.count_nonzero(self.counts.sum(axis=0)) > 3)

    def gain(self, sums: Floats, other: Floats) -> Gain:
        value, interval = self.mean(sums - other)
        return Gain(value=value, interval=interval)


def worth(agreement: float, multiples: Floats, curve: Floats) -> float:
    """The multiple at which a rising curve reaches an agreement, on a logarithmic scale."""
    return float(np.exp(np.interp(agreement, curve, np.log(multiples))))


def error_removed(errors: Floats, other: Floats) -> Gain | None:
    """1 − the ratio of two root mean squared errors, from each item's squared errors.

    The interval is the delta method's on the logarithm of the ratio, with the items as a sample.
    """
    if not other.mean():
        return None
    if not errors.mean():
        return Gain(value=1.0, interval=(1.0, 1.0))
    ratio = np.sqrt(errors.mean() / other.mean())
    spread = (errors / errors.mean() - other / other.mean()).std(ddof=1) / 2
    reach = np.exp(t_quantile(len(errors) - 1) * spread / np.sqrt(len(errors)))
    return Gain(value=1 - ratio, interval=(1 - ratio * reach, 1 - ratio / reach))
