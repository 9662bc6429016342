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
numbers and not 2K². `spread` sets how hard each is pulled towards the crowd. The first
posterior comes from the votes, so the fit is deterministic.

In a small panel, the weakest rater is the usual dissenter on contested items, and would be read
backwards there. So a rater keeps a part of their skill on those.

Raters who work one category's queue would pass for raters who give one answer. So an item's prior
follows the mix of categories that its raters see, where that clearly differs from the crowd's.

Items with one label are left out, since that label would vouch for its own rater. Where it decides
whether the item gets more, the others are no fair sample, and then all items take part.

The fitted matrices explain the labels a little too well. So the published log P(l | s) is hedged
with that of a rater who has the same mean accuracy in that subtype, and spreads errors evenly.

With many categories, nearly all of an item's posterior lies on the few that its raters gave. The
rounds then consider only those, so that their work does not grow with K.

The log is grouped by item. The raters' table travels to the tasks, and their counts come back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Codes, Floats, Ints
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, discard
from distrep.io.schema import LABEL
from distrep.models.labels import kernels
from distrep.models.labels.census import (
    CHUNK_CELLS,
    GOLD,
    LEAST_WEIGHT,
    Census,
    Sampling,
    labels_in,
)
from distrep.models.labels.kernels import Labels, Raters, Singles, Spans
from distrep.models.labels.rater_kernels import Priors, confusions, fit_raters
from distrep.models.labels.spread import fitting_priors
from distrep.models.loop import Columns, Part, Pass, Sums, iterate


class Constants(NamedTuple):
    """Chosen on real and generated crowds by `benchmarks/label_accuracy.py`."""

    rounds: int = 6
    tolerance: float = 0.002
    """The rounds end early once the raters' accuracies move by less than this, on average over
    their labels. That is a tenth of the standard error of an accuracy from 400 labels."""
    priors: Priors = Priors(accuracy=5.0, leaning=20.0, confusion=20.0)
    pooling: float = 0.5
    """The share of `crowd` that is its observed confusion. The rest spreads errors evenly."""
    clear_from: float = 0.75
    """The share of an item's votes from which it starts as clear."""
    gold_start: float = 10.0
    """The weight of gold items in the first round. With 1, raters who copy one source outweigh
    gold on a tenth of the items. In later rounds it would add noise to each rater's matrix."""
    hedge: float = 0.3
    """The share of the published evidence that comes from the rater's mean accuracy alone."""
    correlation: float = 0.2
    """ρ. Labels are less independent than the model says, so log-odds over 1 + ρ (n − 1) are
    published."""


# At the start, a category's odds are its votes cubed, and the cut at `clear_from` is this steep.
# Softer starts let the two subtypes drift into one, which is Dawid and Skene's model again.
_START_SLOPE = 30.0
# With 20 categories, leaving out those that nobody gave cost no accuracy. With 10 or fewer it made
# the confidence too high.
FEW_CATEGORIES = 16
# Imaginary items in the crowd's mix of categories, so that no rater's mix rules one out.
_IMAGINARY_ITEMS = 20
# A rater's own errors tilt their items' mix by up to about this divergence, in nats.
_OWN_TILT = 0.05


def whole_items(items: Ints, size: int) -> Spans:
    return Spans(items, np.zeros_like(items), size)


def _empty_sums(first: Codes, size: int) -> tuple[Floats, Floats, Floats]:
    """For `add_counts`."""
    rows = size * (1 + np.count_nonzero(first >= 0)) + np.count_nonzero(first < 0)
    return np.zeros((rows, 2 * size)), np.zeros(len(first)), np.zeros(2 * size)


def _split_table(table: NDArray, first: Codes) -> tuple[NDArray, NDArray]:
    """Views of the crowd's and the busy raters' matrices, and of the other raters' rows.

    Both are in the order of the raters, and their last axes are the category and the subtype.
    """
    size, end = table.shape[1] // 2, len(table) - np.count_nonzero(first < 0)
    return table[:end].reshape(-1, size, size, 2), table[end:].reshape(-1, size, 2)


@dataclass(frozen=True)
class LabelModel:
    constants: Constants
    given: Floats
    first: Codes
    firmness: Floats
    sampling: Sampling
    raters: Raters | None = None
    """`None` before the first round."""
    leanings: Floats | None = None
    accuracy: Floats | float = -1.0
    """By rater. It starts far from any true value, so that the first round is never the last."""

    def next_pass(self) -> Pass:
        visit = partial(_visit, self.given.shape[1], self.constants, self.sampling)
        return Pass(visit, self.raters or [self.first])

    def updated(self, sums: Sums) -> Self:
        (counts, agreed, items, weighted), size = sums, self.given.shape[1]
        given = weighted if len(weighted) else self.given
        everyone = np.einsum("ulkm->lkm", _split_table(counts, self.first)[0])
        crowd, usual = _crowd(everyone, self.constants.pooling)
        table = np.empty(counts.shape, np.float32)
        table[:size] = crowd
        priors = self.constants.priors, self.firmness
        accuracy, leanings, seen = fit_raters(
            self.first, given, counts, agreed, crowd, usual, *priors, table
        )
        states = (items + 0.1).reshape(-1, 2)  # No state is ever ruled out.
        if self.raters:
            # The categories keep their first shares. Labels hardly tell a common category from a
            # favourite answer, and further rounds drift towards the first.
            states *= (_subtypes(self.raters)[0] / states.sum(axis=1))[:, None]
        prior = np.log(states.ravel() / states.sum())
        boosts = np.log(accuracy / (1 - accuracy) * (1 - usual) / usual)[:, None].repeat(2, axis=1)
        raters = Raters(self.first, np.log(table, out=table), boosts, prior, _mixes(seen))
        return replace(self, raters=raters, leanings=leanings, accuracy=accuracy)


def _move(before: LabelModel, after: LabelModel) -> float:
    moves = np.abs(after.accuracy - before.accuracy)
    return float(np.average(moves, weights=np.einsum("ul->u", after.given)))


def _crowd(counts: Floats, pooling: float) -> tuple[Floats, float]:
    """P(label | state) and the overall accuracy, from counts by label, category and subtype."""
    size = len(counts)
    is_right = np.eye(size)[:, :, None]
    # One imaginary label in each state is right and one is wrong, so that nothing is impossible.
    counts = counts + np.where(is_right, 1, 1 / (size - 1))
    right, seen = (counts * is_right).sum(axis=(0, 1)), counts.sum(axis=(0, 1))
    even = np.where(is_right, right / seen, (1 - right / seen) / (size - 1))
    crowd = pooling * counts / counts.sum(axis=0) + (1 - pooling) * even
    return crowd.reshape(size, 2 * size), right.sum() / seen.sum()


def _mixes(seen: Floats) -> Singles:
    """From each rater's items by category.

    A mix fades to 0 where chance explains its divergence from the crowd's, for the luckiest rater.
    """
    raters, size = seen.shape
    totals, everyone = np.einsum("uk->u", seen) + LEAST_WEIGHT, np.einsum("uk->k", seen) + 0.1
    shares, logs = everyone / everyone.sum(), seen + LEAST_WEIGHT
    divergence = np.einsum("uk,uk->u", seen, np.log(logs, out=logs))
    divergence -= np.einsum("uk,k->u", seen, np.log(shares)) + totals * np.log(totals)
    usual = size - 1 + 2 * np.log(raters) + _OWN_TILT * totals
    odd = np.flatnonzero(divergence > usual)
    mixes = np.zeros((raters if len(odd) else 0, size), np.float32)
    ratios = (seen[odd] / shares + _IMAGINARY_ITEMS) / (totals[odd, None] + _IMAGINARY_ITEMS)
    mixes[odd] = (1 - usual[odd] / divergence[odd])[:, None] * np.log(ratios)
    return mixes


def _visit(
    size: int,
    constants: Constants,
    sampling: Sampling,
    parts: list[Part],
    first: Codes,
    *fitted: NDArray,
) -> Sums:
    sums, favours_gold = _empty_sums(first, size), not fitted and parts[0].load(GOLD) is not None
    recounts = favours_gold or sampling.takes_all
    weighted = np.zeros((len(first) * recounts, size))  # In place of `Census.given`.
    for labels in labels_in(parts, size):
        rows = kernels.rows_of(labels, first)
        if sampling.takes_all:
            labels = labels._replace(compared=np.ones_like(labels.compared))
        if favours_gold:
            by_item = np.where(labels.gold >= 0, constants.gold_start, 1)
            labels = labels._replace(weight=labels.weight * by_item.repeat(np.diff(labels.starts)))
        if recounts:
            compared = labels.weight * labels.compared.repeat(np.diff(labels.starts))
            np.add.at(weighted.ravel(), labels.rater * size + labels.label, compared)
        if fitted and size <= FEW_CATEGORIES:
            spans = whole_items(np.flatnonzero(labels.compared), size)
        else:
            spans, shares = _candidates(labels, size)
        if fitted:
            odds = kernels.weigh_evidence(labels, rows, spans, Raters(first, *fitted))
            np.exp(odds, out=odds)
        else:
            odds = _odds_from_votes(shares, constants.clear_from)
        kernels.add_counts(labels, rows, spans, odds, sampling.gold_weight, sums)
    return *sums, weighted


def _candidates(labels: Labels, size: int) -> tuple[Spans, Floats]:
    """Each compared item's gold, or else the categories given to it, with their shares of votes."""
    votes, voters = kernels.count_votes(labels, size)
    is_candidate, known = votes > 0, np.flatnonzero(labels.gold >= 0)
    is_candidate[np.flatnonzero(~labels.compared)] = False
    is_candidate[known] = np.arange(size) == labels.gold[known, None]
    cells = np.flatnonzero(is_candidate)
    items = cells // size
    return Spans(items, cells - items * size, 1), votes.take(cells) / voters.take(items)


def _odds_from_votes(shares: Floats, clear_from: float) -> Floats:
    contested = np.exp(_START_SLOPE * (clear_from - shares))  # Against 1 for being clear.
    # Gold that nobody gave has no share of the votes, and still needs odds above 0.
    clear = np.maximum(shares * shares * shares, LEAST_WEIGHT**3) / (1 + contested)
    return np.column_stack([clear, clear * contested])


def probabilities(logs: Floats, votes: Floats, voters: Floats, correlation: float) -> Floats:
    """By item and category, from `weigh_evidence` on whole items and from `count_votes`.

    The model learns from items with several labels. Those may be unlike the rest, as when one
    answer triggers a review, so it may not prefer a category that nobody gave the item.
    """
    # As `np.logaddexp`, which takes several times as long.
    clear, contested = logs.reshape(-1, 2).T.copy()
    odds = np.maximum(clear, contested) + np.log(1 + np.exp(-np.abs(clear - contested)))
    odds = odds.reshape(votes.shape)
    odds /= (1 + correlation * np.maximum(voters - 1, 0))[:, None]
    kernels.favour_given(np.exp(odds, out=odds), votes)
    return odds


def without_subtypes(raters: Raters) -> Raters:
    """With P(l | category) in both states of each category, and no prior.

    This is the evidence that reputation measures. More of it always favours what the rater
    means, where more evidence of a subtype may only show that the item is contested.
    """
    parts = np.exp(raters.table) * _subtypes(raters)[1].astype(np.float32)
    table = np.log(parts[:, ::2] + parts[:, 1::2]).repeat(2, axis=1)
    return raters._replace(table=table, prior=np.zeros_like(raters.prior), mixes=raters.mixes[:0])


def _subtypes(raters: Raters) -> tuple[Floats, Floats]:
    """P(category), and P(state | its category)."""
    states = np.exp(raters.prior)
    shares = states[::2] + states[1::2]
    return shares, states / shares.repeat(2)


class LabelFit(NamedTuple):
    log: Log
    raters: Raters
    hedged: Raters
    reputations: Floats
    """The share of the doubt about an item's category that one label of the rater removes."""
    constants: Constants


def fit(log: Log, census: Census, gold: Columns) -> LabelFit:
    priors, firmness = fitting_priors(census, Constants().priors)
    constants = Constants()._replace(priors=priors)
    start = LabelModel(constants, census.given, census.first, firmness, census.sampling)
    log = replace(log, item_width=census.cells // log.items.count)
    limits = constants.rounds, constants.tolerance
    model = iterate(log, start, *limits, carried=None, given=gold, distance=_move).estimate
    raters, leanings = cast(Raters, model.raters), cast(Floats, model.leanings)
    arrays = [log.share(array) for array in (leanings, *raters)]
    ends = np.linspace(0, log.items.count, log.runner.slots + 1).astype(int).tolist()
    tasks = [partial(_information, arrays, *bounds) for bounds in pairwise(ends)]
    reputations = np.concatenate(log.runner.run("reputations", tasks))
    discard(log.scratch, [stored.name for stored in arrays])
    hedged = _hedged(raters, leanings, constants.hedge)
    return LabelFit(log, raters, hedged, reputations, constants)


def _hedged(raters: Raters, leanings: Floats, share: float) -> Raters:
    size, is_busy, table = leanings.shape[1], raters.first >= 0, raters.table.copy()
    matrices, rows = _split_table(table, raters.first)
    diagonals = np.einsum("ukkm->ukm", matrices)  # A view. The first is the crowd's.
    right = np.empty((len(is_busy), size, 2))
    right[is_busy] = diagonals[1:]
    right[~is_busy] = rows + np.log(leanings[~is_busy, :, None]) + raters.boosts[~is_busy, None]
    right[~is_busy] += diagonals[0]
    accuracy = np.einsum("ukm->um", np.exp(right, out=right)) / size
    # In single precision, the accuracy of a rater who is never wrong can round to 1.
    wrong = np.log(np.maximum(1 - accuracy, 1e-9) / (size - 1))
    wrong, boosts = share * wrong, share * (np.log(accuracy) - wrong)

    table *= 1 - share
    matrices[1:] += np.repeat(wrong[is_busy, None, None], size, axis=2)
    diagonals[1:] += boosts[is_busy, None]
    rows += wrong[~is_busy, None]
    return raters._replace(table=table, boosts=boosts + (1 - share) * raters.boosts)


def census_bytes(log: Log) -> int:
    """What a task or the calling process holds for the raters, beside their table."""
    # Their sums and columns, and then by label: two tasks' sums, theirs, leanings and mixes.
    return log.items.count * (200 + 5 * 8 * len(log.categories[LABEL.name]))


def table_bytes(census: Census) -> int:
    """Two tables of four bytes a number, and the counts of a task and of the tasks before it."""
    return census.cells * (2 * 4 + 2 * 8)


def _information(arrays: Sequence[Stored], start: int, stop: int) -> Floats:
    """I(label; category) / H(category), for each rater from `start` to `stop`."""
    leanings, raters = arrays[0].load(), Raters(*(stored.load() for stored in arrays[1:]))
    (shares, subtypes), found = _subtypes(raters), [np.zeros(0)]
    step = CHUNK_CELLS // len(shares) ** 2 + 8
    for first in range(start, stop, step):
        matrices = confusions(raters, leanings, subtypes, first, min(first + step, stop))
        gives = np.einsum("ulk,k->ul", matrices, shares)
        noise = np.einsum("ulk,k->u", matrices * np.log(matrices), shares)
        found.append(noise - np.einsum("ul,ul->u", gives, np.log(gives)))
    return (np.concatenate(found) / -(shares @ np.log(shares))).clip(0, 1)
