"""The record of how a run was made, with no data and no secret in it."""

import platform
import sys
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from distrep.runtime.records import RunRecord, Summary
from distrep.runtime.redaction import without_secrets
from distrep.runtime.settings import RunSettings

S = TypeVar("S", bound=Summary)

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
        # An input that is not a path is the data itself, such as user ids, whatever holds them.
        is_input = type(settings).model_fields[name].annotation is Any
        is_data = is_input and not isinstance(value, str | None)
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
