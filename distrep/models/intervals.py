"""How sure a rank score is, and how far raters agree.

A rank score is f · score + (1 − f) · prior mean, with f = n / (n + m). Its error is the noise left
in the score, plus the pull of the prior on an item that is not average:

    variance = f² · σ²_i · (Σ w² / Σ w) / n  +  (1 − f)² · τ²

n is the item's `counted`, σ²_i the variance of its ratings, drawn towards the log's, and τ² the
variance of items' true scores. The interval is meant to hold the score that the method would give
the item if it had raters without limit, of the kind that it has.
"""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, in_pieces
from distrep.fairness.rates import t_quantile
from distrep.models.means import Means

# The log's variance counts as this many ratings of each item, since a few that happen to agree
# would otherwise give an interval of next to no width.
_VARIANCE_PRIOR = 10.0
# Raters who all agree on a coarse scale still leave some doubt. This is a share of the scale.
_LEAST_NOISE = 0.02


class Variances(NamedTuple):
    """The sources of a rank score's error."""

    noise: Floats | float
    """σ², of one rating about its item's true score. A method may give one for each item."""
    quality: float
    """τ², of the true scores about their prior means."""
    shared: Floats | float = 0.0
    """Of any error that more ratings of the item would not remove."""


def least_noise(scale: tuple[float, float]) -> float:
    return (_LEAST_NOISE * (scale[1] - scale[0] or 1.0)) ** 2


def squares_between(by_item: Means) -> float:
    """Σ n (the item's mean − the mean rating)²."""
    mean = by_item.mean_rating
    return float(in_pieces(lambda n, x: n * (x - mean) ** 2, by_item.counts, by_item.means).sum())


def analyse_variance(plain: Means, scale: tuple[float, float]) -> Variances:
    """A one-way analysis of variance, whose estimates are positive on any log.

    The variance of all ratings counts as one more degree of freedom of σ², and so stands in for it
    where no item has two ratings. τ² is at least its own standard error.
    """
    total, items = plain.counts.sum(), len(plain.counts)
    within = plain.deviations.sum()
    between = squares_between(plain)
    noise = max((within + (within + between) / total) / (total - items + 1), least_noise(scale))
    excess = max(between - noise * (items - 1), noise * np.sqrt(2 * items))
    return Variances(float(noise), float(excess / total))


def margins(
    capped: Means,
    weighted: Means,
    counted: Floats,
    prior_weight: float,
    scale: tuple[float, float],
    modelled: Variances | None,
) -> Floats:
    """Half the width of each item's 95% interval. A method may supply its own variances."""
    pooled = analyse_variance(capped, scale)
    noise, quality, shared = modelled or pooled
    pull = prior_weight**2 * quality * (1 + 1 / len(counted))
    t = t_quantile(capped.counts.sum() - len(counted) + 1)

    def margin(*terms: Floats) -> Floats:
        weights, squared_weights, deviations, counted, noise, shared = terms
        typical_weight = squared_weights / weights
        # Under unequal weights, deviations and ratings are counted in units of the typical weight.
        dispersion = deviations / typical_weight / pooled.noise + _VARIANCE_PRIOR
        dispersion /= weights / typical_weight - 1 + _VARIANCE_PRIOR
        variance = noise * dispersion * typical_weight * counted + pull
        return t * np.sqrt(variance / (counted + prior_weight) ** 2 + shared)

    sums = weighted.counts, weighted.squared_weights, weighted.deviations
    return in_pieces(margin, *sums, counted, noise, shared)


def krippendorff_alpha(plain: Means, scale: tuple[float, float]) -> float | None:
    """α = 1 − variance within items / variance of all ratings, for an interval scale.

    Items with one rating are left out. It is undefined if no others remain, or their ratings are
    all the same.
    """
    paired = plain.counts > 1
    counts, means, deviations = plain.counts[paired], plain.means[paired], plain.deviations[paired]
    total = counts.sum()
    if not total:
        return None
    between = (counts * (means - (counts * means).sum() / total) ** 2).sum()
    expected = (deviations.sum() + between) / (total - 1)
    observed = (deviations * counts / (counts - 1)).sum() / total
    # Rounding leaves a trace of variance among equal ratings.
    return float(1 - observed / expected) if expected > 1e-9 * least_noise(scale) else None


def place_ranges(rank_scores: Floats, margin: Floats, chosen: Floats) -> list[tuple[int, int]]:
    """The best and the worst rank that each chosen item could hold, given as (rank score, margin).

    One item is clearly ahead of another if the gap between them exceeds the root of the sum of
    their squared margins. An item could pass, or be passed by, any that is not clearly apart.
    """
    near = rank_scores + margin >= (chosen[:, 0] - chosen[:, 1]).min(initial=np.inf)
    rank_scores, squared = rank_scores[near], margin[near] ** 2
    ranges = []
    for score, own in chosen:
        gaps = rank_scores - score
        apart = gaps**2 > squared + own**2
        ahead = int(np.count_nonzero(apart & (gaps > 0)))
        ranges.append((ahead + 1, ahead + int(np.count_nonzero(~apart))))
    return ranges
