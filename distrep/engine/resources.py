"""How many tasks run at once, and how much memory each may hold."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from dask.system import CPU_COUNT

from distrep.errors import InputError
from distrep.results.plan import size_text

MB = 10**6
LIBRARIES = 300 * MB
"""What the interpreter and the libraries hold before any task runs."""
ROOMY_TASK = 200 * MB
"""Below this, fewer threads with more memory each do better."""
LEAST_TASK = 50 * MB


@dataclass(frozen=True)
class Resources:
    slots: int
    task_memory: int
    driver_memory: int


def local_resources(memory: int | None, threads: int | None) -> Resources:
    threads = threads or core_limit()
    spare = spare_memory(memory, threads)
    slots = max(1, min(threads, spare // ROOMY_TASK))
    return Resources(slots, spare // slots, spare)


def spare_memory(memory: int | None, threads: int) -> int:
    """What this process has for data, within `--memory` and the limits of the system."""
    limit = memory_limit()
    if memory is None:
        memory = min(default_memory(threads), int(0.75 * limit))
    memory = min(memory, limit)
    if memory < LIBRARIES + LEAST_TASK:
        raise InputError(
            f"{size_text(memory)} of memory is too little: a process needs at least "
            f"{size_text(LIBRARIES + LEAST_TASK)}. Raise --memory, or the system's limit."
        )
    return memory - LIBRARIES


def default_memory(threads: int) -> int:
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
