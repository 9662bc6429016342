"""Method `calibrated`: a fixed number of rounds that fit `rater_model` to the log."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, frozen
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, discard
from distrep.models import rater_model as model
from distrep.models import reputation
from distrep.models.intervals import Variances, analyse_variance, least_noise
from distrep.models.method import Fit, Method, Scores
from distrep.models.order import Prior
from distrep.models.passes import Means, capped_means
from distrep.models.rater_model import RaterTotals, Units, UsualRater
from distrep.ranking.settings import ScoringSettings

ROUNDS = 6
"""More rounds rank no better. Every second one also takes a pass to measure items' company."""


@dataclass(frozen=True)
class _ItemEstimates:
    """Where the fit stands between two rounds. Vectors are by item, and scores are less g."""

    scores: Floats
    precisions: Floats
    """Of the scores, as if no rating had a column or age weight. Those say what should count in a
    score, and must not change how its raters are judged."""
    popularity: Floats
    company: Floats
    variance: float
    """τ²."""
    usual: UsualRater

    def prior_means(self) -> Floats:
        return model.prior_means(
            self.scores, self.precisions, self.variance, self.popularity, self.company
        )

    def qualities(self) -> tuple[Floats, float]:
        """x and the variance left in it, as two vectors, and the τ² that they point to."""
        expected = self.prior_means()
        doubt = 1 / (self.precisions + 1 / self.variance)
        own_share = self.precisions * doubt
        departures = own_share * (self.scores - expected)
        variance = model.updated_variance((departures**2).sum(), own_share.sum(), self.usual.noise)
        return np.stack([expected + departures, doubt]), variance


class _Pass(NamedTuple):
    """A tuple, since Dask would count a dataclass as a few bytes whatever it holds."""

    sums: Floats
    totals: Floats
    moved: float
    raters: list[dict[str, Stored]]
    """By bucket, the columns that were asked for."""

    def merge(self, other: "_Pass") -> "_Pass":
        return _Pass(
            self.sums + other.sums,
            self.totals + other.totals,
            max(self.moved, other.moved),
            self.raters + other.raters,
        )


def _fit(log: Log, start: Means, settings: ScoringSettings) -> Fit:
    """λ plays no part."""
    capped, ratings = capped_means(log, start), sum(file.ratings for file in log.files)
    per_weight = capped.counts / start.counts
    estimate = _first_estimate(capped, start, log.scale)
    means = estimate.scores
    # Use of the scale and noise would give away the reputation, and so the class, of each user.
    published = model.RATER_COLUMNS[: 2 if settings.harmonized else None]
    reputations: list[Stored] = []
    changes = []
    for number in range(1, ROUNDS + 1):
        (qualities, variance), usual = estimate.qualities(), estimate.usual
        shared = log.share(qualities)
        visit = partial(_round, shared, usual, published if number == ROUNDS else published[:1])
        found = log.sweep(f"round {number}", visit, _Pass.merge, reputations)
        company = estimate.company if number % 2 else _company(log, shared)
        discard(log.scratch, [stored.name for stored in (shared, *reputations)])
        reputations = [columns["reputation"] for columns in found.raters]
        changes.append(found.moved)

        totals = RaterTotals(*found.totals.tolist())
        fresh = reputation.weighted_scores(qualities[0], found.sums)
        unit = model.matching_unit(fresh, means, capped.counts, qualities[0], usual.noise)
        units = Units(totals.leniency / ratings, unit)
        learnt = _usual_rater(usual, totals, units, ratings, log.scale)
        precisions = found.sums[1] * per_weight * (learnt.precision * ratings / totals.reputation)
        estimate = _ItemEstimates(
            units.apply(fresh), precisions, estimate.popularity, company, variance, learnt
        )

    scores = _scores(log, qualities, usual, units, found)
    estimate = replace(estimate, scores=scores.values - usual.mean)
    expected = np.clip(usual.mean + estimate.prior_means(), *log.scale)
    prior_weight = 1 / (estimate.usual.precision * estimate.variance)
    return Fit(
        scores,
        reputations,
        changes,
        partial(_rescore, log, qualities, usual, units),
        {name: [columns[name] for columns in found.raters] for name in published[1:]},
        prior=Prior(prior_weight, float(expected.mean()), expected),
        variances=_variances(estimate, totals, ratings),
    )


CALIBRATED = Method(
    _fit,
    "Each rater’s leniency, use of the scale and noise are learnt in turn with the scores, for a "
    "fixed {}.",
    score="A score is the mean of an item’s ratings, each corrected for its rater’s leniency and "
    "use of the scale, and weighted by reputation.",
    prior_mean="what is usual for items like it ({} on average)",
)


def _first_estimate(capped: Means, start: Means, scale: tuple[float, float]) -> _ItemEstimates:
    pooled, mean = analyse_variance(capped, scale), capped.mean_rating
    noise, variance = float(pooled.noise), pooled.quality
    # Popularity goes by weight, so that ratings which the screen has capped cannot buy any.
    popularity = np.log1p(start.counts * (capped.counts.sum() / start.counts.sum()))
    usual = UsualRater(mean, noise, leniency_variance=noise / 4, precision=1 / noise)
    no_company = np.zeros(len(popularity))
    return _ItemEstimates(
        start.means - mean, capped.counts / noise, popularity, no_company, variance, usual
    )


def _usual_rater(
    before: UsualRater,
    totals: RaterTotals,
    units: Units,
    ratings: float,
    scale: tuple[float, float],
) -> UsualRater:
    """The earlier noise counts as one degree of freedom, in case the log has none."""
    noise = (totals.squared_errors + before.noise) / (totals.error_freedom + 1)
    noise = max(noise, least_noise(scale))
    leniency = model.updated_variance(totals.squared_leniency, totals.leniency_freedom, noise)
    return UsualRater(before.mean, noise, leniency, totals.precision / ratings / units.unit**2)


def _scores(log: Log, qualities: Floats, usual: UsualRater, units: Units, found: _Pass) -> Scores:
    """A rating counts as its reputation, over the mean reputation of all ratings."""
    values = usual.mean + units.apply(reputation.weighted_scores(qualities[0], found.sums))
    typical = RaterTotals(*found.totals).reputation / sum(file.ratings for file in log.files)
    return Scores(values.clip(*log.scale), found.sums[1] / typical)


def _variances(estimate: _ItemEstimates, totals: RaterTotals, ratings: float) -> Variances:
    """Scores are in the units of the log's own raters, whose mean b and a are a sample's."""
    scale_use_variance = totals.scale_use_spread / ratings
    of_one_rater = estimate.usual.leniency_variance + scale_use_variance * estimate.scores**2
    shared = of_one_rater * (totals.squared_counts / ratings**2)
    # Precisions take each a as known, and so are too high by about its variance.
    noise = (1 + model.SCALE_USE_VARIANCE) / estimate.usual.precision
    return Variances(noise, estimate.variance, shared)


def _company(log: Log, qualities: Stored) -> Floats:
    sums = log.sweep("company", partial(_add_company, qualities), add)
    return sums[0] / sums[1]


def _rescore(
    log: Log, qualities: Floats, usual: UsualRater, units: Units, given: list[Stored]
) -> Scores:
    """The last round again, with other reputations."""
    shared = log.share(qualities)
    found = log.sweep("rescore", partial(_add_at_given, shared, usual), _Pass.merge, given)
    shared.discard()
    return _scores(log, qualities, usual, units, found)


def _round(
    qualities: Stored,
    usual: UsualRater,
    kept: tuple[str, ...],
    files: list[BlockFile],
    earlier: list[Stored],
) -> _Pass:
    """`earlier` only tells how far reputations moved. Before the first round they are all 1."""
    rows, totals = reputation.item_rows(*qualities.load()), np.zeros(len(RaterTotals._fields))
    moved, stored = 0.0, []
    for index, file in enumerate(files):
        raters = _fit_file(file, rows, usual, frozen(np.zeros(0)), totals)
        moved = max(moved, np.abs(raters[0] - (earlier[index].load() if earlier else 1)).max())
        columns = zip(kept, raters, strict=False)
        stored.append({name: Stored.save(file.scratch, name, values) for name, values in columns})
    return _Pass(reputation.sums_of(rows), totals, float(moved), stored)


def _add_at_given(
    qualities: Stored, usual: UsualRater, files: list[BlockFile], given: list[Stored]
) -> _Pass:
    rows, totals = reputation.item_rows(*qualities.load()), np.zeros(len(RaterTotals._fields))
    for file, reputations in zip(files, given, strict=True):
        _fit_file(file, rows, usual, reputations.load(), totals)
    return _Pass(reputation.sums_of(rows), totals, 0.0, [])


def _fit_file(
    file: BlockFile, rows: Floats, usual: UsualRater, given: Floats, totals: Floats
) -> Floats:
    raters = np.empty((file.users, len(model.RATER_COLUMNS)))
    for block, users in file:
        totals += model.fit_raters(block, rows, usual, given[users], raters[users])
    return raters.T


def _add_company(qualities: Stored, files: list[BlockFile]) -> Floats:
    rows = reputation.item_rows(*qualities.load())
    for file in files:
        for block, _ in file:
            model.add_company(block, rows)
    return reputation.sums_of(rows)
