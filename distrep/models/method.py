"""What a method is, and what it makes of a log."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.models.intervals import Variances
from distrep.models.order import Prior
from distrep.models.passes import Means
from distrep.ranking.settings import ScoringSettings


class Scores(NamedTuple):
    """By item."""

    values: Floats
    counted: Floats
    """How many ratings each score is worth against the prior."""


@dataclass(frozen=True)
class Fit:
    scores: Scores
    reputations: list[Stored]
    """By bucket."""
    changes: list[float]
    """The largest move of a reputation in each iteration."""
    rescore: Callable[[list[Stored]], Scores]
    """The scores that other reputations would give."""
    user_columns: Mapping[str, list[Stored]] = field(default_factory=dict)
    """More columns for `users.parquet`, by bucket."""
    unproven: list[Stored] | None = None
    """By bucket, the accounts that may be throwaways, which harmonization must not lift."""
    prior: Prior | None = None
    variances: Variances | None = None
    """Where a method gives no prior or no variances, they are estimated from the plain means."""


@dataclass(frozen=True)
class Method:
    fit: Callable[[Log, Means, ScoringSettings], Fit]
    """Starts from the items' means under the log's weights, which it must honour."""
    account: str
    """How the fit went, for the report. `{}` stands for the number of iterations."""
    score: str = "A score is the mean of an item’s ratings, weighted by reputation."
    prior_mean: str = "{}"
    """What the prior pulls a score towards. `{}` stands for g."""
