"""The loops over labels and items. `fit` explains the model.

With K categories an item has 2K states: category k is state 2k when the item is clear, and state
2k + 1 when it is contested.

The raters' table, and their counts, have a column for each state. The first K rows are the
crowd's, one for each label. Then each busy rater has K rows. Any other rater has one row, which is
used together with the crowd's. Those rows come last, and are told by their negative numbers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints
from distrep.blocks.kernels.intrinsics import AHEAD, add_scaled, prefetch
from distrep.blocks.kernels.jit import inlined, kernel

Singles = NDArray[np.float32]

TIE = 1e-9
"""Votes or probabilities within this share of each other tie. Rounding errors are far smaller."""
# Spans between asking for their raters' rows and using them, which covers a wait for main memory.
_SPANS_AHEAD = 16
# The log of a state that gold rules out. It is finite, so that two of them can be subtracted.
_RULED_OUT = -1e30
# A category that nobody gave stays just behind, so that its item has a low confidence.
_MOST_UNGIVEN = 0.99


class Labels(NamedTuple):
    """The labels of some items, item by item."""

    starts: Ints
    """Where each item's labels begin, and then where the last one's end."""
    rater: Ints
    label: Ints
    weight: Floats
    gold: NDArray[np.int16]
    """By item: its known category, or −1."""
    compared: NDArray[np.bool_]
    """By item. One with one label and no known category says nothing about its rater."""


class Spans(NamedTuple):
    """The categories that a pass considers: runs of `width`, each for one item."""

    item: Ints
    category: Ints
    """The first of the run."""
    width: int


class Raters(NamedTuple):
    """All that a task needs to judge items."""

    first: Codes
    """Each rater's first row."""
    table: Singles
    """Logs. For a rater with one row, log P(l | s) is that row, plus the crowd's row l, plus their
    boost where l is the category of s, plus a term that is the same for all states."""
    boosts: Floats
    """By rater and subtype: log r."""
    prior: Floats
    """The log of each state's share of the items."""
    mixes: Singles
    """By rater and category: the log of its share of their items over its share of the crowd's.
    It has no rows if all raters see the crowd's mix, as is usual."""


@kernel
def rows_of(labels: Labels, first: Codes) -> Ints:
    """For each label, its rater's row for it."""
    raters, rows = labels.rater, np.empty(len(labels.rater), np.int64)
    for at in range(len(rows)):
        prefetch(first.ctypes.data + first.itemsize * raters[min(at + AHEAD, len(rows) - 1)])
        own = first[np.uint64(raters[at])]
        rows[at] = own + labels.label[at] * (own >= 0)
    return rows


@kernel
def count_votes(labels: Labels, categories: int) -> tuple[Floats, Floats]:
    """The weight of each item's labels: by category, and in all."""
    votes, voters = np.zeros((len(labels.gold), categories)), np.empty(len(labels.gold))
    for item in range(len(votes)):
        total = 0.0
        for at in range(np.uint64(labels.starts[item]), np.uint64(labels.starts[item + 1])):
            votes[item, np.uint64(labels.label[at])] += labels.weight[at]
            total += labels.weight[at]
        voters[item] = total
    return votes, voters


@kernel
def add_labels(labels: Labels, votes: Floats, voters: Floats, sums: Floats) -> float:
    """By rater, add the weight of each label on the compared items, their agreement, and a count.

    A label's agreement is its share of the item's other votes. Return the sum of its squares.
    """
    starts, raters, given, weights, _, compared = labels
    squares = 0.0
    for item in range(len(compared)):
        for at in range(starts[item], starts[item + 1]):
            coming = sums.ctypes.data + sums.strides[0] * raters[min(at + AHEAD, len(raters) - 1)]
            prefetch(coming)
            prefetch(coming + sums.strides[0] - 1)
            own = weights[at]
            agreement = (votes[item, given[at]] - own) / (voters[item] - own + TIE)
            sums[raters[at], given[at]] += own * compared[item]
            sums[raters[at], -2] += own * agreement
            sums[raters[at], -1] += 1
            squares += own * agreement**2
    return squares


@inlined
def address_of(table: NDArray, row: int, category: int) -> int:
    """Of the category's two states in that row."""
    row += len(table) * (row < 0)
    return int(np.int64(table.ctypes.data) + row * table.strides[0] + 2 * category * table.itemsize)


@inlined
def _fetch_ahead(
    table: NDArray, by_rater: NDArray, labels: Labels, rows: Ints, spans: Spans, span: int
) -> None:
    """Ask for the cells that a later span will need. `by_rater` is for raters with one row."""
    later = np.uint64(min(span + _SPANS_AHEAD, len(spans.item) - 1))
    item, size = np.uint64(spans.item[later]), 2 * spans.width * table.itemsize
    for at in range(np.uint64(labels.starts[item]), np.uint64(labels.starts[1:][item])):
        start = address_of(table, rows[at], spans.category[later])
        prefetch(start)
        prefetch(start + size // 2)  # The processor follows longer rows by itself.
        prefetch(start + size - 1)
        prefetch(by_rater.ctypes.data + by_rater.strides[0] * labels.rater[at] * (rows[at] < 0))


@kernel
def weigh_evidence(labels: Labels, rows: Ints, spans: Spans, raters: Raters) -> Floats:
    """By span and its states, the log of the item's posterior, less the item's largest."""
    starts, given_by, given, weights, gold, _ = labels
    _, table, boosts, prior, mixes = raters
    width, states, ones = spans.width, 2 * spans.width, np.ones(2 * spans.width)
    logs, largest = np.zeros((len(spans.item), states)), np.full(len(gold), -np.inf)
    for span in range(len(logs)):
        _fetch_ahead(table, boosts, labels, rows, spans, span)
        item, first, own = spans.item[span], spans.category[span], address_of(logs, span, 0)
        add_scaled(own, np.int64(prior.ctypes.data) + 16 * first, prior, states, 1.0)
        for at in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            add_scaled(own, address_of(table, rows[at], first), table, states, weights[at])
            if rows[at] < 0:
                add_scaled(own, address_of(table, given[at], first), table, states, weights[at])
                said, boost = given[at] - first, address_of(boosts, given_by[at], 0)
                if 0 <= said < width:
                    add_scaled(own + 16 * said, boost, boosts, 2, weights[at])
        if len(mixes):  # One queue chose all of an item's raters, so their mean counts once.
            voters = weights[starts[item] : starts[item + 1]].sum()
            for at in range(starts[item], starts[item + 1]):
                for state in range(states):
                    mix = mixes[given_by[at], first + state // 2]
                    logs[span, state] += weights[at] / voters * mix
        for state in range(states if gold[item] >= 0 else 0):
            if first + state // 2 != gold[item]:
                logs[span, state] = _RULED_OUT
    for span in range(len(logs)):
        best = largest[spans.item[span]]
        for place in range(width):
            best = max(best, max(logs[span, 2 * place], logs[span, 2 * place + 1]))
        largest[spans.item[span]] = best
    for span in range(len(logs)):
        add_scaled(
            address_of(logs, span, 0), ones.ctypes.data, ones, states, -largest[spans.item[span]]
        )
    return logs


@kernel
def add_counts(
    labels: Labels,
    rows: Ints,
    spans: Spans,
    odds: Floats,
    gold_weight: float,
    sums: tuple[Floats, Floats, Floats],
) -> None:
    """Add each item's posterior, which `odds` gives by span up to a factor, to `sums`.

    Those are the counts in its raters' rows; by rater, the weight that agrees with it, if they
    have one row; and by state, the items, of which a gold one counts as `gold_weight`.
    """
    starts, given_by, given, weights, gold, _ = labels
    counts, agreed, items = sums
    width, states, totals = spans.width, 2 * spans.width, np.zeros(len(gold))
    for span in range(len(odds)):
        total = 0.0
        for place in range(width):
            total += odds[span, 2 * place] + odds[span, 2 * place + 1]
        totals[spans.item[span]] += total
    for span in range(len(odds)):
        _fetch_ahead(counts, agreed, labels, rows, spans, span)
        item, first, own = spans.item[span], spans.category[span], address_of(odds, span, 0)
        factor = 1 / totals[item]
        share = factor * (1.0 if gold[item] < 0 else gold_weight)
        add_scaled(np.int64(items.ctypes.data) + 16 * first, own, odds, states, share)
        for at in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            weight = factor * weights[at]
            add_scaled(address_of(counts, rows[at], first), own, odds, states, weight)
            if rows[at] < 0:
                add_scaled(address_of(counts, given[at], first), own, odds, states, weight)
                said = given[at] - first
                if 0 <= said < width:
                    both = odds[span, 2 * said] + odds[span, 2 * said + 1]
                    agreed[given_by[at]] += weight * both


@kernel
def add_against(labels: Labels, rows: Ints, decided: Ints, against: Floats) -> None:
    """As `add_counts`, for a category that is decided. `against` has a column for each."""
    starts, _, given, weights, _, compared = labels
    for item in range(len(compared)):
        for at in range(starts[item], starts[item + compared[item]]):
            coming = address_of(against, rows[min(at + AHEAD, len(rows) - 1)], 0)
            prefetch(coming)
            prefetch(coming + against.strides[0] - 1)
            against[rows[at], decided[item]] += weights[at]
            if rows[at] < 0:
                against[given[at], decided[item]] += weights[at]


@kernel
def add_agreed(
    labels: Labels, decided: Ints, other: Ints, votes: Floats, wants_all: bool, agreed: Floats
) -> None:
    """By rater, add the weight that agrees with `decided`, with `other` and with the majority.

    Categories that tie for the most votes share the majority.
    """
    starts, raters, given, weights, _, compared = labels
    for item in range(len(compared)):
        most, tied = 0.0, 0
        for own in range(votes.shape[1] * wants_all):
            most = max(most, votes[item, own] * (1 - TIE))
        for own in range(votes.shape[1] * wants_all):
            tied += votes[item, own] >= most
        for at in range(starts[item], starts[item + compared[item]]):
            prefetch(address_of(agreed, raters[min(at + AHEAD, len(raters) - 1)], 0))
            agreed[raters[at], 0] += weights[at] * (given[at] == decided[item])
            if wants_all:
                agreed[raters[at], 1] += weights[at] * (given[at] == other[item])
                agreed[raters[at], 2] += weights[at] * (votes[item, given[at]] >= most) / tied


@kernel
def favour_given(odds: Floats, votes: Floats) -> None:
    """Make probabilities of the odds. Those that nobody gave stay under the best that was given."""
    for item in range(len(odds)):
        best = total = 0.0
        for own in range(odds.shape[1]):
            best = max(best, odds[item, own] * (votes[item, own] > 0))
        limit = _MOST_UNGIVEN * best if best else np.inf  # Gold may rule out all that were given.
        for own in range(odds.shape[1]):
            odds[item, own] = min(odds[item, own], np.inf if votes[item, own] > 0 else limit)
            total += odds[item, own]
        for own in range(odds.shape[1]):
            odds[item, own] /= total


@kernel
def top_two(values: Floats, preference: Floats) -> tuple[Ints, Ints]:
    """The columns of each row's two largest values. `preference`, from 0 to 1, settles ties."""
    firsts, seconds = np.empty(len(values), np.int64), np.empty(len(values), np.int64)
    factors = 1 + TIE * preference
    for row in range(len(values)):
        # Non-negative floats are ordered as their bits are, and integers compare without branches.
        first = second = 0
        best = next_best = -1
        for column in range(values.shape[1]):
            value = int(np.float64(values[row, column] * factors[column]).view(np.int64))
            second += (column - second) * (value > next_best)
            second += (first - second) * (value > best)
            first += (column - first) * (value > best)
            best, next_best = max(best, value), max(next_best, min(best, value))
        firsts[row], seconds[row] = first, second
    return firsts, seconds
