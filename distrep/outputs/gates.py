"""Gates that any command can put before publishing. Each yields a sentence for each failure.

`noun` is what the command calls a row of its input, such as "rating".
"""

import logging
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

from distrep.disparity.checks import coverage_failures
from distrep.disparity.results import Harmonization, RaterAttribute
from distrep.errors import InputError
from distrep.outputs.settings import AgeGate, ClassGates, ShrinkGate
from distrep.runtime.records import Summary
from distrep.runtime.run import Run

logger = logging.getLogger(__name__)


def shrinkage(gate: ShrinkGate, summary: Summary, previous: Run | None, noun: str) -> Iterator[str]:
    if gate.max_shrink is None:
        return
    if previous is None:
        logger.warning("There is no earlier run for --max-shrink to compare with")
        return
    before, now = previous.stored_summary()["input"]["used"], summary.input.used
    if (fall := (before - now) / before) > gate.max_shrink:
        yield (
            f"The input shrank by {fall:.1%}, from {before:,} {noun}s in run {previous.id} to "
            f"{now:,}; --max-shrink is {gate.max_shrink:g}."
        )


def staleness(gate: AgeGate, newest: datetime | None, now: datetime, noun: str) -> Iterator[str]:
    """`now` is `--as-of`, or else the start of the run."""
    if gate.max_age is None:
        return
    oldest_allowed = now - timedelta(seconds=gate.max_age)
    if newest is None:
        yield f"--max-age cannot be checked: no {noun} has a time in the past."
    elif newest < oldest_allowed:
        yield (
            f"The log is stale: its newest {noun} is from {newest:%Y-%m-%d %H:%M} UTC, and "
            f"--max-age allows none older than {oldest_allowed:%Y-%m-%d %H:%M}."
        )


def check_class_gates(gates: ClassGates, attributes: Collection[str]) -> None:
    """Call this before any work is done."""
    if gates.max_dr is not None and not attributes:
        raise InputError("--max-dr has no classes to compare. Add --attribute or --harmonize.")


def class_failures(
    gates: ClassGates,
    attributes: Mapping[str, RaterAttribute],
    harmonization: Harmonization | None,
    previous: Run | None,
) -> Iterator[str]:
    """Too few raters with a known class, and gaps in reputation that are too wide."""
    earlier = previous.stored_summary() if previous and attributes else None
    yield from coverage_failures(gates, attributes, harmonization, earlier)
    if gates.max_dr is None:
        return
    for name, attribute in attributes.items():
        gaps = [(abs((pair.after or pair.before).dr), pair.a, pair.b) for pair in attribute.pairs]
        if not gaps:
            yield f"--max-dr cannot be checked for {name}: it has no two classes."
        elif max(gaps)[0] > gates.max_dr:
            dr, a, b = max(gaps)
            yield f"DR between {a} and {b} of {name} is {dr:.3g}; --max-dr is {gates.max_dr:g}."
