"""Keeps the outcomes of a few people from being worked out by subtracting published figures.

Two subtractions would do it. One attribute's named classes, taken from another's total, leave its
small pool: `Protected` keeps those rows out of every total. A crossing's named cells, taken from a
class of one of its parts, leave that class's small cells: `withhold` hides further cells.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Ints
from distrep.auditing.counting import Attributes, look_up
from distrep.auditing.crosstab import Crosstab
from distrep.classes import OTHER, UNKNOWN, Cell
from distrep.io.predictions import CaseBatch

WITHHELD = "withheld, since subtraction would reveal a smaller class"

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Protected:
    """The rows of each column whose `(other)` is under the minimum size."""

    is_protected: dict[str, dict[Cell, int]] = field(default_factory=dict)
    most_rows: int = 0

    @classmethod
    def of(cls, attributes: Attributes, crosstabs: Mapping[str, Crosstab]) -> Self:
        is_protected, rows = {}, 0
        for name, crosstab in crosstabs.items():
            classes = crosstab.classes
            if len(attributes[name]) == 1 and OTHER in classes.names:
                pool = classes.names.index(OTHER)
                if classes.sizes[pool] < classes.minimum:
                    spellings = crosstab.class_of_spelling.items()
                    is_protected[name] = {cell: int(index == pool) for cell, index in spellings}
                    rows += classes.sizes[pool]
        return cls(is_protected, rows)

    def others(self, batch: CaseBatch) -> Mask | slice:
        """An index of the rows that may be counted."""
        found = [look_up(batch, [name], cells) for name, cells in self.is_protected.items()]
        return ~np.any(found, axis=0) if found else slice(None)

    def holds(self, columns: tuple[str, ...], cell: Cell) -> bool:
        pairs = zip(columns, cell, strict=True)
        return any(self.is_protected.get(name, {}).get((value,)) for name, value in pairs)


def withhold(
    name: str, attributes: Attributes, crosstabs: Mapping[str, Crosstab], protected: Protected
) -> set[int]:
    """The classes of a crossing to hide, so that no small cell follows from the published sums.

    This is complementary cell suppression. Each round finds the cells that subtraction gives away,
    and hides the smallest published cell beside them.
    """
    crosstab, columns = crosstabs[name], attributes[name]
    classes, minimum = crosstab.classes, crosstab.classes.minimum
    parts = [part for part in attributes if set(attributes[part]) < set(columns)]
    if not parts or OTHER not in classes.names:
        return set()
    cells = [cell for cell in crosstab.cells if not protected.holds(columns, cell)]
    places = [crosstab.position[cell] for cell in cells]
    sizes, own = crosstab.counts.sum(axis=(1, 2))[places], crosstab.class_of[places]
    small = own == classes.names.index(OTHER)
    # A line is a class of the crossing or of a part: a set of cells whose sum may be published.
    lines, first = [own], len(classes.names)
    for part in parts:
        taken = [columns.index(column) for column in attributes[part]]
        class_of = crosstabs[part].classes.index_of
        lines.append(first + np.array([class_of[tuple(c[i] for i in taken)] for c in cells], int))
        first += len(crosstabs[part].classes.names)
    line_of = np.stack(lines)
    published = _sum_by_line(line_of, sizes, first) >= minimum
    pools = [i for i, pool in enumerate(classes.names) if pool in (OTHER, UNKNOWN)]
    withheld: set[int] = set()
    while True:
        shown = published[own] & ~np.isin(own, pools)
        leaks = _leaks(line_of, published, ~shown, small, sizes, minimum)
        covers = {_cover(leak, line_of, published, sizes) for leak in leaks} - {-1}
        if not covers:
            return withheld
        withheld |= covers
        published[list(covers)] = False


def _sum_by_line(line_of: Ints, by_cell: NDArray, lines: int) -> NDArray:
    return np.bincount(line_of.ravel(), np.tile(by_cell, len(line_of)), lines)


def _leaks(
    line_of: Ints, published: Mask, hidden: Mask, small: Mask, sizes: Ints, minimum: int
) -> list[Ints]:
    """Sets of hidden cells, each with the few people whose outcomes can be worked out."""
    solved = np.zeros_like(hidden)
    solved[hidden] = _solvable(line_of[:, hidden], published)
    unsolved = hidden & ~solved
    people = _sum_by_line(line_of, sizes * unsolved, len(published))
    has_small = _sum_by_line(line_of, small & unsolved, len(published)) > 0
    thin = np.flatnonzero(published & has_small & (people < minimum))
    leaks = [np.flatnonzero(hidden & (line_of == line).any(axis=0)) for line in thin]
    # Cells that are large but solved are the cheapest to mend, so they speak for their line.
    leaks = [cells[solved[cells]] if solved[cells].any() else cells for cells in leaks]
    return leaks + list(np.flatnonzero(solved & small)[:, None])


def _solvable(line_of: Ints, published: Mask) -> Mask:
    """The unknowns that the published sums fix: those whose leverage in the equations is 1."""
    used, line_of = np.unique(line_of, return_inverse=True)
    gram = np.zeros((len(used), len(used)))
    np.add.at(gram, (line_of[:, None], line_of[None]), 1)
    inverse = np.linalg.pinv(gram * np.outer(published[used], published[used]), 1e-10, True)
    return inverse[line_of[:, None], line_of[None]].sum(axis=(0, 1)) > 1 - 1e-6


def _cover(leak: Ints, line_of: Ints, published: Mask, sizes: Ints) -> int:
    """The class of the crossing to hide for a leak, or −1 if none is left."""
    own = line_of[0]
    hidden_in = _sum_by_line(line_of, ~published[own] | np.isin(own, own[leak]), len(published))
    lines = line_of[1:, leak].ravel()
    lines = lines[published[lines]]
    # The line with the fewest hidden cells is the one that gives them away.
    for line in lines[np.argsort(hidden_in[lines], kind="stable")]:
        beside = published[own] & (line_of == line).any(axis=0) & ~np.isin(own, own[leak])
        if beside.any():
            return int(own[beside][np.argmin(sizes[beside])])
    return int(own[leak[0]]) if published[own[leak[0]]] else -1
