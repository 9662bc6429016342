"""How fully and evenly people cover the combinations of some columns (Simonetta et al.)."""

from collections.abc import Collection, Mapping
from math import prod

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.classes import Cell
from distrep.fairness.results import Balance, Completeness


def describe_population(cell_sizes: Mapping[Cell, int]) -> Completeness:
    """Completeness and balance before pooling. No class is named."""
    occupied = {cell: size for cell, size in cell_sizes.items() if size}
    sizes = np.array([size for cell, size in occupied.items() if None not in cell], dtype=np.int64)
    combinations = prod(map(len, values_of_each_column(occupied)))
    return describe_coverage(sizes, combinations, unknown=sum(occupied.values()) - sizes.sum())


def describe_coverage(
    people: Ints, combinations: int, unknown: int, mean_weights: Floats | float = 1
) -> Completeness:
    """`people` holds those in some of the possible combinations; the others are empty."""
    sizes = people * mean_weights
    sizes = sizes[sizes > 0]
    return Completeness(
        min=len(sizes) / combinations if len(sizes) else None,
        max=maximum_completeness(sizes, combinations) if len(sizes) else None,
        combinations=combinations,
        occupied=len(sizes),
        fullest=people.max(initial=0),
        people=people.sum(),
        unknown=unknown,
        balance=_balance(sizes) if len(sizes) >= 2 else Balance(),
    )


def values_of_each_column(cells: Collection[Cell]) -> list[set[str]]:
    """The values seen in each column. Their product is the set of possible combinations."""
    return [{value for value in column if value is not None} for column in zip(*cells, strict=True)]


def maximum_completeness(sizes: NDArray, combinations: int) -> float:
    """C_MAX = N / (K · M), for N rows of which the fullest combination holds M."""
    return float(sizes.sum()) / (combinations * float(sizes.max())) if sizes.any() else 0


def _balance(sizes: NDArray) -> Balance:
    """Four measures, each 1 when all is even, for m ≥ 2 classes with shares f > 0.

    gini             m / (m − 1) · (1 − Σf²)
    shannon          −Σ f log f / log m
    simpson          (1 / Σf² − 1) / (m − 1)
    imbalance_ratio  min f / max f
    """
    m = len(sizes)
    shares = np.sort(sizes) / sizes.sum()
    concentration = np.sum(shares**2)
    measures = {
        "gini": m / (m - 1) * (1 - concentration),
        "shannon": -np.sum(shares * np.log(shares)) / np.log(m),
        "simpson": (1 / concentration - 1) / (m - 1),
        "imbalance_ratio": shares[0] / shares[-1],
    }
    return Balance(**{name: min(1.0, value) for name, value in measures.items()})
