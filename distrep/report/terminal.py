"""Draws the short form of a result on a terminal, from the same `Body` as its page."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from distrep.report import layout
from distrep.report.findings import Finding
from distrep.report.layout import Answer, Body, Cell, Panel
from distrep.report.words import inert
from distrep.runtime.layout import REPORT
from distrep.runtime.plan import Plan, size_text
from distrep.runtime.records import InputRecord, LogRecord, SourceRecord
from distrep.runtime.run import Run


def show(body: Body, console: Console) -> None:
    """The answers, then the panels that are marked `brief`, then the findings' leads."""
    for card in body.answers:
        style = "bold" if card.tone == "alert" else ""
        console.print(_text(_answer(card, body.findings), style), soft_wrap=True)
    for title, panel in _brief_panels(body):
        console.print("", *_drawn(title, panel), sep="\n")
    answered = " ".join(card.answer for card in body.answers)
    findings = sorted(body.findings, key=lambda finding: finding.open)
    if lines := [f"{f.lead} {_detail(f)}".strip() for f in findings if f.lead not in answered]:
        console.print("", *map(_text, lines), sep="\n", soft_wrap=True)


def show_run(body: Body, run: Any, console: Console) -> None:
    show(body, console)
    figures = ", ".join(f"{value} {name}" for name, value in body.figures.items())
    console.print("", _text(f"{body.title}: {figures}."), sep="\n", soft_wrap=True)
    _show_ending(run.summary.input, run, console)


def show_plan(plan: Plan, console: Console) -> None:
    """What `--dry-run` prints."""
    facts = {
        "rows, about": f"{plan.rows:,}",
        "splits of the input": f"{plan.tasks:,}",
        "least memory for a task": size_text(plan.memory_bytes),
        "scratch space, about": size_text(plan.scratch_bytes),
        **plan.details,
    }
    console.print(*_drawn("Plan (nothing was run)", Panel("", facts, brief=len(facts))), sep="\n")


def _answer(card: Answer, findings: Sequence[Finding]) -> str:
    """An answer that found nothing out may make no sense without its question."""
    details = [_detail(finding) for finding in findings if finding.lead in card.answer]
    question = card.question if card.tone == "unknown" else ""
    return " ".join(filter(None, [question, card.answer, *details]))


def _detail(finding: Finding) -> str:
    """A lead that ends in mid-sentence needs its detail."""
    return finding.detail if finding.brief or not finding.lead.endswith(".") else ""


def _brief_panels(body: Body) -> Iterator[tuple[str, Panel]]:
    for topic in (topic for section in body.sections for topic in section.topics):
        yield from ((panel.title or topic.title, panel) for panel in topic.panels if panel.brief)


def _drawn(title: str, panel: Panel) -> Iterator[RenderableType]:
    content = panel.body
    if isinstance(content, layout.Chart):
        raise TypeError("A terminal cannot draw a chart, so its panel cannot be brief.")
    if isinstance(content, layout.Table):
        columns = [_column(content, place) for place in range(len(content.columns))]
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        table.collapse_padding = True
        rows = content.rows
    else:
        table, rows = Table(box=None, show_header=False, pad_edge=False), list(content.items())
    for row in rows[: panel.brief]:
        table.add_row(*map(_cell, row))
    yield _text(title, "italic")
    yield table
    more = len(rows) - panel.brief
    if notes := [f"The report has {more:,} more."] * (more > 0) + [panel.note] * bool(panel.note):
        yield _text(" ".join(notes), "dim")


def _column(table: layout.Table, place: int) -> Column:
    head = table.columns[place]
    is_words = not place or (isinstance(head, Cell) and head.style == "words")
    # Folding loses nothing where the terminal is narrow. Cutting could change a figure.
    return Column(_cell(head), justify="left" if is_words else "right", overflow="fold")


def _cell(cell: str | Cell) -> Text:
    if isinstance(cell, str):
        return _text(cell)
    return _text(cell.text) + _text(f" ({cell.note})" if cell.note else "", "dim")


def _show_ending(read: InputRecord, run: Run, console: Console) -> None:
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in read.skipped.items() if count)
    used = f"Used {read.used:,} of {read.rows:,} rows"
    if isinstance(read, LogRecord) and read.sources[0].role == "ratings":
        used += f", on a scale of {read.scale[0]:g} to {read.scale[1]:g}"
    lines = [
        *(line for source in read.sources for line in _reading(source)),
        f"{used}. Skipped: {skipped or 'none'}.",
        *_case_twins(read),
        f"Published in {run.folder}",
        f"Report: {run.folder / REPORT}",
    ]
    console.print(*map(_text, lines), sep="\n", soft_wrap=True)


def _case_twins(read: InputRecord) -> Iterator[str]:
    if isinstance(read, LogRecord) and read.case_twins:
        yield f"Pairs of item ids that differ only in case, and count as two: {read.case_twins:,}."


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


def _text(text: object, style: str = "") -> Text:
    """The text as written: no markup, and control characters, line breaks too, shown as escapes."""
    return Text(inert(str(text)), style)
