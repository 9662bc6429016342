"""The loops of `models.labels`, which explains the model.

With K categories an item has 2K states: category k is state k when the item is clear, and state
K + k when it is contested.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints
from distrep.blocks.kernels.intrinsics import prefetch
from distrep.blocks.kernels.jit import kernel

Singles = NDArray[np.float32]

AHEAD = 24
"""Labels between asking for a rater's row and using it, which covers a wait for main memory."""
# Imaginary items in the crowd's mix of categories, so that no rater's mix rules one out.
_IMAGINARY_ITEMS = 20
# A rater's own errors tilt their items' mix by up to about this divergence, in nats.
_OWN_TILT = 0.05
# A category that nobody gave stays just behind, so that its item has a low confidence.
_MOST_UNGIVEN = 0.99


class Labels(NamedTuple):
    """The labels of some items, item by item."""

    starts: Ints
    """Where each item's labels begin, and then where the last one's end."""
    rater: Ints
    label: Ints
    weight: Floats


class Layout(NamedTuple):
    """Where each rater's rows lie in a table.

    The first K rows are the crowd's, one for each label. Then each busy rater has K rows, and
    from `end_of_busy` on, each other rater has one row, which is used together with the crowd's.
    """

    first: Codes
    end_of_busy: int


class Priors(NamedTuple):
    """How many imaginary labels pull a rater towards the crowd."""

    accuracy: float
    leaning: float
    confusion: float


@kernel
def rows_of(labels: Labels, layout: Layout) -> Ints:
    """For each label, its rater's row for it."""
    rows = np.empty(len(labels.rater), np.int64)
    for at in range(len(rows)):
        first = layout.first[np.uint64(labels.rater[at])]
        rows[at] = first + labels.label[at] * (first < layout.end_of_busy)
    return rows


@kernel
def count_votes(labels: Labels, categories: int) -> Floats:
    votes = np.zeros((len(labels.starts) - 1, categories))
    for item in range(len(votes)):
        for at in range(labels.starts[item], labels.starts[item + 1]):
            votes[item, labels.label[at]] += labels.weight[at]
    return votes


@kernel
def fetch_row(address: int, row: int, size: int) -> None:
    """Ask for both ends of a row of `size` bytes, in the table at `address`."""
    prefetch(address + row * size)
    prefetch(address + row * size + size - 1)


@kernel
def add_labels(labels: Labels, compared: NDArray[np.bool_], sums: Floats) -> None:
    """By rater, add the weight of each label on the compared items, and last count all labels."""
    starts, raters, given, weights = labels
    last, address = len(raters) - 1, sums.ctypes.data
    for item in range(len(compared)):
        for at in range(starts[item], starts[item + 1]):
            fetch_row(address, raters[min(at + AHEAD, last)], sums.strides[0])
            sums[raters[at], given[at]] += weights[at] * compared[item]
            sums[raters[at], -1] += 1


@kernel
def weigh_evidence(
    labels: Labels, rows: Ints, end_of_busy: int, table: Singles, boosts: Floats, prior: Floats
) -> Floats:
    """The log of each item's posterior over its states, less the largest."""
    starts, raters, given, weights = labels
    size, last, address = np.uint64(len(prior) // 2), len(rows) - 1, table.ctypes.data
    logs = np.empty((len(starts) - 1, len(prior)))
    for item in range(len(logs)):
        for state in range(size + size):
            logs[item, state] = prior[state]
        for at in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            fetch_row(address, rows[min(int(np.int64(at)) + AHEAD, last)], table.strides[0])
            row, weight = np.uint64(rows[at]), weights[at]
            for state in range(size + size):
                logs[item, state] += weight * table[row, state]
            if rows[at] >= end_of_busy:
                label = np.uint64(given[at])
                for state in range(size + size):
                    logs[item, state] += weight * table[label, state]
                logs[item, label] += weight * boosts[raters[at], 0]
                logs[item, label + size] += weight * boosts[raters[at], 1]
        largest = logs[item, 0]
        for state in range(size + size):
            largest = max(largest, logs[item, state])
        for state in range(size + size):
            logs[item, state] -= largest
    return logs


@kernel
def add_counts(
    labels: Labels,
    rows: Ints,
    end_of_busy: int,
    odds: Floats,
    counts: Floats,
    agreed: Floats,
    items: Floats,
) -> None:
    """Add each item's posterior, which `odds` gives up to a factor, to its raters' rows.

    `agreed` is kept only for the raters who have one row.
    """
    starts, raters, given, weights = labels
    size, last, address = np.uint64(len(items) // 2), len(rows) - 1, counts.ctypes.data
    for item in range(len(odds)):
        total = 0.0
        for state in range(size + size):
            total += odds[item, state]
        factor = 1 / total if total else 0.0
        for state in range(size + size):
            items[state] += factor * odds[item, state]
        for at in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            fetch_row(address, rows[min(int(np.int64(at)) + AHEAD, last)], counts.strides[0])
            row, weight = np.uint64(rows[at]), factor * weights[at]
            for state in range(size + size):
                counts[row, state] += weight * odds[item, state]
            if rows[at] >= end_of_busy:
                label = np.uint64(given[at])
                for state in range(size + size):
                    counts[label, state] += weight * odds[item, state]
                agreed[raters[at]] += weight * (odds[item, label] + odds[item, label + size])


@kernel
def fit_raters(
    layout: Layout,
    given: Floats,
    counts: Floats,
    agreed: Floats,
    crowd: Floats,
    usual: float,
    priors: Priors,
    table: Singles,
    leanings: Floats,
) -> Floats:
    """Fill each rater's rows of `table` and of `leanings`, and return their odds ratios.

    `crowd` is P(label | state) for the whole crowd, whose accuracy is `usual`.
    """
    size, states = crowd.shape
    seen, shares, sums = np.empty(states), np.empty(states), np.empty(states)
    ratios, by_state = np.empty(len(given)), crowd.T.copy()
    for rater in range(len(given)):
        first, right, leaning = layout.first[rater], agreed[rater], leanings[rater]
        is_busy = first < layout.end_of_busy
        seen[:] = 0
        for label in range(size if is_busy else 1):
            row = counts[first + label]
            right += (row[label] + row[size + label]) * is_busy
            for state in range(states):
                seen[state] += row[state]
        accuracy = (right + priors.accuracy * usual) / (given[rater].sum() + priors.accuracy)
        ratios[rater] = ratio = accuracy / (1 - accuracy) * (1 - usual) / usual

        leaning[:] = priors.leaning / size  # At first, the labels that this accuracy would give.
        for state in range(states):
            own, column = state - size * (state >= size), by_state[state]
            share = seen[state] / (1 + column[own] * (ratio - 1))
            for label in range(size):
                leaning[label] += share * column[label]
            leaning[own] += share * column[own] * (ratio - 1)
        sums[:] = 0
        for label in range(size):
            leaning[label] = factor = (given[rater, label] + priors.leaning / size) / leaning[label]
            row = crowd[label]
            for state in range(states):
                sums[state] += factor * row[state]
            sums[label] += factor * row[label] * (ratio - 1)
            sums[size + label] += factor * row[size + label] * (ratio - 1)
        if not is_busy:
            for state in range(states):
                table[first, state] = 1 / sums[state]
            continue

        for state in range(states):
            shares[state] = 1 / (seen[state] + priors.confusion)
            sums[state] = priors.confusion / sums[state]
        for label in range(size):
            for state in range(states):
                imagined = leaning[label] * crowd[label, state] * sums[state]
                imagined *= ratio if state - size == label or state == label else 1.0
                table[first + label, state] = (counts[first + label, state] + imagined) * shares[
                    state
                ]
    return ratios


@kernel
def fit_mixes(layout: Layout, counts: Floats, shares: Floats) -> Singles:
    """By rater and category, the log of its share of their items over its share of the crowd's.

    It fades to 0 where chance explains the divergence of the two, for the luckiest of the raters.
    """
    size, raters = len(shares), len(layout.first)
    mixes, seen = np.zeros((raters, size), np.float32), np.empty(size)
    by_chance = size - 1 + 2 * np.log(raters)
    for rater in range(raters):
        first = layout.first[rater]
        seen[:] = 0
        for row in range(first, first + (size if first < layout.end_of_busy else 1)):
            for own in range(size):
                seen[own] += counts[row, own] + counts[row, size + own]
        total, divergence = seen.sum(), 0.0
        for own in range(size):
            if seen[own] > 0:
                divergence += seen[own] * np.log(seen[own] / total / shares[own])
        usual = by_chance + _OWN_TILT * total
        if usual < divergence:
            for own in range(size):
                ratio = (seen[own] / shares[own] + _IMAGINARY_ITEMS) / (total + _IMAGINARY_ITEMS)
                mixes[rater, own] = (1 - usual / divergence) * np.log(ratio)
    return mixes


@kernel
def add_mixes(labels: Labels, mixes: Singles, logs: Floats) -> None:
    """Add the mean of each item's raters' mixes. One queue chose them all, so it counts once."""
    starts, raters, _, weights = labels
    size = mixes.shape[1]
    for item in range(len(logs)):
        voters = weights[starts[item] : starts[item + 1]].sum()
        for at in range(starts[item], starts[item + 1]):
            for own in range(size):
                added = weights[at] / voters * mixes[raters[at], own]
                logs[item, own] += added
                logs[item, size + own] += added
        logs[item] -= logs[item].max()


@kernel
def favour_given(odds: Floats, votes: Floats) -> None:
    """Hold the odds of each category that nobody gave under the best of those that were given."""
    for item in range(len(odds)):
        best = 0.0
        for own in range(odds.shape[1]):
            best = max(best, odds[item, own] * (votes[item, own] > 0))
        if best:  # Gold may rule out all that were given.
            for own in range(odds.shape[1]):
                limit = best if votes[item, own] > 0 else _MOST_UNGIVEN * best
                odds[item, own] = min(odds[item, own], limit)


@kernel
def confusions(
    layout: Layout, table: Singles, boosts: Floats, leanings: Floats, clear: Floats
) -> Floats:
    """P(label | category) by rater, label and category. `clear` is P(clear | category)."""
    size = len(clear)
    found = np.empty((len(boosts), size, size))
    crowd, parts = np.exp(table[:size].astype(np.float64)), np.concatenate((clear, 1 - clear))
    factors = np.empty(2 * size)
    for rater in range(len(boosts)):
        first = layout.first[rater]
        is_busy = first < layout.end_of_busy
        for label in range(size):
            if is_busy or not label:
                for state in range(2 * size):
                    factors[state] = parts[state] * np.exp(np.float64(table[first + label, state]))
            out, row, leaning = found[rater, label], crowd[label], leanings[rater, label]
            if is_busy:
                for own in range(size):
                    out[own] = factors[own] + factors[size + own]
                continue
            for own in range(size):
                both = factors[own] * row[own] + factors[size + own] * row[size + own]
                out[own] = leaning * both
            out[label] *= np.exp(boosts[rater, 0])
    return found
