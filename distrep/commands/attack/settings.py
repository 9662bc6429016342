"""Options of `distrep attack`."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from distrep.models.registry import MethodName
from distrep.options import as_flat_list, option
from distrep.ranking.settings import ScoringSettings
from distrep.runtime.settings import RunSettings

Attack = Literal["one-off", "love-hate", "random", "camouflage", "brigade", "framing", "seeding"]
Direction = Literal["bomb", "boost"]
Strength = Literal["extreme", "mild"]
Timing = Literal["burst", "trickle"]
TargetKind = Literal["popular", "thin", "new"]
Profile = Literal["none", "largest", "smallest", "own"]

AT_THE_SCREEN: tuple[Attack, ...] = ("framing", "seeding")
"""These try to make a target's honest raters the incident."""
BY_EXISTING_USERS: tuple[Attack, ...] = ("brigade", *AT_THE_SCREEN)
MOST_SIZE = 10
"""Beyond ten times an item's raters, every method follows the attack."""
_CHOICES = "attack", "direction", "strength", "timing", "targets", "profile"


class AttackSettings(RunSettings, ScoringSettings):
    size: tuple[Annotated[float, Field(gt=0, le=MOST_SIZE)], ...] = option(
        (0.1, 0.3, 0.6), "Accounts for each popular target, as a share of its raters.", "SHARE"
    )
    method: tuple[MethodName, ...] = option(
        get_args(MethodName), "A method to compare with the plain mean.", "NAME"
    )
    attack: tuple[Attack, ...] = option(
        (), "Who attacks: new accounts, a brigade, or users who aim at the screen.", "NAME"
    )
    direction: tuple[Direction, ...] = option((), "Push the targets down, or up.", "NAME")
    strength: tuple[Strength, ...] = option(
        (), "Rate at the end of the scale, or 1.3 deviations from the target's mean.", "NAME"
    )
    timing: tuple[Timing, ...] = option(
        (), "Rate within three days, or over the target's whole life.", "NAME"
    )
    targets: tuple[TargetKind, ...] = option(
        (), "Attack the most rated items, those with 10 to 29 ratings, or a new item.", "NAME"
    )
    profile: tuple[Profile, ...] = option(
        (), "The class that new accounts declare, under --harmonize.", "NAME"
    )
    seed: int = option(0, "Chooses the targets, the accounts and their times.", "N", ge=0)

    _split = field_validator("size", "method", *_CHOICES, mode="before")(as_flat_list)

    @field_validator("size", "method")
    @classmethod
    def _each_once(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if not values:
            raise ValueError("give at least one")
        return tuple(dict.fromkeys(values))

    @model_validator(mode="after")
    def _can_be_tried(self) -> Self:
        if set(self.profile) - {"none"} and not self.harmonize:
            raise ValueError("--profile matters only to harmonization. Give --harmonize NAME too.")
        if set(self.targets) == {"new"} and set(self.direction) == {"bomb"}:
            raise ValueError("A new item has no standing to lose. Give --direction boost.")
        if set(self.targets) == {"new"} and self.attack and set(self.attack) <= {*AT_THE_SCREEN}:
            raise ValueError(
                "A new item has no raters to turn the screen on. Give other --targets."
            )
        return self

    @property
    def chooses_trials(self) -> bool:
        """Whether the options replace the default set of trials."""
        return any(getattr(self, name) for name in _CHOICES)

    def named_attributes(self) -> tuple[str, ...]:
        """Classes matter to an attack only through harmonization and the screen."""
        return ((self.harmonize,) if self.harmonize else ()) + self.screening_attributes
