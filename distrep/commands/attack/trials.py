"""Runs a trial: ranks the attacked log under every method, and measures what moved."""

from collections.abc import Iterator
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
from distrep.commands.attack.results import PLAIN_MEAN, Outcome, Shift, Trial
from distrep.commands.attack.settings import AttackSettings
from distrep.commands.attack.targets import mean_weight
from distrep.io.schema import WEIGHT
from distrep.models.order import bayesian_average, prior_weight_of
from distrep.models.passes import item_means
from distrep.ranking.kendall import kendall_taus
from distrep.ranking.scored import Order
from distrep.ranking.scoring import Scoring
from distrep.ranking.weights import weigh
from distrep.screening.limits import MOST_FACTOR
from distrep.screening.screen import screen


class Variant(NamedTuple):
    """The settings under which a log is ranked."""

    method: str
    harmonized: bool = False
    screened: bool = False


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
    """That of a simulated rating, in the column of weights."""

    @classmethod
    def of(cls, log: Log, settings: AttackSettings) -> Self:
        weight = mean_weight(log) if log.has(WEIGHT.name) else 1.0
        return cls(log, settings, _rank(log, settings), weight)

    def trial(self, campaign: Campaign) -> Trial:
        log, attacked = self.log, inject(self.log, campaign, self.weight)
        rankings = _rank(attacked.log, self.settings)
        measure = partial(_measure, log.items, campaign.targets.items)
        tasks = [partial(measure, self.baselines[variant], r) for variant, r in rankings.items()]
        measured, moved = zip(*log.runner.run("measure", tasks), strict=True)
        shifts, moves = (dict(zip(rankings, each, strict=True)) for each in (measured, moved))
        spent = {stored.name for ranking in rankings.values() for stored in ranking}
        discard(log.scratch, [*spent, *attacked.log.scratch_names - log.scratch_names])

        mean_shift = shifts[Variant(PLAIN_MEAN)].score_shift
        if mean_shift > 1e-9 * np.ptp(log.scale):
            shifts = {
                variant: shift.model_copy(update={"damage": shift.score_shift / mean_shift})
                for variant, shift in shifts.items()
            }
        excess = {
            variant._replace(screened=False): (
                own - MOST_FACTOR * moves[variant._replace(screened=False)]
            ).max()
            / (np.ptp(log.scale) or 1)
            for variant, own in moves.items()
            if variant.screened and campaign.scenario.targets != "new"
        }
        outcomes = [
            Outcome(
                method=variant.method,
                harmonized=variant.harmonized,
                screened=shifts.get(variant._replace(screened=True)),
                excess=excess.get(variant),
                **shift.model_dump(),
            )
            for variant, shift in shifts.items()
            if not variant.screened
        ]
        sizes = {"accounts": attacked.accounts, "ratings": attacked.ratings}
        return Trial(**asdict(campaign.scenario), **sizes, outcomes=outcomes)


def _rank(given: Log, settings: AttackSettings) -> dict[Variant, StoredScores]:
    """As `distrep rank` would, under each variant. The plain mean takes the same prior."""
    log, plain = weigh(given, settings), item_means(given.unweighted())
    pulled = bayesian_average(plain.means, plain.counts, prior_weight_of(plain, settings.prior))
    rankings = {Variant(PLAIN_MEAN): StoredScores(log.share(plain.means), log.share(pulled))}
    screened = screen(log, settings)
    for method in settings.method:
        capped, uncapped = Scoring.with_and_without_caps(log, screened, plain, method, settings)
        found = unscreened = dict(_stored(log, uncapped, Variant(method), settings))
        if capped is not uncapped:
            found = dict(_stored(screened.capped, capped, Variant(method), settings))
        rankings |= unscreened
        if settings.screen != "off":
            rankings |= {variant._replace(screened=True): found[variant] for variant in found}
    screened.discard()
    discard(log.scratch, list(log.scratch_names - given.scratch_names))
    return rankings


def _stored(
    log: Log, scoring: Scoring, variant: Variant, settings: AttackSettings
) -> Iterator[tuple[Variant, StoredScores]]:
    """As fitted, and then harmonized if that is asked for."""

    def shared(scoring: Scoring) -> StoredScores:
        return StoredScores(log.share(scoring.scores.values), log.share(scoring.rank_scores))

    yield variant, shared(scoring)
    if settings.harmonized:
        scoring = scoring.harmonize(log, settings.harmonized, settings.harmonize_by)
        yield variant._replace(harmonized=True), shared(scoring)
    scoring.discard()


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
