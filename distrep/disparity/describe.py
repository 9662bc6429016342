"""Puts the comparison of an attribute's classes into the form that a summary holds."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.auditing.population import describe_population, describe_service
from distrep.blocks.log import Log
from distrep.blocks.profiles import Attribute
from distrep.blocks.stored import Stored
from distrep.classes import Classes
from distrep.disparity.compare import Comparison, Population
from distrep.disparity.gaps import gaps
from distrep.disparity.harmonize import Harmonized
from distrep.disparity.quantiles import PERCENTILES
from distrep.disparity.ranking_audit import count_tastes
from distrep.disparity.results import Gap, Pair, RaterAttribute, RaterClass, Spread


def compare_classes(
    log: Log,
    reputations: Sequence[Stored],
    harmonized: Harmonized | None,
    scores: tuple[Floats, Floats],
    liked_from: float,
) -> dict[str, RaterAttribute]:
    """`reputations` are the method's own, and `scores` those before and after harmonization."""
    tastes = count_tastes(log, log.attributes, scores, liked_from)
    known = {harmonized.record.attribute: harmonized.before} if harmonized else {}
    described = {}
    for name, attribute in log.attributes.items():
        population = Population.of(log, name)
        before = known.get(name) or population.compare(reputations)
        after = population.compare(harmonized.reputations) if harmonized else None
        described[name] = _describe_attribute(attribute, before, after, tastes[name])
    return described


def _describe_attribute(
    attribute: Attribute, before: Comparison, after: Comparison | None, tastes: tuple[Ints, Ints]
) -> RaterAttribute:
    classes = attribute.classes
    return RaterAttribute(
        classes=[_describe_class(classes, i, before, after) for i in range(len(classes.names))],
        pairs=_describe_pairs(classes, before, after),
        conflicting_users=attribute.conflicting_users,
        completeness=describe_population(attribute.cell_sizes),
        service=describe_service(classes, tastes[0], tastes[1] if after else None),
    )


def _describe_class(
    classes: Classes, index: int, before: Comparison, after: Comparison | None
) -> RaterClass:
    described = classes.sizes[index] >= classes.minimum
    return RaterClass(
        name=classes.names[index],
        users=classes.sizes[index],
        rating_share=before.ratings[index] / before.ratings.sum() if described else None,
        before=_spread(before, index) if described else None,
        after=_spread(after, index) if described and after else None,
    )


def _spread(comparison: Comparison, index: int) -> Spread:
    moments = comparison.moments
    return Spread(
        mean=moments.mean[index],
        std=moments.std[index] if moments.count[index] > 1 else None,
        percentiles=dict(zip(map(str, PERCENTILES), comparison.percentiles[index], strict=True)),
        weight_share=comparison.weights[index] / comparison.weights.sum(),
    )


def _describe_pairs(classes: Classes, before: Comparison, after: Comparison | None) -> list[Pair]:
    pairs = list(combinations(classes.compared, 2))
    first = _gaps(before, pairs)
    then = _gaps(after, pairs) if after else [None] * len(pairs)
    return [
        Pair(a=classes.names[a], b=classes.names[b], before=gap, after=gap_after)
        for (a, b), gap, gap_after in zip(pairs, first, then, strict=True)
    ]


def _gaps(comparison: Comparison, pairs: list[tuple[int, int]]) -> list[Gap]:
    a, b = np.array(pairs, np.int64).reshape(-1, 2).T
    rows = np.transpose(gaps(comparison.moments, comparison.ranks, a, b)).tolist()
    return [
        Gap(
            dr=dr,
            dr_interval=None if np.isnan(margin) else (dr - margin, dr + margin),
            p=p,
            p_adjusted=p_adjusted,
            effect=effect,
        )
        for dr, margin, p, p_adjusted, effect in rows
    ]
