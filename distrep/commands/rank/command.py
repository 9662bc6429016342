"""`distrep rank`: from a rating log to a published ranking."""

from typing import TYPE_CHECKING

import numpy as np

from distrep.blocks.log import Log
from distrep.blocks.prepare import Preparation
from distrep.commands.rank.report import draw
from distrep.disparity.checks import require_comparable
from distrep.disparity.describe import describe_attributes
from distrep.io.schema import WEIGHT
from distrep.models.passes import Means, item_means
from distrep.ranking.certainty import measure_certainty
from distrep.ranking.changes import HISTORY_RUNS, compare_runs, history_of, previous_ranks
from distrep.ranking.gates import check_gate_settings, failed_gates
from distrep.ranking.lists.plan import ListPlan
from distrep.ranking.results import KendallTau, Ranking, RankResult, RankSummary
from distrep.ranking.scoring import Scoring, warn_of_idle_options
from distrep.ranking.settings import RankSettings
from distrep.ranking.spreadsheet import write_csv
from distrep.ranking.tables import ItemColumns, write_tables
from distrep.ranking.weights import newest_rating, unused_columns, weigh
from distrep.runtime.job import Job, open_job
from distrep.runtime.plan import Plan
from distrep.runtime.run import Run
from distrep.screening.effects import ItemScores, Outcomes, publish_incidents
from distrep.screening.incidents import Incidents, find_incidents

if TYPE_CHECKING:
    from distributed import Client


def rank(settings: RankSettings, client: "Client | None" = None) -> RankResult | Plan:
    check_gate_settings(settings)
    warn_of_idle_options(settings, [settings.method])
    with open_job("rank", settings, client) as job:
        lists = ListPlan.of(settings)
        preparation = Preparation.of(job, lists.settings, lists.item_columns)
        if settings.dry_run:
            return preparation.plan
        summary = _rank(job, preparation.run(unused_columns(settings)), settings, lists)
        failures = failed_gates(settings, summary, job.previous)
        return RankResult.of(job.publish(summary, draw, failures))


def _rank(job: Job, log: Log, settings: RankSettings, lists: ListPlan) -> RankSummary:
    classes = {name: log.attributes[name].classes for name in settings.attributes}
    require_comparable(classes, settings.harmonized)
    list_writer = lists.read(log)
    newest = newest_rating(log, settings) if settings.max_age else None
    plain, weighed = item_means(log.unweighted()), weigh(log, settings)
    incidents = find_incidents(job, weighed, settings)
    log = incidents.screened.log
    raw = final = Scoring.of(log, plain, settings.method, settings)
    if settings.harmonized:
        final = raw.harmonize(log, settings.harmonized, settings.harmonize_by)
    capped, uncapped = _with_and_without_caps(weighed, incidents, plain, raw, final, settings)

    more = {}
    if weighed.has(WEIGHT.name):
        more["mean_weighted"] = (raw.weighted if log is weighed else item_means(weighed)).means
    if log is not weighed:
        more["cap_effect"] = capped.scores - uncapped.scores
    beside = ItemColumns(plain, log.stored_titles(), previous_ranks(log, job.previous), more)
    # The tables come first, so that the disk takes them while the classes are compared.
    leaders, taus = write_tables(log, job.output, raw, final, beside)
    listed = list_writer.write(log, final, beside.titles, job.output)
    screening = changes = None
    if settings.screen != "off":
        titles = beside.titles and beside.titles.load()
        outcomes = Outcomes(capped, uncapped, plain.counts, plain.means, titles)
        screening = publish_incidents(incidents, outcomes, settings.screen, job.output)
    if job.previous and beside.previous_ranks:
        changes = compare_runs(Run(job.output), job.previous, settings.churn_top)

    mean_rating = plain.mean_rating
    liked_from = mean_rating if settings.liked_from is None else settings.liked_from
    scores = raw.scores.values, final.scores.values
    attributes = describe_attributes(
        log,
        settings.attributes,
        raw.reputations,
        final.harmonized,
        scores,
        liked_from,
        plain.counts,
        beside.titles,
        raw.fit.unproven,
    )
    log.tally.save_examples(job.output)
    if settings.csv:
        write_csv(log.runner, job.output)
    return RankSummary(
        run=job.record(),
        input=log.record,
        method=settings.method,
        convergence=raw.fit.convergence,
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
        certainty=measure_certainty(final, leaders.top),
        lists=listed,
        screening=screening,
        changes=changes,
        history=history_of(job.earlier(HISTORY_RUNS)),
        newest_rating=newest,
    )


def _with_and_without_caps(
    weighed: Log,
    incidents: Incidents,
    plain: Means,
    raw: Scoring,
    final: Scoring,
    settings: RankSettings,
) -> tuple[ItemScores, ItemScores]:
    """One is what the run publishes. The other takes a second fit, but no second harmonizing."""
    published, screened = ItemScores(final.scores.values, final.rank_scores), incidents.screened
    if not len(screened.cohorts):
        return published, published
    is_capped = settings.screen == "cap"
    other = Scoring.of(weighed if is_capped else screened.capped, plain, settings.method, settings)
    shifted = ItemScores(
        published.scores + (other.scores.values - raw.scores.values),
        published.rank_scores + (other.rank_scores - raw.rank_scores),
    )
    return (published, shifted) if is_capped else (shifted, published)
