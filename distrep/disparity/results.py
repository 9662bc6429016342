"""How the classes of a log's raters compare."""

from pydantic import Field

from distrep.auditing.results import Completeness, Service
from distrep.runtime.records import Record


class Spread(Record):
    """The reputations of one class."""

    mean: float
    std: float | None
    percentiles: dict[str, float]
    """At 5, 25, 50, 75 and 95."""
    weight_share: float
    """The class's part of the weight of all ratings."""


class RaterClass(Record):
    """`before` is `None` for an `(other)` or `(unknown)` under the minimum size."""

    name: str = Field(alias="class")
    users: int
    rating_share: float | None
    before: Spread | None
    after: Spread | None


class Gap(Record):
    dr: float
    dr_interval: tuple[float, float] | None
    p: float
    p_adjusted: float
    effect: float
    """The chance that a member of `a` has a higher reputation than one of `b`; 0.5 is even."""


class Pair(Record):
    a: str
    b: str
    before: Gap
    after: Gap | None


class RaterAttribute(Record):
    classes: list[RaterClass]
    pairs: list[Pair]
    conflicting_users: int
    """Users given more than one class, and so counted as `(unknown)`."""
    completeness: Completeness
    service: Service
    """How well the ranking serves each class."""


class Harmonization(Record):
    attribute: str
    by: str
    clipped: int
    std_set_by: str | None
    """With `moments`, the class whose deviation all the others are given."""
