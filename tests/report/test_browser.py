"""Each command's published report, opened in headless Chromium."""

from pathlib import Path

import pytest

from tests.report import samples

LAPTOP, PHONE = 1280, 360

DESCRIBE_CHARTS = """charts => charts.map(chart => {
    const frame = chart.getBoundingClientRect();
    const outside = node => {
        const box = node.getBoundingClientRect();
        return box.width > 0 && (box.left < frame.left - 12 || box.right > frame.right + 12
            || box.top < frame.top - 4 || box.bottom > frame.bottom + 4);
    };
    const marks = chart.querySelectorAll('circle, rect');
    return {
        name: chart.getAttribute('aria-label'),
        marks: [...marks].filter(mark => mark.getBoundingClientRect().width > 0).length,
        titles: chart.querySelectorAll('.axis-title-x').length,
        ticks: chart.querySelectorAll('.axis-text-x').length,
        smallest: Math.min(...[...chart.querySelectorAll('text')].map(
            text => parseFloat(getComputedStyle(text).fontSize) * chart.getScreenCTM().a)),
        outside: [...chart.querySelectorAll('text, circle, rect')].filter(outside).length,
    };
})"""


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test on any message, dialog or further request."""
    context = browser.new_context(offline=True)
    trouble = []

    def open_file(path, width=LAPTOP):
        page, url = context.new_page(), Path(path).as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == url or trouble.append(request.url))
        page.goto(url)
        return page

    yield open_file
    context.close()
    assert trouble == []


def report_of(run):
    return run.folder.path_of("report.html")


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_every_chart_is_drawn_whole_and_legibly(visit, run_of, command, width):
    page = visit(report_of(run_of(command)), width)
    charts = page.locator("svg").evaluate_all(DESCRIBE_CHARTS)
    assert charts or command == "suspects"
    for chart in charts:
        assert chart["marks"] > 0, chart
        assert chart["titles"] > 0, chart
        assert chart["ticks"] > 0, chart
        assert chart["smallest"] >= 9.5, chart
        assert chart["outside"] == 0, chart
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("command", ["rank", "audit", "complete", "attack"])
def test_hostile_text_is_shown_as_text(visit, run_of, command):
    page = visit(report_of(run_of(command)))
    expected = [samples.HOSTILE_ATTRIBUTE]
    if command != "attack":
        expected += samples.HOSTILE_CLASSES
    if command in ("rank", "attack"):
        expected.append(samples.HOSTILE_TITLE)
    shown = page.locator("body").text_content()
    assert [text for text in expected if text not in shown] == []
    assert page.locator("script, img, iframe, main h1, svg a").count() == 0


@pytest.mark.parametrize("command", ["rank", "audit"])
def test_hostile_classes_label_the_rows_of_a_chart(visit, run_of, command):
    labels = visit(report_of(run_of(command))).locator(".axis-text-y")
    written = "".join(labels.all_text_contents()).replace(" ", "")
    assert [name for name in samples.HOSTILE_CLASSES if name.replace(" ", "") not in written] == []


def test_print_opens_folded_tables_and_cuts_nothing_off(visit, run_of, command):
    page = visit(report_of(run_of(command)), width=688)  # A4, less the margins.
    tables = page.locator("table")
    visible = "tables => tables.map(table => table.checkVisibility())"
    right_edges = "tables => tables.map(table => table.getBoundingClientRect().right)"
    page.emulate_media(media="print")
    assert all(tables.evaluate_all(visible))
    assert all(edge <= 689 for edge in tables.evaluate_all(right_edges))


def test_a_notebook_shows_the_report_apart_from_its_own_page(visit, run_of, tmp_path):
    notebook = tmp_path / "notebook.html"
    cell = run_of("rank")._repr_html_()
    notebook.write_text(f'<!doctype html><meta charset="utf-8"><h1>Notes</h1>{cell}', "utf-8")
    page = visit(notebook)
    report = page.frame_locator("iframe")
    assert report.locator("svg").count() >= 2
    assert "Inter" not in page.locator("h1").evaluate("title => getComputedStyle(title).font")

    report.get_by_role("link", name="Method").click()
    report.locator("#method:target").wait_for(timeout=5000)
