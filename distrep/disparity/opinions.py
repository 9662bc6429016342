"""What classes see differently: each class's offset on the same items, and divisive items.

    x_ui = q_i + β_l + error          for a rater u of class l

x is a rating as a share of the scale, q the item's level and β the class's offset. Both are fitted
by weighted least squares. With W_il the weight of class l's ratings of item i, and
p_il = W_il / Σ_h W_ih, taking q out leaves

    A β = b,      A = Σ_i (diag(W_i) − W_i p_iᵀ),      b_l = Σ_i W_il (x̄_il − x̄_i)

One rater's ratings are not independent, so the variance of β_l is summed over raters:

    v_l = Σ_u h_u² / A_ll²,      h_u = Σ_i w_ui (1 − p_il) (x_ui − q_i − β_l)

For two classes this is the usual cluster-robust variance. For more, it takes each rater to share
items with the other classes in the proportions in which their class does.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtr

from distrep.arrays import Floats, Ints
from distrep.disparity.gaps import ALPHA
from distrep.fairness.rates import t_quantile

LEAST_DIFFERENCE = 0.05
"""As a share of the scale. Among millions of ratings, any difference is significant."""
LEAST_SIZE = 1.5
"""With no more effective raters than this, one of them dominates, and there is no variance."""
_TINY = 1e-12  # Keeps divisors above 0.


class CellSums(NamedTuple):
    """By item and class. w is a rating's weight."""

    raters: Floats
    weight: Floats
    total: Floats
    """Σ w x."""
    squares: Floats
    """Σ w x²."""
    weight_squares: Floats

    def of_classes(self, classes: Ints) -> "CellSums":
        return CellSums(*(sums[:, classes] for sums in self))

    def less(self, offsets: Floats) -> "CellSums":
        """The sums of x − β."""
        squares = self.squares - 2 * offsets * self.total + offsets**2 * self.weight
        return self._replace(total=self.total - offsets * self.weight, squares=squares)

    def pooled(self) -> "CellSums":
        """All classes as one."""
        return CellSums(*(sums.sum(axis=1, keepdims=True) for sums in self))

    @property
    def mean(self) -> Floats:
        return _ratio(self.total, self.weight)

    @property
    def size(self) -> Floats:
        """How many ratings of equal weight would tell as much (Kish)."""
        return _ratio(self.weight**2, self.weight_squares)

    @property
    def variance(self) -> Floats:
        biased = np.maximum(_ratio(self.squares, self.weight) - self.mean**2, _TINY)
        return biased * self.size / np.maximum(self.size - 1, _TINY)


class RaterSums(NamedTuple):
    """By class, over the raters of shared items. m_u is h_u with 1 in place of each residual."""

    raters: Floats
    influence_squares: Floats
    """Σ h_u²."""
    exposure: Floats
    """Σ m_u."""
    exposure_squares: Floats


@dataclass(frozen=True)
class OffsetFit:
    """Everything is by class. Only the `linked` classes have an offset."""

    linked: Ints
    offsets: Floats
    information: Floats
    """The diagonal of A."""
    covariance: Floats
    """What differences of offsets would have if all ratings were independent."""
    expected: Floats
    """By item and class, q_i + β_l."""
    factors: Floats
    """By item and class, what multiplies a weighted residual in h_u."""

    @classmethod
    def of(cls, cells: CellSums, sizes: Ints) -> Self | None:
        """`sizes` counts each class's users. `None` if no two classes rated the same item."""
        items = cells.pooled()
        shares = _ratio(cells.weight, items.weight)
        overlap = np.einsum("il,ih->lh", cells.weight, shares)
        np.fill_diagonal(overlap, 0)
        linked = _largest_linked_set(overlap > 1e-9 * overlap.sum(), sizes)
        if len(linked) < 2:
            return None
        information, among = overlap.sum(axis=1), np.ix_(linked, linked)
        matrix = (np.diag(information) - overlap)[among]
        # Only differences of offsets are determined. Adding a constant makes them sum to zero.
        inverse = np.zeros_like(overlap)
        inverse[among] = np.linalg.inv(matrix + matrix.diagonal().mean() / len(linked))
        offsets = inverse.dot((cells.total - cells.weight * items.mean).sum(axis=0))

        adjusted = cells.less(offsets).of_classes(linked).pooled()
        freedom = np.maximum(adjusted.size - 1, 0)
        noise = (adjusted.variance * freedom).sum() / max(freedom.sum(), _TINY)
        noise *= _ratio(adjusted.weight_squares.sum(), adjusted.weight.sum())
        # An item's level absorbs 1 / n of each residual's variance, which this puts back (HC2).
        kept = np.maximum(1 - _ratio(items.weight_squares, items.weight**2), _TINY)
        factors = (1 - shares) / np.sqrt(kept)
        return cls(linked, offsets, information, noise * inverse, adjusted.mean + offsets, factors)


def _largest_linked_set(links: NDArray[np.bool_], sizes: Ints) -> Ints:
    """Classes can be compared if a chain of shared items joins them. Takes the most users."""
    label = np.arange(len(links))
    while not np.array_equal(label, lowest := np.where(links, label, label[:, None]).min(axis=1)):
        label = lowest
    users = np.bincount(label, sizes * links.any(axis=1))
    return np.flatnonzero(label == users.argmax())


def effective_raters(sums: RaterSums) -> Floats:
    """Fewer than the raters themselves, where a few of them gave most of the ratings."""
    return _ratio(sums.exposure**2, sums.exposure_squares)


class Estimates(NamedTuple):
    value: Floats
    margin: Floats
    """Half the width of the 95% interval."""
    p: Floats


def contrasts(fit: OffsetFit, sums: RaterSums, coefficients: Floats) -> Estimates:
    """Σ_l c_l β_l for each row c, which must sum to zero. Student's t, with Welch's freedom."""
    raters = effective_raters(sums)
    freedom = np.maximum(raters - 1, _TINY)
    parts = coefficients**2 * _ratio(sums.influence_squares, fit.information**2) * raters / freedom
    parts += _TINY**2 * coefficients**2
    degrees = _ratio(parts.sum(axis=1) ** 2, (parts**2 / freedom).sum(axis=1)).clip(min=1)
    # Where two sets of classes share few items, the sum over raters misses how weak that link is.
    independent = np.einsum("kl,lh,kh->k", coefficients, fit.covariance, coefficients)
    error = np.sqrt(np.maximum(parts.sum(axis=1), independent).clip(min=_TINY**2))
    value = coefficients.dot(fit.offsets)
    p = 2 * stdtr(degrees, -np.abs(value) / error)
    return Estimates(value, t_quantile(degrees) * error, p)


class Divisions(NamedTuple):
    """The divisive items, from the widest difference down, each with one class."""

    searched: int
    items: Ints
    classes: Ints
    differences: Floats
    p_adjusted: Floats


def divisions(cells: CellSums, offsets: Floats, minimum: int, largest: int) -> Divisions:
    """Test each class against all the others on each item, once the offsets are taken out.

    p is the higher of two tests' values. Welch's allows for a class that is noisier than the rest,
    and the score test for a class that happens to be unanimous. It is then multiplied by the
    number of tests (Bonferroni).
    """
    own = cells.less(offsets)
    both = own.pooled()
    rest = CellSums(*(whole - part for whole, part in zip(both, own, strict=True)))
    tested = np.minimum(own.raters, rest.raters) >= minimum
    tested &= np.minimum(own.size, rest.size) > LEAST_SIZE
    if len(offsets) == 2:  # The two tests of an item would be mirror images.
        tested[:, largest] = False
    differences = own.mean - rest.mean
    wide = tested & (np.abs(differences) >= LEAST_DIFFERENCE)

    n, m, distance = own.size[wide], rest.size[wide], np.abs(differences[wide])
    first, second = own.variance[wide] / n, rest.variance[wide] / m
    degrees = (first + second) ** 2 / (first**2 / (n - 1) + second**2 / (m - 1))
    welch = stdtr(degrees, -distance / np.sqrt(first + second))
    variance = np.broadcast_to(both.variance, wide.shape)[wide]
    score = ndtr(-distance / np.sqrt(variance * (1 / n + 1 / m)))
    p = np.ones(wide.shape)
    p[wide] = 2 * np.maximum(welch, score) * tested.sum()

    widths = np.where(p < ALPHA, np.abs(differences).round(9), 0)
    items = np.argsort(-widths.max(axis=1), kind="stable")[: np.count_nonzero(widths.any(axis=1))]
    found = items, widths[items].argmax(axis=1)
    return Divisions(int(tested.sum()), *found, differences[found], p[found])


def _ratio(part: Floats, whole: Floats) -> Floats:
    """0 where the whole is 0."""
    return part / np.where(whole > 0, whole, np.inf)
