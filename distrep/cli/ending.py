"""The lines with which every job ends: what it read, and where its output is."""

from rich.console import Console

from distrep.cli.text import plain
from distrep.results.base import InputRecord, SourceRecord
from distrep.results.run import REPORT, Run


def show_ending(read: InputRecord, run: Run, console: Console) -> None:
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in read.skipped.items() if count)
    lines = [
        *map(_reading, read.sources),
        f"Used {read.used:,} of {read.rows:,} rows. Skipped: {skipped or 'none'}.",
        f"Published in {run.folder}",
        f"Report: {run.folder / REPORT}",
    ]
    for line in lines:
        console.print(plain(line), soft_wrap=True)


def _reading(source: SourceRecord) -> str:
    facts = (
        f"{key} {value!r}" if len(value) == 1 and not value.isalnum() else f"{key} {value}"
        for key, value in source.dialect.items()
    )
    form = ", ".join([source.format, *facts])
    columns = ", ".join(f"{meaning}={name}" for meaning, name in source.columns.items())
    return f"Read {source.role} ({form}): {columns}"
