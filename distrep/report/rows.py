"""Charts with one row for each class, and the choice of classes where there are too many."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, compress
from typing import Protocol, TypeVar

from distrep.report.plot import Axis, Plot
from distrep.report.words import UNDEFINED, clip, inert

MOST_ROWS = 24

# Keeps a page within a second and 2 MB: two attributes of 256 classes, four of 24, or 14 of two.
_BUDGET = 144

_LINE, _LINES = 22, 3

A = TypeVar("A", bound="_HasClasses")


class _HasClasses(Protocol):
    @property
    def classes(self) -> Sequence[object]: ...


def drawable(attributes: Mapping[str, A]) -> dict[str, A]:
    """The attributes that get a section. The others are left to the findings."""
    spent = accumulate(_cost(len(attribute.classes)) for attribute in attributes.values())
    return dict(compress(attributes.items(), (cost <= _BUDGET for cost in spent)))


def _cost(classes: int) -> int:
    """In rows of a chart: the axes, the rows that are drawn, and the tables that list all."""
    return 8 + min(classes, MOST_ROWS) + classes // 8


def choose(sizes: Mapping[str, int], most: int, named: Collection[str] = ()) -> list[str]:
    """The classes that the findings name and then the largest, in their own order."""
    chosen = set(sorted(sizes, key=lambda name: (name not in named, -sizes[name]))[:most])
    return [name for name in sizes if name in chosen]


def omission(drawn: int, classes: int, also: str = " and those that stand out") -> str:
    if drawn == classes:
        return ""
    return f" Only {drawn} of the {classes} classes are drawn: the largest{also}."


class RowPlot(Plot):
    """A plot whose row k lies at y = −k, with its name wrapped on up to three lines."""

    def __init__(self, rows: Sequence[str], x: Axis, pitch: int = 24) -> None:
        wrapped = [_wrap(name) for name in rows]
        pitch = max(pitch, 6 + 13 * max(map(len, wrapped)))
        ticks = [
            (-row + ((len(lines) - 1) / 2 - k) * 13 / pitch, line)
            for row, lines in enumerate(wrapped)
            for k, line in enumerate(lines)
        ]
        # pygal sizes the margin by counting characters, and East Asian ones are twice as wide.
        wide = max(sum(unicodedata.east_asian_width(c) in "WF" for c in text) for _, text in ticks)
        y = Axis("", 0.5 - len(rows), 0.5, ticks)
        height = 52 + pitch * len(rows)
        super().__init__(x, y, height, show_y_guides=False, margin_left=4 + 6 * wide)
        self.pitch = pitch
        self._left = x.low
        self._rows = len(rows)

    def spans(self, style: str, spans: Iterable[tuple[float, float, float]]) -> None:
        """A line along each (row, from, to)."""
        self.lines(style, [[(low, -row), (high, -row)] for row, low, high in spans])

    def marks(self, style: str, marks: Iterable[tuple[float, float]], radius: float = 4) -> None:
        """A dot at each (row, value)."""
        self.dots(style, [(value, -row) for row, value in marks], radius)

    def rule(self, value: float) -> None:
        self.lines("rule", [[(value, 0.5), (value, 0.5 - self._rows)]])

    def undefined(self, rows: Iterable[int]) -> None:
        self.labels("undefined", [((self._left, -row), UNDEFINED) for row in rows])


def _wrap(name: str) -> list[str]:
    """Break between the parts of a crossing if possible, and otherwise at spaces."""
    name = clip(inert(name), _LINES * (_LINE - 4))
    lines = [""]
    for part in re.split(r"(?<=\+)", name):
        if len(lines[-1] + part) <= _LINE:
            lines[-1] += part
        else:
            lines += textwrap.wrap(part, _LINE)
    lines = [line for line in lines if line] or [""]
    if len(lines) > _LINES:
        return [name[start : start + _LINE] for start in range(0, len(name), _LINE)]
    return lines
