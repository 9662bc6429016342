"""Options of `distrep suspects`."""

from distrep.io.settings import LogSettings
from distrep.options import option
from distrep.runtime.settings import RunSettings
from distrep.screening.settings import ScreenSettings


class SuspectsSettings(RunSettings, ScreenSettings, LogSettings):
    min_suspicion: float = option(
        0.6, "List accounts from this suspicion up. 0 lists every lead.", "X", ge=0, le=1
    )

    def named_attributes(self) -> tuple[str, ...]:
        """Nobody is suspected for their class."""
        return self.screening_attributes
