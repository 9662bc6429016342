"""A published run, and the layout of the folder that runs are published in."""

import html
import json
import re
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

import pyarrow as pa

from distrep.errors import InputError
from distrep.runtime.records import RunRecord
from distrep.runtime.storage import Folder

RUNS = "runs"
POINTER = "latest.json"
SUMMARY = "summary.json"
REPORT = "report.html"

RUN_ID = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{6}")


def new_run_id(started: datetime) -> str:
    """Ids sort by the time at which their runs started."""
    return f"{started:%Y%m%dT%H%M%S}.{started.microsecond // 1000:03}Z-{secrets.token_hex(3)}"


def moment_of(run: RunRecord) -> tuple[datetime, datetime]:
    """Where a run stands in time: by how recent a log it saw, then by when it started."""
    started = run.started
    as_of = datetime.fromisoformat(run.settings["as_of"]) if run.settings.get("as_of") else started
    return min(as_of if as_of.tzinfo else as_of.replace(tzinfo=UTC), started), started


@dataclass(frozen=True)
class Run:
    """A run's files are read when they are asked for."""

    folder: Folder
    keeper: object = field(default=None, repr=False, compare=False)
    """For a run without `out`: its folder is removed once nothing refers to this."""

    @classmethod
    def of(cls, run: "Run") -> Self:
        return cls(run.folder, run.keeper)

    @classmethod
    def latest(cls, out: Folder) -> Self | None:
        """The current run, if one has been published and is still there."""
        try:
            folder = out / json.loads(out.read(POINTER).to_pybytes())["run"]
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{out / POINTER} does not name a run. Remove it, or choose another folder."
            ) from None
        return cls(folder) if folder.has(SUMMARY) else None

    @classmethod
    def history(cls, out: Folder) -> list[Self]:
        """Every whole run, from the earliest moment to the latest."""
        folders = [out / RUNS / name for name in (out / RUNS).names() if RUN_ID.fullmatch(name)]
        return sorted((cls(f) for f in folders if f.has(SUMMARY)), key=lambda run: run.moment)

    @classmethod
    def last_before(
        cls, runs: Folder, command: str, limit: tuple[datetime, datetime]
    ) -> Self | None:
        """The run of a command with the latest moment before `limit`."""
        best: tuple[tuple[datetime, datetime], Self] | None = None
        for name in sorted(filter(RUN_ID.fullmatch, runs.names()), reverse=True):
            if not (run := cls(runs / name)).folder.has(SUMMARY):
                continue
            moment = run.moment
            if best and moment[1] < best[0][0]:  # No run stands later than it started.
                break
            closer = moment < limit and (not best or moment > best[0])
            if closer and run.stored_summary()["command"] == command:
                best = moment, run
        return best[1] if best else None

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def moment(self) -> tuple[datetime, datetime]:
        return moment_of(RunRecord.model_validate(self.stored_summary()["run"]))

    def stored_summary(self) -> dict[str, Any]:
        return json.loads(self.folder.read(SUMMARY).to_pybytes())

    def table(self, name: str, **options: Any) -> pa.Table:
        """A table such as `items`, with the `columns` and `filters` of PyArrow's `read_table`."""
        import pyarrow.parquet as pq

        path = self.folder.path_of(name.removesuffix(".parquet") + ".parquet")
        return pq.read_table(path, filesystem=self.folder.fs, partitioning=None, **options)

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles out of the notebook, and the base keeps its links in it.
        report = self.folder.read(REPORT).to_pybytes().decode()
        page = html.escape(report.replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width:100%;height:48rem;border:0"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{page}"></iframe>'
