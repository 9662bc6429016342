"""The loops of the second pass. Each adds a batch's rows to the sums of their classes."""

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Bytes, Codes, Floats
from distrep.blocks.kernels.jit import inlined, kernel


@kernel
def add_rows(sums: Floats, classes: Codes, strata: Codes, states: NDArray, weights: Floats) -> None:
    """`sums` is [stratum, class, state, (1, w, w²)]."""
    for row in range(len(states)):
        weight, state = weights[row], np.uint32(states[row])
        stratum, class_ = np.uint32(strata[row]), np.uint32(classes[row])
        sums[stratum, class_, state, 0] += 1
        sums[stratum, class_, state, 1] += weight
        sums[stratum, class_, state, 2] += weight * weight


@kernel
def guide_to(edges: Floats) -> Codes:
    """How many edges lie before each of some equal steps across their range."""
    steps = 2 * len(edges)
    guide, scale = np.zeros(steps + 1, np.int32), steps / (edges[-1] - edges[0])
    for edge in edges:
        guide[_step(edge - edges[0], scale, steps) + 1] += 1
    for step in range(steps):
        guide[step + 1] += guide[step]
    return guide


@inlined
def _step(distance: float, scale: float, steps: int) -> np.uint32:
    place = distance * scale
    return np.uint32(min(place if place > 0 else 0, steps - 1))  # NaN is in the first step.


@kernel
def find_bins(scores: Floats, edges: Floats, guide: Codes, band_of: Bytes) -> tuple[Codes, Bytes]:
    """The last edge at or under each score, and one more than its band; −1 and 0 for NaN.

    The guide leaves few edges to try.
    """
    bins, bands = np.empty(len(scores), np.int32), np.empty(len(scores), np.uint8)
    steps = len(guide) - 1
    lowest, scale = edges[0], steps / (edges[-1] - edges[0])
    for row in range(len(scores)):
        bins[row] = _step(scores[row] - lowest, scale, steps)
    for row in range(len(scores)):
        step, score = np.uint32(bins[row]), scores[row]
        first = guide[step] - 1
        left = guide[step + 1] - first
        while left > 2:
            half = left >> 1
            first += half * (edges[np.uint32(first + half)] <= score)
            left -= half
        # The next edge is safe to try: those of later steps lie above the score.
        bins[row] = first + (first + 1 < len(edges) and edges[np.uint32(first + 1)] <= score)
    for row in range(len(scores)):
        bands[row] = band_of[np.uint32(bins[row])] + 1 if bins[row] >= 0 else 0
    return bins, bands


@kernel
def add_to_bins(sums: Floats, bins: Codes, classes: Codes, labels: Bytes, weights: Floats) -> None:
    """`sums` is [class, label, bin], and sums the weights."""
    # A loop this short lets the processor wait for many of the scattered bins at once.
    for row in range(len(bins)):
        if bins[row] >= 0:
            sums[np.uint32(classes[row]), labels[row], np.uint32(bins[row])] += weights[row]


@kernel
def add_to_bands(
    sums: Floats, bands: Bytes, scores: Floats, classes: Codes, labels: Bytes, weights: Floats
) -> None:
    """`sums` is [band, class, label, (1, w, w², w s, w s²)] for weights w and scores s."""
    for row in range(len(scores)):
        if bands[row]:
            band, score, weight = np.uint32(bands[row] - 1), scores[row], weights[row]
            class_, label = np.uint32(classes[row]), labels[row]
            sums[band, class_, label, 0] += 1
            sums[band, class_, label, 1] += weight
            sums[band, class_, label, 2] += weight * weight
            sums[band, class_, label, 3] += weight * score
            sums[band, class_, label, 4] += weight * score * score


@kernel
def add_amounts(
    sums: Floats, classes: Codes, strata: Codes, predicted: Floats, labels: Floats, weights: Floats
) -> None:
    """`sums` is [stratum, class, figure, moment], for the figures of `measures.REGRESSION` and
    then the sizes of the label and the prediction. A label is NaN where there is none."""
    for row in range(len(weights)):
        own = sums[np.uint32(strata[row]), np.uint32(classes[row])]
        weight, label = weights[row], labels[row]
        _add_moments(own, 0, weight * predicted[row], weight)
        if not np.isnan(label):
            error = predicted[row] - label
            _add_moments(own, 1, weight * error, weight)
            _add_moments(own, 2, weight * error, weight * label)
            _add_moments(own, 3, weight * abs(error), weight)
            _add_moments(own, 4, weight * error * error, weight)
            own[5, 0] += weight * abs(label)
        own[5, 1] += weight * abs(predicted[row])


@inlined
def _add_moments(sums: Floats, figure: int, a: float, b: float) -> None:
    """In the order of `means.Mean.sums`."""
    aa, ab, bb = a * a, a * b, b * b
    powers = (a, b, aa, ab, bb, aa * a, aa * b, a * bb, b * bb)
    for place, power in enumerate((*powers, aa * aa, aa * ab, aa * bb, ab * bb, bb * bb)):
        sums[figure, place] += power
