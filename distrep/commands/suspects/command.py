"""`distrep suspects`: from a rating log to a published list of accounts to check."""

import logging
from dataclasses import replace
from functools import partial

import pyarrow.parquet as pq

from distrep.blocks.log import Log
from distrep.blocks.prepare import Preparation
from distrep.commands.suspects.evidence import Sources, find_members
from distrep.commands.suspects.links import KEY_BYTES_PER_RATING, find_links
from distrep.commands.suspects.report import body
from distrep.commands.suspects.results import ScreenOutcome, SuspectsResult, SuspectsSummary
from distrep.commands.suspects.settings import SuspectsSettings
from distrep.commands.suspects.table import LARGEST_FIRST, Subjects, write_suspects
from distrep.io.schema import WEIGHT
from distrep.report import page
from distrep.runtime.job import Job, MaybeClient, open_job
from distrep.runtime.plan import Plan
from distrep.screening.incidents import find_incidents
from distrep.screening.results import TABLE as INCIDENTS
from distrep.screening.screen import ticks_per_second

logger = logging.getLogger(__name__)


def suspects(settings: SuspectsSettings, client: MaybeClient = None) -> SuspectsResult | Plan:
    if settings.attribute:
        logger.warning("--attribute has no effect on suspects. `distrep rank` measures classes.")
    with open_job("suspects", settings, client) as job:
        preparation = Preparation.of(job, settings)
        plan = preparation.plan
        plan = replace(plan, scratch_bytes=plan.scratch_bytes + plan.rows * KEY_BYTES_PER_RATING)
        job.require(plan)
        if settings.dry_run:
            return plan
        summary = _suspects(job, preparation.run([WEIGHT.name]), settings)
        return SuspectsResult.of(job.publish(summary, page.drawing(body)))


def _suspects(job: Job, log: Log, settings: SuspectsSettings) -> SuspectsSummary:
    incidents, screening = find_incidents(job, log, settings), None
    screened = incidents.screened
    if settings.screen != "off":
        timed, decided = bool(ticks_per_second(log)), dict(incidents.decided)
        screening = ScreenOutcome(incidents=len(screened.cohorts), timed=timed, **decided)
        with job.output.create_lasting(f"{INCIDENTS}.parquet") as file:
            pq.write_table(incidents.table.sort_by(LARGEST_FIRST), file)
    members = find_members(log, incidents)
    screened.discard()

    sources = Sources.of(log, find_links(log), members, settings.anonymous_user)
    runner = job.runner_with_room(sources.memory_bytes)
    subjects = Subjects(log.items, log.stored_titles(), incidents.table, screened.cohorts.items)
    write = partial(write_suspects, job.output, sources, subjects, settings.min_suspicion)
    [found] = runner.run("write", [write])
    log.tally.save_examples(job.output)
    return SuspectsSummary(run=job.record(), input=log.record, screening=screening, suspects=found)
