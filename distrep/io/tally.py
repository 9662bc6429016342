"""The account of every row read: used, or skipped under a named reason."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from distrep.errors import InputError
from distrep.io.arrow import from_texts
from distrep.io.scale import Levels
from distrep.runtime.storage import Folder

EXAMPLES_PER_REASON = 5

LEFT_OUT = ("excluded_user", "after_as_of", "before_since")
"""Rows that the settings treat as never having been in the log."""

INVALID = {
    "ragged_row": "have too many or too few cells, or are malformed",
    "missing_user": "have no user id",
    "missing_item": "have no item id",
    "not_a_number": "have a rating that is not a number (if it means 'not rated', see --unrated)",
    "outside_scale": "have a rating outside --scale",
    "unreadable_time": "have a time that cannot be read",
    "unreadable_attribute": "have a value that is not a number, which --bins cannot cut",
    "missing_prediction": "have no prediction",
    "unreadable_score": "have a score that is not a number",
    "unusable_number": "have a weight or another number that is missing or cannot be used",
}


class Example(NamedTuple):
    """An invalid row. Its text holds no user id."""

    reason: str
    file: str
    text: str


@dataclass(frozen=True)
class Tally:
    """`Tally()` is empty, and `a + b` gives the same sum in any order."""

    rows: int = 0
    skipped: Mapping[str, int] = field(default_factory=dict)
    examples: tuple[Example, ...] = ()
    ratings: Levels = field(default_factory=Levels)
    outcomes: frozenset[tuple[str, str]] = frozenset()
    """In an audit, the values met as `("label", value)` or `("prediction", value)`."""

    @classmethod
    def of_ragged(cls, count: int, file: str, texts: Iterable[str]) -> Self:
        examples = _few(Example("ragged_row", file, text) for text in texts)
        return cls(count, {"ragged_row": count}, examples) if count else cls()

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.rows + other.rows,
            dict(sorted((Counter(self.skipped) + Counter(other.skipped)).items())),
            _few(self.examples + other.examples),
            self.ratings + other.ratings,
            self.outcomes | other.outcomes,
        )

    def save_examples(self, output: Folder) -> None:
        """Keep some of the rows that were set aside as invalid, if any were."""
        if not self.examples:
            return
        names = ["file", "reason", "text"]
        columns = [from_texts(getattr(row, name) for row in self.examples) for name in names]
        with output.create("invalid.parquet") as file:
            pq.write_table(pa.Table.from_arrays(columns, names), file)

    def check(self, location: str, max_invalid: float) -> None:
        """Refuse an input with too many invalid rows, or with no usable one."""
        invalid = sum(self.skipped.get(reason, 0) for reason in INVALID)
        rows = self.rows - sum(self.skipped.get(reason, 0) for reason in LEFT_OUT)
        if invalid and invalid / rows > max_invalid:
            raise InputError(
                f"{invalid:,} of the {rows:,} rows of {location} are invalid, and --max-invalid "
                f"allows a share of {max_invalid:g}.\n{self._describe_invalid()}\n"
                "Correct these rows, or raise --max-invalid to set them aside."
            )
        if self.rows == sum(self.skipped.values()):
            counts = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())
            cause = f"every row was skipped ({counts})" if counts else "it is empty"
            raise InputError(
                f"{location} has no usable row: {cause}. Check the input and the options that "
                "filter it."
            )

    def _describe_invalid(self) -> str:
        first = {example.reason: example for example in reversed(self.examples)}
        return "\n".join(
            f"  {self.skipped[reason]:,} {cause}, as in {first[reason].file}: {first[reason].text}"
            for reason, cause in INVALID.items()
            if reason in first
        )


def _few(examples: Iterable[Example]) -> tuple[Example, ...]:
    kept: dict[str, list[Example]] = {}
    for example in sorted(examples):
        kept.setdefault(example.reason, []).append(example)
    return tuple(example for some in kept.values() for example in some[:EXAMPLES_PER_REASON])
