"""`distrep attack`: each method under each attack, on the user's own log."""

import logging
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from distrep.attacks.campaigns import ATTACKS, Aim, Campaign, geometric_mean
from distrep.attacks.report import draw
from distrep.attacks.results import (
    AttackResult,
    AttackSummary,
    MethodDamage,
    SizeDamage,
    Target,
    Trial,
)
from distrep.attacks.settings import AttackSettings
from distrep.attacks.testbed import Testbed
from distrep.blocks.prepare import Preparation
from distrep.ranking.passes import Means, item_means
from distrep.runtime.job import Job, open_job
from distrep.runtime.plan import Plan

if TYPE_CHECKING:
    from distributed import Client

logger = logging.getLogger(__name__)

# A simulated rating's item and value, and a simulated account's reputations while they are sorted.
_RATING_BYTES, _ACCOUNT_BYTES = 12, 80


def attack(settings: AttackSettings, client: "Client | None" = None) -> AttackResult | Plan:
    if settings.attribute:
        logger.warning("--attribute has no effect on an attack. `distrep rank` measures classes.")
    with open_job("attack", settings, client) as job:
        preparation = Preparation.of(job, settings)
        if settings.dry_run:
            return preparation.plan
        log = preparation.run()
        # An attack takes a thousand stages, too many to log a line for each.
        quiet = replace(log, runner=replace(log.runner, log_level=logging.DEBUG))
        summary = _attack(job, preparation.plan, Testbed(quiet, settings))
        return AttackResult.of(job.publish(summary, draw))


def _attack(job: Job, plan: Plan, testbed: Testbed) -> AttackSummary:
    settings = testbed.settings
    plain = item_means(testbed.log)
    aims = testbed.aims(plain)
    sizes = sorted(settings.size)
    campaigns = [Campaign(*choice) for choice in product(aims, ATTACKS, sizes)]
    # One attack is on disk at a time, and only reading the log tells how large it is.
    largest = max(c.ratings * _RATING_BYTES + c.accounts * _ACCOUNT_BYTES for c in campaigns)
    job.require(replace(plan, scratch_bytes=largest))

    baselines, trials = testbed.baselines(plain), []
    for number, campaign in enumerate(campaigns, 1):
        name = f"{campaign.attack} {campaign.aim.direction}ing at size {campaign.size:g}"
        logger.info("Attack %d of %d: %s", number, len(campaigns), name)
        trials.append(testbed.trial(campaign, baselines))
    testbed.log.tally.save_examples(job.output)
    return AttackSummary(
        run=job.record(),
        input=testbed.log.record,
        seed=settings.seed,
        harmonized_attribute=settings.harmonized,
        fillers=aims[0].fillers,
        targets=_targets(testbed, aims, plain),
        methods=[_sum_up(trials, way, sizes) for way in range(len(baselines))],
        trials=trials,
    )


def _targets(testbed: Testbed, aims: list[Aim], plain: Means) -> list[Target]:
    ids, titles = testbed.log.items.as_given(), testbed.log.titles()
    return [
        Target(
            item=str(ids[code].as_py()),
            title=titles[code].as_py() if titles else None,
            direction=aim.direction,
            ratings=int(plain.counts[code]),
            mean=plain.means[code],
        )
        for aim in aims
        for code in aim.targets.tolist()
    ]


def _sum_up(trials: list[Trial], way: int, sizes: list[float]) -> MethodDamage:
    """`way` is a place among each trial's outcomes."""

    def over(chosen: list[Trial]) -> dict[str, Any]:
        damages = [d for trial in chosen if (d := trial.outcomes[way].damage) is not None]
        return {"geometric_mean": geometric_mean(damages), "worst": max(damages, default=None)}

    outcome = trials[0].outcomes[way]
    by_size = [SizeDamage(size=s, **over([t for t in trials if t.size == s])) for s in sizes]
    return MethodDamage(
        method=outcome.method, harmonized=outcome.harmonized, by_size=by_size, **over(trials)
    )
