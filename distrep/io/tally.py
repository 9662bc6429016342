"""The account of every row read: used, or skipped under a named reason."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from distrep.errors import InputError
from distrep.io.arrow import from_texts
from distrep.io.meanings.scale import Extent, Levels, joined_extents, refuse_code_in_bins
from distrep.runtime.storage import Folder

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
        shared = {key: one + other.binned.get(key, Levels()) for key, one in self.binned.items()}
        return Tally(
            self.rows + other.rows,
            dict(sorted((Counter(self.skipped) + Counter(other.skipped)).items())),
            tuple(example for _, some in reasons for example in islice(some, EXAMPLES_PER_REASON)),
            self.ratings + other.ratings,
            {**other.binned, **shared},
            self.seen | other.seen,
            {**other.met, **{key: bits | other.met.get(key, 0) for key, bits in self.met.items()}},
            self.facts | other.facts,
            joined_extents(self.files, other.files),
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

    def check(self, location: str, max_invalid: float) -> None:
        """Refuse an input with too many invalid rows, with no usable one, or with stray codes."""
        for column in sorted({subject for subject, _ in self.facts}):
            refuse_doubtful_marks(f"The column {column!r} of {location}", self.facts_of(column))
        invalid = sum(self.skipped.get(reason, 0) for reason in INVALID)
        rows = self.rows - sum(self.skipped.get(reason, 0) for reason in LEFT_OUT)
        if invalid and invalid / rows > max_invalid:
            first = {example.reason: example for example in reversed(self.examples)}
            causes = "".join(
                f"  {self.skipped[reason]:,} {INVALID[reason]}, as in {without_keys(file)}: "
                f"{cell or text}\n"
                for reason, file, text, cell in sorted(first.values())
            )
            words = {example.cell for example in self.examples if example.reason == "not_a_number"}
            raise InputError(
                f"{invalid:,} of the {rows:,} rows of {location} are invalid, and --max-invalid "
                f"allows a share of {max_invalid:g}.\n{causes}Correct these rows"
                + ", give --unrated if that value means 'not rated'" * (len(words) == 1)
                + (", or raise --max-invalid to set them aside." if invalid < rows else ".")
            )
        if self.rows == sum(self.skipped.values()):
            counts = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())
            cause = f"every row was skipped ({counts})" if counts else "it is empty"
            raise InputError(f"{location} has no usable row: {cause}. Check it and the options.")
        for (name, edges), levels in self.binned.items():
            refuse_code_in_bins(name, edges, levels)


def refuse_doubtful_marks(where: str, facts: set[str]) -> None:
    """The mark of 1.250 or 1,250 is read as a decimal mark, which other values must bear out."""
    has_comma, has_point = "comma" in facts, "point" in facts
    if ("1.250" in facts and has_comma) or ("1,250" in facts and (has_point or not has_comma)):
        raise InputError(
            f"{where} has numbers like {'1,250' if '1,250' in facts else '1.250'}, whose mark "
            "could set apart decimals or thousands. Give --decimal comma or --decimal point."
        )


def masked(text: str) -> str:
    """The shape of a line or a cell, which may be a user's id."""
    return re.sub(r"\d", "9", re.sub(r"[^\d\s,;:|\"'.{}\[\]/+-]", "x", text[:120]))


def without_keys(path: str) -> str:
    """The value in a `key=value` folder may be a user or a class, unless the key is a date."""
    return re.sub(r"(?i)(?<!year)(?<!month)(?<!day)(?<!date)(?<!\bdt)=[^/]*/", "=…/", path)
