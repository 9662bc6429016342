"""How many accounts are listed and why, and what the list cannot hold."""

from collections.abc import Iterator

from distrep.commands.suspects.results import CAUTION, SuspectsSummary
from distrep.report.findings import Finding
from distrep.report.words import counted, names, percent


def find(summary: SuspectsSummary) -> Iterator[Finding]:
    found = summary.suspects
    yield Finding(headline(summary), CAUTION if found.accounts else "", brief=True)
    for ring in found.largest_rings[:1]:
        yield Finding(
            f"The largest ring has {counted(ring.accounts, 'account')}.",
            f"They gave {counted(ring.ratings, 'rating')}, and have items such as "
            f"{names(ring.items)} in common.",
        )
    yield from _limits(summary)
    yield Finding(
        "An account that is not listed is not cleared.",
        "Accounts that share few items, and spread their ratings over a long time, are not found.",
        open=True,
    )


def headline(summary: SuspectsSummary) -> str:
    found, users = summary.suspects, summary.input.users
    if not found.accounts:
        return f"No account is a suspect, of {users:,}."
    kinds = [
        f"{found.behind_incidents:,} behind incidents" if found.behind_incidents else "",
        f"{found.in_rings:,} in {counted(found.rings, 'ring')}" if found.rings else "",
    ]
    are = "is a suspect" if found.accounts == 1 else "are suspects"
    return (
        f"{found.accounts:,} of {counted(users, 'account')} ({percent(found.accounts / users)}) "
        f"{are}: {', and '.join(filter(None, kinds))}."
    )


def _limits(summary: SuspectsSummary) -> Iterator[Finding]:
    if weaker := summary.suspects.weaker:
        lead = f"The list leaves out {counted(weaker, 'weaker lead')}."
        yield Finding(lead, "--min-suspicion 0 lists them all.", open=True)
    if not summary.screening:
        yield Finding("The screen was off,", "so only rings were looked for.", open=True)
    elif not summary.screening.timed:
        yield Finding(
            "The ratings have no dates,", "so accounts behind a burst cannot be found.", open=True
        )
