"""`distrep erase`: removes users from the tables of published and rejected runs."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from distrep.commands.erase.results import Erasure, NotCleaned
from distrep.commands.erase.settings import EraseSettings
from distrep.commands.erase.tables import NO_IDS, TableFile
from distrep.errors import InputError, RunFailed
from distrep.io.arrow import from_texts
from distrep.io.side_tables import count_excluded, read_excluded
from distrep.runtime.job import explained_failures
from distrep.runtime.layout import REJECTED, RUNS, SUMMARY, new_run_id
from distrep.runtime.resources import local_resources
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder
from distrep.runtime.workspace import Workspace, remove_leftovers, workspaces_in

COMPLETED = "completed.parquet"
INVALID = "invalid.parquet"
ERASING = "erasing"
"""A file in the workspace of an erasure, by which another one sees it."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Outcome:
    """Of cleaning some files."""

    rows: int = 0
    files: int = 0
    matched: pa.Array = field(default_factory=lambda: NO_IDS)
    failures: tuple[str, ...] = ()

    def __add__(self, other: "_Outcome") -> "_Outcome":
        return _Outcome(
            self.rows + other.rows,
            self.files + other.files,
            pa.chunked_array([self.matched, other.matched]).unique(),
            self.failures + other.failures,
        )


def erase(settings: EraseSettings) -> Erasure:
    with explained_failures():
        out = Folder.at(str(settings.out), settings.storage_options)
        _require_runs(out)
        if settings.dry_run:
            return _erase(out, settings, None)
        with _alone_in(out) as workspace:
            return _erase(out, settings, workspace)


def _erase(out: Folder, settings: EraseSettings, workspace: Folder | None) -> Erasure:
    """Without a workspace, rows are only counted."""
    listed_as = cache(
        partial(read_excluded, settings.exclude_users, storage_options=settings.storage_options)
    )
    listed = listed_as(pa.string())
    # In this order, a run that ends meanwhile is seen either at work or published.
    at_work = {run: place for run, place in workspaces_in(out).items() if place != workspace}
    runs = [run for run in _runs_in(out) if run.name not in at_work or run.has(SUMMARY)]
    files = [TableFile(run, name) for run in runs for name in run.files() if ".parquet" in name]

    have = local_resources(settings.memory, settings.threads)
    runner = Runner(have.slots, have.task_memory, have.driver_memory)

    clean = partial(_clean, listed_as, runner.task_memory, workspace)
    tasks = [partial(clean, file) for file in files if file.table not in (COMPLETED, INVALID)]
    outcome = runner.reduce("erase", tasks, _Outcome.__add__) if tasks else _Outcome()
    if outcome.failures:
        raise RunFailed(
            "These files could not be cleaned, though all others were:\n  "
            + "\n  ".join(outcome.failures)
            + "\nCheck your rights and the storage, delete any file that is damaged, and run "
            "`distrep erase` again."
        )
    result = Erasure(
        listed=count_excluded(settings.exclude_users, settings.storage_options),
        matched=len(outcome.matched),
        runs=len(runs),
        rows_removed=outcome.rows,
        files_changed=outcome.files,
        not_cleaned=[*_other_tables(files, listed), *_at_work(at_work), *_old_versions(out)],
        dry_run=settings.dry_run,
    )
    fields = {"event": "erased", **result.model_dump()}
    logger.info("%d of %d ids matched", result.matched, result.listed, extra={"fields": fields})
    return result


def _clean(
    listed_as: Callable[[pa.DataType], pa.Array],
    memory: int,
    workspace: Folder | None,
    file: TableFile,
) -> _Outcome:
    """A failure is returned, so that it does not keep the other files from being cleaned."""
    try:
        if (kind := file.id_type()) is None:
            return _Outcome()
        rows, found = file.find(listed_as(kind), memory)
        if rows and workspace:
            file.remove(listed_as(kind), memory, workspace)
    except (OSError, pa.ArrowException) as error:
        if not file.run.files():  # --keep deleted the run meanwhile.
            return _Outcome()
        return _Outcome(failures=(f"{file}: {error}",))
    return _Outcome(rows, int(rows > 0), found)


def _runs_in(out: Folder) -> list[Folder]:
    """Whatever its name, and even if its summary is damaged: its tables still hold users."""
    places = [out / kind / name for kind in (RUNS, REJECTED) for name in (out / kind).names()]
    return [place for place in places if place.names()]


def _require_runs(out: Folder) -> None:
    if not (out / RUNS).names() and not (out / REJECTED).names():
        raise InputError(
            f"There are no runs in {out}. Name the folder that was given as --out, which holds "
            f"{RUNS}/."
        )


@contextmanager
def _alone_in(out: Folder) -> Iterator[Folder]:
    """Two erasures that rewrote one file at once would each bring back the other's users."""
    with closing(Workspace(out, new_run_id(datetime.now(UTC)))) as own:
        own.folder.write(ERASING, b"")
        remove_leftovers(out, own.now)
        for other in workspaces_in(out).values():
            if other != own.folder and _is_erasing(other):
                raise RunFailed(
                    f"Another erasure is at work in {other}. Run this one again once it has "
                    "ended, or 15 minutes after it was killed."
                )
        yield own.folder


def _is_erasing(workspace: Folder) -> bool:
    try:
        return workspace.has(ERASING)
    except PermissionError:  # Another user's, which the result names as a run at work.
        return False


def _other_tables(files: list[TableFile], listed: pa.Array) -> Iterator[NotCleaned]:
    for table in sorted({str(file.run / COMPLETED) for file in files if file.table == COMPLETED}):
        reason = "It copies rows of your own table. Delete it, and complete a table without them."
        yield NotCleaned(location=table, reason=reason)
    for file in files:
        if file.table == INVALID and pc.is_in(listed, from_texts(_words_in(file))).true_count:
            reason = "An example of an invalid row quotes what may be a listed id. Delete the file."
            yield NotCleaned(location=str(file), reason=reason)


def _words_in(examples: TableFile) -> list[str]:
    try:
        with examples.open() as file:
            text = "\n".join(file.read(["text"])["text"].to_pylist())
    except (FileNotFoundError, pa.ArrowInvalid):
        return []
    return re.findall(r"""[^\s,;|'"=]+""", text) + re.findall(r"'([^']*)'", text)


def _at_work(workspaces: dict[str, Folder]) -> Iterator[NotCleaned]:
    for run_id, workspace in workspaces.items():
        reason = f"Run {run_id} is at work, or was killed just now. Erase again once it has gone."
        yield NotCleaned(location=str(workspace), reason=reason)


def _old_versions(out: Folder) -> Iterator[NotCleaned]:
    if out.is_local:
        return
    reason = "If the store keeps old versions of files, they still hold the users. Expire them."
    if out.is_s3:
        with suppress(OSError):  # The store does not say, or we may not ask.
            bucket = out.fs.split_path(out.path)[0]
            if not out.fs.call_s3("get_bucket_versioning", Bucket=bucket).get("Status"):
                return
            reason = "The bucket keeps old versions, which still hold the users. Expire them."
    yield NotCleaned(location=f"old versions in {out}", reason=reason)
