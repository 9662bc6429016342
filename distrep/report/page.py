"""Draws a run's `report.html` from its summary."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from pathlib import PurePosixPath
from typing import Any, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from distrep.report.findings import Finding, in_order
from distrep.report.layout import Body, Table
from distrep.report.plot import COLOURS, SHADED
from distrep.report.provenance import provenance
from distrep.report.rows import undrawn
from distrep.report.words import clip, inert
from distrep.runtime.records import Summary

S = TypeVar("S", bound=Summary)


def render(results: S, lay_out: Callable[[S], Body], find: Callable[[S], Iterable[Finding]]) -> str:
    """The report as one HTML document, with no script, that needs no other file or network."""
    body = lay_out(results)
    sections = [*body.sections, provenance(results)]
    page = _templates().get_template("page.html")
    return page.render(
        command=results.command,
        colours=COLOURS,
        shaded=SHADED,
        body=body,
        subject=_subject(results),
        started=results.run.started,
        findings=in_order(find(results), results.input),
        note=body.note or undrawn(getattr(results, "attributes", {})),
        sections=sections,
        anchors={section.title: f"part-{k}" for k, section in enumerate(sections, 1)},
    )


def _subject(summary: Summary) -> str:
    """The last two parts of the main input's location, such as `ml-1m/ratings.dat`."""
    locations = (source.location for source in summary.input.sources[:1] if source.files)
    return clip("/".join(PurePosixPath(next(locations, "")).parts[-2:]), 80)


def _moment(moment: datetime) -> str:
    moment = moment.astimezone(UTC) if moment.tzinfo else moment
    return f"{moment.day} {moment:%B %Y, %H:%M} UTC"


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
    templates.filters["moment"] = _moment
    templates.tests["table"] = lambda body: isinstance(body, Table)
    return templates
