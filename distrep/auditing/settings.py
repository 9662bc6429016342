"""Options of `distrep audit`."""

from typing import Self

from pydantic import model_validator

from distrep.io.settings import PredictionSettings
from distrep.options import option
from distrep.runtime.settings import RunSettings


class AuditSettings(RunSettings, PredictionSettings):
    favorable: int = option(1, "The prediction that is good for the person.", "0|1", ge=0, le=1)

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if self.prediction is None:
            raise ValueError("There is no prediction to audit. Name its column with --prediction.")
        if not self.attribute:
            raise ValueError("There are no classes to compare. Name a column with --attribute.")
        return self
