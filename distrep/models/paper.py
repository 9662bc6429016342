"""The paper's methods, `weighted` and `li`: scores and reputations in turn, until they settle."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.errors import ResultRejected
from distrep.models import reputation
from distrep.models.method import Fit, Method, Scores
from distrep.models.passes import Means, weighted_sums
from distrep.ranking.settings import ScoringSettings

TOLERANCE = 1e-9
MAX_ITERATIONS = 1000

Update = Callable[[Floats, Floats], Floats]
"""New scores, from the old ones and the sums of a pass."""


def _fit_weighted(log: Log, start: Means, settings: ScoringSettings) -> Fit:
    return _settle(log, start, settings.lambda_, reputation.weighted_scores)


def _fit_li(log: Log, start: Means, settings: ScoringSettings) -> Fit:
    update = partial(reputation.li_scores, raters=start.counts, lowest=log.scale[0])
    return _settle(log, start, settings.lambda_, update)


_ACCOUNT = "Scores and reputations are computed from each other in turn. They settled after {}."
WEIGHTED = Method(_fit_weighted, _ACCOUNT)
LI = Method(_fit_li, _ACCOUNT)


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


def _settle(log: Log, start: Means, strictness: float, update: Update) -> Fit:
    """Reputations follow from the scores, so no task changes state and any can be repeated."""
    penalty = strictness / reputation.span(log.scale)
    scores = start.means
    current = previous = log.share(scores)
    changes: list[float] = []
    while len(changes) < MAX_ITERATIONS:
        sweep = partial(_sweep, log, f"iteration {len(changes) + 1}", current, previous, penalty)
        step = sweep(keep=_may_be_last(changes))
        changes.append(step.moved if changes else step.moved_from_one)
        scores = update(scores, step.sums)
        if changes[-1] < TOLERANCE:
            reputations = step.reputations or sweep(keep=True).reputations
            for vector in {current.name: current, previous.name: previous}.values():
                vector.discard()
            fitted = Scores(scores, start.counts)
            return Fit(fitted, reputations, changes, partial(_rescore, log, fitted, update))
        for spent in step.reputations if previous is current else [previous, *step.reputations]:
            spent.discard()
        previous, current = current, log.share(scores)
    raise ResultRejected(
        f"Reputations still moved by {changes[-1]:.1e} after {MAX_ITERATIONS:,} iterations, so "
        "nothing was published. A smaller --lambda settles sooner."
    )


def _may_be_last(changes: list[float]) -> bool:
    """Changes shrink by a steady factor. Foreseeing the end saves a pass to store reputations."""
    return len(changes) > 1 and changes[-1] * min(2 * changes[-1] / changes[-2], 1) < TOLERANCE


def _sweep(
    log: Log, stage: str, scores: Stored, previous: Stored, penalty: float, keep: bool
) -> _Step:
    return log.sweep(stage, partial(_iterate, scores, previous, penalty, keep), _Step.merge)


def _iterate(
    scores: Stored, previous: Stored, penalty: float, keep: bool, files: list[BlockFile]
) -> _Step:
    rows = reputation.item_rows(scores.load(), previous.load())
    moves, kept = [], []
    for file in files:
        reputations = np.empty(file.users)
        for block, users in file:
            moves.append(reputation.iterate(block, rows, penalty, reputations[users]))
        if keep:
            kept.append(Stored.save(file.scratch, "reputations", reputations))
    moved, moved_from_one = np.max(moves, axis=0).tolist()
    return _Step(reputation.sums_of(rows), moved, moved_from_one, kept)


def _rescore(log: Log, fitted: Scores, update: Update, reputations: list[Stored]) -> Scores:
    sums = weighted_sums(log, fitted.values, reputations)
    return fitted._replace(values=update(fitted.values, sums))
