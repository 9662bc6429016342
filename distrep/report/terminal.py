"""The parts of a terminal's output that all commands share."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from distrep.report.words import inert
from distrep.runtime.layout import REPORT
from distrep.runtime.plan import Plan, size_text
from distrep.runtime.records import InputRecord, SourceRecord
from distrep.runtime.run import Run


def show_plan(plan: Plan, console: Console) -> None:
    """What `--dry-run` prints."""
    lines = {
        "rows, about": f"{plan.rows:,}",
        "splits of the input": f"{plan.tasks:,}",
        "least memory for a task": size_text(plan.memory_bytes),
        "scratch space, about": size_text(plan.scratch_bytes),
        **plan.details,
    }
    table = Table(title="Plan (nothing was run)", title_justify="left", box=None, show_header=False)
    for name, value in lines.items():
        table.add_row(plain(name), plain(value))
    console.print(table)


def show_ending(read: InputRecord, run: Run, console: Console) -> None:
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in read.skipped.items() if count)
    lines = [
        *(line for source in read.sources for line in _reading(source)),
        f"Used {read.used:,} of {read.rows:,} rows. Skipped: {skipped or 'none'}.",
        f"Published in {run.folder}",
        f"Report: {run.folder / REPORT}",
    ]
    for line in lines:
        console.print(plain(line), soft_wrap=True)


def _reading(source: SourceRecord) -> Iterator[str]:
    facts = (
        f"{key} {value!r}" if len(value) == 1 and not value.isalnum() else f"{key} {value}"
        for key, value in source.dialect.items()
    )
    form = ", ".join([source.format, *facts])
    columns = ", ".join(f"{meaning}={name}" for meaning, name in source.columns.items())
    yield f"Read {source.role} ({form}): {columns}"
    if source.passed_over:
        yield f"Not read: {', '.join(source.passed_over)}"
    if source.listed is not None and source.matched is not None:
        yield f"Of the ids to exclude, {source.matched:,} of {source.listed:,} are in the log."


def titled_table(title: str, *columns: Column | str) -> Table:
    return Table(
        *columns,
        title=title,
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )


def plain(text: object) -> Text:
    """The text as written: no markup, and control characters shown as escapes."""
    return Text("\n".join(map(inert, str(text).split("\n"))))
