"""Heat maps, as tables whose cells carry their values."""

import math
from collections.abc import Callable, Sequence

from distrep.report.layout import Cell, Row, Table, Width
from distrep.report.words import clip

MOST_CLASSES = 12
"""A triangle of more classes would not fit the width of the page."""
_SHADES = 4
"""Of each colour, as `page.css` has them."""


def shade(value: float, full: float, least: int = 0) -> str:
    """The style of a value on a scale from orange at −`full` to blue at `full`."""
    # Rounded up, except that under a quarter of the first shade stays uncoloured.
    level = math.floor(_SHADES * abs(value) / full + 0.75)
    level = max(least, min(_SHADES, level))
    return f"{'high' if value > 0 else 'low'}-{level}" if level else "even"


def width(classes: Sequence[str]) -> Width:
    """How much of the page the triangle of these classes needs."""
    return "half" if len(classes) <= (7 if _short(classes) else 4) else "full"


def _short(classes: Sequence[str]) -> bool:
    return max(map(len, classes)) <= (7 if len(classes) > 3 else 16)


def triangle(classes: Sequence[str], cell: Callable[[str, str], Cell]) -> Table:
    """Each class against every later one. Columns are numbered where names would not fit."""
    numbered = [f"{k}. {clip(name, 48)}" for k, name in enumerate(classes, 1)]
    sides = classes if _short(classes) else numbered
    rows: list[Row] = [
        [sides[k], *(cell(a, b) if j > k else "" for j, b in enumerate(classes) if j)]
        for k, a in enumerate(classes)
    ]
    if _short(classes):
        return Table(["", *classes[1:]], rows[:-1], "heat triangle")
    # The last row has no cells. It is kept because it names the class of the last column.
    roomy = len(classes) <= 8 and max(map(len, classes)) <= 16
    heads = [Cell(str(k), name if roomy else "") for k, name in enumerate(classes[1:], 2)]
    return Table(["", *heads], rows, "heat triangle numbered")
