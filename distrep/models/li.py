"""Method `li`: as `weighted`, but an item's weighted ratings are divided by their number."""

from dataclasses import replace
from functools import partial

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.models import weighted
from distrep.models.means import Means
from distrep.models.method import Fit, Options


def _fit(log: Log, start: Means, options: Options) -> Fit:
    return weighted.fit(log, start, options, partial(_scores, start.counts, min(log.scale[0], 0)))


def _scores(raters: Floats, origin: float, scores: Floats, sums: Floats) -> Floats:
    """A scale that goes below zero is shifted to start at zero, and the scores are shifted back."""
    return origin + (sums[0] + (scores - origin) * sums[1]) / raters


METHOD = replace(weighted.METHOD, fit=_fit)
