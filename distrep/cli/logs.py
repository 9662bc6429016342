"""What a command says on standard error while it runs, and how it ends on a signal."""

import json
import logging
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from types import FrameType
from typing import NoReturn

from distrep.errors import DistrepError
from distrep.options import Settings
from distrep.report.words import inert_lines
from distrep.runtime.redaction import without_data, without_secrets

CLEAN_UP_SECONDS = 20.0
"""Twice the wait for running tasks, and within the 30 s that Kubernetes allows before it kills."""

logger = logging.getLogger("distrep")

_chosen_format = "auto"
"""Kept outside `reporting`, since a failure is reported after that block has ended."""


def choose_format(name: str | None) -> None:
    global _chosen_format
    _chosen_format = name or "auto"


@contextmanager
def reporting(settings: Settings) -> Iterator[None]:
    """Show progress and log records while a command runs, and unwind it on SIGTERM."""
    choose_format(getattr(settings, "log_format", None))
    with _logging_to(_handler()), _stopping_on_signals():
        try:
            yield
        except DistrepError:
            raise
        except Exception as error:
            _report_crash(error)
            raise SystemExit(1) from error


def fail(error: DistrepError, may_quote_data: bool) -> NoReturn:
    """Say what went wrong, and exit. A JSON log is kept by others, so it gets none of the data."""
    message = str(error)
    if _chosen_format != "json":
        print("Error:", inert_lines(without_secrets(message)), file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    for user_id in sorted(error.user_ids, key=len, reverse=True):
        message = message.replace(user_id, "***")
    if may_quote_data:
        message = without_data(message)
    if message != str(error):
        message += " Run with --log-format text to see what is masked."
    fields = {"event": "failed", "error": type(error).__name__, "exit_code": error.exit_code}
    print(_json_line("ERROR", message, fields), file=sys.stderr)
    raise SystemExit(error.exit_code) from None


def _report_crash(error: Exception) -> None:
    if _chosen_format != "json":
        logger.error("%s", "".join(traceback.format_exception(error)).rstrip())
        return
    # A library's message may quote a row, so a log that is collected gets only the type and place.
    stack = "".join(traceback.format_tb(error.__traceback__))
    fields = {"event": "failed", "error": type(error).__name__, "exit_code": 1, "stack": stack}
    message = "An unexpected error. Run again with --log-format text to see its message."
    logger.error(message, extra={"fields": fields})


def _handler() -> logging.Handler:
    handler: logging.Handler
    if _chosen_format == "auto" and sys.stderr.isatty():
        from distrep.cli.progress import ProgressHandler

        handler = ProgressHandler()
        handler.setFormatter(_Message())
        return handler
    handler = logging.StreamHandler(sys.stderr)
    handler.setLevel(logging.INFO)
    handler.setFormatter(_JsonLine() if _chosen_format == "json" else _TextLine())
    return handler


class _Message(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return without_secrets(record.getMessage())


class _TextLine(_Message):
    def format(self, record: logging.LogRecord) -> str:
        return f"{_now()} {record.levelname} {inert_lines(super().format(record))}"


class _JsonLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if record.levelno >= logging.WARNING:
            message = without_data(message)
        return _json_line(record.levelname, message, getattr(record, "fields", {}))


def _json_line(level: str, message: str, fields: dict[str, object]) -> str:
    line = {"time": _now(), "level": level.lower(), "message": without_secrets(message)}
    return json.dumps(line | fields)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@contextmanager
def _logging_to(handler: logging.Handler) -> Iterator[None]:
    """Libraries' warnings go the same way as ours, so that every line has the same format."""
    root, level = logging.getLogger(), logger.level
    handler.addFilter(_is_worth_showing)
    root.addHandler(handler)
    logger.setLevel(handler.level or logging.DEBUG)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logger.setLevel(level)
        root.removeHandler(handler)
        handler.close()


def _is_worth_showing(record: logging.LogRecord) -> bool:
    is_warning = record.levelno >= logging.WARNING and bool(record.getMessage())
    return is_warning or record.name.startswith("distrep")


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into an exit that runs every clean-up on its way out."""
    received: list[signal.Signals] = []
    ignored_until = 0.0

    def stop(number: int, _: FrameType | None) -> None:
        # Supervisors often signal twice, and the second must not cut the clean-up short.
        nonlocal ignored_until
        if time.monotonic() >= ignored_until:
            ignored_until = time.monotonic() + CLEAN_UP_SECONDS
            received.append(signal.Signals(number))
            raise SystemExit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handled = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            fields = {"event": "failed", "error": received[0].name, "exit_code": 128 + received[0]}
            logger.error("Stopped by %s", received[0].name, extra={"fields": fields})
