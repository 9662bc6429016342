"""Options of harmonization."""

import logging
from typing import Literal

from distrep.io.settings import ClassSettings, columns_of
from distrep.options import option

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
