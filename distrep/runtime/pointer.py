"""Makes a finished run the current one, atomically, and never back in time."""

import errno
import json
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import locket

from distrep.errors import InputError, RunFailed
from distrep.runtime.layout import LOCK, POINTER, RANK, RUNS, pointer_of
from distrep.runtime.run import UNKNOWN_TIME, Run
from distrep.runtime.storage import Folder

# A swap fails when another run has just published, which seldom happens twice in a row.
ATTEMPTS = 20
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
# The HTTP statuses with which stores answer a conditional write.
CONDITION_FAILED = (409, 412)
CONDITION_UNSUPPORTED = (400, 501)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pointers:
    """The pointers of a folder on a store that has neither locks nor conditional writes.

    Each write is checked against the finished runs afterwards. Of two runs that end at once, the
    last to write therefore leaves the newer one current.
    """

    out: Folder
    workspace: Folder

    def advance(self, run: Run) -> Run:
        """Make `run` its command's current run unless a later one is, and return the current."""
        current = self._update(pointer_of(run.command), partial(self._choose_current, run))
        if run.command != RANK:
            self._update(POINTER, partial(self._choose_latest, run))
        return current

    def _choose_current(self, run: Run) -> Run:
        newest = next(Run.newest_first(self.out / RUNS, run.command), run)
        current = Run.current(self.out, run.command) or run
        if current.time.started == UNKNOWN_TIME:  # Only the other runs can show up a backfill.
            return run if newest.id == run.id else current
        return newest if run.time >= current.time else current

    def _choose_latest(self, run: Run) -> Run:
        if ranking := Run.current(self.out, RANK):
            return ranking
        own, named = Run.current(self.out, run.command) or run, Run.latest(self.out)
        return named if named and named.is_readable and named.time > own.time else own

    def _update(self, name: str, choose: Callable[[], Run]) -> Run:
        for _ in range(ATTEMPTS):
            if chosen := self._try_update(name, choose):
                return chosen
        raise RunFailed(f"Other runs kept moving {self.out / name}. Run this one again.")

    def _try_update(self, name: str, choose: Callable[[], Run]) -> Run | None:
        """The chosen run, once the pointer is known to name it."""
        if self._names(name, chosen := choose()):
            return chosen
        self._write(name, chosen)
        return None

    def _names(self, name: str, run: Run) -> bool:
        named = Run.latest(self.out, name)
        return named is not None and named.id == run.id

    def _write(self, name: str, run: Run) -> None:
        if not self.out.is_local:
            self.out.write(name, _pointer_to(run))
            return
        with self.workspace.create(name) as file:
            file.write(_pointer_to(run))
            file.flush()
            os.fsync(file.fileno())
        link = name.removesuffix(".json")
        try:
            os.symlink(f"{RUNS}/{run.id}", self.workspace.path_of(link), target_is_directory=True)
            os.replace(self.workspace.path_of(link), self.out.path_of(link))
        except OSError as error:  # No links on this disk, or the name is in use.
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            logger.warning("Could not link %s to the run: %s", self.out / link, error.strerror)
        os.replace(self.workspace.path_of(name), self.out.path_of(name))


@dataclass(frozen=True)
class _LockedPointers(Pointers):
    """On a disk, one run at a time moves them."""

    def advance(self, run: Run) -> Run:
        with locket.lock_file(self.out.path_of(LOCK)):
            return super().advance(run)


@dataclass(frozen=True)
class _ConditionalPointers(Pointers):
    """On S3, a write succeeds only if the pointer has not moved since it was read."""

    quoted: bool
    """Whether the store takes an ETag in quotes, as AWS does. Ceph takes it only without."""

    def works(self) -> bool:
        """Whether the store accepts a true condition and refuses a false one."""
        path = self.workspace.path_of(f"trial-{self.quoted}")
        try:
            created = self._put(path, b"1", {"IfNoneMatch": "*"})
            unchanged = self._unchanged(path)
            replaced = created and self._put(path, b"2", unchanged)
            return replaced and not self._put(path, b"3", unchanged)
        except OSError as error:
            if _http_status(error) in CONDITION_UNSUPPORTED:
                return False
            raise

    def _try_update(self, name: str, choose: Callable[[], Run]) -> Run | None:
        path = self.out.path_of(name)
        condition = self._unchanged(path)  # First, so that any later move fails the write.
        chosen = choose()
        done = self._names(name, chosen) or self._put(path, _pointer_to(chosen), condition)
        return chosen if done else None

    def _unchanged(self, path: str) -> dict[str, str]:
        try:
            tag = self.out.fs.info(path, refresh=True)["ETag"]
        except FileNotFoundError:
            return {"IfNoneMatch": "*"}
        return {"IfMatch": tag if self.quoted else tag.strip('"')}

    def _put(self, path: str, content: bytes, condition: dict[str, str]) -> bool:
        bucket, key, _ = self.out.fs.split_path(path)
        try:
            self.out.fs.call_s3("put_object", Bucket=bucket, Key=key, Body=content, **condition)
        except OSError as error:
            if _http_status(error) in CONDITION_FAILED:
                return False
            raise
        return True


def try_store(out: Folder, workspace: Folder, command: str) -> Pointers:
    """Find out how pointers can be moved here, so that no job fails on them after its work."""
    for name in {POINTER, pointer_of(command)}:
        Run.latest(out, name)  # Refuses a file of that name which is not a pointer.
    if out.is_local:
        _require_writable(out)
        if _can_lock(workspace):
            return _LockedPointers(out, workspace)
    for quoted in (True, False) if out.is_s3 else ():
        if (pointers := _ConditionalPointers(out, workspace, quoted)).works():
            return pointers
    return Pointers(out, workspace)


def _require_writable(out: Folder) -> None:
    for name in (LOCK, RUNS):
        if out.has(name) and not os.access(out.path_of(name), os.W_OK):
            raise InputError(f"Cannot write to {out / name}. Check --out and your rights.")


def _can_lock(workspace: Folder) -> bool:
    try:
        with locket.lock_file(workspace.path_of(LOCK)):
            return True
    except OSError as error:
        if error.errno in NO_LOCKS:
            return False
        raise


def _http_status(error: OSError) -> int | None:
    response = getattr(error.__cause__, "response", {})
    return response.get("ResponseMetadata", {}).get("HTTPStatusCode")


def _pointer_to(run: Run) -> bytes:
    return json.dumps({"run": f"{RUNS}/{run.id}"}).encode() + b"\n"
