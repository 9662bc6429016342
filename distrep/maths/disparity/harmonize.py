"""Harmonization by moments (Ramos and Boratto, eq. 3), and the bounds of any harmonized reputation.

    c'_u = μ + (c_u − μ_l) · σ / σ_l          μ = min μ_l,  σ = min σ_l

μ_l and σ_l are the mean and the sample deviation of the reputations c in user u's class l.
"""

from typing import NamedTuple

import numpy as np

from distrep.maths.arrays import Codes, Floats
from distrep.maths.disparity.moments import Moments

LOWEST = 1e-6
_TIE = 1e-12


class Stretch(NamedTuple):
    """c' = target + (c − centre) · factor, with a centre and a factor for each class."""

    target: float
    centres: Floats
    factors: Floats
    narrowest: int | None
    """The class that sets σ, unless no class has any spread."""

    def apply(self, reputations: Floats, classes: Codes) -> Floats:
        stretched = reputations - self.centres.take(classes)
        stretched *= self.factors.take(classes)
        stretched += self.target
        return stretched


def match_moments(moments: Moments, harmonized: list[int]) -> Stretch:
    """Other classes move as the harmonized users do together, and so keep their standing."""
    spread = [index for index in harmonized if moments.std[index] > _TIE]
    narrowest = min(spread, key=lambda index: moments.std[index].round(12), default=None)
    target_std = 0.0 if narrowest is None else moments.std[narrowest]
    everyone = moments.together(harmonized)
    centres = np.full(len(moments.mean), everyone.mean[0])
    factors = np.full(len(centres), target_std / everyone.std[0] if spread else 1.0)
    centres[harmonized], factors[harmonized] = moments.mean[harmonized], 0
    factors[spread] = target_std / moments.std[spread]
    return Stretch(float(moments.mean[harmonized].min()), centres, factors, narrowest)


def clip(reputations: Floats) -> int:
    """Bring reputations within [1e-6, 1] in place. Returns how many lay outside."""
    outside = np.count_nonzero((reputations < LOWEST) | (reputations > 1 + _TIE))
    np.clip(reputations, LOWEST, 1, out=reputations)
    return int(outside)
