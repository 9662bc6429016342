"""The weight that method `robust` gives to each rating. The design is this project's own.

A rating's error is e = R − s, against its item's score s. It is judged by the rater's *other*
ratings, so disagreeing about one item costs nothing as long as that is like the rater:

    weight    = evidence · max(trust, min(1, (4 / n_i)⁴))
    trust     = precision² · character²
    evidence  = min(1, max((n_u / ñ)², (4 / n_i)²))
    precision = min(1, v / m)                m = (Σe² + 5v) / (d + 5)
    character = min(1, 9σ² / (e − b)²)       b = Σe / (n_u + 1),  σ² = (Σe² − bΣe + v/2) / (d + ½)

n_u and n_i count the rater's and the item's ratings, and the sums run over the other ratings.
d = Σ (1 − 1/n_i) is their degrees of freedom: the only rating of an item has no error, and shows
nothing. m, b and σ² are the rater's mean squared error, leniency and variance about that leniency,
each drawn towards the log's. v is the log's mean squared error, and ñ the count for a full say.

The terms in 4 / n_i give equal weights to the ratings of an item that has up to four. A rating that
the screen has capped counts at its cap, so it adds little to its rater's history. In the Σe² of m
it counts in full, or being caught by the screen would make a rater look more precise.
Every factor is continuous, so rounding cannot flip a weight.
"""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.kernels.block import (
    Block,
    Packed,
    count_of,
    float_at,
    item_at,
    rating_at,
    weight_at,
)
from distrep.blocks.kernels.intrinsics import as_float
from distrep.blocks.kernels.jit import kernel
from distrep.models.intervals import least_noise
from distrep.models.reputation import PREVIOUS, SCORE, add_to_item, fetch_ahead

ROUNDS = 4
"""More rounds stop no more of an attack, and draw scores from the mean towards the mode."""

# No pass needs the previous scores, so their place in an item's row holds 1 / n_i.
LEVERAGE = PREVIOUS

# Without a limit on ñ, one account that rates everything would outweigh all the others.
_MOST_FULL_SAY = 30.0
# Up to this many ratings of an item are too few to tell which of them is wrong.
_FEW_RATINGS = 4.0
# How many ratings the log's norms count as in m, b and σ². A short history then earns little trust
# and little blame. That of σ² is small, since it only has to keep σ² above zero.
_PRECISION_PRIOR = 5.0
_LENIENCY_PRIOR = 2.0
_VARIANCE_PRIOR = 0.5
# The usual bound for an outlier: under 1% of normal errors lie beyond it.
_DEVIATIONS = 3.0


class Norms(NamedTuple):
    """What is usual in a log."""

    full_say: float
    """ñ."""
    variance: float
    """v."""


def full_say(mean_log_count: float) -> float:
    """ñ: half the geometric mean, over ratings, of the rater's count, and at most 30.

    A mean over users would let one-off accounts drag it to 1.
    """
    return min(float(np.exp(mean_log_count)) / 2, _MOST_FULL_SAY)


def variance(squares: float, freedom: float, scale: tuple[float, float]) -> float:
    """v = Σ z e² / Σ z (1 − 1/n_i), with z = evidence · trust."""
    # The floor keeps rounding noise from passing for dissent where all raters agree.
    return float(max(squares / freedom if freedom else 0.0, least_noise(scale)))


@kernel
def log_counts(block: Block, caps: Packed) -> float:
    """Σ n_u log n_u."""
    start, total = 0, 0.0
    for user in range(block.users):
        stop, history = start + count_of(block, user), 0.0
        for row in range(start, stop):
            history += _cap_at(caps, row)
        total += history * np.log(max(history, 1.0))
        start = stop
    return total


@kernel
def weigh(
    block: Block, caps: Packed, rows: Floats, norms: Norms, factors: Floats, reputations: Floats
) -> tuple[float, float, float, float]:
    """Add each rating at its weight times its rater's factor.

    Returns the two sums of v, and then Σ weight² and Σ weight. Each user's mean weight is written
    to `reputations`. Errors are taken in units of √v, so that their fourth powers cannot overflow.
    """
    per_unit, per_full_say = norms.variance**-0.5, 1 / norms.full_say
    start, all_squares, all_freedom, squared_weights, all_weights = 0, 0.0, 0.0, 0.0, 0.0
    for user in range(block.users):
        stop = start + count_of(block, user)
        history = errors = squares = freedom = noise = weights = 0.0
        for row in range(start, stop):
            fetch_ahead(block, row, rows)
            item, cap = item_at(block, row), _cap_at(caps, row)
            error = (rating_at(block, row) - rows[item, SCORE]) * per_unit
            history += cap
            errors += cap * error
            squares += cap * error * error
            freedom += cap * (1 - rows[item, LEVERAGE])
            noise += error * error
        for row in range(start, stop):
            item, cap = item_at(block, row), _cap_at(caps, row)
            residual, leverage = rating_at(block, row) - rows[item, SCORE], rows[item, LEVERAGE]
            error = residual * per_unit
            square, own_freedom = cap * error * error, cap * (1 - leverage)
            others = history - cap, errors - cap * error, squares - square, freedom - own_freedom
            trust = _trust(error, others, noise - error * error)
            thinness = min(1.0, _FEW_RATINGS * leverage) ** 2
            evidence = min(1.0, max(((history - cap + 1) * per_full_say) ** 2, thinness))
            weight = evidence * max(trust, thinness**2)
            weights += cap * weight
            squared_weights += cap * weight * weight
            all_squares += evidence * trust * square
            all_freedom += evidence * trust * own_freedom
            add_to_item(rows, item, factors[user] * weight * weight_at(block, row), residual)
        all_weights += weights
        reputations[user] = weights / (stop - start)
        start = stop
    return all_squares * norms.variance, all_freedom, squared_weights, all_weights


@kernel
def _cap_at(caps: Packed, row: int) -> float:
    return float_at(caps, row) if caps.codec.width else as_float(np.uint64(caps.codec.base))


@kernel
def _trust(error: float, others: tuple[float, float, float, float], noise: float) -> float:
    """Precision and character each have the form a / max(a, b), so one division serves both."""
    count, errors, squares, freedom = others
    leniency = errors / (count + _LENIENCY_PRIOR)
    usual_noise = freedom + _PRECISION_PRIOR
    usual_surprise = _DEVIATIONS**2 * (squares - leniency * errors + _VARIANCE_PRIOR)
    surprise = (error - leniency) ** 2 * (freedom + _VARIANCE_PRIOR)
    seen = max(usual_noise, noise + _PRECISION_PRIOR) * max(usual_surprise, surprise)
    return (usual_noise * usual_surprise / seen) ** 2
