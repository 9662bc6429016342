"""Finds room on a real disk. Files in a RAM-backed folder would count against no memory bound."""

import os
import tempfile
from pathlib import Path

import psutil

from distrep.errors import InputError


def temporary_folder() -> str:
    for folder in (tempfile.gettempdir(), "/var/tmp", os.path.expanduser("~")):
        if os.access(folder, os.W_OK) and not is_in_ram(folder):
            return folder
    raise InputError("No temporary folder is on a disk. Name one with --scratch or TMPDIR.")


def is_in_ram(path: str) -> bool:
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    real = Path(path).resolve()
    kind = next((kinds[level] for level in (real, *real.parents) if level in kinds), None)
    return kind in ("tmpfs", "ramfs", "devtmpfs")
