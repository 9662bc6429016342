"""Treatment groups: the classes whose indices rise and fall together (Simonetta et al.)."""

import numpy as np
from numpy.typing import NDArray

from distrep.auditing.rates import RATES, Counts, Floats, fractions, share

Members = NDArray[np.bool_]
"""One row for each group, and one column for each class."""

THRESHOLD = 0.9
RESAMPLES = 500
_RESAMPLES_AT_ONCE = 25


def vectors(counts: Counts) -> Floats:
    """(independence, tpr, fpr, ppv, 1 − npv, accuracy) of each class."""
    parts, wholes = fractions(counts)
    npv = RATES.index("npv")
    parts[..., npv] = wholes[..., npv] - parts[..., npv]
    return share(parts, wholes)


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


def stability(counts: Counts, people: Counts, groups: Members) -> tuple[Floats, Floats]:
    """How often each pair of classes shares a group, and how often each of `groups` recurs.

    Each resample draws as many rows from a class as it has people, with replacement.
    """
    generator = np.random.default_rng(0)
    cells = counts.reshape(len(counts), 4)
    shares = cells / cells.sum(axis=1, keepdims=True)
    sizes = groups.sum(axis=1, dtype=np.int16)
    together, recurred = np.zeros((len(counts), len(counts))), np.zeros(len(groups))
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        drawn = generator.multinomial(people, shares, size=(_RESAMPLES_AT_ONCE, len(counts)))
        found = group_of_each(
            correlation(vectors(drawn.reshape(_RESAMPLES_AT_ONCE, *counts.shape)))
        )
        together += (_shared(found, found) > 0).sum(axis=0)
        holds = _shared(found, groups) == sizes
        largest_holder = (holds * found.sum(axis=-1, keepdims=True, dtype=np.int16)).max(
            1, initial=0
        )
        recurred += (largest_holder == sizes).sum(axis=0)
    return together / RESAMPLES, recurred / RESAMPLES


def _shared(these: Members, those: Members) -> NDArray[np.int16]:
    """How many classes each of these groups shares with each of those, counted 64 at a time."""
    ours, theirs = _as_words(these)[..., :, None], _as_words(those)[..., None, :]
    shared = np.zeros((*these.shape[:-1], those.shape[-2]), dtype=np.int16)
    for our_word, their_word in zip(ours, theirs, strict=True):
        shared += np.bitwise_count(our_word & their_word)
    return shared


def _as_words(groups: Members) -> NDArray[np.uint64]:
    """Membership as bits, shaped [word, ..., group]."""
    padded = np.zeros((*groups.shape[:-1], -(-groups.shape[-1] // 64) * 64), dtype=bool)
    padded[..., : groups.shape[-1]] = groups
    return np.moveaxis(np.packbits(padded, axis=-1).view(np.uint64), -1, 0).copy()
