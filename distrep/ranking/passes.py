"""Passes over the blocks. Only per-item vectors travel: in through scratch, out as sums."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from distrep.arrays import Floats, frozen
from distrep.blocks.files import BlockFile
from distrep.blocks.sizing import deal
from distrep.blocks.stored import Stored
from distrep.ranking import reputation
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

T = TypeVar("T")

# Sums are made in stages, a task's share at a time, so that rounding errors stay under 1e-9.
_SHARE_RATINGS = 1 << 23
# A task pays for setting up its vectors, so with many items it takes a larger share.
_SHARE_RATINGS_PER_ITEM = 16


@dataclass(frozen=True)
class Ratings:
    """A log as a method sees it."""

    runner: Runner
    scratch: Folder
    files: list[BlockFile]
    items: int
    scale: tuple[float, float]

    def sweep(
        self, stage: str, visit: Callable[..., T], merge: Callable[[T, T], T], *aligned: Sequence
    ) -> T:
        """Merge `visit(files, *aligned)` over shares of the files and of lists by file."""
        sizes = np.array([file.ratings for file in self.files])
        limit = max(_SHARE_RATINGS, _SHARE_RATINGS_PER_ITEM * self.items)
        tasks = [
            partial(visit, self.files[share], *(values[share] for values in aligned))
            for share in deal(sizes, self.runner.slots, limit)
        ]
        return self.runner.reduce(stage, tasks, merge)

    def share(self, vector: Floats) -> Stored:
        return Stored.save(self.scratch, "vector", vector)


@dataclass(frozen=True)
class Plain:
    """Each item's number of ratings and their plain mean, and the sum of all ratings' squares."""

    counts: Floats
    means: Floats
    squares: float


def plain_means(ratings: Ratings) -> Plain:
    sums, squares = ratings.sweep("count", partial(_add_plainly, ratings.items), add_each)
    return Plain(sums[1], sums[0] / sums[1], squares)


def weighted_sums(ratings: Ratings, scores: Floats, reputations: list[Stored]) -> Floats:
    """Σ c (R − s) and Σ c for each item, at given reputations."""
    shared = ratings.share(scores)
    sums, _ = ratings.sweep("rescore", partial(_add_weighted, shared), add_each, reputations)
    shared.discard()
    return sums


def add_each(first: tuple, second: tuple) -> tuple:
    return tuple(a + b for a, b in zip(first, second, strict=True))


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
