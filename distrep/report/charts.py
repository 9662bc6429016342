"""The kinds of chart that the sections draw. Each returns SVG."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from distrep.report.plot import WIDTH, Axis, Plot, Point
from distrep.report.rows import RowPlot


class Estimate(NamedTuple):
    value: float | None
    interval: tuple[float, float] | None = None
    style: str = "blue"


def boxes(spreads: Mapping[str, Any], x: Axis, style: str) -> Markup:
    """Boxes between the quartiles, whiskers to the 5th and 95th percentiles, a dot at the mean."""
    plot = RowPlot(list(spreads), x)
    rows = list(enumerate(spread.percentiles for spread in spreads.values()))
    plot.spans(f"whisker {style}", [(row, at["5"], at["95"]) for row, at in rows])
    plot.spans(f"box {style}", [(row, at["25"], at["75"]) for row, at in rows])
    reach = 7.5 / plot.pitch
    medians = [[(at["50"], reach - row), (at["50"], -reach - row)] for row, at in rows]
    plot.lines(f"median {style}", medians)
    plot.marks(f"hollow {style}", enumerate(spread.mean for spread in spreads.values()), 2.8)
    return plot.svg(f"Box plot of {x.title.lower()} by class")


def estimates(rows: Mapping[str, Sequence[Estimate]], x: Axis, rule: float | None = None) -> Markup:
    """A dot and an interval for each estimate; those of one row sit one above the other."""
    plot = RowPlot(list(rows), x, pitch=14 + 10 * max(map(len, rows.values())))
    if rule is not None:
        plot.rule(rule)
    placed = [
        (row + 9 / plot.pitch * (k - (len(found) - 1) / 2), estimate)
        for row, found in enumerate(rows.values())
        for k, estimate in enumerate(found)
    ]
    for style in dict.fromkeys(estimate.style for _, estimate in placed):
        styled = [(y, estimate) for y, estimate in placed if estimate.style == style]
        plot.spans(f"interval {style}", [(y, *e.interval) for y, e in styled if e.interval])
        plot.marks(style, [(y, e.value) for y, e in styled if e.value is not None])
    plot.undefined(k for k, row in enumerate(rows.values()) if all(e.value is None for e in row))
    return plot.svg(f"{x.title} by class")


def curves(
    series: Mapping[str, Sequence[tuple[float, float | None]]], x: Axis, y: Axis, height: int = 250
) -> Markup:
    """One line for each style. An undefined value is left out."""
    plot = Plot(x, y, height)
    for style, points in series.items():
        known = [(across, up) for across, up in points if up is not None]
        plot.lines(f"curve {style}", [known])
        if len(known) <= 30:
            plot.dots(style, known, 3)
    return plot.svg(f"{y.title} against {x.title}")


def scatter(points: Mapping[str, Point], x: Axis, y: Axis) -> Markup:
    """Named points. A name that would cover another mark is left out."""
    plot = Plot(x, y, 300)
    plot.dots("blue", points.values(), 4.5)
    placed = list(_place_names(points, x, y))
    for side in ("right", "left"):
        plot.labels(side, [(points[name], name) for name, own in placed if own == side])
    return plot.svg(f"{y.title} against {x.title}, for each class")


def _place_names(named: Mapping[str, Point], x: Axis, y: Axis) -> Iterable[tuple[str, str]]:
    """Give each name the first free side of its dot. Lengths are rough, in pixels."""
    width = WIDTH - 85

    def pixels(point: Point) -> Point:
        return width * (point[0] - x.low) / (x.high - x.low), 235 * point[1] / (y.high - y.low)

    taken = [(across - 4, across + 4, up) for across, up in map(pixels, named.values())]
    for name, point in named.items():
        across, up = pixels(point)
        length = 6.5 * len(name)
        for side, start in (("right", across + 8), ("left", across - 8 - length)):
            end = start + length
            clear = all(end < a or start > b or abs(up - level) > 11 for a, b, level in taken)
            if clear and start > 0 and end < width + 15:
                taken.append((start, end, up))
                yield name, side
                break


def upset(classes: Sequence[str], groups: Mapping[str, Sequence[str]]) -> Markup:
    """An UpSet diagram: a column for each group, joining its classes, under a bar of its size.

    `classes` are those to draw, and include a member of each group.
    """
    ticks = [(float(k), name) for k, name in enumerate(groups)]
    bars = 3
    plot = RowPlot([""] * bars + list(classes), Axis("Group", -0.6, len(groups) - 0.4, ticks))
    row_of = {name: bars + row for row, name in enumerate(classes)}
    members = [[row_of[name] for name in group if name in row_of] for group in groups.values()]
    sizes = [len(group) for group in groups.values()]
    base = 0.55 - bars
    tops = [(k, base + (bars - 0.8) * size / max(sizes)) for k, size in enumerate(sizes)]
    plot.spans("stripe", [(row, -0.6, len(groups) - 0.4) for row in list(row_of.values())[::2]])
    plot.lines("bar blue", [[(k, base), (k, top)] for k, top in tops])
    plot.labels("above", zip(tops, map(str, sizes), strict=True))
    ends = [(min(rows), max(rows)) for rows in members]
    plot.lines("curve ink", [[(k, -first), (k, -last)] for k, (first, last) in enumerate(ends)])
    apart = [(r, k) for k, (a, b) in enumerate(ends) for r in row_of.values() if not a <= r <= b]
    plot.marks("absent", apart, 3)
    plot.marks("ink", [(row, k) for k, rows in enumerate(members) for row in rows], 5)
    return plot.svg("UpSet diagram of the treatment groups")
