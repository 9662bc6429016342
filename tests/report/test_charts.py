"""Marks are read back off the axes, as a reader would, and compared with what was given."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from distrep.report import charts
from distrep.report.charts import Estimate
from distrep.report.plot import Axis

START = datetime(2024, 2, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(days=number)


def ticks(chart, axis):
    """Each label of an axis, with its place in the panel."""
    found = {}
    for tick in chart.iterfind(f".//text[@class='axis-text-{axis}']/../.."):
        place = tick.get("transform").removeprefix("translate(").split()["xy".index(axis)]
        found["".join(tick.itertext())] = float(place)
    return found


def reader(chart, axis, value_of=lambda label: float(label.replace(",", ""))):
    """The function from a place in the panel to a value on the axis."""
    labels = ticks(chart, axis)
    return np.polynomial.Polynomial.fit(list(labels.values()), list(map(value_of, labels)), 1)


def numbers(node, *names):
    return np.array([float(node.get(name)) for name in names])


def test_a_box_gives_back_its_percentiles_and_mean():
    percentiles = {"5": 0.61, "25": 0.7, "50": 0.74, "75": 0.8, "95": 0.93}
    spreads = {"a": SimpleNamespace(mean=0.76, percentiles=percentiles)}
    chart = ElementTree.fromstring(
        charts.boxes(spreads, Axis.covering("x", [0.5, 1]), "blue").svg()
    )
    left, width = numbers(chart.find(".//rect"), "x", "width")
    lines = [line for line in chart.iter("line") if line.get("stroke") == "rgb(0,114,178)"]
    ends = sorted({end for line in lines for end in numbers(line, "x1", "x2")})
    value_at = reader(chart, "x")
    assert value_at(np.array([left, left + width])) == pytest.approx([0.7, 0.8], abs=1e-3)
    assert value_at(np.array(ends)) == pytest.approx(list(percentiles.values()), abs=1e-3)
    assert value_at(numbers(chart.find(".//circle"), "cx")) == pytest.approx([0.76], abs=1e-3)


def test_each_estimate_lies_in_its_own_row_even_beyond_the_axis():
    values = {f"class {k}": k / 12 for k in range(24)}
    rows = {name: [Estimate(value)] for name, value in values.items()}
    chart = ElementTree.fromstring(charts.estimates(rows, Axis.shares("x")).svg())
    value_at = reader(chart, "x", lambda label: float(label.removesuffix("%")) / 100)
    dots = np.array([numbers(dot, "cx", "cy") for dot in chart.iter("circle")])
    assert value_at(dots[:, 0]) == pytest.approx(list(values.values()), abs=1e-3)
    assert dots[:, 1] == pytest.approx([ticks(chart, "y")[name] for name in values], abs=0.02)
    assert dots[0, 1] < dots[1, 1]


@pytest.mark.parametrize(("interval", "arrows"), [((0, 1), 0), ((0.2, 3), 1), ((-1, 3), 2)])
def test_an_interval_that_the_axis_cuts_short_ends_in_an_arrow(interval, arrows):
    def paths(estimate):
        return charts.estimates({"a": [estimate]}, Axis.shares("x")).svg().count("<path")

    assert paths(Estimate(0.5, interval)) - paths(Estimate(0.5, (0.4, 0.6))) == arrows


def test_bars_stack_on_their_day():
    series = {"blue": [(day(0), 2), (day(20), 5)], "red": [(day(20), 30)]}
    drawn = charts.daily_bars(series, Axis.counts("Ratings", [])).svg()
    chart = ElementTree.fromstring(drawn)
    count_at = reader(chart, "y")
    day_at = reader(chart, "x", lambda label: int(label.removeprefix("Feb")) - 1)
    bars = [numbers(box, "x", "y", "width", "height") for box in chart.iter("rect")]
    read = [[day_at(x + w / 2), count_at(y + h), count_at(y)] for x, y, w, h in bars]
    np.testing.assert_allclose(read, [[0.5, 0, 2], [20.5, 0, 5], [20.5, 5, 35]], atol=0.01)
    assert "1 Feb 2024 to 22 Feb 2024, UTC" in drawn


@pytest.mark.parametrize("most", [0, 1, 3, 7, 8, 9, 12])
def test_counts_have_whole_ticks(most):
    chart = charts.timeline(
        {"red": [(day(0), 0), (day(1), most)]}, Axis.counts("Incidents", [most])
    )
    labels = ticks(ElementTree.fromstring(chart.svg()), "y")
    assert len(labels) >= 2
    assert all(map(str.isdigit, labels))


@settings(max_examples=25)
@given(st.text("<>a/\\()^{}$&\"'=%1.e-", min_size=1, max_size=20))
@example('<a href="x">b</a>')
@example(r"\(a^2\)")
@example("007")
def test_a_name_is_drawn_as_it_is_written(name):
    axis = Axis.shares("x")
    for drawn in (
        charts.estimates({name: [Estimate(0.5)]}, axis),
        charts.scatter({name: (0.5, 0.5)}, axis, axis),
    ):
        chart = ElementTree.fromstring(drawn.svg())
        assert name in ["".join(text.itertext()) for text in chart.iter("text")]
        assert chart.find(".//a") is None


def test_any_figures_and_any_style_are_drawn_in_silence(capfd):
    figures = st.lists(st.none() | st.floats(-1e12, 1e12), max_size=4)

    @settings(max_examples=30)
    @given(figures, st.sampled_from(["", "mauve", "red dashed"]), st.floats(0, 5000))
    def draw(values, style, days):
        known = [value for value in values if value is not None]
        axis = Axis.covering("y", known, lambda value: f"{value:g}")
        dated = [(day(k * days), value) for k, value in enumerate(values)]
        for drawn in (
            charts.curves({style: list(enumerate(values))}, Axis.counts("x", []), axis),
            charts.timeline({style: dated}, axis),
            charts.estimates({"a": [Estimate(value, None, style) for value in values]}, axis),
        ):
            assert drawn.svg().count("<circle") == len(known)
            assert 'class="axis-text-x"' in drawn.svg()

    draw()
    assert capfd.readouterr() == ("", "")


def a_chart(points=3):
    line = [(k, k * k) for k in range(points)]
    return charts.curves({"blue": line}, Axis.counts("x", []), Axis.counts("y", [])).svg()


def test_threads_draw_the_same_chart():
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(a_chart, [3] * 12)) == {a_chart()}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_draws_after_its_parent_has():
    # Enough points that the library must collect garbage.
    expected = a_chart(20_000)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(a_chart, [20_000]).get(timeout=60) == expected
