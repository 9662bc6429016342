"""What `distrep attack` finds."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from distrep.commands.attack.settings import (
    Attack,
    Direction,
    Profile,
    Strength,
    TargetKind,
    Timing,
)
from distrep.runtime.records import LogRecord, Record, Summary
from distrep.runtime.run import Result

if TYPE_CHECKING:
    import pandas as pd


class Target(Record):
    """An attacked item, as it stood before the attack."""

    item: str
    title: str | None
    direction: Direction
    ratings: int
    mean: float
    kind: TargetKind = "popular"


class Shift(Record):
    """How far an attack moved one ranking."""

    score_shift: float
    """The mean absolute shift of the targets' scores, on the rating scale. For a new item, how far
    its rank score lies from the mean score."""
    damage: float | None
    """`score_shift` over the plain mean's: 0 stops everything, 1 is no better than the mean."""
    rank_shift: float
    """The mean number of places that the targets moved."""
    kendall_tau: float | None
    """τ-b between all items' scores with and without the attack."""
    best_rank: int | None = None
    """The best rank of any target after the attack."""


class Outcome(Shift):
    """What one attack did to one method without the screen, and with it."""

    method: str
    """`mean`, or a name that `--method` takes."""
    harmonized: bool
    screened: Shift | None = None
    """`None` for the plain mean, and under `--screen off`."""
    excess: float | None = None
    """The most that a target's score moves with the screen, less 1.6 times its move without, as a
    share of the scale. The screen's bound is 0.05. `None` with `screened`, and for a new item."""


class Trial(Record):
    """One attack at one size, in one direction."""

    attack: Attack
    direction: Direction
    size: float | None
    """Accounts for each popular target, as a share of its raters. `None` for other targets."""
    strength: Strength = "extreme"
    timing: Timing | None = None
    """`None` if the log has no dates."""
    targets: TargetKind = "popular"
    profile: Profile = "none"
    accounts: int
    ratings: int
    outcomes: list[Outcome]
    """In the order of the summary's `methods`."""


class SizeDamage(Record):
    """Damage over the trials of one size."""

    size: float
    geometric_mean: float | None
    worst: float | None


class Damage(Record):
    """Damage over all trials, and size by size."""

    geometric_mean: float | None
    worst: float | None
    worst_trial: int | None = None
    """Its place in `trials`."""
    by_size: list[SizeDamage]


class MethodDamage(Damage):
    """The damage to one method without the screen, and with it."""

    method: str
    harmonized: bool
    screened: Damage | None = None


class AttackSummary(Summary):
    command: str = "attack"
    input: LogRecord
    seed: int
    harmonized_attribute: str | None
    screen: str = "off"
    """The setting of `--screen`."""
    fillers: int
    """How many other items each new account rates, except in `one-off`."""
    targets: list[Target]
    methods: list[MethodDamage]
    """The plain mean first, whose damage is 1 by definition."""
    trials: list[Trial]


class AttackResult(Result[AttackSummary]):
    @cached_property
    def outcomes(self) -> "pd.DataFrame":
        """One row for each trial and method. Columns that begin `screened_` are with the screen."""
        import pandas as pd

        return pd.DataFrame(
            trial.model_dump(exclude={"outcomes"}) | _flat(outcome)
            for trial in self.summary.trials
            for outcome in trial.outcomes
        )


def _flat(outcome: Outcome) -> dict[str, Any]:
    screened = outcome.screened.model_dump() if outcome.screened else {}
    columns = {f"screened_{name}": screened.get(name) for name in Shift.model_fields}
    return outcome.model_dump(exclude={"screened"}) | columns
