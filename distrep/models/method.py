"""What a method for ratings is, and what it makes of a log."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored
from distrep.models.intervals import Variances
from distrep.models.loop import REPUTATION, Fitted
from distrep.models.means import Means
from distrep.models.order import Prior
from distrep.models.results import Convergence


class Options(NamedTuple):
    """The settings that a method may heed."""

    lambda_: float
    is_harmonized: bool


class Scores(NamedTuple):
    """By item."""

    values: Floats
    counted: Floats
    """How many ratings each score is worth against the prior."""


Rescore = Callable[[list[Stored]], Scores]
"""The scores that other reputations would give."""


@dataclass(frozen=True)
class Fit:
    scores: Scores
    rescore: Rescore
    convergence: Convergence
    reputations: list[Stored]
    """By bucket."""
    user_columns: Mapping[str, list[Stored]]
    """More columns for `users.parquet`, by bucket."""
    unproven: list[Stored] | None = None
    """By bucket, the accounts that may be throwaways, which harmonization must not lift."""
    prior: Prior | None = None
    variances: Variances | None = None
    """Where a method gives no prior or no variances, they are estimated from the plain means."""

    @classmethod
    def of(cls, fitted: Fitted[Any], scores: Scores, rescore: Rescore, **more: Any) -> Self:
        """Every column that the last pass kept is published."""
        columns = dict(fitted.columns)
        return cls(scores, rescore, fitted.convergence, columns.pop(REPUTATION), columns, **more)


@dataclass(frozen=True)
class Method:
    fit: Callable[[Log, Means, Options], Fit]
    """Starts from the items' means under the log's weights, which it must honour."""
    account: str
    """How the fit went, for the report. `{}` stands for the number of iterations."""
    score: str = "A score is the mean of an item’s ratings, weighted by reputation."
    prior_mean: str = "{}"
    """What the prior pulls a score towards. `{}` stands for g."""
    uses_lambda: bool = False
    gives_reasons: bool = False
    """Whether `users.parquet` says why a rater is of little use, which takes one more pass."""
