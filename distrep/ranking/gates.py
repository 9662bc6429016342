"""Compares a ranking with the previous one, and with its own bounds, before it is published."""

import logging
from collections.abc import Iterator
from datetime import datetime

from distrep.outputs.gates import class_failures, shrinkage, staleness
from distrep.ranking.published import BASES
from distrep.ranking.results import Changes, RankingSummary
from distrep.ranking.settings import GateSettings
from distrep.report.words import listing, quoted
from distrep.runtime.run import Run

logger = logging.getLogger(__name__)


def failed_gates(
    gates: GateSettings, summary: RankingSummary, previous: Run | None, as_of: datetime | None
) -> list[str]:
    noun = BASES[summary.command].noun
    return [
        *class_failures(gates, summary.attributes, summary.harmonization, previous),
        *staleness(gates, summary.newest_rating, as_of or summary.run.started, noun),
        *shrinkage(gates, summary, previous, noun),
        *_churn(summary.changes, gates.max_churn),
    ]


def _churn(changes: Changes | None, bound: float | None) -> Iterator[str]:
    if bound is None:
        return
    if changes is None:
        logger.warning("There is no earlier run for --max-churn to compare with")
    elif changes.churn > bound:
        named = changes.first_dropped
        yield (
            f"The top of the ranking churned: {changes.dropped} of the first {changes.top} items "
            f"in run {changes.against} dropped out; --max-churn is {bound:g}. From the top, "
            f"those that dropped out are {listing([quoted(name) for name in named], len(named))}"
            f"{' and more' * (changes.dropped > len(named))}."
        )
