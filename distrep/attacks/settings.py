"""Options of `distrep attack`."""

from typing import Annotated, Any, get_args

from pydantic import Field, field_validator

from distrep.options import as_list, option, split_commas
from distrep.ranking.methods.registry import MethodName
from distrep.ranking.settings import ScoringSettings
from distrep.runtime.settings import RunSettings

MOST_SIZE = 10


class AttackSettings(RunSettings, ScoringSettings):
    size: tuple[Annotated[float, Field(gt=0, le=MOST_SIZE)], ...] = option(
        (0.1, 0.3, 0.6), "New accounts for each target, as a share of its raters.", "SHARE"
    )
    method: tuple[MethodName, ...] = option(
        get_args(MethodName), "A method to compare with the plain mean.", "NAME"
    )
    seed: int = option(0, "Chooses the targets and the fillers.", "N", ge=0)

    @field_validator("size", "method", mode="before")
    @classmethod
    def _parse_list(cls, value: Any) -> Any:
        return [part for entry in as_list(value) for part in as_list(split_commas(entry))]

    @field_validator("size", "method")
    @classmethod
    def _each_once(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if not values:
            raise ValueError("give at least one")
        return tuple(dict.fromkeys(values))

    def named_attributes(self) -> tuple[str, ...]:
        """Classes matter to an attack only through harmonization."""
        return (self.harmonize,) if self.harmonize else ()
