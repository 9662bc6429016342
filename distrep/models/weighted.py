"""Method `weighted`: scores and reputations in turn, until they settle."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.errors import ResultRejected
from distrep.models import reputation
from distrep.models.loop import HARMONIZED, TOLERANCE, Part, Pass, Sums, iterate
from distrep.models.method import Fit, Method, Options, Scores
from distrep.models.passes import Means

MAX_ITERATIONS = 1000
"""Real logs settle in about ten. Only a λ of 1 can come near this."""

Update = Callable[[Floats, Floats], Floats]
"""New scores, from the old ones and the sums of a pass."""


@dataclass(frozen=True)
class _Estimate:
    """Reputations follow from the scores, so only the last pass needs to store them."""

    scores: Floats
    previous: Floats
    """The scores before, from which a pass tells how far reputations moved."""
    penalty: float
    update: Update

    def next_pass(self) -> Pass:
        is_first = self.previous is self.scores
        return Pass(partial(_visit, self.penalty, is_first), (self.scores, self.previous))

    def updated(self, sums: Sums) -> Self:
        return replace(self, scores=self.update(self.scores, *sums), previous=self.scores)


def _visit(
    penalty: float, is_first: bool, parts: list[Part], scores: Floats, previous: Floats
) -> Sums:
    rows = reputation.item_rows(scores, previous)
    for part in parts:
        if (given := part.load(HARMONIZED)) is not None:
            for block, users in part.file:
                reputation.add_ratings(block, rows, given[users])
            continue
        reputations = np.empty(part.file.users)
        for block, users in part.file:
            moved, moved_from_one = reputation.iterate(block, rows, penalty, reputations[users])
            part.moved = max(part.moved, moved_from_one if is_first else moved)
        part.keep(reputation=reputations)
    return (reputation.sums_of(rows),)


def fit(
    log: Log, start: Means, options: Options, update: Update = reputation.weighted_scores
) -> Fit:
    penalty = options.lambda_ / reputation.span(log.scale)
    fitted = iterate(
        log, _Estimate(start.means, start.means, penalty, update), MAX_ITERATIONS, TOLERANCE
    )
    if not fitted.convergence.converged:
        raise ResultRejected(
            f"Reputations still moved by {fitted.convergence.changes[-1]:.1e} after "
            f"{MAX_ITERATIONS:,} iterations, so nothing was published. A smaller --lambda settles "
            "sooner."
        )

    def rescore(reputations: list[Stored]) -> Scores:
        return Scores(fitted.before.updated(fitted.harmonized(reputations)).scores, start.counts)

    return Fit.of(fitted, Scores(fitted.estimate.scores, start.counts), rescore)


METHOD = Method(
    fit,
    "Scores and reputations are computed from each other in turn. They settled after {}.",
    uses_lambda=True,
)
