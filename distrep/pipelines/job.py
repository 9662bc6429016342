"""What every command has round it: a runner, working folders, and publishing."""

import errno
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

import pyarrow.parquet as pq

from distrep.engine.runtime import preflight
from distrep.engine.runtime.deadline import deadline
from distrep.engine.runtime.disks import is_in_ram, temporary_folder
from distrep.engine.runtime.runner import Runner
from distrep.engine.runtime.startup import cluster_of, open_runner
from distrep.engine.scratch.copies import drop_copies
from distrep.errors import RunFailed
from distrep.publish.gates import check_gate_settings, enforce_gates
from distrep.publish.metrics import check_metrics_path, write_metrics
from distrep.publish.pointer import advance
from distrep.publish.pruning import prune
from distrep.publish.record import publishable, run_record
from distrep.publish.site import Site, open_site
from distrep.readers.tally import Tally
from distrep.redaction import without_secrets
from distrep.results.base import RunRecord, Summary
from distrep.results.plan import Plan
from distrep.results.rank import RankSummary
from distrep.results.run import RUNS, Run, moment_of, new_run_id
from distrep.settings.gates import GateSettings
from distrep.settings.run import RunSettings
from distrep.storage import Folder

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

    def save_invalid(self, tally: Tally) -> None:
        """Keep some of the rows that were set aside as invalid, if any were."""
        if (examples := tally.examples_table()) is not None:
            with self.output.create("invalid.parquet") as file:
                pq.write_table(examples, file)

    def publish(self, summary: Summary) -> Run:
        from distrep.report.page import render

        if isinstance(self.settings, GateSettings) and isinstance(summary, RankSummary):
            enforce_gates(self.settings, summary, Run(self.output), lambda: self.previous)
        summary = publishable(summary)
        run = self.site.seal(summary.model_dump_json(indent=1) + "\n", partial(render, summary))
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
    if isinstance(settings, GateSettings):
        check_gate_settings(settings)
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
