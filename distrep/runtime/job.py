"""What every command has round it: a runner, working folders, and publishing."""

import errno
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, NoReturn, TypeAlias

from distrep.errors import InputError, ResultRejected, RunFailed
from distrep.runtime import personal, preflight, pruning
from distrep.runtime.copies import drop_copies
from distrep.runtime.draft import Draft
from distrep.runtime.layout import REJECTED, REPORT, RUNS, new_run_id, pointer_of
from distrep.runtime.plan import Plan
from distrep.runtime.pointer import Pointers, try_store
from distrep.runtime.records import RunRecord, S, Summary, publishable, run_record
from distrep.runtime.redaction import without_secrets
from distrep.runtime.run import Run, RunTime
from distrep.runtime.runner import Runner
from distrep.runtime.settings import RunSettings
from distrep.runtime.startup import cluster_of, deadline, open_runner
from distrep.runtime.storage import Folder, is_in_ram, is_storage_failure, temporary_folder
from distrep.runtime.workspace import Workspace, remove_leftovers

if TYPE_CHECKING:
    from distributed import Client

MaybeClient: TypeAlias = "Client | None"

logger = logging.getLogger(__name__)


@dataclass
class Job:
    command: str
    started: datetime
    settings: RunSettings
    runner: Runner
    draft: Draft
    pointers: Pointers | None
    """`None` without `out`."""
    compared: Sequence[str]
    """The tables that are read from the previous run. One that lacks them is passed over."""
    published: bool = False

    @property
    def id(self) -> str:
        return self.draft.id

    @property
    def out(self) -> Folder | None:
        return self.draft.out

    @property
    def scratch(self) -> Folder:
        """Private, seen by all workers, and always removed."""
        return self.draft.scratch

    @property
    def output(self) -> Folder:
        """What is written here becomes the run."""
        return self.draft.output

    @cached_property
    def previous(self) -> Run | None:
        """This command's run before this one: its current run, unless this is a backfill."""
        return next((run for run in self._earlier_runs() if run.has_whole(self.compared)), None)

    def earlier(self, count: int) -> list[Run]:
        """Up to `count` of this command's runs before this one, the oldest first."""
        return list(islice(self._earlier_runs(), count))[::-1]

    def require(self, plan: Plan, probes: Sequence[Callable[[], None]] = ()) -> None:
        """Refuse a plan that cannot fit, or an input that workers cannot see."""
        preflight.require_room(plan, self.runner, self.scratch)
        preflight.require_readable(self.runner, probes)

    def runner_with_room(self, task_memory: int) -> Runner:
        """For tasks whose size only reading the log could tell. Refuses if they cannot fit."""
        return preflight.require_memory(task_memory, self.runner)

    def record(self) -> RunRecord:
        return run_record(self.id, self.started, self.settings)

    def publish(
        self,
        summary: S,
        draw: Callable[[S], str],
        failures: Sequence[str] = (),
        backfill: bool = False,
    ) -> Run:
        """`draw` makes the report. `failures` name the gates that the run failed, if any. A
        `backfill` is of older data than the current run, although their times do not show it."""
        declared = personal.take_declared(self.output)
        outcome = {"failed_gates": list(failures), "personal_tables": declared}
        summary = publishable(summary).model_copy(update=outcome)
        text, draw_report = summary.model_dump_json(indent=1) + "\n", partial(draw, summary)
        if failures:
            self._reject(text, draw_report, failures, declared)
        private = [] if self.settings.share_personal_tables else declared
        current = run = self.draft.finish(text, draw_report, private)
        self.published = True
        if self.pointers:
            current = self.previous if backfill and self.previous else self.pointers.advance(run)
            _announce(run, current, summary)
        # The run is published, and the exit code must say so whatever fails from here on.
        with _warning_on_failure("Could not write the metrics"):
            self._write_metrics(summary, current)
        with _warning_on_failure("Could not delete old runs"):
            if self.out and self.settings.keep:
                pruning.prune(self.out, run, self.settings.keep, self.draft.workspace.folder)
        return run

    def _earlier_runs(self) -> Iterator[Run]:
        if self.out is None:
            return
        now, current = RunTime.of(self.record()), Run.current(self.out, self.command)
        if current is None:
            return
        earlier = (run for run in Run.newest_first(self.out / RUNS, self.command) if run.time < now)
        if current.time < now:  # Readers see this run, so it comes first whatever its date.
            yield current
        yield from (run for run in earlier if run.id != current.id)

    def _reject(
        self,
        summary: str,
        draw: Callable[[], str],
        failures: Sequence[str],
        personal_tables: Sequence[str],
    ) -> NoReturn:
        lines = [
            *failures,
            "Nothing was published. Check the input; if it is right, run once without the gate.",
        ]
        if self.out:
            with _warning_on_failure("Could not keep the rejected run"):
                kept = self.out / REJECTED / self.id
                self.draft.reject(summary, draw(), kept, personal_tables)
                lines.append(f"The rejected run's report is at {kept / REPORT}")
                pruning.prune_rejected(self.out, Run(kept), self.draft.workspace.folder)
        raise ResultRejected("\n".join(lines))

    def _write_metrics(self, summary: Summary, current: Run) -> None:
        if not self.settings.metrics_file:
            return
        from distrep.runtime.metrics import write_metrics  # Most runs need not load its library.

        since = time.time()
        if self.out and current.id != self.id:
            since = self.out.fs.modified(self.out.path_of(pointer_of(self.command))).timestamp()
            summary = type(summary).model_validate(current.stored_summary())
        write_metrics(self.settings.metrics_file, summary, str(self.out or ""), since)


@contextmanager
def open_job(
    command: str, settings: RunSettings, client: MaybeClient = None, compared: Sequence[str] = ()
) -> Iterator[Job]:
    started = datetime.now(UTC)
    run_id = new_run_id(started)
    if settings.metrics_file:
        preflight.require_metrics_file(settings.metrics_file)
    with deadline(settings.deadline), explained_failures(), ExitStack() as workspaces:
        cluster = cluster_of(settings, client)
        draft = _open_draft(run_id, settings, workspaces, shared=cluster is not None)
        out, workspace = draft.out, draft.workspace.folder
        pointers = try_store(out, workspace, command) if out else None
        # Inside the workspaces, so that its tasks have stopped before they are removed.
        with open_runner(settings, cluster) as runner, ExitStack() as stack:
            if cluster is not None:
                preflight.require_shared(runner, workspace, "--out" if out else "--scratch")
                preflight.require_shared(runner, draft.scratch, "--scratch")
            if not draft.scratch.is_local:
                stack.callback(_drop_copies, runner, draft.scratch)
            job = Job(command, started, settings, runner, draft, pointers, compared)
            yield job
        if job.published and out is None:
            workspaces.pop_all()  # The result now holds the workspace.


def _open_draft(run_id: str, settings: RunSettings, stack: ExitStack, shared: bool) -> Draft:
    def claim(root: Folder) -> Workspace:
        if root.is_local and not settings.dry_run:
            remove_leftovers(root)  # They may be what has filled the disk.
        workspace = Workspace(root, run_id)
        stack.callback(workspace.close)
        if not settings.dry_run:
            remove_leftovers(root, workspace.now)
        return workspace

    out = Folder.at(settings.out, settings.storage_options) if settings.out else None
    root = _scratch_root(settings, out, shared)
    workspace = claim(out or root)
    scratch = claim(root) if out and str(root) != str(out) else workspace
    if not settings.dry_run:
        with suppress(InputError, OSError):  # Results without `out` lie in the temporary folder.
            remove_leftovers(Folder.at(temporary_folder()), partial(datetime.now, UTC))
        if out and not out.is_local:
            pruning.finish_deletions(out, workspace.folder)
    draft = Draft(run_id, out, workspace, scratch.folder / "scratch")
    draft.scratch.make()
    draft.output.make(private=out is None)
    return draft


def _scratch_root(settings: RunSettings, out: Folder | None, shared: bool) -> Folder:
    """Beside the output, unless only this process needs scratch and a local disk serves better."""
    if settings.scratch:
        return Folder.at(settings.scratch, settings.storage_options)
    if out and (shared or (out.is_local and not is_in_ram(out.path))):
        return out
    return Folder.at(temporary_folder())


def _drop_copies(runner: Runner, scratch: Folder) -> None:
    drop_copies(scratch.path)
    if runner.scheduler:
        with suppress(OSError, RuntimeError, RunFailed):  # The cluster is gone.
            runner.scheduler.on_workers(partial(drop_copies, scratch.path))


def _announce(run: Run, current: Run, summary: Summary) -> None:
    fields = {
        "event": "published",
        "run": run.id,
        "latest": current.id,
        "rows": summary.input.rows,
        "used": summary.input.used,
        "seconds": summary.run.seconds,
    }
    logger.info("Published %s", run.folder, extra={"fields": fields})
    if current.id != run.id:
        link = pointer_of(summary.command).removesuffix(".json")
        logger.warning("`%s` stays at run %s, which saw a later log", link, current.id)


@contextmanager
def _warning_on_failure(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_storage_failure(error) and not isinstance(error, ValueError):
            raise
        logger.warning("%s: %s", what, error)


@contextmanager
def explained_failures() -> Iterator[None]:
    """A failure of memory or storage is no fault of the code, and needs no traceback."""
    try:
        yield
    except MemoryError as error:
        raise RunFailed("The system ran out of memory. Lower --memory to what it has.") from error
    except Exception as error:
        if not is_storage_failure(error):
            raise
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "The disk is full: make room, or move --scratch or --out to a larger one."
        else:
            remedy = "Check the storage, the network and the credentials, and run it again."
        cause = without_secrets(f"{type(error).__name__}: {error}").rstrip(".")
        raise RunFailed(f"{cause}. {remedy}") from error
