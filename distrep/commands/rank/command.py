"""`distrep rank`: from a rating log to a published ranking."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.blocks.prepare import Preparation
from distrep.blocks.stored import Stored
from distrep.commands.rank.listing import ListPlan
from distrep.commands.rank.reasons import rating_reasons
from distrep.commands.rank.report import body
from distrep.commands.rank.results import KendallTau, Ranking, RankResult, RankSummary
from distrep.commands.rank.settings import RankSettings
from distrep.disparity.checks import require_comparable
from distrep.disparity.describe import describe_attributes
from distrep.disparity.results import Step
from distrep.disparity.say import with_say
from distrep.io.arrow import Mask
from distrep.io.schema import WEIGHT
from distrep.models.intervals import krippendorff_alpha
from distrep.models.means import Means, item_means
from distrep.models.registry import method_named
from distrep.outputs.gates import check_class_gates
from distrep.outputs.spreadsheet import write_csv
from distrep.outputs.users import user_tasks
from distrep.ranking.certainty import measure_certainty
from distrep.ranking.changes import HISTORY_RUNS, history_of
from distrep.ranking.gates import failed_gates
from distrep.ranking.kendall import kendall_taus
from distrep.ranking.places import find_placed
from distrep.ranking.previous import find_previous
from distrep.ranking.scored import ScoredItems
from distrep.ranking.scoring import Scoring, warn_of_idle_options
from distrep.ranking.tables import ItemsWriter, Written
from distrep.ranking.weights import newest_time, unused_columns, weigh
from distrep.report import page
from distrep.runtime.job import Job, MaybeClient, open_job
from distrep.runtime.plan import Plan
from distrep.screening.effects import ItemScores, Outcomes, open_incidents, publish_incidents
from distrep.screening.incidents import Incidents, find_incidents
from distrep.screening.news import LastRun
from distrep.screening.screen import ticks_per_second


def rank(settings: RankSettings, client: MaybeClient = None) -> RankResult | Plan:
    check_class_gates(settings, settings.attributes)
    warn_of_idle_options(settings, [settings.method])
    with open_job("rank", settings, client, compared=["items.parquet"]) as job:
        lists = ListPlan.of(settings)
        preparation = Preparation.of(job, lists.settings, lists.item_columns)
        if settings.dry_run:
            return preparation.plan
        summary = _rank(job, preparation.run(unused_columns(settings)), settings, lists)
        failures = failed_gates(settings, summary, job.previous, settings.as_of)
        return RankResult.of(job.publish(summary, page.drawing(body), failures))


def _rank(job: Job, log: Log, settings: RankSettings, lists: ListPlan) -> RankSummary:
    classes = {name: log.attributes[name].classes for name in settings.attributes}
    require_comparable(classes, settings.harmonized)
    list_writer = lists.read(log)
    # The next run's screen needs it too, to tell which ratings are new.
    is_wanted = settings.max_age or (settings.screen != "off" and ticks_per_second(log))
    newest = newest_time(log, settings.as_of) if is_wanted else None
    read = log
    plain, weighed = item_means(log.unweighted()), weigh(log, settings)
    every_row = item_means(log.row_by_row()) if settings.repeats == "all" else plain
    placed = find_placed(log, every_row.counts, settings)
    incidents = find_incidents(job, weighed, settings)
    log = incidents.screened.log
    both = Scoring.with_and_without_caps(
        weighed, incidents.screened, plain, settings.method, settings
    )
    raw, other = both if settings.screen == "cap" else both[::-1]
    final = raw
    if settings.harmonized:
        final = raw.harmonize(log, settings.harmonized, settings.harmonize_by)
    capped, uncapped = _capped_and_uncapped(raw, final, other, settings)

    more = {}
    if weighed.has(WEIGHT.name):
        more["mean_weighted"] = (raw.weighted if log is weighed else item_means(weighed)).means
    if log is not weighed:
        more["cap_effect"] = capped.scores - uncapped.scores
    scored, titles = _scored_items(raw, final, every_row, placed, more), log.stored_titles()
    scored = _with_open_incidents(scored, incidents, capped, uncapped)
    previous = find_previous(log, job.previous)
    writer = ItemsWriter.of(log, job.output, scored, titles, previous, settings.churn_top)
    # The tables come first, so that the disk takes them while the classes are compared.
    written, taus = _write_tables(log, writer, final, settings.method)
    listed = list_writer.write(log, final, every_row.counts, placed, titles, job.output)
    screening = None
    if settings.screen != "off":
        texts = titles and titles.load()
        outcomes = Outcomes(
            capped, uncapped, plain.counts, plain.means, texts, newest, every_row.counts, placed
        )
        last = LastRun.of(previous.run, previous.ratings) if previous else None
        screening = publish_incidents(incidents, outcomes, last, settings.screen, job.output)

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
        titles,
        raw.fit.unproven,
    )
    attributes = with_say(attributes, read, *_steps(read, weighed, log, raw, final, settings))
    log.tally.save_examples(job.output)
    if settings.csv:
        write_csv(log.runner, job.output, ("items", "incidents", "lists"))
    ranking = Ranking(
        prior=final.prior.weight,
        prior_mean=final.prior.mean,
        mean_rating=mean_rating,
        liked_from=liked_from,
        largest_score_change=np.abs(scores[1] - scores[0]).max(),
        **written.leaders,
    )
    return RankSummary(
        run=job.record(),
        input=log.record,
        method=settings.method,
        convergence=raw.fit.convergence,
        kendall_tau=KendallTau(before=taus[0], after=taus[1] if final.harmonized else None),
        harmonization=final.harmonized.record if final.harmonized else None,
        ranking=ranking,
        attributes=attributes,
        certainty=measure_certainty(scored, ranking.top, krippendorff_alpha(plain, log.scale)),
        lists=listed,
        screening=screening,
        changes=written.changes,
        history=history_of(job.earlier(HISTORY_RUNS), RankSummary),
        newest_rating=newest,
    )


def _steps(
    read: Log, weighed: Log, ranked: Log, raw: Scoring, final: Scoring, settings: RankSettings
) -> tuple[dict[Step, Log], dict[Step, Sequence[Stored]]]:
    """The log, or the reputations, after each step that changes them."""
    logs: dict[Step, Log] = {}
    if read.has(WEIGHT.name):
        logs["weights"] = read if settings.half_life else weighed
    if settings.half_life:
        logs["age"] = weighed
    if ranked is not weighed:
        logs["caps"] = ranked
    reputations: dict[Step, Sequence[Stored]] = {"reputation": raw.reputations}
    if final.harmonized:
        reputations["harmonization"] = final.reputations
    return logs, reputations


def _scored_items(
    raw: Scoring, final: Scoring, plain: Means, placed: Mask | None, more: Mapping[str, Floats]
) -> ScoredItems:
    columns = {
        "score": final.scores.values,
        "score_raw": raw.scores.values,
        "mean": plain.means,
        "ratings": plain.counts.astype(np.int64),
        "counted": final.scores.counted,
        **final.item_columns,
        **more,
    }
    raw_rank_scores = raw.rank_scores if final.harmonized else None
    return ScoredItems(final.rank_scores, final.margins, columns, raw_rank_scores, placed=placed)


def _with_open_incidents(
    scored: ScoredItems, incidents: Incidents, *outcomes: ItemScores
) -> ScoredItems:
    """Until an incident is settled either score may be right, so the interval covers both."""
    columns = {**scored.columns, "open_incidents": open_incidents(incidents)}
    items = np.flatnonzero(columns["open_incidents"])
    both, margins = np.array([one.rank_scores[items] for one in outcomes]), scored.margins[items]
    lowest, highest = incidents.log.scale
    columns["low"][items] = np.maximum(both - margins, np.minimum(both, lowest)).min(axis=0)
    columns["high"][items] = np.minimum(both + margins, np.maximum(both, highest)).max(axis=0)
    return replace(scored, columns=columns)


def _write_tables(
    log: Log, items: ItemsWriter, final: Scoring, method: str
) -> tuple[Written, list[float | None]]:
    """Kendall's τ, before and after any harmonization, is measured while the tables are written."""
    names = ["score_raw", "score"] if final.harmonized else ["score"]
    compared = [items.columns[name] for name in names]
    counts = [bucket.rows or bucket.counts for bucket in log.buckets]
    by_user = {"reputation": final.reputations, "ratings": counts, **final.fit.user_columns}
    gives_reasons = method_named(method).gives_reasons
    reasons = {"reason": rating_reasons(log, final.plain)} if gives_reasons else {}
    tasks: list[Callable[[], Any]] = [
        items,
        partial(_taus, items.columns["mean"], compared),
        *user_tasks(log, items.output, {**by_user, **reasons}),
    ]
    written, taus, *_ = log.runner.run("write", tasks)
    return written, taus


def _taus(means: Stored, scores: Sequence[Stored]) -> list[float | None]:
    return kendall_taus(means.load(), (stored.load() for stored in scores))


def _capped_and_uncapped(
    raw: Scoring, final: Scoring, other: Scoring, settings: RankSettings
) -> tuple[ItemScores, ItemScores]:
    """`final` is what the run publishes. `other` is shifted with it, and not harmonized again."""
    published = ItemScores(final.scores.values, final.rank_scores)
    if other is raw:
        return published, published
    shifted = ItemScores(
        published.scores + (other.scores.values - raw.scores.values),
        published.rank_scores + (other.rank_scores - raw.rank_scores),
    )
    return (published, shifted) if settings.screen == "cap" else (shifted, published)
