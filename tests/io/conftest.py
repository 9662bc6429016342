import pytest


@pytest.fixture(autouse=True)
def no_report(request, monkeypatch):
    """Drawing the report is most of the time that a tiny run takes."""
    if "with_report" not in request.fixturenames:
        monkeypatch.setattr("distrep.report.page.render", lambda *_: "<html></html>")


@pytest.fixture
def with_report():
    """Asks for the real report."""
