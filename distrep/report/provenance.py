"""What was read and skipped, the settings and the versions: what it takes to repeat a run."""

import json
import unicodedata
from typing import Any

from distrep.report.layout import Panel, Section, Topic
from distrep.report.words import byte_size, clip, counted
from distrep.runtime.records import LogRecord, SourceRecord, Summary


def provenance(summary: Summary) -> Section:
    read, run = summary.input, summary.run
    rows = {"Read": f"{read.rows:,}", "Used": f"{read.used:,}"}
    rows |= {f"Skipped: {why.replace('_', ' ')}": f"{n:,}" for why, n in read.skipped.items() if n}
    if isinstance(read, LogRecord):
        rows["Rating scale"] = f"{read.scale[0]:g} to {read.scale[1]:g}"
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
    return Panel(source.role.capitalize(), facts | {"Fingerprint": source.fingerprint})


def _symbol(text: str) -> str:
    """A lone mark goes by its name, such as `semicolon`."""
    lone = len(text) == 1 and not text.isalnum()
    return unicodedata.name(text, text).lower() if lone else clip(text)


def _setting(value: Any) -> str:
    if isinstance(value, list):
        return clip(", ".join(map(_setting, value)), 600)
    return clip(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), 300)
