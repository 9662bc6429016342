"""Runs graphs on a `distributed` cluster, without ever waiting on it for good."""

import asyncio
import concurrent.futures
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import dask
from dask.task_spec import Task
from distributed import Client, Future, KilledWorker, Scheduler, Worker

from distrep.errors import RunFailed
from distrep.runtime.threads import GRACE_SECONDS, Key

T = TypeVar("T")

POLL_SECONDS = 0.25


class Cluster:
    def __init__(self, client: Client, patience: float) -> None:
        self._client = client
        self._patience = patience

    def workers(self, least: int = 1) -> dict[str, dict[str, Any]]:
        """The workers by address, once there are enough of them."""
        give_up = time.monotonic() + self._patience
        while len(workers := self._client.scheduler_info(n_workers=-1)["workers"]) < least:
            if time.monotonic() > give_up:
                found = f"only {len(workers)} of {least}" if workers else "no"
                raise RunFailed(
                    f"The cluster has had {found} workers for {self._patience:g} s. Start some, "
                    "or raise --worker-timeout if they are slow to come."
                )
            time.sleep(POLL_SECONDS)
        return workers

    def compute(
        self, graph: dict[Key, Task], leaves: list[Key], wanted: list[Key], tick: Callable[[], None]
    ) -> list[Any]:
        workers, names = self.workers(), {name for name, _ in graph}
        futures: list[Future] = []
        try:
            with dask.annotate(
                workers=_homes(graph, leaves, workers).get, allow_other_workers=True
            ):
                futures = self._client.get(graph, wanted, sync=False)
            results = self._start_gathering(futures)
            unseen = set(futures) if wanted == leaves else set()
            while not concurrent.futures.wait([results], POLL_SECONDS).done:
                for future in [future for future in unseen if future.done()]:
                    unseen.remove(future)
                    tick()
                self._outlive_losses(set(workers), names)
            return results.result()
        except BaseException as error:
            self._stop(futures, names)
            raise self._explained(error) from error.__cause__
        finally:
            for future in futures:
                future.release()

    def on_workers(self, function: Callable[[], T]) -> dict[str, T]:
        """A worker that is dying gives no answer."""
        return self._client.run(function, on_error="ignore")

    def _start_gathering(self, futures: list[Future]) -> concurrent.futures.Future[list[Any]]:
        """On the client's own thread, which leaves this one free to watch the cluster."""
        loop: Any = self._client.loop
        gather = self._client.gather(futures, asynchronous=True)
        return asyncio.run_coroutine_threadsafe(gather, loop.asyncio_loop)

    def _outlive_losses(self, homes: set[str], names: set[str]) -> None:
        if not homes <= set(self._client.nthreads()):
            self.workers()
            self._client.run_on_scheduler(_free_stranded, names)

    def _stop(self, futures: list[Future], names: set[str]) -> None:
        """A task that is still running would write to scratch after it has been removed."""
        give_up = time.monotonic() + GRACE_SECONDS
        with suppress(OSError, RuntimeError):  # The cluster is gone, and its tasks with it.
            for future in futures:
                future.release()
            while self._client.status == "running" and time.monotonic() < give_up:
                time.sleep(POLL_SECONDS)
                busy = self._client.sync(
                    self._client.run,
                    _holds_any,
                    names,
                    on_error="ignore",
                    callback_timeout=GRACE_SECONDS,
                )
                if not any(busy.values()):
                    return

    def _explained(self, error: BaseException) -> BaseException:
        if isinstance(error, KilledWorker):
            return RunFailed(
                "Workers kept dying on the same task, most likely for lack of memory. Give them "
                "more, or lower --memory, and see their logs."
            )
        if isinstance(error, Exception) and self._client.status != "running":
            return RunFailed("The connection to the scheduler was lost. Run the job again.")
        return error


def _homes(
    graph: dict[Key, Task], leaves: list[Key], workers: dict[str, dict[str, Any]]
) -> dict[Key, list[str]]:
    """The same task of each stage prefers the same worker, which has a copy of its blocks.

    Neighbours share a worker, so most merges move no data.
    """
    slots = [address for address in sorted(workers) for _ in range(workers[address]["nthreads"])]
    homes = {key: [slots[i * len(slots) // len(leaves)]] for i, key in enumerate(leaves)}
    return {key: homes.get(key, []) for key in graph}


def _free_stranded(names: set[str], dask_scheduler: Scheduler) -> None:
    """Dask never gives a new worker a task that prefers a dead one, if it once found no worker."""
    keys = [task.key for task in dask_scheduler.unrunnable if task.group.name in names]
    dask_scheduler.set_restrictions(dict.fromkeys(keys))
    dask_scheduler.transitions(dict.fromkeys(keys, "processing"), "distrep-worker-lost")


def _holds_any(names: set[str], dask_worker: Worker) -> bool:
    return any(isinstance(key, tuple) and key[0] in names for key in dask_worker.state.tasks)
