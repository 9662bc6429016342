"""Runs graphs on a `distributed` cluster, and fails with the cause where Dask would wait."""

import concurrent.futures
import logging
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import dask
import psutil
from distributed import CancelledError, Client, Future, KilledWorker
from distributed.comm import CommClosedError

from distrep.errors import DistrepError, RunFailed
from distrep.runtime.runner import GRACE_SECONDS, Graph, Key

T = TypeVar("T")
Workers = dict[str, dict[str, Any]]
"""What the scheduler knows of each worker, by its address."""

# Often enough to show progress and notice lost workers, without loading the scheduler.
POLL_SECONDS = 0.25
STRANDED_SECONDS = 2.0
"""How long an unfinished stage may have no task on any worker, after one was lost. Dask
moves tasks at once, so a few polls are enough."""
MOST_LOSSES = 4
"""Workers that one task may be lost with, and times that one stage may be started. It is the
loss at which Dask, by default, gives a task up too."""

KEPT_DYING = (
    "Workers kept dying on the same task, most likely for lack of memory. Give them more, or "
    "lower --memory, and see their logs."
)

logger = logging.getLogger(__name__)


class Cluster:
    def __init__(self, client: Client, patience: float, holds_thread: bool = False) -> None:
        """`holds_thread`: the caller may be using a thread of a worker in this process."""
        self._client = client
        self._patience = patience
        self._holds_thread = holds_thread

    def workers(self, least: int = 1) -> Workers:
        """The workers that can run tasks, once there are enough of them."""
        give_up = time.monotonic() + self._patience
        while True:
            known = self._known_workers()
            if len(usable := _usable(known)) >= least:
                return usable
            if time.monotonic() > give_up:
                raise RunFailed(_too_few(len(usable), len(known), least, self._patience))
            time.sleep(POLL_SECONDS)

    def compute(self, graph: Graph, report: Callable[[int], None]) -> list[Any]:
        for attempt in range(MOST_LOSSES):
            if attempt:
                logger.warning("%s: starting again, since its workers were lost", graph.stage)
                graph = graph.with_new_keys()
            if (results := self._attempt(graph, report)) is not None:
                return results
        raise RunFailed(KEPT_DYING)

    def on_workers(self, function: Callable[[], T]) -> dict[str, T]:
        """A worker that is dying gives no answer."""
        with explained_losses(self._client):
            return self._client.run(function, on_error="ignore")

    def _attempt(self, graph: Graph, report: Callable[[int], None]) -> list[Any] | None:
        """`None` if tasks are stranded.

        Dask never gives a new worker a task that prefers a dead one, once it has found no worker
        at all. Nor does it take tasks back from a worker that stays paused.
        """
        workers = self.workers()
        futures: list[Future] = []
        finished = False
        try:
            with explained_losses(self._client):
                with dask.annotate(workers=_homes(graph, workers).get, allow_other_workers=True):
                    futures = self._client.get(graph.nodes, graph.wanted, sync=False)
                results = _in_background(partial(self._client.gather, futures))
                watch = _Watch(graph, set(workers), self._patience)
                while not concurrent.futures.wait([results], POLL_SECONDS).done:
                    done = sum(future.done() for future in futures)
                    if graph.merge is None:
                        report(done)
                    if done < len(futures) and self._is_stranded(watch):
                        return None
                values, finished = results.result(), True
                return values
        finally:
            if not finished:
                stopped = _in_background(partial(self._stop, graph, futures))
                concurrent.futures.wait([stopped], GRACE_SECONDS)
            for future in futures:
                future.release()

    def _is_stranded(self, watch: "_Watch") -> bool:
        usable = _usable(self._known_workers())
        if not usable:
            usable = self.workers()
            watch.note_lost_workers()
        watch.update(self._client.processing(), set(usable))
        if watch.is_due_for_check() and not self._is_running(watch.graph):
            self._refuse_to_wait_on_caller()
        return watch.is_stranded()

    def _refuse_to_wait_on_caller(self) -> None:
        """A job that a task started as a process or a thread cannot give up that task's thread."""
        callers = [parent.pid for parent in psutil.Process().parents()]
        callers += [os.getpid()] if self._holds_thread else []
        host = socket.gethostname()
        if any(its == (host, pid) for its in self.on_workers(_process).values() for pid in callers):
            raise RunFailed(
                "This job was started by a task of the cluster, and waits for the thread which "
                "that task holds. Call distrep from the task's own thread, call "
                "distributed.secede() first, or unset DASK_SCHEDULER_ADDRESS to run it locally."
            )
        logger.warning("Waiting for the cluster, whose threads are busy with other work")

    def _known_workers(self) -> Workers:
        with explained_losses(self._client):
            return self._client.scheduler_info(n_workers=-1)["workers"]

    def _is_running(self, graph: Graph) -> bool:
        try:
            stacks = self._client.call_stack()
        except OSError:  # A worker died as it was asked.
            return True
        return any(key in graph.nodes for running in stacks.values() for key in running)

    def _stop(self, graph: Graph, futures: list[Future]) -> None:
        """A task that is still running would write to scratch after it has been removed."""
        give_up = time.monotonic() + GRACE_SECONDS
        if self._client.status == "running":
            self._client.cancel(futures)
        while self._client.status == "running" and time.monotonic() < give_up:
            time.sleep(POLL_SECONDS)
            if not self._is_running(graph):
                return


class _Watch:
    """Follows which worker holds which tasks of a graph, from one poll to the next."""

    def __init__(self, graph: Graph, homes: set[str], patience: float) -> None:
        self.graph, self._homes, self._patience = graph, homes, patience
        self._held: dict[str, set[Key]] = {}
        self._losses: Counter[Key] = Counter()
        self._has_lost_workers = False
        self._last_active = self._last_check = time.monotonic()

    def note_lost_workers(self) -> None:
        self._has_lost_workers, self._last_active = True, time.monotonic()

    def update(self, processing: dict[str, list[Key]], usable: set[str]) -> None:
        # Dask counts losses too, but not where a worker shuts down in good order, as one does
        # when its nanny stops it for using too much memory.
        for address in self._held.keys() - processing.keys():
            self._losses.update(self._held[address])
        if max(self._losses.values(), default=0) >= MOST_LOSSES:
            raise RunFailed(KEPT_DYING)
        held = {address: self.graph.nodes.keys() & keys for address, keys in processing.items()}
        if held != self._held:
            self._held, self._last_check = held, time.monotonic()
        self._has_lost_workers |= not self._homes <= usable
        if any(held.get(address) for address in usable):
            self._last_active = time.monotonic()

    def is_stranded(self) -> bool:
        on_paused_worker = any(self._held.values())
        limit = max(self._patience, STRANDED_SECONDS) if on_paused_worker else STRANDED_SECONDS
        return self._has_lost_workers and time.monotonic() - self._last_active > limit

    def is_due_for_check(self) -> bool:
        """True once for each `patience` in which no task has started or ended."""
        if time.monotonic() - self._last_check <= self._patience:
            return False
        self._last_check = time.monotonic()
        return True


@contextmanager
def explained_losses(client: Client) -> Iterator[None]:
    """Say in words that the scheduler or the workers were lost, whichever error shows it."""
    lost = "The connection to the scheduler was lost. Check that it is up, and run the job again."
    if client.status != "running":
        raise RunFailed(lost)
    try:
        yield
    except DistrepError:
        raise
    except KilledWorker:
        raise RunFailed(KEPT_DYING) from None
    except Exception as error:
        if client.status != "running" or isinstance(error, CommClosedError):
            raise RunFailed(lost) from None
        if isinstance(error, CancelledError):
            raise RunFailed("The cluster cancelled the job's tasks. Run it again.") from None
        raise


def _in_background(function: Callable[[], T]) -> concurrent.futures.Future[T]:
    """On a daemon thread, since the threads of an executor would keep a hung process alive."""
    result: concurrent.futures.Future[T] = concurrent.futures.Future()

    def call() -> None:
        try:
            result.set_result(function())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return result


def _usable(workers: Workers) -> Workers:
    """A worker that is short of memory pauses. It may resume if a task is still to end there."""
    return {
        address: worker
        for address, worker in workers.items()
        if worker["status"] != "paused" or worker["metrics"].get("task_counts", {}).get("executing")
    }


def _too_few(usable: int, known: int, least: int, seconds: float) -> str:
    if known >= least:
        return (
            f"Workers have been paused for lack of memory for {seconds:g} s. Restart them, give "
            "them more, or lower --memory."
        )
    found = f"only {usable} of {least}" if usable else "no"
    return (
        f"The cluster has had {found} workers for {seconds:g} s. Start some, or raise "
        "--worker-timeout if they are slow to come."
    )


def _homes(graph: Graph, workers: Workers) -> dict[Key, list[str]]:
    """The same task of each stage prefers the same worker, which has a copy of its blocks.

    Neighbours share a worker, so most merges move no data.
    """
    slots = [address for address in sorted(workers) for _ in range(workers[address]["nthreads"])]
    leaves = graph.leaves
    homes = {key: [slots[i * len(slots) // len(leaves)]] for i, key in enumerate(leaves)}
    return {key: homes.get(key, []) for key in graph.nodes}


def _process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()
