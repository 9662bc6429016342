"""The sentences that open a page, and those that every command may need."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from distrep.classes import OTHER, UNKNOWN
from distrep.report.words import counted, listing, percent
from distrep.runtime.records import InputRecord


@dataclass(frozen=True)
class Finding:
    lead: str
    """One sentence that stands alone."""
    detail: str = ""
    open: bool = False
    """Whether it names something that the run could not tell. These are listed apart."""
    brief: bool = False
    """Whether a terminal shows the detail too, and not only the lead."""


def in_order(findings: Iterable[Finding], read: InputRecord) -> list[Finding]:
    """The findings, the most important first, and then what could not be told."""
    return sorted([*findings, *skipped_rows(read)], key=lambda finding: finding.open)


def skipped_rows(read: InputRecord) -> Iterator[Finding]:
    """The rows left out. Ratings that a later one replaced are routine, so they do not count."""
    lost = {why: rows for why, rows in read.skipped.items() if rows and why != "superseded"}
    if total := sum(lost.values()):
        reasons = [f"{rows:,} {why.replace('_', ' ')}" for why, rows in lost.items()]
        were = "was" if total == 1 else "were"
        lead = f"{counted(total, 'row')} ({percent(total / read.rows)}) {were} left out:"
        yield Finding(lead, f"{listing(reasons, 8)}.", open=True)


def unseen_classes(attribute: str, sizes: Mapping[str, int], noun: str) -> Iterator[Finding]:
    """The share of people whose class is unknown or too small to name."""
    total = sum(sizes.values())
    fates = {
        UNKNOWN: "have no known class and are compared with nobody",
        OTHER: f"are in classes too small to name, pooled as {OTHER}",
    }
    if unseen := [
        f"{percent(sizes[pool] / total)} {fate}" for pool, fate in fates.items() if sizes.get(pool)
    ]:
        yield Finding(
            f"By {attribute}, not everyone is in a named class.",
            f"Of the {noun}, {'; '.join(unseen)}.",
            open=True,
        )
