"""A run's private folder, held under a lease so that a later run can tell when it is left over."""

import hashlib
import logging
import os
import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from distrep.errors import InputError, RunFailed
from distrep.runtime.run import RUN_ID, RUNS, SUMMARY
from distrep.runtime.storage import Folder

LEASE = "lease"
LEASE_TERM = timedelta(minutes=15)
RENEW_SECONDS = 60.0

# The holder is in the name, so that no folder is ever seen without one.
_NAME = re.compile(rf"\.distrep-(?P<run>{RUN_ID.pattern})-(?P<machine>[0-9a-f]{{12}})-(?P<pid>\d+)")

logger = logging.getLogger(__name__)


@contextmanager
def claim(root: Folder, run_id: str, sweep: bool = True) -> Iterator[Folder]:
    """A private folder in `root`. With `sweep`, what dead runs left there is removed first."""
    workspace = root / f".distrep-{run_id}-{_machine()}-{os.getpid()}"
    new_folders = _missing_folders(root)

    def release() -> None:
        _discard(root, workspace, run_id)
        with suppress(OSError):  # Something was published there, or another run is at work.
            for folder in new_folders:
                folder.rmdir()

    try:
        if sweep:
            _sweep(root)
        workspace.make(private=True)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise _cannot_write(root, error) from None
    with _removed_at_exit(release):
        try:
            workspace.write(LEASE, b"")
        except (PermissionError, FileNotFoundError) as error:
            raise _cannot_write(root, error) from None
        with _renewed(workspace):
            yield workspace


def renew(workspace: Folder) -> None:
    if not workspace.has(LEASE):
        raise RunFailed(
            f"This run's working files in {workspace} were removed, by hand or by a run that "
            "took it for dead after it had long been stalled. Run it again."
        )
    workspace.write(LEASE, b"")


def unfinished_runs(root: Folder) -> set[str]:
    """The ids of the runs that hold a lease in `root`."""
    holders = filter(None, map(_NAME.fullmatch, root.names()))
    return {holder["run"] for holder in holders if _is_leased(root / holder.string)}


def _is_leased(workspace: Folder) -> bool:
    try:
        return workspace.has(LEASE)
    except PermissionError:  # Another user's.
        return True


def _cannot_write(root: Folder, error: OSError) -> InputError:
    reason = str(error.strerror or error).rstrip(".")
    return InputError(f"Cannot write to {root}: {reason}. Check --out, --scratch and your rights.")


def _missing_folders(root: Folder) -> list[Path]:
    levels = [Path(root.path), *Path(root.path).parents] if root.is_local else []
    return [level for level in levels if not os.path.exists(level)]


@contextmanager
def _renewed(workspace: Folder) -> Iterator[None]:
    finished, renewing = threading.Event(), threading.Lock()

    def keep_renewing() -> None:
        while not finished.wait(RENEW_SECONDS):
            with renewing, suppress(Exception):  # The check before publishing reports a loss.
                renew(workspace)

    threading.Thread(target=keep_renewing, name="distrep-lease", daemon=True).start()
    try:
        yield
    finally:
        with renewing:
            finished.set()


@contextmanager
def _removed_at_exit(remove: Callable[[], None]) -> Iterator[None]:
    try:
        yield
    finally:
        try:
            remove()
        except Exception as error:  # It must neither hide a failure nor undo a success.
            logger.warning("Could not remove the working files; a later run will: %s", error)
        except BaseException:  # A signal came in the middle of it.
            remove()
            raise


def _sweep(root: Folder) -> None:
    for name in root.names():
        holder = _NAME.fullmatch(name)
        # Another user's workspace is closed to us, and another run may be removing this one.
        with suppress(OSError):
            if holder and (_has_died(holder) or _has_expired(root / name, holder["run"])):
                _discard(root, root / name, holder["run"])
                logger.info("Removed what run %s left behind", holder["run"])


def _discard(root: Folder, workspace: Folder, run_id: str) -> None:
    # The lease goes first, so that a holder who is still alive can no longer publish.
    workspace.remove(LEASE)
    if not (root / RUNS / run_id).has(SUMMARY):
        (root / RUNS / run_id).remove_all()
    workspace.remove_all()


def _has_died(holder: re.Match[str]) -> bool:
    """Known only of a process on this machine."""
    try:
        here = holder["machine"] == _machine()
        return here and psutil.Process(int(holder["pid"])).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def _has_expired(workspace: Folder, run_id: str) -> bool:
    try:
        renewed = workspace.fs.modified(workspace.path_of(LEASE))
    except FileNotFoundError:
        renewed = datetime.fromisoformat(run_id.partition("-")[0])
    return datetime.now(UTC) - renewed > LEASE_TERM


def _machine() -> str:
    """Equal for processes that see each other's ids, which containers on one host do not."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text())
        parts.append(os.readlink("/proc/self/ns/pid"))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
