"""What a score says of each class, from its histograms by class and label."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats
from distrep.commands.audit.measuring import ScoreSums
from distrep.commands.audit.results import WITHHELD, AtThreshold, Band, ClassScores, Score
from distrep.commands.audit.verdicts import ImpactRatios
from distrep.fairness import rates, remedies
from distrep.fairness.assessment import FEW_LABELS, Fields, Reasons
from distrep.fairness.cases.crosstab import ABSENT
from distrep.fairness.privacy import blurred
from distrep.fairness.rates import Rate, effective_size
from distrep.fairness.results import Cutoff, Interval, Remedy

CURVE_ROWS = 100
"""A smaller class would have too few rows in each band for a curve or a cut-off."""
MOST_CURVES = 24
"""Keeps the summary of an attribute with hundreds of classes small."""


def _median(sums: ScoreSums) -> tuple[float, slice, slice]:
    """The median, then the bins under it and those above it."""
    running, edges = np.cumsum(sums.histogram.sum(axis=(1, 2))), sums.bins.edges
    lower, upper = (np.searchsorted(running, running[-1] / 2, side) for side in ("left", "right"))
    upper = min(upper, len(running) - 1)
    return float(edges[lower] / 2 + edges[upper] / 2), slice(0, upper), slice(lower + 1, None)


def auc(negative: Floats, positive: Floats, sizes: Floats) -> tuple[float, Interval]:
    """The chance that a positive case outscores a negative one, with ties as half.

    The variance is that of DeLong et al. (1988), for the effective `sizes` of the two labels. The
    interval is Wilson's for a rate with that variance, which keeps it between 0 and 1.
    """
    negative, positive = negative / negative.sum(), positive / positive.sum()
    outscores = np.cumsum(negative) - negative / 2
    outscored = np.cumsum(positive[::-1])[::-1] - positive / 2
    area = np.clip(np.sum(positive * outscores), 0, 1)
    variance = np.sum(negative * (outscored - area) ** 2) / sizes[0]
    variance += np.sum(positive * (outscores - area) ** 2) / sizes[1]
    # A smaller variance is the rounding error of 0.
    size = area * (1 - area) / variance if variance > 1e-24 else sizes.min()
    low, high = rates.wilson(area, np.maximum(size, sizes.min()))
    return float(area), (float(low), float(high))


def _rounded(remedy: Remedy) -> Remedy:
    """To whole points, so that no count can be read off a fraction."""
    figures = {key: round(value, 2) for key, value in remedy if isinstance(value, float)}
    cutoffs = {
        name: Cutoff(threshold=one.threshold, share_at_threshold=round(one.share_at_threshold, 2))
        for name, one in remedy.cutoffs.items()
    }
    return remedy.model_copy(update={**figures, "cutoffs": cutoffs})


def describe_score(sums: ScoreSums) -> Score:
    bins, rows, median = sums.bins, sums.rows.sum(), _median(sums)[0]
    return Score(rows=rows, median=median, is_probability=bins.is_probability, exact=bins.exact)


def scoring_rates(sums: ScoreSums, favorable: int) -> Rate:
    """Each class's share on the good side of the whole table's median, as one stratum."""
    by_class, (_, under, above) = sums.histogram.sum(axis=2), _median(sums)
    part = by_class[above if favorable else under].sum(axis=0)
    size = effective_size(*sums.bands[1:3].sum(axis=(1, 3)))
    return Rate(part[None], by_class.sum(axis=0)[None], size[None])


@dataclass(frozen=True)
class ScoreAudit:
    """One score, over the classes of one attribute."""

    sums: ScoreSums
    ratios: ImpactRatios
    shows: Callable[[int, Iterable[int]], bool]
    """Asks the privacy rule for the labels of one class in some bands."""

    def classes(self, counted: Floats, weighted: bool) -> list[ClassScores]:
        """`counted` holds the rows of each class, with a score or without."""
        rows, described = self.sums.rows, {}
        by_size = np.argsort(-rows, kind="stable").tolist()
        large = [i for i in by_size if rows[i] >= CURVE_ROWS][:MOST_CURVES]
        for index in by_size:
            self.ratios.add_to(fields := Fields(rows=rows[index]), index)
            if counted[index] >= self.ratios.classes.minimum:
                fields["unscored"] = counted[index] - rows[index]
            if "favorable_rate" in fields:
                bands = self.sums.bands[:, :, index]
                fields["favorable_rows"] = None if weighted else self.ratios.pooled.part[index]
                fields["mean"] = bands[3].sum() / bands[1].sum()
                has_labels = self.shows(index, self._bands)
                self._add_label_figures(fields, index, has_labels)
                if index in large:
                    fields["thresholds"] = list(self._across_thresholds(index, has_labels))
                    fields["calibration"] = list(self._calibration(index, has_labels))
            described[index] = ClassScores(**fields)
        return [described[index] for index in range(len(rows))]

    def remedies(self, no_labels: Reasons, as_it_is: NDArray | None, good: int) -> list[Remedy]:
        """`as_it_is` holds the outcomes of the predictions by class, and `good` is 0 or 1."""
        classes, labelled = self.ratios.classes, self.sums.bands[0, ..., :ABSENT].sum(axis=(0, 2))
        large = [
            i
            for i in classes.compared
            if labelled[i] >= max(CURVE_ROWS, classes.minimum) and self.sums.bands[1, :, i].any()
            if i not in no_labels and i not in self.ratios.hidden
        ]
        if len(large) < 2:
            return []
        found = []
        if as_it_is is not None:
            found.append(remedies.costs(remedies.AS_IT_IS, as_it_is[large], good))
        histogram = self.sums.histogram[:, large]
        for fit in remedies.fit_thresholds(histogram, good):
            # A single threshold is one cut through all classes together.
            is_one = fit.name == remedies.ONE_THRESHOLD
            cutoffs = {
                classes.names[i]: self._cutoff(large if is_one else [i], place, part, good)
                for i, place, part in zip(large, fit.bins, fit.shares, strict=True)
            }
            remedy = remedies.costs(fit.name, fit.outcomes(histogram), good, cutoffs=cutoffs)
            found.append(remedy if all(map(self._may_cut, large, fit.bins)) else _rounded(remedy))
        return found

    @property
    def _bands(self) -> range:
        return range(self.sums.bands.shape[1])

    def _may_cut(self, index: int, place: int) -> bool:
        """The costs of a cut give the sum of a class's labels. Where each bin is a band, they also
        give the sums on either side of it."""
        firsts = (0, place, place + 1) if len(self.sums.bins.edges) == len(self._bands) else (0,)
        return all(self.shows(index, self._bands[first:]) for first in firsts)

    def _cutoff(self, classes: list[int], place: int, part: float, favorable: int) -> Cutoff:
        """The best cut falls on the score of someone with the good label, and would give it away.

        So a cut among too few rows is moved to where a run of the minimum number of them starts.
        """
        edges, weights = self.sums.bins.edges, self.sums.histogram[:, classes, :ABSENT].sum((1, 2))
        rows = weights * (self.sums.bands[0, :, classes, :ABSENT].sum() / weights.sum())
        if max(rows[place].round(6), 1) >= (minimum := self.ratios.classes.minimum):
            return Cutoff(threshold=edges[place], share_at_threshold=part)
        before = np.r_[0, np.cumsum(rows)].round(6)
        is_start = (np.diff(before // minimum, prepend=-1) > 0) | np.r_[rows >= minimum, True]
        start = np.where(is_start, np.abs(before - before[place]), np.inf).argmin()
        if start == len(edges):
            return Cutoff(threshold=edges[-1], share_at_threshold=1 - favorable)
        return Cutoff(threshold=edges[start], share_at_threshold=favorable)

    def _add_label_figures(self, fields: Fields, index: int, has_labels: bool) -> None:
        by_label = self.sums.bands[:, :, index, :ABSENT].sum(axis=1)
        rows, weights, squares, scores, squared = by_label
        is_probability, undefined = self.sums.bins.is_probability, fields["undefined"]
        if rows.sum() < self.ratios.classes.minimum or not weights.any():
            undefined["auc"] = FEW_LABELS
            return
        if not weights.all() or (not has_labels and rows.min() < self.ratios.classes.minimum):
            undefined["auc"] = "all its labels are the same" if has_labels else WITHHELD
        else:
            negative, positive = self.sums.histogram[:, index, :ABSENT].T
            area = auc(negative, positive, effective_size(weights, squares))
            # An exact AUC is a fraction, whose denominator tells how many labels are positive.
            fields.put("auc", *(area if has_labels else blurred(*area)))
        if is_probability and has_labels:
            fields["calibration_gap"] = (scores.sum() - weights[1]) / weights.sum()
            fields["brier"] = (squared.sum() - 2 * scores[1] + weights[1]) / weights.sum()
        elif is_probability:
            undefined |= dict.fromkeys(("calibration_gap", "brier"), WITHHELD)

    def _calibration(self, index: int, has_labels: bool) -> Iterator[Band]:
        for k in self._bands:
            by_label = self.sums.bands[:, k, index, :ABSENT]
            rows, weight, _, scores, squared = whole = by_label.sum(axis=1)
            if weight and self.shows(index, [k]):
                rate, mean = Rate.of(by_label[:, 1], whole), scores / weight
                if not has_labels:
                    # The bands left out may hold few people, and the class's mean is published.
                    error = np.sqrt(max(squared / weight - mean**2, 0) / rows)
                    mean = blurred(mean, (mean - error, mean + error))[0]
                yield Band(
                    rows=rows, mean_score=mean, positive_rate=rate.value, interval=rate.interval
                )

    def _across_thresholds(self, index: int, has_labels: bool) -> Iterator[AtThreshold]:
        whole, *above = np.cumsum(self.sums.bands[1, ::-1, index], axis=0)[::-1]
        for k, (threshold, some) in enumerate(zip(self.sums.bins.thresholds, above, strict=True)):
            shown = has_labels and self.shows(index, self._bands[k + 1 :])
            fpr, tpr = (some[y] / whole[y] if shown and whole[y] else None for y in (0, 1))
            share = some.sum() / whole.sum()
            yield AtThreshold(threshold=threshold, independence=share, tpr=tpr, fpr=fpr)
