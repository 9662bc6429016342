"""Which columns of a log hold the user, the item, the rating and the time."""

import re
from collections.abc import Collection

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.arrow import value_type
from distrep.io.attributes import wrong_type
from distrep.io.columns import Columns
from distrep.io.names import key_of
from distrep.io.numbers import as_text
from distrep.io.parts import Layout
from distrep.io.settings import LogSettings
from distrep.io.table import InputTable
from distrep.io.times import TIME_OF_DAY, can_be_times

MEANINGS = ("user", "item", "rating", "time")
_UNTIMED = ("time", "none")
_OTHER_EVENTS = re.compile(
    "birth|dob|releas|publi|sign|join|regist|since|expir|load|ingest|export|version"
)
_SMALL_NUMBER = re.compile(r"-?\d\d?([.,]\d+)?")
_MOST_LEVELS = 21
_NO_OPINION = re.compile(
    "^age|age$|id$|sex|gender|year|month|day|hour|time|date|count|quantity|qty|price|amount|number"
)
_LEVEL = re.compile(r"-?(10|\d)([.,][05]0*)?")
_EPOCH = re.compile(r"(9\d{8}|1\d{9})(\d{3}){0,3}([.,]\d+)?")
"""1998 to 2033, in seconds to nanoseconds."""

Meanings = dict[str, str]
"""The column taken for each meaning."""


def find_meanings(table: InputTable, settings: LogSettings) -> dict[Layout, Meanings]:
    found = {}
    for layout in table.layouts:
        columns = Columns(layout, table.file_of(layout))
        try:
            found[layout] = (_by_name if layout.named else _by_place)(table, columns, settings)
        except InputError as error:
            if len(table.layouts) == 1:
                raise
            remedy = "If that file holds no ratings, name only those that do."
            raise InputError(f"{error} {remedy}") from None
        if (time := found[layout].get("time")) and not can_be_times(layout.type_of(time)):
            raise wrong_type(columns, time, "times")
    if timed := next((one["time"] for one in found.values() if "time" in one), None):
        for layout in (layout for layout in found if "time" not in found[layout]):
            _refuse_unnamed_times(table, layout, found[layout].values(), timed)
    return found


def _refuse_unnamed_times(
    table: InputTable, layout: Layout, taken: Collection[str], timed: str
) -> None:
    """Read as untimed, these ratings would lose to every rating of the other parts."""
    for name in layout.names:
        other = key_of(name).endswith("id") or _OTHER_EVENTS.search(key_of(name))
        if name in taken or other or not can_be_times(layout.type_of(name)):
            continue
        sample = as_text(table.sample(layout, name)[:50]).to_pylist()
        if 2 * sum(bool(_EPOCH.fullmatch(text)) for text in sample) > len(sample):
            raise InputError(
                f"Other parts of the log have times, and {name!r} in {table.file_of(layout)} seems "
                f"to hold them too. If so, call it {timed!r}. Or give --time-column none."
            )


def _by_name(table: InputTable, columns: Columns, settings: LogSettings) -> Meanings:
    found = {
        meaning: columns.named(given, f"--{meaning}-column")
        for meaning in MEANINGS
        if (given := getattr(settings, f"{meaning}_column")) and (meaning, given) != _UNTIMED
    }
    if len(set(found.values())) < len(found):
        raise InputError("The user, item, rating and time must be four different columns.")
    for meaning in ("user", "item"):
        found[meaning] = found.get(meaning) or columns.required(meaning, None, found.values())
    found["rating"] = found.get("rating") or _rating(table, columns, settings, found.values())
    if ("time", settings.time_column) == _UNTIMED:
        return found
    if time := found.get("time") or _time(columns, found.values()):
        found["time"] = time
    ordered = {meaning: found[meaning] for meaning in MEANINGS if meaning in found}
    return ordered if settings.time_column else ordered | _date_and_time(table, columns, time)


def _date_and_time(table: InputTable, columns: Columns, time: str | None) -> Meanings:
    """Spreadsheets often keep the two apart."""
    if not (time and key_of(time) == "time" and (date := columns.find("date"))):
        return {}
    sample = as_text(table.sample(columns.layout, time)[:50]).to_pylist()
    if sample and all(re.fullmatch(r"\d{1,6}", text) for text in sample):
        raise InputError(
            f"In {columns.file}, {date!r} and {time!r} each hold a part of the time. Join "
            f"them in one column, or give --time-column {date} if the day is enough."
        )
    clocked = any(re.fullmatch(TIME_OF_DAY, text.lower()) for text in sample)
    return {"time": date, "time of day": time} if clocked else {}


def _rating(
    table: InputTable, columns: Columns, settings: LogSettings, taken: Collection[str]
) -> str:
    """A survey names the column after its question, so the only one that holds levels is taken."""
    if usual := columns.usual("rating", "--rating-column", taken):
        return usual
    attributes = set(map(key_of, settings.attribute_columns))
    graded = [
        name
        for name in columns.layout.names
        if name not in taken and key_of(name) not in attributes
        if not _NO_OPINION.search(key_of(name)) and _holds_levels(table, columns.layout, name)
    ]
    if not graded:
        return columns.required("rating", None, taken)
    return columns.single(graded, "the rating", "Choose one with --rating-column.")


def _holds_levels(table: InputTable, layout: Layout, column: str) -> bool:
    if pa.types.is_nested(value_type(layout.type_of(column))):
        return False
    values = set(as_text(table.sample(layout, column)).to_pylist()) - {""}
    return len(values) > 1 and all(map(_LEVEL.fullmatch, values))


def _time(columns: Columns, taken: Collection[str]) -> str | None:
    """To overlook the times would be to average ratings that were replaced."""
    layout = columns.layout
    name = columns.usual("time", "--time-column", taken)
    dated = [
        column
        for column in layout.names
        if column not in taken and _holds_dates(layout, column)
        if not _OTHER_EVENTS.search(key_of(column))
    ]
    if name or not dated:
        return name
    return columns.single(dated, "the time", "Choose one with --time-column, or give it none.")


def _holds_dates(layout: Layout, column: str) -> bool:
    kind, place = value_type(layout.type_of(column)), layout.names.index(column)
    written = any((place, habit) in layout.habits for habit in ("ISO dates", "day and month"))
    typed = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
    return written or typed or key_of(column).endswith(("timestamp", "datetime"))


def _by_place(table: InputTable, columns: Columns, settings: LogSettings) -> Meanings:
    names = list(columns.layout.names)
    while len(names) > 4 and not len(table.sample(columns.layout, names[-1])):
        names.pop()
    if len(names) not in (3, 4) or (len(names) == 4 and _rating_is_last(table, columns, names)):
        raise columns.missing("that is known to hold the rating", "")
    if len(names) == 4 and _splits_decimals(table, columns.layout, names[3]):
        raise InputError(
            f"In {columns.file}, the fourth column seems to hold the decimals of the ratings, as "
            "in 3,5. Write them with a point, or name the columns with --header A,B,C,D."
        )
    for meaning in MEANINGS:
        given = getattr(settings, f"{meaning}_column")
        if given and key_of(given) != meaning and (meaning, given) != _UNTIMED:
            raise columns.missing(repr(given), "")
    untimed = ("time", settings.time_column) == _UNTIMED
    return dict(zip(MEANINGS[: 4 - untimed], names, strict=False))


def _splits_decimals(table: InputTable, layout: Layout, fourth: str) -> bool:
    """Half stars with a decimal comma, unquoted in a file of commas."""
    if ("delimiter", ",") not in layout.dialect:
        return False
    cells = set(table.sample(layout, fourth).to_pylist())
    return cells <= {"0", "5", "00", "25", "50", "75"} and bool(cells & {"5", "50"})


def _rating_is_last(table: InputTable, columns: Columns, names: list[str]) -> bool:
    """As after a row number or a time: the fourth column has a few levels, and the third many."""
    third, fourth = (as_text(table.sample(columns.layout, name)).unique() for name in names[2:])
    few = 1 < len(fourth) <= _MOST_LEVELS < len(third)
    return few and all(map(_SMALL_NUMBER.fullmatch, fourth.to_pylist()))
