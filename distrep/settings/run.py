"""Options of every job: where it runs, with what, and where its output goes."""

from typing import Any

from pydantic import ByteSize

from distrep.settings.base import Location, Settings, option


class RunSettings(Settings):
    out: Location | None = option(None, "Folder or URL to publish runs in.", "DIR")
    memory: ByteSize | None = option(None, "Most memory to use in a process, such as 4GB.", "SIZE")
    threads: int | None = option(None, "Threads of a local run. Default: every core.", "N", ge=1)
    scratch: Location | None = option(None, "Folder or URL for working files.", "DIR")
    scheduler: str | None = option(None, "Run on the Dask cluster at this address.", "ADDRESS")
    storage_options: dict[str, Any] = option({}, "An fsspec option for URLs.", "KEY=VALUE")
    dry_run: bool = option(False, "Print the plan, and run nothing.")
