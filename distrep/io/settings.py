"""Options that say how to read the input, and how to divide people into classes."""

import codecs
import csv
import re
from datetime import UTC, datetime
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    NonNegativeFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from distrep.io.dates import parse_option
from distrep.options import (
    CommaList,
    Input,
    Inputs,
    Repeated,
    Settings,
    as_flat_list,
    as_list,
    as_mapping,
    option,
    split_commas,
)


class ClassSettings(Settings):
    heading = "Classes"

    attribute: Repeated = option((), "Measure this attribute; a+b is a crossing.", "NAME")
    bins: dict[str, tuple[float, ...]] = option(
        {}, "Cut a numeric attribute into classes, as in age=18,25,35.", "NAME=EDGES"
    )
    unknown: Repeated = option((), "A code for an unknown value, as in age=999.", "NAME=VALUE")
    min_class_size: int = option(10, "Pool classes with fewer people than this.", "N", ge=1)

    @field_validator("bins", mode="before")
    @classmethod
    def _parse_bins(cls, value: Any) -> Any:
        return {
            name: [edges] if isinstance(edges, int | float) else split_commas(edges)
            for name, edges in as_mapping(value, "NAME=18,25,35").items()
        }

    @field_validator("bins")
    @classmethod
    def _check_bins(cls, bins: dict[str, tuple[float, ...]]) -> dict[str, tuple[float, ...]]:
        if any(not edges or any(a >= b for a, b in pairwise(edges)) for edges in bins.values()):
            raise ValueError("give one or more edges, in rising order")
        return bins

    def named_attributes(self) -> tuple[str, ...]:
        return self.attribute

    @property
    def attributes(self) -> dict[str, tuple[str, ...]]:
        """Each attribute to report, with its columns. A crossing brings its parts along."""
        reported: dict[str, tuple[str, ...]] = {}
        spellings: dict[str, str] = {}
        for name in self.named_attributes():
            columns = tuple(spellings.setdefault(one.casefold(), one) for one in columns_of(name))
            reported["+".join(columns)] = columns
            reported.update({column: (column,) for column in columns})
        return reported

    @property
    def attribute_columns(self) -> tuple[str, ...]:
        return tuple(name for name, columns in self.attributes.items() if len(columns) == 1)


def columns_of(attribute: str) -> tuple[str, ...]:
    """A plus sign that joins nothing, as in `lgbtq+`, is punctuation, which names match without."""
    parts = filter(None, map(str.strip, attribute.split("+")))
    return tuple({part.casefold(): part for part in parts}.values()) or (attribute,)


def _as_texts(values: Any) -> list[str]:
    return list(map(str, as_list(values)))


def _known_encoding(encoding: str) -> str:
    try:
        " ".encode(encoding)
    except LookupError:
        raise ValueError("it is not a known encoding, such as utf-8 or cp1250") from None
    return codecs.lookup(encoding).name


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class TableSettings(ClassSettings):
    """What any table needs, be it ratings or predictions."""

    heading = "Reading the input"

    header: CommaList | None = option(None, "Column names for a file that has none.", "A,B,C")
    max_invalid: float = option(
        0.001, "Share of rows that may be set aside as invalid.", "SHARE", ge=0, le=1
    )
    delimiter: str | None = option(
        None, "What separates the cells. Default: found from the file.", "TEXT", min_length=1
    )
    quote: Literal["double", "single", "none"] | None = option(
        None, "The quotes round cells. Default: found from the file."
    )
    decimal: Literal["point", "comma"] | None = option(
        None, "The decimal mark, where a number such as 1,234 leaves it open."
    )
    short_rows: bool = option(False, "Take the cells that a row lacks at its end as empty.")
    encoding: Encoding | None = option(
        None, "The encoding of text files. Default: detected.", "NAME"
    )
    sheet: str | None = option(None, "The sheet to read, where a workbook has several.", "NAME")

    @field_validator("delimiter")
    @classmethod
    def _parse_delimiter(cls, delimiter: str) -> str:
        if not delimiter.isascii() or set(delimiter) & set("\"'\r\n\0"):
            raise ValueError("it must be ASCII, and no quote or line break")
        return "\t" if delimiter in ("tab", "\\t") else delimiter


EXACT_IDS_HELP = "Go on where a listed id that matches nothing may be misspelled."


class Condition(NamedTuple):
    column: str
    values: tuple[str, ...]
    negated: bool


class JudgementSettings(TableSettings):
    """What any log needs, be it of ratings, labels or votes."""

    heading = "Reading the input"

    users: Input = option(None, "A table with one row per user, for attributes.", "FILE")
    items: Input = option(None, "A table of item titles.", "FILE")
    user_column: str | None = option(None, "The column of user ids.", "COL")
    item_column: str | None = option(None, "The column of item ids.", "COL")
    time_column: str | None = option(None, "The column of times, or none to ignore them.", "COL")
    title_column: str | None = option(None, "The column of titles in --items.", "COL")
    weight_column: str | None = option(None, "The column that weights each row.", "COL")
    weights: dict[str, NonNegativeFloat] = option(
        {}, "A weight for each value of --weight-column, as in yes=2,no=1.", "VALUE=WEIGHT"
    )
    users_header: CommaList | None = option(
        None, "Column names for a users file that has none.", "A,B,C"
    )
    users_id_column: str | None = option(
        None, "The column of user ids in the users table, if it is named differently.", "COL"
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = option(
        None, "Whether 03/04/25 has the day, month or year first, where no row shows it."
    )
    as_of: datetime | None = option(None, "Ignore rows timed after this.", "TIME")
    since: datetime | None = option(None, "Ignore rows timed before this.", "TIME")
    where: Repeated = option((), "Use only these rows; COL!=A leaves them out.", "COL=A,B")
    exclude_users: Input = option(None, "Ids, one a line, to leave out of the log.", "FILE")
    exclude_items: Input = option(None, "Items, one a line, to leave out of the log.", "FILE")
    exclude_ratings: Input = option(None, "A table of user and item pairs to leave out.", "FILE")
    exact_ids: bool = option(False, EXACT_IDS_HELP)
    withdrawals: Literal["on", "off"] | None = option(
        None, "Whether a later blank row deletes a rating. Default: on, if few do."
    )
    merge_by: str | None = option(None, "Rank the values of this column of --items.", "COL")
    repeats: Literal["latest", "mean", "all"] | None = option(
        None, "Which of a user's rows for an item count. Default: latest, if few repeat."
    )
    anonymous_user: Repeated = option((), "Count each row of this id as its own rater.", "ID")
    single_user: Repeated = option((), "Accept this id as one rater, whatever it holds.", "ID")

    @property
    def number_columns(self) -> dict[str, tuple[str, dict[str, float]]]:
        """For each optional column of `schema`, its name in the log and any numbers for values."""
        asked = {"weight": (self.weight_column, self.weights)}
        return {name: (column, values) for name, (column, values) in asked.items() if column}

    @property
    def halvings_per_second(self) -> float:
        """How fast a row's weight fades."""
        return 0.0

    @property
    def conditions(self) -> list[Condition]:
        """A value that holds a comma is written in double quotes."""
        parts = (text.split("=", 1) for text in self.where)
        return [
            Condition(
                name.removesuffix("!").strip(),
                tuple(*csv.reader([values])) or ("",),
                name.endswith("!"),
            )
            for name, values in parts
        ]

    @field_validator("where")
    @classmethod
    def _check_where(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"[^=<>]*[^=<>! ] *!?=([^=].*)?", text) for text in texts):
            raise ValueError("write it as COL=A,B or COL!=A,B")
        return texts

    _ids_as_text = field_validator("anonymous_user", "single_user", mode="before")(_as_texts)

    @field_validator("weights", mode="before")
    @classmethod
    def _parse_weights(cls, value: Any) -> Any:
        return as_mapping(value if isinstance(value, dict) else as_flat_list(value), "yes=2,no=1")

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.weights and not self.weight_column:
            raise ValueError("--weights needs a column of values. Name it with --weight-column.")
        if self.since and self.as_of and self.since > self.as_of:
            raise ValueError("--since is after --as-of, which leaves no row. Correct one.")
        return self

    @field_validator("as_of", "since", mode="before")
    @classmethod
    def _parse_as_of(cls, value: Any, info: ValidationInfo) -> Any:
        return parse_option(value, info.data.get("date_order"))

    @field_validator("as_of", "since")
    @classmethod
    def _in_utc(cls, moment: datetime) -> datetime:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


class WideSettings(JudgementSettings):
    """For a log whose rows each concern one user and one item."""

    heading = "Reading the input"

    wide: bool | Literal["users", "items"] = option(
        False, "A row for each rater and a column for each item; items is the transpose.", "[items]"
    )


class LogSettings(WideSettings):
    """For a log of ratings."""

    heading = "Reading the input"

    ratings: Inputs = option((), "Files, folders, globs or URLs that hold the ratings.")
    rating_column: str | None = option(None, "The column of ratings.", "COL")
    scale: tuple[float, float] | None = option(
        None, "The rating scale. Default: read from the data.", "LO:HI"
    )
    unrated: Repeated = option((), "A value that means 'no rating'.", "VALUE")

    _codes_as_text = field_validator("unrated", mode="before")(_as_texts)

    @field_validator("scale", mode="before")
    @classmethod
    def _parse_scale(cls, value: Any) -> Any:
        if isinstance(value, str) and value.count(":") != 1:
            raise ValueError("write it as LO:HI, such as 1:5")
        return value.split(":") if isinstance(value, str) else value

    @field_validator("scale")
    @classmethod
    def _check_scale(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if scale[0] >= scale[1]:
            raise ValueError("the low end must be below the high end")
        return scale


class PredictionSettings(TableSettings):
    heading = "Reading the input"

    table: Inputs = option((), "Files, folders, globs or URLs that hold the predictions.")
    prediction: str | None = option(None, "The column of predictions, or of scores.", "COL")
    threshold: float | None = option(None, "A score is positive at this value or above.", "X")
    label: str | None = option(None, "The column of true outcomes, if they are known.", "COL")
    positive: Repeated = option((), "A positive value, where it is not 1, true or yes.", "VALUE")
    label_positive: Repeated = option((), "A positive label, if not that of --positive.", "VALUE")
    rest_negative: bool = option(False, "Take every value not named positive as negative.")

    _values_as_text = field_validator("positive", "label_positive", mode="before")(_as_texts)
