"""`distrep rank`: from a rating log to a published ranking."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.prepare import Prepared
from distrep.blocks.stored import Stored, StoredColumn
from distrep.blocks.titles import find_titles
from distrep.disparity.compare import Comparison
from distrep.disparity.describe import describe_attribute
from distrep.disparity.harmonize import harmonize
from distrep.disparity.ranking_audit import count_tastes
from distrep.disparity.results import Harmonization, RaterAttribute
from distrep.ranking.gates import check_gate_settings, failed_gates
from distrep.ranking.log import PlannedLog
from distrep.ranking.methods.paper import Fit
from distrep.ranking.methods.registry import METHODS
from distrep.ranking.order import Prior, estimate_prior_weight
from distrep.ranking.passes import Plain, plain_means
from distrep.ranking.report import draw
from distrep.ranking.results import Convergence, KendallTau, Ranking, RankResult, RankSummary
from distrep.ranking.settings import RankSettings
from distrep.ranking.tables import Scored, write_tables
from distrep.runtime.job import open_job
from distrep.runtime.plan import Plan
from distrep.runtime.run import Run

if TYPE_CHECKING:
    from distributed import Client


def rank(
    ratings: Any = None, *, client: "Client | None" = None, **options: Any
) -> RankResult | Plan:
    """Rank the items of a log by reputation-weighted ratings, and compare its raters' classes.

    `ratings` is one or more paths, globs or URLs, or a pandas, Arrow or Dask table. The options are
    those of `distrep rank`, with `lambda_` for `--lambda`. With `dry_run`, returns only the plan.
    """
    settings = RankSettings.parse({"ratings": ratings, **options})
    check_gate_settings(settings)
    with open_job("rank", settings, client) as job:
        planned = PlannedLog.open(job, settings)
        if settings.dry_run:
            return planned.plan
        summary = _rank(planned, settings)
        failures = failed_gates(settings, summary, Run(job.output), lambda: job.previous)
        return RankResult.of(job.publish(summary, draw, failures))


@dataclass(frozen=True)
class _Final:
    """The scores and reputations to publish: the method's own, unless they were harmonized."""

    scores: Floats
    reputations: list[Stored]
    harmonization: Harmonization | None = None
    compared_before: Comparison | None = None


def _rank(planned: PlannedLog, settings: RankSettings) -> RankSummary:
    job = planned.job
    prepared = planned.prepare()
    ratings = planned.ratings(prepared)
    plain = plain_means(ratings)
    fit = METHODS[settings.method](ratings, plain, settings.lambda_)
    final = _harmonize(planned, prepared, fit)

    # The tables come first, so that the disk takes them while the classes are compared.
    scored = _scored(planned, prepared, plain, fit, final)
    listing, taus = write_tables(
        ratings.runner,
        job.output,
        scored,
        prepared.buckets,
        final.reputations,
        planned.log.user_type,
    )

    mean_rating = float((plain.counts * plain.means).sum() / plain.counts.sum())
    liked_from = mean_rating if settings.liked_from is None else settings.liked_from
    attributes = _compare_classes(planned, prepared, fit, final, liked_from)

    prepared.tally.save_examples(job.output)
    return RankSummary(
        run=job.record(),
        input=prepared.record,
        method=settings.method,
        convergence=Convergence(iterations=len(fit.changes), converged=True, changes=fit.changes),
        kendall_tau=KendallTau(before=taus[0], after=taus[1] if final.harmonization else None),
        harmonization=final.harmonization,
        ranking=Ranking(
            prior=scored.prior.weight,
            prior_mean=scored.prior.mean,
            mean_rating=mean_rating,
            liked_from=liked_from,
            top=listing.top,
            movers=listing.movers,
            items_moved=listing.moved,
            largest_score_change=np.abs(final.scores - fit.scores).max(),
        ),
        attributes=attributes,
    )


def _harmonize(planned: PlannedLog, prepared: Prepared, fit: Fit) -> _Final:
    name, by = planned.settings.harmonized, planned.settings.harmonize_by
    if not name:
        return _Final(fit.scores, fit.reputations)
    classes = prepared.attributes[name].classes
    population = planned.population(prepared, name)
    before, mapped = harmonize(population, fit.reputations, classes.compared, by)
    narrowest = None if mapped.narrowest is None else classes.names[mapped.narrowest]
    record = Harmonization(attribute=name, by=by, clipped=mapped.clipped, std_set_by=narrowest)
    return _Final(fit.rescore(mapped.reputations), mapped.reputations, record, before)


def _compare_classes(
    planned: PlannedLog, prepared: Prepared, fit: Fit, final: _Final, liked_from: float
) -> dict[str, RaterAttribute]:
    scores = (fit.scores, final.scores)
    tastes = count_tastes(planned.ratings(prepared), prepared.attributes, scores, liked_from)
    described = {}
    for name, attribute in prepared.attributes.items():
        population = planned.population(prepared, name)
        known = final.compared_before if name == planned.settings.harmonized else None
        before = known or population.compare(fit.reputations)
        after = population.compare(final.reputations) if final.harmonization else None
        described[name] = describe_attribute(attribute, before, after, tastes[name])
    return described


def _scored(
    planned: PlannedLog, prepared: Prepared, plain: Plain, fit: Fit, final: _Final
) -> Scored:
    ratings = planned.ratings(prepared)
    share = ratings.share
    titles = None
    if planned.log.titles:
        found = find_titles(
            ratings.runner, planned.log.titles, prepared.items, planned.layout.batch_rows
        )
        titles = StoredColumn.save(ratings.scratch, "titles", found)
    weight = planned.settings.prior
    if weight is None:
        weight = estimate_prior_weight(plain.counts, plain.means, plain.squares)
    raw_scores = share(fit.scores)
    return Scored(
        items=prepared.items,
        titles=titles,
        counts=share(plain.counts),
        means=share(plain.means),
        raw_scores=raw_scores,
        scores=share(final.scores) if final.harmonization else raw_scores,
        raw_prior=Prior(weight, float(fit.scores.mean())),
        prior=Prior(weight, float(final.scores.mean())),
    )
