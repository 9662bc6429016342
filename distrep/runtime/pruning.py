"""Deletes old runs, for `--keep`."""

import logging
import os

from distrep.runtime.run import RUN_ID, RUNS, SUMMARY, Run
from distrep.runtime.storage import Folder
from distrep.runtime.workspace import unfinished_runs

logger = logging.getLogger(__name__)


def prune(out: Folder, command: str, keep: int, workspace: Folder) -> None:
    """Keep the command's newest runs, and with them the current run and any still at work."""
    # In this order, a run that is being published is seen either at work or as the current one.
    ids = [name for name in (out / RUNS).names() if RUN_ID.fullmatch(name)]
    spared = unfinished_runs(out)
    if current := Run.latest(out):
        spared.add(current.id)
    commands = {run_id: _command_of(Run(out / RUNS / run_id)) for run_id in ids}
    old = [run_id for run_id in ids if commands[run_id] == command][:-keep]
    half_deleted = [run_id for run_id in ids if commands[run_id] is None]
    for run_id in sorted({*old, *half_deleted} - spared):
        _withdraw(out / RUNS / run_id, workspace)
        logger.info("Deleted run %s", run_id)


def _command_of(run: Run) -> str | None:
    try:
        return run.stored_summary()["command"]
    except FileNotFoundError:
        return None


def _withdraw(run: Folder, workspace: Folder) -> None:
    """One step first makes the folder no longer a run, so none is ever seen with files missing."""
    if run.is_local:
        try:
            os.rename(run.path, workspace.path_of(run.name))
        except FileNotFoundError:  # Another run pruned it first.
            return
        (workspace / run.name).remove_all()
    else:
        run.remove(SUMMARY)
        run.remove_all()
