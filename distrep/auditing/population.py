"""The classifier audit turned on a ranking: who its raters are, and whose taste it serves."""

from collections.abc import Mapping
from math import prod

import numpy as np

from distrep.auditing import completeness
from distrep.auditing.assessment import assess
from distrep.auditing.rates import Counts
from distrep.auditing.results import Assessment, Balance, Completeness, Service
from distrep.classes import Cell, Classes


def describe_service(classes: Classes, before: Counts, after: Counts | None) -> Service:
    """From counts of ratings shaped [class, the rater liked it, the score says it is good]."""

    def assess_described(counts: Counts) -> Assessment:
        # Even the number of its ratings would be a statistic of a small pool.
        whole = assess(classes, counts)
        return whole.model_copy(update={"classes": [whole.classes[i] for i in classes.described]})

    return Service(
        before=assess_described(before), after=None if after is None else assess_described(after)
    )


def describe_population(cell_sizes: Mapping[Cell, int]) -> Completeness:
    """Completeness and balance before pooling. No class is named."""
    occupied = {cell: size for cell, size in cell_sizes.items() if size}
    sizes = np.array([size for cell, size in occupied.items() if None not in cell], dtype=np.int64)
    combinations = prod(map(len, completeness.values_of_each_column(occupied)))
    return describe_coverage(sizes, combinations, unknown=sum(occupied.values()) - sizes.sum())


def describe_coverage(sizes: Counts, combinations: int, unknown: int) -> Completeness:
    """`sizes` holds the people in some of the possible combinations; the others are empty."""
    sizes = sizes[sizes > 0]
    return Completeness(
        min=completeness.minimum_completeness(sizes, combinations) if len(sizes) else None,
        max=completeness.maximum_completeness(sizes, combinations) if len(sizes) else None,
        combinations=combinations,
        occupied=len(sizes),
        fullest=sizes.max(initial=0),
        people=sizes.sum(),
        unknown=unknown,
        balance=Balance(**completeness.balance(sizes)) if len(sizes) >= 2 else Balance(),
    )
