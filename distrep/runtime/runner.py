"""Runs a stage of independent tasks as one Dask graph, the same on threads and on a cluster."""

import logging
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from multiprocessing.pool import ThreadPool
from threading import Thread
from typing import Any, Protocol, Self, TypeVar

import dask.threaded
from dask.task_spec import Task, TaskRef

T = TypeVar("T")
Key = tuple[str, int]

GRACE_SECONDS = 10.0
"""How long a job that is stopping waits for its running tasks, before it cleans up regardless.
Most tasks take a few seconds."""

logger = logging.getLogger(__name__)


class Graph:
    """A stage's tasks and, with `merge`, the tree that joins their results."""

    def __init__(
        self, stage: str, tasks: Sequence[Callable[[], Any]], merge: Callable[..., Any] | None
    ) -> None:
        self.stage, self.tasks, self.merge = stage, tasks, merge
        # A cluster would take a key that it has seen before for work that is already done.
        name = f"{stage}-{uuid.uuid4().hex}"
        self.nodes = {(name, i): Task((name, i), _Opaque(task)) for i, task in enumerate(tasks)}
        self.leaves = list(self.nodes)
        self.wanted = [self._add_merges(self.leaves, _Opaque(merge))] if merge else self.leaves

    def with_new_keys(self) -> "Graph":
        return Graph(self.stage, self.tasks, self.merge)

    def _add_merges(self, keys: list[Key], merge: "_Opaque") -> Key:
        if not keys:
            raise ValueError("There is nothing to reduce.")
        if len(keys) == 1:
            return keys[0]
        middle = len(keys) // 2
        halves = (self._add_merges(half, merge) for half in (keys[:middle], keys[middle:]))
        key = (f"merge {keys[0][0]}", keys[middle][1])
        self.nodes[key] = Task(key, merge, *map(TaskRef, halves))
        return key


class Scheduler(Protocol):
    def compute(self, graph: Graph, report: Callable[[int], None]) -> list[Any]:
        """The values of `graph.wanted`. `report` is told how many leaves are known to be done."""

    def on_workers(self, function: Callable[[], T]) -> dict[str, T]:
        """Call a function in each other process that runs tasks. Answers are by its address."""


class Threads:
    """Dask's threaded scheduler, which starts at once and opens no port."""

    def __init__(self, slots: int) -> None:
        # Unlike those of `concurrent.futures`, these threads do not keep a hung process alive.
        self._pool = ThreadPool(slots)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.terminate()
        waiter = Thread(target=self._pool.join, daemon=True)
        waiter.start()
        waiter.join(GRACE_SECONDS)

    def compute(self, graph: Graph, report: Callable[[int], None]) -> list[Any]:
        done = count(1)

        def after_task(key: Key, *_: object) -> None:
            if not graph.nodes[key].dependencies:
                report(next(done))

        # The documented order is start, start_state, pretask, posttask, finish.
        callbacks = [(None, None, None, after_task, None)]
        return list(
            dask.threaded.get(graph.nodes, graph.wanted, pool=self._pool, callbacks=callbacks)
        )

    def on_workers(self, function: Callable[[], T]) -> dict[str, T]:
        return {}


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
        return self._compute(Graph(stage, tasks, None)) if tasks else []

    def reduce(self, stage: str, tasks: Sequence[Callable[[], T]], merge: Callable[[T, T], T]) -> T:
        """The results merged in a fixed order. `merge` must leave its arguments unchanged.

        Neighbours merge in a tree whose shape depends on the number of tasks alone, so sums come
        out the same on any scheduler, and few partial results are held at a time.
        """
        return self._compute(Graph(stage, tasks, merge))[0]

    def _compute(self, graph: Graph) -> list[Any]:
        progress = _Progress(graph.stage, len(graph.leaves))
        if self.scheduler is None:
            with Threads(self.slots) as threads:
                results = threads.compute(graph, progress.report)
        else:
            results = self.scheduler.compute(graph, progress.report)
        progress.finish(self.log_level)
        return results


@dataclass(frozen=True, repr=False)
class _Opaque:
    """Hides a task's arguments, which may hold user ids. Dask prints them if the task fails."""

    function: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


class _Progress:
    """Reports a stage as log records, whose `fields` a terminal turns into a progress bar."""

    def __init__(self, stage: str, tasks: int) -> None:
        self.stage, self.tasks, self.started = stage, tasks, time.perf_counter()
        self.report(0)

    def report(self, done: int) -> None:
        fields = {"event": "progress", "stage": self.stage, "tasks": self.tasks, "done": done}
        logger.debug("%s: %d of %d", self.stage, done, self.tasks, extra={"fields": fields})

    def finish(self, level: int) -> None:
        seconds = round(time.perf_counter() - self.started, 3)
        fields = {"event": "stage", "stage": self.stage, "tasks": self.tasks, "seconds": seconds}
        logger.log(level, "%s: done in %.2f s", self.stage, seconds, extra={"fields": fields})
