"""One time, as a person or a program wrote it."""

import re
from datetime import UTC, datetime
from typing import Any

DAY_AND_MONTH = (
    r"(?:^|[^\d/.:-])(\d{1,2})[-/. ](\d{1,2})(?:[-/.]|,? )(?:\d{4}|\d{2})(?:$|[^\d/.:-])"
)
"""A date such as 03/04/2025, whose first two numbers could come in either order."""
YEAR_FIRST = r"^(?P<year>\d\d)[-/.](?P<month>0?[1-9]|1[0-2])[-/.](?P<day>0[1-9]|[12]\d|3[01])\b"
"""A date such as 20-11-23, which could begin with its year."""

_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2}
_HOURS |= {"EEST": 3, "JST": 9, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_HOURS |= {"PST": -8, "PDT": -7}
_MAX_LENGTH = 80


def parse_moment(text: str, day_first: bool) -> datetime | None:
    """In UTC, which is also what no zone means. `None` unless the text gives a year and a month."""
    from dateutil import parser

    if len(text) > _MAX_LENGTH:
        return None
    # dateutil reads GMT+0100 as POSIX does, with the sign reversed; people and browsers do not.
    text = re.sub(r"(?:GMT|UTC)(?=[-+]\d)| \([A-Za-z ]+\)$", " ", text)
    numeric = re.search(DAY_AND_MONTH, text)
    try:
        first, second = (
            parser.parse(
                text, default=default, dayfirst=day_first and bool(numeric), tzinfos=_offset
            )
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 1))
        )
        # dateutil fills in what is not there, and swaps day and month when it must.
        if first != second or (numeric and first.day != int(numeric[1 if day_first else 2])):
            return None
        return first.astimezone(UTC) if first.tzinfo else first.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError):
        return None


def with_year_last(text: str) -> str:
    """Under `--date-order ymd`, a date with its month first. One that does not fit is no date."""
    moved, found = re.subn(YEAR_FIRST, r"\g<month>/\g<day>/\g<year>", text)
    return moved if found or not re.search(DAY_AND_MONTH, text) else ""


def parse_option(value: Any, order: str | None) -> Any:
    """Spelled-out text as a datetime. ISO 8601 and epoch numbers are left to Pydantic."""
    if not isinstance(value, str) or re.fullmatch(r"(?!(19|20)\d{6}$)[\d.]{9,}|\d{1,3}", value):
        return value
    value = with_year_last(value) if order == "ymd" else value
    readings = {
        parse_moment(value, choice == "dmy") for choice in ([order] if order else ["dmy", ""])
    }
    found = readings - {None}
    if len(found) != 1:
        cause = "its day and month could be swapped" if found else "it is not a date"
        raise ValueError(f"{cause}; write it as 2025-03-04 or 2025-03-04T18:30:00Z")
    return found.pop()


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is None and name and name not in _HOURS:
        raise ValueError(f"unknown zone {name}")
    return 3600 * _HOURS[name] if seconds is None and name else seconds
