"""Method `robust`: a fixed number of rounds, each of which weighs every rating afresh."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Self

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.io.schema import CAP, WEIGHT
from distrep.models import reputation
from distrep.models import robust_kernels as robust
from distrep.models.intervals import analyse_variance, squares_between
from distrep.models.loop import HARMONIZED, REPUTATION, Part, Pass, Sums, iterate
from distrep.models.means import Means, capped_means
from distrep.models.method import Fit, Method, Options, Scores

# An account under both bounds is unproven. It may be a throwaway that has declared a class to
# win back its weight, so harmonization does not lift it.
PROVEN_RATINGS = 20
PROVEN_REPUTATION = 0.75


@dataclass(frozen=True)
class _Estimate:
    scores: Floats
    leverage: Floats
    """1 / n_i."""
    norms: robust.Norms
    scale: tuple[float, float]
    counted: Floats
    """Each item's Σ w."""
    typical_weight: float = 1.0
    """Σ w² / Σ w, over the whole log."""

    def next_pass(self) -> Pass:
        return Pass(partial(_visit, self.norms), (self.scores, self.leverage))

    def updated(self, sums: Sums) -> Self:
        by_item, (squares, freedom, squared_weights, weights) = sums
        return replace(
            self,
            scores=reputation.weighted_scores(self.scores, by_item),
            norms=self.norms._replace(variance=robust.variance(squares, freedom, self.scale)),
            counted=by_item[1].copy(),
            typical_weight=squared_weights / weights,
        )


def _visit(norms: robust.Norms, parts: list[Part], scores: Floats, leverage: Floats) -> Sums:
    """Harmonization scales each user's weights by c' / c."""
    rows, totals = reputation.item_rows(scores, leverage), np.zeros(4)
    for part in parts:
        file, given = part.file, part.load(HARMONIZED)
        factors = np.ones(file.users) if given is None else given / part.load(REPUTATION)
        reputations = np.empty(file.users)
        for (block, users), caps in zip(file, file.packed(CAP.name), strict=True):
            totals += robust.weigh(block, caps, rows, norms, factors[users], reputations[users])
        part.keep_reputations(reputations)
    return reputation.sums_of(rows), totals


def _fit(log: Log, start: Means, _: Options) -> Fit:
    """Start from the items' means and the variance of all ratings."""
    capped = capped_means(log, start) if log.has(WEIGHT.name) else start
    total = capped.counts.sum()
    norms = robust.Norms(
        robust.full_say(log.sweep("count by user", _log_counts, add) / total),
        robust.variance(capped.deviations.sum() + squares_between(capped), total, log.scale),
    )
    first = _Estimate(start.means, 1 / capped.counts, norms, log.scale, start.counts)
    fitted = iterate(log, first, robust.ROUNDS, carried=[REPUTATION])
    last, pooled = fitted.estimate, analyse_variance(capped, log.scale)

    def rescore(reputations: list[Stored]) -> Scores:
        return Scores(fitted.before.updated(fitted.harmonized(reputations)).scores, last.counted)

    # An interval needs each item's Σ w² / Σ w, which is at least its mean w. The log's stands in.
    typical = np.maximum(last.counted / start.counts, last.typical_weight)
    return Fit.of(
        fitted,
        Scores(last.scores, last.counted),
        rescore,
        unproven=_find_unproven(log, fitted.columns[REPUTATION]) if log.attributes else None,
        variances=pooled._replace(noise=pooled.noise * typical),
    )


METHOD = Method(_fit, "Scores and weights are computed from each other in turn, for a fixed {}.")


def _log_counts(files: list[BlockFile]) -> float:
    return sum(
        robust.log_counts(block, caps)
        for file in files
        for (block, _), caps in zip(file, file.packed(CAP.name), strict=True)
    )


def _find_unproven(log: Log, reputations: list[Stored]) -> list[Stored]:
    pairs = zip(log.buckets, reputations, strict=True)
    tasks = [partial(_flag_unproven, bucket.counts, stored) for bucket, stored in pairs]
    return log.runner.run("find unproven accounts", tasks)


def _flag_unproven(counts: Stored, reputations: Stored) -> Stored:
    # Rounding keeps a reputation that lies on the bound to one side, however it was summed.
    is_low = reputations.load().round(9) < PROVEN_REPUTATION
    return Stored.save(counts.scratch, "unproven", is_low & (counts.load() < PROVEN_RATINGS))
