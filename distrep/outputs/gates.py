"""Gates that any command can put before publishing. Each yields a sentence for each failure.

`noun` is what the command calls a row of its input, such as "rating".
"""

import logging
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

from distrep.classes import UNKNOWN
from distrep.disparity.results import Harmonization, RaterAttribute
from distrep.errors import InputError
from distrep.outputs.settings import AgeGate, ClassGates, ShrinkGate
from distrep.report.words import percent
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
    if harmonization:
        yield from _low_coverage(harmonization.attribute, attributes, gates.min_coverage)
    if previous and attributes:
        yield from _falls(attributes, previous, gates.max_coverage_fall)
    if gates.max_dr is not None:
        yield from _wide_gaps(attributes, gates.max_dr)


def _low_coverage(
    name: str, attributes: Mapping[str, RaterAttribute], bound: float
) -> Iterator[str]:
    if (attribute := attributes[name]).coverage < bound:
        yield (
            f"{name} is known for only {attribute.known_users:,} raters "
            f"({percent(attribute.coverage)}), too few to harmonize; --min-coverage is "
            f"{bound:g}. Check --users, or accept it with --min-coverage 0."
        )


def _falls(attributes: Mapping[str, RaterAttribute], previous: Run, bound: float) -> Iterator[str]:
    """Both must fall. New accounts lower only the share, and a shorter log only the number."""
    stored = previous.stored_summary().get("attributes", {})
    earlier = {name.casefold(): one["classes"] for name, one in stored.items()}
    for name, now in attributes.items():
        if classes := earlier.get(name.casefold()):
            known = sum(one["users"] for one in classes if one["class"] != UNKNOWN)
            coverage = known / sum(one["users"] for one in classes)
            if now.known_users < (1 - bound) * known and now.coverage < (1 - bound) * coverage:
                yield (
                    f"The raters whose {name} is known fell from {known:,} ({percent(coverage)}) "
                    f"in the last run to {now.known_users:,} ({percent(now.coverage)}); "
                    f"--max-coverage-fall is {bound:g}. Check --users, or accept it with "
                    "--max-coverage-fall 1."
                )


def _wide_gaps(attributes: Mapping[str, RaterAttribute], bound: float) -> Iterator[str]:
    for name, attribute in attributes.items():
        gaps = [(abs(pair.published.dr), pair.a, pair.b) for pair in attribute.pairs]
        if not gaps:
            yield f"--max-dr cannot be checked for {name}: it has no two classes."
        elif max(gaps)[0] > bound:
            dr, a, b = max(gaps)
            yield f"DR between {a} and {b} of {name} is {dr:.3g}; --max-dr is {bound:g}."
