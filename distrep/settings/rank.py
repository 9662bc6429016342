"""Options of `distrep rank`."""

from typing import Literal

from distrep.settings.base import option
from distrep.settings.classes import columns_of
from distrep.settings.gates import GateSettings
from distrep.settings.reading import LogSettings
from distrep.settings.run import RunSettings


class ScoringSettings(LogSettings):
    """What turns a log into a ranking, whichever method weighs the ratings."""

    harmonize: str | None = option(None, "Harmonize, and measure, this attribute.", "NAME")
    harmonize_by: Literal["quantile", "moments"] = option(
        "quantile", "Match the classes' whole distributions, or their means and deviations."
    )
    lambda_: float = option(0.5, "How much disagreement costs a rater.", "X", gt=0, le=1)
    prior: float | None = option(
        None, "Ratings' worth of pull towards the mean score. Default: estimated.", "M", ge=0
    )

    @property
    def harmonized(self) -> str | None:
        """The key of the harmonized attribute in `attributes`."""
        return "+".join(columns_of(self.harmonize)) if self.harmonize else None

    def named_attributes(self) -> tuple[str, ...]:
        return (self.harmonize, *self.attribute) if self.harmonize else self.attribute


class RankSettings(GateSettings, RunSettings, ScoringSettings):
    method: Literal["weighted", "li", "robust"] = option("weighted", "How ratings are weighted.")
    liked_from: float | None = option(
        None, "The lowest rating or score that counts as good. Default: the mean rating.", "X"
    )
