"""The options that `audit` and `complete` share."""

from distrep.io.settings import PredictionSettings
from distrep.options import option
from distrep.runtime.settings import RunSettings


class OutcomeSettings(RunSettings, PredictionSettings):
    favorable: int | None = option(
        None,
        "The prediction that is good for the person. Default: 1, but an audit of a score needs it.",
        "0|1",
        ge=0,
        le=1,
    )
    weight_column: str | None = option(None, "A weight for each row, as in a survey.", "COL")

    @property
    def favored(self) -> int:
        return 1 if self.favorable is None else self.favorable
