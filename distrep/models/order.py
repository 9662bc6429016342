"""From scores to an order of items."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import DECIMALS, Floats, Ints, in_pieces
from distrep.blocks.kernels import ids
from distrep.models.intervals import squares_between
from distrep.models.means import Means


class Prior(NamedTuple):
    """rank_score = (n · score + m · g) / (n + m), for an item with n ratings."""

    weight: float
    """m."""
    mean: float
    """g."""
    by_item: Floats | None = None
    """Each item's own g, under a method that predicts one. `mean` is then their mean."""

    def rank_scores(self, scores: Floats, counts: Floats) -> Floats:
        mean = self.mean if self.by_item is None else self.by_item
        m = self.weight
        return in_pieces(lambda s, n, g: s + (g - s) * (m / (n + m)), scores, counts, mean)


def estimate_prior_weight(by_item: Means) -> float:
    """m = MSW · n₀ / (MSB − MSW), from a one-way analysis of variance of N ratings over k items.

    n₀ = (N − Σn² / N) / (k − 1). Where items differ no more than their ratings do, m is N / k;
    where the analysis is undefined, it is 0.
    """
    counts, mean = by_item.counts, by_item.mean_rating
    total, items = counts.sum(), len(counts)
    if items < 2 or total == items:
        return 0.0
    within = by_item.deviations.sum() / (total - items)
    between = squares_between(by_item) / (items - 1)
    # A difference this small is rounding error, and dividing by it would give an enormous m.
    rounding = 1e-10 * within + (1e-12 * mean) ** 2 * total / items
    if between - within <= rounding:
        return float(total / items)
    typical = (total - (counts**2).sum() / total) / (items - 1)
    return float(within * typical / (between - within))


def prior_weight_of(by_item: Means, given: float | None) -> float:
    return estimate_prior_weight(by_item) if given is None else given


def bayesian_average(means: Floats, counts: Floats, prior_weight: float) -> Floats:
    """The plain means, pulled towards their own mean. Experiments set the methods against it."""
    return Prior(prior_weight, float(means.mean())).rank_scores(means, counts)


def rank_order(rank_scores: Floats, items: pa.Array) -> Ints:
    """The items' codes from first to last. Ties go by id."""
    falling = -rank_scores.round(DECIMALS)
    order = np.argsort(falling)
    falling = falling.take(order)
    same = falling[1:] == falling[:-1]
    # Comparing ids is slow, so only the tied items are sorted again.
    tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
    levels = np.cumsum(np.r_[0, ~same]).take(tied)
    items = getattr(items, "storage", items)  # Arrow sorts a UUID only as its bytes.
    keys = pa.RecordBatch.from_arrays(
        [ids.to_arrow(levels), items.take(ids.to_arrow(order[tied]))], ["level", "id"]
    )
    by_id = pc.sort_indices(keys, [("level", "ascending"), ("id", "ascending")])
    order[tied] = order[tied][ids.from_arrow(by_id)]
    return order
