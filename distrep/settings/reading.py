"""Options that say how to read the input."""

from datetime import datetime
from typing import Any

from pydantic import field_validator

from distrep.settings.base import CommaList, Input, Inputs, option
from distrep.settings.classes import ClassSettings


class TableSettings(ClassSettings):
    """What any table needs, be it ratings or predictions."""

    header: CommaList | None = option(None, "Column names for a file that has none.", "A,B,C")
    max_invalid: float = option(
        0.001, "Share of rows that may be set aside as invalid.", "SHARE", ge=0, le=1
    )


class LogSettings(TableSettings):
    ratings: Inputs = option((), "Files, folders, globs or URLs that hold the ratings.")
    users: Input = option(None, "A table with one row per user, for attributes.", "FILE")
    items: Input = option(None, "A table of item titles.", "FILE")
    user_column: str | None = option(None, "The column of user ids.", "COL")
    item_column: str | None = option(None, "The column of item ids.", "COL")
    rating_column: str | None = option(None, "The column of ratings.", "COL")
    time_column: str | None = option(None, "The column of times.", "COL")
    users_header: CommaList | None = option(
        None, "Column names for a users file that has none.", "A,B,C"
    )
    scale: tuple[float, float] | None = option(
        None, "The rating scale. Default: read from the data.", "LO:HI"
    )
    unrated: float | str | None = option(
        None, "A value that means 'no rating'.", "VALUE", union_mode="left_to_right"
    )
    as_of: datetime | None = option(None, "Ignore ratings timed after this.", "TIME")
    exclude_users: Input = option(None, "Ids, one a line, to leave out of the log.", "FILE")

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
