"""Method `calibrated`: a fixed number of rounds that fit `rater_model` to the log."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from distrep.arrays import Floats, frozen
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.models import rater_model as model
from distrep.models import reputation
from distrep.models.intervals import Variances, analyse_variance, least_noise
from distrep.models.loop import HARMONIZED, REPUTATION, Part, Pass, Sums, iterate, sweep
from distrep.models.means import Means, capped_means
from distrep.models.method import Fit, Method, Options, Scores
from distrep.models.order import Prior
from distrep.models.rater_model import RaterTotals, Units, UsualRater

ROUNDS = 6
"""More rounds rank no better. Every second one also takes a pass to measure items' company."""


class _Known(NamedTuple):
    """What stays the same in every round. Vectors are by item."""

    log: Log
    means: Floats
    """Less g."""
    counts: Floats
    """Under the screen's caps alone."""
    per_weight: Floats
    """Takes column and age weights out of a sum of weights. They say what should count in a score,
    and must not change how its raters are judged."""
    popularity: Floats
    published: tuple[str, ...]
    """The first few of the `RATER_COLUMNS`."""


@dataclass(frozen=True)
class _Estimate:
    """Vectors are by item, and scores are less g."""

    known: _Known
    scores: Floats
    precisions: Floats
    """Of the scores."""
    company: Floats
    variance: float
    """τ²."""
    usual: UsualRater
    rounds: int = 0
    units: Units = model.UNCHANGED_UNITS

    def prior_means(self) -> Floats:
        return model.prior_means(
            self.scores, self.precisions, self.variance, self.known.popularity, self.company
        )

    @cached_property
    def posterior(self) -> tuple[Floats, Floats, float]:
        """x, the variance left in it, and the τ² that they point to."""
        expected = self.prior_means()
        doubt = 1 / (self.precisions + 1 / self.variance)
        own_share = self.precisions * doubt
        departures = own_share * (self.scores - expected)
        variance = model.updated_variance((departures**2).sum(), own_share.sum(), self.usual.noise)
        return expected + departures, doubt, variance

    def next_pass(self) -> Pass:
        return Pass(partial(_visit, self.usual, self.known.published), self.posterior[:2])

    def updated(self, sums: Sums) -> Self:
        by_item, totals = sums[0], RaterTotals(*sums[1].tolist())
        known, (qualities, _, variance) = self.known, self.posterior
        fresh = reputation.weighted_scores(qualities, by_item)
        unit = model.matching_unit(fresh, known.means, known.counts, qualities, self.usual.noise)
        units = Units(totals.leniency / known.log.size, unit)
        usual = _usual_rater(self.usual, totals, units, known)
        per_reputation = usual.precision * known.log.size / totals.reputation
        return replace(
            self,
            scores=units.apply(fresh),
            precisions=by_item[1] * known.per_weight * per_reputation,
            company=_company(known.log, qualities) if self.rounds % 2 else self.company,
            variance=variance,
            usual=usual,
            rounds=self.rounds + 1,
            units=units,
        )


def _visit(
    usual: UsualRater,
    published: tuple[str, ...],
    parts: list[Part],
    qualities: Floats,
    doubt: Floats,
) -> Sums:
    rows, totals = reputation.item_rows(qualities, doubt), np.zeros(len(RaterTotals._fields))
    for part in parts:
        given = part.load(HARMONIZED)
        given = frozen(np.zeros(0)) if given is None else given
        raters = np.empty((part.file.users, len(model.RATER_COLUMNS)))
        for block, users in part.file:
            totals += model.fit_raters(block, rows, usual, given[users], raters[users])
        part.keep_reputations(raters[:, 0])
        part.keep(**dict(zip(published[1:], raters.T[1:], strict=False)))
    return reputation.sums_of(rows), totals


def _fit(log: Log, start: Means, options: Options) -> Fit:
    fitted = iterate(log, _first_estimate(log, start, options), ROUNDS, carried=[REPUTATION])
    last, qualities = fitted.estimate, fitted.before.posterior[0]
    mean, ratings, units = last.usual.mean, last.known.log.size, last.units

    def scores_of(by_item: Floats, totals: Floats) -> Scores:
        """A rating counts as its reputation, over the mean reputation of all ratings."""
        values = mean + units.apply(reputation.weighted_scores(qualities, by_item))
        typical = RaterTotals(*totals).reputation / ratings
        return Scores(values.clip(*log.scale), by_item[1] / typical)

    def rescore(reputations: list[Stored]) -> Scores:
        return scores_of(*fitted.harmonized(reputations))

    scores = scores_of(*fitted.sums)
    last = replace(last, scores=scores.values - mean)
    expected = np.clip(mean + last.prior_means(), *log.scale)
    prior = Prior(1 / (last.usual.precision * last.variance), float(expected.mean()), expected)
    variances = _variances(last, RaterTotals(*fitted.sums[1].tolist()))
    return Fit.of(fitted, scores, rescore, prior=prior, variances=variances)


METHOD = Method(
    _fit,
    "Each rater’s leniency, use of the scale and noise are learnt in turn with the scores, for a "
    "fixed {}.",
    score="A score is the mean of an item’s ratings, each corrected for its rater’s leniency and "
    "use of the scale, and weighted by reputation.",
    prior_mean="what is usual for items like it ({} on average)",
    gives_reasons=True,
)


def _first_estimate(log: Log, start: Means, options: Options) -> _Estimate:
    capped = capped_means(log, start)
    pooled, mean = analyse_variance(capped, log.scale), capped.mean_rating
    noise = float(pooled.noise)
    known = _Known(
        log,
        means=start.means - mean,
        counts=capped.counts,
        per_weight=capped.counts / start.counts,
        # Popularity goes by weight, so that ratings which the screen has capped cannot buy any.
        popularity=np.log1p(start.counts * (capped.counts.sum() / start.counts.sum())),
        # Use of the scale and noise would give away the reputation, and so the class, of each user.
        published=model.RATER_COLUMNS[: 2 if options.is_harmonized else None],
    )
    # Leniency starts with half the deviation of the noise, and the rounds correct that.
    usual = UsualRater(mean, noise, leniency_variance=noise / 4, precision=1 / noise)
    no_company = np.zeros(len(start.means))
    return _Estimate(known, known.means, capped.counts / noise, no_company, pooled.quality, usual)


def _usual_rater(
    before: UsualRater, totals: RaterTotals, units: Units, known: _Known
) -> UsualRater:
    """The earlier noise counts as one degree of freedom, in case the log has none."""
    noise = (totals.squared_errors + before.noise) / (totals.error_freedom + 1)
    noise = max(noise, least_noise(known.log.scale))
    leniency = model.updated_variance(totals.squared_leniency, totals.leniency_freedom, noise)
    precision = totals.precision / known.log.size / units.unit**2
    return UsualRater(before.mean, noise, leniency, precision)


def _variances(estimate: _Estimate, totals: RaterTotals) -> Variances:
    """Scores are in the units of the log's own raters, whose mean b and a are a sample's."""
    ratings = estimate.known.log.size
    scale_use_variance = totals.scale_use_spread / ratings
    of_one_rater = estimate.usual.leniency_variance + scale_use_variance * estimate.scores**2
    shared = of_one_rater * (totals.squared_counts / ratings**2)
    # Precisions take each a as known, and so are too high by about its variance.
    noise = (1 + model.SCALE_USE_VARIANCE) / estimate.usual.precision
    return Variances(noise, estimate.variance, shared)


def _company(log: Log, qualities: Floats) -> Floats:
    [(totals, weights)] = sweep(log, "company", Pass(_add_company, [qualities])).sums
    return totals / weights


def _add_company(parts: list[Part], qualities: Floats) -> Sums:
    rows = reputation.item_rows(qualities, qualities)
    for part in parts:
        for block, _ in part.file:
            model.add_company(block, rows)
    return (reputation.sums_of(rows),)
