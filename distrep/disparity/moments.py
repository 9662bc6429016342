"""Each class's mean and deviation, and the harmonization that makes them equal."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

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
        count, total, squares = _sums(values, classes, np.zeros(class_count))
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

    def together(self, classes: list[int]) -> "Moments":
        """Those of several classes taken as one."""
        parts = (Moments(self.count[[c]], self.mean[[c]], self.squares[[c]]) for c in classes)
        return reduce(Moments.__add__, parts)

    @property
    def std(self) -> Floats:
        """The sample deviation; 0 for fewer than two members."""
        return np.sqrt(self.squares / np.maximum(self.count - 1, 1))


def _sums(values: Floats, classes: Codes, centres: Floats) -> Floats:
    sums = np.zeros((3, len(centres)))
    _accumulate(values, classes, centres, sums)
    return sums


@kernel
def _accumulate(values: Floats, classes: Codes, centres: Floats, sums: Floats) -> None:
    for row in range(len(values)):
        member_of = np.uint32(classes[row])
        deviation = values[row] - centres[member_of]
        sums[0, member_of] += 1
        sums[1, member_of] += deviation
        sums[2, member_of] += deviation * deviation


_TIE = 1e-12  # A smaller deviation is a rounding error.


class LinearMap(NamedTuple):
    """c' = target + (c − centre) · factor, with a centre and a factor for each class."""

    target: float
    centres: Floats
    factors: Floats
    narrowest: int | None
    """The class that sets σ, unless no class has any spread."""

    def apply(self, reputations: Floats, classes: Codes) -> Floats:
        mapped = reputations - self.centres.take(classes)
        mapped *= self.factors.take(classes)
        mapped += self.target
        return mapped


def match_moments(moments: Moments, harmonized: list[int]) -> LinearMap:
    """c' = μ + (c − μ_l) · σ / σ_l, with μ = min μ_l and σ = min σ_l (Ramos and Boratto, eq. 3).

    Everyone outside the harmonized classes is mapped as if those together were their class.
    """
    spread = [index for index in harmonized if moments.std[index] > _TIE]
    narrowest = min(spread, key=lambda index: moments.std[index].round(12), default=None)
    target_std = 0.0 if narrowest is None else moments.std[narrowest]
    everyone = moments.together(harmonized)
    centres = np.full(len(moments.mean), everyone.mean[0])
    factors = np.full(len(centres), target_std / everyone.std[0] if spread else 1.0)
    centres[harmonized], factors[harmonized] = moments.mean[harmonized], 0
    factors[spread] = target_std / moments.std[spread]
    return LinearMap(float(moments.mean[harmonized].min()), centres, factors, narrowest)
