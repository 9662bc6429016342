"""Method `robust`: a fixed number of rounds, each of which weighs every rating afresh."""

from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.files import CAP, BlockFile
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, discard
from distrep.io.schema import WEIGHT
from distrep.models import reputation
from distrep.models import robust_kernels as robust
from distrep.models.intervals import analyse_variance, squares_between
from distrep.models.method import Fit, Method, Scores
from distrep.models.passes import Means, capped_means
from distrep.ranking.settings import ScoringSettings

# An account under both bounds is unproven. It may be a throwaway that has declared a class to
# win back its weight, so harmonization does not lift it.
PROVEN_RATINGS = 20
PROVEN_REPUTATION = 0.75


class _Round(NamedTuple):
    sums: Floats
    variance_sums: Floats
    moved: float
    reputations: list[Stored]

    def merge(self, other: "_Round") -> "_Round":
        return _Round(
            self.sums + other.sums,
            self.variance_sums + other.variance_sums,
            max(self.moved, other.moved),
            self.reputations + other.reputations,
        )


def _fit(log: Log, start: Means, _: ScoringSettings) -> Fit:
    """Start from the items' means and the variance of all ratings. λ plays no part."""
    capped = capped_means(log, start) if log.has(WEIGHT.name) else start
    total, leverage, scores = capped.counts.sum(), 1 / capped.counts, start.means
    full_say = robust.full_say(log.sweep("count by user", _log_counts, add) / total)
    squares, freedom = capped.deviations.sum() + squares_between(capped), total
    reputations: list[Stored] = []
    changes = []
    for number in range(1, robust.ROUNDS + 1):
        norms = robust.Norms(full_say, robust.variance(squares, freedom, log.scale))
        items = np.stack([scores, leverage])
        shared = log.share(items)
        visit = partial(_round, shared, norms)
        step = log.sweep(f"round {number}", visit, _Round.merge, reputations)
        discard(log.scratch, [stored.name for stored in (shared, *reputations)])
        scores, reputations = reputation.weighted_scores(scores, step.sums), step.reputations
        squares, freedom, squared_weights, weights = step.variance_sums
        changes.append(step.moved)
    counted = step.sums[1].copy()
    rescore = partial(_rescore, log, items, norms, counted, reputations)
    unproven = _find_unproven(log, reputations) if log.attributes else None
    pooled = analyse_variance(capped, log.scale)
    # An interval needs each item's Σ w² / Σ w, which is at least its mean w. The log's stands in.
    typical = np.maximum(counted / start.counts, squared_weights / weights)
    return Fit(
        Scores(scores, counted),
        reputations,
        changes,
        rescore,
        unproven=unproven,
        variances=pooled._replace(noise=pooled.noise * typical),
    )


ROBUST = Method(_fit, "Scores and weights are computed from each other in turn, for a fixed {}.")


def _log_counts(files: list[BlockFile]) -> float:
    return sum(
        robust.log_counts(block, caps)
        for file in files
        for (block, _), caps in zip(file, file.packed(CAP.name), strict=True)
    )


def _round(
    items: Stored, norms: robust.Norms, files: list[BlockFile], earlier: list[Stored]
) -> _Round:
    """`items` holds each item's score and 1 / n_i. `earlier` tells how far reputations moved."""
    rows = reputation.item_rows(*items.load())
    variance_sums, moved, kept = np.zeros(4), 0.0, []
    for index, file in enumerate(files):
        reputations, more = _weigh(file, rows, norms, np.ones(file.users))
        variance_sums += more
        moved = max(moved, np.abs(reputations - (earlier[index].load() if earlier else 1)).max())
        kept.append(Stored.save(file.scratch, "reputations", reputations))
    return _Round(reputation.sums_of(rows), variance_sums, float(moved), kept)


def _rescore(
    log: Log,
    items: Floats,
    norms: robust.Norms,
    counted: Floats,
    own: list[Stored],
    given: list[Stored],
) -> Scores:
    """The last round again, with each user's weights scaled by c' / c."""
    shared = log.share(items)
    sums = log.sweep("rescore", partial(_scaled_sums, shared, norms), add, own, given)
    shared.discard()
    return Scores(reputation.weighted_scores(items[0], sums), counted)


def _scaled_sums(
    items: Stored,
    norms: robust.Norms,
    files: list[BlockFile],
    own: list[Stored],
    given: list[Stored],
) -> Floats:
    rows = reputation.item_rows(*items.load())
    for file, before, after in zip(files, own, given, strict=True):
        _weigh(file, rows, norms, after.load() / before.load())
    return reputation.sums_of(rows)


def _weigh(
    file: BlockFile, rows: Floats, norms: robust.Norms, factors: Floats
) -> tuple[Floats, Floats]:
    reputations, variance_sums = np.empty(file.users), np.zeros(4)
    for (block, users), caps in zip(file, file.packed(CAP.name), strict=True):
        own = factors[users], reputations[users]
        variance_sums += robust.weigh(block, caps, rows, norms, *own)
    return reputations, variance_sums


def _find_unproven(log: Log, reputations: list[Stored]) -> list[Stored]:
    pairs = zip(log.buckets, reputations, strict=True)
    tasks = [partial(_flag_unproven, bucket.counts, stored) for bucket, stored in pairs]
    return log.runner.run("find unproven accounts", tasks)


def _flag_unproven(counts: Stored, reputations: Stored) -> Stored:
    # Rounding keeps a reputation that lies on the bound to one side, however it was summed.
    is_low = reputations.load().round(9) < PROVEN_REPUTATION
    return Stored.save(counts.scratch, "unproven", is_low & (counts.load() < PROVEN_RATINGS))
