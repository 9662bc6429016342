"""The loops of `fit`, which explains the model.

With K categories an item has 2K states: category k is state 2k when the item is clear, and state
2k + 1 when it is contested.

The raters' table, and their counts, have a column for each state. The first K rows are the
crowd's, one for each label. Then each busy rater has K rows. Any other rater has one row, which is
used together with the crowd's. Those rows come last, and are told by their negative numbers.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints
from distrep.blocks.kernels.intrinsics import AHEAD, prefetch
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
# The share of a rater's lead over chance on clear items that they keep on contested ones. With 0,
# panels of three still lost to a majority vote. With 0.4, two real sets lost two points.
_LEAST_KEPT = 0.2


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


class Priors(NamedTuple):
    """How many imaginary labels pull a rater towards the crowd."""

    accuracy: float
    leaning: float
    confusion: float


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


def _add_scaled(typing: Any, target: Any, source: Any, kind: Any, count: Any, weight: Any) -> Any:
    """Add `weight` times an even `count` of numbers at `source` to the doubles at `target`.

    They are of the type that the array `kind` holds. Numba's own loops use vectors only on far
    longer rows than these.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        element, double, count = context.get_value_type(kind.dtype), ir.DoubleType(), args[3]

        def vector(address: Any, of: Any, start: Any, lanes: int) -> Any:
            pointer = builder.gep(builder.inttoptr(address, of.as_pointer()), [start])
            return builder.bitcast(pointer, ir.VectorType(of, lanes).as_pointer())

        def add(start: Any, lanes: int) -> None:
            wide, sums = ir.VectorType(double, lanes), vector(args[0], double, start, lanes)
            values = builder.load(vector(args[1], element, start, lanes), align=4)
            weights = wide(None)
            for lane in range(lanes):
                weights = builder.insert_element(weights, args[4], count.type(lane))
            added = builder.fmul(builder.fpext(values, wide), weights)
            builder.store(builder.fadd(builder.load(sums, align=8), added), sums, align=8)

        def bits(mask: int) -> Any:
            return builder.and_(count, count.type(mask))

        with cgutils.for_range_slice(builder, bits(0), bits(-8), count.type(8)) as (start, _):
            add(start, 8)
        for lanes in (4, 2):
            with builder.if_then(cgutils.is_true(builder, bits(lanes))):
                add(bits(-2 * lanes), lanes)

    return types.void(types.int64, types.int64, kind, types.int64, types.float64), emit


add_scaled: Any = intrinsic(_add_scaled)


@inlined
def _address(table: NDArray, row: int, category: int) -> int:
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
        start = _address(table, rows[at], spans.category[later])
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
        item, first, own = spans.item[span], spans.category[span], _address(logs, span, 0)
        add_scaled(own, np.int64(prior.ctypes.data) + 16 * first, prior, states, 1.0)
        for at in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            add_scaled(own, _address(table, rows[at], first), table, states, weights[at])
            if rows[at] < 0:
                add_scaled(own, _address(table, given[at], first), table, states, weights[at])
                said, boost = given[at] - first, _address(boosts, given_by[at], 0)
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
            _address(logs, span, 0), ones.ctypes.data, ones, states, -largest[spans.item[span]]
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
        item, first, own = spans.item[span], spans.category[span], _address(odds, span, 0)
        factor = 1 / totals[item]
        share = factor * (1.0 if gold[item] < 0 else gold_weight)
        add_scaled(np.int64(items.ctypes.data) + 16 * first, own, odds, states, share)
        for at in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            weight = factor * weights[at]
            add_scaled(_address(counts, rows[at], first), own, odds, states, weight)
            if rows[at] < 0:
                add_scaled(_address(counts, given[at], first), own, odds, states, weight)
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
            coming = _address(against, rows[min(at + AHEAD, len(rows) - 1)], 0)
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
            prefetch(_address(agreed, raters[min(at + AHEAD, len(raters) - 1)], 0))
            agreed[raters[at], 0] += weights[at] * (given[at] == decided[item])
            if wants_all:
                agreed[raters[at], 1] += weights[at] * (given[at] == other[item])
                agreed[raters[at], 2] += weights[at] * (votes[item, given[at]] >= most) / tied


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
            add_scaled(seen.ctypes.data, _address(counts, first + label, 0), counts, states, 1.0)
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
            row = _address(by_state, state, 0)
            add_scaled(factors.ctypes.data, row, by_state, len(factors), share)
            shares[state] = share * boost
        sums[:] = 0
        for label in range(size):
            expected = factors[label] + shares[2 * label] + shares[2 * label + 1]
            factor = (given[rater, label] + leaning_prior) / expected
            leanings[rater, label] = factor
            add_scaled(sums.ctypes.data, _address(crowd, label, 0), crowd, states, factor)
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
