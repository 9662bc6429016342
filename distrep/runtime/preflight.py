"""Refuses a job that could not finish, before it reads a row."""

import os
import shutil
import uuid
from collections.abc import Callable, Sequence
from functools import partial

from distrep.errors import InputError
from distrep.runtime.plan import Plan, size_text
from distrep.runtime.resources import memory_to_ask_for
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

# A few files show whether a worker sees the input, and trying all of them could take minutes.
PROBES_PER_WORKER = 8


def require_memory(needed: int, runner: Runner) -> Runner:
    """The runner that gives each task this much."""
    runner = runner.with_room_for(needed)
    if needed > runner.task_memory:
        raise InputError(
            f"A task of this job needs {size_text(needed)} of memory, and may have "
            f"{size_text(runner.task_memory)}. Give it --memory "
            f"{memory_to_ask_for(needed)} or more and, on a cluster, "
            "one thread for each worker."
        )
    return runner


def require_room(plan: Plan, runner: Runner, scratch: Folder) -> None:
    require_memory(plan.memory_bytes, runner)
    if scratch.is_local and plan.scratch_bytes > (free := shutil.disk_usage(scratch.path).free):
        root = os.path.dirname(os.path.dirname(scratch.path))
        raise InputError(
            f"This job needs about {size_text(plan.scratch_bytes)} of scratch space, and {root} "
            f"has {size_text(free)} free. Make room there, or name a larger disk with --scratch."
        )


def require_metrics_file(path: str) -> None:
    if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise InputError(f"Cannot write --metrics-file {path}. Name a file in a local folder.")


def require_readable(runner: Runner, probes: Sequence[Callable[[], None]]) -> None:
    """An even sample of the probes is enough to find a mount or a credential that is missing."""
    sample = [*probes[: -1 : len(probes) // PROBES_PER_WORKER + 1], *probes[-1:]]
    remedy = "Put it on storage that every worker can read, at the same path or URL."
    _require_of_workers(runner, sample, "cannot see the input", remedy)


def require_shared(runner: Runner, folder: Folder, flag: str) -> None:
    """Workers must see what this process writes to the folder, and be able to write there."""
    folder.write("probe", b"shared")
    remedy = (
        f"Point {flag} at an object store, or at a disk that every worker mounts at the same "
        "path and uses as the same user."
    )
    _require_of_workers(runner, [partial(_echo, folder)], f"cannot use {folder}", remedy)


def _require_of_workers(
    runner: Runner, probes: Sequence[Callable[[], None]], fault: str, remedy: str
) -> None:
    answers = runner.scheduler.on_workers(partial(_failure, probes)) if runner.scheduler else {}
    for address, failure in answers.items():
        if failure:
            raise InputError(f"The worker at {address} {fault}: {failure.rstrip('.')}. {remedy}")


def _failure(probes: Sequence[Callable[[], None]]) -> str | None:
    try:
        for probe in probes:
            probe()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _echo(folder: Folder) -> None:
    folder.write(f"probe-{uuid.uuid4().hex}", folder.read("probe").to_pybytes())
