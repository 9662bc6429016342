"""What a run found, in plain sentences, for the report and the terminal alike."""

from collections.abc import Mapping
from typing import Any

from distrep.report.findings import attack, audit, complete, rank
from distrep.report.findings.common import Finding, skipped_rows
from distrep.report.words import inert
from distrep.results.attack import AttackSummary
from distrep.results.audit import AuditSummary
from distrep.results.base import Summary
from distrep.results.complete import CompleteSummary
from distrep.results.rank import RankSummary

_COMMANDS: dict[str, tuple[type[Summary], Any]] = {
    "rank": (RankSummary, rank.find),
    "audit": (AuditSummary, audit.find),
    "complete": (CompleteSummary, complete.find),
    "attack": (AttackSummary, attack.find),
}


def typed(summary: Mapping[str, Any] | Summary) -> Summary:
    if isinstance(summary, Summary):
        return summary
    return _COMMANDS[summary["command"]][0].model_validate(summary)


def find(summary: Summary) -> list[Finding]:
    """The findings, the most important first, and then what could not be told."""
    found = [*_COMMANDS[summary.command][1](summary), *skipped_rows(summary.input)]
    return sorted(found, key=lambda finding: finding.open)


def findings(summary: Mapping[str, Any] | Summary) -> list[str]:
    """The findings of a summary, or of its JSON, as plain text."""
    return [inert(f"{found.lead} {found.detail}".strip()) for found in find(typed(summary))]
