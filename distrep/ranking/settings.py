"""Options of the commands that score a log of ratings, and of those that publish a ranking."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from distrep.disparity.settings import HarmonizeSettings
from distrep.io.settings import LogSettings
from distrep.options import Settings, option
from distrep.outputs.settings import AgeGate, ClassGates, ShrinkGate
from distrep.runtime.settings import Seconds
from distrep.screening.settings import ScreenSettings


def _unambiguous(value: Any) -> Any:
    """Read as seconds or minutes, `365` or `6m` would leave next to no rating any weight."""
    given = re.fullmatch(r"(?i)([\d.]+) *(m?)", str(value).strip())
    if given and (given[2] or float(given[1]) < 86_400):
        raise ValueError("give it a clear unit, as in 180d, 12h or 30minutes")
    return value


HalfLife = Annotated[Seconds, BeforeValidator(_unambiguous)]


class PlaceSettings(Settings):
    heading = "Scoring"

    min_ratings: int = option(0, "Give no rank to items with fewer ratings.", "N", ge=0)
    listed_only: bool = option(False, "Give no rank to items that --items lacks.")


class GateSettings(ClassGates, AgeGate, ShrinkGate):
    heading = "Gates"

    max_churn: float | None = option(
        None, "Gate: the most of the last run's top items that may drop out.", "SHARE", ge=0, le=1
    )
    churn_top: int = option(100, "How many top items --max-churn watches.", "N", ge=1)


class ScoringSettings(ScreenSettings, HarmonizeSettings, LogSettings):
    """What turns a log into a ranking, whichever method weighs the ratings."""

    heading = "Scoring"

    lambda_: float = option(0.5, "How much disagreement costs a rater.", "X", gt=0, le=1)
    prior: float | None = option(
        None, "Ratings' worth of pull towards the mean score. Default: estimated.", "M", ge=0
    )

    half_life: HalfLife | None = option(
        None, "Halve a rating's weight at this age, such as 365d.", "TIME", gt=0
    )

    @property
    def halvings_per_second(self) -> float:
        return 1 / self.half_life if self.half_life else 0.0

    @property
    def needs_dates(self) -> bool:
        return self.half_life is not None

    def named_attributes(self) -> tuple[str, ...]:
        return (*super().named_attributes(), *self.screening_attributes)
