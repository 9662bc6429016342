"""The indices of a class and its impact ratio, from counts shaped [class, label, prediction]."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]

RATES = ("independence", "tpr", "fpr", "ppv", "npv", "accuracy")
FOUR_FIFTHS = Fraction(4, 5)
Z_95 = 1.959963984540054


def fractions(counts: Counts) -> tuple[Counts, Counts]:
    """Numerators and denominators of the indices, along the last axis in the order of `RATES`.

    With prediction R and label Y, within one class (Simonetta et al.):

        independence  P(R=1)
        tpr, fpr      P(R=1 | Y=1), P(R=1 | Y=0)
        ppv, npv      P(Y=1 | R=1), P(Y=0 | R=0)
        accuracy      P(R=Y)
    """
    tn, fp, fn, tp = (counts[..., label, prediction] for label in (0, 1) for prediction in (0, 1))
    rows = tn + fp + fn + tp
    return (
        np.stack([tp + fp, tp, fp, tp, tn, tp + tn], axis=-1),
        np.stack([rows, tp + fn, fp + tn, tp + fp, tn + fn, rows], axis=-1),
    )


def share(part: NDArray, whole: NDArray) -> Floats:
    """part / whole, or NaN where there is no whole."""
    return part / np.where(whole > 0, whole, np.nan)


def wilson(rate: Floats, trials: Counts) -> tuple[Floats, Floats]:
    """The 95% score interval of a rate p seen in n trials (Wilson 1927).

    (p + z²/2n ± z √(p(1 − p)/n + z²/4n²)) / (1 + z²/n)
    """
    n = np.where(trials > 0, trials, np.nan)
    pull = Z_95**2 / n
    centre = (rate + pull / 2) / (1 + pull)
    radius = Z_95 * np.sqrt((rate * (1 - rate) + pull / 4) / n) / (1 + pull)
    # At a rate of 0 or 1, rounding could leave the rate outside its own interval.
    return np.clip(centre - radius, 0, rate), np.clip(centre + radius, rate, 1)


def impact_ratios(favoured: Counts, rows: Counts) -> list[Fraction]:
    """Each class's rate over the highest, exactly: 60/100 against 75/100 is 4/5, not just under."""
    rates = [Fraction(int(part), int(whole)) for part, whole in zip(favoured, rows, strict=True)]
    highest = max(rates)
    return [rate / highest for rate in rates]


def impact_intervals(favoured: Counts, rows: Counts) -> tuple[Floats, Floats]:
    """The least and the most that each impact ratio can be, with all rates in their intervals.

    Which class is the highest is uncertain too, so each is set against every other.
    """
    low, high = wilson(share(favoured, rows), rows)
    others = ~np.eye(len(rows), dtype=bool)
    best_low, best_high = (others * low).max(axis=1), (others * high).max(axis=1)
    return low / np.maximum(low, best_high), high / np.maximum(high, best_low)
