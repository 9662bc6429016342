"""Passes over the blocks. Only per-item vectors travel: in through scratch, out as sums."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from distrep.arrays import Floats, frozen
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log, add_each
from distrep.blocks.stored import Stored
from distrep.ranking import reputation


@dataclass(frozen=True)
class Means:
    """By item, Σ w and Σ w R / Σ w; and Σ w R² over all ratings. Without weights, w is 1."""

    counts: Floats
    means: Floats
    squares: float


def item_means(log: Log) -> Means:
    sums, squares = log.sweep("count", partial(_add_plainly, log.items.count), add_each)
    return Means(sums[1], sums[0] / sums[1], squares)


def weighted_sums(log: Log, scores: Floats, reputations: list[Stored]) -> Floats:
    """Σ c w (R − s) and Σ c w for each item, at given reputations."""
    shared = log.share(scores)
    sums, _ = log.sweep("rescore", partial(_add_weighted, shared), add_each, reputations)
    shared.discard()
    return sums


def _add_plainly(items: int, files: list[BlockFile]) -> tuple[Floats, float]:
    return _add(frozen(np.zeros(items)), files, lambda index: np.ones(files[index].users))


def _add_weighted(
    scores: Stored, files: list[BlockFile], reputations: list[Stored]
) -> tuple[Floats, float]:
    return _add(scores.load(), files, lambda index: reputations[index].load())


def _add(
    scores: Floats, files: list[BlockFile], weights_of: Callable[[int], Floats]
) -> tuple[Floats, float]:
    ledger, squares = reputation.new_ledger(scores, scores), 0.0
    for index, file in enumerate(files):
        weights = frozen(weights_of(index))
        for block, users in file:
            squares += reputation.add_ratings(block, ledger, weights[users])
    return reputation.sums_of(ledger), squares
