"""Faults that fire on cue. Python's audit events give the cues, so the product needs no hooks."""

import multiprocessing
import os
import signal
import sys
from fnmatch import fnmatch
from itertools import count
from pathlib import Path
from unittest.mock import patch

from distributed import WorkerPlugin

import distrep
from distrep.runtime.storage import Folder

FILE_EVENTS = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink"}


def fork_server():
    """Starts processes that have their imports done already."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [__name__, "distrep.commands.rank.command", "distrep.commands.erase.command"]
    )
    return context


def in_new_process(function, *arguments):
    """Returns the exit code."""
    process = fork_server().Process(target=function, args=arguments)
    process.start()
    try:
        process.join(300)
        return process.exitcode
    finally:
        process.kill()


def creates_file(event, details):
    return event == "open" and "w" in (details[1] or "")


def work_until_killed(work, step):
    """Die just before the change to the disk that has this number."""
    steps = count()

    def hook(event, details):
        if (event in FILE_EVENTS or creates_file(event, details)) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)
    work()


def run_with_fault(arguments, pattern, fault, folder):
    """Run the command line, with a fault as it first creates a file whose name fits the pattern."""
    from distrep.cli.main import main

    unfired = [fault]

    def hook(event, details):
        if (
            creates_file(event, details)
            and fnmatch(Path(str(details[0])).name, pattern)
            and unfired
        ):
            fire = unfired.pop()
            (folder / "fired").touch()
            fire(details[0])

    os.dup2(os.open(folder / "stderr", os.O_WRONLY | os.O_CREAT), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background shell ignores it.
    sys.addaudithook(hook)
    main(arguments)


def rank_until_written(options, fatal_name):
    """Die on creating a file, on storage whose writes raise no audit event."""
    create = Folder.create

    def create_or_die(folder, name):
        return kill(None) if name == fatal_name else create(folder, name)

    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # The fork server may predate the fixture.
    with patch.object(Folder, "create", create_or_die):
        distrep.rank(**options)


def kill(_):
    os.kill(os.getpid(), signal.SIGKILL)


def terminate(_):
    os.kill(os.getpid(), signal.SIGTERM)


def interrupt(_):
    os.kill(os.getpid(), signal.SIGINT)


def fill_disk(path):
    """Writes to this device fail as they do on a full disk."""
    os.symlink("/dev/full", path)


def kind_of(stage):
    """All iterations are one kind of stage, and so are all merges."""
    return "merge" if stage.startswith("merge") else stage.rstrip(" 0123456789")


class KillOncePerStage(WorkerPlugin):
    """Kills the first worker to finish a task of each stage, before it can hand in the result."""

    name = "kill-once-per-stage"

    def __init__(self, folder):
        self.folder = folder

    def transition(self, key, start, finish, **_):
        if (start, finish) == ("executing", "memory"):
            try:
                (self.folder / kind_of(key[0].rpartition("-")[0])).touch(exist_ok=False)
            except FileExistsError:
                return
            kill(None)
