"""Ways to close a gap that need only counts and histograms, and what each costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.fairness.metrics import METRICS, Sums, favorable_outcomes
from distrep.fairness.rates import share
from distrep.fairness.results import Cutoff, Remedy

AS_IT_IS = "as it is"
ONE_THRESHOLD = "the most accurate single threshold"
EQUAL_SELECTION = "thresholds for equal selection rates"
EQUAL_OPPORTUNITY = "thresholds for equal opportunity"

THRESHOLDS_AND_THE_LAW = (
    "Thresholds that differ by class are unlawful in some settings, hiring in the United States "
    "among them. Take legal advice before using them."
)

_RATES_TRIED = np.linspace(0, 1, 1001)
"""Steps of a tenth of a point, which is as finely as a report gives a rate."""


def reweighing(counts: NDArray) -> Floats:
    """The weights that make class and label independent, from counts shaped [class, label].

    w(a, y) = P(a) P(y) / P(a, y), after Kamiran and Calders (2012). It is NaN for an empty one.
    """
    return share(counts.sum(axis=1, keepdims=True) * counts.sum(axis=0), counts * counts.sum())


def costs(name: str, outcomes: NDArray, favorable: int, **more: dict[str, Cutoff]) -> Remedy:
    """From the outcomes of one way to decide, shaped [class, outcome]."""
    sums = Sums.unweighted(outcomes)

    def known(key: str, of: Sums = sums) -> Floats:
        values = np.atleast_1d(of.rate(METRICS[key].part, METRICS[key].whole).value)
        return values[~np.isnan(values)]

    selected = sums.rate(favorable_outcomes(favorable)).value
    selected = selected[~np.isnan(selected)]
    gaps = [np.ptp(values) for values in (known("tpr"), known("fpr")) if len(values) > 1]
    return Remedy(
        name=name,
        impact_ratio=selected.min() / selected.max()
        if selected[1:].size and selected.any()
        else None,
        equalized_odds_gap=max(gaps, default=None),
        accuracy=next(iter(known("accuracy", sums.sum(axis=0))), None),
        **more,
    )


@dataclass(frozen=True)
class Thresholds:
    """For each class, a bin and the share of it that gets the favourable prediction.

    So do all bins on its good side: those above it or, if `favorable` is 0, those under it.
    """

    name: str
    bins: Ints
    shares: Floats
    favorable: int

    def outcomes(self, histogram: NDArray) -> Floats:
        """The expected outcomes, shaped [class, outcome], of a histogram [bin, class, label]."""
        distance = np.arange(len(histogram))[:, None] - self.bins
        chosen = np.where(distance == 0, self.shares, (distance > 0) == bool(self.favorable))
        positive = chosen if self.favorable else 1 - chosen
        by_prediction = [np.einsum("bc,bcl->cl", p, histogram) for p in (1 - positive, positive)]
        return np.stack(by_prediction, axis=-1).reshape(len(self.bins), -1)

    def cutoffs(self, names: Sequence[str], edges: Floats) -> dict[str, Cutoff]:
        return {
            name: Cutoff(threshold=edges[place], share_at_threshold=part)
            for name, place, part in zip(names, self.bins, self.shares, strict=True)
        }


def fit_thresholds(histogram: NDArray, favorable: int) -> Iterator[Thresholds]:
    """The most accurate thresholds under each aim, from a histogram [bin, class, label].

    The labels are 0, 1 and absent. Equal opportunity is an equal rate of the favourable prediction
    among those whose true outcome is favourable (Hardt, Price and Srebro 2016).
    """
    best_first = histogram[::-1] if favorable else histogram
    # What the favourable prediction does to the number of right ones.
    gains = best_first[..., favorable] - best_first[..., 1 - favorable]

    def thresholds(name: str, places: Ints, shares: NDArray) -> Thresholds:
        bins = len(histogram) - 1 - places if favorable else places
        return Thresholds(name, bins, shares, favorable)

    taken = int(np.argmax(np.r_[0, np.cumsum(gains.sum(axis=1))]))
    every = np.ones(histogram.shape[1], np.int64)
    yield thresholds(ONE_THRESHOLD, every * max(taken - 1, 0), every * float(taken > 0))
    yield thresholds(EQUAL_SELECTION, *_equalize(best_first.sum(axis=2), gains))
    if best_first[..., favorable].any(axis=0).all():
        yield thresholds(EQUAL_OPPORTUNITY, *_equalize(best_first[..., favorable], gains))


def _equalize(counted: NDArray, gains: NDArray) -> tuple[Ints, Floats]:
    """Take the same share of each class's `counted` rows, best first: the share that gains most."""
    places, shares, gain = [], [], np.zeros(len(_RATES_TRIED))
    for rows, its_gains in zip(counted.T, gains.T, strict=True):
        running = np.cumsum(rows)
        wanted = _RATES_TRIED * running[-1]
        place = np.searchsorted(running, wanted)
        left_out = np.nan_to_num(share(running[place] - wanted, rows[place]), nan=1).clip(0, 1)
        gain += np.cumsum(its_gains)[place] - left_out * its_gains[place]
        places.append(place)
        shares.append(1 - left_out)
    best = np.argmax(gain.round(6))
    return np.array(places)[:, best], np.array(shares)[:, best]
