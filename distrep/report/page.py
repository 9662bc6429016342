"""Draws a run's `report.html` from its summary."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>distrep {{ command }}</title>
<h1>distrep {{ command }}</h1>
<p>{{ input.rows }} rows were read and {{ input.used }} used.</p>
{% for heading, facts in [("Skipped", input.skipped), ("Settings", run.settings),
                          ("Versions", run.versions)] %}
<h2>{{ heading }}</h2>
<dl>{% for name, value in facts.items() %}<dt>{{ name }}</dt><dd>{{ value }}</dd>{% endfor %}</dl>
{% endfor %}
</html>
"""


def render(summary: Mapping[str, Any]) -> str:
    """The report as one HTML document that needs no other file and no network."""
    return Environment(autoescape=True).from_string(_PAGE).render(summary)
