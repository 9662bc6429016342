"""Lines and dots on two labelled axes, drawn by pygal as SVG that the page's CSS colours."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pygal
from markupsafe import Markup
from pygal.style import Style

from distrep.report.words import decimal, inert

# pygal's hook for its map plugins has an obsolete form, which makes later imports warn.
sys.meta_path[:] = [hook for hook in sys.meta_path if type(hook).__module__ != "pygal"]

Point = tuple[float, float]

WIDTH = 400
"""About the width of a phone, so that text keeps its size there."""

_DRAWN = {"g", "path", "circle", "text"}

# pygal leaves room for text by these sizes; the style sheet sets the sizes that are drawn.
_SPACING = Style(label_font_size=11, title_font_size=12, value_font_size=0)


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def covering(
        cls, title: str, values: Iterable[float], write: Callable[[float], str] | None = None
    ) -> Self:
        """An axis with round ticks, which ends at one unless that would waste much room."""
        ordered = sorted(values)
        low, high = ordered[0], ordered[-1]
        if high - low < 1e-6:
            low, high = low - 0.01, high + 0.01
        power = math.floor(math.log10((high - low) / 5))
        multiples = (1, 2, 2.5, 5, 10) if power < 0 else (1, 2, 5, 10)
        multiple = next(k for k in multiples if 5.001 * k * 10**power >= high - low)
        step = multiple * 10**power
        digits = max(0, -power + (multiple == 2.5) - (multiple == 10))
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        low = first * step if low - first * step < 0.65 * step else low - 0.1 * step
        high = last * step if last * step - high < 0.65 * step else high + 0.1 * step
        marked = [k * step for k in range(first, last + 1) if low <= k * step <= high]
        ticks = [(value, write(value) if write else decimal(value, digits)) for value in marked]
        return cls(title, low, high, ticks)

    @classmethod
    def logarithmic(cls, title: str, powers: Iterable[float], write: Callable[[int], str]) -> Self:
        """An axis on which a value lies at its power of ten."""
        linear = cls.covering(title, [end(p) for p in powers for end in (math.floor, math.ceil)])
        whole = [round(power) for power, _ in linear.ticks if abs(power - round(power)) < 1e-9]
        return cls(title, linear.low, linear.high, [(power, write(power)) for power in whole])

    @classmethod
    def shares(cls, title: str) -> Self:
        return cls(title, 0, 1, [(k / 4, f"{k / 4:.0%}") for k in range(5)])


class Plot:
    """Marks are drawn in the order given, dots above lines. A `style` is a list of CSS classes."""

    def __init__(self, x: Axis, y: Axis, height: float = 250, **options: Any) -> None:
        self._styles: list[str] = []
        self._chart = pygal.XY(
            pygal.Config(width=WIDTH, margin=4, margin_top=8, margin_right=20, spacing=6),
            height=height,
            x_title=x.title,
            y_title=y.title,
            xrange=(x.low, x.high),
            range=(y.low, y.high),
            x_labels=[{"value": value, "label": inert(label)} for value, label in x.ticks],
            y_labels=[{"value": value, "label": inert(label)} for value, label in y.ticks],
            truncate_label=-1,
            show_legend=False,
            print_labels=True,
            style=_SPACING,
            css=[],
            js=[],
            no_prefix=True,
            disable_xml_declaration=True,
            **options,
        )

    def lines(self, style: str, lines: Iterable[Sequence[Point]]) -> None:
        points = [point for line in lines for point in (*line, None)]
        self._add(style, points, show_dots=False, allow_interruptions=True)

    def dots(self, style: str, points: Iterable[Point], radius: float = 4) -> None:
        self._add(style, list(points), stroke=False, dots_size=radius)

    def labels(self, style: str, labelled: Iterable[tuple[Point, str]]) -> None:
        points = [{"value": point, "label": inert(text)} for point, text in labelled]
        self._add(style, points, stroke=False, dots_size=0)

    def svg(self, description: str) -> Markup:
        """The chart as an element of the page. pygal escapes its text."""
        self._chart.add_xml_filter(lambda root: self._for_page(root, description))
        return Markup(self._chart.render())

    def _add(self, style: str, points: list[Any], **options: Any) -> None:
        if points:
            self._styles.append(style)
            self._chart.add(style, points, **options)

    def _for_page(self, root: Any, description: str) -> Any:
        """Drop what only pygal's own scripts and styles use, and give each series its style."""
        styles = {f"series serie-{k} color-{k}": style for k, style in enumerate(self._styles)}
        for node in [root, *root.iter("g")]:
            node[:] = [child for child in node if child.tag in _DRAWN]
            if node.get("class") in styles:
                node.set("class", f"series {styles[node.get('class')]}")
        del root.attrib["id"]
        root.attrib.update({"class": "chart", "role": "img", "aria-label": inert(description)})
        return root
