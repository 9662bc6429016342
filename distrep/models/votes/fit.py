"""Finds the scores and the side bias that best explain the votes, under given reputations.

It maximizes the log-likelihood of `kernels`, with each vote weighted by its rater, less

    θ · Σ λ · x² / 2  +  (1 − θ) · Σ max(λ / n) · (x_left − x_right)² / 2  +  side² / (2 · 0.5²)

while each component's mean stays at 0. The first sum is over items, and the second over votes.
An item with n votes has λ = (m / 4) / (1 + n / 20): a pull of m votes, which fades. It is pulled
towards the mean where any two items may meet (θ = 1). On a chain such pulls add up and flatten the
scores, so there it is pulled towards its opponents (θ = 0).

The levels z are the scores that come closest to putting each left item 1 above its right item.
Raising the side bias and lowering the scores by z changes the votes' chances least, and if the
pulls favoured that, the bias would take the place of the scores. So the bias is found first, with
the pulls acting on y = x + side · z, and is then held while the scores are found.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.errors import ResultRejected
from distrep.models.ascent import REMEMBERED, Ascent
from distrep.models.loop import REPUTATION, Fitted, Pass, Sums, iterate
from distrep.models.votes.graph import Inverse
from distrep.models.votes.kernels import ItemSums, ratio, sum_by_item
from distrep.models.votes.survey import Survey

Goal = Literal["levels", "side", "scores"]
"""What a climb finds. That for `side` also finds the scores, roughly."""
BYTES_PER_ITEM = 8 * (2 * REMEMBERED + 32)
"""What the calling process holds: the optimizer's memory, and some thirty vectors beside it."""
SIDE_PRECISION = 1 / 0.5**2
"""People and models favour a side by a few tenths in log-odds."""
VOTE_INFORMATION = 0.25
"""That of one vote between equals."""

# With this many votes, an item's score has an error of about a half, and needs half the pull.
_FADING_VOTES = 20
# θ = (mixing / this)², up to 1. Random pairs fall this far short of 1 when votes are few.
_WELL_MIXED = 0.2
# A score's interval is a hundred times as wide as its tolerance even with a million votes. The
# others are met by the step before the last, and that last step is far more exact.
_TOLERANCES: dict[Goal, float] = {"levels": 1e-3, "side": 0.02, "scores": 1e-5}
# If levels explain this share of the sides, a bias that is due to chance would tilt the scores by
# more than their own error. It then has to be this many standard errors from 0.
_MOST_EXPLAINED, _CLEAR = 0.5, 3


@dataclass(frozen=True)
class Strengths:
    """An estimate. Its parameters are y, and then `side`."""

    survey: Survey
    most_passes: int
    ascent: Ascent
    pulls: Floats
    """θ λ, by item."""
    fixed: Floats
    """By item: z, (1 − θ) λ / n, and its slot."""
    shows_side: bool = False
    """Whether the side bias is estimated. Otherwise it stays as it is, and the levels are 0."""
    goal: Goal = "scores"
    remaining: float = np.inf
    """The furthest that a parameter seems to be from its place."""

    @property
    def side(self) -> float:
        return float(self.ascent.trial[-1])

    @property
    def levels(self) -> Floats:
        return self.fixed[:, 0]

    @property
    def scores(self) -> Floats:
        return self.ascent.trial[:-1] - self.side * self.levels

    @property
    def arrays(self) -> list[Floats]:
        return [self.ascent.trial[:-1], self.fixed]

    def next_pass(self) -> Pass:
        visit = partial(sum_by_item, self.side, self._tilt, self.goal == "levels")
        return Pass(visit, self.arrays)

    @property
    def _tilt(self) -> float:
        """The pulls act on y − tilt · z."""
        return 0.0 if self.goal == "side" else self.side

    def inverse(self, links: Floats, curvatures: Floats) -> Inverse:
        return Inverse(self.survey.groups, self.survey.components, links, curvatures, self.pulls)

    def updated(self, sums: Sums, /) -> Self:
        measured = ItemSums(*sums)
        side_slope, side_curvature, *_ = measured.totals
        pulled = self.ascent.trial[:-1] - self._tilt * self.levels
        gradient = np.r_[
            measured.by_item[:, 0] - self.pulls * pulled,
            (side_slope - SIDE_PRECISION * self.side) * (self.shows_side and self.goal == "side"),
        ]
        if self.ascent.overshot(gradient):
            return replace(self, ascent=self.ascent.shortened())
        inverse = self.inverse(measured.links, measured.by_item[:, 1])

        def newton(slopes: Floats) -> Floats:
            return np.r_[inverse.times(slopes[:-1]), slopes[-1] / (side_curvature + SIDE_PRECISION)]

        ascent = self.ascent.onward(gradient, newton)
        remaining = max(np.abs(ascent.step).max(), np.abs(newton(gradient)).max())
        return replace(self, ascent=ascent, remaining=float(remaining))


def fit_plain(
    log: Log, survey: Survey, side: float | None, prior: float, most_passes: int
) -> Fitted[Strengths]:
    """Every rater counts alike, which is Bradley and Terry's model."""
    weights, zeros, slots = survey.weights, np.zeros(log.items.count), survey.groups.slots
    pulls = prior * VOTE_INFORMATION / (1 + weights / _FADING_VOTES)
    share = np.minimum(survey.mixing / _WELL_MIXED, 1) ** 2
    fixed = np.c_[zeros, ratio((1 - share) * pulls, weights), slots]
    origin = Ascent.at(np.r_[zeros, side or 0.0])
    start = Strengths(survey, most_passes, origin, share * pulls, fixed)
    if side is not None or survey.is_winner_placed:
        return climb(log, start)

    # An item whose votes all weigh 0 keeps a pull, since nothing else would give it a level.
    unpulled = replace(start, pulls=1.0 * (weights == 0), fixed=np.c_[zeros, zeros, slots])
    levels = climb(log, unpulled, "levels").estimate.scores
    leaning = replace(start, fixed=np.c_[levels, fixed[:, 1:]], shows_side=True)
    rough = climb(log, leaning, "side")
    explained = 2 * levels @ survey.on_left / weights.sum()
    error = (ItemSums(*rough.sums).totals[1] + SIDE_PRECISION) ** -0.5
    if explained > _MOST_EXPLAINED and abs(rough.estimate.side) < _CLEAR * error:
        return climb(log, start)
    return climb(log, rough.estimate)


def climb(
    log: Log, start: Strengths, goal: Goal = "scores", reputations: Sequence[Stored] = ()
) -> Fitted[Strengths]:
    """The result's `before` is the answer, since the last pass measured it."""
    start = replace(start, ascent=Ascent.at(start.ascent.trial), goal=goal)
    passes, given = start.most_passes, {REPUTATION: reputations} if reputations else {}
    fitted = iterate(
        log, start, passes, _TOLERANCES[goal], None, given, lambda _, end: end.remaining
    )
    if not fitted.convergence.converged:
        raise ResultRejected(
            f"The scores did not settle in {passes:,} passes: one is still about "
            f"{fitted.estimate.remaining:.2g} from its place. Nothing was published. Raise "
            "--max-iterations, or steady the scores with a larger --prior."
        )
    return fitted
