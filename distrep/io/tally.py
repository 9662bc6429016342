"""The account of every row read: used, or skipped under a named reason."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import add, or_
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distrep.io.arrow import from_texts
from distrep.runtime.storage import Folder

K = TypeVar("K")
V = TypeVar("V")
EXAMPLES_PER_REASON = 5
"""Enough to show a pattern."""
LEFT_OUT = (
    "excluded_user",
    "excluded_item",
    "excluded_rating",
    "filtered_out",
    "after_as_of",
    "before_since",
)
"""Rows that the settings treat as never having been in the log."""
INVALID = {
    "ragged_row": "have too many or too few cells, or are malformed",
    "missing_user": "have no user id",
    "missing_item": "have no item id",
    "not_a_number": "have a rating that is not a number",
    "outside_scale": "have a rating outside --scale",
    "self_comparison": "compare an item with itself",
    "unknown_outcome": "have a winner that is no side, tie or item of the row (see --outcomes)",
    "unreadable_time": "have a time that cannot be read (--time-column none ignores times)",
    "unreadable_attribute": "have a value that is not a number, which --bins cannot cut",
    "missing_prediction": "have no prediction",
    "unreadable_score": "have a score that is not a number",
    "unusable_number": "have a weight or another number that cannot be used",
}
_FEW_LEVELS = 12
"""Up to this many, comparing with each level is quicker than a histogram."""
_STRIDE = 1 << 17
"""This many ratings stay in the processor's cache."""

Extent = tuple[int, float, float]
"""The number of a file's ratings, the lowest and the highest."""


@dataclass(frozen=True)
class Levels:
    """The exact extremes of some ratings, and their counts to eight significant bits."""

    lowest: float = math.inf
    highest: float = -math.inf
    counts: Mapping[float, int] = field(default_factory=dict)

    @classmethod
    def of(cls, ratings: np.ndarray) -> Self:
        if not len(ratings):
            return cls()
        counts: Counter[int] = Counter()
        for start in range(0, len(ratings), _STRIDE):
            with np.errstate(over="ignore"):
                single = ratings[start : start + _STRIDE].astype(np.float32, copy=False)
            counts.update(_count((single.view(np.uint32) >> 16).astype(np.uint16), list(counts)))
        levels: dict[float, int] = {}
        for top_bits, count in counts.items():  # Both zeros become one level.
            level = float(np.uint32(top_bits << 16).view(np.float32))
            levels[level] = levels.get(level, 0) + count
        return cls(float(ratings.min()), float(ratings.max()), levels)

    def __add__(self, other: "Levels") -> "Levels":
        counts = _joined(self.counts, other.counts, add)
        return Levels(min(self.lowest, other.lowest), max(self.highest, other.highest), counts)


def _count(keys: np.ndarray, expected: list[int]) -> dict[int, int]:
    """Comparing with each of a few expected keys is three times as fast as a histogram."""
    if len(expected) <= _FEW_LEVELS:
        counts = {key: int(np.count_nonzero(keys == key)) for key in expected}
        if sum(counts.values()) == len(keys):
            return counts
    found = np.bincount(keys)
    met = np.flatnonzero(found > 0)
    return dict(zip(met.tolist(), found[met].tolist(), strict=True))


class Example(NamedTuple):
    reason: str
    file: str
    text: str
    """What is saved, which holds no user id and no class."""
    cell: str = ""
    """The cell at fault, which only an error message shows."""


@dataclass(frozen=True)
class Tally:
    """`Tally()` is empty, and `a + b` gives the same sum in any order."""

    rows: int = 0
    skipped: Mapping[str, int] = field(default_factory=dict)
    examples: tuple[Example, ...] = ()
    ratings: Levels = field(default_factory=Levels)
    binned: Mapping[tuple[str, tuple[float, ...]], Levels] = field(default_factory=dict)
    """The numbers of each attribute that is cut, by its name and edges."""
    seen: frozenset[tuple[str, Any]] = frozenset()
    """In an audit, the outcomes met in each role, and the types met in each column."""
    met: Mapping[str, int] = field(default_factory=dict)
    """For each list or condition, bits that say which of its entries the rows held."""
    facts: frozenset[tuple[str, str]] = frozenset()
    """For each column or meaning, the ways of writing that were met. A sample may lack some."""
    files: Mapping[str, Extent] = field(default_factory=dict)

    def __add__(self, other: "Tally") -> "Tally":
        reasons = groupby(sorted(self.examples + other.examples), lambda example: example.reason)
        return Tally(
            self.rows + other.rows,
            dict(sorted((Counter(self.skipped) + Counter(other.skipped)).items())),
            tuple(example for _, some in reasons for example in islice(some, EXAMPLES_PER_REASON)),
            self.ratings + other.ratings,
            _joined(self.binned, other.binned, add),
            self.seen | other.seen,
            _joined(self.met, other.met, or_),
            self.facts | other.facts,
            _joined(self.files, other.files, _spanning),
        )

    def facts_of(self, subject: str) -> set[str]:
        return {fact for one, fact in self.facts if one == subject}

    def save_examples(self, output: Folder) -> None:
        """Keep some of the rows that were set aside as invalid, if any were."""
        if self.examples:
            rows = [(without_keys(row.file), row.reason, row.text) for row in self.examples]
            columns = list(map(from_texts, zip(*rows, strict=True)))
            with output.create("invalid.parquet") as file:
                pq.write_table(pa.Table.from_arrays(columns, ["file", "reason", "text"]), file)


def _joined(one: Mapping[K, V], other: Mapping[K, V], join: Callable[[V, V], V]) -> dict[K, V]:
    return {**one, **other} | {key: join(one[key], other[key]) for key in one.keys() & other.keys()}


def _spanning(one: Extent, other: Extent) -> Extent:
    return one[0] + other[0], min(one[1], other[1]), max(one[2], other[2])


def masked(text: str) -> str:
    """The shape of a line or a cell, which may be a user's id."""
    return re.sub(r"\d", "9", re.sub(r"[^\d\s,;:|\"'.{}\[\]/+-]", "x", text[:120]))


def without_keys(path: str) -> str:
    """The value in a `key=value` folder may be a user or a class, unless the key is a date."""
    return re.sub(r"(?i)(?<!year)(?<!month)(?<!day)(?<!date)(?<!\bdt)=[^/]*/", "=…/", path)
