"""Turns a hang into a failure, wherever the calling thread is waiting."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from distrep.errors import InputError, RunFailed

CLEAN_UP_SECONDS = 20.0
"""The alarm rings again this often, in case the clean-up hangs as well."""


class _Expired(BaseException):
    """Not an `Exception`, so that no retry loop on the way out can swallow it."""


@contextmanager
def deadline(seconds: float | None) -> Iterator[None]:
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
