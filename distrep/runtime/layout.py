"""The names of what an output folder holds."""

import re
import secrets
from datetime import datetime

RUNS = "runs"
REJECTED = "rejected"
LINK = "latest"
POINTER = "latest.json"
LOCK = ".lock"
SUMMARY = "summary.json"
REPORT = "report.html"

RANK = "rank"
"""The command whose current run `latest` names, in a folder that several commands share."""

RUN_ID = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{6}")


def new_run_id(started: datetime) -> str:
    """Ids sort by the time at which their runs started."""
    return f"{started:%Y%m%dT%H%M%S}.{started.microsecond // 1000:03}Z-{secrets.token_hex(3)}"


def start_of(run_id: str) -> datetime:
    return datetime.fromisoformat(run_id.partition("-")[0])


def pointer_of(command: str) -> str:
    """The file that names a command's current run. On a disk, a link has the same stem."""
    return POINTER if command == RANK else f"{LINK}-{command}.json"
