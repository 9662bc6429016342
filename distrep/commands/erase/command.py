"""`distrep erase`: removes users from the tables of published and rejected runs."""

import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, partial, reduce
from itertools import groupby
from operator import or_
from typing import NamedTuple

import pyarrow as pa

from distrep.blocks.matching import IdList, Matcher, Met
from distrep.commands.erase.results import Erasure, NotCleaned
from distrep.commands.erase.settings import EraseSettings
from distrep.commands.erase.tables import TableFile
from distrep.errors import InputError, RunFailed
from distrep.io.arrow import from_texts
from distrep.io.formats.headers import Hints
from distrep.io.inputs.lists import read_list
from distrep.io.inputs.table import Store
from distrep.io.meanings.ids import IdType
from distrep.runtime.job import explained_failures
from distrep.runtime.layout import REJECTED, RUNS, SUMMARY, new_run_id
from distrep.runtime.resources import local_resources
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder, temporary_folder
from distrep.runtime.workspace import Workspace, remove_leftovers, workspaces_in

COMPLETED = "completed.parquet"
INVALID = "invalid.parquet"
ERASING = "erasing"
"""A file in the workspace of an erasure, by which another one sees it."""

logger = logging.getLogger(__name__)


class _Outcome(NamedTuple):
    """Of searching or cleaning one file."""

    file: TableFile
    rows: int = 0
    met: Met = 0
    is_numbered: bool = True
    """Whether its ids are integers, if it has any."""
    failure: str = ""


def erase(settings: EraseSettings) -> Erasure:
    with explained_failures(), ExitStack() as stack:
        out = Folder.at(str(settings.out), settings.storage_options)
        _require_runs(out)
        runner = local_resources(settings.memory, settings.threads)
        listed = _read_list(settings, out, runner.driver_memory)
        places = [out, *_scratch_folders(settings)]
        began = workspaces_in(out).keys()
        own = None if settings.dry_run else stack.enter_context(_alone_in(out, places))
        # In this order, a run that ends meanwhile is seen either at work or published.
        at_work = {run: place for run, place in workspaces_in(out).items() if place != own}
        runs = [run for run in _runs_in(out) if run.name not in at_work or run.has(SUMMARY)]
        files = [TableFile(run, name) for run in runs for name in run.files() if ".parquet" in name]

        matcher_for = cache(lambda id_type: Matcher.of(listed, [id_type]))
        clean = partial(_clean, matcher_for, runner.task_memory)
        tables = [file for file in files if file.table not in (COMPLETED, INVALID)]
        found = runner.run("find", [partial(clean, None, file) for file in tables])
        if not settings.exact_ids:
            _require_clear(listed, found)
        done = [one for one in found if one.rows]
        if own and done:
            disk = own
            if not own.is_local:
                disk = stack.enter_context(_workspace(Folder.at(temporary_folder()))).folder
            done = runner.run("erase", [partial(clean, disk, one.file) for one in done])
        _require_cleaned(found + done)

        count, matched = listed.count(reduce(or_, (one.met for one in found), 0))
        left = {**_left_in(places[1:], began), **at_work}
        named = _other_tables(files, matcher_for(IdType(pa.string())))
        result = Erasure(
            listed=count,
            matched=matched,
            runs=len(runs),
            rows_removed=sum(one.rows for one in done),
            files_changed=sum(one.rows > 0 for one in done),
            not_cleaned=[*named, *_at_work(left), *_old_versions(out)],
            dry_run=settings.dry_run,
        )
    fields = {"event": "erased", **result.model_dump()}
    logger.info("%d of %d ids matched", result.matched, result.listed, extra={"fields": fields})
    return result


def _read_list(settings: EraseSettings, out: Folder, memory: int) -> IdList:
    hints, store = Hints(code_page=settings.encoding), Store(settings.storage_options)
    wanted = {"user": settings.user_column or _user_column_in(out)}
    entries, record = read_list(settings.exclude_users, "excluded users", wanted, hints, store)
    return IdList.of(entries, record.location, 1, memory)


def _user_column_in(out: Folder) -> str:
    """That of the newest run, so that a list of several columns is read as that run reads it."""
    for run in Run.newest_first(out / RUNS):
        sources = run.stored_summary().get("input", {}).get("sources")
        if sources and (column := sources[0]["columns"].get("user")):
            return column
    return "user"


def _clean(
    matcher_for: Callable[[IdType], Matcher], memory: int, disk: Folder | None, file: TableFile
) -> _Outcome:
    """Without `disk`, rows are only counted. A failure is returned, so that other files go on."""
    try:
        if (id_type := file.id_type()) is None:
            return _Outcome(file)
        outcome = _Outcome(file, *file.find(matcher_for(id_type), memory), id_type.is_integer)
        if disk:
            file.remove(matcher_for(id_type), memory, disk)
    except (OSError, pa.ArrowException) as error:
        is_deleted = not file.run.files()  # By --keep, meanwhile.
        return _Outcome(file, failure="" if is_deleted else f"{file}: {error}")
    return outcome


def _require_clear(listed: IdList, found: list[_Outcome]) -> None:
    """A near miss is judged run by run, since one run may spell an id unlike the others."""
    for _, outcomes in groupby(found, lambda one: one.file.run):
        listed.require_no_near_miss(reduce(or_, (one.met for one in outcomes)))
    is_numbered = all(one.is_numbered for one in found)
    listed.require_plain(reduce(or_, (one.met for one in found), 0), [is_numbered])


def _require_cleaned(outcomes: list[_Outcome]) -> None:
    if failures := [one.failure for one in outcomes if one.failure]:
        raise RunFailed(
            "These files could not be cleaned, though all others were:\n  "
            + "\n  ".join(failures)
            + "\nCheck your rights and the storage, delete any file that is damaged, and run "
            "`distrep erase` again."
        )


def _scratch_folders(settings: EraseSettings) -> list[Folder]:
    """Where runs keep working files outside the output."""
    folders = [Folder.at(settings.scratch, settings.storage_options)] if settings.scratch else []
    with suppress(InputError):  # No temporary folder is on a disk, so no run has used one.
        folders.append(Folder.at(temporary_folder()))
    return folders


def _left_in(folders: list[Folder], run_ids: Collection[str]) -> dict[str, Folder]:
    """Other jobs share these folders, so only the workspaces of our own runs count."""
    found = (workspaces_in(folder).items() for folder in folders)
    return {run: place for some in found for run, place in some if run in run_ids}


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


def _workspace(root: Folder) -> closing[Workspace]:
    return closing(Workspace(root, new_run_id(datetime.now(UTC))))


@contextmanager
def _alone_in(out: Folder, places: list[Folder]) -> Iterator[Folder]:
    """Two erasures that rewrote one file at once would each bring back the other's users."""
    with _workspace(out) as own:
        own.folder.write(ERASING, b"")
        for place in places:
            remove_leftovers(place, own.now)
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


def _other_tables(files: list[TableFile], matcher: Matcher) -> Iterator[NotCleaned]:
    for table in sorted({str(file.run / COMPLETED) for file in files if file.table == COMPLETED}):
        reason = "It copies rows of your own table. Delete it, and complete a table without them."
        yield NotCleaned(location=table, reason=reason)
    for file in files:
        if file.table == INVALID and matcher.find([from_texts(_words_in(file))])[0].any():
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
    """A store that cannot be asked gets a warning, or no erasure in it could ever succeed."""
    if out.is_s3:
        with suppress(OSError):  # The store does not say, or we may not ask.
            bucket = out.fs.split_path(out.path)[0]
            if out.fs.call_s3("get_bucket_versioning", Bucket=bucket).get("Status"):
                reason = "The bucket keeps old versions, which still hold the users. Expire them."
                yield NotCleaned(location=f"old versions in {out}", reason=reason)
            return
    if not out.is_local:
        logger.warning("If %s keeps old versions of files, they still hold the users.", out)
