"""Treatment groups: the classes whose indices rise and fall together (Simonetta et al.)."""

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.fairness.metrics import LABELLED, METRICS, OUTCOMES
from distrep.fairness.rates import share, total

Members = NDArray[np.bool_]
"""One row for each group, and one column for each class."""

MOST_CLASSES = 64
"""A group is held as the bits of one word, and the matrices grow with the square of this."""

THRESHOLD = 0.9
"""The correlation at which the paper puts two classes in one group."""
RESAMPLES = 500
"""Enough to give a share to within about two points."""
_RESAMPLES_AT_ONCE = 25
"""Keeps the matrices of the largest attribute in the processor's cache."""

_PAPERS_INDICES = ("independence", "tpr", "fpr", "ppv", "npv", "accuracy")
"""Listed here, so that a further metric cannot change the groups."""


def vectors(outcomes: NDArray) -> Floats:
    """(independence, tpr, fpr, ppv, 1 − npv, accuracy) of each class."""
    entries = []
    for key in _PAPERS_INDICES:
        part, whole = total(outcomes, METRICS[key].part), total(outcomes, METRICS[key].whole)
        entries.append(share(whole - part if key == "npv" else part, whole))
    return np.stack(entries, axis=-1)


def can_correlate(vectors: Floats) -> NDArray[np.bool_]:
    """False for a vector that is constant or has an undefined entry."""
    return np.ptp(vectors, axis=-1) > 0


def correlation(vectors: Floats) -> Floats:
    """Pearson's r for every pair of vectors; 0 beside one that cannot correlate."""
    centred = vectors - vectors.mean(axis=-1, keepdims=True)
    unit = share(centred, np.linalg.norm(centred, axis=-1, keepdims=True))
    unit[~can_correlate(vectors)] = 0
    # Not `@`: BLAS would start threads of its own, which crawl on a busy machine.
    return np.einsum("...ik,...kj->...ij", unit, unit.swapaxes(-1, -2).copy())


def group_of_each(correlation: Floats) -> Members:
    """Each class's group: itself and every class that correlates with it at the threshold."""
    return correlation >= THRESHOLD - 1e-12


def reduce_by_inclusion(groups: Members) -> Members:
    """Drop each group that repeats an earlier one or lies within another."""
    within = _shared(groups, groups) == groups.sum(axis=1)[:, None]
    repeats = np.tril(within & within.T, -1)
    return groups[~(repeats | (within & ~within.T)).any(axis=1)]


def stability(outcomes: NDArray, people: Ints, groups: Members) -> tuple[Floats, Floats]:
    """How often each pair of classes shares a group, and how often each of `groups` recurs.

    Each resample draws as many rows from a class as it has people, with replacement.
    """
    generator = np.random.default_rng(0)
    # Outcomes that no class has are left out of the draw, where they would use up random numbers.
    width = len(OUTCOMES if outcomes[:, len(LABELLED) :].any() else LABELLED)
    # The last digits of a sum of weights depend on the layout, and must not steer the draws.
    rounded = outcomes[:, :width].astype(np.float32).astype(np.float64)
    shares = rounded / rounded.sum(axis=1, keepdims=True)
    sizes = groups.sum(axis=1, dtype=np.int16)
    together, recurred = np.zeros((len(people), len(people))), np.zeros(len(groups))
    drawn = np.zeros((_RESAMPLES_AT_ONCE, *outcomes.shape), np.int64)
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        drawn[..., :width] = generator.multinomial(people, shares, size=drawn.shape[:2])
        found = group_of_each(correlation(vectors(drawn)))
        together += (_shared(found, found) > 0).sum(axis=0)
        holds = _shared(found, groups) == sizes
        members = found.sum(axis=-1, keepdims=True, dtype=np.int16)
        largest_holder = (holds * members).max(axis=1, initial=0)
        recurred += (largest_holder == sizes).sum(axis=0)
    return together / RESAMPLES, recurred / RESAMPLES


def _shared(these: Members, those: Members) -> NDArray[np.uint8]:
    """How many classes each of these groups shares with each of those."""
    return np.bitwise_count(_as_bits(these)[..., :, None] & _as_bits(those)[..., None, :])


def _as_bits(groups: Members) -> NDArray[np.uint64]:
    bits = np.uint64(1) << np.arange(groups.shape[-1], dtype=np.uint64)
    return (groups * bits).sum(axis=-1, dtype=np.uint64)
