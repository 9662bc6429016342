"""`distrep rank`: from a rating log to a published ranking."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from distrep.blocks.log import Log
from distrep.blocks.prepare import Preparation
from distrep.disparity.describe import compare_classes
from distrep.io.schema import TIME
from distrep.ranking.gates import check_gate_settings, failed_gates
from distrep.ranking.passes import item_means
from distrep.ranking.report import draw
from distrep.ranking.results import Convergence, KendallTau, Ranking, RankResult, RankSummary
from distrep.ranking.scoring import Scoring
from distrep.ranking.settings import RankSettings
from distrep.ranking.tables import write_tables
from distrep.runtime.job import Job, open_job
from distrep.runtime.plan import Plan
from distrep.runtime.run import Run

if TYPE_CHECKING:
    from distributed import Client

logger = logging.getLogger(__name__)


def rank(settings: RankSettings, client: "Client | None" = None) -> RankResult | Plan:
    check_gate_settings(settings)
    if "harmonize_by" in settings.model_fields_set and not settings.harmonize:
        logger.warning("--harmonize-by has no effect without --harmonize NAME")
    with open_job("rank", settings, client) as job:
        preparation = Preparation.of(job, settings)
        if settings.dry_run:
            return preparation.plan
        summary = _rank(job, preparation.run(unused=[TIME.name]), settings)
        failures = failed_gates(settings, summary, Run(job.output), lambda: job.previous)
        return RankResult.of(job.publish(summary, draw, failures))


def _rank(job: Job, log: Log, settings: RankSettings) -> RankSummary:
    plain = item_means(log.unweighted())
    raw = final = Scoring.of(log, plain, settings.method, settings)
    if settings.harmonized:
        final = raw.harmonize(log, settings.harmonized, settings.harmonize_by)
    # The tables come first, so that the disk takes them while the classes are compared.
    leaders, taus = write_tables(log, job.output, plain, raw, final)

    mean_rating = float((plain.counts * plain.means).sum() / plain.counts.sum())
    liked_from = mean_rating if settings.liked_from is None else settings.liked_from
    scores, changes = (raw.scores.values, final.scores.values), raw.fit.changes
    attributes = compare_classes(log, raw.reputations, final.harmonized, scores, liked_from)
    log.tally.save_examples(job.output)
    return RankSummary(
        run=job.record(),
        input=log.record,
        method=settings.method,
        convergence=Convergence(iterations=len(changes), converged=True, changes=changes),
        kendall_tau=KendallTau(before=taus[0], after=taus[1] if final.harmonized else None),
        harmonization=final.harmonized.record if final.harmonized else None,
        ranking=Ranking(
            prior=final.prior.weight,
            prior_mean=final.prior.mean,
            mean_rating=mean_rating,
            liked_from=liked_from,
            top=leaders.top,
            movers=leaders.movers,
            items_moved=leaders.moved,
            largest_score_change=np.abs(scores[1] - scores[0]).max(),
        ),
        attributes=attributes,
    )
