"""What the summary of every run holds, and how it is kept free of data and secrets."""

import platform
import sys
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_jsonable_python

from distrep.runtime.redaction import without_secrets
from distrep.runtime.settings import RunSettings

# Of a published run. It rises only with a change that would mislead a reader of older runs.
FORMAT = 1
PACKAGES = (
    "distrep",
    "dask",
    "distributed",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "sklearn",
)
"""Libraries whose versions a summary records, if the run loaded them."""
_USER_ID_OPTIONS = ("anonymous_user", "single_user")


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
    case_twins: int = 0
    """Pairs of item ids that differ only in case, and count as two items."""


class RunRecord(Record):
    id: str
    started: datetime
    seconds: float
    settings: dict[str, Any]
    versions: dict[str, str]

    @property
    def as_of(self) -> datetime | None:
        """With `--as-of`, the time that the run stands for. That is never after its start."""
        if not (given := self.settings.get("as_of")):
            return None
        limit = datetime.fromisoformat(given)
        return min(limit if limit.tzinfo else limit.replace(tzinfo=UTC), self.started)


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
    failed_gates: list[str] = []
    """Why the run was rejected. A published run has none."""
    personal_tables: list[str] = []
    """The tables that their writers declared personal. Releases up to 0.2 recorded none."""

    def metrics(self) -> list[Metric]:
        """Gauges for `--metrics-file`. A command's summary may add its own to these."""
        return [
            Metric("duration_seconds", "How long the current run took.", self.run.seconds),
            Metric("rows_read", "Rows in its input.", self.input.rows),
            Metric("rows_used", "Rows that it used.", self.input.used),
        ]


S = TypeVar("S", bound=Summary)


def run_record(run_id: str, started: datetime, settings: RunSettings) -> RunRecord:
    return RunRecord(
        id=run_id,
        started=started,
        seconds=round((datetime.now(UTC) - started).total_seconds(), 3),
        settings=stored_settings(settings),
        versions=versions_in_use(),
    )


def publishable(summary: S) -> S:
    """The summary without any secret that the inputs' URLs held."""
    sources = [
        source.model_copy(update={"location": without_secrets(source.location)})
        for source in summary.input.sources
    ]
    masked = summary.input.model_copy(update={"sources": sources})
    return summary.model_copy(update={"input": masked})


def stored_settings(settings: RunSettings) -> dict[str, Any]:
    stored = {}
    for name, value in settings:
        # An input that is no path is data, such as a list of user ids. Store only its type.
        is_input = type(settings).model_fields[name].annotation is Any
        is_data = is_input and not isinstance(value, str | None)
        value = ("***",) * len(value) if name in _USER_ID_OPTIONS else value
        stored[name.rstrip("_")] = _type_name(value) if is_data else _storable(value)
    return stored | {"storage_options": dict.fromkeys(settings.storage_options, "***")}


def versions_in_use() -> dict[str, str]:
    loaded = {name: sys.modules[name].__version__ for name in PACKAGES if name in sys.modules}
    return {"python": platform.python_version(), **loaded}


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return without_secrets(value)
    if isinstance(value, tuple):
        return [_storable(part) for part in value]
    return to_jsonable_python(value, fallback=_type_name)


def _type_name(value: object) -> str:
    return f"<{type(value).__name__}>"
