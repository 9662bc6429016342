"""The findings and the page of a summary, stored or typed, whichever command made it."""

from distrep.commands.attack import report as attack
from distrep.commands.attack.results import AttackSummary
from distrep.commands.audit import report as audit
from distrep.commands.audit.results import AuditSummary
from distrep.commands.complete import report as complete
from distrep.commands.complete.results import CompleteSummary
from distrep.commands.evaluate import report as evaluate
from distrep.commands.evaluate.results import EvaluateSummary
from distrep.commands.label import report as label
from distrep.commands.label.results import LabelSummary
from distrep.commands.pairs import report as pairs
from distrep.commands.pairs.results import PairsSummary
from distrep.commands.rank import report as rank
from distrep.commands.rank.results import RankSummary
from distrep.commands.suspects import report as suspects
from distrep.commands.suspects.results import SuspectsSummary
from distrep.report.findings import in_order
from distrep.report.page import drawing
from distrep.report.words import inert

COMMANDS = {
    "rank": (rank, RankSummary),
    "label": (label, LabelSummary),
    "pairs": (pairs, PairsSummary),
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
    return drawing(COMMANDS[summary.command][0].body)(summary)


def find(summary):
    return in_order(COMMANDS[summary.command][0].body(summary).findings, summary.input)


def findings(summary):
    """The findings of a summary, or of its JSON, as plain text."""
    return [inert(f"{found.lead} {found.detail}".strip()) for found in find(typed(summary))]
