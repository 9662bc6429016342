"""How much raters differ, measured before any fit, and the priors that follow from it.

Where raters are alike, a fit takes their luck for skill, and each round builds on the last one's
mistake. That cost up to ten points against a majority vote. A prior of τ imaginary labels says that
raters' true means have 1/τ of one label's variance, so DerSimonian and Laird's estimate gives τ.
"""

import numpy as np

from distrep.arrays import Floats
from distrep.models.labels.census import LEAST_WEIGHT, Census
from distrep.models.labels.rater_kernels import Priors


def fitting_priors(census: Census, usual: Priors) -> tuple[Priors, Floats]:
    """The priors, and by rater a factor of 1 or more for all of them.

    Any one way in which raters may differ keeps the factor low: in their favourite labels, in how
    they agree with others, or on gold.
    """
    given, size = census.given, len(census.totals)
    labels = np.einsum("ul->u", given) + LEAST_WEIGHT
    shares = (np.einsum("ul->l", given) + LEAST_WEIGHT) / labels.sum()
    squares = np.einsum("ul,ul,l->u", given, given, 1 / shares) / labels - labels
    firmness = _prior(squares, labels, size - 1, margin=1) / usual.leaning
    # Too firm a prior takes the answer of those who always give it for a common category.
    leaning = np.clip(_prior(squares, labels, size - 1, margin=-1).max(), 1, usual.leaning)

    # Raters of accuracy p agree with each other at 1/K + (1 − 1/K) · slope², and one who is better
    # by d agrees more by d · slope.
    mean = census.agreed.sum() / labels.sum()
    slope = np.sqrt(np.clip((size * mean - 1) / (size - 1), 0, 1))
    accuracy = (1 + (size - 1) * slope) / size
    noise = max(census.agreed_squares / labels.sum() - mean**2, LEAST_WEIGHT)
    prior = _prior((census.agreed - mean * labels) ** 2 / labels / noise, labels, 1, margin=1)
    prior *= accuracy * (1 - accuracy) * slope**2 / noise

    if census.gold_labels.any():
        labels = census.gold_labels + LEAST_WEIGHT
        mean = (census.gold_right.sum() + 1) / (labels.sum() + 2)  # Never quite 0 or 1.
        squares = (census.gold_right - mean * labels) ** 2 / labels / (mean * (1 - mean))
        # A few gold labels each rule nothing out, so they count only for what they surely show.
        prior = np.minimum(prior, _prior(squares, labels, 1, margin=-2))
    firmness = np.minimum(firmness, prior / usual.accuracy)
    return usual._replace(leaning=float(leaning)), np.maximum(firmness, 1)


def _prior(squares: Floats, labels: Floats, freedom: int, margin: float) -> Floats:
    """By rater, τ. `squares` are χ² with that much `freedom` if raters are alike.

    The variance is the crowd's, plus `margin` standard errors. A rater who is further out than the
    luckiest would be has their own, so that one bad rater among many alike is still found.
    """
    raters = max(int(np.count_nonzero(labels > 2 * LEAST_WEIGHT)), 2)
    by_chance, luck = (raters - 1) * freedom, np.log(raters)
    excess = max(squares.sum() - by_chance, 0) + margin * np.sqrt(2 * by_chance)
    crowd = excess / max(labels.sum() - (labels**2).sum() / labels.sum(), LEAST_WEIGHT)
    own = (squares - freedom - 2 * np.sqrt((freedom - 1) * luck) - 2 * luck) / labels
    return freedom / np.maximum(own, max(crowd, LEAST_WEIGHT))
