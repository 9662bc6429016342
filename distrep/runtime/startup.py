"""Starts a job's runner, on local threads or on a cluster, and stops the job at its deadline."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from distrep.errors import InputError, RunFailed
from distrep.runtime.plan import size_text
from distrep.runtime.resources import cluster_resources, local_resources
from distrep.runtime.runner import Runner, Scheduler, Threads
from distrep.runtime.settings import RunSettings

CLEAN_UP_SECONDS = 20.0
"""After a deadline the alarm rings again this often, in case the clean-up hangs as well."""

logger = logging.getLogger(__name__)


def cluster_of(settings: RunSettings, client: Any) -> Any:
    """The client or the address to run on; `None` for a local run."""
    if client is not None and settings.scheduler:
        raise InputError("Both `client` and `scheduler` name a cluster. Give one of them.")
    return client or settings.scheduler or os.environ.get("DASK_SCHEDULER_ADDRESS") or None


@contextmanager
def open_runner(settings: RunSettings, cluster: Any) -> Iterator[Runner]:
    """On the way out, no task of the job is running any more, unless it hangs."""
    scheduler: Scheduler
    with ExitStack() as stack:
        if "numba" in sys.modules:  # A command without kernels does not pay for the import.
            stack.enter_context(_announcing_compilation())
        if cluster is None:
            have, place = local_resources(settings.memory, settings.threads), "this machine"
            scheduler = stack.enter_context(Threads(have.slots))
        else:
            from distrep.runtime.connection import open_cluster

            scheduler = connected = stack.enter_context(open_cluster(settings, cluster))
            workers = connected.workers().values()
            have, place = cluster_resources(settings.memory, workers), f"{len(workers)} workers"
        size = size_text(have.task_memory)
        logger.info("Running on %s: %d tasks at a time, of up to %s each", place, have.slots, size)
        yield replace(have, scheduler=scheduler)


def _announcing_compilation() -> AbstractContextManager[Any]:
    """Compiling makes the first run slow. Numba sends no event for a kernel that it has cached."""
    from numba.core.event import Event, Listener, install_listener

    class Notice(Listener):
        given = False

        def on_start(self, event: Event) -> None:
            if not self.given:
                self.given = True
                logger.info("Compiling kernels for this machine. Later runs reuse them.")

        def on_end(self, event: Event) -> None:
            pass

    return install_listener("numba:compile", Notice())


class _Expired(BaseException):
    """Not an `Exception`, so that no retry loop on the way out can swallow it."""


@contextmanager
def deadline(seconds: float | None) -> Iterator[None]:
    """Turn a hang into a failure, wherever the calling thread is waiting."""
    if seconds is None:
        yield
        return
    if not hasattr(signal, "SIGALRM") or threading.current_thread() is not threading.main_thread():
        raise InputError("A deadline works only in the main thread, and not on Windows. Drop it.")
    handler = signal.signal(signal.SIGALRM, _expire)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, CLEAN_UP_SECONDS)
        yield
    except _Expired:
        raise RunFailed(
            f"The job was stopped at its deadline of {seconds:g} s. Look for a stalled worker or "
            "store, or raise --deadline."
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def _expire(*_: object) -> None:
    raise _Expired
