"""Finds the scores, the side bias and the shares of the kinds of rater that best explain the votes.

It maximizes the likelihood of `kernels`, in which each rater's kind is summed out, less

    Σ λ · x² / 2  +  side² / (2 · 0.5²)  −  Σ α · log(share of a kind)

while each component's mean score stays at 0. An item with n votes has λ = (m / 4) / (1 + n / 20),
which is a pull of m votes at first. The pull must fade: where items meet only close rivals, the
pulls on all the items of a chain add up, and would flatten it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from distrep.arrays import Floats, frozen
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.errors import ResultRejected
from distrep.models.ascent import REMEMBERED, Ascent
from distrep.models.loop import REPUTATION, Columns, Fitted, Part, Pass, Sums, iterate
from distrep.models.votes.kernels import KINDS, TOTALS, Terms, add_to_items, weighed_votes
from distrep.models.votes.survey import Survey

TOLERANCE = 1e-5
"""In log-odds. An interval is a hundred times as wide even with a million votes for an item."""
BYTES_PER_ITEM = 8 * (2 * REMEMBERED + 24)
"""What the calling process holds: the optimizer's memory, and some two dozen vectors beside it."""
SIDE_PRECISION = 1 / 0.5**2
"""People and models favour a side by a few tenths in log-odds."""

_BELIEFS = "beliefs"
# α: imaginary raters of each kind. Most are careful, so that a small crowd is trusted by default.
_IMAGINARY_RATERS = np.array([0.5, 0.5, 5.0])
# The information in one vote between equals.
_VOTE_INFORMATION = 0.25
# With this many votes, an item's score has an error of about a half, and needs half the pull.
_FADING_VOTES = 20
# Imaginary votes that are no ties, so that a few ties do not make every score look exact.
_IMAGINARY_VOTES = 10
# A starting point need only lean the right way.
_ROUGHLY = 0.05
# Scores that most raters do not follow at all are a faction's, and not the crowd's. A real survey
# in which 30% of raters were turned backwards reached 0.55, and its reputations were right.
_MOST_RANDOM = 0.6
# A bare majority is too many if this share of raters fitted the first scores. That survey had 0.11.
_MOST_SILENCED = 0.18


class Options(NamedTuple):
    side: float | None
    """`None` to estimate it."""
    prior: float
    """m."""
    most_passes: int


class Measured(NamedTuple):
    """The sums of a pass."""

    by_item: Floats
    """Each item's slope and information."""
    totals: Floats
    """As `weighed_votes` gives them."""
    kinds: Floats
    """The sums over raters of their beliefs, and of the squared gaps of those to the shares."""

    @property
    def dispersion(self) -> float:
        """A vote's variance, as a share of what it would be if there were no ties."""
        information = self.by_item[:, 1].sum() / 2 + _IMAGINARY_VOTES * _VOTE_INFORMATION
        return float(1 - self.totals[3] / information)


@dataclass(frozen=True)
class Strengths:
    """An estimate. Its parameters are the scores, `side`, and the square roots of the odds of the
    first two kinds of rater against the careful one.

    A kind is often absent. A root reaches 0 in a step or two, where a logarithm takes many.
    """

    survey: Survey
    options: Options
    ascent: Ascent
    precisions: Floats
    """λ, by item."""
    judges: bool = False
    most_votes: float = np.inf
    remaining: float = np.inf
    """The furthest that a score or `side` seems to be from its place."""

    @cached_property
    def _parameters(self) -> Floats:
        return self.ascent.trial

    @property
    def scores(self) -> Floats:
        return self._parameters[:-3]

    @property
    def side(self) -> float:
        return float(self._parameters[-3])

    @property
    def fits_side(self) -> bool:
        return self.options.side is None and self.survey.shows_side

    @property
    def shares(self) -> Floats:
        odds = np.r_[self._parameters[-2:] ** 2, 1]
        return odds / odds.sum()

    @property
    def terms(self) -> Terms:
        return Terms(self.side, tuple(np.log(self.shares).tolist()), self.judges, self.most_votes)

    @property
    def items(self) -> Floats:
        return np.stack([self.scores, np.exp(self.scores / 2)], axis=1)

    def next_pass(self) -> Pass:
        return Pass(partial(_visit, self.terms), [self.items])

    def updated(self, sums: Sums, /) -> Self:
        height, gradient, curvature = self._posterior(Measured(*sums))
        if not self.ascent.accepts(height):
            return replace(self, ascent=self.ascent.shortened())
        guess = partial(self._rough_step, 1 / curvature)
        ascent = self.ascent.onward(height, gradient, guess)
        remaining = max(np.abs(ascent.step[:-2]).max(), np.abs(guess(gradient)[:-2]).max())
        return replace(self, ascent=ascent, remaining=float(remaining))

    def _posterior(self, measured: Measured) -> tuple[float, Floats, Floats]:
        """Its logarithm, its gradient, and roughly how it curves along each parameter."""
        pulls, side, shares = self.precisions * self.scores, self.side, self.shares
        height, side_slope, side_information, _, granted = measured.totals
        height -= (pulls @ self.scores + SIDE_PRECISION * side**2) / 2
        height += _IMAGINARY_RATERS @ np.log(shares)
        raters, squared_gaps = measured.kinds + _IMAGINARY_RATERS
        raters[-1] -= granted
        # The kinds' terms are found in log-odds, and then turned into those of the roots.
        surplus, per_root = (raters - shares * raters.sum())[:2], 2 / self._parameters[-2:]
        slopes, information = measured.by_item.T
        gradient = np.r_[
            slopes - pulls,
            (side_slope - SIDE_PRECISION * side) * self.fits_side,
            surplus * per_root * self.judges,
        ]
        curvature = np.r_[
            information + self.precisions,
            side_information + SIDE_PRECISION,
            (squared_gaps[:2] + np.abs(surplus)) * per_root**2,
        ]
        return float(height), gradient, curvature

    def _rough_step(self, reach: Floats, gradient: Floats) -> Floats:
        """Newton's step for each parameter alone, less what would move a component's mean."""
        step, components = gradient * reach, self.survey.components
        drift = np.bincount(components, step[:-3]) / np.bincount(components, reach[:-3])
        step[:-3] -= reach[:-3] * drift[components]
        return step

    def restarted(self, judges: bool = False, most_votes: float = np.inf) -> Self:
        """From the same place, to climb another function."""
        return replace(
            self, ascent=Ascent.at(self._parameters), judges=judges, most_votes=most_votes
        )


def fit_plain(log: Log, survey: Survey, options: Options) -> Fitted[Strengths]:
    """Every rater is careful, which is Bradley and Terry's model."""
    kinds = np.sqrt(_IMAGINARY_RATERS[:2] / _IMAGINARY_RATERS[2])
    start = Ascent.at(np.r_[np.zeros(log.items.count), options.side or 0.0, kinds])
    precisions = options.prior * _VOTE_INFORMATION / (1 + survey.weights / _FADING_VOTES)
    return _climb(log, Strengths(survey, options, start, precisions))


def fit_reputations(log: Log, plain: Strengths) -> Fitted[Strengths]:
    """Raters are judged by the scores, so the first scores must not be those of one busy rater.

    A faction that never wavers can still draw the scores to itself, until everybody else looks
    random. Then nobody is judged, and only the cap on the busiest raters stays.
    """
    start = plain
    if np.isfinite(most_votes := plain.survey.most_votes):
        start = _climb(log, plain.restarted(most_votes=most_votes), tolerance=_ROUGHLY).before
    judged = _climb(log, start.restarted(judges=True, most_votes=most_votes))
    if _is_captured(judged, start):
        return _climb(log, start.restarted(most_votes=most_votes))
    return judged


def _is_captured(judged: Fitted[Strengths], start: Strengths) -> bool:
    end = judged.before
    if not 0.5 < end.shares[0] <= _MOST_RANDOM:
        return bool(end.shares[0] > _MOST_RANDOM)
    at_first = Ascent.at(np.r_[start.scores, start.side, end.ascent.trial[-2:]])
    first = _climb(judged.log, replace(end, ascent=at_first), tolerance=np.inf)
    before, after = (Measured(*fitted.sums).kinds[0] for fitted in (first, judged))
    return bool(after[0] - before[0] > _MOST_SILENCED * after.sum())


def fit_harmonized(fitted: Fitted[Strengths], reputations: Sequence[Stored]) -> Fitted[Strengths]:
    """The scores that other reputations give."""
    log, start = fitted.log, fitted.before
    if not start.judges:  # All reputations are 1, and stay so.
        return fitted
    own = zip(fitted.columns[_BELIEFS], reputations, strict=True)
    beliefs = log.runner.run("shift beliefs", [partial(_shifted, *stored) for stored in own])
    return _climb(log, start.restarted(), {_BELIEFS: beliefs})


def _climb(
    log: Log, start: Strengths, given: Columns | None = None, tolerance: float = TOLERANCE
) -> Fitted[Strengths]:
    """The result's `before` is the answer: the last pass measured it, and judged raters by it."""
    passes = start.options.most_passes
    fitted = iterate(log, start, passes, tolerance, given=given, distance=lambda _, e: e.remaining)
    if not fitted.convergence.converged:
        raise ResultRejected(
            f"The scores did not settle in {passes:,} passes: one is still about "
            f"{fitted.estimate.remaining:.2g} from its place. Nothing was published. Raise "
            "--max-iterations, or steady the scores with a larger --prior."
        )
    return fitted


def beliefs_of(part: Part) -> Floats:
    """Those that the part was given, or else that every rater is careful."""
    given = part.load(_BELIEFS)
    return np.tile([0.0, 0.0, 1.0], (part.file.users, 1)) if given is None else given.copy()


def _visit(terms: Terms, parts: list[Part], items: Floats) -> Measured:
    sums = Measured(np.zeros(items.shape), np.zeros(TOTALS), np.zeros((2, len(KINDS))))
    for part in parts:
        beliefs = beliefs_of(part)
        for _, votes in weighed_votes(part.file, frozen(items), terms, beliefs, sums.totals):
            add_to_items(votes, sums.by_item)
        if terms.judges:
            gaps = beliefs - np.exp(terms.log_shares)
            sums.kinds[:] += np.einsum("uk->k", beliefs), np.einsum("uk,uk->k", gaps, gaps)
            part.keep(beliefs=beliefs)
        if part.wants(REPUTATION):
            part.keep(reputation=np.minimum(beliefs @ KINDS, 1))
    return sums


def _shifted(beliefs: Stored, reputations: Stored) -> Stored:
    """Mix each rater's beliefs with the careful or the random kind, to reach a given mean."""
    before, wanted = beliefs.load(), reputations.load()
    mean = before @ KINDS
    rises = wanted > mean
    room = np.where(rises, 1 - mean, mean)
    mixed = np.divide(np.abs(wanted - mean), room, out=np.zeros(len(mean)), where=room > 0)
    after = before * (1 - mixed)[:, None]
    after[np.arange(len(after)), np.where(rises, len(KINDS) - 1, 0)] += mixed
    return Stored.save(beliefs.scratch, _BELIEFS, after)
