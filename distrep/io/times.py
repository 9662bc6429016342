"""Puts every way of writing a time on one axis. No zone means UTC."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from distrep.errors import InputError
from distrep.io.arrow import (
    decoded,
    distinct,
    filled,
    from_texts,
    is_bytes,
    is_text,
    mask_of,
    null_where,
    value_type,
)
from distrep.io.numbers import NO_VALUE, NumberFormat, as_text
from distrep.io.schema import NO_TIME
from distrep.io.time_text import DAY_AND_MONTH, parse_moment, with_year_last

UNREADABLE = NO_TIME + 1
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
TIME_OF_DAY = (
    r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d):?(?P<second>[0-5]\d(?:\.\d+)?)?"
    r" ?(?P<half>[ap]m)?"
)
_LAST = np.iinfo(np.int64).max
_EPOCH_SECONDS_END = 10**11
"""The year 5138. A larger number counts something finer, from 1973 on."""
_SPREADSHEET_1970 = 25569

Ticks = NDArray[np.int64]
Order = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class TimeFormat:
    unit: str
    order: Order | None = None
    """`None` if the rows sampled had no date that needs one."""
    compact: bool = False
    """Whether numbers are dates such as 20250304, and not epoch times."""
    days: bool = False
    """Whether numbers count days as spreadsheets do."""
    parsed_as: pa.DataType | None = None
    """A type that the first rows fit, and so a text parser may try for."""
    can_fail: bool = True
    dated: bool = False
    """Whether dates are written out, so that a five-digit number is one that lost its format."""

    def __call__(self, column: pa.Array) -> Ticks:
        """`NO_TIME` where there is none, and `UNREADABLE` where it is no time."""
        kind = value_type(column.type)
        if self.compact or is_text(kind) or is_bytes(kind) or pa.types.is_decimal(kind):
            return self._of_text(column)
        column = decoded(column)
        if self.days or (self.dated and pa.types.is_integer(kind)):
            return self._of_fractions(filled(column.cast(pa.float64(), safe=False), np.nan))
        if pa.types.is_integer(kind):
            return self._of_epochs(filled(column.cast(pa.int64(), safe=False), NO_TIME))
        if pa.types.is_floating(kind):
            return self._of_fractions(filled(column.cast(pa.float64()), np.nan))
        if not pa.types.is_timestamp(kind):
            column = column.cast(pa.timestamp("s"))
        return rescaled(filled(column, NO_TIME), column.type.unit, self.unit)

    def _of_epochs(self, counts: Ticks) -> Ticks:
        """Each number's size tells its unit, so files and even rows may differ."""
        if not len(counts):
            return counts
        low, high = int(counts.min()), int(counts.max())
        if low >= 0 and (unit := epoch_unit(low)) == epoch_unit(high):
            return rescaled(counts, unit, self.unit)
        ticks, sizes = counts.copy(), np.abs(counts)
        for unit, per_second in PER_SECOND.items():
            chosen = sizes >= (_EPOCH_SECONDS_END * per_second // 1000 if per_second > 1 else 0)
            ticks[chosen] = rescaled(counts[chosen], unit, self.unit)
        return ticks

    def _of_fractions(self, numbers: np.ndarray) -> Ticks:
        if self.days or self.dated:
            days = self.days | ((numbers >= 10_000) & (numbers < 100_000))
            numbers = np.where(days, np.round((numbers - _SPREADSHEET_1970) * 86400, 3), numbers)
        readable = np.abs(numbers) < _LAST
        if self.dated:  # 20250304, 202503041830 and 20250304183000 are left to be read as dates.
            for year in (10**4, 10**8, 10**10):
                readable &= (numbers < 1900 * year) | (numbers >= 2100 * year)
        values = np.where(readable, numbers, 0)
        whole = np.floor(values).astype(np.int64)
        steps = [_EPOCH_SECONDS_END * 1000**power for power in range(3)]
        per_second = 1000.0 ** np.searchsorted(steps, np.abs(whole), side="right")
        fraction = np.rint((values - whole) / per_second * PER_SECOND[self.unit]).astype(np.int64)
        ticks = np.where(readable, self._of_epochs(whole) + fraction, UNREADABLE)
        return np.where(np.isnan(numbers), NO_TIME, ticks)

    def _of_text(self, column: pa.Array) -> Ticks:
        if (
            not pa.types.is_dictionary(column.type)
            and (ticks := self._of_uniform(column)) is not None
        ):
            return ticks
        values, places = distinct(column)
        text = pc.utf8_trim_whitespace(as_text(values))
        text = null_where(mask_of(pc.is_in(pc.utf8_lower(text), from_texts(NO_VALUE))), text)
        ticks = self._of_uniform(text)
        return np.append(self._of_mixed(text) if ticks is None else ticks, NO_TIME)[places]

    def _of_uniform(self, text: pa.Array) -> Ticks | None:
        kind = None if self.compact else uniform_type(text, self.unit)
        if self.dated and kind == pa.int64():
            return None
        try:
            return None if kind is None else self(text.cast(kind))
        except pa.ArrowInvalid:
            return None

    def _of_mixed(self, text: pa.Array) -> Ticks:
        numbers = NumberFormat(".")(pc.replace_substring(text, ",", "."), "").values
        ticks = np.where(np.isnan(numbers), NO_TIME, UNREADABLE)
        if not self.compact:
            ticks = self._of_fractions(numbers)
            whole = mask_of(pc.match_substring_regex(text, r"^\d{1,18}$|^1\d{18}$"))
            ticks[whole] = self(null_where(~whole, text).cast(pa.int64()))[whole]
        if (worded := ticks == UNREADABLE).any():
            from distrep.io.dates import parse_dates

            texts = null_where(~worded, text).drop_null().to_pylist()
            if not self.order and (local := next(filter(_is_local_date, texts), None)):
                raise InputError(
                    f"The times change format, and a later one is {local[:80]!r}. Say whether its "
                    "day or its month comes first, with --date-order dmy or --date-order mdy."
                )
            texts = list(map(with_year_last, texts)) if self.order == "ymd" else texts
            micros = parse_dates(texts, day_first=self.order == "dmy")
            ticks[worded] = np.where(
                micros == NO_TIME, UNREADABLE, rescaled(micros, "us", self.unit)
            )
        return ticks


def at_time_of_day(dates: Ticks, column: pa.Array, unit: str) -> Ticks:
    """Join a column of dates with one of times such as `16:31:40` or `4:31 PM`."""
    values, places = distinct(column)
    text = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(values)))
    found = pc.extract_regex(text, f"^{TIME_OF_DAY}$")
    *clock, half = found.flatten()
    hour, minute, second = (np.nan_to_num(NumberFormat(".")(part, "").values) for part in clock)
    before, after = (mask_of(pc.starts_with(half, letter)) for letter in "ap")
    hour = np.where(before | after, hour % 12 + 12 * after, hour)
    ticks = np.rint((3600 * hour + 60 * minute + second) * PER_SECOND[unit]).astype(np.int64)
    empty = mask_of(pc.is_in(text, from_texts(NO_VALUE)))
    unreadable = np.append(mask_of(found.is_null()) & ~empty, False)[places]
    joined = dates - dates % (86400 * PER_SECOND[unit]) + np.append(ticks, 0)[places]
    return np.where(dates <= UNREADABLE, dates, np.where(unreadable, UNREADABLE, joined))


def uniform_type(text: pa.Array, unit: str) -> pa.DataType | None:
    """Arrow reads whole numbers, and ISO 8601 with or without zones. Judged by the first rows."""
    first = text[:1000].drop_null()[:20]  # A cast that fails is slow.
    for kind in (pa.int64(), pa.timestamp(unit), pa.timestamp(unit, "UTC")) * is_text(text.type):
        with suppress(pa.ArrowInvalid):
            return first.cast(kind).type
    return None


def _is_local_date(text: str) -> bool:
    return bool(re.search(DAY_AND_MONTH, text)) and any(
        parse_moment(text, day_first) for day_first in (True, False)
    )


def epoch_unit(count: float) -> str:
    ends = ((unit, _EPOCH_SECONDS_END * per_second) for unit, per_second in PER_SECOND.items())
    return next((unit for unit, end in ends if abs(count) < end), "ns")


def rescaled(ticks: Ticks, unit: str, target: str) -> Ticks:
    """Keeps `NO_TIME`. A time that the target cannot hold becomes its first or last."""
    if unit == target or not len(ticks):
        return ticks
    if PER_SECOND[unit] > PER_SECOND[target]:
        return np.where(
            ticks == NO_TIME, NO_TIME, ticks // (PER_SECOND[unit] // PER_SECOND[target])
        )
    factor = PER_SECOND[target] // PER_SECOND[unit]
    limit = _LAST // factor - 1
    if -limit <= ticks.min() and ticks.max() <= limit:
        return ticks * factor
    return np.where(ticks == NO_TIME, NO_TIME, np.clip(ticks, -limit, limit) * factor)


def can_be_times(kind: pa.DataType) -> bool:
    kind = value_type(kind)
    checks = (pa.types.is_timestamp, pa.types.is_date, pa.types.is_integer, pa.types.is_floating)
    others = (pa.types.is_decimal, pa.types.is_null, is_text, is_bytes)
    return any(check(kind) for check in (*checks, *others))
