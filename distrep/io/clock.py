"""Settles how a log's times are read: the unit of its ticks, and the order of day and month."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io.arrow import from_texts, is_text, value_type, values_of
from distrep.io.numbers import as_text
from distrep.io.parts import Layout
from distrep.io.settings import LogSettings
from distrep.io.table import InputTable
from distrep.io.time_text import DAY_AND_MONTH, YEAR_FIRST
from distrep.io.times import NO_TIME, PER_SECOND, UNREADABLE, Order, TimeFormat, uniform_type

_COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?"
_NANOSECONDS = r"\d{18,19}|.*:\d\d\.\d{7,9}\D*.*"
_NAMED_NUMBERS = DAY_AND_MONTH.replace(r"(\d{1,2})", r"(?P<%s>\d{1,2})") % ("first", "second")
_YEARS = r"(19|20)\d\d(\.0)?"
_SPREADSHEET_DAYS = r"[3-5]\d{4}([.,]\d+)?"
"""1982 to 2064. As seconds, all these would fall on the first day of 1970."""


@dataclass(frozen=True)
class Clock:
    formats: Mapping[Layout, TimeFormat]
    as_of: int | None
    """In ticks."""
    ambiguity: str = ""
    """If no row settles the order of dates, the message for when that matters."""
    other_order: Order = "dmy"
    on_calendar: bool = True

    def swapped(self) -> "Clock":
        formats = {key: replace(one, order=self.other_order) for key, one in self.formats.items()}
        return Clock(formats, self.as_of)

    def describe(self) -> dict[str, str]:
        orders = {found.order for found in self.formats.values()}
        if "ymd" in orders:
            return {"dates": "year first"}
        return {"dates": "day first"} if "dmy" in orders else {}


def settle_clock(table: InputTable, columns: Mapping[Layout, str], settings: LogSettings) -> Clock:
    samples = {layout: _sample(table, layout, column) for layout, column in columns.items()}
    units = [_unit(layout.type_of(columns[layout]), samples[layout]) for layout in columns]
    unit = max(units, key=PER_SECOND.__getitem__, default="s")
    local = {
        layout: columns[layout]
        for layout, sample in samples.items()
        if any(re.search(DAY_AND_MONTH, text) for text in sample)
        or (not sample and is_text(value_type(layout.type_of(columns[layout]))))
    }
    order, ambiguity = (settings.date_order, "") if settings.date_order else _order(table, local)
    other_order: Order = "dmy"
    if not settings.date_order and (doubt := _year_in_doubt(table, local, bool(ambiguity))):
        ambiguity, other_order = doubt, "ymd"
    # Small numbers may only be a sequence. Then they are compared as they stand.
    small = [sample for sample in samples.values() if _all_match(r"\d{1,7}([.,]\d+)?", sample)]
    counters = not all(_all_match(_SPREADSHEET_DAYS, sample) for sample in small) or (
        settings.as_of.year == 1970 if settings.as_of else len(small) == len(samples)
    )
    formats = {}
    for layout, sample in samples.items():
        compact = _all_match(_COMPACT, sample)
        days = _all_match(_SPREADSHEET_DAYS, sample) and not counters
        parsed_as = uniform_type(from_texts(sample), unit)
        typed = pa.types.is_temporal(value_type(layout.type_of(columns[layout])))
        dated = any(re.search(r"\d[-/:]\d|\d\.\d+\.\d", text) for text in sample)
        formats[layout] = TimeFormat(unit, order, compact, days, parsed_as, not typed, dated)
        where = f"the column {columns[layout]!r} of {table.file_of(layout)}"
        _check_readable(formats[layout], sample, where, settings)
    on_calendar = not (small and counters)
    if not columns and (settings.as_of or settings.since):
        raise InputError(
            f"--as-of and --since need times, and {table.location} has no column with a "
            "usual name for them. Name it with --time-column."
        )
    as_of = _ticks(settings.as_of, unit) if settings.as_of else None
    return Clock(formats, as_of, ambiguity, other_order, on_calendar)


def _all_match(pattern: str, sample: list[str]) -> bool:
    return bool(sample) and all(map(re.compile(pattern).fullmatch, sample))


def _sample(table: InputTable, layout: Layout, column: str) -> list[str]:
    if pa.types.is_temporal(value_type(layout.type_of(column))):
        return []
    return [text.strip() for text in as_text(table.sample(layout, column)).unique().to_pylist()]


def _unit(kind: pa.DataType, sample: list[str]) -> str:
    """A unit that loses nothing. Later rows of a column of numbers or text may be finer."""
    kind = value_type(kind)
    if pa.types.is_timestamp(kind):
        return kind.unit
    if pa.types.is_date(kind) or pa.types.is_null(kind):
        return "s"
    if pa.types.is_integer(kind) and kind.bit_width <= 32:
        return "s"
    return "ns" if any(re.fullmatch(_NANOSECONDS, text) for text in sample[:50]) else "us"


def _order(table: InputTable, columns: Mapping[Layout, str]) -> tuple[Order | None, str]:
    """Read on until a row settles day against month, which is nearly always at once."""
    ambiguity = ""
    for layout, column in columns.items():
        for rows in table.scan(layout, [column]):
            texts = as_text(rows[column]).unique()
            found = pc.extract_regex(texts, _NAMED_NUMBERS)
            first, second = (
                values_of(part.drop_null().cast(pa.int8())) for part in found.flatten()
            )
            day_first = ((first > 12) & (first <= 31) & (second <= 12)).sum()
            month_first = ((second > 12) & (second <= 31) & (first <= 12)).sum()
            if day_first and month_first:
                raise InputError(
                    f"In {table.file_of(layout)}, some dates have the day first and others the "
                    "month. Write them one way, or give --date-order dmy or mdy; those that do "
                    "not fit then count as invalid."
                )
            if day_first or month_first:
                return "dmy" if day_first else "mdy", ""
            if not ambiguity and (first != second).any():
                example = texts.filter(found.is_valid())[int((first != second).argmax())]
                ambiguity = (
                    f"In {table.file_of(layout)}, no row shows whether a date such as {example} "
                    "has the day or the month first, and that changes which ratings count. Give "
                    "--date-order dmy or --date-order mdy."
                )
    return "mdy" if columns else None, ambiguity


def _year_in_doubt(table: InputTable, columns: Mapping[Layout, str], day_in_doubt: bool) -> str:
    """The message for dates such as 20-11-23, unless they show that the year is last.

    They do if some cannot begin with a year, or if the first number varies far more than the last.
    """
    firsts, lasts, message = set[str](), set[str](), ""
    for layout, column in columns.items():
        for rows in table.scan(layout, [column]):
            texts = pc.utf8_trim_whitespace(as_text(rows[column]).unique())
            texts = texts.filter(pc.match_substring_regex(texts, DAY_AND_MONTH))
            found = pc.extract_regex(texts, YEAR_FIRST)
            if 100 * found.null_count > len(texts):  # Fewer may be only dirt.
                return ""
            if not len(texts := texts.filter(found.is_valid())):
                continue
            first, _, last = found.drop_null().flatten()
            firsts.update(first.unique().to_pylist())
            lasts.update(last.unique().to_pylist())
            if len(firsts) > min(2 * len(lasts), 27):
                return ""
            message = message or (
                f"In {table.file_of(layout)}, a date such as {texts[0]} could have its year first "
                "or last. Give --date-order ymd, dmy or mdy."
            )
    if day_in_doubt and len(lasts) > 2 * len(firsts):  # Only two readings can be compared.
        raise InputError(message)
    return "" if day_in_doubt else message


def _check_readable(
    found: TimeFormat, sample: list[str], where: str, settings: LogSettings
) -> None:
    ticks = found(from_texts(sample[:200]))
    unreadable = ticks == UNREADABLE
    if unreadable.sum() >= 10 and unreadable.mean() > 0.9:
        raise InputError(
            f"Times such as {sample[int(unreadable.argmax())][:80]!r} in {where} cannot be read. "
            "Write them as ISO 8601 or epoch numbers, name another column with --time-column, or "
            "give --time-column none."
        )
    if settings.as_of and settings.as_of.year > 1970 and _all_match(_YEARS, sample):
        raise InputError(
            f"--as-of cannot be compared with numbers such as {sample[0]} in {where}, which look "
            "like years. Write them as dates."
        )


def _ticks(moment: datetime, unit: str) -> int:
    since = moment - datetime(1970, 1, 1, tzinfo=UTC)
    ticks = since // timedelta(microseconds=1) * PER_SECOND[unit] // 10**6
    return int(max(min(ticks, -(NO_TIME + 1)), UNREADABLE))
