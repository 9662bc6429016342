"""Chooses the few rows with no label that an audit leaves out, so that their classes keep figures.

The figures of a class, less those of its labelled rows, are those of its unlabelled rows. If these
are few, the privacy rule withholds the class's errors. Leaving the rows out usually costs less. The
choice rests on counts of rows alone, so it tells nothing of any prediction.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Ints
from distrep.classes import Cell
from distrep.commands.audit.publication import CLASS, LABELLED
from distrep.fairness.cases.coding import look_up, rows_in
from distrep.fairness.cases.counting import Cases, LeftOut
from distrep.fairness.privacy import Census, Disclosure
from distrep.io.inputs.predictions import CaseBatch

_SPARE_ONE_IN = 50
"""A class loses at most 2% of its rows, rounded up. Often it is the refused who have no label, and
a class that lost more of those could hide a flag."""

Mask = NDArray[np.bool_]


def spare_rows(rows: NDArray, minimum: int) -> NDArray:
    """How many each class may lose. One that is under the minimum has no figure to distort."""
    return np.where(rows < minimum, rows, np.minimum(-(-rows // _SPARE_ONE_IN), rows - minimum))


def few_unlabelled(cases: Cases, censuses: Sequence[Census], minimum: int) -> Iterator[LeftOut]:
    for census in censuses:
        names = [name for name in cases.crosstabs if (CLASS, name) in census.sizes]
        if not names:
            continue
        others = census.sizes.keys() - {(CLASS, name) for name in names}
        unlabelled, labelled = (census.among({LABELLED: k}, others) for k in (0, 1))
        if (cells := _Choice(unlabelled, labelled, minimum).cells()).any():
            columns = cases.table.counting.attributes
            classes = [(columns[name], cases.crosstabs[name].class_of_spelling) for name in names]
            find = partial(_find, classes, list(unlabelled.sizes.values()), unlabelled.cells[cells])
            yield LeftOut(unlabelled.people[cells].sum(), find)


class _Choice:
    """Among the cells of a census of the unlabelled, whose columns are attributes."""

    def __init__(self, unlabelled: Census, labelled: Census, minimum: int) -> None:
        self.census, self.minimum, self.spare = unlabelled, minimum, {}
        self.classes: list[tuple[Hashable, int]] = []
        """Those with enough labels to have errors."""
        for column in unlabelled.sizes:
            known = labelled.people_by(column)
            self.spare[column] = spare_rows(known + unlabelled.people_by(column), minimum)
            self.classes += [(column, int(i)) for i in np.flatnonzero(known >= minimum)]

    def cells(self) -> Mask:
        gone = self._with_few(np.zeros(len(self.census.cells), bool))
        # Classes with many such rows may differ by a few, who are then in small cells.
        more, refused = gone.copy(), self._refused(gone)
        for column, i in refused:
            self._take(more, (self.census.codes[column] == i) & (self.census.people < self.minimum))
        if (more != gone).any() and len(self._refused(more := self._with_few(more))) < len(refused):
            return more
        return gone

    def _with_few(self, gone: Mask) -> Mask:
        """Add the rows of each class that has only a few left, which may leave another with few."""
        while True:
            left, before = self._left(gone), gone.sum()
            rows = {column: left.people_by(column) for column in left.sizes}
            for column, i in self.classes:
                if 0 < rows[column][i] < self.minimum:
                    self._take(gone, self.census.codes[column] == i)
            if gone.sum() == before:
                return gone

    def _take(self, gone: Mask, cells: Mask) -> None:
        """Add the cells to `gone`, if every class can spare them."""
        lost = self._left(~(gone | cells))
        if all((lost.people_by(column) <= spare).all() for column, spare in self.spare.items()):
            gone |= cells

    def _refused(self, gone: Mask) -> list[tuple[Hashable, int]]:
        secret = Disclosure([self._left(gone)], self.minimum)
        return [(column, i) for column, i in self.classes if not secret.admit({column: i})]

    def _left(self, gone: Mask) -> Census:
        return Census(self.census.sizes, self.census.cells[~gone], self.census.people[~gone])


def _find(
    classes: Sequence[tuple[Sequence[str], Mapping[Cell, int]]],
    sizes: Sequence[int],
    cells: Ints,
    batch: CaseBatch,
) -> Mask:
    if batch.labelled is None:
        return np.zeros(rows_in(batch), bool)
    found = ~batch.labelled
    codes = [look_up(batch, columns, class_of)[found] for columns, class_of in classes]
    found[~batch.labelled] = np.isin(np.ravel_multi_index(codes, sizes), cells)
    return found
