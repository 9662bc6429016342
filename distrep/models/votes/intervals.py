"""How sure the scores are. The intervals count raters, since one rater's votes share their taste.

    variance = v · (φ · Σ h + λ + t · Σ h²) / (Σ h + λ)

v is the item's entry in the inverse of the information matrix, λ the precision of its pulls, and
φ the dispersion that ties leave. h is the information that one rater gives on the item, and t is
the variance of raters' own scores for it. t is estimated from the sum g of each rater's slopes,
whose variance is φ h + t h². An error in the side bias moves a score by its level as well.
"""

from functools import partial

import numpy as np

from distrep.arrays import Floats
from distrep.fairness.rates import Z_95, t_quantile
from distrep.models.loop import Fitted, Part, Pass, Sums, sweep
from distrep.models.votes.fit import SIDE_PRECISION, VOTE_INFORMATION, Strengths
from distrep.models.votes.kernels import OVER_RATERS, ItemSums, rater_rows, ratio, sum_by_rater

# The taste that is estimated from all items counts as this many raters of each.
_POOLED_RATERS = 10
# Imaginary votes that are no ties, so that a few ties do not make every score look exact.
_IMAGINARY_VOTES = 10


def margins(fitted: Fitted[Strengths], least_taste: float) -> tuple[Floats, float]:
    """Half the width of the 95% intervals of the scores, and of the side bias.

    Reputations favour the raters who agree, whose tastes look too alike. `least_taste` bounds t.
    """
    estimate, sums = fitted.before, ItemSums(*fitted.sums)
    step = Pass(partial(_visit, estimate.side), estimate.arrays)
    (by_rater,) = sweep(fitted.log, "intervals", step, fitted.columns).sums
    if fitted.log.record.users < 2:
        by_rater[:, 1:] = 0  # Raters' tastes cannot be seen, so count the votes.
    _, side_curvature, information, tied = sums.totals
    dispersion = 1 - tied / (information + _IMAGINARY_VOTES * VOTE_INFORMATION)
    inverse = estimate.inverse(estimate.survey.groups.stretched(sums.links), sums.by_item[:, 1])
    side_total = side_curvature + SIDE_PRECISION
    of_items = inverse.diagonal() * _factors(
        by_rater[:-1], inverse.curvatures, dispersion, least_taste
    )
    (of_side,) = _factors(by_rater[-1:], side_total, dispersion, 0) / side_total
    return np.sqrt(of_items + estimate.levels**2 * of_side), float(np.sqrt(of_side))


def _factors(by_rater: Floats, total: Floats | float, dispersion: float, least: float) -> Floats:
    """What multiplies v, with the squared quantile. `total` is D = Σ h + λ.

    Fitting a score shrinks the sums g, the more so for a dominant rater:
    E Σ g² = φ · (Σ h − Σ h² / D) + t · (Σ h² − 2 Σ h³ / D + (Σ h² / D)²).
    """
    information, slopes, squares, cubes = by_rater.T
    excess = slopes - dispersion * (information - squares / total)
    room = squares - 2 * cubes / total + (squares / total) ** 2
    # Each item's effective number of raters, less the one that its score takes up.
    freedom = np.maximum(ratio(information**2, squares) - 1, 0)
    pooled = max(ratio(np.sum(excess / total), np.sum(room / total)), 0)
    own_share = freedom / (freedom + _POOLED_RATERS)
    taste = np.maximum(own_share * ratio(excess, room) + (1 - own_share) * pooled, least)
    # Each vote is counted for two items.
    quantile = t_quantile(freedom.sum() / min(len(freedom), 2) + 1)
    by_chance = Z_95**2 * (total - (1 - dispersion) * information)
    return (by_chance + quantile**2 * taste * squares) / total


def _visit(side: float, parts: list[Part], *arrays: Floats) -> Sums:
    rows = rater_rows(*arrays)
    for part in parts:
        sum_by_rater(side, part, rows)
    return (rows[:, OVER_RATERS:].copy(),)
