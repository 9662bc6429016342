"""What every command has round it: a runner, working folders, and publishing."""

import errno
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any, TypeVar

from distrep.errors import ResultRejected, RunFailed
from distrep.runtime import preflight
from distrep.runtime.copies import drop_copies
from distrep.runtime.deadline import deadline
from distrep.runtime.disks import is_in_ram, temporary_folder
from distrep.runtime.metrics import check_metrics_path, write_metrics
from distrep.runtime.plan import Plan
from distrep.runtime.pointer import advance
from distrep.runtime.provenance import publishable, run_record
from distrep.runtime.pruning import prune
from distrep.runtime.records import RunRecord, Summary
from distrep.runtime.redaction import without_secrets
from distrep.runtime.run import RUNS, Run, moment_of, new_run_id
from distrep.runtime.runner import Runner
from distrep.runtime.settings import RunSettings
from distrep.runtime.site import Site, open_site
from distrep.runtime.startup import cluster_of, open_runner
from distrep.runtime.storage import Folder

S = TypeVar("S", bound=Summary)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    command: str
    id: str
    started: datetime
    settings: RunSettings
    runner: Runner
    out: Folder | None
    site: Site

    @property
    def scratch(self) -> Folder:
        """Private, seen by all workers, and always removed."""
        return self.site.scratch

    @property
    def output(self) -> Folder:
        """What is written here becomes the run."""
        return self.site.output

    @cached_property
    def previous(self) -> Run | None:
        """The run of this command that comes last before this one: as a rule, the current run."""
        if self.out is None:
            return None
        now = moment_of(self.record())
        current = Run.latest(self.out)
        if current and current.stored_summary()["command"] == self.command and current.moment < now:
            return current
        return Run.last_before(self.out / RUNS, self.command, now)

    def require(self, plan: Plan, probes: Sequence[Callable[[], None]] = ()) -> None:
        """Refuse a plan that cannot fit, or an input that workers cannot see."""
        preflight.require_room(plan, self.runner, self.scratch)
        preflight.require_readable(self.runner, probes)

    def record(self) -> RunRecord:
        return run_record(self.id, self.started, self.settings)

    def publish(self, summary: S, draw: Callable[[S], str], failures: Sequence[str] = ()) -> Run:
        """`draw` makes the report. `failures` name the gates that the run failed, if any."""
        if failures:
            remedy = (
                "Nothing was published. Check the input; if it is right, run once without the gate."
            )
            raise ResultRejected("\n".join([*failures, remedy]))
        summary = publishable(summary)
        run = self.site.seal(summary.model_dump_json(indent=1) + "\n", partial(draw, summary))
        if self.out:
            _announce(run, advance(self.out, run, self.site.workspace), summary)
        try:
            if self.settings.metrics_file:
                write_metrics(self.settings.metrics_file, summary, str(self.out or ""))
            if self.out and self.settings.keep:
                prune(self.out, self.command, self.settings.keep, self.site.workspace)
        except OSError as error:  # The run is published, and its exit code must say so.
            logger.warning("Could not write the metrics or delete old runs: %s", error)
        return run


@contextmanager
def open_job(command: str, settings: RunSettings, client: Any = None) -> Iterator[Job]:
    started = datetime.now(UTC)
    run_id = new_run_id(started)
    if settings.metrics_file:
        check_metrics_path(settings.metrics_file)
    with deadline(settings.deadline), _explained_failures(), ExitStack() as stack:
        cluster = cluster_of(settings, client)
        out = Folder.at(settings.out, settings.storage_options) if settings.out else None
        root = _scratch_root(settings, out, shared=cluster is not None)
        site = stack.enter_context(open_site(run_id, out, root, sweep=not settings.dry_run))
        # Entered after the site, so that its tasks have stopped before the site is cleared.
        runner = stack.enter_context(open_runner(settings, cluster))
        if cluster is not None:
            preflight.require_shared(runner, site.workspace, "--out" if out else "--scratch")
            preflight.require_shared(runner, site.scratch, "--scratch")
        if not site.scratch.is_local:
            stack.callback(_drop_copies, runner, site.scratch)
        yield Job(command, run_id, started, settings, runner, out, site)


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
        with suppress(OSError, RuntimeError):  # The cluster is gone.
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
        logger.warning("`latest` stays at run %s, which saw a later log", current.id)


@contextmanager
def _explained_failures() -> Iterator[None]:
    """What fails round the job is no fault of the code, and needs no traceback."""
    try:
        yield
    except MemoryError as error:
        raise RunFailed("The system ran out of memory. Lower --memory to what it has.") from error
    except Exception as error:
        if not isinstance(error, OSError) and "botocore" not in type(error).__module__:
            raise
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "The disk is full: make room, or move --scratch or --out to a larger one."
        else:
            remedy = "Check the storage, the network and the credentials, and run it again."
        cause = without_secrets(f"{type(error).__name__}: {error}").rstrip(".")
        raise RunFailed(f"{cause}. {remedy}") from error
