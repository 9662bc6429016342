"""The model of categorical labels: Dawid and Skene's, with two subtypes of each category.

An item has a category k, and is clear or contested: together, its state s. Given the state, raters
label it independently, each by their own P(label | s). Errors that go together are thus put down
to contested items, and not to a category, as in EBCC (Li, Rubinstein and Cohn 2019).

A round of expectation and maximization finds each item's posterior over its states, adds it to
the counts C[l, s] of the raters who gave it label l, and sets for each rater

    P(l | s) = (C[l, s] + τ B[l, s]) / (Σ_l C[l, s] + τ)
    B[l, s] ∝ crowd[l, s] · (r if l is the category of s, else 1) · f[l]

where r is the odds ratio of their accuracy to the crowd's, and the leaning f[l] is how often they
gave l, over how often that accuracy would. A rater with few labels has just B, which takes 3K
numbers and not 2K². The first posterior comes from the votes, so the fit is deterministic.

Raters who work one category's queue would pass for raters who give one answer. So an item's prior
follows the mix of categories that its raters see, where that clearly differs from the crowd's.

The fitted matrices explain the labels a little too well. So the published log P(l | s) is hedged
with that of a rater who has the same mean accuracy in that subtype, and spreads errors evenly.

The log is grouped by item. The raters' table travels to the tasks, and their counts come back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints, frozen, starts_of
from distrep.blocks.files import COUNTS, BlockFile
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, discard
from distrep.io.schema import ITEM, LABEL, WEIGHT
from distrep.models import label_kernels as kernels
from distrep.models.label_kernels import Labels, Layout, Priors, Singles
from distrep.models.loop import Columns, Part, Pass, Sums, iterate, sweep

GOLD = "gold"
"""A column by item: its known category, or −1."""


class Constants(NamedTuple):
    """Chosen on real and generated crowds by `benchmarks/label_accuracy.py`."""

    rounds: int = 6
    priors: Priors = Priors(accuracy=5.0, leaning=20.0, confusion=20.0)
    pooling: float = 0.5
    """The share of `crowd` that is its observed confusion. The rest spreads errors evenly."""
    clear_from: float = 0.75
    """The share of an item's votes from which it starts as clear."""
    hedge: float = 0.3
    """The share of the published evidence that comes from the rater's mean accuracy alone."""
    correlation: float = 0.2
    """ρ. Labels are less independent than the model says, so log-odds over 1 + ρ (n − 1) are
    published."""


# At the start, a category's odds are its votes cubed, and the cut at `clear_from` is this steep.
# Softer starts let the two subtypes drift into one, which is Dawid and Skene's model again.
_START_SLOPE = 30.0
# With fewer labels for each category, a matrix of the rater's own is no more accurate than B.
_BUSY_LABELS_PER_CATEGORY = 4
# Only the busiest raters get a matrix, within this many numbers. It does not follow `--memory`,
# so that the result does not either.
_MOST_CELLS = 1 << 25
# Numbers in the posteriors of the items that are handled at once. They stay in the cache.
_CHUNK_CELLS = 1 << 16
# Stands for a weight of zero, so that an item whose labels all weigh nothing still has shares.
_LEAST_WEIGHT = 1e-12


class Chunk(NamedTuple):
    labels: Labels
    items: Ints
    """Their places in the bucket."""
    gold: NDArray[np.int16]

    @property
    def compared(self) -> NDArray[np.bool_]:
        """An item with one label and no known category says nothing about its rater."""
        return (np.diff(self.labels.starts) > 1) | (self.gold >= 0)

    def by_label(self, values: NDArray[np.generic]) -> NDArray:
        return np.repeat(values, np.diff(self.labels.starts))


def chunks(file: BlockFile, categories: int, gold: NDArray | None = None) -> Iterator[Chunk]:
    step, done = max(_CHUNK_CELLS // (2 * categories), 1), 0
    gold = np.full(file.users, -1, np.int16) if gold is None else gold
    for block in file.arrays(COUNTS, ITEM.name, LABEL.name, WEIGHT.name):
        starts, weights = starts_of(block[COUNTS]), block[WEIGHT.name]
        columns = block[ITEM.name], block[LABEL.name], weights.clip(_LEAST_WEIGHT, out=weights)
        for first in range(0, len(starts) - 1, step):
            own = starts[first : first + step + 1]
            labels = Labels(own - own[0], *(column[own[0] : own[-1]] for column in columns))
            items = np.arange(done, done := done + len(own) - 1)
            yield Chunk(labels, items, gold[items])


@dataclass(frozen=True)
class Census:
    """What can be counted without a model."""

    labels: Ints
    """By rater."""
    given: Floats
    """By rater and label, the weight of their labels on the items that are `compared`."""
    totals: Floats
    """By label, the weight of all labels."""
    alpha: float | None
    """Krippendorff's, for nominal data."""

    @classmethod
    def of(cls, log: Log, gold: Columns) -> Self:
        shape = log.items.count, len(log.categories[LABEL.name])
        step = Pass(partial(_count, shape))
        labels, given, totals, paired, unequal = sweep(log, "count", step, gold).sums
        by_chance = (paired.sum() ** 2 - paired @ paired) / max(paired.sum() - 1, 1)
        return cls(labels, given, totals, 1 - unequal / by_chance if by_chance > 0 else None)

    @property
    def preference(self) -> Floats:
        """From 0 to 1. Of categories that tie the commoner wins, so that names play no part."""
        return np.argsort(np.argsort(self.totals.round(6), kind="stable")) / len(self.totals)

    @property
    def layout(self) -> Layout:
        size = len(self.totals)
        is_busy = self.labels >= _BUSY_LABELS_PER_CATEGORY * size
        if is_busy.sum() > (most := _MOST_CELLS // (2 * size**2)):
            is_busy = self.labels > np.sort(self.labels)[-most - 1]
        end = size * (1 + int(is_busy.sum()))
        first = np.where(is_busy, size * np.cumsum(is_busy), end - 1 + np.cumsum(~is_busy))
        return Layout(frozen(first.astype(np.int32)), end)


def table_rows(layout: Layout) -> int:
    return max(layout.end_of_busy, int(layout.first.max()) + 1)


def _count(shape: tuple[int, int], parts: list[Part]) -> Sums:
    raters, size = shape
    sums = np.zeros((raters, size + 1))
    totals, paired, unequal = np.zeros(size), np.zeros(size), 0.0
    for chunk in (chunk for part in parts for chunk in chunks(part.file, size, part.load(GOLD))):
        kernels.add_labels(chunk.labels, chunk.compared, sums)
        votes = kernels.count_votes(chunk.labels, size)
        voters = np.einsum("ik->i", votes)
        is_paired = voters > 1 + 1e-9  # The shares of one vote may add up to a little over 1.
        totals += np.einsum("ik->k", votes)
        paired += np.einsum("ik,i->k", votes, is_paired)
        pairs = voters**2 - np.einsum("ik,ik->i", votes, votes)
        unequal += (pairs[is_paired] / (voters[is_paired] - 1)).sum()
    return sums[:, -1].astype(np.int64), sums[:, :-1].copy(), totals, paired, unequal


class Raters(NamedTuple):
    """All that a task needs to judge items."""

    first: NDArray[np.int32]
    table: Singles
    """Logs, in the rows of a `Layout`. For a rater with one row, log P(l | s) is that row, plus
    the crowd's row l, plus their boost where l is the category of s, plus a term that is the same
    for all states."""
    boosts: Floats
    """By rater and subtype: log r."""
    prior: Floats
    """The log of each state's share of the items."""
    mixes: Singles
    """From `fit_mixes`. It has no rows if all raters see the crowd's mix, as is usual."""

    def log_posteriors(self, chunk: Chunk, rows: Ints, end_of_busy: int) -> Floats:
        """By item and state, up to a constant. The largest of each item is 0."""
        logs = kernels.weigh_evidence(chunk.labels, rows, end_of_busy, *self[1:-1])
        if len(self.mixes):
            kernels.add_mixes(chunk.labels, self.mixes, logs)
        if len(known := np.flatnonzero(chunk.gold >= 0)):
            is_gold = np.arange(logs.shape[1]) % (logs.shape[1] // 2) == chunk.gold[known, None]
            allowed = np.where(is_gold, logs[known], -np.inf)
            logs[known] = allowed - allowed.max(axis=1, keepdims=True)
        return logs

    def without_subtypes(self) -> "Raters":
        """With P(l | category) in both states of each category, and no prior.

        This is the evidence that reputation measures. More of it always favours what the rater
        means, where more evidence of a subtype may only show that the item is contested.
        """
        states = np.exp(self.prior).reshape(2, -1)
        shares = (states / states.sum(axis=0)).astype(np.float32)
        clear, contested = np.hsplit(np.exp(self.table), 2)
        table = np.tile(np.log(shares[0] * clear + shares[1] * contested), 2)
        return Raters(self.first, table, self.boosts, np.zeros_like(self.prior), self.mixes[:0])


@dataclass(frozen=True)
class LabelModel:
    constants: Constants
    given: Floats
    layout: Layout
    raters: Raters | None = None
    """`None` before the first round."""
    leanings: Floats | None = None

    def next_pass(self) -> Pass:
        shape = table_rows(self.layout), 2 * self.given.shape[1]
        visit = partial(_visit, shape, self.layout.end_of_busy, self.constants.clear_from)
        return Pass(visit, self.raters or [self.layout.first])

    def updated(self, sums: Sums) -> Self:
        (counts, agreed, items), size = sums, self.given.shape[1]
        pooled = counts[: self.layout.end_of_busy].reshape(-1, size * 2 * size).sum(axis=0)
        crowd, usual = _crowd(pooled.reshape(size, 2, size), self.constants.pooling)
        table, leanings = np.empty(counts.shape, np.float32), np.empty_like(self.given)
        table[:size], priors = crowd, self.constants.priors
        ratios = kernels.fit_raters(
            self.layout, self.given, counts, agreed, crowd, usual, priors, table, leanings
        )
        prior = np.log((items + 0.1) / (items + 0.1).sum())  # No state is ever ruled out.
        boosts = np.repeat(np.log(ratios)[:, None], 2, axis=1)
        seen = pooled.reshape(-1, size).sum(axis=0) + 0.1
        mixes = kernels.fit_mixes(self.layout, counts, seen / seen.sum())
        mixes = mixes if mixes.any() else mixes[:0].copy()
        raters = Raters(self.layout.first, np.log(table, out=table), boosts, prior, mixes)
        return replace(self, raters=raters, leanings=leanings)


def _crowd(pooled: Floats, pooling: float) -> tuple[Floats, float]:
    """P(label | state) and the overall accuracy, from counts by label, subtype and category."""
    size = len(pooled)
    is_right = np.eye(size)[:, None]
    # One imaginary label in each state is right and one is wrong, so that nothing is impossible.
    pooled = pooled + np.where(is_right, 1, 1 / (size - 1))
    right, seen = (pooled * is_right).sum(axis=(0, 2)), pooled.sum(axis=(0, 2))
    accuracy = (right / seen)[:, None]
    even = np.where(is_right, accuracy, (1 - accuracy) / (size - 1))
    crowd = pooling * pooled / pooled.sum(axis=0) + (1 - pooling) * even
    return crowd.reshape(size, 2 * size), right.sum() / seen.sum()


def _visit(
    shape: tuple[int, int], end_of_busy: int, clear_from: float, parts: list[Part], *arrays: NDArray
) -> Sums:
    layout, raters = Layout(arrays[0], end_of_busy), Raters(*arrays) if arrays[1:] else None
    size = shape[1] // 2
    sums = np.zeros(shape), np.zeros(len(layout.first)), np.zeros(shape[1])
    for chunk in (chunk for part in parts for chunk in chunks(part.file, size, part.load(GOLD))):
        rows = kernels.rows_of(chunk.labels, layout)
        if raters:
            odds = raters.log_posteriors(chunk, rows, end_of_busy)
            np.exp(odds, out=odds)
        else:
            odds = _odds_from_votes(chunk, size, clear_from)
        odds[~chunk.compared] = 0
        kernels.add_counts(chunk.labels, rows, end_of_busy, odds, *sums)
    return sums


def _odds_from_votes(chunk: Chunk, size: int, clear_from: float) -> Floats:
    shares = kernels.count_votes(chunk.labels, size)
    shares /= np.einsum("ik->i", shares)[:, None]
    contested = np.exp(_START_SLOPE * (clear_from - shares))  # Against 1 for being clear.
    odds = shares * shares * shares
    known = np.flatnonzero(chunk.gold >= 0)
    odds[known] = np.eye(size)[chunk.gold[known]]
    odds /= 1 + contested
    return np.hstack([odds, odds * contested])


def probabilities(logs: Floats, votes: Floats, correlation: float) -> Floats:
    """By item and category, from `log_posteriors` and `count_votes`.

    The model learns from items with several labels. Those may be unlike the rest, as when one
    answer triggers a review, so it may not prefer a category that nobody gave the item.
    """
    clear, contested = np.hsplit(logs, 2)
    larger = np.maximum(clear, contested)
    with np.errstate(invalid="ignore"):  # Gold rules out both states of a category.
        odds = larger + np.log(1 + np.exp(np.fmax(-np.abs(clear - contested), -np.inf)))
    odds /= (1 + correlation * np.maximum(np.einsum("ik->i", votes) - 1, 0))[:, None]
    kernels.favour_given(np.exp(odds, out=odds), votes)
    odds /= np.einsum("ik->i", odds)[:, None]
    return odds


class LabelFit(NamedTuple):
    log: Log
    layout: Layout
    raters: Raters
    hedged: Raters
    reputations: Floats
    """The share of the doubt about an item's category that one label of the rater removes."""
    constants: Constants


def fit(log: Log, census: Census, gold: Columns) -> LabelFit:
    start = LabelModel(Constants(), census.given, census.layout)
    log = replace(log, item_width=_cells(census) // log.items.count)
    model = iterate(log, start, start.constants.rounds, given=gold).estimate
    raters, leanings = cast(Raters, model.raters), cast(Floats, model.leanings)
    arrays = [log.share(array) for array in (*raters, leanings)]
    ends = np.linspace(0, log.items.count, log.runner.slots + 1).astype(int).tolist()
    tasks = [
        partial(_information, model.layout.end_of_busy, arrays, range(*bounds))
        for bounds in pairwise(ends)
    ]
    reputations = np.concatenate(log.runner.run("reputations", tasks))
    discard(log.scratch, [stored.name for stored in arrays])
    hedged = _hedged(raters, model.layout.end_of_busy, leanings, model.constants.hedge)
    return LabelFit(log, model.layout, raters, hedged, reputations, model.constants)


def _hedged(raters: Raters, end_of_busy: int, leanings: Floats, share: float) -> Raters:
    size, is_busy = leanings.shape[1], raters.first < end_of_busy
    table = raters.table.reshape(-1, 2, size).copy()
    matrices, rows = table[:end_of_busy].reshape(-1, size, 2, size), table[end_of_busy:]
    diagonals = np.einsum("ukmk->umk", matrices)  # A view. The first is the crowd's.
    right = np.empty((len(is_busy), 2, size))
    right[is_busy] = diagonals[1:]
    right[~is_busy] = rows + np.log(leanings[~is_busy, None]) + raters.boosts[~is_busy, :, None]
    right[~is_busy] += diagonals[0]
    accuracy = np.einsum("umk->um", np.exp(right, out=right)) / size
    # In single precision, the accuracy of a rater who is never wrong can round to 1.
    wrong = np.log(np.maximum(1 - accuracy, 1e-9) / (size - 1))
    wrong, boosts = share * wrong, share * (np.log(accuracy) - wrong)

    table *= 1 - share
    matrices[1:] += wrong[is_busy, None, :, None]
    diagonals[1:] += boosts[is_busy, :, None]
    rows += wrong[~is_busy, :, None]
    boosts += (1 - share) * raters.boosts
    return raters._replace(table=table.reshape(raters.table.shape), boosts=boosts)


def census_bytes(log: Log) -> int:
    """What a task or the calling process holds for the raters, beside their table."""
    # Their sums and columns, and then by label: two tasks' sums, theirs, leanings and mixes.
    return log.items.count * (200 + 5 * 8 * len(log.categories[LABEL.name]))


def table_bytes(census: Census) -> int:
    """Two tables of four bytes a number, and the counts of a task and of the tasks before it."""
    return _cells(census) * (2 * 4 + 2 * 8)


def _cells(census: Census) -> int:
    return table_rows(census.layout) * 2 * len(census.totals)


def _information(end_of_busy: int, arrays: Sequence[Stored], raters: range) -> Floats:
    """I(label; category) / H(category), for each of these raters."""
    first, table, boosts, prior, _, leanings = (stored.load() for stored in arrays)
    states = np.exp(prior).reshape(2, -1)
    shares, found = states.sum(axis=0), [np.zeros(0)]
    step = max(_CHUNK_CELLS // len(shares) ** 2, 8)
    for start in raters[::step]:
        some = slice(start, min(start + step, raters.stop))
        layout = Layout(first[some], end_of_busy)
        matrices = kernels.confusions(
            layout, table, boosts[some], leanings[some], states[0] / shares
        )
        gives = np.einsum("ulk,k->ul", matrices, shares)
        noise = np.einsum("ulk,k->u", matrices * np.log(matrices), shares)
        found.append(noise - np.einsum("ul,ul->u", gives, np.log(gives)))
    return (np.concatenate(found) / -(shares @ np.log(shares))).clip(0, 1)
