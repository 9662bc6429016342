"""Draws a run's `report.html` from its summary."""

import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from distrep.report.findings import in_order
from distrep.report.layout import Body, Panel, Section, Table, Topic
from distrep.report.plot import COLOURS
from distrep.report.words import byte_size, clip, counted, inert, moment
from distrep.runtime.records import LogRecord, S, SourceRecord, Summary


def drawing(describe: Callable[[S], Body]) -> Callable[[S], str]:
    """What `Job.publish` needs to turn the finished summary into its page."""
    return lambda summary: render(summary, describe(summary))


def render(results: Summary, body: Body) -> str:
    """The report as one HTML document, with no script, that needs no other file or network."""
    has_appendix = any(section.place == "appendix" for section in body.sections)
    provenance = replace(_provenance(results), place="appendix" if has_appendix else "body")
    sections = [*body.sections, provenance]
    page = _templates().get_template("page.html")
    return page.render(
        command=results.command,
        colours=COLOURS,
        body=body,
        subject=_subject(results),
        failed_gates=results.failed_gates,
        started=results.run.started,
        findings=in_order(body.findings, results.input),
        sections=sections,
        anchors={section.title: f"part-{k}" for k, section in enumerate(sections, 1)},
    )


def _subject(summary: Summary) -> str:
    """The last two parts of the main input's location, such as `ml-1m/ratings.dat`."""
    locations = (source.location for source in summary.input.sources[:1] if source.files)
    return clip("/".join(PurePosixPath(next(locations, "")).parts[-2:]), 80)


def _provenance(summary: Summary) -> Section:
    """What was read and skipped, the settings and the versions: enough to repeat the run."""
    read, run = summary.input, summary.run
    rows = {"Read": f"{read.rows:,}", "Used": f"{read.used:,}"}
    rows |= {f"Skipped: {why.replace('_', ' ')}": f"{n:,}" for why, n in read.skipped.items() if n}
    if isinstance(read, LogRecord) and read.sources[0].role == "ratings":
        rows["Rating scale"] = f"{read.scale[0]:g} to {read.scale[1]:g}"
    if isinstance(read, LogRecord) and read.case_twins:
        rows["Pairs of item ids that differ only in case"] = f"{read.case_twins:,}"
    inputs = [Panel("Rows", rows), *map(_source, read.sources)]
    settings = {
        name.rstrip("_").replace("_", "-"): _setting(value)
        for name, value in run.settings.items()
        if value not in (None, [], {})
    }
    versions = {**run.versions, "Run": run.id, "Took": f"{run.seconds:,.1f} s"}
    how = [Panel("Settings", settings), Panel("Versions", versions)]
    return Section(
        "Input and settings",
        [
            Topic("What was read", "Every row was used, or skipped for a named reason.", inputs),
            Topic("How it was run", "Settings that are not listed were left unset.", how),
        ],
    )


def _source(source: SourceRecord) -> Panel:
    facts = {"Format": source.format}
    if source.files:
        facts["Location"] = clip(source.location, 300)
        facts["Size"] = f"{byte_size(source.bytes)} in {counted(source.files, 'file')}"
    facts |= {f"Column for {clip(role)}": clip(name) for role, name in source.columns.items()}
    facts |= {key.replace("_", " ").capitalize(): _symbol(v) for key, v in source.dialect.items()}
    if source.passed_over:
        facts["Not read"] = ", ".join(map(clip, source.passed_over))
    if source.listed is not None and source.matched is not None:
        facts["Ids found in the log"] = f"{source.matched:,} of {source.listed:,}"
    return Panel(source.role.capitalize(), facts | {"Fingerprint": source.fingerprint})


def _symbol(text: str) -> str:
    """Write a single punctuation mark by its name, such as `semicolon`."""
    lone = len(text) == 1 and not text.isalnum()
    return unicodedata.name(text, text).lower() if lone else clip(text)


def _setting(value: Any) -> str:
    if isinstance(value, list):
        return clip(", ".join(map(_setting, value)), 600)
    return clip(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), 300)


def _printable(value: Any) -> Any:
    return inert(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _breakable(text: str) -> Markup:
    """Let a line break between the parts of a crossing, or after a slash, but not in a p-value."""
    text = re.sub(r"\(p ([<=]) ", "(p\u00a0\\1\u00a0", text)
    return Markup("<wbr>").join(re.split(r"(?<=\w[+/])(?=\w)", inert(text)))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("distrep.report"),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["breakable"] = _breakable
    templates.filters["moment"] = moment
    templates.tests["table"] = lambda body: isinstance(body, Table)
    return templates
