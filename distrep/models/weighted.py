"""Method `weighted`: scores and reputations in turn, until they settle.

A score that moves changes its raters' reputations, and that moves it further by the share

    f_i = Σ w |R_ui − s_i| λ / (D n_u) / Σ c_u w            over the item's ratings

So each step of a score is stretched by 1 / (1 − f_i). That is Newton's method, with only the
diagonal of the Jacobian. It reaches the same scores in fewer passes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from distrep.arrays import Floats, frozen
from distrep.blocks.log import Log
from distrep.errors import ResultRejected
from distrep.models import reputation
from distrep.models.loop import HARMONIZED, TOLERANCE, Part, Pass, Sums, iterate
from distrep.models.means import Means
from distrep.models.method import Fit, Method, Options, Scores

MAX_ITERATIONS = 1000
"""Real logs settle in about ten. Only a λ of 1 can come near this."""

# The step is stretched by at most a third, since a longer one could overshoot.
_MOST_FEEDBACK = 0.25

Update = Callable[[Floats, Floats], Floats]
"""New scores, from the old ones and the sums of a pass."""


@dataclass(frozen=True)
class _Estimate:
    """Reputations follow from the scores, so only the last pass needs to store them."""

    penalty: float
    update: Update | None
    """Another rule than the weighted mean. Its steps are not stretched."""
    scores: Floats
    previous: Floats | None = None
    """The scores before, from which a pass tells how far reputations moved."""
    stretch: Floats | float = 1.0

    def next_pass(self) -> Pass:
        arrays = [self.scores] if self.previous is None else [self.scores, self.previous]
        return Pass(partial(_visit, self.penalty), arrays)

    def updated(self, sums: Sums) -> Self:
        by_item, *feedback = sums
        if self.update:
            return replace(self, scores=self.update(self.scores, by_item), previous=self.scores)
        stretch = self.stretch
        if feedback:
            stretch = 1 / (1 - np.minimum(feedback[0] / by_item[1], _MOST_FEEDBACK))
        scores = reputation.weighted_scores(self.scores, by_item, stretch)
        return replace(self, scores=scores, previous=self.scores, stretch=stretch)


def _visit(
    penalty: float, parts: list[Part], scores: Floats, previous: Floats | None = None
) -> Sums:
    is_first = previous is None
    rows = reputation.item_rows(
        scores, frozen(np.zeros(len(scores))) if previous is None else previous
    )
    for part in parts:
        if (given := part.load(HARMONIZED)) is not None:
            for block, users in part.file:
                reputation.add_ratings(block, rows, given[users])
            continue
        reputations = np.empty(part.file.users)
        for block, users in part.file:
            moved = reputation.iterate(block, rows, penalty, is_first, reputations[users])
            part.moved = max(part.moved, moved)
        part.keep(reputation=reputations)
    sums = reputation.sums_of(rows)
    return (sums, rows[:, reputation.FEEDBACK].copy()) if is_first else (sums,)


def fit(log: Log, start: Means, options: Options, update: Update | None = None) -> Fit:
    first = _Estimate(options.lambda_ / reputation.span(log.scale), update, start.means)
    fitted = iterate(log, first, MAX_ITERATIONS, TOLERANCE)
    if not fitted.convergence.converged:
        raise ResultRejected(
            f"Reputations still moved by {fitted.convergence.changes[-1]:.1e} after "
            f"{MAX_ITERATIONS:,} iterations, so nothing was published. A smaller --lambda settles "
            "sooner."
        )

    def scores_of(sums: Sums) -> Scores:
        """Not stretched, so that they follow exactly from the published reputations."""
        values = (update or reputation.weighted_scores)(fitted.before.scores, sums[0])
        return Scores(values, start.counts)

    return Fit.of(fitted, scores_of(fitted.sums), lambda given: scores_of(fitted.harmonized(given)))


METHOD = Method(
    fit,
    "Scores and reputations are computed from each other in turn. They settled after {}.",
    uses_lambda=True,
)
