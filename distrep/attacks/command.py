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
from distrep.blocks.titles import find_titles
from distrep.ranking.log import PlannedLog
from distrep.ranking.passes import Plain, plain_means
from distrep.runtime.job import open_job
from distrep.runtime.plan import Plan

if TYPE_CHECKING:
    from distributed import Client

logger = logging.getLogger(__name__)

# A simulated rating's item and value, and a simulated account's reputations while they are sorted.
_RATING_BYTES, _ACCOUNT_BYTES = 12, 80


def attack(
    ratings: Any = None, *, client: "Client | None" = None, **options: Any
) -> AttackResult | Plan:
    """Bomb and boost a log's popular items, and measure how much each method lets through.

    `ratings` is one or more paths, globs or URLs, or a pandas, Arrow or Dask table. The options are
    those of `distrep attack`, with `lambda_` for `--lambda`. With `dry_run`, returns only the plan.
    """
    settings = AttackSettings.parse({"ratings": ratings, **options})
    if settings.attribute:
        logger.warning("--attribute has no effect on an attack. `distrep rank` measures classes.")
    with open_job("attack", settings, client) as job:
        planned = PlannedLog.open(job, settings)
        if settings.dry_run:
            return planned.plan
        summary = _attack(Testbed(planned, planned.prepare(), settings))
        return AttackResult.of(job.publish(summary, draw))


def _attack(testbed: Testbed) -> AttackSummary:
    job, settings = testbed.planned.job, testbed.settings
    plain = plain_means(testbed.raters.ratings)
    aims = testbed.aims(plain)
    sizes = sorted(settings.size)
    campaigns = [Campaign(*choice) for choice in product(aims, ATTACKS, sizes)]
    # One attack is on disk at a time, and only reading the log tells how large it is.
    largest = max(c.ratings * _RATING_BYTES + c.accounts * _ACCOUNT_BYTES for c in campaigns)
    job.require(replace(testbed.planned.plan, scratch_bytes=largest))

    baselines, trials = testbed.baselines(plain), []
    for number, campaign in enumerate(campaigns, 1):
        name = f"{campaign.attack} {campaign.aim.direction}ing at size {campaign.size:g}"
        logger.info("Attack %d of %d: %s", number, len(campaigns), name)
        trials.append(testbed.trial(campaign, baselines))
    testbed.prepared.tally.save_examples(job.output)
    return AttackSummary(
        run=job.record(),
        input=testbed.prepared.record,
        seed=settings.seed,
        harmonized_attribute=settings.harmonized,
        fillers=aims[0].fillers,
        targets=_targets(testbed, aims, plain),
        methods=[_sum_up(trials, way, sizes) for way in range(len(baselines))],
        trials=trials,
    )


def _targets(testbed: Testbed, aims: list[Aim], plain: Plain) -> list[Target]:
    planned, items = testbed.planned, testbed.prepared.items
    ids, source = items.as_given(), planned.log.titles
    titles = source and find_titles(testbed.runner, source, items, planned.layout.batch_rows)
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
