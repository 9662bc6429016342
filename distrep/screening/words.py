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
    grown = f"{counted(screening.growing, 'known incident')} grew"
    if screening.new:
        were = "was" if screening.new == 1 else "were"
        besides = f", beside {earlier:,} known before" if earlier else ""
        besides = f", and {grown}" if screening.growing else besides
        return f"{counted(screening.new, 'new incident')} {were} {fate}{besides}."
    if screening.growing:
        return f"{grown}, and {'is' if screening.growing == 1 else 'are'} {fate}."
    remain = "remains" if earlier == 1 else "remain"
    return f"Nothing new. {counted(earlier, 'earlier incident')} {remain} {fate}."


def status(incident: Incident) -> str:
    return "new" if incident.is_new else "growing" if incident.is_growing else ""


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
    if incident.is_growing:
        return (
            f"{name} got {incident.added:,} more unusually {side} ratings{source}. That makes "
            f"{incident.ratings:,}{dated}."
        )
    return f"{name} got {incident.ratings:,} unusually {side} ratings{source}{dated}."


def consequence(incident: Incident, mode: str) -> str:
    capped = f"{decimal(incident.score_capped, 2)} at rank {incident.rank_capped:,}"
    uncapped = f"{decimal(incident.score_uncapped, 2)} at rank {incident.rank_uncapped:,}"
    if mode == "cap":
        return f"It scores {capped}, and without the cap would score {uncapped}."
    return f"It scores {uncapped}, and with the cap would score {capped}."
