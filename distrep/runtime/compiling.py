"""Says so when Numba compiles, which makes the first run after installing slow."""

import logging

from numba.core.event import Event, Listener

logger = logging.getLogger(__name__)


class CompileNotice(Listener):
    """Numba sends no `numba:compile` event for a kernel that it finds in its cache."""

    def __init__(self) -> None:
        self._given = False

    def on_start(self, event: Event) -> None:
        if not self._given:
            self._given = True
            logger.info("Compiling kernels for this machine. Later runs reuse them.")

    def on_end(self, event: Event) -> None:
        pass
