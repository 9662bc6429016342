"""Shows log records on a terminal: a bar for the stage that is running, and lines for the rest."""

import logging

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.text import Text

from distrep.report.words import inert, inert_lines


class ProgressHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._progress = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._bar = self._progress.add_task("", visible=False)

    def emit(self, record: logging.LogRecord) -> None:
        fields = getattr(record, "fields", {})
        if fields.get("event") == "progress":
            self._show(inert(fields["stage"]), fields["done"], fields["tasks"])
        elif fields.get("event") == "stage":
            # Take the bar down after each stage, so that it is never drawn over the results.
            self._progress.stop()
        else:
            style = "yellow" if record.levelno >= logging.WARNING else "dim"
            line = Text(inert_lines(self.format(record)), style)
            self._progress.console.print(line, soft_wrap=True)

    def close(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()
        super().close()

    def _show(self, stage: str, done: int, tasks: int) -> None:
        if done == 0:
            self._progress.reset(self._bar, total=tasks, description=stage, visible=True)
            self._progress.start()
        self._progress.update(self._bar, completed=done)
