"""What every command has round it: resources, working folders, and publishing."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from distrep.engine.resources import local_resources
from distrep.engine.runner import Runner
from distrep.engine.threads import Threads
from distrep.publish.pointer import advance
from distrep.publish.record import run_record
from distrep.publish.workspace import claim
from distrep.results.base import RunRecord, Summary
from distrep.results.plan import Plan
from distrep.results.run import REPORT, RUNS, SUMMARY, Run, new_run_id
from distrep.settings.run import RunSettings
from distrep.storage import Folder


@dataclass
class Job:
    id: str
    started: datetime
    settings: RunSettings
    runner: Runner
    scratch: Folder
    output: Folder
    previous: Run | None
    out: Folder
    workspace: Folder
    keeper: object

    def require(self, plan: Plan, probes: Sequence[Callable[[], None]] = ()) -> None:
        for probe in probes:
            probe()

    def record(self) -> RunRecord:
        return run_record(self.id, self.started, self.settings)

    def publish(self, summary: Summary) -> Run:
        from distrep.report.page import render

        text = summary.model_dump_json(indent=1)
        self.output.write(REPORT, render(json.loads(text)).encode())
        self.output.write(SUMMARY, text.encode())
        run = Run(self.out / RUNS / self.id, self.keeper)
        (self.out / RUNS).make()
        os.rename(self.output.path, run.folder.path)
        advance(self.out, run, self.workspace)
        return run


@contextmanager
def open_job(command: str, settings: RunSettings, client: Any = None) -> Iterator[Job]:
    started = datetime.now(UTC)
    run_id = new_run_id(started)
    keeper = None if settings.out else tempfile.TemporaryDirectory()
    out = Folder.at(keeper.name if keeper else str(settings.out), settings.storage_options)
    have = local_resources(settings.memory, settings.threads)
    with ExitStack() as stack:
        workspace = stack.enter_context(claim(out, run_id))
        threads = stack.enter_context(Threads(have.slots))
        runner = Runner(have.slots, have.task_memory, have.driver_memory, threads)
        scratch, output = workspace / "scratch", workspace / "output"
        scratch.make()
        output.make()
        previous = Run.latest(out)
        yield Job(
            run_id, started, settings, runner, scratch, output, previous, out, workspace, keeper
        )
