"""Rates, ratios of rates, and how sure each is. Every interval is a 95% one."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats
from distrep.fairness.metrics import OUTCOMES
from distrep.fairness.results import Interval

LEVEL = 0.05
"""The most tables that may show any gap as beyond chance, where all classes are treated alike."""
Z_95 = 1.959963984540054
"""The normal quantile of a two-sided 95% interval."""
_FEW_EXPECTED = 10
"""Cases in a cell of a 2 × 2 table. With fewer, the χ² test overstates the evidence: it gives one
error in one case, against a rate of 1%, a p-value of one in a million."""


def t_quantile(freedom: Any) -> Any:
    """Student's t of a two-sided 95% interval, for one number of degrees of freedom or many."""
    from scipy.special import stdtrit  # Most audits need no SciPy, which is slow to import.

    return stdtrit(freedom, 0.975)


def share(part: NDArray, whole: NDArray) -> Floats:
    """part / whole, or NaN where there is no whole."""
    return part / np.where(whole > 0, whole, np.nan)


def total(table: NDArray, outcomes: tuple[str, ...]) -> NDArray:
    return table[..., [OUTCOMES.index(outcome) for outcome in outcomes]].sum(axis=-1)


def all_labelled(table: NDArray) -> NDArray:
    """A table of [class, outcome], from one of [class, label, prediction]."""
    return np.pad(table.reshape(-1, 4), [(0, 0), (0, 2)])


def effective_size(weights: NDArray, squares: NDArray) -> Floats:
    """(Σw)² / Σw²: as many unweighted rows would give a rate as precisely (Kish 1965)."""
    return weights * (weights / np.where(squares > 0, squares, 1))


def wilson(rate: NDArray, trials: NDArray) -> tuple[Floats, Floats]:
    """The score interval of a rate p seen in n trials (Wilson 1927).

    (p + z²/2n ± z √(p(1 − p)/n + z²/4n²)) / (1 + z²/n)
    """
    n = np.where(trials > 0, trials, np.nan)
    pull = Z_95**2 / n
    centre = (rate + pull / 2) / (1 + pull)
    radius = Z_95 * np.sqrt((rate * (1 - rate) + pull / 4) / n) / (1 + pull)
    # At a rate of 0 or 1, rounding could leave the rate outside its own interval.
    return np.clip(centre - radius, 0, rate), np.clip(centre + radius, rate, 1)


class Rate(NamedTuple):
    """One rate, or an array of them. `part` and `whole` are sums of weights."""

    part: Any
    whole: Any
    size: Any
    """The effective number of rows in `whole`."""

    @classmethod
    def of(cls, part: NDArray, whole: NDArray) -> "Rate":
        """From the sums of 1, w and w² for weights w, along the first axis of each."""
        return cls(part[1], whole[1], effective_size(whole[1], whole[2]))

    @property
    def value(self) -> Any:
        return np.minimum(share(self.part, self.whole), 1)

    @property
    def interval(self) -> tuple[Any, Any]:
        return wilson(self.value, self.size)

    @property
    def sums(self) -> Floats:
        """What adds up over rows, along a last axis."""
        squares = np.nan_to_num(self.whole * share(self.whole, self.size))
        return np.stack([self.part, self.whole, squares], axis=-1)

    def with_sums(self, sums: Floats) -> "Rate":
        """They may be estimates, and so lie a little outside what rows could give."""
        part, whole, squares = np.moveaxis(sums * (sums[..., 1:] > 0).all(-1, keepdims=True), -1, 0)
        return Rate(part.clip(0, whole), whole, effective_size(whole, squares))

    def at(self, index: Any) -> "Rate":
        return Rate(self.part[index], self.whole[index], self.size[index])

    def pooled(self, factor: Any = 1) -> "Rate":
        """Over the first axis, with the weights of each entry multiplied by `factor`."""
        part, whole = np.sum(self.part * factor, axis=0), self.whole * factor
        squares = np.nansum(whole * share(whole, self.size), axis=0)
        return Rate(part, whole.sum(axis=0), effective_size(whole.sum(axis=0), squares))

    def p_against(self, other: "Rate") -> Any:
        """The two-sided p-value of equal rates, by Pearson's χ² test with Yates's correction.

        Where few cases are expected in a cell, it is at least that of the likelihood-ratio test
        with the same correction, which stays close to an exact test far into the tail.
        """
        common = (self.value * self.size + other.value * other.size) / (self.size + other.size)
        spread = 1 / self.size + 1 / other.size
        gap = np.maximum(np.abs(self.value - other.value) - spread / 2, 0)
        pearson = share(gap**2, common * (1 - common) * spread)
        expected = np.array([n * p for n in (self.size, other.size) for p in (common, 1 - common)])
        excess = np.sign(self.value - other.value) * gap / spread
        seen = expected + np.array([excess, -excess, -excess, excess])
        likelihood = 2 * np.sum(seen * np.log(np.fmax(share(seen, expected), 1e-300)), axis=0)
        is_few = expected.min(axis=0) < _FEW_EXPECTED
        statistic = np.where(is_few, np.minimum(pearson, likelihood), pearson)
        return np.vectorize(p_of, otypes=[float])(np.sqrt(np.fmax(statistic, 0)))[()]


def ratio_interval(top: Rate, bottom: Rate) -> Interval:
    """The interval of a ratio, from the Wilson intervals of its two rates (Donner and Zou 2012).

    Its ends are the ratios r at which the interval of the difference top − r · bottom touches 0.
    `bottom` must be above 0.
    """
    a, b = float(top.value), float(bottom.value)
    a_low, a_high = (end * (2 * a - end) for end in top.interval)
    b_low, b_high = (end * (2 * b - end) for end in bottom.interval)
    low = a_low / (a * b + math.sqrt(max((a * b) ** 2 - a_low * b_high, 0))) if a else 0
    high = (a * b + math.sqrt(max((a * b) ** 2 - a_high * b_low, 0))) / b_low
    return float(low), float(high)


def difference_interval(a: Any, a_ends: tuple, b: Any, b_ends: tuple) -> tuple[Any, Any]:
    """The interval of a − b, from those of two independent figures (Newcombe 1998)."""
    return (
        a - b - np.hypot(a - a_ends[0], b_ends[1] - b),
        a - b + np.hypot(a_ends[1] - a, b - b_ends[0]),
    )


def p_of(z: float) -> float:
    """The chance that a standard normal variable lies this far from 0."""
    return math.erfc(abs(z) / math.sqrt(2))


def mantel_haenszel(top: Rate, bottom: Rate) -> tuple[float, Interval, float] | None:
    """The ratio of two rates within strata, with its interval and p-value.

    In each stratum, a of n rows and c of m rows have the outcome, and t = n + m. The ratio is R / S
    for R = Σ a m / t and S = Σ c n / t. The variance of its logarithm is
    Σ ((a + c) n m − a c t) / t² / (R S) (Greenland and Robins 1985), taken on effective counts.
    It is `None` if `bottom` never has the outcome in a stratum that the two share.
    """
    shared = (top.whole > 0) & (bottom.whole > 0)
    top, bottom = top.at(shared), bottom.at(shared)
    if not bottom.part.any():
        return None
    both = top.whole + bottom.whole
    ratio = np.sum(top.part * bottom.whole / both) / np.sum(bottom.part * top.whole / both)
    a, n, c, m = top.value * top.size, top.size, bottom.value * bottom.size, bottom.size
    t = n + m
    if ratio == 0:
        # The logarithm fails, so the rates are compared as if they were of one stratum.
        weight = n * m / t
        sizes = (effective_size(weight.sum(), np.sum(weight**2 / rows)) for rows in (n, m))
        none, some = map(Rate, (0, np.sum(c * n / t)), (weight.sum(),) * 2, sizes)
        return 0.0, ratio_interval(none, some), none.p_against(some)
    variance = np.sum(((a + c) * n * m - a * c * t) / t**2) / np.sum(a * m / t) / np.sum(c * n / t)
    # Where every row has the outcome the formula gives 0, although one more row might lack it.
    error = max(math.sqrt(max(variance, 0)), 1 / (1 + np.sum(n * m / t)))
    reach = math.exp(min(Z_95 * error, 100))
    p = max(p_of(math.log(ratio) / error), _p_within_strata(top, bottom))
    return float(ratio), (ratio / reach, ratio * reach), p


def _p_within_strata(top: Rate, bottom: Rate) -> float:
    """Cochran, Mantel and Haenszel's test, which takes the variance from both rates together.

    The variance of the ratio itself is too small where a few heavy rows make a rate near 1.
    """
    weight, rows = top.whole * bottom.whole / (top.whole + bottom.whole), top.size + bottom.size
    common = (top.value * top.size + bottom.value * bottom.size) / rows
    variance = common * (1 - common) * rows / np.maximum(rows - 1, 1)
    variance *= 1 / top.size + 1 / bottom.size
    gap, spread = np.sum(weight * (top.value - bottom.value)), np.sum(weight**2 * variance)
    return p_of(gap / math.sqrt(spread)) if spread > 0 else 1.0
