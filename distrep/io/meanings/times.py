"""Puts every way of writing a time on one axis. No zone means UTC."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.formats.source import Rows
from distrep.io.meanings.columns import Columns, all_match
from distrep.io.meanings.dates import NUMERIC_DATE, parse_moment
from distrep.io.meanings.numbers import parse_numbers
from distrep.io.schema import NO_TIME, OTHER_TIME, TIME
from distrep.io.settings import JudgementSettings

UNREADABLE = NO_TIME + 1
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
TIME_OF_DAY = (
    r"(?i)(?P<before>^|\D)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?(?: ?(?P<half>[ap])\.?m\b\.?)?"
)
_COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?"
_COMPACT_TIME = r"^((?:19|20)\d{6})(\d\d)(\d\d)(\d\d)?$"
_SPREADSHEET_1970 = 25569
_SPREADSHEET_DAYS = r"[3-5]\d{4}([.,]\d+)?"
_WRITTEN = re.compile(r"\d[-/:]\d|\d\.\d+\.\d")
_SEQUENCE = r"\d{1,7}([.,]\d+)?"
_UNIT_ENDS = [10**11, 10**14, 10**17]
"""As seconds, the first is the year 5138. A larger number counts something finer, from 1973 on."""


@dataclass(frozen=True)
class TimeFormat:
    per_second: int
    order: str = ""
    """Such as `dmy`. Empty if the rows sampled had no date that needs one."""
    dated: bool = False
    """Whether numbers such as 20250304, or a spreadsheet's 45720, are dates."""

    def __call__(self, cells: pa.Array) -> np.ndarray:
        """Ticks since 1970: `NO_TIME` where there is none, and `UNREADABLE` where it is no time."""
        unit = next(unit for unit, count in PER_SECOND.items() if count == self.per_second)
        kinds = [pa.int64(), pa.timestamp(unit), pa.timestamp(unit, "UTC")]
        cells = arrow.parsed(arrow.decoded(cells), *(kinds[1:] if self.dated else kinds))
        cells = cells.cast(pa.timestamp("s")) if pa.types.is_date(cells.type) else cells
        if pa.types.is_timestamp(cells.type):
            return self._rescaled(arrow.filled(cells, NO_TIME), PER_SECOND[cells.type.unit])
        if pa.types.is_integer(cells.type) and not self.dated:
            return self._of_epochs(arrow.filled(cells.cast(pa.int64(), safe=False), NO_TIME))
        if pa.types.is_floating(cells.type) and not self.dated:
            return self._of_numbers(arrow.filled(cells.cast(pa.float64()), np.nan))
        values, places = arrow.distinct(cells)
        text = pc.utf8_trim_whitespace(arrow.as_text(values))
        if self.dated:
            text = pc.replace_substring_regex(text, _COMPACT_TIME, r"\1 \2:\3:\4")
            text = pc.replace_substring_regex(text, ":$", "")
        numbers = parse_numbers(pc.replace_substring(text, ",", "."), ".")
        ticks = self._of_numbers(numbers)
        is_long = arrow.matches(text, r"1\d{18}")  # Floats cannot hold nanoseconds.
        nanoseconds = text.filter(arrow.from_numpy(is_long)).cast(pa.int64())
        ticks[is_long] = self._of_epochs(arrow.values_of(nanoseconds))
        if (written := np.isinf(numbers) | (self.dated & arrow.matches(text, _COMPACT))).any():
            ticks[written] = self._of_dates(text.filter(arrow.from_numpy(written)))
        return np.append(ticks, NO_TIME)[places]

    def ticks_at(self, moment: datetime) -> int:
        """A moment that the axis cannot hold goes near its end, with room for a time of day."""
        micros = (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
        return max(min(micros * self.per_second // 10**6, -UNREADABLE - 10**15), UNREADABLE + 1)

    def _of_epochs(self, counts: np.ndarray) -> np.ndarray:
        """Each number's size tells its unit, so files and even rows may differ."""
        ends = [counts.min(), counts.max()] if len(counts) else [0, 0]
        low, high = np.searchsorted(_UNIT_ENDS, ends, "right").tolist()
        if low == high:
            return self._rescaled(counts, 1000**low)
        powers = np.searchsorted(_UNIT_ENDS, counts, "right")
        return np.choose(powers, [self._rescaled(counts, count) for count in PER_SECOND.values()])

    def _of_numbers(self, numbers: np.ndarray) -> np.ndarray:
        is_day = self.dated & (numbers >= 10_000) & (numbers < 100_000)
        days = np.where(is_day, numbers, 0) - _SPREADSHEET_1970
        readable = np.abs(numbers) < -UNREADABLE
        values = np.select([is_day, readable], [np.round(days * 86400, 3), numbers], 0)
        whole = np.floor(values).astype(np.int64)
        scale = self.per_second / 1000.0 ** np.searchsorted(_UNIT_ENDS, whole, "right")
        ticks = self._of_epochs(whole) + np.rint((values - whole) * scale).astype(np.int64)
        return np.where(readable, ticks, np.where(np.isnan(numbers), NO_TIME, UNREADABLE))

    def _of_dates(self, text: pa.Array) -> np.ndarray:
        """Arrow takes out the time of day, which leaves few distinct texts for dateutil."""
        days, places = arrow.distinct(at_midnight(text))
        moments = [parse_moment(day, self.order or "mdy") for day in days.to_pylist()]
        if not self.order and (late := next(filter(NUMERIC_DATE.search, days.to_pylist()), None)):
            raise InputError(f"The times change format, to such as {late!r}. Give --date-order.")
        ticks = np.array([self.ticks_at(one) if one else UNREADABLE for one in moments])[places]
        _, *clock, half = pc.extract_regex(text, TIME_OF_DAY).flatten()
        hour, minute, second = (np.nan_to_num(parse_numbers(part, ".")) for part in clock)
        hour = np.where(arrow.among(half, "aApP"), hour % 12 + 12 * arrow.among(half, "pP"), hour)
        offsets = np.rint((3600 * hour + 60 * minute + second) * self.per_second).astype(np.int64)
        return np.where(ticks == UNREADABLE, ticks, ticks + offsets)

    def _rescaled(self, ticks: np.ndarray, per_second: int) -> np.ndarray:
        """Keeps `NO_TIME`. A time that the axis cannot hold becomes its first or last."""
        if per_second == self.per_second:
            return ticks
        if per_second > self.per_second:
            return np.where(ticks == NO_TIME, NO_TIME, ticks // (per_second // self.per_second))
        limit = -UNREADABLE // (factor := self.per_second // per_second) - 1
        if -limit <= ticks.min(initial=0) and ticks.max(initial=0) <= limit:
            return ticks * factor
        return np.where(ticks == NO_TIME, NO_TIME, np.clip(ticks, -limit, limit) * factor)


class LogTimes:
    """Settles how a log's times are read: the unit of its ticks, and the order of its dates."""

    def __init__(self, found: Mapping[Columns, str], settings: JudgementSettings) -> None:
        self.is_timed, self.limits = bool(found), (settings.since, settings.as_of)
        in_1970 = any(limit and limit.year == 1970 for limit in self.limits)
        self.per_second, self.on_calendar, self.dated = 1, False, set[Columns]()
        samples, local = {}, {}
        for group, column in found.items():
            kind = group.require(column, "times", "bool", "time32", "time64", "duration")
            samples[group] = sample = [] if pa.types.is_temporal(kind) else group.texts(column)
            self.per_second = max(self.per_second, _per_second(kind, sample))
            is_days = all_match(_SPREADSHEET_DAYS, sample) and not in_1970
            if is_days or all_match(_COMPACT, sample) or any(map(_WRITTEN.search, sample)):
                self.dated.add(group)
            self.on_calendar |= group in self.dated or not all_match(_SEQUENCE, sample)
            if arrow.is_text(kind) and (not sample or any(map(NUMERIC_DATE.search, sample))):
                local[group] = column
        if any(self.limits) and not (self.on_calendar or (found and in_1970)):
            raise InputError(
                "--as-of and --since need times, and the log has none, or only years or sequence "
                "numbers. Name a column of dates or epoch numbers with --time-column."
            )
        given: list[str] = [settings.date_order] if settings.date_order else []
        self.orders, self.ambiguity = (given, "") if given else _orders(local)
        for group, sample in samples.items():
            bad = self.formats(group)[0](arrow.from_texts(sample[:200])) == UNREADABLE
            if bad.sum() >= 10 and bad.mean() > 0.9:
                raise InputError(
                    f"{group.where(found[group])} holds {sample[int(bad.argmax())][:80]!r}, not a "
                    "time. Write times as ISO 8601, or give --time-column another column or none."
                )

    def formats(self, group: Columns) -> list[TimeFormat]:
        """Two if no row settles the order of dates."""
        return [TimeFormat(self.per_second, order, group in self.dated) for order in self.orders]


class TimeReader:
    def __init__(self, group: Columns, found: Mapping[str, str], log: LogTimes) -> None:
        self.column, self.time_of_day = found.get("time", ""), found.get("time of day")
        self.formats, self.ambiguity = log.formats(group), log.ambiguity
        self.since, self.as_of = (limit and self.formats[0].ticks_at(limit) for limit in log.limits)

    def __call__(self, rows: Rows) -> dict[str, np.ndarray]:
        """The ticks under each order of dates. Sets aside rows outside --since and --as-of."""
        cells = rows[self.column] if self.column else pa.nulls(len(rows.table), pa.int64())
        if self.time_of_day:
            days = pc.replace_substring_regex(arrow.as_text(cells), "[T ]00:00:00.*", "")
            hours, space = arrow.as_text(rows[self.time_of_day]), arrow.from_texts(" ")[0]
            cells = pc.binary_join_element_wise(days, hours, space, null_handling="replace")
        times = [read(cells) for read in self.formats]
        first, *other = map(self._left_out, times)
        if other and any(np.any(first[reason] != other[0][reason]) for reason in first):
            raise InputError(self.ambiguity)
        rows.skip("after_as_of", first.get("after_as_of"))
        rows.skip("before_since", first.get("before_since"))
        return dict(zip((TIME.name, OTHER_TIME.name), times, strict=False))

    def _left_out(self, ticks: np.ndarray) -> dict[str, arrow.Mask]:
        """Ratings with no time always stay."""
        found = {"unreadable_time": ticks == UNREADABLE} if self.ambiguity else {}
        if self.as_of is not None:
            found["after_as_of"] = ticks > self.as_of
        if self.since is not None:
            found["before_since"] = (ticks < self.since) & (ticks > UNREADABLE)
        return found


def at_midnight(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, TIME_OF_DAY, r"\100:00 ", max_replacements=1)


def _per_second(kind: pa.DataType, sample: list[str]) -> int:
    """A unit that loses nothing. Later rows of a column of numbers or text may be finer."""
    if pa.types.is_timestamp(kind):
        return PER_SECOND[kind.unit]
    if pa.types.is_date(kind) or (pa.types.is_integer(kind) and kind.bit_width <= 32):
        return 1
    return 10**9 if any(re.search(r"^\d{18}|:\d\d\.\d{7}", text) for text in sample[:50]) else 10**6


def _orders(found: Mapping[Columns, str]) -> tuple[list[str], str]:
    """The orders that fit every date, read on until one is left, and the question if two are."""
    dates: dict[str, tuple[str, ...]] = {}
    orders, question = ["mdy" if found else ""], ""
    for one, rows in ((each, rows) for each in found for rows in each.scan(found[each])):
        texts = at_midnight(arrow.as_text(rows[found[one]])).drop_null().unique().to_pylist()
        dates |= {date[0]: date.groups() for date in map(NUMERIC_DATE.search, texts) if date}
        if not dates:
            continue
        firsts, _, lasts = (len(set(numbers)) for numbers in zip(*dates.values(), strict=True))
        # A first number that varies far more than the last is not the year.
        possible = ["mdy", "dmy", "ymd"][: 2 if firsts > min(2 * lasts, 27) else 3]
        fits = [{order for order in possible if parse_moment(date, order)} for date in dates]
        orders = [order for order in possible if all(order in some for some in fits if some)]
        choices = "ymd, dmy or mdy" if "ymd" in orders else "dmy or mdy"
        question = (
            f"In {one.file}, the order of dates such as {next(iter(dates))!r} is not clear, and it "
            f"changes which ratings count. Give --date-order {choices}."
        )
        if len(orders) == 3 and lasts <= 2 * firsts:
            orders.pop()
        if len(orders) < 2:
            break
    if orders in ([], ["ymd"]) or len(orders) == 3:
        raise InputError(question)
    return orders, question * (len(orders) == 2)
