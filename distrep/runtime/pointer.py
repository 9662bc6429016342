"""Makes a finished run the current one, atomically, and never back in time."""

import errno
import json
import logging
import os

import locket

from distrep.errors import RunFailed
from distrep.runtime.run import POINTER, RUNS, Run
from distrep.runtime.storage import Folder

LINK = "latest"
LOCK = ".lock"
SWAP_ATTEMPTS = 20

logger = logging.getLogger(__name__)


def advance(out: Folder, run: Run, workspace: Folder) -> Run:
    """Point `out` at the later of `run` and its current run, and return that one."""
    if out.is_local:
        return _advance_under_lock(out, run, workspace)
    if out.is_s3:
        return _advance_if_unchanged(out, run)
    # Other stores offer neither a lock nor a swap: of two runs ending at once, either may win.
    current = _later(Run.latest(out), run)
    out.write(POINTER, _pointer_to(current))
    return current


def _advance_under_lock(out: Folder, run: Run, workspace: Folder) -> Run:
    with locket.lock_file(out.path_of(LOCK)):
        current = _later(Run.latest(out), run)
        with workspace.create(POINTER) as file:
            file.write(_pointer_to(current))
            file.flush()
            os.fsync(file.fileno())
        try:
            os.symlink(f"{RUNS}/{current.id}", workspace.path_of(LINK), target_is_directory=True)
            os.replace(workspace.path_of(LINK), out.path_of(LINK))
        except OSError as error:  # No links on this disk, or the name is in use.
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            logger.warning("Could not link %s to the run: %s", out / LINK, error.strerror)
        os.replace(workspace.path_of(POINTER), out.path_of(POINTER))
        return current


def _advance_if_unchanged(out: Folder, run: Run) -> Run:
    bucket, key, _ = out.fs.split_path(out.path_of(POINTER))
    for _ in range(SWAP_ATTEMPTS):
        try:
            # The tag is read first: should the pointer move before it is read, the swap fails.
            condition = {"IfMatch": out.fs.info(out.path_of(POINTER), refresh=True)["ETag"]}
        except FileNotFoundError:
            condition = {"IfNoneMatch": "*"}
        current = _later(Run.latest(out), run)
        if current is not run:
            return current
        try:
            out.fs.call_s3("put_object", Bucket=bucket, Key=key, Body=_pointer_to(run), **condition)
        except OSError as error:
            if _http_status(error) not in (409, 412):
                raise
        else:
            return run
    raise RunFailed(f"Other runs kept moving {out / POINTER}. Run this one again.")


def _http_status(error: OSError) -> int | None:
    response = getattr(error.__cause__, "response", {})
    return response.get("ResponseMetadata", {}).get("HTTPStatusCode")


def _later(current: Run | None, run: Run) -> Run:
    return current if current and current.moment > run.moment else run


def _pointer_to(run: Run) -> bytes:
    return json.dumps({"run": f"{RUNS}/{run.id}"}).encode() + b"\n"
