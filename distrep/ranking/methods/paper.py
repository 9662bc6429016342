"""The paper's methods, `weighted` and `li`: scores and reputations in turn, until they settle."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.files import BlockFile
from distrep.blocks.stored import Stored
from distrep.errors import ResultRejected
from distrep.ranking import reputation
from distrep.ranking.passes import Plain, Ratings, weighted_sums

TOLERANCE = 1e-9
MAX_ITERATIONS = 1000

Scoring = Callable[[Floats, Floats], Floats]
"""New scores, from the old ones and the sums of a pass."""


@dataclass(frozen=True)
class Fit:
    """What a method makes of a log."""

    scores: Floats
    reputations: list[Stored]
    """By block file."""
    changes: list[float]
    rescore: Callable[[list[Stored]], Floats]
    """The scores that other reputations would give."""


def fit_weighted(ratings: Ratings, plain: Plain, strictness: float) -> Fit:
    return _settle(ratings, plain, strictness, reputation.weighted_scores)


def fit_li(ratings: Ratings, plain: Plain, strictness: float) -> Fit:
    scoring = partial(reputation.li_scores, raters=plain.counts, lowest=ratings.scale[0])
    return _settle(ratings, plain, strictness, scoring)


class _Step(NamedTuple):
    """A tuple, since Dask would count a dataclass as a few bytes whatever it holds."""

    sums: Floats
    moved: float
    moved_from_one: float
    reputations: list[Stored]

    def merge(self, other: "_Step") -> "_Step":
        return _Step(
            self.sums + other.sums,
            max(self.moved, other.moved),
            max(self.moved_from_one, other.moved_from_one),
            self.reputations + other.reputations,
        )


def _settle(ratings: Ratings, plain: Plain, strictness: float, scoring: Scoring) -> Fit:
    """Reputations follow from the scores, so no task changes state and any can be repeated."""
    penalty = strictness / reputation.span(ratings.scale)
    scores = plain.means
    current = previous = ratings.share(scores)
    changes: list[float] = []
    while len(changes) < MAX_ITERATIONS:
        sweep = partial(
            _sweep, ratings, f"iteration {len(changes) + 1}", current, previous, penalty
        )
        step = sweep(keep=_may_be_last(changes))
        changes.append(step.moved if changes else step.moved_from_one)
        scores = scoring(scores, step.sums)
        if changes[-1] < TOLERANCE:
            reputations = step.reputations or sweep(keep=True).reputations
            for vector in {current.name: current, previous.name: previous}.values():
                vector.discard()
            return Fit(scores, reputations, changes, partial(_rescore, ratings, scores, scoring))
        for spent in step.reputations if previous is current else [previous, *step.reputations]:
            spent.discard()
        previous, current = current, ratings.share(scores)
    raise ResultRejected(
        f"Reputations still moved by {changes[-1]:.1e} after {MAX_ITERATIONS:,} iterations, so "
        "nothing was published. A smaller --lambda settles sooner."
    )


def _may_be_last(changes: list[float]) -> bool:
    """Changes shrink by a steady factor. Foreseeing the end saves a pass to store reputations."""
    return len(changes) > 1 and changes[-1] * min(2 * changes[-1] / changes[-2], 1) < TOLERANCE


def _sweep(
    ratings: Ratings, stage: str, scores: Stored, previous: Stored, penalty: float, keep: bool
) -> _Step:
    return ratings.sweep(stage, partial(_iterate, scores, previous, penalty, keep), _Step.merge)


def _iterate(
    scores: Stored, previous: Stored, penalty: float, keep: bool, files: list[BlockFile]
) -> _Step:
    ledger = reputation.new_ledger(scores.load(), previous.load())
    moves, kept = [], []
    for file in files:
        reputations = np.empty(file.users)
        for block, users in file:
            moves.append(reputation.iterate(block, ledger, penalty, reputations[users]))
        if keep:
            kept.append(Stored.save(file.scratch, "reputations", reputations))
    moved, moved_from_one = np.max(moves, axis=0).tolist()
    return _Step(reputation.sums_of(ledger), moved, moved_from_one, kept)


def _rescore(
    ratings: Ratings, scores: Floats, scoring: Scoring, reputations: list[Stored]
) -> Floats:
    return scoring(scores, weighted_sums(ratings, scores, reputations))
