"""Deletes old runs: published ones for `--keep`, and rejected ones past a fixed number."""

import logging
import os

from distrep.runtime.layout import REJECTED, RUN_ID, RUNS, SUMMARY
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder
from distrep.runtime.workspace import workspaces_in

REJECTED_KEPT = 5
"""For each command. A working week of failed nights can be inspected."""
DELETING = ".deleting-"
"""With a run's id, an empty file that stays until an object store has deleted all of that run."""

logger = logging.getLogger(__name__)


def prune(out: Folder, run: Run, keep: int, workspace: Folder) -> None:
    """Keep `run` and its command's runs before it, `keep` in all. Later runs are not touched."""
    # In this order, a run that is being published is seen either at work or as the current one.
    runs = Run.history(out, run.command)
    ids = [] if out.is_local else filter(RUN_ID.fullmatch, (out / RUNS).names())
    unfinished = [out / RUNS / name for name in {*ids} - {each.id for each in runs}]
    spared = set(workspaces_in(out))
    spared |= {each.id for each in (Run.current(out, run.command), Run.latest(out)) if each}
    for old in _surplus(runs, run, keep):
        if old.id not in spared:
            _delete(old.folder, workspace)
    for folder in unfinished:
        if folder.name not in spared and not folder.has(SUMMARY) and folder.files():
            _delete(folder, workspace)


def prune_rejected(out: Folder, run: Run, workspace: Folder) -> None:
    others = [each for each in Run.newest_first(out / REJECTED, run.command) if each.id != run.id]
    others.sort(key=lambda each: each.time.started, reverse=True)
    for old in others[REJECTED_KEPT - 1 :]:
        _delete(old.folder, workspace)


def finish_deletions(out: Folder, workspace: Folder) -> None:
    """Try again what an earlier run began to delete."""
    for name in out.names():
        if name.startswith(DELETING) and RUN_ID.fullmatch(run_id := name.removeprefix(DELETING)):
            rejected = out / REJECTED / run_id
            _delete(rejected if rejected.files() else out / RUNS / run_id, workspace)


def _surplus(runs: list[Run], run: Run, keep: int) -> list[Run]:
    """Backfills are counted apart, and also go once every other run that is kept is newer."""
    backfills = _backfills(runs)
    earlier = [each for each in runs if each.time <= run.time]
    alike = [each for each in earlier if (each.id in backfills) == (run.id in backfills)]
    if len(alike) <= keep or run.id in backfills:
        return alike[:-keep]
    oldest_kept = alike[-keep].time
    return alike[:-keep] + [
        each for each in earlier if each.id in backfills and each.time.started < oldest_kept.started
    ]


def _backfills(runs: list[Run]) -> set[str]:
    """The runs that saw an older log than a run that started before them."""
    found, newest_log = set(), None
    for run in sorted(runs, key=lambda each: each.time.started):
        if newest_log and run.time.as_of < newest_log:
            found.add(run.id)
        else:
            newest_log = run.time.as_of
    return found


def _delete(run: Folder, workspace: Folder) -> None:
    """Rename the folder or remove its summary first, so that no reader sees half a run."""
    out = workspace.parent
    try:
        if run.is_local:
            os.rename(run.path, workspace.path_of(run.name))
            (workspace / run.name).remove_all()
        else:
            out.write(DELETING + run.name, b"")
            run.remove(SUMMARY)
            run.remove_all()
            out.remove(DELETING + run.name)
    except FileNotFoundError:  # Another run deleted it first.
        return
    except OSError as error:
        logger.warning("Could not delete run %s; the next run will try again: %s", run.name, error)
    else:
        logger.info("Deleted run %s", run.name)
