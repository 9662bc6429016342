"""The loops of the second pass. A slot is one class of one attribute."""

import numpy as np

from distrep.arrays import Bytes, Codes, Floats
from distrep.blocks.kernels.jit import kernel


@kernel
def add_rows(sums: Floats, slots: Codes, strata: Codes, states: Bytes, weights: Floats) -> None:
    """`sums` is [stratum, slot, state, (1, w, w²)], and `slots` is [attribute, row]."""
    for row in range(len(states)):
        weight, stratum, state = weights[row], np.uint32(strata[row]), states[row]
        for attribute in range(len(slots)):
            slot = np.uint32(slots[attribute, row])
            sums[stratum, slot, state, 0] += 1
            sums[stratum, slot, state, 1] += weight
            sums[stratum, slot, state, 2] += weight * weight


def guide_to(edges: Floats) -> Codes:
    """How many edges lie before each of some equal steps across their range."""
    steps = 2 * len(edges)
    return np.searchsorted(_steps(edges, edges, steps), np.arange(steps + 1)).astype(np.int32)


def find_bins(scores: Floats, edges: Floats, guide: Codes) -> Codes:
    """The last edge at or under each score, or −1 for NaN. The guide leaves few edges to try."""
    bins = _steps(scores, edges, len(guide) - 1)
    _search(bins, scores, edges, guide)
    return bins


def _steps(scores: Floats, edges: Floats, steps: int) -> Codes:
    with np.errstate(all="ignore"):
        places = scores - edges[0]
        places *= steps / (edges[-1] - edges[0])
    # Unlike `clip`, these two turn NaN into a number.
    return np.fmin(np.fmax(places, 0, out=places), steps - 1, out=places).astype(np.int32)


@kernel
def _search(bins: Codes, scores: Floats, edges: Floats, guide: Codes) -> None:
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


@kernel
def add_scores(
    bin_sums: Floats,
    band_sums: Floats,
    bins: Codes,
    band_of_bin: Bytes,
    scores: Floats,
    slots: Codes,
    states: Bytes,
    weights: Floats,
) -> None:
    """`bin_sums` is [slot, label, bin], and sums the weights w.

    `band_sums` is [band, slot, label, (1, w, w², w s, w s²)] for scores s.
    """
    # Loops this short let the processor wait for many of the scattered bins at once.
    for of_attribute in slots:
        for row in range(len(scores)):
            if bins[row] >= 0:
                slot, label = np.uint32(of_attribute[row]), np.uint32(states[row] // 3)
                bin_sums[slot, label, np.uint32(bins[row])] += weights[row]
    for row in range(len(scores)):
        if bins[row] < 0:
            continue
        band, label = band_of_bin[np.uint32(bins[row])], np.uint32(states[row] // 3)
        score, weight = scores[row], weights[row]
        for attribute in range(len(slots)):
            slot = np.uint32(slots[attribute, row])
            band_sums[band, slot, label, 0] += 1
            band_sums[band, slot, label, 1] += weight
            band_sums[band, slot, label, 2] += weight * weight
            band_sums[band, slot, label, 3] += weight * score
            band_sums[band, slot, label, 4] += weight * score * score
