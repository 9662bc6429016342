"""The loops over raters. `fit` explains the model, and `kernels` the layout of their table."""

from typing import NamedTuple

import numpy as np

from distrep.arrays import Codes, Floats
from distrep.blocks.kernels.intrinsics import add_scaled
from distrep.blocks.kernels.jit import inlined, kernel
from distrep.models.labels.kernels import Raters, Singles, address_of

# The share of a rater's lead over chance on clear items that they keep on contested ones. With 0,
# panels of three still lost to a majority vote. With 0.4, two real sets lost two points.
_LEAST_KEPT = 0.2


class Priors(NamedTuple):
    """How many imaginary labels pull a rater towards the crowd."""

    accuracy: float
    leaning: float
    confusion: float


@inlined
def _keep_skill(table: Singles, first: int, size: int) -> None:
    """Mix a rater's contested states with their clear ones, until they keep enough of their lead.

    The correction is at most that lead, so it fades out for a rater at chance.
    """
    clear = contested = -1.0
    for own in range(size):
        clear += table[first + own, 2 * own]
        contested += table[first + own, 2 * own + 1]
    lack = min(_LEAST_KEPT * clear - contested, clear)
    for row in range(first, first + size * (lack > 0)):
        for own in range(size):
            gap = table[row, 2 * own] - table[row, 2 * own + 1]
            table[row, 2 * own + 1] += gap * lack / (clear - contested)


@kernel
def fit_raters(
    firsts: Codes,
    given: Floats,
    counts: Floats,
    agreed: Floats,
    crowd: Floats,
    usual: float,
    priors: Priors,
    firmness: Floats,
    table: Singles,
) -> tuple[Floats, Floats, Floats]:
    """Fill each rater's rows of `table`. Return their accuracies, leanings and items by category.

    `crowd` is P(label | state) for the whole crowd, whose accuracy is `usual`.
    """
    size, states = crowd.shape
    seen, shares, sums = np.empty(states), np.empty(states), np.empty(states)
    accuracies, leanings, items = np.empty(len(given)), np.empty_like(given), np.empty_like(given)
    # One more label where that makes an even number of them.
    by_state, factors = np.zeros((states, size + size % 2)), np.empty(size + size % 2)
    by_state[:, :size] = crowd.T
    for rater in range(len(given)):
        first, right, total = firsts[rater], agreed[rater], 0.0
        seen[:], firm = 0, firmness[rater]
        accuracy_prior, leaning_prior = firm * priors.accuracy, firm * priors.leaning / size
        for label in range(size if first >= 0 else 1):
            add_scaled(seen.ctypes.data, address_of(counts, first + label, 0), counts, states, 1.0)
            if first >= 0:
                right += counts[first + label, 2 * label] + counts[first + label, 2 * label + 1]
        for own in range(size):
            items[rater, own] = seen[2 * own] + seen[2 * own + 1]
            total += given[rater, own]
        accuracy = (right + accuracy_prior * usual) / (total + accuracy_prior)
        accuracies[rater], ratio = accuracy, accuracy / (1 - accuracy) * (1 - usual) / usual

        factors[:] = leaning_prior  # At first, the labels that this accuracy would give.
        for state in range(states):
            boost = by_state[state, state // 2] * (ratio - 1)
            share = seen[state] / (1 + boost)
            row = address_of(by_state, state, 0)
            add_scaled(factors.ctypes.data, row, by_state, len(factors), share)
            shares[state] = share * boost
        sums[:] = 0
        for label in range(size):
            expected = factors[label] + shares[2 * label] + shares[2 * label + 1]
            factor = (given[rater, label] + leaning_prior) / expected
            leanings[rater, label] = factor
            add_scaled(sums.ctypes.data, address_of(crowd, label, 0), crowd, states, factor)
        for state in range(states):
            sums[state] += leanings[rater, state // 2] * crowd[state // 2, state] * (ratio - 1)
        if first < 0:
            for state in range(states):
                table[first, state] = 1 / sums[state]
            continue

        for state in range(states):
            shares[state] = 1 / (seen[state] + firm * priors.confusion)
            sums[state] = firm * priors.confusion / sums[state]
        for label in range(size):
            cells, factor = np.uint64(first + label), leanings[rater, label]
            for state in range(states):
                imagined = factor * crowd[label, state] * sums[state]
                imagined *= ratio if state // 2 == label else 1.0
                table[cells, state] = (counts[cells, state] + imagined) * shares[state]
        _keep_skill(table, first, size)
    return accuracies, leanings, items


@kernel
def confusions(raters: Raters, leanings: Floats, subtypes: Floats, start: int, stop: int) -> Floats:
    """P(label | category) by rater, label and category. `subtypes` is P(state | its category)."""
    size, table = leanings.shape[1], raters.table
    found = np.empty((stop - start, size, size))
    crowd, factors = np.exp(table[:size].astype(np.float64)), np.empty(2 * size)
    for rater in range(start, stop):
        first = raters.first[rater]
        for label in range(size):
            if first >= 0 or not label:
                for state in range(2 * size):
                    factors[state] = subtypes[state] * np.exp(
                        np.float64(table[first + label, state])
                    )
            out, row, leaning = found[rater - start, label], crowd[label], leanings[rater, label]
            if first >= 0:
                for own in range(size):
                    out[own] = factors[2 * own] + factors[2 * own + 1]
                continue
            for own in range(size):
                both = factors[2 * own] * row[2 * own] + factors[2 * own + 1] * row[2 * own + 1]
                out[own] = leaning * both
            out[label] *= np.exp(raters.boosts[rater, 0])
    return found
