"""`distrep pairs`: from a log of votes to a published ranking."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.log import Log
from distrep.blocks.prepare import Preparation
from distrep.commands.pairs.reading import VOTES
from distrep.commands.pairs.report import body
from distrep.commands.pairs.results import (
    Component,
    PairsResult,
    PairsSummary,
    SideBias,
    VoteRanking,
)
from distrep.commands.pairs.settings import PairsSettings
from distrep.disparity.checks import require_comparable
from distrep.disparity.describe import describe_reputations
from distrep.disparity.harmonize import harmonize
from distrep.io.arrow import Mask, filled
from distrep.io.schema import TIME
from distrep.models.loop import REPUTATION, Fitted
from distrep.models.votes import fit
from distrep.models.votes.intervals import margins
from distrep.models.votes.reputations import Judged, fit_reputations
from distrep.models.votes.survey import survey
from distrep.outputs.gates import check_class_gates
from distrep.outputs.spreadsheet import write_csv
from distrep.outputs.users import user_tasks
from distrep.ranking.certainty import measure_certainty
from distrep.ranking.changes import HISTORY_RUNS, history_of
from distrep.ranking.gates import failed_gates
from distrep.ranking.places import find_placed
from distrep.ranking.previous import find_previous
from distrep.ranking.published import rows_where
from distrep.ranking.scored import ScoredItems
from distrep.ranking.tables import ItemsWriter
from distrep.ranking.weights import newest_time
from distrep.report import page
from distrep.runtime.job import Job, MaybeClient, open_job
from distrep.runtime.plan import Plan
from distrep.runtime.run import Run

# A fit is exact to no more than this. Rounding lets items with the same record tie, and go by id.
_DECIMALS = 6
# As many as a report's table shows.
_LISTED_COMPONENTS = 20

_Fit = Fitted[fit.Strengths]


def pairs(settings: PairsSettings, client: MaybeClient = None) -> PairsResult | Plan:
    check_class_gates(settings, settings.attributes)
    settings.warn_if_idle()
    with open_job("pairs", settings, client, compared=["items.parquet"]) as job:
        preparation = Preparation.of(job, settings, kind=VOTES)
        if settings.dry_run:
            return preparation.plan
        log = preparation.run(unused=[] if settings.max_age else [TIME.name])
        runner = job.runner_with_room(log.items.count * fit.BYTES_PER_ITEM)
        summary = _rank(job, replace(log, runner=runner), settings)
        failures = failed_gates(settings, summary, job.previous, settings.as_of)
        return PairsResult.of(job.publish(summary, page.drawing(body), failures))


def _rank(job: Job, log: Log, settings: PairsSettings) -> PairsSummary:
    classes = {name: log.attributes[name].classes for name in settings.attributes}
    require_comparable(classes, settings.harmonized)
    newest = newest_time(log, settings.as_of) if settings.max_age else None

    found = survey(log)
    # Weights may round an item's votes to none, and by default every item has a place.
    placed = find_placed(log, np.maximum(found.record.sum(axis=0), 1), settings)
    plain = fit.fit_plain(log, found, settings.side, settings.prior, settings.max_iterations)
    weighs = settings.method == "weighted" and log.record.users > 1
    raw, random_share, taste = fit_reputations(plain) if weighs else Judged(plain)
    reputations = raw.columns.get(REPUTATION) or [log.share(np.ones(f.users)) for f in log.files]
    final, harmonized = raw, None
    if settings.harmonized:
        harmonized = harmonize(log, settings.harmonized, reputations, settings.harmonize_by)
        final = fit.climb(log, raw.before, "scores", harmonized.reputations)
    margin, side_margin = margins(final, taste)
    scored, side = _scored_items(plain, raw, final, margin, placed), final.before.side
    side_interval = (side - side_margin, side + side_margin) if final.before.shows_side else None

    previous, counts = find_previous(log, job.previous), [bucket.counts for bucket in log.buckets]
    tasks: list[Callable[[], Any]] = [
        ItemsWriter.of(log, job.output, scored, log.stored_titles(), previous, settings.churn_top)
    ]
    if log.input.has_users:
        published = harmonized.reputations if harmonized else reputations
        tasks += user_tasks(log, job.output, {"reputation": published, "votes": counts})
    written, *_ = log.runner.run("write", tasks)
    log.tally.save_examples(job.output)
    if settings.csv:
        write_csv(log.runner, job.output, ["items"])

    ranking = VoteRanking(prior=settings.prior, **written.leaders)
    return PairsSummary(
        run=job.record(),
        input=log.record,
        method="plain" if raw is plain else "weighted",
        convergence=raw.convergence,
        harmonization=harmonized.record if harmonized else None,
        ranking=ranking,
        side=SideBias(value=side, interval=side_interval),
        random_share=random_share,
        votes=found.record.sum() // 2,
        ties=found.record[1].sum() // 2,
        component_count=found.components.max() + 1,
        components=_components(Run(job.output), np.bincount(found.components)),
        attributes=describe_reputations(log, settings.attributes, reputations, harmonized, counts),
        certainty=measure_certainty(scored, ranking.top, alpha=None),
        changes=written.changes,
        history=history_of(job.earlier(HISTORY_RUNS), PairsSummary),
        newest_rating=newest,
    )


def _scored_items(
    plain: _Fit, raw: _Fit, final: _Fit, margin: Floats, placed: Mask | None
) -> ScoredItems:
    estimate, scores, raw_scores = final.before, _rounded(final), _rounded(raw)
    components, (losses, ties, wins) = estimate.survey.components, estimate.survey.record
    columns = {
        "low": scores - margin,
        "high": scores + margin,
        "score_raw": raw_scores,
        "score_plain": _rounded(plain),
        "votes": wins + ties + losses,
        "wins": wins,
        "ties": ties,
        "losses": losses,
        "component": components + 1,
    }
    before = None if final is raw else raw_scores
    return ScoredItems(scores, margin, columns, before, components, placed)


def _rounded(fitted: _Fit) -> Floats:
    return np.round(fitted.before.scores, _DECIMALS) + 0.0  # Adding 0 turns −0 into 0.


def _components(draft: Run, sizes: Ints) -> list[Component]:
    firsts = rows_where(draft, "rank", lambda ranks: filled(ranks, 0) == 1)
    return [
        Component(
            number=row["component"],
            items=sizes[row["component"] - 1],
            first=row.get("title") or str(row["item"]),
        )
        for row in islice(firsts, _LISTED_COMPONENTS)
    ]
