"""The one rule that decides which figures of an audit are published.

A figure is a sum over a set of people. It is published only if its set can be made exactly by
adding and subtracting the sets already published, or differs from everything that can be so made
by the minimum number of people. No sum or difference of published figures then leaves a few
people. For a set x, published sets A, and cells of n people each, that difference is

    d = min over β of Σ n |x − Aβ|,  and d must be 0 or over minimum − 1.

Some sums count every person twice, or not at all, and can then be halved. Once a set allows that,
d must be twice as large.

Sets are offered in the order of their use to a reader, so where two cannot both be published, the
later one is withheld.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import floor, log10

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.fairness.results import Interval

Condition = Mapping[Hashable, int | Sequence[int]]
"""The people who have the given code, or one of the given codes, in each of some columns."""

_ROUNDING = 1e-6
"""Well above the rounding error of a projection, and well below any share of one person."""
_LARGEST_CELL = 100
"""Times the minimum. Counting a larger cell as this large is safe, and keeps rounding small."""
_ATTEMPTS = 60
"""Steps in which to prove that a set is safe. Most need one, and an unproven set is withheld."""


@dataclass(frozen=True)
class Census:
    """The people in each occupied cell of some columns."""

    codes: Mapping[Hashable, Ints]
    people: Ints

    def cells_of(self, condition: Condition) -> NDArray[np.bool_]:
        cells = np.ones(len(self.people), bool)
        for column, wanted in condition.items():
            cells &= np.isin(self.codes[column], wanted)
        return cells

    def among(self, condition: Condition) -> "Census":
        cells = self.cells_of(condition)
        return Census(
            {name: codes[cells] for name, codes in self.codes.items()}, self.people[cells]
        )


class Disclosure:
    """What has been published of one secret, such as the predictions or the labels.

    A set is checked in every census that has its columns.
    """

    def __init__(self, censuses: Sequence[Census], minimum: int) -> None:
        # Where every cell has the minimum size, so has any difference of sets.
        at_risk = [census for census in censuses if (census.people < minimum).any()]
        self._spans = [(census, _Span(census.people, minimum)) for census in at_risk]

    def admit(self, condition: Condition) -> bool:
        """Whether sums over these people may be published. If so, they are taken to be."""
        offers = [
            span.offer(census.cells_of(condition))
            for census, span in self._spans
            if condition.keys() <= census.codes.keys()
        ]
        if None in offers:
            return False
        for accept in filter(None, offers):
            accept()
        return True


class _Span:
    """All that can be made of the published sets, kept as an orthonormal basis A T."""

    def __init__(self, people: Ints, minimum: int) -> None:
        self._people = np.minimum(people, _LARGEST_CELL * minimum).astype(np.float64)
        self._too_few = minimum - 1 + _ROUNDING
        # A is sparse: each of its ones is a pair of a cell and a set.
        self._cells, self._sets = np.empty((2, 0), np.intp)
        self._basis = np.empty((0, 0))
        self._parities: dict[int, int] = {}
        """A basis of the sets modulo 2, with a bit for each cell, by each one's highest bit."""
        self._can_halve = False

    def offer(self, cells: NDArray[np.bool_]) -> Callable[[], None] | None:
        """What publishes the set, or `None` if it must be withheld."""
        residual, coefficients = self._fit(cells.astype(np.float64))
        if np.abs(residual).max() < _ROUNDING:
            return lambda: None
        parity = int.from_bytes(np.packbits(cells).tobytes())
        while parity.bit_length() in self._parities:
            parity ^= self._parities[parity.bit_length()]
        can_halve = self._can_halve or not parity
        if not self._is_far(residual, self._too_few * (2 if can_halve else 1)):
            return None

        def accept() -> None:
            length, members = np.sqrt(np.sum(self._people * residual**2)), np.flatnonzero(cells)
            self._cells = np.r_[self._cells, members]
            self._sets = np.r_[self._sets, np.full(len(members), len(self._basis))]
            self._basis = np.pad(self._basis, (0, 1))
            self._basis[:, -1] = np.r_[-coefficients, 1] / length
            self._parities |= {parity.bit_length(): parity} if parity else {}
            self._can_halve = can_halve

        return accept

    def _fit(self, target: Floats) -> tuple[Floats, Floats]:
        """The residual and the coefficients of a least-squares fit by the published sets."""
        sums = np.bincount(self._sets, (self._people * target)[self._cells], len(self._basis))
        # Not `@`: BLAS would start threads of its own, which crawl on a busy machine.
        coefficients = np.einsum("ij,j", self._basis, np.einsum("ij,i", self._basis, sums))
        fitted = np.bincount(self._cells, coefficients[self._sets], len(target))
        return target - fitted, coefficients

    def _is_far(self, residual: Floats, too_few: float) -> bool:
        """Whether d is proven to be over `too_few`.

        Any y between −1 and 1 that is orthogonal to the published sets proves d ≥ Σ n y x. The
        search for the best y is by Douglas-Rachford splitting, which also bounds d from above.
        """
        point = proof = residual / np.abs(residual).max()
        for _ in range(_ATTEMPTS):
            if np.sum(self._people * proof * residual) > too_few * np.abs(proof).max():
                return True
            if np.sum(self._people * np.abs(residual + proof - point)) < too_few:
                return False
            point = point - proof + np.clip(2 * proof - point + residual, -1, 1)
            proof, _ = self._fit(point)
        return False


def blurred(value: float, interval: Interval) -> tuple[float, Interval]:
    """A figure and its interval, rounded to the first digit of its margin of error.

    A figure that weighs strata unequally is no plain sum. Given exactly, it could be set against
    the class's total to isolate a thin stratum.
    """
    margin = min(value - interval[0], interval[1] - value) or interval[1] - interval[0]
    if not margin > 0:
        return value, interval
    digits = -floor(log10(margin))
    return round(value, digits), (round(interval[0], digits), round(interval[1], digits))
