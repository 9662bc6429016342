"""Compares a ranking with the previous one, and with its own bounds, before it is published."""

import logging
from collections.abc import Callable

from distrep.errors import InputError
from distrep.io.class_settings import ClassSettings
from distrep.ranking.results import RankSummary
from distrep.ranking.settings import GateSettings
from distrep.runtime.run import Run

logger = logging.getLogger(__name__)


def check_gate_settings(gates: GateSettings) -> None:
    if gates.max_dr is not None and not (isinstance(gates, ClassSettings) and gates.attributes):
        raise InputError("--max-dr has no classes to compare. Add --attribute or --harmonize.")


def failed_gates(
    gates: GateSettings, summary: RankSummary, draft: Run, find_previous: Callable[[], Run | None]
) -> list[str]:
    failures = [] if gates.max_dr is None else _wide_gaps(summary, gates.max_dr)
    if gates.max_shrink is not None or gates.max_churn is not None:
        if previous := find_previous():
            failures += _shrinkage(summary, previous, gates.max_shrink)
            failures += _churn(draft, previous, gates.churn_top, gates.max_churn)
        else:
            logger.warning(
                "There is no earlier run for --max-shrink or --max-churn to compare with"
            )
    return failures


def _shrinkage(summary: RankSummary, previous: Run, bound: float | None) -> list[str]:
    before, now = previous.stored_summary()["input"]["used"], summary.input.used
    fall = (before - now) / before
    if bound is None or fall <= bound:
        return []
    return [
        f"The input shrank by {fall:.1%}, from {before:,} ratings in run {previous.id} to {now:,}; "
        f"--max-shrink is {bound:g}."
    ]


def _churn(draft: Run, previous: Run, top: int, bound: float | None) -> list[str]:
    if bound is None:
        return []
    before = _top_items(previous, top)
    dropped = len(before - _top_items(draft, top))
    if dropped / len(before) <= bound:
        return []
    return [
        f"The top of the ranking churned: {dropped} of the first {len(before)} items in run "
        f"{previous.id} dropped out; --max-churn is {bound:g}."
    ]


def _top_items(run: Run, top: int) -> set[str]:
    table = run.table("items", columns=["item"], filters=[("rank", "<=", top)])
    # One new id such as "x7" turns a text file's integer ids into strings.
    return set(map(str, table["item"].to_pylist()))


def _wide_gaps(summary: RankSummary, bound: float) -> list[str]:
    failures = []
    for name, attribute in summary.attributes.items():
        gaps = [(abs((pair.after or pair.before).dr), pair.a, pair.b) for pair in attribute.pairs]
        if not gaps:
            failures.append(f"--max-dr cannot be checked for {name}: it has no two classes.")
        elif max(gaps)[0] > bound:
            dr, a, b = max(gaps)
            failures.append(f"DR between {a} and {b} of {name} is {dr:.3g}; --max-dr is {bound:g}.")
    return failures
