"""Options of `distrep complete`."""

from typing import Literal, Self

from pydantic import field_validator, model_validator

from distrep.fairness.cases.settings import OutcomeSettings
from distrep.io.settings import columns_of
from distrep.options import Repeated, as_flat_list, option


class CompleteSettings(OutcomeSettings):
    train: Repeated = option(
        (), "Retrain on these columns at each step, and measure on held-out rows.", "FEATURE,..."
    )
    seed: int = option(
        0, "Decides which rows start, are held out and are copied.", "N", ge=0, lt=2**31
    )

    @field_validator("train")
    @classmethod
    def _split_features(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(as_flat_list(entries))

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if not self.attribute:
            raise ValueError("There are no classes to complete. Name a column with --attribute.")
        if self.train and self.label is None:
            raise ValueError("--train needs the true outcome. Name its column with --label.")
        if self.prediction is None and self.label is None:
            raise ValueError("There is no outcome. Name a column with --prediction or --label.")
        return self

    def named_attributes(self) -> tuple[str, ...]:
        return (self.crossing,)

    @property
    def crossing(self) -> str:
        """One table is completed, so several attributes are crossed."""
        return "+".join(columns_of("+".join(self.attribute)))

    @property
    def outcome(self) -> Literal["prediction", "label"]:
        return "label" if self.train or self.prediction is None else "prediction"
