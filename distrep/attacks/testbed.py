"""Runs one attack after another on a log, and scores it in every way each time."""

from collections.abc import Iterator
from dataclasses import dataclass

from distrep.arrays import Floats
from distrep.attacks import campaigns as attacks
from distrep.attacks.campaigns import DIRECTIONS, Aim, Campaign
from distrep.attacks.results import Outcome, Trial
from distrep.attacks.settings import AttackSettings
from distrep.attacks.tasks import Baseline, Ranked, attacked, measure_shifts, rank_baselines
from distrep.blocks.log import Log
from distrep.blocks.stored import discard
from distrep.errors import InputError
from distrep.io.arrow import from_numpy
from distrep.ranking.order import estimate_prior_weight, rank_order
from distrep.ranking.passes import Means, item_means
from distrep.ranking.scoring import Scoring

Way = tuple[str, bool]
"""A way of scoring: a method, and whether it is harmonized."""


@dataclass(frozen=True)
class Testbed:
    log: Log
    settings: AttackSettings

    def aims(self, plain: Means) -> list[Aim]:
        """Ties go by id, so the targets do not depend on how items were numbered."""
        log, seed = self.log, self.settings.seed
        if log.items.count < 2:
            raise InputError("An attack needs two items or more, and the log has one.")
        ids = log.items.as_given()
        popular = rank_order(plain.counts, ids)[: attacks.POPULAR]
        popular = popular[rank_order(plain.means[popular], ids.take(from_numpy(popular)))]
        levels = attacks.rating_levels(log.tally.ratings.counts, log.record.scale)
        return [Aim.take(d, seed, levels, popular, plain.counts, plain.means) for d in DIRECTIONS]

    def baselines(self, plain: Means) -> list[Baseline]:
        rankings = self._rank_every_way(self.log, plain)
        return rank_baselines(self.log.runner, self.log.items, list(rankings.values()))

    def trial(self, campaign: Campaign, baselines: list[Baseline]) -> Trial:
        runner, scratch, aim = self.log.runner, self.log.scratch, campaign.aim
        with attacked(self.log, campaign) as log:
            rankings = self._rank_every_way(log, item_means(log))
        ranked = list(rankings.values())
        shifts = measure_shifts(runner, self.log.items, aim.targets, baselines, ranked)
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

    def _rank_every_way(self, log: Log, plain: Means) -> dict[Way, Ranked]:
        weight = self.settings.prior
        if weight is None:
            weight = estimate_prior_weight(plain.counts, plain.means, plain.squares)
        counts = log.share(plain.counts)
        return {way: Ranked(log.share(s), counts, weight) for way, s in self._scores(log, plain)}

    def _scores(self, log: Log, plain: Means) -> Iterator[tuple[Way, Floats]]:
        settings = self.settings
        yield ("mean", False), plain.means
        for method in settings.method:
            scoring = Scoring.of(log, plain, method, settings)
            yield (method, False), scoring.scores.values
            spent = list(scoring.reputations)
            if settings.harmonized:
                scoring = scoring.harmonize(log, settings.harmonized, settings.harmonize_by)
                yield (method, True), scoring.scores.values
                spent += scoring.reputations
            discard(log.scratch, [stored.name for stored in spent])
