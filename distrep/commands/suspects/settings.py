"""Options of `distrep suspects`."""

from distrep.io.settings import LogSettings
from distrep.runtime.settings import RunSettings
from distrep.screening.settings import ScreenSettings


class SuspectsSettings(RunSettings, ScreenSettings, LogSettings):
    def named_attributes(self) -> tuple[str, ...]:
        """Nobody is suspected for their class."""
        return ()
