"""Runs graphs on a `distributed` cluster, without ever waiting on it for good."""

import asyncio
import concurrent.futures
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import dask
from dask.task_spec import Task
from distributed import Client, Future, KilledWorker, Worker

from distrep.engine.threads import GRACE_SECONDS, Key
from distrep.errors import InputError, RunFailed
from distrep.settings.run import RunSettings

T = TypeVar("T")

POLL_SECONDS = 0.25
SHARED_PACKAGES = ("distrep", "dask", "distributed", "numba", "numpy", "pyarrow")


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
        futures: list[Future] = []
        try:
            with dask.annotate(workers=self._homes(graph, leaves).get, allow_other_workers=True):
                futures = self._client.get(graph, wanted, sync=False)
            return self._gather(futures, tick if wanted == leaves else lambda: None)
        except BaseException as error:
            self._stop(futures, {name for name, _ in graph})
            raise self._explained(error) from error.__cause__
        finally:
            for future in futures:
                future.release()

    def on_workers(self, function: Callable[[], T]) -> dict[str, T]:
        """A worker that is dying gives no answer."""
        return self._client.run(function, on_error="ignore")

    def _homes(self, graph: dict[Key, Task], leaves: list[Key]) -> dict[Key, list[str]]:
        """The same task of each stage prefers the same worker, which has a copy of its blocks.

        Neighbours share a worker, so most merges move no data.
        """
        workers = sorted(self.workers().items())
        slots = [address for address, worker in workers for _ in range(worker["nthreads"])]
        homes = {key: [slots[i * len(slots) // len(leaves)]] for i, key in enumerate(leaves)}
        return dict.fromkeys(graph, []) | homes  # noqa: RUF024 (the empty list is never changed)

    def _gather(self, futures: list[Future], tick: Callable[[], None]) -> list[Any]:
        results = self._client.gather(futures, asynchronous=True)
        loop: Any = self._client.loop
        gathering = asyncio.run_coroutine_threadsafe(results, loop.asyncio_loop)
        ticked = 0
        try:
            while not concurrent.futures.wait([gathering], POLL_SECONDS).done:
                done = sum(future.done() for future in futures)
                if done <= ticked and not self._client.nthreads():
                    self.workers()
                for _ in range(ticked, done):
                    tick()
                ticked = max(ticked, done)
            return gathering.result()
        finally:
            gathering.cancel()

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


def _holds_any(names: set[str], dask_worker: Worker) -> bool:
    return any(isinstance(key, tuple) and key[0] in names for key in dask_worker.state.tasks)


@contextmanager
def open_cluster(settings: RunSettings, client: Any) -> Iterator[Cluster]:
    """Use the caller's client and leave it open, or connect to an address."""
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connect(client, settings.worker_timeout))
        elif not isinstance(client, Client) or client.asynchronous or client.status != "running":
            raise InputError("`client` must be a running, synchronous distributed.Client.")
        cluster = Cluster(client, settings.worker_timeout)
        cluster.workers(settings.min_workers)
        _require_same_versions(client)
        yield cluster


def _connect(address: str, timeout: float) -> Client:
    try:
        return Client(address, timeout=timeout, set_as_default=False, name="distrep")
    except OSError as error:
        raise RunFailed(
            f"Cannot reach a scheduler at {address}: {error.__cause__ or error}. Check that it is "
            "running, and that the address starts with tls:// if it uses TLS."
        ) from None
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot connect to {address}: {error}. Write the address as tcp://HOST:PORT. For "
            "tls://, set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ..._TLS__CLIENT__CERT and "
            "..._TLS__CLIENT__KEY."
        ) from None


def _require_same_versions(client: Client) -> None:
    """Tasks travel as pickles, which the scheduler opens too."""
    found: Any = client.get_versions(packages=SHARED_PACKAGES)
    ours = _versions(found["client"])
    workers = {f"The worker at {address}": its for address, its in found["workers"].items()}
    for name, its in ({"The scheduler": found["scheduler"]} | workers).items():
        differences = [
            f"{package} {version or 'missing'} (here {ours[package]})"
            for package, version in _versions(its).items()
            if version != ours[package]
        ]
        if differences:
            raise InputError(
                f"{name} has other versions than this process: {', '.join(differences)}. "
                "Run the job, the scheduler and the workers from one image or environment."
            )


def _versions(found: dict[str, Any]) -> dict[str, str | None]:
    python = ".".join(found["packages"]["python"].split(".")[:2])
    return {"python": python} | {name: found["packages"].get(name) for name in SHARED_PACKAGES}
