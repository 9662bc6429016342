"""What a run found, in plain sentences.

Each command has a module of its name here, with its `SUMMARY` type and a function `find`. Only
the one that a run needs is imported, since imports are a good part of a report's time.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from distrep.report.findings.common import Finding, skipped_rows
from distrep.results.base import Summary


def find(summary: Summary) -> list[Finding]:
    """The findings, the most important first, and then what could not be told."""
    found = import_module(f"{__name__}.{summary.command}").find(summary)
    return sorted([*found, *skipped_rows(summary.input)], key=lambda finding: finding.open)


def typed(summary: Mapping[str, Any] | Summary) -> Summary:
    if isinstance(summary, Summary):
        return summary
    return import_module(f"{__name__}.{summary['command']}").SUMMARY.model_validate(summary)
