"""Decodes rows of a rating log, and sets aside those that do not count."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from distrep.errors import InputError
from distrep.io.arrow import Mask, decoded, mask_of
from distrep.io.classes import AttributeReader, ClassColumn, read_classes
from distrep.io.ids import IdType
from distrep.io.numbered_ids import as_digits
from distrep.io.numbers import NumberColumn, NumberFormat
from distrep.io.parts import Request
from distrep.io.scale import Levels
from distrep.io.schema import OTHER_TIME, RATING, TIME
from distrep.io.seams import refuse_second_header
from distrep.io.source import Rows
from distrep.io.tally import Tally
from distrep.io.times import NO_TIME, UNREADABLE, Ticks, TimeFormat, at_time_of_day


@dataclass(frozen=True)
class RatingBatch:
    user: pa.Array
    """Contiguous and without nulls; int64 or string, the same in every batch. So is `item`."""
    item: pa.Array
    columns: dict[str, NDArray]
    """Those of `schema.COLUMNS` that the log has, in every batch alike. They may be read-only."""
    attributes: dict[str, ClassColumn]
    tally: Tally


@dataclass(frozen=True)
class IdReader:
    column: str
    type: IdType
    numbered: bool = False
    """Whether the cells are text that began as whole numbers."""

    def __call__(self, rows: Rows) -> tuple[pa.Array, Mask | None]:
        cells = as_digits(decoded(rows[self.column])) if self.numbered else rows[self.column]
        return self.type.read(cells, rows.file_of(0))


@dataclass(frozen=True)
class RatingDecoder:
    user: IdReader
    item: IdReader
    rating: str
    numbers: NumberFormat
    scale: tuple[float, float] | None
    unrated: float | None
    attributes: tuple[AttributeReader, ...]
    excluded: pa.Array | None = None
    timed: bool = False
    """Whether any part of the log has times. These parts have them if `time` is set."""
    time: tuple[str, TimeFormat] | None = None
    time_of_day: str | None = None
    """Its column, where `time` holds only the date."""
    as_of: int | None = None
    since: int | None = None
    optional: tuple[NumberColumn, ...] = ()
    other_format: TimeFormat | None = None
    ambiguity: str = ""
    """If the order of dates is open, the message for when `other_format` changes the result."""

    @property
    def request(self) -> Request:
        plain = [self.user.column, self.item.column, self.rating, *self._time_columns]
        plain += [reader.column for reader in self.optional]
        coded = [reader.column for reader in self.attributes if reader.column not in plain]
        numbers = {self.rating: pa.float64()} if self.numbers.decimal != "," else {}
        if self.time and self.time[1].parsed_as is not None:
            numbers[self.time[0]] = self.time[1].parsed_as
        return Request(
            tuple(dict.fromkeys(plain + coded)), frozenset(coded), tuple(numbers.items())
        )

    @property
    def _time_columns(self) -> list[str]:
        return [name for name in (self.time and self.time[0], self.time_of_day) if name]

    def __call__(self, rows: Rows) -> RatingBatch:
        user, no_user = self.user(rows)
        item, no_item = self.item(rows)
        rating = self.numbers(rows[self.rating], rows.file_of(0))
        time = self._times(rows, self.time and self.time[1])
        other_time = self._times(rows, self.other_format) if self.ambiguity else None
        shown = [self.item.column, self.rating, *self._time_columns]

        # Rows that the log is to be without come first, so that nothing else counts them.
        if self.excluded is not None:
            rows.skip("excluded_user", mask_of(pc.is_in(user, self.excluded)))
        if time is not None and other_time is not None:
            self._require_same_rows(time, other_time)
        if time is not None and self.as_of is not None:
            rows.skip("after_as_of", time > self.as_of)
        if time is not None and self.since is not None:
            rows.skip("before_since", (time < self.since) & (time > UNREADABLE))
        rows.skip("missing_user", no_user, shown)
        rows.skip("missing_item", no_item, shown)
        empty, not_a_number = rating.faults()
        rows.skip("unrated", empty)
        if self.unrated is not None:
            rows.skip("unrated", rating.values == self.unrated)
        rows.skip("not_a_number", not_a_number, shown)
        refuse_second_header(rows, not_a_number, least=2)
        if self.scale:
            outside = (rating.values < self.scale[0]) | (rating.values > self.scale[1])
            rows.skip("outside_scale", outside, shown)
        if time is not None and self.time and (self.time[1].can_fail or self.time_of_day):
            rows.skip("unreadable_time", time == UNREADABLE, shown)

        optional = {}
        for reader in self.optional:
            optional[reader.name], unusable = reader(rows[reader.column], rows.file_of(0))
            rows.skip("unusable_number", unusable, [reader.column])

        attributes = read_classes(rows, self.attributes)
        ratings = rows.kept(rating.values)
        columns = {RATING.name: ratings.astype(np.float64, copy=False)}
        if time is not None:
            columns[TIME.name] = rows.kept(time)
        if other_time is not None:
            columns[OTHER_TIME.name] = rows.kept(other_time)
        columns |= {name: rows.kept(values) for name, values in optional.items()}
        return RatingBatch(
            user=rows.kept(user),
            item=rows.kept(item),
            columns=columns,
            attributes=attributes,
            tally=replace(rows.tally, ratings=Levels.of(ratings)),
        )

    def _require_same_rows(self, time: Ticks, other: Ticks) -> None:
        differs = (time == UNREADABLE) != (other == UNREADABLE)
        if self.as_of is not None:
            differs |= (time > self.as_of) != (other > self.as_of)
        if differs.any():
            raise InputError(self.ambiguity)

    def _times(self, rows: Rows, read: TimeFormat | None) -> Ticks | None:
        if not self.time or not read:
            return np.full(len(rows.table), NO_TIME) if self.timed else None
        ticks = read(rows[self.time[0]])
        return (
            at_time_of_day(ticks, rows[self.time_of_day], read.unit) if self.time_of_day else ticks
        )
