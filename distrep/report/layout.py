"""The one description of a result. `page` draws all of it as HTML, and `terminal` its short form.

All text is plain: each of the two escapes it in its own way.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from distrep.report.findings import Finding


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    """A second, smaller line."""
    style: str = ""


Row = Sequence[str | Cell]
Width = Literal["half", "full", "folded", "signed"]
"""A signed panel has a line to write on for each of its facts."""

TOO_FEW = Cell("too few to describe", style="rest")
"""Fills the rest of the row of a pool that is under the minimum size."""


@dataclass(frozen=True)
class Table:
    """The first cell of each row is its heading."""

    columns: Row
    rows: Sequence[Row]
    style: str = ""


@dataclass(frozen=True)
class Chart:
    """Drawn only when a page is, since drawing is slow and a terminal has no use for it."""

    svg: Callable[[], str]


@dataclass(frozen=True)
class Panel:
    title: str
    body: Chart | Table | Mapping[str, str]
    """A chart, a table, or named facts."""
    note: str = ""
    width: Width = "full"
    legend: Mapping[str, str] = field(default_factory=dict)
    """What each style of mark or cell stands for."""
    brief: int = 0
    """How many of its rows a terminal shows too."""


@dataclass(frozen=True)
class Topic:
    """Panels that answer one question, and a paragraph on how to read them."""

    title: str
    lead: str
    panels: Sequence[Panel]
    legend: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    title: str
    topics: Sequence[Topic]
    place: Literal["sheet", "body", "appendix"] = "body"
    """A sheet comes before the findings, and ends the first printed page. An appendix is folded,
    and takes the settings and the method with it."""


@dataclass(frozen=True)
class Answer:
    """A card at the top of the page: a question that a reader came with, answered in a sentence."""

    question: str
    answer: str
    tone: Literal["calm", "alert", "unknown"] = "calm"
    section: str | None = None
    """The title of the section that says more, which the card links to."""


@dataclass(frozen=True)
class Body:
    """All that a command says of a result. What was read, and how it was run, is added to it."""

    title: str
    figures: Mapping[str, str]
    """A few numbers that give the size of the run."""
    sections: Sequence[Section]
    answers: Sequence[Answer] = ()
    as_of: datetime | None = None
    """The moment that the page describes, where that is not the start of the run."""
    note: str = ""
    """A remark under the findings, such as what there was no room to draw."""
    method: Mapping[str, str] = field(default_factory=dict)
    """The paragraphs that close the page, each under a short title."""
    findings: Sequence[Finding] = ()
    """The most important first."""
