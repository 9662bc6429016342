"""Compares a ranking with the previous one, and with its own bounds, before it is published."""

import logging
from collections.abc import Iterator
from datetime import timedelta

from distrep.disparity.checks import coverage_failures
from distrep.errors import InputError
from distrep.ranking.results import Changes, RankSummary
from distrep.ranking.settings import RankSettings
from distrep.report.words import listing, quoted
from distrep.runtime.run import Run

logger = logging.getLogger(__name__)


def check_gate_settings(settings: RankSettings) -> None:
    if settings.max_dr is not None and not settings.attributes:
        raise InputError("--max-dr has no classes to compare. Add --attribute or --harmonize.")


def failed_gates(gates: RankSettings, summary: RankSummary, previous: Run | None) -> list[str]:
    earlier = previous.stored_summary() if previous and summary.attributes else None
    failures = list(coverage_failures(gates, summary.attributes, summary.harmonization, earlier))
    if gates.max_dr is not None:
        failures += _wide_gaps(summary, gates.max_dr)
    if gates.max_age is not None:
        failures += _staleness(summary, gates)
    if gates.max_shrink is not None and previous:
        failures += _shrinkage(summary, previous, gates.max_shrink)
    if gates.max_churn is not None and summary.changes:
        failures += _churn(summary.changes, gates.max_churn)
    if not summary.changes and (gates.max_shrink is not None or gates.max_churn is not None):
        logger.warning("There is no earlier run for --max-shrink or --max-churn to compare with")
    return failures


def _shrinkage(summary: RankSummary, previous: Run, bound: float) -> Iterator[str]:
    before, now = previous.stored_summary()["input"]["used"], summary.input.used
    if (fall := (before - now) / before) > bound:
        yield (
            f"The input shrank by {fall:.1%}, from {before:,} ratings in run {previous.id} to "
            f"{now:,}; --max-shrink is {bound:g}."
        )


def _churn(changes: Changes, bound: float) -> Iterator[str]:
    if changes.churn > bound:
        names = listing(
            [quoted(name) for name in changes.first_dropped], len(changes.first_dropped)
        )
        yield (
            f"The top of the ranking churned: {changes.dropped} of the first {changes.top} items "
            f"in run {changes.against} dropped out; --max-churn is {bound:g}. From the top, "
            f"those that dropped out are {names}{' and more' * (changes.dropped > 10)}."
        )


def _staleness(summary: RankSummary, gates: RankSettings) -> Iterator[str]:
    now, newest = gates.as_of or summary.run.started, summary.newest_rating
    bound = timedelta(seconds=gates.max_age or 0)
    if newest is None:
        yield "--max-age cannot be checked: no rating has a time in the past."
    elif now - newest > bound:
        yield (
            f"The log is stale: its newest rating is from {newest:%Y-%m-%d %H:%M} UTC, and "
            f"--max-age allows none older than {now - bound:%Y-%m-%d %H:%M}."
        )


def _wide_gaps(summary: RankSummary, bound: float) -> Iterator[str]:
    for name, attribute in summary.attributes.items():
        gaps = [(abs((pair.after or pair.before).dr), pair.a, pair.b) for pair in attribute.pairs]
        if not gaps:
            yield f"--max-dr cannot be checked for {name}: it has no two classes."
        elif max(gaps)[0] > bound:
            dr, a, b = max(gaps)
            yield f"DR between {a} and {b} of {name} is {dr:.3g}; --max-dr is {bound:g}."
