"""The classifier audit turned on a ranking: how well its scores serve each class of raters."""

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.classes import Classes
from distrep.fairness.assessment import (
    FEW_LABELS,
    TOO_SMALL,
    Assessing,
    binary_rates,
    under_minimum,
)
from distrep.fairness.metrics import METRICS
from distrep.fairness.rates import all_labelled
from distrep.fairness.results import Assessment, ClassIndices, Service


def describe_service(
    classes: Classes,
    before: Ints,
    after: Ints | None,
    weighted: tuple[Floats, Floats | None] | None = None,
    grouped: bool = True,
) -> Service:
    """From counts of ratings shaped [class, the rater liked it, the score says it is good].

    `weighted` holds the same two tables as sums of the ratings' weights.
    """

    def assess_stage(counts: Ints, weights: Floats | None) -> Assessment:
        rows, weight = all_labelled(counts), all_labelled(counts if weights is None else weights)
        sums = np.stack([rows, weight, weight * (weight / np.maximum(rows, 1))])
        small = under_minimum(classes, classes.sizes, TOO_SMALL)
        few = under_minimum(classes, rows.sum(axis=1), FEW_LABELS)
        # A rater's ratings are not independent trials, so together they count as one at most.
        rates = {
            key: rate._replace(size=np.minimum(rate.size, classes.sizes))
            for key, rate in binary_rates(sums).items()
        }
        whole = Assessing(classes, METRICS, rates, small, few)
        whole.add_outcomes(sums, grouped)
        # Even the number of its ratings would be a statistic of a small pool.
        shown = [ClassIndices(**whole.described[i]) for i in classes.described]
        return Assessment(classes=shown, **whole.differences)

    weights_before, weights_after = weighted or (None, None)
    return Service(
        before=assess_stage(before, weights_before),
        after=None if after is None else assess_stage(after, weights_after),
    )
