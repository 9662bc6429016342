"""Method `robust`: a fixed number of rounds, each of which weighs every rating afresh."""

from dataclasses import dataclass
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, discard
from distrep.ranking import reputation
from distrep.ranking.methods import robust_kernels as robust
from distrep.ranking.methods.method import Fit, Method, Scores
from distrep.ranking.passes import Means
from distrep.ranking.settings import ScoringSettings


@dataclass(frozen=True)
class _Yardstick:
    """All that weights depend on, beside the rater's own ratings."""

    items: Stored
    """Each item's score and 1 / n_i, as two rows."""
    norms: robust.Norms


class _Round(NamedTuple):
    sums: Floats
    squares: float
    moved: float
    reputations: list[Stored]

    def merge(self, other: "_Round") -> "_Round":
        return _Round(
            self.sums + other.sums,
            self.squares + other.squares,
            max(self.moved, other.moved),
            self.reputations + other.reputations,
        )


def _fit(log: Log, start: Means, _: ScoringSettings) -> Fit:
    """Start from the plain means and the variance of all ratings. λ plays no part."""
    total, leverage, scores = start.counts.sum(), 1 / start.counts, start.means
    full_say = robust.full_say(log.sweep("count by user", _log_counts, add) / total)
    squares, freedom = start.squares - (start.counts * scores).sum() ** 2 / total, total
    reputations: list[Stored] = []
    changes = []
    for number in range(1, robust.ROUNDS + 1):
        norms = robust.Norms(full_say, robust.variance(squares, freedom, log.scale))
        judged_by = scores
        yardstick = _Yardstick(log.share(np.stack([scores, leverage])), norms)
        step = log.sweep(f"round {number}", partial(_round, yardstick), _Round.merge, reputations)
        discard(log.scratch, [s.name for s in (yardstick.items, *reputations)])
        scores, reputations = reputation.weighted_scores(scores, step.sums), step.reputations
        squares, freedom = step.squares, (step.sums[1] * (1 - leverage)).sum()
        changes.append(step.moved)
    rescore = partial(_rescore, log, judged_by, leverage, norms, reputations)
    return Fit(
        Scores(scores, start.counts),
        reputations,
        changes,
        lambda given: Scores(rescore(given), start.counts),
    )


ROBUST = Method(_fit, "Scores and weights are computed from each other in turn, for a fixed {}.")


def _log_counts(files: list[BlockFile]) -> float:
    return sum(robust.log_counts(block) for file in files for block, _ in file)


def _round(yardstick: _Yardstick, files: list[BlockFile], earlier: list[Stored]) -> _Round:
    """`earlier` only tells how far reputations moved. Before the first round they are all 1."""
    ledger = reputation.new_ledger(*yardstick.items.load())
    squares, moved, kept = 0.0, 0.0, []
    for index, file in enumerate(files):
        reputations, more = _weigh(file, ledger, yardstick.norms, np.ones(file.users))
        squares += more
        moved = max(moved, np.abs(reputations - (earlier[index].load() if earlier else 1)).max())
        kept.append(Stored.save(file.scratch, "reputations", reputations))
    return _Round(reputation.sums_of(ledger), squares, float(moved), kept)


def _rescore(
    log: Log,
    scores: Floats,
    leverage: Floats,
    norms: robust.Norms,
    own: list[Stored],
    given: list[Stored],
) -> Floats:
    """The last round again, with each user's weights scaled by c' / c."""
    yardstick = _Yardstick(log.share(np.stack([scores, leverage])), norms)
    sums = log.sweep("rescore", partial(_scaled_sums, yardstick), add, own, given)
    yardstick.items.discard()
    return reputation.weighted_scores(scores, sums)


def _scaled_sums(
    yardstick: _Yardstick, files: list[BlockFile], own: list[Stored], given: list[Stored]
) -> Floats:
    ledger = reputation.new_ledger(*yardstick.items.load())
    for file, before, after in zip(files, own, given, strict=True):
        _weigh(file, ledger, yardstick.norms, after.load() / before.load())
    return reputation.sums_of(ledger)


def _weigh(
    file: BlockFile, ledger: Floats, norms: robust.Norms, factors: Floats
) -> tuple[Floats, float]:
    reputations = np.empty(file.users)
    squares = sum(
        robust.weigh(block, ledger, norms, factors[users], reputations[users])
        for block, users in file
    )
    return reputations, squares
