"""How much each of a rater's votes counts.

    reputation = (1 − 0.95 · P(random)) · min(1, typical D / own D)

A rater sees none, half or all of each gap between scores, and the shares of these three kinds are
estimated. Only the first kind loses say. If the second did too, a faction that never wavers would
gain on everybody else, draw the scores to itself, and gain again.

D is the rater's design effect: how many times over their votes repeat a view of the items that is
theirs alone. With the sums of `RaterSums`,

    D = 1 + max(0, shared − 3 √(2 · squares)) / information

The root is the standard error of `shared`. The typical D is the geometric mean over the votes that
count. A mean over raters would let a swarm of new accounts take say from the regulars.

Where raters have no common view, whichever half is ahead by chance would silence the other and make
its lead look certain. There nobody is judged, and only the busiest raters lose say.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from distrep.arrays import Floats
from distrep.blocks.stored import Stored
from distrep.models.loop import REPUTATION, Fitted, Part, Pass, Sums, sweep
from distrep.models.votes.fit import Strengths, climb
from distrep.models.votes.kernels import (
    OVER_RATERS,
    RaterSums,
    rater_rows,
    ratio,
    sum_by_rater,
    weights_of,
)

# Each round judges raters by the scores of the round before. More rounds gain little, and would
# give a faction time to draw the scores to itself.
_ROUNDS = 3
# What a random rater keeps. Nobody is silenced, since honest dissent looks the same. Twice as
# much flattens the scores until their intervals miss.
_GRANTED = 0.05
# Imaginary raters of each kind. Most are careful, so that a small crowd is trusted by default.
_IMAGINARY_RATERS = np.array([0.5, 0.5, 5.0])
# The shares are estimated from a grid of the raters' likelihoods, with this many cells each way.
_CELLS = 64
# Steps of expectation and maximization. Shares that need more are barely shown by the votes.
_STEPS = 100
# Standard errors. `shared` has a long upper tail, which ordinary raters reach too often at 2.
_SURE = 3
# Standard errors. A crowd with no common view passes about one time in twenty.
_CONSENSUS = 1.645
_EVIDENCE, _LIMIT = "evidence", "limit"


class Judged(NamedTuple):
    fitted: Fitted[Strengths]
    """Its columns hold the reputations, unless it is the plain fit."""
    random_share: float | None = None
    """`None` unless raters were judged by the scores."""
    taste: float = 0.0
    """The variance of raters' own scores, before those who stray furthest lose their say."""


class _Sums(NamedTuple):
    cells: Floats
    effects: Floats
    """A weighted sum of logarithms, and its weight."""
    limits: Floats
    """Their sum over raters, and the number of raters."""
    taste: Floats
    support: Floats
    """As `_support` gives them."""
    by_item: Floats
    """Σ h and Σ g² over raters."""


def fit_reputations(plain: Fitted[Strengths]) -> Judged:
    log, estimate = plain.log, plain.before
    # Raters are judged by the scores, so the first scores must not be those of one busy rater.
    step = Pass(partial(_visit, 0.0), [np.zeros(log.items.count), estimate.fixed])
    first = sweep(log, "weigh raters", step, keep=[_LIMIT])
    reputations = limits = first.columns[_LIMIT]
    random: list[float] = []
    for _ in range(_ROUNDS):
        estimate = climb(log, estimate, "side", reputations).estimate
        step = Pass(partial(_visit, estimate.side), estimate.arrays)
        found = sweep(log, "judge raters", step, {REPUTATION: reputations}, [_EVIDENCE])
        sums = _Sums(*found.sums)
        shares, typical = _shares(sums.cells), float(np.exp(ratio(*sums.effects)))
        is_divided = not random and not _has_consensus(sums, estimate)
        random.append(float(shares[0]))
        # If most raters look random, and most of those did not at first, a faction has taken over.
        if is_divided or random[-1] > max(0.5, 2 * random[0]):
            typical = float(ratio(*_Sums(*first.sums).limits))
            capped = log.runner.run("cap", [partial(_capped, one, typical) for one in limits])
            rough = climb(log, plain.before, "side", capped)
            return Judged(climb(log, rough.estimate, "scores", capped))
        tasks = [partial(_judged, one, shares, typical) for one in found.columns[_EVIDENCE]]
        reputations = log.runner.run("reputations", tasks)
        for spent in found.columns[_EVIDENCE]:
            spent.discard()
    taste = max(float(ratio(*sums.taste)), 0)
    return Judged(climb(log, estimate, "scores", reputations), random[-1], taste)


def _has_consensus(sums: _Sums, estimate: Strengths) -> bool:
    """Whether raters support the scores by more than their own part in making them explains."""
    components, (information, slopes) = estimate.survey.components, sums.by_item.T
    freedom = 1 - 1 / np.bincount(components)[components]
    own_part = freedom @ ratio(slopes, information + estimate.pulls)
    support, squares, parts = sums.support
    return bool(np.any(support - own_part * ratio(parts, parts[0]) > _CONSENSUS * np.sqrt(squares)))


def _support(own: RaterSums, weights: Floats) -> Floats:
    """Sums of raters' support, its square, and their part in making the scores.

    The first column counts votes, which a swarm of new accounts cannot drown. The second counts
    raters more evenly, which a few busy accounts cannot.
    """
    ones = np.ones(len(weights))
    counts = np.array([ones, np.sqrt(ratio(ones, weights * own.information))])
    support = counts * weights * own.support
    parts = counts * weights**2 * np.maximum(own.information + own.shared, 0)
    return np.sum([support, support**2, parts], axis=2)


def _visit(side: float, parts: list[Part], *arrays: Floats) -> Sums:
    rows = rater_rows(*arrays)
    cells, support_sums = np.zeros((3, (_CELLS + 1) ** 2)), np.zeros((3, 2))
    effect_sums, limit_sums, taste_sums = np.zeros((3, 2))
    for part in parts:
        own, weights = sum_by_rater(side, part, rows), weights_of(part)
        likelihoods = softmax(own.kinds, axis=0)
        repeated = np.maximum(own.shared - _SURE * np.sqrt(2 * own.squares), 0)
        effects = 1 + ratio(repeated, own.information)
        # Under this weight, nobody's information on an item is much above 1, or four votes.
        limits = 1 / (1 + ratio(own.squares, own.information))
        part.keep(evidence=np.vstack([likelihoods, effects]), limit=limits)
        row, column = np.rint(likelihoods[:2] * _CELLS).astype(np.int64)
        places = row * (_CELLS + 1) + column
        cells += [np.bincount(places, one, cells.shape[1]) for one in likelihoods]
        effect_sums += _summed(np.log(effects), own.information * weights)
        limit_sums += _summed(limits, np.sign(own.information))
        support_sums += _support(own, weights)
        # Taste is `shared` over `squares`, in sums that neither random nor busy raters dominate.
        counted = (1 - likelihoods[0]) * limits**2
        taste_sums += np.sum(counted * own.shared), np.sum(counted * own.squares)
    by_item = rows[:-1, OVER_RATERS : OVER_RATERS + 2].copy()
    return cells, effect_sums, limit_sums, taste_sums, support_sums, by_item


def _summed(values: Floats, weights: Floats) -> tuple[float, float]:
    return np.sum(weights * values), weights.sum()


def _capped(limits: Stored, typical: float) -> Stored:
    return Stored.save(limits.scratch, REPUTATION, np.minimum(1, limits.load() / typical))


def _shares(cells: Floats) -> Floats:
    """`cells` holds sums of likelihoods, and each rater's three add up to 1."""
    cells, shares = cells[:, cells.any(axis=0)], _IMAGINARY_RATERS
    for _ in range(_STEPS):
        raters = shares * (cells @ (cells.sum(axis=0) / (shares @ cells))) + _IMAGINARY_RATERS
        shares = raters / raters.sum()
    return shares


def _judged(evidence: Stored, shares: Floats, typical: float) -> Stored:
    *likelihoods, effects = evidence.load()
    random = shares[0] * likelihoods[0] / (shares @ likelihoods)
    reputations = (1 - (1 - _GRANTED) * random) * np.minimum(1, typical / effects)
    return Stored.save(evidence.scratch, REPUTATION, reputations)
