"""The page of `distrep suspects`. It names no account, so that it can be shared."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow.parquet as pq

from distrep.commands.suspects.results import (
    CAUTION,
    TABLE,
    Suspects,
    SuspectsResult,
    SuspectsSummary,
)
from distrep.report.findings import Finding
from distrep.report.layout import Answer, Body, Cell, Panel, Section, Table, Topic
from distrep.report.words import clip, counted, decimal, names, percent

_ACCOUNTS, _INCIDENTS, _RINGS = "Accounts", "Incidents", "Rings"
_WORST = 10
"""As many accounts as leave room on one screen for the rest."""
_METHOD = {
    "Incidents": (
        "An incident is a group of one item’s ratings that is too large and too one-sided beside "
        "its other ratings. A rater is listed for it if accounts with about as many ratings are "
        "more likely to be in it by design than by chance."
    ),
    "Rings": (
        "Two accounts are linked if they rated three or more of the same items the same way, if "
        "those are a fair part of all that they rated, and if chance and shared taste are unlikely "
        "to explain it. A ring is four or more accounts that links connect."
    ),
    "Suspicion": (
        "Suspicion runs from 0 to 1 and only orders the list. It is not a probability, and it "
        "changes no score."
    ),
}


def body(summary: SuspectsSummary) -> Body:
    found = summary.suspects
    figures = {
        "accounts": f"{summary.input.users:,}",
        "suspects": f"{found.accounts:,}",
        "rings": f"{found.rings:,}",
    }
    if summary.screening:
        figures["incidents"] = f"{summary.screening.incidents:,}"
    sections = []
    if found.accounts:
        sections.append(Section(_ACCOUNTS, [_by_suspicion(found)]))
    if summary.screening and found.largest_incidents:
        sections.append(Section(_INCIDENTS, [_incidents(found, summary.screening.incidents)]))
    if found.rings:
        sections.append(Section(_RINGS, [_rings(found)]))
    answer = Answer(
        "Is there anyone to check?",
        _headline(summary),
        "alert" if found.accounts else "calm",
        _ACCOUNTS if found.accounts else None,
    )
    return Body(
        "Suspects", figures, sections, [answer], method=_METHOD, findings=list(_findings(summary))
    )


def body_with_accounts(result: SuspectsResult) -> Body:
    """For the terminal alone, which may name accounts since it is not shared."""
    shared, name = body(result.summary), f"{TABLE}.parquet"
    if not result.summary.suspects.accounts:
        return shared
    with pq.ParquetFile(result.folder.path_of(name), filesystem=result.folder.fs) as file:
        worst = next(file.iter_batches(_WORST)).to_pylist()
    rows = [[str(row["user"]), decimal(row["suspicion"], 2), row["reason"]] for row in worst]
    table = Table(["User", "Suspicion", Cell("Reason", style="words")], rows)
    topic = Topic("Accounts to check first", "", [Panel("", table, brief=_WORST)])
    findings = [*shared.findings, Finding(f"The whole list: {result.folder / name}")]
    return replace(shared, sections=[Section(_ACCOUNTS, [topic])], findings=findings)


def _findings(summary: SuspectsSummary) -> Iterator[Finding]:
    found = summary.suspects
    yield Finding(_headline(summary), CAUTION if found.accounts else "", brief=True)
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


def _headline(summary: SuspectsSummary) -> str:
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


def _by_suspicion(found: Suspects) -> Topic:
    rows = [
        [f"{tenth / 10:.1f} to {(tenth + 1) / 10:.1f}", f"{accounts:,}"]
        for tenth, accounts in reversed(list(enumerate(found.by_suspicion)))
        if accounts
    ]
    lead = (
        "This page names no account. They are in suspects.parquet, worst first, each with its "
        "reason. Give the rows that you confirm to --exclude-users."
    )
    table = Table(["Suspicion", "Accounts"], rows)
    return Topic(
        "By suspicion", lead, [Panel(counted(found.accounts, "account"), table, "", "half")]
    )


def _incidents(found: Suspects, incidents: int) -> Topic:
    rows = [
        [clip(one.item), one.incident, one.kind, f"{one.ratings:,}", f"{one.suspects:,}"]
        for one in found.largest_incidents
    ]
    lead = "Raters who look like an item’s ordinary traffic are not listed for its incident."
    table = Table(["Item", "Incident", "Kind", "Ratings", "Suspects"], rows)
    return Topic(
        "Who is behind them", lead, [Panel(_title(len(rows), incidents, "incident"), table)]
    )


def _rings(found: Suspects) -> Topic:
    rows = [
        [
            f"Ring {ring.ring}",
            *(f"{count:,}" for count in (ring.accounts, ring.ratings, ring.in_incidents)),
            decimal(ring.lockstep, 2),
            names(ring.items),
        ]
        for ring in found.largest_rings
    ]
    lead = (
        "Lockstep is how much of its ratings a member shares with its three closest partners, "
        "from 0 to 1."
    )
    columns = ["Ring", "Accounts", "Ratings", "Behind incidents", "Lockstep", "Items in common"]
    panel = Panel(_title(len(rows), found.rings, "ring"), Table(columns, rows))
    return Topic("Accounts that rate in lockstep", lead, [panel])


def _title(shown: int, total: int, noun: str) -> str:
    return (
        counted(total, noun) if shown == total else f"The {shown} largest of {counted(total, noun)}"
    )
