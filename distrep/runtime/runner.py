"""Runs a stage of independent tasks as one Dask graph, the same on threads and on a cluster."""

import logging
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from dask.task_spec import Task, TaskRef

from distrep.runtime.threads import Key, Threads

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Scheduler(Protocol):
    def compute(
        self, graph: dict[Key, Task], leaves: list[Key], wanted: list[Key], tick: Callable[[], None]
    ) -> list[Any]:
        """The values of `wanted`, with a `tick` for each leaf that is known to be done."""

    def on_workers(self, function: Callable[[], T]) -> dict[str, T]:
        """Call a function in each other process that runs tasks. Answers are by its address."""


@dataclass(frozen=True)
class Runner:
    slots: int
    """How many tasks run at once, over all workers."""
    task_memory: int
    """Bytes that one task may hold."""
    driver_memory: int
    """Bytes that the calling process may hold between stages."""
    scheduler: Scheduler | None = field(default=None, repr=False)
    """Without one, each stage starts threads of its own."""
    log_level: int = logging.INFO
    """Of the line that ends each stage."""

    def with_room_for(self, task_memory: int) -> "Runner":
        """Local threads share one budget, so running fewer of them gives each more."""
        if task_memory <= self.task_memory or not isinstance(self.scheduler, Threads):
            return self
        slots = max(self.driver_memory // task_memory, 1)
        return replace(self, slots=slots, task_memory=self.driver_memory // slots, scheduler=None)

    def run(self, stage: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Results in the order of the tasks. Any task may be run twice."""
        graph = _leaves(stage, tasks)
        return self._compute(stage, graph, list(graph), list(graph)) if graph else []

    def reduce(self, stage: str, tasks: Sequence[Callable[[], T]], merge: Callable[[T, T], T]) -> T:
        """The results merged in a fixed order. `merge` must leave its arguments unchanged.

        Neighbours merge in a tree whose shape depends on the number of tasks alone, so sums come
        out the same on any scheduler, and few partial results are held at a time.
        """
        graph = _leaves(stage, tasks)
        leaves = list(graph)
        root = _add_merges(graph, leaves, _Opaque(merge))
        return self._compute(stage, graph, leaves, [root])[0]

    def _compute(
        self, stage: str, graph: dict[Key, Task], leaves: list[Key], wanted: list[Key]
    ) -> list[Any]:
        progress = _Progress(stage, len(leaves))
        if self.scheduler is None:
            with Threads(self.slots) as threads:
                results = threads.compute(graph, leaves, wanted, progress.tick)
        else:
            results = self.scheduler.compute(graph, leaves, wanted, progress.tick)
        progress.finish(self.log_level)
        return results


@dataclass(frozen=True, repr=False)
class _Opaque:
    """Dask prints the arguments of a task that fails, and they may hold user ids."""

    function: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def _leaves(stage: str, tasks: Sequence[Callable[[], Any]]) -> dict[Key, Task]:
    # A cluster would take a key that it has seen before for work that is already done.
    name = f"{stage}-{uuid.uuid4().hex}"
    return {(name, i): Task((name, i), _Opaque(task)) for i, task in enumerate(tasks)}


def _add_merges(graph: dict[Key, Task], keys: list[Key], merge: _Opaque) -> Key:
    if not keys:
        raise ValueError("There is nothing to reduce.")
    if len(keys) == 1:
        return keys[0]
    middle = len(keys) // 2
    halves = (_add_merges(graph, half, merge) for half in (keys[:middle], keys[middle:]))
    key = (f"merge {keys[0][0]}", keys[middle][1])
    graph[key] = Task(key, merge, *map(TaskRef, halves))
    return key


class _Progress:
    """Reports a stage as log records, whose `fields` a terminal turns into a progress bar."""

    def __init__(self, stage: str, tasks: int) -> None:
        self.stage, self.tasks, self.done, self.started = stage, tasks, 0, time.perf_counter()
        self._report()

    def tick(self) -> None:
        self.done += 1
        self._report()

    def finish(self, level: int) -> None:
        seconds = round(time.perf_counter() - self.started, 3)
        fields = {"event": "stage", "stage": self.stage, "tasks": self.tasks, "seconds": seconds}
        logger.log(level, "%s: done in %.2f s", self.stage, seconds, extra={"fields": fields})

    def _report(self) -> None:
        fields = {"event": "progress", "stage": self.stage, "tasks": self.tasks, "done": self.done}
        logger.debug("%s: %d of %d", self.stage, self.done, self.tasks, extra={"fields": fields})
