"""Sentences about incidents, which the terminal and the report share."""

from distrep.report.words import counted, decimal, quoted
from distrep.screening.results import Incident, Screening

NO_TIMES = "The ratings have no certain dates, so the screen could find no bursts."


def item_name(item: str, title: str | None) -> str:
    return quoted(title) if title else f"Item {quoted(item)}"


def headline(screening: Screening) -> str:
    if not screening.incidents:
        return "The screen found no sign of coordinated ratings."
    fate = "capped" if screening.mode == "cap" else "listed, but not capped"
    earlier = screening.incidents - screening.new
    if not screening.new:
        remain = "remains" if earlier == 1 else "remain"
        return f"Nothing new. {counted(earlier, 'earlier incident')} {remain} {fate}."
    were = "was" if screening.new == 1 else "were"
    besides = f", beside {earlier:,} known before" if earlier else ""
    return f"{counted(screening.new, 'new incident')} {were} {fate}{besides}."


def when(incident: Incident) -> str:
    if not incident.start or not incident.end:
        return ""
    days = dict.fromkeys(f"{time.day} {time:%b %Y}" for time in (incident.start, incident.end))
    return " to ".join(days)


def event(incident: Incident) -> str:
    side = "low" if incident.direction == "down" else "high"
    source = " from a crowd of new or little-used accounts" * (incident.kind == "crowd")
    days = when(incident)
    dated = f", {'from' if ' to ' in days else 'on'} {days}" if days else ""
    name = item_name(incident.item, incident.title)
    return f"{name} got {incident.ratings:,} unusually {side} ratings{source}{dated}."


def consequence(incident: Incident, mode: str) -> str:
    capped = f"{decimal(incident.score_capped, 2)} at rank {incident.rank_capped:,}"
    uncapped = f"{decimal(incident.score_uncapped, 2)} at rank {incident.rank_uncapped:,}"
    if mode == "cap":
        return f"It scores {capped}, and would have scored {uncapped}."
    return f"It scores {uncapped}, and with the cap would score {capped}."
