"""Options of every job: where it runs, with what, and where its output goes."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ByteSize

from distrep.errors import InputError
from distrep.options import Location, Settings, as_list, option


def _as_seconds(value: Any) -> Any:
    from dask.utils import parse_timedelta

    try:
        return parse_timedelta(value)
    except (KeyError, IndexError, TypeError, ValueError):
        raise ValueError("write it as 90s, 30m, 2h or 365d") from None


def _as_storage_options(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    try:
        pairs = (entry.split("=", 1) for entry in as_list(value))
        return {key: _typed(text) for key, text in pairs}
    except (AttributeError, ValueError):
        # The usual message would quote the value, which may be a secret.
        raise InputError("Write each of --storage-options as KEY=VALUE.") from None


def _typed(text: str) -> Any:
    """Digits stay text, since a key may be all digits."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return json.loads(text) if text.startswith("{") else text


LogFormat = Literal["auto", "text", "json"]
Seconds = Annotated[float, BeforeValidator(_as_seconds)]
StorageOptions = Annotated[dict[str, Any], BeforeValidator(_as_storage_options)]


class RunSettings(Settings):
    heading = "Running and publishing"

    out: Location | None = option(None, "Folder or URL to publish runs in.", "DIR")
    keep: int | None = option(None, "Keep only the newest N runs. Default: all.", "N", ge=1)
    share_personal_tables: bool = option(
        False, "Let others read tables with a row per person, as they can the rest of a run."
    )
    memory: ByteSize | None = option(None, "Most memory to use in a process, such as 4GB.", "SIZE")
    threads: int | None = option(None, "Threads of a local run. Default: every core.", "N", ge=1)
    scratch: Location | None = option(
        None, "Folder or URL for working files. Default: beside the output.", "DIR"
    )
    scheduler: str | None = option(None, "Run on the Dask cluster at this address.", "ADDRESS")
    min_workers: int = option(1, "Workers to wait for before starting.", "N", ge=1)
    worker_timeout: Seconds = option(15, "How long to wait for workers.", "TIME", gt=0)
    deadline: Seconds | None = option(
        None, "Fail if the job takes longer than this, such as 2h.", "TIME", gt=0, le=1e8
    )
    storage_options: StorageOptions = option(
        {}, "An fsspec option for URLs.", "KEY=VALUE", repr=False
    )
    metrics_file: Location | None = option(
        None, "Write Prometheus metrics of the current run here.", "FILE"
    )
    log_format: LogFormat = option(
        "auto", "Progress bars on a terminal and text elsewhere, always text, or JSON lines."
    )
    dry_run: bool = option(False, "Print the plan, and run nothing.")
