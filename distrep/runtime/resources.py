"""How many tasks run at once, and how much memory each may hold."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from dask.system import CPU_COUNT

from distrep.errors import InputError
from distrep.runtime.plan import size_text
from distrep.runtime.runner import Runner

MB = 10**6
LIBRARIES = 300 * MB
"""What the interpreter and the libraries hold before any task runs."""
ROOMY_TASK = 200 * MB
"""Below this, fewer threads with more memory each do better."""
# With less, a task could hardly hold one batch of input.
LEAST_TASK = 50 * MB
WORKER_SHARE = 0.75
"""Of its memory limit, since Dask pauses a worker that reaches 80%."""


def local_resources(memory: int | None, threads: int | None) -> Runner:
    threads = threads or core_limit()
    spare = spare_memory(memory, threads)
    slots = max(1, min(threads, spare // ROOMY_TASK))
    return Runner(slots, spare // slots, spare)


def cluster_resources(memory: int | None, workers: Collection[Mapping[str, Any]]) -> Runner:
    """Tasks may land on any worker, so the one with the least for each thread sets their size."""
    task_memory = min(_worker_task_memory(memory, worker) for worker in workers)
    slots = sum(worker["nthreads"] for worker in workers)
    return Runner(slots, task_memory, spare_memory(memory, core_limit()))


def _worker_task_memory(memory: int | None, worker: Mapping[str, Any]) -> int:
    threads = worker["nthreads"]
    budget = memory or default_memory(threads)
    if worker["memory_limit"]:
        budget = min(budget, int(WORKER_SHARE * worker["memory_limit"]))
    if budget < (least := LIBRARIES + threads * LEAST_TASK):
        raise InputError(
            f"A worker with {threads} threads may use {size_text(budget)}, and needs "
            f"{size_text(least)}. Give workers fewer threads or a --memory-limit of at least "
            f"{size_text(least / WORKER_SHARE)}, and check --memory."
        )
    return (budget - LIBRARIES) // threads


def spare_memory(memory: int | None, threads: int) -> int:
    """What this process has for data, within `--memory` and the limits of the system."""
    limit = memory_limit()
    if memory is None:  # A quarter is left for the page cache and for other programs.
        memory = min(default_memory(threads), int(0.75 * limit))
    memory = min(memory, int(0.9 * limit))  # The system kills at its limit, so stay clear of it.
    if memory < LIBRARIES + LEAST_TASK:
        raise InputError(
            f"{size_text(memory)} of memory is too little: a process needs at least "
            f"{size_text(LIBRARIES + LEAST_TASK)}. Raise --memory (write it as 4GB), or the "
            "system's limit."
        )
    return memory - LIBRARIES


def memory_to_ask_for(data_bytes: int) -> str:
    """A `--memory` that holds this much data, with a margin for being shown rounded."""
    return size_text(1.05 * (LIBRARIES + data_bytes))


def default_memory(threads: int) -> int:
    """Room for a large task on each thread, without claiming the whole of a shared machine."""
    return max(4000 * MB, threads * 500 * MB)


def core_limit() -> int:
    """Dask's count heeds affinity and cgroups, which not every SLURM site enforces."""
    return min(CPU_COUNT, _slurm("SLURM_CPUS_PER_TASK") or CPU_COUNT)


def memory_limit() -> int:
    cores = _slurm("SLURM_CPUS_PER_TASK") or _slurm("SLURM_CPUS_ON_NODE") or 1
    granted = 2**20 * (_slurm("SLURM_MEM_PER_NODE") or _slurm("SLURM_MEM_PER_CPU") * cores)
    limits = [psutil.virtual_memory().total, granted, *cgroup_memory_limits()]
    return min(limit for limit in limits if limit > 0)


def cgroup_memory_limits(root: Path = Path("/")) -> list[int]:
    """The limits on this process's cgroup and on those above it, in both versions of cgroups.

    Dask reads only the top of the tree, which misses what systemd and SLURM set.
    """
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return []
    limits = []
    for _, controllers, group in (line.split(":", 2) for line in memberships):
        tree, own = root / "sys/fs/cgroup" / controllers, Path(group.lstrip("/"))
        for level in (own, *own.parents):
            for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # No such file, or the word "max".
                    limits.append(int((tree / level / name).read_text()))
    return limits


def _slurm(name: str) -> int:
    return int(os.environ.get(name) or 0)
