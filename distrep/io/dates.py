"""One date, as a person or a program wrote it. dateutil reads it once its order is known."""

import re
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any

NUMERIC_DATE = re.compile(
    r"(?<![\d/.:-])(\d\d?)[-/. ](\d\d?)(?:[-/.]|,? )(\d{4}|\d\d)(?![\d/.:-])", re.ASCII
)
"""A date such as 03/04/25, whose numbers could come in several orders."""

_BESIDE_THE_OFFSET = re.compile(
    r"(?:GMT|UTC)(?=[-+]\d)| \([A-Za-z ]+\)$|\[[\w/+-]+\]$|(?<=[-+]\d{4}) [A-Z]{3,5}( m=.*)?$"
)
"""The zone's name, as JavaScript, Java and Go write it beside its offset. dateutil refuses these,
or reverses the sign of GMT+0100 as POSIX does."""
_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2}
_HOURS |= {"EEST": 3, "JST": 9, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_HOURS |= {"PST": -8, "PDT": -7}
"""Common names of zones. Others, such as IST, have several meanings and are not read."""


@lru_cache(1 << 14)
def parse_moment(text: str, order: str) -> datetime | None:
    """In UTC, which is also what no zone means. `None` unless the text gives a year and a month."""
    from dateutil.parser import parse

    def as_iso(found: re.Match[str]) -> str:
        year, month, day = (found[1 + order.index(letter)] for letter in "ymd")
        century = 0 if len(year) > 2 else 2000 if year < "70" else 1900
        return date(century + int(year), int(month), int(day)).isoformat() * (len(year) > 1)

    text = _BESIDE_THE_OFFSET.sub(" ", text[:100])
    try:
        text = NUMERIC_DATE.sub(as_iso, text)
        # If two defaults give two results, the text lacks a year or a month.
        defaults = datetime(2000, 1, 1), datetime(2004, 3, 1)
        first, second = (parse(text, default=default, tzinfos=_offset) for default in defaults)
        moment = first.astimezone(UTC) if first.tzinfo else first.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError):
        return None
    return moment if first == second else None


def parse_option(value: Any, order: str | None) -> Any:
    """Written dates as a datetime. Epoch numbers are left to Pydantic."""
    if not isinstance(value, str) or re.fullmatch(r"(?!(19|20)\d{6}$)[\d.]{9,}|\d{1,3}", value):
        return value
    found = {parse_moment(value, one) for one in ([order] if order else ["dmy", "mdy"])} - {None}
    if len(found) != 1:
        cause = "its day and month could be swapped" if found else "it is not a date"
        raise ValueError(f"{cause}; write it as 2025-03-04 or 2025-03-04T18:30:00Z")
    return found.pop()


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is None and name and name not in _HOURS:
        raise ValueError(f"unknown zone {name}")
    return 3600 * _HOURS[name] if seconds is None and name else seconds
