"""Climbs to the maximum of a smooth function by L-BFGS (Nocedal 1980), one pass for each trial.

A library's optimizer would own the loop and call the function. Here the fit loop owns the passes,
so this only says where to look next.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from distrep.arrays import Floats

REMEMBERED = 5
"""Steps that shape the next one. Each holds two vectors, and more of them save few passes."""
# Curvature says little about log-odds that are further away than this.
_LONGEST_STEP = 2.0
# A step that went downhill is tried again at this share of its length.
_RETREAT = 0.3
# A log-likelihood of millions of terms can be off by this share of itself, or by this much where
# its terms nearly cancel.
_RELATIVE_ROUNDING, _ROUNDING = 1e-12, 1e-6

_Memory = tuple[tuple[Floats, Floats, float], ...]
"""Earlier steps, each with the fall of the gradient along it, and the product of the two."""


@dataclass(frozen=True)
class Ascent:
    origin: Floats
    step: Floats
    height: float = -np.inf
    gradient: Floats | None = None
    """This and `height` are those at `origin`, once that has been tried."""
    memory: _Memory = ()

    @classmethod
    def at(cls, start: Floats) -> Self:
        return cls(start, np.zeros(len(start)))

    @property
    def trial(self) -> Floats:
        """Where the function is to be measured next."""
        return self.origin + self.step

    def accepts(self, height: float) -> bool:
        return height >= self.height - _RELATIVE_ROUNDING * abs(self.height) - _ROUNDING

    def shortened(self) -> Self:
        return replace(self, step=self.step * _RETREAT)

    def onward(self, height: float, gradient: Floats, guess: Callable[[Floats], Floats]) -> Self:
        """Move to `trial`, and plan the next step. `guess` turns a gradient into a rough step."""
        step, shares, memory = gradient.copy(), [], self._memory_with(gradient)
        for earlier, fall, product in reversed(memory):
            shares.append(earlier @ step / product)
            step -= shares[-1] * fall
        step = guess(step)
        if memory:
            _, fall, product = memory[-1]
            step *= product / (fall @ guess(fall))
        for (earlier, fall, product), share in zip(memory, reversed(shares), strict=True):
            step += (share - fall @ step / product) * earlier
        step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        return type(self)(self.trial, step, height, gradient, memory)

    def _memory_with(self, gradient: Floats) -> _Memory:
        """With the curvature along the latest step, which the gradient at its end shows."""
        if self.gradient is None:
            return ()
        fall = self.gradient - gradient
        if (product := float(fall @ self.step)) <= 0:
            return ()  # The function is not concave here, so start afresh.
        return (*self.memory, (self.step, fall, product))[-REMEMBERED:]
