"""Options of `distrep evaluate`."""

from typing import Any, get_args

from pydantic import field_validator

from distrep.models.registry import MethodName
from distrep.options import Input, as_flat_list, option
from distrep.ranking.settings import ScoringSettings
from distrep.runtime.settings import RunSettings


class EvaluateSettings(RunSettings, ScoringSettings):
    method: tuple[MethodName, ...] = option(
        get_args(MethodName), "A method to compare with the two averages.", "NAME", min_length=1
    )
    truth: Input = option(None, "Items' known values, in columns `item` and `truth`.", "FILE")
    splits: int = option(6, "How many times to split the users.", "N", ge=4, le=1000)
    fit_share: float = option(
        0.25, "The share of users that each method is fitted to.", "SHARE", ge=0.001, le=0.25
    )
    seed: int = option(0, "Chooses the splits.", "N", ge=0)

    @field_validator("method", mode="before")
    @classmethod
    def _each_once(cls, value: Any) -> Any:
        names = as_flat_list(value)
        return [name for place, name in enumerate(names) if name not in names[:place]]

    def named_attributes(self) -> tuple[str, ...]:
        """Classes matter to accuracy only through harmonization and the screen."""
        return ((self.harmonize,) if self.harmonize else ()) + self.screening_attributes
