"""Which columns of a log hold the user, the item, the judgement and the time."""

import re
from collections.abc import Collection, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.dates import parse_moment
from distrep.io.formats.headers import all_match, key_of
from distrep.io.formats.source import Rows
from distrep.io.inputs.kinds import LogKind
from distrep.io.meanings.columns import Columns, vocabulary
from distrep.io.meanings.numbers import NO_VALUE
from distrep.io.settings import JudgementSettings

_COMMANDS = {
    "winner": "For votes between two items, use `distrep pairs`.",
    "label": "For labels that are categories, use `distrep label`.",
    "rating": "For ratings on a scale, use `distrep rank`.",
}
_NOT_THE_TIME = re.compile(
    "birth|dob|releas|publi(?!shed(at|on))|(?<!as)sign|join|regist|account|since|expir"
    "|(?<!up)load|ingest|export|version|id$"
)
"""Names of other dates, which say nothing of when a row was made."""
_LIKE_A_TIME = re.compile("time|date|created|posted|utc$|ed(at|on)$")
"""Only under such a name are epoch numbers taken for times, since ids look the same."""
_LIKE_A_DATE = (
    r"\d[-/. ]\d\d?[-/., ]+\d\d|\d{4}(\D\d+){2}|[A-Za-z]{3}\D+\d+\D+\d|\d\D*[A-Za-z]{3}\D+\d"
)
"""dateutil also reads plain numbers, short codes and lists such as 1;2;3 as dates."""
_LONGEST_DATE = 80
"""JavaScript's dates, with the name of their zone, come close to this."""
_FEW_VALUES = 20
"""With more distinct values than this, a sample shows whether a column holds dates."""
_TIME_OF_DAY = re.compile(r"\d\d?:[\d:.,]+[\sapm.]*", re.IGNORECASE)
_EPOCH = r"(9\d{8}|1\d{9})(\d{3}){0,3}([.,]\d+)?"
"""From 1998 to 2033, in seconds or a finer unit."""
LEVEL = r"-?(\d\d?([.,]\d+)?|100)"
"""A number that could be a rating."""
_MOST_LEVELS = 21
"""As on a scale of 0 to 10 in halves."""


def find_meanings(
    groups: list[Columns], settings: JudgementSettings, kind: LogKind
) -> dict[Columns, dict[str, str]]:
    """For each group of parts, the column taken for each meaning."""
    try:
        found = {columns: _meanings(columns, settings, kind) for columns in groups}
    except InputError as error:
        remedy = f" If that file holds no {kind.plural}, name only those that do."
        raise InputError(f"{error}{remedy * (len(groups) > 1)}") from None
    is_about_users = settings.attribute_columns or settings.exclude_users is not None
    if is_about_users or settings.anonymous_user or any("user" in one for one in found.values()):
        for columns in (columns for columns in groups if "user" not in found[columns]):
            raise columns.missing("with a usual name for the user", "Name it with --user-column.")
    if settings.time_column or not any("time" in taken for taken in found.values()):
        return found
    for columns, taken in found.items():
        # Without their own times, these ratings would lose to others, or tie with each other.
        has_own = taken.get("time") in columns.layout.names
        others = [] if has_own else _spare(columns, taken.values())
        if name := next((name for name in others if all_match(_EPOCH, columns.texts(name))), None):
            raise InputError(
                f"{columns.where(name)} seems to hold times, which the log has elsewhere too. "
                "Give --time-column a name that all files share, or give --time-column none."
            )
    return found


def _meanings(columns: Columns, settings: JudgementSettings, kind: LogKind) -> dict[str, str]:
    given = {key: getattr(settings, f"{key}_column") for key in (*kind.meanings, "time")}
    if given["time"] == "none":
        del given["time"]
    if (count := len(columns.layout.names + columns.layout.keys)) < 3 and not kind.optional:
        remedy = " If that is wrong, give --delimiter." * (columns.layout.format == "text")
        raise InputError(
            f"{columns.file} has {count} of the 3 columns that a log needs: user, item and "
            f"{kind.noun}, with one row for each {kind.noun}. {columns.first_row()}{remedy}"
        )
    if not columns.layout.named:
        return _by_place(columns, given, kind)
    found = {key: columns.named(name, f"--{key}-column") for key, name in given.items() if name}
    if len(set(found.values())) < len(found):
        raise InputError(f"The {', '.join(kind.meanings)} and time must be different columns.")
    for meaning in (meaning for meaning in kind.meanings if meaning not in found):
        if name := columns.usual(meaning, f"--{meaning}-column", found.values()):
            found[meaning] = name
        elif meaning not in kind.optional:
            _refuse_matrix(columns, kind)
            remedy = f"Name it with --{meaning}-column.{_other_command(columns, kind)}"
            raise columns.missing(f"with a usual name for the {meaning}", remedy)
    if not kind.items_in(found):
        choices = ", or ".join(" and ".join(f"--{m}-column" for m in one) for one in kind.items)
        raise columns.missing("with a usual name for each item", f"Name them with {choices}.")
    if "time" in given and "time" not in found:
        found |= find_time(columns, found.values())
    return {key: found[key] for key in (*given, "time of day") if key in found}


def _other_command(columns: Columns, kind: LogKind) -> str:
    """Advice for a log that seems to be of another kind."""
    for meaning, advice in _COMMANDS.items():
        if meaning not in kind.meanings and meaning in map(key_of, columns.layout.names):
            return f" {advice}"
    return ""


def find_time(columns: Columns, taken: Collection[str]) -> dict[str, str]:
    """Find the time column. Without it, repeated ratings are averaged."""
    time = columns.usual("time", "--time-column", taken)
    if time not in columns.layout.names:  # The file's own times come before a folder's.
        dated = [name for name in _spare(columns, taken) if _holds_dates(columns, name)]
        if dated:
            time = columns.single(dated, "the time", "--time-column, or give it none")
    sample = columns.texts(time) if time and key_of(time) == "time" else []
    is_count = all_match(r"\d{1,6}([.,]\d+)?", sample)
    if time and (is_count or any(map(_TIME_OF_DAY.fullmatch, sample))):
        others = (name for name in _spare(columns, [*taken, time]) if _holds_dates(columns, name))
        if (date := columns.find("date") or next(others, None)) and is_count:
            raise InputError(
                f"In {columns.file}, {time!r} could be a duration, or a part of {date!r}. Give "
                f"--time-column {date} if that is enough, or join the two in one column."
            )
        if date:
            return {"time": date, "time of day": time}
    return {"time": time} if time else {}


def _spare(columns: Columns, taken: Collection[str]) -> list[str]:
    """The other columns that could hold times."""
    names = (name for name in columns.layout.names if name not in taken)
    flat = (name for name in names if not pa.types.is_nested(columns.kind(name)))
    return [name for name in flat if not _NOT_THE_TIME.search(key_of(name))]


def _holds_dates(columns: Columns, name: str) -> bool:
    kind, is_named = columns.kind(name), key_of(name).endswith(("timestamp", "datetime"))
    if is_named or pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return True
    texts = columns.texts(name)[:_FEW_VALUES] if _may_be_times(columns, name) else []
    return 2 * sum(_is_time(name, text) for text in texts) > len(texts)


def _may_be_times(columns: Columns, name: str) -> bool:
    return arrow.is_text(columns.kind(name)) or bool(_LIKE_A_TIME.search(key_of(name)))


def _is_time(name: str, text: str) -> bool:
    if _NOT_THE_TIME.search(key_of(name)):
        return False
    if re.fullmatch(_EPOCH, text):
        return bool(_LIKE_A_TIME.search(key_of(name)))
    is_likely = len(text) < _LONGEST_DATE and re.search(_LIKE_A_DATE, text)
    return bool(is_likely and (parse_moment(text, "dmy") or parse_moment(text, "mdy")))


class LateTimes:
    """Stops at times in a column that was ruled out by a sample with too few of its values.

    In another order of the rows, that column would have been taken for the log's times.
    """

    def __init__(self, columns: Columns, found: Mapping[str, str], settings: JudgementSettings):
        time = found.get("time")
        is_named = time in columns.layout.names and key_of(time) in vocabulary(["time"], ())
        is_settled = is_named or settings.time_column or getattr(settings, "wide", False)
        spare = [] if is_settled else _spare(columns, found.values())
        likely = (name for name in spare if _may_be_times(columns, name))
        self.columns = [name for name in likely if len(columns.texts(name)) <= _FEW_VALUES]
        self.wants = None if is_settled else _is_time

    def __call__(self, rows: Rows) -> None:
        for name in self.columns:
            texts = pc.utf8_trim_whitespace(arrow.as_text(arrow.distinct(rows[name])[0]))
            likely = arrow.where(arrow.matches(texts, f"{_EPOCH}|.*({_LIKE_A_DATE}).*"), texts)
            if any(_is_time(name, text) for text in likely[:_FEW_VALUES].to_pylist()):
                raise InputError(
                    f"The column {name!r} of {rows.files[-1]} holds some times, though most of its "
                    f"first rows do not. Give --time-column {name}, another column, or none."
                )


def _by_place(columns: Columns, given: dict[str, str | None], kind: LogKind) -> dict[str, str]:
    names = list(columns.layout.names)
    while len(names) > 4 and not len(columns.sample(names[-1])):
        names.pop()
    is_doubtful = len(names) not in (3, 4) or any(key_of(given[key] or key) != key for key in given)
    if len(names) == 4:
        # A few small numbers are no times. They may be ratings, or decimals after a bare comma.
        fourth = columns.texts(names[3])
        is_few = len(fourth) < min(len(columns.sample(names[3])), _MOST_LEVELS + 1)
        is_doubtful |= is_few and all_match(LEVEL, fourth)
    if is_doubtful or kind.optional:
        _refuse_matrix(columns, kind)
        raise columns.missing(f"that is known to hold the {kind.noun}", "")
    return dict(zip(given, names, strict=False))


def _refuse_matrix(columns: Columns, kind: LogKind) -> None:
    """Advice to name the column of items would mislead, where each item has a column."""
    first, *rest = columns.layout.names[:30] or ("",)
    if kind.optional or vocabulary(kind.meanings, ()) & set(map(key_of, rest)):
        return
    plain = [name for name in rest if not pa.types.is_nested(columns.kind(name))]
    texts = [set(map(str.lower, columns.texts(name, batches=1))) - NO_VALUE for name in plain]
    graded, ids = sum(all_match(LEVEL, some) for some in texts), columns.sample(first)
    if graded > 1 and (1 < len(ids) == len(ids.unique()) or graded == len(rest) > 3):
        across, wide = "item", "--wide"
        if key_of(first) in vocabulary(["item"], ()):
            across, wide = "user", "--wide items"
        remedy = f"It seems to have one column for each {across}. Give {wide}."
        if not columns.layout.named or rest == ["0", "1", "2"]:  # As pandas numbers columns.
            remedy = f"Name its columns with --header, and give {wide} if it has one column for "
            remedy += f"each {across}."
        raise InputError(f"{columns.file} has no column of {kind.plural}. {remedy}")
