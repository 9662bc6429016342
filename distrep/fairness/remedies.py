"""Ways to close a gap that need only counts and histograms, and what each costs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.fairness.metrics import LABELLED, METRICS, OUTCOMES, favorable_outcomes
from distrep.fairness.rates import share, total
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

    def known(part: tuple[str, ...], whole: tuple[str, ...]) -> Floats:
        rates = share(total(outcomes, part), total(outcomes, whole))
        return rates[~np.isnan(rates)]

    selected = known(favorable_outcomes(favorable), OUTCOMES)
    errors = [known(METRICS[key].part, METRICS[key].whole) for key in ("tpr", "fpr")]
    right, labelled = (total(outcomes, some).sum() for some in (("tp", "tn"), LABELLED))
    return Remedy(
        name=name,
        impact_ratio=lowest_ratio(selected) if len(selected) > 1 and selected.any() else None,
        equalized_odds_gap=max((np.ptp(rates) for rates in errors if len(rates) > 1), default=None),
        accuracy=right / labelled if labelled else None,
        **more,
    )


def lowest_ratio(rates: Floats) -> Floats:
    """The impact ratio of the worst-off class. Where no class is ever favoured, all are equal."""
    return np.nan_to_num(share(rates.min(axis=-1), rates.max(axis=-1)), nan=1)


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
