"""Tables of the six indices and of completeness, for classifiers and rankings alike."""

from collections.abc import Mapping, Sequence

from distrep.auditing.index_findings import INDICES
from distrep.auditing.results import ClassIndices, Comparison, Completeness
from distrep.report import heat
from distrep.report.layout import TOO_FEW, Cell, Row, Table
from distrep.report.words import UNDEFINED, clip, decimal, percent

_METHODS = {"maxmin": "MaxMin", "pairwise": "Pairwise", "kmeans": "K-means", "dbscan": "DBSCAN"}


def index_table(
    classes: Sequence[ClassIndices], size: str, indices: Sequence[str] = (*INDICES,)
) -> Table:
    rows: list[Row] = [
        [clip(c.name), Cell(f"{c.rows:,}"), *(_index(c, index) for index in indices)]
        if c.counts
        else [clip(c.name), TOO_FEW]
        for c in classes
    ]
    return Table(["Class", size, *(INDICES[index] for index in indices)], rows)


def _index(c: ClassIndices, index: str) -> Cell:
    if index not in c.intervals:
        return Cell(UNDEFINED, c.undefined.get(index, ""), "undefined")
    low, high = c.intervals[index]
    return Cell(percent(getattr(c, index)), f"{100 * low:.1f} to {100 * high:.1f}")


def synthetic_table(comparison: Comparison, indices: Sequence[str] = (*INDICES,)) -> Table:
    """The four distances between classes, side by side for each index."""
    rows: list[Row] = [
        [INDICES[index], *(_distance(comparison, method, index) for method in _METHODS)]
        for index in indices
    ]
    return Table(["Index", *_METHODS.values()], rows, "heat")


def _distance(comparison: Comparison, method: str, index: str) -> Cell:
    value = getattr(comparison.indices, method).get(index)
    if value is None:
        return Cell(UNDEFINED, comparison.undefined.get(f"{method}.{index}", ""), "undefined")
    return Cell(decimal(value), style=heat.shade(value, 0.6))


def information_table(comparison: Comparison) -> Table:
    normalized = comparison.indices.normalized_mutual_information
    rows: list[Row] = [
        [criterion.capitalize(), decimal(bits, 6), decimal(normalized.get(criterion), 6)]
        for criterion, bits in comparison.indices.mutual_information.items()
    ]
    return Table(["Criterion", "Bits", "Normalized"], rows)


def completeness_facts(completeness: Completeness, people: str) -> Mapping[str, str]:
    balance = completeness.balance
    return {
        "Maximum completeness, C_MAX": decimal(completeness.max),
        "Minimum completeness, C_MIN": decimal(completeness.min),
        "Combinations occupied": f"{completeness.occupied:,} of {completeness.combinations:,}",
        f"{people} counted": f"{completeness.people:,}",
        "Gini balance": decimal(balance.gini),
        "Shannon balance": decimal(balance.shannon),
        "Simpson balance": decimal(balance.simpson),
        "Imbalance ratio": decimal(balance.imbalance_ratio, 4),
    }
