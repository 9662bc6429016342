"""What a run found, in plain sentences."""

from collections.abc import Mapping
from typing import Any


def findings(summary: Mapping[str, Any]) -> list[str]:
    """The findings as plain text, the most important first."""
    read = summary["input"]
    return [f"{read['used']:,} of {read['rows']:,} rows were used."]
