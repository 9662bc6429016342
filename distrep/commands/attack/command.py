"""`distrep attack`: each method under each attack, on the user's own log."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from distrep.blocks.log import Log
from distrep.blocks.prepare import Preparation
from distrep.commands.attack.campaigns import THIN, Campaign
from distrep.commands.attack.findings import describe
from distrep.commands.attack.report import body
from distrep.commands.attack.results import (
    AttackResult,
    AttackSummary,
    Damage,
    MethodDamage,
    Shift,
    SizeDamage,
    Target,
    Trial,
)
from distrep.commands.attack.settings import BY_EXISTING_USERS, AttackSettings
from distrep.commands.attack.targets import plan_campaigns
from distrep.commands.attack.trials import Experiment
from distrep.errors import InputError
from distrep.models.means import item_means
from distrep.ranking.scoring import warn_of_idle_options
from distrep.report import page
from distrep.runtime.job import Job, MaybeClient, open_job
from distrep.runtime.plan import Plan

logger = logging.getLogger(__name__)

# A simulated rating's columns, and a simulated account's reputations while they are sorted.
_RATING_BYTES, _ACCOUNT_BYTES = 28, 80


def attack(settings: AttackSettings, client: MaybeClient = None) -> AttackResult | Plan:
    warn_of_idle_options(settings, settings.method)
    if settings.attribute:
        logger.warning("--attribute has no effect on an attack. `distrep rank` measures classes.")
    for name in ("cleared", "confirmed"):
        if getattr(settings, name) is not None:
            logger.warning("--%s has no effect on an attack, which screens afresh.", name)
    with open_job("attack", settings, client) as job:
        preparation = Preparation.of(job, settings)
        if settings.dry_run:
            return preparation.plan
        # An attack takes thousands of stages, too many to log a line for each.
        log = preparation.run().quiet()
        summary = _attack(job, preparation.plan, log, settings)
        return AttackResult.of(job.publish(summary, page.drawing(body)))


def _attack(job: Job, plan: Plan, log: Log, settings: AttackSettings) -> AttackSummary:
    campaigns = plan_campaigns(log, item_means(log.unweighted()), settings)
    if not campaigns:
        raise InputError(
            f"Too few items have {THIN[0]} to {THIN[-1]} ratings to attack. Choose other --targets."
        )
    # One attack is on disk at a time, and only reading the log tells how large it is.
    job.require(replace(plan, scratch_bytes=max(_scratch_bytes(log, c) for c in campaigns)))

    experiment, trials = Experiment.of(log, settings), []
    for number, campaign in enumerate(campaigns, 1):
        logger.info("Attack %d of %d: %s", number, len(campaigns), describe(campaign.scenario))
        trials.append(experiment.trial(campaign))
    log.tally.save_examples(job.output)
    return AttackSummary(
        run=job.record(),
        input=log.record,
        seed=settings.seed,
        harmonized_attribute=settings.harmonized,
        screen=settings.screen,
        fillers=max(campaign.ratings_each for campaign in campaigns) - 1,
        targets=_targets(log, campaigns),
        methods=[_method_damage(trials, place) for place in range(len(trials[0].outcomes))],
        trials=trials,
    )


def _scratch_bytes(log: Log, campaign: Campaign) -> int:
    added = int(campaign.accounts.sum()) * (campaign.ratings_each * _RATING_BYTES + _ACCOUNT_BYTES)
    blocks = sum(column.size for file in log.files for column in file.columns.values())
    return added + (blocks if campaign.scenario.attack in BY_EXISTING_USERS else 0)


def _targets(log: Log, campaigns: list[Campaign]) -> list[Target]:
    ids, stored = log.items.as_given(), log.stored_titles()
    titles = stored and stored.load()
    chosen = {
        (c.scenario.targets, c.scenario.direction, code): figures
        for c in campaigns
        for code, *figures in zip(c.targets.items, c.targets.raters, c.targets.means, strict=True)
    }
    return [
        Target(
            item=str(ids[code].as_py()),
            title=titles[code].as_py() if titles else None,
            direction=direction,
            ratings=raters,
            mean=mean,
            kind=kind,
        )
        for (kind, direction, code), (raters, mean) in chosen.items()
        if kind != "new"
    ]


def _method_damage(trials: list[Trial], place: int) -> MethodDamage:
    """`place` is the method's among each trial's outcomes."""
    outcomes = [trial.outcomes[place] for trial in trials]
    screened = [outcome.screened for outcome in outcomes if outcome.screened]
    return MethodDamage(
        method=outcomes[0].method,
        harmonized=outcomes[0].harmonized,
        screened=_damage(trials, screened) if screened else None,
        **dict(_damage(trials, outcomes)),
    )


def _damage(trials: list[Trial], shifts: Sequence[Shift]) -> Damage:
    damages = {n: shift.damage for n, shift in enumerate(shifts) if shift.damage is not None}
    by_size = [
        SizeDamage(size=size, **_sum_up([d for n, d in damages.items() if trials[n].size == size]))
        for size in sorted({trial.size for trial in trials if trial.size})
    ]
    # Rounding lets the first of two equal trials stand, under any order of summing.
    worst = max(damages, key=lambda n: round(damages[n], 6), default=None)
    return Damage(worst_trial=worst, by_size=by_size, **_sum_up(list(damages.values())))


def _sum_up(damages: list[float]) -> dict[str, Any]:
    typical = float(np.prod(np.power(damages, 1 / len(damages)))) if damages else None
    return {"geometric_mean": typical, "worst": max(damages, default=None)}
