"""From a log to its items' scores under one method, as `rank` and the experiments on it need."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, discard
from distrep.disparity.harmonize import Harmonized, harmonize
from distrep.io.schema import CAP, WEIGHT
from distrep.models import intervals
from distrep.models.means import Means, capped_means, item_means
from distrep.models.method import Fit, Options, Scores
from distrep.models.order import Prior, prior_weight_of
from distrep.models.registry import method_named
from distrep.ranking.settings import ScoringSettings
from distrep.screening.hold import hold
from distrep.screening.screen import Screened

logger = logging.getLogger(__name__)


def warn_of_idle_options(settings: ScoringSettings, methods: Iterable[str]) -> None:
    settings.warn_if_idle()
    given = settings.model_fields_set
    if "lambda_" in given and not any(method_named(name).uses_lambda for name in methods):
        logger.warning("--lambda has no effect: only the methods weighted and li use it")


@dataclass(frozen=True)
class Scoring:
    fit: Fit
    scores: Scores
    reputations: list[Stored]
    """These and `scores` are the fit's own, unless they have been harmonized."""
    prior_weight: float
    plain: Means
    capped: Means
    """Under the screen's caps alone. The prior is estimated from these."""
    weighted: Means
    """Under all of the ratings' weights, before any reputations."""
    scale: tuple[float, float]
    harmonized: Harmonized | None = None

    @classmethod
    def of(cls, log: Log, plain: Means, method: str, settings: ScoringSettings) -> Self:
        """`plain` holds the means without any weights."""
        weighted = item_means(log) if log.has(WEIGHT.name) else plain
        capped = capped_means(log, weighted) if log.has(CAP.name) else plain
        options = Options(settings.lambda_, bool(settings.harmonized))
        fit = method_named(method).fit(log, weighted, options)
        if fit.prior and settings.prior is None:
            weight = fit.prior.weight
        else:
            weight = prior_weight_of(capped, settings.prior)
        return cls(fit, fit.scores, fit.reputations, weight, plain, capped, weighted, log.scale)

    @classmethod
    def with_and_without_caps(
        cls, log: Log, screened: Screened, plain: Means, method: str, settings: ScoringSettings
    ) -> tuple[Self, Self]:
        """`log` is as it was before the screen. Without an incident, the two are one object."""
        uncapped = cls.of(log, plain, method, settings)
        if not len(screened.cohorts):
            return uncapped, uncapped
        capped = cls.of(screened.capped, plain, method, settings)

        def scores_of(other: Log) -> tuple[Floats, Floats]:
            scoring = cls.of(other, plain, method, settings)
            scoring.discard()
            say = scoring.scores.counted / scoring.weighted.counts
            return scoring.scores.values, say * scoring.capped.counts

        own = capped.scores.values
        held = hold(screened, own, uncapped.scores.values, scores_of)
        return capped._shifted(held - own), uncapped

    def _shifted(self, correction: Floats) -> Self:
        """Harmonizing comes after, and keeps the correction."""
        fit = self.fit

        def corrected(scores: Scores) -> Scores:
            return scores._replace(values=scores.values + correction)

        scores = corrected(fit.scores)
        held = replace(fit, scores=scores, rescore=lambda given: corrected(fit.rescore(given)))
        return replace(self, fit=held, scores=scores)

    def harmonize(self, log: Log, attribute: str, by: str) -> Self:
        harmonized = harmonize(log, attribute, self.reputations, by, self.fit.unproven)
        reputations = harmonized.reputations
        scores = self.fit.rescore(reputations)
        return replace(self, scores=scores, reputations=reputations, harmonized=harmonized)

    def discard(self) -> None:
        """Free the scratch that holds figures by user. Figures by item stay valid."""
        fit = self.fit
        kept = [self.reputations, fit.reputations, fit.unproven or [], *fit.user_columns.values()]
        names = {stored.name for by_bucket in kept for stored in by_bucket}
        discard(self.reputations[0].scratch, sorted(names))

    @property
    def prior(self) -> Prior:
        if self.fit.prior:
            return self.fit.prior._replace(weight=self.prior_weight)
        return Prior(self.prior_weight, float(self.scores.values.mean()))

    @cached_property
    def rank_scores(self) -> Floats:
        return self.prior.rank_scores(self.scores.values, self.scores.counted)

    @cached_property
    def margins(self) -> Floats:
        """Half the width of each item's 95% interval, before it is cut to the scale."""
        counted, modelled = self.scores.counted, self.fit.variances
        return intervals.margins(
            self.capped, self.weighted, counted, self.prior_weight, self.scale, modelled
        )

    @property
    def item_columns(self) -> dict[str, Floats]:
        """More columns for `items.parquet`, by item code."""
        centres, by_item = self.rank_scores, self.prior.by_item
        # Intervals end where the scale does, but `li` can score under the lowest rating.
        lowest, highest = min(self.scale[0], centres.min()), max(self.scale[1], centres.max())
        columns = {
            "low": np.maximum(centres - self.margins, lowest),
            "high": np.minimum(centres + self.margins, highest),
        }
        return columns if by_item is None else {**columns, "prior_mean": by_item}
