"""Keeps the outcomes of a few people from being worked out by subtracting published figures.

Two subtractions would do it. One attribute's named classes, taken from another's total, leave its
small pool: `Protected` keeps those rows out of every total. A crossing's named cells, taken from a
class of one of its parts, leave that class's small cells: `withhold` hides further cells.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.classes import OTHER, UNKNOWN, Cell
from distrep.fairness.cases.counting import Attributes, look_up
from distrep.fairness.cases.crosstab import Crosstab
from distrep.io.predictions import CaseBatch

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
    name: str,
    attributes: Attributes,
    crosstabs: Mapping[str, Crosstab],
    protected: Protected,
    references: Mapping[str, int | None],
) -> set[int]:
    """The classes of a crossing to hide, so that no small cell follows from the published sums.

    This is complementary cell suppression. Each round finds a small cell that subtraction gives
    away, and hides one more published cell beside it. The reference is spared if another choice
    of cells allows.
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
    lines, first, unpublished = [own], len(classes.names), []
    for part in parts:
        taken = [columns.index(column) for column in attributes[part]]
        class_of = crosstabs[part].classes.index_of
        lines.append(first + np.array([class_of[tuple(c[i] for i in taken)] for c in cells], int))
        of_part = withhold(part, attributes, crosstabs, protected, references)
        unpublished += [first + index for index in of_part]
        first += len(crosstabs[part].classes.names)
    line_of = np.stack(lines)
    is_pool = np.isin(own, [i for i, pool in enumerate(classes.names) if pool in (OTHER, UNKNOWN)])
    published = np.bincount(line_of.ravel(), np.tile(sizes, len(lines)), first) >= minimum
    # The pool's sum, less the remainders of some classes, could leave any few of its cells.
    pool = classes.names.index(OTHER)
    published[[pool, *unpublished]] = False
    table = _Suppression(line_of, sizes, small, is_pool, published, avoided=np.zeros_like(small))
    # What the parts give away by themselves, no hiding of cells can mend.
    only_parts = published & (np.arange(first) >= len(classes.names))
    mendable = ~replace(table, published=only_parts).leaks(minimum)[0]
    withheld = table.mend(minimum, mendable)
    if references[name] in withheld:
        others = replace(table, avoided=np.isin(own, list(withheld))).mend(minimum, mendable)
        withheld = withheld if references[name] in others else others
    return {pool, *withheld}


def strata_to_show(
    rows: NDArray, hidden: Collection[int], minimum: int, *, alone: bool, crossed: bool
) -> Mask:
    """Which of the cells [stratum, class] to give a rate, so that no few rows are left over.

    A class's total is published, and so is a stratum's unless the attribute is `alone`. A
    crossing's cells could also be taken from those of its parts, so it shows all or none.
    """
    shown = rows >= minimum
    shown[:, list(hidden)] = False
    if crossed and rows[~shown].any():
        shown[:] = False
    lines = list(zip(rows.T, shown.T, strict=True))
    lines += [] if alone else zip(rows, shown, strict=True)

    def gives_away(left: NDArray) -> bool:
        return 0 < left.sum() < minimum or np.count_nonzero(left) == 1

    while exposed := [(sizes, on) for sizes, on in lines if on.any() and gives_away(sizes[~on])]:
        sizes, on = exposed[0]
        on[np.argmin(np.where(on, sizes, np.inf))] = False
    return shown


@dataclass(frozen=True)
class _Suppression:
    """A crossing's cells, and which sums of them are published."""

    line_of: Ints
    """Shaped [attribute, cell]. The first attribute is the crossing itself."""
    sizes: Ints
    small: Mask
    is_pooled: Mask
    published: Mask
    """By line."""
    avoided: Mask
    """The cells to hide only as a last resort."""

    def mend(self, minimum: int, mendable: Mask) -> set[int]:
        """The classes to hide."""
        table, withheld = replace(self, published=self.published.copy()), set()
        while (cover := next(table.covers(minimum, mendable), None)) is not None:
            withheld.add(cover)
            table.published[cover] = False
        return withheld

    @property
    def hidden(self) -> Mask:
        return self.is_pooled | ~self.published[self.line_of[0]]

    def leaks(self, minimum: int) -> tuple[Mask, Mask]:
        """The small cells in a known sum of too few people, and the lines that are such sums."""
        freedom = self._freedom(self.hidden)
        unsolved = freedom != 0
        is_known = np.abs(self._by_line(freedom)) < 1e-6
        few = self._by_line(self.sizes * unsolved) < minimum
        thin = is_known & few & (self._by_line(self.small & unsolved) > 0)
        leaks = ~unsolved | thin[self.line_of].any(axis=0) | self._in_thin_pair(freedom, minimum)
        return self.small & leaks, thin

    def covers(self, minimum: int, mendable: Mask) -> Iterator[int]:
        """For each leak, a class to hide next."""
        leaks, thin = self.leaks(minimum)
        for cell in np.flatnonzero(leaks & mendable):
            yield from self._cover(int(cell), self.hidden, thin)

    def _cover(self, cell: int, hidden: Mask, thin: Mask) -> Iterator[int]:
        linked = np.zeros_like(self.published)
        cells = np.arange(len(hidden)) == cell
        while not linked[self.line_of[1:, cells]].all():
            linked[self.line_of[1:, cells]] = True
            cells = hidden & linked[self.line_of].any(axis=0)
        alone = linked & self.published & (self._by_line(hidden) == 1)
        pools = np.unique(self.line_of[0, cells & self.published[self.line_of[0]]])
        for lines in (alone, linked & thin):
            yield from self._cheapest(~hidden & lines[self.line_of].any(axis=0), linked)
        yield from pools.tolist()
        yield from self._cheapest(~hidden & linked[self.line_of].any(axis=0), linked)

    def _cheapest(self, candidates: Mask, linked: Mask) -> Iterator[int]:
        """A cell whose lines all hold hidden cells needs no cover of its own. Then the smallest."""
        covered = linked[self.line_of[:, candidates]].sum(axis=0)
        order = np.lexsort([self.sizes[candidates], -covered, self.avoided[candidates]])
        yield from self.line_of[0, candidates][order[:1]].tolist()

    def _by_line(self, by_cell: NDArray) -> NDArray:
        weights = np.tile(by_cell, len(self.line_of))
        return np.bincount(self.line_of.ravel(), weights, len(self.published))

    def _freedom(self, hidden: Mask) -> Floats:
        """A random change to the hidden cells that leaves every published sum as it is.

        The sum of some cells can be worked out exactly where their changes add up to 0.
        """
        change = np.random.default_rng(0).normal(size=len(hidden)) * hidden
        used = np.flatnonzero(self.published & (self._by_line(hidden) > 0))
        shared = np.zeros((len(self.published),) * 2)
        np.add.at(shared, (self.line_of[:, None, hidden], self.line_of[None, :, hidden]), 1)
        excess = np.zeros(len(self.published))
        excess[used] = np.linalg.lstsq(shared[np.ix_(used, used)], self._by_line(change)[used])[0]
        return ((change - excess[self.line_of].sum(axis=0)) * hidden).round(9)

    def _in_thin_pair(self, freedom: Floats, minimum: int) -> Mask:
        """The small cells that, with one other, make a known sum of too few people."""
        smallest: dict[float, int] = {}
        for change, size in zip(freedom[self.small], self.sizes[self.small], strict=True):
            smallest[change] = min(size, smallest.get(change, size))
        partners = [smallest.get(-change, minimum) for change in freedom]
        return self.sizes + partners < minimum
