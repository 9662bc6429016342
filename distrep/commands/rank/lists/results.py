"""What a summary holds of `lists.parquet`."""

from typing import Literal

from distrep.runtime.records import Record


class ListLeader(Record):
    item: str
    title: str | None
    rank_score: float
    overall_rank: int


class ListPreview(Record):
    name: str
    items: int
    top: list[ListLeader]


class Lists(Record):
    """The lists that one `--lists-by` made."""

    kind: Literal["category", "class"]
    count: int
    """A class that has too few raters on every item has no list."""
    rows: int
    prior: float | None = None
    """For classes, the ratings' worth of pull towards everyone's ranking."""
    longest: list[ListPreview]
    """The first items of the longest lists."""
