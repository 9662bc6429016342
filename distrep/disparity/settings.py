"""Options of harmonization, and of the gates on how many raters have a known class."""

import logging
from typing import Literal

from distrep.io.settings import ClassSettings, columns_of
from distrep.options import Settings, option

logger = logging.getLogger(__name__)


class HarmonizeSettings(ClassSettings):
    heading = "Classes"

    harmonize: str | None = option(None, "Harmonize, and measure, this attribute.", "NAME")
    harmonize_by: Literal["quantile", "moments"] = option(
        "quantile", "Match the classes' whole distributions, or their means and deviations."
    )

    @property
    def harmonized(self) -> str | None:
        """The key of the harmonized attribute in `attributes`."""
        return "+".join(columns_of(self.harmonize)) if self.harmonize else None

    def warn_if_idle(self) -> None:
        if "harmonize_by" in self.model_fields_set and not self.harmonize:
            logger.warning("--harmonize-by has no effect without --harmonize NAME")

    def named_attributes(self) -> tuple[str, ...]:
        return (self.harmonize, *self.attribute) if self.harmonize else self.attribute


class CoverageSettings(Settings):
    heading = "Gates"

    min_coverage: float = option(
        0.1,
        "Gate: the least share of raters whose class must be known to harmonize.",
        "SHARE",
        ge=0,
        le=1,
    )
    max_coverage_fall: float = option(
        0.2,
        "Gate: the most that the raters with a known class may fall since the last run.",
        "SHARE",
        ge=0,
        le=1,
    )
