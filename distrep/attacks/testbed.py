"""Runs one attack after another on a prepared log, and scores it in every way each time."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

from distrep.arrays import Floats
from distrep.attacks import campaigns as attacks
from distrep.attacks.campaigns import DIRECTIONS, Aim, Campaign
from distrep.attacks.results import Outcome, Trial
from distrep.attacks.settings import AttackSettings
from distrep.attacks.tasks import Baseline, Ranked, Raters, attacked, measure_shifts, rank_baselines
from distrep.blocks.prepare import Prepared
from distrep.blocks.stored import discard
from distrep.disparity.harmonize import harmonize
from distrep.errors import InputError
from distrep.io.arrow import from_numpy
from distrep.ranking.log import PlannedLog
from distrep.ranking.methods.registry import METHODS
from distrep.ranking.order import estimate_prior_weight, rank_order
from distrep.ranking.passes import Plain, plain_means
from distrep.runtime.runner import Runner

Way = tuple[str, bool]
"""A way of scoring: a method, and whether it is harmonized."""


@dataclass(frozen=True)
class Testbed:
    planned: PlannedLog
    prepared: Prepared
    settings: AttackSettings

    @property
    def runner(self) -> Runner:
        """An attack takes a thousand stages, too many to log a line for each."""
        return replace(self.planned.runner(self.prepared), log_level=logging.DEBUG)

    @property
    def raters(self) -> Raters:
        planned, name, runner = self.planned, self.settings.harmonized, self.runner
        population = (
            replace(planned.population(self.prepared, name), runner=runner) if name else None
        )
        return Raters(replace(planned.ratings(self.prepared), runner=runner), population)

    def aims(self, plain: Plain) -> list[Aim]:
        """Ties go by id, so the targets do not depend on how items were numbered."""
        prepared, seed = self.prepared, self.settings.seed
        if prepared.items.count < 2:
            raise InputError("An attack needs two items or more, and the log has one.")
        ids = prepared.items.as_given()
        popular = rank_order(plain.counts, ids)[: attacks.POPULAR]
        popular = popular[rank_order(plain.means[popular], ids.take(from_numpy(popular)))]
        levels = attacks.rating_levels(prepared.tally.ratings.counts, prepared.record.scale)
        return [Aim.take(d, seed, levels, popular, plain.counts, plain.means) for d in DIRECTIONS]

    def baselines(self, plain: Plain) -> list[Baseline]:
        rankings = self._rank_every_way(self.raters, plain)
        return rank_baselines(self.runner, self.prepared.items, list(rankings.values()))

    def trial(self, campaign: Campaign, baselines: list[Baseline]) -> Trial:
        runner, scratch, aim = self.runner, self.planned.job.scratch, campaign.aim
        with attacked(self.raters, campaign, self.planned.layout.bucket_rows) as raters:
            rankings = self._rank_every_way(raters, plain_means(raters.ratings))
        ranked = list(rankings.values())
        shifts = measure_shifts(runner, self.prepared.items, aim.targets, baselines, ranked)
        discard(scratch, [ranked[0].counts.name, *(r.scores.name for r in ranked)])
        outcomes = [
            Outcome(
                method=method,
                harmonized=harmonized,
                score_shift=shift.score,
                damage=attacks.damage(shift.score, shifts[0].score),
                rank_shift=shift.rank,
                kendall_tau=shift.kendall_tau,
            )
            for (method, harmonized), shift in zip(rankings, shifts, strict=True)
        ]
        return Trial(
            attack=campaign.attack,
            direction=aim.direction,
            size=campaign.size,
            accounts=campaign.accounts,
            ratings=campaign.ratings,
            outcomes=outcomes,
        )

    def _rank_every_way(self, raters: Raters, plain: Plain) -> dict[Way, Ranked]:
        share, weight = raters.ratings.share, self.settings.prior
        if weight is None:
            weight = estimate_prior_weight(plain.counts, plain.means, plain.squares)
        counts = share(plain.counts)
        return {way: Ranked(share(s), counts, weight) for way, s in self._scores(raters, plain)}

    def _scores(self, raters: Raters, plain: Plain) -> Iterator[tuple[Way, Floats]]:
        settings, ratings = self.settings, raters.ratings
        yield ("mean", False), plain.means
        for method in settings.method:
            fit = METHODS[method](ratings, plain, settings.lambda_)
            yield (method, False), fit.scores
            spent = list(fit.reputations)
            if raters.population and settings.harmonized:
                classes = self.prepared.attributes[settings.harmonized].classes.compared
                _, mapped = harmonize(
                    raters.population, fit.reputations, classes, settings.harmonize_by
                )
                yield (method, True), fit.rescore(mapped.reputations)
                spent += mapped.reputations
            discard(ratings.scratch, [stored.name for stored in spent])
