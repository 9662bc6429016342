"""The one rule that decides which figures of an audit are published.

A figure is a sum over a set of people. It is published only if, after that, no linear combination
of published sums depends on fewer than k people, where k is the minimum class size.

The proof is a cover for each cell c of under k people: a share y for each person, under 1/(k − 1)
in all such cells, with Σ y v = v(c) for every published set v, and so for every combination v.
If v involved under k people and were largest in size at c, then Σ y v would be under v(c) in size.

Sets are offered in the order of their use to a reader, so where two cannot both be published, the
later one is withheld. Even a verdict on a withheld set could tell those few people's outcomes, when
it lies close to its bound. So it is reached from the nearest combination of published sums.
"""

from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import floor, log10, prod

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.fairness.cases.coding import count_keys
from distrep.fairness.results import Interval

Condition = Mapping[Hashable, int | Sequence[int]]
"""The people who have the given code, or one of the given codes, in each of some columns."""
Terms = list[tuple[Condition, float]]
"""A linear combination: some sets, each with its coefficient."""

_ROUNDING = 1e-6
"""Well above the rounding error of a projection, and well below any share of one person."""
_LARGE_CELL = 100
"""Times the minimum: what any large cell weighs in a fit. Covers then lean on the large cells,
where their shares have no limit."""
_ATTEMPTS = 50
"""Steps in which to find a cover. Most need a few, and without one the set is withheld."""
_MOST_SHARES = 1 << 22
"""Over all covers, which bounds time and memory. A set that would need more is withheld."""


@dataclass(frozen=True)
class Census:
    """The people in each occupied cell of some columns. The parts of a table merge with `+`."""

    sizes: Mapping[Hashable, int]
    """How many codes each column has."""
    cells: Ints
    """Each as one number, with a digit for each column."""
    people: Ints

    @classmethod
    def of(
        cls,
        sizes: Mapping[Hashable, int],
        codes: Mapping[Hashable, NDArray],
        people: Ints | None = None,
    ) -> "Census":
        """From the codes of some rows, each of which is one person unless `people` is given."""
        possible, (first, *others) = prod(sizes.values()), sizes
        cells: NDArray = codes[first].astype(np.int32 if possible < 2**31 else np.int64)
        for column in others:
            cells *= sizes[column]
            cells += codes[column]
        return cls(sizes, *count_keys(cells, possible, people))

    def __add__(self, other: "Census") -> "Census":
        cells, people = np.r_[self.cells, other.cells], np.r_[self.people, other.people]
        return Census(self.sizes, *count_keys(cells, prod(self.sizes.values()), people))

    @cached_property
    def codes(self) -> dict[Hashable, Ints]:
        digits = np.unravel_index(self.cells, tuple(self.sizes.values()))
        return dict(zip(self.sizes, digits, strict=True))

    def people_by(self, column: Hashable) -> NDArray:
        return np.bincount(self.codes[column], self.people, self.sizes[column])

    def has(self, condition: Condition) -> bool:
        return condition.keys() <= self.sizes.keys()

    def cells_of(self, condition: Condition) -> NDArray[np.bool_]:
        cells = np.ones(len(self.people), bool)
        for column, wanted in condition.items():
            cells &= np.isin(self.codes[column], wanted)
        return cells

    def among(self, condition: Condition, without: Container[Hashable] = ()) -> "Census":
        """Some of the people. Leaving out the columns that no set will name makes checks quick."""
        cells = self.cells_of(condition)
        sizes = {column: size for column, size in self.sizes.items() if column not in without}
        return Census.of(sizes, {k: self.codes[k][cells] for k in sizes}, self.people[cells])


class Disclosure:
    """What has been published of one secret, such as the predictions or the labels.

    A set is checked in each of `censuses` that has its columns. `nearest` looks in `fitted`.
    """

    def __init__(
        self, censuses: Sequence[Census], minimum: int, fitted: Sequence[Census] = ()
    ) -> None:
        self._spans = [_Span(one, minimum) for one in censuses if (one.people < minimum).any()]
        self._fits = [_Fit(one, minimum) for one in fitted]
        self._published: list[Condition] = []

    def admit(self, condition: Condition, *more: tuple["Disclosure", Condition]) -> bool:
        """Whether sums over these people may be published. If so, they are taken to be.

        A figure may also give sums of `more` secrets. Then all are admitted, or none.
        """
        sets = [(self, condition), *more]
        spans = ((span, people) for secret, people in sets for span in secret._spans)
        offers = [span.offer(people) for span, people in spans if span.census.has(people)]
        if None in offers:
            return False
        for accept in filter(None, offers):
            accept()
        for secret, people in sets:
            secret._published.append(people)
        return True

    def nearest(self, condition: Condition) -> Terms:
        """Published sets that make up all but a few of these people, if any do."""
        fits = (fit for fit in self._fits if fit.census.has(condition))
        return next(filter(None, (fit.nearest(condition, self._published) for fit in fits)), [])


class _Basis:
    """All that can be made of some sets A, as a basis A T that is orthonormal under the weights."""

    def __init__(self, weights: NDArray) -> None:
        self.weights, self.factors = weights.astype(np.float64), np.empty((0, 0))
        # A is sparse: each of its ones is a pair of a cell and a set.
        self._cells, self._sets = np.empty((2, 0), np.intp)

    def fit(self, target: NDArray) -> tuple[Floats, Floats]:
        """The residual and the coefficients of a least-squares fit by the sets."""
        sums = np.bincount(self._sets, (self.weights * target)[self._cells], len(self.factors))
        # Not `@`: BLAS would start threads of its own, which crawl on a busy machine.
        coefficients = np.einsum("ij,j", self.factors, np.einsum("ij,i", self.factors, sums))
        fitted = np.bincount(self._cells, coefficients[self._sets], len(target))
        return target - fitted, coefficients

    def length(self, residual: Floats) -> float:
        return np.sqrt(np.sum(self.weights * residual**2))

    def add(self, cells: NDArray[np.bool_], residual: Floats, coefficients: Floats) -> None:
        """One more set, with what `fit` gave for it."""
        self._cells = np.r_[self._cells, np.flatnonzero(cells)]
        self._sets = np.r_[self._sets, np.full(cells.sum(), len(self.factors))]
        self.factors = np.pad(self.factors, (0, 1))
        self.factors[:, -1] = np.r_[-coefficients, 1] / self.length(residual)


class _Fit:
    """Least-squares fits by the published sets of one census, in which each person counts once."""

    def __init__(self, census: Census, minimum: int) -> None:
        self.census, self._minimum, self._basis = census, minimum, _Basis(census.people)
        self._sets: list[Condition] = []
        self._seen = 0

    def nearest(self, condition: Condition, published: Sequence[Condition]) -> Terms:
        for one in filter(self.census.has, published[self._seen :]):
            residual, coefficients = self._basis.fit(cells := self.census.cells_of(one))
            if np.abs(residual).max() >= _ROUNDING:
                self._basis.add(cells, residual, coefficients)
                self._sets.append(one)
        self._seen = len(published)
        residual, coefficients = self._basis.fit(self.census.cells_of(condition))
        is_near = self._basis.length(residual) ** 2 < self._minimum
        return list(zip(self._sets, coefficients, strict=True)) if is_near else []


class _Span:
    """The published sets of one census.

    A cell needs a cover only once its leverage h reaches 1/(k − 1), since a combination that is
    largest at the cell involves at least 1/h people.
    """

    def __init__(self, census: Census, minimum: int) -> None:
        self.census, self._is_small = census, census.people < minimum
        self._basis = _Basis(np.where(self._is_small, census.people, _LARGE_CELL * minimum))
        self._limit = 1 / (minimum - 1) - _ROUNDING
        # Between the limit and an even share of k people, so that few later sets undo a cover.
        self._aim = (1 / minimum + self._limit) / 2
        self._leverage = np.zeros(len(census.people))
        self._covers: dict[int, Floats] = {}

    def offer(self, condition: Condition) -> Callable[[], None] | None:
        """What publishes the set, or `None` if it must be withheld."""
        residual, coefficients = self._basis.fit(cells := self.census.cells_of(condition))
        if np.abs(residual).max() < _ROUNDING:
            return lambda: None
        direction = residual / self._basis.length(residual)
        leverage = self._leverage + direction**2 * self._is_small
        exposed = np.flatnonzero(leverage >= self._limit)
        if len(exposed) * len(cells) > _MOST_SHARES:
            return None
        covers = {}
        for cell in exposed[np.argsort(-(direction[exposed] ** 2))].tolist():
            if (cover := self._cover(cell, direction)) is None:
                return None
            covers[cell] = cover

        def accept() -> None:
            self._basis.add(cells, residual, coefficients)
            self._leverage, self._covers = leverage, covers

        return accept

    def _cover(self, cell: int, direction: Floats) -> Floats | None:
        """A cell's cover once the basis has one more direction, by Douglas-Rachford splitting."""
        weights = self._basis.weights

        def extended(cover: Floats) -> Floats:
            return cover + direction * (direction[cell] - np.sum(weights * direction * cover))

        own = np.zeros(len(direction))
        own[cell] = 1 / weights[cell]
        cover = self._covers[cell] if cell in self._covers else own - self._basis.fit(own)[0]
        point = cover = extended(cover)
        for _ in range(_ATTEMPTS):
            if np.abs(cover).max(where=self._is_small, initial=0) < self._limit:
                return cover
            reflected = 2 * cover - point
            within = np.where(self._is_small, reflected.clip(-self._aim, self._aim), reflected)
            point = point - cover + within
            cover = extended(own + self._basis.fit(point - own)[0])
        return None


def blurred(value: float, interval: Interval) -> tuple[float, Interval]:
    """A figure and its interval, rounded to the first digit of its margin of error.

    A figure that weighs strata unequally is no plain sum. Given exactly, it could be solved for
    the sums of strata that are withheld.
    """
    margin = min(value - interval[0], interval[1] - value) or interval[1] - interval[0]
    if not margin > 0:
        return value, interval
    digits = -floor(log10(margin))
    return round(value, digits), (round(interval[0], digits), round(interval[1], digits))
