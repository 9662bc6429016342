"""What `distrep attack` finds."""

from functools import cached_property
from typing import TYPE_CHECKING

from distrep.attacks.campaigns import Attack, Direction
from distrep.runtime.records import LogRecord, Record, Summary
from distrep.runtime.run import Run

if TYPE_CHECKING:
    import pandas as pd


class Target(Record):
    """An attacked item, as it stood before the attack."""

    item: str
    title: str | None
    direction: Direction
    ratings: int
    mean: float


class Outcome(Record):
    """What one attack did to one way of scoring."""

    method: str
    """`mean`, `weighted`, `li` or `robust`."""
    harmonized: bool
    score_shift: float
    """The mean absolute shift of the targets' scores, on the rating scale."""
    damage: float | None
    """`score_shift` over the plain mean's: 0 stops everything, 1 is no better than the mean."""
    rank_shift: float
    """The mean number of places that the targets moved."""
    kendall_tau: float | None
    """τ-b between all items' scores with and without the attack."""


class Trial(Record):
    """One attack at one size, in one direction."""

    attack: Attack
    direction: Direction
    size: float
    """New accounts for each target, as a share of its raters."""
    accounts: int
    ratings: int
    outcomes: list[Outcome]


class SizeDamage(Record):
    """Damage at one size, over all attacks and directions."""

    size: float
    geometric_mean: float | None
    worst: float | None


class MethodDamage(Record):
    """The damage to one way of scoring, over all trials and size by size."""

    method: str
    harmonized: bool
    geometric_mean: float | None
    worst: float | None
    by_size: list[SizeDamage]


class AttackSummary(Summary):
    command: str = "attack"
    input: LogRecord
    seed: int
    harmonized_attribute: str | None
    fillers: int
    """How many other items each account rates, except in `one-off`."""
    targets: list[Target]
    methods: list[MethodDamage]
    """The plain mean first, whose damage is 1 by definition."""
    trials: list[Trial]


class AttackResult(Run):
    @cached_property
    def summary(self) -> AttackSummary:
        return AttackSummary.model_validate(self.stored_summary())

    @cached_property
    def outcomes(self) -> "pd.DataFrame":
        """One row for each trial and way of scoring, with the fields of both."""
        import pandas as pd

        return pd.DataFrame(
            trial.model_dump(exclude={"outcomes"}) | outcome.model_dump()
            for trial in self.summary.trials
            for outcome in trial.outcomes
        )
