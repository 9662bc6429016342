"""What the summary of every run holds."""

from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

FORMAT = 1


class Record(BaseModel):
    """A part of a summary. An undefined figure is `None`, never NaN and never 0."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )


class SourceRecord(Record):
    """One input, and how it was read."""

    role: str
    """`ratings`, `users`, `items`, `excluded users` or `table`."""
    location: str
    format: str
    files: int
    bytes: int
    fingerprint: str
    """A digest of the files' names, sizes and modification tags."""
    columns: dict[str, str]
    """The column taken for each meaning."""
    dialect: dict[str, str]
    passed_over: list[str] = []
    """Files and folders that were not read, up to 20 of them."""
    listed: int | None = None
    """For an exclusion list, its distinct ids."""
    matched: int | None = None
    """For an exclusion list, how many of its ids the log has."""


class InputRecord(Record):
    """Where every row went: `rows` is `used` plus the sum of `skipped`."""

    rows: int
    used: int
    skipped: dict[str, int]
    sources: list[SourceRecord]


class LogRecord(InputRecord):
    users: int
    items: int
    scale: tuple[float, float]


class RunRecord(Record):
    id: str
    started: datetime
    seconds: float
    settings: dict[str, Any]
    versions: dict[str, str]


class Metric(NamedTuple):
    """A Prometheus gauge. It is written as `distrep_<name>`."""

    name: str
    help: str
    value: float


class Summary(Record):
    format: int = FORMAT
    command: str
    run: RunRecord
    input: InputRecord

    def metrics(self) -> list[Metric]:
        """Gauges for `--metrics-file`. A command's summary may add its own to these."""
        return [
            Metric("duration_seconds", "How long the current run took.", self.run.seconds),
            Metric("rows_read", "Rows in its input.", self.input.rows),
            Metric("rows_used", "Rows that it used.", self.input.used),
        ]
