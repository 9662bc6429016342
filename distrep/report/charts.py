"""The kinds of chart that the sections draw. Each is drawn as SVG.

A style is a few words, such as `blue` or `red dashed`. A page's legends take the same words.
"""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import lets_plot as lp

from distrep.report.layout import Chart
from distrep.report.plot import COLOURS, SOFT, TEXT_SIZE, WASH, Axis, Style, chart, literal
from distrep.report.words import UNDEFINED, clip, inert

Point = tuple[float, float]
Series = Mapping[str, Sequence[tuple[float, float | None]]]

_MOST_DOTS = 30
"""A line with more points than this is drawn without a dot at each."""
_NAME_WIDTH, _NAME_LINES = 22, 3
"""A name then takes no more than about a third of the chart's width."""
_DAY = 86_400_000
"""In milliseconds, which is how the library takes a time."""
_RULE = {"color": SOFT, "linetype": "dashed", "size": 0.6}
"""The look of a line that marks a bound."""
_SEGMENT = ("x", "y", "xend", "yend")
_RECTANGLE = ("xmin", "xmax", "ymin", "ymax")


class Estimate(NamedTuple):
    value: float | None
    interval: tuple[float, float] | None = None
    style: str = "blue"


def boxes(spreads: Mapping[str, Any], x: Axis, style: str) -> Chart:
    """Boxes between the quartiles, whiskers to the 5th and 95th percentiles, a ring at the mean."""
    parts = {"xmin": "5", "xlower": "25", "xmiddle": "50", "xupper": "75", "xmax": "95"}
    rows = [
        (-row, *(spread.percentiles[percentile] for percentile in parts.values()))
        for row, spread in enumerate(spreads.values())
    ]
    colour = Style.of(style).colour
    look = {"color": colour, "fill": colour, "alpha": 0.3, "size": 0.5, "whisker_width": 0}
    layers = [
        *_layer(
            lp.geom_boxplot, ("y", *parts), rows, stat="identity", width=15, width_unit="px", **look
        ),
        *_dots(f"{style} hollow", [(s.mean, -row) for row, s in enumerate(spreads.values())], 2),
    ]
    return _by_row(list(spreads), x, layers, f"Box plot of {x.title.lower()} by class")


def estimates(rows: Mapping[str, Sequence[Estimate]], x: Axis, rule: float | None = None) -> Chart:
    """A dot and an interval for each estimate; those of one row sit one above the other.

    An interval that is longer than the axis ends in an arrow at the chart's edge.
    """
    most = max(map(len, rows.values()), default=1)
    styled: dict[str, list[tuple[float, Estimate]]] = defaultdict(list)
    for row, found in enumerate(rows.values()):
        for k, estimate in enumerate(found):
            offset = (k - (len(found) - 1) / 2) / (most + 1.4)
            styled[estimate.style].append((-row - offset, estimate))
    x = x.including(e.value for row in rows.values() for e in row if e.value is not None)
    layers = []
    if rule is not None:
        x = x.including([rule])
        layers.append(lp.geom_vline(xintercept=rule, **_RULE))
    for style, placed in styled.items():
        layers += _intervals(style, [(y, *e.interval) for y, e in placed if e.interval], x)
        layers += _dots(style, [(e.value, y) for y, e in placed if e.value is not None])
    empty = [k for k, row in enumerate(rows.values()) if all(e.value is None for e in row)]
    layers += _labels([(x.low, -k, UNDEFINED) for k in empty], hjust=0, fontface="italic")
    return _by_row(list(rows), x, layers, f"{x.title}, in each row", pitch=14 + 10 * most)


def upset(classes: Sequence[str], groups: Mapping[str, Sequence[str]]) -> Chart:
    """An UpSet diagram: a column for each group, joining its classes, under a bar of its size.

    `classes` are those to draw, and include a member of each group.
    """
    bar_rows = 3
    level = {name: -bar_rows - row for row, name in enumerate(classes)}
    members = [[level[name] for name in group if name in level] for group in groups.values()]
    sizes = [len(group) for group in groups.values()]
    base = 0.55 - bar_rows
    tops = [base + (bar_rows - 0.9) * size / max(sizes) for size in sizes]
    x = Axis("Group", -0.5, len(groups) - 0.5)
    stripes = [(*x.limits, y - 0.5, y + 0.5) for y in list(level.values())[::2]]
    bars = [(k, base, k, top) for k, top in enumerate(tops)]
    joins = [(k, min(ys), k, max(ys)) for k, ys in enumerate(members) if len(ys) > 1]
    every = [(k, y) for k in range(len(groups)) for y in level.values()]
    layers = [
        *_layer(lp.geom_rect, _RECTANGLE, stripes, fill=WASH, size=0),
        *_layer(lp.geom_segment, _SEGMENT, bars, color=COLOURS["blue"], size=6),
        *_labels([(k, tops[k] + 0.4, str(size)) for k, size in enumerate(sizes)]),
        *_layer(lp.geom_point, ("x", "y"), every, color="#c9d0d9", size=2.7),
        *_layer(lp.geom_segment, _SEGMENT, joins, color=COLOURS["ink"], size=1),
        *_dots("ink", [(k, y) for k, ys in enumerate(members) for y in ys], 4),
        lp.theme(panel_grid_major_x="blank"),
    ]
    names = [""] * bar_rows + list(classes)
    ticks: dict[str, Any] = {
        "breaks": list(range(len(groups))),
        "labels": [literal(name) for name in groups],
    }
    return _by_row(names, x, layers, "UpSet diagram of the treatment groups", **ticks)


def curves(series: Series, x: Axis, y: Axis, height: int = 250) -> Chart:
    """One line for each style. An undefined value is left out."""
    description = f"{y.title} against {x.title}"
    return _on_axes(_lines(series), _defined(*series.values()), x, y, height, description)


def periods(
    series: Mapping[str, Sequence[float | None]],
    labels: Sequence[str],
    y: Axis,
    shaded: Sequence[int],
    rule: float | None,
) -> Chart:
    """One line for each style over named periods, of which period k lies at x = k."""
    lines = {style: list(enumerate(values)) for style, values in series.items()}
    y = y.including(value for _, value in _defined(*lines.values()))
    bands = [(k - 0.4, k + 0.4, *y.limits) for k in shaded]
    layers = _layer(lp.geom_rect, _RECTANGLE, bands, fill="#fdf1e5", size=0)
    layers += [lp.geom_hline(yintercept=rule, **_RULE)] if rule else []
    # Only about four labels fit side by side, and the last must be one of them.
    marked = list(range(len(labels)))[:: -((len(labels) + 3) // 4)]
    ticks = {"breaks": marked, "labels": [literal(clip(labels[k], 12)) for k in marked]}
    x, description = Axis("Period", -0.4, len(labels) - 0.6), f"{y.title} in each period"
    return _on_axes([*layers, *_lines(lines)], [], x, y, 250, description, **ticks)


def scatter(points: Mapping[str, Point], x: Axis, y: Axis) -> Chart:
    """Named points. A name that would cover an earlier one is left out."""
    named = [(across, up, clip(name, 2 * _NAME_WIDTH)) for name, (across, up) in points.items()]
    above = {"nudge_y": 11, "nudge_unit": "px", "hjust": "inward"}
    layers = [
        *_dots("blue", list(points.values()), 3.5),
        *_labels(named, color=COLOURS["ink"], check_overlap=True, **above),
    ]
    description = f"{y.title} against {x.title}, for each class"
    return _on_axes(layers, list(points.values()), x, y, 300, description)


def timeline(series: Mapping[str, Sequence[tuple[datetime, float | None]]], y: Axis) -> Chart:
    """One line over dates for each style."""
    known = {k: [(_milliseconds(when), v) for when, v in line] for k, line in series.items()}
    y = y.including(value for _, value in _defined(*known.values()))
    dates = [when for line in series.values() for when, _ in line]
    return _over_dates(_lines(known), dates, y)


def daily_bars(
    series: Mapping[str, Sequence[tuple[datetime, float]]],
    y: Axis,
    width: timedelta = timedelta(days=1),
) -> Chart:
    """A bar that starts at each date. Later styles stack on earlier."""
    tops: dict[datetime, float] = defaultdict(float)
    layers: list[Any] = []
    for style, values in series.items():
        bars = []
        for when, value in values:
            ends = (_milliseconds(when + width * share) for share in (0.08, 0.92))
            bars.append((*ends, tops[when], tops[when] + value))
            tops[when] += value
        layers += _layer(lp.geom_rect, _RECTANGLE, bars, fill=Style.of(style).colour, size=0)
    dates = [end for when in tops for end in (when, when + width)]
    return _over_dates(layers, dates, y.including([0, *tops.values()]))


def _layer(
    geom: Any, aesthetics: Sequence[str], rows: Sequence[Sequence[Any]], **look: Any
) -> list[Any]:
    """A layer whose rows give these aesthetics, or no layer if there are no rows."""
    if not rows:
        return []
    data = dict(zip(aesthetics, map(list, zip(*rows, strict=True)), strict=True))
    # Without `na_rm`, the library prints a line for what it cannot draw, as a path of one point.
    return [geom(lp.aes(**{name: name for name in data}), data=data, na_rm=True, **look)]


def _dots(style: str, points: Sequence[Point], size: float = 3) -> list[Any]:
    colour, _, hollow = Style.of(style)
    look = {"color": colour, "fill": "white" if hollow else colour, "shape": 21, "stroke": 0.7}
    return _layer(lp.geom_point, ("x", "y"), points, size=size, **look)


def _intervals(style: str, intervals: Sequence[tuple[float, float, float]], x: Axis) -> list[Any]:
    """A line for each (y, low, high), with an arrowhead where the axis cuts it short."""
    left, right = x.limits
    lines = [(max(left, low), y, min(right, high), y) for y, low, high in intervals]
    cut = [(x.low, y, left, y) for y, low, _ in intervals if low < left]
    cut += [(x.high, y, right, y) for y, _, high in intervals if high > right]
    look = {"color": Style.of(style).colour, "size": 1}
    return [
        *_layer(lp.geom_segment, _SEGMENT, lines, **look),
        *_layer(lp.geom_segment, _SEGMENT, cut, arrow=lp.arrow(length=6), **look),
    ]


def _defined(*lines: Sequence[tuple[float, float | None]]) -> list[Point]:
    return [(x, y) for line in lines for x, y in line if y is not None]


def _lines(series: Series) -> Iterator[Any]:
    for style, line in series.items():
        points, (colour, dashed, _) = _defined(line), Style.of(style)
        linetype = "dashed" if dashed else "solid"
        yield from _layer(lp.geom_path, ("x", "y"), points, color=colour, linetype=linetype, size=1)
        if len(points) <= _MOST_DOTS:
            yield from _dots(style, points, 2.2)


def _labels(labelled: Iterable[tuple[float, float, str]], **look: Any) -> list[Any]:
    rows = [(x, y, literal(text)) for x, y, text in labelled]
    look = {"color": SOFT, "size": TEXT_SIZE / 2} | look
    return _layer(lp.geom_text, ("x", "y", "label"), rows, **look)


def _frame(x: tuple[float, float], y: tuple[float, float]) -> list[Any]:
    """Fix the ranges, even of a chart that has no marks."""
    return [lp.expand_limits(x=list(x), y=list(y)), lp.coord_cartesian(list(x), list(y))]


def _on_axes(
    layers: Iterable[Any], dots: list[Point], x: Axis, y: Axis, height: int, what: str, **ticks: Any
) -> Chart:
    x, y = x.including(across for across, _ in dots), y.including(up for _, up in dots)
    across = lp.scale_x_continuous(**x.scale_options(), **ticks)
    up = lp.scale_y_continuous(**y.scale_options())
    return chart([*layers, across, up, *_frame(x.limits, y.limits)], what, height, x, y)


def _over_dates(layers: Iterable[Any], dates: Sequence[datetime], y: Axis) -> Chart:
    moments = sorted(map(_in_utc, dates))
    # The ticks of a short period show no year, or no day, so the title gives both.
    days = dict.fromkeys(f"{when.day} {when:%b %Y}" for when in moments[:1] + moments[-1:])
    title = f"{' to '.join(days)}, UTC" if days else "No dates"
    x = Axis.covering(title, map(_milliseconds, moments))
    if x.high - x.low < 1000:
        x = x.including([x.low - _DAY / 2, x.high + _DAY / 2])
    # Left to itself, the library would mark only the first of each month.
    step = "2 weeks" if 30 < (x.high - x.low) / _DAY < 80 else None
    features = [
        *layers,
        lp.scale_x_datetime(title, break_width=step, expand=[0, 0]),
        lp.scale_y_continuous(**y.scale_options()),
        lp.theme(panel_grid_major_x="blank", axis_ticks_x=lp.element_line(color=SOFT, size=1)),
        *_frame(x.limits, y.limits),
    ]
    return chart(features, f"{y.title} over time", 220, None, y)


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _milliseconds(moment: datetime) -> float:
    return 1000 * _in_utc(moment).timestamp()


def _by_row(
    names: Sequence[str],
    x: Axis,
    layers: Sequence[Any],
    description: str,
    pitch: int = 24,
    **ticks: Any,
) -> Chart:
    """A chart whose row k lies at y = −k, and is at least `pitch` pixels high."""
    wrapped = [_wrap(name) for name in names] or [[""]]
    pitch = max(pitch, 10 + 14 * max(map(len, wrapped)))
    labels = ["\n".join(map(literal, lines)) for lines in wrapped]
    features = [
        *layers,
        lp.scale_x_continuous(**x.scale_options(), **ticks),
        lp.scale_y_continuous(
            breaks=[-k for k in range(len(labels))], labels=labels, expand=[0, 0]
        ),
        lp.theme(panel_grid_major_y="blank", axis_title_y="blank"),
        *_frame(x.limits, (0.5 - len(labels), 0.5)),
    ]
    # Under 100 pixels, the library would push the axis title out of the chart.
    return chart(features, description, max(100, 52 + pitch * len(labels)), x)


def _wrap(name: str) -> list[str]:
    """Break between the parts of a crossing if possible, and otherwise at spaces."""
    name = clip(inert(name), _NAME_LINES * (_NAME_WIDTH - 4))
    lines = [""]
    for part in re.split(r"(?<=\+)", name):
        if len(lines[-1] + part) <= _NAME_WIDTH:
            lines[-1] += part
        else:
            lines += textwrap.wrap(part, _NAME_WIDTH)
    lines = [line for line in lines if line] or [""]
    if len(lines) > _NAME_LINES:
        return [name[start : start + _NAME_WIDTH] for start in range(0, len(name), _NAME_WIDTH)]
    return lines
