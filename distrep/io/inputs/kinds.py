"""What a log declares of itself, and the declaration of ratings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats.source import Rows
from distrep.io.meanings.columns import Columns
from distrep.io.meanings.numbers import GradeReader
from distrep.io.meanings.scale import read_scale, refuse_two_scales
from distrep.io.schema import RATING
from distrep.io.settings import LogSettings
from distrep.io.tally import Tally


class ValueReader:
    """Reads what a row says of its items, in the parts of a log that share one layout."""

    coded: tuple[str, ...] = ()
    """Its columns with few distinct values, which are best read as dictionaries."""

    def __init__(self, columns: Columns, found: Mapping[str, str], settings: Any) -> None:
        """`found` names the column taken for each meaning."""

    def __call__(self, rows: Rows, user: pa.Array, items: Sequence[pa.Array]) -> dict[str, Any]:
        """Columns of `schema` for all of `rows`: arrays, or a `ClassColumn` for a category.

        Rows that cannot be used are set aside with `rows.skip`.
        """
        raise NotImplementedError

    def scale(self, tally: Tally, location: str, columns: Collection[str]) -> tuple[float, float]:
        """The range of the `RATING` column, once all rows are read from these `columns`."""
        return 0.0, 1.0


@dataclass(frozen=True)
class LogKind:
    noun: str
    """What one row is. Its plural names the setting that holds the inputs."""
    meanings: tuple[str, ...]
    """Its columns beside the time, in the order of a file with no header. Each has usual names,
    and a setting `<meaning>_column`."""
    reader: type[ValueReader]
    optional: Collection[str] = ()
    items: tuple[tuple[str, ...], ...] = (("item",),)
    """The meanings that hold item ids: the first of these choices that the log has whole."""
    key: tuple[str, ...] = ("user", "item")
    """Rows that agree in these are repeats. With no key, every row counts."""
    grouped_by: Literal["user", "item"] = "user"
    """Whose rows lie together in the blocks. The other ids are numbered, and must fit in memory."""

    @property
    def plural(self) -> str:
        return f"{self.noun}s"

    def items_in(self, found: Collection[str]) -> tuple[str, ...]:
        return next((choice for choice in self.items if set(choice) <= set(found)), ())


class RatingReader(ValueReader):
    def __init__(self, columns: Columns, found: Mapping[str, str], settings: LogSettings) -> None:
        self.numbers = GradeReader(columns, found["rating"], settings.decimal, settings.unrated)
        self.limits, self.has_unrated = settings.scale, bool(settings.unrated)
        words, share = self.numbers.words(columns)
        if share == 1:
            raise InputError(
                f"{self.numbers.where} holds {words[0]!r}, where a rating is expected. "
                f"{columns.first_row()} Each row must hold a user, an item and a rating that is "
                "a plain number. For categories, use `distrep label`."
            )

    def scale(self, tally: Tally, location: str, columns: Collection[str]) -> tuple[float, float]:
        facts, levels = set[str]().union(*map(tally.facts_of, columns)), tally.ratings
        tops = sorted(fact for fact in facts if fact.startswith("out of"))
        if len(tops) > 1 or (tops and levels.highest > int(tops[0].split()[-1])):
            raise InputError(
                f"{location} has ratings {' and '.join(tops[:3])}, and up to {levels.highest:g}. "
                "Convert them to one scale."
            )
        if "yes" in facts and not levels.counts.keys() <= {0, 1}:
            raise InputError(
                f"{location} has words such as yes or no among ratings other than 0 and 1. If a "
                "word means 'not rated', give it with --unrated. Otherwise convert it."
            )
        if self.limits or "yes" in facts:
            return self.limits or (0.0, 1.0)
        scale = read_scale(levels, location, self.has_unrated)
        refuse_two_scales(tally.files)
        return scale

    def __call__(self, rows: Rows, user: pa.Array, items: Sequence[pa.Array]) -> dict[str, Any]:
        rating, column = self.numbers(rows), self.numbers.column
        if not np.isfinite(rating).all():
            rows.skip("unrated", np.isnan(rating))
            # If nearly all user ids are numbers, a word here is no user id and may be shown.
            is_numbered = arrow.matches(arrow.as_text(user[:1000]), r"\d+").mean() > 0.9
            rows.skip("not_a_number", np.isinf(rating), column, words=is_numbered)
        if self.limits:
            low, high = self.limits
            rows.skip("outside_scale", (rating < low) | (rating > high), column)
        return {RATING.name: rating}


RATINGS = LogKind("rating", ("user", "item", "rating"), RatingReader)
