"""Which of a run's tables are personal. Only their writers know, so each declares its own.

A personal table has a row for each person, or counts small enough to single one out. It can be
read by its owner alone, and is left out of a rejected run.
"""

from distrep.runtime.storage import Folder

_MARK = ".personal-"
"""A declaration is an empty file, so that a task on any worker can make one."""


def declare(output: Folder, table: str) -> Folder:
    """Mark a table of the run as personal, and give its place."""
    output.write(_MARK + table, b"")
    return output / table


def take_declared(output: Folder) -> list[str]:
    """The declared tables. Their marks are removed, since they are no part of the run."""
    marks = [name for name in output.names() if name.startswith(_MARK)]
    output.remove(*marks)
    return [mark.removeprefix(_MARK) for mark in marks]
