"""The findings and the page of a summary, stored or typed, whichever command made it."""

from distrep.attacks import report as attack
from distrep.attacks.results import AttackSummary
from distrep.auditing import report as audit
from distrep.auditing.results import AuditSummary
from distrep.completion import report as complete
from distrep.completion.results import CompleteSummary
from distrep.evaluation import report as evaluate
from distrep.evaluation.results import EvaluateSummary
from distrep.moderation import report as suspects
from distrep.moderation.results import SuspectsSummary
from distrep.ranking import report as rank
from distrep.ranking.results import RankSummary
from distrep.report.findings import in_order
from distrep.report.words import inert

COMMANDS = {
    "rank": (rank, RankSummary),
    "audit": (audit, AuditSummary),
    "complete": (complete, CompleteSummary),
    "attack": (attack, AttackSummary),
    "evaluate": (evaluate, EvaluateSummary),
    "suspects": (suspects, SuspectsSummary),
}


def typed(summary):
    is_stored = isinstance(summary, dict)
    return COMMANDS[summary["command"]][1].model_validate(summary) if is_stored else summary


def render(summary):
    summary = typed(summary)
    return COMMANDS[summary.command][0].draw(summary)


def find(summary):
    return in_order(COMMANDS[summary.command][0].find(summary), summary.input)


def findings(summary):
    """The findings of a summary, or of its JSON, as plain text."""
    return [inert(f"{found.lead} {found.detail}".strip()) for found in find(typed(summary))]
