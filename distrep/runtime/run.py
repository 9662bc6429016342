"""A published run, and how to find one in an output folder."""

import html
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, get_args

import pyarrow as pa

from distrep.errors import InputError
from distrep.runtime.layout import (
    POINTER,
    REPORT,
    RUN_ID,
    RUNS,
    SUMMARY,
    new_run_id,
    pointer_of,
    start_of,
)
from distrep.runtime.records import RunRecord, S, Summary
from distrep.runtime.storage import Folder, temporary_folder
from distrep.runtime.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

# A run's id gives its start to the millisecond.
ID_PRECISION = timedelta(milliseconds=1)
UNKNOWN_TIME = datetime.min.replace(tzinfo=UTC)

logger = logging.getLogger(__name__)


class RunTime(NamedTuple):
    """What runs are ordered by."""

    as_of: datetime
    """How recent a log the run saw: its `--as-of`, or its start if that is earlier."""
    started: datetime

    @classmethod
    def of(cls, record: RunRecord) -> Self:
        """A time in the future comes from a wrong clock, so it counts as earlier than any other."""
        times, now = (record.as_of or record.started, record.started), datetime.now(UTC)
        return cls(*(time if time <= now else UNKNOWN_TIME for time in times))


@dataclass(frozen=True)
class Run:
    """A run's files are read when they are asked for."""

    folder: Folder
    workspace: Workspace | None = field(default=None, repr=False, compare=False)
    """Holds a run without `out`. It is removed once no run refers to it."""

    @classmethod
    def of(cls, run: "Run") -> Self:
        return cls(run.folder, run.workspace)

    @classmethod
    def latest(cls, out: Folder, pointer: str = POINTER) -> Self | None:
        """The run that `latest.json`, or another pointer, names, if it is still there."""
        try:
            folder = out / json.loads(out.read(pointer).to_pybytes())["run"]
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{out / pointer} does not name a run. Remove it, or choose another folder."
            ) from None
        return cls(folder) if folder.has(SUMMARY) else None

    @classmethod
    def current(cls, out: Folder, command: str) -> Self | None:
        """A command's current run: the one that its pointer names, or else its newest."""
        named = cls.latest(out, pointer_of(command))
        if named and named.is_readable and named.command == command:
            return named
        return next(cls.newest_first(out / RUNS, command), None)

    @classmethod
    def history(cls, out: Folder, command: str | None = None) -> list[Self]:
        """Every readable run, from the earliest to the newest."""
        return list(cls.newest_first(out / RUNS, command))[::-1]

    @classmethod
    def newest_first(cls, runs: Folder, command: str | None = None) -> Iterator[Self]:
        """The readable runs in a folder. Older summaries are read only when they are needed."""
        waiting: list[Self] = []
        for name in sorted(filter(RUN_ID.fullmatch, runs.names()), reverse=True):
            # A run's log is never later than its start, so no older id can sort before these.
            while waiting and waiting[-1].time.as_of > start_of(name) + ID_PRECISION:
                yield waiting.pop()
            run = cls(runs / name)
            if run.is_readable and command in (None, run.command):
                waiting = sorted([run, *waiting], key=lambda each: each.time)
        yield from reversed(waiting)

    def before(self, *tables: str) -> Self | None:
        """The run of the same command that comes before this one in its folder, with `tables`."""
        runs = self.newest_first(self.folder.parent, self.command)
        return next((run for run in runs if run.time < self.time and run.has_whole(tables)), None)

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def command(self) -> str:
        return self._header.command

    @cached_property
    def time(self) -> RunTime:
        return RunTime.of(self._header.run)

    @cached_property
    def is_readable(self) -> bool:
        """Whether the run is finished and its summary undamaged. Damage is logged."""
        try:
            return bool(self.time)
        except (FileNotFoundError, NotADirectoryError):
            if self.folder.is_local and self.folder.names():  # Elsewhere it may be a draft.
                _warn_of_damage(str(self.folder), SUMMARY)
            return False
        except (ValueError, TypeError, IsADirectoryError, PermissionError):
            _warn_of_damage(str(self.folder), SUMMARY)
            return False

    def has_whole(self, tables: Sequence[str]) -> bool:
        """Whether these files are there and undamaged. Damage is logged."""
        import pyarrow.parquet as pq

        for name in tables:
            try:
                pq.read_metadata(self.folder.path_of(name), filesystem=self.folder.fs)
            except (FileNotFoundError, PermissionError, pa.ArrowInvalid):
                _warn_of_damage(str(self.folder), name)
                return False
        return True

    @cached_property
    def _header(self) -> Summary:
        return Summary.model_validate(self.stored_summary())

    def stored_summary(self) -> dict[str, Any]:
        return json.loads(self.folder.read(SUMMARY).to_pybytes())

    def table(self, name: str, **options: Any) -> pa.Table:
        """A table such as `items`, with the `columns` and `filters` of PyArrow's `read_table`."""
        import pyarrow.parquet as pq

        path = self.folder.path_of(name.removesuffix(".parquet") + ".parquet")
        return pq.read_table(path, filesystem=self.folder.fs, partitioning=None, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        """A temporary folder ends with its process, so a pickle of such a run holds the files."""
        if self.workspace is None:
            return type(self), (self.folder,)
        files = {name: self.folder.read(name).to_pybytes() for name in self.folder.files()}
        return _unpack, (type(self), self.id, files)

    def _repr_html_(self) -> str:
        # The iframe keeps the styles out of the notebook, and <base> makes links stay inside it.
        report = self.folder.read(REPORT).to_pybytes().decode()
        page = html.escape(report.replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width:100%;height:48rem;border:0"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{page}"></iframe>'


class Result(Run, Generic[S]):
    """What a command returns. `Result[RankSummary]` is a run whose summary has that type."""

    @cached_property
    def summary(self) -> S:
        [kind] = get_args(self.__orig_bases__[0])  # type: ignore[attr-defined]
        return kind.model_validate(self.stored_summary())


def frame(table: str) -> "cached_property[pd.DataFrame]":
    """An attribute of a result, which reads a whole table when it is first used."""
    return cached_property(lambda run: run.table(table).to_pandas())


def _unpack(kind: type[Run], run_id: str, files: dict[str, bytes]) -> Run:
    workspace = Workspace(Folder.at(temporary_folder()), new_run_id(datetime.now(UTC)))
    folder = workspace.folder / run_id
    folder.make(private=True)
    for name, content in files.items():
        (folder / name).parent.make()
        folder.write(name, content)
    return kind(folder, workspace)


@lru_cache
def _warn_of_damage(folder: str, name: str) -> None:
    """Cached, since a job looks at the same run several times."""
    logger.warning("Passing over %s, whose %s cannot be read. Restore or delete it.", folder, name)
