"""One log ranked in every way that an experiment compares, each as `rank` would publish it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from distrep.arrays import Floats
from distrep.models.means import Means
from distrep.models.order import bayesian_average, prior_weight_of
from distrep.ranking.scoring import Scoring
from distrep.ranking.settings import ScoringSettings
from distrep.screening.screen import Screened

MEAN = "mean"
"""The plain mean, in place of a method's name. Its rank scores are the Bayesian average."""


class Variant(NamedTuple):
    method: str
    harmonized: bool = False
    screened: bool = False


def rank_variants(
    screened: Screened, plain: Means, methods: Iterable[str], settings: ScoringSettings
) -> Iterator[tuple[Variant, Floats, Floats]]:
    """The scores and rank scores of the plain mean, and then of each method: without and with the
    screen unless that is off, and before and after any harmonization."""
    weight = prior_weight_of(plain, settings.prior)
    yield Variant(MEAN), plain.means, bayesian_average(plain.means, plain.counts, weight)
    for method in methods:
        log = screened.given
        capped, uncapped = Scoring.with_and_without_caps(log, screened, plain, method, settings)
        stages: list[Scoring] = []
        for is_screened in (False, True)[: 1 if settings.screen == "off" else 2]:
            if not stages or capped is not uncapped:
                log, stages = (screened.capped, [capped]) if is_screened else (log, [uncapped])
                if name := settings.harmonized:
                    stages.append(stages[0].harmonize(log, name, settings.harmonize_by))
                stages[-1].discard()
            for own in stages:
                variant = Variant(method, bool(own.harmonized), is_screened)
                yield variant, own.scores.values, own.rank_scores
