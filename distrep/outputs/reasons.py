"""Why a rater is of little use, in words, from how their answers compare with the consensus."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from distrep.arrays import Floats
from distrep.io.arrow import Mask, from_numpy, from_texts, null_where

ONE_ANSWER, CHANCE = "gives one answer", "no better than chance"

# Fewer judgements than this say too little about anyone.
FEWEST = 10
# A rater gives one answer from this share on. One slip in ten is still not reading the items.
ONE_ANSWER_SHARE = 0.9
# Standard errors by which a rater must fall short. Chance does that to one rater in 200.
SURE = 2.58
# Agreement beyond chance, from 0 to 1, that is worth nothing however many judgements show it.
_NEGLIGIBLE = 0.05


class Agreement(NamedTuple):
    """By rater: a figure that is 0 by chance and 1 at best, such as Cohen's κ or a correlation."""

    value: Floats
    error: Floats
    """Its standard error under chance."""
    usual: float
    """Its value for the whole crowd."""

    @property
    def is_short(self) -> Mask:
        """Whether the rater is shown to agree less than the crowd does."""
        return self.value < self.usual - SURE * self.error

    @property
    def is_chance(self) -> Mask:
        """Short of the crowd, under a third of it, and not shown to be above chance."""
        limit = np.clip(SURE * self.error, _NEGLIGIBLE, max(self.usual / 3, _NEGLIGIBLE))
        return self.is_short & (self.value < limit)


def reasons(
    counts: Floats, commonest: Floats, agreement: Agreement, mix_ups: dict[int, str]
) -> pa.Array:
    """Each rater's reason, or null.

    `commonest` is the share of their commonest answer. `mix_ups` has, by rater, the words for
    those who tell items apart but answer the wrong way round.
    """
    texts = [CHANCE, *(f"{ONE_ANSWER} {share}% of the time" for share in range(101))]
    codes = np.where(agreement.is_chance, 0, -1)
    codes[list(mix_ups)] = len(texts) + np.arange(len(mix_ups))
    # Where nearly all items have one answer, so do good raters. They agree as others do.
    is_poor = agreement.is_short & (agreement.value < agreement.usual / 2)
    is_constant = (commonest >= ONE_ANSWER_SHARE) & is_poor
    codes[is_constant] = 1 + np.floor(100 * commonest[is_constant] + 1e-9)
    codes[counts < FEWEST] = -1
    return from_texts([*texts, *mix_ups.values()]).take(null_where(codes < 0, from_numpy(codes)))
