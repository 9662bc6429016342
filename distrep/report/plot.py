"""What every chart has: axes, colours and a theme. Lets-Plot lays it out and draws it as SVG."""

import math
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self
from xml.etree import ElementTree

import lets_plot as lp

from distrep.report.layout import Chart
from distrep.report.words import inert, short_percent

WIDTH = 400
"""About the width of a phone, so that text keeps its size there."""

COLOURS = {
    "blue": "#0072b2",
    "red": "#d55e00",
    "green": "#009e73",
    "orange": "#e69f00",
    "purple": "#cc79a7",
    "sky": "#56b4e9",
    "grey": "#6b7685",
    "ink": "#1b2430",
}
"""Okabe and Ito's palette, which colour-blind readers can tell apart, and two neutral colours."""

SOFT, GRID, WASH = "#566170", "#dde2e8", "#f4f6f8"
"""The greys of labels, grid lines and stripes, as `page.css` has them."""
TEXT_SIZE = 12
"""The smallest that stays legible on a phone."""

_THEME = lp.theme_none() + lp.theme(
    axis_text=lp.element_text(size=TEXT_SIZE, angle=0),
    axis_title=lp.element_text(size=TEXT_SIZE, margin=[4, 8, 0, 0]),
    axis_text_spacing=6,
    axis_line="blank",
    axis_ticks="blank",
    panel_background="blank",
    panel_grid_major=lp.element_line(color=GRID, size=1),
    panel_grid_minor="blank",
    plot_background="blank",
    plot_inset=[2, 12, 0, 0],
    plot_message="blank",
    legend_position="none",
    exponent_format=("e", -12, 15),
)

_JOINER = "\u2060"
"""Invisible. After `<` or a backslash, it stops Lets-Plot from reading a link or a formula."""

_IMPORTED_BY = os.getpid()
"""Any other process is a fork, in which the library cannot draw."""


class Style(NamedTuple):
    colour: str
    dashed: bool
    hollow: bool

    @classmethod
    def of(cls, words: str) -> Self:
        """From words such as `red dashed`. Without a known colour, a mark is blue."""
        said = words.split()
        colour = next((COLOURS[word] for word in said if word in COLOURS), COLOURS["blue"])
        return cls(colour, "dashed" in said, "hollow" in said or "dashed" in said)


@dataclass(frozen=True)
class Axis:
    """A title and the least range to show. The library chooses the ticks."""

    title: str
    low: float
    high: float
    write: Callable[[float], str] | None = None
    """Turns the value at a tick into its label."""
    whole: bool = False
    """Whether ticks must fall on whole numbers."""

    @classmethod
    def covering(
        cls, title: str, values: Iterable[float], write: Callable[[float], str] | None = None
    ) -> Self:
        ordered = sorted(filter(math.isfinite, values)) or [0, 1]
        low, high = ordered[0], ordered[-1]
        if high - low < 1e-6:
            low, high = low - 0.01, high + 0.01
        return cls(title, low, high, write)

    @classmethod
    def counts(cls, title: str, values: Iterable[float]) -> Self:
        return cls(title, 0, max([1, *values]), whole=True)

    @classmethod
    def shares(cls, title: str) -> Self:
        return cls(title, 0, 1, short_percent)

    @classmethod
    def logarithmic(cls, title: str, powers: Iterable[float], write: Callable[[int], str]) -> Self:
        """An axis on which a value lies at its power of ten."""
        linear = cls.covering(title, powers)
        low, high = math.floor(linear.low), math.ceil(linear.high)
        return cls(title, low, high, lambda power: write(round(power)), whole=True)

    def including(self, values: Iterable[float]) -> Self:
        ends = [self.low, self.high, *filter(math.isfinite, values)]
        return replace(self, low=min(ends), high=max(ends))

    @property
    def limits(self) -> tuple[float, float]:
        """The range with a margin, so that a mark at either end is whole."""
        margin = 0.04 * (self.high - self.low)
        return self.low - margin, self.high + margin

    def scale_options(self) -> dict[str, Any]:
        """The keywords of a continuous scale."""
        return {
            "name": literal(self.title),
            "expand": [0, 0],
            "format": ".12~g" if self.write else None,
            "break_width": 1 if self.whole and self.high - self.low < 8 else None,
        }


def literal(text: str) -> str:
    """Text that the library will draw as it is written."""
    return re.sub(r"[<\\]", rf"\g<0>{_JOINER}", inert(text))


def chart(
    features: Iterable[Any], description: str, height: float, x: Axis | None, y: Axis | None = None
) -> Chart:
    """A chart of these layers and scales."""
    return Chart(partial(_svg, list(features), description, height, x, y))


def _svg(
    features: list[Any], description: str, height: float, x: Axis | None, y: Axis | None
) -> str:
    plot = sum(features, lp.ggplot() + _THEME + lp.ggsize(WIDTH, height))
    root = ElementTree.fromstring(_draw(plot))
    for node in root.iter():
        node.tag = node.tag.rpartition("}")[2]
    for node in root.iter():
        _tidy(node)
    for axis, name in ((x, "x"), (y, "y")):
        if axis and axis.write:
            for label in root.iterfind(f".//text[@class='axis-text-{name}']/tspan"):
                label.text = axis.write(float((label.text or "").replace("−", "-")))
    root.attrib = {
        "class": "chart",
        "viewBox": f"0 0 {WIDTH} {height:g}",
        "role": "img",
        "aria-label": inert(description),
    }
    return ElementTree.tostring(root, "unicode")


def _draw(plot: Any) -> str:
    if os.getpid() == _IMPORTED_BY:
        return plot.to_svg()
    # The library collects garbage in threads of its own. A forked process lacks them and would
    # wait for ever, so it has a new process draw.
    script = "import pickle, sys; pickle.load(sys.stdin.buffer).to_svg(sys.stdout.buffer)"
    return subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps(plot)
    ).decode()


def _tidy(node: ElementTree.Element) -> None:
    """Keep the marks and the text. The library's style sheet and ids differ from run to run."""
    node[:] = [child for child in node if child.tag not in ("style", "defs")]
    node.text = (node.text or "").replace(_JOINER, "") if node.tag == "tspan" else None
    node.tail = None
    node.attrib = {
        name: re.sub(r"(\.\d\d)\d+\b", r"\1", value)
        for name, value in node.attrib.items()
        if name not in ("id", "clip-path", "clip-bounds-jfx", "buffered-rendering")
    }
