"""How the classes of a log's raters compare."""

from typing import Literal

from pydantic import Field, computed_field

from distrep.classes import UNKNOWN
from distrep.fairness.results import Completeness, Service
from distrep.runtime.records import Record

Step = Literal["weights", "age", "caps", "reputation", "harmonization"]
"""What sets the weight of a rating, in the order in which a run applies them."""


class Spread(Record):
    """The reputations of one class."""

    mean: float
    std: float | None
    percentiles: dict[str, float]
    """At 5, 25, 50, 75 and 95. Each is blurred so that it is no single rater's reputation."""
    weight_share: float
    """The class's part of the weight of all ratings."""


class RaterClass(Record):
    """`before` is `None` for an `(other)` or `(unknown)` under the minimum size."""

    name: str = Field(alias="class")
    users: int
    rating_share: float | None
    before: Spread | None
    after: Spread | None
    unproven: int | None = None
    """Under `robust`, its accounts that are discounted for having a short history."""
    capped_share: float | None = None
    """The part of its weight that caps remove, over all accounts that declare the class."""


class Say(Record):
    """What the steps of a run do to the weight of the accounts that declare one class."""

    name: str = Field(alias="class")
    capped_share: float
    steps: dict[Step, float]
    """The factor by which each step multiplies its weight, against that of the other classes."""
    taken_by: Step | None
    """The step before reputation that is shown to take noticeably more from it than from them."""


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

    @property
    def published(self) -> Gap:
        return self.after or self.before


class PairCounts(Record):
    """All the pairs of an attribute, and how many of them differ in reputation at the 5% level."""

    total: int
    before: int
    after: int | None


class ClassOffset(Record):
    """How much higher a class rates the same items, on the log's own scale."""

    name: str = Field(alias="class")
    offset: float
    """Against the average rater."""
    offset_interval: tuple[float, float]
    gap: float
    """Against the largest class, which has no interval or p-value for it."""
    gap_interval: tuple[float, float] | None
    p_adjusted: float | None


class DivisiveItem(Record):
    item: str
    title: str | None
    name: str = Field(alias="class")
    difference: float
    """How much higher the class rates the item than the other classes do, beyond their offsets."""
    p_adjusted: float


class Opinions(Record):
    """What the classes of an attribute see differently."""

    shared_items: int
    """Of the items examined, those that two or more classes rated."""
    largest_class: str
    offsets: list[ClassOffset]
    searched: int
    """How many combinations of an item and a class had enough raters to be tested."""
    divisive_count: int
    divisive: list[DivisiveItem]
    """The most divisive of the `divisive_count` items."""


class RaterAttribute(Record):
    classes: list[RaterClass]
    pairs: list[Pair]
    conflicting_users: int
    """Users given more than one class, and so counted as `(unknown)`."""
    completeness: Completeness
    service: Service | None = None
    """The ranking audit: how often the scores agree with each class. Only ratings have one."""
    all_pairs: PairCounts | None = None
    """Given only where there are too many pairs for `pairs` to list them all."""
    opinions: Opinions | None = None
    """`None` if no two classes have enough raters on the same items."""
    say: list[Say] = Field(default_factory=list)

    @property
    def known_users(self) -> int:
        return sum(one.users for one in self.classes if one.name != UNKNOWN)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def coverage(self) -> float:
        """The share of raters whose class is known."""
        return self.known_users / sum(one.users for one in self.classes)


class Harmonization(Record):
    attribute: str
    by: str
    clipped: int
    std_set_by: str | None
    """With `moments`, the class whose deviation all the others are given."""
    unproven: int = 0
    """Accounts that `robust` discounts for a short history, and that were not lifted."""
