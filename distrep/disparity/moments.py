"""Each class's mean and deviation."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from distrep.arrays import Codes, Floats
from distrep.blocks.kernels.jit import kernel


@dataclass(frozen=True)
class Moments:
    """By class. Those of separate users merge with `+`. An empty class has mean 0."""

    count: Floats
    mean: Floats
    squares: Floats
    """Σ (value − mean)²."""

    @classmethod
    def of(cls, values: Floats, classes: Codes, class_count: int) -> Self:
        count, total, _ = _sums(values, classes, np.zeros(class_count))
        rough = total / np.maximum(count, 1)
        # Summing again round the first estimate removes its rounding error.
        _, excess, squares = _sums(values, classes, rough)
        correction = excess / np.maximum(count, 1)
        return cls(count, rough + correction, np.maximum(squares - excess * correction, 0))

    def __add__(self, other: "Moments") -> "Moments":
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + gap**2 * self.count * share
        return Moments(count, self.mean + gap * share, squares)

    def together(self, count: int) -> "Moments":
        """Those of the first `count` classes taken as one."""
        parts = (Moments(self.count[[c]], self.mean[[c]], self.squares[[c]]) for c in range(count))
        return reduce(Moments.__add__, parts)

    @property
    def std(self) -> Floats:
        """The sample deviation; 0 for fewer than two members."""
        return np.sqrt(self.squares / np.maximum(self.count - 1, 1))


@kernel
def _sums(values: Floats, classes: Codes, centres: Floats) -> Floats:
    sums = np.zeros((3, len(centres)))
    for row in range(len(values)):
        member_of = np.uint32(classes[row])
        deviation = values[row] - centres[member_of]
        sums[0, member_of] += 1
        sums[1, member_of] += deviation
        sums[2, member_of] += deviation * deviation
    return sums
