"""`distrep rank`: from a rating log to a published ranking."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from distrep.engine.disparity.compare import Comparison
from distrep.engine.disparity.harmonize import harmonize
from distrep.engine.disparity.taste import count_tastes
from distrep.engine.output.tables import Scored, write_tables
from distrep.engine.output.titles import find_titles
from distrep.engine.regroup.prepare import Prepared
from distrep.engine.scoring.iterate import Fit
from distrep.engine.scoring.methods import METHODS
from distrep.engine.scoring.passes import Plain, plain_means
from distrep.engine.scratch.stored import Stored, StoredColumn
from distrep.maths.arrays import Floats
from distrep.maths.scoring.ranking import Prior, estimate_prior_weight
from distrep.pipelines.disparity import describe_attribute
from distrep.pipelines.job import open_job
from distrep.pipelines.log import PlannedLog
from distrep.results.plan import Plan
from distrep.results.rank import (
    Convergence,
    Harmonization,
    KendallTau,
    Ranking,
    RankResult,
    RankSummary,
    RaterAttribute,
)
from distrep.settings.rank import RankSettings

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
    with open_job("rank", settings, client) as job:
        planned = PlannedLog.open(job, settings)
        if settings.dry_run:
            return planned.plan
        return RankResult.of(job.publish(_rank(planned, settings)))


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

    job.save_invalid(prepared.tally)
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
