"""Charts with one row for each class, and the choice of classes where there are too many."""

import textwrap
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence

from distrep.report.plot import Axis, Plot
from distrep.report.words import UNDEFINED, clip, inert

MOST_ROWS = 16
MOST_ATTRIBUTES = 6
"""Further attributes get sentences and no section, which bounds a page's size and time."""

_LINE = 18


def choose(sizes: Mapping[str, int], most: int, named: Collection[str] = ()) -> list[str]:
    """The classes that the findings name and then the largest, in their own order."""
    chosen = set(sorted(sizes, key=lambda name: (name not in named, -sizes[name]))[:most])
    return [name for name in sizes if name in chosen]


def omission(drawn: int, classes: int, also: str = " and those that stand out") -> str:
    if drawn == classes:
        return ""
    return f" Only {drawn} of the {classes} classes are drawn: the largest{also}."


class RowPlot(Plot):
    """A plot whose row k lies at y = −k, with its name wrapped on up to two lines."""

    def __init__(self, rows: Sequence[str], x: Axis, pitch: int = 26) -> None:
        wrapped = [_wrap(name) for name in rows]
        if any(len(lines) > 1 for lines in wrapped):
            pitch = max(pitch, 32)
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
    """Break at a space, or after the plus of a crossing, if that makes two lines enough."""
    name = clip(inert(name), 2 * _LINE)
    lines = textwrap.wrap(name.replace("+", "+ "), _LINE + name.count("+"))
    if not 0 < len(lines) <= 2:
        return [name[:_LINE], name[_LINE:]]
    return [line.replace("+ ", "+") for line in lines]
