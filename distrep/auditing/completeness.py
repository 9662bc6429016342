"""How fully and evenly rows cover the combinations of some columns (Simonetta et al.)."""

from collections.abc import Collection

import numpy as np

from distrep.auditing.rates import Counts
from distrep.classes import Cell


def values_of_each_column(cells: Collection[Cell]) -> list[set[str]]:
    """The values seen in each column. Their product is the set of possible combinations."""
    return [{value for value in column if value is not None} for column in zip(*cells, strict=True)]


def minimum_completeness(sizes: Counts, combinations: int) -> float:
    """C_MIN = occupied combinations / K, the number of possible ones."""
    return int(np.count_nonzero(sizes)) / combinations


def maximum_completeness(sizes: Counts, combinations: int) -> float:
    """C_MAX = N / (K · M), for N rows of which the fullest combination holds M."""
    return int(sizes.sum()) / (combinations * int(sizes.max()))


def balance(sizes: Counts) -> dict[str, float]:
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
    return {name: min(1.0, float(value)) for name, value in measures.items()}
