"""Holds each capped score within the screen's bound, whatever the method.

Limits on weight keep a plain mean within the bound. But a method may side with whoever the caps
leave in the majority, or may already discount the fakes. So the method itself is asked what each
item would score if the screen had it the wrong way round:

    u   the score without caps
    t   the score of the ratings in the incidents' windows alone
    r   the score without the first-timers in those windows

If the windows hold the honest raters, the unscreened error is |u − t|, and the caps may add 0.55 of
that. The scan picks the windows that stand out most, so the standard error of t is taken off first.
Weight that is vouched for may also move the score as far as r.

If first-timers are the only fakes, the unscreened error is |u − r|. So where they make up an
incident, the caps may undo that error, and overshoot by no more than 1.6 times it.
"""

from collections.abc import Callable

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.screening.limits import DEVIATION, MOST_ADDED, MOST_FACTOR
from distrep.screening.screen import Screened
from distrep.screening.support import slope

_FREE = MOST_ADDED / 2
"""Any score may move by this share of the scale. The other half of what the bound adds is kept for
honest raters outside the windows, whom t leaves out."""
_FACTOR = MOST_FACTOR - 1.05
"""A little under the bound's, since the ratings that t leaves out still bear on how raters are
judged, and the more so the further off they lie."""
_FIRST_TIMERS_ONLY = 0.5, 0.9
"""A slope over their share of an item's incidents. Even a pure attack takes in a few others."""

Score = Callable[[Log], tuple[Floats, Floats]]
"""Fits the method to a log. By item code: the score, and how many raters' say it rests on."""


def hold(screened: Screened, capped: Floats, uncapped: Floats, score: Score) -> Floats:
    """The capped scores, by item code, each moved back towards its uncapped one as far as needed.

    Items with no incident are held too, since caps change how a method judges their raters.
    """
    found, span = screened.cohorts, np.ptp(screened.log.scale)
    items, shift, weights = found.items, capped - uncapped, found.removed + 1e-12
    vouched = found.of_item(weights * found.vouched) / found.of_item(weights)
    first_timers = found.of_item(found.supports["first_timers"]) / found.of_item(found.sizes)
    only_first_timers = slope(first_timers, *_FIRST_TIMERS_ONLY)
    most = np.full(len(capped), _FREE * span)
    most[items] += (found.of_item(found.by_moderator) > 0) * vouched * span
    is_held = (np.abs(shift) > most)[items]

    def ahead(log: Log) -> tuple[Floats, Floats]:
        """How far that log's scores lie beyond the uncapped ones, the way that the caps push."""
        scores, raters = score(log)
        return ((scores - uncapped) * np.sign(shift))[items], raters[items]

    # Each fit is made only if it can change a score.
    if is_held.any():
        distance, raters = ahead(screened.windows_alone)
        margin = DEVIATION * span / np.sqrt(raters)
        allowed = _FACTOR * np.maximum(-distance - margin, 0)
        if (is_held & (vouched + only_first_timers > 0)).any():
            reach = np.maximum(ahead(screened.without_first_timers)[0], 0)
            overshoot = (1 + MOST_FACTOR) * reach + (1 - only_first_timers) * allowed
            allowed = np.minimum(allowed + vouched * reach, overshoot)
        most[items] += allowed
    return np.clip(capped, uncapped - most, uncapped + most)
