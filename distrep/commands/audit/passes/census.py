"""Counts the people in each combination of all that an audit's figures tell apart.

The privacy rule needs these counts, since it takes a reader to know who is in which class, stratum,
subgroup and band of scores.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Ints
from distrep.fairness.cases.counting import Attributes, Counts, columns_of, count_keys
from distrep.fairness.cases.crosstab import Crosstab
from distrep.fairness.privacy import Census

CLASS, BAND, SUBGROUP = "class", "band", "subgroup"
"""With an attribute, a score or a subgroup's number, each names a column. Band 0 is no score."""
STRATUM, LABELLED = "stratum", "labelled"

_MOST_CELLS = 1 << 16
"""Up to this many cells, checking a set against all of them takes about a millisecond."""
_MOST_KEYS = 1 << 62
"""A cell is numbered by one integer."""

Sizes = dict[Hashable, int]
"""How many codes each of some columns has."""


def group_columns(sizes: Sizes, attributes: Attributes, rows: int) -> list[Sizes]:
    """One census of all columns, unless it could have too many cells.

    Each crossing then has censuses of its own, with its parts, for each score.
    """
    crossings = {(CLASS, name) for name, columns in attributes.items() if len(columns) > 1}
    cells = prod(size for column, size in sizes.items() if column not in crossings)
    if min(cells, rows) <= _MOST_CELLS and prod(sizes.values()) < _MOST_KEYS:
        return [sizes]
    bands: list[Hashable] = [
        column for column in sizes if isinstance(column, tuple) and column[0] == BAND
    ]
    shared = sizes.keys() - {*bands, *((CLASS, name) for name in attributes)}
    sets = {name: set(columns) for name, columns in attributes.items()}
    families = [
        {(CLASS, part) for part in sets if sets[part] <= columns}
        for columns in sets.values()
        if not any(columns < other for other in sets.values())
    ]
    return [
        {column: size for column, size in sizes.items() if column in {*shared, *family, band}}
        for family in families or [set()]
        for band in bands or [None]
    ]


@dataclass(frozen=True)
class CensusCount:
    """A census in the making, with each cell as one number. The parts of a table merge with `+`."""

    sizes: Sizes
    cells: Ints
    people: Ints

    @classmethod
    def of(cls, sizes: Sizes, codes: Mapping[Hashable, NDArray] | None = None) -> Self:
        if codes is None:
            return cls(sizes, *np.empty((2, 0), np.int64))
        possible = prod(sizes.values())
        cells: NDArray = np.zeros(len(codes[LABELLED]), np.int32 if possible < 2**31 else np.int64)
        for column, size in sizes.items():
            cells *= size
            cells += codes[column]
        return cls(sizes, *count_keys(cells, possible))

    def __add__(self, other: "CensusCount") -> "CensusCount":
        # Asking for the index makes NumPy use a stable sort, which merges sorted runs in one sweep.
        both = np.r_[self.cells, other.cells]
        cells, _, places = np.unique(both, return_index=True, return_inverse=True)
        people = np.bincount(places, np.r_[self.people, other.people]).astype(np.int64)
        return CensusCount(self.sizes, cells, people)

    def census(self) -> Census:
        codes = np.unravel_index(self.cells, tuple(self.sizes.values()))
        return Census(dict(zip(self.sizes, codes, strict=True)), self.people)


def from_first_pass(
    groups: Sequence[Sizes],
    attributes: Attributes,
    crosstabs: Mapping[str, Crosstab],
    counts: Counts,
) -> list[Census] | None:
    """The censuses of a plain audit, or `None` if the first pass did not keep enough."""
    by_attribute, censuses = counts.by_attribute(attributes), []
    for sizes in groups:
        names = [name for name in attributes if (CLASS, name) in sizes]
        widest = max(names, key=lambda name: len(attributes[name]))
        columns, cells = list(attributes[widest]), by_attribute[widest]
        if any(not set(attributes[name]) <= set(columns) for name in names):
            if counts.cells:
                return None
            columns, cells = columns_of(attributes), counts.joint
        codes: dict[Hashable, Ints] = {
            LABELLED: np.array([p[0] is not None for _, p in cells], int)
        }
        for name in names:
            places = [columns.index(column) for column in attributes[name]]
            class_of = crosstabs[name].class_of_spelling
            codes[CLASS, name] = np.array([class_of[tuple(c[k] for k in places)] for c, _ in cells])
        numbers = np.ravel_multi_index([codes[column] for column in sizes], tuple(sizes.values()))
        found = CensusCount(sizes, np.asarray(numbers), np.array(list(cells.values())))
        censuses.append((found + CensusCount.of(sizes)).census())
    return censuses
