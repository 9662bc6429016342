"""A run's private folder, held under a lease so that a later run can tell when it is left over."""

import hashlib
import logging
import os
import re
import socket
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import psutil

from distrep.errors import InputError, RunFailed
from distrep.runtime.layout import REJECTED, RUN_ID, RUNS, SUMMARY, start_of
from distrep.runtime.storage import Folder

LEASE = "lease"
# Many renewals long, so that a live run is not taken for dead over a short outage of storage.
LEASE_TERM = timedelta(minutes=15)
RENEW_SECONDS = 60.0

# The name holds the machine and the process, so that every folder has a known owner.
_NAME = re.compile(rf"\.distrep-(?P<run>{RUN_ID.pattern})-(?P<machine>[0-9a-f]{{12}})-(?P<pid>\d+)")

logger = logging.getLogger(__name__)

_open_runs: list[str] = []
"""The run id of each workspace that this process holds."""


class Workspace:
    """A private folder in `root`. It is removed by `close`, or once nothing refers to it."""

    def __init__(self, root: Folder, run_id: str) -> None:
        self.root = root
        self.folder = root / f".distrep-{run_id}-{_machine()}-{os.getpid()}"
        self._lease = _Lease(self.folder, run_id)
        self._finalizer = weakref.finalize(self, self._lease.release)
        try:
            self._lease.take()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._finalizer()

    def renew(self) -> None:
        """Raises if the lease has been lost."""
        self._lease.renew()

    def now(self) -> datetime:
        """The store's time at the last renewal. This machine's own clock may be wrong."""
        return self.folder.fs.modified(self.folder.path_of(LEASE))


class _Lease:
    """Separate from `Workspace`, so that the renewing thread does not keep that alive."""

    def __init__(self, folder: Folder, run_id: str) -> None:
        self._folder, self._run_id, self._pid = folder, run_id, os.getpid()
        levels = Path(folder.path).parents if folder.is_local else ()
        self._new_folders = [level for level in levels if not os.path.exists(level)]
        self._taken = False
        # Reentrant, since the garbage collector may call `release` on the renewing thread.
        self._released, self._renewing = threading.Event(), threading.RLock()

    def take(self) -> None:
        _open_runs.append(self._run_id)
        try:
            self._folder.make(private=True)
            self._taken = self._folder.is_local
            self._folder.write(LEASE, b"")
        except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
            reason = str(error.strerror or error).rstrip(".")
            raise InputError(
                f"Cannot write to {self._folder.parent}: {reason}. "
                "Check --out, --scratch and your rights."
            ) from None
        self._taken = True
        threading.Thread(target=self._keep_renewing, name="distrep-lease", daemon=True).start()

    def renew(self) -> None:
        if not self._folder.has(LEASE):
            raise RunFailed(
                f"This run's working files in {self._folder} were removed, by hand or by a run "
                "that took it for dead after it had long been stalled. Run it again."
            )
        self._folder.write(LEASE, b"")

    def release(self) -> None:
        if os.getpid() != self._pid:  # A forked child inherits the finalizer.
            return
        with self._renewing:
            self._released.set()
        try:
            self._remove()
        except Exception as error:  # It must neither hide a failure nor undo a success.
            logger.warning("Could not remove the working files; a later run will: %s", error)
        except BaseException:  # A signal came in the middle of it.
            self._remove()
            raise
        finally:
            _open_runs.remove(self._run_id)

    def _remove(self) -> None:
        if self._taken:
            _discard(self._folder, self._run_id)
        with suppress(OSError):  # Something was published there, or another run is at work.
            for folder in self._new_folders:
                folder.rmdir()

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with self._renewing, suppress(Exception):  # Publishing reports a lost lease.
                if not self._released.is_set():
                    self.renew()


def workspaces_in(root: Folder) -> dict[str, Folder]:
    """By run id, whether the run is at work or has died."""
    holders = filter(None, map(_NAME.fullmatch, root.names()))
    found = {holder["run"]: root / holder.string for holder in holders}
    return {run_id: folder for run_id, folder in found.items() if _exists(folder)}


def remove_leftovers(root: Folder, now: Callable[[], datetime] | None = None) -> None:
    """Remove the workspaces of runs that have died and, given a clock, those that have expired."""
    for holder in filter(None, map(_NAME.fullmatch, root.names())):
        folder = root / holder.string
        try:
            if _is_left_over(folder, holder, now) and _exists(folder):
                _discard(folder, holder["run"])
                logger.info("Removed what run %s left behind", holder["run"])
        except OSError as error:
            is_another_users = root.is_local and isinstance(error, PermissionError)
            if not is_another_users:
                logger.warning("Could not remove what run %s left behind: %s", holder["run"], error)


def _exists(folder: Folder) -> bool:
    """Some object stores list a folder for a while after its last file has gone."""
    return folder.is_local or bool(folder.files())


def _discard(folder: Folder, run_id: str) -> None:
    """On an object store, the unfinished run goes too. It lies outside the workspace."""
    places = [] if folder.is_local else [folder.parent / name / run_id for name in (RUNS, REJECTED)]
    drafts = [place for place in places if not place.has(SUMMARY) and place.files()]
    if drafts:
        folder.write("discarding", b"")  # Should this fail, a later run still finds the workspace.
    folder.remove(LEASE)  # First, so that a holder who is still alive can no longer publish.
    for draft in drafts:
        if not draft.has(SUMMARY):
            draft.remove_all()
    folder.remove_all()


def _is_left_over(
    folder: Folder, holder: re.Match[str], now: Callable[[], datetime] | None
) -> bool:
    if (alive := _is_alive(holder)) is not None:
        return not alive
    if now is None:
        return False
    try:
        return now() - folder.fs.modified(folder.path_of(LEASE)) >= LEASE_TERM
    except FileNotFoundError:  # On a disk, the folder is there a moment before its lease.
        return not folder.is_local or now() - start_of(holder["run"]) > LEASE_TERM
    except NotImplementedError:  # The store tells no times.
        return False


def _is_alive(holder: re.Match[str]) -> bool | None:
    """`None` where only the lease can tell, as for a process on another machine."""
    if holder["machine"] != _machine():
        return None
    if int(holder["pid"]) == os.getpid():
        return holder["run"] in _open_runs
    try:
        process = psutil.Process(int(holder["pid"]))
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        may_be_reused = process.create_time() > start_of(holder["run"]).timestamp()
        return None if may_be_reused else True
    except psutil.Error as error:
        return False if isinstance(error, psutil.NoSuchProcess) else None


def _machine() -> str:
    """Equal for processes that see each other's ids, which containers on one host do not."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text())
        parts.append(os.readlink("/proc/self/ns/pid"))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
