"""The weight that method `robust` gives to each rating. The design is this project's own.

A rating's error is e = R − s, against its item's score s. It is judged by the rater's *other*
ratings, so disagreeing about one item costs nothing as long as that is like the rater:

    w = evidence · precision² · character²
    evidence  = min(1, max((n_u / ñ)², 2 / n_i))
    precision = min(1, v / m)                m = (Σe² + 5v) / (d + 5)
    character = min(1, 9σ² / (e − b)²)       b = Σe / (n_u + 1),  σ² = (Σe² − bΣe + v/2) / (d + ½)

n_u and n_i count the rater's and the item's ratings, and the sums run over the other ratings.
d = Σ (1 − 1/n_i) is their degrees of freedom: the only rating of an item has no error, and shows
nothing. m, b and σ² are the rater's mean squared error, leniency and variance about that leniency,
each drawn towards the log's. v is the log's mean squared error, and ñ the count for a full say.
Every factor is continuous, so rounding cannot flip a weight.
"""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.kernels.block import Block, count_of, item_at, rating_at, weight_at
from distrep.blocks.kernels.jit import kernel
from distrep.ranking.reputation import PREVIOUS, SCORE, credit, fetch_ahead

ROUNDS = 4
"""More rounds stop no more of an attack, and draw scores from the mean towards the mode."""

# No pass needs the previous scores, so their place in the ledger holds 1 / n_i.
LEVERAGE = PREVIOUS

_MOST_FULL_SAY = 30.0
_NEWCOMERS_SAY = 2.0
_PRECISION_PRIOR = 5.0
_LENIENCY_PRIOR = 2.0
_VARIANCE_PRIOR = 0.5
_DEVIATIONS = 3.0
_LEAST_ERROR = 0.02


class Norms(NamedTuple):
    """What is usual in a log."""

    full_say: float
    """ñ."""
    variance: float
    """v."""


def full_say(mean_log_count: float) -> float:
    """ñ: half the geometric mean, over ratings, of the rater's count, and at most 30.

    A mean over users would let one-off accounts drag it to 1. Without the cap, one account that
    rates everything would outweigh all the others.
    """
    return min(float(np.exp(mean_log_count)) / 2, _MOST_FULL_SAY)


def variance(squares: float, freedom: float, scale: tuple[float, float]) -> float:
    """v = Σ w e² / Σ w (1 − 1/n_i). The floor keeps rounding noise from passing for dissent."""
    least = _LEAST_ERROR * (scale[1] - scale[0] or 1.0)
    return float(max(squares / freedom if freedom else 0.0, least**2))


@kernel
def log_counts(block: Block) -> float:
    """Σ n_u log n_u."""
    total = 0.0
    for user in range(block.users):
        count = count_of(block, user)
        total += count * np.log(count)
    return total


@kernel
def weigh(
    block: Block, ledger: Floats, norms: Norms, factors: Floats, reputations: Floats
) -> float:
    """Add each rating at its weight times its rater's factor. Returns Σ w e².

    Each user's mean weight is written to `reputations`.
    """
    start, weighted_squares = 0, 0.0
    for user in range(block.users):
        count = count_of(block, user)
        errors = squares = freedom = weights = 0.0
        for row in range(start, start + count):
            fetch_ahead(block, row, ledger)
            item = item_at(block, row)
            error = rating_at(block, row) - ledger[item, SCORE]
            errors += error
            squares += error * error
            freedom += 1 - ledger[item, LEVERAGE]
        experience = (count / norms.full_say) ** 2
        shrinkage, factor = 1 / (count - 1 + _LENIENCY_PRIOR), factors[user]
        for row in range(start, start + count):
            item = item_at(block, row)
            error, leverage = rating_at(block, row) - ledger[item, SCORE], ledger[item, LEVERAGE]
            others = errors - error, squares - error * error, freedom - (1 - leverage)
            evidence = min(1.0, max(experience, _NEWCOMERS_SAY * leverage))
            weight = evidence * _trust(error, others, shrinkage, norms.variance) ** 2
            weights += weight
            weight *= weight_at(block, row)
            weighted_squares += weight * error * error
            credit(ledger, item, factor * weight, error)
        reputations[user] = weights / count
        start += count
    return weighted_squares


@kernel
def _trust(error: float, others: tuple[float, float, float], shrinkage: float, v: float) -> float:
    """precision · character, each written as allowed / max(allowed, seen) to share one division."""
    errors, squares, freedom = others
    leniency = errors * shrinkage
    usual_noise, noise = v * (freedom + _PRECISION_PRIOR), squares + _PRECISION_PRIOR * v
    usual_surprise = _DEVIATIONS**2 * (squares - leniency * errors + _VARIANCE_PRIOR * v)
    surprise = (error - leniency) ** 2 * (freedom + _VARIANCE_PRIOR)
    return usual_noise * usual_surprise / (max(usual_noise, noise) * max(usual_surprise, surprise))
