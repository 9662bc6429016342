"""From a log to its items' scores under one method, as `rank` and the experiments on it need."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, discard
from distrep.disparity.harmonize import Harmonized, harmonize
from distrep.io.schema import WEIGHT
from distrep.ranking.methods.method import Fit, Scores
from distrep.ranking.methods.registry import method_named
from distrep.ranking.order import Prior, estimate_prior_weight
from distrep.ranking.passes import Means, item_means
from distrep.ranking.settings import ScoringSettings


@dataclass(frozen=True)
class Scoring:
    fit: Fit
    scores: Scores
    reputations: list[Stored]
    """These and `scores` are the fit's own, unless they have been harmonized."""
    prior_weight: float
    harmonized: Harmonized | None = None
    item_columns: Mapping[str, Floats] = field(default_factory=dict)
    """More columns for `items.parquet`, by item code."""

    @classmethod
    def of(cls, log: Log, plain: Means, method: str, settings: ScoringSettings) -> Self:
        """`plain` holds the means without any weights, from which the prior is estimated."""
        start = item_means(log) if log.has(WEIGHT.name) else plain
        fit = method_named(method).fit(log, start, settings)
        weight = settings.prior
        if weight is None:
            weight = estimate_prior_weight(plain.counts, plain.means, plain.squares)
        return cls(fit, fit.scores, fit.reputations, weight)

    def harmonize(self, log: Log, attribute: str, by: str) -> Self:
        harmonized = harmonize(log, attribute, self.reputations, by)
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
        return Prior(self.prior_weight, float(self.scores.values.mean()))

    @property
    def rank_scores(self) -> Floats:
        return self.prior.rank_scores(self.scores.values, self.scores.counted)
