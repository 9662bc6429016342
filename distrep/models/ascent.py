"""Climbs to the maximum of a concave function by L-BFGS (Nocedal 1980), one pass for each trial.

A library's optimizer would own the loop and call the function. Here the fit loop owns the passes,
so this only says where to look next.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from distrep.arrays import Floats

REMEMBERED = 5
"""Steps that shape the next one. Each holds two vectors, and more of them save few passes."""
# Curvature says little about log-odds that are further away than this. On a chain the scores are
# far larger than their gaps, so a step may also be as long as the largest of them.
_LONGEST_STEP = 2.0
# A step went too far if it ends on a slope that falls this steeply, for how it rose at the start.
# Slopes suffice on a concave function, and save a logarithm for each term.
_STEEPEST_FALL = 0.5
# Such a step is tried again at this share of its length.
_RETREAT = 0.4

_Memory = tuple[tuple[Floats, Floats, float], ...]
"""Earlier steps, each with the fall of the gradient along it, and the product of the two."""


@dataclass(frozen=True)
class Ascent:
    origin: Floats
    step: Floats
    gradient: Floats
    """That at `origin`, or 0 before that has been tried."""
    memory: _Memory = ()

    @classmethod
    def at(cls, start: Floats) -> Self:
        return cls(start, np.zeros(len(start)), np.zeros(len(start)))

    @cached_property
    def trial(self) -> Floats:
        """Where the function is to be measured next."""
        return self.origin + self.step

    def overshot(self, gradient: Floats) -> bool:
        """Given the gradient at `trial`."""
        return bool(gradient @ self.step < -_STEEPEST_FALL * (self.gradient @ self.step))

    def shortened(self) -> Self:
        return replace(self, step=self.step * _RETREAT)

    def onward(self, gradient: Floats, guess: Callable[[Floats], Floats]) -> Self:
        """Move to `trial`, and plan the next step. `guess` turns a gradient into a rough step."""
        fall, step, shares = self.gradient - gradient, gradient.copy(), []
        product = float(fall @ self.step)
        # There is no curvature to remember before the first step, or where rounding hides it.
        memory = (*self.memory, (self.step, fall, product))[-REMEMBERED:] if product > 0 else ()
        for earlier, fall, product in reversed(memory):
            shares.append(earlier @ step / product)
            step -= shares[-1] * fall
        step = guess(step)
        if memory:
            _, fall, product = memory[-1]
            step *= product / (fall @ guess(fall))
        for (earlier, fall, product), share in zip(memory, reversed(shares), strict=True):
            step += (share - fall @ step / product) * earlier
        longest = max(_LONGEST_STEP, np.abs(self.trial).max())
        step *= longest / max(np.abs(step).max(), longest)
        return type(self)(self.trial, step, gradient, memory)
