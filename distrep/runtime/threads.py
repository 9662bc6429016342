"""Runs graphs on Dask's threaded scheduler, which starts at once and opens no port."""

from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from threading import Thread
from typing import Any, Self, TypeVar

import dask.threaded
from dask.task_spec import Task

T = TypeVar("T")
Key = tuple[str, int]

GRACE_SECONDS = 10.0
"""How long a job that is stopping waits for its running tasks, before it cleans up regardless."""


class Threads:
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

    def compute(
        self, graph: dict[Key, Task], leaves: list[Key], wanted: list[Key], tick: Callable[[], None]
    ) -> list[Any]:
        def after_task(key: Key, *_: object) -> None:
            if not graph[key].dependencies:
                tick()

        callbacks = [(None, None, None, after_task, None)]
        return list(dask.threaded.get(graph, wanted, pool=self._pool, callbacks=callbacks))

    def on_workers(self, function: Callable[[], T]) -> dict[str, T]:
        return {}
