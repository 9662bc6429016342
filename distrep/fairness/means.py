"""Weighted means of numbers that may be skewed, and how sure each is. Intervals are 95% ones."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Any

import numpy as np

from distrep.arrays import Floats
from distrep.fairness.rates import effective_size, share, t_quantile

_DEGREES = np.repeat([1, 2, 3, 4], [2, 3, 4, 5])
"""Of each moment. The degrees of freedom need the fourth."""
MOMENTS = len(_DEGREES)


@dataclass(frozen=True)
class Mean:
    """One ratio of sums Σa / Σb, or an array of them. For a mean of x, a is w x and b is w."""

    sums: Floats
    """Along the last axis, the sums of a, b, a², ab, b², a³, a²b and so on, up to b⁴."""
    root: bool = False
    """Whether the figure is the square root of the ratio."""

    @property
    def whole(self) -> Any:
        return self.sums[..., 1]

    @property
    def size(self) -> Any:
        return effective_size(self.whole, self.sums[..., 4])

    @property
    def value(self) -> Any:
        return np.sqrt(np.maximum(self._ratio, 0)) if self.root else self._ratio

    @property
    def interval(self) -> tuple[Any, Any]:
        """Hall's (1992) interval, which removes the skewness g of the studentized mean T.

        T + g T²/3 + g² T³/27 + g/6 is taken to follow Student's t. Solved for T at a quantile q,
        that is (q − g/6) · 3 / (c² + c + 1), where c³ = 1 + g (q − g/6). The degrees of
        freedom are Satterthwaite's, which are few where a few rows make most of the variance.
        """
        variance, skewness, freedom = self._spread
        quantile = t_quantile(freedom)
        shifted = np.stack([quantile, -quantile]) - skewness / 6
        c = np.cbrt(1 + skewness * shifted)
        reach = -np.sqrt(variance) * 3 * shifted / (c * c + c + 1)
        if not self.root:
            return self._ratio + reach[0], self._ratio + reach[1]
        # A root moves by half the share that its square does. A sample that misses the tail of the
        # squares understates their skewness too, so the upper end is taken on the log scale.
        down, up = np.nan_to_num(share(reach, 2 * self._ratio))
        return self.value * np.maximum(1 + down, 0), self.value * np.exp(up)

    def with_sums(self, sums: Floats) -> "Mean":
        return Mean(sums, self.root)

    def at(self, index: Any) -> "Mean":
        return Mean(self.sums[index], self.root)

    def pooled(self, factor: Any = 1) -> "Mean":
        """Over the first axis, with the weights of each entry multiplied by `factor`."""
        scale = np.asarray(factor, np.float64)[..., None] ** _DEGREES
        return Mean(np.sum(self.sums * scale, axis=0), self.root)

    def p_against(self, other: "Mean") -> Any:
        """The two-sided p-value of equal means, by a t test with the smaller class's freedom.

        A small sample of a skewed number tends to miss its tail, and so to understate both its
        mean and its variance. Each class therefore gets at least the variance of the two together.
        """
        from scipy.special import stdtr

        sizes = self.size, other.size
        own = [one._spread[0] * size for one, size in zip((self, other), sizes, strict=True)]
        common = share(own[0] * sizes[0] + own[1] * sizes[1], sizes[0] + sizes[1])
        variance = sum(share(np.maximum(v, common), n) for v, n in zip(own, sizes, strict=True))
        gap = np.abs(self._ratio - other._ratio)
        t = np.where(variance > 0, share(gap, np.sqrt(variance)), np.where(gap > 0, np.inf, 0))
        return 2 * stdtr(np.maximum(np.minimum(*sizes) - 1, 1), -t)

    @cached_property
    def _ratio(self) -> Any:
        return share(self.sums[..., 0], self.whole)

    @cached_property
    def _spread(self) -> tuple[Any, Any, Any]:
        """The ratio's variance, skewness and degrees of freedom, from the powers of a − ratio b."""

        def power(degree: int) -> Any:
            sums = np.moveaxis(self.sums[..., degree == _DEGREES], -1, 0)
            return sum(comb(degree, k) * (-self._ratio) ** k * one for k, one in enumerate(sums))

        squares, size = np.maximum(power(2), 0), np.maximum(self.size, 2)
        # Only rounding error can put either outside these limits.
        skewness = np.nan_to_num(share(power(3), squares**1.5)).clip(-1, 1)
        freedom = np.fmin(size - 1, np.maximum(2 * share(squares**2, power(4)), 2))
        return share(squares, self.whole**2) * size / (size - 1), skewness, freedom
