"""Puts every way of writing a time on one axis. No zone means UTC."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.dates import NUMERIC_DATE, parse_moment
from distrep.io.formats.source import Rows
from distrep.io.meanings.columns import Columns
from distrep.io.meanings.numbers import parse_numbers
from distrep.io.schema import NO_TIME, OTHER_TIME, TIME
from distrep.io.settings import JudgementSettings
from distrep.io.tally import Tally

UNREADABLE = NO_TIME + 1
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DAY = 86400
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_LAST_TICK = -UNREADABLE - 10**15
"""Leaves room to add a time of day in nanoseconds."""
_CLOCK = (
    r"(?P<before>^|\D)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
)
_ISO = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")]
"""Arrow parses times with a zone only into a zoned type, and nine decimals only into `ns`."""
_UNIT_ENDS = [10**11, 10**14, 10**17]
"""As seconds, the first is the year 5138. A larger number counts something finer, from 1973 on."""
_SPREADSHEET_DAYS, _SPREADSHEET_1970 = (30_000, 60_000), 25_569
"""A spreadsheet counts days from 1900, and these reach from 1982 to 2064."""
_COUNTS_END, _SEQUENCE_END = 10**8, 10**7
"""Below the first, a number may be a count or a date. From the second on, counts are seconds."""
_PLAIN_EPOCHS = ((_COUNTS_END, 10**11), (21 * 10**10, 10**13), (10**14, 2**63))
"""Ranges in which no number spells a date."""
_MODERN, _NO_REAL_TIME = 3652 * DAY, -25_202 * DAY
"""1980 and 1901, in seconds. In a log that begins after the first, 1970-01-01 and any date before
the second are what programs write for 'unknown'."""
_NEVER = datetime(9999, 1, 1, tzinfo=UTC)
"""Databases write 9999-12-31 for 'unknown' too."""


def to_ticks(moment: datetime, per_second: int) -> int:
    """Rounded down. A moment beyond the axis becomes its first or last."""
    ticks = (moment - _EPOCH) // _MICROSECOND * per_second // 10**6
    return max(min(ticks, _LAST_TICK), UNREADABLE + 1)


def from_ticks(ticks: int, per_second: int) -> datetime:
    """A time beyond the years 1 to 9999 becomes the first or last moment of those."""
    first, last = (end.replace(tzinfo=UTC) - _EPOCH for end in (datetime.min, datetime.max))
    micros = int(ticks) * 10**6 // per_second
    return _EPOCH + _MICROSECOND * max(min(micros, last // _MICROSECOND), first // _MICROSECOND)


@dataclass(frozen=True)
class TimeFormat:
    per_second: int
    order: str = ""
    """Such as `dmy`. Empty if the rows sampled had no date that needs one."""
    dated: bool = True
    """Whether 20250304 and a spreadsheet's 45720 are dates, and other small numbers unreadable."""

    def __call__(self, cells: pa.Array, facts: Counter[str]) -> np.ndarray:
        """Ticks since 1970: `NO_TIME` where there is none, and `UNREADABLE` where it is no time.

        The ways of writing that it meets are counted in `facts`.
        """
        cells = arrow.parsed(arrow.decoded(cells), pa.int64(), *_ISO, pa.float64())
        cells = cells.cast(pa.timestamp("s")) if pa.types.is_date(cells.type) else cells
        if pa.types.is_timestamp(cells.type):
            facts["written"] += cells.null_count < len(cells)
            return self._rescaled(arrow.filled(cells, NO_TIME), PER_SECOND[cells.type.unit])
        if pa.types.is_integer(cells.type):
            whole = arrow.filled(cells.cast(pa.int64(), safe=False), NO_TIME)
            return self._of_counts(whole, 0, facts)
        if pa.types.is_floating(cells.type):
            return self._of_floats(arrow.filled(cells.cast(pa.float64()), np.nan), facts)
        values, places = arrow.distinct(cells)
        text = pc.utf8_trim_whitespace(arrow.as_text(values))
        numbers = parse_numbers(pc.replace_substring(text, ",", "."), ".")
        ticks = self._of_floats(numbers, facts)
        if (written := np.isinf(numbers)).any():
            ticks[written] = self._of_dates(text.filter(arrow.from_numpy(written)), facts)
        return np.append(ticks, NO_TIME)[places]

    def _of_floats(self, numbers: np.ndarray, facts: Counter[str]) -> np.ndarray:
        is_usable = np.abs(numbers) < _LAST_TICK
        whole, fraction = np.divmod(np.where(is_usable, numbers, 0), 1)
        ticks = self._of_counts(np.where(is_usable, whole.astype(int), NO_TIME), fraction, facts)
        return np.where(is_usable | np.isnan(numbers), ticks, UNREADABLE)

    def _of_counts(
        self, whole: np.ndarray, fraction: np.ndarray | int, facts: Counter[str]
    ) -> np.ndarray:
        """A large number's size tells its unit, so files and even rows may differ."""
        low, high = whole.min(initial=_LAST_TICK), whole.max(initial=NO_TIME)
        low = whole.min(initial=_LAST_TICK, where=whole != NO_TIME) if low == NO_TIME else low
        powers = np.searchsorted(_UNIT_ENDS, [low, high], "right")
        if powers[0] == powers[1]:
            powers = powers[:1]
            ticks = self._rescaled(whole, 1000 ** int(powers[0]))
        else:
            powers = np.searchsorted(_UNIT_ENDS, whole, "right")
            ticks = np.choose(powers, [self._rescaled(whole, one) for one in PER_SECOND.values()])
        if np.any(fraction):
            ticks = ticks + np.rint(fraction * self.per_second / 1000.0**powers).astype(np.int64)
        facts["large"] += high >= _SEQUENCE_END
        if not self.dated or any(start <= low and high < end for start, end in _PLAIN_EPOCHS):
            return ticks
        return self._with_dates(ticks, whole + np.float64(fraction), facts)

    def _with_dates(
        self, ticks: np.ndarray, numbers: np.ndarray, facts: Counter[str]
    ) -> np.ndarray:
        is_day = (_SPREADSHEET_DAYS[0] <= numbers) & (numbers < _SPREADSHEET_DAYS[1])
        days = np.where(is_day, numbers - _SPREADSHEET_1970, 0)
        millis = np.where(is_day, np.rint(days * DAY * 1000).astype(np.int64), NO_TIME)
        for digits in (8, 12, 14):  # As in 20250304, 202503041830 and 20250304183000.
            found = (19 * 10 ** (digits - 2) <= numbers) & (numbers < 21 * 10 ** (digits - 2))
            padded = numbers[found].astype(np.int64) * 10 ** (14 - digits)
            text = arrow.as_text(arrow.from_numpy(padded))
            moments = pc.strptime(text, "%Y%m%d%H%M%S", "ms", error_is_null=True)
            millis[found] = arrow.filled(moments, NO_TIME)
        is_date = millis != NO_TIME
        is_count = ~is_date & (np.abs(numbers) < _COUNTS_END) & ~np.isin(numbers, (0, -1))
        facts.update({"number date": int(is_date.sum()), "count": int(is_count.sum())})
        return np.select([is_date, is_count], [self._rescaled(millis, 1000), UNREADABLE], ticks)

    def _of_dates(self, text: pa.Array, facts: Counter[str]) -> np.ndarray:
        """dateutil is slow, so it gets few distinct texts: each clock is set back to the first of
        the hours that AM and PM treat alike, and the difference is added again."""
        _, *clock = pc.extract_regex(text, _CLOCK).flatten()
        hour, minute, second = (np.nan_to_num(parse_numbers(part, ".")) for part in clock)
        ticks, back = np.zeros(len(text), np.int64), np.maximum(hour % 12 - 1, 0)
        for first in np.unique(hour - back).astype(int):
            some = text.filter(arrow.from_numpy(is_alike := hour - back == first))
            texts, places = arrow.distinct(_at_hour(some, first))
            ticks[is_alike] = np.take([self._of_date(t, facts) for t in texts.to_pylist()], places)
        offsets = np.rint((3600 * back + 60 * minute + second) * self.per_second).astype(np.int64)
        return np.where(ticks == UNREADABLE, ticks, ticks + offsets)

    def _of_date(self, text: str, facts: Counter[str]) -> int:
        needs_order = NUMERIC_DATE.search(text)
        moment = parse_moment(text, self.order) if self.order or not needs_order else None
        if moment:
            facts["written"] += 1
        elif needs_order and (parse_moment(text, "dmy") or parse_moment(text, "mdy")):
            facts["other order"] += 1
        return to_ticks(moment, self.per_second) if moment else UNREADABLE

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
    """How a log's times are read: the unit of its ticks, and the order of its dates.

    `facts` holds the ways of writing that the rows so far have shown: `written` for a date in
    text or a typed time, `number date` as in 20250304 or 45720, `count` for any other small number,
    `large` for one that can be epoch time, `placeholder` as in 1970-01-01, `elapsed` for such a
    time that is not its midnight, `early` for another time before 1980, `modern` for a later one,
    and `other order` for a date whose day and month are the other way round.

    If no row settles the order of dates, `ambiguity` is the message for when that matters.
    """

    def __init__(self, found: Mapping[Columns, str], settings: JudgementSettings) -> None:
        self.is_timed, self.limits = bool(found), (settings.since, settings.as_of)
        # A limit in 1970 shows that the user takes small numbers for seconds.
        self.in_1970 = any(limit and limit.year == 1970 for limit in self.limits)
        self.facts = {"count"} if self.in_1970 else set()
        self.is_order_given = bool(settings.date_order)
        refused = ("bool", "time32", "time64", "duration")
        kinds = {group: group.require(found[group], "times", *refused) for group in found}
        self.per_second = max(map(_per_second, kinds.values()), default=1)
        self.orders, self.ambiguity = [str(settings.date_order)], ""
        if not settings.date_order:
            texts = [group for group in found if arrow.is_text(kinds[group])]
            local = (one for one in texts if any(map(NUMERIC_DATE.search, one.texts(found[one]))))
            self.orders, self.ambiguity = _orders({group: found[group] for group in local})
        if not found:
            self.check()

    @property
    def dated(self) -> bool:
        """A column has one unit: beside other counts, 45720 is a count too."""
        return "written" in self.facts or "count" not in self.facts

    @property
    def on_calendar(self) -> bool:
        return bool(self.facts & ({"written", "large", "number date"} if self.dated else {"large"}))

    def learn(self, tally: Tally) -> bool:
        """Whether the rows refute the way in which they were read."""
        was_dated, met = self.dated, tally.facts_of("times")
        if "elapsed" in met and "modern" not in met:  # With no real date beside them, they order.
            met |= {"early"}
        self.facts |= met
        return self.dated != was_dated or {"placeholder", "early"} <= met

    def check(self) -> None:
        """Judge the times once all rows are read."""
        if "other order" in self.facts and not self.is_order_given:
            raise InputError("The dates change their format or their order. Give --date-order.")
        if any(self.limits) and not (self.on_calendar or (self.is_timed and self.in_1970)):
            raise InputError(
                "--as-of and --since need times, and the log has none, or only years or sequence "
                "numbers. Name a column of dates or epoch numbers with --time-column."
            )

    def read(self, cells: pa.Array, order: str, facts: Counter[str]) -> np.ndarray:
        ticks = TimeFormat(self.per_second, order, self.dated)(cells, facts)
        modern, never = _MODERN * self.per_second, to_ticks(_NEVER, self.per_second)
        if (latest := ticks.max(initial=0)) >= never:
            ticks = np.where(ticks >= never, NO_TIME, ticks)
            latest = ticks.max()
        facts["modern"] += int(latest >= modern)
        if not self.dated or "early" in self.facts or ticks.min(initial=modern) >= modern:
            return ticks
        is_old = (ticks < modern) & (ticks > UNREADABLE)
        seconds = ticks[is_old] // self.per_second
        is_placeholder = (np.abs(seconds) < DAY) | (seconds < _NO_REAL_TIME)
        facts.update(placeholder=int(is_placeholder.sum()), early=int((~is_placeholder).sum()))
        facts["elapsed"] += int(np.count_nonzero(is_placeholder & (ticks[is_old] > 0)))
        return np.where(is_old, NO_TIME, ticks) if is_placeholder.all() else ticks


class TimeReader:
    def __init__(self, found: Mapping[str, str], log: LogTimes) -> None:
        self.column, self.time_of_day = found.get("time", ""), found.get("time of day")
        self.log = log
        self.since, self.as_of = (limit and to_ticks(limit, log.per_second) for limit in log.limits)

    def __call__(self, rows: Rows) -> dict[str, np.ndarray]:
        """The ticks under each order of dates. Sets aside rows outside --since and --as-of."""
        cells = rows[self.column] if self.column else pa.nulls(len(rows.table), pa.int64())
        if self.time_of_day:
            days = pc.replace_substring_regex(arrow.as_text(cells), "[T ]00:00:00.*", "")
            hours, space = arrow.as_text(rows[self.time_of_day]), arrow.from_texts(" ")[0]
            cells = pc.binary_join_element_wise(days, hours, space, null_handling="replace")
        facts = Counter[str]()
        times = [self.log.read(cells, order, facts) for order in self.log.orders]
        rows.note("times", facts)
        first, *other = map(self._left_out, times)
        if other and any(np.any(first[reason] != other[0][reason]) for reason in first):
            raise InputError(self.log.ambiguity)
        rows.skip("after_as_of", first.get("after_as_of"))
        rows.skip("before_since", first.get("before_since"))
        return dict(zip((TIME.name, OTHER_TIME.name), times, strict=False))

    def _left_out(self, ticks: np.ndarray) -> dict[str, arrow.Mask]:
        """Ratings with no time always stay."""
        found = {"unreadable_time": ticks == UNREADABLE} if self.log.ambiguity else {}
        if self.as_of is not None:
            found["after_as_of"] = ticks > self.as_of
        if self.since is not None:
            found["before_since"] = (ticks < self.since) & (ticks > UNREADABLE)
        return found


def likely_types(columns: Columns, name: str) -> tuple[tuple[str, pa.DataType], ...]:
    """For a `Request`, the type that the first times of a text file fit."""
    if columns.layout.format != "text":
        return ()
    return ((name, arrow.parsed(columns.sample(name, batches=1), pa.int64(), *_ISO).type),)


def _at_hour(text: pa.Array, hour: int) -> pa.Array:
    return pc.replace_substring_regex(text, _CLOCK, rf"\1{hour:02}:00 ", max_replacements=1)


def _per_second(kind: pa.DataType) -> int:
    """A unit that loses nothing of a typed column. Text and large numbers keep microseconds."""
    if pa.types.is_timestamp(kind):
        return PER_SECOND[kind.unit]
    is_whole = pa.types.is_date(kind) or (pa.types.is_integer(kind) and kind.bit_width <= 32)
    return 1 if is_whole else 10**6


def _orders(found: Mapping[Columns, str]) -> tuple[list[str], str]:
    """The orders that fit every date, read on until one is left, and the question if two are."""
    dates: dict[str, tuple[str, ...]] = {}
    orders, question = ["mdy" if found else ""], ""
    for one, rows in ((each, rows) for each in found for rows in each.scan(found[each])):
        texts = _at_hour(arrow.as_text(rows[found[one]]), 0).drop_null().unique().to_pylist()
        dates |= {date[0]: date.groups() for date in map(NUMERIC_DATE.search, texts) if date}
        if not dates:
            continue
        firsts, _, lasts = (len(set(numbers)) for numbers in zip(*dates.values(), strict=True))
        # A first number with 28 values or more is the day, not the year.
        possible = ["mdy", "dmy", "ymd"][: 2 if firsts > 27 else 3]
        fits = [{order for order in possible if parse_moment(date, order)} for date in dates]
        orders = [order for order in possible if all(order in some for some in fits if some)]
        choices = "ymd, dmy or mdy" if "ymd" in orders else "dmy or mdy"
        question = (
            f"In {one.file}, the order of dates such as {next(iter(dates))!r} is not clear, and it "
            f"changes which ratings count. Give --date-order {choices}."
        )
        if len(orders) < 2:
            break
    # Nor is it the year if it varies far more than the last. If any order fits, the year is taken
    # to be last, unless that number varies far more than the first.
    if "ymd" in orders[1:] and (firsts > 2 * lasts or (len(orders) == 3 and lasts <= 2 * firsts)):
        orders.remove("ymd")
    if orders in ([], ["ymd"]) or len(orders) == 3:
        raise InputError(question)
    return orders, question * (len(orders) == 2)
