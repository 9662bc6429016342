"""The model behind method `calibrated`. With g the mean rating, user u rates item i as

    R_ui = g + b_u + a_u x_i + noise of variance v_u

x is the item's quality, b the rater's leniency, and a their use of the scale. The priors are
x ~ N(μ_i, τ²), b ~ N(0, β²) and a ~ N(1, 0.1), and v is drawn towards the log's. The fit is
variational EM, with MacKay's updates for τ², β² and the log's v, since they need fewer rounds.

A rating says that its item's quality is (R − g − b) / a, with b taken from the rater's *other*
ratings. That has precision p = a² (1 − h) / v, where h = 1 / (n_u + v / β²) is the share of b that
one rating decides. An item's score is the mean of what its ratings say, weighted by

    reputation = p / (p + 3 p̄)

p̄ is the mean of p over ratings. So a typical rater has about ¼, and nobody has four times that say.
"""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.kernels.block import Block, count_of, item_at, rating_at, weight_at
from distrep.blocks.kernels.jit import inlined, kernel
from distrep.models.reputation import PREVIOUS, SCORE, add_to_item, fetch_ahead

# An item's row holds x and, in place of a previous score, the variance that is left in x.
_DOUBT = PREVIOUS

RATER_COLUMNS = ("reputation", "leniency", "scale_use", "noise")
"""What `fit_raters` writes for each user: c, b, a and the root of v."""

SCALE_USE_VARIANCE = 0.1
"""The prior of a. Its deviation of about 0.3 lets a reach 0 or 2, but only on much evidence."""
# The log's v counts as this many ratings of each user, so a few lucky ones earn no high reputation.
_NOISE_PRIOR = 6.0
# Nobody gets more than 1 + this many times a typical rater's say, so that no one rater decides.
_SATURATION = 3.0
# Keeps the reputation of a contrarian above zero.
_LEAST_SCALE_USE = 0.02
# Harmonization can lift a rater with a near 0, and dividing by that would magnify their noise.
_LEAST_DIVISOR = 0.2

# A rater's other items are averaged with this many of average quality, since one or two say little.
_COMPANY_PRIOR = 3.0
# Ridge penalties, which keep the slopes near 0 in a log with too few items to estimate them.
_POPULARITY_PENALTY, _COMPANY_PENALTY = 4.0, 10.0
# μ must not carry an item to the top without ratings of its own. So company is cut off at this many
# standard deviations, and μ at this many τ over the mean.
_COMPANY_DEVIATIONS = 1.5
_HIGHEST_PRIOR = 0.5


class UsualRater(NamedTuple):
    """What is usual among a log's raters."""

    mean: float
    """g."""
    noise: float
    """The log's v."""
    leniency_variance: float
    """β²."""
    precision: float
    """p̄."""


class RaterTotals(NamedTuple):
    """Sums over raters, from which the next `UsualRater` follows. n is a rater's count."""

    reputation: float
    """Σ n c."""
    precision: float
    """Σ n p."""
    leniency: float
    """Σ n b."""
    scale_use_spread: float
    """Σ n (a − 1)²."""
    squared_counts: float
    """Σ n²."""
    squared_errors: float
    error_freedom: float
    squared_leniency: float
    leniency_freedom: float


_TOTALS = len(RaterTotals._fields)


@kernel
def fit_raters(
    block: Block, rows: Floats, usual: UsualRater, given: Floats, raters: Floats
) -> Floats:
    """Fit each user to the items' qualities, and add what their ratings say to the items' rows.

    Reputations are the model's, unless some are `given`. Each user's row of `raters` gets the
    `RATER_COLUMNS`. Returns the fields of `RaterTotals`.
    """
    start, totals = 0, np.zeros(_TOTALS)
    for user in range(block.users):
        count = count_of(block, user)
        sx = sy = sxx = sxy = syy = doubt = 0.0
        for row in range(start, start + count):
            fetch_ahead(block, row, rows)
            item = item_at(block, row)
            x, y = rows[item, SCORE], rating_at(block, row) - usual.mean
            sx, sy, doubt = sx + x, sy + y, doubt + rows[item, _DOUBT]
            sxx, sxy, syy = sxx + x * x, sxy + x * y, syy + y * y

        # The line depends on the noise and the noise on the line. Two turns are enough.
        sums, v = (float(count), sx, sy, sxx, sxy, syy, doubt), usual.noise
        for _ in range(2):
            a, b, h, errors, freedom = _fit_line(sums, v, usual)
            v = (errors + _NOISE_PRIOR * usual.noise) / (freedom + _NOISE_PRIOR)
        p = a * a * (1 - h) / v
        c = given[user] if len(given) else p / (p + _SATURATION * usual.precision)

        stretch, intercept = 1 / (max(a, _LEAST_DIVISOR) * (1 - h)), usual.mean + b
        for row in range(start, start + count):
            item = item_at(block, row)
            error = rating_at(block, row) - intercept - a * rows[item, SCORE]
            add_to_item(rows, item, c * weight_at(block, row), error * stretch)

        raters[user, 0], raters[user, 1], raters[user, 2], raters[user, 3] = c, b, a, np.sqrt(v)
        for place, each_rating in enumerate((c, p, b, (a - 1) ** 2, float(count))):
            totals[place] += count * each_rating
        for place, value in enumerate((errors, freedom, b * b, count * h)):
            totals[5 + place] += value
        start += count
    return totals


@inlined
def _fit_line(
    sums: tuple[float, ...], v: float, usual: UsualRater
) -> tuple[float, float, float, float, float]:
    """One rater's a, b and h, with their squared errors and the degrees of freedom of those."""
    n, sx, sy, sxx, sxy, syy, doubt = sums
    h = usual.leniency_variance / (n * usual.leniency_variance + v)
    spread, prior = sxx - h * sx * sx + (1 - h) * doubt, v / SCALE_USE_VARIANCE
    step = 1 / (spread + prior)
    a = max((sxy - h * sx * sy + prior) * step, _LEAST_SCALE_USE)
    b = h * (sy - a * sx)
    errors = max(syy - 2 * (a * sxy + b * sy - a * b * sx) + a * a * sxx + n * b * b, 0.0)
    # Fitting b and a uses up freedom. So does an item with few raters, which follows each of them.
    freedom = max(n - n * h - spread * step, 0.0) * max(1 - doubt * usual.precision / n, 0.0)
    return a, b, h, errors, freedom


@kernel
def add_company(block: Block, rows: Floats) -> None:
    """Add to each item the mean quality of the other items that its rater has rated."""
    start = 0
    for user in range(block.users):
        stop, total = start + count_of(block, user), 0.0
        for row in range(start, stop):
            fetch_ahead(block, row, rows)
            total += rows[item_at(block, row), SCORE]
        share = 1 / (stop - start - 1 + _COMPANY_PRIOR)
        for row in range(start, stop):
            item = item_at(block, row)
            add_to_item(rows, item, weight_at(block, row), (total - rows[item, SCORE]) * share)
        start = stop


class Units(NamedTuple):
    """The model leaves the origin and the unit of quality open, so each round sets them."""

    origin: float
    """The mean of b over ratings, so that quality is what a rater of mean leniency gives."""
    unit: float

    def apply(self, scores: Floats) -> Floats:
        return self.origin + self.unit * scores


# Those before the first round.
UNCHANGED_UNITS = Units(0.0, 1.0)


def matching_unit(
    scores: Floats, means: Floats, counts: Floats, qualities: Floats, noise: float
) -> float:
    """The factor that makes the scores rise with x as steeply as the plain means do."""
    leverage = counts * (qualities - (counts * qualities).sum() / counts.sum())
    of_means, of_scores = (leverage * means).sum(), (leverage * scores).sum()
    # Adding the noise keeps the ratio near 1 where items hardly differ. The bounds stop one round
    # from more than halving or doubling the scores.
    return float(np.clip((of_means + noise) / (max(of_scores, 0) + noise), 0.5, 2))


def prior_means(
    scores: Floats, precisions: Floats, variance: float, popularity: Floats, company: Floats
) -> Floats:
    """μ: a ridge regression of the items' scores, less g, on their popularity and their company.

    An item's company is the mean quality of the other items that its raters chose to rate. People
    who pick good things give high ratings without being lenient, and this tells the two apart.
    """
    weights = 1 / (variance + 1 / precisions)
    total, reach = weights.sum(), _COMPANY_DEVIATIONS * company.std()
    features = np.stack([popularity, company.clip(company.mean() - reach, company.mean() + reach)])
    features -= np.einsum("fi,i->f", features, weights)[:, None] / total
    weighted = features * weights
    penalties = np.diag([_POPULARITY_PENALTY / variance, _COMPANY_PENALTY])
    gram = np.einsum("fi,gi->fg", weighted, features) + penalties
    moments = np.einsum("fi,i->f", weighted, scores)
    slopes = np.linalg.solve(gram, moments)
    if slopes[1] < 0:
        # Where all raters rate the same items, the best item is the one with the worst company.
        slopes = np.array([moments[0] / gram[0, 0], 0.0])
    mean = (weights * scores).sum() / total
    highest = max(mean, 0) + _HIGHEST_PRIOR * np.sqrt(variance)
    return np.minimum(mean + np.einsum("f,fi->i", slopes, features), highest)


def updated_variance(squares: float, freedom: float, noise: float) -> float:
    """τ² or β². Half a degree of freedom at a quarter of the noise keeps it from reaching zero."""
    return (squares + noise / 8) / (freedom + 0.5)
