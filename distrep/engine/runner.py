"""Runs a stage of independent tasks as one Dask graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

import dask.threaded
from dask.task_spec import Task

T = TypeVar("T")


@dataclass(frozen=True)
class Runner:
    slots: int
    """How many tasks run at once, over all workers."""
    task_memory: int
    """Bytes that one task may hold."""
    driver_memory: int
    """Bytes that the calling process may hold between stages."""

    def run(self, stage: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Results in the order of the tasks. Any task may be run twice."""
        graph = {(stage, index): Task((stage, index), task) for index, task in enumerate(tasks)}
        return list(dask.threaded.get(graph, list(graph), num_workers=self.slots))

    def reduce(self, stage: str, tasks: Sequence[Callable[[], T]], merge: Callable[[T, T], T]) -> T:
        """The results merged in a fixed order. `merge` must leave its arguments unchanged."""
        return reduce(merge, self.run(stage, tasks))
