"""Runs a trial: ranks the attacked log under every method, and measures what moved."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from distrep.arrays import DECIMALS, Floats, Ints
from distrep.blocks.items import Items
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, discard
from distrep.commands.attack.campaigns import Campaign
from distrep.commands.attack.injection import inject
from distrep.commands.attack.results import Outcome, Shift, Trial
from distrep.commands.attack.settings import AttackSettings
from distrep.models.means import item_means
from distrep.ranking.kendall import kendall_taus
from distrep.ranking.scored import Order
from distrep.ranking.variants import MEAN, Variant, rank_variants
from distrep.ranking.weights import weigh
from distrep.screening.limits import MOST_FACTOR
from distrep.screening.screen import screen


class StoredScores(NamedTuple):
    """By item code."""

    scores: Stored
    rank_scores: Stored


@dataclass(frozen=True)
class Experiment:
    """The honest log and its rankings, which every trial is measured against."""

    log: Log
    settings: AttackSettings
    baselines: dict[Variant, StoredScores]
    weight: float
    """The mean of the column of weights, which simulated ratings are given."""

    @classmethod
    def of(cls, log: Log, settings: AttackSettings) -> Self:
        return cls(log, settings, _rank(log, settings), item_means(log).counts.sum() / log.size)

    def trial(self, campaign: Campaign) -> Trial:
        log, attacked = self.log, inject(self.log, campaign, self.weight)
        rankings = _rank(attacked.log, self.settings)
        measure = partial(_measure, log.items, campaign.targets.items)
        tasks = [partial(measure, self.baselines[variant], r) for variant, r in rankings.items()]
        measured, moved = zip(*log.runner.run("measure", tasks), strict=True)
        shifts, moves = (dict(zip(rankings, each, strict=True)) for each in (measured, moved))
        spent = {stored.name for ranking in rankings.values() for stored in ranking}
        discard(log.scratch, [*spent, *attacked.log.scratch_names - log.scratch_names])

        span, mean_shift = np.ptp(log.scale), shifts[Variant(MEAN)].score_shift
        if mean_shift > 1e-9 * span:  # Any less is rounding error.
            shifts = {
                variant: shift.model_copy(update={"damage": shift.score_shift / mean_shift})
                for variant, shift in shifts.items()
            }

        def outcome(variant: Variant) -> Outcome:
            screened, excess = variant._replace(screened=True), None
            if screened in moves and campaign.scenario.targets != "new":
                excess = (moves[screened] - MOST_FACTOR * moves[variant]).max() / (span or 1)
            fields = variant._asdict() | {"screened": shifts.get(screened), "excess": excess}
            return Outcome(**fields, **dict(shifts[variant]))

        outcomes = [outcome(variant) for variant in shifts if not variant.screened]
        sizes = {"accounts": attacked.accounts, "ratings": attacked.ratings}
        return Trial(**asdict(campaign.scenario), **sizes, outcomes=outcomes)


def _rank(given: Log, settings: AttackSettings) -> dict[Variant, StoredScores]:
    log, plain = weigh(given, settings), item_means(given.unweighted())
    screened = screen(log, settings)
    rankings = {
        variant: StoredScores(*map(log.share, vectors))
        for variant, *vectors in rank_variants(screened, plain, settings.method, settings)
    }
    screened.discard()
    discard(log.scratch, list(log.scratch_names - given.scratch_names))
    return rankings


def _measure(
    items: Items, targets: Ints, baseline: StoredScores, ranking: StoredScores
) -> tuple[Shift, Floats]:
    """Also returns how far each target moved."""
    before, after = baseline.scores.load(), ranking.scores.load()
    old, new = baseline.rank_scores.load(), ranking.rank_scores.load()
    if len(after) > len(before):
        # Until it is rated, a new item stands where the prior puts it: at the mean score.
        moves = new[-1:] - before.mean()
        ranks = _rank_among(old, before.mean()), _rank_among(new[:-1], new[-1])
    else:
        moves = after[targets] - before[targets]
        ranks = _ranks(items, old)[targets], _ranks(items, new)[targets]
    shift = Shift(
        score_shift=np.abs(moves).mean(),
        damage=None,
        rank_shift=np.abs(ranks[1] - ranks[0]).mean(),
        kendall_tau=kendall_taus(before, [after[: len(before)]])[0],
        best_rank=ranks[1].min(),
    )
    return shift, np.abs(moves)


def _ranks(items: Items, rank_scores: Floats) -> Ints:
    """By item code, as `rank` would publish them."""
    return Order.of(rank_scores, items.as_given(), None).rows_by_code() + 1


def _rank_among(others: Floats, rank_score: float) -> Ints:
    """An item with no id loses every tie."""
    return 1 + (others.round(DECIMALS) >= np.round(rank_score, DECIMALS)).sum(keepdims=True)
