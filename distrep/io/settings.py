"""Options that say how to read the input."""

import codecs
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, ValidationInfo, field_validator, model_validator

from distrep.io.class_settings import ClassSettings
from distrep.io.time_text import parse_option
from distrep.options import CommaList, Input, Inputs, as_list, option, split_commas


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
    encoding: str | None = option(None, "The encoding of text files. Default: detected.", "NAME")
    sheet: str | None = option(None, "The sheet to read, where a workbook has several.", "NAME")

    @field_validator("delimiter")
    @classmethod
    def _parse_delimiter(cls, delimiter: str) -> str:
        if not delimiter.isascii() or set(delimiter) & set("\"'\r\n\0"):
            raise ValueError("it must be ASCII, and no quote or line break")
        return "\t" if delimiter in ("tab", "\\t") else delimiter

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str) -> str:
        try:
            " ".encode(encoding)
        except LookupError:
            raise ValueError("it is not a known encoding, such as utf-8 or cp1250") from None
        return codecs.lookup(encoding).name


class LogSettings(TableSettings):
    heading = "Reading the input"

    ratings: Inputs = option((), "Files, folders, globs or URLs that hold the ratings.")
    users: Input = option(None, "A table with one row per user, for attributes.", "FILE")
    items: Input = option(None, "A table of item titles.", "FILE")
    user_column: str | None = option(None, "The column of user ids.", "COL")
    item_column: str | None = option(None, "The column of item ids.", "COL")
    rating_column: str | None = option(None, "The column of ratings.", "COL")
    time_column: str | None = option(None, "The column of times, or none to ignore them.", "COL")
    weight_column: str | None = option(None, "The column that weights each rating.", "COL")
    weights: dict[str, NonNegativeFloat] = option(
        {}, "A weight for each value of --weight-column, as in yes=2,no=1.", "VALUE=WEIGHT"
    )
    users_header: CommaList | None = option(
        None, "Column names for a users file that has none.", "A,B,C"
    )
    users_id_column: str | None = option(
        None, "The column of user ids in the users table, if it is named differently.", "COL"
    )
    scale: tuple[float, float] | None = option(
        None, "The rating scale. Default: read from the data.", "LO:HI"
    )
    unrated: float | str | None = option(
        None, "A value that means 'no rating'.", "VALUE", union_mode="left_to_right"
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = option(
        None, "Whether 03/04/25 has the day, month or year first, where no row shows it."
    )
    as_of: datetime | None = option(None, "Ignore ratings timed after this.", "TIME")
    since: datetime | None = option(None, "Ignore ratings timed before this.", "TIME")
    exclude_users: Input = option(None, "Ids, one a line, to leave out of the log.", "FILE")

    @property
    def number_columns(self) -> dict[str, tuple[str, dict[str, float]]]:
        """For each optional column of `schema`, its name in the log and any numbers for values."""
        asked = {"weight": (self.weight_column, self.weights)}
        return {name: (column, values) for name, (column, values) in asked.items() if column}

    @field_validator("weights", mode="before")
    @classmethod
    def _parse_weights(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {str(name): weight for name, weight in value.items()}
        entries = [entry for text in as_list(value) for entry in split_commas(str(text))]
        if not all("=" in entry for entry in entries):
            raise ValueError("write it as yes=2,no=1")
        return dict(entry.rsplit("=", 1) for entry in entries)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.weights and not self.weight_column:
            raise ValueError("--weights needs a column of values. Name it with --weight-column.")
        if self.since and self.as_of and self.since > self.as_of:
            raise ValueError("--since is after --as-of, which leaves no rating. Correct one.")
        return self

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

    @field_validator("as_of", "since", mode="before")
    @classmethod
    def _parse_as_of(cls, value: Any, info: ValidationInfo) -> Any:
        return parse_option(value, info.data.get("date_order"))

    @field_validator("as_of", "since")
    @classmethod
    def _in_utc(cls, moment: datetime) -> datetime:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


class PredictionSettings(TableSettings):
    heading = "Reading the input"

    table: Inputs = option((), "Files, folders, globs or URLs that hold the predictions.")
    prediction: str | None = option(None, "The column of predictions, or of scores.", "COL")
    threshold: float | None = option(None, "A score is positive at this value or above.", "X")
    label: str | None = option(None, "The column of true outcomes, if they are known.", "COL")
    positive: str | None = option(
        None, "The positive value, where it is not 1, true or yes.", "VALUE"
    )
    label_positive: str | None = option(
        None, "The label's positive value, where it differs from --positive.", "VALUE"
    )

    @field_validator("positive", "label_positive", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return str(value) if isinstance(value, int | float) else value
